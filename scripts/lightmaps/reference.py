"""Builds a level in Blender, and has Cycles render it."""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from levels import GREY, Level, Piece, Triple, View

Floats = NDArray[np.float32]

SIZE = (192, 144)
BOUNCES = 16


def z_up(point: Triple) -> Vector:
    return Vector((point[0], -point[2], point[1]))


def add(name: str, data: bpy.types.ID) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def add_piece(piece: Piece, corpus: Path) -> None:
    bpy.ops.import_scene.gltf(filepath=str(corpus / piece.model))
    place = Matrix.Translation(z_up(piece.position))
    place @= Matrix.Rotation(math.radians(piece.yaw), 4, "Z")
    place @= Matrix.Rotation(math.radians(piece.pitch), 4, "X") @ Matrix.Scale(piece.scale, 4)
    for imported in bpy.context.selected_objects:
        if imported.parent is None:
            imported.matrix_world = place @ imported.matrix_world
        if piece.is_grey:
            grey = bpy.data.materials.new("Grey")
            inputs = grey.node_tree.nodes["Principled BSDF"].inputs
            inputs["Base Color"].default_value = (GREY, GREY, GREY, 1)
            inputs["Roughness"].default_value = 1
            imported.data.materials.append(grey)


def build(level: Level, corpus: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    for piece in level.pieces:
        add_piece(piece, corpus)
    if level.is_matte:
        for material in bpy.data.materials:
            material.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 1
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*level.sky, 1)
    if level.sun:
        sun = bpy.data.lights.new("Sun", "SUN")
        sun.energy, sun.angle = max(level.sun.color), 0
        sun.color = [channel / sun.energy for channel in level.sun.color]
        turn = z_up(level.sun.direction).to_track_quat("-Z", "Y")
        add("Sun", sun).rotation_euler = turn.to_euler()
    for lamp in level.lamps:
        point = bpy.data.lights.new("Lamp", "POINT")
        # Its watts go into the whole sphere.
        point.energy, point.color = 4 * math.pi * lamp.candela, lamp.color
        point.shadow_soft_size = 0
        add("Lamp", point).location = z_up(lamp.position)
    scene.render.engine = "CYCLES"
    cycles = scene.cycles
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = BOUNCES
    cycles.sample_clamp_indirect = 0
    cycles.use_adaptive_sampling = False


def render(view: View, samples: int, *, denoise: bool) -> Floats:
    """The linear light of each pixel, in rows from the top."""
    scene = bpy.context.scene
    lens = bpy.data.cameras.new("Camera")
    lens.sensor_fit, lens.clip_start = "VERTICAL", 0.05
    lens.angle_y = math.radians(60)
    scene.camera = add("Camera", lens)
    x, y, z, yaw, pitch = view
    scene.camera.location = z_up((x, y, z))
    scene.camera.rotation_euler = (math.radians(90 + pitch), 0, math.radians(yaw))
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.cycles.samples, scene.cycles.use_denoising = samples, denoise
    # A pixel is the mean of its own square, as under MSAA.
    scene.cycles.pixel_filter_type = "BOX"
    scene.render.image_settings.file_format = "OPEN_EXR"
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = f"{folder}/cycles.exr"
        bpy.ops.render.render(write_still=True)
        return read(Path(scene.render.filepath))


def read(file: Path) -> Floats:
    """The red, green and blue of a picture file as they are stored, in rows from the top."""
    image = bpy.data.images.load(str(file))
    pixels = np.array(image.pixels, np.float32).reshape(image.size[1], image.size[0], 4)
    return pixels[::-1, :, :3]


def write(file: Path, levels: Floats) -> None:
    """Saves values from 0 to 255 as a PNG."""
    height, width, _ = levels.shape
    image = bpy.data.images.new(file.name, width, height)
    image.pixels = np.dstack([levels[::-1] / 255, np.ones((height, width))]).ravel()
    image.filepath_raw, image.file_format = str(file), "PNG"
    image.save()
