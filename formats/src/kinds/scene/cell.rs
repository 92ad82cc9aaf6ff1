//! Cells: the pieces of a streamed scene.

use rkyv::{Archive, Deserialize, Serialize};

use super::{LastingId, Object, object};
use crate::{AssetId, Blob, BlobWriter, Descriptor, FormatError, Kind, Trs, error::ensure};

/// The objects of one leaf of a [`CellTree`](super::CellTree). Get one with [`Cell::from_blob`].
///
/// The models of its props and objects are needed dependencies, as is any asset that component data names.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// The models that props show.
    pub models: Vec<AssetId>,
    /// The static objects that are only a model at a place, sorted by model and then by id.
    pub props: Vec<Prop>,
    /// All other objects, in whole hierarchies with nested scenes flattened. A root is followed by all
    /// that lies below it, and its transform is in the scene's space. Each has an [`Object::id`].
    pub objects: Vec<Object>,
}

impl Descriptor for Cell {
    const KIND: Kind = Kind::CELL;
    const VERSION: u32 = 1;
}

/// An active, static object with a model and no name, parent, children, light, tint or components.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Prop {
    /// Identifies it.
    pub id: LastingId,
    /// An index into [`Cell::models`].
    pub model: u32,
    /// From the model's space to the scene's.
    pub transform: Trs,
}

impl Cell {
    /// The descriptor of a blob, checked: every index in it is in range, parents come first, transforms
    /// are finite and every object has an id.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let mut cell = blob.deserialize()?;
        object::complete(&mut cell.objects, blob)?;
        object::check_flattened(&cell.objects)?;
        let is_valid =
            |prop: &Prop| (prop.model as usize) < cell.models.len() && prop.transform.is_finite();
        ensure(cell.props.iter().all(is_valid), "a cell's prop is invalid")?;
        Ok(cell)
    }

    /// The whole blob, with its sections.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let mut writer = BlobWriter::new();
        object::add_section(&self.objects, &mut writer)?;
        writer.finish(self)
    }

    /// The ids of its props and objects.
    pub fn ids(&self) -> impl Iterator<Item = LastingId> {
        let objects = self.objects.iter().filter_map(|object| object.id);
        self.props.iter().map(|prop| prop.id).chain(objects)
    }
}
