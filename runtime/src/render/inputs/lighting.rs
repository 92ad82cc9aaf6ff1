//! All that lights a frame, and how a scene's look fills in what the game has not set.

use glam::{Mat4, Vec3};
use lodestone_formats::{
    bake::LightGroup,
    model::{self, LightShape},
    scene::Sky,
};

use super::{Ambient, Light};
use crate::{BakedLight, Handle, Look, Texture};

/// A part that is `None` has not been set.
#[derive(Clone, Default)]
pub(crate) struct Lighting<'a> {
    pub surroundings: Option<Surroundings<'a>>,
    pub sun: Option<Sun>,
    /// Whether the game or a voxel world has decided about the sun, if only that there is none.
    pub has_own_sun: bool,
    /// The sky that a voxel world was baked under, unless the game has since set another.
    pub baked_sky: Option<Vec3>,
    /// The baked scenes. The first one's gains go for the sky and the sun.
    pub baked: Vec<BakedLight>,
    pub lights: Vec<Light>,
    pub headlamp: bool,
    pub fog: Option<Fog>,
    pub exposure: Option<f32>,
}

/// What lies behind everything, and lights models from all sides.
#[derive(Clone, Copy)]
pub(crate) enum Surroundings<'a> {
    Sky(Vec3),
    /// With the radiance of its backdrop.
    Studio(Vec3),
    /// `rotation` is in radians about +Y.
    Map {
        map: &'a Handle<Texture>,
        intensity: f32,
        rotation: f32,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Sun {
    pub towards: Vec3,
    pub color: Vec3,
}

#[derive(Clone, Copy)]
pub(crate) struct Fog {
    pub color: Vec3,
    pub density: f32,
    /// The light that there is at the camera, for fog that has none of its own.
    pub light: Option<Vec3>,
}

impl<'a> Lighting<'a> {
    /// Fills in what has not been set. `light_at_eye` is the radiance that baked light gives the air at
    /// the camera, if there is any.
    pub fn fill_in(&mut self, look: &'a Look, light_at_eye: impl FnOnce(&Self) -> Option<Vec3>) {
        let wanted = look.descriptor();
        let gain = self.gain(LightGroup::SKY);
        let sky = wanted.sky.and_then(|sky| match sky {
            Sky::Color(color) => Some(Surroundings::Sky(Vec3::from(color) * gain)),
            Sky::Environment { intensity, rotation, .. } => {
                let intensity = intensity * gain;
                Some(Surroundings::Map { map: look.environment()?, intensity, rotation })
            }
            _ => None,
        });
        self.surroundings = self.surroundings.or(sky).or(self.baked_sky.map(Surroundings::Sky));
        if let Some(sun) = wanted.sun.filter(|_| !self.has_own_sun) {
            self.sun = Sun::new(sun.direction.into(), sun.color.into());
        }
        if let Some(fog) = wanted.fog.filter(|_| self.fog.is_none()) {
            let (color, light) = match fog.color {
                Some(color) => (color.into(), None),
                None => {
                    (self.surroundings.map_or(Vec3::ZERO, Surroundings::mean), light_at_eye(self))
                }
            };
            self.fog = Some(Fog { color, density: fog.density, light });
        }
        self.fog = self.fog.filter(|fog| fog.density > 0.0);
        self.exposure = self.exposure.or(wanted.exposure);
    }

    /// Gives a scene's sun its gain. Call it once every light that may be the sun has been placed.
    pub fn scale_sun(&mut self) {
        if let Some(sun) = self.sun.filter(|_| !self.has_own_sun) {
            let color = sun.color * self.gain(LightGroup::SUN);
            self.sun = (color.max_element() > 0.0).then_some(Sun { color, ..sun });
        }
    }

    /// The light on something that nothing shades.
    pub fn open_sky(&self) -> Ambient {
        let surroundings = self.baked_sky.map(Surroundings::Sky).or(self.surroundings);
        let side = |normal| surroundings.map_or(Vec3::ZERO, |around| around.diffuse(normal));
        let normals = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
        let cube = normals.map(|normal| side(normal) * std::f32::consts::PI);
        Ambient { cube, sun: Vec3::ONE, unshadowed_sun: Vec3::ONE }
    }

    fn gain(&self, group: LightGroup) -> f32 {
        self.baked.first().map_or(1.0, |scene| scene.gains().get(group))
    }

    /// Adds a light that a model holds. In the studio those stay off.
    pub fn place_from_model(&mut self, light: &model::Light, transform: Mat4) {
        if !matches!(self.surroundings, Some(Surroundings::Studio(_))) {
            self.place(light, transform);
        }
    }

    pub fn place(&mut self, light: &model::Light, transform: Mat4) {
        let color = Vec3::from(light.color) * light.intensity;
        let position = transform.w_axis.truncate();
        let direction = -transform.z_axis.truncate();
        let placed = match light.shape {
            LightShape::Directional => {
                self.sun = self.sun.or(Sun::new(direction, color));
                return;
            }
            LightShape::Spot { inner, outer } => {
                Light::spot(position, direction, color, inner, outer)
            }
            _ => Light::point(position, color),
        };
        let limited = light.range.map_or(placed, |range| placed.range(range));
        self.lights.push(limited);
    }
}

impl Surroundings<'_> {
    /// The radiance of a white matte surface under a sky.
    fn diffuse(self, normal: Vec3) -> Vec3 {
        let Self::Map { map, intensity, rotation } = self else { return self.mean() };
        let turned = glam::Mat3::from_rotation_y(-rotation) * normal;
        let light = map.get().and_then(|map| map.descriptor().environment);
        light.map_or(Vec3::ZERO, |light| Vec3::from(light.diffuse(turned.into())) * intensity)
    }

    /// The radiance of a sky, averaged over all directions.
    fn mean(self) -> Vec3 {
        match self {
            Self::Sky(color) | Self::Studio(color) => color,
            Self::Map { map, intensity, .. } => {
                let light = map.get().and_then(|map| map.descriptor().environment);
                light.map_or(Vec3::ZERO, |light| Vec3::from(light.irradiance[0]) * intensity)
            }
        }
    }
}

impl Fog {
    /// Its radiance at the camera.
    pub fn at_eye(self) -> Vec3 {
        self.light.map_or(self.color, |light| light.min(self.color))
    }
}

impl Sun {
    pub fn new(direction: Vec3, color: Vec3) -> Option<Self> {
        let towards = -direction.try_normalize()?;
        (color.is_finite() && color.max_element() > 0.0).then_some(Self { towards, color })
    }
}
