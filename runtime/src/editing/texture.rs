//! A texture as plain texels.

use lodestone_formats::{
    Blob, Bytes, Kind,
    texture::{self, Channels, Role, Sampling, Shape, TextureFormat},
};

use super::{Editable, decode, mips};
use crate::{Error, Result, Texture, assets::catching_panics};

/// A flat picture with four bytes a texel, in rows from the top.
///
/// Colours are sRGB, and their alpha is straight unless a rule has premultiplied it. A normal map
/// has X, Y and Z in red, green and blue on every platform, and a mask has its value in red.
#[derive(Clone, Debug)]
pub struct EditableTexture {
    /// All but its format and mips is that of the next blob.
    descriptor: texture::Texture,
    texels: Vec<[u8; 4]>,
    /// The most mips. An atlas has fewer than a whole chain, since more would mix its sprites.
    mip_limit: u32,
}

impl EditableTexture {
    /// A colour texture of one colour, which repeats and has mips.
    pub fn new(size: [u32; 2], color: [u8; 4]) -> Self {
        Self::from_fn(size, |_| color)
    }

    /// The same, with the colour that `texel` gives for each `[x, y]`.
    pub fn from_fn(size: [u32; 2], texel: impl FnMut([u32; 2]) -> [u8; 4]) -> Self {
        let places = (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y]));
        let descriptor = texture::Texture::new(TextureFormat::Rgba8, size);
        // A size that `to_blob` will refuse takes no memory until then.
        let texels = if is_in_range(size) { places.map(texel).collect() } else { Vec::new() };
        Self { descriptor, texels, mip_limit: u32::MAX }.with_role(Role::Color)
    }

    /// Says what the texels mean, and so how they are filtered. Only a colour is sRGB.
    #[must_use]
    pub fn with_role(mut self, role: Role) -> Self {
        let channels = match role {
            Role::Normal => Channels::NormalRg,
            Role::Mask => Channels::R,
            _ => Channels::Rgba,
        };
        let descriptor = &mut self.descriptor;
        (descriptor.role, descriptor.channels) = (role, channels);
        descriptor.srgb = role == Role::Color;
        self
    }

    /// Says how it wraps and is filtered.
    #[must_use]
    pub fn with_sampling(mut self, sampling: Sampling) -> Self {
        self.descriptor.sampling = sampling;
        self
    }

    /// Leaves out the mips, for a picture that is never drawn smaller than it is.
    #[must_use]
    pub fn without_mips(mut self) -> Self {
        self.mip_limit = 1;
        self
    }

    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.descriptor.mip_size(0)
    }

    /// The texel at `[x, y]`, unless that lies outside.
    pub fn get(&self, place: [u32; 2]) -> Option<[u8; 4]> {
        Some(self.texels[self.index(place)?])
    }

    /// Sets the texel at `[x, y]`. A place outside is passed over, so a brush may cross the edge.
    pub fn set(&mut self, place: [u32; 2], texel: [u8; 4]) {
        if let Some(index) = self.index(place) {
            self.texels[index] = texel;
        }
    }

    /// All texels.
    pub fn texels(&self) -> &[[u8; 4]] {
        &self.texels
    }

    /// All texels, to change.
    pub fn texels_mut(&mut self) -> &mut [[u8; 4]] {
        &mut self.texels
    }

    fn index(&self, [x, y]: [u32; 2]) -> Option<usize> {
        let [width, height] = self.descriptor.stored_size;
        (x < width && y < height && !self.texels.is_empty())
            .then(|| y as usize * width as usize + x as usize)
    }
}

impl Editable for EditableTexture {
    const KIND: Kind = Kind::TEXTURE;
    type Asset = Texture;

    fn from_blob(blob: Bytes) -> Result<Self> {
        let blob = Blob::parse(blob)?;
        let mut descriptor = texture::Texture::from_blob(&blob)?;
        let is_plain = decode::plain_format(descriptor.format) == Some(TextureFormat::Rgba8);
        if descriptor.shape != Shape::Flat || !is_plain {
            return Err(Error::invalid(
                "only a flat texture can be edited, and none that is HDR; make a new one in its place",
            ));
        }
        let mut bytes = Vec::new();
        // The ASTC decoder panics on some blocks that no encoder writes.
        catching_panics(|| {
            decode::layer(
                &descriptor,
                0,
                blob.slice(descriptor.mips[0])?,
                &[0, 1, 2, 3],
                &mut bytes,
            );
            Ok(())
        })?;
        let texels = bytes.as_chunks().0.iter().map(|&texel| as_authored(&descriptor, texel));
        let texels = texels.collect();

        // Padding is dropped. A picture that was stretched to whole blocks stays so.
        let is_whole_chain =
            descriptor.mip_count() == texture::Texture::full_mip_count(descriptor.stored_size);
        let mip_limit = if is_whole_chain { u32::MAX } else { descriptor.mip_count() };
        (descriptor.stored_size, descriptor.uv_scale) =
            (decode::cropped_size(&descriptor), [1.0; 2]);
        (descriptor.format, descriptor.squared_error) = (TextureFormat::Rgba8, Some(0.0));
        if descriptor.channels == Channels::NormalRa {
            descriptor.channels = Channels::NormalRg;
        }
        Ok(Self { descriptor, texels, mip_limit })
    }

    fn to_blob(&self) -> Result<Vec<u8>> {
        let (size, most) = (self.descriptor.stored_size, texture::Texture::MAX_SIZE);
        if !is_in_range(size) {
            let [width, height] = size;
            let message = format!("it is {width}×{height}, and a side must be from 1 to {most}");
            return Err(Error::invalid(message));
        }
        let mut descriptor = self.descriptor.clone();
        descriptor.opaque = self.texels.iter().all(|texel| texel[3] == u8::MAX);
        let chain = mips::chain(&descriptor, self.texels.clone(), self.mip_limit);
        Ok(descriptor.to_blob(&chain.iter().map(|mip| mip.as_flattened()).collect::<Vec<_>>())?)
    }
}

fn is_in_range(size: [u32; 2]) -> bool {
    size.iter().all(|side| (1..=texture::Texture::MAX_SIZE).contains(side))
}

/// Undoes what a platform's format does to the channels.
fn as_authored(texture: &texture::Texture, [r, g, b, a]: [u8; 4]) -> [u8; 4] {
    let normal = |x: u8, y: u8| {
        let flat: f32 = [x, y].map(|value| mips::signed(value).powi(2)).iter().sum();
        [x, y, mips::from_signed((1.0 - flat).max(0.0).sqrt()), u8::MAX]
    };
    match texture.channels {
        Channels::R => [r, r, r, u8::MAX],
        Channels::NormalRg => normal(r, g),
        Channels::NormalRa => normal(r, a),
        _ => [r, g, b, if texture.opaque { u8::MAX } else { a }],
    }
}
