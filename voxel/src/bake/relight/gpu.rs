//! Runs the solver on a region, on a GPU.
//!
//! The GPU gets a window of the world that should hold all that the region sees. If rays leave it
//! all the same, a larger one is tried, and after that the workers take over.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use lodestone_formats::{chunk::CHUNK_SIZE, world::LightGroup};
use lodestone_light::gpu::{self, Batch, Batches, Gpu, GpuError, StageTime};

use super::{
    Cell, RelightJob, Solver,
    growth::{self, LitPart, Solved},
    reader::WorldReader,
    region::Region,
    tracing::{TraceWindow, emitters_near},
};
use crate::Bounds;

/// A world of up to this many chunks is its own window.
const SMALL_WORLD: u64 = 256;

/// The most chunks in a window. A larger one takes longer to load than the workers would to trace.
const MAX_WINDOW: u64 = 512;

/// How many voxels the first and the second window reach past what is known to be needed.
const MARGINS: [i32; 2] = [32, 96];

/// The most hits of a region, of four bytes each.
const MAX_HITS: usize = 1 << 26;

/// A worker waits for the GPU for this long, and then lets other work come first.
const PATIENCE: Duration = Duration::from_millis(2);

/// A refine that would take more frames of tracing than this is sketched first.
const SKETCH_FRAMES: u32 = 8;

type Open = Box<dyn FnOnce() -> Result<Arc<Gpu>, GpuError> + Send>;

/// A GPU for relights. It is opened by the first that needs it, and given up once it fails.
pub struct RelightGpu {
    gpu: LazyLock<Result<Arc<Gpu>, GpuError>, Open>,
    has_failed: AtomicBool,
}

impl RelightGpu {
    /// `open` runs on a worker.
    pub fn new(open: impl FnOnce() -> Result<Arc<Gpu>, GpuError> + Send + 'static) -> Arc<Self> {
        Arc::new(Self { gpu: LazyLock::new(Box::new(open)), has_failed: false.into() })
    }

    /// The time that each stage of the solver has taken on it so far.
    pub fn profile(&self) -> Vec<StageTime> {
        self.gpu.as_ref().map(|gpu| gpu.profile()).unwrap_or_default()
    }
}

impl fmt::Debug for RelightGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RelightGpu").field("has_failed", &self.has_failed).finish_non_exhaustive()
    }
}

pub(super) struct GpuSolver {
    shared: Arc<RelightGpu>,
    gpu: Arc<Gpu>,
    /// The GPU's time that one frame may take.
    time: Duration,
    /// A box of voxels that holds what the region is known to see.
    needed: Bounds,
    /// How many windows have been too small.
    misses: usize,
    /// The window, in chunks, and the solver that holds it.
    window: Option<(Bounds, Arc<gpu::Solver>)>,
}

impl GpuSolver {
    /// `None` if the job has no GPU that works, or if what its beams have `seen` is too large.
    pub(super) fn new(job: &RelightJob, seen: Bounds) -> Option<Self> {
        let (shared, time) = job.lighting.gpu.clone()?;
        if shared.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        window_around(job, seen, MARGINS[0])?;
        let gpu = shared.gpu.clone().ok()?;
        Some(Self { shared, gpu, time, needed: seen, misses: 0, window: None })
    }

    /// `Ok(None)` if no window is large enough.
    async fn try_solve(&mut self, region: &Arc<Region>) -> Result<Option<Solved>, GpuError> {
        loop {
            // Pack the parts that the window's solver does not have yet.
            let first = self.window.as_ref().map_or(0, |(_, solver)| solver.batch_count());
            let find = |region: &Region, part: usize| {
                let (job, part) = (&region.job, &region.parts[part]);
                let (emitters, lamps) = emitters_near(&mut WorldReader::new(job), part.chunk);
                let voxels = part.receivers.iter().map(|one| Bounds::of_cell(one.voxel()));
                let own = voxels.fold(Bounds::default(), Bounds::union);
                // Smoothing looks at the faces next to the part's own.
                (emitters, own.grow(2).intersect(job.solid).union(own).union(lamps))
            };
            let (emitters, spaces): (Vec<_>, Vec<_>) =
                region.map(region.parts_from(first), find).await.into_iter().unzip();
            let inside = spaces.into_iter().fold(Bounds::default(), Bounds::union);
            self.needed = self.needed.union(inside);
            let least = inside.blocks(CHUNK_SIZE as i32);
            let mut solver = match self.window.take() {
                Some((chunks, solver)) if chunks.union(least) == chunks => (chunks, solver),
                Some(_) => continue,
                None => {
                    let window = MARGINS.get(self.misses).and_then(|&margin| {
                        Some(window_around(&region.job, self.needed, margin)?.union(least))
                    });
                    let Some(chunks) = window else { return Ok(None) };
                    let Some(solver) = self.load(region, chunks).await? else { return Ok(None) };
                    (chunks, Arc::new(solver))
                }
            };
            let groups = solver.1.groups().to_vec();
            let pack = move |region: &Region, (part, emitters): (usize, _)| {
                Batch::new(&region.parts[part].receivers, &emitters, &groups)
            };
            let batches = region.map(Vec::from_iter((first..).zip(emitters)), pack).await;

            let own = Arc::get_mut(&mut solver.1).expect("the work of the last step has ended");
            own.start(
                Batches::new(&self.gpu, &batches, own.groups().len(), &region.settings)?,
                &weights(region),
            )?;
            while let Some(mut submission) = own.record(self.time)? {
                let submit = move || submission.submit().map(|()| submission);
                let mut submission = region.job.workers.submit(submit).await?;
                while !submission.wait(PATIENCE)? {
                    region.job.workers.pause().await;
                }
            }
            if !own.has_missed_light()? {
                let (chunks, solver) = self.window.insert(solver).clone();
                return read(region, chunks, solver).await.map(Some);
            }
            self.misses += 1;
        }
    }

    /// Puts a box of chunks on the GPU, unless they have more light groups than it solves at once.
    async fn load(
        &self,
        region: &Arc<Region>,
        chunks: Bounds,
    ) -> Result<Option<gpu::Solver>, GpuError> {
        let prepare = |region: &Region, position: Cell| {
            let indexed = WorldReader::new(&region.job).indexed_chunk(position)?.clone();
            let _ = (indexed.bits(), indexed.faces(), indexed.light());
            Some((position, indexed))
        };
        let found = region.map(Vec::from_iter(chunks.cells()), prepare).await;
        let (job, found) = (&*region.job, Vec::from_iter(found.into_iter().flatten()));
        let mut groups = BTreeSet::from([LightGroup::SKY, LightGroup::SUN]);
        for (_, indexed) in &found {
            let ids = indexed.chunk().palette().iter();
            groups.extend(ids.filter_map(|&id| job.lighting.materials.get(id).group));
            groups.extend(indexed.chunk().groups());
        }
        let faces = found.iter().map(|(_, indexed)| indexed.chunk().face_count()).sum();
        if groups.len() > gpu::Scene::max_groups(&self.gpu, faces) {
            return Ok(None);
        }
        let described = found.iter().map(|(position, indexed)| gpu::SceneChunk {
            position: *position,
            voxels: indexed.chunk(),
            faces: &indexed.faces().list,
            materials: &indexed.faces().materials,
            index: &indexed.faces().index,
            old: Some(indexed.light()),
        });
        let cache = found.iter().map(|(position, indexed)| (*position, indexed.clone()));
        let scene = gpu::Scene {
            medium: &TraceWindow::of(job, chunks, cache),
            world: job.solid,
            chunks: described.collect(),
            materials: job.lighting.materials.list(),
            sky: job.lighting.sky,
            sun: job.lighting.sun,
            settings: region.settings,
            groups: Vec::from_iter(groups),
        };
        gpu::Solver::new(&self.gpu, &scene, MAX_HITS).map(Some)
    }
}

impl Solver for GpuSolver {
    const PART_RECEIVERS: usize = usize::MAX;
    /// A round takes a frame at least, while a brick more takes next to nothing.
    const THRESHOLD: f32 = 0.3;

    fn sketches_above(&self) -> usize {
        self.gpu.rays_in(self.time.saturating_mul(SKETCH_FRAMES))
    }

    fn forget_rays(&mut self) {
        self.window = None;
    }

    async fn solve(&mut self, region: &Arc<Region>) -> Option<Solved> {
        let solved = self.try_solve(region).await;
        if matches!(solved, Err(GpuError::Failed(_))) {
            self.shared.has_failed.store(true, Ordering::Relaxed);
        }
        solved.ok()?
    }
}

/// The chunks within `margin` of a box of voxels, unless those are too many.
fn window_around(job: &RelightJob, voxels: Bounds, margin: i32) -> Option<Bounds> {
    let world = job.solid.blocks(CHUNK_SIZE as i32);
    // Ambient cubes stand above the solid chunks too, and air costs a window little.
    let mut window = world;
    window.max[1] += 1;
    if world.volume() > SMALL_WORLD {
        window = window.intersect(voxels.grow(margin).blocks(CHUNK_SIZE as i32));
    }
    (window.intersect(world).volume() <= MAX_WINDOW).then_some(window)
}

/// [`Region::weights`], with -1 for the faces that the edit has made.
fn weights(region: &Region) -> Vec<f32> {
    let faces = region.parts.iter().flat_map(|part| &part.faces).zip(&region.weights);
    faces.map(|(face, &weight)| face.old_levels.map_or(-1.0, |_| weight)).collect()
}

/// The results of a solve in a window of `chunks`.
async fn read(
    region: &Arc<Region>,
    chunks: Bounds,
    solver: Arc<gpu::Solver>,
) -> Result<Solved, GpuError> {
    let shared = solver.clone();
    let light = move |region: &Region, part| Ok(LitPart::new(region, part, shared.light(part)?));
    let lit = region.map(region.parts_from(0), light).await;
    let score = move |region: &Region, position| {
        let (landed, mut reader) = (solver.landed(position)?, WorldReader::new(&region.job));
        let indexed = reader.indexed_chunk(position).filter(|_| !landed.is_empty());
        let score =
            |indexed: &Arc<_>| growth::score_outside(region, position, indexed, landed.into_iter());
        Ok(indexed.map(score).unwrap_or_default())
    };
    let outside = region.map(Vec::from_iter(chunks.cells()), score).await;
    let rays = region.settings.bounce_rays as usize;
    Ok(Solved {
        lit: lit.into_iter().collect::<Result<_, GpuError>>()?,
        outside: outside.into_iter().collect::<Result<Vec<_>, GpuError>>()?.concat(),
        room: MAX_HITS.saturating_sub((region.receiver_count() + region.weights.len()) * rays / 2),
    })
}
