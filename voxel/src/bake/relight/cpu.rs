//! Runs the solver on a region, on the workers. As in a bake, each bounce takes two steps: the
//! parts gather light, and then the chunks that they see publish what their faces reflect.

use std::{ops::Range, sync::Arc};

use lodestone_formats::chunk::{ByGroup, Facing, Rgb9e5};
use lodestone_light::{
    GroupLight, PackedLight, bounce,
    rgb::{self, Rgb},
    smooth,
};
use rustc_hash::FxHashMap;

use super::{
    Cell, IndexedChunk, Solver,
    growth::{self, LitPart, Solved},
    reader::WorldReader,
    region::Region,
    step::Pace,
    tracing::{self, TracedPart},
};

/// The most passes of the blur that one piece of work makes.
const BLUR_PASSES: u32 = if cfg!(target_family = "wasm") { 1 } else { 4 };

/// The rays of the parts that have been traced so far.
#[derive(Default)]
pub(super) struct CpuSolver(Arc<Rays>);

#[derive(Default)]
struct Rays {
    parts: Vec<TracedPart>,
    /// For each part, where its seen blocks are in `seen`.
    slots: Vec<Vec<usize>>,
    seen: Vec<SeenChunk>,
    slot_at: FxHashMap<Cell, usize>,
}

struct SeenChunk {
    position: Cell,
    /// The parts that see it, and where its faces are among their targets.
    runs: Vec<(usize, Range<usize>)>,
}

/// The faces of a seen chunk that rays hit and that lie outside the region. They lend their old light.
#[derive(Default)]
struct Lenders {
    indexed: Option<Arc<IndexedChunk>>,
    numbers: Vec<u32>,
    old: PackedLight,
    surfaces: Vec<(Facing, Rgb)>,
}

/// What the steps of one solve share.
struct Solve {
    region: Arc<Region>,
    rays: Arc<Rays>,
    /// For each seen chunk.
    lenders: Vec<Lenders>,
    /// The mean share of light that survives one bounce in the region.
    reflectance: Rgb,
}

impl Solver for CpuSolver {
    /// In a browser a part is traced within a frame.
    const PART_RECEIVERS: usize = if cfg!(target_family = "wasm") { 64 } else { 768 };
    const THRESHOLD: f32 = 1.0;

    fn forget_rays(&mut self) {
        *self = Self::default();
    }

    async fn solve(&mut self, region: &Arc<Region>) -> Option<Solved> {
        self.trace(region).await;
        let (rays, settings) = (self.0.clone(), region.settings);
        let (parts, seen) = (region.parts_from(0), Vec::from_iter(0..rays.seen.len()));
        let lend = move |region: &Region, seen: usize| Lenders::new(region, &rays, seen);
        let (lenders, mut albedo) = (region.map(seen.clone(), lend).await, rgb::BLACK);
        for traced in &self.0.parts {
            rgb::add_scaled(&mut albedo, traced.albedo, 1.0 / region.weights.len().max(1) as f32);
        }
        let reflectance = albedo.map(|share| share.min(0.99));
        let solve =
            Arc::new(Solve { region: region.clone(), rays: self.0.clone(), lenders, reflectance });

        let mut tables = Vec::new();
        for finished in 0..settings.bounces {
            let reflected =
                solve.map(&parts, move |solve, part| solve.reflect(part, &tables)).await;
            let publish = move |solve: &Solve, seen| solve.publish(seen, &reflected, finished);
            tables = solve.map(&seen, publish).await;
        }
        let receive = move |solve: &Solve, part: usize| {
            solve.gather(part, solve.region.parts[part].receivers.len(), &tables).encode()
        };
        let indirect = solve.map(&parts, receive).await;
        let (indirect, smoothed) = smooth(region, indirect).await;

        // Add the direct light, and find where its change lands.
        let total = move |solve: &Solve, part: usize| {
            let lit =
                LitPart::new(&solve.region, part, solve.total(part, &indirect[part], &smoothed));
            let landed = bounce::scatter(&solve.rays.parts[part].visibility, &lit.sent);
            (lit, landed)
        };
        let (lit, landed): (_, Vec<_>) = solve.map(&parts, total).await.into_iter().unzip();
        let outside = solve.map(&seen, move |solve, seen| solve.score(seen, &landed)).await;
        let hits = self.0.parts.iter().flat_map(|part| &*part.visibility.counts);
        let hits = hits.map(|&count| usize::from(count)).sum();
        Some(Solved {
            lit,
            outside: outside.concat(),
            room: region.job.max_hits.saturating_sub(hits),
        })
    }
}

impl CpuSolver {
    async fn trace(&mut self, region: &Arc<Region>) {
        let new = region.map(region.parts_from(self.0.parts.len()), tracing::trace).await;
        let rays = Arc::get_mut(&mut self.0).expect("the last solve has ended");
        let mut pace = Pace::default();
        for traced in new {
            pace.spend(50 * traced.seen.len()).await;
            let mut slots = Vec::new();
            for (&position, run) in traced.seen.iter().zip(traced.visibility.runs()) {
                let slot = *rays.slot_at.entry(position).or_insert(rays.seen.len());
                if slot == rays.seen.len() {
                    rays.seen.push(SeenChunk { position, runs: Vec::new() });
                }
                rays.seen[slot].runs.push((rays.parts.len(), run));
                slots.push(slot);
            }
            rays.slots.push(slots);
            rays.parts.push(traced);
        }
    }
}

impl Lenders {
    fn new(region: &Region, rays: &Rays, seen: usize) -> Self {
        let SeenChunk { position, runs } = &rays.seen[seen];
        let Some(indexed) = WorldReader::new(&region.job).indexed_chunk(*position).cloned() else {
            return Self::default();
        };
        let (faces, own) = (indexed.faces(), region.chunks.get(position));
        let mut is_hit = vec![false; faces.list.len()];
        for (part, run) in runs {
            for &face in &rays.parts[*part].visibility.targets[run.clone()] {
                is_hit.get_mut(face as usize).into_iter().for_each(|is_hit| *is_hit = true);
            }
        }
        let is_outside = |&face: &u32| own.and_then(|own| own.member(face)).is_none();
        let hit = (0..is_hit.len() as u32).filter(|&face| is_hit[face as usize]);
        let numbers: Vec<_> = hit.filter(is_outside).collect();
        let surfaces = numbers.iter().map(|&face| {
            let material = region.job.lighting.materials.get(faces.materials[face as usize]);
            (faces.list[face as usize].facing(), material.albedo())
        });
        let (surfaces, old) = (surfaces.collect(), indexed.light().select(&numbers));
        Self { indexed: Some(indexed), numbers, old, surfaces }
    }
}

impl Solve {
    async fn map<O: Send + 'static>(
        self: &Arc<Self>,
        inputs: &[usize],
        work: impl Fn(&Self, usize) -> O + Send + Sync + 'static,
    ) -> Vec<O> {
        let solve = self.clone();
        self.region.job.workers.map(inputs.to_vec(), move |input| work(&solve, input)).await
    }

    /// The indirect light on the first `len` receivers of a part. `tables` has what each seen chunk
    /// reflects, or nothing before the first bounce.
    fn gather(&self, part: usize, len: usize, tables: &[ByGroup<Rgb9e5>]) -> GroupLight {
        let (visibility, slots) = (&self.rays.parts[part].visibility, &self.rays.slots[part]);
        let reflected =
            |block: usize, group| tables.get(slots[block]).map_or(&[][..], |table| &table[group]);
        let mut light = self.region.settings.instructions.run(
            #[inline(always)]
            || bounce::gather(visibility, len, self.region.job.lighting.sky, reflected),
        );
        for (group, found) in self.rays.parts[part].from_meshes.iter() {
            light.add(group, found, rgb::WHITE);
        }
        light
    }

    fn reflect(&self, part: usize, tables: &[ByGroup<Rgb9e5>]) -> ByGroup<Rgb9e5> {
        let (traced, surfaces) = (&self.rays.parts[part], &self.region.parts[part].surfaces);
        let mut light = self.gather(part, surfaces.len(), tables);
        traced.direct.iter().for_each(|(group, direct)| light.add(group, direct, rgb::WHITE));
        bounce::reflect(light, self.region.job.lighting.sun, &traced.sun, surfaces)
    }

    /// What each face of a seen chunk reflects, given what the region's parts have `reflected`.
    fn publish(
        &self,
        seen: usize,
        reflected: &[ByGroup<Rgb9e5>],
        finished: u32,
    ) -> ByGroup<Rgb9e5> {
        let (region, Lenders { indexed, numbers, old, surfaces }) =
            (&self.region, &self.lenders[seen]);
        let mut table = ByGroup::default();
        let Some(indexed) = indexed else { return table };
        let mut write = |numbers: &[u32], light: &ByGroup<Rgb9e5>| {
            for (group, values) in light.iter() {
                let table = table.get_mut(group);
                table.resize(indexed.chunk().face_count(), Rgb9e5::BLACK);
                numbers.iter().zip(values).for_each(|(&face, &value)| table[face as usize] = value);
            }
        };
        let bounces = region.settings.bounces;
        let lent = bounce::lend(&old.groups, numbers.len(), self.reflectance, finished, bounces);
        write(numbers, &bounce::reflect(lent, region.job.lighting.sun, &old.sun, surfaces));
        let own = region.chunks.get(&self.rays.seen[seen].position);
        for &part in own.iter().flat_map(|own| &own.parts) {
            write(&region.parts[part].numbers, &reflected[part]);
        }
        table
    }

    /// All light on a part. Its probes are not smoothed.
    fn total(
        &self,
        part: usize,
        indirect: &ByGroup<Rgb9e5>,
        smoothed: &ByGroup<[f32; 4]>,
    ) -> PackedLight {
        let (traced, part) = (&self.rays.parts[part], &self.region.parts[part]);
        let mut light = GroupLight::new(part.receivers.len());
        indirect.iter().for_each(|(group, indirect)| light.add(group, indirect, rgb::WHITE));
        for (group, values) in smoothed.iter() {
            let values = &values[part.first..][..part.faces.len()];
            for (light, &[r, g, b, _]) in light.group_mut(group).iter_mut().zip(values) {
                *light = [r, g, b];
            }
        }
        traced.direct.iter().for_each(|(group, direct)| light.add(group, direct, rgb::WHITE));
        PackedLight { groups: light.encode(), sun: traced.sun.clone() }
    }

    /// Scores the bricks of a seen chunk. `landed` has the change on each part's targets.
    fn score(&self, seen: usize, landed: &[Vec<[f32; 2]>]) -> Vec<(Cell, f32)> {
        let (SeenChunk { position, runs }, lenders) = (&self.rays.seen[seen], &self.lenders[seen]);
        let Some(indexed) = &lenders.indexed else { return Vec::new() };
        let mut sums = vec![[0.0; 2]; indexed.chunk().face_count()];
        for (part, run) in runs {
            let targets = &self.rays.parts[*part].visibility.targets[run.clone()];
            for (&face, [day, lamp]) in targets.iter().zip(&landed[*part][run.clone()]) {
                if let Some(sum) = sums.get_mut(face as usize) {
                    *sum = [sum[0] + day, sum[1] + lamp];
                }
            }
        }
        let changes = lenders.numbers.iter().map(|&face| (face as usize, sums[face as usize]));
        growth::score_outside(&self.region, *position, indexed, changes)
    }
}

/// Blurs the `indirect` light of the parts' faces, each group by itself. Gives that back, and the
/// blurred light of all members.
async fn smooth(
    region: &Arc<Region>,
    indirect: Vec<ByGroup<Rgb9e5>>,
) -> (Arc<Vec<ByGroup<Rgb9e5>>>, ByGroup<[f32; 4]>) {
    let mut groups = Vec::from_iter(indirect.iter().flat_map(|part| part.iter().map(|one| one.0)));
    groups.sort_unstable();
    groups.dedup();
    let indirect = Arc::new(indirect);
    let (shared, mut left) = (indirect.clone(), region.settings.smoothing);
    let unpack = move |region: &Region, group| {
        let mut values = vec![[0.0; 4]; region.weights.len()];
        for (part, light) in region.parts.iter().zip(&*shared) {
            for (value, light) in
                values[part.first..][..part.faces.len()].iter_mut().zip(&light[group])
            {
                value[..3].copy_from_slice(&light.rgb());
            }
        }
        values
    };
    let mut values = region.map(groups.clone(), unpack).await;
    while left > 0 {
        let passes = left.min(BLUR_PASSES);
        let blur = move |region: &Region, values| smooth::blur(values, &region.links, passes);
        (values, left) = (region.map(values, blur).await, left - passes);
    }
    (indirect, groups.into_iter().zip(values).collect())
}
