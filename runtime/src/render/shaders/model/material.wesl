// Reads a glTF metal-rough material at one fragment.

import package::frame::{frame, is_orthographic, orthographic_depth};
import package::model::surface_hook::surface_hook;
import package::model::types::{MaterialSample, Varyings, unit};

// Whether vertices have no colour and no second UV set, from the mesh or from a material's shader.
override PLAIN_VERTICES: bool;

const MAP_PRESENT = 1u;
const MAP_GREY = 2u;
const MAP_Y_IN_ALPHA = 4u;
const MAP_OPAQUE = 8u;
const MAP_PREMULTIPLIED = 16u;

struct Map {
    // The rows of the texture transform, times the texture's own UV scale.
    u: vec3f,
    flags: u32,
    v: vec3f,
    uv_set: u32,
}

struct MaterialUniform {
    base_color: vec4f,
    emissive: vec3f,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    cutoff: f32,
    color_map: Map,
    metal_rough_map: Map,
    normal_map: Map,
    occlusion_map: Map,
    emissive_map: Map,
    unlit: u32,
}

@group(3) @binding(0) var<uniform> material: MaterialUniform;
@group(3) @binding(1) var color_texture: texture_2d<f32>;
@group(3) @binding(2) var color_sampler: sampler;
@group(3) @binding(3) var metal_rough_texture: texture_2d<f32>;
@group(3) @binding(4) var metal_rough_sampler: sampler;
@group(3) @binding(5) var normal_texture: texture_2d<f32>;
@group(3) @binding(6) var normal_sampler: sampler;
@group(3) @binding(7) var occlusion_texture: texture_2d<f32>;
@group(3) @binding(8) var occlusion_sampler: sampler;
@group(3) @binding(9) var emissive_texture: texture_2d<f32>;
@group(3) @binding(10) var emissive_sampler: sampler;

fn map_uv(map: Map, uvs: vec4f) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, map.uv_set == 1u), 1.0);
    return vec2f(dot(map.u, uv), dot(map.v, uv));
}

// White where the material has no such map.
fn read_map(map: Map, image: texture_2d<f32>, filtering: sampler, uvs: vec4f) -> vec4f {
    if (map.flags & MAP_PRESENT) == 0u {
        return vec4f(1.0);
    }
    let texel = textureSample(image, filtering, map_uv(map, uvs));
    if (map.flags & MAP_GREY) != 0u {
        return vec4f(texel.rrr, 1.0);
    }
    if (map.flags & MAP_Y_IN_ALPHA) != 0u {
        return texel.ragb;
    }
    if (map.flags & MAP_OPAQUE) != 0u {
        return vec4f(texel.rgb, 1.0);
    }
    if (map.flags & MAP_PREMULTIPLIED) != 0u {
        return vec4f(texel.rgb / max(texel.a, 1e-4), texel.a);
    }
    return texel;
}

fn base_color(in: Varyings) -> vec4f {
    let texel = read_map(material.color_map, color_texture, color_sampler, in.uvs);
    return material.base_color * in.color * texel;
}

// The normal of the front side.
fn mapped_normal(in: Varyings) -> vec3f {
    let normal = unit(in.normal);
    if (material.normal_map.flags & MAP_PRESENT) == 0u {
        return normal;
    }
    let xy = read_map(material.normal_map, normal_texture, normal_sampler, in.uvs).xy * 2.0 - 1.0;
    let bump = vec3f(xy * material.normal_scale, sqrt(saturate(1.0 - dot(xy, xy))));

    // Without tangents, find the directions in which u grows and v falls from their derivatives.
    let map = material.normal_map;
    let uv = select(in.uvs.xy, in.uvs.zw, map.uv_set == 1u);
    // `in.position` is at a centroid, and so does not step evenly from pixel to pixel.
    let across = in.pixel.xy / frame.size * 2.0 - 1.0;
    let sideways = frame.right * across.x - frame.up * across.y;
    let parallel = sideways * frame.orthographic_distance + frame.forward * orthographic_depth(in.pixel.z);
    let position = select((frame.forward + sideways) / in.pixel.w, parallel, is_orthographic());
    let step_x = dpdx(position);
    let across_x = cross(dpdy(position), normal);
    let across_y = cross(normal, step_x);
    let side = sign(dot(step_x, across_x));
    var tangent = unit(across_x * dpdx(uv.x) + across_y * dpdy(uv.x)) * side;
    var bitangent = unit(across_x * dpdx(uv.y) + across_y * dpdy(uv.y)) * -side;
    if in.tangent.w != 0.0 {
        tangent = unit(in.tangent.xyz);
        bitangent = cross(normal, tangent) * in.tangent.w;
    }
    // A transform that turns or flips the map turns or flips its slopes too.
    let right = unit(tangent * map.u.x - bitangent * map.u.y);
    let up = unit(bitangent * map.v.y - tangent * map.v.x);
    return unit(right * bump.x + up * bump.y + normal * bump.z);
}

// `side` is 1 on a front face and -1 on a back face.
fn sample_material(interpolated: Varyings, side: f32) -> MaterialSample {
    // What is never read is not interpolated, which is much of what a small triangle costs.
    var in = interpolated;
    if PLAIN_VERTICES {
        in.color = vec4f(1.0);
        in.uvs = vec4f(in.uvs.xy, 0.0, 0.0);
    }
    let metal_rough = read_map(material.metal_rough_map, metal_rough_texture, metal_rough_sampler, in.uvs);
    let occlusion = read_map(material.occlusion_map, occlusion_texture, occlusion_sampler, in.uvs);
    let emissive = read_map(material.emissive_map, emissive_texture, emissive_sampler, in.uvs);
    var sampled: MaterialSample;
    sampled.color = base_color(in);
    sampled.emissive = material.emissive * emissive.rgb;
    sampled.normal = mapped_normal(in) * side;
    sampled.metallic = material.metallic * metal_rough.b;
    sampled.roughness = material.roughness * metal_rough.g;
    sampled.occlusion = mix(1.0, occlusion.r, material.occlusion_strength);
    return surface_hook(sampled, in, side);
}
