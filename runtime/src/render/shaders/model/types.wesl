// What the stages of the model shader hand to each other.

// Whether the frame has a baked scene. Without one, none of their code is compiled.
override BAKED: bool;

struct Instance {
    // The rows of the transform, so a point goes on the left. As stored, it lacks `origin`.
    rows: mat3x4f,
    origin: vec3f,
    object: u32,
    position_offset: vec3f,
    position_scale: f32,
    uv_offsets: vec4f,
    uv_scales: vec2f,
    has_tangents: u32,
    // Places in `deformations`.
    first_joint: u32,
    first_morph: u32,
    morph_count: u32,
}

// Centroids, because under MSAA a thin triangle's values would run far outside their range.
struct Varyings {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) @interpolate(perspective, centroid) position: vec3f,
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    // `w` is the bitangent's sign, or 0 if the mesh has no tangents.
    @location(2) @interpolate(perspective, centroid) tangent: vec4f,
    @location(3) @interpolate(perspective, centroid) color: vec4f,
    // Both sets. They are differentiated, which centroids would upset.
    @location(4) uvs: vec4f,
    // The object, and in the low byte the level of detail.
    @location(5) @interpolate(flat) object_and_lod: u32,
    // From a material's own `vertex` to its `surface`.
    @location(6) custom: vec4f,
    // Divide by `z`, which is 1 at the vertices. That undoes lavapipe's dividing a centroid by the `w` of the pixel's centre.
    @location(7) @interpolate(perspective, centroid) lightmap_uv: vec3f,
}

// A material at one point.
struct MaterialSample {
    color: vec4f,
    emissive: vec3f,
    normal: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
}

// Unlike `normalize`, gives zero for zero, and copes with the products of very small scales.
fn unit(vector: vec3f) -> vec3f {
    let sizes = abs(vector);
    let scaled = vector / max(max(sizes.x, sizes.y), max(sizes.z, 1e-30));
    return scaled * inverseSqrt(max(dot(scaled, scaled), 1e-6));
}
