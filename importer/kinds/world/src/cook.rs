//! Runs a world's voxelising and baking as cached jobs, and emits the result.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use lodestone_engine::{Content, Context, Error, Job, Notes, Result, Sharing};
use lodestone_formats::{
    BlobHash, BlobWriter, Bytes, Descriptor, chunk::ChunkLayout, world::World,
};
use lodestone_voxel::bake::{self, Bake, BakeError, Block, Output, Pass, Runner, Settings, Task};
#[cfg(feature = "gpu")]
use lodestone_voxel::gpu::GpuTurn;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use super::{
    layers::{self, Canvas},
    manifest::Light,
    materials::WorldMaterials,
    stroke::VoxelizeJob,
};

/// Raise the last number whenever a source would give other voxels or materials.
pub(super) const VERSION: u32 = 1000 * bake::VERSION + 4;

/// The effort that the cook's quality and a world's `[light]` ask for.
pub(super) fn settings(cx: &Context<'_>, light: &Light) -> Settings {
    let mut settings = cx.quality().pick(Settings::draft(), Settings::normal(), Settings::best());
    if let Some(rays) = light.rays {
        let normal = Settings::normal();
        settings.shadow_rays = settings.shadow_rays * rays.0 / normal.shadow_rays;
        settings.bounce_rays = settings.bounce_rays * rays.0 / normal.bounce_rays;
    }
    settings.bounces = light.bounces.map_or(settings.bounces, |n| n.0);
    settings.smoothing = light.smoothing.map_or(settings.smoothing, |n| n.0);
    settings.reach = light.reach.map_or(settings.reach, |n| n.0);
    settings
}

pub(super) fn cook(
    cx: &mut Context<'_>,
    canvas: Canvas,
    bake: Bake,
    materials: WorldMaterials,
) -> Result<()> {
    // A build with no GPU asks too, so that it can share its results with one that has.
    let uses_gpu = cx.uses_gpu();
    // A GPU lights a world whole, so a shard has no share of that.
    if uses_gpu && !cx.keeps_assets() {
        return Ok(());
    }

    // Each chunk is voxelised by itself, so an edit to a layer redoes only the chunks that it touches.
    let chunks = canvas.chunks.into_iter();
    let pending: Vec<_> = chunks
        .map(|(position, strokes)| (position, cx.spawn("voxels", VoxelizeJob(strokes))))
        .collect();
    let mut blocks = BTreeMap::new();
    for (position, pending) in pending {
        blocks.insert(position, Block::new(output(&pending.wait()?))?);
    }

    #[cfg(feature = "gpu")]
    let (bake, turn) = match uses_gpu.then(super::gpu::take_turn).transpose()? {
        Some(turn) => (bake.gpu(turn.gpu().clone(), cx.threads()), Some(turn)),
        None => (bake, None),
    };
    #[cfg(not(feature = "gpu"))]
    uses_gpu.then(super::open_gpu).transpose()?;

    let mut jobs = BakeRunner { cx, chunks: HashMap::new() };
    let baked = bake.run(blocks, &mut jobs);
    let baked = baked.map_err(|error| match error {
        BakeError::Runner(error) => error,
        BakeError::TooLarge(extent) => layers::too_large(extent),
        error @ BakeError::TooManyRays(_) => Error::new("world-too-large", error.to_string())
            .help("lower the quality or `rays` under [light], or split the world"),
        #[cfg(feature = "gpu")]
        BakeError::Gpu(error) => {
            turn.into_iter().for_each(GpuTurn::give_up);
            Error::new("world-bake", error.to_string()).help("cook without `--gpu`")
        }
        error => Error::new("world-bake", error.to_string()),
    })?;

    // Chunks are assets of their own, which the runtime streams by distance.
    let chunks = jobs.chunks;
    for chunk in &baked.chunks {
        cx.emit(&chunk.name, ChunkLayout::KIND, chunks[&chunk.blob.hash].clone());
    }
    let (name, blob) = (cx.name().to_owned(), BlobWriter::new().finish(&baked.world)?);
    let world = cx.emit(&name, World::KIND, blob);
    for chunk in &baked.chunks {
        world.streams(&chunk.name);
    }
    for texture in materials.textures {
        world.needs(texture);
    }
    Ok(())
}

fn output(content: &Content) -> Output {
    Output { bytes: content.bytes(), hash: content.hash() }
}

struct BakeRunner<'a, 'b> {
    cx: &'a Context<'b>,
    /// The outputs that are chunks, to emit without a copy.
    chunks: HashMap<BlobHash, Content>,
}

impl Runner for BakeRunner<'_, '_> {
    type Error = Error;

    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>> {
        let makes_chunks = matches!(pass, Pass::Finish | Pass::Coarsen);
        let pending = tasks.into_iter().map(|task| {
            let uncompressed = (!makes_chunks).then(Uncompressed::default);
            let slot = uncompressed.clone();
            let pending = match pass {
                Pass::Trace => self.cx.spawn("tracing", BakeJob::<true>::new(task, slot)),
                _ => self.cx.spawn("lighting", BakeJob::<false>::new(task, slot)),
            };
            (pending, uncompressed)
        });
        // Every task starts before any is waited for.
        let pending: Vec<_> = pending.collect();
        let outputs = pending.into_iter().map(|(pending, uncompressed)| {
            let content = pending.wait()?;
            let Some(uncompressed) = uncompressed else {
                self.chunks.insert(content.hash(), content.clone());
                return Ok(output(&content));
            };
            let bytes = uncompressed.lock().take().or_else(|| decompress(&content));
            // Later passes only put the hash in their keys, so that of the stored bytes serves.
            Ok(Output {
                bytes: bytes
                    .ok_or_else(|| Error::new("world-bake", "a result does not decompress"))?,
                hash: content.hash(),
            })
        });
        outputs.collect()
    }
}

/// A task's output before compression, kept by whichever thread had it at hand.
type Uncompressed = Arc<Mutex<Option<Bytes>>>;

/// One task of a bake. Tracing has a name of its own, because it is the only pass that shards split.
///
/// What passes hand to each other is five times the size of the chunks. A task with an [`Uncompressed`]
/// makes such a result, and caches it compressed.
struct BakeJob<const TRACES: bool> {
    task: Task,
    uncompressed: Option<Uncompressed>,
}

impl<const TRACES: bool> BakeJob<TRACES> {
    fn new(task: Task, uncompressed: Option<Uncompressed>) -> Self {
        Self { task, uncompressed }
    }
}

impl<const TRACES: bool> Serialize for BakeJob<TRACES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.task.key().as_bytes())
    }
}

impl<const TRACES: bool> Job for BakeJob<TRACES> {
    const NAME: &'static str = if TRACES { "trace" } else { "light" };
    const VERSION: u32 = bake::VERSION;
    const SHARING: Sharing = if TRACES { Sharing::Split } else { Sharing::Local };

    fn memory(&self) -> u64 {
        self.task.memory()
    }

    fn cost(&self) -> Duration {
        self.task.cost()
    }

    fn accepts(&self, cached: &[u8]) -> bool {
        let Some(uncompressed) = &self.uncompressed else {
            return self.task.accepts(cached);
        };
        let Some(bytes) = decompress(cached).filter(|bytes| self.task.accepts(bytes)) else {
            return false;
        };
        // A result that was cooked here wins over one that is only looked at.
        uncompressed.lock().get_or_insert(bytes);
        true
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let bytes = self.task.run();
        let Some(uncompressed) = self.uncompressed else {
            return Ok(bytes);
        };
        let compressed = zstd::bulk::compress(&bytes, 1);
        *uncompressed.lock() = Some(bytes.into());
        compressed.map_err(|error| Error::new("world-bake", error.to_string()))
    }
}

fn decompress(compressed: &[u8]) -> Option<Bytes> {
    /// Far more than one chunk's rays can give.
    const MAX_LEN: u64 = 1 << 32;
    let len = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    let bytes = zstd::bulk::decompress(compressed, len.min(MAX_LEN) as usize);
    bytes.ok().map(Bytes::from)
}
