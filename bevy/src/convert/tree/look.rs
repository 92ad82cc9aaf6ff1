//! A scene's sky, sun, fog and exposure as Bevy's components.

use std::hash::{Hash, Hasher};

use bevy::{camera::Exposure, light::Skybox, prelude::*};
use lodestone_runtime::{
    AssetInfo, Result,
    formats::{
        material::{Sampler, Wrap},
        scene::{Look, Scene, Sky},
    },
};

use crate::{
    convert::{
        bake,
        image::{self, Needs, cube},
        load::{Load, refusal},
    },
    placed::{Sun, Surroundings},
    version,
};

/// Texels along an edge of the cube of diffuse light, which changes slowly.
const DIFFUSE_SIDE: u32 = 16;

/// Gives the root of a scene its look and its baked light, and adds what that was made of to `fingerprint`.
pub(super) fn add(
    load: &mut Load<'_, '_>,
    info: &AssetInfo,
    scene: &Scene,
    root: &mut EntityWorldMut<'_>,
    fingerprint: &mut impl Hasher,
) -> Result<()> {
    let look = scene.look_with_nested(|id| load.read(&load.info(id)?, Scene::from_blob))?;
    let is_baked = scene.bake.is_some();
    if is_baked {
        bake::add(load, (info, scene), &look, root, fingerprint)?;
    } else if look == Look::default() {
        return Ok(());
    }
    format!("{look:?}").hash(fingerprint);
    let (mut surroundings, mut mean) = (Surroundings { is_baked, ..default() }, Vec3::ZERO);
    if let Some(sky) = look.sky {
        let light;
        (light, mean) = sky_light(load, &info.name, sky, fingerprint)?;
        let image = Some(light.specular_map.clone());
        let skybox = Skybox { image, brightness: light.intensity, rotation: light.rotation };
        surroundings.sky = Some((skybox, light));
    }
    let exposure = look.exposure.unwrap_or(1.0).max(f32::MIN_POSITIVE);
    let ev100 = Exposure::default().ev100 - exposure.log2();
    surroundings.exposure = look.exposure.map(|_| Exposure { ev100 });
    surroundings.fog = look.fog.map(|fog| DistanceFog {
        // Bevy adds fog after the exposure.
        color: LinearRgba::from_vec3(fog.color.map_or(mean, Vec3::from) * exposure).into(),
        falloff: FogFalloff::Exponential { density: fog.density },
        ..default()
    });
    if let Some(sun) = look.sun {
        let color = LinearRgba::from_f32_array_no_alpha(sun.color).into();
        let illuminance = version::light_scale();
        root.with_child((
            (Name::new("sun"), Sun, Visibility::Hidden),
            DirectionalLight { color, illuminance, shadow_maps_enabled: true, ..default() },
            Transform::default().looking_to(Vec3::from(sun.direction), Vec3::Y),
        ));
        surroundings.has_sun = true;
    }
    root.insert(surroundings);
    Ok(())
}

/// The light of a sky, and its mean radiance.
fn sky_light(
    load: &mut Load<'_, '_>,
    scene: &str,
    sky: Sky,
    fingerprint: &mut impl Hasher,
) -> Result<(EnvironmentMapLight, Vec3)> {
    let label = load.label(&format!("{scene}#sky"));
    let mut light = EnvironmentMapLight { intensity: version::light_scale(), ..default() };
    match sky {
        Sky::Color(color) => {
            light.diffuse_map = load.need(&label, |_| Ok(cube::painted(1, |_| color)))?;
            light.specular_map = light.diffuse_map.clone();
            Ok((light, color.into()))
        }
        Sky::Environment { map, intensity, rotation } => {
            let map = load.info(map)?;
            map.hash.hash(fingerprint);
            let environment = image::descriptor(load, &map)?.environment.ok_or_else(|| {
                refusal(&map.name, "it is not prefiltered for lighting; set `environment = true`")
            })?;
            let diffuse = |normal: Vec3| environment.diffuse(normal.into());
            light.diffuse_map = load.need(&label, |_| Ok(cube::painted(DIFFUSE_SIDE, diffuse)))?;
            let needs = Needs { mirror: true, ..default() };
            light.specular_map = image::share(load, map, Sampler::new([Wrap::Clamp; 2]), needs);
            light.intensity *= intensity;
            light.rotation = Quat::from_rotation_y(rotation);
            Ok((light, Vec3::from(environment.irradiance[0]) * intensity))
        }
        _ => {
            Err(refusal(scene, "Bevy cannot draw its kind of sky; use a colour or an environment"))
        }
    }
}
