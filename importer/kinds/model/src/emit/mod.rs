//! Takes a model apart into assets, and emits the model that ties them together.

mod moved_nodes;
mod precision;

use foldhash::HashMap;
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    AssetId, Descriptor, EdgeKind, Kind,
    animation::Clip,
    codec::Codec,
    collision::Collision,
    material::Material,
    mesh::Mesh,
    model::{Model, Part},
};

use crate::{
    clip,
    collision::ModelColliders,
    material::{self, ModelMaterials},
    mesh::{LodTargets, MeshJob, Submesh},
    normalize::properties::PropertyEdges,
    rules::MeshRule,
    source::{SourceModel, errors::describe, names::part_names},
};

/// The assets that a model needs.
#[derive(Default)]
struct Dependencies(Vec<(String, Kind)>);

impl Dependencies {
    fn add<D: Descriptor>(&mut self, asset: String, name: &str, extras: &str) -> Part {
        let mut part = Part::new(name, AssetId::of(&asset));
        part.extras = extras.into();
        self.0.push((asset, D::KIND));
        part
    }
}

pub(crate) fn assets(
    cx: &mut Context<'_>,
    mut source: SourceModel,
    materials: ModelMaterials,
    collision: ModelColliders<'_>,
    mesh_rule: &MeshRule,
    references: PropertyEdges,
) -> Result<()> {
    let mut needs = Dependencies::default();
    let mut model = Model::default();
    let mut clips = Vec::new();
    // Bounds and clips are not jobs, and a shard keeps only the results of jobs.
    if cx.keeps_assets() {
        model.bounds = source.bounds();
        clips = clip::cook(cx, &source, &model.bounds)?;
        model.clip_nodes =
            moved_nodes::of_clips(&source, clips.iter().map(|(_, clip)| &clip.blob))?;
    }
    for (name, clip) in clips {
        let asset = cx.part(&format!("animation/{name}"));
        cx.emit(&asset, Clip::KIND, clip.blob);
        model.clips.push(needs.add::<Clip>(asset, &clip.name, &clip.extras));
    }
    store_morphs_in_nodes(&mut source);
    (model.meshes, model.equal_meshes) =
        emit_meshes(cx, &mut source, &materials, mesh_rule, &mut needs)?;
    model.materials = emit_materials(cx, &mut source, materials, &mut needs)?;
    // This waits for jobs, so it comes after all others have started.
    model.never_collides = collision.never_collides();
    if cx.keeps_assets()
        && let Some(colliders) = collision.finish(cx, &source, &model.bounds)?
    {
        let asset = cx.part("collision");
        cx.emit(&asset, Collision::KIND, colliders.to_blob()?);
        model.collision = Some(needs.add::<Collision>(asset, "", "").asset);
    }
    model.nodes = source.nodes;
    model.scenes = source.scenes;
    model.skins = source.skins;
    model.extras = source.extras;

    let (name, blob) = (cx.name().to_owned(), model.to_blob()?);
    let output = cx.emit(&name, Model::KIND, blob);
    for (asset, kind) in &needs.0 {
        output.needs_kind(asset, *kind);
    }
    for (asset, edge) in references {
        if edge == EdgeKind::Needed {
            output.needs(asset);
        } else {
            output.streams(asset);
        }
    }
    Ok(())
}

/// Gives nodes the names and weights of their morph targets, but only where they differ from those of
/// the last node with that mesh: [`Model::from_blob`] fills in the rest.
fn store_morphs_in_nodes(source: &mut SourceModel) {
    // For each mesh, whether the last node that shows it has weights of its own.
    let mut last_has_own = vec![None; source.meshes.len()];
    for shown in source.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
        let mesh = &source.meshes[shown.mesh as usize];
        let has_own = !shown.weights.is_empty();
        let last = last_has_own[shown.mesh as usize].replace(has_own);
        if last.is_none() {
            shown.target_names.clone_from(&mesh.target_names);
        }
        if !has_own && last != Some(false) {
            shown.weights.clone_from(&mesh.weights);
        }
    }
}

/// Spawns a job for each mesh that has triangles, and renumbers the nodes' meshes to match. Returns
/// [`Model::meshes`] and [`Model::equal_meshes`].
fn emit_meshes(
    cx: &mut Context<'_>,
    source: &mut SourceModel,
    materials: &ModelMaterials,
    rule: &MeshRule,
    needs: &mut Dependencies,
) -> Result<(Vec<Part>, Vec<u32>)> {
    let compress = cx.compression() != Codec::None;
    let precisions = precision::choose(source, rule, compress);
    let uses = source.demands_on_primitives(&materials.demands(source));
    let mut may_have_shader = vec![false; source.meshes.len()];
    let mut only_in_groups = vec![None; source.meshes.len()];
    for (node, shown) in source.shown() {
        let mesh = shown.mesh as usize;
        *only_in_groups[mesh].get_or_insert(true) &= source.nodes[node].lod.is_some();
        may_have_shader[mesh] |=
            shown.materials.iter().any(|&material| materials.is_replaced(material as usize));
    }

    let names = part_names(source.meshes.iter().map(|mesh| mesh.name.as_str()));
    let (mut parts, mut numbers, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    for (index, mesh) in std::mem::take(&mut source.meshes).into_iter().enumerate() {
        numbers.push(parts.len() as u32);
        if mesh.primitives.is_empty() {
            continue;
        }
        let submeshes = mesh.primitives.into_iter().zip(&uses[index]);
        let job = MeshJob {
            submeshes: submeshes
                .map(|(primitive, demands)| Submesh::new(primitive, demands, rule))
                .collect(),
            target_count: mesh.weights.len(),
            may_have_shader: may_have_shader[index],
            levels: match &rule.lods {
                // The artist has made its levels already.
                _ if only_in_groups[index] == Some(true) => LodTargets::Asked(Vec::new()),
                Some(shares) => LodTargets::Asked(shares.clone()),
                None => LodTargets::Default,
            },
            lock_borders: rule.lock_borders,
            unit: precisions[index].unit,
            position_step: precisions[index].step,
            compress,
        };
        let asset = cx.part(&format!("mesh/{}", names[index]));
        let pending = cx.spawn(&describe("mesh", index, &mesh.name), job);
        jobs.push(pending.key());
        cx.emit(&asset, Mesh::KIND, pending);
        parts.push(needs.add::<Mesh>(asset, &mesh.name, &mesh.extras));
    }
    for shown in source.nodes.iter_mut().filter_map(|node| node.mesh.as_mut()) {
        shown.mesh = numbers[shown.mesh as usize];
    }
    let equal = equal_meshes(&parts, &jobs);
    Ok((parts, equal))
}

/// Exporters write a mesh again for each object that has modifiers. Of those with one job, the one whose
/// name sorts first stands for all, since copies get longer names.
fn equal_meshes(parts: &[Part], jobs: &[[u8; 32]]) -> Vec<u32> {
    let mut firsts = HashMap::<_, usize>::default();
    for (index, job) in jobs.iter().enumerate() {
        let first = firsts.entry(job).or_insert(index);
        if parts[index].name < parts[*first].name {
            *first = index;
        }
    }
    if firsts.len() == jobs.len() {
        return Vec::new();
    }
    jobs.iter().map(|job| firsts[job] as u32).collect()
}

/// Emits the materials that nodes use, and renumbers the nodes' materials to match.
fn emit_materials(
    cx: &mut Context<'_>,
    source: &mut SourceModel,
    mut materials: ModelMaterials,
    needs: &mut Dependencies,
) -> Result<Vec<Part>> {
    let used = material::used(source);
    let (mut parts, mut numbers) = (Vec::new(), Vec::new());
    for (index, material) in source.materials.iter().enumerate() {
        numbers.push(parts.len() as u32);
        if !used[index] {
            continue;
        }
        let asset = materials.emit(cx, source, index)?;
        parts.push(needs.add::<Material>(asset, &material.name, ""));
    }
    let shown = source.nodes.iter_mut().filter_map(|node| node.mesh.as_mut());
    for material in shown.flat_map(|shown| &mut shown.materials) {
        *material = numbers[*material as usize];
    }
    Ok(parts)
}
