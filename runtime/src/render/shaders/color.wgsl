// The sRGB transfer function, both ways.

fn srgb_from_linear(color: vec3f) -> vec3f {
    let curved = 1.055 * pow(max(color, vec3f(0.0031308)), vec3f(1.0 / 2.4)) - 0.055;
    return select(curved, color * 12.92, color <= vec3f(0.0031308));
}

fn linear_from_srgb(color: vec3f) -> vec3f {
    let curved = pow((max(color, vec3f(0.04045)) + 0.055) / 1.055, vec3f(2.4));
    return select(curved, color / 12.92, color <= vec3f(0.04045));
}
