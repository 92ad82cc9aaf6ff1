//! Runs a world's voxelising and baking as cached jobs, and emits the result.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use lodestone_formats::{BlobHash, BlobWriter, Descriptor, chunk::ChunkLayout, world::World};
use lodestone_voxel::bake::{self, Bake, BakeError, Block, Output, Pass, Runner, Settings, Task};
use serde::{Serialize, Serializer};

use super::{
    layers::{self, Canvas},
    manifest::Light,
    materials::Materials,
    stroke::Voxelize,
};
use crate::{Content, Context, Error, Job, Notes, Quality, Result, Sharing};

/// Raise the last number whenever a source would give other voxels or materials.
pub(super) const VERSION: u32 = 1000 * bake::VERSION + 3;

/// The effort that the cook's quality and a world's `[light]` ask for.
pub(super) fn settings(cx: &Context<'_>, light: &Light) -> Settings {
    let mut settings = match cx.quality() {
        Quality::Draft => Settings::draft(),
        Quality::Normal => Settings::normal(),
        Quality::Best => Settings::best(),
    };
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
    bake: &Bake,
    materials: Materials,
) -> Result<()> {
    let chunks = canvas.chunks.into_iter();
    let pending: Vec<_> = chunks
        .map(|(position, strokes)| (position, cx.spawn("voxels", Voxelize(strokes))))
        .collect();
    let mut blocks = BTreeMap::new();
    for (position, pending) in pending {
        blocks.insert(position, Block::new(output(&pending.wait()?))?);
    }

    let mut jobs = Jobs {
        cx,
        chunks: HashMap::new(),
    };
    let baked = bake.run(blocks, &mut jobs).map_err(|error| match error {
        BakeError::Runner(error) => error,
        BakeError::TooLarge(extent) => layers::too_large(extent),
        error @ BakeError::TooManyRays(_) => Error::new("world-too-large", error.to_string())
            .help("lower the quality or `rays` under [light], or split the world"),
        error => Error::new("world-bake", error.to_string()),
    })?;

    let chunks = jobs.chunks;
    for chunk in &baked.chunks {
        cx.emit(
            &chunk.name,
            ChunkLayout::KIND,
            chunks[&chunk.blob.hash].clone(),
        );
    }
    let (name, blob) = (
        cx.name().to_owned(),
        BlobWriter::new().finish(&baked.world)?,
    );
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
    Output {
        bytes: content.bytes(),
        hash: content.hash(),
    }
}

struct Jobs<'a, 'b> {
    cx: &'a Context<'b>,
    /// The outputs that are chunks, to emit without a copy.
    chunks: HashMap<BlobHash, Content>,
}

impl Runner for Jobs<'_, '_> {
    type Error = Error;

    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>> {
        let spawn = |task| match pass {
            Pass::Trace => self.cx.spawn("tracing", BakeJob::<true>(task)),
            _ => self.cx.spawn("lighting", BakeJob::<false>(task)),
        };
        let pending: Vec<_> = tasks.into_iter().map(spawn).collect();
        let outputs = pending.into_iter().map(|pending| {
            let content = pending.wait()?;
            if matches!(pass, Pass::Finish | Pass::Coarsen) {
                self.chunks.insert(content.hash(), content.clone());
            }
            Ok(output(&content))
        });
        outputs.collect()
    }
}

/// One task of a bake. Tracing has a name of its own, being the only pass worth sharing out.
struct BakeJob<const TRACES: bool>(Task);

impl<const TRACES: bool> Serialize for BakeJob<TRACES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.key().as_bytes())
    }
}

impl<const TRACES: bool> Job for BakeJob<TRACES> {
    const NAME: &'static str = if TRACES { "trace" } else { "light" };
    const VERSION: u32 = bake::VERSION;
    const SHARING: Sharing = if TRACES {
        Sharing::Split
    } else {
        Sharing::Local
    };

    fn memory(&self) -> u64 {
        self.0.memory()
    }

    fn cost(&self) -> Duration {
        self.0.cost()
    }

    fn accepts(&self, cached: &[u8]) -> bool {
        self.0.accepts(cached)
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        Ok(self.0.run())
    }
}
