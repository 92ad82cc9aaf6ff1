//! Cuts a solve into submissions of a given length, and times them.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use wgpu::{BufferAsyncError, BufferUsages};

use super::{Gpu, GpuError, guard, timing::Kernel};

/// The most dispatches in one submission.
pub(super) const MAX_DISPATCHES: usize = 256;

/// A submission may take this many times its time, if it can then end a solve.
const OVERRUN: f64 = 1.25;

/// The workgroups in a row of a dispatch.
const ROW: u32 = 1 << 15;

/// The shaders' `Params`, up to the alignment of a uniform's offset. The first two words are the first
/// column of a dispatch, and its count of columns.
pub(in crate::gpu) type Uniforms = [u32; 64];

/// The threads that a kernel has for each column.
#[derive(Clone, Copy)]
pub(in crate::gpu) enum Threads {
    /// This many, side by side.
    Rows(u32),
    /// This many. A workgroup has the same ray of 64 columns.
    Rays(u32),
    Workgroup,
}

/// A kernel on some columns or nodes.
pub(in crate::gpu) struct Command {
    pub kernel: Kernel,
    pub threads: Threads,
    pub params: Uniforms,
    pub groups: [wgpu::BindGroup; 2],
    /// What is left to do, in order, with the units of work that each column takes.
    pub work: VecDeque<(Range<u32>, f64)>,
}

impl Command {
    /// Takes columns off the front for up to `units` of work, and gives them with the work that
    /// they are. A dispatch of fewer than 64 would not be any quicker.
    fn take(&mut self, units: f64) -> Option<(Range<u32>, f64)> {
        let first = self.work.front()?.0.start;
        let (mut end, mut taken) = (first, 0.0);
        while let Some((columns, each)) = self.work.front_mut().filter(|work| work.0.start == end) {
            let count = (((units - taken) / *each) as u32).max(64).min(columns.len() as u32);
            (end, taken) = (end + count, taken + f64::from(count) * *each);
            columns.start = end;
            if columns.end > end {
                break;
            }
            self.work.pop_front();
            if taken >= units {
                break;
            }
        }
        Some((first..end, taken))
    }

    /// About how long it takes.
    fn seconds(&self, gpu: &Gpu) -> f64 {
        let units = self.work.iter().map(|(columns, each)| columns.len() as f64 * each);
        units.sum::<f64>() * gpu.timings().seconds_a_unit(self.kernel)
    }

    fn workgroups(&self, count: u32) -> u32 {
        match self.threads {
            Threads::Rows(rows) => (count * rows).div_ceil(64),
            Threads::Rays(rays) => count.div_ceil(64) * rays,
            Threads::Workgroup => count,
        }
    }
}

/// A copy of the start of a buffer, for the CPU.
#[derive(Clone)]
pub(in crate::gpu) struct Readback {
    source: wgpu::Buffer,
    copy: wgpu::Buffer,
}

impl Readback {
    pub fn new(gpu: &Gpu, source: &wgpu::Buffer, words: usize) -> Self {
        let copy = gpu.buffer(words, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        Self { source: source.clone(), copy }
    }

    /// Reads what the submission that ended a solve has copied.
    pub fn read<T>(&self, read: impl FnOnce(&[u32]) -> T) -> Result<T, GpuError> {
        let bytes = self.copy.get_mapped_range(..).map_err(GpuError::failed)?;
        Ok(read(bytemuck::cast_slice(&bytes)))
    }

    /// Makes it ready for the next copy.
    pub fn release(&self) {
        self.copy.unmap();
    }
}

/// A piece of a solve. It must be submitted and have ended before the next is recorded.
pub struct Submission {
    gpu: Arc<Gpu>,
    commands: Option<wgpu::CommandBuffer>,
    /// Each dispatch's kernel, its units of work, and the seconds that those should take.
    dispatches: Vec<(Kernel, f64, f64)>,
    /// The timestamps of the dispatches, and then the results if it ends a solve.
    readbacks: Vec<Readback>,
    /// Tells of each of those that has been mapped.
    mapped: Option<mpsc::Receiver<Result<(), BufferAsyncError>>>,
    /// Whether the queue's earlier work has ended, and when it was last seen not to have.
    has_begun: Arc<AtomicBool>,
    waited_until: Instant,
}

impl Submission {
    /// Takes about `time` of work from `commands`. If that is all, `results` are read back.
    pub(in crate::gpu) fn record(
        gpu: &Arc<Gpu>,
        commands: &mut VecDeque<Command>,
        uniforms: &wgpu::Buffer,
        time: Duration,
        results: impl Iterator<Item = Readback>,
    ) -> Result<Self, GpuError> {
        let has_timestamps = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let queries = has_timestamps.then(|| {
            gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("light"),
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MAX_DISPATCHES as u32,
            })
        });
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let (mut left, mut dispatches, mut params) = (time.as_secs_f64(), Vec::new(), Vec::new());
        // In a game, a last small piece would cost a whole frame.
        let all: f64 =
            commands.iter().take(MAX_DISPATCHES).map(|command| command.seconds(gpu)).sum();
        if all <= OVERRUN * left {
            left *= OVERRUN;
        }
        while let Some(command) = commands.front_mut()
            && (left > 0.0 || dispatches.is_empty())
            && dispatches.len() < MAX_DISPATCHES
        {
            let cost = gpu.timings().seconds_a_unit(command.kernel);
            if let Some((columns, units)) = command.take(left / cost) {
                let nth = dispatches.len() as u32;
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: Some("light"),
                    timestamp_writes: queries.as_ref().map(|query_set| {
                        wgpu::ComputePassTimestampWrites {
                            query_set,
                            beginning_of_pass_write_index: Some(2 * nth),
                            end_of_pass_write_index: Some(2 * nth + 1),
                        }
                    }),
                });
                pass.set_pipeline(gpu.pipeline(command.kernel)?);
                pass.set_bind_group(0, &command.groups[0], &[nth * size_of::<Uniforms>() as u32]);
                pass.set_bind_group(1, &command.groups[1], &[]);
                let count = columns.len() as u32;
                let workgroups = command.workgroups(count);
                let rows = workgroups.div_ceil(ROW).max(1);
                pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
                command.params[..2].copy_from_slice(&[columns.start, count]);
                params.push(command.params);
                dispatches.push((command.kernel, units, units * cost));
                left -= units * cost;
                // What is left of the time may be too little for one more column.
                if command.work.front().is_some_and(|work| work.0.start == columns.end) {
                    break;
                }
            }
            if command.work.is_empty() {
                commands.pop_front();
            }
        }
        gpu.queue.write_buffer(uniforms, 0, bytemuck::cast_slice(&params));

        // Something is always read back, because only that tells of a lost device.
        let words = 4 * MAX_DISPATCHES;
        let times = gpu.buffer(words, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        if let Some(queries) = &queries {
            encoder.resolve_query_set(queries, 0..2 * dispatches.len() as u32, &times, 0);
        }
        let mut readbacks = vec![Readback::new(gpu, &times, words)];
        readbacks.extend(results.filter(|_| commands.is_empty()));
        for Readback { source, copy } in &readbacks {
            encoder.copy_buffer_to_buffer(source, 0, copy, 0, copy.size());
        }
        Ok(Self {
            gpu: gpu.clone(),
            commands: Some(encoder.finish()),
            dispatches,
            readbacks,
            mapped: None,
            has_begun: Arc::default(),
            waited_until: Instant::now(),
        })
    }

    /// Hands it to the queue. A game does so on the thread that draws: wgpu cannot configure a
    /// surface while another thread submits.
    pub fn submit(&mut self) -> Result<(), GpuError> {
        guard(&self.gpu.device, || {
            let has_begun = self.has_begun.clone();
            self.gpu.queue.on_submitted_work_done(move || has_begun.store(true, Ordering::Relaxed));
            self.waited_until = Instant::now();
            self.gpu.queue.submit(self.commands.take());
            let (sender, receiver) = mpsc::channel();
            for Readback { copy, .. } in &self.readbacks {
                let sender = sender.clone();
                copy.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
            }
            self.mapped = Some(receiver);
            Ok(())
        })
    }

    /// Waits for up to `most`, and returns whether it has ended.
    pub fn wait(&mut self, most: Duration) -> Result<bool, GpuError> {
        let (gpu, start) = (self.gpu.clone(), Instant::now());
        guard(&gpu.device, || {
            // A poll that blocks would hold locks which a game's own thread needs.
            loop {
                let now = Instant::now();
                gpu.device.poll(wgpu::PollType::Poll).map_err(GpuError::failed)?;
                if !self.has_begun.load(Ordering::Relaxed) {
                    self.waited_until = now;
                }
                let mapped =
                    self.mapped.as_ref().ok_or(GpuError::failed("nothing was submitted"))?;
                let timeout = (self.waited_until.elapsed() / 32).max(Duration::from_micros(50));
                match mapped.recv_timeout(timeout.min(most)) {
                    Ok(result) => result.map_err(GpuError::failed)?,
                    // The last sender is gone once all buffers are mapped.
                    Err(mpsc::RecvTimeoutError::Disconnected) => {
                        return self.note_times().map(|()| true);
                    }
                    Err(mpsc::RecvTimeoutError::Timeout) if start.elapsed() >= most => {
                        return Ok(false);
                    }
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                }
            }
        })
    }

    /// Learns how long the kernels take: from timestamps, or else by sharing out the whole time.
    fn note_times(&self) -> Result<(), GpuError> {
        let whole = self.waited_until.elapsed().as_secs_f64();
        let expected: f64 = self.dispatches.iter().map(|dispatch| dispatch.2).sum();
        let period = f64::from(self.gpu.queue.get_timestamp_period()) * 1e-9;
        self.readbacks[0].read(|words| {
            let mut timings = self.gpu.timings();
            for (&(kernel, units, share), words) in self.dispatches.iter().zip(words.chunks(4)) {
                let [begin, end] =
                    [0, 2].map(|at| u64::from(words[at + 1]) << 32 | u64::from(words[at]));
                let measured = end.wrapping_sub(begin) as f64 * period;
                let is_sound = begin != 0 && measured > 0.0 && measured <= whole;
                timings.note(
                    kernel,
                    if is_sound { measured } else { whole * share / expected },
                    units,
                );
            }
        })
    }
}
