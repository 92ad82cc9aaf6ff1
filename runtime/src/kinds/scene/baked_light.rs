//! The baked light of one scene where it stands, with its gains.

use std::sync::Arc;

use glam::{Affine3A, Mat4, Vec3};
use lodestone_formats::{
    AssetId,
    bake::{CubeBlend, CubeLight, Gains, LightGroup, Lightmap, SceneBake},
};

use super::Bake;

/// The light of a scene with `bake`, at one place in the world. It is a part of the scene's [`Look`](super::Look).
///
/// The built-in renderer needs no call of this. One of the game's own asks it about each mesh and each light, by
/// where that stands: so what the game has moved finds no lightmap, and takes [`BakedLight::ambient`].
#[derive(Clone, Debug)]
pub struct BakedLight {
    descriptor: Arc<SceneBake>,
    /// The voxel world that was lit together with it.
    #[cfg_attr(not(all(feature = "render", feature = "voxel")), allow(dead_code))]
    pub(crate) world: Option<AssetId>,
    /// The scene's own bakes, and those of the cells and proxies that are loaded.
    pub(crate) own: Arc<[Arc<Bake>]>,
    pub(crate) streamed: Arc<[Arc<Bake>]>,
    pub(crate) to_world: Affine3A,
    pub(crate) to_scene: Affine3A,
    gains: Gains,
}

impl BakedLight {
    pub(super) fn new(
        descriptor: SceneBake,
        world: Option<AssetId>,
        own: Arc<[Arc<Bake>]>,
    ) -> Self {
        Self {
            descriptor: descriptor.into(),
            world,
            own,
            streamed: Arc::default(),
            to_world: Affine3A::IDENTITY,
            to_scene: Affine3A::IDENTITY,
            gains: Gains::default(),
        }
    }

    /// The names of its lights, and its sun.
    pub fn descriptor(&self) -> &SceneBake {
        &self.descriptor
    }

    /// Its parts that are loaded.
    pub fn bakes(&self) -> impl Iterator<Item = &Arc<Bake>> {
        self.own.iter().chain(&*self.streamed)
    }

    /// From the scene's space to the world's.
    pub fn transform(&self) -> Mat4 {
        self.to_world.into()
    }

    /// Moves it, for a game that has placed the scene's objects under `transform` itself.
    pub fn set_transform(&mut self, transform: impl Into<Mat4>) {
        self.to_world = Affine3A::from_mat4(transform.into());
        self.to_scene = self.to_world.inverse();
    }

    /// The light group called `name`: `sky`, `sun`, an emissive material or a lamp.
    pub fn light_group(&self, name: &str) -> Option<LightGroup> {
        self.descriptor.light_groups().find_map(|(known, group)| (known == name).then_some(group))
    }

    /// The brightness of each light group.
    pub fn gains(&self) -> &Gains {
        &self.gains
    }

    /// Scales a light, where 1 is as it was authored. It shows in the next frame.
    pub fn set_gain(&mut self, group: LightGroup, gain: f32) {
        self.gains.set(group, gain);
    }

    /// What to draw in place of `mesh`, if it was baked where `transform` puts it in the world: each of the
    /// lightmaps, with its own [`Bake::mesh`].
    pub fn lightmaps(&self, mesh: AssetId, transform: Mat4) -> Option<(&Arc<Bake>, &[Lightmap])> {
        let in_scene = self.to_scene * Affine3A::from_mat4(transform);
        let mut found = self.bakes().map(|bake| (bake, bake.lightmaps_at(mesh, &in_scene)));
        found.find(|(_, lightmaps)| !lightmaps.is_empty())
    }

    /// The lamp that was baked at `position`, as an index into its bake's. A light there must add only highlights.
    pub fn lamp(&self, position: Vec3) -> Option<(&Arc<Bake>, usize)> {
        let in_scene = self.to_scene.transform_point3(position);
        self.bakes().find_map(|bake| Some((bake, bake.lamp_at(in_scene)?)))
    }

    /// The light on an object at `position`, along the world's axes and with the gains applied. It does not come
    /// through walls. `None` under the open sky, beyond the scene's cubes.
    pub fn ambient(&self, position: Vec3) -> Option<CubeLight> {
        let mut blend =
            CubeBlend::new(self.to_scene.transform_point3(position).into(), &self.gains);
        self.bakes().for_each(|bake| blend.add(&bake.descriptor().cubes));
        let mut light = blend.finish()?;
        let in_scene = light.cube.map(Vec3::from);
        for (side, irradiance) in light.cube.iter_mut().enumerate() {
            let axis = self.to_scene.matrix3.col(side / 2).normalize_or_zero();
            let normal = if side % 2 == 0 { axis } else { -axis };
            let part =
                |at: usize| in_scene[at * 2 + usize::from(normal[at] < 0.0)] * normal[at].powi(2);
            *irradiance = (part(0) + part(1) + part(2)).into();
        }
        Some(light)
    }

    /// Takes the gains of the version that a hot reload has replaced. They go by name, since a recook may number
    /// the groups differently.
    pub fn keep_gains_of(&mut self, old: &Self) {
        if Arc::ptr_eq(&self.descriptor, &old.descriptor) {
            self.gains = old.gains;
            return;
        }
        for (name, group) in self.descriptor.light_groups() {
            self.gains.set(group, old.light_group(name).map_or(1.0, |known| old.gains.get(known)));
        }
    }

    /// Whether both are one scene in one place.
    pub(super) fn coincides_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.descriptor, &other.descriptor) && self.to_world == other.to_world
    }
}
