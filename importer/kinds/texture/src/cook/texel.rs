//! The steps of a cook that differ between bytes and half floats.

use lodestone_engine::Result;
use lodestone_formats::texture::TextureFormat;

use super::mip_chain::MipPlan;
use crate::{
    compose::SourceTexel,
    decode,
    fidelity::BlockSample,
    mips::{bleed::bleed, coverage::Coverage},
    picture::{Bytes4, Halves4, Picture},
};

/// A texel that an encoder takes.
pub(super) trait EncodableTexel: SourceTexel {
    /// What an alpha test leaves of a source.
    fn coverage(_source: &Picture<Self>, _: &MipPlan<'_>) -> Option<Coverage> {
        None
    }

    /// What the top mip's encoding is measured against.
    fn sample(_top: &Picture<Self>, _: &MipPlan<'_>) -> Option<BlockSample> {
        None
    }

    /// One mip's bytes. `is_source` says that it was never filtered.
    fn encode(
        mip: Picture<Self>,
        plan: &MipPlan<'_>,
        is_source: bool,
        coverage: Option<&Coverage>,
    ) -> Result<Vec<u8>>;
}

impl EncodableTexel for Bytes4 {
    fn coverage(source: &Picture<Self>, plan: &MipPlan<'_>) -> Option<Coverage> {
        let cutoff = plan.recipe.cutoff.filter(|_| plan.covers())?;
        Some(Coverage::of(source, cutoff))
    }

    fn sample(top: &Picture<Self>, plan: &MipPlan<'_>) -> Option<BlockSample> {
        // Plain texels lose nothing, so a sample of them says as much as all would.
        let is_whole =
            plan.recipe.exact == Some(true) && plan.texture.format != TextureFormat::Rgba8;
        let mut sample = BlockSample::of(top, plan.texture, is_whole);
        if plan.covers() && plan.recipe.premultiply {
            sample.strip.premultiply(plan.texture.srgb);
        }
        Some(sample)
    }

    fn encode(
        mip: Picture<Self>,
        plan: &MipPlan<'_>,
        is_source: bool,
        coverage: Option<&Coverage>,
    ) -> Result<Vec<u8>> {
        let Some(coverage) = coverage else {
            return encode_bytes(mip, plan, is_source);
        };
        // Compression moves alpha too. So check what a GPU would see, and if that is off, try again
        // with alpha further from the threshold and the aim corrected by the miss.
        let content = plan.frame.content_of(mip.size);
        let tolerance = (0.5 / f64::from(content[0] * content[1])).max(0.005);
        let (outcomes, mut aim) = (coverage.outcomes(content), coverage.share);
        let mut best = (f64::INFINITY, Vec::new());
        for margin in [2, 8, 24, 24, 64, 64, 127, 127] {
            let mut attempt = mip.clone();
            coverage.restore(&mut attempt, &outcomes, aim, margin);
            let bytes = encode_bytes(attempt, plan, is_source)?;
            let seen = decode::cooked(plan.texture, mip.size, &bytes)?;
            let miss = coverage.measure(&seen, content) - coverage.share;
            if miss.abs() < best.0 {
                best = (miss.abs(), bytes);
            }
            if best.0 <= tolerance {
                break;
            }
            aim -= miss / 2.0;
        }
        Ok(best.1)
    }
}

impl EncodableTexel for Halves4 {
    fn encode(
        mut mip: Picture<Self>,
        plan: &MipPlan<'_>,
        _: bool,
        _: Option<&Coverage>,
    ) -> Result<Vec<u8>> {
        if plan.texture.premultiplied {
            mip.premultiply(false);
        }
        plan.encoder().halves(mip)
    }
}

/// Settles what lies under a mip's alpha, then encodes it.
fn encode_bytes(mut mip: Picture<Bytes4>, plan: &MipPlan<'_>, is_source: bool) -> Result<Vec<u8>> {
    let lossless = is_source && plan.recipe.keeps_hidden_colors;
    if plan.covers() && plan.recipe.premultiply {
        mip.premultiply(plan.texture.srgb);
    } else if plan.covers() && plan.recipe.bleed.unwrap_or(!lossless) {
        // A fill would only make a sprite's plain texels compress worse.
        let is_plain =
            plan.recipe.exact == Some(true) && plan.texture.format == TextureFormat::Rgba8;
        let fills_far = !is_plain || plan.recipe.bleed == Some(true);
        let wrap = plan.texture.sampling.wrap;
        if plan.cells.is_empty() {
            bleed(&mut mip, wrap, fills_far);
        }
        // In an atlas, no sprite may take its neighbour's colour.
        let step = plan.texture.stored_size[0] / mip.size[0];
        for cell in plan.cells {
            let origin = cell.origin.map(|at| (at / step) as i32);
            let mut part = mip.crop(origin, cell.size.map(|side| side / step));
            bleed(&mut part, wrap, fills_far);
            mip.paste(&part, origin);
        }
    }
    plan.encoder().bytes(mip, plan.head_start)
}
