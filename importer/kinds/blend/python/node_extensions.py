"""Lamps and rigid bodies, as glTF's extensions describe them."""

import math

import bpy
from mathutils import Vector

from contents import is_named_as_collider
from linked_data import Json


def take_lights(objects: list[bpy.types.Object]) -> dict[bpy.types.Object, Json]:
    """Describes the lamps, and leaves plain ones for the exporter, which fails on some."""
    lights = {item: light_of(item) for item in objects if item.type == "LIGHT"}
    plain = bpy.data.lights.new("plain", "POINT")
    for item in lights:
        item.data = plain
    return lights


def light_of(item: bpy.types.Object) -> Json:
    """In the renderer's units: a lamp of P watts gives P / 4 pi at one metre."""
    lamp = item.data
    color, power = Vector(lamp.color), lamp.energy * 2 ** getattr(lamp, "exposure", 0)
    if getattr(lamp, "use_temperature", False):
        color *= Vector(lamp.temperature_color)
    if not getattr(lamp, "normalize", True):
        power *= lamp.area(matrix_world=item.matrix_world)
    # Cycles multiplies by the lamp's emission node.
    nodes = lamp.node_tree.nodes if lamp.node_tree else []
    for node in [node for node in nodes if node.type == "EMISSION" and node.outputs[0].links][:1]:
        color *= Vector(node.inputs["Color"].default_value[:3])
        power *= node.inputs["Strength"].default_value
    brightest = max(*color, 1)
    light: Json = {"name": lamp.name, "color": list(color / brightest)}
    power *= brightest

    if lamp.type == "SUN":
        return light | {"type": "directional", "intensity": power}
    if lamp.use_custom_distance:
        light["range"] = lamp.cutoff_distance
    if lamp.type == "POINT":
        return light | {"type": "point", "intensity": power / (4 * math.pi)}
    if lamp.type == "SPOT":
        outer, intensity = lamp.spot_size / 2, power / (4 * math.pi)
        inner = outer * (1 - lamp.spot_blend)
    else:
        # An area lamp shines into a half space, brightest straight ahead.
        inner, outer, intensity = 0, math.pi / 2, power / math.pi
    cone = {"innerConeAngle": inner, "outerConeAngle": outer}
    return light | {"type": "spot", "intensity": intensity, "spot": cone}


def implicit_shape(item: bpy.types.Object) -> Json | None:
    """A rigid body's simple shape, which Blender sizes by the bounds and centres on the origin."""
    if item.rigid_body:
        kind, corners = item.rigid_body.collision_shape, item.bound_box
        x, y, z = (max(axis) - min(axis) for axis in zip(*corners, strict=True))
    elif item.type == "EMPTY" and is_named_as_collider(item) and not item.children:
        # Godot takes an empty's shape from how it is displayed.
        kind = {"CUBE": "BOX", "SPHERE": "SPHERE"}.get(item.empty_display_type)
        x = y = z = 2 * item.empty_display_size
    else:
        return None
    radius = max(x, y) / 2
    radii = {"radiusTop": radius, "radiusBottom": radius}
    shapes: dict[str, Json] = {
        "BOX": {"size": [x, z, y]},
        "SPHERE": {"radius": max(x, y, z) / 2},
        "CAPSULE": {"height": max(z - 2 * radius, 0), **radii},
        "CYLINDER": {"height": z, **radii},
        "CONE": {"height": z, "radiusTop": 0, "radiusBottom": radius},
    }
    if kind not in shapes:
        return None
    name = "cylinder" if kind == "CONE" else kind.lower()
    return {"type": name, name: shapes[kind]}
