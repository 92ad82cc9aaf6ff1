//! A model as glTF nodes, alone in its file or as part of a scene's.

mod animations;
mod collider;
mod coverage;
pub(crate) mod lone_clip;
mod meshes;
mod prefab;
mod space;
mod swaps;

use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    AssetId, Trs,
    collision::Colliders,
    model::{Model, Part},
    scene::Object,
};
use serde_json::json;

use self::{meshes::MeshPlacer, prefab::SwappedMesh};
pub(crate) use self::{
    prefab::Prefab,
    space::{matrix, world_matrices},
    swaps::MeshSwap,
};
use crate::{
    document::{
        Document, Node, check_item_count,
        json::{add_extra, extras},
    },
    materials::{MaterialWriter, UNTINTED},
    mesh::MeshWriter,
};

/// What an object changes of its model. Objects with the same share a [`Prefab`].
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Styling {
    /// As the bits of floats.
    tint: Option<[u32; 4]>,
    /// A clip from another file, with its name.
    clip: Option<(String, AssetId)>,
    /// The meshes that have lightmaps where it stands, in the order of their nodes and instances.
    swaps: Vec<MeshSwap>,
}

impl Styling {
    pub fn of(object: &Object, swaps: &[MeshSwap]) -> Self {
        Self {
            swaps: swaps.to_vec(),
            tint: object.tint.map(|tint| tint.map(f32::to_bits)),
            clip: object.clip.as_ref().and_then(|clip| Some((clip.name.clone(), clip.asset?))),
        }
    }
}

/// Writes the model that the file is for, with all of its scenes. Returns its last level of detail.
pub(crate) fn write(
    cx: &FileContext<'_>,
    document: &mut Document,
    materials: &mut MaterialWriter<'_>,
) -> Result<u32> {
    let model = Model::from_blob(&cx.blob(cx.id())?)?;
    let mut prefab =
        build(cx, document, materials, &model, vec![true; model.nodes.len()], &Styling::default())?;
    let mut scenes: Vec<Vec<usize>> = vec![prefab.roots.clone()];
    let others = model.scenes[1..].iter();
    scenes.extend(others.map(|scene| scene.roots.iter().map(|&root| root as usize).collect()));

    // glTF wants a skin's joints under one node, and FBX does not.
    if scenes.len() == 1 && has_split_skin(&model) {
        let root = Node { children: scenes.remove(0), ..Node::new("root", Trs::IDENTITY) };
        scenes.push(vec![prefab.add(root, None)]);
    }
    prefab.place(document, "");
    for (index, (scene, roots)) in model.scenes.iter().zip(scenes).enumerate() {
        // Some readers fail on a scene without nodes, so only the default one may be such.
        if index == 0 || !roots.is_empty() {
            let custom = extras(&scene.extras);
            document.push("scenes", json!({"name": scene.name, "nodes": roots, "extras": custom}));
        }
    }
    document.extras = extras(&model.extras);
    Ok(prefab.coarsest)
}

/// The default scene of a model, for a scene's objects to show.
pub(crate) fn prefab(
    cx: &FileContext<'_>,
    document: &mut Document,
    materials: &mut MaterialWriter<'_>,
    id: AssetId,
    styling: &Styling,
) -> Result<Prefab> {
    let mut model = Model::from_blob(&cx.blob(id)?)?;
    if let Some((name, asset)) = &styling.clip {
        model.clips.retain(|own| own.name != *name);
        model.clips.push(Part::new(name, *asset));
    }
    swaps::apply(&mut model, &styling.swaps);
    let mut is_inside = vec![false; model.nodes.len()];
    model.scene_nodes(0).for_each(|(index, _)| is_inside[index] = true);
    // The other nodes stay as empties, since skins and clips may refer to them.
    let is_outer_root = |&index: &usize| !is_inside[index] && model.nodes[index].parent.is_none();
    let outer_roots: Vec<usize> = (0..model.nodes.len()).filter(is_outer_root).collect();
    let mut prefab = build(cx, document, materials, &model, is_inside, styling)?;
    prefab.roots.extend(outer_roots);
    Ok(prefab)
}

/// Writes the model's data. Only the nodes that are `drawn` get their meshes, lights and cameras.
fn build(
    cx: &FileContext<'_>,
    document: &mut Document,
    materials: &mut MaterialWriter<'_>,
    model: &Model,
    mut drawn: Vec<bool>,
    styling: &Styling,
) -> Result<Prefab> {
    let (settings, tint) =
        (document.settings, styling.tint.map_or(UNTINTED, |bits| bits.map(f32::from_bits)));
    let mut prefab = Prefab::default();
    for (source, is_drawn) in model.nodes.iter().zip(&mut drawn) {
        let mut node = Node::new(&source.name, source.transform);
        node.extras = extras(&source.extras);
        if source.mesh.as_ref().is_some_and(|shown| shown.no_shadows) {
            add_extra(&mut node.extras, "shadows", false.into());
        }
        document.add_camera(&mut node, source.camera.filter(|_| *is_drawn));
        if source.hidden {
            node.hide();
            *is_drawn &= settings.keeps_hidden;
        }
        // A light of a coarse level would shine beside the finest's.
        let is_finest = source.lod.is_none_or(|lod| lod.level == 0);
        document.add_light(&mut node, source.light.filter(|_| *is_drawn && is_finest));
        prefab.add(node, source.parent.map(|parent| parent as usize));
    }
    prefab.roots = model.scenes[0].roots.iter().map(|&root| root as usize).collect();

    // These come before the meshes, since a node that has children cannot be swapped for a coarse level.
    if let Some(id) = model.collision.filter(|_| settings.has_colliders) {
        collider::write(document, &mut prefab, &Colliders::from_blob(&cx.blob(id)?)?);
    }

    let written =
        model.materials.iter().map(|part| materials.write(document, part.asset, &part.name, tint));
    let meshes = MeshWriter::new(cx, model, written.collect::<Result<_>>()?, &settings)?;
    let clips =
        animations::read(cx, model, styling.clip.as_ref().map(|clip| clip.1), settings.prunes)?;
    let tracks = clips.iter().flat_map(|clip| &clip.tracks);
    let animated = tracks.filter_map(animations::target).map(|(node, _)| node);
    let first_swapped = model.nodes.len() - styling.swaps.len();
    let swapped = model.nodes[first_swapped..].iter().flat_map(|node| &node.mesh);
    let uv_sets: Vec<u8> = swapped.map(|shown| meshes.lightmap_uv_set(shown)).collect();
    let holders = MeshPlacer::new(model, document, &mut prefab, meshes, animated).place(&drawn)?;
    let swapped = holders[first_swapped..].iter().cloned().zip(uv_sets);
    prefab.swapped = swapped.map(|(holders, uv_set)| SwappedMesh { holders, uv_set }).collect();
    for clip in model.clips.iter().zip(&clips) {
        prefab.animations.push(animations::write(document, model, clip, &holders));
    }
    check_item_count(prefab.item_count())?;
    Ok(prefab)
}

/// Whether the joints of some skin lie under several roots.
fn has_split_skin(model: &Model) -> bool {
    let mut roots: Vec<u32> = Vec::with_capacity(model.nodes.len());
    for (index, node) in (0..).zip(&model.nodes) {
        roots.push(node.parent.map_or(index, |parent| roots[parent as usize]));
    }
    let mut pairs = model.skins.iter().flat_map(|skin| skin.joints.windows(2));
    pairs.any(|pair| roots[pair[0] as usize] != roots[pair[1] as usize])
}
