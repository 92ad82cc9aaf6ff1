//! What every shader of the scene knows about the frame.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};

use super::{
    ShadowMaps, Viewport, Views,
    shadows::{self, MAX_CASCADES},
};
use crate::render::inputs::{Lighting, Settings, Surroundings};

/// The sun's cascades and the headlamp.
const MAX_SHADOW_MAPS: usize = MAX_CASCADES + 1;

// These are repeated in frame.wesl.
const SURROUNDINGS_STUDIO: u32 = 1;
const SURROUNDINGS_MAP: u32 = 2;
const HEADLAMP_SHADOWED: u32 = 2;

/// `FrameUniform` in frame.wesl, padded to the alignment of dynamic offsets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FrameUniform {
    pub clip_from_world: Mat4,
    shadow_from_world: [Mat4; MAX_SHADOW_MAPS],
    cascade_radii: [f32; MAX_CASCADES],
    right: Vec3,
    pixel_angle: f32,
    up: Vec3,
    shadow_size: f32,
    forward: Vec3,
    debug_view: u32,
    to_sun: Vec3,
    cascades: u32,
    sun_color: Vec3,
    pub light_words: u32,
    sky_color: Vec3,
    surroundings: u32,
    fog_color: Vec3,
    fog_density: f32,
    headlamp_position: Vec3,
    headlamp: u32,
    size: [f32; 2],
    environment_last_mip: f32,
    pub time: f32,
    environment_irradiance: [[f32; 4]; 9],
    eye: Vec3,
    occlusion_radius: f32,
    debug_palette: [[u8; 4]; 8],
    shadow_texel: [f32; 2],
    shadow_columns: f32,
    has_baked_sky: u32,
    baked_sky: Vec3,
    environment_cosine: f32,
    fog_light: Vec3,
    environment_sine: f32,
    cascade_centre: Vec3,
    orthographic_distance: f32,
    orthographic_planes: [f32; 4],
    padding: [[u32; 4]; 13],
}
const _: () = assert!(size_of::<FrameUniform>().is_multiple_of(256));

impl FrameUniform {
    pub fn new(settings: &Settings, viewport: &Viewport, lighting: &Lighting<'_>) -> Self {
        let camera = &viewport.camera;
        Self {
            right: camera.rotation * Vec3::X * viewport.tan_half.x,
            up: camera.rotation * Vec3::Y * viewport.tan_half.y,
            forward: camera.forward(),
            pixel_angle: viewport.pixel_angle(),
            size: viewport.size.map(|side| side as f32),
            debug_view: settings.debug_view as u32,
            debug_palette: settings.debug_view.palette(),
            eye: camera.position,
            occlusion_radius: if settings.has_ambient_occlusion() {
                settings.ambient_occlusion.min(1e3)
            } else {
                0.0
            },
            to_sun: lighting.sun.map_or(Vec3::Y, |sun| sun.towards),
            sun_color: lighting.sun.map_or(Vec3::ZERO, |sun| sun.color),
            fog_color: lighting.fog.map_or(Vec3::ZERO, |fog| fog.color),
            fog_density: lighting.fog.map_or(0.0, |fog| fog.density),
            fog_light: lighting.fog.map_or(Vec3::ZERO, |fog| fog.at_eye()),
            has_baked_sky: lighting.baked_sky.is_some().into(),
            baked_sky: lighting.baked_sky.unwrap_or_default(),
            headlamp_position: shadows::headlamp_position(camera),
            headlamp: lighting.headlamp.into(),
            orthographic_distance: viewport.orthographic_distance.unwrap_or(0.0),
            orthographic_planes: [camera.near, camera.far, 0.0, 0.0],
            cascade_radii: [f32::MAX; MAX_CASCADES],
            ..Self::zeroed()
        }
    }

    /// Returns the environment map to bind, if there is one.
    pub fn set_surroundings(
        &mut self,
        surroundings: Surroundings<'_>,
    ) -> Option<wgpu::TextureView> {
        match surroundings {
            Surroundings::Sky(color) => self.sky_color = color,
            Surroundings::Studio(backdrop) => {
                (self.surroundings, self.sky_color) = (SURROUNDINGS_STUDIO, backdrop);
            }
            Surroundings::Map { map, intensity, rotation } => {
                let texture = map.get()?;
                let (descriptor, resident) = (texture.descriptor(), texture.gpu()?);
                let irradiance = descriptor.environment?.irradiance;
                self.environment_irradiance = irradiance.map(|[r, g, b]| [r, g, b, 0.0]);
                self.environment_last_mip = (descriptor.mip_count() - 1) as f32;
                self.sky_color = Vec3::splat(intensity);
                (self.environment_sine, self.environment_cosine) = rotation.sin_cos();
                self.surroundings = SURROUNDINGS_MAP;
                return Some(resident.view().clone());
            }
        }
        None
    }

    /// Adds a view for each shadow map, and tells the shaders how it is projected.
    pub fn add_shadows(
        &mut self,
        views: &mut Views,
        settings: &Settings,
        size: u32,
        viewport: &Viewport,
        lighting: &Lighting<'_>,
    ) {
        if let Some(sun) = lighting.sun {
            let (centre, radii) = shadows::cascade_spheres(viewport, settings);
            (self.cascade_centre, views.cascade_centre) = (centre, centre);
            for radius in radii {
                views.push_cascade(shadows::cascade(viewport, sun.towards, centre, radius, size));
                self.cascade_radii[self.cascades as usize] = radius;
                self.cascades += 1;
            }
        }
        if lighting.headlamp {
            views.push(shadows::headlamp(&viewport.camera));
            self.headlamp = HEADLAMP_SHADOWED;
        }
        for (matrix, (_, view)) in self.shadow_from_world.iter_mut().zip(views.shadows()) {
            *matrix = view.clip_from_world;
        }
    }

    /// Tells the shaders where the shadow maps lie.
    pub fn set_shadow_maps(&mut self, maps: &ShadowMaps) {
        self.shadow_size = maps.size as f32;
        self.shadow_columns = maps.columns as f32;
        self.shadow_texel = [maps.size * maps.columns, maps.size].map(|side| 1.0 / side as f32);
    }
}
