"""Saves the .blend files that scripts/check-blender cooks. Run it with either of:

blender --background --factory-startup --python-exit-code 1 --python make_sources.py -- FOLDER
python make_sources.py FOLDER    # with the `bpy` package

importer/tests/models/blend/with_blender.rs says what each object is expected to become.
"""

import sys
from pathlib import Path

import bpy

# isort: split
# The `bpy` package has this only once it is imported itself.
import bmesh

Triple = tuple[float, float, float]


def start() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0


def save(path: Path, *, compress: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.file.make_paths_relative()
    bpy.ops.wm.save_mainfile(compress=compress)


def cube(name: str) -> bpy.types.Mesh:
    """One metre wide."""
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    shape.loops.layers.uv.new()
    bmesh.ops.create_cube(shape, size=1, calc_uvs=True)
    shape.to_mesh(mesh)
    return mesh


def collection(name: str) -> bpy.types.Collection:
    made = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(made)
    return made


def add(
    name: str,
    data: bpy.types.ID | None,
    place: Triple = (0, 0, 0),
    within: bpy.types.Collection | None = None,
) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    added.location = place
    (within or bpy.context.scene.collection).objects.link(added)
    return added


def instance(name: str, of: bpy.types.Collection, place: Triple) -> bpy.types.Object:
    added = add(name, None, place)
    added.instance_type, added.instance_collection = "COLLECTION", of
    return added


def image(path: Path, color: Triple) -> bpy.types.Image:
    made = bpy.data.images.new(path.name, 8, 8)
    made.pixels = [*color, 1] * 64
    path.parent.mkdir(parents=True, exist_ok=True)
    made.filepath_raw, made.file_format = str(path), "PNG"
    made.save()
    bpy.data.images.remove(made)
    return bpy.data.images.load(str(path))


def material(name: str, maps: dict[str, bpy.types.Image]) -> bpy.types.Material:
    made = bpy.data.materials.new(name)
    made.use_nodes = made.use_fake_user = True
    for socket, picture in maps.items():
        node = made.node_tree.nodes.new("ShaderNodeTexImage")
        node.image = picture
        target = made.node_tree.nodes["Principled BSDF"].inputs[socket]
        made.node_tree.links.new(node.outputs["Color"], target)
    return made


def link(path: Path, kind: str, name: str) -> bpy.types.ID:
    with bpy.data.libraries.load(str(path), link=True) as (_, taken):
        setattr(taken, kind, [name])
    return getattr(taken, kind)[0]


def make_kit(folder: Path) -> None:
    start()
    material("Paint", {"Base Color": image(folder / "maps" / "red.png", (1, 0, 0))})
    save(folder / "kit" / "paints.blend")

    start()
    crates = collection("Crates")
    crates.instance_offset = (10, 0, 0)
    crate = add("Crate", cube("CrateMesh"), (10, 0, 0.5), crates)
    crate.data.materials.append(link(folder / "kit" / "paints.blend", "materials", "Paint"))
    crate["icon"] = "../maps/red.png"
    shape = add("UBX_Crate", cube("UBX_Crate"), within=crates)
    shape.parent, shape.hide_render = crate, True
    add("Pillar", cube("PillarMesh"), (20, 0, 0))
    save(folder / "kit" / "kit.blend")


def add_hidden_things() -> None:
    add("Cutter", cube("Cutter")).hide_render = True
    unseen = add("Unseen", cube("Unseen"), (0, 4, 0))
    unseen.modifiers.new("array", "ARRAY").count = 2
    unseen.hide_set(True)
    unseen.hide_viewport = True
    locked = collection("Locked")
    add("Locked", cube("Locked"), within=locked).hide_select = True
    locked.hide_select = bpy.context.view_layer.layer_collection.children[
        "Locked"
    ].hide_viewport = True
    sketches, spares = collection("Sketches"), collection("Spares")
    sketches.hide_render = True
    add("Sketch", cube("Sketch"), within=sketches)
    add("Fence-colonly", cube("Fence"), (0, -4, 0), sketches)

    add("Spare", cube("Spare"), (0, 0, 1), spares)
    bpy.context.view_layer.layer_collection.children["Spares"].exclude = True
    add("Tag", None, (0, 0, 2)).parent = instance("Shelf", spares, (-4, 0, 0))

    ball = add("Ball", cube("Ball"), (0, -8, 0))
    bpy.context.view_layer.objects.active = ball
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    ball.rigid_body.collision_shape, ball.hide_render = "SPHERE", True


def add_computed_things() -> None:
    row = cube("Row")
    for name, y in (("RowA", 8), ("RowB", 10)):
        add(name, row, (0, y, 0)).modifiers.new("array", "ARRAY").count = 3
    own = add("Own", cube("Own"), (0, 14, 0))
    own.data.materials.append(None)
    own.material_slots[0].link = "OBJECT"
    own.material_slots[0].material = material("Own", {})
    own.modifiers.new("array", "ARRAY")
    add("Sign", bpy.data.curves.new("Sign", "FONT"), (0, 12, 0))

    corners = add("Corners", cube("Corners"), (8, 8, 0))
    corners.instance_type, corners.show_instancer_for_render = "VERTS", False
    add("Stud", cube("Stud")).parent = corners

    face = add("Face", cube("Face"), (8, 12, 0))
    face.shape_key_add(name="Basis")
    face.shape_key_add(name="Smile").data[0].co.z += 1
    face.modifiers.new("array", "ARRAY").count = 2


def add_moving_things() -> None:
    lift = add("Lift", cube("Lift"), (-8, 0, 0))
    for frame, height in ((0, 0), (48, 3)):
        lift.location.z = height
        lift.keyframe_insert("location", frame=frame)
    lift.animation_data.action.name = "Rise"
    lift.animation_data.action.pose_markers.new("halfway").frame = 24
    bpy.context.scene.frame_set(0)

    puppets = collection("Puppets")
    rig = add("Rig", bpy.data.armatures.new("Rig"), within=puppets)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Spine").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    body = add("Body", cube("Body"), within=puppets)
    body.parent = rig
    body.vertex_groups.new(name="Spine").add(range(8), 1, "REPLACE")
    body.modifiers.new("array", "ARRAY").count = 2
    body.modifiers.new("skin", "ARMATURE").object = rig
    instance("Twin", puppets, (-8, 8, 0))


def add_scripts() -> None:
    """Either would move the start if it ran."""
    start_point = add("Start", None, (1, 2, 3))
    start_point["team"] = {"size": 4}
    script = bpy.data.texts.new("startup.py")
    script.write("import bpy\nbpy.data.objects['Start'].location.x = 9")
    script.use_module = True
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    bpy.app.driver_namespace["depth"] = 2
    driver = start_point.driver_add("location", 1).driver
    driver.expression = "__import__('bpy').app.driver_namespace.get('depth', 9)"


def make_level(folder: Path) -> None:
    start()
    crates = link(folder / "kit" / "kit.blend", "collections", "Crates")
    instance("Left", crates, (-2, 0, 0))
    instance("Right", crates, (2, 0, 0))
    add("Post", link(folder / "kit" / "kit.blend", "meshes", "PillarMesh"), (4, 0, 0))

    packed = image(folder / "packed.png", (0, 1, 0))
    packed.pack()
    (folder / "packed.png").unlink()
    rough = image(folder / "maps" / "rough.png", (0.5, 0.5, 0.5))
    poster = add("Poster", cube("Poster"), (6, 0, 0))
    poster.data.materials.append(material("Poster", {"Base Color": packed, "Roughness": rough}))
    material("Unused", {"Base Color": image(folder / "gone.png", (0, 0, 0))})
    (folder / "gone.png").unlink()

    for kind, power in (("POINT", 683), ("SUN", 2), ("SPOT", 100), ("AREA", 50)):
        lamp = bpy.data.lights.new(kind, kind)
        lamp.energy = power
        add(kind.title(), lamp, (0, 0, 5))
    add("Camera", bpy.data.cameras.new("Camera"), (0, -20, 5))
    add_hidden_things()
    add_computed_things()
    add_moving_things()
    add_scripts()
    save(folder / "level.blend", compress=True)


def make_travelled(folder: Path) -> None:
    """As it comes from another machine, where each image was somewhere else."""
    start()
    paths = {
        "Windows": "//maps\\red.png",
        "Absolute": "C:\\art\\maps\\rough.png",
        "Lost": "//no.png",
    }
    for name, path in paths.items():
        picture = bpy.data.images.new(name, 1, 1)
        picture.source, picture.filepath = "FILE", path
        add(name, cube(name)).data.materials.append(material(name, {"Base Color": picture}))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "travelled.blend"), relative_remap=False)


if __name__ == "__main__":
    for make in (make_kit, make_level, make_travelled):
        make(Path(sys.argv[-1]).resolve())
