// Shows one texture, unlit.

import package::color::{linear_from_srgb, srgb_from_linear};
import package::fullscreen::Fullscreen;

const CHANNELS_GREY = 1u;
const CHANNELS_NORMAL_RG = 2u;
const CHANNELS_NORMAL_RA = 3u;

const ALPHA_NONE = 0u;
const ALPHA_STRAIGHT = 1u;

struct PreviewUniform {
    // The share of the target's width and height that the picture takes.
    coverage: vec2f,
    uv_scale: vec2f,
    // Columns and rows of layers.
    grid: vec2u,
    layers: u32,
    channels: u32,
    alpha: u32,
    // 0 if texels are plain numbers, which are shown as the bytes that they were.
    holds_light: u32,
    exposure: f32,
    encode_srgb: u32,
}

@group(0) @binding(0) var<uniform> picture: PreviewUniform;
@group(0) @binding(1) var filtering: sampler;
@group(0) @binding(2) var layers: texture_2d_array<f32>;
@group(0) @binding(3) var cube: texture_cube<f32>;

fn place_in_picture(in: Fullscreen) -> vec2f {
    return (in.uv - 0.5) / picture.coverage + 0.5;
}

fn present(in: Fullscreen, texel: vec4f, exists: bool) -> vec4f {
    let place = place_in_picture(in);
    if !exists || any(place != saturate(place)) {
        return vec4f(0.0, 0.0, 0.0, 1.0);
    }
    var color = texel.rgb;
    if picture.channels == CHANNELS_GREY {
        color = texel.rrr;
    } else if picture.channels >= CHANNELS_NORMAL_RG {
        let stored = select(texel.rg, texel.ra, picture.channels == CHANNELS_NORMAL_RA);
        let xy = stored * 2.0 - 1.0;
        color = vec3f(stored, sqrt(saturate(1.0 - dot(xy, xy))) * 0.5 + 0.5);
    }
    color = select(linear_from_srgb(color), color, picture.holds_light == 1u) * picture.exposure;
    if picture.alpha != ALPHA_NONE {
        let square = vec2u(in.pixel.xy) / 8u;
        let checker = select(0.03, 0.06, ((square.x ^ square.y) & 1u) == 1u);
        color = color * select(1.0, texel.a, picture.alpha == ALPHA_STRAIGHT) + checker * (1.0 - texel.a);
    }
    color = saturate(color);
    return vec4f(select(color, srgb_from_linear(color), picture.encode_srgb == 1u), 1.0);
}

@fragment
fn show_layers(in: Fullscreen) -> @location(0) vec4f {
    let cells = place_in_picture(in) * vec2f(picture.grid);
    let layer = u32(cells.y) * picture.grid.x + u32(cells.x);
    let unbroken = cells * picture.uv_scale;
    let uv = fract(cells) * picture.uv_scale;
    let texel = textureSampleGrad(layers, filtering, uv, layer, dpdx(unbroken), dpdy(unbroken));
    return present(in, texel, layer < picture.layers);
}

// The finest mip alone: an environment map's others are blurred.
@fragment
fn show_cube(in: Fullscreen) -> @location(0) vec4f {
    let angles = (place_in_picture(in) - 0.5) * vec2f(6.2831853, -3.1415927);
    let direction = vec3f(sin(angles.x), tan(angles.y), -cos(angles.x));
    return present(in, textureSampleLevel(cube, filtering, direction, 0.0), true);
}
