//! Measures how far a collapse would take the surface from full detail, in both directions.
//!
//! Each face holds the samples of full detail that are nearest to it, and hands them on when it
//! changes, after Klein et al., "Mesh Reduction with Error Control" (1996).

use glam::{Mat3A, Vec3A};

use super::{
    original::{Corner, NONE, Original, area_vector, blend},
    samples::Sample,
    surface::{NEVER, Sweep},
};
use crate::mesh::distance::{box_gap, cross, nearest_point};

/// Where a face is measured, as weights of the corner that moved and of the two after it. The first
/// three are its middles.
pub(super) const PROBES: [[f32; 3]; 10] = [
    [0.5, 0.5, 0.0],
    [0.34, 0.33, 0.33],
    [0.5, 0.0, 0.5],
    [1.0, 0.0, 0.0],
    [0.75, 0.25, 0.0],
    [0.25, 0.75, 0.0],
    [0.25, 0.0, 0.75],
    [0.75, 0.0, 0.25],
    [0.66, 0.17, 0.17],
    [0.16, 0.42, 0.42],
];
/// How far past the error full detail is searched. That tells how long to wait before the next try.
const SEARCH_FACTOR: f32 = 1.5;

/// How much of the distance by which a texture slides at a sample is counted.
const SLIDE_WEIGHT: f32 = 0.5;
/// The error if the normal of a unit of area changes by 1, and how much more a colour counts.
const SHADING_WEIGHT: f32 = 0.6;
const COLOR_WEIGHT: f32 = 2.0;
/// A sample whose shading is within this share of the squared error needs no better face.
const GOOD_SHADING: f32 = 0.25;

/// A face as a collapse would leave it, with the corner at the collapse first.
pub(super) struct Candidate {
    pub face: u32,
    pub corners: [Corner; 3],
    shape: [Vec3A; 3],
    /// Twice its area, along its normal.
    pub area: Vec3A,
    /// Takes an offset from the first corner to the change in the corners' weights.
    to_weights: Mat3A,
    pub hint: usize,
    /// How far it is from full detail at most.
    pub stray: f32,
    /// The squared change of normals and colours, times the area that it covers.
    pub shading: f32,
}

/// How well a candidate stands for a sample.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub candidate: usize,
    pub error: f32,
    /// See [`Candidate::shading`].
    pub shading: f32,
}

impl Fit {
    pub const NONE: Self = Self { candidate: 0, error: NEVER, shading: 0.0 };

    /// Whether no better one need be looked for.
    pub fn is_good(&self, sweep: &Sweep<'_>) -> bool {
        self.error <= sweep.enough && self.shading <= sweep.enough * sweep.enough * GOOD_SHADING
    }

    fn cost(&self) -> f32 {
        self.error * self.error + self.shading
    }
}

impl Candidate {
    #[inline]
    pub fn new(original: &Original, face: u32, corners: [Corner; 3]) -> Self {
        let shape = original.shape(&corners);
        let area = area_vector(&shape);
        let across = area / area.length_squared().max(f32::MIN_POSITIVE);
        let (second, third) =
            (cross(shape[2] - shape[0], across), cross(across, shape[1] - shape[0]));
        let to_weights = Mat3A::from_cols(-second - third, second, third).transpose();
        Self { face, corners, shape, area, to_weights, hint: 0, stray: 0.0, shading: 0.0 }
    }

    /// The furthest that it is from full detail at `probes`, or the first distance that is over the error.
    /// Any distance within `enough` will do.
    pub fn probe(&mut self, sweep: &Sweep<'_>, probes: &[[f32; 3]], enough: f32) -> f32 {
        let (normal, mut furthest) = (self.area.normalize_or_zero(), 0.0f32);
        let range = [enough, sweep.error * SEARCH_FACTOR];
        for &probe in probes {
            let found =
                sweep.original.distance(&self.corners, normal, probe.into(), range, &mut self.hint);
            furthest = furthest.max(found);
            if found > sweep.error {
                break;
            }
        }
        furthest
    }

    /// The error and the shading of a sample that lies `squared` from the point at `weights`.
    #[inline]
    fn compare(
        &self,
        original: &Original,
        sample: &Sample,
        squared: f32,
        weights: Vec3A,
    ) -> [f32; 2] {
        if sample.vertex == NONE {
            return [sample.error(squared.sqrt()), 0.0];
        }
        let vertex = |corner: usize| original.vertex(self.corners[corner].vertex);
        let own = original.vertex(sample.vertex);
        let paint = original.paint(original.corner(sample.vertex));
        let found = original.paint_at(&self.corners, weights);
        let slides = original.slides(sample.vertex, [&paint, &found]);
        // Where shading is counted, a change of colour is part of it.
        let slide =
            if sample.area > 0.0 { slides.truncate().max_element() } else { slides.max_element() };
        let slide = if own.owner == vertex(0).owner { slide * SLIDE_WEIGHT } else { NEVER };
        // Nothing can slide further than across the face.
        let [a, b, c] = self.shape;
        let slide = (slide * slide).min(a.distance_squared(b).max(a.distance_squared(c)));
        let normal = blend(&[vertex(0).normal, vertex(1).normal, vertex(2).normal], weights);
        let turn = own.normal.distance_squared(normal.normalize_or_zero());
        let tint = (paint.color - found.color).abs().max_element() * COLOR_WEIGHT;
        [
            (squared + slide + paint.pose.distance_squared(found.pose)).sqrt(),
            (turn + tint * tint) * sample.area * SHADING_WEIGHT * SHADING_WEIGHT,
        ]
    }
}

/// The candidate that a sample lies over, or most nearly so. The search starts at `first`.
#[inline]
pub(super) fn quick_fit(
    sweep: &Sweep<'_>,
    sample: &Sample,
    candidates: &[Candidate],
    first: usize,
) -> Fit {
    let point = Vec3A::from(sample.point);
    let is_corner = |candidate: &Candidate| {
        let is_at = |at: usize| {
            candidate.corners[at].vertex == sample.vertex && candidate.shape[at] == point
        };
        is_at(0) || is_at(1) || is_at(2)
    };
    match candidates.get(first) {
        None => return Fit::NONE,
        Some(candidate) if is_corner(candidate) => {
            return Fit { candidate: first, error: 0.0, shading: 0.0 };
        }
        Some(_) => {}
    }
    let (mut number, mut weights, mut inside) = (first, Vec3A::X, f32::MIN);
    for at in (first..candidates.len()).chain(0..first) {
        let candidate = &candidates[at];
        let found = candidate.to_weights * (point - candidate.shape[0]) + Vec3A::X;
        let least = found.min_element();
        if least > inside {
            (number, weights, inside) = (at, found, least);
            if least >= -1e-4 {
                break;
            }
        }
    }
    // Any point of the face gives a distance that is no less than the true one.
    let (candidate, weights) = (&candidates[number], weights.max(Vec3A::ZERO));
    let weights = weights / weights.element_sum();
    let squared = point.distance_squared(blend(&candidate.shape, weights));
    let [error, shading] = candidate.compare(sweep.original, sample, squared, weights);
    Fit { candidate: number, error, shading }
}

/// The candidate from `first` on that stands best for a sample, or any that is plainly good enough, if
/// that is better than `best`.
pub(super) fn best_fit(
    sweep: &Sweep<'_>,
    sample: &Sample,
    candidates: &[Candidate],
    first: usize,
    mut best: Fit,
) -> Fit {
    let point = Vec3A::from(sample.point);
    for (number, candidate) in candidates.iter().enumerate().skip(first) {
        if box_gap(point, &candidate.shape) >= best.cost() {
            continue;
        }
        let (squared, weights) = nearest_point(point, &candidate.shape);
        if squared < best.cost() {
            let [error, shading] = candidate.compare(sweep.original, sample, squared, weights);
            let fit = Fit { candidate: number, error, shading };
            if fit.is_good(sweep) {
                return fit;
            } else if fit.cost() < best.cost() {
                best = fit;
            }
        }
    }
    best
}
