//! Traces a level's blocks as jobs, and solves their light.
//!
//! A job's key has the hash of the whole level, so no result is ever stale. After an edit every job runs again,
//! but starts from its result in the last bake on this machine, and traces only the rays that the edit can touch.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use lodestone_engine::{Content, Context, Error, Job, Notes, Pending, Result, Sharing};
use lodestone_formats::BlobHash;
use lodestone_light::mesh::{Block, Changes, Effort, Given, Level, Snapshot, Solution, Traced};
use lodestone_texture::ComputedEncoder;
use rayon::prelude::*;
use serde::{Serialize, Serializer};

/// About how long a ray takes.
const RAY_TIME: Duration = Duration::from_nanos(200);

/// Most of a result is too random to compress, and this level passes over that quickly.
const ZSTD_LEVEL: i32 = -4;

/// How many stored results are unpacked side by side.
const UNPACKED_TOGETHER: usize = 128;

/// A solve whose rays are being traced.
pub(crate) struct PendingSolution {
    level: Arc<Level>,
    effort: Effort,
    /// Each with its result, if it has run here.
    jobs: Vec<(Pending, Arc<OnceLock<Traced>>)>,
    snapshot: SnapshotJob,
    /// With `--gpu` there are no jobs, and the GPU traces these.
    gpu_blocks: Option<Vec<Block>>,
}

/// A level whose rays have been traced.
pub(crate) struct TracedLevel {
    level: Arc<Level>,
    effort: Effort,
    rays: Rays,
}

enum Rays {
    Traced(Vec<Traced>),
    /// The GPU traces these blocks in each solve.
    LeftToGpu(Vec<Block>),
}

/// Keeps the state in which a scene was last baked. Platforms may differ in that, by their textures.
#[derive(Serialize)]
struct SnapshotJob {
    scene: String,
    platform: String,
    #[serde(skip)]
    snapshot: Vec<u8>,
}

/// Traces one block.
#[derive(Clone, Serialize)]
struct TraceJob {
    level_hash: [u8; 32],
    #[serde(serialize_with = "serialize_block")]
    block: Block,
    /// Those for shadows and those for bounces.
    rays: [u32; 2],
    #[serde(skip)]
    level: Arc<Level>,
    /// The block's result in an earlier level, and what has changed since.
    #[serde(skip)]
    earlier: Option<(Pending, Arc<Changes>)>,
    #[serde(skip)]
    traced: Arc<OnceLock<Traced>>,
}

impl PendingSolution {
    pub fn start(
        cx: &Context<'_>,
        level: &Arc<Level>,
        now: &Snapshot,
        mut blocks: Vec<Block>,
        effort: Effort,
    ) -> Result<Self> {
        let platform = format!("{:?}", ComputedEncoder::new(cx)?);
        let of_scene = |snapshot| SnapshotJob {
            scene: cx.name().into(),
            platform: platform.clone(),
            snapshot,
        };
        let last = cx.earlier_result(of_scene(Vec::new())).and_then(|last| last.wait().ok());
        let last = last.and_then(|last| {
            let changes = Changes::between(&Snapshot::from_bytes(&last)?, now);
            Some((*last.hash().as_bytes(), Arc::new(changes)))
        });

        let snapshot = of_scene(now.to_bytes());
        let level_hash = *BlobHash::of(&snapshot.snapshot).as_bytes();
        let gpu_blocks = cx.uses_gpu().then(|| std::mem::take(&mut blocks));
        let jobs = blocks.into_iter().map(|block| {
            let (rays, level) = ([effort.shadow_rays, effort.bounce_rays], Arc::clone(level));
            let mut job =
                TraceJob { level_hash, block, rays, level, earlier: None, traced: Arc::default() };
            if let Some((level_hash, changes)) = last.clone() {
                job.earlier =
                    cx.earlier_result(TraceJob { level_hash, ..job.clone() }).zip(Some(changes));
            }
            let traced = Arc::clone(&job.traced);
            (cx.spawn("tracing", job), traced)
        });
        Ok(Self { jobs: jobs.collect(), level: Arc::clone(level), effort, snapshot, gpu_blocks })
    }

    /// Waits for the rays.
    pub fn finish(self, cx: &Context<'_>) -> Result<TracedLevel> {
        let Self { level, effort, jobs, snapshot, gpu_blocks } = self;
        if let Some(blocks) = gpu_blocks {
            return Ok(TracedLevel { level, effort, rays: Rays::LeftToGpu(blocks) });
        }
        let (mut traced, mut jobs) = (Vec::with_capacity(jobs.len()), jobs.into_iter().peekable());
        while jobs.peek().is_some() {
            let results = jobs
                .by_ref()
                .take(UNPACKED_TOGETHER)
                .map(|(job, traced)| Ok((job.wait()?, traced)));
            let results = results.collect::<Result<Vec<_>>>()?.into_par_iter();
            let unpack = |(stored, traced): (Content, _)| {
                Arc::into_inner(traced).and_then(OnceLock::into_inner).or_else(|| unpacked(&stored))
            };
            let unpacked: Option<Vec<Traced>> = cx.parallel(|| results.map(unpack).collect());
            traced.extend(unpacked.ok_or_else(|| {
                Error::new("lightmap-bake", "a traced block cannot be read back")
            })?);
        }
        // Only now, so that a cook which is stopped earlier leaves the last whole bake to start from.
        cx.spawn("tracing", snapshot);
        Ok(TracedLevel { level, effort, rays: Rays::Traced(traced) })
    }
}

impl TracedLevel {
    /// Bounces the light along the rays.
    pub fn solve(&self, cx: &Context<'_>, given: &Given<'_>) -> Result<Solution> {
        let for_each = |count: usize, work: &(dyn Fn(usize) + Sync)| {
            cx.parallel(|| (0..count).into_par_iter().for_each(work));
        };
        let Self { level, effort, rays } = self;
        match rays {
            Rays::Traced(traced) => Ok(Solution::new(level, traced, given, effort, &for_each)),
            Rays::LeftToGpu(blocks) => crate::gpu::solve(level, blocks, given, effort, &for_each),
        }
    }
}

impl Job for SnapshotJob {
    const NAME: &'static str = "snapshot";
    const VERSION: u32 = TraceJob::VERSION;
    const SHARING: Sharing = Sharing::Local;

    fn memory(&self) -> u64 {
        self.snapshot.len() as u64
    }

    fn accepts(&self, cached: &[u8]) -> bool {
        cached == self.snapshot
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        Ok(self.snapshot)
    }
}

impl TraceJob {
    fn effort(&self) -> Effort {
        Effort { shadow_rays: self.rays[0], bounce_rays: self.rays[1], ..Effort::normal() }
    }

    /// The earlier result as it is now, with its stored bytes if those still hold.
    fn mended(&self) -> Option<(Traced, Option<Content>)> {
        let (earlier, changes) = self.earlier.as_ref()?;
        let stored = earlier.wait().ok()?;
        let mut traced = unpacked(&stored)?;
        let has_changed = traced.update(&self.level, &self.block, &self.effort(), changes);
        Some((traced, (!has_changed).then_some(stored)))
    }
}

impl Job for TraceJob {
    const NAME: &'static str = "lightmap";
    const VERSION: u32 = Traced::VERSION;

    fn memory(&self) -> u64 {
        8 * Traced::bytes_for(self.block.receiver_count(), &self.effort()) as u64
    }

    fn cost(&self) -> Duration {
        RAY_TIME * self.block.receiver_count() as u32 * (self.rays[0] + self.rays[1])
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let (traced, stored) = self
            .mended()
            .unwrap_or_else(|| (Traced::new(&self.level, &self.block, &self.effort()), None));
        let stored = stored.map_or_else(
            || zstd::bulk::compress(&traced.to_bytes(), ZSTD_LEVEL),
            |stored| Ok(stored.to_vec()),
        );
        self.traced.get_or_init(|| traced);
        stored.map_err(|error| Error::new("lightmap-bake", error.to_string()))
    }
}

fn serialize_block<S: Serializer>(block: &Block, to: S) -> Result<S::Ok, S::Error> {
    match block {
        Block::Texels { instance, receivers } => (0u8, instance, receivers).serialize(to),
        Block::Cubes(places) => (1u8, bytemuck::cast_slice::<_, f32>(places)).serialize(to),
    }
}

fn unpacked(stored: &[u8]) -> Option<Traced> {
    /// Far more than the rays of one block can give.
    const MAX_LEN: u64 = 1 << 30;
    let len = zstd::zstd_safe::get_frame_content_size(stored).ok()??;
    Traced::from_bytes(&zstd::bulk::decompress(stored, len.min(MAX_LEN) as usize).ok()?)
}
