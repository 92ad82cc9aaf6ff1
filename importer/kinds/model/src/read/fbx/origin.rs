//! Keeps the detail of meshes that lie far from their own origin, such as scans in map coordinates.
//!
//! The file holds doubles, and at 5,000 km floats are half a metre apart. So such a mesh is stored
//! about a nearby point, and its nodes draw it as one instance there.

use glam::DVec3;
use ufbx::Mesh;

/// Beyond this many metres, rounding to floats takes half of the default `position_error`.
const FAR: f64 = 2048.0;
/// Origins are multiples of about this many metres, so that neighbouring tiles round alike.
const SPACING: f64 = 256.0;

/// Chooses the origins of a file's meshes.
#[derive(Default)]
pub(super) struct Origins {
    last: DVec3,
}

impl Origins {
    /// The point to take from each position of `mesh`; zero for nearly every mesh.
    pub fn choose(&mut self, mesh: &Mesh) -> DVec3 {
        let points = mesh.vertices.iter().map(|at| DVec3::new(at.x, at.y, at.z));
        let (min, max) = points
            .fold((DVec3::MAX, DVec3::MIN), |(min, max), point| (min.min(point), max.max(point)));
        let metres = mesh.element.instances.iter().map(|node| {
            let matrix = &node.geometry_to_world;
            DVec3::new(matrix.m00, matrix.m10, matrix.m20).length()
        });
        let (metres, middle) = (metres.fold(0.0, f64::max), min.midpoint(max));
        let is_far = middle.length() * metres > FAR && middle.length() > 4.0 * min.distance(max);
        // Joints alone place a skinned mesh.
        if !is_far || !mesh.skin_deformers.is_empty() {
            return DVec3::ZERO;
        }
        // Meshes that meet should keep the same numbers for the points that they share.
        if self.last.distance(middle) * metres > FAR / 2.0 {
            let spacing = (SPACING / metres).log2().round().exp2();
            self.last = ((middle / spacing).round() * spacing).as_vec3().as_dvec3();
        }
        self.last
    }
}
