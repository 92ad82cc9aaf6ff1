//! What a JPEG file's segments say that its decoder does not.

use lodestone_engine::Result;

use super::errors::{damaged, unsupported};

const END: u8 = 0xD9;

/// Refuses the codings that the decoder lacks, which it would call damage.
pub(super) fn check_coding(file: &[u8]) -> Result<()> {
    // The markers that start a frame, less three in that range that define tables.
    let is_frame =
        |marker: u8| matches!(marker, 0xC0..=0xCF) && !matches!(marker, 0xC4 | 0xC8 | 0xCC);
    match segments(file).find(|&(marker, _)| is_frame(marker)) {
        Some((0xC9.., _)) => Err(unsupported("a JPEG file with arithmetic coding")),
        Some((0xC3.., _)) => Err(unsupported("a lossless or hierarchical JPEG file")),
        Some((_, [_, _, 12, ..])) => Err(unsupported("a JPEG file of 12-bit samples")),
        // After the length, the precision, the size and a count come each component's id and sampling.
        Some((_, &[_, _, _, _, _, _, _, _, _, sampling, ..])) if sampling >> 4 == 3 => {
            Err(unsupported("a JPEG file with chroma at a third of its width"))
        }
        _ => Ok(()),
    }
}

/// Refuses a truncated file, whose rest the decoder would fill in with grey.
pub(super) fn check_end(file: &[u8]) -> Result<()> {
    if segments(file).any(|(marker, _)| marker == END) {
        Ok(())
    } else {
        Err(damaged("JPEG file", "it is cut short"))
    }
}

/// Each segment's marker, and all the bytes after it.
fn segments(mut file: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        loop {
            let start = file.iter().position(|&byte| byte == 0xFF)?;
            let (&marker, rest) = file[start + 1..].split_first()?;
            let len = match (marker, rest) {
                // An escaped byte of coded data, padding, or a marker with no segment.
                (0 | 1 | 0xD0..=0xD8 | 0xFF, _) => {
                    file = &file[start + 1..];
                    continue;
                }
                (END, _) => 0,
                (_, &[high, low, ..]) => usize::from(u16::from_be_bytes([high, low])),
                _ => return None,
            };
            file = rest.get(len..).unwrap_or_default();
            return Some((marker, rest));
        }
    })
}
