//! Puts what rays hit on the GPU.
//!
//! `grid` holds the bits of the filled cells, and then those of the glass. `scene` holds:
//!
//! | Array | For each | Words |
//! |---|---|---|
//! | table | place of a chunk | where its record starts |
//! | records | chunk | its first node; where each of its layers starts; the glass in it |
//! | colors | material | its albedo or its tint |
//! | patterns | kind of receiver | its lattice of directions |
//! | surfaces | node | its material, above its facing |
//! | entries | node | an entry of its chunk's [`FaceIndex`] |

use bytemuck::{Pod, Zeroable, cast_slice};
use lodestone_formats::{
    chunk::{Chunk, Face},
    world::{LightGroup, MaterialId, Sun, VoxelMaterial},
};

use crate::{
    Bounds, FaceIndex, Medium, PackedLight, Settings,
    gpu::device::{Gpu, GpuError, row_of, tint_bits},
    rays::sampling::Hemisphere,
    rgb::Rgb,
};

/// What there is to light, and what lights it.
pub struct Scene<'a> {
    /// What rays hit.
    pub medium: &'a dyn Medium,
    /// A box of voxels with only sky outside it. It may be larger than the medium.
    pub world: Bounds,
    /// Every chunk of the medium.
    pub chunks: Vec<SceneChunk<'a>>,
    /// The materials of those.
    pub materials: &'a [VoxelMaterial],
    /// The sky's radiance.
    pub sky: Rgb,
    /// The sun, if there is one.
    pub sun: Option<Sun>,
    /// The effort.
    pub settings: Settings,
    /// The groups to solve: at least one, and no more than [`Scene::max_groups`].
    pub groups: Vec<LightGroup>,
}

/// One chunk of a [`Scene`].
pub struct SceneChunk<'a> {
    /// Where it is.
    pub position: [i32; 3],
    /// Its voxels.
    pub voxels: &'a Chunk,
    /// Its opaque faces.
    pub faces: &'a [Face],
    /// The material of each face.
    pub materials: &'a [MaterialId],
    /// The index of `faces`.
    pub index: &'a FaceIndex,
    /// In a relight, the light that its faces lend unless they are solved.
    pub old: Option<&'a PackedLight>,
}

/// The shaders' `Params`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    /// The columns or nodes to work on.
    pub first: u32,
    pub count: u32,
    /// The columns whose hits are bound.
    pub run_first: u32,
    pub run_len: u32,
    pub grid_min: [i32; 3],
    pub row_stride: u32,
    pub solid_min: [i32; 3],
    pub slab_stride: u32,
    pub solid_max: [i32; 3],
    /// Where the bits of glass start in `grid`, or 0 if there are none.
    pub glass: u32,
    pub chunk_min: [i32; 3],
    /// A bit for each facing in which the world goes on beyond the medium.
    pub open_sides: u32,
    pub chunk_count: [u32; 3],
    pub nodes: u32,
    pub sky: Rgb,
    pub sky_row: u32,
    pub sun_towards: [f32; 3],
    pub sun_row: u32,
    pub sun_color: Rgb,
    pub rows: u32,
    pub shadow_rays: u32,
    pub bounce_rays: u32,
    pub bounces: u32,
    pub reach: f32,
    /// Where these four arrays start in `scene`.
    pub colors: u32,
    pub surfaces: u32,
    pub entries: u32,
    pub patterns: u32,
    pub tint_bits: u32,
    /// Whether some faces are not solved, and lend their old light.
    pub is_partial: u32,
    /// The receivers of the slab, and how many of those are faces.
    pub columns: u32,
    pub faces: u32,
    /// How often this kernel has run on these columns before.
    pub lap: u32,
    /// Up to the alignment of a uniform's offset.
    pub padding: [u32; 15],
}

/// A scene on the GPU.
pub(super) struct LoadedScene {
    pub params: Params,
    pub chunks: Bounds,
    /// For each place in `chunks`, the nodes of its faces.
    pub nodes: Vec<std::ops::Range<u32>>,
    /// `grid`, `scene` and `old`.
    pub buffers: [wgpu::Buffer; 3],
}

impl Scene<'_> {
    /// How many groups `gpu` can solve together, on this many faces.
    pub fn max_groups(gpu: &Gpu, faces: usize) -> usize {
        // A group has a lane of the kernel `direct`.
        gpu.max_rows(faces + 2).min(32)
    }

    pub(super) fn load(&self, gpu: &Gpu) -> Result<LoadedScene, GpuError> {
        let grids = self.medium.grids();
        // Materials are numbered from 1, and 0 is the black of one that is unknown.
        let (mut numbers, mut colors) = (vec![0; 1 << 16], vec![[0.0; 3]]);
        for material in self.materials {
            numbers[usize::from(material.id.0)] = colors.len() as u32;
            colors.push(if material.glass { material.color } else { material.albedo() });
        }
        let number_of = |id: MaterialId| numbers[usize::from(id.0)];

        let places = grids.chunks.volume() as usize;
        let (mut records, mut nodes) = (vec![0; places], vec![0..0; places]);
        let mut surfaces = Vec::with_capacity(self.chunks.iter().map(|one| one.faces.len()).sum());
        for chunk in &self.chunks {
            let place = grids.chunks.index_of(chunk.position).expect("a chunk is in the medium");
            let first = surfaces.len() as u32;
            let faces = chunk.faces.iter().zip(chunk.materials);
            surfaces.extend(faces.map(|(face, &id)| number_of(id) << 3 | face.facing() as u32));
            (records[place], nodes[place]) = (records.len() as u32, first..surfaces.len() as u32);
            records.push(first);
            records.extend(chunk.index.starts);
            self.push_glass(chunk.voxels, number_of, &mut records);
        }
        let rays = self.settings.bounce_rays as usize;
        let patterns = [rays, rays / 2].map(|count| Hemisphere::new(count).words()).concat();
        let mut arrays = vec![&records[..], cast_slice(&colors), &patterns, &surfaces];
        let [colors, patterns, surfaces_at, entries] =
            [1, 2, 3, 4].map(|end| arrays[..end].iter().map(|array| array.len() as u32).sum());
        arrays.extend(self.chunks.iter().map(|chunk| &chunk.index.entries[..]));

        let filled = grids.filled.words();
        let glass = grids.glass.as_ref().map_or(&[][..], |glass| glass.words());
        let buffers =
            [gpu.upload(0, &[filled, glass])?, gpu.upload(0, &arrays)?, self.upload_old(gpu)?];
        let (solid, settings, [_, row, slab]) =
            (self.medium.bounds(), self.settings, grids.filled.strides());
        let open_sides = (0..3).map(|axis| {
            let [high, low] =
                [solid.max[axis] < self.world.max[axis], solid.min[axis] > self.world.min[axis]];
            (u32::from(high) | u32::from(low) << 1) << (2 * axis)
        });
        let params = Params {
            grid_min: grids.filled.cell(0),
            row_stride: row as u32,
            solid_min: solid.min,
            slab_stride: slab as u32,
            solid_max: solid.max,
            glass: if glass.is_empty() { 0 } else { filled.len() as u32 },
            chunk_min: grids.chunks.min,
            open_sides: open_sides.sum(),
            chunk_count: grids.chunks.size(),
            nodes: surfaces.len() as u32,
            sky: self.sky,
            sky_row: row_of(&self.groups, LightGroup::SKY),
            sun_towards: self.sun.map_or([0.0; 3], |sun| sun.direction.map(|c| -c)),
            sun_row: row_of(&self.groups, LightGroup::SUN),
            sun_color: self.sun.map_or([0.0; 3], |sun| sun.color),
            rows: self.groups.len() as u32,
            shadow_rays: settings.shadow_rays,
            bounce_rays: settings.bounce_rays,
            bounces: settings.bounces,
            reach: settings.reach as f32,
            colors,
            surfaces: surfaces_at,
            entries,
            patterns,
            tint_bits: tint_bits(surfaces.len() as u32 + 2),
            is_partial: self.chunks.iter().any(|chunk| chunk.old.is_some()).into(),
            ..Params::default()
        };
        Ok(LoadedScene { params, chunks: grids.chunks, nodes, buffers })
    }

    /// Appends which glass each of a chunk's cells is: a count of planes of bits, those planes, and
    /// the materials that they number. With one kind of glass there is no plane.
    fn push_glass(
        &self,
        voxels: &Chunk,
        number_of: impl Fn(MaterialId) -> u32,
        words: &mut Vec<u32>,
    ) {
        let material = |id| self.materials.get((number_of(id) as usize).checked_sub(1)?);
        let palette = voxels.palette().iter().copied();
        let kinds: Vec<_> =
            palette.filter(|&id| material(id).is_some_and(|one| one.glass)).collect();
        let planes = kinds.len().next_power_of_two().ilog2();
        words.push(planes);
        for plane in 0..planes {
            let is_set = |id| kinds.binary_search(&id).is_ok_and(|nth| nth >> plane & 1 != 0);
            words.extend(*voxels.rows(is_set));
        }
        words.extend(kinds.iter().map(|&id| number_of(id)));
    }

    /// The old light of every node, one group after another, and then the sun's share.
    fn upload_old(&self, gpu: &Gpu) -> Result<wgpu::Buffer, GpuError> {
        let black = vec![0; self.chunks.iter().map(|one| one.faces.len()).max().unwrap_or(0)];
        let lit = || self.chunks.iter().filter_map(|chunk| Some((chunk.old?, chunk.faces.len())));
        let mut pieces = Vec::new();
        for &group in &self.groups {
            pieces.extend(
                lit().map(|(old, len)| {
                    old.groups[group].get(..len).map_or(&black[..len], cast_slice)
                }),
            );
        }
        pieces.extend(lit().map(|(old, len)| cast_slice::<_, u32>(&old.sun[..len])));
        gpu.upload(0, &pieces)
    }
}
