//! A frame of the objects: their hooks, in a fixed order, and then destruction.

use hecs::Component;

use super::{ObjectId, Objects};
use crate::animation::AnimationEvent;

/// Code that runs for an object; see [`Objects::add_behavior`].
///
/// Each [`Objects::update`] calls every due `awake`, then every `enable`, `clip_event`, `update`,
/// `disable` and `destroy`. Within one of those, behaviours go in the order in which they were added.
#[allow(unused_variables)]
pub trait Behavior: Component {
    /// Runs once, active or not. All that was spawned with it exists, and none of it is enabled yet.
    fn awake(&mut self, frame: &mut Frame<'_>) {}

    /// Runs when the object has become active, and before its first `update`.
    fn enable(&mut self, frame: &mut Frame<'_>) {}

    /// Runs for each event of a clip that the object's model has just passed, or the model that the object
    /// is a node of.
    fn clip_event(&mut self, frame: &mut Frame<'_>, event: &AnimationEvent) {}

    /// Runs each frame while the object is active.
    fn update(&mut self, frame: &mut Frame<'_>) {}

    /// Runs once after each `enable`, when the object has become inactive or is being destroyed.
    fn disable(&mut self, frame: &mut Frame<'_>) {}

    /// Runs last, if `awake` has run. The object and its children still exist.
    fn destroy(&mut self, frame: &mut Frame<'_>) {}
}

/// What a hook of a [`Behavior`] is given.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// All objects. What is spawned here wakes in this frame from `awake`, and otherwise in the next.
    pub objects: &'a mut Objects,
    /// The behaviour's object.
    pub id: ObjectId,
    /// The time that this frame advances by.
    pub seconds: f32,
}

#[derive(Clone, Copy)]
enum Hook<'a> {
    Awake,
    Enable,
    ClipEvent(&'a AnimationEvent),
    Update,
    Disable,
    Destroy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BehaviorState {
    Asleep,
    Disabled,
    Enabled,
    Destroyed,
}

/// One behaviour of one object.
#[derive(Clone, Copy)]
pub(super) struct AttachedBehavior {
    object: ObjectId,
    state: BehaviorState,
    call: fn(Hook<'_>, &mut Frame<'_>),
    hand_over: fn(BehaviorState, &mut Frame<'_>) -> BehaviorState,
}

/// The component that stores a behaviour with no allocation of its own. It is empty while one of
/// that behaviour's hooks runs, so that the hook can have all the objects.
struct BehaviorCell<T>(Option<T>);

/// The value that is to take a behaviour's place in the next update, or `None` if it is to go.
struct Successor<T>(Option<T>);

fn call<T: Behavior>(hook: Hook<'_>, frame: &mut Frame<'_>) {
    let id = frame.id;
    let stored = frame.objects.get_mut::<BehaviorCell<T>>(id);
    let Some(mut behavior) = stored.and_then(|stored| stored.0.take()) else {
        return;
    };
    match hook {
        Hook::Awake => behavior.awake(frame),
        Hook::Enable => behavior.enable(frame),
        Hook::ClipEvent(event) => behavior.clip_event(frame, event),
        Hook::Update => behavior.update(frame),
        Hook::Disable => behavior.disable(frame),
        Hook::Destroy => behavior.destroy(frame),
    }
    if let Some(stored) = frame.objects.get_mut::<BehaviorCell<T>>(id) {
        stored.0.get_or_insert(behavior);
    }
}

/// Ends a behaviour that has a successor, which starts asleep. Returns the state after that.
fn hand_over<T: Behavior>(state: BehaviorState, frame: &mut Frame<'_>) -> BehaviorState {
    let Some(Successor(successor)) = frame.objects.remove::<Successor<T>>(frame.id) else {
        return state;
    };
    #[cfg(feature = "mesh-world")]
    let was_unloading = frame.objects.set_unloading(frame.id, true);
    if state == BehaviorState::Enabled {
        call::<T>(Hook::Disable, frame);
    }
    if state != BehaviorState::Asleep {
        call::<T>(Hook::Destroy, frame);
    }
    #[cfg(feature = "mesh-world")]
    frame.objects.set_unloading(frame.id, was_unloading);
    if successor.is_none() {
        frame.objects.remove::<BehaviorCell<T>>(frame.id);
        return BehaviorState::Destroyed;
    }
    frame.objects.insert(frame.id, BehaviorCell(successor));
    BehaviorState::Asleep
}

/// Behaviours and frames.
impl Objects {
    /// Gives an object a behaviour. If it has one of this type, only the value is replaced.
    pub fn add_behavior<T: Behavior>(&mut self, id: ObjectId, behavior: T) {
        if self.contains(id) && !self.ecs.satisfies::<&BehaviorCell<T>>(id) {
            self.behaviors.push(AttachedBehavior {
                object: id,
                state: BehaviorState::Asleep,
                call: call::<T>,
                hand_over: hand_over::<T>,
            });
        }
        self.insert(id, BehaviorCell(Some(behavior)));
    }

    /// An object's behaviour. Within one of its own hooks, use `self`.
    pub fn behavior<T: Behavior>(&self, id: ObjectId) -> Option<hecs::Ref<'_, T>> {
        let stored = self.get::<BehaviorCell<T>>(id).filter(|stored| stored.0.is_some())?;
        Some(hecs::Ref::map(stored, |stored| stored.0.as_ref().expect("it is there")))
    }

    /// The same, to be changed.
    pub fn behavior_mut<T: Behavior>(&mut self, id: ObjectId) -> Option<&mut T> {
        self.get_mut::<BehaviorCell<T>>(id)?.0.as_mut()
    }

    /// Destroys the object at the end of the next or the running update, with all that is then
    /// below it.
    pub fn destroy(&mut self, id: ObjectId) {
        self.to_destroy.push(id);
        if let Some(node) = self.node_mut(id) {
            node.doomed = true;
            self.touch(id.id());
        }
    }

    /// Gives an object a behaviour, another one of its type, or none. One that it has goes through its
    /// last hooks at the start of the next update, since hooks run nowhere else.
    pub(super) fn replace_behavior<T: Behavior>(&mut self, id: ObjectId, new: Option<T>) {
        if self.ecs.satisfies::<&BehaviorCell<T>>(id) {
            self.insert(id, Successor(new));
            self.has_successors = true;
        } else if let Some(new) = new {
            self.add_behavior(id, new);
        }
    }

    /// Reads the value that an object's behaviour will have in the next update.
    pub(super) fn with_newest_behavior<T: Behavior, R>(
        &self,
        id: ObjectId,
        read: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        match self.get::<Successor<T>>(id) {
            Some(successor) => successor.0.as_ref().map(read),
            None => Some(read(&*self.behavior::<T>(id)?)),
        }
    }

    /// Runs one frame: hot reloads, the hooks of every [`Behavior`] and the animators, then destruction,
    /// then world matrices.
    ///
    /// # Panics
    ///
    /// If a hook calls it.
    pub fn update(&mut self, seconds: f32) {
        use BehaviorState::{Disabled, Enabled};

        assert!(!self.is_updating, "a hook called `Objects::update`");
        self.is_updating = true;
        if self.take_reloads() {
            // What the author has removed goes before anything wakes. What the game has destroyed does not.
            let by_game = self.to_destroy.len();
            self.follow_reloads();
            let removed = self.to_destroy.split_off(by_game);
            let by_game = std::mem::replace(&mut self.to_destroy, removed);
            self.run_destruction(seconds);
            self.to_destroy = by_game;
        }
        if std::mem::take(&mut self.has_successors) {
            self.run_hand_overs(seconds);
        }
        self.show_awaited_models();

        let mut awake = 0;
        while let Some(attached) = self.behaviors.get(awake) {
            if attached.state == BehaviorState::Asleep {
                self.run(awake, Hook::Awake, BehaviorState::Disabled, seconds);
            }
            awake += 1;
        }
        self.run_all(awake, (Disabled, true), Hook::Enable, Enabled, seconds);
        // A clip that `enable` starts shows in this frame, and `update` can adjust the pose.
        self.animate(seconds);
        if !self.animation.events.is_empty() {
            self.run_clip_events(awake, seconds);
        }
        self.run_all(awake, (Enabled, true), Hook::Update, Enabled, seconds);
        self.run_all(awake, (Enabled, false), Hook::Disable, Disabled, seconds);
        if !self.to_destroy.is_empty() {
            self.run_destruction(seconds);
        }
        self.update_transforms();
        self.is_updating = false;
    }

    /// Runs a hook of those among the first `count` behaviours that are in a state, and active or not.
    fn run_all(
        &mut self,
        count: usize,
        (before, active): (BehaviorState, bool),
        hook: Hook<'_>,
        after: BehaviorState,
        seconds: f32,
    ) {
        for number in 0..count {
            let AttachedBehavior { object, state, .. } = self.behaviors[number];
            if state == before && self.is_active(object) == active {
                self.run(number, hook, after, seconds);
            }
        }
    }

    fn run_clip_events(&mut self, count: usize, seconds: f32) {
        for number in 0..count {
            let AttachedBehavior { object, state, .. } = self.behaviors[number];
            for index in self.events_of(object) {
                if state == BehaviorState::Enabled && self.is_active(object) {
                    let event = self.animation.events[index].1.clone();
                    self.run(number, Hook::ClipEvent(&event), state, seconds);
                }
            }
        }
    }

    fn run_hand_overs(&mut self, seconds: f32) {
        for number in 0..self.behaviors.len() {
            let AttachedBehavior { object, state, hand_over, .. } = self.behaviors[number];
            let after = hand_over(state, &mut Frame { objects: self, id: object, seconds });
            self.behaviors[number].state = after;
        }
        self.behaviors.retain(|attached| attached.state != BehaviorState::Destroyed);
    }

    fn run(&mut self, number: usize, hook: Hook<'_>, after: BehaviorState, seconds: f32) {
        let AttachedBehavior { object, call, .. } = self.behaviors[number];
        self.behaviors[number].state = after;
        let mut frame = Frame { objects: self, id: object, seconds };
        call(hook, &mut frame);
    }

    fn run_destruction(&mut self, seconds: f32) {
        // A last hook may destroy more, or give a dying object a child.
        while self.mark_dying() {
            let passes = [
                (BehaviorState::Enabled, Hook::Disable, BehaviorState::Disabled),
                (BehaviorState::Disabled, Hook::Destroy, BehaviorState::Destroyed),
            ];
            for (before, hook, after) in passes {
                for number in 0..self.behaviors.len() {
                    let AttachedBehavior { object, state, .. } = self.behaviors[number];
                    if state == before && self.node(object).is_some_and(|node| node.dying) {
                        self.run(number, hook, after, seconds);
                    }
                }
            }
        }
        while let Some(id) = self.to_destroy.pop() {
            if self.contains(id) {
                self.hide_if_model_node(id);
                self.free(id);
            }
        }
        self.forget_dead_behaviors();
        self.looks.retain(|&(root, _)| self.ecs.contains(root));
        self.spawning.baked.retain(|&holder| self.ecs.contains(holder));
    }

    /// Marks the objects that are to be destroyed, and adds all below them to the list. Returns
    /// whether it marked any.
    fn mark_dying(&mut self) -> bool {
        let (mut number, mut marked) = (0, false);
        while let Some(&id) = self.to_destroy.get(number) {
            number += 1;
            if let Some(node) = self.node_mut(id) {
                marked |= !std::mem::replace(&mut node.dying, true);
            }
            let mut next = self.first_child(id);
            while let Some(child) = next {
                if let Some(node) = self.node_mut(child)
                    && !std::mem::replace(&mut node.dying, true)
                {
                    self.to_destroy.push(child);
                    marked = true;
                }
                next = self.next_sibling(child);
            }
        }
        marked
    }

    /// Removes what a failed spawn has made so far. None of it is awake, so no hook runs.
    pub(super) fn discard(&mut self, root: ObjectId) {
        for id in self.subtree(root).collect::<Vec<_>>() {
            self.free(id);
        }
        // The list must keep its order and length while an update goes through it.
        if !self.is_updating {
            self.forget_dead_behaviors();
        }
    }

    fn forget_dead_behaviors(&mut self) {
        self.behaviors.retain(|attached| self.ecs.contains(attached.object));
    }
}
