//! `[noise]`, `[gradient]` and `[mask]`: the forms of a manifest that generate their picture.

use std::ops::Range;

use lodestone_engine::{Error, Result};
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::file::{ManifestFile, invalid};
use crate::{
    decode::{self, area},
    generate::{
        noise::Noise,
        pattern::{Gradient, Mask, Pattern, PatternJob},
        ramp::{Color, ColorAsWritten},
    },
    settings::numbers::Extent,
};

const USUAL_SIZE: [u32; 2] = [512; 2];
const MAX_SIDE: u32 = 8192;
/// The most texels of a pattern, counted once for each of its parts.
const MAX_PAINTED_TEXELS: u64 = 1 << 28;

/// Exactly one of these is set, if the manifest is right.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PatternForms {
    pub noise: Option<Spanned<Noise>>,
    pub gradient: Option<Spanned<Gradient>>,
    pub mask: Option<Box<Mask<Spanned<Operand>>>>,
}

/// One of a mask's pictures.
pub(super) enum Operand {
    Color(Color),
    File(String),
    Generated(Box<PatternForms>),
}

impl PatternForms {
    pub fn count(&self) -> usize {
        let forms = [self.noise.is_some(), self.gradient.is_some(), self.mask.is_some()];
        forms.into_iter().filter(|&is_set| is_set).count()
    }

    /// Without a `size` it is as large as its largest file.
    pub fn job(self, manifest: &ManifestFile<'_>, size: Option<Extent>) -> Result<PatternJob> {
        let pattern = self.pattern(manifest, 0..0)?;
        let parts = pattern.parts();
        let mut largest: Option<[u32; 2]> = None;
        for part in &parts {
            if let Pattern::File(file) = part {
                let size = decode::header(file)?.size;
                largest = Some([0, 1].map(|axis| size[axis].max(largest.unwrap_or(size)[axis])));
            }
        }
        let size = size.map(|size| size.all()).or(largest).unwrap_or(USUAL_SIZE);
        if size[0].max(size[1]) > MAX_SIDE || area(size) * parts.len() as u64 > MAX_PAINTED_TEXELS {
            let message = format!(
                "it has {} parts of {}×{}, and the limits are {MAX_SIDE}×{MAX_SIDE}, and \
                 {MAX_PAINTED_TEXELS} texels in all parts",
                parts.len(),
                size[0],
                size[1]
            );
            return Err(
                manifest.blame(Error::new("texture-too-large", message).help("lower `size`"))
            );
        }
        let tiles = parts.iter().any(|part| matches!(part, Pattern::Noise(_)))
            && !parts.iter().any(|part| matches!(part, Pattern::Gradient(_)));
        Ok(PatternJob { size, tiles, file_texels: largest.map_or(0, area), pattern })
    }

    fn pattern(self, manifest: &ManifestFile<'_>, span: Range<usize>) -> Result<Pattern> {
        let refuse = |span, message| manifest.error_at(span, invalid(message));
        Ok(match (self.noise, self.gradient, self.mask) {
            (Some(noise), None, None) => {
                noise.get_ref().ramp().map_err(|message| refuse(noise.span(), message))?;
                Pattern::Noise(noise.into_inner())
            }
            (None, Some(gradient), None) => {
                gradient.get_ref().ramp().map_err(|message| refuse(gradient.span(), message))?;
                Pattern::Gradient(gradient.into_inner())
            }
            (None, None, Some(mask)) => {
                let Mask { image, by, background, channel, invert } = *mask;
                let (image, by) = (operand(manifest, image)?, operand(manifest, by)?);
                let background = background.map(|below| operand(manifest, below)).transpose()?;
                Pattern::Mask(Box::new(Mask { image, by, background, channel, invert }))
            }
            _ => {
                return Err(refuse(
                    span,
                    "give exactly one of `noise`, `gradient` and `mask` here",
                ));
            }
        })
    }
}

fn operand(manifest: &ManifestFile<'_>, written: Spanned<Operand>) -> Result<Pattern> {
    let span = written.span();
    match written.into_inner() {
        Operand::Color(color) => Ok(Pattern::Color(color)),
        Operand::File(path) => Ok(Pattern::File(manifest.picture(&Spanned::new(span, path))?.0)),
        Operand::Generated(forms) => forms.pattern(manifest, span),
    }
}

// An untagged enum would hide a misspelt key behind "did not match any variant".
impl<'de> Deserialize<'de> for Operand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(OperandVisitor)
    }
}

struct OperandVisitor;

impl<'de> de::Visitor<'de> for OperandVisitor {
    type Value = Operand;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a file's name, a colour, or a table with `noise`, `gradient` or `mask`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Operand, E> {
        if !text.starts_with('#') || text.contains('.') {
            return Ok(Operand::File(text.into()));
        }
        ColorAsWritten::Hex(text.into()).try_into().map(Operand::Color).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, grey: f64) -> std::result::Result<Operand, E> {
        ColorAsWritten::Grey(grey as f32).try_into().map(Operand::Color).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, grey: i64) -> std::result::Result<Operand, E> {
        self.visit_f64(grey as f64)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> std::result::Result<Operand, A::Error> {
        Box::deserialize(de::value::MapAccessDeserializer::new(map)).map(Operand::Generated)
    }
}
