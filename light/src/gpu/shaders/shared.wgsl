// What the kernels for voxels and for meshes share: dispatches, stored light, the pattern of rays, and
// the sums over hits. A column is a receiver, a row is a light group, and a node is what a ray can hit.

const PI = 3.14159265;
const R2 = vec2(0xc13fa9a9u, 0x91e10da6u);

// Stands for a light group that is not being solved.
const NO_ROW = 0x7fu;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read> scene: array<u32>;
// The light of every node, row by row within a node, before and after a bounce or a blur.
@group(0) @binding(4) var<storage, read> source: array<u32>;
@group(0) @binding(5) var<storage, read_write> next: array<u32>;
@group(1) @binding(0) var<storage, read_write> slab: array<u32>;
@group(1) @binding(1) var<storage, read_write> hits: array<u32>;

fn scene_f32(at: u32) -> f32 {
    return bitcast<f32>(scene[at]);
}

fn scene_vec2(at: u32) -> vec2f {
    return vec2(scene_f32(at), scene_f32(at + 1u));
}

fn scene_vec3(at: u32) -> vec3f {
    return vec3(scene_vec2(at), scene_f32(at + 2u));
}

fn scene_vec4(at: u32) -> vec4f {
    return vec4(scene_vec3(at), scene_f32(at + 3u));
}

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

// A dispatch has rows of workgroups, since one dimension holds only 65535.
fn group_of(id: Invocation) -> u32 {
    return id.group.y * id.groups.x + id.group.x;
}

fn thread_of(id: Invocation) -> u32 {
    return group_of(id) * 64u + id.lane;
}

// The column or node, and the row, of a thread in a dispatch with one thread for each row.
fn row_of(id: Invocation) -> vec2u {
    return vec2(params.first + thread_of(id) / params.rows, thread_of(id) % params.rows);
}

// The column and the ray of a thread, in a dispatch with one thread for each of a column's `rays`.
fn ray_of(id: Invocation, rays: u32) -> vec2u {
    return vec2(params.first + group_of(id) / rays * 64u + id.lane, group_of(id) % rays);
}

fn is_dispatched(column: u32) -> bool {
    return column < params.first + params.count;
}

fn decode(word: u32) -> vec3f {
    let scale = bitcast<f32>(((word >> 27u) + 103u) << 23u);
    return vec3f(vec3(word, word >> 9u, word >> 18u) & vec3(511u)) * scale;
}

fn encode(light: vec3f) -> u32 {
    let rgb = clamp(light, vec3(0.0), vec3(65408.0));
    let largest = bitcast<u32>(max(rgb.r, max(rgb.g, rgb.b))) & 0x7fffffffu;
    let exponent = max((largest + 0x4000u) >> 23u, 111u) - 111u;
    let parts = min(vec3u(rgb * bitcast<f32>((151u - exponent) << 23u) + 0.5), vec3(511u));
    return parts.r | (parts.g << 9u) | (parts.b << 18u) | (exponent << 27u);
}

fn brightness(light: vec3f) -> f32 {
    return (light.r + light.g + light.b) / 3.0;
}

fn scramble(value: u32) -> u32 {
    var x = (value ^ (value >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return (x ^ (x >> 16u)) + 0x9e3779b9u;
}

fn unit(fraction: u32) -> f32 {
    return f32(fraction >> 8u) / 16777216.0;
}

fn mean_height_above(height: f32, radius: f32) -> f32 {
    return max(max(height, 0.25 * (height + radius)), 0.0);
}

// As `Hemisphere::lift`: the `nth` direction of a pattern, along the normal and then across it.
fn lift(pattern: u32, spread: vec2u, nth: u32) -> vec3f {
    let shift = unit(spread.x) * scene_vec2(pattern) + unit(spread.y) * scene_vec2(pattern + 2u);
    let point = pattern + 4u + 3u * nth;
    let squared = unit(scene[point] + (u32(fract(shift.x) * 16777216.0) << 8u));
    let own = scene_vec2(point + 1u);
    let angle = 2.0 * PI * (shift.y - round(shift.y));
    let turn = normalize(vec2(cos(angle), sin(angle)));
    let across = vec2(own.x * turn.x - own.y * turn.y, own.y * turn.x + own.x * turn.y);
    return vec3(sqrt(1.0 - squared), sqrt(squared) * across);
}

// Neighbouring threads have the same ray of neighbouring receivers, and those rays run side by side.
fn hit_at(column: u32, ray: u32) -> u32 {
    return ray * params.run_len + column - params.run_first;
}

// A hit is one word: its node, above as many bits of the ray's tint as are left.
fn node_of_hit(hit: u32) -> u32 {
    return hit >> (3u * params.tint_bits);
}

fn tint_of_hit(hit: u32) -> vec3f {
    let most = (1u << params.tint_bits) - 1u;
    return vec3f((vec3(hit) >> (vec3(0u, 1u, 2u) * params.tint_bits)) & vec3(most)) / f32(most);
}

// The tint is dithered, so its mean over a receiver's rays is right.
fn hit_of(node: u32, tint: vec3f, dither: f32) -> u32 {
    let most = (1u << params.tint_bits) - 1u;
    let steps = min(vec3u(saturate(tint) * f32(most) + dither), vec3(most));
    let shifted = vec4(steps, node) << (vec4(0u, 1u, 2u, 3u) * params.tint_bits);
    return shifted.x | shifted.y | shifted.z | shifted.w;
}

fn incoming(column: u32, ray: u32, row: u32) -> vec3f {
    let hit = hits[hit_at(column, ray)];
    return decode(source[node_of_hit(hit) * params.rows + row]) * tint_of_hit(hit);
}

// The mean of what a column's first `count` rays have hit in `source`.
fn mean_incoming(column: u32, row: u32, count: u32) -> vec3f {
    var light = vec3(0.0);
    var ray = 0u;
    // Four rays at a time, so that their reads are under way together.
    for (; ray + 4u <= count; ray += 4u) {
        light += (incoming(column, ray, row) + incoming(column, ray + 1u, row))
            + (incoming(column, ray + 2u, row) + incoming(column, ray + 3u, row));
    }
    for (; ray < count; ray++) {
        light += incoming(column, ray, row);
    }
    return light / f32(count);
}
