// Takes the place of vertex_hook.wesl, and calls the `vertex` of a material's shader.

import package::custom::{Vertex, vertex};
import package::frame::frame;
import package::model::types::{Instance, Varyings};

fn vertex_hook(placed: Varyings, instance: Instance, local_position: vec3f) -> Varyings {
    var given: Vertex;
    given.position = frame.eye + placed.position;
    given.normal = placed.normal;
    given.uv = placed.uvs.xy;
    given.uv1 = placed.uvs.zw;
    given.color = placed.color;
    given.local_position = local_position;
    given.origin = frame.eye + vec4f(0.0, 0.0, 0.0, 1.0) * instance.rows;
    given.time = frame.time;
    let moved = vertex(given);

    var out = placed;
    // Only the change is taken over, since a position in the world has lost precision.
    out.position += moved.position - given.position;
    out.normal = moved.normal;
    out.uvs = vec4f(moved.uv, moved.uv1);
    out.color = moved.color;
    out.custom = moved.custom;
    return out;
}
