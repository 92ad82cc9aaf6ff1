//! Textures of pictures that a cook has computed, such as lightmaps, and the light of cooked ones.

use glam::Vec3;
use half::f16;
use lodestone_engine::{Context, Layout, Quality, Result};
use lodestone_formats::{
    Blob,
    texture::{AstcBlock, Role, Shape, Texture, TextureFormat, Wrap},
};

use crate::{
    decode,
    encode::{Encoder, HeadStart},
    picture::{Picture, cube},
    settings::rule::{Family, TexturePlatform},
};

/// Encodes linear pictures for a platform, in blocks of 4×4 texels and with no mips. No rule and no size cap
/// applies. Their sides must be multiples of 4, and their layers follow one another, each row by row.
#[derive(Clone, Copy, Debug)]
pub struct ComputedEncoder {
    light: Option<TextureFormat>,
    data: TextureFormat,
    quality: Quality,
}

impl ComputedEncoder {
    /// The encoder for the platform that is being cooked.
    pub fn new(cx: &Context<'_>) -> Result<Self> {
        use TextureFormat::{Astc, Bc6h, Bc7, Rgb9e5, Rgba8, Rgba16Float};
        let platform = cx.platform::<TexturePlatform>()?;
        let (light, data) = match platform.textures {
            Family::Bc => (Some(Bc6h), Bc7),
            _ if platform.layout == Layout::Files => (Some(Rgba16Float), Rgba8),
            // Many phones lack ASTC's HDR profile, whose encoder also takes as long as a bake.
            Family::Astc => (None, Astc(AstcBlock::B4x4)),
            _ => (Some(Rgb9e5), Rgba8),
        };
        let quality = cx.quality().pick(Quality::Draft, Quality::Draft, Quality::Normal);
        Ok(Self { light, data, quality })
    }

    /// Whether [`ComputedEncoder::light`] keeps values above 1.
    pub fn holds_floats(self) -> bool {
        self.light.is_some()
    }

    /// The blob of a texture of colours, which go from 0 to 1 unless it [holds floats](Self::holds_floats).
    pub fn light(self, size: [u32; 2], texels: &[[f32; 3]]) -> Result<Vec<u8>> {
        let Some(format) = self.light else {
            let bytes =
                |&[r, g, b]: &[f32; 3]| [r, g, b, 1.0].map(|value| (value * 255.0 + 0.5) as u8);
            return self.data(size, texels.iter().map(bytes).collect());
        };
        let halves = texels.iter().map(|&[r, g, b]| [r, g, b, 1.0].map(f16::from_f32));
        let (mut texture, stacked) = describe(format, size, halves.collect());
        (texture.role, texture.opaque) = (Role::Hdr, true);
        let encoded = self.encoder(&texture).halves(stacked)?;
        Ok(texture.to_blob(&[encoded])?)
    }

    /// The blob of a texture of four unrelated channels.
    pub fn data(self, size: [u32; 2], texels: Vec<[u8; 4]>) -> Result<Vec<u8>> {
        let (mut texture, stacked) = describe(self.data, size, texels);
        (texture.role, texture.opaque) = (Role::Data, stacked.is_opaque());
        let encoded = self.encoder(&texture).bytes(stacked, &HeadStart::default())?;
        Ok(texture.to_blob(&[encoded])?)
    }

    fn encoder(self, texture: &Texture) -> Encoder {
        Encoder {
            format: texture.format,
            srgb: false,
            quality: self.quality,
            normal: false,
            opaque: texture.opaque,
            exact_alpha: !texture.opaque,
            cutoff: 0.5,
            rdo: 0.0,
        }
    }
}

/// A texture, and its layers as one tall picture, whose blocks are in the order in which it stores them.
fn describe<T>(format: TextureFormat, size: [u32; 2], texels: Vec<T>) -> (Texture, Picture<T>) {
    let mut texture = Texture::new(format, size);
    texture.layers = (texels.len() / (size[0] * size[1]) as usize) as u32;
    texture.shape = if texture.layers > 1 { Shape::Array } else { Shape::Flat };
    texture.sampling.wrap = [Wrap::Clamp; 2];
    let size = [size[0], size[1] * texture.layers];
    (texture, Picture { size, texels })
}

/// The linear light of a cooked cube that is turned by `radians` about +Y, as six faces of `side` × `side`
/// texels. Each is the mean of all that it covers, so a small sun keeps its power.
pub fn cube_radiance(blob: &Blob<Texture>, side: u32, radians: f32) -> Result<Vec<[f32; 3]>> {
    let texture = Texture::from_blob(blob)?;
    let layers = blob.slice::<u8>(texture.mips[0])?.chunks(texture.layer_len(0) as usize);
    let faces = layers.map(|face| decode::cooked_light(&texture, texture.stored_size, face));
    let (faces, own_side) = (faces.collect::<Result<Vec<_>>>()?, texture.stored_size[0]);

    let ((sin, cos), across) = (libm::sincosf(radians), 2 * own_side.div_ceil(side));
    let sample = |face: usize, place: [u32; 2]| {
        let uv = place.map(|at| (at as f32 + 0.5) / (side * across) as f32);
        let Vec3 { x, y, z } = cube::direction(face, uv);
        let (face, uv) = cube::project(Vec3::new(cos * x - sin * z, y, sin * x + cos * z));
        let [x, y] = uv.map(|at| ((at * own_side as f32) as u32).min(own_side - 1));
        faces[face % faces.len()].at(x, y).truncate()
    };
    let turned = (0..6).flat_map(|face| {
        let mean = |x: u32, y: u32| {
            let places = (0..across * across)
                .map(|nth| [x * across + nth % across, y * across + nth / across]);
            let sum: Vec3 = places.map(|place| sample(face, place)).sum();
            (sum / (across * across) as f32).to_array()
        };
        Picture::from_fn([side; 2], mean).texels
    });
    Ok(turned.collect())
}
