// The buffers of a level, and what lies at each point of its surfaces, as in `input/`.
// `scene.rs` and `trees.rs` give the layouts. A node is a target.

struct Params {
    first: u32,
    count: u32,
    run_first: u32,
    run_len: u32,
    sun_towards: vec3f,
    sun_row: u32,
    sun_color: vec3f,
    sky_row: u32,
    rows: u32,
    tint_bits: u32,
    root: u32,
    clusters: u32,
    instances: u32,
    pieces: u32,
    piece_count: u32,
    lamps: u32,
    bright: u32,
    bright_count: u32,
    has_sky_map: u32,
    pattern: u32,
    bounce_rays: u32,
    shadow_rays: u32,
    columns: u32,
    rays: u32,
    shadow_ends: vec4u,
    lap: u32,
    removed: f32,
    glow_reach: f32,
}

@group(0) @binding(1) var<storage, read> records: array<array<vec4u, 4>>;
@group(0) @binding(3) var<storage, read> links: array<u32>;
// For each ray of a run: the light that it has found at an emitter, and a word that describes that.
@group(0) @binding(6) var<storage, read_write> samples: array<vec2u>;

const NONE = 0xffffffffu;

// The words of an instance.
const INSTANCE_MESH = 0u;
const INSTANCE_MATERIALS = 1u;
const INSTANCE_FIRST_TARGET = 2u;
const INSTANCE_HAS_BACKS = 3u;
const INSTANCE_EMITS = 4u;
const INSTANCE_CASTS_SHADOW = 5u;
const INSTANCE_GAP = 6u;
const INSTANCE_WORDS = 7u;

// The words of a mesh. An array that is empty starts at 0, and the word there is 0.
const MESH_TRIANGLES = 0u;
const MESH_SLOTS = 1u;
const MESH_COLORS = 2u;
const MESH_UVS = 3u;
const MESH_LIGHTMAP_UVS = 5u;
const MESH_NUMBERS = 6u;
const MESH_SIZE = 7u;
const MESH_TEXELS = 9u;

// The words of a material.
const MATERIAL_COLOR = 0u;
const MATERIAL_EMIT = 4u;
const MATERIAL_ROW = 7u;
const MATERIAL_OPACITY = 8u;
const MATERIAL_CUTOFF = 9u;
const MATERIAL_IS_DOUBLE_SIDED = 10u;
const MATERIAL_COLOR_MAP = 11u;
const MATERIAL_EMIT_MAP = 12u;
const MATERIAL_WORDS = 13u;

const OPAQUE = 0u;
const CUTOUT = 1u;
const BLEND = 2u;
const GLASS = 3u;

// The words of a texture map.
const MAP_TEXELS = 0u;
const MAP_SIZE = 1u;
const MAP_UV_SET = 3u;
const MAP_WRAP = 4u;
const MAP_TRANSFORM = 6u;

const CLAMP = 1u;
const MIRROR = 2u;

// A point of an instance.
struct Place {
    instance: u32,
    triangle: u32,
    weights: vec2f,
}

fn instance_word(instance: u32, word: u32) -> u32 {
    return scene[params.instances + INSTANCE_WORDS * instance + word];
}

fn mesh_word(place: Place, word: u32) -> u32 {
    return scene[instance_word(place.instance, INSTANCE_MESH) + word];
}

fn material_of(place: Place) -> u32 {
    let slots = mesh_word(place, MESH_SLOTS);
    let slot = scene[select(0u, slots + place.triangle, slots != 0u)];
    return instance_word(place.instance, INSTANCE_MATERIALS) + MATERIAL_WORDS * slot;
}

fn is_double_sided(material: u32) -> bool {
    return scene[material + MATERIAL_IS_DOUBLE_SIDED] != 0u;
}

fn vertices_of(place: Place) -> vec3u {
    let at = mesh_word(place, MESH_TRIANGLES) + 3u * place.triangle;
    return vec3(scene[at], scene[at + 1u], scene[at + 2u]);
}

// Interpolates three pairs of numbers in `scene`.
fn mix_vec2(at: vec3u, weights: vec2f) -> vec2f {
    let first = scene_vec2(at.x);
    return first + (scene_vec2(at.y) - first) * weights.x + (scene_vec2(at.z) - first) * weights.y;
}

// `word` names one of the mesh's arrays of UVs.
fn uv_at(place: Place, word: u32) -> vec2f {
    let uvs = mesh_word(place, word);
    if uvs == 0u {
        return vec2(0.0);
    }
    return mix_vec2(uvs + 2u * vertices_of(place), place.weights);
}

fn texel_of(map: u32, place: Place) -> vec4f {
    if map == 0u {
        return vec4(1.0);
    }
    let own = uv_at(place, MESH_UVS + scene[map + MAP_UV_SET]);
    let at = map + MAP_TRANSFORM;
    let uv = scene_vec2(at) * own.x + scene_vec2(at + 2u) * own.y + scene_vec2(at + 4u);
    let wrap = vec2(scene[map + MAP_WRAP], scene[map + MAP_WRAP + 1u]);
    let repeated = select(fract(uv), 1.0 - abs(2.0 * fract(0.5 * uv) - 1.0), wrap == vec2(MIRROR));
    let size = vec2(scene[map + MAP_SIZE], scene[map + MAP_SIZE + 1u]);
    let pixel = min(vec2u(select(repeated, saturate(uv), wrap == vec2(CLAMP)) * vec2f(size)), size - 1u);
    let texel = unpack4x8unorm(scene[scene[map + MAP_TEXELS] + pixel.y * size.x + pixel.x]);
    return vec4(texel.rgb * texel.rgb, texel.a);
}

// The albedo and alpha at a point of a material that is not opaque.
fn color_at(place: Place, material: u32) -> vec4f {
    var color = scene_vec4(material + MATERIAL_COLOR) * texel_of(scene[material + MATERIAL_COLOR_MAP], place);
    let colors = mesh_word(place, MESH_COLORS);
    if colors != 0u {
        let at = colors + 4u * vertices_of(place);
        color *= vec4(mix_vec2(at, place.weights), mix_vec2(at + 2u, place.weights));
    }
    return saturate(color);
}

const CLEAR = 0u;
const TINTED = 1u;
const STOPPED = 2u;

struct Passage {
    fate: u32,
    tint: vec3f,
}

fn passage_at(place: Place) -> Passage {
    let material = material_of(place);
    let opacity = scene[material + MATERIAL_OPACITY];
    if opacity == OPAQUE {
        return Passage(STOPPED, vec3(0.0));
    }
    let color = color_at(place, material);
    if opacity == GLASS {
        return Passage(TINTED, color.rgb);
    }
    if opacity == CUTOUT {
        return Passage(select(STOPPED, CLEAR, color.a < scene_f32(material + MATERIAL_CUTOFF)), vec3(0.0));
    }
    let peak = max(color.r, max(color.g, color.b));
    let hue = select(vec3(1.0), color.rgb / peak, peak > 0.0);
    let tint = mix(vec3(1.0), hue, min(2.0 * color.a, 1.0)) * (1.0 - color.a);
    return Passage(select(select(STOPPED, TINTED, color.a < SOLID_ALPHA), CLEAR, color.a <= 0.0), tint);
}

// Whether rays may pass through a triangle where it shows.
fn is_clear(place: Place, material: u32) -> bool {
    return instance_word(place.instance, INSTANCE_CASTS_SHADOW) == 0u || scene[material + MATERIAL_OPACITY] >= BLEND;
}

fn emission_at(place: Place, material: u32) -> vec3f {
    let opacity = scene[material + MATERIAL_OPACITY];
    var cover = 1.0;
    if opacity == CUTOUT || opacity == BLEND {
        let alpha = color_at(place, material).a;
        cover = select(alpha, f32(alpha >= scene_f32(material + MATERIAL_CUTOFF)), opacity == CUTOUT);
    }
    return scene_vec3(material + MATERIAL_EMIT) * texel_of(scene[material + MATERIAL_EMIT_MAP], place).rgb * cover;
}

// The target that holds the light of one side of a point, or 0, which is black.
fn target_at(place: Place, is_back: bool) -> u32 {
    let count = mesh_word(place, MESH_TEXELS);
    let has_backs = instance_word(place.instance, INSTANCE_HAS_BACKS) != 0u;
    if count == 0u || (is_back && !(has_backs && is_double_sided(material_of(place)))) {
        return 0u;
    }
    let size = vec2(mesh_word(place, MESH_SIZE), mesh_word(place, MESH_SIZE + 1u));
    let pixel = min(vec2u(saturate(uv_at(place, MESH_LIGHTMAP_UVS)) * vec2f(size)), size - 1u);
    let number = scene[mesh_word(place, MESH_NUMBERS) + pixel.y * size.x + pixel.x];
    let first = instance_word(place.instance, INSTANCE_FIRST_TARGET) + count * u32(is_back);
    return select(0u, first + number, number < count);
}

// As `Sky::cell`.
fn sky_target(direction: vec3f) -> u32 {
    if params.has_sky_map == 0u {
        return SKY_TARGET;
    }
    let size = abs(direction);
    let sign = select(vec3(1.0), vec3(-1.0), direction < vec3(0.0));
    var face = 4u + u32(direction.z < 0.0);
    var across = vec2(sign.z * direction.x, -direction.y) / size.z;
    if size.x >= max(size.y, size.z) {
        face = u32(direction.x < 0.0);
        across = vec2(-sign.x * direction.z, -direction.y) / size.x;
    } else if size.y >= size.z {
        face = 2u + u32(direction.y < 0.0);
        across = vec2(direction.x, sign.y * direction.z) / size.y;
    }
    let cell = min(vec2u((across * 0.5 + 0.5) * f32(CELLS_ACROSS)), vec2(CELLS_ACROSS - 1u));
    return SKY_TARGET + (face * CELLS_ACROSS + cell.y) * CELLS_ACROSS + cell.x;
}
