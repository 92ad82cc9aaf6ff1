//! Models: a tree of nodes that place meshes, lights and cameras.
//!
//! A *derived* model shares another's meshes, materials and clips: it is a [`Piece`] of it, or has another
//! material, or casts no shadows. The cook and the runtime derive models with the same functions.

// rkyv makes a public helper for each enum, and leaves its named fields undocumented.
#![allow(missing_docs)]

mod derive;
mod details;
mod piece;
mod properties;

use rkyv::{Archive, Deserialize, Serialize};

pub use self::{
    derive::NodeLookup,
    piece::{Piece, PieceCutter},
    properties::{Component, NodeKeys, ObjectClip},
};
pub(crate) use self::{piece::Frame, properties::are_finite};
use crate::{
    Aabb, AssetId, Blob, BlobWriter, Descriptor, FormatError, Kind, Trs, error::ensure,
    kinds::space::finite,
};

/// The most morph weights that a model's nodes have between them.
pub const MAX_MORPH_WEIGHTS: usize = 1 << 26;

/// A model's descriptor; it has no payload. Get one with [`Model::from_blob`].
///
/// Its meshes, materials, clips and collision mesh are needed dependencies, and the assets that its
/// nodes' components name are needed or streamed. Some fields are stored in a section, which
/// [`Model::from_blob`] reads and [`Blob::deserialize`] does not.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// The nodes of all scenes. A parent comes before its children.
    pub nodes: Vec<Node>,
    /// The scenes, the default one first. There is at least one.
    pub scenes: Vec<ModelScene>,
    /// The meshes that nodes show.
    pub meshes: Vec<Part>,
    /// The materials that nodes use.
    pub materials: Vec<Part>,
    /// The animation clips that came with the model.
    pub clips: Vec<Part>,
    /// The skins that nodes use.
    pub skins: Vec<Skin>,
    /// The default scene's colliders, if its author made any or a rule asked for them.
    pub collision: Option<AssetId>,
    /// The box around the default scene in its rest pose.
    pub bounds: Aabb,
    /// The source's custom data as JSON, or nothing.
    pub extras: String,
    /// Whether a rule says that nothing collides with it. Any other model without `collision` collides
    /// as it is drawn.
    #[rkyv(with = rkyv::with::Skip)]
    pub never_collides: bool,
    /// For each clip, the nodes that it moves. Empty if that is not known.
    #[rkyv(with = rkyv::with::Skip)]
    pub clip_nodes: Vec<Vec<u32>>,
    /// For each mesh, the one that stands for all with its content. Empty if no two are equal.
    #[rkyv(with = rkyv::with::Skip)]
    pub equal_meshes: Vec<u32>,
    /// In a piece, each node's number in the clips and its number here, sorted.
    #[rkyv(with = rkyv::with::Skip)]
    clip_targets: Option<Vec<(u32, u32)>>,
}

impl Descriptor for Model {
    const KIND: Kind = Kind::MODEL;
    const VERSION: u32 = 1;
}

/// Another asset that a model uses.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// What the author called it, such as `Walk`. It may be empty.
    pub name: String,
    /// The asset.
    pub asset: AssetId,
    /// The source's custom data as JSON, or nothing.
    pub extras: String,
}

impl Part {
    /// A part with no custom data.
    pub fn new(name: impl Into<String>, asset: AssetId) -> Self {
        Self { name: name.into(), asset, extras: String::new() }
    }
}

/// A set of node trees that are shown together.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelScene {
    /// What the author called it.
    pub name: String,
    /// Nodes that have no parent.
    pub roots: Vec<u32>,
    /// The source's custom data as JSON, or nothing.
    pub extras: String,
}

impl ModelScene {
    /// An unnamed scene of the trees under `roots`.
    pub fn new(roots: Vec<u32>) -> Self {
        Self { roots, ..Self::default() }
    }
}

/// A place in a model: a bone, an empty, or something that is shown.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// What the author called it. It may be empty or repeat.
    pub name: String,
    /// An earlier node.
    pub parent: Option<u32>,
    /// The rest pose, relative to the parent.
    pub transform: Trs,
    /// Whether the author hid this node or one above it. A hidden node is not drawn.
    pub hidden: bool,
    /// The level of an artist's LOD group that this node is, or lies under.
    pub lod: Option<GroupLevel>,
    /// A mesh that it shows.
    pub mesh: Option<NodeMesh>,
    /// A light that shines along its −Z.
    pub light: Option<Light>,
    /// A camera that looks along its −Z, with +Y up.
    pub camera: Option<Camera>,
    /// The source's custom data as JSON, or nothing.
    pub extras: String,
    /// The game's own data, made of the custom data, in the order of names.
    #[rkyv(with = rkyv::with::Skip)]
    pub components: Vec<Component>,
    /// What it says of its object in a level.
    #[rkyv(with = rkyv::with::Skip)]
    pub keys: Option<Box<NodeKeys>>,
}

impl Node {
    /// A node that shows nothing.
    pub fn new(name: impl Into<String>, parent: Option<u32>, transform: Trs) -> Self {
        Self { name: name.into(), parent, transform, ..Self::default() }
    }
}

/// A mesh as one node shows it.
///
/// Where the final matrix has a negative determinant, front faces wind clockwise and the bitangent's
/// sign flips.
///
/// In a blob, empty `weights` or `target_names` stand for those of the last node before it that shows the
/// same mesh. [`Model::from_blob`] fills them in.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeMesh {
    /// An index into [`Model::meshes`].
    pub mesh: u32,
    /// For each submesh, an index into [`Model::materials`].
    pub materials: Vec<u32>,
    /// An index into [`Model::skins`]. The joints alone place a skinned mesh: the node's own
    /// transform does not apply.
    pub skin: Option<u32>,
    /// The rest weight of each morph target.
    pub weights: Vec<f32>,
    /// The name of each morph target.
    pub target_names: Vec<String>,
    /// If there are any, the mesh is drawn once at each, relative to the node.
    pub instances: Vec<Trs>,
    /// Whether light passes through it. It still receives shadows.
    #[rkyv(with = rkyv::with::Skip)]
    pub no_shadows: bool,
}

impl NodeMesh {
    /// Shows `mesh` once, with no skin and no morph targets.
    pub fn new(mesh: u32, materials: Vec<u32>) -> Self {
        Self { mesh, materials, ..Self::default() }
    }
}

/// One level of an LOD group that an artist made.
///
/// It is shown while the camera's distance to the group's origin, divided by the scale at which the
/// model is placed, lies in `near..far`.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct GroupLevel {
    /// The node whose origin is the group's. It may be any node, and no two groups share one.
    pub group: u32,
    /// 0 is the finest.
    pub level: u32,
    /// In metres; 0 for the first level.
    pub near: f32,
    /// In metres; infinite for the last level.
    pub far: f32,
}

/// The joints that a mesh's joint numbers stand for.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Skin {
    /// Each joint's node.
    pub joints: Vec<u32>,
    /// For each joint, the column-major matrix from the mesh's space to the joint's. A joint matrix is
    /// its node's matrix in the model times this.
    pub inverse_binds: Vec<[[f32; 4]; 4]>,
}

/// A punctual light, in glTF's units.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Light {
    /// Where it shines.
    pub shape: LightShape,
    /// Linear.
    pub color: [f32; 3],
    /// Lux for a directional light, otherwise candela.
    pub intensity: f32,
    /// The distance in metres at which it has faded out, if there is one.
    pub range: Option<f32>,
    /// Whether it casts shadows, if its author has said so; see [`Light::casts_shadows`].
    #[rkyv(with = rkyv::with::Skip)]
    pub shadows: Option<bool>,
}

impl Light {
    /// A light with no limit to its range.
    pub fn new(shape: LightShape, color: [f32; 3], intensity: f32) -> Self {
        Self { shape, color, intensity, range: None, shadows: None }
    }

    /// Whether it is meant to cast shadows. By default only a directional light is.
    pub fn casts_shadows(&self) -> bool {
        self.shadows.unwrap_or(self.shape == LightShape::Directional)
    }
}

/// Where a light shines.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LightShape {
    /// In one direction, from infinitely far.
    Directional,
    /// In every direction.
    Point,
    /// In a cone.
    Spot {
        /// Radians from the axis at which it starts to fade.
        inner: f32,
        /// Radians from the axis at which it is gone.
        outer: f32,
    },
}

/// A camera's projection.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Camera {
    /// Things shrink with distance.
    Perspective {
        /// The vertical field of view in radians.
        fov_y: f32,
        /// Width over height, if the author fixed it.
        aspect: Option<f32>,
        /// The near plane in metres.
        near: f32,
        /// The far plane in metres, if there is one.
        far: Option<f32>,
    },
    /// Things keep their size at any distance.
    Orthographic {
        /// Half the view's width and height in metres.
        half_size: [f32; 2],
        /// The near plane in metres.
        near: f32,
        /// The far plane in metres.
        far: f32,
    },
}

impl Model {
    /// The descriptor of a blob, checked: every index in it is in range, parents come first and
    /// transforms are finite.
    ///
    /// A mesh is a blob of its own, so the counts of its submeshes, joints and morph targets may still
    /// differ from a node's. Pair them with `zip`.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let mut model = blob.deserialize()?;
        model.fill_in_morphs()?;
        details::complete(&mut model, blob)?;
        let node = |index: &u32| model.nodes.get(*index as usize);
        ensure(!model.scenes.is_empty(), "a model has no scene")?;
        ensure(model.bounds.is_finite(), "a model's bounds are not finite")?;
        for root in model.scenes.iter().flat_map(|scene| &scene.roots) {
            let is_root = node(root).is_some_and(|node| node.parent.is_none());
            ensure(is_root, "a scene's root is invalid")?;
        }
        for skin in &model.skins {
            ensure(
                skin.joints.iter().all(|joint| node(joint).is_some())
                    && skin.joints.len() == skin.inverse_binds.len()
                    && finite(skin.inverse_binds.as_flattened().as_flattened()),
                "a skin is invalid",
            )?;
        }
        for (index, node) in (0..).zip(&model.nodes) {
            ensure(
                node.parent.is_none_or(|parent| parent < index)
                    && node.lod.is_none_or(|lod| (lod.group as usize) < model.nodes.len())
                    && node.transform.is_finite()
                    && node.mesh.as_ref().is_none_or(|mesh| model.is_valid_node_mesh(mesh)),
                "a node is invalid",
            )?;
        }
        Ok(model)
    }

    /// The whole blob, with its sections.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let mut writer = BlobWriter::new();
        details::add_section(self, &mut writer)?;
        writer.finish(self)
    }

    /// Whether any node has components.
    pub fn has_components(&self) -> bool {
        self.nodes.iter().any(|node| !node.components.is_empty())
    }

    /// The nodes of a scene with their indices, parents first. Scene 0 is the default.
    pub fn scene_nodes(&self, scene: usize) -> impl Iterator<Item = (usize, &Node)> {
        let mut inside = vec![false; self.nodes.len()];
        for &root in self.scenes.get(scene).map_or(&[][..], |scene| &scene.roots) {
            inside[root as usize] = true;
        }
        self.nodes.iter().enumerate().filter(move |&(index, node)| {
            if let Some(parent) = node.parent {
                inside[index] = inside[parent as usize];
            }
            inside[index]
        })
    }

    /// Gives a node with no morph weights or names those of the last node that shows the same mesh.
    /// The total is limited, because a small blob could otherwise ask for any amount of memory.
    fn fill_in_morphs(&mut self) -> Result<(), FormatError> {
        let mut last: Vec<Option<&NodeMesh>> = vec![None; self.meshes.len()];
        let mut total = 0;
        for shown in self.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
            let Some(last) = last.get_mut(shown.mesh as usize) else {
                continue;
            };
            if let Some(last) = last {
                total += last.weights.len().max(last.target_names.len());
                ensure(total <= MAX_MORPH_WEIGHTS, "a model has too many morph weights")?;
                if shown.weights.is_empty() {
                    shown.weights.clone_from(&last.weights);
                }
                if shown.target_names.is_empty() {
                    shown.target_names.clone_from(&last.target_names);
                }
            }
            *last = Some(shown);
        }
        Ok(())
    }

    fn is_valid_node_mesh(&self, shown: &NodeMesh) -> bool {
        let within = |index: u32, len: usize| (index as usize) < len;
        let mut materials = shown.materials.iter();
        within(shown.mesh, self.meshes.len())
            && materials.all(|&material| within(material, self.materials.len()))
            && shown.skin.is_none_or(|skin| within(skin, self.skins.len()))
            && finite(&shown.weights)
            && shown.target_names.len() == shown.weights.len()
            && shown.instances.iter().all(Trs::is_finite)
    }
}
