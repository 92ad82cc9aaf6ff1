// What smooth surfaces mirror in a baked scene: box-projected probes, after Lagarde and Zanuttini, "Local
// Image-based Lighting with Parallax-corrected Cubemaps".
//
// A record is the matrix from the world to the scene, with the probe's corner, row and size in the store. Then come,
// relative to the probe: the camera, with the probe's priority; its reach and its room, as two corners each; and one
// over its fades.

import package::baked::store::{PROBES, baked, cluster_word, filtered_texel, luminance, stored_matrix, stored_tail, stored_vector};
import package::frame::PI;
import package::light::direct::Surface;
import package::light::surroundings::{surroundings_diffuse, surroundings_radiance};

const PROBE_ITEMS = 20u;
const LAST_LEVEL = 4u;
// A surface counts as this far in front of itself, so that each side of a wall mirrors its own room.
const LIFT = 0.05;

// A probe's light, and in `w` the share of the sky.
fn probe_level(record: u32, level: u32, direction: vec3f) -> vec4f {
    let row = stored_tail(record, 1u);
    let size = stored_tail(record, 2u);
    let side = size >> level;
    let corner = stored_tail(record, 0u) + select(size + (size - 2u * side) * row, 0u, level == 0u);
    let point = direction / max(dot(abs(direction), vec3f(1.0)), 1e-9);
    let unfolded = point.xz + select(vec2f(-1.0), vec2f(1.0), point.xz >= vec2f(0.0)) * max(-point.y, 0.0);
    let last = vec2f(f32(side - 1u));
    let texel = filtered_texel(corner, row, (unfolded * 0.5 + 0.5) * last, last);
    return vec4f(texel.light, texel.sun.a);
}

// The radiance along `lobe` for a surface that receives `irradiance`.
fn mirrored_light(surface: Surface, pixel: vec2f, lobe: vec3f, irradiance: vec3f) -> vec3f {
    var seen = vec4f(0.0);
    var around = vec4f(0.0);
    var total = 0.0;
    var coverage = 0.0;
    for (var word = 0u; word < baked[PROBES].x; word++) {
        var mask = cluster_word(PROBES, surface.position, pixel, word);
        while mask != 0u {
            let bit = firstLeadingBit(mask);
            mask ^= 1u << bit;
            let record = baked[PROBES + 1u].x + (word * 32u + bit) * PROBE_ITEMS;
            let to_scene = stored_matrix(record, 0u);
            let point = stored_vector(record, 3u) + to_scene * surface.position;
            let lifted = point + to_scene * surface.mesh_normal * LIFT;
            let inside = saturate((lifted - stored_vector(record, 4u)) * stored_vector(record, 8u))
                * saturate((stored_vector(record, 5u) - lifted) * stored_vector(record, 9u));
            let share = inside.x * inside.y * inside.z;
            if share > 0.0 {
                // The probe is read towards where the ray leaves its room.
                let ray = to_scene * lobe;
                let walls = select(stored_vector(record, 6u), stored_vector(record, 7u), ray > vec3f(0.0));
                let ways = select((walls - point) / ray, vec3f(1e9), abs(ray) < vec3f(1e-9));
                let hit = point + ray * max(min(ways.x, min(ways.y, ways.z)), 0.0);
                // A lobe that ends near the surface covers less of the wall than it does from the probe. Its width goes
                // with the square of the roughness.
                let narrowing = saturate(distance(hit, point) / max(length(hit), 1e-6));
                let level = surface.roughness * sqrt(narrowing) * f32(LAST_LEVEL);
                let finer = min(u32(level), LAST_LEVEL - 1u);
                let weight = share * share * bitcast<f32>(stored_tail(record, 3u));
                seen += mix(probe_level(record, finer, hit), probe_level(record, finer + 1u, hit), level - f32(finer)) * weight;
                around += probe_level(record, LAST_LEVEL, to_scene * surface.normal) * weight;
                total += weight;
                coverage += share;
            }
        }
    }

    // Without a probe the sky shows, as far as the surface's light can have come from it. The rest is even.
    let local = irradiance / PI;
    let sky = surroundings_radiance(lobe, surface.roughness);
    let sky_around = surroundings_diffuse(surface.normal);
    let from_sky = min(local, sky_around);
    let open = sky * from_sky / max(sky_around, vec3f(1e-9)) + (local - from_sky);
    if total == 0.0 {
        return open;
    }

    // Where there is much less light than at the probe, its picture is dimmed to match: to black, in a sealed room.
    let at_probe = luminance(around.rgb + sky_around * around.w) / total;
    let dimming = saturate(mix(6.0, 1.0, sqrt(surface.roughness)) * luminance(local) / max(at_probe, 1e-9));
    // A box puts a small emitter in the wrong place, where a rough surface would smear it. But a lobe can gather only so
    // much more than the mean of what the surface receives; metal, whose whole look this is, may have more.
    let alpha = surface.roughness * surface.roughness;
    let peak = max(1.0, 0.0625 / max(alpha * alpha, 1e-8)) * (1.0 + 3.0 * luminance(surface.reflectance));
    let surfaces = seen.rgb * min(1.0, peak * luminance(local) * total / max(luminance(seen.rgb), 1e-9));
    return mix(open, (surfaces + sky * seen.w) * (dimming / total), saturate(coverage));
}
