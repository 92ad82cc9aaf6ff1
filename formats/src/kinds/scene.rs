//! Scenes: objects that place models, lights, cameras and other scenes, in an optional voxel world.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{
    AssetId, Blob, Descriptor, FormatError, Kind, Trs,
    error::ensure,
    model::{Camera, Light},
};

/// The most objects in a scene, those of its nested scenes included.
pub const MAX_OBJECTS: usize = 1 << 24;

/// A scene's descriptor; it has no payload. Get one with [`Scene::from_blob`].
///
/// Every asset that it names is a needed dependency, as is any that its component data names.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scene {
    /// The voxel world that it stands in.
    pub world: Option<AssetId>,
    /// The objects, in the author's order but with each parent before its children.
    pub objects: Vec<Object>,
}

impl Descriptor for Scene {
    const KIND: Kind = Kind::SCENE;
    const VERSION: u32 = 1;
}

/// One object of a scene.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// What the author called it. It may be empty or repeat.
    pub name: String,
    /// An earlier object.
    pub parent: Option<u32>,
    /// Relative to the parent.
    pub transform: Trs,
    /// Whether it starts switched off, and with it all below it.
    pub inactive: bool,
    /// A model that it shows.
    pub model: Option<AssetId>,
    /// A scene whose objects become its children.
    pub scene: Option<AssetId>,
    /// A light that shines along its −Z.
    pub light: Option<Light>,
    /// A camera that looks along its −Z, with +Y up.
    pub camera: Option<Camera>,
    /// The game's own data, in the order of names.
    pub components: Vec<Component>,
}

impl Object {
    /// An active object with no parent that shows nothing.
    pub fn new(name: impl Into<String>, transform: Trs) -> Self {
        Self { name: name.into(), transform, ..Self::default() }
    }
}

/// Data that only the game understands.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Component {
    /// The name that the game registers its type under.
    pub name: String,
    /// The value as JSON. A reference to an asset is that asset's name.
    pub json: String,
}

impl Scene {
    /// A scene of these objects. Each parent must come before its children.
    pub fn new(world: Option<AssetId>, objects: Vec<Object>) -> Self {
        Self { world, objects }
    }

    /// The descriptor of a blob, checked: parents come first and transforms are finite.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let scene = blob.deserialize()?;
        for (index, object) in (0..).zip(&scene.objects) {
            ensure(
                object.parent.is_none_or(|parent| parent < index) && object.transform.is_finite(),
                "a scene's object is invalid",
            )?;
        }
        Ok(scene)
    }
}
