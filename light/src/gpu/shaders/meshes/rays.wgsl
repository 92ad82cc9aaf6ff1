// Points, and their rays over the hemisphere, as in `tracing/point.rs` and `tracing/hemisphere.rs`.

// A slab has a column for each point. Its rows are the light of each group, and then these.
const SUN_SHARE = 0u;
const SUN_TINT = 1u;
const INDIRECT_MOMENT = 2u;
const DIRECT_MOMENT = 6u;
// Its number among the points of all slabs.
const NUMBER = 10u;
const OWN_ROWS = 11u;

// Then each group has all light that has been summed so far, the error of that, and the light that
// comes straight from emitters and from the sun.
const ARRIVED = 0u;
const ERROR = 1u;
const UNBOUNCED = 2u;

// After the rows, each point has a record: a `Point`, and then these.
const ALBEDO = 22u;
const TARGET = 23u;
const FAR_SIDES = 24u;
const LAMP_LIST = 25u;
const POINT_WORDS = 26u;

fn light_at(row: u32, column: u32) -> u32 {
    return row * params.columns + column;
}

fn own_at(word: u32, column: u32) -> u32 {
    return light_at(params.rows + word, column);
}

fn group_at(word: u32, row: u32, column: u32) -> u32 {
    return own_at(OWN_ROWS + 3u * row + word, column);
}

fn point_at(column: u32) -> u32 {
    return group_at(0u, params.rows, POINT_WORDS * column);
}

fn slab_vec3(at: u32) -> vec3f {
    return bitcast<vec3f>(vec3(slab[at], slab[at + 1u], slab[at + 2u]));
}

fn add_float(at: u32, value: f32) {
    slab[at] = bitcast<u32>(bitcast<f32>(slab[at]) + value);
}

fn add_moment(word: u32, column: u32, moment: vec4f) {
    for (var part = 0u; part < 4u; part++) {
        add_float(own_at(word + part, column), moment[part]);
    }
}

struct Point {
    position: vec3f,
    normal: vec3f,
    flags: u32,
    face: vec3f,
    weight: f32,
    steps: mat2x3f,
    shift: vec2u,
    arms: vec2u,
}

fn point_of(column: u32) -> Point {
    let at = point_at(column);
    return Point(
        slab_vec3(at),
        slab_vec3(at + 4u),
        slab[at + 7u],
        slab_vec3(at + 8u),
        bitcast<f32>(slab[at + 11u]),
        mat2x3(slab_vec3(at + 12u), slab_vec3(at + 15u)),
        vec2(slab[at + 18u], slab[at + 19u]),
        vec2(slab[at + 20u], slab[at + 21u]),
    );
}

fn origin_of(point: Point, nth: u32) -> vec3f {
    let arm = nth & 7u;
    let clear = (select(point.arms.x, point.arms.y, arm >= 4u) >> (8u * (arm & 3u))) & 255u;
    let offset = ARMS[arm] * (f32(clear) / 255.0);
    return point.position + point.steps[0] * offset.x + point.steps[1] * offset.y;
}

// How many of `rays` a point sends.
fn budget_of(point: Point, rays: u32) -> u32 {
    return select(select(rays, rays / 4u, (point.flags & SHUT_IN) != 0u), 0u, (point.flags & BURIED) != 0u);
}

// The rays for bounces are every fourth of the pattern, from this one on.
fn first_of(point: Point) -> u32 {
    return (point.shift.x + point.shift.y) >> 30u;
}

// Which quarter of a point's rays the `nth` of the pattern is in. The first is that for bounces.
fn quarter_of(point: Point, nth: u32) -> u32 {
    return (nth - first_of(point)) & 3u;
}

// As `Fan::aim`, for the `nth` ray of the pattern.
fn fan_direction(point: Point, nth: u32) -> vec3f {
    let n = point.normal;
    let along = point.steps[0] - n * dot(n, point.steps[0]);
    let side = select(1.0, -1.0, bitcast<i32>(n.z) < 0);
    let any_axis = vec3(1.0, 0.0, -side * n.x) - vec3(n.xy, 0.0) * (side * n.x / (side + n.z));
    let u = select(any_axis, normalize(along), dot(along, along) > 0.0);
    let own = lift(params.pattern, point.shift, nth);
    let direction = u * own.y + cross(n, u) * own.z + n * own.x;
    return direction - point.face * (2.0 * min(dot(direction, point.face), 0.0));
}

// The emitted light that a ray has found and that shadow rays do not count, and its row.
fn glow_of(point: Point, direction: vec3f, sight: Sight) -> vec2u {
    let end = sight.end;
    if end.instance == NONE || end.is_on_edge || instance_word(end.instance, INSTANCE_EMITS) == 0u {
        return vec2(0u);
    }
    let place = place_of(end);
    let material = material_of(place);
    let row = scene[material + MATERIAL_ROW];
    if row == NO_ROW || (end.is_back && !is_double_sided(material)) || is_clear(place, material) {
        return vec2(0u);
    }
    let geometry = abs(dot(direction, point.normal) * dot(direction, face_of(end))) / (end.distance * end.distance);
    let share = 1.0 - share_of_shadow_rays(piece_area(place), geometry);
    return vec2(encode(emission_at(place, material) * sight.tint * share), row);
}

fn fan_line(point: Point, nth: u32, length: f32) -> Line {
    return Line(origin_of(point, nth / 4u + 2u * quarter_of(point, nth)), fan_direction(point, nth), length);
}

fn is_sent(point: Point, nth: u32) -> bool {
    return quarter_of(point, nth) < budget_of(point, 4u);
}

// Bounces start from the glows of all rays. Those are near, so short rays find them.
@compute @workgroup_size(64)
fn glow_rays(id: Invocation) {
    let column = ray_of(id, params.rays).x;
    let nth = ray_of(id, params.rays).y;
    if !is_dispatched(column) {
        return;
    }
    let point = point_of(column);
    var glow = vec2(0u);
    if is_sent(point, nth) {
        let line = fan_line(point, nth, params.glow_reach);
        glow = glow_of(point, line.direction, follow(line));
    }
    samples[hit_at(column, nth)] = glow;
}

// Traces the rays for bounces, or else all rays. Those go in the order of the pattern, so that the rays
// of neighbouring points run side by side.
@compute @workgroup_size(64)
fn bounce_rays(id: Invocation) {
    let column = ray_of(id, params.rays).x;
    let ray = ray_of(id, params.rays).y;
    if !is_dispatched(column) {
        return;
    }
    let point = point_of(column);
    let nth = select(ray, 4u * ray + first_of(point), params.rays < params.bounce_rays);
    var hit = 0u;
    if is_sent(point, nth) {
        let line = fan_line(point, nth, FAR);
        let dither = unit(scramble(point.shift.x) + nth * R2.x);
        let sight = follow(line);
        var node = 0u;
        if sight.end.instance == NONE {
            node = sky_target(line.direction);
        } else if !sight.end.is_on_edge {
            node = target_at(place_of(sight.end), sight.end.is_back);
        }
        hit = hit_of(node, sight.tint, dither);
    }
    hits[hit_at(column, ray)] = hit;
}
