// Stands in for own_vertex.wgsl.

fn own_vertex(placed: Varyings, instance: Instance, local_position: vec3f) -> Varyings {
    return placed;
}
