// The buffers of a voxel world, and the walk through its grid of bits.
// `scene.rs` and `slab.rs` give the layouts. A node is a face of the scene.

struct Params {
    first: u32,
    count: u32,
    run_first: u32,
    run_len: u32,
    grid_min: vec3i,
    row_stride: u32,
    solid_min: vec3i,
    slab_stride: u32,
    solid_max: vec3i,
    glass: u32,
    chunk_min: vec3i,
    open_sides: u32,
    chunk_count: vec3i,
    nodes: u32,
    sky: vec3f,
    sky_row: u32,
    sun_towards: vec3f,
    sun_row: u32,
    sun_color: vec3f,
    rows: u32,
    shadow_rays: u32,
    bounce_rays: u32,
    bounces: u32,
    reach: f32,
    colors: u32,
    surfaces: u32,
    entries: u32,
    patterns: u32,
    tint_bits: u32,
    is_partial: u32,
    columns: u32,
    faces: u32,
    lap: u32,
}

@group(0) @binding(1) var<storage, read> grid: array<u32>;
@group(0) @binding(3) var<storage, read> old: array<u32>;
// Only integers are added here, so the order of threads does not matter.
@group(0) @binding(6) var<storage, read_write> tally: array<atomic<u32>>;

// The head of `tally`. Then each node has its flags, and the two sums of the change that lands on it.
const ESCAPED_RAYS = 0u;
const ESCAPED_SUN = 1u;
const ALBEDO_SAMPLES = 2u;
const ALBEDO_SUMS = 3u;
const IS_MEMBER = 1u;
const IS_SEEN = 2u;

fn tally_of(node: u32) -> u32 {
    return 6u + 3u * node;
}

fn is_member(node: u32) -> bool {
    return params.is_partial == 0u || (atomicLoad(&tally[tally_of(node)]) & IS_MEMBER) != 0u;
}

// Two more nodes stand for the ends of rays that hit no face.
fn sky_node() -> u32 {
    return params.nodes;
}

fn black_node() -> u32 {
    return params.nodes + 1u;
}

// From along the normal, `u` and `v` to x, y and z.
fn to_world(facing: u32, a: vec3f) -> vec3f {
    return select(select(a.yzx, a.zxy, facing < 4u), a, facing < 2u);
}

fn to_face(facing: u32, a: vec3i) -> vec3u {
    return bitcast<vec3u>(select(select(a.zxy, a.yzx, facing < 4u), a, facing < 2u));
}

fn normal_of(facing: u32) -> vec3f {
    return to_world(facing, vec3(1.0 - 2.0 * f32(facing & 1u), 0.0, 0.0));
}

fn voxel_of(cell: u32) -> vec3i {
    let rest = cell % params.slab_stride;
    let offset = vec3(rest % params.row_stride, rest / params.row_stride, cell / params.slab_stride);
    return params.grid_min + vec3i(offset);
}

fn record_of(voxel: vec3i) -> u32 {
    let at = (voxel >> vec3(5u)) - params.chunk_min;
    return scene[(at.z * params.chunk_count.y + at.y) * params.chunk_count.x + at.x];
}

// A material's albedo, or for glass the share of light that passes.
fn color_of(material: u32) -> vec3f {
    return scene_vec3(params.colors + 3u * material);
}

fn albedo_of(node: u32) -> vec3f {
    return color_of(scene[params.surfaces + node] >> 3u);
}

// As `FaceIndex::find`.
fn node_of(cell: u32, facing: u32) -> u32 {
    let voxel = voxel_of(cell);
    let record = record_of(voxel);
    let at = to_face(facing, voxel) & vec3(31u);
    let first = scene[record];
    let place = (at.z << 5u) | at.y;
    var low = scene[record + 1u + 32u * facing + at.x];
    var high = scene[record + 2u + 32u * facing + at.x];
    while low < high {
        let middle = (low + high) / 2u;
        let entry = scene[params.entries + first + middle];
        if entry >> 22u == place {
            return first + (entry & 0x3fffffu);
        }
        if (entry >> 22u) < place {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return black_node();
}

fn is_set(offset: u32, cell: u32) -> bool {
    return ((grid[offset + (cell >> 5u)] >> (cell & 31u)) & 1u) != 0u;
}

fn is_opaque(cell: u32) -> bool {
    return is_set(0u, cell) && (params.glass == 0u || !is_set(params.glass, cell));
}

// The material of a cell of glass, or 0 for any other.
fn glass_at(cell: u32) -> u32 {
    if params.glass == 0u || !is_set(params.glass, cell) {
        return 0u;
    }
    let voxel = voxel_of(cell);
    let at = vec3u(voxel & vec3(31));
    let glass = record_of(voxel) + 194u;
    let planes = scene[glass];
    var nth = 0u;
    for (var plane = 0u; plane < planes; plane++) {
        nth |= ((scene[glass + 1u + 1024u * plane + 32u * at.z + at.y] >> at.x) & 1u) << plane;
    }
    return scene[glass + 1u + 1024u * planes + nth];
}

struct RayEnd {
    is_hit: bool,
    cell: u32,
    facing: u32,
    tint: vec3f,
}

// The walk of `trace/walks.rs`, in the same fixed point, with the rule of `Medium::through_glass`.
fn walk(start: u32, origin: vec3f, direction: vec3f, reach: f32) -> RayEnd {
    let between = 65536.0 / max(abs(direction), vec3(1e-9));
    let falls = direction < vec3(0.0);
    let strides = vec3(1u, params.row_stride, params.slab_stride);
    let steps = select(strides, vec3(0u) - strides, falls);
    let delta = vec3i(min(between, vec3(1.06e9)));
    let limit = i32(clamp(reach, 0.0, 16000.0) * 65536.0);
    var walls = vec3i(min(select(1.0 - origin, origin, falls) * between, vec3(1.06e9)));
    var cell = start;
    var inside = glass_at(cell);
    var tint = select(vec3(1.0), color_of(inside), inside != 0u);
    loop {
        // The inner loop only crosses air, so that threads which have found something wait together.
        var crossed: vec3<bool>;
        loop {
            if min(walls.x, min(walls.y, walls.z)) >= limit {
                return RayEnd(false, 0u, 0u, tint);
            }
            let x = walls.x <= min(walls.y, walls.z);
            let y = !x & (walls.y <= walls.z);
            crossed = vec3(x, y, !(x | y));
            walls += select(vec3(0), delta, crossed);
            cell += select(select(steps.z, steps.y, y), steps.x, x);
            if is_set(0u, cell) {
                break;
            }
            inside = 0u;
        }
        let glass = glass_at(cell);
        if glass == 0u {
            let facing = select(vec3(0u), vec3(0u, 2u, 4u) + vec3u(!falls), crossed);
            return RayEnd(true, cell, facing.x + facing.y + facing.z, tint);
        }
        if glass != inside {
            tint *= color_of(glass);
            inside = glass;
        }
    }
    return RayEnd(false, 0u, 0u, tint);
}
