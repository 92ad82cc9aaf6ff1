//! Meshes for the tests, written as the cook writes them.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, vec2, vec3};
use lodestone_engine::Content;
use lodestone_formats::{
    Aabb,
    mesh::{Frame, Grid, IndexRange, IndexWidth, Lod, Mesh, Submesh},
};

#[derive(Clone, Copy)]
pub struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    pub second_uv: Vec2,
}

pub type Soup = Vec<[Corner; 3]>;

pub fn triangle(corners @ [a, b, c]: [Vec3; 3]) -> [Corner; 3] {
    let normal = (b - a).cross(c - a).normalize_or(Vec3::Y);
    corners.map(|position| Corner { position, normal, second_uv: Vec2::ZERO })
}

pub fn quad(origin: Vec3, across: Vec3, up: Vec3) -> Soup {
    let far = origin + across + up;
    vec![triangle([origin, origin + across, far]), triangle([origin, far, origin + up])]
}

/// A rectangle of floor between two points in X and Z.
pub fn floor([x, z]: [f32; 2], [end_x, end_z]: [f32; 2]) -> Soup {
    quad(vec3(x, 0.0, z), Vec3::Z * (end_z - z), Vec3::X * (end_x - x))
}

pub fn cube(side: f32) -> Soup {
    let sides = (0..3).flat_map(|axis| {
        let [normal, across, up] = [0, 1, 2].map(|step| Vec3::AXES[(axis + step) % 3] * side);
        [quad(normal, across, up), quad(Vec3::ZERO, up, across)]
    });
    sides.flatten().collect()
}

/// A smooth sheet of quads, from the position and the normal at each point of the unit square.
pub fn sheet([columns, rows]: [u32; 2], at: impl Fn(Vec2) -> [Vec3; 2]) -> Soup {
    let corner = |x: u32, y: u32| {
        let second_uv = vec2(x as f32 / columns as f32, y as f32 / rows as f32);
        let [position, normal] = at(second_uv);
        Corner { position: (position * 4096.0).round() / 4096.0, normal, second_uv }
    };
    let cells = (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y)));
    let halves = cells.flat_map(|(x, y)| {
        let [a, b, c, d] = [corner(x, y), corner(x + 1, y), corner(x + 1, y + 1), corner(x, y + 1)];
        [[a, b, c], [a, c, d]]
    });
    halves.collect()
}

pub fn around(turns: f32) -> Vec3 {
    vec3((turns * TAU).sin(), 0.0, (turns * TAU).cos())
}

pub fn sphere(radius: f32, segments: u32) -> Soup {
    sheet([segments, segments / 2], |at| {
        let (sin, cos) = (at.y * TAU / 2.0).sin_cos();
        let normal = around(at.x) * sin - Vec3::Y * cos;
        [normal * radius, normal]
    })
}

/// The blob of a mesh with these levels of detail, each with its error.
pub fn blob(levels: &[(&Soup, f32)], uv_sets: u8) -> Content {
    let (mut mesh, mut streams, mut indices) =
        (Mesh::default(), <[Vec<u32>; 5]>::default(), Vec::new());
    let mut numbers = std::collections::HashMap::new();
    for &(soup, error) in levels {
        let mut lod = Lod::default();
        (lod.error, lod.index_count) = (error, 3 * soup.len() as u32);
        lod.ranges = vec![IndexRange { first: 0, count: lod.index_count }];
        mesh.lods.push(lod);
        let mut own = Vec::new();
        for corner in soup.iter().flatten() {
            let frame = Frame { normal: corner.normal.into(), tangent: [0.0; 4] }.pack();
            let [x, y, z] = corner.position.to_array().map(f32::to_bits);
            let [u, v] = corner.second_uv.to_array().map(f32::to_bits);
            own.push(*numbers.entry([x, y, z, frame, u, v]).or_insert(mesh.vertex_count));
            if own.last() != Some(&mesh.vertex_count) {
                continue;
            }
            mesh.vertex_count += 1;
            streams[0].extend([x, y, z]);
            streams[1].extend([frame, x, z]);
            if uv_sets == 2 {
                streams[2].extend([u32::MAX, u32::MAX, u, v]);
            }
        }
        indices.push(own);
    }
    mesh.bounds = Aabb::around(levels[0].0.iter().flatten().map(|corner| corner.position.into()));
    (mesh.position_grid, mesh.uv_grids) = (Grid::WIDE, [Grid::WIDE; 2]);
    (mesh.attributes.uv_sets, mesh.index_width) = (uv_sets, IndexWidth::U32);
    mesh.submeshes = vec![Submesh::new(0, mesh.vertex_count)];
    mesh.uv_densities = vec![[[1.0; 2], [2.0; 2]]];
    mesh.write(streams, indices).unwrap().into()
}
