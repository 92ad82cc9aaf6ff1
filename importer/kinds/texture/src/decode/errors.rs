//! Why a file is refused. Only one that breaks its format's rules is called damaged.

use std::fmt;

use lodestone_engine::Error;

/// The code of the error for a file whose decoder is left out of this build.
///
/// An importer that tolerates files that cannot be decoded must still fail on this error. Otherwise
/// its cached result would depend on the build that made it.
pub const FEATURE_MISSING: &str = "texture-feature-missing";

pub(crate) fn damaged(kind: &str, cause: impl fmt::Display) -> Error {
    Error::new("texture-damaged", format!("the {kind} is damaged: {cause}"))
        .help("restore the file, or export it again")
}

pub(super) fn unsupported(what: impl fmt::Display) -> Error {
    Error::new("texture-unsupported", format!("{what} is not supported"))
        .help("export it as PNG, or as OpenEXR if it is HDR")
}

pub(super) fn too_large(message: impl Into<String>) -> Error {
    Error::new("texture-too-large", message.into()).help("scale it down or split it")
}

#[cfg(not(feature = "extra-image-formats"))]
pub(crate) fn feature_missing(format: &str) -> Error {
    let message =
        format!("this importer was built without `extra-image-formats`, which reads {format}");
    Error::new(FEATURE_MISSING, message)
        .help("build it with that feature, or with its default features")
}
