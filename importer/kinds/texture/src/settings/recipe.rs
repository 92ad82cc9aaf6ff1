//! Platform, rules and use, resolved into exactly what decides a texture's bytes.

use lodestone_engine::{Layout, Quality};
use lodestone_formats::texture::{
    Channels, Filter, Role, Sampling, Shape, Texture, TextureFormat, Wrap,
};
use serde::{Serialize, Serializer};

use super::{
    rule::{Alpha, Family, FilterSetting, FormatSetting, Panorama, TexturePlatform, TextureRule},
    usage::TextureUse,
};
use crate::{
    decode::{ImageHeader, Tagging},
    guess::table,
    picture::{Space, frame::Frame},
};

/// A platform's cap of less than this is about memory and spares exact pictures. A larger one may be a
/// device's limit.
const SPARED_SIZE: u32 = 4096;

/// What is known of a picture from outside its file, besides how it is used.
#[derive(Clone, Copy, Default)]
pub(crate) struct SourceClues {
    /// No material uses it.
    pub is_unused: bool,
    /// Its name says that, as a normal map, it has +Y down.
    pub says_directx: bool,
    /// It is a pattern of noise, gradients and masks.
    pub is_generated: bool,
}

/// A texture job's settings. One that can have no effect is left at its default, so that changing
/// it recooks nothing.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Recipe {
    #[serde(serialize_with = "as_text")]
    pub role: Role,
    #[serde(serialize_with = "as_text")]
    pub format: TextureFormat,
    /// Whether a rule chose `format` or its block, which rules out keeping a source's other blocks.
    pub format_is_forced: bool,
    /// Whether a rule chose a format of another family, which is passed over.
    #[serde(skip)]
    pub format_is_foreign: bool,
    pub max_size: u32,
    /// Replaces `max_size` if the picture is kept exact.
    pub exact_max_size: u32,
    /// Whether `max_size` is a rule's, and so was meant for this picture.
    pub cap_is_ruled: bool,
    /// Whether every visible texel must stay as it is. `None`: the sampler and the texels decide.
    pub exact: Option<bool>,
    /// Whether a rule or a material samples it with a nearest filter.
    pub nearest: bool,
    /// Whether its shape makes it a ramp or a look-up table, and no rule says otherwise.
    pub is_strip: bool,
    /// Whether filters must not reach from one cell of the picture into the next.
    pub has_hard_edges: bool,
    /// Whether it is a colour that no material uses.
    pub is_sprite: bool,
    /// Whether other engines will read it, which know nothing of padding or of a normal's Y in alpha.
    pub is_standard_file: bool,
    /// Whether a material of a conformant glTF refers to it, so that it should stay UASTC.
    pub is_gltf_image: bool,
    pub tagging: Tagging,
    pub mips: bool,
    #[serde(serialize_with = "as_text")]
    pub sampling: Sampling,
    pub alpha: Alpha,
    pub cutoff: Option<f32>,
    /// `None`: exact only where alpha is coverage and the picture has some.
    pub exact_alpha: Option<bool>,
    /// `None`: everywhere, except in the top mip if `keeps_hidden_colors`.
    pub bleed: Option<bool>,
    /// Whether a rule or the platform asked for plain texels, so that the top mip equals its source.
    pub keeps_hidden_colors: bool,
    pub premultiply: bool,
    /// Whether values that are finer than a byte are dithered, as opposed to rounded.
    pub dither: bool,
    pub flip_green: bool,
    /// Whether `flip_green` comes from the file's name.
    pub flip_is_guessed: bool,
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
    /// The recipe for a source with this header. The rule wins over the use.
    pub fn new(
        platform: &TexturePlatform,
        quality: Quality,
        rule: &TextureRule,
        usage: TextureUse,
        header: &ImageHeader,
        clues: SourceClues,
    ) -> Self {
        let environment = usage.is_environment || rule.environment == Some(true);
        let height = rule.height_to_normal.map(|height| height.0);
        let height = height.filter(|&height| height > 0.0);
        let role = match rule.role {
            _ if height.is_some() => Role::Normal,
            Some(role) => role.0,
            None if environment => Role::Hdr,
            None => usage.role,
        };
        // A rule's format counts only if the platform reads it, so that one rule serves all platforms.
        let block = rule.astc_block.unwrap_or(platform.astc_block).0;
        let on_platform = |format: FormatSetting| format.on(platform.textures, block, role);
        let is_standard_file = platform.layout == Layout::Files;
        let is_gltf_image =
            platform.textures.is_of_gltf() && !clues.is_unused && !usage.is_environment;
        let forced = rule.format.and_then(on_platform);
        let forced = forced.filter(|format| !(is_gltf_image && format.is_hdr()));
        let format = forced.or(on_platform(match (platform.textures, role) {
            (Family::Basis | Family::Png, Role::Hdr) if !is_gltf_image => FormatSetting::Rgba16f,
            (Family::Basis, _) => FormatSetting::Uastc,
            (Family::Png, _) => FormatSetting::Rgba8,
            (Family::Rgba, _) => FormatSetting::Rgba,
            (Family::Astc, Role::Hdr) if !platform.astc_hdr => FormatSetting::Rgb9e5,
            (Family::Astc, _) => FormatSetting::Astc,
            (Family::Bc, Role::Normal) => FormatSetting::Bc5,
            (Family::Bc, Role::Mask) => FormatSetting::Bc4,
            (Family::Bc, Role::Hdr) => FormatSetting::Bc6h,
            (Family::Bc, _) => FormatSetting::Bc7,
        }));
        let format = format.expect("each family's default is in that family");

        let cutoff = rule.alpha_cutoff.map(|cutoff| cutoff.0);
        let premultiply = rule.premultiply == Some(true);
        let alpha = match (role, rule.alpha) {
            (Role::Normal | Role::Mask, _) => Alpha::None,
            (_, Some(alpha)) => alpha,
            _ if cutoff.is_some() || premultiply => Alpha::Coverage,
            // Once a rule has changed the role, what the material said of alpha no longer holds.
            _ if usage.coverage && role == usage.role => Alpha::Coverage,
            (Role::Color, _) if role != usage.role => Alpha::Coverage,
            (Role::Hdr, _) if header.is_premultiplied => Alpha::Coverage,
            _ => Alpha::Data,
        };
        let covers = alpha == Alpha::Coverage;
        let cutoff = cutoff.or(usage.alpha_cutoff());

        let wrap = rule.wraps(usage.wraps());
        let filter = match rule.filter {
            Some(FilterSetting::Nearest) => Filter::Nearest,
            _ => Filter::Linear,
        };
        let nearest = usage.nearest || filter == Filter::Nearest;
        let cap = rule.max_size.or(platform.max_texture_size).map(|cap| cap.0);
        let exact_cap = match rule.max_size {
            Some(_) => cap,
            None => cap.map(|cap| cap.max(SPARED_SIZE)),
        };
        // A cap that the picture is under stays out of the recipe, so changing it recooks nothing.
        let side = header.size[0].max(header.size[1]);
        let in_effect = |cap: Option<u32>| cap.filter(|&cap| cap < side);
        let ignores_tags = rule.ignore_tags.unwrap_or(usage.in_gltf);
        let flip_is_guessed = clues.says_directx
            && role == Role::Normal
            && rule.flip_green.is_none()
            && height.is_none()
            && !usage.in_gltf;
        let cube = environment || rule.panorama == Some(Panorama::Cube);
        let has_effort = format.family() != "rgba" || environment;
        Self {
            role,
            format,
            format_is_forced: forced.is_some()
                || (rule.astc_block.is_some() && format.family() == "astc"),
            format_is_foreign: forced.is_none()
                && rule.format.is_some_and(|format| format != FormatSetting::Auto),
            max_size: in_effect(cap).unwrap_or(Texture::MAX_SIZE),
            exact_max_size: in_effect(exact_cap).unwrap_or(Texture::MAX_SIZE),
            cap_is_ruled: rule.max_size.is_some() && in_effect(cap).is_some(),
            exact: rule.exact,
            nearest,
            is_strip: table::is_strip(header.size)
                && rule.exact.is_none()
                && !cube
                && height.is_none(),
            has_hard_edges: nearest,
            is_sprite: clues.is_unused && role == Role::Color,
            is_standard_file,
            is_gltf_image: is_gltf_image && format == TextureFormat::Uastc,
            tagging: if ignores_tags && header.is_tagged {
                Tagging::Ignored
            } else {
                Tagging::Followed
            },
            mips: rule.mips != Some(false) || environment,
            sampling: Sampling { wrap, filter },
            alpha,
            cutoff: cutoff.filter(|&cutoff| covers && cutoff > 0.0),
            exact_alpha: rule.exact_alpha,
            bleed: rule.bleed.filter(|_| covers),
            keeps_hidden_colors: format == TextureFormat::Rgba8,
            // The materials of glTF take straight alpha.
            premultiply: premultiply && covers && (!is_standard_file || clues.is_unused),
            dither: rule.dither.unwrap_or(clues.is_generated) && !format.is_hdr(),
            flip_green: flip_is_guessed || (rule.flip_green == Some(true) && role == Role::Normal),
            flip_is_guessed,
            height,
            cube,
            environment,
            quality: match rule.quality.unwrap_or(quality) {
                quality if has_effort => quality,
                _ => Quality::Normal,
            },
            rdo: match rule.rdo {
                Some(rdo) if has_rdo(format) => rdo.0,
                _ => 0.0,
            },
        }
    }

    /// Whether the texels are light, as opposed to numbers.
    pub fn is_light(&self) -> bool {
        matches!(self.role, Role::Color | Role::Hdr)
    }

    /// Whether the format has an alpha channel.
    pub fn holds_alpha(&self) -> bool {
        use TextureFormat::{Bc4, Bc5, Bc6h, Rgb9e5};
        !matches!(self.format, Bc4 | Bc5 | Bc6h | Rgb9e5)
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
            (Role::Normal, TextureFormat::Astc(_)) if !self.is_standard_file => Channels::NormalRa,
            (Role::Normal, _) => Channels::NormalRg,
            _ => Channels::Rgba,
        }
    }

    /// How a picture of `size` fills the blocks of `format`. In a standard file it is never padded.
    pub fn frame(
        &self,
        size: [u32; 2],
        format: TextureFormat,
        shape: Shape,
        wrap: [Wrap; 2],
    ) -> Frame {
        Frame::new(
            size,
            format,
            shape,
            if self.is_standard_file { [Wrap::Repeat; 2] } else { wrap },
        )
    }

    /// `size`, shrunk to the cap with its proportions kept.
    pub fn capped(&self, size: [u32; 2]) -> [u32; 2] {
        let longest = size[0].max(size[1]);
        let scale = (f64::from(self.max_size) / f64::from(longest)).min(1.0);
        size.map(|side| ((f64::from(side) * scale).round() as u32).max(1))
    }
}

/// Whether a format's encoder can trade error for smaller packs.
pub(crate) fn has_rdo(format: TextureFormat) -> bool {
    matches!(
        format,
        TextureFormat::Bc4 | TextureFormat::Bc5 | TextureFormat::Bc7 | TextureFormat::Astc(_)
    )
}
