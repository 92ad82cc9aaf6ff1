//! Pages of light, decoded and with their groups summed.

use std::f32::consts::PI;

use bevy::{prelude::*, render::render_resource::TextureDimension};
use lodestone_runtime::{Result, formats::bake::Page};

use crate::convert::{image, load::Load};

/// A page as Bevy's lightmap, which holds the radiance of a white matte surface.
pub(super) fn lightmap(load: &Load<'_, '_>, page: &Page) -> Result<Image> {
    let radiance = light(load, page)?.into_iter().map(|irradiance| irradiance / PI);
    Ok(image::of_light([page.size[0], page.size[1], 1], TextureDimension::D2, radiance))
}

/// The light of each texel, row by row.
pub(super) fn light(load: &Load<'_, '_>, page: &Page) -> Result<Vec<Vec3>> {
    let mut sum = vec![Vec3::ZERO; page.texels()];
    let Some(id) = page.light else { return Ok(sum) };
    let texture = image::Numbers::read(load, &load.info(id)?)?;
    for (number, layer) in page.layers.iter().enumerate() {
        for (place, (sum, texel)) in
            sum.iter_mut().zip(texture.layer(number, page.size)?).enumerate()
        {
            if Page::is_set(&layer.lit, place) {
                *sum += texel.truncate().map(|channel| layer.decode(channel, f32::exp2));
            }
        }
    }
    Ok(sum)
}

/// How much of each texel of a page of probes is sky.
pub(super) fn sky_shares(load: &Load<'_, '_>, page: &Page) -> Result<Vec<f32>> {
    let Some(id) = page.shading else { return Ok(vec![0.0; page.texels()]) };
    let texels = image::Numbers::read(load, &load.info(id)?)?.layer(0, page.size)?;
    let share =
        |(place, texel): (usize, Vec4)| texel.w * f32::from(Page::is_set(&page.sunlit, place));
    Ok(texels.into_iter().enumerate().map(share).collect())
}
