//! What surfaces reflect, emit and let through.

use std::sync::Arc;

use glam::{Affine2, Vec2, Vec4};
use lodestone_formats::{BlobHash, texture::Wrap, world::LightGroup};

use crate::rgb::{self, Rgb};

/// A blended surface with at least this alpha is opaque.
pub(crate) const SOLID_ALPHA: f32 = 0.95;

/// A picture for the solver. A few hundred texels across are enough.
#[derive(Debug)]
pub struct Texture {
    pub(crate) size: [u32; 2],
    /// The square roots of the colours, and then alpha.
    pub(crate) texels: Vec<[u8; 4]>,
    pub(crate) hash: BlobHash,
}

impl Texture {
    /// `texels` are linear colours with straight alpha, from 0 to 1, row by row.
    ///
    /// # Panics
    ///
    /// If there are none, or not as many as `size` says.
    pub fn new(size: [u32; 2], texels: impl IntoIterator<Item = [f32; 4]>) -> Self {
        let encode = |[r, g, b, a]: [f32; 4]| {
            [r.sqrt(), g.sqrt(), b.sqrt(), a].map(|value| (value * 255.0 + 0.5) as u8)
        };
        let texels: Vec<_> = texels.into_iter().map(encode).collect();
        assert!(!texels.is_empty() && texels.len() == size[0] as usize * size[1] as usize);
        Self::of_encoded(size, texels)
    }

    pub(crate) fn of_encoded(size: [u32; 2], texels: Vec<[u8; 4]>) -> Self {
        let hash = BlobHash::of(&[&size[0].to_le_bytes(), texels.as_flattened()].concat());
        Self { size, texels, hash }
    }
}

/// A texture, and how it lies on a mesh.
#[derive(Clone, Debug)]
pub struct TextureMap {
    /// The picture.
    pub texture: Arc<Texture>,
    /// Which of [`Geometry::uvs`](super::Geometry::uvs) it uses: 0 or 1.
    pub uv_set: usize,
    /// From those UVs to the picture, which spans 0 to 1.
    pub transform: Affine2,
    /// What lies beyond its edges, along U and V.
    pub wrap: [Wrap; 2],
}

impl TextureMap {
    /// The texel at `uv`.
    pub(crate) fn sample(&self, uv: Vec2) -> Vec4 {
        let (Texture { size, texels, .. }, uv) =
            (&*self.texture, self.transform.transform_point2(uv));
        let [x, y] = [0, 1].map(|axis| {
            let (len, place) = (i64::from(size[axis]), uv[axis] * size[axis] as f32);
            let place = (place as i64).saturating_sub(i64::from(place < 0.0));
            match self.wrap[axis] {
                Wrap::Clamp => place.clamp(0, len - 1),
                Wrap::Mirror => len - 1 - (2 * (place.rem_euclid(2 * len) - len) + 1).abs() / 2,
                _ => place.rem_euclid(len),
            }
        });
        let [r, g, b, a] = texels[y as usize * size[0] as usize + x as usize]
            .map(|value| f32::from(value) * (1.0 / 255.0));
        Vec4::new(r * r, g * g, b * b, a)
    }

    fn digest(map: Option<&Self>, bytes: &mut Vec<u8>) {
        bytes.push(u8::from(map.is_some()));
        if let Some(Self { texture, uv_set, transform, wrap }) = map {
            bytes.extend(texture.hash.as_bytes());
            bytes.extend([*uv_set as u8, wrap[0] as u8, wrap[1] as u8]);
            bytes.extend(bytemuck::bytes_of(&transform.to_cols_array()));
        }
    }
}

/// What a surface does to a ray that crosses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opacity {
    /// Stops it.
    Opaque,
    /// Stops it where alpha is at least this.
    Cutout(f32),
    /// Lets through what alpha does not cover, with the hue of the colour.
    Blend,
    /// Multiplies it by the colour.
    Glass,
}

/// What happens to one ray at one surface.
pub(crate) enum Passage {
    Stopped,
    Clear,
    Tinted(Rgb),
}

impl Opacity {
    /// The number of its kind, and its cutoff.
    pub(crate) fn numbers(self) -> (u32, f32) {
        match self {
            Self::Opaque => (0, 0.0),
            Self::Cutout(cutoff) => (1, cutoff),
            Self::Blend => (2, 0.0),
            Self::Glass => (3, 0.0),
        }
    }

    /// The fate of a ray at a point that has this colour and alpha.
    pub(crate) fn passage(self, color: Vec4) -> Passage {
        let (alpha, color) = (color.w, color.truncate());
        match self {
            Self::Cutout(cutoff) if alpha < cutoff => Passage::Clear,
            Self::Blend if alpha <= 0.0 => Passage::Clear,
            Self::Blend if alpha < SOLID_ALPHA => {
                let peak = color.max_element();
                let hue = if peak > 0.0 { (color / peak).to_array() } else { rgb::WHITE };
                let tint = rgb::mix(rgb::WHITE, hue, (2.0 * alpha).min(1.0));
                Passage::Tinted(rgb::scale(tint, 1.0 - alpha))
            }
            Self::Glass => Passage::Tinted(color.to_array()),
            _ => Passage::Stopped,
        }
    }
}

/// A matte surface.
#[derive(Clone, Debug)]
pub struct Material {
    /// Linear albedo and alpha. The map and the vertices' colours multiply it.
    pub color: [f32; 4],
    /// A picture of colour and alpha.
    pub color_map: Option<TextureMap>,
    /// What it does to rays.
    pub opacity: Opacity,
    /// Radiance. The map multiplies it.
    pub emit: Rgb,
    /// A picture of emission.
    pub emit_map: Option<TextureMap>,
    /// The group of what it emits.
    pub group: LightGroup,
    /// Whether its back emits and reflects too. Any back stops light.
    pub is_double_sided: bool,
}

impl Material {
    /// An opaque, single-sided material that emits nothing.
    pub fn matte([r, g, b]: Rgb) -> Self {
        Self {
            color: [r, g, b, 1.0],
            color_map: None,
            opacity: Opacity::Opaque,
            emit: rgb::BLACK,
            emit_map: None,
            group: LightGroup::of_emitter(0),
            is_double_sided: false,
        }
    }

    pub(crate) fn emits(&self) -> bool {
        rgb::brightness(self.emit) > 0.0
    }

    /// Adds all that a ray can learn of it. The colour of an opaque surface is left out, since only
    /// bounces read that.
    pub(crate) fn digest(&self, bytes: &mut Vec<u8>) {
        let (kind, cutoff) = self.opacity.numbers();
        bytes.extend([kind as u8, u8::from(self.is_double_sided), u8::from(self.emits())]);
        if self.opacity != Opacity::Opaque {
            bytes.extend(cutoff.to_le_bytes());
            bytes.extend(bytemuck::bytes_of(&self.color));
            TextureMap::digest(self.color_map.as_ref(), bytes);
        }
        if self.emits() {
            bytes.push(self.group.index() as u8);
            bytes.extend(bytemuck::bytes_of(&self.emit));
            TextureMap::digest(self.emit_map.as_ref(), bytes);
        }
    }
}
