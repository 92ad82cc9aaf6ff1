"""The materials of the sample's props and of its level."""

from pathlib import Path

import bpy

from shapes import Triple

# Name: base colour, emitted colour, its strength.
PLAIN: dict[str, tuple[Triple, Triple, float]] = {
    "soot": ((0.015, 0.012, 0.01), (0, 0, 0), 0),
    "ore": ((0.09, 0.095, 0.12), (0, 0, 0), 0),
    "deep_crystal": ((0.02, 0.1, 0.2), (0.01, 0.16, 0.5), 1),
    "mid_crystal": ((0.02, 0.15, 0.25), (0.02, 0.36, 0.8), 1),
    "cyan_crystal": ((0.03, 0.2, 0.3), (0.06, 0.62, 1), 1),
    "pale_crystal": ((0.1, 0.3, 0.4), (0.3, 0.85, 1), 1.3),
    "flame": ((1, 0.7, 0.3), (1, 0.48, 0.12), 4),
}


def add_plain_material(name: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    material.use_backface_culling = True
    color, glow, strength = PLAIN.get(name, ((1, 1, 1), (0, 0, 0), 1))
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (*color, 1)
    inputs["Emission"].default_value = (*glow, 1)
    inputs["Emission Strength"].default_value = strength
    inputs["Roughness"].default_value = 1 if name == "soot" else 0.4
    return material


def add_textured_material(name: str, folder: Path, *, for_fbx: bool) -> None:
    """Wires a surface's maps in the one way that each exporter understands."""
    tree = add_plain_material(name).node_tree
    inputs, link = tree.nodes["Principled BSDF"].inputs, tree.links.new

    def texture(role: str) -> bpy.types.NodeSocket:
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = bpy.data.images.load(str(folder / f"{name}_{role}.png"))
        if role not in ("color", "emissive"):
            node.image.colorspace_settings.name = "Non-Color"
        return node.outputs["Color"]

    link(texture("color"), inputs["Base Color"])
    normal = tree.nodes.new("ShaderNodeNormalMap")
    link(texture("normal"), normal.inputs["Color"])
    link(normal.outputs["Normal"], inputs["Normal"])
    if (folder / f"{name}_emissive.png").exists():
        link(texture("emissive"), inputs["Emission"])
        inputs["Emission Strength"].default_value = 3
    if for_fbx:
        inputs["Metallic"].default_value = 0.8 if name == "iron" else 0
        link(texture("roughness"), inputs["Roughness"])
        return
    channels = tree.nodes.new("ShaderNodeSeparateColor")
    link(texture("orm"), channels.inputs[0])
    link(channels.outputs["Green"], inputs["Roughness"])
    link(channels.outputs["Blue"], inputs["Metallic"])
    gltf_output = tree.nodes.new("ShaderNodeGroup")
    gltf_output.node_tree = bpy.data.node_groups["glTF Material Output"]
    link(channels.outputs["Red"], gltf_output.inputs["Occlusion"])


def add_all(folder: Path, textured: list[str], *, for_fbx: bool = False) -> None:
    """Adds every plain material, and the `textured` ones with their maps from `folder`."""
    occlusion = bpy.data.node_groups.new("glTF Material Output", "ShaderNodeTree")
    occlusion.inputs.new("NodeSocketFloat", "Occlusion")
    for name in PLAIN:
        add_plain_material(name)
    for name in textured:
        add_textured_material(name, folder, for_fbx=for_fbx)


def add_tinted(name: str, original: str, tint: Triple) -> None:
    """A copy of a textured material, wired so that the tint is exported as its colour factor."""
    material = bpy.data.materials[original].copy()
    material.name = name
    tree = material.node_tree
    base_color = tree.nodes["Principled BSDF"].inputs["Base Color"]
    multiply = tree.nodes.new("ShaderNodeMix")
    multiply.data_type, multiply.blend_type = "RGBA", "MULTIPLY"
    first, second = (socket for socket in multiply.inputs if socket.type == "RGBA")
    multiply.inputs[0].default_value, second.default_value = 1, (*tint, 1)
    tree.links.new(base_color.links[0].from_socket, first)
    tree.links.new(multiply.outputs[2], base_color)
