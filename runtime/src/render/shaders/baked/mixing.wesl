// Sums the light groups of one page, and packs each texel as baked/store.wesl reads it.

import package::fullscreen::Fullscreen;

const SUN_EVERYWHERE = 2u;

struct Layer {
    // The layer's scale times its group's gain.
    factor: f32,
    stops: f32,
    mask: u32,
    is_daylight: u32,
}

struct Mixing {
    layer_count: u32,
    shading_layers: u32,
    sun_mask: u32,
    sun_rule: u32,
    width: u32,
    @align(16) layers: array<Layer, 35>,
}

@group(0) @binding(0) var<uniform> mixing: Mixing;
@group(0) @binding(1) var light_layers: texture_2d_array<f32>;
@group(0) @binding(2) var shading_layers: texture_2d_array<f32>;
@group(0) @binding(3) var<storage> masks: array<vec2u>;

fn is_set(mask: u32, texel: u32) -> bool {
    return mask == 0u || ((masks[mask + texel / 64u][(texel / 32u) & 1u] >> (texel & 31u)) & 1u) == 1u;
}

fn packed_rgb9e5(light: vec3f) -> u32 {
    let rgb = clamp(light, vec3f(0.0), vec3f(65408.0));
    let exponent = max((bitcast<u32>(max(rgb.r, max(rgb.g, rgb.b))) + 0x4000u) >> 23u, 111u) - 111u;
    let mantissas = min(vec3u(rgb * bitcast<f32>((151u - exponent) << 23u) + 0.5), vec3u(511u));
    return mantissas.r | (mantissas.g << 9u) | (mantissas.b << 18u) | (exponent << 27u);
}

@fragment
fn mix_page(in: Fullscreen) -> @location(0) vec2u {
    let place = vec2u(in.pixel.xy);
    let texel = place.x + place.y * mixing.width;
    var light = vec3f(0.0);
    var is_daylit = false;
    for (var number = 0u; number < mixing.layer_count; number++) {
        let layer = mixing.layers[number];
        if is_set(layer.mask, texel) {
            let stored = textureLoad(light_layers, place, number, 0).rgb;
            light += select(stored, exp2(layer.stops * stored) - 1.0, layer.stops > 0.0) * layer.factor;
            is_daylit |= layer.is_daylight == 1u && any(stored > vec3f(0.0));
        }
    }

    var shading = vec4f(0.5, 0.5, 0.5, 0.0);
    var tint = vec3f(1.0);
    if mixing.shading_layers > 0u {
        shading = saturate(textureLoad(shading_layers, place, 0, 0));
        shading.a *= f32(is_set(mixing.sun_mask, texel));
    }
    if mixing.shading_layers > 1u {
        tint = saturate(textureLoad(shading_layers, place, 1, 0).rgb);
    }
    if mixing.sun_rule != 0u {
        shading.a = f32(is_daylit || shading.a > 0.0 || mixing.sun_rule == SUN_EVERYWHERE);
        tint = vec3f(1.0);
    }
    let direction = vec3u(shading.xyz * 14.0 + 0.5) << vec3u(0u, 4u, 8u);
    let sun = vec4u(vec4f(sqrt(tint), shading.a) * 31.0 + 0.5) << vec4u(12u, 17u, 22u, 27u);
    return vec2u(packed_rgb9e5(light), direction.x | direction.y | direction.z | sun.x | sun.y | sun.z | sun.w);
}
