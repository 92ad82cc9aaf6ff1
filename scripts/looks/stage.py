"""A scene of one object and one Principled material, and the ways in which artists wire it."""

from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
# Gives red, green, blue and alpha from u and v.
Paint = Callable[[Floats, Floats], tuple[Floats | float, ...]]

SIDE = 64

# The names of the Principled shader's inputs before Blender 4.
OLD_NAMES = {
    "Coat Weight": "Clearcoat",
    "Emission Color": "Emission",
    "Sheen Weight": "Sheen",
    "Specular IOR Level": "Specular",
    "Transmission Weight": "Transmission",
}


class Stage:
    """A ball in front of a card, so that highlights, holes and back faces all show."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.mesh.primitive_plane_add(size=2, rotation=(np.pi / 2, 0, 0))
        bpy.ops.mesh.primitive_uv_sphere_add(
            segments=24, ring_count=12, radius=0.6, location=(0.3, -0.7, -0.3)
        )
        bpy.ops.object.shade_smooth()
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.join()
        self.mesh = bpy.context.object.data
        self.material = bpy.data.materials.new("Look")
        self.material.use_nodes = True
        self.mesh.materials.append(self.material)
        self.tree = self.material.node_tree

    def input(self, name: str) -> bpy.types.NodeSocket:
        inputs = self.tree.nodes["Principled BSDF"].inputs
        return inputs[name] if name in inputs else inputs[OLD_NAMES[name]]

    def set(self, name: str, value: float | tuple[float, ...]) -> None:
        self.input(name).default_value = value

    def link(self, output: bpy.types.NodeSocket, name: str) -> None:
        self.tree.links.new(output, self.input(name))

    def image(self, name: str, paint: Paint, *, is_data: bool = False) -> bpy.types.Node:
        """An image node, whose picture is saved beside the exports."""
        v, u = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE
        channels = np.broadcast_arrays(*paint(u, v), u)[:-1]
        has_alpha = len(channels) == 4
        picture = bpy.data.images.new(name, SIDE, SIDE, alpha=has_alpha)
        picture.pixels = np.stack([*channels, np.ones_like(u)][:4], axis=-1).ravel().tolist()
        picture.filepath_raw = str(self.folder / f"{name}.png")
        picture.file_format = "PNG"
        picture.save()
        node = self.tree.nodes.new("ShaderNodeTexImage")
        node.image = bpy.data.images.load(picture.filepath_raw)
        if is_data:
            node.image.colorspace_settings.name = "Non-Color"
        return node

    def map(self, name: str, paint: Paint, *, is_data: bool = False) -> bpy.types.Node:
        """An image node whose colour feeds the input called `name`."""
        node = self.image(name.lower().replace(" ", "-"), paint, is_data=is_data)
        self.link(node.outputs["Color"], name)
        return node

    def normal_map(self, paint: Paint, strength: float = 1) -> bpy.types.Node:
        node = self.image("slopes", paint, is_data=True)
        normal = self.tree.nodes.new("ShaderNodeNormalMap")
        normal.inputs["Strength"].default_value = strength
        self.tree.links.new(node.outputs["Color"], normal.inputs["Color"])
        self.link(normal.outputs["Normal"], "Normal")
        return node

    def place(
        self,
        image: bpy.types.Node,
        scale: tuple[float, float] = (1, 1),
        offset: tuple[float, float] = (0, 0),
        radians: float = 0,
    ) -> None:
        mapping = self.tree.nodes.new("ShaderNodeMapping")
        mapping.inputs["Scale"].default_value = (*scale, 1)
        mapping.inputs["Location"].default_value = (*offset, 0)
        mapping.inputs["Rotation"].default_value = (0, 0, radians)
        coordinates = self.tree.nodes.new("ShaderNodeTexCoord")
        self.tree.links.new(coordinates.outputs["UV"], mapping.inputs["Vector"])
        self.tree.links.new(mapping.outputs["Vector"], image.inputs["Vector"])

    def blend(self, alpha: bpy.types.NodeSocket | float) -> None:
        self.material.blend_method = "BLEND"
        if isinstance(alpha, float):
            self.set("Alpha", alpha)
        else:
            self.link(alpha, "Alpha")

    def cut_out(self, alpha: bpy.types.NodeSocket) -> None:
        # Blender 4.2 and later ignore this, and write the GLB as blended.
        self.material.blend_method = "CLIP"
        self.link(alpha, "Alpha")

    def paint_vertices(self, kind: str, domain: str) -> None:
        colors = self.mesh.color_attributes.new("Paint", kind, domain)
        points = [vertex.co for vertex in self.mesh.vertices]
        if domain == "CORNER":
            points = [points[loop.vertex_index] for loop in self.mesh.loops]
        for color, point in zip(colors.data, points, strict=True):
            color.color = (0.6, 0.3 + 0.2 * point.z, 0.05, 1)
        self.mesh.color_attributes.active_color = colors
        self.mesh.color_attributes.render_color_index = 0
        node = self.tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name = "Paint"
        self.link(node.outputs["Color"], "Base Color")
