// What every scene shader knows about the frame. Positions are relative to the camera's.

const PI = 3.14159265;
// Just under the largest half float.
const BRIGHTEST = 60000.0;

const SURROUNDINGS_SKY = 0u;
const SURROUNDINGS_STUDIO = 1u;
const SURROUNDINGS_MAP = 2u;

const HEADLAMP_OFF = 0u;
const HEADLAMP_SHADOWED = 2u;

struct FrameUniform {
    // The camera's projection, or in a shadow pass the light's.
    clip_from_world: mat4x4f,
    // The sun's cascades, then the headlamp.
    shadow_from_world: array<mat4x4f, 5>,
    // Infinite, or nearly, for those that there are not.
    cascade_radii: vec4f,
    // From the middle of the picture to its right edge, one metre ahead.
    right: vec3f,
    pixel_angle: f32,
    up: vec3f,
    // The side of a shadow map, in texels.
    shadow_size: f32,
    forward: vec3f,
    debug_view: u32,
    to_sun: vec3f,
    cascades: u32,
    sun_color: vec3f,
    light_words: u32,
    // The radiance of the sky or of the studio's backdrop, or the factor of the environment map.
    sky_color: vec3f,
    surroundings: u32,
    fog_color: vec3f,
    fog_density: f32,
    headlamp_position: vec3f,
    headlamp: u32,
    size: vec2f,
    environment_last_mip: f32,
    time: f32,
    // Spherical harmonics of the environment map's irradiance over π.
    environment_irradiance: array<vec4f, 9>,
    // The camera's position in the world.
    eye: vec3f,
    // 0 without ambient occlusion.
    occlusion_radius: f32,
    debug_palette: array<vec4u, 2>,
    // One over the size of a layer of shadow maps, and how many lie side by side in it.
    shadow_texel: vec2f,
    shadow_columns: f32,
    // 1 if `baked_sky`, the sky of a voxel world, lights models in place of the surroundings.
    has_baked_sky: u32,
    baked_sky: vec3f,
    // With the sine, of the environment map's turn about Y.
    environment_cosine: f32,
    // The fog's radiance at the camera, which in a cave is less than `fog_color`.
    fog_light: vec3f,
    environment_sine: f32,
    cascade_centre: vec3f,
    // 0 in perspective. Otherwise the distance at which `right`, `up` and `pixel_angle` hold for all depths.
    orthographic_distance: f32,
    // The near and the far one.
    orthographic_planes: vec2f,
}

@group(0) @binding(0) var<uniform> frame: FrameUniform;

fn is_orthographic() -> bool {
    return frame.orthographic_distance > 0.0;
}

// The way that the camera's ray takes to a point.
fn camera_ray(position: vec3f) -> vec3f {
    return select(position, frame.forward * max(dot(position, frame.forward), 1e-6), is_orthographic());
}

// The distance that decides how wide a pixel is, `depth` metres ahead.
fn detail_distance(depth: f32) -> f32 {
    return select(depth, frame.orthographic_distance, is_orthographic());
}

// The metres ahead of a value in the depth buffer.
fn orthographic_depth(stored: f32) -> f32 {
    return mix(frame.orthographic_planes.y, frame.orthographic_planes.x, stored);
}

// The share of a surface's light that crosses the fog.
fn fog_transmittance(position: vec3f) -> f32 {
    return exp(-frame.fog_density * length(camera_ray(position)));
}

// A surface's light as it reaches the camera. Fog that the sky lights is no brighter than the baked light
// at the brighter end of the way; `baked` is the irradiance at the surface.
fn through_fog(light: vec3f, position: vec3f, baked: vec3f) -> vec3f {
    if frame.fog_density == 0.0 {
        return light;
    }
    let fog = max(frame.fog_light, min(frame.fog_color, baked / PI));
    return mix(fog, light, fog_transmittance(position));
}

// 1 for two depths, in metres, that nearby pixels of one surface may have, falling to 0.
fn same_surface(depth: f32, other: f32) -> f32 {
    // The second term allows for a depth that was stored as a half float.
    let step = max(detail_distance(depth) * max(0.02, 8.0 * frame.pixel_angle), abs(depth) * 0.002);
    return saturate(2.0 - abs(other - depth) / step);
}
