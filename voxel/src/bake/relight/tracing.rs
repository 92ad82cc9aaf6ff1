//! Traces the rays that a bake would send from a part of the region.
//!
//! The rays are traced together through a small grid of the chunks nearby, called the window. The
//! few that leave it go on one by one, so no ray is cut short and no grid of the whole world is
//! needed.

use std::sync::Arc;

use lodestone_formats::{
    chunk::{ByGroup, CHUNK_SIZE, Rgb9e5, SunShare},
    world::{ChunkKey, VoxelMaterial},
};
use lodestone_light::{
    Grids, Medium, MeshRays, Surroundings, VoxelFace, bounce,
    rays::{Emitters, RayCaster, Visibility, direct_light, sun_shares},
    rgb::{self, Rgb},
    trace::Ray,
};
use rustc_hash::FxHashMap;

use super::{
    Cell, IndexedChunk, RelightJob,
    meshes::MeshesAround,
    reader::{LongRay, WorldReader, chunk_of},
    region::Region,
};
use crate::Bounds;

/// The window reaches at least this many voxels past the receivers.
const WINDOW: i32 = 40;

/// What a part's rays found.
pub(super) struct TracedPart {
    pub(super) direct: ByGroup<Rgb9e5>,
    /// The light that meshes reflect, which no bounce changes.
    pub(super) from_meshes: ByGroup<Rgb9e5>,
    pub(super) sun: Vec<SunShare>,
    pub(super) visibility: Visibility<'static>,
    /// The chunk that each of its seen blocks is.
    pub(super) seen: Vec<Cell>,
    /// The sum, over its faces, of the mean albedo that each one sees.
    pub(super) albedo: Rgb,
}

pub(super) fn trace(region: &Region, part: usize) -> TracedPart {
    let (job, settings, part) = (&*region.job, &region.settings, &region.parts[part]);
    let (receivers, mut reader) = (&part.receivers[..], WorldReader::new(job));

    // Make a window that holds every emitter within reach, so that no shadow ray leaves it.
    let cells = receivers.iter().map(|receiver| Bounds::of_cell(receiver.cell));
    let home = cells.fold(Bounds::default(), Bounds::union);
    let (emitters, lamps) = emitters_near(&mut reader, part.chunk);
    let voxels = home.grow(WINDOW).intersect(job.solid).union(home.grow(2)).union(lamps);
    let chunks = voxels.blocks(CHUNK_SIZE as i32);
    let found = chunks.cells().filter_map(|at| Some((at, reader.indexed_chunk(at)?.clone())));
    let window = TraceWindow::of(job, chunks, found);
    let caster = &mut RayCaster::new(&window, settings.instructions);
    let meshes = job.lighting.meshes.as_ref().map(|meshes| meshes.around(receivers));
    let world =
        &mut EditedWorld { reader, blocks: Vec::new(), numbers: FxHashMap::default(), meshes };

    let mut direct = direct_light(caster, world, emitters, receivers, settings);
    let sun = job.lighting.sun.map(|sun| sun_shares(caster, world, receivers, sun.direction));
    let visibility = Visibility::trace(caster, world, receivers, settings.bounce_rays);
    let from_meshes = world.meshes.as_mut().map(|meshes| {
        meshes.add_direct(job, settings.shadow_rays / 2, &mut direct);
        meshes.reflected(settings.bounce_rays)
    });

    // A quarter of the faces is enough for the mean albedo.
    let sample = (0..part.faces.len()).map(|nth| [if nth % 4 == 0 { 4.0 } else { 0.0 }, 0.0]);
    let shares = bounce::scatter(&visibility, &sample.collect::<Vec<_>>());
    let (mut albedo, mut seen) = (rgb::BLACK, Vec::new());
    for (&[block, _], run) in visibility.seen.iter().zip(visibility.runs()) {
        let (position, indexed) = &world.blocks[block as usize];
        let materials = indexed.as_ref().map_or(&[][..], |indexed| &indexed.faces().materials);
        for (&face, share) in visibility.targets[run.clone()].iter().zip(&shares[run]) {
            let material = materials.get(face as usize).copied().unwrap_or_default();
            rgb::add_scaled(&mut albedo, job.lighting.materials.get(material).albedo(), share[0]);
        }
        seen.push(*position);
    }
    let sun = sun.unwrap_or_else(|| vec![SunShare::NONE; receivers.len()]);
    let (direct, from_meshes) = (direct.encode(), from_meshes.unwrap_or_default());
    TracedPart { direct, from_meshes, sun, visibility, seen, albedo }
}

/// The emitters within reach of a chunk, and a box of voxels that holds them.
pub(super) fn emitters_near(reader: &mut WorldReader<'_>, chunk: Cell) -> (Emitters, Bounds) {
    let (lighting, space) = (&reader.job.lighting, Bounds::of_cell(chunk).scale(CHUNK_SIZE as i32));
    let near = reader.emitters(space.grow(lighting.settings.reach as i32));
    let cells = near.iter().map(|&((cell, _), _)| Bounds::of_cell(cell));
    let faces = near.iter().map(|&((cell, facing), id)| (cell, facing, lighting.materials.get(id)));
    let emitters = Emitters::new(faces, space.min, lighting.settings.reach);
    (emitters, cells.fold(Bounds::default(), Bounds::union))
}

/// A box of chunks of the edited world.
pub(super) struct TraceWindow<'a> {
    job: &'a RelightJob,
    chunks: Bounds,
    cache: FxHashMap<Cell, Arc<IndexedChunk>>,
    grids: Grids,
}

impl<'a> TraceWindow<'a> {
    /// `found` has those of `chunks` that are not just air.
    pub(super) fn of(
        job: &'a RelightJob,
        chunks: Bounds,
        found: impl Iterator<Item = (Cell, Arc<IndexedChunk>)>,
    ) -> Self {
        let (mut grids, cache) = (Grids::new(chunks), FxHashMap::from_iter(found));
        for (&position, indexed) in cache.iter().filter(|(_, indexed)| indexed.bits().top > 0) {
            grids.add(position, &indexed.bits().filled, indexed.bits().glass.as_deref());
        }
        Self { job, chunks, cache, grids }
    }
}

impl Medium for TraceWindow<'_> {
    fn grids(&self) -> &Grids {
        &self.grids
    }

    fn bounds(&self) -> Bounds {
        self.chunks.scale(CHUNK_SIZE as i32).intersect(self.job.solid)
    }

    fn material_at(&self, voxel: Cell) -> &VoxelMaterial {
        let indexed = self.cache.get(&chunk_of(voxel));
        let id = indexed.map(|indexed| indexed.chunk().voxel(ChunkKey::containing(voxel).1));
        self.job.lighting.materials.get(id.unwrap_or_default())
    }
}

/// The whole world. Its blocks are the chunks, numbered as rays find them.
struct EditedWorld<'a> {
    reader: WorldReader<'a>,
    blocks: Vec<(Cell, Option<Arc<IndexedChunk>>)>,
    numbers: FxHashMap<Cell, u32>,
    meshes: Option<Box<dyn MeshesAround + 'a>>,
}

impl Surroundings for EditedWorld<'_> {
    fn follow(&mut self, start: Cell, ray: Ray, tint: Rgb) -> (Option<VoxelFace>, Rgb) {
        let line = LongRay { start, origin: ray.origin, direction: ray.direction };
        self.reader.pass_glass(line, ray.length..f32::MAX, tint)
    }

    #[inline(always)]
    fn meshes(&mut self) -> Option<&mut dyn MeshRays> {
        Some(self.meshes.as_deref_mut()?)
    }

    /// Rounding can make a ray find a face that does not exist, and that one is black.
    fn locate(&mut self, (voxel, facing): VoxelFace) -> [u32; 2] {
        let position = chunk_of(voxel);
        let block = *self.numbers.entry(position).or_insert_with(|| {
            self.blocks.push((position, self.reader.indexed_chunk(position).cloned()));
            self.blocks.len() as u32 - 1
        });
        let indexed = self.blocks[block as usize].1.as_ref();
        let face = indexed.and_then(|indexed| indexed.faces().index.find(voxel, facing));
        [block, face.unwrap_or(u32::MAX)]
    }
}
