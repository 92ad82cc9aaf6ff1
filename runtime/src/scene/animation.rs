//! Animators on objects. Each poses its model by moving the objects that are the model's nodes.

use std::{mem::take, ops::Range};

use glam::Vec3;

use super::{
    ModelInstance, ModelNode, ObjectId, Objects, Transform, problems::Subject, spawn::SpawnedModel,
};
use crate::{
    Error, ErrorKind, Handle, Model, PlacedClip, Result,
    animation::{AnimationEvent, Animator},
};

/// A type of its own, so that an [`Animator`] which a game keeps as a component is not advanced twice.
pub(super) struct ObjectAnimator {
    animator: Animator,
    /// The root motion of the last update, in the parent's space.
    travel: Vec3,
    follows_root: bool,
    /// Its events of the last update, among all.
    events: Range<usize>,
}

/// What the animators have done in one update.
#[derive(Default)]
pub(super) struct AnimationStep {
    pub events: Vec<(ObjectId, AnimationEvent)>,
    /// Objects to move, and with no transform those whose morph weights have changed.
    moves: Vec<(ObjectId, Option<Transform>)>,
}

/// Animation. These methods take an object that shows a model, or one of that model's nodes.
impl Objects {
    /// Fades to one of the model's clips, or to one that was added to its [animator](Self::animator_mut).
    /// If that clip plays already nothing happens, so a game can say in every frame what should play.
    pub fn play(&mut self, id: ObjectId, clip: &str, fade_seconds: f32) -> Result<()> {
        self.animator_mut(id)?.play(clip, fade_seconds)
    }

    /// Fades to the rest pose.
    pub fn stop(&mut self, id: ObjectId, fade_seconds: f32) {
        if let Some(own) = self.get_mut::<ObjectAnimator>(self.instance_of(id)) {
            own.animator.stop(fade_seconds);
        }
    }

    /// The object's animator, if it has been given a clip.
    pub fn animator(&self, id: ObjectId) -> Option<hecs::Ref<'_, Animator>> {
        let own = self.get::<ObjectAnimator>(self.instance_of(id))?;
        Some(hecs::Ref::map(own, |own| &own.animator))
    }

    /// The object's animator, to add clips, seek or set the speed. It is made if there is none, and
    /// [`Objects::update`] advances it while the object is active. This fails if no model is shown.
    pub fn animator_mut(&mut self, id: ObjectId) -> Result<&mut Animator> {
        Ok(&mut self.object_animator(id)?.animator)
    }

    /// The clips' events that were passed in the last update, each with the object that shows the model.
    /// A [`Behavior`](super::Behavior) gets those of its own object in a hook.
    pub fn clip_events(&self) -> impl Iterator<Item = (ObjectId, &AnimationEvent)> {
        self.animation.events.iter().map(|(id, event)| (*id, event))
    }

    /// How far the clips' root motion carried the object in the last update, in its parent's space. It is
    /// for the game to apply, unless the object [follows it](Self::follow_root_motion).
    pub fn root_motion(&self, id: ObjectId) -> Vec3 {
        self.get::<ObjectAnimator>(self.instance_of(id)).map_or(Vec3::ZERO, |own| own.travel)
    }

    /// Has each update move the object by its root motion, or no longer. This fails if no model is shown.
    pub fn follow_root_motion(&mut self, id: ObjectId, follows: bool) -> Result<()> {
        self.object_animator(id).map(|own| own.follows_root = follows)
    }

    /// Advances the animators of the active objects, and moves the nodes that they pose.
    pub(super) fn animate(&mut self, seconds: f32) {
        let Self { ecs, nodes, animation: AnimationStep { events, moves }, .. } = self;
        events.clear();
        let animated = ecs.query_mut::<(
            ObjectId,
            &mut ObjectAnimator,
            &SpawnedModel,
            Option<&mut ModelInstance>,
        )>();
        for (id, own, spawned, shown) in animated {
            let (object, first) = (&nodes[id.id() as usize], events.len());
            if !object.active {
                own.animator.player_mut().clear_events();
                (own.travel, own.events) = (Vec3::ZERO, 0..0);
                continue;
            }
            let local = object.local;
            own.travel = local.rotation * (local.scale * own.animator.advance(seconds));
            if own.follows_root && own.travel != Vec3::ZERO {
                let translation = local.translation + own.travel;
                moves.push((id, Some(Transform { translation, ..local })));
            }
            events.extend(own.animator.events().map(|event| (id, event)));
            own.events = first..events.len();

            // A node that no clip takes from its rest is left to the game, such as a walking tank's turret.
            let (pose, model) = (own.animator.pose(), spawned.model.descriptor());
            for ((node, rest), &posed) in spawned.nodes.iter().zip(&model.nodes).zip(pose.locals())
            {
                let Some(node) = *node else { continue };
                let object = &mut nodes[node.id() as usize];
                if object.id == Some(node) {
                    let is_posed = posed != rest.transform.into();
                    let was_posed = std::mem::replace(&mut object.is_posed, is_posed);
                    if (is_posed || was_posed) && object.local != posed {
                        moves.push((node, Some(posed)));
                    }
                }
            }
            if shown.is_some_and(|shown| shown.take_weights(pose, model)) {
                moves.push((id, None));
            }
        }
        let mut moves = take(moves);
        for (id, transform) in moves.drain(..) {
            match transform {
                Some(transform) => self.set_transform(id, transform),
                None => self.touch(id.id()),
            }
        }
        self.animation.moves = moves;
    }

    /// The events of the last update that concern an object, as indices into all.
    pub(super) fn events_of(&self, id: ObjectId) -> Range<usize> {
        self.get::<ObjectAnimator>(self.instance_of(id)).map_or(0..0, |own| own.events.clone())
    }

    /// Takes an object from the clip that its author had given it to the one that it has now.
    pub(super) fn revise_clip(
        &mut self,
        id: ObjectId,
        before: Option<&PlacedClip>,
        after: Option<&PlacedClip>,
        file: Option<&str>,
    ) {
        let has_failed = self.take_problem(id, &Subject::Clip).is_some();
        let result = self.animator_mut(id).and_then(|animator| match (before, after) {
            (Some(before), Some(after))
                if (&before.name, &before.asset) == (&after.name, &after.asset) && !has_failed =>
            {
                if before.speed != after.speed {
                    animator.player_mut().set_speed(after.speed);
                }
                animator.loop_as_placed(after)
            }
            (_, Some(after)) => animator.play_placed(after),
            (before, None) => {
                if animator.playing() == before.map(|before| before.name.as_str()) {
                    animator.stop(0.0);
                    animator.player_mut().set_speed(1.0);
                }
                Ok(())
            }
        });
        if let Err(error) = result {
            let error =
                Error::new(error.kind(), format!("the clip of {}: {error}", self.describe(id)));
            self.fail(id, Subject::Clip, (error, file), None);
        }
    }

    /// Lets an object's animator go on with another model, or takes it away.
    pub(super) fn retarget_animator(&mut self, id: ObjectId, model: Option<&Handle<Model>>) {
        if let Some(own) = self.get_mut::<ObjectAnimator>(id)
            && model.is_none_or(|model| own.animator.set_model(model).is_err())
        {
            self.remove::<ObjectAnimator>(id);
        }
    }

    fn object_animator(&mut self, id: ObjectId) -> Result<&mut ObjectAnimator> {
        let id = self.instance_of(id);
        let shown = self.get::<ModelInstance>(id).map(|shown| shown.source().clone());
        // The game may have put another instance in place since the last update.
        if shown.is_some() {
            self.retarget_animator(id, shown.as_ref());
        }
        if !self.ecs.satisfies::<&ObjectAnimator>(id) {
            let Some(model) = shown.filter(|_| self.ecs.satisfies::<&SpawnedModel>(id)) else {
                let message = if self.contains(id) {
                    format!("{} shows no spawned model, so it has no clips", self.describe(id))
                } else {
                    "cannot animate an object that has been destroyed".into()
                };
                return Err(Error::new(ErrorKind::NotFound, message));
            };
            let animator = Animator::new(&model)?;
            let own =
                ObjectAnimator { animator, travel: Vec3::ZERO, follows_root: false, events: 0..0 };
            self.insert(id, own);
        }
        Ok(self.get_mut(id).expect("it was just looked for"))
    }

    /// For a model's node, the object that shows the model. For any other object, itself.
    fn instance_of(&self, id: ObjectId) -> ObjectId {
        self.get::<ModelNode>(id).map_or(id, |node| node.instance)
    }
}
