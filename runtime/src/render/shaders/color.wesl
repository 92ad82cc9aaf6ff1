// The sRGB transfer function, both ways, and the colours of debug views.

fn srgb_from_linear(color: vec3f) -> vec3f {
    let curved = 1.055 * pow(max(color, vec3f(0.0031308)), vec3f(1.0 / 2.4)) - 0.055;
    return select(curved, color * 12.92, color <= vec3f(0.0031308));
}

fn linear_from_srgb(color: vec3f) -> vec3f {
    let curved = pow((max(color, vec3f(0.04045)) + 0.055) / 1.055, vec3f(2.4));
    return select(curved, color / 12.92, color <= vec3f(0.04045));
}

fn palette_color(palette: array<vec4u, 2>, index: u32) -> vec3f {
    let four = select(palette[0], palette[1], index >= 4u);
    let two = select(four.xy, four.zw, (index & 2u) != 0u);
    return linear_from_srgb(unpack4x8unorm(select(two.x, two.y, (index & 1u) != 0u)).rgb);
}
