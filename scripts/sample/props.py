"""The sample's props. Each stands on the origin and faces -Y, which becomes +Z when exported."""

import math

import bpy
from mathutils import Matrix, Vector

from shapes import Shape, at

GAUGE = 0.62
RAIL_TOP = 0.15


def crystal(shape: Shape, length: float, place: Matrix) -> None:
    """Facets glow unequally, since an even glow would hide the form."""
    radius = length * 0.17
    foot, shoulder, tip = (radius * 0.7, 0), (radius, length * 0.72), (0, length)
    shades = ["deep_crystal", "mid_crystal", "cyan_crystal", "pale_crystal"]
    for facet in range(6):
        arc, shade = (60 * facet, 60 * facet + 60), facet % 3
        shape.lathe(shades[shade], [foot, shoulder], place, 1, arc)
        shape.lathe(shades[shade + 1], [shoulder, tip], place, 1, arc)


def barrel() -> None:
    shape = Shape("barrel")
    height, staves = 0.95, 16

    def radius(z: float) -> float:
        return 0.37 - 0.075 * (2 * z / height - 1) ** 2

    side = [(radius(height * i / 8), height * i / 8) for i in range(9)]
    for stave in range(staves):
        top = height + shape.random.uniform(0.002, 0.012)
        lip = [(0.29, top), (0.265, top), (0.27, height - 0.08)]
        arc = (360 * stave / staves + 0.5, 360 * (stave + 1) / staves - 0.5)
        shape.lathe("wood", side + lip, at(), 2, arc)
    # The core that shows between the staves lies deep, or it would poke through coarse LODs.
    shape.lathe("soot", [(r - 0.035, z) for r, z in side[:-1]] + [(0.265, 0.9), (0, 0.9)], at())
    shape.lathe("wood", [(0.28, height - 0.04), (0.15, height - 0.04), (0, height - 0.04)], at())
    for z in (0.08, 0.29, 0.66, 0.87):
        low, high = z - 0.028, z + 0.028
        hoop = [(0, low), (0.009, low), (0.009, high), (0, high)]
        shape.lathe("iron", [(radius(h) + out, h) for out, h in hoop], at(), 32)
        for rivet in range(8):
            turn = at(turn=(0, 0, 45 * rivet))
            shape.stud("iron", 0.012, turn @ at(radius(z) + 0.008, 0, z, (0, 90, 0)))
    shape.finish()


def crate() -> None:
    shape = Shape("crate")
    half = 0.38
    sides = [(0, 0, 0), *[(90, 0, 90 * quarter) for quarter in range(4)]]
    shape.beam("soot", (0.66, 0.66, 0.66), at(z=half))
    for turn in sides:
        side = at(z=half, turn=turn)
        for plank in range(4):
            shape.beam(
                "wood", (0.68, 0.158, 0.02), side @ at(0, 0.164 * (plank - 1.5), 0.345), 0.004
            )
        shape.beam("wood", (0.86, 0.085, 0.02), side @ at(z=0.364, turn=(0, 0, 45)), 0.004)
        for x in (-0.335, 0.335):
            for y in (-0.335, 0.335):
                shape.stud("iron", 0.014, side @ at(x, y, half + 0.005))
    for quarter in range(4):
        turn_to = at(turn=(0, 0, 90 * quarter))
        shape.beam("wood", (0.085, 0.085, 0.6), turn_to @ at(0.337, 0.337, half))
        for z in (0.05, 2 * half - 0.05):
            shape.beam("wood", (0.6, 0.085, 0.085), turn_to @ at(0, 0.337, z))
            shape.beam("iron", (0.11, 0.11, 0.11), turn_to @ at(0.33, 0.33, z))
    shape.finish()


def pickaxe() -> None:
    """Stands on its handle, to be leant against something."""
    shape = Shape("pickaxe")
    handle = [(0, 0), (0.026, 0.005), (0.019, 0.12), (0.02, 0.6), (0.027, 0.95), (0, 0.955)]
    shape.lathe("wood", handle, at(), 10)
    shape.beam("iron", (0.09, 0.068, 0.08), at(z=0.89))
    for sign in (-1, 1):
        for step in range(5):
            corners = [
                Vector((sign * 0.36 * t, y * (1.04 - t), 0.89 - 0.1 * t * t + z * (1.08 - t)))
                for t in (step / 5, (step + 1) / 5)
                for y in (-0.026, 0.026)
                for z in (-0.032, 0.032)
            ]
            shape.hull("iron", corners, at())
    shape.finish(grounded=False)


def rails() -> None:
    """Two metres of track along Y."""
    shape = Shape("rails")
    for sleeper in range(4):
        skew = (0, 0, shape.random.uniform(-4, 4))
        place = at(shape.random.uniform(-0.04, 0.04), 0.5 * sleeper - 0.75, 0.035, skew)
        shape.beam("wood", (1.1, 0.18, 0.07), place, 0.012)
        for x in (-GAUGE / 2, GAUGE / 2):
            for side in (-0.05, 0.05):
                shape.stud("iron", 0.018, at(x + side, 0.5 * sleeper - 0.75, 0.07))
    for x in (-GAUGE / 2, GAUGE / 2):
        shape.beam("iron", (0.08, 2, 0.014), at(x, 0, 0.077), 0.003)
        shape.beam("iron", (0.018, 2, 0.05), at(x, 0, 0.105), 0.003)
        shape.beam("iron", (0.048, 2, 0.028), at(x, 0, RAIL_TOP - 0.014), 0.006)
    shape.finish()


def cart() -> None:
    """A tub of ore that rolls along Y, at the height of the rails."""
    shape = Shape("cart")
    wheel, floor, lean = 0.19, 0.5, 11
    for y in (-0.36, 0.36):
        axle = at(0, y, RAIL_TOP + wheel, (0, 90, 0))
        shape.lathe("iron", [(0, -0.38), (0.025, -0.38), (0.025, 0.38), (0, 0.38)], axle, 8)
        for sign in (-1, 1):
            hub = axle @ at(z=sign * GAUGE / 2)
            shape.ring("iron", wheel - 0.018, (0.036, 0.06), hub, 24)
            shape.ring("iron", wheel, (0.04, 0.014), hub @ at(z=-sign * 0.034), 24)
            shape.ring("brass", 0.04, (0.035, 0.09), hub, 12)
            for spoke in range(3):
                shape.beam("iron", (0.33, 0.026, 0.022), hub @ at(turn=(0, 0, 60 * spoke + 90 * y)))
    for x in (-0.2, 0.2):
        shape.beam("wood", (0.09, 1.42, 0.13), at(x, 0, floor - 0.08))
    shape.beam("wood", (0.66, 1.1, 0.04), at(z=floor))
    for quarter in range(4):
        reach, length = (0.55, 0.66) if quarter % 2 == 0 else (0.33, 1.1)
        wall = at(turn=(0, 0, 90 * quarter)) @ at(0, -reach, floor, (lean, 0, 0))
        flare = 2 * math.sin(math.radians(lean))
        for plank in range(4):
            z = 0.075 + 0.145 * plank
            shape.beam("wood", (length + flare * z, 0.036, 0.14), wall @ at(z=z), 0.006)
        shape.beam("iron", (length + flare * 0.6 + 0.07, 0.07, 0.045), wall @ at(z=0.6))
        shape.beam("iron", (length + 0.05, 0.05, 0.05), wall @ at(z=0.01))
        for sign in (-1, 1):
            strap = wall @ at(sign * (length / 2 - 0.015), -0.02, 0, (0, sign * lean, 0))
            shape.beam("iron", (0.085, 0.014, 0.6), strap @ at(z=0.3), 0.003)
            for rivet in range(4):
                shape.stud("brass", 0.015, strap @ at(0, -0.007, 0.08 + 0.147 * rivet, (90, 0, 0)))
    shape.finish()

    load = Shape("ore")
    load.beam("soot", (0.8, 1.24, 0.04), at(z=0.96))
    for _ in range(60):
        x, y = load.random.uniform(-0.3, 0.3), load.random.uniform(-0.52, 0.52)
        load.rock("ore", (0.27, 0.27, 0.22), at(x, y, 1.16 - 0.9 * x * x - 0.35 * y * y))
    for _ in range(13):
        x, y = load.random.uniform(-0.24, 0.24), load.random.uniform(-0.42, 0.42)
        place = at(x, y, 1.08, (-85 * y, 140 * x, 0))
        crystal(load, load.random.uniform(0.28, 0.52), place)
    load.finish(smooth=15)


def lantern() -> None:
    """A lantern that hangs from a post, out along X."""
    shape = Shape("lantern")
    shape.beam("wood", (0.14, 0.14, 2.5), at(z=1.25), 0.014)
    shape.beam("wood", (0.95, 0.1, 0.11), at(0.3, 0, 2.3), 0.012)
    shape.beam("wood", (0.62, 0.07, 0.07), at(0.24, 0, 2.05, (0, -45, 0)))
    for z in (0.45, 1.82, 2.3):
        shape.beam("iron", (0.156, 0.156, 0.07), at(z=z), 0.006)
    for rock in range(7):
        place = at(turn=(0, 0, rock * 360 / 7)) @ at(0.19, 0, 0.06)
        shape.rock("stone", (0.3, 0.3, 0.28), place, 24)
    for link in range(3):
        place = at(0.66, 0, 2.22 - 0.055 * link, (90, 0, 90 * link))
        shape.ring("iron", 0.032, (0.011, 0.011), place, 10)
    body = at(0.66, 0, 1.66)
    cap = [(0, 0.29), (0.16, 0.29), (0.16, 0.305), (0.06, 0.38), (0.04, 0.42), (0, 0.43)]
    shape.lathe("brass", cap, body, 6)
    shape.lathe(
        "brass", [(0, -0.04), (0.07, -0.02), (0.115, 0.01), (0.115, 0.03), (0, 0.03)], body, 6
    )
    shape.lathe("flame", [(0.09, 0.03), (0.12, 0.29)], body, 6)
    for bar in range(6):
        place = body @ at(turn=(0, 0, 60 * bar)) @ at(0.11, 0, 0.16, (0, 6.5, 0))
        shape.beam("iron", (0.018, 0.018, 0.28), place, 0.003)
    shape.finish()


def spin(prop: bpy.types.Object, turns: int) -> None:
    """Turns a prop about its own Z, a whole number of times in the scene's frames."""
    prop.rotation_mode = "QUATERNION"
    rest = prop.rotation_quaternion.copy()
    keys = 8 * abs(turns)
    for key in range(keys + 1):
        prop.rotation_quaternion = rest @ at(turn=(0, 0, 360 * turns * key / keys)).to_quaternion()
        prop.keyframe_insert("rotation_quaternion", frame=bpy.context.scene.frame_end * key / keys)
    for curve in prop.animation_data.action.fcurves:
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    # Tracks of one name are exported as one animation.
    track = prop.animation_data.nla_tracks.new()
    track.name = "turn"
    track.strips.new("turn", 0, prop.animation_data.action)
    prop.animation_data.action = None
    prop.rotation_quaternion = rest


def lodestone() -> None:
    """The stone itself, afloat in brass rings over a plinth."""
    plinth = Shape("plinth")
    for radius, z, blocks in ((1.3, 0, 12), (0.98, 0.17, 9)):
        for block in range(blocks):
            corners = [
                at(turn=(0, 0, 360 * (block + share) / blocks)) @ Vector((r, 0, h))
                for share, inset in ((0.012, 0.02), (0.04, 0), (0.5, 0), (0.96, 0), (0.988, 0.02))
                for r, h in (
                    (radius - inset, z),
                    (radius - inset, z + 0.15 - inset),
                    (radius - 0.025 - inset, z + 0.17 - inset),
                    (radius - 0.5, z + 0.17 - inset),
                    (radius - 0.5, z),
                )
            ]
            plinth.hull("stone", corners, at(z=plinth.random.uniform(-0.015, 0)))
    foot = [(0.62, 0.3), (0.62, 0.44), (0.55, 0.47), (0.5, 0.55), (0.4, 0.6), (0.36, 0.8)]
    head = [(0.36, 0.98), (0.42, 1.05), (0.54, 1.12), (0.54, 1.22), (0.5, 1.24), (0, 1.24)]
    plinth.lathe("stone", foot + head, at(turn=(0, 0, 22.5)), 8)
    plinth.ring("brass", 0.36, (0.08, 0.05), at(z=1.25))
    plinth.lathe("cyan_crystal", [(0.33, 1.25), (0, 1.25)], at())
    for side in range(8):
        facing = at(turn=(0, 0, 45 * side))
        plinth.beam("cyan_crystal", (0.02, 0.035, 0.2), facing @ at(0.333, 0, 0.86), 0.004)
        plinth.stud("brass", 0.032, facing @ at(0.498, 0, 1.17, (0, 90, 0)))
    plinth.finish(smooth=35)

    middle = 2.35
    stone = Shape("stone")
    girdle = [
        at(turn=(0, 0, 60 * side + twist)) @ Vector((stone.random.uniform(0.85, 1) * r, 0, z))
        for r, z, twist in ((0.26, 0.4, 0), (0.42, 0.1, 30), (0.33, -0.22, 0))
        for side in range(6)
    ]
    stone.hull("magnetite", [*girdle, Vector((0, 0, 0.68)), Vector((0, 0, -0.72))], at())
    floating = stone.finish(grounded=False, smooth=5)
    floating.location.z = middle
    spin(floating, 1)

    for name, radius, tilt, turns in (("inner_ring", 0.8, 28, -2), ("outer_ring", 0.95, -58, 1)):
        ring = Shape(name)
        tilted = at(turn=(tilt, 0, 35))
        ring.ring("brass", radius, (0.035, 0.1), tilted, 64)
        for mark in range(12):
            place = tilted @ at(turn=(0, 0, 30 * mark)) @ at(radius + 0.017, 0, 0, (0, 90, 0))
            if mark % 3 == 0:
                ring.lathe("brass", [(0.045, 0), (0, 0.16)], place, 4)
            else:
                ring.stud("cyan_crystal", 0.024, place)
        hoop = ring.finish(grounded=False, smooth=40)
        hoop.location.z = middle
        spin(hoop, turns)
