//! Importance sampling of emissive faces.
//!
//! A receiver picks each emitter as often as the light that it would give if nothing were in the
//! way. Emitters that are far from the chunk are weighed in clusters, as in Walter et al.,
//! "Lightcuts" (2005), but with one cut for the whole chunk. Clustering changes only the noise and
//! not the mean, because each ray still goes to a single face and is weighted by the chance of that
//! pick.

use std::ops::Range;

use lodestone_formats::{
    chunk::Facing,
    world::{LightGroup, VoxelMaterial},
};

use super::{
    receiver::Receiver,
    sampling::{systematic, unit},
};
use crate::{
    bounds::three,
    rgb::{self, Rgb},
};

/// One emissive face. Positions are counted from the chunk's origin.
pub(crate) struct Emitter {
    pub(crate) centre: [f32; 3],
    pub(crate) normal: [f32; 3],
    pub(crate) radiance: Rgb,
    pub(crate) group: LightGroup,
    facing: Facing,
}

/// A run of emitters that are close together and face the same way.
pub(crate) struct Cluster {
    pub(crate) members: Range<u32>,
    pub(crate) facing: Facing,
    normal: [f32; 3],
    pub(crate) centre: [f32; 3],
    /// No member is further than this from the centre along any axis.
    pub(crate) radius: f32,
    pub(crate) brightness: f32,
}

/// The clusters in front of one layer of receivers, as a structure of arrays.
#[derive(Default)]
struct Candidates {
    /// The layer that they were chosen for: its facing, its depth, and whether it is of probes.
    layer: Option<(Facing, i32, bool)>,
    cluster: Vec<u32>,
    centre: [Vec<f32>; 3],
    normal: [Vec<f32>; 3],
    radius: Vec<f32>,
    /// The cluster's brightness times its height over the layer, which all receivers there share.
    strength: Vec<f32>,
}

/// The emitters within reach of one chunk.
pub struct Emitters {
    pub(crate) origin: [i32; 3],
    pub(crate) list: Vec<Emitter>,
    pub(crate) clusters: Vec<Cluster>,
    candidates: Candidates,
    weights: Vec<f32>,
    /// For each ray, its candidate.
    picks: Vec<u32>,
    reach: f32,
}

impl Emitters {
    /// Those of `faces` that reach the chunk whose lowest voxel is `origin`.
    pub fn new<'a>(
        faces: impl Iterator<Item = ([i32; 3], Facing, &'a VoxelMaterial)>,
        origin: [i32; 3],
        reach: u32,
    ) -> Self {
        // Key each emitter by the cell of an octree that holds it. Further from the chunk, the
        // cells are larger.
        let mut keyed = Vec::new();
        for (voxel, facing, material) in faces {
            let normal = three(|a| facing.normal()[a] as f32);
            let cell = three(|a| voxel[a] - origin[a]);
            let centre = three(|a| cell[a] as f32 + 0.5 + 0.5 * normal[a]);
            let outside = three(|a| (-centre[a]).max(centre[a] - 32.0).max(0.0));
            let distance = dot(outside, outside).sqrt();
            let Some(group) = material.group.filter(|_| distance < reach as f32) else {
                continue;
            };
            // A cluster is at most about half as wide as it is far away.
            let level = (distance as u32 / 2).clamp(1, 16).ilog2();
            let block = morton(three(|a| cell[a] >> level << level));
            let emitter = Emitter { centre, normal, radiance: material.emit, group, facing };
            let key = (group.index() as u64) << 40 | u64::from(block) << 8;
            keyed.push((key | u64::from(level << 3 | facing as u32), emitter));
        }
        // Emitters with equal keys form a cluster. Picks are spread evenly along this list, so
        // Morton order spreads them evenly in space too.
        keyed.sort_by_cached_key(|(key, _)| *key);
        let (mut clusters, mut first) = (Vec::new(), 0);
        let runs: Vec<_> = keyed.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect();
        let list: Vec<_> = keyed.into_iter().map(|(_, emitter)| emitter).collect();
        for len in runs {
            clusters.push(Cluster::of(&list, first..first + len));
            first += len;
        }
        Self {
            origin,
            list,
            clusters,
            candidates: Candidates::default(),
            weights: Vec::new(),
            picks: Vec::new(),
            reach: reach as f32,
        }
    }

    /// Picks `count` emitters for `receiver`, whose centre is at `centre`, and returns whether any
    /// is in range.
    ///
    /// `take` gets each ray's number, its emitter, and the inverse of the chance of that pick.
    /// `shift` holds two fractions of 2³², which offset the picks among the clusters and within
    /// them.
    #[inline(always)]
    pub(crate) fn pick(
        &mut self,
        receiver: &Receiver,
        centre: [f32; 3],
        count: usize,
        shift: [u32; 2],
        mut take: impl FnMut(usize, &Emitter, f32),
    ) -> bool {
        let axis = receiver.facing.axes()[0];
        let layer = Some((receiver.facing, receiver.cell[axis], receiver.is_probe));
        if std::mem::replace(&mut self.candidates.layer, layer) != layer {
            self.choose_candidates(receiver, centre[axis]);
        }
        let stride = self.weigh(centre) / count as f32;
        if stride < f32::MIN_POSITIVE {
            return false;
        }

        systematic(&self.weights, stride, unit(shift[0]), count, &mut self.picks);
        let mut golden = shift[1];
        for (ray, &candidate) in self.picks.iter().enumerate() {
            let candidate = candidate as usize;
            let members = &self.clusters[self.candidates.cluster[candidate] as usize].members;
            let (len, weight) = (members.end - members.start, self.weights[candidate]);
            // Steps of the golden ratio spread the picks over the members of a cluster.
            golden = golden.wrapping_add(0x9e37_79b9);
            let member = members.start + ((u64::from(golden) * u64::from(len)) >> 32) as u32;
            // Rounding can leave the last ray on a candidate of no weight.
            let inverse_chance = if weight > 0.0 { len as f32 * stride / weight } else { 0.0 };
            take(ray, &self.list[member as usize], inverse_chance);
        }
        true
    }

    /// Keeps the clusters that lie in front of the receiver's layer. Faces are sorted by layer, so
    /// this runs once for many receivers.
    fn choose_candidates(&mut self, receiver: &Receiver, plane: f32) {
        let axis = receiver.facing.axes()[0];
        let sign = receiver.facing.normal()[axis] as f32;
        // Half of an emitter that is level with a probe is above its horizon.
        let lift = if receiver.is_probe { 0.125 } else { 0.0 };
        let height = |cluster: &Cluster| (cluster.centre[axis] - plane) * sign + lift;
        let chosen = &mut self.candidates;
        chosen.cluster.resize(self.clusters.len(), 0);
        let mut kept = 0;
        for (index, cluster) in self.clusters.iter().enumerate() {
            let (height, radius) = (height(cluster), cluster.radius);
            let in_front = (height + radius > 0.0) & (height - radius < self.reach);
            chosen.cluster[kept] = index as u32;
            kept += usize::from(in_front & (cluster.facing != receiver.facing));
        }
        chosen.cluster.truncate(kept);
        let arrays = chosen.centre.iter_mut().chain(&mut chosen.normal);
        for array in arrays.chain([&mut chosen.radius, &mut chosen.strength]) {
            array.resize(kept, 0.0);
        }
        for (slot, &index) in chosen.cluster.iter().enumerate() {
            let cluster = &self.clusters[index as usize];
            for axis in 0..3 {
                chosen.centre[axis][slot] = cluster.centre[axis];
                chosen.normal[axis][slot] = cluster.normal[axis];
            }
            chosen.radius[slot] = cluster.radius;
            chosen.strength[slot] =
                cluster.brightness * mean_height_above(height(cluster), cluster.radius);
        }
    }

    /// Estimates the light from each candidate for a receiver at `centre`, and returns the sum. An
    /// estimate must be above zero wherever a member could give any light.
    #[inline(always)]
    fn weigh(&mut self, centre: [f32; 3]) -> f32 {
        let (chosen, reach) = (&self.candidates, self.reach);
        let len = chosen.cluster.len();
        self.weights.resize(len, 0.0);
        let [x, y, z] = three(|axis| &chosen.centre[axis][..len]);
        let [nx, ny, nz] = three(|axis| &chosen.normal[axis][..len]);
        let (radius, strength) = (&chosen.radius[..len], &chosen.strength[..len]);
        let weights = &mut self.weights[..len];
        for i in 0..len {
            let back = [centre[0] - x[i], centre[1] - y[i], centre[2] - z[i]];
            let (apart, height) = (dot(back, back), dot(back, [nx[i], ny[i], nz[i]]));
            let nearest = falloff(apart - 3.5 * reach * radius[i], reach);
            weights[i] = strength[i] * mean_height_above(height, radius[i]) * nearest
                / (apart * apart + 0.1);
        }
        // Eight running sums fit one vector, and give the same result on a CPU without vectors.
        let (whole, rest) = weights.as_chunks::<8>();
        let mut sums = [0.0; 8];
        for weights in whole {
            (0..8).for_each(|lane| sums[lane] += weights[lane]);
        }
        sums.iter().chain(rest).sum()
    }
}

impl Cluster {
    fn of(list: &[Emitter], members: Range<usize>) -> Self {
        let emitters = &list[members.clone()];
        let along = |axis: usize| emitters.iter().map(move |emitter| emitter.centre[axis]);
        let centre = three(|axis| along(axis).sum::<f32>() / emitters.len() as f32);
        let offsets = (0..3).flat_map(|axis| along(axis).map(move |c| (c - centre[axis]).abs()));
        Self {
            members: members.start as u32..members.end as u32,
            facing: emitters[0].facing,
            normal: emitters[0].normal,
            centre,
            radius: offsets.fold(0.0, f32::max),
            brightness: emitters.iter().map(|e| dot(e.radiance, rgb::WHITE)).sum(),
        }
    }
}

/// About the mean height above a plane of points within `radius` of `height`, counting those below
/// as 0. It is positive if any of them can be above.
#[inline(always)]
pub(crate) fn mean_height_above(height: f32, radius: f32) -> f32 {
    let straddling = 0.25 * (height + radius);
    let height = if height > straddling { height } else { straddling };
    if height > 0.0 { height } else { 0.0 }
}

/// 1 up to half of `reach`, then smoothly down to 0 at `reach`.
#[inline(always)]
pub fn falloff(distance_squared: f32, reach: f32) -> f32 {
    let x = (reach * reach - distance_squared) * (1.0 / (0.75 * reach * reach));
    let x = if x < 1.0 { x } else { 1.0 };
    let x = if x > 0.0 { x } else { 0.0 };
    x * x * (3.0 - 2.0 * x)
}

/// The dot product.
#[inline(always)]
pub fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The Morton code of a cell that is within 512 of the origin: the bits of its coordinates,
/// interleaved.
fn morton(cell: [i32; 3]) -> u32 {
    let spread = |c: i32| {
        let steps = [(16, 0x0300_00ff), (8, 0x0300_f00f), (4, 0x030c_30c3), (2, 0x0924_9249)];
        steps.iter().fold((c + 512) as u32, |c, (shift, mask)| (c | c << shift) & mask)
    };
    spread(cell[0]) | spread(cell[1]) << 1 | spread(cell[2]) << 2
}
