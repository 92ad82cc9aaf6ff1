// Exposure, bloom and the tone map.

import package::color::{palette_color, srgb_from_linear};
import package::fullscreen::Fullscreen;

// Up to here, the neutral curve changes nothing.
const KNEE = 0.76;

struct ToneMapUniform {
    exposure: f32,
    bloom: f32,
    // 1 for the neutral curve, 0 to clamp, 2 to look counts up in the palette.
    curve: u32,
    encode_srgb: u32,
    palette: array<vec4u, 2>,
}

@group(0) @binding(0) var<uniform> post: ToneMapUniform;
@group(0) @binding(1) var linear_sampler: sampler;
@group(0) @binding(2) var scene: texture_2d<f32>;
@group(0) @binding(3) var glow: texture_2d<f32>;
@group(1) @binding(0) var scene_samples: texture_multisampled_2d<f32>;

// The highlight compression of Khronos PBR Neutral. Its toe is left out: that subtracts the 4 % that
// a glossy surface reflects, which would crush matte voxels in a dim cave to black. And it
// whitens a third as fast, so that lamps keep their colour.
fn neutral(color: vec3f) -> vec3f {
    const HEADROOM = 1.0 - KNEE;
    const DESATURATION = 0.05;
    let peak = max(color.r, max(color.g, color.b));
    if peak <= KNEE {
        return color;
    }
    let mapped = 1.0 - HEADROOM * HEADROOM / (peak - KNEE + HEADROOM);
    let saturation = 1.0 / (DESATURATION * (peak - mapped) + 1.0);
    return mix(vec3f(mapped), color * (mapped / peak), saturation);
}

fn map(light: vec3f, spread: vec3f) -> vec3f {
    let exposed = (light * (1.0 - post.bloom) + spread) * post.exposure;
    if post.curve == 1u {
        return saturate(neutral(exposed));
    }
    if post.curve == 2u {
        return palette_color(post.palette, min(u32(light.r + 0.5), 6u));
    }
    return saturate(exposed);
}

fn spread_light(uv: vec2f) -> vec3f {
    if post.bloom > 0.0 {
        return textureSampleLevel(glow, linear_sampler, uv, 0.0).rgb * post.bloom;
    }
    return vec3f(0.0);
}

fn encode(color: vec3f) -> vec4f {
    return vec4f(select(color, srgb_from_linear(color), post.encode_srgb == 1u), 1.0);
}

@fragment
fn map_pixels(in: Fullscreen) -> @location(0) vec4f {
    let light = textureSampleLevel(scene, linear_sampler, in.uv, 0.0).rgb;
    return encode(map(light, spread_light(in.uv)));
}

@fragment
fn map_samples(in: Fullscreen) -> @location(0) vec4f {
    let spread = spread_light(in.uv);
    let pixel = vec2i(in.pixel.xy);
    let a = textureLoad(scene_samples, pixel, 0).rgb;
    let b = textureLoad(scene_samples, pixel, 1).rgb;
    let c = textureLoad(scene_samples, pixel, 2).rgb;
    let d = textureLoad(scene_samples, pixel, 3).rgb;
    // The order of mapping and averaging matters only at the edges of what is bright.
    let brightest = max(max(a, b), max(c, d));
    let is_dim = post.curve != 2u && all((brightest + spread) * post.exposure <= vec3f(KNEE));
    if is_dim || all(brightest == min(min(a, b), min(c, d))) {
        return encode(map((a + b + c + d) / 4.0, spread));
    }
    return encode((map(a, spread) + map(b, spread) + map(c, spread) + map(d, spread)) / 4.0);
}
