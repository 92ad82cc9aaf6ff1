// Receivers, and their rays to the sun and over the hemisphere. The patterns are those of
// `rays/sampling.rs` and `rays/receiver.rs`, so that the noise is the same as on the CPU.

const INSET = 0.02;
const R4 = vec4(0xdb4f0b91u, 0xbbe05633u, 0xa0f2ec76u, 0x89e18285u);

// A slab has a column for each receiver. Its rows are the result of each group, the sun's share,
// each group's direct light, the weight of the new light, and the two sums of its change.
fn result_at(row: u32, column: u32) -> u32 {
    return row * params.columns + column;
}

fn sun_at(column: u32) -> u32 {
    return result_at(params.rows, column);
}

fn direct_at(row: u32, column: u32) -> u32 {
    return result_at(params.rows + 1u + row, column);
}

fn weight_at(column: u32) -> u32 {
    return result_at(2u * params.rows + 1u, column);
}

fn change_at(kind: u32, column: u32) -> u32 {
    return result_at(2u * params.rows + 2u + kind, column);
}

// A receiver's cell, and its facing under the place of its emitters. A face also has its node, and
// those of its four neighbours.
fn receiver_at(column: u32) -> u32 {
    return result_at(2u * params.rows + 4u, 2u * column + 5u * min(column, params.faces));
}

// A chunk's list of emitters starts with the length of a segment, and the chunk's origin.
fn chunk_origin(list: u32) -> vec3i {
    return bitcast<vec3i>(vec3(slab[list + 1u], slab[list + 2u], slab[list + 3u]));
}

fn node_at(column: u32) -> u32 {
    return slab[receiver_at(column) + 2u];
}

fn ray_count(column: u32, rays: u32) -> u32 {
    return rays >> u32(column >= params.faces);
}

fn bounce_ray_of(id: Invocation) -> vec2u {
    return ray_of(id, ray_count(params.first, params.bounce_rays));
}

struct Receiver {
    cell: u32,
    voxel: vec3i,
    facing: u32,
    is_probe: bool,
    emitters: u32,
    spread: vec2u,
    noise: vec4u,
}

fn receiver_of(column: u32) -> Receiver {
    let cell = slab[receiver_at(column)];
    let word = slab[receiver_at(column) + 1u];
    let facing = word & 7u;
    let voxel = voxel_of(cell);
    let at = to_face(facing, voxel);
    var hash = scramble(facing ^ scramble(at.x));
    hash = scramble(scramble(hash ^ scramble(at.y)) ^ scramble(at.z));
    let noise = vec4(scramble(hash + 1u), scramble(hash + 2u), scramble(hash + 3u), scramble(hash + 4u));
    let along_u = vec2(R2.x, 0x6a09e667u);
    let salt = vec2(scramble(facing ^ along_u.x), scramble(facing ^ along_u.y));
    let spread = at.y * along_u + at.z * vec2(R2.y, R4.y) + salt;
    let is_probe = column >= params.faces;
    return Receiver(cell, voxel, facing, is_probe, word >> 3u, select(spread, noise.xy, is_probe), noise);
}

// The nth of a run of evenly spread points in four dimensions.
fn sample_of(receiver: Receiver, nth: u32) -> vec4f {
    return vec4f((receiver.noise + nth * R4) >> vec4(8u)) / 16777216.0;
}

fn point_on(receiver: Receiver, at: vec2f) -> vec3f {
    let on_face = vec3(f32(receiver.facing & 1u), INSET + at * (1.0 - 2.0 * INSET));
    return select(to_world(receiver.facing, on_face), vec3(0.5), receiver.is_probe);
}

struct Exit {
    reach: f32,
    // Whether more of the world lies beyond, which the scene does not hold.
    is_open: bool,
}

fn exit_of(voxel: vec3i, origin: vec3f, direction: vec3f) -> Exit {
    let falls = direction < vec3(0.0);
    let gap = select(vec3f(params.solid_max - voxel) - origin, origin - vec3f(params.solid_min - voxel), falls);
    let exits = gap / max(abs(direction), vec3(1e-9));
    let reach = min(exits.x, min(exits.y, exits.z));
    let sides = (vec3(params.open_sides) >> (vec3(0u, 2u, 4u) + vec3u(falls))) & vec3(1u);
    // Where two exits tie, the ray has left the world if either says so.
    return Exit(reach, all((exits > vec3(reach)) | (sides != vec3(0u))));
}

// The face of a cell, or the black node if it has none.
fn face_at(cell: u32, facing: u32) -> u32 {
    if !is_opaque(cell) {
        return black_node();
    }
    return node_of(cell, facing);
}

// As `smooth::neighbour`, for the face of `cell`. `aside` and `up` are steps in the grid.
fn neighbour(cell: u32, facing: u32, aside: u32, up: u32) -> u32 {
    let has_step = is_opaque(cell + aside + up);
    if has_step && is_opaque(cell + 2u * up) {
        return black_node();
    }
    // Only one cell of this column can have a face that open cells join to ours.
    let beside = cell + aside;
    return face_at(select(select(beside - up, beside, is_opaque(beside)), beside + up, has_step), facing);
}

// Writes each receiver's record. After the records lie the receivers' places in their chunks, and
// then a count of runs of columns, with the end and the emitters of each.
@compute @workgroup_size(64)
fn place(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    let table = receiver_at(params.columns) + params.columns;
    var low = 0u;
    var high = slab[table] - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if slab[table + 1u + 2u * middle] <= column {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    let list = slab[table + 2u + 2u * low];
    let word = slab[receiver_at(params.columns) + column];
    let facing = word & 7u;
    let voxel = chunk_origin(list) + vec3i((vec3(word) >> vec3(3u, 9u, 15u)) & vec3(63u)) - 1;
    let strides = vec3(1u, params.row_stride, params.slab_stride);
    let cell = dot(vec3u(voxel - params.grid_min), strides);
    let record = receiver_at(column);
    slab[record] = cell;
    slab[record + 1u] = (list << 3u) | facing;
    if column >= params.faces {
        return;
    }

    let steps = to_face(facing, bitcast<vec3i>(strides));
    let up = select(steps.x, 0u - steps.x, (facing & 1u) != 0u);
    let node = node_of(cell - up, facing);
    slab[record + 2u] = node;
    for (var side = 0u; side < 4u; side++) {
        let along = select(steps.y, steps.z, side >= 2u);
        let other = neighbour(cell - up, facing, select(0u - along, along, (side & 1u) != 0u), up);
        slab[record + 3u + side] = select(other, node, other == black_node());
    }
    if params.is_partial != 0u {
        atomicOr(&tally[tally_of(node)], IS_MEMBER);
    }
}

@compute @workgroup_size(64)
fn sun(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    let receiver = receiver_of(column);
    let towards = params.sun_towards;
    var points = select(0u, 8u, dot(towards, normal_of(receiver.facing)) > 0.0);
    if receiver.is_probe {
        points = u32(receiver.facing == 0u && any(towards != vec3(0.0)));
    }
    var share = vec3(0.0);
    for (var s = 0u; s < points; s++) {
        // The rows of `SUN_POINTS`, four bits each.
        let t = (0x74163052u >> (4u * s)) & 7u;
        let origin = point_on(receiver, (vec2f(vec2(s, t)) + 0.5) / 8.0);
        let exit = exit_of(receiver.voxel, origin, towards);
        let end = walk(receiver.cell, origin, towards, exit.reach);
        if !end.is_hit && exit.is_open {
            atomicOr(&tally[ESCAPED_SUN], 1u);
        } else if !end.is_hit {
            share += end.tint / f32(points);
        }
    }
    slab[sun_at(column)] = pack4x8unorm(vec4(share, 0.0));
}

fn hemisphere_direction(receiver: Receiver, ray: u32) -> vec3f {
    let pattern = params.patterns + u32(receiver.is_probe) * (4u + 3u * params.bounce_rays);
    let direction = lift(pattern, receiver.spread, ray);
    return to_world(receiver.facing, vec3((1.0 - 2.0 * f32(receiver.facing & 1u)) * direction.x, direction.yz));
}

@compute @workgroup_size(64)
fn trace(id: Invocation) {
    let column = bounce_ray_of(id).x;
    let ray = bounce_ray_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    let receiver = receiver_of(column);
    let random = sample_of(receiver, ray);
    let origin = point_on(receiver, random.xy);
    let direction = hemisphere_direction(receiver, ray);
    let exit = exit_of(receiver.voxel, origin, direction);
    let end = walk(receiver.cell, origin, direction, exit.reach);
    var node = select(sky_node(), black_node(), exit.is_open);
    if end.is_hit {
        node = node_of(end.cell, end.facing);
    }
    hits[hit_at(column, ray)] = hit_of(node, end.tint, random.z);

    // A relight also wants to know what its rays saw, once.
    if params.is_partial == 0u || params.lap != 0u {
        return;
    }
    if !end.is_hit && exit.is_open {
        atomicAdd(&tally[ESCAPED_RAYS], 1u);
    }
    var albedo = vec3(0.0);
    if node < params.nodes {
        albedo = saturate(albedo_of(node)) * brightness(end.tint);
        if atomicLoad(&tally[tally_of(node)]) == 0u {
            atomicOr(&tally[tally_of(node)], IS_SEEN);
        }
    }
    if !receiver.is_probe && ray == receiver.noise.w % params.bounce_rays {
        atomicAdd(&tally[ALBEDO_SAMPLES], 1u);
        for (var channel = 0u; channel < 3u; channel++) {
            atomicAdd(&tally[ALBEDO_SUMS + channel], u32(albedo[channel] * 255.0 + 0.5));
        }
    }
}
