// Fills the scissor rectangle.

@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(vec2<f32>(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn amber() -> @location(0) vec4<f32> {
    return vec4(1.0, 0.5, 0.1, 1.0);
}
