//! What a frame cost: counts from the CPU, and times that the GPU reports a few frames later.

use std::{collections::VecDeque, sync::mpsc};

use wgpu::{BufferUsages, Features};

use super::Gpu;
use crate::sync::Mutex;

/// More than the passes of any frame, even one with all the views that it may have.
const MAX_PASSES: u32 = 64;
/// The fragment count follows the timestamps in a readback buffer.
const FRAGMENTS_AT: u64 = MAX_PASSES as u64 * 16;
/// Frames whose times may wait to be collected. Older ones are forgotten.
const MAX_KEPT: usize = 256;

/// What the last frame drew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameStats {
    /// Draw calls of geometry in all passes. A multi-draw counts once.
    pub draws: u32,
    /// Triangles in the camera's view, counted once however many passes drew them.
    pub triangles: u64,
    /// Those of them that were not drawn, because something hides them.
    pub hidden_triangles: u64,
    /// Triangles drawn into shadow maps.
    pub shadow_triangles: u64,
    /// Pieces of models in view: one for each material of each mesh of each object.
    pub instances: u32,
    /// Chunks in view.
    pub chunks: u32,
    /// Point and spot lights in view.
    pub lights: u32,
    /// Whether a material with a shader of its own was drawn, so that time may change the picture.
    pub animated: bool,
    /// Bytes of chunks sent to the GPU for this frame.
    pub uploaded_bytes: u64,
    /// Bytes of GPU memory that hold chunks or are kept for them.
    pub chunk_memory: u64,
    /// Bytes of GPU memory that hold the places of models or are kept for them.
    pub instance_memory: u64,
    /// Bytes of GPU memory that hold the summed lightmaps and probes of baked scenes, or are kept for them.
    pub baked_memory: u64,
}

/// How long the GPU took over one frame.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GpuTimes {
    /// Counts the renderer's frames from zero.
    pub frame: u64,
    /// From the start of the first pass to the end of the last.
    pub total_ms: f32,
    /// Milliseconds in each pass, in order. Passes of one name are added up.
    pub passes: Vec<(&'static str, f32)>,
    /// Opaque and cut-out fragments shaded, if the device has pipeline statistics.
    pub fragments: Option<u64>,
    /// Pixels in the scene, to compare with `fragments`.
    pub pixels: u64,
}

/// A frame whose queries the GPU has yet to answer.
struct PendingFrame {
    times: GpuTimes,
    names: Vec<&'static str>,
    buffer: wgpu::Buffer,
    /// Behind a lock only so that a renderer is `Sync`.
    mapped: Mutex<mpsc::Receiver<bool>>,
}

struct Queries {
    timestamps: wgpu::QuerySet,
    fragments: Option<wgpu::QuerySet>,
    resolved: wgpu::Buffer,
}

pub(crate) struct Profiler {
    queries: Option<Queries>,
    frame: u64,
    names: Vec<&'static str>,
    counted_fragments: bool,
    pending: VecDeque<PendingFrame>,
    spare: Vec<wgpu::Buffer>,
    finished: VecDeque<GpuTimes>,
}

impl Profiler {
    pub fn new(gpu: &Gpu) -> Self {
        let set = |feature, ty, count| {
            let label = Some("frame profile");
            let descriptor = wgpu::QuerySetDescriptor { label, ty, count };
            let supported = gpu.features.contains(feature);
            supported.then(|| gpu.device.create_query_set(&descriptor))
        };
        let invocations = wgpu::PipelineStatisticsTypes::FRAGMENT_SHADER_INVOCATIONS;
        let statistics = wgpu::QueryType::PipelineStatistics(invocations);
        let timestamp = wgpu::QueryType::Timestamp;
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let timestamps = set(Features::TIMESTAMP_QUERY, timestamp, MAX_PASSES * 2);
        Self {
            queries: timestamps.map(|timestamps| Queries {
                timestamps,
                fragments: set(Features::PIPELINE_STATISTICS_QUERY, statistics, 1),
                resolved: gpu.buffer("frame profile", FRAGMENTS_AT + 8, usage),
            }),
            frame: 0,
            names: Vec::new(),
            counted_fragments: false,
            pending: VecDeque::new(),
            spare: Vec::new(),
            finished: VecDeque::new(),
        }
    }

    /// Begins a render pass that is timed under `name`.
    pub fn pass<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        name: &'static str,
        color: Option<wgpu::RenderPassColorAttachment<'_>>,
        depth: Option<wgpu::RenderPassDepthStencilAttachment<'_>>,
    ) -> wgpu::RenderPass<'a> {
        let first = self.names.len() as u32 * 2;
        self.names.push(name);
        let colors = usize::from(color.is_some());
        let queries = self.queries.as_ref();
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(name),
            color_attachments: &[color][..colors],
            depth_stencil_attachment: depth,
            timestamp_writes: queries.map(|queries| wgpu::RenderPassTimestampWrites {
                query_set: &queries.timestamps,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            }),
            ..Default::default()
        })
    }

    /// Begins a compute pass that is timed under `name`.
    pub fn compute_pass<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        name: &'static str,
    ) -> wgpu::ComputePass<'a> {
        let first = self.names.len() as u32 * 2;
        self.names.push(name);
        let queries = self.queries.as_ref();
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(name),
            timestamp_writes: queries.map(|queries| wgpu::ComputePassTimestampWrites {
                query_set: &queries.timestamps,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            }),
        })
    }

    /// Counts the fragments that `draw` shades. At most once a frame.
    pub fn count_fragments(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        draw: impl FnOnce(&mut wgpu::RenderPass<'_>),
    ) {
        let Some(set) = self.queries.as_ref().and_then(|queries| queries.fragments.as_ref()) else {
            return draw(pass);
        };
        pass.begin_pipeline_statistics_query(set, 0);
        draw(pass);
        pass.end_pipeline_statistics_query();
        self.counted_fragments = true;
    }

    /// Asks for this frame's queries to be read back once `encoder` has run.
    pub fn end_frame(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, size: [u32; 2]) {
        self.collect(gpu);
        let names = std::mem::take(&mut self.names);
        let counted = std::mem::take(&mut self.counted_fragments);
        let times = GpuTimes {
            frame: self.frame,
            fragments: counted.then_some(0),
            pixels: u64::from(size[0]) * u64::from(size[1]),
            ..GpuTimes::default()
        };
        self.frame += 1;
        let Some(queries) = &self.queries else { return };
        if self.pending.len() >= MAX_KEPT {
            return;
        }

        let resolved = &queries.resolved;
        encoder.resolve_query_set(&queries.timestamps, 0..names.len() as u32 * 2, resolved, 0);
        if let Some(set) = queries.fragments.as_ref().filter(|_| counted) {
            encoder.resolve_query_set(set, 0..1, resolved, FRAGMENTS_AT);
        }
        let new_buffer = || gpu.buffer("frame profile", resolved.size(), BufferUsages::MAP_READ);
        let buffer = self.spare.pop().unwrap_or_else(new_buffer);
        encoder.copy_buffer_to_buffer(resolved, 0, &buffer, 0, resolved.size());
        let (sender, mapped) = mpsc::channel();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            // The receiver is gone only if the renderer is.
            let _ = sender.send(result.is_ok());
        });
        self.pending.push_back(PendingFrame { times, names, buffer, mapped: Mutex::new(mapped) });
    }

    pub fn take_finished(&mut self, gpu: &Gpu) -> Vec<GpuTimes> {
        self.collect(gpu);
        self.finished.drain(..).collect()
    }

    fn collect(&mut self, gpu: &Gpu) {
        while let Some(mut frame) = self.pending.pop_front() {
            let mapped = frame.mapped.lock().try_recv();
            match mapped {
                Err(mpsc::TryRecvError::Empty) => return self.pending.push_front(frame),
                // The game dropped the encoder, or the device is lost.
                Err(mpsc::TryRecvError::Disconnected) | Ok(false) => continue,
                Ok(true) => {}
            }
            if frame.read(gpu.queue.get_timestamp_period()).is_some() {
                frame.buffer.unmap();
                self.spare.push(frame.buffer);
                self.finished.push_back(frame.times);
            }
            if self.finished.len() > MAX_KEPT {
                self.finished.pop_front();
            }
        }
    }
}

impl PendingFrame {
    fn read(&mut self, nanoseconds_per_tick: f32) -> Option<()> {
        let bytes = self.buffer.get_mapped_range(..).ok()?;
        let value = |index: usize| bytemuck::pod_read_unaligned::<u64>(&bytes[index * 8..][..8]);
        let between = |first: usize, last: usize| {
            value(last).saturating_sub(value(first)) as f32 * nanoseconds_per_tick / 1e6
        };
        let times = &mut self.times;
        for (index, &name) in self.names.iter().enumerate() {
            let ms = between(index * 2, index * 2 + 1);
            match times.passes.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum += ms,
                None => times.passes.push((name, ms)),
            }
        }
        times.total_ms = between(0, (self.names.len() * 2).checked_sub(1)?);
        times.fragments = times.fragments.map(|_| value(FRAGMENTS_AT as usize / 8));
        Some(())
    }
}
