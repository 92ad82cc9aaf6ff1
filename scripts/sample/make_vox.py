#!/usr/bin/env python3
"""Writes the sample's MagicaVoxel files into assets-src/cave. Needs only Python."""

from __future__ import annotations

import itertools
import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "assets-src" / "cave"

# X, Y (up) and Z, as in a cooked world.
Cell = tuple[int, int, int]
Vector = tuple[float, float, float]
# From a cell to its palette index, counted from 1.
Voxels = dict[Cell, int]


@dataclass(frozen=True)
class Paint:
    """A palette entry: an sRGB colour, and MagicaVoxel's emission slider."""

    color: int
    emit: float = 0.0


def chunk(name: bytes, content: bytes, children: bytes = b"") -> bytes:
    return name + struct.pack("<ii", len(content), len(children)) + content + children


def dictionary(keys: dict[str, str]) -> bytes:
    texts = [text.encode() for pair in keys.items() for text in pair]
    return struct.pack("<i", len(keys)) + b"".join(struct.pack("<i", len(t)) + t for t in texts)


def write(name: str, voxels: Voxels, palette: list[Paint]) -> None:
    upright = {(x, -z, y): index for (x, y, z), index in voxels.items()}
    low = [min(cell[axis] for cell in upright) for axis in range(3)]
    size = [max(cell[axis] for cell in upright) - low[axis] + 1 for axis in range(3)]
    cells = b"".join(
        bytes([x - low[0], y - low[1], z - low[2], index])
        for (x, y, z), index in sorted(upright.items())
    )
    colors = b"".join(paint.color.to_bytes(3, "big") + b"\xff" for paint in palette)
    chunks = [
        chunk(b"SIZE", struct.pack("<3i", *size)),
        chunk(b"XYZI", struct.pack("<i", len(upright)) + cells),
        chunk(b"RGBA", colors.ljust(1024, b"\0")),
    ]
    for index, paint in enumerate(palette, start=1):
        if paint.emit:
            keys = {"_type": "_emit", "_emit": str(paint.emit), "_flux": "1"}
            chunks.append(chunk(b"MATL", struct.pack("<i", index) + dictionary(keys)))
    header = b"VOX " + struct.pack("<i", 150)
    (FOLDER / name).write_bytes(header + chunk(b"MAIN", b"", b"".join(chunks)))
    print(f"{name}: {size[0]} x {size[2]} x {size[1]}, {len(upright)} voxels")


def box(low: Cell, high: Cell) -> Iterator[Cell]:
    """The cells from `low` to `high`, both included."""
    xs, ys, zs = (range(low[axis], high[axis] + 1) for axis in range(3))
    return itertools.product(xs, ys, zs)


def crystals(scale: float) -> Voxels:
    """Pointed prisms that fan out from one root. Indices 1 to 3 go from dim to bright."""
    voxels: Voxels = {}
    # Heading and lean in degrees, length, radius.
    prisms = [(0, 6, 24, 2.7), (20, 34, 17, 2.1), (150, 30, 19, 2.2), (265, 38, 14, 1.9)]
    prisms += [(90, 58, 12, 1.5), (205, 62, 11, 1.5), (325, 64, 10, 1.4)]
    for heading, lean, length, radius in prisms:
        turn, tilt = math.radians(heading), math.radians(lean)
        axis = (math.cos(turn) * math.sin(tilt), math.cos(tilt), math.sin(turn) * math.sin(tilt))
        for cell in box((-16, 0, -16), (16, 26, 16)):
            point = [c / scale for c in cell]
            along = sum(p * a for p, a in zip(point, axis, strict=True))
            across = math.dist(point, [a * along for a in axis])
            if along >= 0 and across <= min(radius, (length - along) * 0.42):
                # One side is brighter, since light does not shade what glows.
                side = (point[0] - axis[0] * along) - 0.5 * (point[2] - axis[2] * along)
                brightness = along / length - 0.2 * side / radius
                voxels[cell] = 1 + (brightness > 0.33) + (brightness > 0.7)
    return voxels


def stalactites() -> Voxels:
    """Cones that hang from a common height, with long roots to bury in a ceiling."""
    voxels: Voxels = {}
    for x, z, length in [(0, 0, 30), (8, 4, 22), (-7, 6, 19), (3, -8, 24), (-9, -5, 17)]:
        for cell in box((x - 5, -length, z - 5), (x + 5, 0, z + 5)):
            if math.hypot(cell[0] - x, cell[2] - z) <= 0.16 * (length + cell[1]):
                voxels[cell] = 1
    return voxels


def shrine(rng: random.Random) -> Voxels:
    """A round, paved platform, and behind it a curve of ruined columns."""
    stone, worn, inlay, moss = 1, 2, 3, 4
    voxels: Voxels = {}
    for x, y, z in box((-25, 0, -25), (24, 3, 24)):
        radius = math.hypot(x + 0.5, z + 0.5)
        if radius <= (25, 25, 23, 21)[y]:
            sector = int(math.atan2(z + 0.5, x + 0.5) / math.tau * 16 + 16)
            is_inlay = y == 3 and (14 < radius <= 15.3 or radius < 2.5)
            is_worn = (sector + int(radius / 7.5)) % 2 == 0
            voxels[x, y, z] = inlay if is_inlay else worn if is_worn else stone
    for x, z, height in [(-17, -4, 9), (-13, -12, 20), (-5, -17, 20), (5, -17, 20), (13, -12, 14)]:
        top = 3 + height
        for cell in box((x - 2, 4, z - 2), (x + 1, top, z + 1)):
            is_corner = cell[0] - x in (-2, 1) and cell[2] - z in (-2, 1)
            is_trim = cell[1] < 6 or (height == 20 and cell[1] > top - 2)
            is_broken = height < 20 and cell[1] > top - (cell[0] - x + cell[2] - z + 4) // 2
            if (is_trim or not is_corner) and not is_broken:
                is_mossy = rng.random() < 1.1 - 0.2 * cell[1]
                voxels[cell] = moss if is_mossy else worn if is_trim else stone
    voxels.update(dict.fromkeys(box((-8, 24, -19), (7, 25, -16)), stone))
    voxels.update(dict.fromkeys(box((-9, 26, -20), (8, 26, -15)), worn))
    voxels.update(dict.fromkeys(box((-1, 24, -15), (0, 25, -15)), inlay))
    return voxels


def tree(rng: random.Random) -> Voxels:
    """A trunk under a few balls of leaves."""
    bark, leaves, young = 1, 2, 3
    voxels = dict.fromkeys(box((0, 0, 0), (1, 22, 1)), bark)
    for _ in range(7):
        centre: Vector = (rng.uniform(-6, 7), rng.uniform(19, 28), rng.uniform(-6, 7))
        radius, index = rng.uniform(4, 6), rng.choice([leaves, young])
        for cell in box((-13, 12, -13), (14, 35, 14)):
            if math.dist(cell, centre) <= radius:
                voxels[cell] = index
    return voxels


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    glow = [Paint(0x2A7BE0, emit=0.1), Paint(0x38B6FF, emit=0.2), Paint(0x9BE4FF, emit=0.6)]
    write("crystals.vox", crystals(1.0), glow)
    write("shards.vox", crystals(0.5), glow)
    write("stalactites.vox", stalactites(), [Paint(0xB5A998)])
    paving = [Paint(0xBAB4A9), Paint(0x9E998F), Paint(0x356F7A), Paint(0x66853F)]
    write("shrine.vox", shrine(random.Random(3)), paving)
    write("tree.vox", tree(random.Random(5)), [Paint(0x6B4F38), Paint(0x4A7A34), Paint(0x6A9440)])


if __name__ == "__main__":
    main()
