//! The rays of some receivers in one chunk: those that a bake would send.
//!
//! They are traced together through a small grid of the chunks nearby. The few that leave it go on
//! one by one, so no ray is cut short and no grid of the whole world is needed.

use std::sync::Arc;

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Facing, SunShare},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};

use super::{
    Cell, Job, Piece,
    piece::Light,
    reader::{Line, Reader, Side, chunk_of},
};
use crate::{
    Bounds,
    bake::{
        Materials,
        direct::direct_light,
        emitters::Emitters,
        grids::{Grids, Medium},
        numbering::Numbering,
        receiver::{Caster, Ends, Receiver, run_to_sky},
        sampling::Hemisphere,
        traced::CLEAR,
    },
    bounds::three,
    rgb::{self, Rgb},
};

/// The grid reaches at least this many voxels past the receivers.
const WINDOW: i32 = 40;

/// In a target's key, marks a cell that is a place in the list of far ones.
const FAR: u32 = 8;

/// Receivers of one chunk, with their numbers in it.
pub(super) struct Batch {
    pub(super) chunk: Cell,
    pub(super) receivers: Vec<Receiver>,
    pub(super) numbers: Vec<u32>,
}

/// What a batch's rays found.
pub(super) struct Traced {
    pub(super) batch: Batch,
    pub(super) direct: Vec<Light>,
    pub(super) sky: Vec<Rgb>,
    /// The faces that were hit, with the tint of the glass before them.
    pub(super) targets: Vec<(Side, Option<SunShare>)>,
    pub(super) has_tints: bool,
    /// The targets that each receiver's rays hit, end to end, and where each receiver's end.
    pub(super) hits: Vec<u32>,
    pub(super) ends: Vec<u32>,
    /// The voxels whose faces each face is smoothed with.
    pub(super) links: Vec<[Option<Cell>; 4]>,
}

struct Window<'a> {
    chunks: Bounds,
    pieces: Vec<Option<Arc<Piece>>>,
    grids: Grids,
    materials: &'a Materials,
}

impl<'a> Window<'a> {
    fn new(reader: &mut Reader<'a>, voxels: Bounds) -> Self {
        let chunks = voxels.blocks(CHUNK_SIZE as i32);
        let pieces: Vec<_> = chunks.cells().map(|at| reader.piece(at).cloned()).collect();
        let mut grids = Grids::new(chunks);
        for (position, piece) in chunks.cells().zip(&pieces) {
            if let Some(bits) = piece.as_ref().map(|it| it.bits()).filter(|it| it.top > 0) {
                grids.add(position, &bits.filled, bits.glass.as_deref());
            }
        }
        Self {
            chunks,
            pieces,
            grids,
            materials: &reader.job.lighting.materials,
        }
    }

    /// The neighbours of the face before `open`, by the rule of a bake's smoothing.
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
            let height = match is_opaque(at(along, 1)) {
                true => (!is_opaque(at(0, 2)) && !is_opaque(at(along, 2))).then_some(1),
                false => [0, -1].into_iter().find(|&h| is_opaque(at(along, h))),
            };
            height.map(|height| at(along, height))
        })
    }
}

impl Medium for Window<'_> {
    fn grids(&self) -> &Grids {
        &self.grids
    }

    fn material_at(&self, voxel: Cell) -> &VoxelMaterial {
        let slot = self.chunks.index_of(chunk_of(voxel));
        let piece = slot.and_then(|slot| self.pieces[slot].as_ref());
        let id = piece.map(|piece| piece.chunk().voxel(ChunkKey::containing(voxel).1));
        self.materials.get(id.unwrap_or_default())
    }
}

pub(super) fn trace(job: &Job, batch: Batch) -> Traced {
    let (lighting, receivers) = (&job.lighting, &batch.receivers[..]);
    let (settings, origin) = (&lighting.settings, ChunkKey::fine(batch.chunk).origin());
    let reader = &mut Reader::new(job);

    // Shadow rays stay in the window: it holds every emitter within reach of a receiver.
    let cells = receivers.iter().map(|it| Bounds::of_cell(it.cell));
    let home = cells.fold(Bounds::default(), Bounds::union);
    let chunk = Bounds::of_cell(batch.chunk).scale(CHUNK_SIZE as i32);
    let near = reader.emitters(chunk.grow(settings.reach as i32));
    let around = home.grow(WINDOW).intersect(job.solid).union(home.grow(2));
    let voxels = (near.iter()).fold(around, |all, ((cell, _), _)| {
        all.union(Bounds::of_cell(*cell))
    });
    let window = Window::new(reader, voxels);
    let inside = window.chunks.scale(CHUNK_SIZE as i32).intersect(job.solid);
    let (caster, grid) = (
        &mut Caster::new(&window, settings.instructions),
        &window.grids.filled,
    );

    let near =
        (near.iter()).map(|&((cell, facing), id)| (cell, facing, lighting.materials.get(id)));
    let emitters = Emitters::new(near, origin, settings.reach);
    let mut direct = vec![Light::default(); receivers.len()];
    let groups = direct_light(caster, emitters, origin, receivers, settings).encode();
    for (group, values) in groups.iter().enumerate() {
        (direct.iter_mut().zip(values)).for_each(|(light, &value)| light.groups[group] = value);
    }

    if let Some(sun) = lighting.sun {
        caster.cast(
            receivers,
            |receiver, rays, notes| {
                let first = rays.len();
                receiver.aim_at_sun(sun.direction.map(|c| -c), grid.index(receiver.cell), rays);
                run_to_sky(inside, receiver.cell, rays, first);
                notes.resize(rays.len(), ());
            },
            |number, ends, _| {
                let (mut sum, weight) = (rgb::BLACK, 1.0 / ends.hits.len() as f32);
                for ray in (0..ends.hits.len()).filter(|&ray| ends.hits[ray].cell().is_none()) {
                    if let (None, tint) = go_on(reader, receivers[number].cell, &ends, ray) {
                        rgb::add_scaled(&mut sum, tint, weight);
                    }
                }
                direct[number].sun = SunShare::new(sum);
            },
        );
    }

    let count = settings.bounce_rays as usize;
    let patterns = [count, count / 2].map(Hemisphere::new);
    let (mut numbers, mut keys, mut far) = (Numbering::default(), Vec::new(), Vec::new());
    let (mut sky, mut hits, mut ends_of) = (Vec::new(), Vec::new(), Vec::new());
    caster.cast(
        receivers,
        #[inline(always)]
        |receiver, rays, notes| {
            let (first, pattern) = (rays.len(), &patterns[usize::from(receiver.is_probe)]);
            pattern.aim(receiver, grid.index(receiver.cell), rays);
            run_to_sky(inside, receiver.cell, rays, first);
            notes.resize(rays.len(), ());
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
                match go_on(reader, receivers[number].cell, &ends, ray) {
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

    let targets = numbers.keys().iter().map(|&key| {
        let (cell, look) = (key as u32, (key >> 32) as u32);
        let cell = if look & FAR == 0 {
            grid.cell(cell)
        } else {
            far[cell as usize]
        };
        let tint = (look >> 8 != CLEAR).then(|| bytemuck::cast(look >> 8));
        ((cell, Facing::ALL[look as usize & 7]), tint)
    });
    let targets: Vec<_> = targets.collect();
    // The step that takes these up runs on one thread, so its tables are made here.
    for &((cell, facing), _) in targets.iter().step_by(16) {
        reader.face((cell, facing));
    }
    let faces = receivers.iter().take_while(|receiver| !receiver.is_probe);
    Traced {
        links: faces.map(|it| window.links(it.cell, it.facing)).collect(),
        has_tints: targets.iter().any(|(_, tint)| tint.is_some()),
        batch,
        direct,
        sky,
        targets,
        hits,
        ends: ends_of,
    }
}

/// Follows a ray that left the window to its first opaque face, and gives its whole tint.
fn go_on(reader: &mut Reader<'_>, start: Cell, ends: &Ends<'_>, ray: usize) -> (Option<Side>, Rgb) {
    let (mut tint, ray) = (ends.tint(ray), ends.ray(ray));
    let line = Line {
        start,
        origin: ray.origin,
        direction: ray.direction,
    };
    let materials = &reader.job.lighting.materials;
    let mut last: Option<(Cell, MaterialId)> = None;
    // It starts again a little way back, where rounding cannot put it past a wall.
    let end = reader.walk(
        line,
        (ray.length - 2.0).max(0.0),
        |cell, glass, distance| {
            let Some(glass) = glass else {
                return true;
            };
            let touches =
                |from: Cell| three(|a| cell[a].abs_diff(from[a])).iter().sum::<u32>() == 1;
            let is_same_run = last.is_some_and(|(from, id)| id == glass && touches(from));
            if !is_same_run && distance > ray.length - 0.01 {
                tint = rgb::mul(tint, materials.get(glass).color);
            }
            last = Some((cell, glass));
            false
        },
    );
    (end, tint)
}
