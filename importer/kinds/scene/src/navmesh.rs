//! Hands all that stands still in a scene to the cook of its navmesh.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    AssetId,
    chunk::Chunk,
    collision::{Colliders, DrawnMesh},
    mesh::Mesh,
    model::Model,
    world::World,
};
use lodestone_navmesh::{NavmeshBuilder, PendingNavmesh, Settings};

use crate::{
    inputs::{Inputs, read_all},
    placed::PlacedModels,
};

/// The metres around a viewpoint in which the navmesh of a voxel world is loaded, if no `stream` says.
pub(crate) const WORLD_DISTANCE: f32 = 256.0;

/// Spawns the jobs of the tiles.
pub(crate) fn start(
    cx: &Context<'_>,
    placed: &mut PlacedModels,
    world: Option<AssetId>,
    settings: Settings,
) -> Result<PendingNavmesh> {
    let mut uses = Vec::new();
    placed.for_each_model(|placement, model| {
        uses.extend(placement.is_static.then_some((model.id, placement.world)));
        Ok(())
    })?;
    let (mut builder, mut meshes) = (NavmeshBuilder::new(settings), HashMap::default());
    let models = read_all(BTreeSet::from_iter(uses.iter().map(|&(id, _)| id)), |id| {
        let model = placed.models.get(placed.models.number(id));
        let colliders = colliders(cx, &mut placed.inputs, &model.descriptor, &mut meshes)?;
        Ok((id, (&model.name, builder.solids(&colliders))))
    })?;
    let models = HashMap::from_iter(models);
    for (id, transform) in uses {
        let (name, solids) = &models[&id];
        builder.add_model(cx, name, solids, transform)?;
    }

    if let Some(id) = world {
        let world = World::from_blob(&placed.inputs.read(cx, id)?.0)?;
        for entry in world.chunks.iter().filter(|entry| entry.key.level == 0 && entry.quads > 0) {
            let chunk = Chunk::from_blob(placed.inputs.read(cx, entry.id)?.0)?;
            builder.add_chunk(cx, placed.inputs.name(id)?, (entry.key, chunk), world.voxel_size)?;
        }
    }
    Ok(builder.start(cx))
}

/// A model's own colliders, or else what it draws. `meshes` keeps those that several models show.
fn colliders(
    cx: &Context<'_>,
    inputs: &mut Inputs,
    model: &Model,
    meshes: &mut HashMap<AssetId, DrawnMesh>,
) -> Result<Colliders> {
    if let Some(id) = model.collision {
        return Ok(Colliders::from_blob(&inputs.read(cx, id)?.0)?);
    }
    if model.never_collides {
        return Ok(Colliders::default());
    }
    Colliders::of_drawn(model, |id| {
        if let Some(known) = meshes.get(&id) {
            return Ok(known.clone());
        }
        let (blob, _) = inputs.read(cx, id)?;
        let mesh = Mesh::from_blob(&blob)?;
        let drawn = DrawnMesh::new(&mesh, &mesh.decode_level(0, blob.share(mesh.level_span(0))?)?)?;
        Ok(meshes.entry(id).or_insert(drawn).clone())
    })
}
