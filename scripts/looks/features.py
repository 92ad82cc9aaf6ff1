"""One scene for each feature of a material, with the formats that Blender writes it to.

No scene has a node between an image and its input, since only the glTF exporter sees through one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stage import Floats, Stage

# `pbr.obj` is an OBJ with the exporter's PBR extensions.
ALL = ("a.fbx", "a.obj", "pbr.obj")
FBX = ("a.fbx",)


@dataclass(frozen=True)
class Feature:
    build: Callable[[Stage], None]
    # The files that must look like `a.glb`.
    files: tuple[str, ...]
    # Whether the renderer draws it, so that it must look unlike the plain scene.
    shows: bool
    # The scene whose GLB is the reference, if not its own.
    like: str | None = None


FEATURES: dict[str, Feature] = {}


def feature(
    files: tuple[str, ...] = ALL, *, shows: bool = True, like: str | None = None
) -> Callable[[Callable[[Stage], None]], None]:
    def add(build: Callable[[Stage], None]) -> None:
        FEATURES[build.__name__] = Feature(build, files, shows, like)

    return add


def colors(u: Floats, v: Floats) -> tuple[Floats, ...]:
    """A picture that looks different under any flip, turn or shift."""
    return u, v, 0.9 * ((u < 0.3) & (v < 0.6))


def stripes(u: Floats, _: Floats) -> tuple[Floats, ...]:
    return (0.15 + 0.75 * (np.sin(u * 6 * np.pi) > 0),) * 3


def bands(_: Floats, v: Floats) -> tuple[Floats, ...]:
    return (1.0 * (np.sin(v * 4 * np.pi) > 0),) * 3


def disc(u: Floats, v: Floats) -> Floats:
    return np.where(np.hypot(u - 0.5, v - 0.5) < 0.4, 1.0, 0.0)


def slopes(u: Floats, v: Floats) -> tuple[Floats, ...]:
    x, y = 0.5 * np.sin(u * 4 * np.pi), 0.6 * np.cos(v * 6 * np.pi)
    return 0.5 + x / 2, 0.5 + y / 2, 0.5 + np.sqrt(1 - x * x - y * y) / 2


def constant(name: str, label: str, value: float | tuple[float, ...], *, shows: bool) -> None:
    FEATURES[label] = Feature(lambda stage: stage.set(name, value), ALL, shows)


@feature(shows=False)
def plain(_: Stage) -> None:
    pass


constant("Base Color", "color", (0.3, 0.05, 0.02, 1), shows=True)
constant("Metallic", "metal", 1, shows=True)
constant("Metallic", "half_metal", 0.6, shows=True)

# The renderer does not draw these, so the point is that they change nothing else.
constant("Specular IOR Level", "no_specular", 0, shows=False)
constant("Specular IOR Level", "full_specular", 1, shows=False)
constant("IOR", "ior", 2.4, shows=False)
constant("Coat Weight", "coat", 1, shows=False)
constant("Sheen Weight", "sheen", 1, shows=False)
constant("Anisotropic", "anisotropy", 0.8, shows=False)
constant("Transmission Weight", "transmission", 1, shows=False)


def rough_metal(roughness: float) -> None:
    def build(stage: Stage) -> None:
        # A metal shows its roughness all over.
        stage.set("Metallic", 1)
        stage.set("Roughness", roughness)

    FEATURES[f"roughness_{roughness * 100:.0f}"] = Feature(build, ALL, shows=True)


for value in (0, 0.25, 0.75, 1):
    rough_metal(value)


@feature()
def metal_without_specular(stage: Stage) -> None:
    stage.set("Metallic", 0.7)
    stage.set("Specular IOR Level", 0)


@feature()
def emission(stage: Stage) -> None:
    stage.set("Emission Color", (0.1, 0.2, 0.02, 1))
    stage.set("Emission Strength", 3)


@feature(shows=False)
def emission_switched_off(stage: Stage) -> None:
    stage.set("Emission Color", (1, 0, 0, 1))
    stage.set("Emission Strength", 0)


@feature()
def alpha(stage: Stage) -> None:
    stage.blend(0.4)


@feature()
def alpha_of_metal(stage: Stage) -> None:
    stage.set("Metallic", 0.8)
    stage.blend(0.6)


@feature()
def invisible(stage: Stage) -> None:
    stage.blend(0.0)


@feature()
def color_map(stage: Stage) -> None:
    # The value of a linked input is written too, and means nothing.
    stage.set("Base Color", (1, 0, 0, 1))
    stage.map("Base Color", colors)


@feature()
def color_map_with_unused_alpha(stage: Stage) -> None:
    stage.map("Base Color", lambda u, v: (*colors(u, v), disc(u, v)))


@feature()
def roughness_map(stage: Stage) -> None:
    stage.set("Metallic", 1)
    stage.map("Roughness", stripes, is_data=True)


# Blender 3.4 puts the red channel into its GLB, and later versions the green one.
@feature(like="roughness_map")
def roughness_map_in_colour(stage: Stage) -> None:
    stage.set("Metallic", 1)
    stage.map("Roughness", lambda u, v: (1.0, stripes(u, v)[0], 0.0), is_data=True)


@feature()
def metal_map(stage: Stage) -> None:
    stage.map("Metallic", bands, is_data=True)


@feature()
def metal_and_roughness_maps(stage: Stage) -> None:
    stage.map("Metallic", bands, is_data=True)
    stage.map("Roughness", stripes, is_data=True)


@feature(shows=False)
def specular_map(stage: Stage) -> None:
    stage.map("Specular IOR Level", stripes, is_data=True)


@feature()
def normal_map(stage: Stage) -> None:
    stage.normal_map(slopes)


@feature()
def weak_normal_map(stage: Stage) -> None:
    stage.normal_map(slopes, 0.4)


@feature()
def tiled_normal_map(stage: Stage) -> None:
    stage.place(stage.normal_map(slopes, 0.8), scale=(2, 0.5))


@feature()
def emission_map(stage: Stage) -> None:
    stage.map("Emission Color", colors)
    stage.set("Emission Strength", 1)


# An MTL holds no strength beside a map.
@feature(FBX)
def dim_emission_map(stage: Stage) -> None:
    stage.map("Emission Color", colors)
    stage.set("Emission Strength", 0.3)


@feature()
def green_emission_map(stage: Stage) -> None:
    stage.map("Emission Color", lambda u, v: (0.0, bands(u, v)[0], 0.0))
    stage.set("Emission Strength", 1)


# Only an FBX holds this, so the GLB of a scene that looks the same stands in.
@feature(FBX, like="green_emission_map")
def emission_strength_map(stage: Stage) -> None:
    stage.set("Emission Color", (0, 1, 0, 1))
    stage.map("Emission Strength", bands)


@feature()
def holes_in_the_color_map(stage: Stage) -> None:
    node = stage.map("Base Color", lambda u, v: (*colors(u, v), disc(u, v)))
    stage.cut_out(node.outputs["Alpha"])


@feature()
def holes_in_another_map(stage: Stage) -> None:
    stage.map("Base Color", colors)
    node = stage.image("holes", lambda u, v: (1.0, 0.0, 0.0, disc(u, v)))
    stage.cut_out(node.outputs["Alpha"])


@feature()
def fading_color_map(stage: Stage) -> None:
    stage.blend(stage.map("Base Color", lambda u, v: (*colors(u, v), v)).outputs["Alpha"])


@feature()
def grey_opacity_map(stage: Stage) -> None:
    stage.map("Base Color", colors)
    stage.blend(stage.image("fade", lambda _, v: (v, v, v), is_data=True).outputs["Color"])


@feature()
def tiled(stage: Stage) -> None:
    stage.place(stage.map("Base Color", colors), scale=(4, 2))


@feature()
def shifted(stage: Stage) -> None:
    stage.place(stage.map("Base Color", colors), offset=(0.25, 0.6))


@feature()
def flipped(stage: Stage) -> None:
    stage.place(stage.map("Base Color", colors), scale=(-1, 1.5), offset=(0.1, 0.2))


# An MTL cannot turn a map.
@feature(FBX)
def turned(stage: Stage) -> None:
    stage.place(stage.map("Base Color", colors), scale=(3, 2), offset=(0.3, 0.1), radians=0.5)


# Blender writes no `-clamp` to an MTL.
@feature(FBX)
def clamped(stage: Stage) -> None:
    node = stage.map("Base Color", colors)
    node.extension = "EXTEND"
    stage.place(node, scale=(2, 2), offset=(-0.5, -0.5))


@feature()
def vertex_colors(stage: Stage) -> None:
    stage.paint_vertices("FLOAT_COLOR", "POINT")


# An OBJ has colours only at points, and the GLB of Blender 3.4 has these in the wrong order.
@feature(FBX, like="vertex_colors")
def corner_colors(stage: Stage) -> None:
    stage.paint_vertices("BYTE_COLOR", "CORNER")
