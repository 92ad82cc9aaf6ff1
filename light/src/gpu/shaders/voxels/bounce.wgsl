// Bounces and smoothing, as in `bounce.rs` and `smooth.rs`, and where a relight's change lands.
// These kernels know no geometry.

fn sunlight(node: u32, share: u32) -> vec3f {
    let cosine = abs(dot(params.sun_towards, normal_of(scene[params.surfaces + node] & 7u)));
    return params.sun_color * unpack4x8unorm(share).rgb * cosine;
}

fn reflected(node: u32, row: u32, light: vec3f, sun_share: u32) -> u32 {
    let sun_light = select(vec3(0.0), sunlight(node, sun_share), row == params.sun_row);
    return encode((light + sun_light) * albedo_of(node));
}

// The share of all orders of light that the first `orders` hold.
fn early_share(orders: u32) -> vec3f {
    let sums = vec3(
        atomicLoad(&tally[ALBEDO_SUMS]),
        atomicLoad(&tally[ALBEDO_SUMS + 1u]),
        atomicLoad(&tally[ALBEDO_SUMS + 2u]),
    );
    let samples = max(atomicLoad(&tally[ALBEDO_SAMPLES]), 1u);
    let reflectance = min(vec3f(sums) / (255.0 * f32(samples)), vec3(0.99));
    var left = vec3(1.0);
    for (var order = 0u; order < orders; order++) {
        left *= reflectance;
    }
    return 1.0 - left;
}

// Starts the table that the gather of this lap reads: with the sky, and in a relight with what each
// node lends of its old light. The members then write over their own.
@compute @workgroup_size(64)
fn lend(id: Invocation) {
    let node = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(node) {
        return;
    }
    var word = 0u;
    if node == sky_node() && row == params.sky_row {
        word = encode(params.sky * PI);
    } else if params.is_partial != 0u && node < params.nodes {
        if params.lap > 0u {
            let direct_order = u32(row != params.sun_row);
            let share = early_share(params.lap - 1u + direct_order) / early_share(params.bounces + direct_order);
            let light = decode(old[row * params.nodes + node]) * share;
            word = reflected(node, row, light, old[params.rows * params.nodes + node]);
        } else if row == 0u {
            atomicStore(&tally[tally_of(node) + 1u], 0u);
            atomicStore(&tally[tally_of(node) + 2u], 0u);
        }
    }
    next[node * params.rows + row] = word;
}

@compute @workgroup_size(64)
fn gather(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    // Before the first bounce only the sky gives light.
    var light = vec3(0.0);
    if params.lap > 0u || row == params.sky_row {
        light = mean_incoming(column, row, ray_count(column, params.bounce_rays));
    }

    let with_direct = light + decode(slab[direct_at(row, column)]);
    if column >= params.faces {
        slab[result_at(row, column)] = encode(with_direct);
    } else if params.lap < params.bounces {
        let node = node_at(column);
        next[node * params.rows + row] = reflected(node, row, with_direct, slab[sun_at(column)]);
    } else {
        next[node_at(column) * params.rows + row] = encode(light);
    }
}

// Half of a pass: along `u` in even laps, and along `v` in odd ones.
@compute @workgroup_size(64)
fn blur(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    let node = node_at(column);
    var sum = decode(source[node * params.rows + row]);
    for (var side = 0u; side < 2u; side++) {
        let other = slab[receiver_at(column) + 3u + 2u * (params.lap & 1u) + side];
        sum += decode(source[select(node, other, is_member(other)) * params.rows + row]);
    }
    next[node * params.rows + row] = encode(sum / 3.0);
}

@compute @workgroup_size(64)
fn total(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if is_dispatched(column) {
        let indirect = decode(source[node_at(column) * params.rows + row]);
        slab[result_at(row, column)] = encode(indirect + decode(slab[direct_at(row, column)]));
    }
}

// How much more daylight and lamplight each ray of a face carries than before, unless that is too
// little to matter. A face of negative weight is new, and has nothing to compare with.
@compute @workgroup_size(64)
fn compare(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    let node = node_at(column);
    let weight = bitcast<f32>(slab[weight_at(column)]);
    var was = vec2(brightness(sunlight(node, old[params.rows * params.nodes + node])), 0.0);
    var now = vec2(brightness(sunlight(node, slab[sun_at(column)])), 0.0);
    for (var row = 0u; row < params.rows; row++) {
        let kind = select(vec2(0.0, 1.0), vec2(1.0, 0.0), row == params.sky_row || row == params.sun_row);
        let before = brightness(decode(old[row * params.nodes + node]));
        was += kind * before;
        now += kind * mix(before, brightness(decode(slab[result_at(row, column)])), weight);
    }
    let levels = max(was, now) + 0.1 * max(was, now).yx;
    let tolerance = 0.045 * levels + 0.018 * sqrt(levels) + 0.0005;
    let matters = weight >= 0.0 && any(abs(now - was) >= 0.25 * tolerance);
    let per_ray = (now - was) * brightness(albedo_of(node)) / f32(params.bounce_rays);
    for (var kind = 0u; kind < 2u; kind++) {
        slab[change_at(kind, column)] = bitcast<u32>(select(0.0, per_ray[kind], matters));
    }
}

// Adds that change to the nodes that the rays hit, in steps of 2⁻²⁰.
@compute @workgroup_size(64)
fn scatter(id: Invocation) {
    let column = bounce_ray_of(id).x;
    if !is_dispatched(column) {
        return;
    }
    let hit = hits[hit_at(column, bounce_ray_of(id).y)];
    let node = node_of_hit(hit);
    if node >= params.nodes || is_member(node) {
        return;
    }
    for (var kind = 0u; kind < 2u; kind++) {
        let change = bitcast<f32>(slab[change_at(kind, column)]) * brightness(tint_of_hit(hit));
        if change != 0.0 {
            let steps = i32(round(clamp(change, -1.0, 1.0) * 1048576.0));
            atomicAdd(&tally[tally_of(node) + 1u + kind], bitcast<u32>(steps));
        }
    }
}
