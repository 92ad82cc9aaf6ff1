//! Meshes and lights the part of a baked world that an edit changes.
//!
//! A relight is the bake again, with the same rays, on a *region* of bricks of 8³ voxels. Faces
//! outside the region keep their light, and are a source of light for those inside.
//!
//! 1. `remesh` finds the voxels that differ and meshes their chunks. Faces keep their old light.
//! 2. The region starts as the bricks around those voxels, and those where `beams` through them land.
//! 3. `tracing` and `solve` light the region.
//! 4. `growth` adds the bricks to which the change visibly spreads, and step 3 runs again.
//! 5. `write` gives the chunks their new light.
//!
//! So the work follows the light that changes: a dent in rock takes a few bricks, and a hole in a
//! roof takes the room. A room that is taken whole comes out as a full bake would give it.

mod beams;
mod growth;
mod indexed_chunk;
mod reader;
mod region;
mod remesh;
mod solve;
mod step;
mod tracing;
mod write;

use std::{fmt, sync::Arc};

use lodestone_formats::{
    chunk::Chunk,
    world::{MaterialId, Sun, World},
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    indexed_chunk::IndexedChunk,
    step::{RelightStep, Work},
};
use self::{reader::WorldReader, region::Region, remesh::Changes};
use super::{passes::coarsen, scene::materials::Materials, settings::Settings};
use crate::{Bounds, rgb::Rgb};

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
}

/// Relights edits to one world. Cloning is cheap.
#[derive(Clone)]
pub struct Relighter {
    materials: Arc<Materials>,
    settings: Settings,
    sky: Rgb,
    sun: Option<Sun>,
}

impl Relighter {
    /// A relighter with the materials, the sky and the effort that `world` was baked with.
    pub fn new(world: &World) -> Self {
        let mut settings = Settings::from(world.effort);
        settings.shadow_rays = settings.shadow_rays.min(MAX_RAYS);
        settings.bounce_rays = settings.bounce_rays.min(MAX_RAYS);
        Self {
            materials: Arc::new(Materials::new(&world.materials)),
            settings,
            sky: world.sky,
            sun: world.sun,
        }
    }

    /// Wraps a chunk for a [`Terrain`] to give.
    pub fn indexed_chunk(&self, chunk: Chunk) -> IndexedChunk {
        IndexedChunk::new(chunk, self.materials.clone())
    }

    /// Meshes the chunks at `edited` and their neighbours, and lights all that visibly changes.
    pub fn refine(&self, terrain: Arc<dyn Terrain>, edited: Vec<[i32; 3]>) -> RelightStep<Relit> {
        RelightJob::start(self.clone(), terrain, edited, RelightMode::Refine)
    }

    /// Like [`refine`](Self::refine), but if the region grows large, it is lit with fewer rays and
    /// the result [is rough](Relit::is_rough). That result is called a sketch.
    pub fn refine_or_sketch(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
    ) -> RelightStep<Relit> {
        RelightJob::start(self.clone(), terrain, edited, RelightMode::RefineOrSketch)
    }

    /// A quick look at an edit: new meshes, with rough light close to the changed voxels. Only the
    /// chunks at `only` are written.
    pub fn draft(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
        only: &[[i32; 3]],
    ) -> RelightStep<Relit> {
        let only = RelightMode::Draft(only.iter().copied().collect());
        RelightJob::start(self.with_rays(DRAFT_RAYS), terrain, edited, only)
    }

    fn with_rays(&self, most: u32) -> Self {
        let mut fewer = self.clone();
        fewer.settings.shadow_rays = self.settings.shadow_rays.min(most);
        fewer.settings.bounce_rays = self.settings.bounce_rays.min(most);
        fewer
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

fn parse(blob: Vec<u8>) -> Chunk {
    Chunk::parse(blob).expect("a chunk reads what was written")
}

/// What the steps of one relight share.
struct RelightJob {
    lighting: Relighter,
    before: Arc<dyn Terrain>,
    solid: Bounds,
    changes: Changes,
    /// See [`Terrain::is_unlit`].
    unlit: Vec<Cell>,
    /// The chunks whose voxels or faces differ, with the light of the faces that they had before.
    remeshed: FxHashMap<Cell, Arc<IndexedChunk>>,
    mode: RelightMode,
}

#[derive(PartialEq)]
enum RelightMode {
    /// Lights the faces near the change with few rays, and writes only these chunks.
    Draft(FxHashSet<Cell>),
    /// Follows the change like a refine, with fewer rays.
    Sketch,
    /// A refine that becomes a sketch if it grows large.
    RefineOrSketch,
    /// Follows the change as far as it is visible, with the rays of the bake.
    Refine,
}

impl RelightJob {
    /// Begins by finding the voxels that differ in each edited chunk.
    fn start(
        lighting: Relighter,
        before: Arc<dyn Terrain>,
        edited: Vec<Cell>,
        mode: RelightMode,
    ) -> RelightStep<Relit> {
        let job = Self {
            lighting,
            solid: before.extent(),
            unlit: edited.iter().copied().filter(|&position| before.is_unlit(position)).collect(),
            before,
            changes: Changes::default(),
            remeshed: FxHashMap::default(),
            mode,
        };
        let compare = |job: &Self, position| remesh::compare(job, position);
        RelightStep::fan_out(job, edited, compare, |mut job, changed| {
            job.changes = Changes::new(changed.into_iter().flatten());
            job.remesh()
        })
    }

    /// Meshes the chunks whose faces may have changed, and chooses the first bricks of the region.
    fn remesh(self) -> RelightStep<Relit> {
        let positions = remesh::reshaped(&self);
        RelightStep::fan_out(self, positions, remesh::remesh, |mut job, meshed| {
            let mut bricks = job.changes.bricks_around();
            bricks.extend(
                job.unlit.iter().flat_map(|&chunk| Bounds::of_cell(chunk).scale(4).cells()),
            );
            for meshed in meshed {
                bricks.extend(meshed.new_probes);
                job.remeshed.insert(meshed.position, Arc::new(meshed.indexed));
            }
            // Very large edits get fewer rays, to bound the memory that their hits take.
            let faces = job.remeshed.values().map(|indexed| indexed.chunk().face_count());
            let room = (growth::MAX_HITS / faces.sum::<usize>().max(1)) as u32;
            let rays = &mut job.lighting.settings.bounce_rays;
            *rays = room.max(DRAFT_RAYS).min(*rays);
            bricks.retain(|brick| job.may_write(brick.map(|c| c >> 2)));
            RelightStep::paced(async move {
                if !job.is_draft() {
                    bricks.extend(beams::landings(&job).await);
                }
                job.trace(Region::default(), bricks).await
            })
        })
    }

    /// Adds `bricks` to the region and traces their receivers. When that adds nothing, the region
    /// is complete, and its chunks are written.
    async fn trace(mut self, mut region: Region, bricks: Vec<Cell>) -> RelightStep<Relit> {
        let mut batches = region.add_bricks(&mut WorldReader::new(&self), bricks).await;
        if batches.is_empty() {
            return write::chunks(self, &region).await;
        }
        // A region that has grown too large starts over as a sketch.
        let added = batches.iter().map(|batch| batch.receivers.len());
        let (count, rays) =
            (region.members.len() + added.sum::<usize>(), self.lighting.settings.bounce_rays);
        if self.mode == RelightMode::RefineOrSketch
            && rays >= 2 * DRAFT_RAYS
            && count * rays as usize > SKETCH_ABOVE
        {
            self.lighting = self.lighting.with_rays((rays / SKETCH_SHARE).max(DRAFT_RAYS));
            self.mode = RelightMode::Sketch;
            let bricks = std::mem::take(&mut region).bricks.into_iter().collect();
            batches = region.add_bricks(&mut WorldReader::new(&self), bricks).await;
        }
        RelightStep::fan_out(self, batches, tracing::trace, |job, traced| {
            RelightStep::paced(async move {
                region.add_traced(&mut WorldReader::new(&job), traced).await;
                job.solve(region)
            })
        })
    }

    /// Solves each light group, and then grows the region unless this is a draft.
    fn solve(self, region: Region) -> RelightStep<Relit> {
        let (groups, shared) = (region.groups(), Arc::new((self, region)));
        let solves = groups.into_iter().map(|group| {
            let shared = shared.clone();
            async move { solve::solve_group(&shared.0, &shared.1, group).await }
        });
        RelightStep::join(solves.collect(), |light| {
            let (job, mut region) = Arc::into_inner(shared).expect("all solves have ended");
            RelightStep::paced(async move {
                region.set_light(&light, job.is_rough()).await;
                if job.is_draft() {
                    return write::chunks(job, &region).await;
                }
                RelightStep::pause(|| job.grow(region))
            })
        })
    }

    fn grow(self, region: Region) -> RelightStep<Relit> {
        RelightStep::paced(async move {
            let bricks = growth::next_bricks(&self, &region).await;
            self.trace(region, bricks).await
        })
    }

    fn is_draft(&self) -> bool {
        matches!(self.mode, RelightMode::Draft(_))
    }

    fn is_rough(&self) -> bool {
        matches!(self.mode, RelightMode::Draft(_) | RelightMode::Sketch)
    }

    /// Whether the chunk at `position` may be part of the result.
    fn may_write(&self, position: Cell) -> bool {
        !matches!(&self.mode, RelightMode::Draft(only) if !only.contains(&position))
    }

    /// The irradiance of direct sunlight on an open face along `axis`.
    fn sunlight(&self, axis: usize) -> Rgb {
        let sun = self.lighting.sun;
        sun.map_or([0.0; 3], |sun| crate::rgb::scale(sun.color, sun.direction[axis].abs()))
    }
}
