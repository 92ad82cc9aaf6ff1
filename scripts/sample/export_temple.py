"""Makes assets-src/temple.glb. Needs Debian 12's blender (3.4) and python3-numpy:

blender --background --factory-startup --python-exit-code 1 --python scripts/sample/export_temple.py

With `-- FILE.blend` after that, it saves the level there too, to be edited by hand.
"""

import json
import math
import struct
import sys
from pathlib import Path

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

sys.path.insert(0, str(Path(__file__).parent))

import materials
from shapes import Shape, at
from temple_kit import DOOR_WIDTH, PIECES, TERRACE

SOURCES = Path(__file__).resolve().parents[2] / "assets-src"


def add(
    name: str, data: bpy.types.ID | None, place: Matrix, parent: bpy.types.Object | None = None
) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    added.parent, added.matrix_basis = parent, place
    bpy.context.scene.collection.objects.link(added)
    return added


def hull(name: str, points: list[Vector]) -> bpy.types.Mesh:
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    bmesh.ops.convex_hull(shape, input=[shape.verts.new(point) for point in points])
    shape.to_mesh(mesh)
    return mesh


class Kit:
    """One mesh for each piece and each of its colliders, which all of its copies link."""

    def __init__(self) -> None:
        self.pieces: dict[str, tuple[bpy.types.Mesh, list[bpy.types.Mesh]]] = {}
        for build in PIECES:
            name = build.__name__
            shape = Shape(name, spacing=math.inf)
            colliders = build(shape)
            # The exporter would give each object with modifiers a mesh of its own.
            model = shape.finish(grounded=False, smooth=35)
            applied = model.evaluated_get(bpy.context.evaluated_depsgraph_get())
            mesh = bpy.data.meshes.new_from_object(applied)
            bpy.data.meshes.remove(model.data)
            mesh.name = name
            hulls = [
                hull(f"{prefix}_{name}_{number:02}", points)
                for number, (prefix, points) in enumerate(colliders)
            ]
            self.pieces[name] = mesh, hulls

    def place(
        self, name: str, x: float, y: float, z: float = 0, yaw: float = 0
    ) -> bpy.types.Object:
        mesh, hulls = self.pieces[name]
        piece = add(name, mesh, at(x, y, z, (0, 0, yaw)))
        for shape in hulls:
            collider = add(shape.name, shape, at(), piece)
            collider.display_type, collider.hide_render = "WIRE", True
        return piece


def build_court(kit: Kit) -> None:
    """Sixteen metres square. A room takes the north-east, and a terrace the north-west."""
    middles = (-6, -2, 2, 6)
    for along in middles:
        for y in middles:
            is_terrace = along < 0 and y == 6
            kit.place("floor", along, y, TERRACE if is_terrace else 0, 180 * (along + y) / 4)
            if is_terrace:
                kit.place("podium", along, y)
        kit.place("wall", along, 8)
        kit.place("parapet", along, -8)
        for x in (-8, 8):
            kit.place("wall" if along > 0 else "parapet", x, along, yaw=90)
    kit.place("stairs", -4, 4)

    kit.place("wall", 6, 0)
    kit.place("doorway", 2, 0)
    door = kit.place("door", 2 - DOOR_WIDTH / 2 + 0.02, 0)
    door["static"], door["door"] = False, {"angle": 100}
    for y in (2, 6):
        kit.place("wall", 0, y, yaw=90)
    for depth in (1.3, 2.65, 4, 5.35, 6.7):
        kit.place("rafter", 4, depth, 3.14)
    for x in (-8, 0, 8):
        for y in (0, 8):
            kit.place("pier", x, y)


def add_lamps(kit: Kit) -> None:
    fire = bpy.data.lights.new("fire", "POINT")
    fire.color, fire.energy = (1, 0.55, 0.2), 60
    fire.use_custom_distance, fire.cutoff_distance = True, 7
    for x, y, z in ((0.5, -0.9, 0), (3.5, -0.9, 0), (6.8, 6.8, 0), (-6.9, 4.6, TERRACE)):
        add("fire", fire, at(z=1.75), kit.place("brazier", x, y, z))


def add_markers() -> None:
    """Where the example game's character starts, and the places that he walks to in turn."""
    add("start", None, at(-2, -5.5))
    goals = ((4, 4.5, 0), (6, -5, 0), (-4, 5.2, TERRACE))
    for order, (x, y, z) in enumerate(goals):
        add("goal", None, at(x, y, z))["goal"] = {"order": order}
    lens = bpy.data.cameras.new("camera")
    lens.sensor_fit, lens.angle_y = "VERTICAL", math.radians(50)
    bpy.context.scene.camera = add("camera", lens, at(-5.5, -12.5, 7.5, (63, 0, -20)))


def export(path: Path) -> None:
    """Blender puts a copy of each image into a GLB, and these are shared with the props."""
    text, binary = path.with_suffix(".gltf"), path.with_suffix(".bin")
    bpy.ops.export_scene.gltf(
        filepath=str(text),
        export_format="GLTF_SEPARATE",
        export_keep_originals=True,
        export_extras=True,
        export_lights=True,
        export_cameras=True,
    )
    document = json.loads(text.read_text())
    del document["buffers"][0]["uri"]
    chunks = b""
    for kind, data, padding in (
        (b"JSON", json.dumps(document, separators=(",", ":")).encode(), b" "),
        (b"BIN\0", binary.read_bytes(), b"\0"),
    ):
        padded = data + padding * (-len(data) % 4)
        chunks += struct.pack("<I", len(padded)) + kind + padded
    path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
    text.unlink()
    binary.unlink()


def main() -> None:
    # Blender 3.4's glTF exporter uses an alias that NumPy 1.24 dropped.
    vars(np).setdefault("bool", bool)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    materials.add_all(SOURCES / "props" / "textures", ["wood", "iron", "brass", "stone"])
    materials.add_tinted("sandstone", "stone", (1, 0.8, 0.58))
    kit = Kit()
    build_court(kit)
    add_lamps(kit)
    add_markers()
    export(SOURCES / "temple.glb")
    if sys.argv[-1].endswith(".blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1]).resolve()))


main()
