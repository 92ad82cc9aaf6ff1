// Places a mesh's vertices: dequantizes, morphs, skins, then moves them into the world.

import package::frame::frame;
import package::model::tangent_frame::decode_frame;
import package::model::types::{BAKED, Instance, Varyings, unit};
import package::model::vertex_hook::vertex_hook;

override SKINNED: bool;
override MORPHED: bool;

@group(1) @binding(0) var<storage> instances: array<Instance>;
@group(1) @binding(1) var<storage> deformations: array<vec4u>;
@group(2) @binding(0) var<storage> morph_deltas: array<u32>;

struct StoredPosition {
    // Only if MORPHED. On DX12 the built-in `vertex_index` lacks an indirect draw's base vertex, unless
    // wgpu validates indirect calls.
    @location(8) index: u32,
    // The instance's number, and in the top byte its level of detail.
    @location(0) instance: u32,
    @location(1) position: vec3f,
    @location(2) joints: vec4u,
    @location(3) weights: vec4f,
}

struct StoredSurface {
    @location(4) frame: u32,
    @location(5) uv0: vec2f,
    @location(6) color: vec4f,
    @location(7) uv1: vec2f,
    @location(9) lightmap_uv: vec2f,
}

struct PlacedVertex {
    // Before the joints and the node have moved it.
    local_position: vec3f,
    position: vec3f,
    // The rows of what turned and scaled the vertex.
    rows: mat3x3f,
    normal_offset: vec3f,
}

// The camera's position is taken from the origin first, while both are exact.
fn load_instance(stored: StoredPosition) -> Instance {
    var instance = instances[stored.instance & 0xffffffu];
    let origin = instance.origin - frame.eye;
    instance.rows[0].w += origin.x;
    instance.rows[1].w += origin.y;
    instance.rows[2].w += origin.z;
    return instance;
}

fn joint(first: u32, number: u32) -> mat3x4f {
    let at = first + number * 3u;
    return mat3x4f(
        bitcast<vec4f>(deformations[at]),
        bitcast<vec4f>(deformations[at + 1u]),
        bitcast<vec4f>(deformations[at + 2u]),
    );
}

fn without_translation(rows: mat3x4f) -> mat3x3f {
    return mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz);
}

fn place(stored: StoredPosition, instance: Instance) -> PlacedVertex {
    var position = instance.position_offset + instance.position_scale * stored.position;
    var normal_offset = vec3f(0.0);
    if MORPHED {
        for (var morph = 0u; morph < instance.morph_count; morph++) {
            // The first vertex that moves, how many do, and the first delta.
            let run = deformations[instance.first_morph + morph * 2u];
            let nth = stored.index - run.x;
            if nth < run.y {
                let scales = bitcast<vec4f>(deformations[instance.first_morph + morph * 2u + 1u]);
                let at = (run.z + nth) * 3u;
                let middle = unpack2x16snorm(morph_deltas[at + 1u]);
                position += vec3f(unpack2x16snorm(morph_deltas[at]), middle.x) * scales.x;
                normal_offset += vec3f(middle.y, unpack2x16snorm(morph_deltas[at + 2u])) * scales.y;
            }
        }
    }
    let local_position = position;
    var rows = without_translation(instance.rows);
    if SKINNED {
        let skin = joint(instance.first_joint, stored.joints.x) * stored.weights.x
            + joint(instance.first_joint, stored.joints.y) * stored.weights.y
            + joint(instance.first_joint, stored.joints.z) * stored.weights.z
            + joint(instance.first_joint, stored.joints.w) * stored.weights.w;
        position = vec4f(position, 1.0) * skin;
        rows = without_translation(skin) * rows;
    }
    return PlacedVertex(local_position, vec4f(position, 1.0) * instance.rows, rows, normal_offset);
}

@vertex
fn position_only(stored: StoredPosition) -> @builtin(position) @invariant vec4f {
    return frame.clip_from_world * vec4f(place(stored, load_instance(stored)).position, 1.0);
}

@vertex
fn whole_vertex(stored: StoredPosition, surface: StoredSurface) -> Varyings {
    let instance = load_instance(stored);
    let placed = place(stored, instance);
    let basis = decode_frame(surface.frame);

    // Normals go through the cofactors, which stay right under uneven scale and need no division.
    let rows = placed.rows;
    let cofactors = mat3x3f(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]));
    let mirror = select(1.0, -1.0, dot(rows[0], cofactors[0]) < 0.0);

    var out: Varyings;
    out.position = placed.position;
    out.normal = unit((basis.normal + placed.normal_offset) * cofactors) * mirror;
    let handedness = basis.tangent.w * mirror * f32(instance.has_tangents);
    out.tangent = vec4f(unit(basis.tangent.xyz * rows), handedness);
    out.color = surface.color;
    out.uvs = instance.uv_offsets + instance.uv_scales.xxyy * vec4f(surface.uv0, surface.uv1);
    if BAKED {
        out.lightmap_uv = vec3f(surface.lightmap_uv, 1.0);
    }
    out.object_and_lod = (instance.object << 8u) | (stored.instance >> 24u);
    out = vertex_hook(out, instance, placed.local_position);
    out.pixel = frame.clip_from_world * vec4f(out.position, 1.0);
    return out;
}
