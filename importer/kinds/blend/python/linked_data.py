"""What the scene takes from other files. The importer has put file N into a folder `input-N`."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy

from contents import Contents, is_named_as_collider

Json = dict[str, Any]

# A custom property that says in JSON where an object came from. The importer takes it out again.
ORIGIN = "lodestone_origin"

# The kinds of data that an export can need.
KINDS = (
    "actions",
    "armatures",
    "cameras",
    "collections",
    "curves",
    "images",
    "lights",
    "materials",
    "meshes",
    "node_groups",
    "objects",
)


def file_number(block: bpy.types.ID | None) -> int | None:
    found = re.search(r"input-(\d+)[/\\][^/\\]*$", getattr(block, "filepath", ""))
    return int(found[1]) if found else None


def is_on_disk(block: bpy.types.ID) -> bool:
    return Path(bpy.path.abspath(block.filepath, library=block.library)).is_file()


def missing_blocks() -> set[bpy.types.ID]:
    """The linked data that its library does not have, for which Blender has made stand-ins."""
    linked = [(kind, block) for kind in KINDS for block in getattr(bpy.data, kind) if block.library]
    if "is_missing" in bpy.types.ID.bl_rna.properties:
        return {block for _, block in linked if block.is_missing}
    present = set()
    for library in filter(is_on_disk, list(bpy.data.libraries)):
        with bpy.data.libraries.load(bpy.path.abspath(library.filepath), link=True) as (offered, _):
            present |= {(library, kind, name) for kind in KINDS for name in getattr(offered, kind)}
    return {
        block
        for kind, block in linked
        if (block.library, kind, block.name) not in present and not block.library.packed_file
    }


def blocks_in_use(contents: Contents) -> set[bpy.types.ID]:
    uses = defaultdict(list)
    for block, users in bpy.data.user_map().items():
        for user in users:
            uses[user].append(block)
    found, pending = set(contents.collections), list(contents.objects)
    while pending:
        block = pending.pop()
        if block not in found and not isinstance(block, bpy.types.Scene):
            found.add(block)
            pending += uses[block]
    return found


def materials_of(item: bpy.types.Object) -> list[bpy.types.Material | None]:
    return [slot.material for slot in item.material_slots]


def shows_bare_mesh(item: bpy.types.Object) -> bool:
    return not item.modifiers and materials_of(item) == list(item.data.materials)


class Originals:
    """Finds the object of a library that looks as one of this file does."""

    def __init__(self) -> None:
        self._users: dict[bpy.types.Library, dict[bpy.types.Mesh, bpy.types.Object]] = {}

    def of(self, item: bpy.types.Object) -> bpy.types.Object | None:
        if item.type != "MESH" or item.find_armature() or is_named_as_collider(item):
            return None
        if item.library:
            return item
        library = item.data.library
        if not library or not shows_bare_mesh(item):
            return None
        overridden = item.override_library and item.override_library.reference
        if overridden and overridden.data == item.data and shows_bare_mesh(overridden):
            return overridden
        return self._users_in(library).get(item.data)

    def _users_in(self, library: bpy.types.Library) -> dict[bpy.types.Mesh, bpy.types.Object]:
        """A file that links only meshes does not know the library's objects."""
        if library not in self._users:
            self._users[library] = {}
            if is_on_disk(library):
                path = bpy.path.abspath(library.filepath)
                with bpy.data.libraries.load(path, link=True) as (offered, taken):
                    taken.objects = sorted(offered.objects)
                for user in filter(None, taken.objects):
                    if user.type == "MESH" and shows_bare_mesh(user):
                        self._users[library].setdefault(user.data, user)
        return self._users[library]


def survey(contents: Contents) -> Json:
    """Notes each object's origin on it, and reports the files that are used and what they lack."""
    blocks, missing = blocks_in_use(contents), missing_blocks()
    files = [*blocks, *(block.library for block in blocks)]
    report = {
        "used": sorted({number for number in map(file_number, files) if number is not None}),
        "missing": sorted(
            (file_number(block.library) or 0, f'{block.rna_type.name.lower()} "{block.name}"')
            for block in blocks & missing
        ),
        "warnings": [],
    }
    originals = Originals()
    for item in contents.objects:
        origin: Json = {"name": item.name}
        linked = (item.override_library and item.override_library.reference) or item
        origin["owner"] = file_number(linked.library) or 0
        original = originals.of(item)
        if original and file_number(original.library):
            origin["library"], origin["object"] = file_number(original.library), original.name
        item[ORIGIN] = json.dumps(origin)
    return report


def make_local() -> None:
    """Also drops the images that are not there, on which some exporters fail."""
    for image in list(bpy.data.images):
        if file_number(image) is not None and not is_on_disk(image):
            bpy.data.images.remove(image)
    if bpy.data.libraries:
        # Blender puts the objects that nothing uses into the active collection.
        strays = bpy.data.collections.new("strays")
        bpy.context.scene.collection.children.link(strays)
        layer = bpy.context.view_layer
        layer.active_layer_collection = layer.layer_collection.children[strays.name]
        bpy.ops.object.make_local(type="ALL")
        bpy.data.collections.remove(strays)
