struct Frame {
    normal: vec3<f32>,
    // The bitangent is cross(normal, tangent.xyz) * tangent.w.
    tangent: vec4<f32>,
}

fn decode_frame(bits: u32) -> Frame {
    // Integers, so that the hemisphere is the one that the importer chose.
    let xy = vec2<i32>(vec2(bits, bits >> 10u) & vec2(1023u)) - 511;
    let z = 511 - abs(xy.x) - abs(xy.y);
    let fold = vec2(min(z, 0));
    let normal = normalize(vec3<f32>(vec3(xy + select(-fold, fold, xy >= vec2(0)), z)));

    let side = select(-1.0, 1.0, z >= 0);
    let a = -1.0 / (side + normal.z);
    let b = normal.x * normal.y * a;
    let first = vec3(1.0 + side * normal.x * normal.x * a, side * b, -side * normal.x);
    let second = vec3(b, side + normal.y * normal.y * a, -normal.y);
    let angle = f32((bits >> 20u) & 1023u) * (6.2831853 / 1024.0);
    let handedness = select(1.0, -1.0, (bits >> 30u) != 0u);
    return Frame(normal, vec4(first * cos(angle) + second * sin(angle), handedness));
}
