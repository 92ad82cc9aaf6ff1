//! Finds a mesh's connected pieces, where they lie over each other, and where they meet other meshes.

use foldhash::HashSet;
use glam::Vec3A;

use super::original::{Original, area_vector, search};
use crate::mesh::{disjoint_sets::DisjointSets, distance::nearest_point};

/// A point within this share of the mesh's size of a plane or a line is on it.
pub(super) const FLUSH: f32 = 1e-4;
/// The share of its area that a piece keeps, so that posts and separate bricks do not fade away.
const MIN_AREA: f32 = 0.6;
/// Another mesh may abut a side of the box if faces cover this share of that side,
const CONTACT_AREA: f32 = 0.05;
/// or if the open edges in it are this share of its length.
const CONTACT_LENGTH: f32 = 0.5;

/// Sides of the mesh's box: a bit for the low end of each axis, and then one for each high end.
pub(super) type Sides = u32;
/// The sides that face along X and Z.
const UPRIGHT_SIDES: Sides = 0b101_101;

/// A connected part of the mesh, such as a brick that stands out of a wall.
#[derive(Clone, Default)]
pub(super) struct Piece {
    pub triangles: Vec<u32>,
    /// Twice its area at full detail.
    pub area: f32,
    /// The same for the pieces that have been removed from it.
    pub guest_area: f32,
    /// Half of its width. Below this error it shows as a patch, however flat it is.
    pub radius: f32,
    /// The error below which it is known to stay.
    pub wait: f32,
    /// The sides at which it would leave a gap to the next mesh.
    pub contacts: Sides,
}

pub(super) struct Pieces {
    pub all: Vec<Piece>,
    /// For each triangle, its piece.
    pub of_triangle: Vec<u32>,
    /// For each place, the sides that it lies in and at which another mesh may abut.
    contacts: Vec<Sides>,
}

impl Pieces {
    pub fn new(original: &Original) -> Self {
        let mut sets = DisjointSets::new(original.points.len());
        for [a, b, c] in places(original) {
            sets.join(a, b);
            sets.join(a, c);
        }
        let (mut all, mut of_triangle) = (Vec::<Piece>::new(), Vec::new());
        let mut numbers = vec![None; original.points.len()];
        for (triangle, places) in (0..).zip(places(original)) {
            let number = *numbers[sets.first(places[0]) as usize].get_or_insert(all.len());
            all.resize_with(all.len().max(number + 1), Piece::default);
            let piece = &mut all[number];
            piece.triangles.push(triangle);
            piece.area += area_vector(&shape(original, triangle as usize)).length();
            of_triangle.push(number as u32);
        }
        let open_edges = open_edges(original);
        let mut borders = vec![0.0; all.len()];
        for &(triangle, edge) in &open_edges {
            borders[of_triangle[triangle] as usize] += length(original, edge);
        }
        for (piece, border) in all.iter_mut().zip(borders) {
            let points = piece.triangles.iter().flat_map(|&at| shape(original, at as usize));
            let (min, max) = points.fold((Vec3A::MAX, Vec3A::MIN), |(min, max), point| {
                (min.min(point), max.max(point))
            });
            let size = max - min;
            let width = size.element_sum() - size.min_element() - size.max_element();
            // A hoop or a frame is much narrower than its box, and has a long border for its area.
            piece.radius = (width / 2.0).min(piece.area / border);
            piece.wait = piece.radius;
        }
        let mut pieces = Self { all, of_triangle, contacts: Vec::new() };
        pieces.find_contacts(original, &open_edges);
        pieces
    }

    fn find_contacts(&mut self, original: &Original, open_edges: &[(usize, [u32; 2])]) {
        let sides = sides(original);
        let (mut whole, mut covers) =
            (SideCover::default(), vec![SideCover::default(); self.all.len()]);
        let mut add = |triangle: usize, places: &[u32], amount: &dyn Fn(f32, f32) -> f32| {
            let shared = places.iter().fold(!0, |shared, &place| shared & sides[place as usize]);
            whole.add(shared, original.size, amount);
            covers[self.of_triangle[triangle] as usize].add(shared, original.size, amount);
        };
        for (triangle, places) in places(original).enumerate() {
            let area = area_vector(&shape(original, triangle)).length() / 2.0;
            add(triangle, &places, &|width, height| {
                area / (width * height * CONTACT_AREA).max(FLUSH)
            });
        }
        for &(triangle, edge) in open_edges {
            let length = length(original, edge);
            add(triangle, &edge, &|width, height| length / (width.max(height) * CONTACT_LENGTH));
        }
        for (piece, cover) in self.all.iter_mut().zip(covers) {
            piece.contacts = cover.contacts();
        }
        self.contacts = sides.iter().map(|sides| sides & whole.contacts()).collect();
    }

    /// For each piece, twice the area that it may lose.
    pub fn spare_areas(&self) -> Vec<f32> {
        self.all.iter().map(|piece| piece.area * (1.0 - MIN_AREA)).collect()
    }

    /// Whether `place` stays in each side at which another mesh may abut if it moves onto `target`.
    pub fn keeps_contacts(&self, place: u32, target: u32) -> bool {
        self.contacts[place as usize] & !self.contacts[target as usize] == 0
    }

    /// An open edge in an upright side is continued by the next mesh, so it keeps its very line. `border`
    /// starts each item with the far end of an open edge of `place`.
    pub fn keeps_outline(&self, original: &Original, place: u32, border: &[(u32, i32)]) -> bool {
        let point = |place: u32| original.points[place as usize];
        let upright = self.contacts[place as usize] & UPRIGHT_SIDES;
        border.iter().all(|&(end, _)| self.contacts[end as usize] & upright == 0)
            || matches!(*border, [(a, _), (b, _)]
                if nearest_point(point(place), &[a, b, b].map(point)).0 <= FLUSH * FLUSH)
    }

    /// The nearest triangle of a larger piece that lies just behind `point` and faces the same way, and
    /// how far behind it is.
    pub fn layer_under(
        &self,
        original: &Original,
        triangle: usize,
        point: Vec3A,
    ) -> Option<(usize, f32)> {
        let piece_of = |triangle: usize| &self.all[self.of_triangle[triangle] as usize];
        let (piece, area) = (piece_of(triangle), area_vector(&shape(original, triangle)));
        let reach = (piece.radius / 2.0).min(area.length().sqrt());
        let (normal, mut under) = (area.normalize_or_zero(), triangle);
        let squared = original.least(point, search([0.0, reach]), &mut under, |other, shape| {
            if piece_of(other).area <= piece.area || original.normal(other).dot(normal) < 0.8 {
                return f32::MAX;
            }
            let height = (point - shape[0]).dot(original.normal(other));
            let (squared, _) = nearest_point(point, shape);
            if height > 0.0 && squared <= height * height * 1.001 { squared } else { f32::MAX }
        })?;
        Some((under, squared.sqrt()))
    }
}

fn shape(original: &Original, triangle: usize) -> [Vec3A; 3] {
    original.shape(&original.triangles[triangle])
}

fn places(original: &Original) -> impl Iterator<Item = [u32; 3]> {
    original.triangles.iter().map(|triangle| triangle.map(|corner| corner.place))
}

/// The edges that no triangle runs along the other way, each with its triangle.
fn open_edges(original: &Original) -> Vec<(usize, [u32; 2])> {
    let edges = || places(original).flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]);
    let known: HashSet<[u32; 2]> = edges().collect();
    let open = edges().enumerate().filter(|&(_, [a, b])| !known.contains(&[b, a]));
    open.map(|(corner, edge)| (corner / 3, edge)).collect()
}

fn length(original: &Original, [a, b]: [u32; 2]) -> f32 {
    original.points[a as usize].distance(original.points[b as usize])
}

/// For each place, the sides of the box that it lies in.
fn sides(original: &Original) -> Vec<Sides> {
    let (inner, is_thick) =
        (original.size / 2.0 - FLUSH, original.size.cmpgt(Vec3A::splat(2.0 * FLUSH)));
    let sides = |point: &Vec3A| {
        (point.cmple(-inner) & is_thick).bitmask() | (point.cmpge(inner) & is_thick).bitmask() << 3
    };
    original.points.iter().map(sides).collect()
}

/// How much lies in each side of the box. The pieces of a kit meet there, with flat faces or open edges.
#[derive(Clone, Default)]
struct SideCover([f32; 6]);

impl SideCover {
    /// Adds to the sides in `sides`. `amount` takes a side's width and height.
    fn add(&mut self, sides: Sides, size: Vec3A, amount: impl Fn(f32, f32) -> f32) {
        for side in (0..6).filter(|side| sides >> side & 1 == 1) {
            self.0[side] += amount(size[(side + 1) % 3], size[(side + 2) % 3]);
        }
    }

    fn contacts(&self) -> Sides {
        (0..6).filter(|&side| self.0[side] >= 1.0).map(|side| 1 << side).sum()
    }
}
