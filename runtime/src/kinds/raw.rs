//! Files that are shipped as they are.

use std::ops::Deref;

use lodestone_formats::Bytes;

use crate::{LoadContext, Result};

/// The bytes of a file that was cooked with `importer = "raw"`.
///
/// In an uncompressed, mapped build they are a slice of the mapping, not a copy.
#[derive(Clone, Debug)]
pub struct Raw(Bytes);

impl Raw {
    /// The bytes, as a value that can outlive the asset.
    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        Ok(Self(cx.bytes()?))
    }
}

impl From<Bytes> for Raw {
    fn from(bytes: Bytes) -> Self {
        Self(bytes)
    }
}

impl Deref for Raw {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
