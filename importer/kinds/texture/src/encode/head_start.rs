//! Bands of blocks that were encoded before their texture was planned.

use lodestone_engine::Result;
use parking_lot::Mutex;

use super::{
    Encoder,
    distinct::{encode_band, gather},
};
use crate::picture::{Bytes4, Picture};

/// A cache of encoded bands. A band is taken from it only for the same texels and the same encoder, so
/// a wrong guess costs time and never changes a texture.
#[derive(Default)]
pub(crate) struct HeadStart(Mutex<Vec<EncodedBand>>);

struct EncodedBand {
    encoder: Encoder,
    texels: blake3::Hash,
    bytes: Vec<u8>,
}

impl HeadStart {
    /// Encodes rows of a picture that make one band, as [`Encoder::band_height`] cuts it.
    pub fn add(&self, encoder: Encoder, mut band: Picture<Bytes4>) -> Result<()> {
        encoder.arrange(&mut band);
        let rows = encoder.format.blocks(band.size)[1] as usize;
        let texels = gather(&band, encoder.format.block_size(), 0..rows);
        let hash = blake3::hash(texels.as_flattened());
        let bytes = encode_band(texels, encoder.format, |texels| encoder.blocks(texels))?;
        self.0.lock().push(EncodedBand { encoder, texels: hash, bytes });
        Ok(())
    }

    /// The bytes of the blocks that have these texels, if they are here.
    pub(super) fn take(&self, encoder: &Encoder, texels: &[Bytes4]) -> Option<Vec<u8>> {
        if self.is_empty() {
            return None;
        }
        let hash = blake3::hash(texels.as_flattened());
        let mut bands = self.0.lock();
        let found = bands.iter().position(|band| band.texels == hash && band.encoder == *encoder);
        found.map(|index| bands.swap_remove(index).bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}
