//! Pages: pictures of light, with a layer for each light group that reaches them.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{AssetId, chunk::LightGroup};

/// A picture that holds the rectangles of lightmaps, or of reflection probes.
///
/// Its textures are linear, have one mip, and are at least as large as it is. Each is flat or an array, in
/// any format. A renderer decodes texels and then filters them.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page {
    /// Its width and height in texels, up to [`Page::MAX_SIZE`].
    pub size: [u32; 2],
    /// A texture with a layer for each of [`Page::layers`]; `None` if there are none. For a lightmap it
    /// holds the irradiance from all but direct sunlight, and for a probe radiance.
    pub light: Option<AssetId>,
    /// The groups that reach it.
    pub layers: Vec<Layer>,
    /// A texture of one or two layers, with values from 0 to 1. Without one, light has no direction and
    /// no sunlight arrives.
    ///
    /// | Layer | Channels | Hold |
    /// |---|---|---|
    /// | 0 | RGB | `d / 2 + 0.5`, where `d` is the unit vector towards where the light of all groups comes from on the whole, in the scene's space |
    /// | 0 | A | the share of the sun that nothing opaque hides; for a probe, the share of the sky |
    /// | 1, if there is glass | RGB | the share of that sunlight which glass lets through; white where there is none |
    pub shading: Option<AssetId>,
    /// A [mask](Page::mask) of the texels in which that alpha is above zero.
    pub sunlit: Vec<u32>,
}

/// One light group's picture in a [`Page`].
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Layer {
    /// The group.
    pub group: LightGroup,
    /// Multiplies the light; see [`Layer::decode`].
    pub scale: f32,
    /// 0 if texels are linear. Otherwise they go from 0 to 1 over this many doublings, up to 32, which
    /// lets a format of eight bits hold light.
    pub stops: f32,
    /// A [mask](Page::mask) of the texels that the group reaches.
    pub lit: Vec<u32>,
}

impl Layer {
    /// The light that a channel of a texel stands for: `scale × texel`, or with stops
    /// `scale × (2^(stops × texel) − 1)`. `exp2` is passed in, so that a cook can give the same on every CPU.
    pub fn decode(&self, texel: f32, exp2: impl FnOnce(f32) -> f32) -> f32 {
        self.scale * if self.stops > 0.0 { exp2(self.stops * texel) - 1.0 } else { texel }
    }
}

impl Page {
    /// The largest width or height.
    pub const MAX_SIZE: u32 = 4096;

    /// A black page.
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, light: None, layers: Vec::new(), shading: None, sunlit: Vec::new() }
    }

    /// A bit for each texel, row by row, with the lowest bit first. It is empty if all are set.
    ///
    /// A texel whose bit is clear is exactly zero, whatever its texture holds. So block compression cannot
    /// bring light into a sealed room, and an encoder may give such a texel any value.
    pub fn mask(texels: impl IntoIterator<Item = bool>) -> Vec<u32> {
        let (mut words, mut are_all_set) = (Vec::new(), true);
        for (index, is_set) in texels.into_iter().enumerate() {
            words.resize(index / 32 + 1, 0);
            words[index / 32] |= u32::from(is_set) << (index % 32);
            are_all_set &= is_set;
        }
        if are_all_set { Vec::new() } else { words }
    }

    /// Whether a [mask](Page::mask) has the bit of the texel at `x + y × width`.
    pub fn is_set(mask: &[u32], texel: usize) -> bool {
        mask.get(texel / 32).is_none_or(|word| word >> (texel % 32) & 1 == 1)
    }

    /// Its width times its height.
    pub fn texels(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    /// Its textures.
    pub fn textures(&self) -> impl Iterator<Item = AssetId> + use<> {
        [self.light, self.shading].into_iter().flatten()
    }

    pub(super) fn mask_words(&self) -> usize {
        self.layers.iter().map(|layer| layer.lit.len()).sum::<usize>() + self.sunlit.len()
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_mask = |mask: &[u32]| mask.is_empty() || mask.len() == self.texels().div_ceil(32);
        let is_layer = |layer: &Layer| {
            layer.group.is_valid()
                && (0.0..=f32::MAX).contains(&layer.scale)
                && (0.0..=32.0).contains(&layer.stops)
                && is_mask(&layer.lit)
        };
        self.size.iter().all(|side| (1..=Self::MAX_SIZE).contains(side))
            && self.light.is_some() != self.layers.is_empty()
            && self.layers.len() <= LightGroup::COUNT
            && self.layers.iter().all(is_layer)
            && is_mask(&self.sunlit)
    }
}
