//! The whole world as rays see it.

use std::sync::{Arc, OnceLock};

use lodestone_formats::{
    BlobHash,
    chunk::{CHUNK_SIZE, voxel_index},
    world::{ChunkKey, MaterialId},
};

use super::{Block, Materials, block::row_bits, surface::Surface, task::Digest};
use crate::{
    Bounds,
    bounds::three,
    rgb::{self, Rgb},
    trace::{self, BitGrid, Hit, Ray},
};

/// One chunk of a scene.
pub(super) struct Site {
    pub(super) position: [i32; 3],
    pub(super) block: Block,
    pub(super) surface: Surface,
    /// A hash of all that a ray can learn of it. What is buried does not count.
    pub(super) appearance: BlobHash,
    has_glass: bool,
    /// Unpacked when a ray first meets its glass.
    cells: OnceLock<Vec<MaterialId>>,
}

impl Site {
    pub(super) fn new(
        position: [i32; 3],
        block: Block,
        surface: Surface,
        materials: &Materials,
    ) -> Self {
        let palette = block.chunk.palette();
        let has_glass = palette.iter().any(|&id| materials.is_glass(id));
        let mut appearance = Digest::new("appearance");
        appearance.add(&surface.hash());
        appearance.add_some(has_glass.then_some(block.hash));
        materials.digest_optics(palette, &mut appearance);
        Self {
            position,
            block,
            surface,
            appearance: appearance.finish(),
            has_glass,
            cells: OnceLock::new(),
        }
    }

    pub(super) fn origin(&self) -> [i32; 3] {
        ChunkKey::fine(self.position).origin()
    }
}

pub(super) struct Scene {
    /// A box of voxels with only sky outside it.
    pub(super) solid: Bounds,
    /// A box of chunks that holds every site. A chunk's *slot* is its index in this.
    pub(super) chunks: Bounds,
    pub(super) sites: Vec<Site>,
    pub(super) materials: Arc<Materials>,
    site_of_slot: Vec<Option<u32>>,
    /// Made on first use, since a bake that is answered from a cache traces nothing.
    grids: OnceLock<Grids>,
}

pub(super) struct Grids {
    /// Every cell that is not air.
    pub(super) filled: BitGrid,
    glass: Option<BitGrid>,
}

impl Grids {
    pub(super) fn has_glass(&self) -> bool {
        self.glass.is_some()
    }

    #[inline]
    pub(super) fn is_glass(&self, cell: u32) -> bool {
        self.glass.as_ref().is_some_and(|glass| glass.get(cell))
    }
}

impl Scene {
    pub(super) fn new(
        solid: Bounds,
        chunks: Bounds,
        sites: Vec<Site>,
        materials: Arc<Materials>,
    ) -> Self {
        let mut site_of_slot = vec![None; chunks.volume() as usize];
        for (index, site) in sites.iter().enumerate() {
            if let Some(slot) = chunks.index_of(site.position) {
                site_of_slot[slot] = Some(index as u32);
            }
        }
        Self {
            solid,
            chunks,
            sites,
            materials,
            site_of_slot,
            grids: OnceLock::new(),
        }
    }

    /// The slot of the chunk that holds a solid voxel.
    #[inline]
    pub(super) fn slot_of(&self, voxel: [i32; 3]) -> u32 {
        let slot = self.chunks.index_of(three(|axis| voxel[axis] >> 5));
        slot.expect("every solid voxel is in a chunk") as u32
    }

    /// The index in `sites` of the chunk in `slot`.
    pub(super) fn in_slot(&self, slot: usize) -> Option<usize> {
        Some((*self.site_of_slot.get(slot)?)? as usize)
    }

    /// The index in `sites` of the chunk at `position`.
    pub(super) fn find(&self, position: [i32; 3]) -> Option<usize> {
        self.in_slot(self.chunks.index_of(position)?)
    }

    /// The indices of the sites that lie within `distance` voxels of `site`, itself included.
    pub(super) fn near(&self, site: &Site, distance: i32) -> impl Iterator<Item = usize> {
        let size = CHUNK_SIZE as i32;
        let around = Bounds::of_cell(site.position).scale(size).grow(distance);
        (around.blocks(size).cells()).filter_map(|position| self.find(position))
    }

    /// A hash of how the chunks in `slots` look.
    pub(super) fn appearance(&self, slots: impl Iterator<Item = u32>) -> BlobHash {
        let mut digest = Digest::new("crossed");
        for slot in slots {
            let site = self.in_slot(slot as usize);
            digest.add_some(site.map(|site| self.sites[site].appearance));
        }
        digest.finish()
    }

    pub(super) fn grids(&self) -> &Grids {
        self.grids.get_or_init(|| {
            // Rays start one cell outside the chunks, and rounding may take them one further.
            let bounds = self.chunks.scale(CHUNK_SIZE as i32).grow(2);
            let has_glass = self.sites.iter().any(|site| site.has_glass);
            let mut filled = BitGrid::new(bounds);
            let mut glass = has_glass.then(|| BitGrid::new(bounds));
            for site in self.sites.iter().filter(|site| site.block.count > 0) {
                let [x, y, z] = site.origin();
                for (row, cells) in site.block.chunk.voxels().chunks(CHUNK_SIZE).enumerate() {
                    let first = [x, y + row as i32 % 32, z + row as i32 / 32];
                    filled.set_row(first, row_bits(cells, |id| id != MaterialId::AIR));
                    if let Some(glass) = glass.as_mut().filter(|_| site.has_glass) {
                        glass.set_row(first, row_bits(cells, |id| self.materials.is_glass(id)));
                    }
                }
            }
            Grids { filled, glass }
        })
    }

    /// Walks a ray to the first opaque cell. Each run of one glass filters it once.
    pub(super) fn through_glass(&self, ray: Ray) -> (Hit, Rgb) {
        let grids = self.grids();
        let (mut tint, mut inside) = (rgb::WHITE, MaterialId::AIR);
        let mut stops = |index: u32| {
            if !grids.is_glass(index) {
                inside = MaterialId::AIR;
                return grids.filled.get(index);
            }
            let material = self.material_at(grids.filled.cell(index));
            if material != inside {
                tint = rgb::mul(tint, self.materials.get(material).color);
                inside = material;
            }
            false
        };
        stops(ray.cell);
        let hit = trace::walk(&grids.filled, ray, stops);
        (hit, tint)
    }

    fn material_at(&self, voxel: [i32; 3]) -> MaterialId {
        let (key, cell) = ChunkKey::containing(voxel);
        self.find(key.position).map_or(MaterialId::AIR, |site| {
            let site = &self.sites[site];
            site.cells.get_or_init(|| site.block.chunk.voxels())[voxel_index(cell)]
        })
    }
}
