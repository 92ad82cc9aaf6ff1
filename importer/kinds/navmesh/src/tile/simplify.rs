//! Removes vertices one by one and fills each hole with fewer triangles, as in Schroeder's decimation.
//!
//! A removed vertex stays on as a sample of the triangle or the wall that covers it, so errors never add
//! up. No triangle is ever turned over or flattened, so no passage closes and none opens.

use foldhash::HashMap;
use glam::IVec2;

use super::{
    polygon::{self, nearest_share, turn},
    seams::Role,
    surface::{Fan, Surface, Vertex},
};

/// How far the mesh may stray from a sample.
#[derive(Clone, Copy)]
struct Tolerance {
    /// In metres.
    height: f32,
    /// The units by which a wall may move into the free space.
    inwards: f64,
    /// The units by which it may move towards its obstacle.
    outwards: f64,
}

struct Simplifier<'a> {
    surface: &'a mut Surface,
    roles: &'a [Role],
    /// For each triangle.
    samples: Vec<Vec<Vertex>>,
    /// By the ends of a wall.
    wall_samples: HashMap<[u32; 2], Vec<Vertex>>,
    /// The neighbours of the vertex at hand, and the triangles that would take its place.
    ring: Vec<u32>,
    outline: Vec<(u32, IVec2)>,
    filling: Vec<[u32; 3]>,
    /// Each of its samples, after the index of its triangle in `filling`.
    moved: Vec<(usize, Vertex)>,
}

pub(super) fn simplify(surface: &mut Surface, roles: &[Role], height: f32) {
    let mut simplifier = Simplifier {
        samples: vec![Vec::new(); surface.triangles.len()],
        surface,
        roles,
        wall_samples: HashMap::default(),
        ring: Vec::new(),
        outline: Vec::new(),
        filling: Vec::new(),
        moved: Vec::new(),
    };
    // What lies in a line or a plane goes first, so that true corners are what is left to choose from.
    simplifier.remove_all(Tolerance { height: height / 8.0, inwards: 1.5, outwards: 1.5 });
    let loose = Tolerance { height, inwards: 32.0, outwards: 8.0 };
    simplifier.remove_all(loose);
    // The next tile has none of these, so they go at any cost.
    for vertex in
        (0..).zip(roles).filter(|(_, role)| **role == Role::Dropped).map(|(vertex, _)| vertex)
    {
        simplifier.remove(vertex, Tolerance { height: f32::INFINITY, ..loose });
    }
}

impl Simplifier<'_> {
    fn remove_all(&mut self, tolerance: Tolerance) {
        let mut waiting: Vec<u32> = (0..self.roles.len() as u32).collect();
        let mut is_put_off = vec![false; waiting.len()];
        while !waiting.is_empty() {
            // The neighbours of a removed vertex wait for the next round, so that triangles grow evenly.
            let mut put_off = Vec::new();
            for vertex in waiting {
                if !is_put_off[vertex as usize] && self.remove(vertex, tolerance) {
                    let is_new =
                        |next: &&u32| !std::mem::replace(&mut is_put_off[**next as usize], true);
                    put_off.extend(self.ring.iter().filter(is_new));
                }
            }
            put_off.iter().for_each(|&vertex: &u32| is_put_off[vertex as usize] = false);
            waiting = put_off;
        }
    }

    fn remove(&mut self, vertex: u32, tolerance: Tolerance) -> bool {
        let role = self.roles[vertex as usize];
        let fan = self.surface.ring(vertex, &mut self.ring);
        if role == Role::Kept || fan == Fan::Broken || self.ring.len() < 3 {
            return false;
        }
        let wall = [self.ring[self.ring.len() - 1], self.ring[0]];
        let is_at_wall = fan == Fan::Open && role == Role::Free;
        if is_at_wall && !self.can_straighten(vertex, wall, tolerance) {
            return false;
        }

        // The roundest triangles may cut across a ridge, where a fan from one of its vertices follows it.
        let own_sample = (fan == Fan::Closed).then(|| self.surface.vertex(vertex));
        let fits = |simplifier: &mut Self| {
            simplifier.follows_spokes(vertex, tolerance.height)
                && simplifier.covers_samples(vertex, own_sample, tolerance.height)
        };
        let is_filled = self.fill_with_ears() && fits(self)
            || (0..self.ring.len()).any(|hub| self.fill_with_fan(hub) && fits(self));
        if !is_filled {
            return false;
        }

        let star = self.surface.star(vertex).to_vec();
        for &triangle in &star {
            self.surface.detach(triangle);
            self.samples[triangle as usize].clear();
        }
        star.iter()
            .zip(&self.filling)
            .for_each(|(&slot, &corners)| self.surface.attach(slot, corners));
        self.moved
            .iter()
            .for_each(|&(index, sample)| self.samples[star[index] as usize].push(sample));
        if is_at_wall {
            let halves = [[wall[0], vertex], [vertex, wall[1]]];
            let samples = halves.iter().filter_map(|half| self.wall_samples.remove(half)).flatten();
            let samples = samples.chain([self.surface.vertex(vertex)]).collect();
            self.wall_samples.insert(wall, samples);
        }
        true
    }

    /// Whether one wall between `ends` can stand for the two that meet at `vertex`.
    fn can_straighten(&self, vertex: u32, ends: [u32; 2], tolerance: Tolerance) -> bool {
        let [from, to] = ends.map(|end| self.surface.vertex(end));
        let (a, b) = (from.at.as_dvec2(), to.at.as_dvec2());
        let is_close = |sample: &Vertex| {
            let share = nearest_share(a, b, sample.at.as_dvec2());
            let is_cut_off = turn(from.at, to.at, sample.at) <= 0;
            let limit = if is_cut_off { tolerance.inwards } else { tolerance.outwards };
            (a + (b - a) * share).distance(sample.at.as_dvec2()) <= limit
                && (from.y + (to.y - from.y) * share as f32 - sample.y).abs() <= tolerance.height
        };
        let halves = [[ends[0], vertex], [vertex, ends[1]]];
        let is_inside = |&other: &u32| turn(from.at, to.at, self.surface.vertex(other).at) > 0;
        is_close(&self.surface.vertex(vertex))
            && self.ring[1..self.ring.len() - 1].iter().all(is_inside)
            && halves.iter().filter_map(|half| self.wall_samples.get(half)).flatten().all(is_close)
    }

    fn fill_with_ears(&mut self) -> bool {
        self.filling.clear();
        self.outline.clear();
        self.outline
            .extend(self.ring.iter().map(|&vertex| (vertex, self.surface.vertex(vertex).at)));
        polygon::triangulate(&mut self.outline, &mut self.filling)
    }

    fn fill_with_fan(&mut self, hub: usize) -> bool {
        let after_hub = |steps: usize| self.ring[(hub + steps) % self.ring.len()];
        self.filling.clear();
        self.filling.extend((2..self.ring.len()).map(|steps| [0, steps - 1, steps].map(after_hub)));
        self.filling.iter().all(|corners| {
            let [a, b, c] = corners.map(|corner| self.surface.vertex(corner).at);
            turn(a, b, c) > 0
        })
    }

    /// Whether the filling's edges pass near those that they replace. A sliver could otherwise cut a
    /// trench through a step between two samples.
    fn follows_spokes(&self, vertex: u32, tolerance: f32) -> bool {
        let hub = self.surface.vertex(vertex);
        let ends = || self.ring.iter().map(|&end| self.surface.vertex(end));
        if ends().all(|end| (end.y - hub.y).abs() <= tolerance / 2.0) {
            return true;
        }
        let edges = self.filling.iter().flat_map(|corners| polygon::edges(corners));
        edges.filter(|(from, to)| from < to).all(|(from, to)| {
            let [from, to] = [from, to].map(|end| self.surface.vertex(end));
            ends().all(|end| {
                match (height_across(from, to, [hub, end]), height_across(hub, end, [from, to])) {
                    (Some(new), Some(old)) => (new - old).abs() <= tolerance,
                    _ => true,
                }
            })
        })
    }

    /// Whether the filling is near enough to the samples round `vertex`, which it sorts into `moved`.
    fn covers_samples(&mut self, vertex: u32, own: Option<Vertex>, tolerance: f32) -> bool {
        self.moved.clear();
        let star = self.surface.star(vertex).iter();
        let samples = own.iter().chain(star.flat_map(|&triangle| &self.samples[triangle as usize]));
        // One sample after another mostly lies in the same triangle.
        let mut index = 0;
        for &sample in samples {
            for _ in 0..self.filling.len() {
                let [a, b, c] = self.filling[index].map(|corner| self.surface.vertex(corner));
                let weights =
                    [(b, c), (c, a), (a, b)].map(|(from, to)| turn(from.at, to.at, sample.at));
                if weights.iter().all(|&weight| weight >= 0) {
                    let [u, v, w] = weights.map(|weight| weight as f32);
                    let error = u * (a.y - sample.y) + v * (b.y - sample.y) + w * (c.y - sample.y);
                    if error.abs() > tolerance * (u + v + w) {
                        return false;
                    }
                    self.moved.push((index, sample));
                    break;
                }
                index = if index + 1 == self.filling.len() { 0 } else { index + 1 };
            }
        }
        true
    }
}

/// The height of the edge from `from` to `to` where it crosses the line through two vertices, if it does.
fn height_across(from: Vertex, to: Vertex, [a, b]: [Vertex; 2]) -> Option<f32> {
    let [before, after] = [from, to].map(|end| turn(a.at, b.at, end.at) as f32);
    (before * after < 0.0).then(|| from.y + (to.y - from.y) * before / (before - after))
}
