//! A spawned model, whose pose follows the objects that are its nodes.
//!
//! A model is drawn as one thing, so that placements can be instanced and skins find their joints.
//! It has no pose of its own until one of its nodes is changed.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use lodestone_formats::model;

use super::{ObjectId, Objects, hierarchy::NodeRole, problems::Subject, spawn::SpawnedModel};
use crate::{Handle, Material, Model, animation::Pose};

/// On the object that shows a model. The model's nodes are the objects below it.
#[derive(Clone, Debug)]
pub struct ModelInstance {
    source: Handle<Model>,
    /// `source`, or what was derived from it for the two fields below. Their nodes are the same.
    model: Handle<Model>,
    material: Option<Handle<Material>>,
    shadows: Option<bool>,
    /// With the version of the source that it was made for.
    pose: Option<(Arc<Pose>, u32)>,
    pose_is_stale: bool,
    tint: Vec4,
}

/// On an object that is one node of a model. [`Model::part`] gives its mesh, if it has one.
///
/// Moving the object poses the model, and switching it off or destroying it hides that part. Giving it
/// another parent, or changing its [`Light`](super::Light), does not change how the model is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelNode {
    /// The object with the [`ModelInstance`].
    pub instance: ObjectId,
    /// The node's index in the model.
    pub index: usize,
}

/// On an object whose new material has not loaded. Until it has, the object looks as it did.
struct AwaitedModel {
    model: Handle<Model>,
    has_failed: bool,
}

impl ModelInstance {
    fn new(source: &Handle<Model>) -> Self {
        Self {
            source: source.clone(),
            model: source.clone(),
            material: None,
            shadows: None,
            pose: None,
            pose_is_stale: false,
            tint: Vec4::ONE,
        }
    }

    /// The model as it is drawn, with any material and shadows that the game has set.
    pub fn model(&self) -> &Handle<Model> {
        &self.model
    }

    /// The model as it was spawned.
    pub fn source(&self) -> &Handle<Model> {
        &self.source
    }

    /// What multiplies its base colours; see [`Objects::set_tint`].
    pub fn tint(&self) -> Vec4 {
        self.tint
    }

    /// Its pose as of the last update, unless it is at rest.
    pub fn pose(&self) -> Option<&Pose> {
        self.shared_pose().map(|pose| &**pose)
    }

    pub(super) fn shared_pose(&self) -> Option<&Arc<Pose>> {
        let (pose, version) = self.pose.as_ref()?;
        (*version == self.source.version()).then_some(pose)
    }

    /// Takes the morph weights of a pose of `model`. Returns whether any was different.
    pub(super) fn take_weights(&mut self, pose: &Pose, model: &model::Model) -> bool {
        let rest =
            |node: usize| model.nodes[node].mesh.as_ref().map_or(&[][..], |mesh| &mesh.weights[..]);
        let morphed = (0..model.nodes.len()).filter(|&node| !rest(node).is_empty());
        let now = |node: usize| self.pose().map_or(rest(node), |own| own.weights(node));
        let differs = morphed.clone().any(|node| now(node) != pose.weights(node));
        if let Some(own) = differs.then(|| self.pose_mut()).flatten() {
            for node in morphed {
                let weights = own.weights_mut(node).iter_mut().zip(pose.weights(node));
                weights.for_each(|(own, weight)| *own = *weight);
            }
        }
        differs
    }

    fn pose_mut(&mut self) -> Option<&mut Pose> {
        if self.pose().is_none() {
            let rest = Pose::new(self.source.get()?.descriptor());
            self.pose = Some((rest.into(), self.source.version()));
        }
        self.pose_is_stale = true;
        self.pose.as_mut().map(|(pose, _)| Arc::make_mut(pose))
    }

    /// The source with the shadows that the game has set.
    fn shadowed(&self) -> Handle<Model> {
        self.shadows.map_or_else(|| self.source.clone(), |casts| self.source.with_shadows(casts))
    }
}

/// How models look.
impl Objects {
    /// Multiplies the base colour of every material of the object's model, if it shows one.
    pub fn set_tint(&mut self, instance: ObjectId, tint: Vec4) {
        if let Some(shown) = self.get_mut::<ModelInstance>(instance) {
            shown.tint = tint;
        }
    }

    /// Draws the object's model, if it shows one, with `material` in place of all of its own, or with
    /// `None` as it was spawned. A material that is still loading shows once it is ready, and one that
    /// fails is among the [errors](Self::errors).
    pub fn set_material<'a>(
        &mut self,
        instance: ObjectId,
        material: impl Into<Option<&'a Handle<Material>>>,
    ) {
        let material = material.into();
        if self
            .get::<ModelInstance>(instance)
            .is_some_and(|shown| shown.material.as_ref() != material)
            && let Some(shown) = self.get_mut::<ModelInstance>(instance)
        {
            shown.material = material.cloned();
            self.derive_model(instance);
        }
    }

    /// Says whether the object's model, if it shows one, casts shadows.
    pub fn set_shadows(&mut self, instance: ObjectId, casts: bool) {
        if self.get::<ModelInstance>(instance).is_some_and(|shown| shown.shadows != Some(casts))
            && let Some(shown) = self.get_mut::<ModelInstance>(instance)
        {
            shown.shadows = Some(casts);
            shown.model = shown.shadowed();
            self.derive_model(instance);
        }
    }

    /// Moves the nodes of a spawned model to `pose`, as from an animation player of the game's own.
    /// Objects that are attached to its bones follow. A pose of another model is ignored.
    pub fn set_pose(&mut self, instance: ObjectId, pose: &Pose) {
        let Some(shown) = self.get_mut::<ModelInstance>(instance) else {
            return;
        };
        let Some(model) = shown.source.get().filter(|model| pose.fits(model.descriptor())) else {
            return;
        };
        shown.take_weights(pose, model.descriptor());
        let mut next = Some(instance);
        while let Some(id) = next {
            let node = self.get::<ModelNode>(id).map(|node| *node);
            let node = node.filter(|node| node.instance == instance);
            if let Some(local) = node.and_then(|node| pose.locals().get(node.index)) {
                self.set_transform(id, *local);
            }
            next = self.next_in_subtree(instance, id);
        }
    }

    /// Has an object draw `source`, whose nodes have just been spawned or revised.
    pub(super) fn set_model_instance(&mut self, id: ObjectId, source: &Handle<Model>) {
        let Some(shown) = self.get_mut::<ModelInstance>(id) else {
            return self.insert(id, ModelInstance::new(source));
        };
        shown.pose = None;
        if shown.source != *source {
            shown.source = source.clone();
            shown.model = shown.shadowed();
            self.derive_model(id);
        }
        self.retarget_animator(id, Some(source));
    }

    pub(super) fn hide_model(&mut self, id: ObjectId) {
        self.remove::<ModelInstance>(id);
        self.remove::<AwaitedModel>(id);
        self.retarget_animator(id, None);
        for subject in [Subject::Clip, Subject::Material] {
            self.take_problem(id, &subject);
        }
    }

    /// Shows the models whose materials have arrived, and reports those that have failed.
    pub(super) fn show_awaited_models(&mut self) {
        let mut settled = Vec::new();
        for (id, awaited) in self.query_mut::<(ObjectId, &mut AwaitedModel)>() {
            let error = awaited.model.error();
            let had_failed = std::mem::replace(&mut awaited.has_failed, error.is_some());
            if awaited.model.is_ready() || error.is_some() && !had_failed {
                settled.push((id, error));
            }
        }
        for (id, error) in settled {
            match error {
                Some(error) => self.add_problem(id, Subject::Material, error, None),
                None => self.derive_model(id),
            }
        }
    }

    /// Makes the drawn model agree with the material and the shadows, now or once the material is ready.
    fn derive_model(&mut self, id: ObjectId) {
        self.take_problem(id, &Subject::Material);
        let _kept_loaded = self.remove::<AwaitedModel>(id);
        let Some(shown) = self.get_mut::<ModelInstance>(id) else {
            return;
        };
        let shadowed = shown.shadowed();
        let model = shown.material.as_ref().map(|material| shadowed.with_material(material));
        match model.unwrap_or(shadowed) {
            model if model.is_ready() => shown.model = model,
            model => self.insert(id, AwaitedModel { model, has_failed: false }),
        }
    }

    /// Takes an object that is being destroyed out of its model, if that stays.
    pub(super) fn hide_if_model_node(&mut self, id: ObjectId) {
        let is_node = self.node(id).is_some_and(|object| object.role != NodeRole::Plain);
        let node = self.get::<ModelNode>(id).filter(|_| is_node).map(|node| *node);
        if let Some(node) =
            node.filter(|node| self.node(node.instance).is_some_and(|owner| !owner.dying))
        {
            self.hide_destroyed_node(node.instance, node.index);
        }
    }

    /// Hides a node that has no object any more, as switching that off would have.
    pub(super) fn hide_destroyed_node(&mut self, instance: ObjectId, index: usize) {
        if let Some(pose) =
            self.get_mut::<ModelInstance>(instance).and_then(ModelInstance::pose_mut)
            && let Some(local) = pose.locals_mut().get_mut(index)
        {
            local.scale = Vec3::ZERO;
            pose.set_hidden(index, true);
            self.changed_model_nodes.push(instance);
        }
    }

    fn is_hidden_by_author(&self, node: ModelNode) -> bool {
        self.get::<SpawnedModel>(node.instance).is_some_and(|spawned| {
            spawned.model.descriptor().nodes.get(node.index).is_some_and(|rest| rest.hidden)
        })
    }

    /// Copies the changed nodes into their models' poses.
    pub(super) fn update_poses(&mut self) {
        let mut changed_model_nodes = std::mem::take(&mut self.changed_model_nodes);
        for id in &mut changed_model_nodes {
            // One that its model no longer has is on its way out.
            let Some(object) = self.node_mut(*id).filter(|object| object.role != NodeRole::Plain)
            else {
                continue;
            };
            object.role = NodeRole::ModelNode;
            let mut local = object.local;
            let Some(node) = self.get::<ModelNode>(*id).map(|node| *node) else {
                continue;
            };
            // What the author hid is not drawn anyway, and counts as a collider or a bone when it moves too.
            let is_off = !self.is_switched_on(*id) && !self.is_hidden_by_author(node);
            if is_off {
                // If it is a bone, this takes its share of a skin away.
                local.scale = Vec3::ZERO;
            }
            let shown = self.get_mut::<ModelInstance>(node.instance);
            if let Some(pose) = shown.and_then(ModelInstance::pose_mut)
                && let Some(slot) = pose.locals_mut().get_mut(node.index)
            {
                (*slot, *id) = (local, node.instance);
                pose.set_hidden(node.index, is_off);
            }
        }
        for id in changed_model_nodes.drain(..) {
            if let Some(shown) = self.get_mut::<ModelInstance>(id)
                && std::mem::take(&mut shown.pose_is_stale)
                && let Some((pose, _)) = &mut shown.pose
            {
                Arc::make_mut(pose).update();
            }
        }
        self.changed_model_nodes = changed_model_nodes;
    }
}
