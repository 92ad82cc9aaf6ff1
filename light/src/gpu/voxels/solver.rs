//! The order of the kernels in a solve, and its results.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use bytemuck::cast_slice;
use lodestone_formats::world::LightGroup;

use super::{
    Batches, Scene,
    scene::{LoadedScene, Params},
    slab::Slab,
};
use crate::{
    PackedLight,
    gpu::device::{Command, Gpu, GpuError, Kernel, Readback, Submission, Threads, guard},
};

// As in `scene.wgsl`.
const TALLY_HEAD: usize = 6;
const IS_SEEN: u32 = 2;

/// The faces of a chunk that a relight sees but does not solve, each with the change of daylight
/// and of lamplight that lands on it.
pub type Landed = Vec<(usize, [f32; 2])>;

/// Lights receivers in one scene. More may be added after a solve, and only those are traced.
pub struct Solver {
    gpu: Arc<Gpu>,
    scene: LoadedScene,
    groups: Vec<LightGroup>,
    smoothing: u32,
    uniforms: wgpu::Buffer,
    /// The scene, with its two tables of light as `source` and `next`, and the other way round.
    bindings: [wgpu::BindGroup; 2],
    /// Only a relight has one.
    tally: Option<Readback>,
    slabs: Vec<Slab>,
    /// How many of those have been solved before.
    solved_slabs: usize,
    /// The slab of each batch, and its number there.
    batches: Vec<(usize, usize)>,
    runs: Vec<Run>,
    /// How many more hits may be kept.
    room: usize,
    /// The hits of the runs that are not kept, one after another.
    scratch: Option<wgpu::Buffer>,
    commands: VecDeque<Command>,
}

/// Columns of a slab whose hits share a buffer: all faces, or all sides of probes.
struct Run {
    slab: usize,
    columns: Range<u32>,
    is_probes: bool,
    binding: wgpu::BindGroup,
    /// Whether it has a buffer of its own. If not, its rays are traced again for each use.
    is_kept: bool,
    is_traced: bool,
}

impl Solver {
    /// Loads `scene`. Up to `kept_hits`, of four bytes each, are kept between bounces; more rays
    /// than that cost time instead of memory.
    pub fn new(gpu: &Arc<Gpu>, scene: &Scene<'_>, kept_hits: usize) -> Result<Self, GpuError> {
        guard(&gpu.device, || {
            let loaded = scene.load(gpu)?;
            let (nodes, is_partial) = (loaded.params.nodes as usize, loaded.params.is_partial != 0);
            let table = || gpu.storage((nodes + 2) * scene.groups.len());
            let tables = [table()?, table()?];
            let tally_words = TALLY_HEAD + if is_partial { 3 * nodes } else { 0 };
            let tally = gpu.storage(tally_words)?;
            let (uniforms, [grid, words, old]) = (gpu.uniforms(), &loaded.buffers);
            let bindings = [0, 1].map(|source| {
                gpu.bind_scene(
                    &uniforms,
                    [grid, words, old, &tables[source], &tables[1 - source], &tally],
                )
            });
            Ok(Self {
                gpu: gpu.clone(),
                scene: loaded,
                groups: scene.groups.clone(),
                smoothing: scene.settings.smoothing,
                uniforms,
                bindings,
                tally: is_partial.then(|| Readback::new(gpu, &tally, tally_words)),
                slabs: Vec::new(),
                solved_slabs: 0,
                batches: Vec::new(),
                runs: Vec::new(),
                room: kept_hits,
                scratch: None,
                commands: VecDeque::new(),
            })
        })
    }

    /// The groups of its scene.
    pub fn groups(&self) -> &[LightGroup] {
        &self.groups
    }

    /// How many batches have been added.
    pub fn batch_count(&self) -> usize {
        self.batches.len()
    }

    /// Adds `batches`, and starts to light all that have been added.
    ///
    /// In a relight, `weights` says for each face so far how much of its new light will replace the
    /// old. A face that had none has -1.
    pub fn start(&mut self, batches: Batches, weights: &[f32]) -> Result<(), GpuError> {
        guard(&self.gpu.clone().device, || {
            if self.solved_slabs > 0 {
                self.results().for_each(|readback| readback.release());
            }
            for slab in batches.0 {
                self.add_slab(slab)?;
            }
            if self.tally.is_some() {
                let (row, mut rest) = (2 * u64::from(self.scene.params.rows) + 1, weights);
                for slab in &self.slabs {
                    let own =
                        rest.split_off(..slab.faces as usize).expect("each face has a weight");
                    let offset = 4 * row * u64::from(slab.columns);
                    self.gpu.queue.write_buffer(&slab.buffer, offset, cast_slice(own));
                }
            }
            self.plan();
            Ok(())
        })
    }

    fn add_slab(&mut self, slab: Slab) -> Result<(), GpuError> {
        let (gpu, params) = (&self.gpu, &self.scene.params);
        let most = gpu.piece_words();
        for (is_probes, all) in [(false, 0..slab.faces), (true, slab.faces..slab.columns)] {
            let rays = (params.bounce_rays >> u32::from(is_probes)) as usize;
            // A bake needs the hits of its probes only once.
            let is_reused = self.tally.is_some() || (!is_probes && params.bounces > 0);
            for first in all.clone().step_by(most / rays) {
                let columns = first..all.end.min(first + (most / rays) as u32);
                let words = columns.len() * rays;
                let is_kept = is_reused && words <= self.room;
                let hits = if is_kept {
                    self.room -= words;
                    gpu.storage(words)?
                } else {
                    let large = self.scratch.take().filter(|one| one.size() >= 4 * words as u64);
                    self.scratch.insert(large.map_or_else(|| gpu.storage(words), Ok)?).clone()
                };
                let binding = gpu.bind_run(&slab.buffer, &hits);
                let slab = self.slabs.len();
                self.runs.push(Run {
                    slab,
                    columns,
                    is_probes,
                    binding,
                    is_kept,
                    is_traced: false,
                });
            }
        }
        self.batches.extend((0..slab.batches.len()).map(|nth| (self.slabs.len(), nth)));
        self.slabs.push(slab);
        Ok(())
    }

    /// Lists the commands of a whole solve.
    fn plan(&mut self) {
        let (runs, bounces) = (0..self.runs.len(), self.scene.params.bounces);
        let faces: Vec<_> = runs.clone().filter(|&run| !self.runs[run].is_probes).collect();
        if runs.is_empty() {
            return;
        }
        // Direct light never changes, so only new receivers need it.
        let new: Vec<_> =
            runs.clone().filter(|&run| self.runs[run].slab >= self.solved_slabs).collect();
        for kernel in [Kernel::Place, Kernel::Sun, Kernel::Direct] {
            new.iter().for_each(|&run| self.push(kernel, run, 0, 0));
        }
        self.solved_slabs = self.slabs.len();
        // What faces outside a relight lend depends on all that its rays see.
        if self.tally.is_some() {
            new.iter().for_each(|&run| self.trace(run));
        }

        // Each lap reads one table and writes the other. Probes reflect nothing, so they wait for the last.
        self.push(Kernel::Lend, 0, 0, 1);
        for lap in 0..=bounces {
            if lap < bounces {
                self.push(Kernel::Lend, 0, lap + 1, lap);
            }
            for run in runs.clone() {
                if lap == bounces || !self.runs[run].is_probes {
                    self.trace(run);
                    self.push(Kernel::Gather, run, lap, lap);
                }
            }
        }
        for lap in 0..2 * self.smoothing {
            faces.iter().for_each(|&run| self.push(Kernel::Blur, run, lap, bounces + 1 + lap));
        }
        for &run in &faces {
            self.push(Kernel::Total, run, 0, bounces + 1);
            if self.tally.is_some() {
                self.push(Kernel::Compare, run, 0, 0);
                self.trace(run);
                self.push(Kernel::Scatter, run, 0, 0);
            }
        }
    }

    /// Makes sure that a run's hits are in its buffer.
    fn trace(&mut self, run: usize) {
        let Run { is_kept, is_traced, .. } = self.runs[run];
        if !(is_kept && is_traced) {
            self.push(Kernel::Trace, run, is_traced.into(), 0);
            self.runs[run].is_traced = true;
        }
    }

    /// Queues a kernel on a run. It reads the table that `swaps` of the two have left as `source`.
    fn push(&mut self, kernel: Kernel, run: usize, lap: u32, swaps: u32) {
        let (Run { slab, columns, is_probes, binding, .. }, scene) =
            (&self.runs[run], &self.scene.params);
        let (slab, rows) = (&self.slabs[*slab], f64::from(scene.rows));
        let rays = f64::from(scene.bounce_rays >> u32::from(*is_probes));
        let mut work = VecDeque::from([(columns.clone(), rows)]);
        match kernel {
            Kernel::Place | Kernel::Sun => work[0].1 = 8.0,
            Kernel::Direct => {
                let clip =
                    |part: &Range<u32>| part.start.max(columns.start)..part.end.min(columns.end);
                work = slab.direct_work.iter().map(|(part, each)| (clip(part), *each)).collect();
                work.retain(|(part, _)| !part.is_empty());
            }
            Kernel::Trace | Kernel::Scatter => work[0].1 = rays,
            Kernel::Lend => work[0].0 = 0..scene.nodes + 2,
            Kernel::Gather => work[0].1 = rays * rows,
            _ => {}
        }
        let threads = match kernel {
            Kernel::Direct => Threads::Workgroup,
            Kernel::Place | Kernel::Sun | Kernel::Compare => Threads::Rows(1),
            Kernel::Trace | Kernel::Scatter => Threads::Rays(rays as u32),
            _ => Threads::Rows(scene.rows),
        };
        let params = Params {
            columns: slab.columns,
            faces: slab.faces,
            run_first: columns.start,
            run_len: columns.len() as u32,
            lap,
            ..*scene
        };
        let groups = [self.bindings[swaps as usize % 2].clone(), binding.clone()];
        self.commands.push_back(Command {
            kernel,
            threads,
            params: bytemuck::cast(params),
            groups,
            work,
        });
    }

    fn results(&self) -> impl Iterator<Item = Readback> {
        self.slabs.iter().map(|slab| &slab.readback).chain(&self.tally).cloned()
    }

    /// The next piece of the solve, which should take the GPU about `time`. After the last, the
    /// results can be read.
    pub fn record(&mut self, time: Duration) -> Result<Option<Submission>, GpuError> {
        if self.commands.is_empty() {
            return Ok(None);
        }
        let results = Vec::from_iter(self.results()).into_iter();
        guard(&self.gpu.device, || {
            Submission::record(&self.gpu, &mut self.commands, &self.uniforms, time, results)
                .map(Some)
        })
    }

    /// The light on the receivers of the `nth` batch.
    pub fn light(&self, nth: usize) -> Result<PackedLight, GpuError> {
        let (slab, nth) = (&self.slabs[self.batches[nth].0], self.batches[nth].1);
        let [faces, probes] =
            slab.batches[nth].clone().map(|at| at.start as usize..at.end as usize);
        if faces.is_empty() && probes.is_empty() {
            return Ok(PackedLight::default());
        }
        slab.readback.read(|words| {
            let row = |row: usize| {
                let row = &words[row * slab.columns as usize..];
                [&row[faces.clone()], &row[probes.clone()]]
            };
            let groups = self.groups.iter().enumerate().map(|(nth, &group)| (group, row(nth)));
            let lit =
                groups.filter(|(_, row)| row.iter().any(|part| part.iter().any(|&word| word != 0)));
            PackedLight {
                groups: lit.map(|(group, row)| (group, row.map(cast_slice).concat())).collect(),
                sun: row(self.groups.len()).map(cast_slice).concat(),
            }
        })
    }

    /// Where a relight's change lands in the chunk at `position`.
    pub fn landed(&self, position: [i32; 3]) -> Result<Landed, GpuError> {
        let nodes = self.scene.chunks.index_of(position).map(|place| &self.scene.nodes[place]);
        let Some((tally, nodes)) = self.tally.as_ref().zip(nodes) else { return Ok(Vec::new()) };
        tally.read(|words| {
            let own = &words[TALLY_HEAD..].as_chunks().0[nodes.start as usize..nodes.end as usize];
            let seen = own.iter().enumerate().filter(|(_, [flags, _, _])| *flags == IS_SEEN);
            let change = |steps: u32| steps as i32 as f32 / (1 << 20) as f32;
            seen.map(|(face, &[_, day, lamp])| (face, [change(day), change(lamp)])).collect()
        })
    }

    /// Whether the scene was too small a part of the world, so that the light is wrong. A ray that
    /// leaves it for the rest brings no light, and a very few such rays cannot be seen.
    pub fn has_missed_light(&self) -> Result<bool, GpuError> {
        let Some(tally) = &self.tally else { return Ok(false) };
        let receivers: u64 = self.slabs.iter().map(|slab| u64::from(slab.columns)).sum();
        let allowed = receivers * u64::from(self.scene.params.bounce_rays) / 4096;
        tally.read(|words| u64::from(words[0]) > allowed || words[1] != 0)
    }
}
