// Reads the shadow maps.

import package::frame::frame;

@group(0) @binding(3) var shadow_maps: texture_depth_2d_array;
@group(0) @binding(4) var shadow_sampler: sampler_comparison;

// The lit share of a point in the clip space of a map, through a 3×3 tent made of four bilinear
// taps (after Castaño). The maps lie side by side, so no tap may leave its own.
fn filtered_shadow(map: u32, place: vec3f) -> f32 {
    let unclamped = (place.xy * vec2f(0.5, -0.5) + 0.5) * frame.shadow_size;
    let texels = clamp(unclamped, vec2f(1.5), vec2f(frame.shadow_size - 2.0));
    let base = floor(texels + 0.5);
    let within = texels + 0.5 - base;
    let low_weight = 3.0 - 2.0 * within;
    let high_weight = 1.0 + 2.0 * within;
    let row = floor((f32(map) + 0.5) / frame.shadow_columns);
    let corner = base + vec2f((f32(map) - row * frame.shadow_columns) * frame.shadow_size, 0.0);
    let low = (corner - 1.5 + (2.0 - within) / low_weight) * frame.shadow_texel;
    let high = (corner + 0.5 + within / high_weight) * frame.shadow_texel;
    let layer = u32(row);
    let sum = low_weight.x * low_weight.y * tap(layer, low, place.z)
        + high_weight.x * low_weight.y * tap(layer, vec2f(high.x, low.y), place.z)
        + low_weight.x * high_weight.y * tap(layer, vec2f(low.x, high.y), place.z)
        + high_weight.x * high_weight.y * tap(layer, high, place.z);
    return sum / 16.0;
}

fn tap(layer: u32, uv: vec2f, depth: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, layer, depth);
}

// How far to lift a point off its surface so that no tap of the filter finds the surface itself,
// for each metre of half a map's width there.
fn lift(normal: vec3f, to_light: vec3f) -> vec3f {
    let sine = length(cross(normal, to_light));
    return (normal * (2.6 * sine) + to_light) * (2.0 * frame.shadow_texel.y);
}

fn cascade_shadow(cascade: u32, position: vec3f, offset: vec3f) -> f32 {
    if cascade >= frame.cascades {
        return 1.0;
    }
    let lifted = position + offset * frame.cascade_radii[cascade];
    return filtered_shadow(cascade, (frame.shadow_from_world[cascade] * vec4f(lifted, 1.0)).xyz);
}

// Each cascade fades into the next, and the last into no shadow.
fn sun_shadow(position: vec3f, normal: vec3f) -> f32 {
    let distance = length(position - frame.cascade_centre);
    let cascade = dot(vec4u(vec4f(distance) >= frame.cascade_radii * 0.98), vec4u(1u));
    if cascade >= frame.cascades {
        return 1.0;
    }
    let offset = lift(normal, frame.to_sun);
    let lit = cascade_shadow(cascade, position, offset);
    let share = (0.98 - distance / frame.cascade_radii[cascade]) * 8.0;
    if share >= 1.0 {
        return lit;
    }
    return mix(cascade_shadow(cascade + 1u, position, offset), lit, share);
}

// 1 where the cascades hold the sun's shadows, falling to 0 as the last one fades.
fn sun_shadow_strength(position: vec3f) -> f32 {
    let radius = frame.cascade_radii[max(frame.cascades, 1u) - 1u];
    let share = saturate((0.98 - length(position - frame.cascade_centre) / radius) * 8.0);
    return select(0.0, share, frame.cascades > 0u);
}

fn headlamp_shadow(position: vec3f, normal: vec3f, to_lamp: vec3f, distance: f32) -> f32 {
    let lifted = position + lift(normal, to_lamp) * distance;
    let clip = frame.shadow_from_world[frame.cascades] * vec4f(lifted, 1.0);
    return filtered_shadow(frame.cascades, clip.xyz / clip.w);
}
