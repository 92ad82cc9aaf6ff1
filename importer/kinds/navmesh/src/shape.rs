//! The triangles of a collider or a mesh, and which of them bound something solid.
//!
//! The ground goes on under a rock or a pillar, and there is headroom inside, so it would get a navmesh.
//! But a bridge of one sheet looks the same from below. What tells them apart is that a rock has no way in.

use std::sync::OnceLock;

use foldhash::HashMap;
use glam::{Affine3A, DVec3, Vec3};

use crate::settings::Settings;

/// The square metres, as seen from above, from which a hole could mislead the count of faces over a floor.
const MISLEADING_HOLE: f64 = 0.01;

/// A triangle in the scene's space.
#[derive(Clone, Copy)]
pub(crate) struct Face {
    /// Counter-clockwise from its front.
    pub corners: [Vec3; 3],
    /// The height above which its shell has no way in; infinite if that is not known.
    pub solid_from: f32,
    /// Whether nothing in its shell faces up, as in a ceiling, or in a floor that was modelled upside down.
    pub is_in_downward_sheet: bool,
}

impl Face {
    /// It is twice as long as the face is large.
    pub fn normal(&self) -> DVec3 {
        normal(self.corners)
    }
}

fn normal(corners: [Vec3; 3]) -> DVec3 {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3());
    (b - a).cross(c - a)
}

pub(crate) struct Shape {
    points: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
    /// Only the jobs that run need it.
    shells: OnceLock<Shells>,
}

/// The groups of triangles that hang together.
struct Shells {
    count: usize,
    /// The shell of each point.
    of_point: Vec<u32>,
    /// The points round each hole.
    holes: Vec<Vec<u32>>,
}

impl Shape {
    /// Every index must be in range.
    pub fn new(points: Vec<[f32; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self { points, triangles, shells: OnceLock::new() }
    }

    pub fn triangle_count(&self) -> usize {
        self.triangles.len()
    }

    pub fn faces(&self, world: Affine3A, settings: &Settings) -> Vec<Face> {
        let shells = self.shells.get_or_init(|| Shells::new(self));
        let shell_of = |point: u32| shells.of_point[point as usize] as usize;
        let points: Vec<Vec3> =
            self.points.iter().map(|&point| world.transform_point3(point.into())).collect();
        let is_mirrored = world.matrix3.determinant() < 0.0;
        let corners = |&[a, b, c]: &[u32; 3]| {
            (if is_mirrored { [a, c, b] } else { [a, b, c] }).map(|corner| points[corner as usize])
        };

        // A shell is solid from its lowest point, or from the top of its highest hole. So a wall with no
        // underside is solid, and a house with a doorway is not.
        let (mut solid_from, mut faces_up) =
            (vec![f32::INFINITY; shells.count], vec![false; shells.count]);
        for triangle in &self.triangles {
            let (shell, corners) = (shell_of(triangle[0]), corners(triangle));
            solid_from[shell] =
                corners.iter().fold(solid_from[shell], |low, corner| low.min(corner.y));
            let normal = normal(corners);
            faces_up[shell] |= normal.y > normal.x.abs() + normal.z.abs();
        }
        for hole in &shells.holes {
            let rim: Vec<Vec3> = hole.iter().map(|&point| points[point as usize]).collect();
            if !is_slit(&rim, settings) {
                let from = &mut solid_from[shell_of(hole[0])];
                *from = rim.iter().fold(*from, |top, point| top.max(point.y));
            }
        }
        let face = |triangle: &[u32; 3]| Face {
            corners: corners(triangle),
            solid_from: solid_from[shell_of(triangle[0])],
            is_in_downward_sheet: !faces_up[shell_of(triangle[0])],
        };
        self.triangles.iter().map(face).collect()
    }
}

impl Shells {
    fn new(shape: &Shape) -> Self {
        // Seams of normals and UVs split points, so those at one place are taken as one.
        let mut first_at = HashMap::default();
        let weld = |(index, point): (u32, &[f32; 3])| {
            *first_at.entry(point.map(|value| (value + 0.0).to_bits())).or_insert(index)
        };
        let welded: Vec<u32> = (0..).zip(&shape.points).map(weld).collect();

        // An edge lies at a hole if it is not run along as often one way as the other.
        let mut shells = DisjointSets(welded.clone());
        let mut edges = Vec::with_capacity(3 * shape.triangles.len());
        for triangle in &shape.triangles {
            let [a, b, c] = triangle.map(|corner| welded[corner as usize]);
            for (from, to) in [(a, b), (b, c), (c, a)] {
                shells.join(from, to);
                edges.push(([from.min(to), from.max(to)], to.cmp(&from) as i32));
            }
        }
        edges.sort_unstable();
        let mut exits = vec![Vec::new(); welded.len()];
        for uses in edges.chunk_by(|a, b| a.0 == b.0) {
            let ([low, high], balance) = (uses[0].0, uses.iter().map(|edge| edge.1).sum::<i32>());
            let [from, to] = if balance > 0 { [low, high] } else { [high, low] };
            exits[from as usize].extend(std::iter::repeat_n(to, balance.unsigned_abs() as usize));
        }
        let (of_point, count) = shells.numbered();
        Self { count, of_point, holes: loops(exits) }
    }
}

/// Follows the open edges, of which as many leave each point as reach it. A loop is cut off wherever the way
/// meets itself, so that a crack is not taken for a part of the hole that it touches.
fn loops(mut exits: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let (mut loops, mut way, mut is_on_way) = (Vec::new(), Vec::new(), vec![false; exits.len()]);
    for start in 0..exits.len() as u32 {
        let mut point = start;
        while let Some(next) = exits[point as usize].pop() {
            is_on_way[*way.push_mut(point) as usize] = true;
            if is_on_way[next as usize] {
                let first = way.iter().rposition(|&earlier| earlier == next).unwrap_or(0);
                let closed: &Vec<u32> = loops.push_mut(way.split_off(first));
                closed.iter().for_each(|&point| is_on_way[point as usize] = false);
            }
            point = next;
        }
    }
    loops
}

/// Whether a hole is an upright one that is too small or too narrow for the agent, as where parts overlap.
fn is_slit(rim: &[Vec3], settings: &Settings) -> bool {
    let edges = || rim.iter().zip(rim.iter().cycle().skip(1));
    let area = edges().map(|(&from, &to)| normal([rim[0], from, to])).sum::<DVec3>() / 2.0;
    let width =
        2.0 * area.length() as f32 / edges().map(|(from, to)| from.distance(*to)).sum::<f32>();
    let is_small = area.length() < f64::from(1.9 * settings.radius * settings.height);
    area.y.abs() < MISLEADING_HOLE && (is_small || width < 0.75 * settings.radius)
}

/// Each item's parent, which is never a later item.
struct DisjointSets(Vec<u32>);

impl DisjointSets {
    fn root(&mut self, mut item: u32) -> u32 {
        while self.0[item as usize] != item {
            self.0[item as usize] = self.0[self.0[item as usize] as usize];
            item = self.0[item as usize];
        }
        item
    }

    fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// The number of each item's set, and how many sets there are.
    fn numbered(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for item in 0..self.0.len() {
            let parent = self.0[item] as usize;
            self.0[item] = if parent == item { count } else { self.0[parent] };
            count += u32::from(parent == item);
        }
        (self.0, count as usize)
    }
}
