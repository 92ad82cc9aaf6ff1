//! The order of the kernels in the solve of a level.
//!
//! Only the rays for bounces are kept. All rays are traced once those are done, and summed at once, so
//! their hits never take more than one buffer.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use bytemuck::cast_slice;
use lodestone_formats::world::LightGroup;

use super::{
    scene::{self, Params},
    slab::{Batch, Slab},
};
use crate::{
    gpu::device::{Command, Gpu, GpuError, Kernel, Readback, Submission, Threads},
    mesh::{
        Effort, Level,
        solving::network::VARIANCE_PASSES,
        sources::{ORIGINS, emitters::Piece},
    },
    smooth::{self, Links},
};

/// The length of a submission. It leaves room for rays that are far longer than those before.
const SLICE: Duration = Duration::from_millis(16);

/// The hits that are kept between bounces: 1 GiB.
const KEPT_HITS: usize = 1 << 28;

/// A slab is sent off once it has this many points, so that the GPU works while others are settled.
const SLAB_POINTS: usize = 1 << 17;

/// Lights the points of a level, for some groups.
pub(super) struct Solver<'a> {
    gpu: &'a Arc<Gpu>,
    effort: Effort,
    params: Params,
    targets: u32,
    /// The most shadow rays that a point sends to lamps, to triangles, to the sky and to the sun.
    shadow_rays: [u32; 4],
    /// How far a ray over the hemisphere can be from an emitter, and still count some of its light.
    glow_reach: Option<f32>,
    /// The most columns in a run.
    run_len: usize,
    uniforms: wgpu::Buffer,
    /// The records and the words of the level.
    level: [wgpu::Buffer; 2],
    samples: wgpu::Buffer,
    /// The hits that are not kept, one run after another.
    scratch: wgpu::Buffer,
    /// The level, with the light that leaves each target as `source`, and with that as `next`.
    reading: wgpu::BindGroup,
    writing: wgpu::BindGroup,
    pub slabs: Vec<Slab>,
    runs: Vec<Run>,
    /// How many more hits may be kept.
    room: usize,
    commands: VecDeque<Command>,
}

/// Columns of a slab that are traced together.
#[derive(Clone)]
struct Run {
    params: Params,
    /// Its slab with the scratch buffer, and with its own buffer of hits if it has one.
    binding: wgpu::BindGroup,
    kept: Option<wgpu::BindGroup>,
    lamps: u32,
}

impl<'a> Solver<'a> {
    /// Loads `level`, for about this many points. `leaving` is the light of its first targets before
    /// any bounce, group by group within a target.
    pub fn new(
        gpu: &'a Arc<Gpu>,
        level: &Level,
        (effort, points): (Effort, usize),
        groups: &[LightGroup],
        leaving: &[u32],
    ) -> Result<Self, GpuError> {
        let targets = level.target_count as usize;
        let [table, brightness] = [gpu.storage(targets * groups.len())?, gpu.storage(targets)?];
        gpu.queue.write_buffer(&table, 0, cast_slice(leaving));
        let (params, buffers) = scene::load(gpu, level, &effort, groups)?;
        let shadow_rays = [
            (2 * effort.shadow_rays).min((ORIGINS * level.lights.lamps.len()) as u32),
            effort.shadow_rays * u32::from(params.piece_count > 0),
            effort.shadow_rays / 2 * u32::from(params.bright_count > 0),
            ORIGINS as u32 * u32::from(level.lights.sun.is_some()),
        ];
        let slots = effort.bounce_rays.max(shadow_rays.iter().sum()) as usize;
        let run_len = (gpu.piece_words() / (2 * slots)).min(points.next_multiple_of(64)).max(1);
        let (uniforms, samples) = (gpu.uniforms(), gpu.storage(2 * slots * run_len)?);
        let [records, words] = &buffers;
        let bind = |source, next| {
            gpu.bind_scene(&uniforms, [records, words, words, source, next, &samples])
        };
        let [reading, writing] = [bind(&table, &brightness), bind(&brightness, &table)];
        Ok(Self {
            gpu,
            effort,
            params,
            targets: level.target_count,
            shadow_rays,
            glow_reach: level.emitters.pieces.iter().map(Piece::glow_reach).reduce(f32::max),
            run_len,
            uniforms,
            level: buffers,
            samples,
            scratch: gpu.storage(effort.bounce_rays as usize * run_len)?,
            reading,
            writing,
            slabs: Vec::new(),
            runs: Vec::new(),
            room: KEPT_HITS,
            commands: VecDeque::new(),
        })
    }

    /// Traces `batches` as they come, and then finds the light that arrives at each point. Their order
    /// changes nothing.
    pub fn gather(&mut self, batches: impl Iterator<Item = Batch>) -> Result<(), GpuError> {
        let (groups, mut batches) =
            (self.params.rows as usize, batches.filter(|one| one.point_count() > 0).peekable());
        while let Some(first) = batches.next() {
            let (mut points, mut words, mut slab) =
                (first.point_count(), first.words(groups), vec![first]);
            while points < SLAB_POINTS
                && let Some(next) =
                    batches.next_if(|next| words + next.words(groups) <= self.gpu.piece_words())
            {
                (points, words) = (points + next.point_count(), words + next.words(groups));
                slab.push(next);
            }
            self.add_slab(Slab::new(self.gpu, groups, slab)?)?;
            self.submit(&[])?;
        }
        let runs = std::mem::take(&mut self.runs);
        let Some(any) = runs.first() else { return Ok(()) };

        // All points read the table before any writes it, so one table is enough.
        for _ in 0..self.effort.bounces {
            for run in &runs {
                if run.kept.is_none() {
                    self.push(Kernel::BounceRays, run);
                }
                self.push(Kernel::SumBounce, run);
            }
            runs.iter().for_each(|run| self.push(Kernel::Reflect, run));
        }
        self.push_whole(
            Kernel::SumGroups,
            self.params,
            [self.reading.clone(), any.binding.clone()],
            self.targets,
        );
        for run in runs {
            let all = Run {
                params: Params { rays: self.effort.bounce_rays, ..run.params },
                kept: None,
                ..run
            };
            for kernel in [Kernel::BounceRays, Kernel::Receive, Kernel::SumMoments] {
                self.push(kernel, &all);
            }
        }
        self.submit(&[])
    }

    /// Plans the direct light of a slab, and its rays for bounces.
    fn add_slab(&mut self, slab: Slab) -> Result<(), GpuError> {
        let (gpu, rays) = (self.gpu, self.effort.bounce_rays / 4);
        let mut shadow_ends = self.shadow_rays;
        shadow_ends[0] = shadow_ends[0].min(ORIGINS as u32 * slab.lamps);
        (1..4).for_each(|kind| shadow_ends[kind] += shadow_ends[kind - 1]);
        let binding = gpu.bind_run(&slab.buffer, &self.scratch);
        let run_len = slab.columns.div_ceil(slab.columns.div_ceil(self.run_len as u32));
        for run_first in (0..slab.columns).step_by(run_len as usize) {
            let (columns, run_len) = (slab.columns, run_len.min(slab.columns - run_first));
            let (hits, bounces) = ((rays * run_len) as usize, self.effort.bounces > 0);
            let mut run = Run {
                params: Params { columns, run_first, run_len, rays, shadow_ends, ..self.params },
                binding: binding.clone(),
                kept: None,
                lamps: slab.lamps,
            };
            if slab.lamps > 0 {
                self.push(Kernel::AimAtLamps, &run);
            }
            if shadow_ends[3] > 0 {
                for kernel in [Kernel::ShadowRays, Kernel::SumSunlight, Kernel::SumDirect] {
                    self.push(kernel, &run);
                }
            }
            if let Some(glow_reach) = self.glow_reach {
                let params = Params { rays: self.effort.bounce_rays, glow_reach, ..run.params };
                for kernel in [Kernel::GlowRays, Kernel::SumGlows, Kernel::SumMoments] {
                    self.push(kernel, &Run { params, ..run.clone() });
                }
            }
            if bounces && hits <= self.room {
                self.room -= hits;
                run.kept = Some(gpu.bind_run(&slab.buffer, &gpu.storage(hits)?));
                self.push(Kernel::BounceRays, &run);
            }
            self.runs.push(run);
        }
        self.slabs.push(slab);
        Ok(())
    }

    /// Smooths the light along `links`, and reads it back. `firsts` has the number of each block's
    /// first point.
    pub fn smooth(&mut self, links: &Links, firsts: &[u32]) -> Result<(), GpuError> {
        let (gpu, points) = (self.gpu, links[0].len());
        let bindings = Vec::from_iter(
            self.slabs.iter().map(|slab| (gpu.bind_run(&slab.buffer, &self.scratch), slab.columns)),
        );
        let Some((any, _)) = bindings.first() else { return Ok(()) };
        self.slabs.iter().for_each(|slab| slab.number(gpu, firsts));
        let tables = [gpu.storage(4 * points)?, gpu.storage(4 * points)?];
        let (links, [records, words]) =
            (gpu.upload(0, &links.each_ref().map(|links| cast_slice(links)))?, &self.level);
        let scenes = [0, 1].map(|source| {
            gpu.bind_scene(
                &self.uniforms,
                [records, words, &links, &tables[source], &tables[1 - source], &self.samples],
            )
        });
        for row in 0..self.params.rows {
            let copy = |solver: &mut Self, kernel, scene: &wgpu::BindGroup| {
                for (binding, columns) in bindings.iter().cloned() {
                    let params = Params { columns, lap: row, ..solver.params };
                    solver.push_whole(kernel, params, [scene.clone(), binding], columns);
                }
            };
            copy(self, Kernel::LoadRow, &scenes[1]);
            let filters =
                [(Kernel::BlurVariance, VARIANCE_PASSES), (Kernel::Denoise, self.effort.smoothing)];
            for (kernel, passes) in filters {
                for lap in 0..2 * passes {
                    let (columns, removed) = (points as u32, smooth::variance_removed(lap));
                    let groups = [scenes[lap as usize % 2].clone(), any.clone()];
                    self.push_whole(
                        kernel,
                        Params { columns, lap, removed, ..self.params },
                        groups,
                        columns,
                    );
                }
            }
            copy(self, Kernel::StoreRow, &scenes[0]);
        }
        self.submit(&Vec::from_iter(self.slabs.iter().map(|slab| slab.readback.clone())))
    }

    /// Queues a kernel on a run.
    fn push(&mut self, kernel: Kernel, run: &Run) {
        let Params { rows, rays, shadow_ends: [lamp_rays, .., slots], run_first, run_len, .. } =
            run.params;
        let (threads, units) = match kernel {
            Kernel::AimAtLamps => (Threads::Rows(1), run.lamps + lamp_rays),
            Kernel::ShadowRays => (Threads::Rays(slots), slots),
            Kernel::SumSunlight => (Threads::Rows(1), slots + 1),
            Kernel::SumDirect => (Threads::Rows(rows), rows * (slots + 1)),
            Kernel::GlowRays | Kernel::BounceRays => (Threads::Rays(rays), rays),
            Kernel::SumMoments => (Threads::Rows(1), rays),
            Kernel::Reflect => (Threads::Rows(rows), rows),
            _ => (Threads::Rows(rows), rows * rays),
        };
        let scene = if kernel == Kernel::Reflect { &self.writing } else { &self.reading };
        let groups = [scene.clone(), run.kept.as_ref().unwrap_or(&run.binding).clone()];
        self.queue(kernel, threads, run.params, groups, (run_first..run_first + run_len, units));
    }

    /// Queues a kernel with one thread for each of `count` columns, points or targets.
    fn push_whole(
        &mut self,
        kernel: Kernel,
        params: Params,
        groups: [wgpu::BindGroup; 2],
        count: u32,
    ) {
        self.queue(kernel, Threads::Rows(1), params, groups, (0..count, 1));
    }

    fn queue(
        &mut self,
        kernel: Kernel,
        threads: Threads,
        params: Params,
        groups: [wgpu::BindGroup; 2],
        (columns, units): (Range<u32>, u32),
    ) {
        let work = VecDeque::from([(columns, f64::from(units))]);
        self.commands.push_back(Command {
            kernel,
            threads,
            params: bytemuck::cast(params),
            groups,
            work,
        });
    }

    /// Runs all that is queued, and then reads `results` back.
    fn submit(&mut self, results: &[Readback]) -> Result<(), GpuError> {
        while !self.commands.is_empty() {
            let results = results.iter().cloned();
            let mut submission =
                Submission::record(self.gpu, &mut self.commands, &self.uniforms, SLICE, results)?;
            submission.submit()?;
            submission.wait(Duration::MAX)?;
        }
        Ok(())
    }
}
