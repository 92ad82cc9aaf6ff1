"""Exports each scene to a folder of its own, and lists them in scenes.json. Run it with either of:

blender --background --factory-startup --python-exit-code 1 --python make_scenes.py -- FOLDER
python make_scenes.py FOLDER    # with the `bpy` package
"""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))

import lamps
from features import FEATURES
from stage import Stage


def export(folder: Path, files: tuple[str, ...]) -> None:
    """Each exporter keeps its defaults, but for what it would otherwise leave out."""
    for name in files:
        path = str(folder / name)
        if name.endswith(".glb"):
            bpy.ops.export_scene.gltf(filepath=path, export_lights=True, export_cameras=True)
        elif name.endswith(".fbx"):
            bpy.ops.export_scene.fbx(filepath=path, path_mode="STRIP")
        else:
            bpy.ops.wm.obj_export(
                filepath=path,
                path_mode="STRIP",
                export_colors=True,
                export_pbr_extensions=name == "pbr.obj",
            )


def main(output: Path) -> None:
    if bpy.app.version < (3, 5):
        # Its glTF add-on uses a name that NumPy 1.24 lacks.
        vars(np).setdefault("bool", bool)
    materials, lights = {}, {}
    for name, feature in FEATURES.items():
        folder = output / name
        folder.mkdir(parents=True)
        feature.build(Stage(folder))
        export(folder, ("a.glb", *feature.files))
        materials[name] = {
            "files": feature.files,
            "shows": feature.shows,
            "like": feature.like or name,
        }
    for name, lamp in lamps.LAMPS.items():
        folder = output / name
        folder.mkdir(parents=True)
        lamps.build(lamp)
        export(folder, lamp.files)
        lights[name] = {"files": lamp.files, "cycles": lamps.mean_light(folder)}
    listing = {"materials": materials, "lights": lights}
    (output / "scenes.json").write_text(json.dumps(listing, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[-1]).resolve())
