// Reads the shadow maps.

import package::frame::frame;

@group(0) @binding(3) var shadow_maps: texture_depth_2d_array;
@group(0) @binding(4) var shadow_sampler: sampler_comparison;

// The lit share of a point, through a 3×3 tent made of four bilinear taps (after Castaño).
fn filtered_shadow(layer: u32, position: vec3f) -> f32 {
    let clip = frame.shadow_from_world[layer] * vec4f(position, 1.0);
    let place = clip.xyz / clip.w;
    let texels = (place.xy * vec2f(0.5, -0.5) + 0.5) / frame.shadow_texel;
    let base = floor(texels + 0.5);
    let within = texels + 0.5 - base;
    let low_weight = 3.0 - 2.0 * within;
    let high_weight = 1.0 + 2.0 * within;
    let low = (base - 1.5 + (2.0 - within) / low_weight) * frame.shadow_texel;
    let high = (base + 0.5 + within / high_weight) * frame.shadow_texel;
    let sum = low_weight.x * low_weight.y * tap(layer, low, place.z)
        + high_weight.x * low_weight.y * tap(layer, vec2f(high.x, low.y), place.z)
        + low_weight.x * high_weight.y * tap(layer, vec2f(low.x, high.y), place.z)
        + high_weight.x * high_weight.y * tap(layer, high, place.z);
    return sum / 16.0;
}

fn tap(layer: u32, uv: vec2f, depth: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, layer, depth);
}

// Lifts a point off its surface, just enough that no tap of the filter finds the surface itself.
// `texel` is the width of a shadow texel there, in metres.
fn lifted(position: vec3f, normal: vec3f, to_light: vec3f, texel: f32) -> vec3f {
    let sine = length(cross(normal, to_light));
    return position + (normal * (2.6 * sine) + to_light) * texel;
}

fn sun_shadow(position: vec3f, normal: vec3f) -> f32 {
    let distance = length(position);
    var lit = 0.0;
    var remaining = 1.0;
    for (var layer = 0u; layer < frame.cascades; layer++) {
        // Each cascade fades into the next, and the last into no shadow.
        let radius = frame.cascade_radii[layer];
        let share = remaining * saturate((0.98 - distance / radius) * 8.0);
        if share > 0.0 {
            let texel = 2.0 * radius * frame.shadow_texel;
            lit += share * filtered_shadow(layer, lifted(position, normal, frame.to_sun, texel));
            remaining -= share;
        }
    }
    return lit + remaining;
}

fn headlamp_shadow(position: vec3f, normal: vec3f, to_lamp: vec3f, distance: f32) -> f32 {
    let texel = 2.0 * distance * frame.shadow_texel;
    return filtered_shadow(frame.cascades, lifted(position, normal, to_lamp, texel));
}
