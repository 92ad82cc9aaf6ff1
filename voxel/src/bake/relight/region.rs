//! The bricks that are being lit, and their receivers.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use lodestone_formats::{chunk::Facing, world::ChunkKey};
use lodestone_light::{
    PackedLight, Settings,
    rays::Receiver,
    rgb::Rgb,
    smooth::{self, Links},
    three,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cell, IndexedChunk, RelightJob, Solver,
    reader::{WorldReader, chunk_of},
    step::Pace,
    tolerance::{self, LightLevels},
};

const NONE: u32 = u32::MAX;

/// At the region's rim, new light is blended into the old across this many faces, so that no edge
/// shows.
const FEATHER: u8 = 3;

/// The 8³ brick that holds a voxel.
#[inline]
pub(super) fn brick_of(voxel: Cell) -> Cell {
    three(|axis| voxel[axis] >> 3)
}

/// Some receivers of one chunk: faces, and then sides of probes.
pub(super) struct Part {
    pub(super) chunk: Cell,
    pub(super) indexed: Arc<IndexedChunk>,
    pub(super) receivers: Vec<Receiver>,
    /// Their numbers in the chunk.
    pub(super) numbers: Vec<u32>,
    /// Their light before the edit.
    pub(super) old: PackedLight,
    /// The facing and the albedo of each face.
    pub(super) surfaces: Vec<(Facing, Rgb)>,
    pub(super) faces: Vec<PartFace>,
    /// Where its faces start among those of the region, which are called members.
    pub(super) first: usize,
}

pub(super) struct PartFace {
    /// The brightness of its old light, unless the edit has made it.
    pub(super) old_levels: Option<LightLevels>,
    /// The faces that it is smoothed with: the voxel of each, and its number in that one's chunk.
    pub(super) neighbours: [Option<(Cell, u32)>; 4],
}

/// What the region holds of one chunk.
#[derive(Default)]
pub(super) struct RegionChunk {
    pub(super) parts: Vec<usize>,
    /// For each of its faces, the member that it is, or [`NONE`].
    members: Vec<u32>,
}

impl RegionChunk {
    #[inline]
    pub(super) fn member(&self, face: u32) -> Option<u32> {
        self.members.get(face as usize).copied().filter(|&member| member != NONE)
    }
}

pub(super) struct Region {
    pub(super) job: Arc<RelightJob>,
    pub(super) settings: Settings,
    /// See [`Relit::is_rough`](super::Relit::is_rough).
    pub(super) is_rough: bool,
    /// See [`Solver::THRESHOLD`].
    pub(super) threshold: f32,
    part_receivers: usize,
    pub(super) bricks: FxHashSet<Cell>,
    pub(super) parts: Vec<Part>,
    pub(super) chunks: FxHashMap<Cell, RegionChunk>,
    /// The members that each is smoothed with.
    pub(super) links: Links,
    /// How far each member's new light replaces its old.
    pub(super) weights: Vec<f32>,
    /// Pairs of a brick inside and a brick outside that the surface runs on into.
    pub(super) rim: Vec<[Cell; 2]>,
}

impl Region {
    pub(super) fn new<S: Solver>(job: &Arc<RelightJob>) -> Arc<Self> {
        Arc::new(Self {
            job: job.clone(),
            settings: job.lighting.settings,
            is_rough: job.is_draft(),
            threshold: S::THRESHOLD,
            part_receivers: S::PART_RECEIVERS,
            bricks: FxHashSet::default(),
            parts: Vec::new(),
            chunks: FxHashMap::default(),
            links: Links::default(),
            weights: Vec::new(),
            rim: Vec::new(),
        })
    }

    /// The region for changing, between steps.
    pub(super) fn edit(self: &mut Arc<Self>) -> &mut Self {
        Arc::get_mut(self).expect("the work of the last step has ended")
    }

    /// Runs `work` for each of `inputs`, on the workers.
    pub(super) async fn map<I: Send + 'static, O: Send + 'static>(
        self: &Arc<Self>,
        inputs: Vec<I>,
        work: impl Fn(&Self, I) -> O + Send + Sync + 'static,
    ) -> Vec<O> {
        let region = self.clone();
        self.job.workers.map(inputs, move |input| work(&region, input)).await
    }

    /// The numbers of the parts from `first` on.
    pub(super) fn parts_from(&self, first: usize) -> Vec<usize> {
        (first..self.parts.len()).collect()
    }

    pub(super) fn receiver_count(&self) -> usize {
        self.parts.iter().map(|part| part.receivers.len()).sum()
    }

    /// Adds those of `bricks` that are new to the region. Returns whether they hold any receiver.
    pub(super) async fn add_bricks(self: &mut Arc<Self>, bricks: Vec<Cell>) -> bool {
        let mut by_chunk = BTreeMap::<_, u64>::new();
        for brick in bricks {
            if self.edit().bricks.insert(brick) {
                *by_chunk.entry(brick.map(|c| c >> 2)).or_default() |= bit_of(brick);
            }
        }
        let parts = self.map(Vec::from_iter(by_chunk), Self::parts_of).await;
        let mut parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            return false;
        }
        // The largest first, so that threads finish together.
        parts.sort_by_key(|part| std::cmp::Reverse(part.receivers.len()));
        let region = self.edit();
        for mut part in parts {
            part.first = region.parts.last().map_or(0, |last| last.first + last.faces.len());
            let chunk = region.chunks.entry(part.chunk).or_default();
            chunk.parts.push(region.parts.len());
            chunk.members.resize(part.indexed.chunk().face_count(), NONE);
            for (&face, member) in part.numbers[..part.faces.len()].iter().zip(part.first..) {
                chunk.members[face as usize] = member as u32;
            }
            region.parts.push(part);
        }
        self.link_members().await;
        true
    }

    /// The receivers in some bricks of a chunk, as parts of about equal size.
    fn parts_of(&self, (chunk, bricks): (Cell, u64)) -> Vec<Part> {
        let Some(indexed) = WorldReader::new(&self.job).indexed_chunk(chunk).cloned() else {
            return Vec::new();
        };
        let origin = ChunkKey::fine(chunk).origin();
        let all = Receiver::all(origin, &indexed.faces().list, indexed.chunk().probes());
        let is_chosen =
            |&number: &u32| bricks & bit_of(brick_of(all[number as usize].voxel())) != 0;
        let chosen: Vec<_> = (0..all.len() as u32).filter(is_chosen).collect();
        let len = chosen.len().div_ceil(chosen.len() / self.part_receivers + 1).max(1);
        chosen
            .chunks(len)
            .map(|numbers| Part::new(&self.job, chunk, &indexed, &all, numbers))
            .collect()
    }

    /// Works out the smoothing links and the blending weights, once members have been added.
    async fn link_members(self: &mut Arc<Self>) {
        let linked = self.map(self.parts_from(0), Self::link_part).await;
        let (region, mut pace) = (self.edit(), Pace::default());
        (region.links, region.rim) = Default::default();
        let mut depths = Vec::new();
        for (faces, rim) in linked {
            pace.spend(10 * faces.len()).await;
            for ([a, b, c, d], is_on_rim) in faces {
                region.links[0].push([a, b]);
                region.links[1].push([c, d]);
                depths.push(if is_on_rim { 1 } else { FEATHER + 1 });
            }
            region.rim.extend(rim);
        }
        // Find how many steps each member is from a face outside, up to the width of the blend.
        for depth in 1..FEATHER {
            pace.spend(3 * depths.len()).await;
            for own in 0..depths.len() {
                if depths[own] == depth {
                    for other in region.links.iter().flat_map(|links| links[own]) {
                        depths[other as usize] = depths[other as usize].min(depth + 1);
                    }
                }
            }
        }
        let faces = region.parts.iter().flat_map(|part| &part.faces);
        let weight = |(face, depth): (&PartFace, u8)| {
            face.old_levels.map_or(1.0, |_| f32::from(depth) / f32::from(FEATHER + 1))
        };
        region.weights = faces.zip(depths).map(weight).collect();
    }

    /// For each face of a part, the members that it is linked to, and whether a neighbour of it lies
    /// outside. And the part's share of [`Region::rim`].
    #[allow(clippy::type_complexity)]
    fn link_part(&self, part: usize) -> (Vec<([u32; 4], bool)>, Vec<[Cell; 2]>) {
        let (part, mut rim) = (&self.parts[part], Vec::new());
        let faces = part.faces.iter().zip(&part.receivers).zip(part.first as u32..);
        let faces = faces.map(|((face, receiver), own)| {
            let mut is_on_rim = false;
            let links = face.neighbours.map(|neighbour| {
                let Some((voxel, number)) = neighbour else { return own };
                let chunk = self.chunks.get(&chunk_of(voxel));
                chunk.and_then(|chunk| chunk.member(number)).unwrap_or_else(|| {
                    rim.push([brick_of(receiver.voxel()), brick_of(voxel)]);
                    is_on_rim = true;
                    own
                })
            });
            (links, is_on_rim)
        });
        let faces = faces.collect();
        rim.dedup();
        (faces, rim)
    }
}

/// A chunk has 4³ bricks, so one word can name any of them.
fn bit_of([x, y, z]: Cell) -> u64 {
    1 << (x & 3 | (y & 3) << 2 | (z & 3) << 4)
}

impl Part {
    /// Those of `all` receivers of a chunk that have these `numbers`.
    fn new(
        job: &RelightJob,
        chunk: Cell,
        indexed: &Arc<IndexedChunk>,
        all: &[Receiver],
        numbers: &[u32],
    ) -> Self {
        let receivers: Vec<_> = numbers.iter().map(|&number| all[number as usize]).collect();
        let old = indexed.light().select(numbers);
        let before = job.remeshed.contains_key(&chunk).then(|| job.before.indexed_chunk(chunk));
        let reader = RefCell::new(WorldReader::new(job));
        let mut meshes = job.lighting.meshes.as_ref().map(|meshes| meshes.around(&receivers));
        let (mut surfaces, mut faces) = (Vec::new(), Vec::new());
        for (nth, receiver) in receivers.iter().take_while(|one| !one.is_probe).enumerate() {
            let (voxel, facing) = (receiver.voxel(), receiver.facing);
            let material = indexed.faces().materials[numbers[nth] as usize];
            surfaces.push((facing, job.lighting.materials.get(material).albedo()));
            let is_new = before.as_ref().is_some_and(|before| {
                before.as_ref().and_then(|old| old.faces().index.find(voxel, facing)).is_none()
            });
            let is_opaque = |cell| {
                let mut reader = reader.borrow_mut();
                reader.indexed_chunk(chunk_of(cell)).is_some_and(|owner| owner.is_opaque(cell))
            };
            let face_of = |cell| Some((cell, reader.borrow_mut().face((cell, facing))?.1));
            let mut neighbours = smooth::neighbours(voxel, facing, is_opaque, face_of);
            if let Some(meshes) = &mut meshes {
                neighbours =
                    neighbours.map(|one| one.filter(|&(voxel, _)| meshes.joins(nth, voxel)));
            }
            faces.push(PartFace {
                old_levels: (!is_new).then(|| tolerance::levels(job, facing, &old, nth)),
                neighbours,
            });
        }
        drop(meshes);
        let (indexed, numbers) = (indexed.clone(), numbers.to_vec());
        Self { chunk, indexed, receivers, numbers, old, surfaces, faces, first: 0 }
    }
}
