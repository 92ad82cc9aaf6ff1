// Shadow rays, as in `sources/` and `tracing/direct.rs`. Each point has a slot in `samples` for each ray
// that it might send: to lamps, to emissive triangles, to the bright sky and to the sun.
// `params.shadow_ends` says where the slots of each kind end.

// The words of a lamp.
const LAMP_POSITION = 0u;
const LAMP_DIRECTION = 3u;
const LAMP_INTENSITY = 6u;
const LAMP_INVERSE_RANGE = 9u;
const LAMP_RADIUS = 10u;
const LAMP_COS_OUTER = 11u;
const LAMP_CONE_SCALE = 12u;
const LAMP_SHAPE = 13u;
const LAMP_ROW = 14u;
const LAMP_WORDS = 15u;

const DIRECTIONAL = 0u;
const SPOT = 2u;

// The words of a piece of an emissive triangle.
const PIECE_CORNERS = 0u;
const PIECE_WEIGHTS = 9u;
const PIECE_NORMAL = 15u;
const PIECE_AREA = 18u;
const PIECE_INSTANCE = 19u;
const PIECE_TRIANGLE = 20u;
const PIECE_WORDS = 21u;

// The words of a `BrightTexel`.
const BRIGHT_IRRADIANCE = 9u;
const BRIGHT_CUMULATIVE = 12u;
const BRIGHT_WORDS = 13u;

const LEAST_NORMAL = 1.1754944e-38;

// A sample's second word has the direction of its ray in three bytes, and then its row and this.
const IS_RANDOM = 0x80000000u;

struct ShadowRay {
    line: Line,
    irradiance: vec3f,
    row: u32,
    is_random: bool,
}

fn no_ray() -> ShadowRay {
    return ShadowRay(Line(), vec3(0.0), NO_ROW, false);
}

// The cosine of light from `direction`, or 0 if that is behind the surface.
fn cosine_at(point: Point, direction: vec3f) -> f32 {
    return select(max(dot(direction, point.normal), 0.0), 0.0, dot(direction, point.face) < 0.0);
}

fn weight_of_pick(expected: f32, count: u32) -> f32 {
    return 1.0 / select(expected, f32(count), expected >= 1.0);
}

fn lamp_at(number: u32) -> u32 {
    return params.lamps + LAMP_WORDS * number;
}

fn line_to_lamp(lamp: u32, origin: vec3f) -> Line {
    if scene[lamp + LAMP_SHAPE] == DIRECTIONAL {
        return Line(origin, -scene_vec3(lamp + LAMP_DIRECTION), FAR);
    }
    return between(origin, scene_vec3(lamp + LAMP_POSITION));
}

// The share of a lamp's intensity that would arrive at a point.
fn lamp_share(lamp: u32, point: Point) -> f32 {
    let line = line_to_lamp(lamp, point.position);
    var share = cosine_at(point, line.direction);
    if scene[lamp + LAMP_SHAPE] != DIRECTIONAL {
        let span = max(line.length, 0.01);
        let reached = min(span * scene_f32(lamp + LAMP_INVERSE_RANGE), 1.0);
        share *= (1.0 - reached * reached * reached * reached) / (span * span);
    }
    if scene[lamp + LAMP_SHAPE] == SPOT {
        let cosine = -dot(line.direction, scene_vec3(lamp + LAMP_DIRECTION));
        let cone = saturate((cosine - scene_f32(lamp + LAMP_COS_OUTER)) * scene_f32(lamp + LAMP_CONE_SCALE));
        share *= cone * cone;
    }
    return share;
}

fn lamp_weight(lamp: u32, share: f32) -> f32 {
    return sqrt(share * brightness(scene_vec3(lamp + LAMP_INTENSITY)));
}

// As `LampPicker::aim`. Each ray's slot gets its share of the lamp's intensity, and then the lamp above
// the ray's origin and whether it is random.
@compute @workgroup_size(64)
fn aim_at_lamps(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    let point = point_of(column);
    let budget = 2u * budget_of(point, params.shadow_rays);
    let list = slab[point_at(column) + LAMP_LIST];
    let lamps = select(0u, slab[list], budget > 0u);
    var sum = 0.0;
    var shining = 0.0;
    for (var nth = 0u; nth < lamps; nth++) {
        let lamp = lamp_at(slab[list + 1u + nth]);
        let weight = lamp_weight(lamp, lamp_share(lamp, point));
        sum += weight;
        shining += f32(weight > 0.0);
    }
    // A third of the rays is shared out evenly.
    let even = 0.5 * sum / max(shining, 1.0);
    let stride = 1.5 * sum / f32(max(budget, 1u));
    var passed = unit(point.shift.x) * stride;
    var picked = 0u;
    var slot = 0u;
    for (var nth = 0u; nth < lamps && stride >= LEAST_NORMAL; nth++) {
        let number = slab[list + 1u + nth];
        let share = lamp_share(lamp_at(number), point);
        let own = lamp_weight(lamp_at(number), share);
        let weight = select(0.0, own + even, own > 0.0);
        passed += weight;
        let end = select(min(u32(passed / stride), budget), budget, nth + 1u == lamps);
        let count = select(0u, min(end - picked, 8u), weight > 0.0);
        let expected = weight / stride;
        for (var ray = 0u; ray < count; ray++) {
            let origin = ((point.shift.y >> 29u) + nth + 3u * ray) & 7u;
            let pick = (number << 4u) | (origin << 1u) | u32(expected < 1.0);
            samples[hit_at(column, slot)] = vec2(bitcast<u32>(share * weight_of_pick(expected, count)), pick);
            slot++;
        }
        picked = end;
    }
    for (; slot < params.shadow_ends.x; slot++) {
        samples[hit_at(column, slot)] = vec2(0u, NONE);
    }
}

fn lamp_ray(point: Point, pick: vec2u) -> ShadowRay {
    if pick.y == NONE {
        return no_ray();
    }
    let lamp = lamp_at(pick.y >> 4u);
    var line = line_to_lamp(lamp, origin_of(point, pick.y >> 1u));
    // A lamp that is placed exactly on a wall must not be hidden by it.
    line.length = max(line.length * (1.0 - 1e-5) - scene_f32(lamp + LAMP_RADIUS), 0.0);
    let irradiance = scene_vec3(lamp + LAMP_INTENSITY) * bitcast<f32>(pick.x);
    return ShadowRay(line, irradiance, scene[lamp + LAMP_ROW], (pick.y & 1u) != 0u);
}

// As `Cluster::importance`.
fn importance(cluster: u32, point: Point) -> f32 {
    let centre = floats(params.clusters + cluster, 0u);
    let half_size = floats(params.clusters + cluster, 1u);
    let normal = floats(params.clusters + cluster, 2u);
    let towards = centre.xyz - point.position;
    let squared = dot(towards, towards);
    let above = mean_height_above(dot(towards, point.normal), dot(half_size.xyz, abs(point.normal)));
    let facing = mean_height_above(-dot(towards, normal.xyz), normal.w * sqrt(squared) + half_size.w);
    let softened = squared + 0.25 * dot(half_size.xyz, half_size.xyz);
    return centre.w * (above / softened) * (facing / softened);
}

fn share_of_shadow_rays(area: f32, geometry: f32) -> f32 {
    return saturate((1.0 - area * geometry / PI) / 0.75);
}

// The area of each piece of an emissive triangle, or 0 if it has none. Pieces are sorted by their
// instance and then by their triangle.
fn piece_area(place: Place) -> f32 {
    var low = 0u;
    var high = params.piece_count;
    while low < high {
        let middle = (low + high) / 2u;
        let piece = params.pieces + PIECE_WORDS * middle;
        let instance = scene[piece + PIECE_INSTANCE];
        let triangle = scene[piece + PIECE_TRIANGLE];
        if instance == place.instance && triangle == place.triangle {
            return scene_f32(piece + PIECE_AREA);
        }
        if instance < place.instance || (instance == place.instance && triangle < place.triangle) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return 0.0;
}

// As `EmitterTree::descend`, but only along the way of one ray.
fn emitter_ray(point: Point, ray: u32) -> ShadowRay {
    var count = budget_of(point, params.shadow_rays);
    if ray >= count {
        return no_ray();
    }
    var nth = ray;
    var expected = f32(count);
    var offset = unit(point.shift.x);
    var cluster = 0u;
    loop {
        let second = records[params.clusters + cluster][3].x;
        if second == 0u {
            break;
        }
        let both = vec2(importance(cluster + 1u, point), importance(second, point));
        if !(both.x + both.y >= LEAST_NORMAL) {
            return no_ray();
        }
        let share = select(1.0, both.x / (both.x + both.y), both.y > 0.0);
        let before = expected * share - offset;
        let own = select(count, select(0u, min(u32(before) + 1u, count), before > 0.0), share < 1.0);
        if nth < own {
            cluster++;
            expected *= share;
            count = own;
        } else {
            cluster = second;
            expected *= 1.0 - share;
            offset = max(f32(own) - before, 0.0);
            count -= own;
            nth -= own;
        }
    }

    // Choose a point of the piece, off its edges.
    let number = records[params.clusters + cluster][3].y;
    let piece = params.pieces + PIECE_WORDS * number;
    let shift = point.shift.y + number * R2.x;
    let square = vec2(unit(shift + nth * R2.x), unit(shift * 0x2545f491u + nth * R2.y));
    let weights = 0.001 + 0.997 * select(square, 1.0 - square, square.x + square.y > 1.0);
    let corner = scene_vec3(piece + PIECE_CORNERS);
    let end = corner + (scene_vec3(piece + PIECE_CORNERS + 3u) - corner) * weights.x
        + (scene_vec3(piece + PIECE_CORNERS + 6u) - corner) * weights.y;
    let line = between(origin_of(point, 3u * nth + (shift >> 13u)), end);

    let in_triangle = mix_vec2(piece + PIECE_WEIGHTS + vec3(0u, 2u, 4u), weights);
    let place = Place(scene[piece + PIECE_INSTANCE], scene[piece + PIECE_TRIANGLE], in_triangle);
    let material = material_of(place);
    let area = scene_f32(piece + PIECE_AREA);
    let cosines = cosine_at(point, line.direction) * -dot(line.direction, scene_vec3(piece + PIECE_NORMAL));
    let geometry = cosines / (line.length * line.length);
    let counted = select(geometry * share_of_shadow_rays(area, geometry), min(geometry, PI / area), is_clear(place, material));
    if !(expected >= LEAST_NORMAL && cosines > 0.0 && counted > 0.0) {
        return no_ray();
    }
    let irradiance = emission_at(place, material) * (counted * area * weight_of_pick(expected, count));
    return ShadowRay(line, irradiance, scene[material + MATERIAL_ROW], true);
}

// As `Sky::aim`.
fn sky_ray(point: Point, nth: u32) -> ShadowRay {
    let count = budget_of(point, params.shadow_rays) / 2u;
    if nth >= count {
        return no_ray();
    }
    let pick = (f32(nth) + unit(point.shift.x)) / f32(count);
    var low = 0u;
    var high = params.bright_count - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if scene_f32(params.bright + BRIGHT_WORDS * middle + BRIGHT_CUMULATIVE) <= pick {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    let texel = params.bright + BRIGHT_WORDS * low;
    let right = scene_vec3(texel + 3u) * unit(point.shift.y + nth * R2.x);
    let down = scene_vec3(texel + 6u) * unit(point.shift.y + nth * R2.y);
    let line = Line(origin_of(point, 3u * nth), normalize(scene_vec3(texel) + right + down), FAR);
    let share = cosine_at(point, line.direction) / f32(count);
    return ShadowRay(line, scene_vec3(texel + BRIGHT_IRRADIANCE) * share, select(NO_ROW, params.sky_row, share > 0.0), true);
}

// A cube sends one ray to the sun, whichever way its side faces.
fn sun_ray_count(point: Point) -> u32 {
    let count = select(8u * u32(dot(params.sun_towards, point.face) > 0.0), 1u, all(point.face == vec3(0.0)));
    return min(count * u32((point.flags & BURIED) == 0u), params.shadow_ends.w - params.shadow_ends.z);
}

@compute @workgroup_size(64)
fn shadow_rays(id: Invocation) {
    let ends = params.shadow_ends;
    let column = ray_of(id, ends.w).x;
    let slot = ray_of(id, ends.w).y;
    if !is_dispatched(column) {
        return;
    }
    let point = point_of(column);
    var ray = no_ray();
    if slot < ends.x {
        ray = lamp_ray(point, samples[hit_at(column, slot)]);
    } else if slot < ends.y {
        ray = emitter_ray(point, slot - ends.x);
    } else if slot < ends.z {
        ray = sky_ray(point, slot - ends.y);
    } else if slot - ends.z < sun_ray_count(point) {
        ray = ShadowRay(Line(origin_of(point, slot - ends.z), params.sun_towards, FAR), vec3(1.0), 0u, false);
    }
    var arriving = 0u;
    if ray.row != NO_ROW {
        arriving = encode(ray.irradiance * transmittance(ray.line));
    }
    let described = pack4x8snorm(vec4(ray.line.direction, 0.0)) | (ray.row << 24u) | select(0u, IS_RANDOM, ray.is_random);
    samples[hit_at(column, slot)] = vec2(arriving, described);
}

// Sums what belongs to no group: the sun's share, and the direction of all direct light.
@compute @workgroup_size(64)
fn sum_sunlight(id: Invocation) {
    let column = params.first + thread_of(id);
    if !is_dispatched(column) {
        return;
    }
    var moment = vec4(0.0);
    for (var slot = 0u; slot < params.shadow_ends.z; slot++) {
        let found = samples[hit_at(column, slot)];
        moment += vec4(unpack4x8snorm(found.y).xyz, 1.0) * brightness(decode(found.x));
    }
    add_moment(DIRECT_MOMENT, column, moment);

    let count = sun_ray_count(point_of(column));
    var sum = vec4(0.0);
    for (var nth = 0u; nth < count; nth++) {
        let tint = samples[hit_at(column, params.shadow_ends.z + nth)].x;
        sum += vec4(decode(tint), f32(tint != 0u));
    }
    slab[own_at(SUN_SHARE, column)] = pack4x8unorm(vec4(sum.rgb / f32(max(count, 1u)), 0.0));
    slab[own_at(SUN_TINT, column)] = pack4x8unorm(vec4(sum.rgb / max(sum.w, 1.0), 0.0));
}

@compute @workgroup_size(64)
fn sum_direct(id: Invocation) {
    let column = row_of(id).x;
    let row = row_of(id).y;
    if !is_dispatched(column) {
        return;
    }
    var light = vec3(0.0);
    var error = 0.0;
    var random = 0u;
    for (var slot = 0u; slot < params.shadow_ends.z; slot++) {
        let found = samples[hit_at(column, slot)];
        if (found.y & ~IS_RANDOM) >> 24u == row {
            light += decode(found.x);
            if found.y >= IS_RANDOM {
                error += brightness(decode(found.x)) * select(1.0, -1.0, (countOneBits(random) & 1u) != 0u);
                random++;
            }
        }
    }
    slab[group_at(ARRIVED, row, column)] = encode(light);
    slab[group_at(ERROR, row, column)] = bitcast<u32>(error);
    if row == params.sun_row {
        let cosine = max(dot(point_of(column).normal, params.sun_towards), 0.0);
        light += params.sun_color * unpack4x8unorm(slab[own_at(SUN_SHARE, column)]).rgb * cosine;
    }
    slab[group_at(UNBOUNCED, row, column)] = encode(light);
}
