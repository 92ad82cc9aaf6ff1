"""Makes the kit and the FBX miner of the Bevy example. Needs Debian 12's blender and python3-numpy:

blender --background --factory-startup --python-exit-code 1 --python scripts/sample/export_kit.py
"""

import sys
from itertools import pairwise
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))

from shapes import Shape, at

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "bevy" / "examples" / "walk" / "assets-src"


def floor(shape: Shape) -> None:
    """Four metres square, with its top at zero."""
    for x in range(4):
        for y in range(4):
            shape.beam("stone", (0.98, 0.98, 0.2), at(x - 1.5, y - 1.5, -0.1), 0.02)


def wall(shape: Shape) -> None:
    """Four metres long, in courses that break their joints."""
    for course in range(4):
        joints = (-2, -1, 0, 1, 2) if course % 2 else (-2, -1.5, -0.5, 0.5, 1.5, 2)
        for left, right in pairwise(joints):
            place = at((left + right) / 2, 0, 0.6 * course + 0.3)
            shape.beam("stone", (right - left - 0.01, 0.4, 0.59), place, 0.025)


def arch(shape: Shape) -> None:
    """Two pillars, four metres apart, under a timber."""
    profile = [(0.4, 0), (0.4, 0.2), (0.27, 0.35), (0.24, 2.3), (0.36, 2.45), (0.36, 2.6), (0, 2.6)]
    for x in (-2, 2):
        shape.lathe("stone", profile, at(x))
    shape.beam("wood", (4.8, 0.3, 0.3), at(z=2.75), 0.02)


def main() -> None:
    for build in (floor, wall, arch):
        bpy.ops.wm.read_factory_settings(use_empty=True)
        for name in ("stone", "wood"):
            bpy.data.materials.new(name)
        shape = Shape(build.__name__)
        build(shape)
        shape.finish(grounded=build is not floor)
        path = SOURCES / "kit" / f"{build.__name__}.fbx"
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim=False, colors_type="LINEAR")

    # Blender 3.4's glTF importer uses an alias that NumPy 1.24 dropped.
    vars(np).setdefault("bool", bool)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=str(ROOT / "assets-src" / "miner.glb"))
    # Each track becomes a take with the name of its strip.
    clips = bpy.data.objects["Armature"].animation_data
    clips.action = None
    for track in clips.nla_tracks:
        track.mute = False
        track.strips[0].name = track.name
    bpy.ops.export_scene.fbx(
        filepath=str(SOURCES / "miner.fbx"),
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        colors_type="LINEAR",
    )


main()
