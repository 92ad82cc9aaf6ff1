//! Picks the points of a level's surfaces above which cubes may stand.

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use glam::{IVec3, Mat3, Mat4, Vec3};

use crate::level::shapes::Shape;

/// A point of a surface, and the way that it faces.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Seed {
    pub position: Vec3,
    pub normal: Vec3,
}

/// A shape's seeds in its own space, for each of `spacings`, which grow.
pub(super) fn of_shape(shape: &Shape, spacings: &[f32]) -> Vec<Vec<Seed>> {
    let texels = shape.charted.texels.iter();
    let texels = texels
        .map(|texel| Seed { position: texel.position.into(), normal: texel.face_normal.into() });
    let mut tiers: Vec<Vec<Seed>> = Vec::new();
    for spacing in spacings {
        // Twice as many as cubes along each axis, so that both sides of a wall get some.
        let to_cells = shape.scale * (2.0 / spacing);
        tiers.push(match tiers.last() {
            Some(finer) => thinned(finer.iter().copied(), to_cells),
            None => thinned(texels.clone(), to_cells),
        });
    }
    tiers
}

/// Of the seeds in each cell that face along one axis, the one that is nearest to its middle and most square to
/// that axis. They keep their order.
pub(super) fn thinned(seeds: impl Iterator<Item = Seed>, to_cells: Vec3) -> Vec<Seed> {
    let (mut kept, mut numbers) =
        (Vec::<(f32, Seed)>::new(), HashMap::<(IVec3, usize), usize>::default());
    for seed in seeds {
        let (place, axis) = (seed.position * to_cells, seed.normal.abs().max_position());
        let (cell, side) = (place.floor(), 2 * axis + usize::from(seed.normal[axis] < 0.0));
        let off_centre =
            (place - cell - 0.5).reject_from_normalized(Vec3::AXES[axis]).length_squared();
        let fault = off_centre + 4.0 * (1.0 - seed.normal[axis].abs());
        let number = *numbers.entry((cell.as_ivec3(), side)).or_insert(kept.len());
        match kept.get_mut(number) {
            Some(best) if fault < best.0 => *best = (fault, seed),
            Some(_) => {}
            None => kept.push((fault, seed)),
        }
    }
    kept.into_iter().map(|(_, seed)| seed).collect()
}

/// Turns the normals of a mesh that is placed by `transform`. A mirror leaves them outside.
pub(crate) fn normal_matrix(transform: Mat4) -> Mat3 {
    let Mat3 { x_axis: x, y_axis: y, z_axis: z } = Mat3::from_mat4(transform);
    Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * x.dot(y.cross(z)).signum()
}
