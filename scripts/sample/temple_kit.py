"""The pieces of the sample's temple, on a grid of four metres. Each returns its colliders."""

from itertools import pairwise

from mathutils import Vector

from shapes import Shape, Triple, at

COURSE = 0.5
THICKNESS = 0.5
DOOR_WIDTH, DOOR_HEIGHT = 1.4, 2.5
STEPS, RISE, TREAD = 8, 0.2, 0.35
TERRACE = STEPS * RISE

# Unreal's prefix for a kind of shape, and the points whose hull it is.
Collider = tuple[str, list[Vector]]


def box(low: Triple, high: Triple) -> Collider:
    ranges = list(zip(low, high, strict=True))
    return "UBX", [Vector((x, y, z)) for x in ranges[0] for y in ranges[1] for z in ranges[2]]


def masonry(shape: Shape, left: float, right: float, courses: range) -> Collider:
    """Blocks along X, in courses that break their joints."""
    for course in courses:
        grid = (-1, 0, 1) if course % 2 else (-1.5, -0.5, 0.5, 1.5)
        joints = [left, *[x for x in grid if left + 0.25 < x < right - 0.25], right]
        for start, end in pairwise(joints):
            size = (end - start, THICKNESS - shape.random.uniform(0, 0.05), COURSE)
            shape.beam("sandstone", size, at((start + end) / 2, 0, COURSE * (course + 0.5)), 0.025)
    low, high = COURSE * courses.start, COURSE * courses.stop
    return box((left, -THICKNESS / 2, low), (right, THICKNESS / 2, high))


def coping(shape: Shape, height: float) -> None:
    for x in (-1, 1):
        shape.beam("stone", (2, THICKNESS + 0.12, 0.14), at(x, 0, height + 0.07), 0.03)


def floor(shape: Shape) -> list[Collider]:
    """Flagstones, with their tops at zero."""
    for row in range(4):
        joints = (-2, -0.6, 0.9, 2) if row % 2 else (-2, -1.1, 0.3, 2)
        for start, end in pairwise(joints):
            place = at((start + end) / 2, row - 1.5, -0.15)
            shape.beam("stone", (end - start, 1, 0.3), place, 0.02)
    return [box((-2, -2, -0.3), (2, 2, 0))]


def wall(shape: Shape) -> list[Collider]:
    coping(shape, 6 * COURSE)
    return [masonry(shape, -2, 2, range(6))]


def parapet(shape: Shape) -> list[Collider]:
    coping(shape, 2 * COURSE)
    return [masonry(shape, -2, 2, range(2))]


def doorway(shape: Shape) -> list[Collider]:
    half = DOOR_WIDTH / 2
    coping(shape, 6 * COURSE)
    for side in (-1, 1):
        post = at(side * (half + 0.09), 0, DOOR_HEIGHT / 2)
        shape.beam("wood", (0.2, THICKNESS + 0.08, DOOR_HEIGHT), post, 0.015)
    shape.beam("wood", (2.2, THICKNESS + 0.14, 0.26), at(z=DOOR_HEIGHT + 0.12), 0.015)
    return [
        masonry(shape, -2, -half, range(5)),
        masonry(shape, half, 2, range(5)),
        masonry(shape, -2, 2, range(5, 6)),
    ]


def door(shape: Shape) -> list[Collider]:
    """Its origin is its hinge."""
    width, height, planks = DOOR_WIDTH - 0.04, DOOR_HEIGHT - 0.04, 6
    for plank in range(planks):
        place = at(width * (plank + 0.5) / planks, 0, height / 2 + 0.02)
        shape.beam("wood", (width / planks, 0.07, height), place)
    for z in (0.45, 2.05):
        shape.beam("iron", (width - 0.1, 0.095, 0.11), at(width / 2 - 0.05, 0, z), 0.005)
    shape.ring("brass", 0.08, (0.02, 0.02), at(width - 0.2, -0.05, 1.15, (90, 0, 0)), 10)
    return [box((0, -0.05, 0.02), (width, 0.05, height))]


def pier(shape: Shape) -> list[Collider]:
    """Stands where walls meet."""
    for course in range(4):
        shape.beam("stone", (0.76, 0.76, 0.8), at(z=0.8 * course + 0.4), 0.03)
    shape.beam("stone", (0.96, 0.96, 0.18), at(z=3.29), 0.04)
    shape.lathe("stone", [(0.55, 3.38), (0, 3.7)], at(turn=(0, 0, 45)), 4)
    return [box((-0.38, -0.38, 0), (0.38, 0.38, 3.38))]


def podium(shape: Shape) -> list[Collider]:
    """Carries a floor at the height of the terrace."""
    top = TERRACE - 0.3
    for quarter in range(4):
        side = at(turn=(0, 0, 90 * quarter))
        for course, joints in enumerate(((-1.95, -0.7, 0.5, 1.55), (-1.95, -0.1, 1.55))):
            for start, end in pairwise(joints):
                place = side @ at((start + end) / 2, -1.75, top * (course + 0.5) / 2)
                shape.beam("sandstone", (end - start, 0.4, top / 2), place, 0.025)
    shape.beam("stone", (4, 4, 0.3), at(z=-0.15), 0.02)
    return [box((-2, -2, 0), (2, 2, top))]


def stairs(shape: Shape) -> list[Collider]:
    """They rise along Y, and arrive at the origin. A character walks on a ramp."""
    for step in range(STEPS):
        length = TREAD * (STEPS - step)
        shape.beam("stone", (2.4, length, RISE), at(0, -length / 2, RISE * (step + 0.5)), 0.02)
    outline = ((-TREAD * (STEPS + 0.5), 0), (-TREAD / 2, TERRACE), (0, TERRACE), (0, 0))
    return [("UCX", [Vector((x, y, z)) for x in (-1.2, 1.2) for y, z in outline])]


def brazier(shape: Shape) -> list[Collider]:
    foot = [(0.3, 0), (0.3, 0.12), (0.17, 0.22), (0.14, 0.8), (0.22, 0.9), (0, 0.9)]
    shape.lathe("stone", foot, at(), 8)
    shape.lathe("brass", [(0.12, 0.9), (0.33, 1), (0.38, 1.14), (0.34, 1.14), (0, 1.05)], at(), 12)
    for tongue, height in enumerate((0.5, 0.3, 0.36, 0.26)):
        place = at(turn=(0, 0, 120 * tongue)) @ at(0.14 * min(tongue, 1), 0, 1.05)
        shape.lathe("flame", [(0.07, 0), (0.11, height / 3), (0, height)], place, 5)
    return [box((-0.3, -0.3, 0), (0.3, 0.3, 1.14))]


def rafter(shape: Shape) -> list[Collider]:
    """Spans eight metres along X, above anyone's head."""
    shape.beam("wood", (8.9, 0.2, 0.26), at(z=0.13), 0.015)
    return [box((-4.45, -0.1, 0), (4.45, 0.1, 0.26))]


PIECES = (floor, wall, parapet, doorway, door, pier, podium, stairs, brazier, rafter)
