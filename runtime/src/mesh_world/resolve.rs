//! Lays the game's changes over a cell's items.

use std::ops::Range;

use glam::{Mat4, Vec3, Vec4};
use lodestone_formats::{
    Aabb, AssetId,
    model::{Camera, Light},
    scene::Component,
};

use super::{Changes, LastingId, Place, Transform};
use crate::{
    Handle, Model, PlacedClip,
    kinds::{Cell, authored_tint},
};

/// A prop or another object of a [`MeshWorld`](super::MeshWorld), with the game's changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorldObject {
    /// What the world and saved games know it by.
    pub id: LastingId,
    /// What the author called it.
    pub name: String,
    /// The object that it moves with.
    pub parent: Option<LastingId>,
    /// Its place relative to the parent, or to the scene if it has none.
    pub local: Transform,
    /// From its space to the scene's.
    pub transform: Mat4,
    /// Whether it is switched on, whatever those above it.
    pub active: bool,
    /// The model that it shows.
    pub model: Option<Handle<Model>>,
    /// Multiplies the base colours of the model.
    pub tint: Vec4,
    /// The clip that the model plays.
    pub clip: Option<PlacedClip>,
    /// A light that shines along its −Z.
    pub light: Option<Light>,
    /// A camera that looks along its −Z.
    pub camera: Option<Camera>,
    /// The game's own data, in the order of names.
    pub components: Vec<Component>,
}

impl WorldObject {
    /// Where its origin is in the scene.
    pub fn position(&self) -> Vec3 {
        self.transform.w_axis.truncate()
    }
}

/// What an item comes and goes with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Cell(AssetId),
    /// The object, itself or one above it, that the game has moved.
    Stray(LastingId),
}

/// An item as it now is.
#[derive(Clone, Copy)]
pub(super) struct Resolved {
    pub item: usize,
    pub id: LastingId,
    /// `None` if it is destroyed.
    pub owner: Option<Owner>,
    /// The item that it is still below.
    pub parent: Option<usize>,
    pub local: Transform,
    pub transform: Mat4,
    pub is_switched_on: bool,
    /// It and all above it are switched on.
    pub is_active: bool,
    pub tint: Vec4,
}

/// `items` must be whole hierarchies.
pub(super) fn resolve(cell: &Cell, items: Range<usize>, changes: &Changes) -> Vec<Resolved> {
    let mut all: Vec<Resolved> = Vec::with_capacity(items.len());
    for item in items.clone() {
        let (id, object) = (cell.id(item), cell.object(item));
        let change = changes.get(id);
        let authored_parent = object.parent.map(|parent| &all[parent as usize - items.start]);
        let (local, parent, own) = match change.and_then(|change| change.place) {
            Some(Place::InScene(local)) => (local, None, Owner::Stray(id)),
            // A patch may have taken the parent away, and with it the meaning of the place.
            Some(Place::UnderParent(local)) if authored_parent.is_some() => {
                (local, authored_parent, Owner::Cell(cell.asset))
            }
            _ => (object.transform, authored_parent, Owner::Cell(cell.asset)),
        };
        let local = Transform::from(local);
        let is_destroyed = change.is_some_and(|change| change.destroyed);
        let is_switched_on = change.and_then(|change| change.active).unwrap_or(!object.inactive);
        all.push(Resolved {
            item,
            id,
            owner: parent.map_or(Some(own), |parent| parent.owner).filter(|_| !is_destroyed),
            parent: parent.map(|parent| parent.item),
            local,
            transform: parent.map_or(local.matrix(), |parent| parent.transform * local.matrix()),
            is_switched_on,
            is_active: is_switched_on && parent.is_none_or(|parent| parent.is_active),
            tint: change.and_then(|change| change.tint).map_or(authored_tint(&object), Vec4::from),
        });
    }
    all
}

/// The radius around an item of what proxies show of it and of all below it.
pub(super) fn proxy_radius(cell: &Cell, item: usize) -> f32 {
    let items = cell.hierarchy_of(item).items;
    let (mut is_below, mut bounds) = (Vec::new(), Aabb::EMPTY);
    for authored in resolve(cell, items.clone(), &Changes::default()) {
        let counts = authored.item == item
            || authored.parent.is_some_and(|parent| is_below[parent - items.start]);
        is_below.push(counts);
        if counts && cell.object(authored.item).is_static == Some(true) {
            bounds = bounds.union(authored.bounds(cell));
        }
    }
    (Vec3::from(bounds.size()).length() / 2.0).min(f32::MAX)
}

/// How far the nearest of `points` is from a box. Infinite if there is none.
pub(super) fn distance_to(bounds: Aabb, points: &[Vec3]) -> f32 {
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    let squares = points.iter().map(|&point| point.distance_squared(point.max(min).min(max)));
    squares.fold(f32::INFINITY, f32::min).sqrt()
}

impl Resolved {
    /// The box around its model, or else its origin.
    pub fn bounds(&self, cell: &Cell) -> Aabb {
        let model = cell.model(self.item).and_then(Handle::get);
        let own = model.map(|model| model.descriptor().bounds).filter(|bounds| !bounds.is_empty());
        own.unwrap_or(Aabb::around([[0.0; 3]])).transformed(&self.transform.to_cols_array_2d())
    }

    pub fn to_object(self, cell: &Cell, changes: &Changes) -> WorldObject {
        let object = cell.object(self.item);
        let mut components = object.components.clone();
        if let Some(changed) = changes.get(self.id).map(|change| &change.components) {
            components.retain(|data| !changed.contains_key(&data.name));
            let present =
                changed.iter().filter_map(|(name, json)| Some((name.clone(), json.clone()?)));
            components.extend(present.map(|(name, json)| Component { name, json }));
            components.sort_by(|a, b| a.name.cmp(&b.name));
        }
        WorldObject {
            id: self.id,
            name: object.name.clone(),
            parent: self.parent.map(|parent| cell.id(parent)),
            local: self.local,
            transform: self.transform,
            active: self.is_switched_on,
            model: cell.model(self.item).cloned(),
            tint: self.tint,
            clip: cell.clip(self.item).cloned(),
            light: object.light,
            camera: object.camera,
            components,
        }
    }
}
