// Shows one texture, unlit.

import package::color::{linear_from_srgb, srgb_from_linear};
import package::fullscreen::Fullscreen;

const CHANNELS_GREY = 1u;
const CHANNELS_NORMAL_RG = 2u;
const CHANNELS_NORMAL_RA = 3u;

const ALPHA_NONE = 0u;
const ALPHA_STRAIGHT = 1u;

struct PreviewUniform {
    // The target's top left corner and its size, as shares of the picture.
    corner: vec2f,
    extent: vec2f,
    // The corners of the part of the picture that has texels, and their UVs.
    trim: vec4f,
    uvs: vec4f,
    // Columns and rows of layers.
    grid: vec2u,
    // The first that is shown, and how many the texture has.
    layers: vec2u,
    cube_mip: f32,
    // The one that is shown as grey, or 4 for all.
    channel: u32,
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
    return picture.corner + in.uv * picture.extent;
}

fn present(in: Fullscreen, texel: vec4f, exists: bool) -> vec4f {
    let place = place_in_picture(in);
    if !exists || any(place != saturate(place)) {
        return vec4f(0.0, 0.0, 0.0, 1.0);
    }
    var color = texel.rgb;
    let is_one_channel = picture.channel < 4u;
    if is_one_channel {
        color = vec3f(texel[min(picture.channel, 3u)]);
    } else if picture.channels == CHANNELS_GREY {
        color = texel.rrr;
    } else if picture.channels >= CHANNELS_NORMAL_RG {
        let stored = select(texel.rg, texel.ra, picture.channels == CHANNELS_NORMAL_RA);
        let xy = stored * 2.0 - 1.0;
        color = vec3f(stored, sqrt(saturate(1.0 - dot(xy, xy))) * 0.5 + 0.5);
    }
    let is_light = picture.holds_light == 1u && picture.channel != 3u;
    color = select(linear_from_srgb(color), color, is_light) * picture.exposure;
    if picture.alpha != ALPHA_NONE && !is_one_channel {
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
    let layer = picture.layers.x + u32(cells.y) * picture.grid.x + u32(cells.x);
    let place = fract(cells);
    let scale = (picture.uvs.zw - picture.uvs.xy) / (picture.trim.zw - picture.trim.xy);
    let uv = picture.uvs.xy + (place - picture.trim.xy) * scale;
    let texel = textureSampleGrad(layers, filtering, uv, layer, dpdx(cells) * scale, dpdy(cells) * scale);
    let is_trimmed = any(place < picture.trim.xy) || any(place > picture.trim.zw);
    return present(in, select(texel, vec4f(0.0), is_trimmed), layer < picture.layers.y);
}

// One mip alone: an environment map's others are blurred.
@fragment
fn show_cube(in: Fullscreen) -> @location(0) vec4f {
    let angles = (place_in_picture(in) - 0.5) * vec2f(6.2831853, -3.1415927);
    let direction = vec3f(sin(angles.x), tan(angles.y), -cos(angles.x));
    return present(in, textureSampleLevel(cube, filtering, direction, picture.cube_mip), true);
}
