// The overlay's rectangles, sprites, glyphs and lines. Colours are linear, and multiplied by their alpha.

import package::color::linear_from_srgb;
import package::options::SceneDepth;

// These and `Quad` are explained in overlay/quads.rs.
const SPRITE = 1u;
const GLYPH = 2u;
const LINE = 4u;
const NEAREST = 8u;
const OPAQUE = 16u;
const STRAIGHT_ALPHA = 32u;
const ENCODED = 64u;
const GREY = 128u;
const COVERAGE = 256u;
const DEPTH_TESTED = 512u;

struct Quad {
    @location(0) corner: vec2f,
    @location(1) across: vec2f,
    @location(2) down: vec2f,
    @location(3) flags: u32,
    @location(4) detail: f32,
    @location(5) uvs: vec4f,
    @location(6) limits: vec4f,
    @location(7) color: vec4f,
}

struct Varyings {
    @builtin(position) pixel: vec4f,
    @location(0) uv: vec2f,
    // The nearest point of a line's middle, from 0 to 1 over the target, and how far across the line this is.
    @location(1) on_line: vec3f,
    @location(2) @interpolate(flat) flags: u32,
    @location(3) @interpolate(flat) detail: f32,
    @location(4) @interpolate(flat) limits: vec4f,
    @location(5) @interpolate(flat) color: vec4f,
}

@group(0) @binding(0) var filtering: sampler;
@group(0) @binding(1) var scene_depth: SceneDepth;
@group(1) @binding(0) var sprites: texture_2d<f32>;
@group(2) @binding(0) var glyphs: texture_2d<f32>;

@vertex
fn place_quad(@builtin(vertex_index) vertex: u32, quad: Quad) -> Varyings {
    let share = vec2f(vec2u(vertex & 1u, vertex >> 1u));
    let along = quad.corner + quad.across * share.x;
    let middle = (along + quad.down * 0.5) * vec2f(0.5, -0.5) + 0.5;
    return Varyings(
        vec4f(along + quad.down * share.y, 0.0, 1.0),
        mix(quad.uvs.xy, quad.uvs.zw, share),
        vec3f(middle, share.y - 0.5),
        quad.flags,
        quad.detail,
        quad.limits,
        quad.color,
    );
}

fn has(in: Varyings, flag: u32) -> bool {
    return (in.flags & flag) != 0u;
}

fn read_image(image: texture_2d<f32>, in: Varyings) -> vec4f {
    let uv = clamp(in.uv, in.limits.xy, in.limits.zw);
    if has(in, NEAREST) {
        // At some scales a pixel's centre lies on the edge between two texels, and rounding must not pick.
        return textureLoad(image, vec2u(uv * vec2f(textureDimensions(image)) + 0.002), 0);
    }
    return textureSampleLevel(image, filtering, uv, in.detail);
}

fn sprite_color(in: Varyings) -> vec4f {
    let texel = read_image(sprites, in);
    var color = select(texel.rgb, texel.rrr, has(in, GREY));
    if has(in, ENCODED) {
        color = linear_from_srgb(color);
    }
    let alpha = select(saturate(texel.a), 1.0, has(in, OPAQUE));
    return vec4f(color * select(1.0, alpha, has(in, STRAIGHT_ALPHA)), alpha);
}

// Whether the line's middle is in front of any of the pixels around it. A surface that the line lies in
// recedes to one side, so it cannot hide the line at any slant.
fn is_in_front(in: Varyings) -> bool {
    let size = vec2i(textureDimensions(scene_depth));
    let centre = vec2i(in.on_line.xy * vec2f(size));
    var furthest = 1.0;
    for (var index = 0; index < 4; index++) {
        let pixel = clamp(centre + vec2i(index & 1, index >> 1u) * 2 - 1, vec2i(0), size - 1);
        furthest = min(furthest, textureLoad(scene_depth, pixel, 0).r);
    }
    return in.uv.x >= furthest;
}

fn line_coverage(in: Varyings) -> f32 {
    if has(in, DEPTH_TESTED) && !is_in_front(in) {
        return 0.0;
    }
    let from_edge = (0.5 - abs(in.on_line.z)) * (in.detail + 1.0);
    return saturate(min(from_edge, in.detail));
}

@fragment
fn shade_quad(in: Varyings) -> @location(0) vec4f {
    if has(in, SPRITE) {
        return in.color * sprite_color(in);
    }
    if has(in, GLYPH) {
        let texel = read_image(glyphs, in);
        return in.color * select(texel, texel.aaaa, has(in, COVERAGE));
    }
    if has(in, LINE) {
        return in.color * line_coverage(in);
    }
    return in.color;
}
