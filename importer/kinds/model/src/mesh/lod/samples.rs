//! The points of full detail that a simplified surface must stay near.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::HashSet;
use glam::{Vec3, Vec3A};

use super::{
    original::{NONE, Original, area_vector},
    pieces::Pieces,
};

pub(super) struct Sample {
    pub point: Vec3,
    /// The vertex whose look the surface must keep here, if any.
    pub vertex: u32,
    /// The area that it stands for in the shading.
    pub area: f32,
    /// How far the surface can move here before it may pass through a layer over or under it.
    clearance: f32,
    /// The radius of the piece that would then be hidden.
    hidden_radius: f32,
    /// The next sample of its face. Only the thread that has the face uses it.
    next: AtomicU32,
}

impl Sample {
    fn new(point: Vec3A) -> Self {
        let (point, next) = (point.into(), NONE.into());
        Self { point, vertex: NONE, area: 0.0, clearance: f32::MAX, hidden_radius: 0.0, next }
    }

    /// The error that is seen if the surface is `distance` away.
    pub fn error(&self, distance: f32) -> f32 {
        if distance > self.clearance { distance.max(self.hidden_radius) } else { distance }
    }
}

/// Each sample is in the list of one face.
pub(super) struct Samples(Vec<Sample>);

impl Samples {
    /// The samples, and the first of each triangle. `faceted` tells which submeshes get new normals.
    pub fn new(original: &Original, pieces: Option<&Pieces>, faceted: &[bool]) -> (Self, Vec<u32>) {
        let (mut samples, mut firsts) = (Self(Vec::new()), vec![NONE; original.triangles.len()]);
        if original.style.is_low_poly {
            of_shape(original, &mut |triangle, sample| samples.add(sample, &mut firsts[triangle]));
        } else {
            samples.add_vertices(original, faceted, &mut firsts);
        }
        if let Some(pieces) = pieces {
            let mut add = |triangle: usize, sample| samples.add(sample, &mut firsts[triangle]);
            of_layers(original, pieces, &mut add);
        }
        (samples, firsts)
    }

    /// A sample for each vertex, which stands for a third of each of its triangles. Where levels get new
    /// normals, there is one for each wedge, and shading is not counted.
    fn add_vertices(&mut self, original: &Original, faceted: &[bool], firsts: &mut [u32]) {
        let mut numbers = vec![NONE; original.vertices.len()];
        self.0.reserve_exact(original.points.len());
        for (triangle, first) in original.triangles.iter().zip(firsts) {
            let shape = original.shape(triangle);
            let is_relit = original.style.is_hard_edged
                || faceted[original.vertex(triangle[0].vertex).owner as usize];
            let share = if is_relit { 0.0 } else { area_vector(&shape).length() / 6.0 };
            for (corner, point) in triangle.iter().zip(shape) {
                let vertex =
                    if is_relit { original.vertex(corner.vertex).wedge } else { corner.vertex };
                let number = &mut numbers[vertex as usize];
                if *number == NONE {
                    *number = self.0.len() as u32;
                    self.add(Sample { vertex, ..Sample::new(point) }, first);
                }
                self.0[*number as usize].area += share;
            }
            // Where pieces touch, all the corners of a face that is gone can lie on other faces.
            if original.style.is_hard_edged {
                self.add(Sample::new(shape.iter().sum::<Vec3A>() / 3.0), first);
            }
        }
    }

    fn add(&mut self, sample: Sample, first: &mut u32) {
        self.0.push(sample);
        self.link(self.0.len() as u32 - 1, first);
    }

    /// Puts a sample at the front of the list that starts at `first`.
    pub fn link(&self, number: u32, first: &mut u32) {
        self.0[number as usize].next.store(std::mem::replace(first, number), Relaxed);
    }

    /// The list that starts at `first`, with each sample's number.
    pub fn list(&self, mut first: u32) -> impl Iterator<Item = (u32, &Sample)> {
        std::iter::from_fn(move || {
            let sample = self.0.get(first as usize)?;
            Some((std::mem::replace(&mut first, sample.next.load(Relaxed)), sample))
        })
    }
}

/// A sample at each place, and in the middle of each edge and each triangle.
fn of_shape(original: &Original, add: &mut impl FnMut(usize, Sample)) {
    let (mut seen_places, mut seen_edges) =
        (vec![false; original.points.len()], HashSet::default());
    for (number, triangle) in original.triangles.iter().enumerate() {
        let (places, shape) = (triangle.map(|corner| corner.place), original.shape(triangle));
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            if !std::mem::replace(&mut seen_places[places[from] as usize], true) {
                add(number, Sample::new(shape[from]));
            }
            let edge = [places[from].min(places[to]), places[from].max(places[to])];
            if seen_edges.insert(edge) {
                add(number, Sample::new(shape[from].midpoint(shape[to])));
            }
        }
        add(number, Sample::new(shape.iter().sum::<Vec3A>() / 3.0));
    }
}

/// A sign that hangs just off a wall is lost whole if either moves by that little. So both get a sample there.
fn of_layers(original: &Original, pieces: &Pieces, add: &mut impl FnMut(usize, Sample)) {
    let largest = pieces.all.iter().map(|piece| piece.area).fold(0.0, f32::max);
    for piece in pieces.all.iter().filter(|piece| piece.area < largest) {
        for triangle in piece.triangles.iter().map(|&triangle| triangle as usize) {
            let middle = original.shape(&original.triangles[triangle]).iter().sum::<Vec3A>() / 3.0;
            if let Some((under, height)) = pieces.layer_under(original, triangle, middle) {
                let (clearance, hidden_radius) = (height / 2.0, piece.radius);
                let sample = |point| Sample { clearance, hidden_radius, ..Sample::new(point) };
                add(triangle, sample(middle));
                add(under, sample(middle - original.normal(under) * height));
            }
        }
    }
}
