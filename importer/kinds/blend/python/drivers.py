"""Keeps drivers that need Python at the values with which the file was saved."""

import bpy

HOLDERS = (
    "objects",
    "meshes",
    "curves",
    "shape_keys",
    "armatures",
    "lights",
    "cameras",
    "node_groups",
)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def mute_scripted_drivers(*_: object) -> None:
    """Runs as a file opens. A driver that is merely forbidden sets its property to zero."""
    blocks = [block for kind in HOLDERS for block in getattr(bpy.data, kind)]
    blocks += [material.node_tree for material in bpy.data.materials if material.node_tree]
    for block in (block for block in blocks if block.animation_data):
        for curve in block.animation_data.drivers:
            if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression:
                curve.mute = True
