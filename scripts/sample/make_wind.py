#!/usr/bin/env python3
"""Writes the meshes that the sample's wind moves into assets-src/wind. Needs only Python.

On each, u runs from 0 where it is held to 1 where it is free.
"""

import math
import random
from collections.abc import Sequence
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "assets-src" / "wind"

Point = tuple[float, float, float]


class Obj:
    """The lines of a Wavefront file."""

    def __init__(self) -> None:
        self.lines = ["s 1"]
        self.count = 0

    def use(self, material: str) -> None:
        self.lines.append(f"usemtl {material}")

    def sheet(self, rows: Sequence[Sequence[Point]]) -> None:
        """Quads between rows of points. U goes from row to row, and v along each."""
        width = len(rows[0])
        for i, row in enumerate(rows):
            for j, point in enumerate(row):
                self.lines.append("v " + " ".join(f"{value:.3f}" for value in point))
                self.lines.append(f"vt {i / (len(rows) - 1):.3f} {j / (width - 1):.3f}")
        for i in range(len(rows) - 1):
            for j in range(width - 1):
                first = self.count + 1 + i * width + j
                corners = (first, first + width, first + width + 1, first + 1)
                self.lines.append("f " + " ".join(f"{n}/{n}" for n in corners))
        self.count += len(rows) * width

    def save(self, name: str) -> None:
        (FOLDER / name).write_text("\n".join(self.lines) + "\n")


def banner() -> None:
    """A pole, and a pennant that flies along +X."""
    obj = Obj()
    obj.use("pole")
    profile = [(0.045, 0), (0.03, 3.3), (0.06, 3.36), (0.06, 3.42), (0, 3.55)]
    angles = [math.tau * side / 10 for side in range(11)]
    obj.sheet([[(r * math.cos(a), y, r * math.sin(a)) for a in angles] for r, y in profile])
    obj.use("cloth")

    def cloth(u: float, v: float) -> Point:
        notch = 0.35 * u * (1 - abs(2 * v - 1))
        return (0.03 + 1.6 * u - notch, 2.85 + (v - 0.5) * (0.8 - 0.25 * u) - 0.12 * u * u, 0)

    obj.sheet([[cloth(i / 28, j / 8) for j in range(9)] for i in range(29)])
    obj.save("banner.obj")


def grass() -> None:
    """A tuft of blades that lean outwards."""
    obj, dice = Obj(), random.Random(1)
    obj.use("grass")
    for _ in range(90):
        around, out = dice.uniform(0, math.tau), 0.4 * math.sqrt(dice.random())
        height, lean = dice.uniform(0.35, 0.7) - out / 2, dice.uniform(0.05, 0.3)
        x, z = math.cos(around), math.sin(around)
        rows = []
        for step in range(4):
            t = step / 3
            reach, half = out + lean * t * t, 0.018 * (1 - 0.95 * t * t)
            rows.append([(x * reach - z * s, height * t, z * reach + x * s) for s in (-half, half)])
        obj.sheet(rows)
    obj.save("grass.obj")


if __name__ == "__main__":
    banner()
    grass()
