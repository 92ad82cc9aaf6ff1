//! Reads a material at a point, as the renderer does.

use glam::{Vec2, Vec3, Vec3A, Vec4};
use lodestone_engine::{Content, Result};
use lodestone_formats::{
    AssetId,
    material::{Alpha, Material, Slot, Wrap},
};
use serde::Serialize;

use crate::{
    surface::{MAX_EMISSION, Surface},
    swatch::Swatch,
};

/// A proxy is opaque. It has blended surfaces that are denser than this, such as water, and no glass.
const BLEND_CUTOFF: f32 = 0.35;

const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];

/// What a proxy can show of a material.
#[derive(Clone, Serialize)]
pub struct Paint {
    base_color: [f32; 4],
    emissive: [f32; 3],
    roughness: f32,
    metallic: f32,
    cutoff: Option<f32>,
    unlit: bool,
    /// In the order of [`Paint::SLOTS`].
    maps: [Option<Map>; 3],
}

#[derive(Clone, Serialize)]
struct Map {
    swatch: Content,
    uv_set: usize,
    rows: [[f32; 3]; 2],
    /// Indices into [`WRAPS`].
    wrap: [usize; 2],
}

impl Paint {
    /// The textures that it reads.
    pub const SLOTS: [Slot; 3] = [Slot::BaseColor, Slot::MetallicRoughness, Slot::Emissive];

    /// `swatch` gives the result of the [`SwatchJob`](crate::SwatchJob) for a texture.
    pub fn new(
        material: &Material,
        mut swatch: impl FnMut(AssetId) -> Result<Content>,
    ) -> Result<Self> {
        let mut maps = [None, None, None];
        for (map, slot) in maps.iter_mut().zip(Self::SLOTS) {
            if let Some(texture) = material.texture(slot) {
                let index = |wrap| WRAPS.iter().position(|&known| known == wrap).unwrap_or(0);
                *map = Some(Map {
                    swatch: swatch(texture.texture)?,
                    uv_set: texture.uv_set.into(),
                    rows: texture.transform.rows(),
                    wrap: texture.sampler.wrap.map(index),
                });
            }
        }
        let is_blended = material.alpha == Alpha::Blend;
        Ok(Self {
            base_color: material.base_color,
            emissive: material.emissive,
            roughness: material.roughness,
            metallic: material.metallic,
            cutoff: if is_blended { Some(BLEND_CUTOFF) } else { material.alpha.cutoff() },
            unlit: material.unlit,
            maps,
        })
    }

    /// With its base colour multiplied.
    pub fn tinted(mut self, tint: [f32; 4]) -> Self {
        self.base_color = (Vec4::from(self.base_color) * Vec4::from(tint)).into();
        self
    }

    /// The bytes of its swatches.
    pub(crate) fn memory(&self) -> usize {
        self.maps.iter().flatten().map(|map| map.swatch.len()).sum()
    }
}

/// A mesh's attributes where a ray meets it.
pub(crate) struct Fragment {
    pub color: Vec4,
    pub uvs: [Vec2; 2],
    /// For each set, the area of UV space that falls to one ray.
    pub uv_areas: [f32; 2],
}

/// A paint whose swatches are ready to be read.
pub(crate) struct Painter<'a> {
    paint: &'a Paint,
    maps: [Option<(&'a Map, Swatch<'a>)>; 3],
}

impl<'a> Painter<'a> {
    pub fn new(paint: &'a Paint) -> Self {
        let open = |map: &'a Map| (map, Swatch::new(&map.swatch));
        Self { paint, maps: paint.maps.each_ref().map(|map| map.as_ref().map(open)) }
    }

    /// Whether a ray passes through. Unfiltered alpha lets the right share of rays through foliage.
    pub fn is_cut_out(&self, fragment: &Fragment) -> bool {
        self.paint.cutoff.is_some_and(|cutoff| {
            self.paint.base_color[3] * fragment.color.w * self.read(0, fragment, 0.0).w < cutoff
        })
    }

    /// The surface, but for its normal.
    pub fn surface(&self, fragment: &Fragment) -> Surface {
        let paint = self.paint;
        let [color, metal_rough, emissive] = [0, 1, 2].map(|map| self.read(map, fragment, 1.0));
        let color = Vec3A::from_vec4(Vec4::from(paint.base_color) * fragment.color * color);
        let mut surface = Surface { roughness: 1.0, weight: 1.0, ..Surface::default() };
        if paint.unlit {
            surface.emission = color;
        } else {
            surface.color = color;
            surface.emission = Vec3A::from(paint.emissive) * Vec3A::from_vec4(emissive);
            surface.roughness = paint.roughness * metal_rough.y;
            surface.metallic = paint.metallic * metal_rough.z;
        }
        surface.emission *= MAX_EMISSION / surface.emission.max_element().max(MAX_EMISSION);
        surface
    }

    /// White where the material has no such map. A `blur` of 0 reads the finest mip.
    fn read(&self, map: usize, fragment: &Fragment, blur: f32) -> Vec4 {
        let Some((map, swatch)) = &self.maps[map] else {
            return Vec4::ONE;
        };
        let [u, v] = map.rows.map(Vec3::from);
        let uv = fragment.uvs[map.uv_set].extend(1.0);
        let area = fragment.uv_areas[map.uv_set] * (u.x * v.y - u.y * v.x).abs() * blur;
        swatch.sample(Vec2::new(u.dot(uv), v.dot(uv)), area, map.wrap.map(|index| WRAPS[index]))
    }
}
