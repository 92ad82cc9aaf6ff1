//! Starts the clip that an object is meant to play.

use std::collections::HashSet;

use bevy::{
    animation::{AnimatedBy, AnimationTargetId, RepeatAnimation},
    ecs::system::SystemParam,
    prelude::*,
};
use lodestone_runtime::formats::animation::bone_name;

use super::{Clip, Clips};
use crate::version::{SceneInstance, SceneSpawner};

/// The clip that the model of this entity's `WorldAssetRoot` plays once it is spawned. A scene's `clip`
/// becomes this. Changing it starts the new clip in place of all others.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(Component, Clone, Debug)]
#[non_exhaustive]
pub struct PlayClip {
    /// One of the model's [`Clips`], or else the name under which `clip` joins them.
    pub name: String,
    /// A clip from another file.
    pub clip: Option<Handle<AnimationClip>>,
    /// Whether it repeats.
    pub looping: bool,
    /// Multiplies time.
    pub speed: f32,
}

impl PlayClip {
    /// Repeats one of the model's own clips.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), clip: None, looping: true, speed: 1.0 }
    }

    /// Repeats a clip from another file, which moves the model's nodes by their names.
    pub fn from_clip(name: impl Into<String>, clip: Handle<AnimationClip>) -> Self {
        Self { clip: Some(clip), ..Self::new(name) }
    }
}

#[derive(SystemParam)]
pub(super) struct Nodes<'w, 's> {
    spawner: Res<'w, SceneSpawner>,
    parents: Query<'w, 's, &'static ChildOf>,
    children: Query<'w, 's, &'static Children>,
    names: Query<'w, 's, &'static Name, Without<Mesh3d>>,
}

impl Nodes<'_, '_> {
    /// The root of the model that `object` has spawned, if it has yet.
    fn root(&self, object: Entity, instance: &SceneInstance) -> Option<Entity> {
        let is_top = |&entity: &Entity| self.parents.get(entity).is_ok_and(|of| of.0 == object);
        self.spawner.iter_instance_entities(**instance).find(is_top)
    }

    /// Lets clips move the nodes of a model that came with none.
    fn bind(&self, commands: &mut Commands, root: Entity) {
        let mut taken = HashSet::from([""]);
        for node in self.children.iter_descendants_depth_first(root) {
            let name = self.names.get(node).map_or("", |name| bone_name(name));
            if taken.insert(name) {
                let target = (AnimationTargetId::from_iter([name]), AnimatedBy(root));
                commands.entity(node).try_insert(target);
            }
        }
    }
}

pub(super) fn start_clips(
    mut commands: Commands,
    objects: Query<(Entity, &PlayClip, &SceneInstance), Changed<PlayClip>>,
    animated: Query<(&Clips, &AnimationGraphHandle)>,
    nodes: Nodes,
    mut graphs: ResMut<Assets<AnimationGraph>>,
) {
    for (object, wanted, instance) in &objects {
        let Some(root) = nodes.root(object, instance) else { continue };
        let (mut clips, mut graph) = if let Ok((clips, graph)) = animated.get(root) {
            (clips.clone(), graph.0.clone())
        } else {
            nodes.bind(&mut commands, root);
            (Clips(Vec::new()), default())
        };
        // The model's own graph is shared with its other instances, so a further clip goes into a copy.
        if let Some(clip) = &wanted.clip {
            let mut own = graphs.get(&graph).cloned().unwrap_or_default();
            let is_it = |&node: &AnimationNodeIndex| matches!(&own[node].node_type, AnimationNodeType::Clip(known) if known == clip);
            let known = own.nodes().find(is_it);
            let node = known.unwrap_or_else(|| own.add_clip(clip.clone(), 1.0, own.root));
            let (name, looping) = (wanted.name.clone(), wanted.looping);
            clips.0.retain(|clip| clip.name != name && clip.authored != name);
            clips.0.push(Clip {
                authored: name.clone(),
                name,
                node,
                looping,
                velocity: Vec3::ZERO,
            });
            graph = graphs.add(own);
        }
        let mut player = AnimationPlayer::default();
        let repeat = if wanted.looping { RepeatAnimation::Forever } else { RepeatAnimation::Never };
        match clips.play(&mut player, &wanted.name) {
            Ok(active) => {
                active.set_repeat(repeat).set_speed(wanted.speed);
            }
            Err(error) => error!("{}: {error}", nodes.names.get(root).map_or("", Name::as_str)),
        }
        commands.entity(root).try_insert((player, clips, AnimationGraphHandle(graph)));
    }
}
