// Light from infinitely far away: a plain sky, the studio or an environment map.

import package::frame::{PI, SURROUNDINGS_MAP, SURROUNDINGS_STUDIO, frame};

@group(0) @binding(5) var environment: texture_cube<f32>;
@group(0) @binding(6) var environment_sampler: sampler;

// A round lamp of the studio.
struct Softbox {
    direction: vec3f,
    // As a chord of the unit sphere, so that the lamp's solid angle is π × radius².
    radius: f32,
    irradiance: vec3f,
}

const KEY = Softbox(vec3f(-0.26, 0.67, 0.695), 0.42, vec3f(1.9, 1.85, 1.75));
const FILL = Softbox(vec3f(0.955, 0.2, 0.22), 0.38, vec3f(0.75, 0.78, 0.85));
const RIM = Softbox(vec3f(-0.5, 0.4, -0.768), 0.36, vec3f(1.2, 1.2, 1.25));
const STUDIO_CEILING = 0.32;
const STUDIO_FLOOR = 0.17;

// Blurring widens the lamp and softens its edge, and keeps its power.
fn softbox_radiance(lamp: Softbox, direction: vec3f, blur: f32) -> vec3f {
    let radius2 = lamp.radius * lamp.radius + blur * blur;
    let edge = blur * inverseSqrt(radius2) + 0.02;
    let off_centre = distance(direction, lamp.direction) * inverseSqrt(radius2);
    return lamp.irradiance * ((1.0 - smoothstep(1.0 - edge, 1.0 + edge, off_centre)) / (PI * radius2));
}

fn softbox_diffuse(lamp: Softbox, normal: vec3f) -> vec3f {
    // A wide lamp reaches a little past the terminator.
    let wrap = lamp.radius * 0.4;
    return lamp.irradiance * (saturate((dot(normal, lamp.direction) + wrap) / (1.0 + wrap)) / PI);
}

fn studio_radiance(direction: vec3f, roughness: f32) -> vec3f {
    let blur = roughness * roughness * 1.2;
    let above = smoothstep(-0.03 - blur, 0.03 + blur, direction.y);
    // The room is darkest just under the horizon, which gives polished metal a crisp line.
    let shade = mix(0.55 + 0.9 * abs(direction.y), 1.0, roughness);
    // Five pale panels with dark gaps stand round it, for upright curved metal to mirror.
    let level = length(direction.xz);
    let around = cos(5.0 * atan2(direction.x, direction.z + 1e-7) + 1.0);
    let panel = smoothstep(-0.15 - 5.0 * blur, 0.15 + 5.0 * blur, around - 0.3);
    let panels = mix(1.0, mix(0.4, 2.6, panel), level * level * (1.0 - roughness) * (1.0 - roughness));
    return mix(STUDIO_FLOOR, STUDIO_CEILING, above) * shade * panels
        + softbox_radiance(KEY, direction, blur)
        + softbox_radiance(FILL, direction, blur)
        + softbox_radiance(RIM, direction, blur);
}

// A direction of the world as the environment map has it.
fn in_environment(direction: vec3f) -> vec3f {
    let turn = vec2f(frame.environment_cosine, frame.environment_sine);
    return vec3f(turn.x * direction.x - turn.y * direction.z, direction.y, dot(turn.yx, direction.xz));
}

// What a mirror of this roughness shows in `direction`.
fn surroundings_radiance(direction: vec3f, roughness: f32) -> vec3f {
    if frame.surroundings == SURROUNDINGS_STUDIO {
        return studio_radiance(direction, roughness);
    }
    if frame.surroundings == SURROUNDINGS_MAP {
        // The finest mips may not have arrived, so count from the coarsest.
        let missing = frame.environment_last_mip - f32(textureNumLevels(environment) - 1u);
        let mip = roughness * frame.environment_last_mip - missing;
        let texel = textureSampleLevel(environment, environment_sampler, in_environment(direction), mip);
        return texel.rgb * frame.sky_color;
    }
    return frame.sky_color;
}

// The radiance of a white matte surface.
fn surroundings_diffuse(normal: vec3f) -> vec3f {
    if frame.surroundings == SURROUNDINGS_STUDIO {
        return mix(STUDIO_FLOOR, STUDIO_CEILING, normal.y * 0.5 + 0.5)
            + softbox_diffuse(KEY, normal) + softbox_diffuse(FILL, normal) + softbox_diffuse(RIM, normal);
    }
    if frame.surroundings == SURROUNDINGS_MAP {
        let n = in_environment(normal);
        let terms = &frame.environment_irradiance;
        let sum = terms[0] + terms[1] * n.y + terms[2] * n.z + terms[3] * n.x
            + terms[4] * (n.x * n.y) + terms[5] * (n.y * n.z) + terms[6] * (3.0 * n.z * n.z - 1.0)
            + terms[7] * (n.x * n.z) + terms[8] * (n.x * n.x - n.y * n.y);
        return max(sum.rgb, vec3f(0.0)) * frame.sky_color;
    }
    return frame.sky_color;
}
