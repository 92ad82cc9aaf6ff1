// Reads what the ambient occlusion pass has found.

import package::frame::{frame, same_surface};

@group(0) @binding(7) var occlusion_image: texture_2d<f32>;

// The share of ambient light that nearby geometry lets through, from those of the four nearest
// texels that show this surface. What is blended or cut out has none, and gets all the light.
fn screen_occlusion(pixel: vec2f, position: vec3f) -> f32 {
    if frame.occlusion_radius == 0.0 {
        return 1.0;
    }
    let depth = dot(position, frame.forward);
    let first = vec2u(pixel) / 2u;
    let last = textureDimensions(occlusion_image) - 1u;
    var sum = vec2f(1e-3);
    for (var index = 0u; index < 4u; index++) {
        let step = vec2u(index & 1u, index >> 1u);
        let texel = textureLoad(occlusion_image, min(first + step, last), 0).rg;
        let nearness = 1.05 - abs(floor(pixel) / 2.0 - vec2f(first + step));
        sum += vec2f(texel.r, 1.0) * (nearness.x * nearness.y * same_surface(depth, texel.g));
    }
    return sum.x / sum.y;
}
