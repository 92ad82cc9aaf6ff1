"""Makes plain meshes of what Blender computes: modifiers, curves, text and scattered instances."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from contents import Contents

Floats = NDArray[np.float32]

# A custom property with the name of a mesh's part, since Blender gives each new mesh a number.
NAME = "lodestone_name"


@dataclass
class Instances:
    """The meshes that geometry nodes, particles and parents scatter, and those of curves."""

    # An object for each distinct mesh, which is exported only to carry that.
    carriers: list[bpy.types.Object] = field(default_factory=list)
    # For each object, the carriers that it shows and where, in its own space.
    shown: dict[bpy.types.Object, list[tuple[int, Matrix]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    # The objects that show nothing but their instances.
    hollow: set[bpy.types.Object] = field(default_factory=set)


def mesh_of(evaluated: bpy.types.Object) -> bpy.types.Mesh:
    graph = bpy.context.evaluated_depsgraph_get()
    return bpy.data.meshes.new_from_object(
        evaluated, preserve_all_data_layers=True, depsgraph=graph
    )


def capture_instances(contents: Contents) -> Instances:
    instances = Instances()
    numbers: dict[int, int] = {}
    meshes: list[tuple[str, bpy.types.Mesh]] = []
    sources = {item for item in contents.objects if not contents.instanced[item]}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        shown = instance.object
        source = instance.parent.original if instance.is_instance else None
        if source not in sources or shown.type != "MESH" or not shown.data.polygons:
            continue
        key = shown.data.as_pointer()
        if key not in numbers:
            numbers[key] = len(meshes)
            meshes.append((shown.name, bpy.data.meshes.new_from_object(shown)))
        place = instance.parent.matrix_world.inverted_safe() @ instance.matrix_world
        instances.shown[source].append((numbers[key], place))

    for name, mesh in meshes:
        mesh[NAME] = name
        instances.carriers.append(bpy.data.objects.new(name, mesh))
        contents.scene.collection.objects.link(instances.carriers[-1])
    for item in sources:
        is_instancer = item.instance_type != "NONE" or bool(item.particle_systems)
        if item.type != "MESH" or (is_instancer and not item.show_instancer_for_render):
            instances.hollow.add(item)
    return instances


def positions(points: bpy.types.bpy_prop_collection) -> Floats:
    values = np.empty(len(points) * 3, np.float32)
    points.foreach_get("co", values)
    return values


def settings_of(item: bpy.types.Object) -> str | None:
    """All that its modifiers are told, unless one looks at another object."""
    values: list[Any] = [slot.material for slot in item.material_slots]
    for modifier in item.modifiers:
        keys = [one.identifier for one in modifier.bl_rna.properties if not one.is_readonly]
        values += [modifier.type, *(getattr(modifier, key) for key in keys)]
        if modifier.type == "NODES":
            values += modifier.values()
    if any(isinstance(value, bpy.types.Object | bpy.types.Collection) for value in values):
        return None
    arrays = (hasattr(value, "__len__") and not isinstance(value, set) for value in values)
    return repr(
        [tuple(one) if is_array else one for one, is_array in zip(values, arrays, strict=True)]
    )


def evaluate(item: bpy.types.Object) -> bpy.types.Object:
    return item.evaluated_get(bpy.context.evaluated_depsgraph_get())


def copy_animation(source: bpy.types.Key, target: bpy.types.Key) -> None:
    old = source.animation_data
    if not old:
        return
    new = target.animation_data_create()
    new.action = old.action
    if getattr(old, "action_slot", None):
        new.action_slot = old.action_slot
    for track in old.nla_tracks:
        copy = new.nla_tracks.new()
        copy.name, copy.mute = track.name, track.mute
        for strip in (strip for strip in track.strips if strip.action):
            copy.strips.new(strip.name, int(strip.frame_start), strip.action)


def apply_with_shape_keys(item: bpy.types.Object) -> bool:
    """Applies the modifiers to each shape. Returns whether all then have the same vertices."""
    keys, shapes = item.data.shape_keys, []
    item.show_only_shape_key, item.active_shape_key_index = True, 0
    mesh = mesh_of(evaluate(item))
    for number in range(len(keys.key_blocks)):
        item.active_shape_key_index = number
        item.update_tag(refresh={"DATA"})
        shapes.append(positions(evaluate(item).data.vertices))
    item.show_only_shape_key = False
    replace_mesh(item, mesh)
    item.shape_key_clear()
    if len({len(shape) for shape in shapes}) > 1:
        return False
    for block, shape in zip(keys.key_blocks, shapes, strict=True):
        added = item.shape_key_add(name=block.name, from_mix=False)
        added.data.foreach_set("co", shape)
        added.slider_min, added.slider_max = block.slider_min, block.slider_max
        added.value = block.value
    copy_animation(keys, mesh.shape_keys)
    return True


def replace_mesh(item: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
    mesh[NAME] = item.data.get(NAME, item.data.name)
    item.data = mesh
    for modifier in [one for one in item.modifiers if one.type != "ARMATURE"]:
        item.modifiers.remove(modifier)


def apply_modifiers(objects: list[bpy.types.Object]) -> list[tuple[str, str]]:
    """Applies all but armatures, as the viewport shows them. Returns warnings.

    The exporter can do that too, but it loses shape keys, and gives each linked copy its own mesh.
    """
    meshes = [item for item in objects if item.type == "MESH"]
    changed = [item for item in meshes if any(one.type != "ARMATURE" for one in item.modifiers)]
    skins = [one for item in changed for one in item.modifiers if one.type == "ARMATURE"]
    skins = [skin for skin in skins if skin.show_viewport]
    for skin in skins:
        skin.show_viewport = False

    # All are evaluated before any is changed, since each change has Blender evaluate again.
    shared: dict[object, bpy.types.Mesh] = {}
    results = []
    for item in (item for item in changed if not item.data.shape_keys):
        result, settings = evaluate(item), settings_of(item)
        key = (item.data, settings, positions(result.data.vertices).tobytes()) if settings else item
        if key not in shared:
            shared[key] = mesh_of(result)
        results.append((item, shared[key]))
    warnings = []
    for item in [item for item in changed if item.data.shape_keys]:
        if not apply_with_shape_keys(item):
            message = (
                f'the modifiers of "{item.name}" give each shape key other vertices, so the keys '
                "are left out; apply or remove the modifier that merges or cuts them"
            )
            warnings.append(("blend-shape-keys", message))
    for item, mesh in results:
        replace_mesh(item, mesh)

    for skin in skins:
        skin.show_viewport = True
    return warnings
