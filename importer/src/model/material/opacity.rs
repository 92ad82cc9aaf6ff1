//! Finds out what an opacity map does, which decides how its material is blended.

use image::RgbaImage;
use serde::Serialize;

use crate::{
    Content, Context, Job, Notes, Result, Sharing,
    texture::{decode_rgba8, rgba8_len},
};

/// What an opacity map does to a surface.
pub(super) enum Transparency {
    None,
    /// Nearly every texel is opaque or clear.
    Holes,
    Partial,
}

/// Looks at `image`'s alpha or, unless `alpha_only`, at its grey if it has no alpha.
pub(super) fn transparency(
    cx: &Context<'_>,
    image: Content,
    alpha_only: bool,
) -> Result<Transparency> {
    let answer = cx
        .spawn("reading an opacity map", Probe { image, alpha_only })
        .wait()?;
    Ok(match answer[..] {
        [0] => Transparency::None,
        [1] => Transparency::Holes,
        _ => Transparency::Partial,
    })
}

#[derive(Serialize)]
struct Probe {
    image: Content,
    alpha_only: bool,
}

impl Job for Probe {
    const NAME: &'static str = "opacity-probe";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        rgba8_len(&self.image) * 2
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let image = decode_rgba8(&self.image)?;
        let channel = if self.alpha_only {
            3
        } else {
            opacity_channel(&image)
        };
        let count = |range: std::ops::Range<u8>| {
            image
                .pixels()
                .filter(|pixel| range.contains(&pixel[channel]))
                .count()
        };
        let (see_through, partial) = (count(0..250), count(16..240));
        Ok(vec![match see_through {
            0 => Transparency::None,
            // Soft edges are a thin line around each hole.
            _ if partial * 3 < see_through => Transparency::Holes,
            _ => Transparency::Partial,
        } as u8])
    }
}

/// Alpha if any texel uses it, and otherwise green.
pub(super) fn opacity_channel(image: &RgbaImage) -> usize {
    if image.pixels().any(|pixel| pixel[3] < 255) {
        3
    } else {
        1
    }
}
