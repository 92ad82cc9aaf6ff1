//! What is in a frame.

use std::{borrow::Cow, ops::Deref, sync::Arc};

use glam::{Mat4, Vec3, Vec4};
use lodestone_formats::{bake::LightGroup, model};

use super::{
    Camera, Light, TextureView,
    lighting::{Fog, Lighting, Sun, Surroundings},
};
#[cfg(feature = "overlay")]
use crate::overlay::Overlay;
#[cfg(feature = "voxel")]
use crate::voxel::VoxelWorld;
use crate::{Handle, Look, Model, Texture, animation::Pose, statics::Statics};

const STUDIO_BACKDROP: Vec3 = Vec3::new(0.032, 0.034, 0.04);

/// Everything that one frame shows. Build a new one each frame; it copies no model or pose.
///
/// A new list has no light at all, so its picture is black.
pub struct DrawList<'a> {
    pub(crate) camera: Camera,
    pub(crate) models: Vec<ModelDraw<'a>>,
    pub(crate) statics: Vec<Held<'a, Statics>>,
    lighting: Lighting<'a>,
    look: Look,
    pub(crate) time: f32,
    #[cfg(feature = "voxel")]
    pub(crate) world: Option<&'a VoxelWorld>,
    pub(crate) texture: Option<(&'a Handle<Texture>, TextureView)>,
    #[cfg(feature = "overlay")]
    pub(crate) overlay: Option<&'a Overlay<'a>>,
}

/// One placement of a model. See [`DrawList::model`].
pub struct ModelDraw<'a> {
    pub(crate) model: Cow<'a, Handle<Model>>,
    pub(crate) transform: Mat4,
    pub(crate) pose: Option<Held<'a, Pose>>,
    pub(crate) tint: Vec4,
    pub(crate) casts_shadow: bool,
}

/// What a game has lent to a list, or what objects share with it so that they are not borrowed.
pub(crate) enum Held<'a, T> {
    Borrowed(&'a T),
    #[cfg_attr(not(feature = "scene"), allow(dead_code))]
    Shared(Arc<T>),
}

impl<T> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            Self::Shared(value) => value,
        }
    }
}

impl<'a> DrawList<'a> {
    /// An empty frame, seen by `camera`.
    pub fn new(camera: Camera) -> Self {
        Self {
            camera,
            models: Vec::new(),
            statics: Vec::new(),
            lighting: Lighting::default(),
            look: Look::default(),
            time: 0.0,
            #[cfg(feature = "voxel")]
            world: None,
            texture: None,
            #[cfg(feature = "overlay")]
            overlay: None,
        }
    }

    /// Adds a model's default scene, in its rest pose, with the lights that it holds.
    ///
    /// Placements that share a mesh and a material are drawn with one call. Keep the order of
    /// models the same from frame to frame: that is how one keeps its LOD near a threshold.
    pub fn model(
        &mut self,
        model: &'a Handle<Model>,
        transform: impl Into<Mat4>,
    ) -> &mut ModelDraw<'a> {
        self.models.push_mut(ModelDraw::new(Cow::Borrowed(model), transform.into(), None))
    }

    /// Adds the batches that `statics` shows. They look as if [`DrawList::model`] had been called
    /// for each placement, but are uploaded only once. A list may have several collections.
    pub fn statics(&mut self, statics: &'a Statics) -> &mut Self {
        self.statics.push(Held::Borrowed(statics));
        self.look(statics.look())
    }

    /// Gives the frame a scene's sky, sun, fog, exposure and baked light. Drawing a scene's objects or statics does this.
    ///
    /// It yields to this list's other calls, before or after it, and to any earlier look. In a voxel world
    /// the baked light holds: the look's sky is then only the backdrop, and its sun stays off.
    pub fn look(&mut self, look: &Look) -> &mut Self {
        self.look.fill_in(look);
        self
    }

    /// Draws a voxel world's resident chunks, and sets the sky and the sun to its own. Models take
    /// their light from its ambient cubes. A list has one world, so this replaces any earlier one.
    #[cfg(feature = "voxel")]
    pub fn world(&mut self, world: &'a VoxelWorld) -> &mut Self {
        (self.world, self.lighting.has_own_sun) = (Some(world), true);
        if let Some(loaded) = world.world() {
            let (descriptor, gains) = (loaded.descriptor(), world.gains());
            let sky = Vec3::from(descriptor.sky) * gains.get(LightGroup::SKY);
            (self.lighting.surroundings, self.lighting.baked_sky) = (None, Some(sky));
            if let Some(sun) = descriptor.sun {
                let color = Vec3::from(sun.color) * gains.get(LightGroup::SUN);
                self.sun(sun.direction.into(), color);
            }
        }
        self
    }

    /// Surrounds models with a photographer's soft lights and a dark backdrop, in place of the sky.
    /// The lights that the models hold stay off.
    pub fn studio(&mut self) -> &mut Self {
        self.surround(Surroundings::Studio(STUDIO_BACKDROP))
    }

    /// The lights of the [studio](Self::studio) under a black sky, to see a scene that has no light.
    pub fn studio_without_backdrop(&mut self) -> &mut Self {
        self.surround(Surroundings::Studio(Vec3::ZERO))
    }

    /// Sets the sky's radiance, which is the same in every direction.
    pub fn sky(&mut self, color: Vec3) -> &mut Self {
        self.surround(Surroundings::Sky(color))
    }

    /// Makes a cooked environment map, times `intensity`, the sky. Outside a voxel world it also
    /// lights the models and shows in their reflections. Any other texture gives a black sky.
    pub fn environment(&mut self, map: &'a Handle<Texture>, intensity: f32) -> &mut Self {
        self.surround(Surroundings::Map { map, intensity, rotation: 0.0 })
    }

    /// Sets the sun. Its light travels along `direction`, and `color` is the irradiance on a surface
    /// that faces it.
    pub fn sun(&mut self, direction: Vec3, color: Vec3) -> &mut Self {
        (self.lighting.sun, self.lighting.has_own_sun) = (Sun::new(direction, color), true);
        self
    }

    /// Adds a point or spot light.
    pub fn light(&mut self, light: Light) -> &mut Self {
        self.lighting.lights.push(light);
        self
    }

    /// Adds a light of a scene or a model, which shines along the −Z of `transform`. A directional
    /// one becomes the sun, unless there is a sun already.
    pub fn placed_light(&mut self, light: &model::Light, transform: impl Into<Mat4>) -> &mut Self {
        self.lighting.place(light, transform.into());
        self
    }

    /// Switches a lamp at the camera on or off.
    pub fn headlamp(&mut self, on: bool) -> &mut Self {
        self.lighting.headlamp = on;
        self
    }

    /// Fills the air with fog of radiance `color`. Light from `d` metres away is dimmed by
    /// `exp(-density × d)`, and the sky fades into the fog towards the horizon.
    pub fn fog(&mut self, color: Vec3, density: f32) -> &mut Self {
        self.lighting.fog = Some(Fog { color, density, light: None });
        self
    }

    /// Multiplies all light, in place of a scene's `exposure`. That of the renderer's settings applies too.
    pub fn exposure(&mut self, factor: f32) -> &mut Self {
        self.lighting.exposure = Some(factor);
        self
    }

    /// Sets the time that materials' own shaders see, in seconds. It is 0 by default.
    pub fn time(&mut self, seconds: f32) -> &mut Self {
        self.time = seconds;
        self
    }

    /// Draws an overlay over the finished picture, at the target's own size. A list has one.
    #[cfg(feature = "overlay")]
    pub fn overlay(&mut self, overlay: &'a Overlay<'a>) -> &mut Self {
        self.overlay = Some(overlay);
        self
    }

    /// Shows a texture in place of everything else: unlit, fitted to the target and not tone
    /// mapped. A cube is unrolled into a panorama, and an array's layers lie in a grid.
    pub fn texture(&mut self, texture: &'a Handle<Texture>) -> &mut Self {
        self.texture_view(texture, TextureView::default())
    }

    /// Like [`DrawList::texture`], at another zoom, or with one mip, channel, layer or frame.
    pub fn texture_view(&mut self, texture: &'a Handle<Texture>, view: TextureView) -> &mut Self {
        self.texture = Some((texture, view));
        self
    }

    /// What the game has set, filled in from the look.
    pub(crate) fn lighting(&self) -> Lighting<'_> {
        let mut lighting = self.lighting.clone();
        lighting.baked = self.look.baked_light().to_vec();
        // A scene that was lit together with the list's world has that world's groups.
        #[cfg(feature = "voxel")]
        if let Some(world) = self.world {
            let id = Some(world.handle().id());
            for scene in lighting.baked.iter_mut().filter(|scene| scene.world == id) {
                for group in LightGroup::all() {
                    scene.set_gain(group, scene.gains().get(group) * world.gains().get(group));
                }
            }
        }
        lighting.fill_in(&self.look, |lighting| self.baked_light_at_eye(lighting));
        lighting
    }

    /// The radiance of a white surface at the camera that faces the brightest way, if light is baked there.
    fn baked_light_at_eye(&self, lighting: &Lighting<'_>) -> Option<Vec3> {
        let eye = self.camera.position;
        let brightest = |cube: [[f32; 3]; 6]| {
            cube.map(Vec3::from).into_iter().fold(Vec3::ZERO, Vec3::max) / std::f32::consts::PI
        };
        #[cfg(feature = "voxel")]
        let in_world =
            self.world.map(|world| brightest(world.ambient(eye).unwrap_or_default().cube));
        #[cfg(not(feature = "voxel"))]
        let in_world = None;
        let Some(light) = lighting.baked.iter().find_map(|scene| scene.ambient(eye)) else {
            return in_world;
        };
        #[cfg_attr(not(feature = "voxel"), allow(clippy::unnecessary_literal_unwrap))]
        let beyond =
            in_world.unwrap_or_else(|| brightest(lighting.open_sky().cube.map(Into::into)));
        Some(beyond.lerp(brightest(light.cube), light.coverage))
    }

    fn surround(&mut self, surroundings: Surroundings<'a>) -> &mut Self {
        (self.lighting.surroundings, self.lighting.baked_sky) = (Some(surroundings), None);
        self
    }

    #[cfg(feature = "scene")]
    pub(crate) fn shared_model(
        &mut self,
        model: Handle<Model>,
        transform: Mat4,
        pose: Option<Arc<Pose>>,
    ) -> &mut ModelDraw<'a> {
        self.models.push_mut(ModelDraw::new(Cow::Owned(model), transform, pose.map(Held::Shared)))
    }

    #[cfg(feature = "scene")]
    pub(crate) fn shared_statics(&mut self, statics: Arc<Statics>) {
        self.statics.push(Held::Shared(statics));
    }

    /// In metres, if there is a world.
    pub(crate) fn voxel_size(&self) -> Option<f32> {
        #[cfg(feature = "voxel")]
        return self
            .world
            .map(|world| world.world().map_or(1.0, |loaded| loaded.descriptor().voxel_size));
        #[cfg(not(feature = "voxel"))]
        None
    }
}

impl<'a> ModelDraw<'a> {
    fn new(model: Cow<'a, Handle<Model>>, transform: Mat4, pose: Option<Held<'a, Pose>>) -> Self {
        Self { model, transform, pose, tint: Vec4::ONE, casts_shadow: true }
    }

    /// Draws the model in `pose`. A pose of a model with other nodes or skins is ignored.
    pub fn pose(&mut self, pose: &'a Pose) -> &mut Self {
        self.pose = Some(Held::Borrowed(pose));
        self
    }

    /// Multiplies the base colour of every material. Alpha matters to those that blend.
    pub fn tint(&mut self, color: Vec4) -> &mut Self {
        self.tint = color;
        self
    }

    /// Whether the model is drawn into shadow maps. It is by default.
    pub fn casts_shadow(&mut self, casts: bool) -> &mut Self {
        self.casts_shadow = casts;
        self
    }
}
