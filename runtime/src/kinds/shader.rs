//! Shaders.

use lodestone_formats::shader;

use crate::{LoadContext, Result};

/// A WGSL file, validated by the importer, and with its includes and imports linked in.
#[derive(Clone, Debug)]
pub struct Shader {
    source: String,
}

impl Shader {
    /// The WGSL text.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let source = shader::Shader::source(&cx.blob()?)?.to_owned();
        Ok(Self { source })
    }
}
