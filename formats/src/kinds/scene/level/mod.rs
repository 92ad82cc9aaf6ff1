//! Takes a model apart into the objects of a scene, and the distinct pieces that they show.
//!
//! | Module | Holds |
//! |---|---|
//! | `grouping` | which nodes must stay together in one piece |
//! | `catalog` | finding the pieces that are equal, and naming them |

mod catalog;
mod grouping;

use self::{catalog::Catalog, grouping::NodeGroup};
use super::{LastingId, Object};
use crate::{
    Aabb, AssetId, Trs,
    model::{Frame, Model, NodeKeys, Part, Piece, PieceCutter},
};

/// A model's default scene as objects.
///
/// Each node is an object, except that a piece keeps what cannot be torn from it: its colliders, its
/// levels of detail, its skeleton, and all that lies below a node which a clip moves. A mesh with
/// instances is an object with an unnamed child for each.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// Parents come first. Only one whose [`NodeKeys`] name a model or a scene has either.
    pub objects: Vec<Object>,
    /// For each object, the piece that it shows: an index into `pieces`.
    pub shown: Vec<Option<u32>>,
    /// For each object, the node that it was made from.
    pub nodes: Vec<u32>,
    /// No two are equal.
    pub pieces: Vec<LevelPiece>,
}

/// A piece that one or more objects of a [`Level`] show.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LevelPiece {
    /// Unique in its level. It follows from the piece's meshes and materials, so it stays when objects
    /// are moved, added or removed.
    pub name: String,
    /// The model.
    pub piece: Piece,
    /// Whether its objects have their node's whole transform. A piece that is animated or skinned keeps
    /// its turn and scale, and its object has only the position.
    pub is_rigid: bool,
    /// The material that a node's key has put in place of its own.
    pub material: Option<AssetId>,
}

/// What a node hands down to those below it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    /// The nearest object at or above it that has its node's transform, with that node.
    holder: Option<(u32, u32)>,
    tint: Option<[f32; 4]>,
    material: Option<AssetId>,
    /// About how much it is enlarged in the model.
    scale: f32,
}

struct LevelBuilder<'a> {
    model: &'a Model,
    shapes: &'a [u64],
    cutter: PieceCutter<'a>,
    catalog: Catalog<'a>,
    level: Level,
}

impl Level {
    /// Takes a valid model apart.
    ///
    /// `shapes` has a number for each node that is equal where the nodes' collision shapes are, and 0
    /// where there are none; it may be empty. `mesh_bounds` gives the box around a mesh.
    pub fn of(model: &Model, shapes: &[u64], mut mesh_bounds: impl FnMut(AssetId) -> Aabb) -> Self {
        let cutter = PieceCutter::new(model);
        let mut groups = grouping::groups(model, &cutter, shapes).into_iter().peekable();
        let catalog = Catalog::new(shapes);
        let mut builder = LevelBuilder { model, shapes, cutter, catalog, level: Self::default() };
        let top = Inherited { scale: 1.0, ..Inherited::default() };
        let mut handed_down = vec![top; model.nodes.len()];
        for (index, node) in model.scene_nodes(0) {
            let above = node.parent.map_or(top, |parent| handed_down[parent as usize]);
            let keys = node.keys.as_deref();
            let mut own = Inherited {
                holder: above.holder,
                tint: keys.and_then(|keys| keys.tint).or(above.tint),
                material: keys.and_then(|keys| keys.material).or(above.material),
                scale: above.scale * catalog::largest_scale(&node.transform),
            };
            if let Some(group) = groups.next_if(|group| group.anchor as usize == index) {
                let object = builder.add(&group, above, own);
                own.holder = group.is_rigid.then_some((object, group.anchor)).or(above.holder);
            }
            handed_down[index] = own;
        }
        let mut level = builder.level;
        drop_repeated_ids(&mut level.objects);
        level.pieces = builder.catalog.finish();
        level.pieces.iter_mut().for_each(|named| named.piece.model.measure(&mut mesh_bounds));
        level
    }
}

/// Blender's FBX exporter calls an object of a collection's instance `INSTANCE|OBJECT|Dupli|NUMBER`.
fn authored_name(name: &str) -> &str {
    let front = name.rsplit_once("|Dupli|").map(|(front, _)| front);
    front.and_then(|front| front.rsplit('|').next()).unwrap_or(name)
}

/// Copying an object copies its `id`. The original keeps that, which is the one whose name sorts before
/// all the others'. The rest are known by their names.
fn drop_repeated_ids(objects: &mut [Object]) {
    let holders =
        objects.iter().enumerate().filter_map(|(at, one)| Some((one.id?, one.name.clone(), at)));
    let mut holders: Vec<_> = holders.collect();
    holders.sort_unstable();
    for run in holders.chunk_by(|a, b| a.0 == b.0) {
        let has_original = run.get(1).is_none_or(|second| second.1 != run[0].1);
        run[usize::from(has_original)..].iter().for_each(|&(.., at)| objects[at].id = None);
    }
}

impl LevelBuilder<'_> {
    /// Adds the object for a group of nodes, and returns its index.
    fn add(&mut self, group: &NodeGroup, above: Inherited, own: Inherited) -> u32 {
        let model = self.model;
        let node = &model.nodes[group.anchor as usize];
        let mut object = self.object(group, above);
        let is_placeholder = object.model.is_some() || object.scene.is_some();
        let scale = if group.is_rigid { own.scale } else { above.scale };
        let mut piece = (!is_placeholder && self.has_content(group))
            .then(|| self.cut(group, scale, own.material));
        object.tint = own.tint.filter(|_| piece.is_some() || object.model.is_some());

        // Each instance is an object, so that it is streamed and culled on its own.
        let is_alone = group.is_rigid && group.members.len() == 1 && !self.has_shape(group.anchor);
        let shown = piece.as_mut().and_then(|named| named.piece.model.nodes[0].mesh.as_mut());
        let copies = shown.filter(|shown| is_alone && shown.instances.len() > 1);
        let copies = copies.map(|shown| std::mem::take(&mut shown.instances)).unwrap_or_default();

        let shown = piece.map(|piece| self.catalog.add(piece, &node.name, scale));
        let tint = object.tint.take_if(|_| !copies.is_empty());
        let index = self.push(object, shown.filter(|_| copies.is_empty()), group.anchor);
        for transform in copies {
            let copy = Object { parent: Some(index), transform, tint, ..Object::default() };
            self.push(copy, shown, group.anchor);
        }
        index
    }

    fn object(&self, group: &NodeGroup, above: Inherited) -> Object {
        let node = &self.model.nodes[group.anchor as usize];
        let no_keys = NodeKeys::default();
        let keys = node.keys.as_deref().unwrap_or(&no_keys);
        let mut object = Object::new(authored_name(&node.name), node.transform);
        if group.is_rigid {
            (object.light, object.camera) = (node.light, node.camera);
        } else if keys.model.is_none() && keys.scene.is_none() {
            // The piece has the rest. A placeholder has no piece.
            object.transform = Trs { translation: node.transform.translation, ..Trs::IDENTITY };
        }
        // A parent that went into a piece is no object, so its transform goes into this one.
        let (parent, holder) = above.holder.unzip();
        let skipped = self.cutter.steps(None, holder, node.parent).into_iter().rev();
        object.transform = skipped.fold(object.transform, |inner, outer| outer.join(inner));
        object.parent = parent;

        // Artists hide colliders to see past them, without meaning them to be switched off.
        let is_hidden_above = holder.is_some_and(|holder| self.model.nodes[holder as usize].hidden);
        object.inactive = keys.inactive || (node.hidden && !is_hidden_above && !keys.is_collider);
        object.components.clone_from(&node.components);
        object.id = keys.id.as_deref().map(LastingId::named);
        (object.is_static, object.model, object.scene) = (keys.is_static, keys.model, keys.scene);
        object.clip = keys.clip.clone().filter(|_| object.scene.is_none());
        object
    }

    fn has_shape(&self, node: u32) -> bool {
        self.shapes.get(node as usize).is_some_and(|&shape| shape != 0)
    }

    fn has_content(&self, group: &NodeGroup) -> bool {
        group.members.len() > 1
            || !group.is_rigid
            || self.model.nodes[group.anchor as usize].mesh.is_some()
            || self.has_shape(group.anchor)
    }

    /// The group's piece, without what its object has. That object is enlarged by `scale`.
    fn cut(&self, group: &NodeGroup, scale: f32, material: Option<AssetId>) -> LevelPiece {
        let node = &self.model.nodes[group.anchor as usize];
        let frame = if group.is_rigid {
            Frame::Anchor(group.anchor)
        } else {
            Frame::Shifted { base: node.parent, origin: node.transform.translation }
        };
        let mut piece = self.cutter.cut(&group.members, frame, node.hidden);
        for (node, &source) in piece.model.nodes.iter_mut().zip(&piece.sources) {
            if source == Some(group.anchor) {
                (node.components, node.extras) = Default::default();
                if group.is_rigid {
                    (node.name, node.light, node.camera) = Default::default();
                }
            }
            // The renderer multiplies these by the object's scale.
            if let Some(lod) = node.lod.as_mut().filter(|_| scale.is_normal()) {
                (lod.near, lod.far) = (lod.near / scale, lod.far / scale);
            }
        }
        if let Some(material) = material {
            piece.model.replace_materials(Part::new("", material));
        }
        LevelPiece { name: String::new(), piece, is_rigid: group.is_rigid, material }
    }

    fn push(&mut self, object: Object, shown: Option<u32>, node: u32) -> u32 {
        self.level.objects.push(object);
        self.level.shown.push(shown);
        self.level.nodes.push(node);
        self.level.objects.len() as u32 - 1
    }
}
