// Copies between the overlay's linear canvas and the game's target.

import package::color::{linear_from_srgb, srgb_from_linear};
import package::fullscreen::Fullscreen;

@group(0) @binding(0) var source: texture_2d<f32>;

@fragment
fn copy_texel(in: Fullscreen) -> @location(0) vec4f {
    return textureLoad(source, vec2i(in.pixel.xy), 0);
}

@fragment
fn encode_texel(in: Fullscreen) -> @location(0) vec4f {
    let texel = textureLoad(source, vec2i(in.pixel.xy), 0);
    return vec4f(srgb_from_linear(texel.rgb), texel.a);
}

@fragment
fn decode_texel(in: Fullscreen) -> @location(0) vec4f {
    let texel = textureLoad(source, vec2i(in.pixel.xy), 0);
    return vec4f(linear_from_srgb(texel.rgb), texel.a);
}
