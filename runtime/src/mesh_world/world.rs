//! One update of a mesh world, from the game's changes to what is shown.

use std::{
    fmt,
    mem::take,
    sync::{Arc, atomic::Ordering::Acquire},
};

use glam::Vec3;
use lodestone_formats::{AssetId, bake::LightGroup};
use rustc_hash::FxHashSet;

use super::{
    Changes, LastingId, MeshWorldSettings, Spawner,
    deadline::Deadline,
    homes::Homes,
    landmarks::Landmarks,
    objects::Population,
    scenery::Scenery,
    spawner::{Edit, Host},
    stream::{CellStream, Layout, have_moved},
};
use crate::{Assets, BakedLight, Handle, Scene, assets::Pace, kinds::Cell, statics::Statics};

/// A scene whose cells come and go around some viewpoints.
pub struct MeshWorld {
    assets: Assets,
    pub(super) handle: Handle<Scene>,
    settings: MeshWorldSettings,
    /// Set once the scene has loaded, if it is streamed.
    pub(super) stream: Option<CellStream>,
    pub(super) scenery: Scenery,
    pub(super) population: Population,
    pub(super) homes: Homes,
    pub(super) landmarks: Landmarks,
    /// Edits that are among the changes already, but are yet to reach what is loaded.
    pub(super) edits: Vec<(LastingId, Edit)>,
    pub(super) stale: Stale,
    /// Where the viewpoints were when the strays within reach were gathered.
    gathered_at: Vec<Vec3>,
    /// The assets' count of reloads at the last update.
    reloads: u64,
    /// A recook is coming in. Until all of it has, the old version is shown and the plan stands still.
    is_switching: bool,
}

/// What the next update must work out again.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Stale {
    /// The changes have been replaced, so every object must be spawned again.
    pub objects: bool,
    pub shown_nodes: bool,
    pub strays_in_reach: bool,
    pub strays: bool,
    pub stray_batch: bool,
}

impl MeshWorld {
    /// Streams `scene`, which need not have loaded yet. Nothing is requested before the first
    /// [`update`](Self::update). A scene without `stream` gives one of the [`errors`](Self::errors).
    pub fn new(assets: &Assets, scene: Handle<Scene>) -> Self {
        Self {
            assets: assets.clone(),
            handle: scene,
            settings: MeshWorldSettings::default(),
            stream: None,
            scenery: Scenery::default(),
            population: Population::default(),
            homes: Homes::default(),
            landmarks: Landmarks::default(),
            edits: Vec::new(),
            stale: Stale::default(),
            gathered_at: Vec::new(),
            reloads: 0,
            is_switching: false,
        }
    }

    /// The scene's handle.
    pub fn handle(&self) -> &Handle<Scene> {
        &self.handle
    }

    /// How much is kept loaded.
    pub fn settings(&self) -> &MeshWorldSettings {
        &self.settings
    }

    /// Changes the settings, from the next update on.
    pub fn settings_mut(&mut self) -> &mut MeshWorldSettings {
        &mut self.settings
    }

    /// The proxies and the static models, for `DrawList::statics` or a renderer of the game's own.
    pub fn statics(&self) -> &Statics {
        self.scenery.statics()
    }

    /// The light of a scene with `bake`, with its gains and the parts that are loaded. The statics carry it too.
    /// `None` until an update has found the scene loaded.
    pub fn baked_light(&self) -> Option<&BakedLight> {
        self.scenery.baked.as_ref()
    }

    /// Scales a baked light, where 1 is as it was authored. Find its group with [`BakedLight::light_group`] or
    /// [`Scene::light_group`]. It shows in the next frame, and outlasts hot reloads.
    pub fn set_gain(&mut self, group: LightGroup, gain: f32) {
        // The game may have the scene before any update has.
        if self.stream.is_none() && self.scenery.baked.is_none() {
            self.scenery.set_baked_light(self.handle.get().as_deref().and_then(Scene::baked_light));
        }
        self.scenery.baked.iter_mut().for_each(|light| light.set_gain(group, gain));
        self.scenery.set_look(self.statics().look().clone(), self.reloads);
    }

    /// Loads, spawns and unloads around `viewpoints`, which are in metres. Call it once a frame, after
    /// [`Assets::update`] and before the objects are updated.
    pub fn update(&mut self, viewpoints: &[Vec3], objects: &mut impl Spawner) {
        self.step(viewpoints, objects, Pace::Frame);
    }

    /// Blocks until all that is wanted is shown or has failed. It ignores the budgets of a frame.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(&mut self, viewpoints: &[Vec3], objects: &mut impl Spawner) {
        loop {
            self.assets.settle();
            self.step(viewpoints, objects, Pace::Settle);
            // What has given way must go before the next plan can hand out its memory, as it would
            // in a frame's update.
            let is_short = self.stream.as_ref().is_some_and(CellStream::is_short_of_memory);
            let revision = self.assets.revision();
            if is_short {
                self.assets.unload_unused();
            }
            if self.is_settled() && !(is_short && self.assets.revision() != revision) {
                return;
            }
        }
    }

    /// Whether there is nothing to wait for. What has failed is not waited for, so look at
    /// [`errors`](Self::errors) then.
    pub fn is_settled(&self) -> bool {
        let Some(stream) = &self.stream else {
            return self.scene_error().is_some();
        };
        stream.is_idle()
            && !self.is_switching
            && self.stale == Stale::default()
            && self.edits.is_empty()
            && self.landmarks.is_idle()
            && self.population.leaving().next().is_none()
    }

    /// Leaves the level: despawns every object, and gives back the game's changes.
    pub fn close(mut self, objects: &mut impl Spawner) -> Changes {
        self.changes(objects);
        self.population.despawn_all(objects);
        self.population.changes
    }

    fn step(&mut self, viewpoints: &[Vec3], host: &mut dyn Host, pace: Pace) {
        let core = self.assets.core.clone();
        // Despawning gets half of the time first, or a long flight could leave it none.
        let mut for_leaving = Deadline::after(self.settings.time_budget / 2, &core, pace);
        let mut deadline = Deadline::after(self.settings.time_budget, &core, pace);
        self.follow_game(host);
        self.follow_recook(host);
        let Some(stream) = &mut self.stream else {
            return;
        };
        let look = stream.layout.scene.look();
        self.population.clear_away(host, &mut for_leaving);

        // Choose the nodes, and advance their loads.
        if !self.settings.proxies {
            self.landmarks = Landmarks::default();
        }
        let (tree, distance) = (stream.layout.tree(), stream.distance());
        let changes = &mut self.population.changes;
        if self.landmarks.advance(changes, &mut self.homes, tree, distance, &self.assets) {
            stream.set_reaches(&self.landmarks.reaches);
            self.stale.strays_in_reach = true;
        }
        if !self.is_switching {
            stream.follow(viewpoints, pace);
        }
        self.stale.shown_nodes |= stream.plan();
        let population = (!self.is_switching).then_some(&mut self.population);
        self.stale.shown_nodes |= stream.work(population, host, &mut deadline, pace);

        // Show the result, unless it is a part of a recook.
        if self.is_switching && stream.is_idle() {
            self.finish_switching(host);
        }
        if !self.is_switching {
            self.show_nodes(host);
            self.show_strays(host, &mut deadline);
        }
        self.scenery.rebuild(&self.population.changes);
        if take(&mut self.stale.stray_batch) {
            let shown = self.population.loaded_strays().filter(|&(.., is_shown)| is_shown);
            self.scenery
                .set_strays(shown.map(|(id, cell, _)| (id, cell)), &self.population.changes);
        }
        self.scenery.set_look(look, self.reloads);
        if self.landmarks.is_idle() && !self.stale.strays {
            self.homes.release_pages();
        }
    }

    /// Takes up a scene that has loaded or been recooked, cells that have been, and new settings.
    fn follow_recook(&mut self, host: &mut dyn Host) {
        let reloads = self.assets.core.reloads.load(Acquire);
        let has_reloads = std::mem::replace(&mut self.reloads, reloads) != reloads;
        if has_reloads {
            self.homes.forget();
            self.stale.strays = true;
        }
        let Some(scene) = self.handle.get() else {
            return;
        };
        if let Some(stream) = &self.stream
            && Arc::ptr_eq(&stream.layout.scene, &scene)
            && stream.settings.selects_like(&self.settings)
        {
            self.is_switching |= has_reloads && stream.slots().any(|(_, slot)| slot.is_outdated());
            return;
        }
        let stream = match (Layout::new(scene), &mut self.stream) {
            (Some(layout), Some(stream)) => {
                stream.switch_to(layout, self.settings);
                self.is_switching = true;
                stream
            }
            (Some(layout), none) => {
                self.scenery.set_baked_light(layout.scene.baked_light());
                none.insert(CellStream::new(&self.assets, layout, self.settings))
            }
            (None, _) => {
                self.population.record_all_components(host);
                self.population.despawn_all(host);
                (self.stream, self.scenery, self.is_switching) = (None, Scenery::default(), false);
                return;
            }
        };
        stream.set_reaches(&self.landmarks.reaches);
        self.landmarks.note_all(&self.population.changes, stream.distance());
        self.stale.strays_in_reach = true;
    }

    fn finish_switching(&mut self, host: &mut dyn Host) {
        let Some(stream) = &self.stream else { return };
        self.scenery.set_baked_light(stream.layout.scene.baked_light());
        let (own, nodes) = (&stream.layout.always_there, &stream.layout.tree().nodes);
        let cells: FxHashSet<_> = nodes.iter().filter_map(|node| Some(node.cell?.asset)).collect();
        let newest = |asset: AssetId| {
            if asset == own.asset {
                return Some(own.clone());
            }
            self.assets.find::<Cell>(*cells.get(&asset)?)?.get()
        };
        let slots = stream.slots().filter_map(|(_, slot)| slot.admitted.as_ref());
        let wanted = slots.map(|batches| batches.asset).chain([own.asset]).filter_map(newest);
        self.population.follow_recook(newest, &Vec::from_iter(wanted), &mut self.homes, host);
        (self.is_switching, self.stale.shown_nodes) = (false, true);
    }

    /// Makes the statics and the objects show the same nodes, from the same frame on.
    fn show_nodes(&mut self, host: &mut dyn Host) {
        let Some(stream) = self.stream.as_mut().filter(|_| take(&mut self.stale.shown_nodes))
        else {
            return;
        };
        stream.choose_drawn();
        let admitted = || {
            let slots = stream
                .slots()
                .filter_map(|(_, slot)| Some((slot.admitted.as_ref()?, slot.is_drawn)));
            std::iter::once((&stream.layout.own_batches, true)).chain(slots)
        };
        self.scenery.follow(admitted(), &self.population.changes);
        let shown = admitted().filter(|&(_, is_drawn)| is_drawn);
        let shown: Vec<_> = shown.filter_map(|(batches, _)| batches.cell.clone()).collect();
        let cells = stream.slots().filter(|&(node, _)| stream.layout.is_cell(node));
        let wanted: FxHashSet<_> = cells.filter_map(|(_, slot)| slot.asset).collect();
        self.population.follow_cells(&shown, |asset| wanted.contains(&asset), host);
        self.stale.strays = true;
    }

    fn show_strays(&mut self, host: &mut dyn Host, deadline: &mut Deadline<'_>) {
        let Some(stream) = &self.stream else { return };
        let has_moved =
            have_moved(&self.gathered_at, &stream.viewpoints, stream.layout.tree().cell_size);
        if take(&mut self.stale.strays_in_reach) || has_moved {
            self.population.gather_strays(stream);
            self.gathered_at.clone_from(&stream.viewpoints);
            self.stale.strays = true;
        }
        if self.stale.strays {
            let pass = self.population.update_strays(stream, &mut self.homes, host, deadline);
            self.stale.strays = pass.is_waiting;
            self.stale.stray_batch |= pass.has_new_scenery;
        }
    }
}

impl fmt::Debug for MeshWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeshWorld")
            .field("name", &self.handle.name())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
