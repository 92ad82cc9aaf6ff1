//! Importance sampling of emissive triangles.
//!
//! The triangles are the leaves of a binary tree, and each node shares out a receiver's rays between
//! its children by the light that they would give, as in Conty Estevez and Kulla, "Importance
//! Sampling of Many Lights with Adaptive Tree Splitting" (2018).
//!
//! Shadow rays are noisy for an emitter that fills much of the view, which is just where the rays
//! over the hemisphere do well. So the two share each emitter's light by [`share_of_shadow_rays`].

use std::{collections::BTreeMap, f32::consts::PI, sync::Arc};

use glam::{Vec2, Vec3};

use super::{ORIGINS, ShadowRay, Viewpoint, weight_of_pick};
use crate::{
    mesh::{
        bvh::{Aabb, Item, Line, split},
        input::{Place, Placed},
    },
    rays::{emitters::mean_height_above, sampling::R2, unit},
    rgb,
};

/// Below this depth the tree is balanced, so none is deeper than 48.
const GREEDY_DEPTH: u32 = 20;

/// A triangle is halved at most this often, and less often in a mesh that has many.
const MAX_HALVINGS: u32 = 8;
const PIECES_OF_A_MESH: usize = 1 << 13;

/// One side of a part of an emissive triangle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    /// Its corners, a little in front of the surface so that rays to it do not hit that.
    pub(crate) corners: [Vec3; 3],
    /// The same, as weights of its triangle's vertices.
    pub(crate) weights: [Vec2; 3],
    pub(crate) normal: Vec3,
    pub(crate) area: f32,
    pub(crate) power: f32,
    pub(crate) instance: u32,
    pub(crate) triangle: u32,
}

/// Some pieces, as they look from afar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cluster {
    pub(crate) centre: Vec3,
    pub(crate) power: f32,
    pub(crate) half_size: Vec3,
    /// No piece's plane passes further from the centre than this.
    pub(crate) thickness: f32,
    /// The mean of the normals, and how far any differs from that.
    pub(crate) normal: Vec3,
    pub(crate) spread: f32,
    /// The index of its second child, or 0 for a leaf. Its first child follows it.
    pub(crate) second: u32,
    /// A leaf's piece.
    pub(crate) piece: u32,
}

/// The mean radiance of textured pieces, by their mesh and materials, their triangle and their corners,
/// so that instances sample a picture once between them.
type KnownRadiances = BTreeMap<([usize; 2], u32, [u32; 6]), f32>;

/// All emissive triangles of a level.
#[derive(Debug, Default)]
pub(crate) struct EmitterTree {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) clusters: Vec<Cluster>,
}

/// How often an emissive triangle is halved, and the area of a piece. Long triangles are halved so
/// that their near end can be told from the far one, and textured ones so that dark parts get no rays.
fn halvings(placed: &Placed, triangle: u32) -> (u32, f32) {
    let [a, b, c] = placed.corners(triangle);
    let area = 0.5 * (b - a).cross(c - a).length();
    let longest = [b - a, c - b, a - c].map(Vec3::length_squared).into_iter().fold(0.0, f32::max);
    let wanted = (longest / (8.0 * area)).max(texels_of(placed, triangle) / 16.0);
    let room = PIECES_OF_A_MESH / placed.instance.mesh.geometry.triangles.len();
    let count = (wanted as usize).min(room).max(1).ilog2().min(MAX_HALVINGS);
    (count, area / (1 << count) as f32)
}

/// How many texels of its emissive map a triangle covers.
fn texels_of(placed: &Placed, triangle: u32) -> f32 {
    placed.material(triangle).emit_map.as_ref().map_or(0.0, |map| {
        let [a, b, c] = placed.uvs(map, triangle).map(|uv| map.transform.transform_point2(uv));
        0.5 * (b - a).perp_dot(c - a).abs() * map.texture.texels.len() as f32
    })
}

/// The share of a piece's light that shadow rays count. `geometry` is the product of the two cosines
/// over the squared distance.
#[inline]
fn share_of(area: f32, geometry: f32) -> f32 {
    ((1.0 - area * geometry / PI) * (1.0 / 0.75)).clamp(0.0, 1.0)
}

#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
impl Piece {
    /// Beyond this distance, [`share_of`] leaves all of its light to shadow rays.
    pub(crate) fn glow_reach(&self) -> f32 {
        (4.0 * self.area / PI).sqrt()
    }
}

/// The share of a triangle's light that shadow rays count. The rays that hit it count the rest.
pub(crate) fn share_of_shadow_rays(placed: &Placed, triangle: u32, geometry: f32) -> f32 {
    // Rays pass through a clear surface, so only shadow rays can count it.
    if placed.is_clear(triangle) {
        return 1.0;
    }
    share_of(halvings(placed, triangle).1, geometry)
}

impl EmitterTree {
    pub(crate) fn new(instances: &[Placed]) -> Self {
        let (mut tree, mut known) = (Self::default(), KnownRadiances::new());
        for (instance, placed) in (0..).zip(instances).filter(|(_, placed)| placed.emits) {
            let triangles = 0..placed.instance.mesh.geometry.triangles.len() as u32;
            for triangle in triangles.filter(|&triangle| placed.material(triangle).emits()) {
                tree.add_pieces(instance, placed, triangle, &mut known);
            }
        }
        let item =
            |(number, piece): (u32, &Piece)| Item { bounds: Aabb::around(piece.corners), number };
        let mut items: Vec<_> = (0..).zip(&tree.pieces).map(item).collect();
        if !items.is_empty() {
            tree.add_cluster(&mut items, 0);
        }
        tree
    }

    fn add_pieces(
        &mut self,
        instance: u32,
        placed: &Placed,
        triangle: u32,
        known: &mut KnownRadiances,
    ) {
        let ((count, area), corners) = (halvings(placed, triangle), placed.corners(triangle));
        if !area.is_normal() {
            return;
        }
        let place = |weights: Vec2| Place { triangle, weights: weights.into() };
        let mut parts = vec![[Vec2::ZERO, Vec2::X, Vec2::Y]];
        for _ in 0..count {
            let halve = |&[a, b, c]: &[Vec2; 3]| {
                let length = |[a, b, _]: &[Vec2; 3]| {
                    place(*a).mix(corners).distance_squared(place(*b).mix(corners))
                };
                let turns = [[a, b, c], [b, c, a], [c, a, b]].into_iter();
                let longest = turns.max_by(|a, b| length(a).total_cmp(&length(b)));
                let [a, b, c] = longest.expect("a triangle has edges");
                [[a, a.midpoint(b), c], [a.midpoint(b), b, c]]
            };
            parts = parts.iter().flat_map(halve).collect();
        }
        // Two samples a texel find any that is lit.
        let samples = (2.0 * texels_of(placed, triangle) / parts.len() as f32) as u32;
        let (samples, face) = (samples.clamp(4, 4096), placed.face(triangle));
        let sides = if placed.material(triangle).is_double_sided { 2 } else { 1 };
        for weights in parts {
            let radiance = (0..samples).map(|nth| {
                rgb::brightness(placed.emission(place(point_in(triangle, 0, nth).mix(weights))))
            });
            let mean = || radiance.sum::<f32>() / samples as f32;
            let (mesh, materials) = (&placed.instance.mesh, &placed.instance.materials);
            let owners = [Arc::as_ptr(mesh).addr(), Arc::as_ptr(materials).addr()];
            let key = (owners, triangle, bytemuck::cast(weights));
            let power =
                area * if samples > 4 { *known.entry(key).or_insert_with(mean) } else { mean() };
            for normal in [face, -face].into_iter().take(sides).filter(|_| power.is_normal()) {
                let corners = weights.map(|at| place(at).mix(corners) + normal * placed.gap);
                self.pieces.push(Piece {
                    corners,
                    weights,
                    normal,
                    area,
                    power,
                    instance,
                    triangle,
                });
            }
        }
    }

    fn add_cluster(&mut self, items: &mut [Item], depth: u32) {
        let pieces = || items.iter().map(|item| &self.pieces[item.number as usize]);
        let bounds = items.iter().fold(Aabb::EMPTY, |all, item| all.union(item.bounds));
        let (centre, power) = (bounds.centre(), pieces().map(|piece| piece.power).sum::<f32>());
        let normal = pieces().map(|piece| piece.normal * (piece.power / power)).sum::<Vec3>();
        let offsets = pieces().map(|piece| piece.normal.dot(centre - piece.corners[0]).abs());
        let cluster = Cluster {
            centre,
            power,
            half_size: bounds.max - centre,
            thickness: offsets.fold(0.0, f32::max),
            normal,
            spread: pieces().map(|piece| piece.normal.distance(normal)).fold(0.0, f32::max),
            second: 0,
            piece: items[0].number,
        };
        let own = self.clusters.len();
        self.clusters.push(cluster);
        if items.len() > 1 {
            let middle = split(items, 1, depth < GREEDY_DEPTH);
            self.add_cluster(&mut items[..middle], depth + 1);
            self.clusters[own].second = self.clusters.len() as u32;
            self.add_cluster(&mut items[middle..], depth + 1);
        }
    }

    /// Adds up to `budget` rays, but none to clusters that are not `wanted`. The others are the same
    /// whatever is left out.
    pub(crate) fn aim(
        &self,
        instances: &[Placed],
        from: &Viewpoint,
        budget: u32,
        wanted: impl Fn(&Cluster) -> bool,
        rays: &mut Vec<ShadowRay>,
    ) {
        if self.clusters.is_empty() {
            return;
        }
        // Go down a level at a time, in order. The clusters of a level do not wait for each other, and
        // no branch depends on their weights, which makes this several times as fast as recursion.
        let root =
            (0, Picks { expected: budget as f32, offset: unit(from.shift[0]), count: budget });
        let (mut level, mut next) =
            (vec![root; budget as usize + 2], vec![root; budget as usize + 2]);
        let (mut len, mut has_inner) = (1, true);
        while std::mem::take(&mut has_inner) {
            let mut kept = 0;
            for &(index, picks) in &level[..len] {
                let children = [index + 1, self.clusters[index as usize].second];
                if !wanted(&self.clusters[index as usize]) {
                    continue;
                }
                if children[1] == 0 {
                    (next[kept], kept) = ((index, picks), kept + 1);
                    continue;
                }
                let a = self.clusters[children[0] as usize].importance(from);
                let b = self.clusters[children[1] as usize].importance(from);
                for (child, picks) in children.into_iter().zip(picks.split(a / (a + b))) {
                    next[kept] = (child, picks);
                    kept += usize::from((picks.count > 0) & (a + b).is_normal());
                }
                has_inner = true;
            }
            (level, next, len) = (next, level, kept);
        }
        for &(leaf, picks) in &level[..len] {
            self.aim_at(instances, from, self.clusters[leaf as usize].piece, picks, rays);
        }
    }

    /// Adds the rays to the piece that has this number.
    fn aim_at(
        &self,
        instances: &[Placed],
        from: &Viewpoint,
        number: u32,
        picks: Picks,
        rays: &mut Vec<ShadowRay>,
    ) {
        if !picks.expected.is_normal() {
            return;
        }
        let piece = &self.pieces[number as usize];
        let placed = &instances[piece.instance as usize];
        let material = placed.material(piece.triangle);
        let weight = piece.area * weight_of_pick(picks.expected, picks.count);
        let shift = from.shift[1].wrapping_add(number.wrapping_mul(R2[0]));
        for nth in 0..picks.count {
            let point = point_in(piece.triangle, shift, nth);
            let origin = from.origins[(3 * nth as usize + (shift >> 13) as usize) % ORIGINS];
            let line = Line::between(origin, point.mix(piece.corners));
            let cosines = from.cosine(line.direction) * -line.direction.dot(piece.normal);
            let geometry = cosines / (line.length * line.length);
            let counted = if placed.is_clear(piece.triangle) {
                geometry.min(PI / piece.area)
            } else {
                geometry * share_of(piece.area, geometry)
            };
            if cosines > 0.0 && counted > 0.0 {
                let place = Place { weights: point.mix(piece.weights).into(), ..point };
                let irradiance = rgb::scale(placed.emission(place), counted * weight);
                rays.push(ShadowRay { line, irradiance, group: material.group, is_random: true });
            }
        }
    }
}

/// The `nth` of a run of evenly spread points in a triangle. They keep off its edges, where a wall
/// may stand.
#[inline]
fn point_in(triangle: u32, shift: u32, nth: u32) -> Place {
    let s = unit(shift.wrapping_add(nth.wrapping_mul(R2[0])));
    let t = unit(shift.wrapping_mul(0x2545_f491).wrapping_add(nth.wrapping_mul(R2[1])));
    let weights = if s + t > 1.0 { [1.0 - s, 1.0 - t] } else { [s, t] };
    Place { triangle, weights: weights.map(|weight| 0.001 + 0.997 * weight) }
}

/// The rays that fall on a cluster, by systematic sampling: they lie at `offset`, and then at steps
/// of 1, along a length of `expected`.
#[derive(Clone, Copy)]
struct Picks {
    expected: f32,
    offset: f32,
    count: u32,
}

impl Picks {
    /// Those on the first `share` of the length, and the rest.
    #[inline(always)]
    fn split(self, share: f32) -> [Self; 2] {
        let expected = self.expected * share;
        let before = expected - self.offset;
        let count = ((before as u32).saturating_add(1) * u32::from(before > 0.0)).min(self.count);
        let count = if share < 1.0 { count } else { self.count };
        let rest = Self {
            expected: self.expected * (1.0 - share),
            offset: (count as f32 - before).max(0.0),
            count: self.count - count,
        };
        [Self { expected, offset: self.offset, count }, rest]
    }
}

impl Cluster {
    /// About the light that it gives. It is above zero wherever a piece could give any.
    #[inline(always)]
    fn importance(&self, from: &Viewpoint) -> f32 {
        let towards = self.centre - from.position;
        let (squared, size) = (towards.length_squared(), self.half_size.length_squared());
        let above =
            mean_height_above(towards.dot(from.normal), self.half_size.dot(from.normal.abs()));
        let facing = mean_height_above(
            -towards.dot(self.normal),
            self.spread * squared.sqrt() + self.thickness,
        );
        let softened = squared + 0.25 * size;
        let nearness = 1.0 / softened;
        self.power * (above * nearness) * (facing * nearness)
    }
}
