// The module `lodestone::material`: what a material's shader works with. Positions are in metres,
// and everything is in the world's space.

// `fn vertex(in: Vertex) -> Vertex` may change the first six.
struct Vertex {
    position: vec3f,
    normal: vec3f,
    uv: vec2f,
    uv1: vec2f,
    color: vec4f,
    // Reaches `Fragment.custom`. It starts as zero.
    custom: vec4f,
    // In the mesh's own space, before joints and nodes have moved it.
    local_position: vec3f,
    // Where the origin of the mesh's own space is.
    origin: vec3f,
    time: f32,
}

struct Fragment {
    position: vec3f,
    // These three are the mesh's, before any normal map, and turned round on a back face.
    normal: vec3f,
    tangent: vec3f,
    bitangent: vec3f,
    // Its length is the camera's distance.
    to_camera: vec3f,
    uv: vec2f,
    uv1: vec2f,
    color: vec4f,
    custom: vec4f,
    time: f32,
    is_front: bool,
}

// `fn surface(at: Fragment, standard: Surface) -> Surface` gets what the material's factors and maps
// give, and returns what is to be lit.
struct Surface {
    color: vec4f,
    emissive: vec3f,
    normal: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
}

// How a texture is laid on and stored. A parameter of this type gets that of the texture of its name.
struct Mapping {
    u: vec3f,
    flags: u32,
    v: vec3f,
    uv_set: u32,
}

// Applies the texture's `uv_set`, `scale`, `rotation` and `offset`, and skips its padding.
fn mapped_uv(mapping: Mapping, uv: vec2f, uv1: vec2f) -> vec2f {
    let chosen = vec3f(select(uv, uv1, mapping.uv_set == 1u), 1.0);
    return vec2f(dot(mapping.u, chosen), dot(mapping.v, chosen));
}

// The tangent-space normal in a texel of a normal map, on any platform.
fn mapped_normal(mapping: Mapping, texel: vec4f) -> vec3f {
    let xy = select(texel.rg, texel.ra, (mapping.flags & 4u) != 0u) * 2.0 - 1.0;
    return vec3f(xy, sqrt(saturate(1.0 - dot(xy, xy))));
}
