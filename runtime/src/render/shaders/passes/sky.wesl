// What shows where nothing else was drawn.

import package::debug::{DEBUG_NORMALS, debug_view};
import package::frame::{BRIGHTEST, SURROUNDINGS_MAP, SURROUNDINGS_SKY, frame};
import package::fullscreen::Fullscreen;
import package::light::surroundings::surroundings_radiance;

// Twice the real sun's, in radians, so that it is a disc in a small window too.
const SUN_RADIUS = 0.01;
// The fog is as thick as a layer this many metres deep, for the sky's purposes.
const FOG_DEPTH = 30.0;

@fragment
fn sky(in: Fullscreen) -> @location(0) vec4f {
    let across = in.uv * 2.0 - 1.0;
    let direction = normalize(frame.forward + frame.right * across.x - frame.up * across.y);
    if debug_view() >= DEBUG_NORMALS {
        return vec4f(0.0, 0.0, 0.0, 1.0);
    }
    var light = frame.sky_color;
    if frame.surroundings == SURROUNDINGS_MAP {
        light = surroundings_radiance(direction, 0.0);
    }
    if frame.surroundings == SURROUNDINGS_SKY {
        // Far dimmer than a real sun, whose bloom would cover the picture.
        let inside = (SUN_RADIUS - distance(direction, frame.to_sun)) / frame.pixel_angle + 0.5;
        light += frame.sun_color * (30.0 * pow(saturate(inside), 4.0));
    }
    light = min(light, vec3f(BRIGHTEST));
    if frame.fog_density > 0.0 {
        light = mix(frame.fog_color, light, exp(-frame.fog_density * FOG_DEPTH / max(direction.y, 1e-5)));
    }
    return vec4f(light, 1.0);
}
