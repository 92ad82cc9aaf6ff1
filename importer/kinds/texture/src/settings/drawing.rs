//! A rule's `drawing` table: how an Aseprite file or an SVG becomes pixels.

use lodestone_engine::RuleSettings;
use serde::Deserialize;

use super::{numbers::Extent, rule::Number};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DrawingRule {
    pub layers: Option<Vec<String>>,
    pub hidden_layers: Option<Vec<String>>,
    pub size: Option<Extent>,
    pub scale: Option<Number<16384>>,
    /// Files and folders.
    pub fonts: Option<Vec<String>>,
}

impl RuleSettings for DrawingRule {
    const SECTION: &'static str = "drawing";
    const PATH_KEYS: &'static [&'static str] = &["fonts.*"];
}

impl DrawingRule {
    pub const ASEPRITE_KEYS: &[&str] = &["layers", "hidden_layers"];
    pub const SVG_KEYS: &[&str] = &["size", "scale", "fonts"];

    /// These settings, with `other`'s for the keys that are not set.
    pub fn or(self, other: Self) -> Self {
        Self {
            layers: self.layers.or(other.layers),
            hidden_layers: self.hidden_layers.or(other.hidden_layers),
            // A size wins over a scale, so it must not come from the side that loses.
            size: self.size.or(other.size.filter(|_| self.scale.is_none())),
            scale: self.scale.or(other.scale),
            fonts: self.fonts.or(other.fonts),
        }
    }
}
