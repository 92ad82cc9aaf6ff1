//! What `pipeline.toml` can say of textures.

use lodestone_engine::{Layout, PlatformSettings, Quality, RuleSettings};
use lodestone_formats::texture::{AstcBlock, Role, Texture, TextureFormat, Wrap};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::usage::{RoleName, WrapName};

/// A platform's texture keys.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "PlatformKeys")]
pub(crate) struct TexturePlatform {
    pub layout: Layout,
    pub textures: Family,
    pub astc_block: BlockSetting,
    /// Whether its GPUs have ASTC's HDR profile too.
    pub astc_hdr: bool,
    pub max_texture_size: Option<Side>,
}

/// Those keys as they are written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PlatformKeys {
    layout: Layout,
    textures: Option<Family>,
    astc_block: BlockSetting,
    astc_hdr: bool,
    max_texture_size: Option<Side>,
}

impl TryFrom<PlatformKeys> for TexturePlatform {
    type Error = &'static str;

    fn try_from(keys: PlatformKeys) -> Result<Self, Self::Error> {
        let PlatformKeys { layout, textures, astc_block, astc_hdr, max_texture_size } = keys;
        let is_files = layout == Layout::Files;
        let textures = textures.unwrap_or(if is_files { Family::Basis } else { Family::Bc });
        if textures.is_of_gltf() && !is_files {
            return Err("packs hold no `basis` or `png` textures; add `layout = \"files\"`, or \
                        choose `bc`, `astc` or `rgba`");
        }
        Ok(Self { layout, textures, astc_block, astc_hdr, max_texture_size })
    }
}

impl PlatformSettings for TexturePlatform {
    const KEYS: &'static [&'static str] =
        &["layout", "textures", "astc_block", "astc_hdr", "max_texture_size"];

    fn unused_keys(&self) -> Vec<(&'static str, &'static str)> {
        let reason = "its textures are not ASTC; set `textures = \"astc\"`";
        if self.textures == Family::Astc {
            return Vec::new();
        }
        vec![("astc_block", reason), ("astc_hdr", reason)]
    }
}

/// A rule's `texture` table.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TextureRule {
    pub role: Option<RoleSetting>,
    pub format: Option<FormatSetting>,
    pub astc_block: Option<BlockSetting>,
    pub max_size: Option<Side>,
    pub exact: Option<bool>,
    pub ignore_tags: Option<bool>,
    pub mips: Option<bool>,
    pub filter: Option<FilterSetting>,
    pub wrap: Option<WrapSetting>,
    pub wrap_u: Option<WrapSetting>,
    pub wrap_v: Option<WrapSetting>,
    pub alpha: Option<Alpha>,
    pub alpha_cutoff: Option<Number<1>>,
    pub exact_alpha: Option<bool>,
    pub bleed: Option<bool>,
    pub premultiply: Option<bool>,
    pub dither: Option<bool>,
    pub flip_green: Option<bool>,
    pub height_to_normal: Option<Number<4096>>,
    pub panorama: Option<Panorama>,
    pub environment: Option<bool>,
    pub quality: Option<Quality>,
    pub rdo: Option<Number<10>>,
}

impl RuleSettings for TextureRule {
    const SECTION: &'static str = "texture";
}

impl TextureRule {
    /// The keys that matter to an environment map.
    pub const ENVIRONMENT_KEYS: &[&str] =
        &["role", "format", "astc_block", "max_size", "exact", "ignore_tags", "quality", "rdo"];

    /// These settings, with `other`'s for the keys that are not set.
    pub fn or(self, other: Self) -> Self {
        macro_rules! merge {
            ($($key:ident)*) => { Self { $($key: self.$key.or(other.$key)),* } };
        }
        merge!(
            role format astc_block max_size exact ignore_tags mips filter wrap wrap_u wrap_v
            alpha alpha_cutoff exact_alpha bleed premultiply dither flip_green height_to_normal panorama
            environment quality rdo
        )
    }

    /// Whether the role follows from this rule, whatever the picture is.
    pub fn decides_role(&self) -> bool {
        self.role.is_some()
            || self.environment == Some(true)
            || self.height_to_normal.is_some_and(|height| height.0 > 0.0)
    }

    /// What each axis does, where a material has asked for `used`.
    pub fn wraps(&self, used: [Wrap; 2]) -> [Wrap; 2] {
        let ruled = [self.wrap_u, self.wrap_v].map(|axis| axis.or(self.wrap));
        [0, 1].map(|axis| ruled[axis].map_or(used[axis], |wrap| wrap.0))
    }
}

/// The formats that a platform's GPUs read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    #[default]
    Bc,
    Astc,
    Rgba,
    Basis,
    Png,
}

impl Family {
    /// Whether glTF has images of this family.
    pub fn is_of_gltf(self) -> bool {
        matches!(self, Self::Basis | Self::Png)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FormatSetting {
    Auto,
    Bc1,
    Bc4,
    Bc5,
    Bc6h,
    Bc7,
    Astc,
    Uastc,
    Rgba,
    Rgba8,
    Rgba16f,
    Rgb9e5,
}

impl FormatSetting {
    /// The format that this asks for, if `family` has it. So one rule serves every platform.
    pub fn on(self, family: Family, block: AstcBlock, role: Role) -> Option<TextureFormat> {
        let hdr = role == Role::Hdr;
        Some(match (self, family) {
            (Self::Rgba16f, _) => TextureFormat::Rgba16Float,
            (Self::Rgb9e5, _) => TextureFormat::Rgb9e5,
            (Self::Rgba, _) if hdr => TextureFormat::Rgba16Float,
            (Self::Rgba | Self::Rgba8, _) => TextureFormat::Rgba8,
            (Self::Astc, Family::Astc) if hdr => TextureFormat::AstcHdr(block),
            (Self::Astc, Family::Astc) => TextureFormat::Astc(block),
            (Self::Uastc, Family::Basis) => TextureFormat::Uastc,
            (Self::Bc1, Family::Bc) => TextureFormat::Bc1,
            (Self::Bc4, Family::Bc) => TextureFormat::Bc4,
            (Self::Bc5, Family::Bc) => TextureFormat::Bc5,
            (Self::Bc6h, Family::Bc) => TextureFormat::Bc6h,
            (Self::Bc7, Family::Bc) => TextureFormat::Bc7,
            _ => return None,
        })
    }
}

/// What a picture's alpha means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Alpha {
    /// How much of a texel is there: it weights the colours when they are filtered.
    Coverage,
    /// A fourth, unrelated channel.
    Data,
    /// Nothing: it is dropped.
    None,
}

/// What becomes of a latitude-longitude picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Panorama {
    Flat,
    Cube,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FilterSetting {
    Linear,
    Nearest,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChannelName {
    #[default]
    R,
    G,
    B,
    A,
}

/// A [`Role`] as TOML names it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct RoleSetting(#[serde(with = "RoleName")] pub Role);

/// A [`Wrap`] as TOML names it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct WrapSetting(#[serde(with = "WrapName")] pub Wrap);

/// An ASTC block size, written `"6x6"`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockSetting(pub AstcBlock);

impl<'de> Deserialize<'de> for BlockSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let names = Vec::from_iter(AstcBlock::ALL.iter().map(AstcBlock::to_string));
        match names.iter().position(|name| *name == text) {
            Some(index) => Ok(Self(AstcBlock::ALL[index])),
            None => Err(D::Error::custom(format!(
                "`{text}` is not an ASTC block size; use one of {}",
                names.join(", ")
            ))),
        }
    }
}

/// A width or height in texels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side(pub u32);

impl<'de> Deserialize<'de> for Side {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            0 => Err(D::Error::custom("a texture's size must be at least 1")),
            side => Ok(Self(side.min(Texture::MAX_SIZE))),
        }
    }
}

/// A number from 0 to `MAX`.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Number<const MAX: u16>(pub f32);

impl<'de, const MAX: u16> Deserialize<'de> for Number<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f32::deserialize(deserializer)? {
            value if (0.0..=f32::from(MAX)).contains(&value) => Ok(Self(value)),
            value => Err(D::Error::custom(format!(
                "{value} is out of range; use a number from 0 to {MAX}"
            ))),
        }
    }
}
