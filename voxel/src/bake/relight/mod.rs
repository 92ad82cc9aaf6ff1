//! Meshing and lighting the part of a baked world that an edit changes.
//!
//! A relight is the bake again, with the same rays, on a *region* of 8³ bricks. Faces outside the
//! region keep their light and lend it to those inside.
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
mod piece;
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
    piece::Piece,
    step::{Step, Work},
};
use self::{reader::Reader, region::Region, remesh::Changes};
use super::{Materials, Settings, coarse};
use crate::{Bounds, rgb::Rgb};

/// A draft lights the faces up to at least this many voxels from a change, and in no chunk that is
/// further from one than this.
pub const MARGIN: i32 = 4;

/// The rays of each kind that a draft sends from a face.
const DRAFT_RAYS: u32 = 16;

/// The most rays of each kind that a relight sends from a face, whatever the bake sent.
const MOST_RAYS: u32 = 256;

/// A refine of more bounce rays than this takes long enough to be worth a sketch.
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
    fn piece(&self, position: [i32; 3]) -> Option<Arc<Piece>>;

    /// All voxels of an edited chunk, in the order of
    /// [`voxel_index`](lodestone_formats::chunk::voxel_index). `None` leaves it as it is.
    fn edited(&self, position: [i32; 3]) -> Option<Vec<MaterialId>>;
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
        settings.shadow_rays = settings.shadow_rays.min(MOST_RAYS);
        settings.bounce_rays = settings.bounce_rays.min(MOST_RAYS);
        Self {
            materials: Arc::new(Materials::new(&world.materials)),
            settings,
            sky: world.sky,
            sun: world.sun,
        }
    }

    /// Wraps a chunk for a [`Terrain`] to give.
    pub fn piece(&self, chunk: Chunk) -> Piece {
        Piece::new(chunk, self.materials.clone())
    }

    /// Meshes the chunks at `edited` and their neighbours, and lights all that visibly changes.
    pub fn refine(&self, terrain: Arc<dyn Terrain>, edited: Vec<[i32; 3]>) -> Step<Relit> {
        Job::start(self.clone(), terrain, edited, Kind::Refine)
    }

    /// [`refine`](Self::refine), unless that turns out to be long. It then covers the same ground
    /// with fewer rays, and says that it [is rough](Relit::is_rough).
    pub fn refine_or_sketch(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
    ) -> Step<Relit> {
        Job::start(self.clone(), terrain, edited, Kind::ShortRefine)
    }

    /// A quick look at an edit: new meshes, with rough light close to the changed voxels. It gives
    /// no chunks but those at `only`.
    pub fn draft(
        &self,
        terrain: Arc<dyn Terrain>,
        edited: Vec<[i32; 3]>,
        only: &[[i32; 3]],
    ) -> Step<Relit> {
        let only = Kind::Draft(only.iter().copied().collect());
        Job::start(self.with_rays(DRAFT_RAYS), terrain, edited, only)
    }

    fn with_rays(&self, most: u32) -> Self {
        let mut fewer = self.clone();
        fewer.settings.shadow_rays = self.settings.shadow_rays.min(most);
        fewer.settings.bounce_rays = self.settings.bounce_rays.min(most);
        fewer
    }

    /// The chunk of the next coarser level over eight. Child `x + 2y + 4z` is at that place.
    pub fn coarsen(&self, children: &[Option<Chunk>; 8]) -> Chunk {
        parse(coarse::coarsen(children, &self.materials))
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
struct Job {
    lighting: Relighter,
    before: Arc<dyn Terrain>,
    solid: Bounds,
    changes: Changes,
    /// The chunks whose voxels or faces differ, with the light of the faces that they had before.
    remeshed: FxHashMap<Cell, Arc<Piece>>,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    /// With the chunks that it may give.
    Draft(FxHashSet<Cell>),
    Sketch,
    /// A refine that becomes a sketch if it grows large.
    ShortRefine,
    Refine,
}

impl Job {
    fn start(
        lighting: Relighter,
        before: Arc<dyn Terrain>,
        edited: Vec<Cell>,
        kind: Kind,
    ) -> Step<Relit> {
        let job = Self {
            lighting,
            solid: before.extent(),
            before,
            changes: Changes::default(),
            remeshed: FxHashMap::default(),
            kind,
        };
        let compare = |job: &Self, position| remesh::compare(job, position);
        Step::share(job, edited, compare, |mut job, changed| {
            job.changes = Changes::new(changed.into_iter().flatten());
            job.remesh()
        })
    }

    fn remesh(self) -> Step<Relit> {
        let positions = remesh::reshaped(&self);
        Step::share(self, positions, remesh::remesh, |mut job, meshed| {
            let mut bricks = job.changes.bricks_around();
            for meshed in meshed {
                bricks.extend(meshed.new_probes);
                job.remeshed.insert(meshed.position, Arc::new(meshed.piece));
            }
            // Very large edits get fewer rays, to bound the memory that their hits take.
            let faces = job.remeshed.values().map(|it| it.chunk().face_count());
            let room = (growth::MOST_HITS / faces.sum::<usize>().max(1)) as u32;
            let rays = &mut job.lighting.settings.bounce_rays;
            *rays = room.max(DRAFT_RAYS).min(*rays);
            bricks.retain(|brick| job.may_give(brick.map(|c| c >> 2)));
            if !job.is_draft() {
                bricks.extend(beams::landings(&job));
            }
            job.trace(Region::default(), bricks)
        })
    }

    /// Adds `bricks` to the region, and goes on from there.
    fn trace(mut self, mut region: Region, bricks: Vec<Cell>) -> Step<Relit> {
        let batches = region.claim(&mut Reader::new(&self), bricks);
        if batches.is_empty() {
            return write::chunks(self, &region);
        }
        let added = batches.iter().map(|batch| batch.receivers.len());
        let (count, rays) = (
            region.members.len() + added.sum::<usize>(),
            self.lighting.settings.bounce_rays,
        );
        if self.kind == Kind::ShortRefine
            && rays >= 2 * DRAFT_RAYS
            && count * rays as usize > SKETCH_ABOVE
        {
            self.lighting = (self.lighting).with_rays((rays / SKETCH_SHARE).max(DRAFT_RAYS));
            self.kind = Kind::Sketch;
            return self.trace(Region::default(), region.bricks.into_iter().collect());
        }
        Step::share(self, batches, tracing::trace, |job, traced| {
            let mut reader = Reader::new(&job);
            for traced in traced {
                region.add(&mut reader, traced);
            }
            region.join();
            job.solve(region)
        })
    }

    fn solve(self, region: Region) -> Step<Relit> {
        let groups = region.groups();
        let solve = |(job, region): &(Self, Region), group| solve::solve(job, region, group);
        Step::share((self, region), groups, solve, |(job, mut region), light| {
            region.take_light(&light, job.is_rough());
            match job.is_draft() {
                true => write::chunks(job, &region),
                false => {
                    let bricks = growth::next_bricks(&job, &region);
                    job.trace(region, bricks)
                }
            }
        })
    }

    fn is_draft(&self) -> bool {
        matches!(self.kind, Kind::Draft(_))
    }

    fn is_rough(&self) -> bool {
        matches!(self.kind, Kind::Draft(_) | Kind::Sketch)
    }

    fn may_give(&self, position: Cell) -> bool {
        !matches!(&self.kind, Kind::Draft(only) if !only.contains(&position))
    }

    /// The irradiance of direct sunlight on an open face along `axis`.
    fn sunlight(&self, axis: usize) -> Rgb {
        let sun = self.lighting.sun;
        sun.map_or([0.0; 3], |sun| {
            crate::rgb::scale(sun.color, sun.direction[axis].abs())
        })
    }
}
