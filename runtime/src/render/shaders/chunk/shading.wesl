// Voxel chunks: quads pulled from the pool, lit by their baked corners.

import package::chunk::world::{MAX_OVERLAP, axis_of, normal_of, quads_in, voxels_from_eye, world};
import package::debug::{DEBUG_CHUNK_STATE, DEBUG_LIGHT, DEBUG_MIP, NO_CLASS, debug_view, finish, mip_class};
import package::frame::{BRIGHTEST, PI, fog_transmittance, frame, is_orthographic};
import package::light::ambient_occlusion::screen_occlusion;
import package::light::direct::{Surface, direct_light};

// Whether any material of the world has a texture.
override TEXTURED: bool;

// Whether the rasterizer may round vertices to 1/16 pixel, and not to 1/256.
override COARSE_GRID = false;

// Greedy quads meet in T-junctions, where rounding to the rasterizer's grid opens cracks of up to √2
// of its steps. So each quad reaches this many pixels past its edges, within its own plane.
fn sealing_overlap() -> f32 {
    return select(0.01, 0.1, COARSE_GRID);
}

struct VoxelMaterial {
    color: vec3f,
    // A byte each for the top, the sides and the bottom: a layer of `textures` plus one, or zero.
    layers: u32,
    emit: vec3f,
}

@group(1) @binding(1) var<storage> materials: array<VoxelMaterial>;
@group(1) @binding(2) var textures: texture_2d_array<f32>;
@group(1) @binding(3) var texture_sampler: sampler;
// A chunk is a header of three items, its quads and pieces, then its corners. See geometry/chunks/pool.rs.
@group(2) @binding(0) var<storage> pool: array<vec2u>;

struct Varyings {
    @builtin(position) @invariant pixel: vec4f,
    // Centroids: under MSAA a pixel's centre may lie outside the quad, where another light belongs.
    @location(0) @interpolate(perspective, centroid) position: vec3f,
    @location(1) @interpolate(perspective, centroid) in_quad: vec2f,
    @location(2) uv: vec2f,
    // The first corner in the pool; the quad's first word; the material and, above it, the level and state.
    // Last, the old light's weight out of 255 and, above its byte, how much further on that light is.
    @location(3) @interpolate(flat) quad: vec4u,
}

fn quad_size(word: u32) -> vec2u {
    return (vec2u(word >> 15u, word >> 20u) & vec2u(31u)) + 1u;
}

fn quad_facing(word: u32) -> u32 {
    return (word >> 25u) & 7u;
}

fn fade_of(header: u32) -> u32 {
    let fade = pool[header + 2u];
    let left = fade.x - world.clock;
    let updates = fade.y & 255u;
    return select(0u, (fade.y - updates) | (left * 255u / max(updates, 1u)), left <= updates);
}

// `overlap` is in pixels.
fn pull(index: u32, piece: vec2u, overlap: f32) -> Varyings {
    // The quads that a piece lacks shrink to its first vertex.
    let vertex = select(0u, index, index / 4u < quads_in(piece));
    let header = piece.x;
    let origin = bitcast<vec3i>(vec3u(pool[header], pool[header + 1u].x));
    let level_and_state = pool[header + 1u].y & 255u;
    let before_corners = pool[header + 1u].y >> 8u;
    let quad = pool[header + 3u + (piece.y >> 8u) + vertex / 4u];

    let facing = quad_facing(quad.x);
    let n = axis_of(facing);
    let u = n.zxy;
    let v = n.yzx;
    // Quads that face backwards swap their axes, which reverses the winding.
    let bits = vec2f(vec2u(vertex, vertex >> 1u) & vec2u(1u));
    let corner = select(bits, bits.yx, (facing & 1u) == 1u);
    let on_quad = corner * vec2f(quad_size(quad.x));
    let cell = vec3f(vec3u(quad.x, quad.x >> 5u, quad.x >> 10u) & vec3u(31u));
    let cell_size = f32(1u << (level_and_state & 15u));
    let in_chunk = (cell + u * on_quad.x + v * on_quad.y + n * f32(1u - (facing & 1u))) * cell_size;
    let place = voxels_from_eye(origin, in_chunk);
    let parallel_ray = frame.forward * (frame.orthographic_distance / world.voxel_size);
    let from_eye = select(place, parallel_ray, is_orthographic());

    // An edge must move further the more its quad is foreshortened across it.
    let height = max(abs(dot(from_eye, n)), 1e-6);
    let along = vec2f(dot(from_eye, u), dot(from_eye, v));
    let foreshortening = sqrt(along * along + height * height) / height;
    let needed = overlap * frame.pixel_angle * length(from_eye) * foreshortening;
    // Of two quads that meet in a plane, one reaches away from the camera. That cannot bring it out in
    // front of a wall, so it may go the many cells that a grazing angle needs. But its corner then slides
    // along the screen, which on a fine grid is kept within the half pixel that culling allows for.
    let outward = corner * 2.0 - 1.0;
    let is_near_edge = along * outward < vec2f(0.0);
    let slide = select(0.4, 16.0, COARSE_GRID) * frame.pixel_angle * dot(from_eye, from_eye);
    let near_limit = vec2f(MAX_OVERLAP * cell_size);
    let far_limit = clamp(slide / (foreshortening.yx * height), near_limit, vec2f(64.0 * cell_size));
    // The faces on the sides of a coarse chunk are mostly buried. They reach no further than `setback` can hide.
    let is_side = cell_size > 1.0 && dot(cell, n) == f32(31u * (1u - (facing & 1u)));
    let hidden_share = select(vec2f(1.0), abs(along) / max(length(from_eye), 1e-6), is_side);
    let grown = min(needed, select(far_limit, near_limit * hidden_share, is_near_edge)) * outward;
    let offset = u * grown.x + v * grown.y;

    // An edge that reaches towards the camera can come out through the surface that hides its quad, and
    // bring the light of a wall's other side. So it is moved back along its ray, which keeps its pixels.
    // A side face may go back most of a cell.
    let behind_surface = select(vec2f(0.0), 4.0 * needed / max(abs(along), vec2f(1e-6)), is_near_edge);
    let two_pixels = select(0.0, 2.0 * frame.pixel_angle, COARSE_GRID);
    let most_of_a_cell = (1.0 - MAX_OVERLAP) * cell_size / max(length(from_eye), 1e-6);
    let setback = min(max(behind_surface.x, behind_surface.y), select(two_pixels, most_of_a_cell, is_side));

    var out: Varyings;
    out.position = (place + offset) * world.voxel_size;
    let back = select(out.position, parallel_ray * world.voxel_size, is_orthographic()) * setback;
    out.pixel = frame.clip_from_world * vec4f(out.position + back, 1.0);
    out.in_quad = on_quad + grown / cell_size;
    // Upright on the sides, and never mirrored when seen from outside.
    let normal = normal_of(facing);
    let down = vec3f(0.0, n.y - 1.0, normal.y);
    out.uv = vec2f(dot(in_chunk + offset, cross(normal, down)), dot(in_chunk + offset, down));
    let first_corner = (quad.y >> 16u) | ((quad.x >> 28u) << 16u);
    let material = quad.y & 0xffffu;
    let corners = header + 3u + before_corners + first_corner;
    out.quad = vec4u(corners, quad.x, material | (level_and_state << 16u), fade_of(header));
    return out;
}

@vertex
fn sealed_vertex(@builtin(vertex_index) vertex: u32, @location(0) piece: vec2u) -> Varyings {
    return pull(vertex, piece, sealing_overlap());
}

@vertex
fn sealed_position(
    @builtin(vertex_index) vertex: u32,
    @location(0) piece: vec2u,
) -> @builtin(position) @invariant vec4f {
    return pull(vertex, piece, sealing_overlap()).pixel;
}

// For glass, where an overlap would tint twice.
@vertex
fn exact_vertex(@builtin(vertex_index) vertex: u32, @location(0) piece: vec2u) -> Varyings {
    return pull(vertex, piece, 0.0);
}

// For shadow maps, which do not see from the camera.
@vertex
fn exact_position(
    @builtin(vertex_index) vertex: u32,
    @location(0) piece: vec2u,
) -> @builtin(position) vec4f {
    return pull(vertex, piece, 0.0).pixel;
}

// An id that the world does not list gets the table's last entry, which is black.
fn material_of(in: Varyings) -> VoxelMaterial {
    var material = materials[min(in.quad.z & 0xffffu, arrayLength(&materials) - 1u)];
    if TEXTURED {
        let facing = quad_facing(in.quad.y);
        let shift = select(8u, (facing & 1u) * 16u, facing >> 1u == 1u);
        let layer = (material.layers >> shift) & 255u;
        let texel = textureSample(textures, texture_sampler, in.uv, max(layer, 1u) - 1u).rgb;
        material.color *= select(texel, vec3f(1.0), layer == 0u);
    }
    return material;
}

// Irradiance in the first column, and the share of direct sunlight in the second.
fn corner_light(index: u32) -> mat2x3f {
    let corner = pool[index];
    let mantissas = vec3f(vec3u(corner.x, corner.x >> 9u, corner.x >> 18u) & vec3u(511u));
    let scale = bitcast<f32>(((corner.x >> 27u) + 127u - 24u) << 23u);
    return mat2x3f(mantissas * scale, unpack4x8unorm(corner.y).rgb);
}

fn patch_light(in: Varyings, first: u32) -> mat2x3f {
    let size = quad_size(in.quad.y);
    let place = clamp(in.in_quad, vec2f(0.0), vec2f(size));
    let face = min(vec2u(place), size - 1u);
    let within = place - vec2f(face);
    let low = first + face.y * (size.x + 1u) + face.x;
    let high = low + size.x + 1u;
    return (corner_light(low) * (1.0 - within.x) + corner_light(low + 1u) * within.x) * (1.0 - within.y)
        + (corner_light(high) * (1.0 - within.x) + corner_light(high + 1u) * within.x) * within.y;
}

fn debug_class(in: Varyings) -> u32 {
    if debug_view() == DEBUG_MIP {
        let layers = materials[min(in.quad.z & 0xffffu, arrayLength(&materials) - 1u)].layers;
        let mip = mip_class(in.uv * vec2f(textureDimensions(textures)));
        return select(NO_CLASS, mip, TEXTURED && layers != 0u);
    }
    return select(min((in.quad.z >> 16u) & 15u, 5u), in.quad.z >> 20u, debug_view() == DEBUG_CHUNK_STATE);
}

fn baked_light(in: Varyings) -> mat2x3f {
    let light = patch_light(in, in.quad.x);
    if (in.quad.w & 255u) == 0u {
        return light;
    }
    let old = f32(in.quad.w & 255u) / 255.0;
    return light * (1.0 - old) + patch_light(in, in.quad.x + (in.quad.w >> 8u)) * old;
}

@fragment
fn shade_solid(in: Varyings) -> @location(0) vec4f {
    var material = material_of(in);
    if debug_view() == DEBUG_LIGHT {
        material = VoxelMaterial(vec3f(1.0), 0u, vec3f(0.0));
    }
    let normal = normal_of(quad_facing(in.quad.y));
    let surface = Surface(in.position, normal, normal, material.color, vec3f(0.0), 1.0);
    let baked = baked_light(in);
    let ambient = baked[0] * screen_occlusion(in.pixel.xy, in.position);
    let light = material.emit + material.color * ambient / PI + direct_light(surface, in.pixel.xy, baked[1]);
    return vec4f(finish(light, baked[0], in.position, normal, debug_class(in)), 1.0);
}

// Glass tints all that is drawn already, and so also the fog in front of it. Mixing this share of fog back in
// undoes that. Unlike a sum, it leaves thick fog as it is behind any number of panes.
fn veil_share(in: Varyings, color: vec3f) -> vec3f {
    return (1.0 - fog_transmittance(in.position)) * (1.0 - color);
}

// Multiplies what lies behind, by as much more as the veil will cover.
@fragment
fn tint_glass(in: Varyings) -> @location(0) vec4f {
    let color = material_of(in).color;
    return vec4f(color / max(1.0 - veil_share(in, color), vec3f(1e-6)), 1.0);
}

// Mixes what lies behind towards the fog. Without fog it is not drawn.
@fragment
fn veil_glass(in: Varyings) -> @location(0) vec4f {
    return vec4f(veil_share(in, material_of(in).color), 0.0);
}

// Adds to what lies behind.
@fragment
fn glow_glass(in: Varyings) -> @location(0) vec4f {
    return vec4f(min(material_of(in).emit, vec3f(BRIGHTEST)) * fog_transmittance(in.position), 0.0);
}
