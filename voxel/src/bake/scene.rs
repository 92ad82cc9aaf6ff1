//! The whole world as rays see it.

use std::sync::{Arc, OnceLock};

use lodestone_formats::{
    BlobHash,
    chunk::{CHUNK_SIZE, Facing, voxel_index},
    world::{ChunkKey, MaterialId, VoxelMaterial},
};

use super::{
    Block, Materials,
    grids::{Grids, Medium},
    sections,
    surface::Surface,
    task::Digest,
};
use crate::{Bounds, bounds::three};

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

    /// The emissive faces of the sites within `distance` of `site`, by their voxels.
    pub(super) fn emitters_near(
        &self,
        site: &Site,
        distance: i32,
    ) -> impl Iterator<Item = ([i32; 3], Facing, &VoxelMaterial)> {
        self.near(site, distance).flat_map(move |other| {
            let (origin, surface) = (self.sites[other].origin(), &self.sites[other].surface);
            surface.emitters().iter().map(move |&index| {
                let face = surface.faces()[index as usize];
                let material = self.materials.get(surface.materials()[index as usize]);
                (
                    three(|a| origin[a] + face.cell()[a]),
                    face.facing(),
                    material,
                )
            })
        })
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

    /// Whether the chunks that an earlier pass's rays crossed still look the same. Its output starts
    /// with their appearance and their slots.
    pub(super) fn looks_as_in(&self, earlier: &[u8]) -> bool {
        let slots = sections::array(earlier, 1).chunks_exact(4);
        let now = self.appearance(slots.map(bytemuck::pod_read_unaligned));
        sections::array(earlier, 0) == now.as_bytes()
    }
}

impl Medium for Scene {
    fn grids(&self) -> &Grids {
        self.grids.get_or_init(|| {
            let mut grids = Grids::new(self.chunks);
            for site in self.sites.iter().filter(|site| site.block.count > 0) {
                let chunk = &site.block.chunk;
                let glass = (site.has_glass).then(|| chunk.rows(|id| self.materials.is_glass(id)));
                let filled = chunk.rows(|id| id != MaterialId::AIR);
                grids.add(site.position, &filled, glass.as_deref());
            }
            grids
        })
    }

    fn material_at(&self, voxel: [i32; 3]) -> &VoxelMaterial {
        let (key, cell) = ChunkKey::containing(voxel);
        let id = self.find(key.position).map_or(MaterialId::AIR, |site| {
            let site = &self.sites[site];
            site.cells.get_or_init(|| site.block.chunk.voxels())[voxel_index(cell)]
        });
        self.materials.get(id)
    }
}
