// The highlights of lamps whose light is baked.
//
// A record is a `Light`, and then the matrix from the world to the scene, with where the lamp's walls are.

import package::baked::store::{LAMPS, baked, cluster_word, luminance, stored_matrix, stored_tail, stored_vector, stored_word};
import package::light::direct::{Light, Surface, falloff, reflected};

const LAMP_ITEMS = 12u;
const WALL_SIDE = 17u;

fn inverse_depth(walls: u32, point: u32) -> f32 {
    return bitcast<f32>((stored_word(walls * 2u + point / 2u) >> ((point & 1u) * 16u)) << 16u);
}

// How far a point has come on the way from a lamp to its walls. See depth_cube.rs in lodestone-formats.
fn share_of_way(walls: u32, offset: vec3f) -> f32 {
    let sizes = abs(offset);
    let axis = select(select(2u, 1u, sizes.y >= sizes.z), 0u, sizes.x >= max(sizes.y, sizes.z));
    let turned = select(select(offset.zxy, offset.yzx, axis == 1u), offset, axis == 0u);
    let depth = max(abs(turned.x), 1e-9);
    let place = (turned.yz / depth + 1.0) * (f32(WALL_SIDE - 1u) / 2.0);
    let low = min(vec2u(place), vec2u(WALL_SIDE - 2u));
    let within = place - vec2f(low);
    let at = ((axis * 2u + u32(turned.x < 0.0)) * WALL_SIDE + low.y) * WALL_SIDE + low.x;
    let upper = mix(inverse_depth(walls, at), inverse_depth(walls, at + 1u), within.x);
    let lower = mix(inverse_depth(walls, at + WALL_SIDE), inverse_depth(walls, at + WALL_SIDE + 1u), within.x);
    return depth * mix(upper, lower, within.y);
}

// `received` is the luminance of the surface's baked irradiance.
fn baked_lamp(surface: Surface, record: u32, received: f32) -> vec3f {
    let offset = stored_vector(record, 0u) - surface.position;
    let distance2 = max(dot(offset, offset), 1e-4);
    let range = bitcast<f32>(stored_tail(record, 0u));
    if distance2 >= range * range || dot(offset, surface.normal) <= 0.0 {
        return vec3f(0.0);
    }
    let cone = bitcast<vec2f>(vec2u(stored_tail(record, 1u), stored_tail(record, 2u)));
    let light = Light(vec3f(0.0), range, stored_vector(record, 1u), cone.x, stored_vector(record, 2u), cone.y);
    let to_light = offset * inverseSqrt(distance2);
    let irradiance = light.intensity * falloff(light, to_light, distance2);

    // The surface is itself one of the lamp's walls, so the point is lifted off it.
    let lifted = surface.mesh_normal * (0.05 * sqrt(distance2)) - offset;
    let way = share_of_way(stored_tail(record, 3u), stored_matrix(record, 3u) * lifted);
    // The walls are coarse. But a surface that has much less light than the lamp would give cannot be seeing it.
    let expected = luminance(irradiance) * dot(to_light, surface.normal);
    let visibility = saturate((1.05 - way) * 20.0) * saturate(2.0 * received / max(expected, 1e-9));
    return reflected(surface, to_light) * irradiance * visibility;
}

fn baked_lamps(surface: Surface, pixel: vec2f, received: f32) -> vec3f {
    var sum = vec3f(0.0);
    for (var word = 0u; word < baked[LAMPS].x; word++) {
        var mask = cluster_word(LAMPS, surface.position, pixel, word);
        while mask != 0u {
            let bit = firstLeadingBit(mask);
            sum += baked_lamp(surface, baked[LAMPS + 1u].x + (word * 32u + bit) * LAMP_ITEMS, received);
            mask ^= 1u << bit;
        }
    }
    return sum;
}
