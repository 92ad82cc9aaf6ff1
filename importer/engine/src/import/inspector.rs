//! Reads one kind of asset back.

use lodestone_formats::{AssetId, Kind};

use super::ReportView;
use crate::{Error, Result, files::Build};

/// Reads one kind of asset back, for `importer inspect`, `export` and `report`.
pub trait Inspector: Send + Sync + 'static {
    /// The kind that it reads.
    fn kind(&self) -> Kind;

    /// A JSON object with the fields that `inspect` adds. Those that every asset has are kept.
    fn describe(&self, build: &Build, id: AssetId) -> Result<serde_json::Value>;

    /// The file that `export` writes.
    fn export(&self, _build: &Build, _id: AssetId, export: &Export) -> Result<Vec<u8>> {
        Err(export.unsupported(self.kind()))
    }

    /// The tab that the report gives this kind. Without one, its assets show only their sizes and
    /// dependencies.
    fn report(&self) -> Option<ReportView> {
        None
    }
}

/// What `importer export` was asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// The output file's extension, in lower case and without the dot.
    pub extension: String,
    /// The mip level; 0 is the largest.
    pub mip: u32,
    /// The level of detail; 0 is the fullest.
    pub lod: u32,
}

impl Export {
    /// For a file with this extension, at full size and detail.
    pub fn to(extension: &str) -> Self {
        Self { extension: extension.to_lowercase(), ..Self::default() }
    }

    /// The error for an extension that assets of `kind` cannot be written as.
    pub fn unsupported(&self, kind: Kind) -> Error {
        let message = format!("a {kind} cannot be exported as `.{}`", self.extension);
        Error::new("export-format", message).help("`importer export --help` lists the formats")
    }
}
