"""Imports GLB files into Blender, and writes what each one shows as JSON.

Usage: count_in_blender.py -- OUTPUT FILE...
"""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

# The glTF add-on of Blender 3.4 uses a name that NumPy has dropped.
vars(np).setdefault("bool", bool)


def count(file: str) -> dict[str, int]:
    """What the view layer holds after `file` is imported into an empty scene."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=file)
    objects = bpy.context.view_layer.objects
    meshes = [one.data for one in objects if one.type == "MESH" and one.visible_get()]
    return {
        "triangles": sum(len(mesh.polygons) for mesh in meshes),
        "images": sum(1 for image in bpy.data.images if image.size[0] > 0),
        "is_animated": len(bpy.data.actions) > 0,
    }


if __name__ == "__main__":
    output, *files = sys.argv[sys.argv.index("--") + 1 :]
    Path(output).write_text(json.dumps([count(file) for file in files]), encoding="utf-8")
