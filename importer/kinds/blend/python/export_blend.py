"""Turns a .blend file into glTF. The importer runs it in the user's Blender, in a scratch folder.

Blender's own exporter writes each object once, with no instancing. Versions differ in how they
treat collections, offsets and modifiers, so the tree of nodes is then built here.

It reads request.json, and writes model.json and model.bin. An error for the user goes to error.txt.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import bpy
import numpy as np

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER))

from clip_events import mark_events  # noqa: E402
from contents import Contents  # noqa: E402
from drivers import mute_scripted_drivers  # noqa: E402
from evaluated import apply_modifiers, capture_instances  # noqa: E402
from gltf_document import TAG, Document  # noqa: E402
from linked_data import make_local, survey  # noqa: E402
from node_extensions import take_lights  # noqa: E402

# Each version of the exporter gets those that it knows.
OPTIONS = {
    "export_format": "GLTF_SEPARATE",
    "use_active_scene": True,
    "use_selection": True,
    "export_extras": True,
    "export_cameras": True,
    # With this it turns lamps to shine along -Z. Their values are written here.
    "export_lights": True,
    "export_frame_range": False,
}


def open_source(source: str, bundled: dict[str, str]) -> None:
    for place, name in bundled.items():
        own = Path(bpy.utils.system_resource("DATAFILES")) / "assets" / name
        if own.is_file():
            (FOLDER / place).parent.mkdir()
            shutil.copyfile(own, FOLDER / place)
    bpy.app.handlers.version_update.append(mute_scripted_drivers)
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / source), load_ui=False, use_scripts=False)
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def run_exporter(objects: list[bpy.types.Object]) -> Path:
    """Exports each of `objects` once, with its place in the list as its tag."""
    for instancer in [one for one in bpy.data.objects if one.instance_type != "NONE"]:
        instancer.instance_type = "NONE"
    bpy.context.view_layer.update()
    for selected in [one for one in bpy.context.view_layer.objects if one.select_get()]:
        selected.select_set(False)
    for number, exported in enumerate(objects):
        exported[TAG] = number
        exported.select_set(True)
    path = FOLDER / "exported" / "scene.gltf"
    path.parent.mkdir()
    known = bpy.ops.export_scene.gltf.get_rna_type().properties
    options = {key: value for key, value in OPTIONS.items() if key in known}
    bpy.ops.export_scene.gltf(filepath=str(path), **options)
    return path


def export() -> None:
    # Blender 3.4's exporter uses an alias that NumPy 1.24 dropped.
    vars(np).setdefault("bool", bool)
    request = json.loads((FOLDER / "request.json").read_text(encoding="utf-8"))
    open_source(request["source"], request["bundled"])

    # What comes from which file can only be told before it is made local, and only then changed.
    report = survey(Contents(bpy.context.scene))
    if report["missing"]:
        (FOLDER / "model.bin").touch()
        (FOLDER / "model.json").write_text(json.dumps({"report": report}), encoding="utf-8")
        return
    make_local()
    contents = Contents(bpy.context.scene)
    contents.reveal()

    instances = capture_instances(contents)
    report["warnings"] = apply_modifiers(contents.objects)
    mark_events(bpy.context.scene)
    lights = take_lights(contents.objects)
    objects = contents.objects + instances.carriers
    document = Document(run_exporter(objects), objects, instances, lights)
    document.write(contents, report, FOLDER)


def main() -> None:
    try:
        export()
    except Exception as error:
        # An operator's report may hold a whole traceback, which ends with the cause and its place.
        lines = [line for line in str(error).splitlines() if line and "Location: " not in line]
        cause = lines[-1] if lines and isinstance(error, RuntimeError) else repr(error)
        (FOLDER / "error.txt").write_text(cause, encoding="utf-8")
        (FOLDER / "model.json").unlink(missing_ok=True)
    # Freeing a large scene takes long, and the `bpy` package can hang at it.
    sys.stdout.flush()
    os._exit(0)


main()
