// Leaves a vertex as it is. For a material with a `vertex` function, custom_vertex.wesl replaces this.

import package::model::types::{Instance, Varyings};

fn vertex_hook(placed: Varyings, instance: Instance, local_position: vec3f) -> Varyings {
    return placed;
}
