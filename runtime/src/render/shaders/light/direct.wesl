// Light that comes straight from the sun, the headlamp and the point and spot lights.
// `GLOSSY` is false for voxels, which are matte and so pay for no highlights.

import package::frame::{HEADLAMP_OFF, HEADLAMP_SHADOWED, PI, camera_ray, frame};
import package::light::shadows::{headlamp_shadow, sun_shadow};
import package::options::GLOSSY;

struct Light {
    position: vec3f,
    range: f32,
    intensity: vec3f,
    cone_scale: f32,
    direction: vec3f,
    cone_offset: f32,
}

struct Surface {
    position: vec3f,
    normal: vec3f,
    // The normal before any normal map: shadows are cast by geometry.
    mesh_normal: vec3f,
    diffuse: vec3f,
    // Specular reflectance when seen head on.
    reflectance: vec3f,
    roughness: f32,
}

@group(0) @binding(1) var<storage> lights: array<Light>;
@group(0) @binding(2) var<storage> light_masks: array<u32>;

// Radiance towards the camera for unit irradiance from `to_light`: glTF's metal-rough BRDF, which is
// Lambert and GGX with height-correlated Smith visibility, mixed by Schlick's Fresnel term.
fn reflected(surface: Surface, to_light: vec3f) -> vec3f {
    let n_l = saturate(dot(surface.normal, to_light));
    if !GLOSSY {
        return surface.diffuse * (n_l / PI);
    }
    let to_eye = -normalize(camera_ray(surface.position));
    let halfway = normalize(to_light + to_eye + surface.normal * 1e-6);
    let n_v = max(dot(surface.normal, to_eye), 1e-3);
    let n_h = saturate(dot(surface.normal, halfway));
    // A perfect mirror would shrink the highlight of a point of light to nothing.
    let alpha = max(surface.roughness * surface.roughness, 0.002);
    let alpha2 = alpha * alpha;
    let spread = n_h * n_h * (alpha2 - 1.0) + 1.0;
    let distribution = alpha2 / (PI * spread * spread);
    let visibility = 0.5 / (n_l * sqrt(mix(n_v * n_v, 1.0, alpha2))
        + n_v * sqrt(mix(n_l * n_l, 1.0, alpha2)));
    let grazing = fifth_power(1.0 - saturate(dot(to_eye, halfway)));
    let fresnel = mix(surface.reflectance, vec3f(1.0), grazing);
    let diffuse = surface.diffuse * (0.96 * (1.0 - grazing) / PI);
    return (diffuse + fresnel * (distribution * visibility)) * n_l;
}

fn fifth_power(x: f32) -> f32 {
    let square = x * x;
    return square * square * x;
}

fn sunlight(surface: Surface, visibility: vec3f) -> vec3f {
    let irradiance = frame.sun_color * visibility;
    if dot(surface.normal, frame.to_sun) <= 0.0 || all(irradiance == vec3f(0.0)) {
        return vec3f(0.0);
    }
    let shadow = sun_shadow(surface.position, surface.mesh_normal);
    return reflected(surface, frame.to_sun) * irradiance * shadow;
}

// A lamp for looking around: it levels off within a few metres, so that near walls are not burnt out.
fn headlamp_light(surface: Surface) -> vec3f {
    const IRRADIANCE = vec3f(3.0, 2.85, 2.6);
    const HALVED_AT = 8.0;
    let offset = frame.headlamp_position - surface.position;
    let distance = length(offset);
    let to_lamp = offset / distance;
    var strength = smoothstep(0.72, 0.95, dot(-to_lamp, frame.forward));
    if strength > 0.0 && frame.headlamp == HEADLAMP_SHADOWED {
        strength *= headlamp_shadow(surface.position, surface.mesh_normal, to_lamp, distance);
    }
    let falloff = 1.0 / (1.0 + distance * distance / (HALVED_AT * HALVED_AT));
    return reflected(surface, to_lamp) * IRRADIANCE * (strength * falloff);
}

// The share of a light's intensity that arrives within its range. The window and the cone are those of
// KHR_lights_punctual.
fn falloff(light: Light, to_light: vec3f, distance2: f32) -> f32 {
    let reached = distance2 / (light.range * light.range);
    let cone = saturate(dot(-to_light, light.direction) * light.cone_scale + light.cone_offset);
    let dimmed = cone * inverseSqrt(distance2);
    return (1.0 - reached * reached) * dimmed * dimmed;
}

fn punctual_light(surface: Surface, index: u32) -> vec3f {
    // Many lights of a cluster fall short of a point, so the rest is read only after this test.
    let offset = lights[index].position - surface.position;
    let distance2 = max(dot(offset, offset), 1e-4);
    let range2 = lights[index].range * lights[index].range;
    if distance2 >= range2 || dot(offset, surface.normal) <= 0.0 {
        return vec3f(0.0);
    }
    let light = lights[index];
    let to_light = offset * inverseSqrt(distance2);
    return reflected(surface, to_light) * light.intensity * falloff(light, to_light, distance2);
}

// The masks of a fragment's column, row and slice, as numbers among all masks. See frame/clusters.rs.
fn cluster_bins(position: vec3f, pixel: vec2f) -> vec3u {
    const BINS = 64u;
    let depth = max(dot(position, frame.forward), 0.0);
    let place = vec3f(pixel / frame.size * f32(BINS), log2(depth + 1.0) * 6.0);
    return min(vec3u(place), vec3u(BINS - 1u)) + vec3u(0u, BINS, 2u * BINS);
}

// Adds up the lights of the pixel's cluster.
fn clustered_light(surface: Surface, pixel: vec2f) -> vec3f {
    let first = cluster_bins(surface.position, pixel) * frame.light_words;
    var sum = vec3f(0.0);
    for (var word = 0u; word < frame.light_words; word++) {
        let at = first + word;
        var mask = light_masks[at.x] & light_masks[at.y] & light_masks[at.z];
        while mask != 0u {
            let bit = firstLeadingBit(mask);
            sum += punctual_light(surface, word * 32u + bit);
            mask ^= 1u << bit;
        }
    }
    return sum;
}

// `sun_visibility` is what the bake let through to this place.
fn direct_light(surface: Surface, pixel: vec2f, sun_visibility: vec3f) -> vec3f {
    var sum = sunlight(surface, sun_visibility);
    if frame.light_words > 0u {
        sum += clustered_light(surface, pixel);
    }
    if frame.headlamp != HEADLAMP_OFF {
        sum += headlamp_light(surface);
    }
    return sum;
}
