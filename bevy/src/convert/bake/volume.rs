//! Ambient cubes, resampled onto the grid of an irradiance volume.
//!
//! A scene gets one volume, since on some devices Bevy draws no more.

use std::f32::consts::PI;

use bevy::{light::IrradianceVolume, prelude::*, render::render_resource::TextureDimension};
use lodestone_runtime::{
    Result,
    formats::{
        Aabb,
        bake::{AmbientCubes, CubeBlend, Gains},
    },
};

use super::OpenSky;
use crate::{
    convert::{image, load::Load},
    version,
};

/// The most voxels in all, and along each axis. Every device takes a 3D texture of 256 each way.
const MAX_VOXELS: f32 = 131_072.0;
const MAX_COUNTS: Vec3 = vec3(256.0, 128.0, 85.0);

/// `None` if there are no cubes.
pub(super) fn convert(
    load: &mut Load<'_, '_>,
    scene: &str,
    cubes: &[&AmbientCubes],
    sky: &OpenSky,
) -> Result<Option<(IrradianceVolume, Transform)>> {
    let reaches = cubes.iter().flat_map(|cubes| cubes.cubes()).map(|cube| cube.reach);
    let Some(least_reach) = reaches.reduce(f32::min) else { return Ok(None) };
    let bounds = cubes.iter().fold(Aabb::EMPTY, |all, cubes| all.union(cubes.bounds()));
    let (corner, size) = (Vec3::from(bounds.min), Vec3::from(bounds.size()));
    // Bevy blends voxels through walls, so they are closer together than the cubes where there is room.
    let spacing = (least_reach / 4.0).max((size.element_product() / MAX_VOXELS).cbrt());
    let counts = (size / spacing).ceil().clamp(Vec3::ONE, MAX_COUNTS).as_uvec3();

    let voxels = load.need(&load.label(&format!("{scene}#volume")), |_| {
        let (gains, extent) = (Gains::default(), counts * uvec3(1, 2, 3));
        let open = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z].map(sky);
        let mut texels = vec![Vec3::ZERO; extent.element_product() as usize];
        for number in 0..counts.element_product() {
            let voxel = uvec3(number, number / counts.x, number / (counts.x * counts.y)) % counts;
            let point = corner + (voxel.as_vec3() + 0.5) / counts.as_vec3() * size;
            let mut blend = CubeBlend::new(point.into(), &gains);
            cubes.iter().for_each(|cubes| blend.add(cubes));
            let light = blend.finish().unwrap_or_default();
            for ((side, irradiance), open) in (0..).zip(light.cube).zip(open) {
                // Bevy's shader has the negative sides in the upper rows, although its docs say otherwise.
                let at = voxel + counts * uvec3(0, side % 2, side / 2);
                texels[((at.z * extent.y + at.y) * extent.x + at.x) as usize] =
                    open.lerp(Vec3::from(irradiance) / PI, light.coverage);
            }
        }
        Ok(image::of_light(extent.into(), TextureDimension::D3, texels))
    })?;
    let intensity = version::light_scale();
    let volume = IrradianceVolume { voxels, intensity, affects_lightmapped_meshes: false };
    Ok(Some((volume, Transform::from_translation(corner + size / 2.0).with_scale(size))))
}
