// The tests that culling shaders share. A box is its centre and half its size, in metres from the camera.

const CAMERA = 0u;

// What `count` adds to. `TRIANGLES` includes the hidden ones. Repeated in device/counters.rs.
const TRIANGLES = 0u;
const HIDDEN_TRIANGLES = 1u;
const SHADOW_TRIANGLES = 2u;
const INSTANCES = 3u;
const CHUNKS = 4u;

// Pixels along a texel of the pyramid's first level. Repeated in passes/depth_pyramid.rs.
const PYRAMID_TEXEL = 4u;
// How many texels of a shadow map beside a point its lift and its filter can reach.
const SHADOW_MARGIN = 8.0;

struct CullingView {
    // Four planes to a matrix, as its rows.
    planes: array<mat4x4f, 3>,
    // A position with `w` 1, or the direction that parallel rays come from with `w` 0.
    eye: vec4f,
    // The distances from the cascades' centre between which one is read.
    shell: vec2f,
    // The width of a cascade's texel, or else 0.
    texel: f32,
}

struct CullingUniform {
    clip_from_world: mat4x4f,
    size: vec2f,
    // The share by which a box must lie behind the pyramid for no point of it to be shaded.
    shading_slack: f32,
    // One over the side of a shadow map.
    shadow_texel: f32,
    view_count: u32,
    has_pyramid: u32,
    has_prepass: u32,
    // The same for it to be hidden.
    hiding_slack: f32,
    cascade_centre: vec3f,
    // 1 if the camera has jumped, so that what was hidden says little.
    is_cut: u32,
    views: array<CullingView, 32>,
}

@group(0) @binding(0) var<uniform> culling: CullingUniform;
// Each texel holds the furthest depth of all the samples under it.
@group(0) @binding(1) var pyramid: texture_2d<f32>;
// A low and a high word for each count.
@group(0) @binding(2) var<storage, read_write> counters: array<atomic<u32>>;

fn count(counter: u32, amount: u32) {
    if amount > 0u && atomicAdd(&counters[counter * 2u], amount) > ~amount {
        atomicAdd(&counters[counter * 2u + 1u], 1u);
    }
}

// Whether the early depth pass draws an occluder that is in view.
fn is_early(was_visible: bool) -> bool {
    return select(culling.has_prepass == 1u, was_visible || culling.is_cut == 1u, culling.has_pyramid == 1u);
}

// Whether the late depth pass draws an occluder that is visible.
fn is_late(was_visible: bool) -> bool {
    return culling.has_prepass == 1u && !is_early(was_visible);
}

fn in_view(view: u32, centre: vec3f, half: vec3f) -> bool {
    for (var index = 0u; index < 3u; index++) {
        let four = culling.views[view].planes[index];
        let reach = abs(four[0]) * half.x + abs(four[1]) * half.y + abs(four[2]) * half.z;
        if any(four * vec4f(centre, 1.0) + reach < vec4f(0.0)) {
            return false;
        }
    }
    return true;
}

fn is_orthographic() -> bool {
    return culling.views[CAMERA].eye.w == 0.0;
}

// Whether all of a box would fail the depth test, even if it were nearer by the share `slack`.
fn is_behind_pyramid(centre: vec3f, half: vec3f, slack: f32) -> bool {
    let matrix = culling.clip_from_world;
    let middle = (matrix * vec4f(centre, 1.0)).xyw;
    let axes = mat3x3f(matrix[0].xyw * half.x, matrix[1].xyw * half.y, matrix[2].xyw * half.z);
    let near = matrix[3].z;
    let nearest = middle.z - abs(axes[0].z) - abs(axes[1].z) - abs(axes[2].z);
    var depth = near / nearest * (1.0 + slack);
    if is_orthographic() {
        let row = vec3f(matrix[0].z, matrix[1].z, matrix[2].z);
        depth = dot(row, centre) + dot(abs(row), half) + matrix[3].z + slack;
    }
    if culling.has_pyramid == 0u || !(nearest > near || is_orthographic()) {
        return false;
    }

    // Find the pixels that it may touch, with half of one more for the rasterizer's rounding.
    var low = vec2f(1e30);
    var high = vec2f(-1e30);
    for (var corner = 0u; corner < 8u; corner++) {
        let signs = vec3f(vec3u(corner, corner >> 1u, corner >> 2u) & vec3u(1u)) * 2.0 - 1.0;
        let clip = middle + axes * signs;
        let pixel = (clip.xy / clip.z * vec2f(0.5, -0.5) + 0.5) * culling.size;
        low = min(low, pixel);
        high = max(high, pixel);
    }
    let first = vec2u(clamp(low - 0.5, vec2f(0.0), culling.size - 1.0)) / PYRAMID_TEXEL;
    let last = vec2u(clamp(high + 0.5, vec2f(0.0), culling.size - 1.0)) / PYRAMID_TEXEL;

    // Read the finest level at which those are at most 4×4 texels. A depth may have only 24 bits.
    let extent = max(max(last.x - first.x, last.y - first.y), 1u);
    let level = min(32u - countLeadingZeros((extent - 1u) / 3u), textureNumLevels(pyramid) - 1u);
    for (var y = first.y >> level; y <= last.y >> level; y++) {
        for (var x = first.x >> level; x <= last.x >> level; x++) {
            if depth + 2e-7 >= textureLoad(pyramid, vec2u(x, y), level).r {
                return false;
            }
        }
    }
    return true;
}

// Only for the late stage.
fn is_hidden(centre: vec3f, half: vec3f) -> bool {
    return is_behind_pyramid(centre, half, culling.hiding_slack);
}

fn is_unshaded(centre: vec3f, half: vec3f) -> bool {
    return is_behind_pyramid(centre, half, culling.shading_slack);
}

// Whether the shadow of a box may fall on something that the camera sees, after Lloyd and others,
// "CC Shadow Volumes". Only for the late stage.
fn may_cast(view: u32, centre: vec3f, half: vec3f) -> bool {
    if !in_view(view, centre, half) {
        return false;
    }
    let eye = culling.views[view].eye;
    if eye.w == 1.0 {
        // In perspective, a lamp's ray to a visible point is never further from the camera's than the lamp is.
        let texel = 2.0 * (distance(centre, eye.xyz) + length(half)) * culling.shadow_texel;
        return is_orthographic() || !is_unshaded(centre, half + length(eye.xyz) + SHADOW_MARGIN * texel);
    }

    // Follow the shadow through the cascade's sphere, as a row of at most 16 growing boxes.
    let shell = culling.views[view].shell;
    let grown = half + SHADOW_MARGIN * culling.views[view].texel;
    let reach = shell.y + dot(grown, abs(eye.xyz));
    let end = dot(centre - culling.cascade_centre, eye.xyz) + reach;
    var along = max(end - 2.0 * reach, 0.0);
    var stride = max((end - along) / 128.0, length(grown));
    while along < end {
        let middle = centre - eye.xyz * (along + stride / 2.0);
        let swept = grown + abs(eye.xyz) * (stride / 2.0);
        let off_centre = abs(middle - culling.cascade_centre);
        let in_shell = length(max(off_centre - swept, vec3f(0.0))) <= shell.y
            && length(off_centre + swept) >= shell.x;
        if in_shell && in_view(CAMERA, middle, swept) && !is_unshaded(middle, swept) {
            return true;
        }
        along += stride;
        stride *= 1.25;
    }
    return false;
}
