//! The baked light of spawned scenes, which moves with the objects that hold them.

use lodestone_formats::bake::LightGroup;

use super::scenes::SpawnedScene;
use crate::{
    BakedLight,
    scene::{ObjectId, Objects},
};

/// Baked light.
impl Objects {
    /// Scales a light of a scene with `bake`, where 1 is as it was authored. `scene` is the root that
    /// [`Objects::spawn_scene`] gave, or an object that nests a scene. Find the group with
    /// [`Scene::light_group`](crate::Scene::light_group). The gain outlasts hot reloads.
    pub fn set_gain(&mut self, scene: ObjectId, group: LightGroup, gain: f32) {
        if let Some(light) = self.get_mut::<SpawnedScene>(scene).and_then(|one| one.baked.as_mut())
        {
            light.set_gain(group, gain);
        }
    }

    /// The light of each active scene with `bake`, where that was at the last update, for a renderer of the game's
    /// own. One that lies in another baked scene is left out, since that has lit its objects anew.
    pub fn baked_light(&self) -> impl Iterator<Item = BakedLight> {
        self.spawning.baked.iter().filter(|&&holder| self.is_active(holder)).filter_map(|&holder| {
            let spawned = self.get::<SpawnedScene>(holder)?;
            let mut next = spawned.outer();
            while let Some(outer) = next.and_then(|outer| self.get::<SpawnedScene>(outer)) {
                if outer.baked.is_some() {
                    return None;
                }
                next = outer.outer();
            }
            let mut light = BakedLight::clone(spawned.baked.as_ref()?);
            light.set_transform(self.node(holder)?.world);
            Some(light)
        })
    }
}
