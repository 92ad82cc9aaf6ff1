// Follows a line through the trees of the instances and their triangles, as in `level/caster.rs`. The
// loops are those of Aila and Laine, "Understanding the Efficiency of Ray Traversal on GPUs" (2009).

const LEAF = 0x80000000u;
// On the stack, these stand for the end of the walk, and for the end of an instance.
const DONE = 0xffffffffu;
const LEAVE = 0xfffffffeu;

// The length of a line with no end.
const FAR = 1e30;

// A ray that passes more panes than this brings no light.
const MAX_PANES = 64u;

// What a walk looks for.
const ANY_OPAQUE = 0u;
const NEAREST_OPAQUE = 1u;
const NEAREST_PANE = 2u;

// Each of the two trees is at most 31 deep.
var<private> stack: array<u32, 64>;

struct Line {
    origin: vec3f,
    direction: vec3f,
    length: f32,
}

fn between(origin: vec3f, end: vec3f) -> Line {
    let span = distance(origin, end);
    return Line(origin, select(vec3(0.0, 1.0, 0.0), (end - origin) / span, span > 0.0), span);
}

// Where a line crosses a triangle. With no crossing, the instance is NONE.
struct Crossing {
    distance: f32,
    instance: u32,
    // That of the triangle.
    record: u32,
    weights: vec2f,
    is_back: bool,
    is_on_edge: bool,
}

struct Walk {
    end: Crossing,
    has_met_glass: bool,
}

fn floats(record: u32, part: u32) -> vec4f {
    return bitcast<vec4f>(records[record][part]);
}

fn place_of(crossing: Crossing) -> Place {
    return Place(crossing.instance, records[crossing.record][3].w, crossing.weights);
}

// From the level's directions to those of an instance, by multiplying a row.
fn inverse_of(instance: u32) -> mat3x3f {
    return mat3x3(floats(instance, 0u).xyz, floats(instance, 1u).xyz, floats(instance, 2u).xyz);
}

// The normal of the front of a crossed triangle.
fn face_of(crossing: Crossing) -> vec3f {
    return normalize(inverse_of(crossing.instance) * floats(crossing.record, 1u).xyz);
}

// Crossings at one distance are told apart by what they cross.
fn is_before(a: Crossing, b: Crossing) -> bool {
    if a.distance != b.distance || a.instance != b.instance {
        return a.distance < b.distance || (a.distance == b.distance && a.instance < b.instance);
    }
    return place_of(a).triangle < place_of(b).triangle;
}

fn reciprocal(direction: vec3f) -> vec3f {
    return 1.0 / select(direction, vec3(1e-20), abs(direction) < vec3(1e-20));
}

// How far the line goes before it enters a box, and before it leaves it or reaches `limit`. The box
// counts as a little nearer, so that rounding never hides a hit.
fn span_in(low: vec4u, high: vec4u, origin: vec3f, inverse: vec3f, limit: f32) -> vec2f {
    let a = (bitcast<vec3f>(low.xyz) - origin) * inverse;
    let b = (bitcast<vec3f>(high.xyz) - origin) * inverse;
    let entries = min(a, b);
    let exits = max(a, b);
    let entry = max(max(entries.x, entries.y), max(entries.z, 0.0)) * (1.0 - 1e-5);
    return vec2(entry, min(min(exits.x, exits.y), min(exits.z, limit)));
}

// As `Packet::cross`, for one triangle.
fn cross_triangle(instance: u32, record: u32, origin: vec3f, direction: vec3f, span: vec2f) -> Crossing {
    let corner = floats(record, 0u);
    let normal = floats(record, 1u);
    let start = origin - corner.xyz;
    let slope = dot(direction, normal.xyz);
    let distance = -dot(start, normal.xyz) / slope;
    if !(distance > span.x && distance <= span.y) {
        return Crossing(FAR, NONE, 0u, vec2(0.0), false, false);
    }
    let point = start + direction * distance;
    let gradient = floats(record, 2u);
    let own = vec2(dot(point, gradient.xyz), dot(point, floats(record, 3u).xyz));
    let weights = vec3(own, 1.0 - own.x - own.y);
    let margins = vec3(corner.w, normal.w, gradient.w);
    let met = select(NONE, instance, all(weights >= -margins));
    return Crossing(distance, met, record, own, slope > 0.0, any(weights < 0.5 * margins));
}

// Finds what is `wanted` on a line, beyond the distance `passed`. Of two opaque surfaces that lie back
// to back, the nearest is the one that faces the line.
fn walk(line: Line, wanted: u32, passed: f32) -> Walk {
    var front = Crossing(FAR, NONE, 0u, vec2(0.0), false, false);
    var back = front;
    var has_met_glass = false;
    let far = abs(line.origin);
    let thickness = TWIN_GAP + 4e-6 * max(far.x, max(far.y, far.z));
    var limit = line.length;
    var origin = line.origin;
    var direction = line.direction;
    var inverse = reciprocal(direction);
    var instance = NONE;
    var child = params.root;
    var top = 0u;
    stack[0] = DONE;
    loop {
        // The inner loop only descends, so that threads which have found a leaf wait together.
        while child < LEAF {
            let node = records[child];
            let a = span_in(node[0], node[1], origin, inverse, limit);
            let b = span_in(node[2], node[3], origin, inverse, limit);
            let meets = vec2(a.x <= a.y, b.x <= b.y);
            let is_first = meets.x & (!meets.y | (a.x <= b.x));
            child = select(node[2].w, node[0].w, is_first);
            if all(meets) {
                top++;
                stack[top] = select(node[0].w, node[2].w, is_first);
            } else if !any(meets) {
                child = stack[top];
                top--;
            }
        }
        if child == DONE {
            break;
        }
        // A leaf names a record, above a bit that says whether the next one belongs to it too.
        let first = (child & ~LEAF) >> 1u;
        if child == LEAVE {
            instance = NONE;
            origin = line.origin;
            direction = line.direction;
            inverse = reciprocal(direction);
        } else if instance == NONE {
            // Distances stay those of the level, since the direction is scaled with the mesh.
            instance = first;
            let translation = vec3(floats(first, 0u).w, floats(first, 1u).w, floats(first, 2u).w);
            origin = (origin - translation) * inverse_of(first);
            direction = direction * inverse_of(first);
            inverse = reciprocal(direction);
            top++;
            stack[top] = LEAVE;
            child = records[first][3].x;
            continue;
        } else {
            for (var record = first; record <= first + (child & 1u); record++) {
                let crossing = cross_triangle(instance, record, origin, direction, vec2(passed, limit));
                if crossing.instance == NONE {
                    continue;
                }
                var fate = STOPPED;
                if records[instance][3].y == 0u {
                    fate = passage_at(place_of(crossing)).fate;
                }
                has_met_glass |= fate == TINTED;
                if fate != select(STOPPED, TINTED, wanted == NEAREST_PANE) {
                    continue;
                }
                if wanted == ANY_OPAQUE {
                    return Walk(crossing, false);
                }
                if wanted == NEAREST_OPAQUE && crossing.is_back {
                    limit = min(limit, crossing.distance * (1.0 + 1e-4) + thickness);
                    if is_before(crossing, back) {
                        back = crossing;
                    }
                } else if is_before(crossing, front) {
                    limit = crossing.distance;
                    front = crossing;
                }
            }
        }
        child = stack[top];
        top--;
    }
    if back.distance < front.distance {
        let is_close = front.instance != NONE && front.distance <= back.distance * (1.0 + 1e-4) + thickness;
        if !(is_close && dot(face_of(front), face_of(back)) < -0.9999) {
            return Walk(back, has_met_glass);
        }
    }
    return Walk(front, has_met_glass);
}

// The tint of all glass on a line. Panes are rare, so each is found by a walk of its own.
fn tint_along(line: Line) -> vec3f {
    var tint = vec3(1.0);
    var passed = 0.0;
    for (var panes = 0u; panes <= MAX_PANES; panes++) {
        let pane = walk(line, NEAREST_PANE, passed).end;
        if pane.instance == NONE {
            return tint;
        }
        tint *= passage_at(place_of(pane)).tint;
        // Triangles overlap at their edges, and must tint only once there.
        passed = pane.distance + bitcast<f32>(instance_word(pane.instance, INSTANCE_GAP));
    }
    return vec3(0.0);
}

fn transmittance(line: Line) -> vec3f {
    let found = walk(line, ANY_OPAQUE, 0.0);
    if found.has_met_glass {
        return tint_along(line);
    }
    return vec3(f32(found.end.instance == NONE));
}

struct Sight {
    end: Crossing,
    tint: vec3f,
}

// The surface whose light comes along a line, and the tint of the glass before it.
fn follow(first: Line) -> Sight {
    var line = first;
    var found: Walk;
    // The edge of a floor may belong to the room beyond a wall, so a ray that ends there is turned.
    for (var tries = 0u; ; tries++) {
        found = walk(line, NEAREST_OPAQUE, 0.0);
        if !found.end.is_on_edge || tries == 1u {
            break;
        }
        line.direction = normalize(line.direction + vec3(0.53, 0.31, -0.71) * RETRY_ANGLE);
    }
    if !found.has_met_glass {
        return Sight(found.end, vec3(1.0));
    }
    // Glass that lies on the surface itself is not passed.
    line.length = min(line.length, found.end.distance * (1.0 - 1e-6));
    return Sight(found.end, tint_along(line));
}
