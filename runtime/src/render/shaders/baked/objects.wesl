// The baked light that a fragment receives: from its object's cube, its lattice of cubes or its lightmap.

import package::baked::store::filtered_texel;
import package::frame::frame;
import package::model::types::{BAKED, Varyings};

const NO_LIGHT = 0u;
const CUBE = 1u;
const LATTICE = 2u;
const LIGHTMAP = 3u;

struct Object {
    tint: vec4f,
    // For a cube, the share of the sun that arrives.
    sun: vec3f,
    // The kind of light in two bits. Above them, where a lightmap's page is.
    kind: u32,
    // A cube: irradiance on surfaces that face +X, -X, +Y, -Y, +Z and -Z. The first three `w` are `unshadowed_sun`.
    // A lattice, whose cubes follow it: the matrix from the world to its cells, with their counts; its centre.
    // A lightmap: the front and the back rectangle; the scene's axes, with the page's width, height and row.
    data: array<vec4f, 6>,
}

@group(1) @binding(2) var<storage> objects: array<Object>;

struct Received {
    // Irradiance for the normal, for the middle of the specular lobe, and for the fog in front.
    diffuse: vec3f,
    glossy: vec3f,
    fog: vec3f,
    // The share of the sun that arrives, and the same where the shadow map has what is opaque.
    sun: vec3f,
    unshadowed_sun: vec3f,
}

fn cube_irradiance(cube: u32, normal: vec3f) -> vec3f {
    let weights = normal * normal;
    let sides = vec3u(0u, 2u, 4u) + vec3u(normal < vec3f(0.0));
    return objects[cube].data[sides.x].rgb * weights.x
        + objects[cube].data[sides.y].rgb * weights.y
        + objects[cube].data[sides.z].rgb * weights.z;
}

fn add_cube(sum: Received, cube: u32, weight: f32, normal: vec3f, lobe: vec3f) -> Received {
    let data = &objects[cube].data;
    return Received(
        sum.diffuse + cube_irradiance(cube, normal) * weight,
        sum.glossy + cube_irradiance(cube, lobe) * weight,
        sum.fog + data[2].rgb * weight,
        sum.sun + objects[cube].sun * weight,
        sum.unshadowed_sun + vec3f(data[0].w, data[1].w, data[2].w) * weight,
    );
}

fn from_lattice(object: u32, position: vec3f, normal: vec3f, lobe: vec3f) -> Received {
    let data = &objects[object].data;
    let counts = vec3f(data[0].w, data[1].w, data[2].w);
    let from_centre = mat3x3f(data[0].xyz, data[1].xyz, data[2].xyz) * (position + (frame.eye - data[3].xyz));
    let place = clamp(from_centre + (counts - 1.0) / 2.0, vec3f(0.0), counts - 1.0);
    var sum: Received;
    for (var corner = 0u; corner < 8u; corner++) {
        let cell = floor(place) + vec3f((vec3u(corner) >> vec3u(0u, 1u, 2u)) & vec3u(1u));
        let weights = 1.0 - abs(place - cell);
        let weight = weights.x * weights.y * weights.z;
        if weight > 0.0 {
            let number = u32(cell.x + counts.x * (cell.y + counts.y * cell.z));
            sum = add_cube(sum, object + 1u + number, weight, normal, lobe);
        }
    }
    return sum;
}

fn from_lightmap(object: u32, uv: vec2f, is_front: bool, normal: vec3f, mesh_normal: vec3f) -> Received {
    let data = &objects[object].data;
    let rectangle = select(data[1], data[0], is_front);
    let last = vec2f(data[2].w, data[3].w) - 1.0;
    let texel = filtered_texel(objects[object].kind >> 2u, u32(data[4].w), rectangle.xy + rectangle.zw * uv - 0.5, last);

    // The light was baked for the mesh's normal. A normal map changes it as it would that of one lamp in the
    // light's mean direction, short of one so low that the bumps would blaze.
    let towards = mat3x3f(data[2].xyz, data[3].xyz, data[4].xyz) * texel.direction;
    let height = dot(mesh_normal, towards);
    let bump = dot(normal - mesh_normal, towards) * sign(height) / max(abs(height), 0.3 * length(towards) + 1e-6);
    let irradiance = texel.light * clamp(1.0 + bump, 0.0, 2.5);

    // Any sun in a texel lets the shadow map decide, so that shadows keep their sharp edges.
    let sun = texel.sun;
    return Received(irradiance, irradiance, texel.light, sun.rgb * sun.a, sun.rgb * saturate(sun.a * 16.0));
}

fn has_baked_light(object: u32) -> bool {
    return objects[object].kind != NO_LIGHT;
}

// The irradiance that lights the fog before an unlit material.
fn unlit_fog(object: u32) -> vec3f {
    let kind = objects[object].kind;
    return select(vec3f(0.0), objects[object + u32(kind == LATTICE)].data[2].rgb, kind == CUBE || kind == LATTICE);
}

// For an object that has baked light.
fn received_light(in: Varyings, is_front: bool, normal: vec3f, mesh_normal: vec3f, lobe: vec3f) -> Received {
    let object = in.object_and_lod >> 8u;
    let kind = objects[object].kind & 3u;
    if BAKED && kind == LIGHTMAP {
        return from_lightmap(object, in.lightmap_uv.xy / in.lightmap_uv.z, is_front, normal, mesh_normal);
    }
    if kind == LATTICE {
        return from_lattice(object, in.position, normal, lobe);
    }
    return add_cube(Received(), object, 1.0, normal, lobe);
}
