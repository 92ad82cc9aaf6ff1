//! Lights and cameras as Bevy's components.

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::{camera::ScalingMode, prelude::*};
use lodestone_runtime::formats::model::{self, Light, LightShape};

use crate::version;

/// Bevy's lights need a range. One that has none ends where its irradiance has fallen to this.
const FAINTEST: f32 = 1.0 / 1024.0;

/// The far plane of a camera that has none, in metres. Bevy uses it only for culling.
const FAR: f32 = 1e6;

pub(super) fn add_light(entity: &mut EntityWorldMut<'_>, light: Light) {
    let color = LinearRgba::from_f32_array_no_alpha(light.color).into();
    let brightest = light.intensity * Vec3::from(light.color).max_element();
    let range = light.range.unwrap_or((brightest / FAINTEST).sqrt().max(1.0));
    let illuminance = light.intensity * version::light_scale();
    // Bevy takes the lumens of a whole sphere, for a spot too.
    let intensity = illuminance * 4.0 * PI;
    let shadow_maps_enabled = light.casts_shadows();
    match light.shape {
        LightShape::Directional => {
            entity.insert(DirectionalLight { color, illuminance, shadow_maps_enabled, ..default() })
        }
        LightShape::Spot { inner, outer } => {
            let outer_angle = outer.min(FRAC_PI_2 - 1e-3);
            let inner_angle = inner.min(outer_angle);
            entity.insert(SpotLight {
                color,
                intensity,
                range,
                inner_angle,
                outer_angle,
                shadow_maps_enabled,
                ..default()
            })
        }
        _ => {
            entity.insert(PointLight { color, intensity, range, shadow_maps_enabled, ..default() })
        }
    };
}

pub(super) fn add_camera(entity: &mut EntityWorldMut<'_>, camera: model::Camera, is_active: bool) {
    let projection = match camera {
        model::Camera::Perspective { fov_y: fov, near, far, .. } => {
            let far = far.unwrap_or(FAR);
            Projection::Perspective(PerspectiveProjection { fov, near, far, ..default() })
        }
        model::Camera::Orthographic { half_size, near, far } => {
            let scaling_mode = ScalingMode::FixedVertical { viewport_height: 2.0 * half_size[1] };
            let plain = OrthographicProjection::default_3d();
            Projection::Orthographic(OrthographicProjection { near, far, scaling_mode, ..plain })
        }
        _ => Projection::default(),
    };
    entity.insert((Camera3d::default(), Camera { is_active, ..default() }, projection));
}
