//! Finds which lights can reach each part of the view.
//!
//! The view is cut into columns, rows and depth slices, and each of those has one bit a light. A
//! cluster's lights are the AND of its column, row and slice. So the work for a light is the sum of
//! its three extents, not their product, and no cluster can overflow. This extends the depth bins
//! of Drobot's "Improved Culling for Tiled and Clustered Rendering" to all three axes.

use std::ops::RangeInclusive;

use glam::Vec3;

use super::{Bounds, Viewport};
use crate::render::inputs::{Light, PackedLight};

/// Columns, rows and slices each. Repeated in light/direct.wesl.
const BINS: usize = 64;

#[derive(Default)]
pub(crate) struct Clusters {
    pub lights: Vec<PackedLight>,
    /// The place of each among those that were given.
    pub sources: Vec<usize>,
    /// `words()` words for each column, then for each row, then for each slice.
    pub masks: Vec<u32>,
}

impl Clusters {
    /// The nearest lights are kept when more than this are in view.
    pub const MAX_LIGHTS: usize = 1024;
    pub const MAX_MASK_WORDS: usize = 3 * BINS * Self::MAX_LIGHTS / 32;

    pub fn words(&self) -> usize {
        self.lights.len().div_ceil(32)
    }

    pub fn fill(&mut self, viewport: &Viewport, lights: &[Light]) {
        let view = viewport.view();
        let packed = |source: usize| Some((lights[source].pack(viewport.camera.position)?, source));
        let mut seen = Vec::from_iter((0..lights.len()).filter_map(packed).filter(|(light, _)| {
            view.sees(&Bounds::new(light.position - light.range, light.position + light.range))
        }));
        if seen.len() > Self::MAX_LIGHTS {
            let distance = |light: &PackedLight| light.position.length_squared();
            seen.sort_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0)));
            seen.truncate(Self::MAX_LIGHTS);
        }
        (self.lights, self.sources) = seen.into_iter().unzip();

        // Each light sets its bit in every column, row and slice that its sphere touches.
        let words = self.words();
        self.masks.clear();
        self.masks.resize(3 * BINS * words, 0);
        let to_view = viewport.camera.rotation.inverse();
        for (index, light) in self.lights.iter().enumerate() {
            let extents = extents(viewport, to_view * light.position, light.range);
            for (axis, bins) in extents.into_iter().enumerate() {
                for bin in bins {
                    self.masks[(axis * BINS + bin) * words + index / 32] |= 1 << (index % 32);
                }
            }
        }
    }
}

/// The columns, rows and slices that a sphere in view space touches.
fn extents(viewport: &Viewport, centre: Vec3, radius: f32) -> [RangeInclusive<usize>; 3] {
    let depth = -centre.z;
    let (near, far) = ((depth - radius).max(1e-6), (depth + radius).max(1e-6));
    let across = |middle: f32, tan_half: f32| {
        let bin = |slope: f32| bin((slope / tan_half * 0.5 + 0.5) * BINS as f32);
        if let Some(distance) = viewport.orthographic_distance {
            return bin((middle - radius) / distance)..=bin((middle + radius) / distance);
        }
        // A sphere that is wholly ahead lies between its tangents, and any other within its box.
        if depth > radius * 1.01 {
            let narrowing = depth * depth - radius * radius;
            let spread = radius * (middle * middle + narrowing).sqrt();
            let slope = |spread: f32| (middle * depth + spread) / narrowing;
            return bin(slope(-spread))..=bin(slope(spread));
        }
        let (low, high) = (middle - radius, middle + radius);
        bin((low / near).min(low / far))..=bin((high / near).max(high / far))
    };
    [
        across(centre.x, viewport.tan_half.x),
        across(-centre.y, viewport.tan_half.y),
        slice(near)..=slice(far),
    ]
}

/// Slices grow by an eighth each, and the last starts near 1.4 km. Repeated in light/direct.wesl.
fn slice(depth: f32) -> usize {
    bin((depth + 1.0).log2() * 6.0)
}

fn bin(place: f32) -> usize {
    (place as usize).min(BINS - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::inputs::Camera;

    #[test]
    fn every_point_in_range_finds_its_light_and_few_others() {
        let viewport = Viewport::new(Camera::default(), [1600, 900]);
        let mut random = fastrand::Rng::with_seed(1);
        let mut signed = move || random.f32() * 2.0 - 1.0;
        let lights: Vec<_> = (0..300)
            .map(|_| Vec3::new(signed() * 30.0, signed() * 10.0, signed() * 30.0 - 25.0))
            .map(|position| Light::point(position, Vec3::ONE).range(4.0))
            .collect();
        let mut clusters = Clusters::default();
        clusters.fill(&viewport, &lights);

        let (mut reaching, mut listed) = (0, 0);
        for _ in 0..5000 {
            let (x, y, depth) = (signed(), signed(), 25.01 + signed() * 25.0);
            let point = Vec3::new(x * viewport.tan_half.x, -y * viewport.tan_half.y, -1.0) * depth;
            let bins = [bin((x + 1.0) * 32.0), bin((y + 1.0) * 32.0), slice(depth)];
            let mut found = 0;
            for (index, light) in clusters.lights.iter().enumerate() {
                let word = |axis: usize| (axis * BINS + bins[axis]) * clusters.words() + index / 32;
                if (0..3).all(|axis| (clusters.masks[word(axis)] >> (index % 32)) & 1 == 1) {
                    listed += 1;
                    found += usize::from(light.position.distance(point) < 4.0);
                }
            }
            let all = lights.iter().filter_map(|light| light.pack(Vec3::ZERO));
            let in_range = all.filter(|light| light.position.distance(point) < 4.0);
            assert_eq!(found, in_range.count());
            reaching += found;
        }
        assert!(listed < reaching * 6, "{listed} listed for {reaching}");
    }
}
