//! A WGSL shader, validated, and with its includes and imports linked in.
//!
//! The inputs of a material's shader have no `@group` or `@binding`: a renderer gives them its own.
//! Release 0.1 stored them, as `@group(3) @binding(11) ` and upwards.

use crate::{Blob, BlobWriter, Descriptor, FormatError, Kind, Span};

/// Describes a cooked shader.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Shader {
    /// The whole WGSL text, as UTF-8.
    pub source: Span,
}

impl Descriptor for Shader {
    const KIND: Kind = Kind::SHADER;
    const VERSION: u32 = 1;
}

impl Shader {
    /// The blob that holds `source`.
    pub fn to_blob(source: &str) -> Result<Vec<u8>, FormatError> {
        let mut blob = BlobWriter::new();
        let source = blob.push(source.as_bytes());
        blob.finish(&Self { source })
    }

    /// The WGSL text in `blob`.
    pub fn source(blob: &Blob<Self>) -> Result<&str, FormatError> {
        std::str::from_utf8(blob.slice(blob.descriptor().source)?)
            .map_err(|_| FormatError::damaged("a shader is not UTF-8"))
    }
}
