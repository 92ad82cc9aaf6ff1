// Redraws a texture at the target's size.

import package::fullscreen::Fullscreen;

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var filtering: sampler;
// The source's UV scale in `xy`, and in `z` 1 if it is grey.
@group(0) @binding(2) var<uniform> layout_of_source: vec4f;

@fragment
fn copy(in: Fullscreen) -> @location(0) vec4f {
    let texel = textureSample(source, filtering, in.uv * layout_of_source.xy);
    return vec4f(select(texel.rgb, texel.rrr, layout_of_source.z == 1.0), 1.0);
}
