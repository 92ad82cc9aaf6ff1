//! Scenes: objects that place models, lights, cameras and other scenes, in an optional voxel world.
//!
//! A streamed scene keeps only the objects that must always be there. The others lie in [`Cell`]s, which
//! are the leaves of its [`CellTree`], and an [`IdPage`] says which cell has which [`LastingId`].

mod cell;
mod id_page;
mod lasting_id;
mod level;
mod look;
mod object;
mod tree;

use rkyv::{Archive, Deserialize, Serialize};

pub use self::{
    cell::{Cell, Prop},
    id_page::IdPage,
    lasting_id::LastingId,
    level::{Level, LevelPiece},
    look::{Fog, Look, Sky},
    object::Object,
    tree::{CellInfo, CellTree, NodeKey, ProxyInfo, TreeNode},
};
pub use crate::model::{Component, ObjectClip};
use crate::{AssetId, Blob, BlobWriter, Descriptor, FormatError, Kind, bake::SceneBake};

/// The most objects in a scene, those of its nested scenes included.
pub const MAX_OBJECTS: usize = 1 << 24;

/// A scene's descriptor; it has no payload. Get one with [`Scene::from_blob`].
///
/// Every asset that its objects name is a needed dependency, as is any that their component data names.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scene {
    /// The voxel world that it stands in.
    pub world: Option<AssetId>,
    /// The objects, in the author's order but with each parent before its children. In a streamed scene
    /// they are those that no cell has, with nested scenes flattened.
    pub objects: Vec<Object>,
    /// Set if the scene is streamed. It is stored in a section, which [`Scene::from_blob`] reads and
    /// [`Blob::deserialize`] does not.
    #[rkyv(with = rkyv::with::Skip)]
    pub cells: Option<CellTree>,
    /// Its own sky, sun, fog and exposure, from a section too. See [`Scene::look_with_nested`].
    #[rkyv(with = rkyv::with::Skip)]
    pub look: Look,
    /// Set if its light is baked, from a section too. Any bakes of the scenes that it nests then do not count,
    /// and `world` is a copy whose light was solved with the scene's meshes in it.
    #[rkyv(with = rkyv::with::Skip)]
    pub bake: Option<SceneBake>,
}

impl Descriptor for Scene {
    const KIND: Kind = Kind::SCENE;
    const VERSION: u32 = 1;
}

impl Scene {
    /// A scene of these objects. Each parent must come before its children.
    pub fn new(world: Option<AssetId>, objects: Vec<Object>) -> Self {
        Self { world, objects, ..Self::default() }
    }

    /// The descriptor of a blob, checked: parents come first, transforms are finite, and the nodes of
    /// [`Scene::cells`] form one tree.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let mut scene = blob.deserialize()?;
        object::complete(&mut scene.objects, blob)?;
        scene.look = Look::read(blob)?;
        scene.bake = blob.section()?;
        scene.bake.iter().try_for_each(SceneBake::validate)?;
        scene.cells = CellTree::read(blob)?;
        if scene.cells.is_some() {
            object::check_flattened(&scene.objects)?;
        }
        Ok(scene)
    }

    /// The whole blob, with its sections.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let mut writer = BlobWriter::new();
        object::add_section(&self.objects, &mut writer)?;
        self.look.add_section(&mut writer)?;
        self.bake.iter().try_for_each(|bake| writer.add_section(bake))?;
        if let Some(tree) = &self.cells {
            tree.add_section(&mut writer)?;
        }
        writer.finish(self)
    }
}
