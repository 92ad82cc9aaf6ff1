//! Parents, children, and what passes from one to the other: transforms and the active flag.
//!
//! Children form a linked list through their nodes, so no object owns an allocation for them and a
//! subtree is walked without a stack.

use std::iter::successors;

use glam::{Mat4, Vec3};

use super::{ObjectId, Objects, Transform};
use crate::{Error, ErrorKind, Result};

#[derive(Default)]
pub(super) struct ObjectNode {
    /// `None` while the place is free.
    pub id: Option<ObjectId>,
    pub name: String,
    pub role: NodeRole,
    pub local: Transform,
    pub world: Mat4,
    /// `world` is out of date, here and below.
    moved: bool,
    switched_on: bool,
    /// Its mesh world keeps it inactive, because a proxy is drawn in its place.
    pub withheld: bool,
    /// It and all above it are switched on, and none is withheld.
    pub active: bool,
    /// It is being destroyed at the end of this frame.
    pub dying: bool,
    /// It has been passed to [`Objects::destroy`].
    pub doomed: bool,
    /// It is a model's node that an animator has taken from its rest.
    pub is_posed: bool,
    pub watch: Watch,
    links: Links,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum NodeRole {
    #[default]
    Plain,
    /// An object of a scene or of a mesh world.
    SceneObject,
    ModelNode,
    /// A model's node that is listed in `changed_model_nodes`.
    ChangedModelNode,
}

/// Whether a mesh world is to hear of an object's changes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "mesh-world"), allow(dead_code))]
pub(super) enum Watch {
    #[default]
    Unwatched,
    Quiet,
    /// It is listed in `touched`.
    Touched,
}

#[derive(Clone, Copy, Default)]
struct Links {
    parent: Option<u32>,
    first_child: Option<u32>,
    last_child: Option<u32>,
    previous: Option<u32>,
    next: Option<u32>,
}

impl ObjectNode {
    /// Gives the place to a new object. The name keeps its allocation.
    pub fn occupy(&mut self, id: ObjectId, name: &str, local: Transform) {
        name.clone_into(&mut self.name);
        *self = Self {
            id: Some(id),
            name: std::mem::take(&mut self.name),
            local,
            world: local.matrix(),
            switched_on: true,
            active: true,
            ..Self::default()
        };
    }
}

/// The hierarchy.
impl Objects {
    /// The object's parent.
    pub fn parent(&self, id: ObjectId) -> Option<ObjectId> {
        self.at(self.node(id)?.links.parent?).id
    }

    /// The object's children, in the order in which they were given to it.
    pub fn children(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        let first = self.node(id).and_then(|node| node.links.first_child);
        let children = successors(first, |&child| self.at(child).links.next);
        children.filter_map(|child| self.at(child).id)
    }

    /// The object and all below it, each before its children.
    pub fn subtree(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        let root = self.contains(id).then_some(id.id());
        let subtree = successors(root, move |&index| self.next_below(id.id(), index));
        subtree.filter_map(|index| self.at(index).id)
    }

    /// Moves an object under `parent`, or to the top. It keeps its local transform.
    ///
    /// Fails, changing nothing, if either is destroyed or the object would be its own ancestor.
    pub fn set_parent(&mut self, id: ObjectId, parent: Option<ObjectId>) -> Result<()> {
        if !self.contains(id) || parent.is_some_and(|parent| !self.contains(parent)) {
            let message = "cannot set a parent: one of the two objects has been destroyed";
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let (index, parent) = (id.id(), parent.map(ObjectId::id));
        if let Some(parent) = parent {
            // A leaf is nobody's ancestor. Not climbing for one keeps the building of a deep chain
            // linear.
            let is_leaf = self.at(index).links.first_child.is_none();
            if parent == index || !is_leaf && self.ancestors(parent).any(|above| above == index) {
                let (name, parent) = (&self.at(index).name, &self.at(parent).name);
                let message = format!("`{name}` under `{parent}` would be its own ancestor");
                return Err(Error::new(ErrorKind::Cycle, message));
            }
        }
        self.link(index, parent);
        Ok(())
    }

    /// The object's transform relative to its parent.
    pub fn transform(&self, id: ObjectId) -> Option<&Transform> {
        Some(&self.node(id)?.local)
    }

    /// The same, to be changed. The object and all below it then count as moved.
    pub fn transform_mut(&mut self, id: ObjectId) -> Option<&mut Transform> {
        self.node(id)?;
        self.mark_moved(id.id());
        self.mark_model_node_changed(id);
        Some(&mut self.at_mut(id.id()).local)
    }

    /// Replaces the object's transform relative to its parent.
    pub fn set_transform(&mut self, id: ObjectId, transform: Transform) {
        if let Some(local) = self.transform_mut(id) {
            *local = transform;
        }
    }

    /// The matrix from the object's space to the world's. It is never out of date: between a move and
    /// the next update it is computed from the object's ancestors.
    pub fn world_transform(&self, id: ObjectId) -> Option<Mat4> {
        let node = self.node(id)?;
        if self.moved.is_empty() || self.topmost_moved(id.id()).is_none() {
            return Some(node.world);
        }
        let locals = self.ancestors(id.id()).map(|above| self.at(above).local.matrix());
        locals.reduce(|below, local| local * below)
    }

    /// Where the object's origin is in the world.
    pub fn world_position(&self, id: ObjectId) -> Option<Vec3> {
        Some(self.world_transform(id)?.w_axis.truncate())
    }

    /// Whether the object and all above it are switched on.
    pub fn is_active(&self, id: ObjectId) -> bool {
        self.node(id).is_some_and(|node| node.active)
    }

    /// The object's own flag, whatever those above it.
    pub fn is_switched_on(&self, id: ObjectId) -> bool {
        self.node(id).is_some_and(|node| node.switched_on)
    }

    /// Switches an object on or off. Off, it and all below it are neither updated nor drawn.
    pub fn set_active(&mut self, id: ObjectId, active: bool) {
        if let Some(node) = self.node_mut(id)
            && std::mem::replace(&mut node.switched_on, active) != active
        {
            self.touch(id.id());
            self.mark_model_node_changed(id);
            self.propagate_active(id.id());
        }
    }

    /// Recomputes the world matrices of the subtrees that have moved, parents first.
    /// [`Objects::update`] ends with this.
    pub fn update_transforms(&mut self) {
        // In the order of moving, a spawned tree is met at its root and the rest is then skipped.
        for number in 0..self.moved.len() {
            let index = self.moved[number];
            if !self.at(index).moved {
                continue;
            }
            let root = self.topmost_moved(index).unwrap_or(index);
            let mut next = Some(root);
            while let Some(index) = next {
                let parent = self.at(index).links.parent.map(|parent| self.at(parent).world);
                let node = self.at_mut(index);
                let local = node.local.matrix();
                let world = parent.map_or(local, |parent| parent * local);
                node.moved = false;
                if std::mem::replace(&mut node.world, world) != world {
                    self.touch(index);
                }
                self.recomputed += 1;
                next = self.next_below(root, index);
            }
        }
        self.moved.clear();
        self.update_poses();
    }

    /// Moves a node, which must not be above `parent`, to the end of that one's children.
    pub(super) fn link(&mut self, index: u32, parent: Option<u32>) {
        self.unlink(index);
        if let Some(parent) = parent {
            let last = self.at_mut(parent).links.last_child.replace(index);
            match last {
                Some(last) => self.at_mut(last).links.next = Some(index),
                None => self.at_mut(parent).links.first_child = Some(index),
            }
            let links = &mut self.at_mut(index).links;
            (links.parent, links.previous) = (Some(parent), last);
        }
        self.touch(index);
        self.mark_moved(index);
        self.propagate_active(index);
    }

    /// Frees an object's place. Its children must go too.
    pub(super) fn free(&mut self, id: ObjectId) {
        let index = id.id();
        if std::mem::take(&mut self.at_mut(index).watch) != Watch::Unwatched {
            self.freed.push(id);
        }
        self.touch(index);
        self.unlink(index);
        while let Some(child) = self.at(index).links.first_child {
            self.unlink(child);
        }
        let node = self.at_mut(index);
        (node.id, node.moved) = (None, false);
        self.recycle_node_table(id);
        let _ = self.ecs.despawn(id);
    }

    /// Whether an object has been destroyed, or is about to be, by itself or with one above it.
    pub(super) fn is_gone(&self, id: ObjectId) -> bool {
        let is_doomed = || self.ancestors(id.id()).any(|above| self.at(above).doomed);
        !self.contains(id) || !self.to_destroy.is_empty() && is_doomed()
    }

    pub(super) fn first_child(&self, id: ObjectId) -> Option<ObjectId> {
        self.children(id).next()
    }

    pub(super) fn next_sibling(&self, id: ObjectId) -> Option<ObjectId> {
        self.at(self.node(id)?.links.next?).id
    }

    pub(super) fn next_in_subtree(&self, root: ObjectId, id: ObjectId) -> Option<ObjectId> {
        self.at(self.next_below(root.id(), id.id())?).id
    }

    fn unlink(&mut self, index: u32) {
        let links = &mut self.at_mut(index).links;
        let (previous, next) = (links.previous.take(), links.next.take());
        let Some(parent) = links.parent.take() else {
            return;
        };
        match previous {
            Some(previous) => self.at_mut(previous).links.next = next,
            None => self.at_mut(parent).links.first_child = next,
        }
        match next {
            Some(next) => self.at_mut(next).links.previous = previous,
            None => self.at_mut(parent).links.last_child = previous,
        }
    }

    fn mark_moved(&mut self, index: u32) {
        if !std::mem::replace(&mut self.at_mut(index).moved, true) {
            self.moved.push(index);
        }
    }

    pub(super) fn mark_model_node_changed(&mut self, id: ObjectId) {
        let role = &mut self.at_mut(id.id()).role;
        if *role == NodeRole::ModelNode {
            *role = NodeRole::ChangedModelNode;
            self.changed_model_nodes.push(id);
        }
    }

    pub(super) fn propagate_active(&mut self, root: u32) {
        let mut next = Some(root);
        while let Some(index) = next {
            let parent = self.at(index).links.parent;
            let inherited = parent.is_none_or(|parent| self.at(parent).active);
            let node = self.at_mut(index);
            let active = inherited && node.switched_on && !node.withheld;
            if std::mem::replace(&mut node.active, active) != active {
                self.touch(index);
            } else if index == root {
                return;
            }
            next = self.next_below(root, index);
        }
    }

    /// The node itself, then its parent, and so on.
    fn ancestors(&self, index: u32) -> impl Iterator<Item = u32> {
        successors(Some(index), |&index| self.at(index).links.parent)
    }

    fn topmost_moved(&self, index: u32) -> Option<u32> {
        self.ancestors(index).filter(|&above| self.at(above).moved).last()
    }

    /// The node after `index` in a walk of `root`'s subtree, parents first.
    fn next_below(&self, root: u32, index: u32) -> Option<u32> {
        self.at(index).links.first_child.or_else(|| {
            let mut climb = self.ancestors(index).take_while(|&above| above != root);
            climb.find_map(|above| self.at(above).links.next)
        })
    }

    fn at(&self, index: u32) -> &ObjectNode {
        &self.nodes[index as usize]
    }

    fn at_mut(&mut self, index: u32) -> &mut ObjectNode {
        &mut self.nodes[index as usize]
    }
}
