// Calls a material's own `surface`. Names that start with `user_` are the material's.

fn own_look(look: Look, in: Varyings, side: f32) -> Look {
    var at: user_Fragment;
    at.position = frame.eye + in.position;
    at.normal = unit(in.normal) * side;
    at.tangent = unit(in.tangent.xyz) * side;
    at.bitangent = cross(at.normal, at.tangent) * select(side, -side, in.tangent.w < 0.0);
    at.to_camera = -in.position;
    at.uv = in.uvs.xy;
    at.uv1 = in.uvs.zw;
    at.color = in.color;
    at.custom = in.custom;
    at.time = frame.time;
    at.is_front = side > 0.0;

    var given: user_Surface;
    given.color = look.color;
    given.emissive = look.emissive;
    given.normal = look.normal;
    given.metallic = look.metallic;
    given.roughness = look.roughness;
    given.occlusion = look.occlusion;
    let out = user_surface(at, given);
    let shares = saturate(vec3f(out.metallic, out.roughness, out.occlusion));
    return Look(out.color, out.emissive, unit(out.normal), shares.x, shares.y, shares.z);
}
