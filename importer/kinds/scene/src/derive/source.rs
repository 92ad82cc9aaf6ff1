//! A cooked model that others are derived from.

use foldhash::HashMap;
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Aabb, AssetId, Kind,
    collision::Colliders,
    mesh::Mesh,
    model::{Model, Piece},
};

use crate::{
    inputs::{Edges, Inputs},
    read::{self, Dependencies},
};

/// About the bytes that a model takes in memory, with the tables for cutting it, for each in its blob.
const MODEL_EXPANSION: u64 = 8;

pub(super) struct SourceModel {
    pub name: String,
    pub model: Model,
    pub colliders: Option<Colliders>,
    pub edges: Edges,
}

/// The boxes around meshes, each read once.
#[derive(Default)]
pub(super) struct MeshBounds(HashMap<AssetId, Aabb>);

impl SourceModel {
    pub fn read(cx: &Context<'_>, inputs: &mut Inputs, id: AssetId) -> Result<Self> {
        let (blob, asset) = inputs.read(cx, id)?;
        cx.reserve(asset.content.len() as u64 * MODEL_EXPANSION)?;
        let model = Model::from_blob(&blob)?;
        let colliders = match model.collision {
            Some(id) => Some(Colliders::from_blob(&inputs.read(cx, id)?.0)?),
            None => None,
        };
        Ok(Self { name: inputs.name(id)?.into(), model, colliders, edges: Edges::of_asset(&asset) })
    }

    /// Emits a piece of it, with the colliders of that piece's nodes.
    pub fn emit_piece(
        &self,
        cx: &mut Context<'_>,
        inputs: &mut Inputs,
        name: &str,
        piece: Piece,
    ) -> Result<()> {
        let Piece { mut model, sources, .. } = piece;
        if let Some(own) = self.colliders.as_ref().and_then(|all| all.derive(&model, &sources)) {
            let name = format!("{name}#collision");
            emit(cx, inputs, &name, Kind::COLLISION, own.to_blob()?, Dependencies::new());
            model.collision = Some(AssetId::of(&name));
        }
        self.emit_model(cx, inputs, name, &model)
    }

    /// Emits a model that was derived from it, with edges to only what that uses.
    pub fn emit_model(
        &self,
        cx: &mut Context<'_>,
        inputs: &mut Inputs,
        name: &str,
        model: &Model,
    ) -> Result<()> {
        let parts = model.parts().map(|(id, kind)| inputs.need(id, kind));
        let mut edges = parts.collect::<Result<Dependencies>>()?;
        edges.extend(model.nodes.iter().flat_map(|node| self.edges.named_in(&node.components)));
        emit(cx, inputs, name, Kind::MODEL, model.to_blob()?, edges);
        Ok(())
    }
}

impl MeshBounds {
    /// Calls `derive` with a function that gives a mesh's box, and fails if any could not be read.
    pub fn lend<T>(
        &mut self,
        cx: &Context<'_>,
        inputs: &mut Inputs,
        derive: impl FnOnce(&mut dyn FnMut(AssetId) -> Aabb) -> T,
    ) -> Result<T> {
        let mut failure = None;
        let derived = derive(&mut |id| {
            *self.0.entry(id).or_insert_with(|| {
                let read = inputs.read::<Mesh>(cx, id);
                let bounds = read.and_then(|(blob, _)| Ok(blob.deserialize()?.bounds));
                bounds.map_err(|error| failure = Some(error)).unwrap_or_default()
            })
        });
        failure.map_or(Ok(derived), Err)
    }
}

/// Adds an asset to the build, and to what later steps can read.
pub(super) fn emit(
    cx: &mut Context<'_>,
    inputs: &mut Inputs,
    name: &str,
    kind: Kind,
    blob: Vec<u8>,
    edges: Dependencies,
) {
    inputs.add_derived(name, kind, blob.clone(), &edges);
    read::add_edges(cx.emit(name, kind, blob), edges);
}
