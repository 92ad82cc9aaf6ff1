// Waves that run along u, from 0 where a mesh is held to 1 where it is free.

#include <material>

// Whether to weave a border and a diamond in `trim`. Otherwise the colour fades to it along u.
override EMBLEM = false;

struct Parameters {
    // How far the free end swings, in metres.
    swing: vec3f,
    // Waves along u, and waves a second.
    waves: f32,
    rate: f32,
    trim: vec3f,
}

var<uniform> wind: Parameters;

fn vertex(in: Vertex) -> Vertex {
    let u = in.uv.x;
    // Gusts travel through the world, so that neighbours do not move as one.
    let gust = sin(dot(in.position, vec3f(0.9, 1.3, 0.6)) - in.time * 1.1);
    let phase = 6.2832 * (u * wind.waves - in.time * wind.rate) + gust;
    var out = in;
    out.position += wind.swing * (u * sin(phase));
    out.custom.x = dot(wind.swing, in.normal) * (sin(phase) + u * 6.2832 * wind.waves * cos(phase));
    return out;
}

fn surface(at: Fragment, standard: Surface) -> Surface {
    var out = standard;
    var trim = at.uv.x;
    if EMBLEM {
        let across = abs(at.uv.y - 0.5);
        let inside = max(across - 0.42, 0.26 - across - abs(at.uv.x - 0.3) * 1.8);
        trim = saturate(inside / fwidth(inside) + 0.5);
        // `custom.x` is how far the cloth rises for each unit of u, which is 1.6 m long.
        out.normal -= at.tangent * (at.custom.x / 1.6);
    }
    out.color = vec4f(mix(standard.color.rgb, wind.trim, trim), 1.0);
    return out;
}
