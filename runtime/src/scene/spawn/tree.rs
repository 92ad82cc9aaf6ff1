//! The objects of one file: a scene's own, or a model's nodes.

use lodestone_formats::{
    AssetId,
    model::Node,
    scene::{LastingId, Object},
};

use super::{authored::Authored, matching::match_objects};
use crate::{
    Model, Scene,
    kinds::{Contents, authored_tint},
    scene::{ModelNode, ObjectId, Objects, SceneInstance, Transform, hierarchy::NodeRole},
};

/// One version of a file. Parents come before their children.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    /// The asset that errors name.
    file: &'a str,
    entries: Entries<'a>,
}

#[derive(Clone, Copy)]
enum Entries<'a> {
    Objects(&'a [Object], &'a [Contents]),
    /// The model, of which only the default scene is spawned.
    Nodes(&'a Model),
}

impl<'a> Tree<'a> {
    pub const EMPTY: Self = Self { file: "", entries: Entries::Objects(&[], &[]) };

    pub fn of_scene(file: &'a str, scene: &'a Scene) -> Self {
        Self { file, entries: Entries::Objects(&scene.descriptor().objects, scene.contents()) }
    }

    pub fn of_model(file: &'a str, model: &'a Model) -> Self {
        Self { file, entries: Entries::Nodes(model) }
    }

    pub fn len(self) -> usize {
        match self.entries {
            Entries::Objects(objects, _) => objects.len(),
            Entries::Nodes(model) => model.descriptor().nodes.len(),
        }
    }

    pub fn name(self, index: usize) -> &'a str {
        self.either(index, |object| object.name.as_str(), |node| node.name.as_str())
    }

    pub fn parent(self, index: usize) -> Option<usize> {
        self.either(index, |object| object.parent, |node| node.parent).map(|parent| parent as usize)
    }

    /// What its `id` key gives.
    pub fn id(self, index: usize) -> Option<LastingId> {
        let of_node = |node: &Node| node.keys.as_ref()?.id.as_deref().map(LastingId::named);
        self.either(index, |object| object.id, of_node)
    }

    /// Its model and its nested scene, or a node's mesh.
    pub fn shown(self, index: usize) -> [Option<AssetId>; 2] {
        match self.entries {
            Entries::Objects(objects, _) => [objects[index].model, objects[index].scene],
            Entries::Nodes(model) => {
                let shown = model.descriptor().nodes[index].mesh.as_ref();
                [shown.map(|shown| model.descriptor().meshes[shown.mesh as usize].asset), None]
            }
        }
    }

    pub fn object(self, index: usize) -> Authored<'a> {
        let file = Some(self.file);
        match self.entries {
            Entries::Objects(objects, contents) => {
                let (object, contents) = (&objects[index], &contents[index]);
                Authored {
                    file,
                    name: &object.name,
                    transform: object.transform.into(),
                    active: !object.inactive,
                    model: contents.model.as_ref(),
                    tint: authored_tint(object),
                    clip: contents.clip.as_deref(),
                    light: object.light,
                    camera: object.camera,
                    components: &object.components,
                }
            }
            Entries::Nodes(model) => {
                let node = &model.descriptor().nodes[index];
                Authored {
                    file,
                    active: !node.hidden,
                    light: node.light,
                    camera: node.camera,
                    components: &node.components,
                    ..Authored::blank(&node.name, node.transform.into())
                }
            }
        }
    }

    fn either<T>(
        self,
        index: usize,
        of_object: impl FnOnce(&'a Object) -> T,
        of_node: impl FnOnce(&'a Node) -> T,
    ) -> T {
        match self.entries {
            Entries::Objects(objects, _) => of_object(&objects[index]),
            Entries::Nodes(model) => of_node(&model.descriptor().nodes[index]),
        }
    }

    /// A table with an entry for each object, in which those that are spawned at the top have `root`.
    fn start_table(self, root: ObjectId, table: &mut Vec<Option<ObjectId>>) {
        table.clear();
        match self.entries {
            Entries::Objects(objects, _) => {
                table.extend(objects.iter().map(|object| object.parent.is_none().then_some(root)));
            }
            Entries::Nodes(model) => {
                table.resize(self.len(), None);
                let roots = model.descriptor().scenes[0].roots.iter();
                roots.for_each(|&index| table[index as usize] = Some(root));
            }
        }
    }
}

impl Objects {
    /// Takes the objects below `root` from one version of a file to the next, which for a first spawn is
    /// from [`Tree::EMPTY`].
    ///
    /// `old_ids` and `ids` have an entry for each object of a version. One that the game has destroyed
    /// keeps its dead id, so that it stays gone. One that has had no parent to be spawned under has none.
    pub(super) fn revise_tree(
        &mut self,
        root: ObjectId,
        (old, old_ids): (Tree<'_>, &[Option<ObjectId>]),
        new: Tree<'_>,
        ids: &mut Vec<Option<ObjectId>>,
    ) {
        let is_first = old_ids.is_empty();
        let matches = if is_first { Vec::new() } else { match_objects(old, new) };
        let mut removed = old_ids.to_vec();
        // An entry at the top holds its parent until its own turn comes.
        new.start_table(root, ids);
        for index in 0..new.len() {
            let parent = ids[new.parent(index).unwrap_or(index)];
            let parent = parent.filter(|&parent| is_first || !self.is_gone(parent));
            let after = new.object(index);
            let earlier = matches.get(index).copied().flatten();
            let Some((earlier, id)) = earlier.and_then(|at| Some((at, old_ids[at]?))) else {
                ids[index] = parent.map(|parent| self.spawn_entry(root, parent, new, index));
                continue;
            };
            if !self.is_gone(id) {
                let mut before = old.object(earlier);
                let old_parent = old.parent(earlier).map_or(Some(root), |parent| old_ids[parent]);
                if old_parent.is_none() || self.parent(id) != old_parent {
                    // The game has put it elsewhere, where the author's transform means nothing.
                    before.transform = after.transform;
                } else if parent.is_none() {
                    ids[index] = None;
                    continue;
                } else if parent != old_parent {
                    self.reattach(id, parent, after.transform);
                }
                self.revise(id, &before, &after);
            }
            (ids[index], removed[earlier]) = (Some(id), None);
        }
        self.remove_authored(removed.into_iter().flatten().collect(), root);
    }

    fn spawn_entry(
        &mut self,
        root: ObjectId,
        parent: ObjectId,
        tree: Tree<'_>,
        index: usize,
    ) -> ObjectId {
        let new = tree.object(index);
        if let Entries::Nodes(_) = tree.entries {
            return self.spawn_authored(Some(parent), &new, (ModelNode { instance: root, index },));
        }
        let id = self.spawn_authored(Some(parent), &new, ());
        self.nodes[id.id() as usize].role = NodeRole::SceneObject;
        id
    }

    /// Destroys objects that their file no longer has, with all that they nest, wherever it now is.
    fn remove_authored(&mut self, mut removed: Vec<ObjectId>, root: ObjectId) {
        let mut number = 0;
        while let Some(&id) = removed.get(number) {
            number += 1;
            removed.extend(self.nested_objects(id));
        }
        removed.retain(|&id| !self.is_gone(id));
        removed.iter().for_each(|&id| self.destroy(id));
        removed.iter().for_each(|&id| self.set_down_riders(id, Some(root)));
    }

    /// Takes the objects of scenes that the game has put below `id` to `onto`, leaving them where they
    /// are in the world, so that they are not destroyed with it.
    pub(in crate::scene) fn set_down_riders(&mut self, id: ObjectId, onto: Option<ObjectId>) {
        let mut below: Vec<_> = self.children(id).collect();
        while let Some(child) = below.pop() {
            let node = &self.nodes[child.id() as usize];
            // A scene that the game has spawned there is an attachment like any other.
            if node.doomed || self.ecs.satisfies::<&SceneInstance>(child) {
                continue;
            }
            if node.role != NodeRole::SceneObject {
                below.extend(self.children(child));
            } else if let Some(world) = self.world_transform(child) {
                let outer = onto.and_then(|onto| self.world_transform(onto));
                let local = outer.map_or(world, |outer| outer.inverse() * world);
                self.reattach(child, onto, Transform::from_matrix(local));
            }
        }
    }
}
