"""Blender's default scene under each kind of lamp, and what Cycles makes of it."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

SIDE = 64


@dataclass(frozen=True)
class Lamp:
    kind: str
    # Watts, or watts a square metre for a sun.
    energy: float
    files: tuple[str, ...] = ("a.glb", "a.fbx")


LAMPS = {
    "default_lamp": Lamp("POINT", 1000),
    "dim_lamp": Lamp("POINT", 37.5),
    "sun": Lamp("SUN", 2),
    "spot": Lamp("SPOT", 800),
    # glTF has no area lights.
    "area": Lamp("AREA", 200, ("a.fbx",)),
}


def build(lamp: Lamp) -> None:
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    light = bpy.data.lights["Light"]
    light.type, light.energy = lamp.kind, lamp.energy
    scene = bpy.context.scene
    scene.render.resolution_x = scene.render.resolution_y = SIDE
    # No exporter writes the world's grey light.
    scene.world = None


def mean_light(folder: Path) -> float:
    """The mean linear light of Cycles' picture."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 16
    scene.cycles.use_denoising = False
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(folder / "cycles.exr")
    bpy.ops.render.render(write_still=True)
    pixels = np.array(bpy.data.images.load(scene.render.filepath).pixels)
    Path(scene.render.filepath).unlink()
    return float(pixels.reshape(-1, 4)[:, :3].mean())
