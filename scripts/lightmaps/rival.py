"""Has Cycles bake as many texels as Lodestone did, for as long, and shows what it made."""

import math
import time

import bpy
import numpy as np

import reference
from levels import View
from reference import Floats


def unwrap() -> float:
    """Joins all meshes, and gives them lightmap UVs. Returns the share of the map they cover."""
    bpy.ops.object.select_all(action="DESELECT")
    for shown in bpy.context.scene.objects:
        if shown.type == "MESH":
            shown.select_set(True)
            bpy.context.view_layer.objects.active = shown
    bpy.ops.object.join()
    mesh = bpy.context.object.data
    mesh.uv_layers.active = mesh.uv_layers.new(name="Lightmap")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.remove_doubles()
    bpy.ops.uv.smart_project(island_margin=0.001)
    bpy.ops.object.mode_set(mode="OBJECT")
    mesh = bpy.context.object.data
    uvs = np.array([corner.uv for corner in mesh.uv_layers["Lightmap"].data])
    a, b, c = (uvs[[face.loops[nth] for face in mesh.loop_triangles]] for nth in range(3))
    u, v = (b - a).T, (c - a).T
    return float(np.abs(u[0] * v[1] - u[1] * v[0]).sum() / 2)


def bake(side: int, samples: int, seed: int) -> tuple[bpy.types.Image, float]:
    """A map of the diffuse light, and the seconds of CPU time that it took."""
    image = bpy.data.images.new("Lightmap", side, side, float_buffer=True)
    for material in bpy.context.object.data.materials:
        nodes = material.node_tree.nodes
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image = image
    cycles = bpy.context.scene.cycles
    cycles.samples, cycles.seed, cycles.use_denoising = samples, seed, False
    start = time.process_time()
    bpy.ops.object.bake(type="DIFFUSE", margin=2, uv_layer="Lightmap")
    return image, time.process_time() - start


def show(image: bpy.types.Image, views: list[View]) -> list[Floats]:
    """The level with nothing but that map on it."""
    for material in bpy.context.object.data.materials:
        tree = material.node_tree
        uv, texture = tree.nodes.new("ShaderNodeUVMap"), tree.nodes.new("ShaderNodeTexImage")
        uv.uv_map, texture.image = "Lightmap", image
        tree.links.new(uv.outputs["UV"], texture.inputs["Vector"])
        output = tree.get_output_node("ALL")
        tree.links.new(texture.outputs["Color"], output.inputs["Surface"])
        material.cycles.emission_sampling = "NONE"
    bpy.context.scene.cycles.seed = 0
    return [reference.render(view, 4, denoise=False) for view in views]


def two_bakes(texels: int, seconds: float, views: list[View]) -> tuple[int, list[list[Floats]]]:
    """The samples that Cycles takes in `seconds`, and the views of two bakes with as many."""
    side = math.ceil(math.sqrt(texels / unwrap()))
    # Only the time for samples counts against Cycles, and not that for building its scene.
    few, more = (bake(side, samples, 0)[1] for samples in (1, 5))
    samples = max(1, math.ceil(seconds * 4 / max(more - few, 1e-3)))
    images = [bake(side, samples, seed)[0] for seed in (1, 2)]
    return samples, [show(image, views) for image in images]
