//! Cuts the strips under walls out of a mesh's triangles.

use foldhash::HashMap;
use glam::{DVec3, Vec3};

use super::WallFoot;
use crate::{
    geometry::{Geometry, Triangle},
    surface::{Bounds, BoxTree},
};

/// A strip reaches this many texels to each side of its wall, and past its ends.
const MARGIN: f64 = 0.02;
/// It takes in the surface within this many texels above and below it.
const DEPTH: f64 = 0.1;
/// A corner that is within this many texels of a strip's side lies on it.
const SNAP: f64 = 0.004;

/// A box around a wall's foot, measured in texels.
struct Strip {
    centre: DVec3,
    /// Along the wall, across it, and off the surface.
    axes: [DVec3; 3],
    half_size: DVec3,
}

/// Splits the triangles of full detail along the sides of the strips, and says of each triangle whether
/// it is then in one. An edge is split in all the triangles that share it, so no crack opens.
pub fn cut(geometry: &mut Geometry, scale: DVec3, walls: &[WallFoot]) -> Vec<bool> {
    geometry.leave_grids();
    let whole = std::mem::take(&mut geometry.levels[0]);
    let boxes = whole.iter().map(|triangle| Bounds::around(geometry.corners(triangle, scale)));
    let tree = BoxTree::new(boxes.zip(0..).collect());
    let near = |bounds: Bounds| {
        let mut found = Vec::new();
        tree.search(bounds, DEPTH * DEPTH * 4.0, |number| {
            found.push(number as usize);
            DEPTH * DEPTH * 4.0
        });
        found
    };
    // The parts of each of the mesh's own triangles, and whether each is in a strip.
    let mut parts: Vec<Vec<(Triangle, bool)>> =
        whole.into_iter().map(|one| vec![(one, false)]).collect();

    for strip in walls.iter().filter_map(|wall| Strip::new(wall, scale)) {
        let reach = strip.axes[0] * strip.half_size.x;
        let touched = near(Bounds::around([strip.centre - reach, strip.centre + reach]));
        // The ends go first, so that the long cuts stop there.
        for (axis, side) in [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)] {
            let beyond = |point: DVec3| strip.local(point)[axis] * side - strip.half_size[axis];
            let mut crossings = HashMap::default();
            let mut affected = Vec::new();
            for (triangle, _) in touched.iter().flat_map(|&number| &parts[number]) {
                let corners = geometry.corners(triangle, scale);
                if !strip.overlaps(corners) {
                    continue;
                }
                for corner in 0..3 {
                    let (key, [from, to]) = edge_key([corners[corner], corners[(corner + 1) % 3]]);
                    let [near_end, far_end] = [from, to].map(beyond);
                    if near_end * far_end < 0.0 && near_end.abs().min(far_end.abs()) > SNAP {
                        let along = near_end / (near_end - far_end);
                        crossings.insert(key, along);
                        affected.extend(near(Bounds::around([from.lerp(to, along)])));
                    }
                }
            }
            affected.sort_unstable();
            affected.dedup();
            let mut splitter = Splitter { geometry, scale, crossings, added: HashMap::default() };
            affected.into_iter().for_each(|number| splitter.split_all(&mut parts[number]));
        }
        for &number in &touched {
            for (triangle, is_under) in &mut parts[number] {
                let is_inside =
                    |corner| strip.local(corner).abs().cmplt(strip.half_size + 1.5 * SNAP).all();
                *is_under |= geometry.corners(triangle, scale).into_iter().all(is_inside);
            }
        }
    }
    let is_under;
    (geometry.levels[0], is_under) = parts.into_iter().flatten().unzip();
    is_under
}

impl Strip {
    fn new(wall: &WallFoot, scale: DVec3) -> Option<Self> {
        let [start, end] = wall.ends.map(|end| Vec3::from(end).as_dvec3() * scale);
        let along = (end - start).try_normalize()?;
        let across = (Vec3::from(wall.normal).as_dvec3() / scale).cross(along).try_normalize()?;
        let half_size = DVec3::new(start.distance(end) / 2.0 + MARGIN, MARGIN, DEPTH);
        Some(Self {
            centre: start.midpoint(end),
            axes: [along, across, along.cross(across)],
            half_size,
        })
    }

    fn local(&self, point: DVec3) -> DVec3 {
        self.axes.map(|axis| axis.dot(point - self.centre)).into()
    }

    /// Whether a triangle lies along the surface, and partly in the strip. Neither a side of the strip nor one
    /// of its own edges then parts the two.
    fn overlaps(&self, corners: [DVec3; 3]) -> bool {
        let corners @ [a, b, c] = corners.map(|corner| self.local(corner));
        let (low, high) = (a.min(b).min(c), a.max(b).max(c));
        if low.cmpge(self.half_size - SNAP).any() || high.cmple(SNAP - self.half_size).any() {
            return false;
        }
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let reaches_in = |side: usize| {
            let (from, to) = (corners[side].truncate(), corners[(side + 1) % 3].truncate());
            let outward = (from - to).perp() * normal.z;
            -from.dot(outward) < outward.abs().dot(self.half_size.truncate())
        };
        normal.z.abs() > 0.7 && (0..3).all(reaches_in)
    }
}

type EdgeKey = [[u64; 3]; 2];

/// The same for an edge from either of its sides, with its ends in the key's order.
fn edge_key(ends: [DVec3; 2]) -> (EdgeKey, [DVec3; 2]) {
    let [from, to] = ends.map(|end| (end + 0.0).to_array().map(f64::to_bits));
    if from <= to { ([from, to], ends) } else { ([to, from], [ends[1], ends[0]]) }
}

/// Splits the edges that cross one plane.
struct Splitter<'a> {
    geometry: &'a mut Geometry,
    scale: DVec3,
    /// The share of the way along each edge at which it is split.
    crossings: HashMap<EdgeKey, f64>,
    /// The vertex that has been made between two others.
    added: HashMap<[u32; 2], u32>,
}

impl Splitter<'_> {
    fn split_all(&mut self, parts: &mut Vec<(Triangle, bool)>) {
        for (triangle, is_under) in std::mem::take(parts) {
            let [a, b, c] = triangle.corners;
            let middles = [[a, b], [b, c], [c, a]].map(|ends| self.middle(ends));
            // A plane crosses one edge and the opposite corner, or two edges. Turn the first to the front.
            let first =
                (0..3).find(|&side| middles[side].is_some() && middles[(side + 2) % 3].is_none());
            let turn = first.unwrap_or(0);
            let [a, b, c] = [0, 1, 2].map(|step| triangle.corners[(turn + step) % 3]);
            let pieces: &[[u32; 3]] = match [middles[turn], middles[(turn + 1) % 3]] {
                [Some(ab), Some(bc)] => &[[ab, b, bc], [a, ab, bc], [a, bc, c]],
                [Some(ab), None] => &[[a, ab, c], [ab, b, c]],
                _ => &[triangle.corners],
            };
            parts
                .extend(pieces.iter().map(|&corners| (Triangle { corners, ..triangle }, is_under)));
        }
    }

    fn middle(&mut self, mut ends: [u32; 2]) -> Option<u32> {
        let vertices = &mut self.geometry.vertices;
        let places =
            ends.map(|end| Vec3::from(vertices[end as usize].position).as_dvec3() * self.scale);
        let (key, ordered) = edge_key(places);
        let along = *self.crossings.get(&key)?;
        if ordered != places {
            ends.reverse();
        }
        Some(*self.added.entry(ends).or_insert_with(|| {
            vertices.push(vertices[ends[0] as usize].lerp(&vertices[ends[1] as usize], along));
            vertices.len() as u32 - 1
        }))
    }
}
