// Bounces, the last gather and smoothing, as in `solving/`. These kernels know no geometry.

// As `Part::mean`: the mean over a point's rays and its error, from the sums over every fourth ray.
fn estimate(sums: mat4x3f, column: u32) -> vec4f {
    let point = point_of(column);
    let mean = sums * vec4(1.0) / f32(max(budget_of(point, params.rays), 1u));
    let first = brightness(sums[first_of(point)]) / f32(params.rays / 4u);
    let error = select((first - brightness(mean)) / sqrt(3.0), SHUT_IN_ERROR * first, (point.flags & SHUT_IN) != 0u);
    return vec4(mean, error);
}

fn add_light(at: u32, light: vec3f) {
    slab[at] = encode(decode(slab[at]) + light);
}

fn add_estimate(row: u32, column: u32, light: vec4f) {
    add_light(group_at(ARRIVED, row, column), light.rgb);
    add_float(group_at(ERROR, row, column), light.w);
}

fn glow_at(column: u32, ray: u32, row: u32) -> vec3f {
    let glow = samples[hit_at(column, ray)];
    return PI * decode(select(0u, glow.x, glow.y == row));
}

@compute @workgroup_size(64)
fn sum_glows(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    var sums = mat4x3f();
    for (var ray = 0u; ray < params.rays; ray += 4u) {
        sums += mat4x3(glow_at(column, ray, row), glow_at(column, ray + 1u, row), glow_at(column, ray + 2u, row), glow_at(column, ray + 3u, row));
    }
    add_estimate(row, column, estimate(sums, column));
    add_light(group_at(UNBOUNCED, row, column), estimate(sums, column).rgb);
}

@compute @workgroup_size(64)
fn sum_bounce(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if is_dispatched(column) {
        let unbounced = decode(slab[group_at(UNBOUNCED, row, column)]);
        slab[light_at(row, column)] = encode(unbounced + mean_incoming(column, row, params.rays));
    }
}

// Each texel reflects its light, but no more than is fit to show on its far sides.
@compute @workgroup_size(64)
fn reflect_light(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) || slab[point_at(column) + TARGET] == 0u {
        return;
    }
    var light = decode(slab[light_at(row, column)]);
    // How many columns on its first far side is, above how many it has.
    let sides = slab[point_at(column) + FAR_SIDES];
    for (var nth = 0u; nth < (sides & 255u); nth++) {
        let side = column + (sides >> 8u) + nth;
        let weight = point_of(side).weight;
        if weight > HIT_WEIGHT {
            light = min(light, decode(slab[light_at(row, side)]) * (1.0 + 0.5 / weight));
        }
    }
    let node = slab[point_at(column) + TARGET];
    next[node * params.rows + row] = encode(light * decode(slab[point_at(column) + ALBEDO]));
}

// The brightness that leaves each target in all groups together.
@compute @workgroup_size(64)
fn sum_groups(id: Invocation) {
    let node = params.first + thread_of(id);
    if is_dispatched(node) {
        var sum = 0.0;
        for (var row = 0u; row < params.rows; row++) {
            sum += brightness(decode(source[node * params.rows + row]));
        }
        next[node] = bitcast<u32>(sum);
    }
}

@compute @workgroup_size(64)
fn receive(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    var sums = mat4x3f();
    for (var ray = 0u; ray < params.rays; ray += 4u) {
        sums += mat4x3(incoming(column, ray, row), incoming(column, ray + 1u, row), incoming(column, ray + 2u, row), incoming(column, ray + 3u, row));
    }
    add_estimate(row, column, estimate(sums, column));
}

// As `Part::moments`. The kernel runs for the glows, and again for the hits, when `next` holds what
// `sum_groups` gave.
@compute @workgroup_size(64)
fn sum_moments(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    let point = point_of(column);
    var moment = vec4(0.0);
    for (var ray = 0u; ray < params.rays; ray++) {
        var level: f32;
        if params.glow_reach > 0.0 {
            level = PI * brightness(decode(samples[hit_at(column, ray)].x));
        } else {
            let hit = hits[hit_at(column, ray)];
            level = bitcast<f32>(next[node_of_hit(hit)]) * brightness(tint_of_hit(hit));
        }
        if level > 0.0 {
            moment += vec4(fan_direction(point, ray), 1.0) * level;
        }
    }
    add_moment(INDIRECT_MOMENT, column, moment / f32(max(budget_of(point, params.rays), 1u)));
}

// Smoothing takes one row at a time, which is `params.lap` for the kernels that copy it. The two tables
// then hold a colour and its variance for each point of the level.
fn noisy_light(number: u32) -> vec4f {
    let at = 4u * number;
    return bitcast<vec4f>(vec4(source[at], source[at + 1u], source[at + 2u], source[at + 3u]));
}

fn store_noisy_light(number: u32, light: vec4f) {
    for (var part = 0u; part < 4u; part++) {
        next[4u * number + part] = bitcast<u32>(light[part]);
    }
}

@compute @workgroup_size(64)
fn load_row(id: Invocation) {
    let column = params.first + thread_of(id);
    if is_dispatched(column) {
        let error = bitcast<f32>(slab[group_at(ERROR, params.lap, column)]);
        store_noisy_light(slab[own_at(NUMBER, column)], vec4(decode(slab[group_at(ARRIVED, params.lap, column)]), error * error));
    }
}

// The mean of a point and its two neighbours: in its row in even laps, and in its column in odd ones.
fn mean_around(number: u32) -> vec4f {
    let at = 2u * ((params.lap & 1u) * params.columns + number);
    return (noisy_light(number) + noisy_light(links[at]) + noisy_light(links[at + 1u])) / 3.0;
}

@compute @workgroup_size(64)
fn blur_variance(id: Invocation) {
    let number = params.first + thread_of(id);
    if is_dispatched(number) {
        store_noisy_light(number, vec4(noisy_light(number).rgb, mean_around(number).w));
    }
}

// As `smooth::denoise`.
@compute @workgroup_size(64)
fn denoise(id: Invocation) {
    let number = params.first + thread_of(id);
    if !is_dispatched(number) {
        return;
    }
    let own = noisy_light(number);
    let blurred = mean_around(number);
    let change = blurred - own;
    let size = brightness(abs(change.rgb));
    let level = brightness(blurred.rgb) * INVISIBLE;
    let visible = blurred.w - level * level;
    let weight = select(0.0, visible / (blurred.w + size * size), visible > LEAST_NORMAL);
    let light = own + change * weight;
    store_noisy_light(number, vec4(light.rgb, light.w * (1.0 - weight * params.removed)));
}

@compute @workgroup_size(64)
fn store_row(id: Invocation) {
    let column = params.first + thread_of(id);
    if is_dispatched(column) {
        slab[light_at(params.lap, column)] = encode(noisy_light(slab[own_at(NUMBER, column)]).rgb);
    }
}
