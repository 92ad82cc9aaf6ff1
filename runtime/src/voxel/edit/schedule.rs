//! Which edits are meshed and lit when.
//!
//! Three jobs run beside each other, one of each kind at a time:
//!
//! - A *draft* shows the newest voxels at once, with rough light. It starts from the store and
//!   never goes into it, so its noise does not build up.
//! - A *refine* takes some edited chunks and gives the store all the light that they change. If
//!   that is slow, it first gives a *sketch*: rough light for the whole room, which is shown and
//!   drafted on but kept out of the store.
//! - A *coarsen* carries the store's changes up to the coarser levels.
//!
//! A refine's chunks are shown only where no newer edit waits. The others are drafted again, so an
//! older edit never shows over a newer one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use glam::Vec3;
use lodestone_formats::{
    chunk::{CHUNK_SIZE, Chunk},
    edits::Edits,
    world::ChunkKey,
};
use lodestone_voxel::{
    Bounds, Gains,
    bake::relight::{MARGIN, RelightStep, Relighter, Relit, Workers},
};

use super::{
    eviction::Evictions,
    job::WorkerJob,
    refine::{self, Refined},
    store::{ChunkStore, EditSnapshot},
};
use crate::{
    Assets,
    voxel::{ChunkState, World, priority::WorldWork, resident::Premixed, select, tree::ChunkTree},
};

/// A draft within this many voxels of the camera is urgent.
const NEAR: f32 = 128.0;

/// The most chunks that a job of each kind takes. All lie within three chunks of the one that is
/// nearest to the camera.
const DRAFT_CHUNKS: usize = 36;
const REFINE_CHUNKS: usize = 96;
const COARSEN_CHUNKS: usize = 16;

/// How many refines in a row may be cancelled, so that a flickering edit does not stall the rest.
const MAX_CANCELS: u32 = 4;

/// Coarsening waits for a pause in the edits, but for no more than this many updates.
const MAX_COARSEN_DELAY: u32 = 120;

type Position = [i32; 3];

/// For each edited chunk, a box around the voxels that were written.
type Touched = BTreeMap<Position, Bounds>;

/// What to show at a place from now on.
pub(in crate::voxel) struct ChunkUpdate {
    pub key: ChunkKey,
    /// `None` for the cooked chunk.
    pub chunk: Option<(Arc<Chunk>, ChunkState)>,
    pub premixed: Option<Premixed>,
}

type Coarsened = Vec<(ChunkKey, Option<Arc<Chunk>>)>;

struct Refine {
    touched: Touched,
    snapshot: Arc<EditSnapshot>,
    job: WorkerJob<Refined>,
}

pub(super) struct EditSchedule {
    store: ChunkStore,
    /// The store with the last sketch over it, and the chunks that the sketch gave.
    sketch: Option<(ChunkStore, BTreeSet<Position>)>,
    /// Edits that no refine has taken yet.
    waiting: Touched,
    /// Chunks that are shown without some edit near them.
    undrafted: BTreeSet<Position>,
    /// Chunks of level 1 whose children have changed.
    uncoarsened: BTreeSet<Position>,
    draft: Option<(Vec<Position>, WorkerJob<Relit>)>,
    refine: Option<Refine>,
    coarsen: Option<WorkerJob<Coarsened>>,
    evictions: Evictions,
    cancels: u32,
    coarsen_waited: u32,
    /// How many refines a GPU has lit.
    pub gpu_refines: u64,
}

impl EditSchedule {
    /// Whatever `tree` shows of earlier edits is replaced in time.
    pub fn new(assets: &Assets, world: &Arc<World>, tree: &ChunkTree) -> Self {
        let edited = |level| {
            let nodes = tree.nodes.iter().filter(|node| node.edited.is_some());
            let keys = nodes.map(|node| node.key).filter(|key| key.level == level);
            keys.map(|key| key.position).collect()
        };
        Self {
            store: ChunkStore::new(assets, world),
            sketch: None,
            waiting: Touched::new(),
            undrafted: edited(0),
            uncoarsened: edited(1),
            draft: None,
            refine: None,
            coarsen: None,
            evictions: Evictions::default(),
            cancels: 0,
            coarsen_waited: 0,
            gpu_refines: 0,
        }
    }

    /// Notes that voxels within `bounds` were written. `undoes` says whether earlier edits had
    /// given some of them another material.
    pub fn touch(&mut self, position: Position, bounds: Bounds, undoes: impl FnOnce() -> bool) {
        self.wait(position, bounds);
        self.undrafted.extend(drafted_for(bounds));
        let evicted = self.evictions.note_edit(position);
        self.light_again(evicted);
        // A refine of voxels that this edit replaces would show light that is gone, such as that of
        // a lamp that was taken back. It is cancelled, and its edits wait again.
        let is_outdated = |Refine { touched, .. }: &mut Refine| {
            let overlaps = |taken: &Bounds| !taken.intersect(bounds).is_empty();
            self.cancels < MAX_CANCELS && touched.get(&position).is_some_and(overlaps) && undoes()
        };
        if let Some(Refine { touched, .. }) = self.refine.take_if(is_outdated) {
            self.cancels += 1;
            touched.into_iter().for_each(|(at, taken)| self.wait(at, taken));
        }
    }

    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub fn relighter_mut(&mut self) -> &mut Relighter {
        &mut self.store.relighter
    }

    /// See [`WorkerJob::submit`]. Only a refine uses the GPU.
    pub fn submit(&self) {
        self.refine.iter().for_each(|refine| refine.job.submit());
    }

    pub fn has_relit_chunks(&self) -> bool {
        self.store.bytes > 0 || !self.evictions.is_empty()
    }

    pub fn set_detailed_sphere(&mut self, eye: Vec3, radius: f32) {
        let returning = self.evictions.set_sphere(eye, radius);
        self.light_again(returning);
    }

    pub fn evict_far_chunks(&mut self) -> Vec<Position> {
        // Work that is waiting or running needs the chunks around it.
        let taken = self.refine.iter().flat_map(|refine| refine.touched.keys());
        let pending = self.waiting.keys().chain(&self.undrafted).chain(taken);
        let pending = pending.map(|&at| ChunkKey::fine(at).parent().position);
        let busy_parents = pending.chain(self.uncoarsened.iter().copied());
        let far = self.evictions.evict_far(self.store.fine_positions(), busy_parents);
        self.store.evict(&far);
        far
    }

    fn light_again(&mut self, evicted: Vec<Position>) {
        for position in evicted {
            self.wait(position, Bounds::of_cell(position).scale(CHUNK_SIZE as i32));
            self.undrafted.insert(position);
        }
    }

    fn wait(&mut self, position: Position, bounds: Bounds) {
        let all = self.waiting.entry(position).or_default();
        *all = all.union(bounds);
    }

    pub fn is_idle(&self) -> bool {
        let has_job = self.draft.is_some() || self.refine.is_some() || self.coarsen.is_some();
        !has_job
            && self.waiting.is_empty()
            && self.undrafted.is_empty()
            && self.uncoarsened.is_empty()
    }

    pub fn stats(&self) -> (usize, u64) {
        let taken = self.refine.iter().flat_map(|refine| refine.touched.keys());
        let taken = taken.filter(|position| !self.waiting.contains_key(*position));
        (self.waiting.len() + taken.count(), self.store.bytes)
    }

    /// The world, if a newly mounted build has changed chunks that edits were lit from.
    pub fn outdated_world(&mut self, assets: &Assets) -> Option<Arc<World>> {
        let is_outdated = self.store.follow_builds(assets, !self.is_idle());
        is_outdated.then(|| self.store.world.clone())
    }

    pub fn update(
        &mut self,
        assets: &Assets,
        edits: &Edits,
        extent: Bounds,
        eye: Vec3,
        gains: &Gains,
    ) -> Vec<ChunkUpdate> {
        // A refine's result is taken only while no draft runs. Otherwise a draft that began earlier
        // could end later, and replace its final light with rough light.
        if self.is_idle() || self.draft.as_ref().is_some_and(|(_, job)| !job.has_ended()) {
            return Vec::new();
        }
        // Collect the results of the jobs that have ended.
        let (mut shown, mut premixed) = (BTreeMap::new(), BTreeMap::new());
        if let Some((positions, job)) = self.draft.take() {
            let keys = positions.into_iter().map(ChunkKey::fine);
            shown.extend(keys.map(|key| (key, self.settled(key))));
            for (position, chunk) in job.result().chunks {
                let draft = (Arc::new(chunk), ChunkState::Draft);
                shown.insert(ChunkKey::fine(position), Some(draft));
            }
        }
        if let Some(refine) = self.refine.take_if(|refine| refine.job.has_ended()) {
            let keys;
            (keys, premixed) = self.store_refine(assets, refine, gains);
            shown.extend(keys.into_iter().map(|key| (key, self.settled(key))));
        }
        if let Some(job) = self.coarsen.take_if(|job| job.has_ended()) {
            for (key, chunk) in job.result() {
                self.store.set(key, chunk);
                shown.insert(key, self.settled(key));
            }
        }

        // Start a job of each kind that has work waiting, nearest to the camera first.
        let returning = &self.evictions.returning;
        let snapshot = |store: &ChunkStore, positions: &mut dyn Iterator<Item = Position>| {
            let edits = positions.map(|at| (at, edits.chunk(at).cloned().unwrap_or_default()));
            let edits: BTreeMap<_, _> = edits.collect();
            let unlit = edits.keys().copied().filter(|at| returning.contains(at)).collect();
            Arc::new(EditSnapshot { store: store.for_job(), edits, unlit, extent })
        };
        if !self.undrafted.is_empty() {
            let only = nearest(self.undrafted.iter(), 0, eye, DRAFT_CHUNKS);
            let around = only.iter().flat_map(|&at| Bounds::of_cell(at).grow(1).cells());
            let base = self.sketch.as_ref().map_or(&self.store, |(store, _)| store);
            let snapshot = snapshot(base, &mut around.filter(|at| self.unrefined(at).is_some()));
            only.iter().for_each(|at| _ = self.undrafted.remove(at));
            let is_near = select::distance(ChunkKey::fine(only[0]), eye) < NEAR;
            let work = if is_near { WorldWork::NearDraft } else { WorldWork::FarDraft };
            let written = only.clone();
            let job = WorkerJob::start(assets, work, snapshot.store.clone(), move || {
                snapshot.store.relighter.draft(snapshot.clone(), snapshot.positions(), &written)
            });
            self.draft = Some((only, job));
        }
        if self.refine.is_none() && !self.waiting.is_empty() {
            let taken = nearest(self.waiting.keys(), 0, eye, REFINE_CHUNKS);
            let touched: Touched =
                taken.iter().filter_map(|at| self.waiting.remove_entry(at)).collect();
            let snapshot = snapshot(&self.store, &mut taken.into_iter());
            let job = refine::start(assets, snapshot.clone(), *gains, Relighter::refine_or_sketch);
            self.refine = Some(Refine { touched, snapshot, job });
        }
        self.start_coarsen(assets, eye);
        let update = |(key, chunk): (ChunkKey, _)| {
            let premixed = if key.level == 0 { premixed.remove(&key.position) } else { None };
            ChunkUpdate { key, chunk, premixed }
        };
        shown.into_iter().map(update).collect()
    }

    /// What to show at `key` if no edit near it waits.
    fn settled(&self, key: ChunkKey) -> Option<(Arc<Chunk>, ChunkState)> {
        let (store, state) = match &self.sketch {
            Some((store, given)) if key.level == 0 && given.contains(&key.position) => {
                (store, ChunkState::Draft)
            }
            _ => (&self.store, ChunkState::Relit),
        };
        Some((store.relit(key)?.clone(), state))
    }

    /// The voxels of a chunk whose edits are not in the store.
    fn unrefined(&self, position: &Position) -> Option<Bounds> {
        let taken = self.refine.as_ref().and_then(|refine| refine.touched.get(position));
        let both = taken.into_iter().chain(self.waiting.get(position));
        both.copied().reduce(Bounds::union)
    }

    /// Stores a refine's chunks, and returns the places that can now be shown as [`Self::settled`],
    /// and its mixed light.
    fn store_refine(
        &mut self,
        assets: &Assets,
        refine: Refine,
        gains: &Gains,
    ) -> (Vec<ChunkKey>, BTreeMap<Position, Premixed>) {
        let Refined { relit, chunks } = refine.job.result();
        let given: BTreeSet<_> = chunks.keys().copied().collect();
        let changed: BTreeSet<_> = refine
            .touched
            .values()
            .flat_map(|bounds| drafted_for(*bounds))
            .chain(self.sketch.take().into_iter().flat_map(|(_, given)| given))
            .chain(given.iter().copied())
            .collect();
        // A sketch is shown from a copy of the store, and the real refine starts behind it.
        let store = if relit.is_rough {
            let snapshot = refine.snapshot.clone();
            let job = refine::start(assets, snapshot, *gains, Relighter::refine);
            self.refine = Some(Refine { job, ..refine });
            &mut self.sketch.insert((self.store.clone(), given)).0
        } else {
            self.cancels = 0;
            self.gpu_refines += u64::from(relit.is_from_gpu);
            let returned = &refine.snapshot.unlit;
            self.evictions.returning.retain(|position| !returned.contains(position));
            if self.store.world.tree.coarsest > 0 {
                let parents = given.union(returned).map(|&at| ChunkKey::fine(at).parent().position);
                self.uncoarsened.extend(parents.filter(|&at| !self.evictions.lacks_child_of(at)));
            }
            &mut self.store
        };
        for (&position, mixed) in &chunks {
            store.set(ChunkKey::fine(position), Some(mixed.chunk().clone()));
        }
        // A chunk near a newer edit is drafted again instead, or that edit would vanish for a
        // moment.
        let mut keys = Vec::new();
        for position in changed {
            let space = Bounds::of_cell(position).scale(CHUNK_SIZE as i32).grow(MARGIN);
            let is_near = |bounds: &Bounds| !bounds.intersect(space).is_empty();
            let mut around = Bounds::of_cell(position).grow(1).cells();
            if !self.waiting.is_empty()
                && around.any(|at| self.waiting.get(&at).is_some_and(is_near))
            {
                self.undrafted.insert(position);
            } else {
                self.undrafted.remove(&position);
                keys.push(ChunkKey::fine(position));
            }
        }
        (keys, chunks)
    }

    fn start_coarsen(&mut self, assets: &Assets, eye: Vec3) {
        if self.coarsen.is_some() || self.uncoarsened.is_empty() {
            return;
        }
        self.coarsen_waited += 1;
        if self.refine.is_some() && self.coarsen_waited < MAX_COARSEN_DELAY {
            return;
        }
        self.coarsen_waited = 0;
        let taken = nearest(self.uncoarsened.iter(), 1, eye, COARSEN_CHUNKS);
        taken.iter().for_each(|at| _ = self.uncoarsened.remove(at));
        let keys: Vec<_> =
            taken.into_iter().map(|position| ChunkKey { level: 1, position }).collect();
        let store = self.store.for_job();
        self.coarsen =
            Some(WorkerJob::start(assets, WorldWork::Coarsen, store.clone(), move || {
                RelightStep::start(|workers| coarsen(workers, store.clone(), keys.clone()))
            }));
    }
}

/// The chunks that a draft of some written voxels changes.
fn drafted_for(bounds: Bounds) -> impl Iterator<Item = Position> {
    bounds.grow(MARGIN).blocks(CHUNK_SIZE as i32).cells()
}

/// The chunk of a level that is nearest to `eye`, and up to `most` in all of those around it.
fn nearest<'a>(
    positions: impl Iterator<Item = &'a Position> + Clone,
    level: u8,
    eye: Vec3,
    most: usize,
) -> Vec<Position> {
    let distance = |&position: &Position| select::distance(ChunkKey { level, position }, eye);
    let by_distance = positions.clone().map(|at| (distance(at).to_bits(), *at));
    let Some((_, first)) = by_distance.min() else {
        return Vec::new();
    };
    let around = Bounds::of_cell(first).grow(3);
    let mut near: Vec<_> = positions.copied().filter(|&at| around.contains(at)).collect();
    near.sort_by_key(|at| (0..3).map(|a| (at[a] - first[a]).pow(2)).sum::<i32>());
    near.truncate(most);
    near
}

/// Makes the chunks at `keys` from their children, then their parents, and so on up.
async fn coarsen(workers: Workers, mut store: ChunkStore, mut keys: Vec<ChunkKey>) -> Coarsened {
    let mut done = Coarsened::new();
    while !keys.is_empty() {
        let finer = store.clone();
        let make = move |key: ChunkKey| {
            let children = key.children();
            let is_changed = children.iter().any(|&child| finer.relit(child).is_some());
            let coarse =
                || Arc::new(finer.relighter.coarsen(&children.map(|key| finer.chunk(key))));
            (key, is_changed.then(coarse))
        };
        let mut parents = BTreeSet::new();
        for (key, chunk) in workers.map(keys, make).await {
            parents.extend((key.level < store.world.tree.coarsest).then(|| key.parent()));
            store.set(key, chunk.clone());
            done.push((key, chunk));
        }
        keys = Vec::from_iter(parents);
    }
    done
}
