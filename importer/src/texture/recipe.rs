//! Platform, rules and use, resolved into exactly what decides a texture's bytes.

use lodestone_formats::texture::{Channels, Filter, Role, Sampling, Texture, TextureFormat};
use serde::{Serialize, Serializer};

use super::{
    TextureUse,
    picture::Space,
    settings::{Alpha, Family, FilterSetting, Format, Panorama, TexturePlatform, TextureRule},
};
use crate::Quality;

/// A texture job's settings. One that can have no effect is left at its default, so that changing
/// it recooks nothing.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Recipe {
    #[serde(serialize_with = "as_text")]
    pub role: Role,
    #[serde(serialize_with = "as_text")]
    pub format: TextureFormat,
    /// Whether a rule chose `format` or its block, which rules out keeping a source's other blocks.
    pub format_is_forced: bool,
    pub max_size: u32,
    pub mips: bool,
    #[serde(serialize_with = "as_text")]
    pub sampling: Sampling,
    pub alpha: Alpha,
    pub cutoff: Option<f32>,
    /// `None`: exact only where alpha is coverage and the picture has some.
    pub exact_alpha: Option<bool>,
    /// `None`: everywhere but in an uncompressed top mip, which then equals its source.
    pub bleed: Option<bool>,
    pub premultiply: bool,
    pub flip_green: bool,
    /// How many texels high white is, when the source is a height map.
    pub height: Option<f32>,
    /// Whether a flat source is a panorama to turn into a cube.
    pub cube: bool,
    pub environment: bool,
    #[serde(serialize_with = "as_text")]
    pub quality: Quality,
    /// The decibels to give up for smaller compressed packs.
    pub rdo: f32,
}

fn as_text<S: Serializer>(value: &impl std::fmt::Debug, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{value:?}"))
}

impl Recipe {
    /// The recipe for a source whose longest side is at most `side`. The rule wins over the use.
    pub fn new(
        platform: &TexturePlatform,
        quality: Quality,
        rule: &TextureRule,
        usage: TextureUse,
        side: u32,
    ) -> Self {
        let environment = rule.environment == Some(true);
        let height = rule.height_to_normal.map(|height| height.0);
        let height = height.filter(|&height| height > 0.0);
        let role = match rule.role {
            _ if height.is_some() => Role::Normal,
            Some(role) => role.0,
            None if environment => Role::Hdr,
            None => usage.role,
        };
        let block = rule.astc_block.unwrap_or(platform.astc_block).0;
        let on_platform = |format: Format| format.on(platform.textures, block, role);
        let forced = rule.format.and_then(on_platform);
        let format = forced.or(on_platform(match (platform.textures, role) {
            (Family::Rgba, _) => Format::Rgba,
            (Family::Astc, _) => Format::Astc,
            (Family::Bc, Role::Color | Role::Data) => Format::Bc7,
            (Family::Bc, Role::Normal) => Format::Bc5,
            (Family::Bc, Role::Mask) => Format::Bc4,
            (Family::Bc, Role::Hdr) => Format::Bc6h,
        }));
        let format = format.expect("each family's default is in that family");

        let cutoff = rule.alpha_cutoff.map(|cutoff| cutoff.0);
        let premultiply = rule.premultiply == Some(true);
        let alpha = match (role, rule.alpha) {
            (Role::Normal | Role::Mask, _) => Alpha::None,
            (_, Some(alpha)) => alpha,
            _ if cutoff.is_some() || premultiply => Alpha::Coverage,
            // A rule that turns a colour into data also ends its alpha's life as coverage.
            _ if usage.coverage && role == usage.role => Alpha::Coverage,
            (Role::Color, _) if role != usage.role => Alpha::Coverage,
            _ => Alpha::Data,
        };
        let covers = alpha == Alpha::Coverage;
        let cutoff = cutoff.or(usage.alpha_cutoff());

        let wrap = rule.wraps(usage.wraps());
        let filter = match rule.filter {
            Some(FilterSetting::Nearest) => Filter::Nearest,
            _ => Filter::Linear,
        };
        let cap = rule.max_size.or(platform.max_texture_size).map(|cap| cap.0);
        let has_effort = format.family() != "rgba" || environment;
        Self {
            role,
            format,
            format_is_forced: forced.is_some()
                || (rule.astc_block.is_some() && platform.textures == Family::Astc),
            max_size: cap.filter(|&cap| cap < side).unwrap_or(Texture::MAX_SIZE),
            mips: rule.mips != Some(false) || environment,
            sampling: Sampling { wrap, filter },
            alpha,
            cutoff: cutoff.filter(|&cutoff| covers && cutoff > 0.0),
            exact_alpha: rule.exact_alpha,
            bleed: rule.bleed.filter(|_| covers),
            premultiply: premultiply && covers,
            flip_green: rule.flip_green == Some(true) && role == Role::Normal,
            height,
            cube: environment || rule.panorama == Some(Panorama::Cube),
            environment,
            quality: match rule.quality.unwrap_or(quality) {
                quality if has_effort => quality,
                _ => Quality::Normal,
            },
            rdo: match rule.rdo {
                Some(rdo) if format == TextureFormat::Bc7 => rdo.0,
                _ => 0.0,
            },
        }
    }

    /// Whether the texels are light, as opposed to numbers.
    pub fn is_light(&self) -> bool {
        matches!(self.role, Role::Color | Role::Hdr)
    }

    /// Whether the cooked texels are sRGB-encoded.
    pub fn srgb(&self) -> bool {
        self.is_light() && self.format.has_srgb()
    }

    /// The space in which texels are averaged.
    pub fn space(&self) -> Space {
        Space {
            srgb: self.srgb(),
            weighted: self.alpha == Alpha::Coverage,
            normal: self.role == Role::Normal,
        }
    }

    /// Where the cooked values end up.
    pub fn channels(&self) -> Channels {
        match (self.role, self.format) {
            (Role::Mask, _) | (_, TextureFormat::Bc4) => Channels::R,
            (Role::Normal, TextureFormat::Astc(_)) => Channels::NormalRa,
            (Role::Normal, _) => Channels::NormalRg,
            _ => Channels::Rgba,
        }
    }

    /// `size`, shrunk to the cap with its proportions kept.
    pub fn capped(&self, size: [u32; 2]) -> [u32; 2] {
        let longest = size[0].max(size[1]);
        let scale = (f64::from(self.max_size) / f64::from(longest)).min(1.0);
        size.map(|side| ((f64::from(side) * scale).round() as u32).max(1))
    }
}
