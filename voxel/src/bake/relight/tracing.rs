//! Traces the rays that a bake would send from a batch of receivers in one chunk.
//!
//! The rays are traced together through a small grid of the chunks nearby, called the window. The
//! few that leave it go on one by one, so no ray is cut short and no grid of the whole world is
//! needed.

use std::sync::Arc;

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Facing, SunShare},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};

use super::{
    Cell, IndexedChunk, RelightJob,
    indexed_chunk::FaceLight,
    reader::{LongRay, VoxelFace, WorldReader, chunk_of},
};
use crate::{
    Bounds,
    bake::{
        passes::trace::CLEAR,
        rays::{
            caster::{RayCaster, RayEnds, clip_to_bounds},
            direct::direct_light,
            emitters::Emitters,
            interner::KeyInterner,
            receiver::Receiver,
            sampling::Hemisphere,
        },
        scene::{
            grids::{Grids, Medium},
            materials::Materials,
        },
    },
    bounds::three,
    rgb::{self, Rgb},
};

/// The grid reaches at least this many voxels past the receivers.
const WINDOW: i32 = 40;

/// A flag in a target's key: the ray hit outside the window, and the key holds an index into the
/// list of such cells.
const FAR: u32 = 8;

/// Receivers of one chunk, with their numbers in it.
pub(super) struct ReceiverBatch {
    pub(super) chunk: Cell,
    pub(super) receivers: Vec<Receiver>,
    pub(super) numbers: Vec<u32>,
}

/// What a batch's rays found.
pub(super) struct TracedBatch {
    pub(super) batch: ReceiverBatch,
    pub(super) direct: Vec<FaceLight>,
    pub(super) sky: Vec<Rgb>,
    /// The faces that were hit, with the tint of the glass before them.
    pub(super) targets: Vec<(VoxelFace, Option<SunShare>)>,
    pub(super) has_tints: bool,
    /// The targets that each receiver's rays hit, end to end.
    pub(super) hits: Vec<u32>,
    /// Where each receiver's part of `hits` ends.
    pub(super) ends: Vec<u32>,
    /// The voxels whose faces each face is smoothed with.
    pub(super) links: Vec<[Option<Cell>; 4]>,
}

struct TraceWindow<'a> {
    chunks: Bounds,
    cache: Vec<Option<Arc<IndexedChunk>>>,
    grids: Grids,
    materials: &'a Materials,
}

impl<'a> TraceWindow<'a> {
    fn new(reader: &mut WorldReader<'a>, voxels: Bounds) -> Self {
        let chunks = voxels.blocks(CHUNK_SIZE as i32);
        let cache: Vec<_> = chunks.cells().map(|at| reader.indexed_chunk(at).cloned()).collect();
        let mut grids = Grids::new(chunks);
        for (position, indexed) in chunks.cells().zip(&cache) {
            if let Some(bits) =
                indexed.as_ref().map(|indexed| indexed.bits()).filter(|bits| bits.top > 0)
            {
                grids.add(position, &bits.filled, bits.glass.as_deref());
            }
        }
        Self { chunks, cache, grids, materials: &reader.job.lighting.materials }
    }

    /// The neighbours that the face behind the cell `open` is smoothed with, by the rule of the
    /// bake's finish pass.
    fn links(&self, open: Cell, facing: Facing) -> [Option<Cell>; 4] {
        let [n, u, v] = facing.axes();
        [(u, -1), (u, 1), (v, -1), (v, 1)].map(|(axis, along)| {
            let at = |along: i32, height: i32| {
                let mut cell = open;
                cell[axis] += along;
                cell[n] += (height - 1) * facing.normal()[n];
                cell
            };
            let is_opaque = |cell| self.grids.is_opaque(self.grids.filled.index(cell));
            let height = if is_opaque(at(along, 1)) {
                (!is_opaque(at(0, 2)) && !is_opaque(at(along, 2))).then_some(1)
            } else {
                [0, -1].into_iter().find(|&h| is_opaque(at(along, h)))
            };
            height.map(|height| at(along, height))
        })
    }
}

impl Medium for TraceWindow<'_> {
    fn grids(&self) -> &Grids {
        &self.grids
    }

    fn material_at(&self, voxel: Cell) -> &VoxelMaterial {
        let slot = self.chunks.index_of(chunk_of(voxel));
        let indexed = slot.and_then(|slot| self.cache[slot].as_ref());
        let id = indexed.map(|indexed| indexed.chunk().voxel(ChunkKey::containing(voxel).1));
        self.materials.get(id.unwrap_or_default())
    }
}

pub(super) fn trace(job: &RelightJob, batch: ReceiverBatch) -> TracedBatch {
    let (lighting, receivers) = (&job.lighting, &batch.receivers[..]);
    let (settings, origin) = (&lighting.settings, ChunkKey::fine(batch.chunk).origin());
    let reader = &mut WorldReader::new(job);

    // Make a window that holds every emitter within reach, so that no shadow ray leaves it.
    let cells = receivers.iter().map(|receiver| Bounds::of_cell(receiver.cell));
    let home = cells.fold(Bounds::default(), Bounds::union);
    let chunk = Bounds::of_cell(batch.chunk).scale(CHUNK_SIZE as i32);
    let near = reader.emitters(chunk.grow(settings.reach as i32));
    let around = home.grow(WINDOW).intersect(job.solid).union(home.grow(2));
    let voxels = near.iter().fold(around, |all, ((cell, _), _)| all.union(Bounds::of_cell(*cell)));
    let window = TraceWindow::new(reader, voxels);
    let inside = window.chunks.scale(CHUNK_SIZE as i32).intersect(job.solid);
    let (caster, grid) =
        (&mut RayCaster::new(&window, settings.instructions), &window.grids.filled);

    let near = near.iter().map(|&((cell, facing), id)| (cell, facing, lighting.materials.get(id)));
    // Shadow rays give the direct light of emitters.
    let emitters = Emitters::new(near, origin, settings.reach);
    let mut direct = vec![FaceLight::default(); receivers.len()];
    let groups = direct_light(caster, emitters, origin, receivers, settings).encode();
    for (group, values) in groups.iter().enumerate() {
        direct.iter_mut().zip(values).for_each(|(light, &value)| light.groups[group] = value);
    }

    // A ray towards the sun counts if it leaves the window, and then the world, unblocked.
    if let Some(sun) = lighting.sun {
        caster.cast(
            receivers,
            |receiver, rays, payloads| {
                let first = rays.len();
                receiver.aim_at_sun(sun.direction.map(|c| -c), grid.index(receiver.cell), rays);
                clip_to_bounds(inside, receiver.cell, rays, first);
                payloads.resize(rays.len(), ());
            },
            |number, ends, _| {
                let (mut sum, weight) = (rgb::BLACK, 1.0 / ends.hits.len() as f32);
                for ray in (0..ends.hits.len()).filter(|&ray| ends.hits[ray].cell().is_none()) {
                    if let (None, tint) = continue_ray(reader, receivers[number].cell, &ends, ray) {
                        rgb::add_scaled(&mut sum, tint, weight);
                    }
                }
                direct[number].sun = SunShare::new(sum);
            },
        );
    }

    // Cosine-weighted rays find the sky, and the faces that light will bounce from.
    let count = settings.bounce_rays as usize;
    let patterns = [count, count / 2].map(Hemisphere::new);
    let (mut numbers, mut keys, mut far) = (KeyInterner::default(), Vec::new(), Vec::new());
    let (mut sky, mut hits, mut ends_of) = (Vec::new(), Vec::new(), Vec::new());
    caster.cast(
        receivers,
        #[inline(always)]
        |receiver, rays, payloads| {
            let (first, pattern) = (rays.len(), &patterns[usize::from(receiver.is_probe)]);
            pattern.aim(receiver, grid.index(receiver.cell), rays);
            clip_to_bounds(inside, receiver.cell, rays, first);
            payloads.resize(rays.len(), ());
        },
        #[inline(always)]
        |number, ends, _| {
            let key = |cell: u32, flags: u32, tint: Rgb| {
                let tint = (tint != rgb::WHITE).then(|| bytemuck::cast(SunShare::new(tint)));
                u64::from(tint.unwrap_or(CLEAR) << 8 | flags) << 32 | u64::from(cell)
            };
            let mut open = rgb::BLACK;
            keys.clear();
            for (ray, &hit) in ends.hits.iter().enumerate() {
                if let Some(cell) = hit.cell() {
                    keys.push(key(cell, grid.facing(hit) as u32, ends.tint(ray)));
                    continue;
                }
                match continue_ray(reader, receivers[number].cell, &ends, ray) {
                    (Some((cell, facing)), tint) => {
                        keys.push(key(far.len() as u32, FAR | facing as u32, tint));
                        far.push(cell);
                    }
                    (None, tint) => rgb::add_scaled(&mut open, tint, 1.0),
                }
            }
            numbers.number(&keys, &mut hits);
            ends_of.push(hits.len() as u32);
            sky.push(rgb::scale(open, 1.0 / ends.hits.len() as f32));
        },
    );

    // Turn the keys back into faces of the world.
    let targets = numbers.keys().iter().map(|&key| {
        let (cell, tint_and_flags) = (key as u32, (key >> 32) as u32);
        let cell = if tint_and_flags & FAR == 0 { grid.cell(cell) } else { far[cell as usize] };
        let tint = (tint_and_flags >> 8 != CLEAR).then(|| bytemuck::cast(tint_and_flags >> 8));
        ((cell, Facing::ALL[tint_and_flags as usize & 7]), tint)
    });
    let targets: Vec<_> = targets.collect();
    // The step that adds these to the region runs on one thread. Looking up a sample of them here
    // builds their chunks' tables in parallel.
    for &((cell, facing), _) in targets.iter().step_by(16) {
        reader.face((cell, facing));
    }
    let faces = receivers.iter().take_while(|receiver| !receiver.is_probe);
    TracedBatch {
        links: faces.map(|face| window.links(face.cell, face.facing)).collect(),
        has_tints: targets.iter().any(|(_, tint)| tint.is_some()),
        batch,
        direct,
        sky,
        targets,
        hits,
        ends: ends_of,
    }
}

/// Follows a ray that left the window to its first opaque face, and returns that with the tint of
/// the whole ray.
fn continue_ray(
    reader: &mut WorldReader<'_>,
    start: Cell,
    ends: &RayEnds<'_>,
    ray: usize,
) -> (Option<VoxelFace>, Rgb) {
    let (mut tint, ray) = (ends.tint(ray), ends.ray(ray));
    let line = LongRay { start, origin: ray.origin, direction: ray.direction };
    let materials = &reader.job.lighting.materials;
    let mut last: Option<(Cell, MaterialId)> = None;
    // The ray starts again a little way back, where rounding cannot put it past a wall.
    let end = reader.walk(line, (ray.length - 2.0).max(0.0), |cell, glass, distance| {
        let Some(glass) = glass else {
            return true;
        };
        let touches = |from: Cell| three(|a| cell[a].abs_diff(from[a])).iter().sum::<u32>() == 1;
        let is_same_run = last.is_some_and(|(from, id)| id == glass && touches(from));
        if !is_same_run && distance > ray.length - 0.01 {
            tint = rgb::mul(tint, materials.get(glass).color);
        }
        last = Some((cell, glass));
        false
    });
    (end, tint)
}
