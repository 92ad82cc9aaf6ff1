//! The light from beyond the level.
//!
//! Most of it is a few cells that are targets like any other, so no ray depends on its colour. What
//! is far brighter than the mean, such as a sun in a photograph, would be hit too rarely for that,
//! and gets shadow rays instead.

use std::{f32::consts::PI, sync::Arc};

use glam::Vec3;
use lodestone_formats::{BlobHash, world::LightGroup};

use super::{ORIGINS, ShadowRay, Viewpoint};
use crate::{
    mesh::bvh::Line,
    rays::{sampling::R2, unit},
    rgb::{self, Rgb},
};

/// The cells along an edge of a face.
pub(crate) const CELLS_ACROSS: usize = 16;

/// How many targets the sky is.
pub(crate) const SKY_CELLS: usize = 6 * CELLS_ACROSS * CELLS_ACROSS;

/// Radiance above this many times the mean gets shadow rays.
const BRIGHT: f32 = 4.0;

/// Each face's axis, then the directions of its columns and rows, as every graphics API has them.
const FACES: [[Vec3; 3]; 6] = [
    [Vec3::X, Vec3::NEG_Z, Vec3::NEG_Y],
    [Vec3::NEG_X, Vec3::Z, Vec3::NEG_Y],
    [Vec3::Y, Vec3::X, Vec3::Z],
    [Vec3::NEG_Y, Vec3::X, Vec3::NEG_Z],
    [Vec3::Z, Vec3::X, Vec3::NEG_Y],
    [Vec3::NEG_Z, Vec3::NEG_X, Vec3::NEG_Y],
];

/// A colour or an environment map.
#[derive(Clone, Debug)]
pub struct Sky {
    side: usize,
    texels: Arc<[Rgb]>,
    /// The mean radiance of each cell, without the bright parts. A uniform sky has one.
    pub(crate) cells: Vec<Rgb>,
    pub(crate) bright: Vec<BrightTexel>,
}

/// The part of a texel's light that gets shadow rays.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct BrightTexel {
    /// Its lowest corner on the cube, and its two edges.
    pub(crate) square: [Vec3; 3],
    /// The irradiance on a surface that faces it, over the chance that it is picked.
    pub(crate) irradiance: Rgb,
    /// The chance that it or an earlier one is picked.
    pub(crate) cumulative: f32,
}

impl Sky {
    /// The same radiance from every direction.
    pub fn uniform(radiance: Rgb) -> Self {
        Self { side: 1, texels: Arc::new([radiance; 6]), cells: vec![radiance], bright: Vec::new() }
    }

    /// A cube map of radiance: the faces +X, −X, +Y, −Y, +Z and −Z, each row by row.
    ///
    /// # Panics
    ///
    /// If there are not six faces of `side` × `side` texels.
    pub fn cube_map(side: usize, texels: &[Rgb]) -> Self {
        assert!(side > 0 && texels.len() == 6 * side * side);
        let clean = |value: f32| if value > 0.0 { value.min(1e9) } else { 0.0 };
        let texels: Arc<[Rgb]> = texels.iter().map(|texel| texel.map(clean)).collect();
        // A small map is read in squares that are finer than its texels, so that every cell gets some.
        let across = side * (2 * CELLS_ACROSS).div_ceil(side);
        let squares = (0..6 * across * across).map(|nth| {
            let (face, row, column) =
                (nth / (across * across), nth / across % across, nth % across);
            let [axis, right, down]: [Vec3; 3] = FACES[face];
            let [right_step, down_step] = [right, down].map(|edge| edge * (2.0 / across as f32));
            let corner = axis - right - down + right_step * column as f32 + down_step * row as f32;
            let centre = corner + (right_step + down_step) * 0.5;
            let solid_angle =
                4.0 / ((across * across) as f32 * centre.length_squared() * centre.length());
            let texel = texels[(face * side + row * side / across) * side + column * side / across];
            ([corner, right_step, down_step], centre, solid_angle, texel)
        });
        let power = squares.clone().map(|(.., angle, texel)| angle * rgb::brightness(texel));
        let most = BRIGHT * power.map(f64::from).sum::<f64>() as f32 / (4.0 * PI);

        let (mut cells, mut bright) = (vec![(rgb::BLACK, 0.0); SKY_CELLS], Vec::new());
        let mut total = 0.0;
        for (square, centre, solid_angle, texel) in squares {
            let kept = (most / rgb::brightness(texel)).min(1.0);
            let (sum, weight) = &mut cells[texel_at(centre, CELLS_ACROSS)];
            rgb::add_scaled(sum, texel, kept * solid_angle);
            *weight += solid_angle;
            let irradiance = rgb::scale(texel, (1.0 - kept) * solid_angle);
            if rgb::brightness(irradiance) > 0.0 {
                total += f64::from(rgb::brightness(irradiance));
                bright.push(BrightTexel { square, irradiance, cumulative: total as f32 });
            }
        }
        for texel in &mut bright {
            let scale = total as f32 / rgb::brightness(texel.irradiance);
            texel.irradiance = rgb::scale(texel.irradiance, scale);
            texel.cumulative /= total as f32;
        }
        let cells = cells.into_iter().map(|(sum, weight)| rgb::scale(sum, 1.0 / weight)).collect();
        Self { side, texels, cells, bright }
    }

    /// The radiance that is seen when looking along `direction`.
    pub fn radiance(&self, direction: Vec3) -> Rgb {
        self.texels[texel_at(direction, self.side)]
    }

    /// The cell that a ray ends in.
    #[inline]
    pub(crate) fn cell(&self, direction: Vec3) -> u32 {
        if self.cells.len() == 1 { 0 } else { texel_at(direction, CELLS_ACROSS) as u32 }
    }

    /// A hash of what its shadow rays depend on.
    pub(crate) fn hash(&self) -> BlobHash {
        BlobHash::of(bytemuck::cast_slice(&self.bright))
    }

    /// Adds up to `count` rays to its bright parts.
    pub(crate) fn aim(&self, from: &Viewpoint, count: u32, rays: &mut Vec<ShadowRay>) {
        let Some(last) = self.bright.len().checked_sub(1) else { return };
        for nth in 0..count {
            let pick = (nth as f32 + unit(from.shift[0])) / count as f32;
            let texel = &self.bright[self.bright[..last].partition_point(|t| t.cumulative <= pick)];
            let [s, t] = R2.map(|step| unit(from.shift[1].wrapping_add(nth.wrapping_mul(step))));
            let [corner, right, down] = texel.square;
            let direction = (corner + right * s + down * t).normalize();
            let share = from.cosine(direction) / count as f32;
            if share > 0.0 {
                rays.push(ShadowRay {
                    line: Line::ray(from.origins[3 * nth as usize % ORIGINS], direction),
                    irradiance: rgb::scale(texel.irradiance, share),
                    group: LightGroup::SKY,
                    is_random: true,
                });
            }
        }
    }
}

impl Default for Sky {
    fn default() -> Self {
        Self::uniform(rgb::BLACK)
    }
}

/// The texel that `direction` passes through, in a cube map that is `side` texels wide.
#[inline]
fn texel_at(direction: Vec3, side: usize) -> usize {
    let major = direction.abs().max_position();
    let face = 2 * major + usize::from(direction[major] < 0.0);
    let [column, row] = [FACES[face][1], FACES[face][2]].map(|along| {
        let place = direction.dot(along) / direction[major].abs() * 0.5 + 0.5;
        ((place * side as f32) as usize).min(side - 1)
    });
    (face * side + row) * side + column
}
