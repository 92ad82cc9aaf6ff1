//! How a material uses a picture.

use std::fmt;

use lodestone_formats::texture::{Role, Wrap};
use serde::{Deserialize, Serialize};

/// All that a material knows of a texture that changes the cooked bytes.
///
/// It displays as the part name of the texture that is cooked for it. Uses that differ only in
/// [`TextureUse::nearest`], [`TextureUse::in_gltf`] or [`TextureUse::flat`] share a name, and one texture
/// serves them all.
///
/// ```
/// # use lodestone_texture::{Role, TextureUse, Wrap};
/// assert_eq!(TextureUse::new(Role::Normal).to_string(), "normal");
/// let leaves = TextureUse::new(Role::Color).cutoff(0.5).wrap([Wrap::Clamp; 2]);
/// assert_eq!(leaves.to_string(), "color-cutoff0.5-clamp");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextureUse {
    #[serde(with = "RoleName")]
    pub(crate) role: Role,
    #[serde(with = "WrapName")]
    wrap_u: Wrap,
    #[serde(with = "WrapName")]
    wrap_v: Wrap,
    /// The alpha test's threshold, in thousandths.
    cutoff: Option<u16>,
    pub(crate) coverage: bool,
    pub(crate) nearest: bool,
    pub(crate) in_gltf: bool,
    pub(crate) flat: bool,
    /// Whether it is a sky, and so a cube that is prefiltered for lighting.
    pub(crate) is_environment: bool,
}

#[derive(Deserialize)]
#[serde(remote = "Role", rename_all = "lowercase")]
pub(crate) enum RoleName {
    Color,
    Data,
    Normal,
    Mask,
    Hdr,
}

impl RoleName {
    /// serde cannot derive this for another crate's `#[non_exhaustive]` enum.
    pub(crate) fn serialize<S: serde::Serializer>(role: &Role, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_unit_variant("Role", *role as u32, role.name())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Wrap", rename_all = "lowercase")]
pub(crate) enum WrapName {
    Repeat,
    Clamp,
    Mirror,
}

impl TextureUse {
    /// A use that repeats on both axes. A colour's alpha is coverage.
    pub fn new(role: Role) -> Self {
        Self {
            role,
            wrap_u: Wrap::Repeat,
            wrap_v: Wrap::Repeat,
            cutoff: None,
            coverage: role == Role::Color,
            nearest: false,
            in_gltf: false,
            flat: false,
            is_environment: false,
        }
    }

    pub(crate) fn environment() -> Self {
        Self { is_environment: true, ..Self::new(Role::Hdr).wrap([Wrap::Clamp; 2]) }
    }

    /// Sets how the sampler wraps along U and V.
    #[must_use]
    pub fn wrap(mut self, wrap: [Wrap; 2]) -> Self {
        [self.wrap_u, self.wrap_v] = wrap;
        self
    }

    /// Says that alpha is tested against `cutoff`, so that mips keep the share of texels that pass.
    #[must_use]
    pub fn cutoff(mut self, cutoff: f32) -> Self {
        // Outside this range every texel passes or none does, at every mip.
        let tests = cutoff > 0.0 && cutoff <= 1.0;
        self.cutoff = tests.then(|| (cutoff * 1000.0).round().max(1.0) as u16);
        self.coverage = true;
        self
    }

    /// Says whether alpha is coverage. An opaque material's is not, and its colours are kept even
    /// where alpha is zero.
    #[must_use]
    pub fn coverage(mut self, coverage: bool) -> Self {
        self.coverage = coverage;
        self.cutoff = self.cutoff.filter(|_| coverage);
        self
    }

    /// Says whether a sampler magnifies it with a nearest filter, so that it must stay exact.
    #[must_use]
    pub fn nearest(mut self, nearest: bool) -> Self {
        self.nearest = nearest;
        self
    }

    /// Says whether glTF's rules hold: the file's orientation and colour space are ignored, and a
    /// normal map has +Y up whatever it is called.
    #[must_use]
    pub fn in_gltf(mut self, in_gltf: bool) -> Self {
        self.in_gltf = in_gltf;
        self
    }

    /// Says whether it is read by UVs alone, so that a cube or an array is an error.
    #[must_use]
    pub fn flat(mut self, flat: bool) -> Self {
        self.flat = flat;
        self
    }

    pub(crate) fn wraps(self) -> [Wrap; 2] {
        [self.wrap_u, self.wrap_v]
    }

    pub(crate) fn alpha_cutoff(self) -> Option<f32> {
        self.cutoff.map(|cutoff| f32::from(cutoff) / 1000.0)
    }
}

impl fmt::Display for TextureUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_environment {
            return f.write_str("environment");
        }
        f.write_str(&word(self.role))?;
        match self.alpha_cutoff() {
            Some(cutoff) => write!(f, "-cutoff{cutoff}")?,
            None if self.coverage => f.write_str("-blend")?,
            None => {}
        }
        match self.wraps() {
            [Wrap::Repeat, Wrap::Repeat] => Ok(()),
            [u, v] if u == v => write!(f, "-{}", word(u)),
            [u, v] => write!(f, "-{}-{}", word(u), word(v)),
        }
    }
}

/// A plain enum's value as settings and reports spell it.
pub(crate) fn word(value: impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}
