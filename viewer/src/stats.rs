//! The file of `--stats`.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use lodestone_runtime::{
    render::{FrameStats, GpuTimes},
    voxel::StreamStats,
};
use serde::Serialize;

use crate::{
    capture::make_parent,
    error::{Error, Result},
};

#[derive(Debug, Default, Serialize)]
pub struct Recording {
    adapter: String,
    frames: Vec<Frame>,
    /// Where the present renderer's frames start. A lost device brings a new renderer.
    #[serde(skip)]
    first: usize,
}

#[derive(Debug, Serialize)]
struct Frame {
    cpu_ms: f32,
    /// Null on an adapter that has no timers.
    gpu_ms: Option<f32>,
    uploaded_bytes: u64,
    passes_ms: BTreeMap<&'static str, f32>,
    draws: u32,
    triangles: u64,
    chunks_drawn: u32,
    chunks_resident: usize,
    chunks_pending: usize,
    chunk_bytes: u64,
}

impl Recording {
    /// Call it whenever a renderer is made.
    pub fn start(&mut self, adapter: String) {
        self.adapter = adapter;
        self.first = self.frames.len();
    }

    pub fn add(&mut self, cpu: Duration, asset_bytes: u64, drawn: &FrameStats, world: StreamStats) {
        self.frames.push(Frame {
            cpu_ms: cpu.as_secs_f32() * 1e3,
            gpu_ms: None,
            uploaded_bytes: asset_bytes + drawn.uploaded_bytes,
            passes_ms: BTreeMap::new(),
            draws: drawn.draws,
            triangles: drawn.triangles,
            chunks_drawn: drawn.chunks,
            chunks_resident: world.resident,
            chunks_pending: world.pending,
            chunk_bytes: world.memory,
        });
    }

    /// Fills in times, which arrive some frames late.
    pub fn add_gpu_times(&mut self, finished: Vec<GpuTimes>) {
        for times in finished {
            let Some(frame) = self.frames.get_mut(self.first + times.frame as usize) else {
                continue;
            };
            frame.gpu_ms = Some(times.total_ms);
            for (pass, ms) in times.passes {
                *frame.passes_ms.entry(pass).or_default() += ms;
            }
        }
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        make_parent(file)?;
        let json = serde_json::to_string_pretty(self).map_err(|e| Error::write(file, e))?;
        fs::write(file, json + "\n").map_err(|error| Error::write(file, error))
    }
}
