//! A voxel world: its materials, its sky and sun, and the list of its chunks.
//!
//! The world's blob is only a descriptor. Each [chunk](crate::chunk) is an asset of its own, on a
//! streamed edge of the world.

use rkyv::{Archive, Deserialize, Serialize};

pub use crate::chunk::{Gains, LightGroup, MaterialId};
use crate::{
    AssetId, Blob, BlobWriter, Descriptor, FormatError, Kind, Section,
    chunk::{CHUNK_SIZE, Chunk},
    error::ensure_of,
};

/// No voxel lies further than this from the origin along an axis.
pub const MAX_COORDINATE: i32 = 1 << 20;

/// The coarsest level that a chunk may have.
pub const MAX_LEVEL: u8 = 8;

/// The look of one kind of voxel.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VoxelMaterial {
    /// The value that voxels and quads hold. Never [`MaterialId::AIR`].
    pub id: MaterialId,
    /// The author's name for it.
    pub name: String,
    /// Linear albedo; for glass, the share of light that passes.
    pub color: [f32; 3],
    /// Emitted radiance at a gain of 1.
    pub emit: [f32; 3],
    /// The group whose gain scales `emit`; `None` if nothing is emitted.
    pub group: Option<LightGroup>,
    /// Whether it filters light instead of stopping it.
    pub glass: bool,
    /// Colour textures for the top, the sides and the bottom. They multiply `color`, and repeat
    /// once a voxel.
    pub textures: [Option<AssetId>; 3],
    /// The mean colour of the textures; white if there are none.
    pub texture_mean: [f32; 3],
}

impl VoxelMaterial {
    /// An opaque material that emits nothing.
    pub fn matte(id: MaterialId, name: impl Into<String>, color: [f32; 3]) -> Self {
        Self {
            id,
            name: name.into(),
            color,
            emit: [0.0; 3],
            group: None,
            glass: false,
            textures: [None; 3],
            texture_mean: [1.0; 3],
        }
    }

    /// This material, emitting `radiance` under the gain of `group`.
    pub fn emitting(self, radiance: [f32; 3], group: LightGroup) -> Self {
        Self { emit: radiance, group: Some(group), ..self }
    }

    /// The share of light that bounces off it.
    #[inline]
    pub fn albedo(&self) -> [f32; 3] {
        std::array::from_fn(|channel| self.color[channel] * self.texture_mean[channel])
    }
}

impl Gains {
    /// The radiance that `material` emits under these gains.
    pub fn emit(&self, material: &VoxelMaterial) -> [f32; 3] {
        let gain = material.group.map_or(1.0, |group| self.get(group));
        material.emit.map(|channel| channel * gain)
    }
}

/// A distant light.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Sun {
    /// The way that light travels; of unit length.
    pub direction: [f32; 3],
    /// Irradiance on a surface that faces it.
    pub color: [f32; 3],
}

/// The effort that a world's light was baked with. Edits are lit with the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Effort {
    /// Rays from each face to emitters.
    pub shadow_rays: u32,
    /// Rays from each face for the sky and for bounces.
    pub bounce_rays: u32,
    /// How many times light is reflected.
    pub bounces: u32,
    /// How many times the indirect light is blurred.
    pub smoothing: u32,
    /// How far an emitter's direct light goes, in voxels.
    pub reach: u32,
}

/// Which chunk: its level of detail and its place in that level's grid.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Archive,
    Serialize,
    Deserialize,
)]
pub struct ChunkKey {
    /// 0 is full detail. A cell of level `n` is 2ⁿ voxels wide.
    pub level: u8,
    /// Counted in chunks of this level.
    pub position: [i32; 3],
}

impl ChunkKey {
    /// The full-detail chunk at `position`.
    pub fn fine(position: [i32; 3]) -> Self {
        Self { level: 0, position }
    }

    /// The full-detail chunk that holds a voxel, and the voxel's place in it.
    #[inline]
    pub fn containing([x, y, z]: [i32; 3]) -> (Self, [u32; 3]) {
        let cell = [x as u32 & 31, y as u32 & 31, z as u32 & 31];
        (Self::fine([x >> 5, y >> 5, z >> 5]), cell)
    }

    /// The width of one cell, in voxels.
    pub fn cell_size(self) -> i32 {
        1 << self.level
    }

    /// The lowest corner, in voxels.
    pub fn origin(self) -> [i32; 3] {
        self.position.map(|c| c * CHUNK_SIZE as i32 * self.cell_size())
    }

    /// The chunk of the next coarser level that covers this one.
    pub fn parent(self) -> Self {
        Self { level: self.level + 1, position: self.position.map(|c| c >> 1) }
    }

    /// The eight chunks that a coarse one covers; X changes fastest.
    #[doc(hidden)]
    pub fn children(self) -> [Self; 8] {
        std::array::from_fn(|child| Self {
            level: self.level - 1,
            position: [0, 1, 2].map(|axis| 2 * self.position[axis] + (child as i32 >> axis & 1)),
        })
    }
}

/// What is known of a chunk before it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunkEntry {
    /// Where it is.
    pub key: ChunkKey,
    /// Its asset.
    pub id: AssetId,
    /// Cells that are not air. A chunk with none holds only ambient cubes.
    pub voxels: u32,
    /// Opaque and glass quads. A chunk with none needs loading only for queries.
    pub quads: u32,
    /// The size of its quads and its corner light on the GPU.
    pub gpu_bytes: u32,
    /// The size of its blob.
    pub blob_bytes: u32,
}

impl ChunkEntry {
    /// The entry of `chunk`, which is stored as the asset `id` and has `voxels` cells that are not air.
    pub fn new(key: ChunkKey, id: AssetId, chunk: &Chunk, voxels: u32) -> Self {
        Self {
            key,
            id,
            voxels,
            quads: chunk.quads().len() as u32,
            gpu_bytes: chunk.gpu_bytes() as u32,
            blob_bytes: chunk.blob().bytes().len() as u32,
        }
    }
}

/// A cooked world.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct World {
    /// A voxel's width in metres.
    pub voxel_size: f32,
    /// The lowest corner of the solid extent, in voxels.
    pub min: [i32; 3],
    /// The exclusive highest corner of the solid extent; equal to `min` in an empty world.
    pub max: [i32; 3],
    /// The sky's radiance, the same in every direction.
    pub sky: [f32; 3],
    /// The sun, if there is one.
    pub sun: Option<Sun>,
    /// How its light was baked. Any numbers are valid: whoever uses them clamps them.
    pub effort: Effort,
    /// Sorted by id. Ids are sparse.
    pub materials: Vec<VoxelMaterial>,
    /// Sorted by key. A place with no entry is air.
    pub chunks: Vec<ChunkEntry>,
    /// In a world that was lit together with a scene, the names and groups of that scene's lamps and emissive
    /// materials. They are stored in a section, which [`World::to_blob`] writes.
    #[rkyv(with = rkyv::with::Skip)]
    pub scene_lights: Vec<(String, LightGroup)>,
}

/// Holds [`World::scene_lights`].
#[derive(Archive, Serialize, Deserialize)]
struct SceneLights(Vec<(String, LightGroup)>);

impl Section for SceneLights {
    const TAG: [u8; 4] = *b"lits";
}

impl Descriptor for World {
    const KIND: Kind = Kind::WORLD;
    const VERSION: u32 = 2;
}

impl World {
    /// An empty world of one-metre voxels, with a black sky and no sun.
    pub fn new(materials: Vec<VoxelMaterial>, effort: Effort) -> Self {
        Self {
            voxel_size: 1.0,
            min: [0; 3],
            max: [0; 3],
            sky: [0.0; 3],
            sun: None,
            effort,
            materials,
            chunks: Vec::new(),
            scene_lights: Vec::new(),
        }
    }

    /// The world in `blob`, checked with [`World::validate`].
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let mut world = blob.deserialize()?;
        world.scene_lights = blob.section()?.map_or_else(Vec::new, |SceneLights(all)| all);
        world.validate()?;
        Ok(world)
    }

    /// The whole blob, with its sections.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let mut writer = BlobWriter::new();
        if !self.scene_lights.is_empty() {
            writer.add_section(&SceneLights(self.scene_lights.clone()))?;
        }
        writer.finish(self)
    }

    /// Checks that numbers are finite and in range, and that the lists are sorted.
    pub fn validate(&self) -> Result<(), FormatError> {
        let check = ensure_of("a world");
        let is_light = |color: &[f32; 3]| color.iter().all(|c| c.is_finite() && *c >= 0.0);
        check(
            self.voxel_size.is_finite() && self.voxel_size > 0.0,
            "voxel size is not a positive number",
        )?;
        let in_range = |min: i32, max: i32| -MAX_COORDINATE <= min && max <= MAX_COORDINATE;
        check(
            (0..3).all(|a| self.min[a] <= self.max[a] && in_range(self.min[a], self.max[a])),
            "extent is out of range",
        )?;
        let is_sun = |sun: Sun| {
            let length: f32 = sun.direction.iter().map(|c| c * c).sum();
            is_light(&sun.color) && (length - 1.0).abs() < 0.01
        };
        check(is_light(&self.sky) && self.sun.is_none_or(is_sun), "sky or sun is invalid")?;
        check(self.scene_lights.iter().all(|(_, group)| group.is_valid()), "lights are invalid")?;
        let is_material = |material: &VoxelMaterial| {
            material.id != MaterialId::AIR
                && is_light(&material.color)
                && is_light(&material.emit)
                && is_light(&material.texture_mean)
                && material.group.is_none_or(LightGroup::is_valid)
        };
        check(
            self.materials.iter().all(is_material)
                && self.materials.is_sorted_by(|a, b| a.id < b.id),
            "materials are invalid",
        )?;
        let is_placed = |ChunkEntry { key, .. }: &ChunkEntry| {
            let limit = |level| ((MAX_COORDINATE / CHUNK_SIZE as i32) >> level) as u32 + 1;
            key.level <= MAX_LEVEL
                && key.position.iter().all(|c| c.unsigned_abs() <= limit(key.level))
        };
        check(
            self.chunks.iter().all(is_placed) && self.chunks.is_sorted_by(|a, b| a.key < b.key),
            "chunks are out of range or out of order",
        )
    }

    /// The material with this id; `None` for air or an unknown id.
    pub fn material(&self, id: MaterialId) -> Option<&VoxelMaterial> {
        let found = self.materials.binary_search_by_key(&id, |m| m.id);
        found.ok().map(|index| &self.materials[index])
    }

    /// The material with this name.
    pub fn material_named(&self, name: &str) -> Option<&VoxelMaterial> {
        self.materials.iter().find(|m| m.name == name)
    }

    /// The entry of the chunk at `key`, if the world has one there.
    pub fn chunk(&self, key: ChunkKey) -> Option<&ChunkEntry> {
        let found = self.chunks.binary_search_by_key(&key, |entry| entry.key);
        found.ok().map(|index| &self.chunks[index])
    }

    /// How many voxels are not air.
    pub fn voxels(&self) -> u64 {
        let fine = self.chunks.iter().filter(|entry| entry.key.level == 0);
        fine.map(|entry| u64::from(entry.voxels)).sum()
    }
}
