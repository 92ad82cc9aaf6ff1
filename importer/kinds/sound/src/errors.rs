//! Why a sound is refused.

use lodestone_engine::Error;

/// The most samples, of all channels together, that the cook decodes: 93 minutes of stereo at 48 kHz.
pub(crate) const MAX_DECODED_SAMPLES: u64 = 1 << 29;

/// What else can be done with any file that does not cook.
const OTHERWISE: &str = "or list it under `ignore`, or give it a rule with `importer = \"raw\"`";

pub(crate) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new("sound-invalid", format!("it is damaged: {what}"))
        .help(format!("restore it or save it again; {OTHERWISE}"))
}

pub(crate) fn unsupported(message: impl Into<String>) -> Error {
    Error::new("sound-unsupported", message)
        .help(format!("convert it to a 16-bit or 24-bit WAV, as ffmpeg does; {OTHERWISE}"))
}

pub(crate) fn too_large(message: impl Into<String>) -> Error {
    Error::new("too-large", message).help("split it into shorter files")
}

pub(crate) fn check_samples(samples: u64, most: u64) -> Result<(), Error> {
    if samples > most {
        let message =
            format!("it has {samples} samples, and a sound that is decoded may have {most}");
        return Err(too_large(message));
    }
    Ok(())
}
