//! The baked light of a frame's scenes, and what each placed mesh takes of it.
//!
//! Pages arrive as compressed textures with a layer for each light group. They are summed by their gains into one
//! storage buffer, once. So a fragment costs the same however many groups there are, meshes of all pages share
//! their draws, and materials keep every texture slot.
//!
//! | Module | Does |
//! |---|---|
//! | `mixer` | Sums a page's groups |
//! | `store` | Keeps the summed pages and the lamps' walls in that buffer |
//! | `table` | Lists the lamps and probes in view, by cluster |
//! | `placing` | Swaps meshes for lightmapped ones, and gives the others their cubes |

mod mixer;
mod placing;
mod store;
mod table;

use std::{hash::BuildHasher, sync::Arc};

use glam::Vec3;
use lodestone_formats::{AssetId, bake::LightGroup};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::placing::{MeshLight, Placing};
use self::{
    mixer::{Mix, SunRule},
    store::{BakeLayout, BakeStore},
    table::FrameTable,
};
use crate::{
    Assets, Bake, BakedLight,
    render::{
        device::Gpu,
        frame::Bounds,
        inputs::{Ambient, DrawList, Lighting},
    },
    residency::Reservation,
};

/// The metres between the cubes of a large model in a baked scene.
const CUBE_STEP: f32 = 1.0;

/// A sun that is within about a degree of the baked one has this cosine to it.
const SAME_SUN: f32 = 0.9998;

/// One bake of one placed scene, in the store.
struct PlacedBake {
    /// Stays the same for as long as it lies in one place, both in the store and in the world.
    key: u64,
    layout: Arc<BakeLayout>,
}

#[derive(Default)]
pub(crate) struct BakedScenes {
    /// The frame's scenes, with how each one's baked sun applies.
    scenes: Vec<(BakedLight, SunRule)>,
    /// By the number of the scene and the address of the bake.
    placed: FxHashMap<(usize, usize), PlacedBake>,
    /// By [`PlacedBake::key`], the box in the world and the mix of each bake in the last frame that had any.
    shown: FxHashMap<u64, (Bounds, Mix)>,
    /// Rises when a bake comes or goes.
    pub revision: u64,
    /// The boxes of the bakes that have come in this frame.
    pub arrived: Vec<Bounds>,
    /// The boxes in which ambient light may differ from the last frame's.
    pub expired: Vec<Bounds>,
    /// The metres between the cubes of a large model. `None` in a frame with no bake and no voxel world.
    pub cube_step: Option<f32>,
    /// The light where no cube reaches.
    pub open_sky: Ambient,
    store: Option<BakeStore>,
    table: FrameTable,
    reservation: Reservation,
}

impl BakedScenes {
    /// Takes up the list's baked scenes, and brings the store up to date.
    pub fn begin_frame(
        &mut self,
        gpu: &Gpu,
        assets: &Assets,
        list: &DrawList<'_>,
        lighting: &Lighting<'_>,
    ) {
        self.scenes.clear();
        self.placed.clear();
        self.arrived.clear();
        self.expired.clear();
        let sun = lighting.sun.map(|sun| sun.towards);
        let with_rule = |scene: &BakedLight| (scene.clone(), sun_rule(scene, sun));
        self.scenes.extend(lighting.baked.iter().map(with_rule));
        // A voxel world's own cubes are four voxels apart.
        let in_world = list.voxel_size().map(|size| (3.0 * size).max(2.0));
        self.cube_step = if self.scenes.is_empty() { in_world } else { Some(CUBE_STEP) };
        if self.cube_step.is_some() {
            let open_sky = lighting.open_sky();
            if std::mem::replace(&mut self.open_sky, open_sky) != open_sky
                && !self.scenes.is_empty()
            {
                self.expired.push(Bounds::new(Vec3::MIN / 2.0, Vec3::MAX / 2.0));
            }
        }
        if !self.scenes.is_empty() {
            self.place_bakes(gpu, list.camera.position);
        }
        self.store.take_if(|store| !store.end_frame() && self.scenes.is_empty());

        // A mesh world has counted the bakes of its cells and proxies itself.
        let own = self.scenes.iter().flat_map(|(scene, _)| scene.own.iter());
        if !self.scenes.is_empty() || self.store.is_none() {
            let mut counted = FxHashMap::default();
            counted.extend(
                own.map(|bake| (Arc::as_ptr(bake).addr(), bake.descriptor().working_bytes())),
            );
            self.reservation.set(assets, counted.values().sum());
        }
    }

    /// Lets go of the frame's assets, so that they can be unloaded.
    pub fn end_frame(&mut self) {
        self.scenes.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.scenes.is_empty()
    }

    /// Whether a key that [`MeshLight::Lightmap`] has given still holds.
    pub fn is_shown(&self, key: u64) -> bool {
        self.shown.contains_key(&key)
    }

    /// The buffer that shaders read, if any frame has needed one lately.
    pub fn binding(&self) -> Option<wgpu::BindingResource<'_>> {
        Some(self.store.as_ref()?.heap.binding())
    }

    pub fn bytes(&self) -> u64 {
        self.store.as_ref().map_or(0, |store| store.heap.bytes())
    }

    /// The emissive materials whose gain is not 1.
    pub fn glows(&self) -> impl Iterator<Item = (AssetId, f32)> {
        self.scenes.iter().flat_map(|(scene, _)| {
            let lights = scene.descriptor().lights.iter();
            let gains = lights.map(|light| (light, scene.gains().get(light.group)));
            let changed = gains.filter(|&(_, gain)| gain != 1.0);
            changed.flat_map(|(light, gain)| light.materials.iter().map(move |&id| (id, gain)))
        })
    }

    /// The light at a point. `in_world` is a voxel world's, which holds beyond the scenes' cubes.
    pub fn ambient(
        &self,
        position: Vec3,
        in_world: &mut dyn FnMut(Vec3) -> Option<Ambient>,
    ) -> Option<Ambient> {
        let found =
            self.scenes.iter().filter_map(|(scene, rule)| Some((scene.ambient(position)?, rule)));
        let best =
            found.reduce(|best, next| if next.0.coverage > best.0.coverage { next } else { best });
        let Some((light, rule)) = best else { return in_world(position) };
        let (sun, unshadowed_sun) = match rule {
            SunRule::Baked => (light.sun.into(), light.unshadowed_sun.into()),
            SunRule::WhereDaylit => (light.unshadowed_sun.into(), light.unshadowed_sun.into()),
            SunRule::Everywhere => (Vec3::ONE, Vec3::ONE),
        };
        let own = Ambient { cube: light.cube.map(Vec3::from), sun, unshadowed_sun };
        if light.coverage >= 1.0 {
            return Some(own);
        }
        Some(in_world(position).unwrap_or(self.open_sky).lerp(&own, light.coverage))
    }

    /// Finds room for the scenes' bakes, mixes those that need it, and notes what has changed.
    fn place_bakes(&mut self, gpu: &Gpu, eye: Vec3) {
        let store = self.store.get_or_insert_with(|| BakeStore::new(gpu));
        let mut wanted = Vec::new();
        for (number, (scene, sun)) in self.scenes.iter().enumerate() {
            let mix = Mix { gains: *scene.gains(), sun: *sun };
            for bake in scene.bakes().filter(|bake| !bake.bounds().is_empty()) {
                let bounds =
                    Bounds::new(bake.bounds().min, bake.bounds().max).transformed(&scene.to_world);
                wanted.push((number, bake, bounds, mix));
            }
        }

        // If they do not all fit into one buffer, the nearest get the room.
        let distance = |bounds: &Bounds| bounds.relative_to(eye).distance();
        let reach = store
            .reach(gpu, wanted.iter().map(|(_, bake, bounds, _)| (&***bake, distance(bounds))));

        let before = std::mem::take(&mut self.shown);
        for (number, bake, bounds, mix) in wanted {
            let layout =
                (distance(&bounds) < reach).then(|| store.place(gpu, bake, &mix)).flatten();
            let place = self.scenes[number].0.to_world.to_cols_array().map(f32::to_bits);
            let address = Arc::as_ptr(bake).addr();
            let key = FxBuildHasher.hash_one((
                address,
                layout.as_ref().map(|layout| layout.serial),
                place,
            ));
            match before.get(&key) {
                Some((_, old)) if *old == mix => {}
                Some(_) => self.expired.push(bounds),
                None => self.arrived.push(bounds),
            }
            self.shown.insert(key, (bounds, mix));
            self.placed
                .extend(layout.map(|layout| ((number, address), PlacedBake { key, layout })));
        }
        store.mix(gpu);

        let gone = before.iter().filter(|(key, _)| !self.shown.contains_key(key));
        self.expired.extend(gone.map(|(_, (bounds, _))| *bounds));
        self.expired.extend(&self.arrived);
        self.revision += u64::from(!self.arrived.is_empty() || self.shown.len() != before.len());
    }

    fn placed(&self, scene: usize, bake: &Arc<Bake>) -> Option<&PlacedBake> {
        self.placed.get(&(scene, Arc::as_ptr(bake).addr()))
    }

    fn gain(&self, scene: usize, group: LightGroup) -> f32 {
        self.scenes[scene].0.gains().get(group)
    }
}

/// The baked shadows are wrong for a scene that has been turned, or under a sun of the game's own.
fn sun_rule(scene: &BakedLight, towards_sun: Option<Vec3>) -> SunRule {
    let Some(towards_sun) = towards_sun else { return SunRule::Baked };
    let Some(baked) = scene.descriptor().sun else { return SunRule::Everywhere };
    let travels = scene.to_world.transform_vector3(baked.into()).normalize_or_zero();
    if travels.dot(-towards_sun) >= SAME_SUN { SunRule::Baked } else { SunRule::WhereDaylit }
}
