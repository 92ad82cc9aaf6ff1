"""Makes assets-src/props/. Needs Debian 12's blender (3.4), python3-numpy and python3-pil:

blender --background --factory-startup --python-exit-code 1 --python scripts/sample/export_props.py
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from io_scene_fbx import export_fbx_bin

sys.path.insert(0, str(Path(__file__).parent))

import props
import surfaces

PROPS = Path(__file__).resolve().parents[2] / "assets-src" / "props"

# Name: base colour, emitted colour, its strength.
PLAIN: dict[str, tuple[surfaces.Rgb, surfaces.Rgb, float]] = {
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


def export(build: Callable[[], None], suffix: str, textures: Path, names: list[str]) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, 24 * 16
    occlusion = bpy.data.node_groups.new("glTF Material Output", "ShaderNodeTree")
    occlusion.inputs.new("NodeSocketFloat", "Occlusion")
    for name in PLAIN:
        add_plain_material(name)
    for name in names:
        add_textured_material(name, textures, for_fbx=suffix == ".fbx")
    build()
    path = str(PROPS / f"{build.__name__}{suffix}")
    if suffix == ".fbx":
        bpy.ops.export_scene.fbx(
            filepath=path, path_mode="RELATIVE", bake_anim=False, colors_type="LINEAR"
        )
    else:
        bpy.ops.export_scene.gltf(
            filepath=path,
            export_format="GLB" if suffix == ".glb" else "GLTF_SEPARATE",
            export_keep_originals=suffix == ".gltf",
            export_apply=True,
            export_force_sampling=False,
        )


def main() -> None:
    # Blender 3.4's glTF exporter uses an alias that NumPy 1.24 dropped.
    vars(np).setdefault("bool", bool)

    # The FBX exporter stores each texture's absolute path too. Keep this machine out of the files.
    texture_paths = export_fbx_bin._gen_vid_path
    export_fbx_bin._gen_vid_path = lambda image, scene: (texture_paths(image, scene)[1],) * 2

    shared = PROPS / "textures"
    for name in ("wood", "iron", "brass", "stone"):
        surfaces.paint(name, shared, for_fbx=name in ("wood", "iron"))
    for build in (props.barrel, props.crate, props.pickaxe):
        export(build, ".fbx", shared, ["wood", "iron"])
    for build in (props.cart, props.rails, props.lantern):
        export(build, ".gltf", shared, ["wood", "iron", "brass", "stone"])
    with tempfile.TemporaryDirectory() as embedded:
        names = ["brass", "stone", "magnetite"]
        for name in names:
            surfaces.paint(name, Path(embedded))
        export(props.lodestone, ".glb", Path(embedded), names)


main()
