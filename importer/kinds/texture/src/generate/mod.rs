//! Pictures that are computed: patterns of noise, gradients and masks, and SVG drawings.
//!
//! Each is a job whose result is a PNG file. So it is computed once for all platforms and uses, and can
//! stand wherever a file can.

pub(crate) mod noise;
pub(crate) mod pattern;
pub(crate) mod ramp;
#[cfg(feature = "extra-image-formats")]
pub(crate) mod svg;

use image::{
    DynamicImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};
use lodestone_engine::{Error, Result};

/// A file that is quick to write and to read, since only the cache keeps it.
fn png_file(image: &DynamicImage) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Up);
    let written = image.write_with_encoder(encoder);
    written
        .map_err(|error| Error::new("texture-encoder", format!("no PNG could be made: {error}")))?;
    Ok(file)
}
