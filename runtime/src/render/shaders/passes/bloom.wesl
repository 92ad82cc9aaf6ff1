// The two filters of the bloom chain.

import package::fullscreen::Fullscreen;

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var linear_sampler: sampler;

// The sum of four taps: `offset` texels from `uv`, and that turned by each quarter turn.
fn ring(uv: vec2f, offset: vec2f) -> vec3f {
    let texel = 1.0 / vec2f(textureDimensions(source));
    let turned = vec2f(-offset.y, offset.x);
    return textureSample(source, linear_sampler, uv + offset * texel).rgb
        + textureSample(source, linear_sampler, uv - offset * texel).rgb
        + textureSample(source, linear_sampler, uv + turned * texel).rgb
        + textureSample(source, linear_sampler, uv - turned * texel).rgb;
}

@fragment
fn down(in: Fullscreen) -> @location(0) vec4f {
    let middle = textureSample(source, linear_sampler, in.uv).rgb;
    return vec4f((middle * 4.0 + ring(in.uv, vec2f(1.0))) / 8.0, 1.0);
}

@fragment
fn up(in: Fullscreen) -> @location(0) vec4f {
    return vec4f((ring(in.uv, vec2f(0.5)) * 2.0 + ring(in.uv, vec2f(1.0, 0.0))) / 12.0, 1.0);
}
