"""Paints the sample's tiling textures from seeded noise."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float64]
Rgb = tuple[float, float, float]


@dataclass
class Surface:
    """One material's maps. Colours are linear, and height is in texels."""

    color: Field
    height: Field
    roughness: Field
    metal: Field
    glow: Field | None = None


def noise(size: int, seed: int, across: float, down: float | None = None) -> Field:
    """Tiling noise of unit variance, with about that many features each way."""
    white = np.random.default_rng(seed).standard_normal((size, size))
    cycles = np.fft.fftfreq(size, 1 / size)
    falloff = (cycles[None, :] / across) ** 2 + (cycles[:, None] / (down or across)) ** 2
    spectrum = np.fft.fft2(white) * np.exp(-falloff)
    spectrum[0, 0] = 0
    field: Field = np.fft.ifft2(spectrum).real
    return field / float(field.std())


def fractal(size: int, seed: int, features: float, octaves: int) -> Field:
    """Octaves of noise, each twice as fine and a little over half as strong."""
    field: Field = np.zeros((size, size))
    for octave in range(octaves):
        field += noise(size, seed + octave, features * 2**octave) * 0.6**octave
    return field / float(field.std())


def cells(size: int, seed: int, count: int, warp: float) -> tuple[Field, Field]:
    """Distances to the nearest of `count` points, and to the border between two of them."""
    down, across = np.mgrid[0:size, 0:size] / size
    across = across + warp * fractal(size, seed + 10, 5, 4)
    down = down + warp * fractal(size, seed + 20, 5, 4)
    nearest: Field = np.ones((size, size))
    second: Field = np.ones((size, size))
    for x, y in np.random.default_rng(seed).random((count, 2)):
        distance = np.hypot((across - x + 0.5) % 1 - 0.5, (down - y + 0.5) % 1 - 0.5)
        second = np.minimum(second, np.maximum(nearest, distance))
        nearest = np.minimum(nearest, distance)
    return nearest, second - nearest


def ramp(field: Field, low: float, high: float) -> Field:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    t: Field = np.clip((field - low) / (high - low), 0, 1)
    eased: Field = t * t * (3 - 2 * t)
    return eased


def mix(a: Rgb | Field, b: Rgb | Field, share: Field) -> Field:
    blend: Field = np.asarray(a) * (1 - share[..., None]) + np.asarray(b) * share[..., None]
    return blend


def wood() -> Surface:
    """Weathered oak, with its grain along U."""
    size = 512
    down = np.mgrid[0:size, 0:size][0] / size
    rings = (down * 22 + 0.9 * noise(size, 1, 1.5, 5) + 0.12 * noise(size, 2, 5, 20)) % 1
    late = ramp(rings, 0.35, 0.9) * ramp(rings, 1.0, 0.9)
    fibres = noise(size, 3, 6, 110)
    splits = ramp(noise(size, 4, 2.5, 60), 2.0, 2.7)
    color = mix((0.46, 0.25, 0.11), (0.22, 0.10, 0.04), np.clip(0.65 * late + 0.12 * fibres, 0, 1))
    color = mix(color, (0.33, 0.26, 0.19), 0.5 * ramp(noise(size, 5, 2, 7), 0, 2))
    color = mix(color, (0.04, 0.02, 0.01), 0.85 * splits)
    height = 0.7 * late + 0.16 * fibres - 2.2 * splits
    return Surface(color, height, 0.72 - 0.14 * late + 0.2 * splits, np.zeros((size, size)))


def iron() -> Surface:
    """Hammered iron with patches of rust."""
    size = 256
    dents, _ = cells(size, 30, 140, 0.003)
    rust = ramp(fractal(size, 31, 4, 5), 0.3, 1.5)
    grit = noise(size, 37, 60)
    bare = mix((0.26, 0.27, 0.29), (0.42, 0.42, 0.43), ramp(fractal(size, 38, 6, 3), -2, 2))
    color = mix(bare, mix((0.15, 0.05, 0.02), (0.32, 0.12, 0.04), ramp(grit, -2, 2)), rust)
    height = 260 * dents**2 + rust * (0.4 + 0.15 * grit)
    return Surface(color, height, 0.42 + 0.45 * rust, 0.9 * (1 - rust))


def brass() -> Surface:
    """Brushed brass, going green."""
    size = 256
    patina = ramp(fractal(size, 40, 4, 5), 0.9, 2.2)
    brushed = noise(size, 46, 3, 70)
    metal = mix((0.92, 0.66, 0.26), (0.70, 0.42, 0.14), ramp(fractal(size, 47, 3, 3), -1.5, 2))
    color = mix(metal, (0.10, 0.28, 0.22), patina)
    roughness = 0.36 + 0.03 * brushed + 0.45 * patina
    return Surface(color, 0.05 * brushed + 0.4 * patina, roughness, 1 - patina)


def stone() -> Surface:
    """Pale cracked limestone, with moss in the cracks."""
    size = 512
    _, border = cells(size, 50, 12, 0.012)
    cracks = ramp(border, 0.009, 0.0) * ramp(noise(size, 51, 3), -0.6, 0.8)
    relief = fractal(size, 52, 5, 5)
    pits = ramp(noise(size, 58, 55), 2.0, 3.0)
    moss = ramp(fractal(size, 59, 4, 5) + 1.2 * ramp(border, 0.06, 0), 1.4, 2.4)
    color = mix((0.33, 0.32, 0.31), (0.52, 0.49, 0.43), ramp(relief, -2.2, 2.2))
    color = mix(color, (0.13, 0.20, 0.06), 0.8 * moss)
    color = mix(color, (0.07, 0.07, 0.06), np.maximum(0.85 * cracks, 0.4 * pits))
    height = 1.1 * relief - 3 * cracks - 1.2 * pits
    return Surface(color, height, 0.82 + 0.15 * moss, np.zeros((size, size)))


def magnetite() -> Surface:
    """Dark ore with glowing veins."""
    size = 256
    _, border = cells(size, 70, 16, 0.012)
    strength = ramp(noise(size, 71, 3), -1.4, 0.6)
    veins = ramp(border, 0.02, 0.003) * strength
    halo = ramp(border, 0.08, 0) ** 2 * strength
    relief = fractal(size, 72, 6, 4)
    color = mix((0.05, 0.055, 0.08), (0.16, 0.17, 0.22), ramp(relief, -2, 2))
    glow = mix(mix((0, 0, 0), (0.0, 0.03, 0.09), halo), (0.12, 0.75, 1.0), veins)
    return Surface(color, 0.45 * relief - 2 * veins, 0.34 + 0.4 * veins, 0.7 * (1 - veins), glow)


PAINTERS: dict[str, Callable[[], Surface]] = {
    painter.__name__: painter for painter in (wood, iron, brass, stone, magnetite)
}


def normals(height: Field) -> Field:
    """A tangent-space normal map with green up, as glTF has it."""
    right = (np.roll(height, -1, 1) - np.roll(height, 1, 1)) / 2
    up = (np.roll(height, 1, 0) - np.roll(height, -1, 0)) / 2
    normal = np.dstack([-right, -up, np.ones_like(height)])
    encoded: Field = normal / np.linalg.norm(normal, axis=2, keepdims=True) / 2 + 0.5
    return encoded


def occlusion(height: Field) -> Field:
    """Darkens what lies below its surroundings."""
    steps = [np.roll(height, step, axis) for step in (-5, -2, 2, 5) for axis in (0, 1)]
    return 1 - 0.6 * ramp(np.mean(steps, axis=0) - height, 0.2, 2.5)


def srgb(linear: Field) -> Field:
    linear = np.clip(linear, 0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def save(path: Path, values: Field) -> None:
    # Even levels only: the lowest bit is noise that would add a quarter to the file.
    levels = np.minimum(np.round(np.clip(values, 0, 1) * 127.5) * 2, 255)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(levels.astype(np.uint8)).save(path, optimize=True)


def paint(name: str, folder: Path, *, for_fbx: bool = False) -> None:
    """Writes a surface's maps. FBX has no packed map, so it gets roughness by itself."""
    surface = PAINTERS[name]()
    packed = np.dstack([occlusion(surface.height), surface.roughness, surface.metal])
    save(folder / f"{name}_color.png", srgb(surface.color))
    save(folder / f"{name}_normal.png", normals(surface.height))
    save(folder / f"{name}_orm.png", packed)
    if surface.glow is not None:
        save(folder / f"{name}_emissive.png", srgb(surface.glow))
    if for_fbx:
        save(folder / f"{name}_roughness.png", surface.roughness)
