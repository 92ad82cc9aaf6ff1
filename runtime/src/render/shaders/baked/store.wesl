// Reads the buffer that holds the summed pages of all bakes. See geometry/baked/store.rs.
//
// It starts with two items each for the lamps and for the probes in view: how many words a cluster's mask has, the
// word at which the masks start, and the item at which the records start.

import package::light::direct::cluster_bins;

@group(1) @binding(3) var<storage> baked: array<vec2u>;

const LAMPS = 0u;
const PROBES = 2u;

struct Texel {
    light: vec3f,
    // Towards where the light comes from, in the scene's space.
    direction: vec3f,
    // What glass lets through of the sun, and the share of it that nothing opaque hides.
    sun: vec4f,
}

fn luminance(light: vec3f) -> f32 {
    return dot(light, vec3f(0.2126, 0.7152, 0.0722));
}

fn stored_word(word: u32) -> u32 {
    return baked[word / 2u][word & 1u];
}

// A record is made of vectors of three floats and a word.
fn stored_vector(record: u32, number: u32) -> vec3f {
    let at = record + number * 2u;
    return bitcast<vec3f>(vec3u(baked[at], baked[at + 1u].x));
}

fn stored_tail(record: u32, number: u32) -> u32 {
    return baked[record + number * 2u + 1u].y;
}

fn stored_matrix(record: u32, first: u32) -> mat3x3f {
    return mat3x3f(stored_vector(record, first), stored_vector(record, first + 1u), stored_vector(record, first + 2u));
}

// One word of the lamps or the probes that may reach a fragment.
fn cluster_word(kind: u32, position: vec3f, pixel: vec2f, word: u32) -> u32 {
    let at = baked[kind].y + cluster_bins(position, pixel) * baked[kind].x + word;
    return stored_word(at.x) & stored_word(at.y) & stored_word(at.z);
}

fn add_texel(sum: Texel, at: u32, weight: f32) -> Texel {
    let words = baked[at];
    let mantissas = vec3f((vec3u(words.x) >> vec3u(0u, 9u, 18u)) & vec3u(511u));
    let scale = bitcast<f32>(((words.x >> 27u) + 127u - 24u) << 23u);
    let direction = vec3f((vec3u(words.y) >> vec3u(0u, 4u, 8u)) & vec3u(15u)) - 7.0;
    let sun = vec4f((vec4u(words.y) >> vec4u(12u, 17u, 22u, 27u)) & vec4u(31u)) / 31.0;
    return Texel(
        sum.light + mantissas * (scale * weight),
        sum.direction + direction * weight,
        sum.sun + sun * vec4f(sun.rgb, 1.0) * weight,
    );
}

// Filters a picture whose top left texel is at `corner`. Texels' centres are at whole numbers, up to `last`.
fn filtered_texel(corner: u32, row: u32, place: vec2f, last: vec2f) -> Texel {
    let inside = clamp(place, vec2f(0.0), last);
    let low = vec2u(inside);
    let high = vec2u(ceil(inside));
    let within = inside - vec2f(low);
    var sum = add_texel(Texel(), corner + low.y * row + low.x, (1.0 - within.x) * (1.0 - within.y));
    sum = add_texel(sum, corner + low.y * row + high.x, within.x * (1.0 - within.y));
    sum = add_texel(sum, corner + high.y * row + low.x, (1.0 - within.x) * within.y);
    return add_texel(sum, corner + high.y * row + high.x, within.x * within.y);
}
