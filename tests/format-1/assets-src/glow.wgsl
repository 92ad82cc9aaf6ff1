#include <material>

override LIFT = false;

struct Parameters { height: f32 }
var<uniform> glow: Parameters;

fn vertex(in: Vertex) -> Vertex {
    var out = in;
    if LIFT {
        out.position.y += glow.height;
    }
    return out;
}
