//! Meshes and lights the part of a baked world that an edit changes.
//!
//! A relight is the bake again, with the same rays, on a *region* of bricks of 8³ voxels. Faces
//! outside the region keep their light, and are a source of light for those inside.
//!
//! 1. `remesh` finds the voxels that differ and meshes their chunks. Faces keep their old light.
//! 2. The region starts as the bricks around those voxels, and those where `beams` through them land.
//! 3. `tracing` and `cpu`, or `gpu`, run the bake's solver on the region.
//! 4. `growth` adds the bricks to which the change visibly spreads, and step 3 runs again.
//! 5. `write` gives the chunks their new light.
//!
//! In a baked scene its rays meet that one's meshes and lamps too, which `scenery` holds. `furnish`
//! is the relight with which a cook first puts them in.
//!
//! So the work follows the light that changes: a dent in rock takes a few bricks, and a hole in a
//! roof takes the room. A room that is taken whole comes out as a full bake would give it.

mod beams;
mod cpu;
mod furnish;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
mod gpu;
mod growth;
mod indexed_chunk;
mod meshes;
mod reader;
mod region;
mod remesh;
mod scenery;
mod step;
mod tolerance;
mod tracing;
mod write;

use std::{fmt, sync::Arc};

use lodestone_formats::{
    chunk::Chunk,
    world::{MaterialId, Sun, World},
};
use lodestone_light::{Settings, rgb::Rgb};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::furnish::voxels_of;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
pub use self::gpu::RelightGpu;
use self::{
    beams::Landings, cpu::CpuSolver, growth::Solved, meshes::Meshes, region::Region,
    remesh::Changes,
};
pub use self::{
    indexed_chunk::IndexedChunk,
    scenery::WorldScenery,
    step::{RelightStep, Work, Workers},
};
use super::{passes::coarsen, scene::materials::Materials};
use crate::Bounds;

/// A draft lights all faces within this many voxels of a change, and changes no chunk that is
/// further away.
pub const MARGIN: i32 = 4;

/// The rays of each kind that a draft sends from a face.
const DRAFT_RAYS: u32 = 16;

/// The most rays of each kind that a relight sends from a face, whatever the bake sent.
const MAX_RAYS: u32 = 256;

/// A refine with more bounce rays than this takes so long that a sketch is shown first.
const SKETCH_ABOVE: usize = 1_500_000;

/// A sketch sends one in this many of a refine's rays, and at least a draft's.
const SKETCH_SHARE: u32 = 8;

/// A place in a grid of chunks, bricks or voxels.
type Cell = [i32; 3];

/// A world before an edit, and its voxels after it.
pub trait Terrain: Send + Sync {
    /// A box of voxels with only air outside it, before the edit and after.
    fn extent(&self) -> Bounds;

    /// The full-detail chunk at `position` before the edit, or `None` where there is only air.
    /// It is asked for many times, so keep what was given.
    fn indexed_chunk(&self, position: [i32; 3]) -> Option<Arc<IndexedChunk>>;

    /// All voxels of an edited chunk, in the order of
    /// [`voxel_index`](lodestone_formats::chunk::voxel_index). `None` leaves it as it is.
    fn edited(&self, position: [i32; 3]) -> Option<Vec<MaterialId>>;

    /// Whether an edited chunk must be meshed and lit whole, whatever has changed in it, because
    /// it lacks what earlier edits around it did.
    fn is_unlit(&self, _position: [i32; 3]) -> bool {
        false
    }
}

/// What a relight gives.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Relit {
    /// The full-detail chunks that differ from before, by position.
    pub chunks: Vec<([i32; 3], Chunk)>,
    /// How many faces were lit.
    pub faces: usize,
    /// Whether the light is rough, and so only fit to show until a refine is done.
    pub is_rough: bool,
    /// Whether a GPU has lit it.
    pub is_from_gpu: bool,
}

/// Relights edits to one world. Cloning is cheap.
#[derive(Clone)]
pub struct Relighter {
    materials: Arc<Materials>,
    settings: Settings,
    sky: Rgb,
    sun: Option<Sun>,
    meshes: Option<Arc<dyn Meshes>>,
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    gpu: Option<(Arc<RelightGpu>, std::time::Duration)>,
}

impl Relighter {
    /// A relighter with the materials, the sky and the effort that `world` was baked with.
    pub fn new(world: &World) -> Self {
        Self {
            materials: Arc::new(Materials::new(&world.materials)),
            settings: with_rays(world.effort.into(), MAX_RAYS),
            sky: world.sky,
            sun: world.sun,
            meshes: None,
            #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
            gpu: None,
        }
    }

    /// Has refines lit by a GPU, with about this much of its time in each [`RelightStep::Submit`].
    /// What that cannot do, the workers do.
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub fn set_gpu(&mut self, gpu: Option<(Arc<RelightGpu>, std::time::Duration)>) {
        self.gpu = gpu;
    }

    /// Wraps a chunk for a [`Terrain`] to give.
    pub fn indexed_chunk(&self, chunk: Chunk) -> IndexedChunk {
        IndexedChunk::new(chunk, self.materials.clone())
    }

    /// Meshes the chunks at `edited` and their neighbours, and lights all that visibly changes.
    pub fn refine(&self, terrain: Arc<dyn Terrain>, edited: Vec<[i32; 3]>) -> RelightStep<Relit> {
        self.start(terrain, edited, RelightMode::Refine)
    }

    /// Like [`refine`](Self::refine), but if the region grows large, it is lit with fewer rays and
    /// the result [is rough](Relit::is_rough). That result is called a sketch.
    pub fn refine_or_sketch(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
    ) -> RelightStep<Relit> {
        self.start(terrain, edited, RelightMode::RefineOrSketch)
    }

    /// A quick look at an edit: new meshes, with rough light close to the changed voxels. Only the
    /// chunks at `only` are written.
    pub fn draft(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
        only: &[[i32; 3]],
    ) -> RelightStep<Relit> {
        let quick = Self { settings: with_rays(self.settings, DRAFT_RAYS), ..self.clone() };
        quick.start(terrain, edited, RelightMode::Draft(only.iter().copied().collect()))
    }

    fn start(
        &self,
        before: Arc<dyn Terrain>,
        edited: Vec<Cell>,
        mode: RelightMode,
    ) -> RelightStep<Relit> {
        RelightStep::start(|workers| {
            let unlit = edited.iter().copied().filter(|&at| before.is_unlit(at)).collect();
            let job = RelightJob { unlit, ..RelightJob::new(workers, self.clone(), before, mode) };
            relight(Arc::new(job), edited)
        })
    }

    /// The chunk of the next coarser level that covers eight. The child at x, y, z has the number
    /// `x + 2y + 4z`.
    pub fn coarsen(&self, children: &[Option<Chunk>; 8]) -> Chunk {
        parse(coarsen::coarsen(children, &self.materials))
    }
}

impl fmt::Debug for Relighter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Relighter").field(&self.settings).finish()
    }
}

fn with_rays(mut settings: Settings, most: u32) -> Settings {
    settings.shadow_rays = settings.shadow_rays.min(most);
    settings.bounce_rays = settings.bounce_rays.min(most);
    settings
}

fn parse(blob: Vec<u8>) -> Chunk {
    Chunk::parse(blob).expect("a chunk reads what was written")
}

/// What the steps of one relight share.
pub(crate) struct RelightJob {
    workers: Workers,
    lighting: Relighter,
    before: Arc<dyn Terrain>,
    solid: Bounds,
    changes: Changes,
    /// See [`Terrain::is_unlit`].
    unlit: Vec<Cell>,
    /// The chunks whose voxels or faces differ, with the light of the faces that they had before.
    remeshed: FxHashMap<Cell, Arc<IndexedChunk>>,
    mode: RelightMode,
    /// The region stops growing once it holds this many hits.
    max_hits: usize,
}

#[derive(PartialEq)]
enum RelightMode {
    /// Lights the faces near the change with few rays, and writes only these chunks.
    Draft(FxHashSet<Cell>),
    /// A refine that becomes a sketch if it grows large.
    RefineOrSketch,
    /// Follows the change as far as it is visible, with the rays of the bake.
    Refine,
}

/// Where the solver runs.
trait Solver: Send {
    /// The most receivers in a part of the region.
    const PART_RECEIVERS: usize;
    /// Whenever the region grows, it takes the bricks that change by this share of what is visible.
    const THRESHOLD: f32;

    /// How many bounce rays it sends so quickly that no sketch is needed, if that is unusually many.
    fn sketches_above(&self) -> usize {
        0
    }

    /// Drops what it has traced, because the settings have changed.
    fn forget_rays(&mut self);

    /// Traces the parts that are new, and lights the whole region. `None` if it cannot.
    fn solve(&mut self, region: &Arc<Region>) -> impl Future<Output = Option<Solved>> + Send;
}

async fn relight(mut job: Arc<RelightJob>, edited: Vec<Cell>) -> Relit {
    let bricks = remesh_edit(&mut job, edited).await;
    let landings = if job.is_draft() { Landings::default() } else { beams::landings(&job).await };
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    if !job.is_draft()
        && job.has_only_voxels(bricks.iter().map(|brick| brick.map(|c| c >> 2)))
        && let Some(solver) = gpu::GpuSolver::new(&job, landings.seen)
        && let Some(relit) = light(&job, solver, bricks.clone(), &landings).await
        && job.has_only_voxels(relit.chunks.iter().map(|(position, _)| *position))
    {
        return Relit { is_from_gpu: true, ..relit };
    }
    light(&job, CpuSolver::default(), bricks, &landings).await.expect("the workers never give up")
}

/// Lights a region that starts as `bricks` and the `landings`, and grows it until that adds nothing.
async fn light<S: Solver>(
    job: &Arc<RelightJob>,
    mut solver: S,
    mut bricks: Vec<Cell>,
    landings: &Landings,
) -> Option<Relit> {
    let (mut region, mut lit) = (Region::new::<S>(job), Vec::new());
    bricks.extend(landings.bricks(S::THRESHOLD, region.settings.bounce_rays));
    while region.add_bricks(bricks).await {
        // One that has grown too large starts over as a sketch.
        let rays = region.settings.bounce_rays;
        if job.mode == RelightMode::RefineOrSketch
            && !region.is_rough
            && rays >= 2 * DRAFT_RAYS
            && region.receiver_count() * rays as usize > SKETCH_ABOVE.max(solver.sketches_above())
        {
            let sketch = region.edit();
            sketch.settings = with_rays(sketch.settings, (rays / SKETCH_SHARE).max(DRAFT_RAYS));
            sketch.is_rough = true;
            solver.forget_rays();
        }
        let solved = solver.solve(&region).await?;
        bricks = growth::next_bricks(&region, &solved).await;
        lit = solved.lit;
    }
    Some(write::chunks(&region, lit).await)
}

/// Finds the voxels that differ in each `edited` chunk, and meshes the chunks whose faces may have
/// changed. Returns the first bricks of the region.
async fn remesh_edit(job: &mut Arc<RelightJob>, edited: Vec<Cell>) -> Vec<Cell> {
    let shared = job.clone();
    let changed = job.workers.map(edited, move |at| remesh::compare(&shared, at)).await;
    job.edit().changes = Changes::new(changed.into_iter().flatten());
    let (shared, reshaped) = (job.clone(), remesh::reshaped(job));
    let meshed = job.workers.map(reshaped, move |at| remesh::remesh(&shared, at)).await;

    let job = job.edit();
    let mut bricks = job.changes.bricks_around();
    bricks.extend(job.unlit.iter().flat_map(|&chunk| Bounds::of_cell(chunk).scale(4).cells()));
    for meshed in meshed {
        bricks.extend(meshed.new_probes);
        job.remeshed.insert(meshed.position, Arc::new(meshed.indexed));
    }
    bricks.retain(|brick| job.may_write(brick.map(|c| c >> 2)));
    // Very large edits get fewer rays, to bound the memory that their hits take.
    let faces = job.remeshed.values().map(|indexed| indexed.chunk().face_count());
    let room = (growth::MAX_HITS / faces.sum::<usize>().max(1)) as u32;
    let rays = &mut job.lighting.settings.bounce_rays;
    *rays = room.max(DRAFT_RAYS).min(*rays);
    bricks
}

impl RelightJob {
    fn new(
        workers: Workers,
        lighting: Relighter,
        before: Arc<dyn Terrain>,
        mode: RelightMode,
    ) -> Self {
        Self {
            workers,
            lighting,
            solid: before.extent(),
            before,
            changes: Changes::default(),
            unlit: Vec::new(),
            remeshed: FxHashMap::default(),
            mode,
            max_hits: growth::MAX_HITS,
        }
    }

    /// Whether no mesh or lamp matters to any of these chunks. A GPU lights only voxels.
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    fn has_only_voxels(&self, mut chunks: impl Iterator<Item = Cell>) -> bool {
        self.lighting.meshes.as_ref().is_none_or(|meshes| chunks.all(|at| meshes.are_far_from(at)))
    }

    /// The job for changing, between steps.
    fn edit(self: &mut Arc<Self>) -> &mut Self {
        Arc::get_mut(self).expect("the work of the last step has ended")
    }

    fn is_draft(&self) -> bool {
        matches!(self.mode, RelightMode::Draft(_))
    }

    /// Whether the chunk at `position` may be part of the result.
    fn may_write(&self, position: Cell) -> bool {
        !matches!(&self.mode, RelightMode::Draft(only) if !only.contains(&position))
    }
}
