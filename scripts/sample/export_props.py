"""Makes assets-src/props/. Needs Debian 12's blender (3.4), python3-numpy and python3-pil:

blender --background --factory-startup --python-exit-code 1 --python scripts/sample/export_props.py
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from io_scene_fbx import export_fbx_bin

sys.path.insert(0, str(Path(__file__).parent))

import materials
import props
import surfaces

PROPS = Path(__file__).resolve().parents[2] / "assets-src" / "props"


def export(build: Callable[[], None], suffix: str, textures: Path, names: list[str]) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, 24 * 16
    materials.add_all(textures, names, for_fbx=suffix == ".fbx")
    build()
    path = str(PROPS / f"{build.__name__}{suffix}")
    if suffix == ".fbx":
        bpy.ops.export_scene.fbx(
            filepath=path, path_mode="RELATIVE", bake_anim=False, colors_type="LINEAR"
        )
    else:
        bpy.ops.export_scene.gltf(
            filepath=path,
            export_format="GLB" if suffix == ".glb" else "GLTF_SEPARATE",
            export_keep_originals=suffix == ".gltf",
            export_apply=True,
            export_force_sampling=False,
        )


def main() -> None:
    # Blender 3.4's glTF exporter uses an alias that NumPy 1.24 dropped.
    vars(np).setdefault("bool", bool)

    # The FBX exporter stores each texture's absolute path too. Keep this machine out of the files.
    texture_paths = export_fbx_bin._gen_vid_path
    export_fbx_bin._gen_vid_path = lambda image, scene: (texture_paths(image, scene)[1],) * 2

    shared = PROPS / "textures"
    for name in ("wood", "iron", "brass", "stone"):
        surfaces.paint(name, shared, for_fbx=name in ("wood", "iron"))
    for build in (props.barrel, props.crate, props.pickaxe):
        export(build, ".fbx", shared, ["wood", "iron"])
    for build in (props.cart, props.rails, props.lantern):
        export(build, ".gltf", shared, ["wood", "iron", "brass", "stone"])
    with tempfile.TemporaryDirectory() as embedded:
        names = ["brass", "stone", "magnetite"]
        for name in names:
            surfaces.paint(name, Path(embedded))
        export(props.lodestone, ".glb", Path(embedded), names)


main()
