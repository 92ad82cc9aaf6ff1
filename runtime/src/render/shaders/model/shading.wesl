// Lights models. This is the root of the model shader.

import package::baked::lamps::baked_lamps;
import package::baked::objects::{Received, has_baked_light, objects, received_light, unlit_fog};
import package::baked::probes::mirrored_light;
import package::baked::store::luminance;
import package::debug::{DEBUG_LIGHT, DEBUG_LOD, DEBUG_MIP, NO_CLASS, debug_view, finish, mip_class};
import package::frame::{PI, camera_ray, frame};
import package::light::ambient_occlusion::screen_occlusion;
import package::light::direct::{Surface, direct_light};
import package::light::shadows::sun_shadow_strength;
import package::light::surroundings::{surroundings_diffuse, surroundings_radiance};
import package::model::material::{MAP_PRESENT, color_texture, map_uv, material, sample_material};
import package::model::types::{BAKED, MaterialSample, Varyings, unit};
// The vertex stage.
import package::model::mesh::{position_only, whole_vertex};

override MULTISAMPLED: bool;

// A surface's light, and the irradiance that lights the fog before it.
struct Shaded {
    light: vec3f,
    fog: vec3f,
}

// The share of even light that is reflected specularly: Karis's fit of the split-sum table, with
// the light that single scattering loses put back after Fdez-Agüera.
fn specular_albedo(surface: Surface, n_v: f32) -> vec3f {
    let r = surface.roughness * vec4f(-1.0, -0.0275, -0.572, 0.022) + vec4f(1.0, 0.0425, 1.04, -0.04);
    let grazing = min(r.x * r.x, exp2(-9.28 * n_v)) * r.x + r.y;
    let terms = vec2f(-1.04, 1.04) * grazing + r.zw;
    let once = surface.reflectance * terms.x + terms.y;
    return saturate(once * (1.0 + surface.reflectance * (1.0 / (terms.x + terms.y) - 1.0)));
}

fn lit(surface: Surface, in: Varyings, is_front: bool, occlusion: f32) -> Shaded {
    let from_eye = normalize(camera_ray(surface.position));
    let n_v = saturate(-dot(surface.normal, from_eye));
    // A rough lobe leans from the mirror direction towards the normal.
    let alpha = surface.roughness * surface.roughness;
    let lobe = unit(mix(reflect(from_eye, surface.normal), surface.normal, alpha));

    // Baked light stands in for the surroundings.
    let is_baked = has_baked_light(in.object_and_lod >> 8u);
    var received: Received;
    var diffuse = frame.baked_sky;
    var specular = frame.baked_sky;
    var sun = vec3f(1.0);
    if is_baked {
        received = received_light(in, is_front, surface.normal, surface.mesh_normal, lobe);
        diffuse = received.diffuse / PI;
        specular = received.glossy / PI;
        sun = received.sun;
    } else if frame.has_baked_sky == 0u {
        diffuse = surroundings_diffuse(surface.normal);
        specular = surroundings_radiance(lobe, surface.roughness);
    }

    var lamps = vec3f(0.0);
    if BAKED {
        // A rough surface mirrors just its baked light, lamps included. A smooth one takes probes and highlights.
        // What the bake does not reach takes its lamps whole.
        var smoothness = 1.0;
        var lamp_lit = surface;
        var lamp_limit = 1e30;
        if is_baked {
            smoothness = 1.0 - smoothstep(0.6, 0.9, surface.roughness);
            lamp_lit.diffuse = vec3f(0.0);
            lamp_limit = luminance(received.diffuse);
            sun = mix(sun, received.unshadowed_sun, sun_shadow_strength(surface.position));
            if smoothness > 0.0 {
                specular = mix(specular, mirrored_light(surface, in.pixel.xy, lobe, received.diffuse), smoothness);
            }
        } else {
            received.fog = diffuse * PI;
        }
        if smoothness > 0.0 {
            lamps = baked_lamps(lamp_lit, in.pixel.xy, lamp_limit) * smoothness;
        }
    }
    let albedo = specular_albedo(surface, n_v);
    let indirect = (surface.diffuse * (1.0 - albedo) * diffuse + albedo * specular) * occlusion;
    return Shaded(indirect + lamps + direct_light(surface, in.pixel.xy, sun), received.fog);
}

// Widens highlights by how much the normal turns within the pixel, so that they do not sparkle
// (Tokuyoshi and Kaplanyan, "Improved Geometric Specular Antialiasing").
fn filtered_roughness(roughness: f32, normal: vec3f) -> f32 {
    let variance = 0.16 * (dot(dpdx(normal), dpdx(normal)) + dot(dpdy(normal), dpdy(normal)));
    let alpha = roughness * roughness;
    return sqrt(sqrt(saturate(alpha * alpha + min(variance, 0.18))));
}

fn debug_class(in: Varyings) -> u32 {
    let map = material.color_map;
    if debug_view() == DEBUG_MIP && (map.flags & MAP_PRESENT) != 0u {
        return mip_class(map_uv(map, in.uvs) * vec2f(textureDimensions(color_texture)));
    }
    return select(NO_CLASS, min(in.object_and_lod & 255u, 5u), debug_view() == DEBUG_LOD);
}

// The fragment's light, and its alpha.
fn shade(in: Varyings, is_front: bool) -> vec4f {
    let side = select(-1.0, 1.0, is_front);
    let object = in.object_and_lod >> 8u;
    var sampled = sample_material(in, side);
    sampled.color *= objects[object].tint;
    if debug_view() == DEBUG_LIGHT {
        let white = vec4f(1.0, 1.0, 1.0, sampled.color.a);
        sampled = MaterialSample(white, vec3f(0.0), sampled.normal, 0.0, 1.0, sampled.occlusion);
    }
    var surface: Surface;
    surface.position = in.position;
    surface.normal = sampled.normal;
    surface.mesh_normal = unit(in.normal) * side;
    surface.diffuse = sampled.color.rgb * (1.0 - sampled.metallic);
    surface.reflectance = mix(vec3f(0.04), sampled.color.rgb, sampled.metallic);
    surface.roughness = filtered_roughness(sampled.roughness, surface.mesh_normal);

    var shaded = Shaded(sampled.color.rgb, unlit_fog(object));
    if material.unlit == 0u {
        shaded = lit(surface, in, is_front, sampled.occlusion * screen_occlusion(in.pixel.xy, in.position));
        shaded.light += sampled.emissive;
    }
    return vec4f(finish(shaded.light, shaded.fog, in.position, sampled.normal, debug_class(in)), saturate(sampled.color.a));
}

@fragment
fn shade_opaque(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return vec4f(shade(in, is_front).rgb, 1.0);
}

@fragment
fn shade_blended(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let shaded = shade(in, is_front);
    return vec4f(shaded.rgb * shaded.a, shaded.a);
}

@fragment
fn shade_cutout(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let shaded = shade(in, is_front);
    // Coverage goes from none to all within one pixel of the cut. Where alpha is flat, the
    // comparison alone decides.
    let slope = fwidth(shaded.a);
    var coverage = step(material.cutoff, shaded.a);
    if MULTISAMPLED && slope > 1e-4 && material.cutoff > 0.0 {
        coverage = saturate((shaded.a - material.cutoff) / slope + 0.5);
    }
    if coverage == 0.0 {
        discard;
    }
    return vec4f(shaded.rgb, coverage);
}

@fragment
fn cut_shadow(in: Varyings) {
    if sample_material(in, 1.0).color.a < material.cutoff {
        discard;
    }
}
