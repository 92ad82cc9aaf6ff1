// The debug views, which show one ingredient of the picture in place of the picture.

import package::color::{linear_from_srgb, palette_color};
import package::frame::{BRIGHTEST, camera_ray, frame, is_orthographic, through_fog};

// Without a debug view, none of their code is compiled.
override DEBUGGING = false;

const DEBUG_LIGHT = 1u;
const DEBUG_NORMALS = 2u;
const DEBUG_LOD = 3u;
const DEBUG_MIP = 4u;
const DEBUG_CHUNK_STATE = 5u;
// What a debug view does not apply to.
const NO_CLASS = 7u;

fn debug_view() -> u32 {
    return select(0u, frame.debug_view, DEBUGGING);
}

// The class of `DEBUG_MIP` for a texture that is read at `texels`.
fn mip_class(texels: vec2f) -> u32 {
    let step = max(length(dpdx(texels)), length(dpdy(texels)));
    return u32(clamp(log2(max(step, 1.0)) + 0.5, 0.0, 5.0));
}

// A surface's light as it reaches the camera, or what a debug view shows in its place.
fn finish(light: vec3f, baked: vec3f, position: vec3f, normal: vec3f, debug_class: u32) -> vec3f {
    if debug_view() == DEBUG_NORMALS {
        return linear_from_srgb(normal * 0.5 + 0.5);
    }
    if debug_view() >= DEBUG_LOD {
        let facing = abs(dot(normal, normalize(camera_ray(position))));
        return palette_color(frame.debug_palette, debug_class) * (0.3 + 0.7 * facing);
    }
    return through_fog(clamp(light, vec3f(0.0), vec3f(BRIGHTEST)), position, baked);
}

// Grey by the slope of the depth, so that it needs nothing from the vertex shader.
@fragment
fn paint_flat(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let range = frame.orthographic_planes.y - frame.orthographic_planes.x;
    let distance = select(pixel.z, frame.orthographic_distance / range, is_orthographic());
    let slope = fwidth(pixel.z) / (distance * frame.pixel_angle);
    return vec4f(vec3f(0.6 / (1.0 + slope)), 1.0);
}

@fragment
fn paint_count() -> @location(0) vec4f {
    return vec4f(1.0);
}
