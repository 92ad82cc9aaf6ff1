//! Matches a clip's tracks to a model's nodes.

use std::{cell::LazyCell, collections::HashSet, fmt, sync::Arc};

use glam::{Quat, Vec3};
use lodestone_formats::{
    animation::{Property, bone_name},
    model::Model,
};

use super::{AnimationClip, Pose, rig::Names};

/// In place of a node that the model lacks. No pose has it.
const UNBOUND: u32 = u32::MAX;

/// A clip that knows which of a model's nodes each track moves. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct BoundClip {
    clip: AnimationClip,
    /// For each of the clip's targets, its node.
    nodes: Arc<[u32]>,
}

/// A clip moves bones that a model lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindError {
    clip: String,
    missing: Vec<String>,
    /// The model's bone that is most like the first missing one.
    nearest: Option<String>,
}

impl AnimationClip {
    /// Binds the clip to `model` by bone name, whatever namespace either has.
    ///
    /// It fails if the clip moves a bone that the model lacks, or has no bone in common with it. A
    /// missing bone that the clip only holds still is passed over.
    pub fn bind(&self, model: &Model) -> Result<BoundClip, BindError> {
        let bound = self.bind_partly(model);
        let is_unrelated = bound.nodes.iter().all(|&node| node == UNBOUND);
        let mut is_needed = vec![is_unrelated; bound.nodes.len()];
        self.reader().moving_targets().for_each(|target| is_needed[target] = true);
        let targets = self.reader().targets().into_iter().enumerate();
        let mut missing: Vec<String> = targets
            .filter(|&(target, _)| bound.nodes[target] == UNBOUND && is_needed[target])
            .map(|(_, (name, node))| match name {
                "" => format!("unnamed node {node}"),
                name => name.into(),
            })
            .collect();
        let mut seen = HashSet::new();
        missing.retain(|name| seen.insert(name.clone()));
        let Some(first) = missing.first() else {
            return Ok(bound);
        };
        let likeness =
            |name: &&String| (strsim::jaro(bone_name(name), bone_name(first)) * 1e6) as u32;
        let names = model.nodes.iter().map(|node| &node.name).filter(|name| !name.is_empty());
        Err(BindError {
            clip: self.name().into(),
            nearest: names.max_by_key(likeness).cloned(),
            missing,
        })
    }

    /// Binds the tracks whose bones `model` has, and passes over the rest: fingers, say, on a model
    /// without any.
    pub fn bind_partly(&self, model: &Model) -> BoundClip {
        // A model's own clips need no search, and it may have thousands of them.
        let names = LazyCell::new(|| Names::new(model));
        let find = |(name, number): (&str, u32)| match model.nodes.get(number as usize) {
            Some(node) if node.name == name => number,
            _ => names.find(name).map_or(UNBOUND, |node| node as u32),
        };
        let nodes = self.reader().targets().into_iter().map(find).collect();
        BoundClip { clip: self.clone(), nodes }
    }

    /// Binds one of the model's own clips. In a piece of a model this passes over the nodes that were left
    /// behind, even where one in the piece has the same name.
    pub fn bind_own(&self, model: &Model) -> BoundClip {
        let names = LazyCell::new(|| Names::new(model));
        let find = |(name, number): (&str, u32)| {
            let node = model.own_clip_target(number)?;
            if model.nodes[node].name == name { Some(node) } else { names.find(name) }
        };
        let nodes = self.reader().targets().into_iter().map(find);
        let nodes = nodes.map(|node| node.map_or(UNBOUND, |node| node as u32)).collect();
        BoundClip { clip: self.clone(), nodes }
    }
}

impl BoundClip {
    /// The clip.
    pub fn clip(&self) -> &AnimationClip {
        &self.clip
    }

    pub(super) fn set_looping(&mut self, looping: bool) {
        self.clip = self.clip.with_looping(looping);
    }

    /// Sets what the clip moves to its value at `time` seconds, and leaves the rest of `pose` alone.
    /// Time wraps if the clip loops, and otherwise stops at the ends.
    pub fn sample(&self, time: f32, pose: &mut Pose) {
        let (clip, (_, time)) = (&self.clip, self.clip.wrap(time));
        clip.reader().sample(time + clip.skipped(), |target, property, value| {
            let node = self.nodes[target] as usize;
            let Some(local) = pose.locals_mut().get_mut(node) else {
                return;
            };
            match property {
                Property::Translation => local.translation = Vec3::from_slice(&value),
                Property::Rotation => local.rotation = Quat::from_array(value),
                Property::Scale => local.scale = Vec3::from_slice(&value),
                Property::Weight(target) => {
                    if let Some(weight) = pose.weights_mut(node).get_mut(target as usize) {
                        *weight = value[0];
                    }
                }
                _ => {}
            }
        });
    }
}

impl BindError {
    /// The bones that the model lacks, as the clip names them.
    pub fn missing(&self) -> &[String] {
        &self.missing
    }
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let shown = self.missing[..self.missing.len().min(SHOWN)].join(", ");
        write!(f, "{} moves bones that the model lacks: {shown}", self.clip)?;
        if self.missing.len() > SHOWN {
            write!(f, " and {} more", self.missing.len() - SHOWN)?;
        }
        if let Some(nearest) = &self.nearest {
            write!(f, " (the nearest to the first is {nearest})")?;
        }
        f.write_str("; export the clip from this model's skeleton, or use `bind_partly`")
    }
}

impl std::error::Error for BindError {}

impl From<BindError> for crate::Error {
    fn from(error: BindError) -> Self {
        Self::invalid(error.to_string())
    }
}
