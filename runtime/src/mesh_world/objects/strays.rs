//! Objects that the game has moved. They come and go by where they now are, and their cell is loaded
//! only for its data.

use std::{sync::Arc, task::Poll};

use glam::Vec3;

use super::{Population, Presence};
use crate::{
    Error, Handle,
    kinds::Cell,
    mesh_world::{LastingId, ObjectChange, Place, deadline::Deadline, homes::Homes, spawner::Host},
};

#[derive(Default)]
pub(super) struct Stray {
    pub presence: Presence,
    /// Keeps its cell loaded, and follows recooks.
    home: Option<Handle<Cell>>,
    cell: Option<Arc<Cell>>,
}

impl Stray {
    pub fn error(&self) -> Option<Error> {
        self.home.as_ref()?.error()
    }
}

/// What is loaded around the viewpoints. `radius` is an object's [`ObjectChange::radius`].
pub(in crate::mesh_world) trait Surroundings {
    /// The objects that no cell has. They are never unloaded.
    fn always_there(&self) -> &Arc<Cell>;

    /// Whether a stray may be wanted before the viewpoints have moved by the side of a cell.
    fn is_in_reach(&self, position: Vec3, radius: f32) -> bool;

    fn presence_at(&self, position: Vec3, radius: f32, now: Presence) -> Presence;

    /// The cell that an object was cooked into. `None` if the scene no longer has the object.
    fn home_of(&self, id: LastingId, homes: &mut Homes) -> Poll<Option<Handle<Cell>>>;
}

/// What [`Population::update_strays`] found.
#[derive(Default)]
pub(in crate::mesh_world) struct StrayPass {
    pub is_waiting: bool,
    /// A static model among them has come, gone or been recooked.
    pub has_new_scenery: bool,
}

/// Where a moved object is, and its radius.
fn whereabouts(change: &ObjectChange) -> Option<(Vec3, f32)> {
    match change.place {
        Some(Place::InScene(place)) if !change.destroyed => {
            Some((place.translation.into(), change.radius.unwrap_or(0.0)))
        }
        _ => None,
    }
}

impl Population {
    /// Starts to follow an object if it has been moved. One that is spawned stays so meanwhile.
    pub fn note_stray(&mut self, id: LastingId) {
        if self.changes.get(id).and_then(whereabouts).is_some() {
            let (cell, stray) =
                (self.live.get(&id).map(|live| &live.cell), self.strays.entry(id).or_default());
            if let Some(cell) = cell.filter(|_| stray.presence == Presence::Absent) {
                (stray.presence, stray.cell) = (Presence::Shown, Some(cell.clone()));
            }
        }
    }

    pub fn is_stray(&self, id: LastingId) -> bool {
        self.strays.contains_key(&id)
    }

    /// The cell and the item of a stray that is loaded.
    pub fn stray_source(&self, id: LastingId) -> Option<(&Arc<Cell>, usize)> {
        let cell = self.strays.get(&id)?.cell.as_ref()?;
        Some((cell, cell.find(id)?))
    }

    /// The strays whose cells are loaded, each with whether it is shown.
    pub fn loaded_strays(&self) -> impl Iterator<Item = (LastingId, &Arc<Cell>, bool)> {
        let strays = self.strays.iter();
        strays.filter_map(|(&id, stray)| {
            Some((id, stray.cell.as_ref()?, stray.presence == Presence::Shown))
        })
    }

    /// Goes through all changes, for the strays that have come within reach.
    pub fn gather_strays(&mut self, around: &impl Surroundings) {
        for (id, change) in self.changes.iter() {
            if let Some((position, radius)) = whereabouts(change)
                && (around.is_in_reach(position, radius)
                    || around.always_there().find(id).is_some())
            {
                self.strays.entry(id).or_default();
            }
        }
    }

    /// Gives each stray the presence that its place calls for.
    pub fn update_strays(
        &mut self,
        around: &impl Surroundings,
        homes: &mut Homes,
        host: &mut dyn Host,
        deadline: &mut Deadline<'_>,
    ) -> StrayPass {
        let mut pass = StrayPass::default();
        for id in Vec::from_iter(self.strays.keys().copied()) {
            let place = self.changes.get(id).and_then(whereabouts);
            let Some(stray) = self.strays.get_mut(&id) else { continue };
            let own = Some(around.always_there()).filter(|own| own.find(id).is_some());
            let wanted = match place {
                None => Presence::Absent,
                Some(_) if own.is_some() => Presence::Shown,
                Some((position, radius)) => around.presence_at(position, radius, stray.presence),
            };

            // Find the newest version of its cell. Until that has loaded, all stays as it is.
            let cell = if wanted == Presence::Absent {
                stray.home = None;
                None
            } else if own.is_some() {
                own.cloned()
            } else if let Poll::Ready(cell) = stray.find_cell(id, around, homes) {
                cell
            } else {
                pass.is_waiting = true;
                continue;
            };
            let wanted = if cell.is_some() { wanted } else { Presence::Absent };
            let is_same_cell =
                cell.as_ref().map(Arc::as_ptr) == stray.cell.as_ref().map(Arc::as_ptr);
            if wanted != stray.presence || !is_same_cell {
                if wanted == Presence::Hidden
                    && stray.presence == Presence::Absent
                    && !deadline.allows_more()
                {
                    pass.is_waiting = true;
                    continue;
                }
                stray.presence = wanted;
                let old = std::mem::replace(&mut stray.cell, cell.clone());
                if let Some(((spawned_from, _), new)) = self.source(id).zip(cell.as_ref()) {
                    self.migrate_to(spawned_from.clone(), new, host);
                }
                pass.has_new_scenery |= self.sync_stray(id, cell.or(old), host);
            }
            let is_in_reach =
                place.is_some_and(|(position, radius)| around.is_in_reach(position, radius));
            if wanted == Presence::Absent && !is_in_reach {
                self.strays.remove(&id);
            }
        }
        pass
    }

    /// Returns whether the stray is scenery, which has no objects.
    fn sync_stray(&mut self, id: LastingId, cell: Option<Arc<Cell>>, host: &mut dyn Host) -> bool {
        // A recook may have moved its objects on to a newer cell than the stray knows of.
        let cell = self.source(id).map(|(cell, _)| cell.clone()).or(cell);
        let Some((item, cell)) = cell.and_then(|cell| Some((cell.find(id)?, cell))) else {
            return false;
        };
        self.follow_change(&cell, item, host);
        cell.hierarchy_of(item).is_scenery
    }
}

impl Stray {
    fn find_cell(
        &mut self,
        id: LastingId,
        around: &impl Surroundings,
        homes: &mut Homes,
    ) -> Poll<Option<Arc<Cell>>> {
        if self.home.as_ref().is_none_or(|home| !homes.is_current(id, home)) {
            self.home = std::task::ready!(around.home_of(id, homes));
        }
        match self.home.as_ref().map(Handle::poll) {
            Some(Ok(None)) => Poll::Pending,
            Some(Ok(cell)) => Poll::Ready(cell.filter(|cell| cell.find(id).is_some())),
            _ => Poll::Ready(None),
        }
    }
}
