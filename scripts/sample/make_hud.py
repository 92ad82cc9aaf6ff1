#!/usr/bin/env python3
"""Writes the sprites of the example game's HUD into assets-src/ui/hud. Needs only Python."""

import math
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "assets-src" / "ui" / "hud"

Color = tuple[int, int, int, int]

CLEAR: Color = (0, 0, 0, 0)
OUTLINE: Color = (14, 11, 16, 255)
BRASS: Color = (196, 148, 72, 255)
LIT_BRASS: Color = (240, 204, 128, 255)
DARK_BRASS: Color = (118, 80, 44, 255)
SLATE: Color = (30, 28, 40, 224)
WHITE: Color = (244, 240, 230, 255)


def save(name: str, width: int, height: int, color: Callable[[int, int], Color]) -> None:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = (b"\0" + b"".join(bytes(color(x, y)) for x in range(width)) for y in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(rows), 9))
    (FOLDER / f"{name}.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
    )


def depth(x: int, y: int, side: int, bevel: int) -> int:
    """How far a pixel lies inside a square with cut corners."""
    across, down = min(x, side - 1 - x), min(y, side - 1 - y)
    return min(across, down, across + down - bevel)


def panel(x: int, y: int) -> Color:
    if min(x, 23 - x) == min(y, 23 - y) == 5:
        return BRASS
    rim = LIT_BRASS if min(x, y) < min(23 - x, 23 - y) else DARK_BRASS
    return [CLEAR, OUTLINE, rim, BRASS, OUTLINE, SLATE][max(-1, min(depth(x, y, 24, 2), 4)) + 1]


def bar(x: int, y: int) -> Color:
    return [CLEAR, DARK_BRASS, OUTLINE][max(-1, min(depth(x, y, 8, 1), 1)) + 1]


def bar_fill(x: int, y: int) -> Color:
    if depth(x, y, 8, 1) < 2:
        return CLEAR
    return LIT_BRASS if y == 2 else BRASS


def crosshair(x: int, y: int) -> Color:
    near, far = sorted((abs(x - 4), abs(y - 4)))
    if near == 0 and far in (2, 3):
        return WHITE
    return (*OUTLINE[:3], 140) if (near, far) in ((0, 4), (1, 2), (1, 3)) else CLEAR


def spinner(x: int, y: int) -> Color:
    """Eight frames of eight dots, which fade behind the one that leads."""
    for dot in range(8):
        angle = dot * math.tau / 8
        if math.hypot(x % 16 - 7.5 - 5.6 * math.sin(angle), y - 7.5 + 5.6 * math.cos(angle)) < 1.5:
            return (*LIT_BRASS[:3], 255 - 30 * ((x // 16 - dot) % 8))
    return CLEAR


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    save("panel", 24, 24, panel)
    save("bar", 8, 8, bar)
    save("bar_fill", 8, 8, bar_fill)
    save("crosshair", 9, 9, crosshair)
    save("spinner", 128, 16, spinner)


if __name__ == "__main__":
    main()
