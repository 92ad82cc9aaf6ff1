// Finds ambient occlusion from the depth buffer, in three steps. Depths are in metres.

import package::frame::{PI, detail_distance, frame, is_orthographic, orthographic_depth, same_surface};
import package::fullscreen::Fullscreen;
import package::options::DepthBuffer;

const DIRECTIONS = 4;
const STEPS = 4;
const BIAS = 0.1;
// The depth of the sky: far, yet a half float.
const FAR = 60000.0;

@group(1) @binding(0) var depth_buffer: DepthBuffer;
@group(1) @binding(0) var all_depths: texture_2d<f32>;
@group(1) @binding(1) var model_depths: texture_2d<f32>;
@group(1) @binding(1) var noisy: texture_2d<f32>;

@fragment
fn copy_depth(in: Fullscreen) -> @location(0) vec4f {
    let stored = textureLoad(depth_buffer, vec2i(in.pixel.xy) * 2, 0);
    if is_orthographic() {
        return vec4f(select(FAR, min(orthographic_depth(stored), FAR), stored > 0.0));
    }
    let near = frame.clip_from_world[3].z;
    return vec4f(near / max(stored, near / FAR));
}

fn in_picture(texel: vec2i) -> vec2i {
    return clamp(texel, vec2i(0), vec2i(textureDimensions(all_depths)) - 1);
}

// In the camera's space, with y down and z ahead.
fn position_at(depths: texture_2d<f32>, texel: vec2i) -> vec3f {
    let inside = in_picture(texel);
    let slope = (vec2f(inside * 2) + 0.5 - frame.size / 2.0) * frame.pixel_angle;
    let depth = textureLoad(depths, inside, 0).r;
    return vec3f(slope * detail_distance(depth), depth);
}

// A step along the surface, to whichever side is less likely to cross an edge.
fn along_surface(texel: vec2i, centre: vec3f, step: vec2i) -> vec3f {
    let ahead = position_at(all_depths, texel + step) - centre;
    let behind = centre - position_at(all_depths, texel - step);
    let is_ahead = any(in_picture(texel - step) != texel - step)
        || (abs(ahead.z) < abs(behind.z) && all(in_picture(texel + step) == texel + step));
    return select(behind, ahead, is_ahead);
}

@fragment
fn find_horizons(in: Fullscreen) -> @location(0) vec4f {
    let texel = vec2i(in.pixel.xy);
    let centre = position_at(all_depths, texel);
    let radius = frame.occlusion_radius;
    // In texels. The limit keeps reads close together when the camera is at a wall.
    let reach = min(radius / (detail_distance(centre.z) * frame.pixel_angle * 2.0), frame.size.y / 8.0);
    if reach < 1.0 {
        return vec4f(1.0);
    }
    let across = cross(along_surface(texel, centre, vec2i(0, 1)), along_surface(texel, centre, vec2i(1, 0)));
    let normal = across * inverseSqrt(max(dot(across, across), 1e-36));
    let is_model = textureLoad(model_depths, texel, 0).r == centre.z;

    let place = u32((texel.x & 3) + (texel.y & 3) * 4);
    let turn = (f32(place) + 0.5) / 16.0;
    let stagger = (f32(reverseBits(place * 5u) >> 28u) + 0.5) / 16.0;
    var hidden = 0.0;
    for (var direction = 0; direction < DIRECTIONS; direction++) {
        let angle = (f32(direction) + turn) * (2.0 * PI / DIRECTIONS);
        var horizon = 0.0;
        for (var step = 0; step < STEPS; step++) {
            let texels = 1.0 + (reach - 1.0) * (f32(step) + stagger) / STEPS;
            let other = texel + vec2i(round(vec2f(cos(angle), sin(angle)) * texels));
            var offset: vec3f;
            if is_model {
                offset = position_at(all_depths, other) - centre;
            } else {
                offset = position_at(model_depths, other) - centre;
            }
            // A horizon hides the sine of its angle. The bias keeps facets from shading each other.
            let distance2 = max(dot(offset, offset), 1e-12);
            let sine = (dot(offset, normal) * inverseSqrt(distance2) - BIAS) / (1.0 - BIAS);
            horizon = max(horizon, sine * saturate(1.0 - distance2 / (radius * radius)));
        }
        hidden += horizon / DIRECTIONS;
    }
    return vec4f(1.0 - hidden * saturate(reach - 1.0));
}

@fragment
fn blur(in: Fullscreen) -> @location(0) vec4f {
    let texel = vec2i(in.pixel.xy);
    let depth = textureLoad(all_depths, texel, 0).r;
    var sum = vec2f(0.0);
    for (var index = 0; index < 16; index++) {
        let other = in_picture(texel + vec2i(index & 3, index >> 2u) - 2);
        let weight = same_surface(depth, textureLoad(all_depths, other, 0).r);
        sum += vec2f(textureLoad(noisy, other, 0).r, 1.0) * weight;
    }
    return vec4f(sum.x / sum.y, depth, 0.0, 0.0);
}
