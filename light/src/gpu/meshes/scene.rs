//! Puts a level on the GPU: its [`Trees`], and one array of words for all else. The shaders name the
//! words of each kind of thing.

use std::{collections::HashMap, sync::Arc};

use bytemuck::{Pod, Zeroable, cast_slice};
use glam::Vec3;
use lodestone_formats::{texture::Wrap, world::LightGroup};

use super::trees::Trees;
use crate::{
    gpu::device::{Gpu, GpuError, row_of, tint_bits},
    mesh::{Effort, Instance, Lamp, LampShape, Level, Material, Opacity, Texture, TextureMap},
    rays::sampling::Hemisphere,
    rgb::{self, Rgb},
};

/// The shaders' `Params`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    /// The columns or targets to work on.
    pub first: u32,
    pub count: u32,
    /// The columns whose hits and samples are bound.
    pub run_first: u32,
    pub run_len: u32,
    pub sun_towards: Vec3,
    pub sun_row: u32,
    pub sun_color: Rgb,
    pub sky_row: u32,
    pub rows: u32,
    pub tint_bits: u32,
    /// These two are records, and the other arrays start at words.
    pub root: u32,
    pub clusters: u32,
    pub instances: u32,
    pub pieces: u32,
    pub piece_count: u32,
    pub lamps: u32,
    pub bright: u32,
    pub bright_count: u32,
    pub has_sky_map: u32,
    pub pattern: u32,
    pub bounce_rays: u32,
    pub shadow_rays: u32,
    /// The points of the slab, or in smoothing those of the level.
    pub columns: u32,
    /// How many of the rays over the hemisphere are in `hits`.
    pub rays: u32,
    /// Where a point's shadow rays end: to lamps, to triangles, to the sky and to the sun.
    pub shadow_ends: [u32; 4],
    /// The row or the step of smoothing, and the share of the variance that this step removes.
    pub lap: u32,
    pub removed: f32,
    /// How far rays look for glows, or 0 for the kernels that do not.
    pub glow_reach: f32,
    pub padding: [u32; 29],
}

/// Returns the buffers of records and of words, for a solve of `groups`.
pub(super) fn load(
    gpu: &Gpu,
    level: &Level,
    effort: &Effort,
    groups: &[LightGroup],
) -> Result<(Params, [wgpu::Buffer; 2]), GpuError> {
    let (mut words, trees) =
        (SceneWords { words: vec![0], groups, textures: HashMap::new() }, Trees::new(level));
    let (mut meshes, mut materials, mut instances) = (HashMap::new(), HashMap::new(), Vec::new());
    for placed in &level.instances {
        let (instance, has_colors) = (&placed.instance, placed.emits || !placed.is_opaque);
        let mesh = meshes.entry((Arc::as_ptr(&instance.mesh), has_colors));
        let own = materials.entry(Arc::as_ptr(&instance.materials));
        instances.push([
            *mesh.or_insert_with(|| words.add_mesh(instance, has_colors)),
            *own.or_insert_with(|| words.add_materials(&instance.materials)),
            placed.first_target,
            instance.has_backs.into(),
            placed.emits.into(),
            instance.casts_shadow.into(),
            placed.gap.to_bits(),
        ]);
    }
    let pieces = words.end();
    for piece in &level.emitters.pieces {
        words.add(&piece.corners);
        words.add(&piece.weights);
        words.add(&[piece.normal]);
        words.add(&[piece.area.to_bits(), piece.instance, piece.triangle]);
    }
    let (lights, lamps) = (&level.lights, words.end());
    lights.lamps.iter().for_each(|lamp| words.add_lamp(lamp));

    let params = Params {
        sun_towards: level.towards_sun().unwrap_or_default(),
        sun_row: row_of(groups, LightGroup::SUN),
        sun_color: lights.sun.map_or(rgb::BLACK, |sun| sun.color),
        sky_row: row_of(groups, LightGroup::SKY),
        rows: groups.len() as u32,
        tint_bits: tint_bits(level.target_count),
        root: trees.root,
        clusters: trees.clusters,
        instances: words.add(&instances),
        pieces,
        piece_count: level.emitters.pieces.len() as u32,
        lamps,
        bright: words.add(&lights.sky.bright),
        bright_count: lights.sky.bright.len() as u32,
        has_sky_map: (lights.sky.cells.len() > 1).into(),
        pattern: words.add(&Hemisphere::new(effort.bounce_rays as usize).words()),
        bounce_rays: effort.bounce_rays,
        shadow_rays: effort.shadow_rays,
        ..Params::default()
    };
    Ok((params, [gpu.upload(0, &[cast_slice(&trees.records)])?, gpu.upload(0, &[&words.words])?]))
}

/// The array of words. Each method that adds something returns where that starts.
struct SceneWords<'a> {
    words: Vec<u32>,
    groups: &'a [LightGroup],
    textures: HashMap<*const Texture, u32>,
}

impl SceneWords<'_> {
    fn end(&self) -> u32 {
        self.words.len() as u32
    }

    /// An empty array starts at 0.
    fn add<T: Pod>(&mut self, items: &[T]) -> u32 {
        let (start, bytes) = (self.end(), cast_slice::<_, u8>(items));
        self.words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
        if items.is_empty() { 0 } else { start }
    }

    /// Rays read the colours and the UVs only of what emits or is not opaque.
    fn add_mesh(&mut self, instance: &Instance, has_colors: bool) -> u32 {
        let geometry = &instance.mesh.geometry;
        let (lightmap, [first_uvs, second_uvs]) = (&geometry.lightmap, &geometry.uvs);
        let mesh = [
            self.add(&geometry.triangles),
            self.add(&geometry.slots),
            self.add(if has_colors { &geometry.colors[..] } else { &[] }),
            self.add(if has_colors { &first_uvs[..] } else { &[] }),
            self.add(if has_colors { &second_uvs[..] } else { &[] }),
            self.add(&lightmap.uvs),
            self.add(&lightmap.numbers),
            lightmap.size[0],
            lightmap.size[1],
            lightmap.texels.len() as u32,
        ];
        self.add(&mesh)
    }

    fn add_materials(&mut self, materials: &[Material]) -> u32 {
        let mut all = Vec::new();
        for material in materials {
            let (opacity, cutoff) = match material.opacity {
                Opacity::Opaque => (0, 0.0),
                Opacity::Cutout(cutoff) => (1, cutoff),
                Opacity::Blend => (2, 0.0),
                Opacity::Glass => (3, 0.0),
            };
            let (emits, is_opaque) = (material.emits(), material.opacity == Opacity::Opaque);
            let groups = if emits { self.groups } else { &[] };
            all.extend(material.color.iter().chain(&material.emit).map(|value| value.to_bits()));
            all.extend([
                row_of(groups, material.group),
                opacity,
                cutoff.to_bits(),
                material.is_double_sided.into(),
                material
                    .color_map
                    .as_ref()
                    .filter(|_| !is_opaque)
                    .map_or(0, |map| self.add_map(map)),
                material.emit_map.as_ref().filter(|_| emits).map_or(0, |map| self.add_map(map)),
            ]);
        }
        self.add(&all)
    }

    fn add_map(&mut self, map: &TextureMap) -> u32 {
        let known = self.textures.get(&Arc::as_ptr(&map.texture)).copied();
        let texels = known.unwrap_or_else(|| self.add(&map.texture.texels));
        self.textures.insert(Arc::as_ptr(&map.texture), texels);
        let [wrap_u, wrap_v] = map.wrap.map(|wrap| match wrap {
            Wrap::Clamp => 1,
            Wrap::Mirror => 2,
            _ => 0,
        });
        let [width, height] = map.texture.size;
        let start = self.add(&[texels, width, height, map.uv_set.min(1) as u32, wrap_u, wrap_v]);
        self.add(&map.transform.to_cols_array());
        start
    }

    fn add_lamp(&mut self, lamp: &Lamp) {
        let (shape, cos_inner, cos_outer) = match lamp.shape {
            LampShape::Directional => (0, 0.0, 0.0),
            LampShape::Point => (1, 0.0, 0.0),
            LampShape::Spot { cos_inner, cos_outer } => (2, cos_inner, cos_outer),
        };
        // Shaders cannot count on infinity.
        let inverse_range = lamp.range.recip().abs().min(1e9);
        self.add(&[lamp.position, lamp.direction, lamp.intensity.into()]);
        self.add(&[inverse_range, lamp.radius, cos_outer, 1.0 / (cos_inner - cos_outer).max(1e-3)]);
        self.add(&[shape, row_of(self.groups, lamp.group)]);
    }
}
