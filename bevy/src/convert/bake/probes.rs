//! Reflection probes as Bevy's, which are cubes that are seen from the middle of their boxes.

use std::collections::{HashMap, hash_map::Entry};

use bevy::{light::ParallaxCorrection, prelude::*};
use lodestone_runtime::{
    Result,
    formats::bake::{Bake, ReflectionProbe},
};

use super::{OpenSky, pages};
use crate::{
    convert::{image::cube, load::Load},
    version,
};

/// The metres by which a probe's box is grown, since Bevy counts a wall that lies on it as outside.
const MARGIN: f32 = 0.02;

pub(super) fn convert(
    load: &mut Load<'_, '_>,
    name: &str,
    bake: &Bake,
    sky: &OpenSky,
) -> Result<Vec<impl Bundle + use<>>> {
    let (mut decoded, mut probes) = (HashMap::new(), Vec::new());
    for (number, probe) in bake.probes.iter().enumerate() {
        let page = &bake.pages[probe.page as usize];
        let (light, sky_shares) = match decoded.entry(probe.page) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert((pages::light(load, page)?, pages::sky_shares(load, page)?))
            }
        };
        let middle = Vec3::from(probe.reach.min).midpoint(probe.reach.max.into());
        let size = Vec3::from(probe.reach.size()) + 2.0 * MARGIN;
        let walls = (Vec3::from(probe.room.size()) / size / 2.0).max(Vec3::splat(0.5));

        // Bevy looks a cube up by the point that a ray meets on the walls, in the space of a unit box.
        let radiance = |level: u32, towards: Vec3| {
            let on_wall = middle + towards * (walls / towards.abs()).min_element() * size;
            let direction = (on_wall - Vec3::from(probe.position)).normalize_or(towards);
            let texels = taps(probe, level, direction).into_iter().map(|(texel, weight)| {
                let place = (texel.y * page.size[0] + texel.x) as usize;
                light[place].extend(sky_shares[place]) * weight
            });
            let sum: Vec4 = texels.sum();
            (sum.truncate() + sky(direction) * sum.w).into()
        };
        let label = load.label(&format!("{name}#probe/{number}"));
        let paint = || cube::painted_mips(probe.size / 2, ReflectionProbe::LEVELS, radiance);
        let map = load.need(&label, |_| Ok(paint()))?;
        let light = EnvironmentMapLight {
            diffuse_map: map.clone(),
            specular_map: map,
            intensity: version::light_scale(),
            affects_lightmapped_mesh_diffuse: false,
            ..default()
        };
        // Bevy fades alike at opposite sides, and the sky must not show at a wall.
        let falloff = (Vec3::from(probe.fade[0]).min(probe.fade[1].into()) / size).min(Vec3::ONE);
        let place = Transform::from_translation(middle).with_scale(size);
        probes.push((LightProbe { falloff }, light, ParallaxCorrection::Custom(walls), place));
    }
    Ok(probes)
}

/// The texels of the page that a bilinear filter reads in a direction, with their weights. This undoes
/// [`ReflectionProbe::direction`].
fn taps(probe: &ReflectionProbe, level: u32, direction: Vec3) -> [(UVec2, f32); 4] {
    let (origin, side) = probe.level(level);
    let upper = direction.xz() / direction.abs().element_sum();
    let square = if direction.y >= 0.0 { upper } else { (1.0 - upper.yx().abs()).copysign(upper) };
    let point = (square + 1.0) / 2.0 * (side - 1) as f32;
    let corner = point.as_uvec2().min(UVec2::splat(side - 2));
    [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|step| {
        let weights = 1.0 - (point - (corner + step).as_vec2()).abs();
        (UVec2::from(origin) + corner + step, weights.element_product())
    })
}
