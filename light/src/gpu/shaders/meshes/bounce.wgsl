// Bounces, the last gather and smoothing, as in `solving/`. These kernels know no geometry.

// The light that a point's rays bring, and its variance, from the sums of each one's light and squared brightness.
fn estimate(sums: vec4f, column: u32) -> vec4f {
    let rays = f32(max(budget_of(point_of(column), params.rays), 1u));
    let mean = sums / rays;
    return vec4(mean.rgb, max(mean.w - brightness(mean.rgb) * brightness(mean.rgb), 0.0) / rays);
}

fn add_light(at: u32, light: vec3f) {
    slab[at] = encode(decode(slab[at]) + light);
}

fn add_estimate(row: u32, column: u32, light: vec4f) {
    add_light(group_at(ARRIVED, row, column), light.rgb);
    add_float(group_at(VARIANCE, row, column), light.w);
}

@compute @workgroup_size(64)
fn sum_glows(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    var sums = vec4(0.0);
    for (var ray = 0u; ray < params.rays; ray++) {
        let glow = samples[hit_at(column, ray)];
        let light = PI * decode(select(0u, glow.x, glow.y == row));
        sums += vec4(light, brightness(light) * brightness(light));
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
        light = min(light, decode(slab[light_at(row, side)]) * (1.0 + 0.5 / point_of(side).weight));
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
    var sums = vec4(0.0);
    for (var ray = 0u; ray < params.rays; ray += 2u) {
        let pair = mat2x3(incoming(column, ray, row), incoming(column, ray + 1u, row));
        let levels = vec2(brightness(pair[0]), brightness(pair[1]));
        sums += vec4(pair[0] + pair[1], dot(levels, levels));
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
        let variance = bitcast<f32>(slab[group_at(VARIANCE, params.lap, column)]);
        store_noisy_light(slab[own_at(NUMBER, column)], vec4(decode(slab[group_at(ARRIVED, params.lap, column)]), variance));
    }
}

// As `smooth::denoise`: along the rows in even laps, and along the columns in odd ones.
@compute @workgroup_size(64)
fn denoise(id: Invocation) {
    let number = params.first + thread_of(id);
    if !is_dispatched(number) {
        return;
    }
    let at = 2u * ((params.lap & 1u) * params.columns + number);
    let own = noisy_light(number);
    let blurred = (own + noisy_light(links[at]) + noisy_light(links[at + 1u])) / 3.0;
    let change = blurred - own;
    let size = brightness(abs(change.rgb));
    let level = brightness(blurred.rgb) * INVISIBLE;
    let weight = select(0.0, (blurred.w - level * level) / (blurred.w + size * size), blurred.w - level * level > 1e-37);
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
