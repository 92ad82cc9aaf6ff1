//! Refuses a bake that is too large.

use lodestone_engine::{Error, Result};
use lodestone_light::mesh::Effort;

/// The most texels in a scene, at any quality.
const MAX_TEXELS: u64 = 1 << 25;

/// The most rays for bounces. Where each ends is kept in memory until the light is solved.
const MAX_RAYS: u64 = 1 << 31;

/// The most pixels in all pages. Each chart takes at least sixteen, however small it is.
const MAX_PIXELS: u64 = 1 << 27;

/// What the placements of one mesh take.
#[derive(Clone, Default)]
pub(super) struct Demand {
    pub mesh_name: String,
    pub texels: u64,
    pub pixels: u64,
}

pub(super) fn check(demands: &[Demand], texel: f32, effort: &Effort) -> Result<()> {
    let most_texels = MAX_TEXELS.min(MAX_RAYS / u64::from(effort.bounce_rays));
    let largest = |of: fn(&Demand) -> u64| {
        let total = demands.iter().map(of).fold(0, u64::saturating_add);
        let largest = demands.iter().max_by_key(|demand| of(demand));
        (total, largest.map_or(("", 0), |demand| (&*demand.mesh_name, of(demand))))
    };
    let (texels, (name, own)) = largest(|demand| demand.texels);
    if texels > most_texels {
        // The borders of charts add to what their area needs.
        let enough = texel * (1.5 * texels as f32 / most_texels as f32).sqrt();
        let message = format!(
            "with texels of {texel} m it has at least {texels}, of which `{name}` takes {own}; at this \
             quality a scene may have {most_texels}"
        );
        let help = format!(
            "raise `bake.texel` to {} or more, lower `bake.rays`, or give the largest objects `static = false`",
            (enough * 100.0).ceil() / 100.0
        );
        return Err(Error::new("lightmap-too-large", message).help(help));
    }
    let (pixels, (name, own)) = largest(|demand| demand.pixels);
    if pixels > MAX_PIXELS {
        let message = format!(
            "its lightmaps have {pixels} pixels, of which `{name}` takes {own}; a scene may have {MAX_PIXELS}"
        );
        let help = "give objects with many small faces, such as foliage, `static = false`";
        return Err(Error::new("lightmap-too-large", message).help(help));
    }
    Ok(())
}
