//! The bricks that are being lit: their receivers, and the faces that those see.

use std::{collections::BTreeMap, ops::Range};

use lodestone_formats::{
    chunk::Rgb9e5,
    world::{ChunkKey, LightGroup},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cell,
    growth::{self, LightLevels},
    indexed_chunk::FaceLight,
    reader::{VoxelFace, WorldReader},
    step::Pace,
    tracing::{ReceiverBatch, TracedBatch},
};
use crate::{
    bake::rays::receiver::Receiver,
    bounds::three,
    rgb::{self, Rgb},
};

pub(super) const NONE: u32 = u32::MAX;

/// The most receivers that one piece of work traces. In a browser it runs within a frame.
const BATCH: usize = if cfg!(target_family = "wasm") { 64 } else { 768 };

/// At the region's rim, new light is blended into the old across this many faces, so that no edge
/// shows.
const FEATHER: u8 = 3;

/// The 8³ brick that holds a voxel.
#[inline]
pub(super) fn brick_of(voxel: Cell) -> Cell {
    three(|axis| voxel[axis] >> 3)
}

/// A face that is in the region or is seen from it.
pub(super) struct FaceNode {
    pub(super) side: VoxelFace,
    pub(super) albedo: Rgb,
    /// Its light before the edit.
    pub(super) old: FaceLight,
    pub(super) old_levels: LightLevels,
    /// Its number among the members, or [`NONE`].
    pub(super) member: u32,
}

/// A receiver in the region: a face, or one side of a probe.
pub(super) struct RegionMember {
    pub(super) chunk: Cell,
    /// Its number among its chunk's faces, or among the sides of its probes.
    pub(super) number: u32,
    /// [`NONE`] for a probe.
    pub(super) node: u32,
    /// Whether the edit made this face, so that it has no old light.
    pub(super) is_new: bool,
    /// Light from emitters, and the sun's share.
    pub(super) direct: FaceLight,
    /// The share of the open sky's light that it gets.
    pub(super) sky: Rgb,
    /// Its batch in [`Region::hits`], and its part of that.
    hits: (u32, Range<u32>),
    /// The weight of each of its rays: one over their number.
    pub(super) per_ray: f32,
    /// The nodes that it is smoothed with along `u` and `v`, or [`NONE`].
    pub(super) links: [u32; 4],
}

#[derive(Default)]
pub(super) struct Region {
    pub(super) bricks: FxHashSet<Cell>,
    pub(super) nodes: Vec<FaceNode>,
    by_side: FxHashMap<VoxelFace, u32>,
    pub(super) members: Vec<RegionMember>,
    /// The nodes that rays hit, other than through glass. Each batch has its own array, since one
    /// for all would take long to grow.
    hits: Vec<Box<[u32]>>,
    /// The member, the node and the tint of each ray that hit through glass.
    pub(super) tinted: Vec<(u32, u32, Rgb)>,
    /// A bit for each group that lights a node or a member.
    lit_groups: u64,
    /// The sum of the albedos that faces' rays hit, and the count of those rays.
    reflected: ([f64; 3], f64),
    /// The members that each is smoothed with, along `u` and along `v`.
    pub(super) links: [Vec<[u32; 2]>; 2],
    /// How far each member's new light replaces its old.
    pub(super) weights: Vec<f32>,
    /// The new light of each member, as of the last solve.
    pub(super) light: Vec<FaceLight>,
}

impl Region {
    /// Adds those of `bricks` that are new to the region, and returns their receivers in batches
    /// for tracing.
    pub(super) async fn add_bricks(
        &mut self,
        reader: &mut WorldReader<'_>,
        bricks: Vec<Cell>,
    ) -> Vec<ReceiverBatch> {
        // A chunk has 4³ bricks, so one word says which of them are new.
        let bit = |[x, y, z]: Cell| 1u64 << (x & 3 | (y & 3) << 2 | (z & 3) << 4);
        let mut by_chunk = BTreeMap::<_, u64>::new();
        for brick in bricks.into_iter().filter(|&brick| self.bricks.insert(brick)) {
            *by_chunk.entry(brick.map(|c| c >> 2)).or_default() |= bit(brick);
        }
        let (mut batches, mut pace) = (Vec::new(), Pace::default());
        for (chunk, chosen) in by_chunk {
            let Some(indexed) = reader.indexed_chunk(chunk) else {
                continue;
            };
            pace.spend(100 * (indexed.chunk().face_count() + 6 * indexed.chunk().probes().len()))
                .await;
            let is_chosen = |cell| chosen & bit(brick_of(cell)) != 0;
            let origin = ChunkKey::fine(chunk).origin();
            let mut receivers = Vec::new();
            indexed.faces().zip(0..).for_each(|((face, _), number)| {
                if is_chosen(face.cell()) {
                    receivers.push((Receiver::of_face(origin, face), number));
                }
            });
            for (probe, number) in indexed.chunk().probes().iter().zip(0..) {
                if is_chosen(probe.cell.map(i32::from)) {
                    let sides = Receiver::of_probe(origin, probe);
                    receivers.extend(sides.map(|side| (side, 6 * number + side.facing as u32)));
                }
            }
            // Cut the receivers into batches of about equal size.
            let len = receivers.len().div_ceil(receivers.len() / BATCH + 1);
            for part in receivers.chunks(len.max(1)) {
                let (receivers, numbers) = part.iter().copied().unzip();
                batches.push(ReceiverBatch { chunk, receivers, numbers });
            }
        }
        // The largest first, so that threads finish together.
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.receivers.len()));
        batches
    }

    /// Adds the receivers of traced batches as members, and the faces that they hit as nodes.
    pub(super) async fn add_traced(&mut self, reader: &mut WorldReader<'_>, all: Vec<TracedBatch>) {
        let mut pace = Pace::default();
        self.members.reserve(all.iter().map(|traced| traced.ends.len()).sum());
        for traced in all {
            pace.spend(100 * traced.targets.len() + 5 * traced.hits.len()).await;
            self.add(reader, traced);
        }
        self.link_members(pace).await;
    }

    fn add(&mut self, reader: &mut WorldReader<'_>, traced: TracedBatch) {
        let job = reader.job;
        let (batch, rays) = (&traced.batch, job.lighting.settings.bounce_rays);
        let targets = traced.targets.iter();
        let targets: Vec<_> = targets.map(|target| self.node(reader, target.0)).collect();
        let before =
            job.remeshed.contains_key(&batch.chunk).then(|| job.before.indexed_chunk(batch.chunk));
        let (mut hits, mut first) = (Vec::with_capacity(traced.hits.len()), 0);
        for (nth, receiver) in batch.receivers.iter().enumerate() {
            // Turn its hits into nodes. The few that passed glass are kept apart, with their tints.
            let (member, start) = (self.members.len() as u32, hits.len());
            let end = traced.ends[nth] as usize;
            for &target in &traced.hits[first..end] {
                let node = targets[target as usize];
                match traced.has_tints.then(|| traced.targets[target as usize].1) {
                    Some(Some(tint)) => self.tinted.push((member, node, tint.rgb())),
                    _ => hits.push(node),
                }
            }
            first = end;

            // A face also reflects light, so it is a node too, and is linked to its neighbours.
            let (mut node, mut links, mut is_new) = (NONE, [NONE; 4], false);
            if !receiver.is_probe {
                let facing = receiver.facing;
                let cell = three(|a| receiver.cell[a] - facing.normal()[a]);
                node = self.node(reader, (cell, facing));
                self.nodes[node as usize].member = member;
                links = traced.links[nth]
                    .map(|link| link.map_or(NONE, |cell| self.node(reader, (cell, facing))));
                is_new = before.as_ref().is_some_and(|old| {
                    old.as_ref().and_then(|old| old.find(cell, facing)).is_none()
                });
                // An eighth of each face's rays is enough for the mean albedo.
                for &hit in hits[start..].iter().skip(nth % 8).step_by(8) {
                    let albedo = self.nodes[hit as usize].albedo;
                    (0..3).for_each(|c| self.reflected.0[c] += f64::from(albedo[c]));
                }
                self.reflected.1 += f64::from(rays) / 8.0;
            }
            self.lit_groups |= traced.direct[nth].lit_groups();
            self.lit_groups |= u64::from(traced.sky[nth] != rgb::BLACK) << LightGroup::SKY.index();
            self.members.push(RegionMember {
                chunk: batch.chunk,
                number: batch.numbers[nth],
                node,
                is_new,
                direct: traced.direct[nth],
                sky: traced.sky[nth],
                hits: (self.hits.len() as u32, start as u32..hits.len() as u32),
                per_ray: 1.0 / receiver.ray_count(rays) as f32,
                links,
            });
        }
        self.hits.push(hits.into());
    }

    /// The nodes that a member's rays hit, other than through glass.
    #[inline]
    pub(super) fn hits_of(&self, member: &RegionMember) -> &[u32] {
        let (batch, part) = &member.hits;
        &self.hits[*batch as usize][part.start as usize..part.end as usize]
    }

    pub(super) fn hit_count(&self) -> usize {
        self.hits.iter().map(|hits| hits.len()).sum::<usize>() + self.tinted.len()
    }

    /// The node of a face, which is added if it is new. Rounding can make a ray find a face that
    /// does not exist, and that one is black.
    fn node(&mut self, reader: &mut WorldReader<'_>, side: VoxelFace) -> u32 {
        *self.by_side.entry(side).or_insert_with(|| {
            let (material, old) = reader.face(side).unwrap_or_default();
            self.lit_groups |= old.lit_groups();
            self.nodes.push(FaceNode {
                side,
                albedo: reader.job.lighting.materials.get(material).albedo(),
                old,
                old_levels: growth::levels(reader.job, side, &old),
                member: NONE,
            });
            self.nodes.len() as u32 - 1
        })
    }

    /// The light groups that reach the region or a face that it sees.
    pub(super) fn groups(&self) -> Vec<LightGroup> {
        let is_lit = |group: &LightGroup| self.lit_groups >> group.index() & 1 != 0;
        LightGroup::all().filter(is_lit).collect()
    }

    /// The mean share of light that survives one bounce in the region.
    pub(super) fn reflectance(&self) -> Rgb {
        let (sum, rays) = self.reflected;
        sum.map(|sum| (sum / rays.max(1.0)).min(0.99) as f32)
    }

    /// Works out the smoothing links and the blending weights, once members have been added.
    async fn link_members(&mut self, mut pace: Pace) {
        let count = self.members.len();
        self.links = [(); 2].map(|()| Vec::with_capacity(count));
        let mut depths = Vec::with_capacity(count);
        for (member, own) in self.members.iter().zip(0..) {
            // A member whose neighbour is missing or outside the region is linked to itself.
            let linked = member.links.map(|link| Some(self.nodes.get(link as usize)?.member));
            let [a, b, c, d] =
                linked.map(|other| other.filter(|&other| other != NONE).unwrap_or(own));
            self.links[0].push([a, b]);
            self.links[1].push([c, d]);
            depths.push(if linked.contains(&Some(NONE)) { 1 } else { FEATHER + 1 });
            pace.spend(100).await;
        }

        // Find how many steps each member is from a face outside, up to the width of the blend.
        for _ in 1..FEATHER {
            for own in 0..count {
                let around = self.links.iter().flat_map(|links| links[own]);
                depths[own] =
                    around.fold(depths[own], |d, other| d.min(depths[other as usize] + 1));
                pace.spend(20).await;
            }
        }
        let weight = |(member, depth): (&RegionMember, u8)| {
            if member.is_new { 1.0 } else { f32::from(depth) / f32::from(FEATHER + 1) }
        };
        self.weights = self.members.iter().zip(depths).map(weight).collect();
    }

    /// Stores the members' new light. `solved` has an array for each of its [groups](Self::groups).
    pub(super) async fn set_light(&mut self, solved: &[Vec<Rgb9e5>], is_rough: bool) {
        let (groups, mut pace) = (self.groups(), Pace::default());
        self.light = Vec::with_capacity(self.members.len());
        for (number, member) in self.members.iter().enumerate() {
            let mut light = FaceLight { sun: member.direct.sun, ..FaceLight::default() };
            for (group, solved) in groups.iter().zip(solved) {
                light.groups[group.index()] = solved[number];
            }
            if is_rough
                && !member.is_new
                && let Some(node) = self.nodes.get(member.node as usize)
            {
                drop_small_change(&node.old, &mut light);
            }
            self.light.push(light);
            pace.spend(if is_rough { 400 } else { 50 }).await;
        }
    }
}

/// Keeps a face's old light where the new differs little. With few rays such a change is mostly
/// noise, and would flicker.
fn drop_small_change(old: &FaceLight, new: &mut FaceLight) {
    let [was, is] = [old, new].map(|light| -> f32 {
        light.groups.iter().map(|value| growth::brightness(value.rgb())).sum()
    });
    let change = (is - was).abs() / is.max(was).max(f32::MIN_POSITIVE);
    let weight = (3.0 * change - 1.0).clamp(0.0, 1.0);
    for (new, old) in new.groups.iter_mut().zip(old.groups) {
        *new = Rgb9e5::new(rgb::mix(old.rgb(), new.rgb(), weight));
    }
}
