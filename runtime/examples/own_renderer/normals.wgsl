// Follows `formats::mesh::FRAME_WGSL`, which has `decode_frame`.

struct Part {
    clip_from_stored: mat4x4<f32>,
    world_from_mesh: mat4x4<f32>,
}

@group(0) @binding(0) var<uniform> part: Part;

struct Corner {
    @builtin(position) clip: vec4<f32>,
    @location(0) normal: vec3<f32>,
}

@vertex
fn place(@location(0) stored: vec3<f32>, @location(1) frame: u32) -> Corner {
    let normal = part.world_from_mesh * vec4(decode_frame(frame).normal, 0.0);
    return Corner(part.clip_from_stored * vec4(stored, 1.0), normal.xyz);
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4<f32> {
    return vec4(normalize(corner.normal) * 0.5 + 0.5, 1.0);
}
