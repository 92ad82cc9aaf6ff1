//! One object as its author has written it, and how a live object follows a change to that.

use glam::Vec4;
use lodestone_formats::scene::Component;

use crate::{
    Handle, Model, PlacedClip,
    scene::{Camera, Light, ObjectId, Objects, Transform},
};

/// The most by which two exports of one transform differ: in metres, in a quaternion, and as a share of a scale.
pub(super) const ROUNDING: f32 = 1.0 / 2048.0;

/// An object of a scene or of a mesh world, or a node of a model.
#[derive(Clone, Copy)]
pub(in crate::scene) struct Authored<'a> {
    /// The asset that errors name.
    pub file: Option<&'a str>,
    pub name: &'a str,
    pub transform: Transform,
    pub active: bool,
    pub model: Option<&'a Handle<Model>>,
    pub tint: Vec4,
    pub clip: Option<&'a PlacedClip>,
    pub light: Option<Light>,
    pub camera: Option<Camera>,
    pub components: &'a [Component],
}

impl<'a> Authored<'a> {
    /// What [`Objects::spawn`] makes.
    pub fn blank(name: &'a str, transform: Transform) -> Self {
        Self {
            file: None,
            name,
            transform,
            active: true,
            model: None,
            tint: Vec4::ONE,
            clip: None,
            light: None,
            camera: None,
            components: &[],
        }
    }
}

impl Objects {
    /// `marker` tells what kind of object it is.
    pub(in crate::scene) fn spawn_authored(
        &mut self,
        parent: Option<ObjectId>,
        new: &Authored<'_>,
        marker: impl hecs::DynamicBundle,
    ) -> ObjectId {
        let id = self.spawn(new.name, new.transform, marker);
        if let Some(parent) = parent {
            self.link(id.id(), Some(parent.id()));
        }
        self.revise(id, &Authored::blank(new.name, new.transform), new);
        id
    }

    /// Gives an object what its author has changed, and leaves the rest as the game has made it.
    pub(in crate::scene) fn revise(
        &mut self,
        id: ObjectId,
        before: &Authored<'_>,
        after: &Authored<'_>,
    ) {
        if before.name != after.name {
            self.set_name(id, after.name);
        }
        self.revise_transform(id, before.transform, after.transform);
        if before.active != after.active {
            self.set_active(id, after.active);
        }
        self.revise_optional(id, before.light, after.light);
        self.revise_optional(id, before.camera, after.camera);

        if before.model != after.model {
            self.show_model(id, after.model);
        }
        // A tint and a clip do nothing without a model, so they are new when the model is.
        let had_model = before.model.is_some();
        if after.model.is_some() {
            if after.tint != if had_model { before.tint } else { Vec4::ONE } {
                self.set_tint(id, after.tint);
            }
            let played = before.clip.filter(|_| had_model);
            if played != after.clip {
                self.revise_clip(id, played, after.clip, after.file);
            }
        }
        self.revise_components(id, before.components, after.components, after.file);
    }

    /// Gives an object the parent that its author has, unless the game has put that parent below it.
    pub(in crate::scene) fn reattach(
        &mut self,
        id: ObjectId,
        parent: Option<ObjectId>,
        transform: Transform,
    ) {
        // A transform that the game gave it meant something only under the old parent.
        if self.set_parent(id, parent).is_ok() {
            self.set_transform(id, transform);
        }
    }

    /// Each part on its own, so that a windmill which is moved keeps the turn that the game has given it.
    fn revise_transform(&mut self, id: ObjectId, before: Transform, after: Transform) {
        if before == after {
            return;
        }
        let Some(local) = self.transform_mut(id) else { return };
        // Exporters work out a child's transform from matrices, so moving its parent rounds it anew. That
        // is no edit, and must not undo what the game has done.
        let is_moved = !before.translation.abs_diff_eq(after.translation, ROUNDING);
        let is_turned = [after.rotation, -after.rotation]
            .into_iter()
            .all(|rotation| !before.rotation.abs_diff_eq(rotation, ROUNDING));
        let is_scaled =
            (before.scale - after.scale).abs().cmpgt(before.scale.abs() * ROUNDING).any();
        if is_moved || local.translation == before.translation {
            local.translation = after.translation;
        }
        if is_turned || local.rotation == before.rotation {
            local.rotation = after.rotation;
        }
        if is_scaled || local.scale == before.scale {
            local.scale = after.scale;
        }
    }

    fn revise_optional<T: hecs::Component + PartialEq>(
        &mut self,
        id: ObjectId,
        before: Option<T>,
        after: Option<T>,
    ) {
        if before != after {
            match after {
                Some(component) => self.insert(id, component),
                None => drop(self.remove::<T>(id)),
            }
        }
    }
}
