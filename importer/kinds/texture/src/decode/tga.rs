//! What a TGA file's header and footer say beyond what the `image` crate reads.

use image::DynamicImage;

/// TGA has no signature, only a header whose fields have few valid values.
pub(super) fn is_likely(file: &[u8]) -> bool {
    file.len() > 18
        && file[1] <= 1
        && matches!(file[2], 1..=3 | 9..=11)
        && matches!(file[16], 8 | 15 | 16 | 24 | 32)
}

/// Drops a fourth channel that is not alpha.
///
/// Many tools write alpha and count none of its bits in the header, so that count alone decides
/// nothing. The channel goes if the extension area says so, or if it is uncounted and all zero.
pub(super) fn without_false_alpha(file: &[u8], image: DynamicImage) -> DynamicImage {
    let Some(rgba) = image.as_rgba8() else {
        return image;
    };
    let is_counted = file[17] & 0x0F != 0;
    let is_false = !is_counted
        && (matches!(attributes_type(file), Some(0..=2))
            || rgba.pixels().all(|texel| texel[3] == 0));
    if is_false { image.into_rgb8().into() } else { image }
}

/// Whether the extension area says that colours have been multiplied by alpha.
pub(super) fn is_premultiplied(file: &[u8]) -> bool {
    attributes_type(file) == Some(4)
}

/// The extension area's last byte: 0 to 2 for no alpha, 3 for alpha, 4 for premultiplied.
fn attributes_type(file: &[u8]) -> Option<u8> {
    let footer = file.strip_suffix(b"TRUEVISION-XFILE.\0")?.last_chunk::<8>()?;
    let offset = u32::from_le_bytes(*footer.first_chunk()?) as usize;
    file.get(offset..).filter(|_| offset > 0)?.get(494).copied()
}
