//! The whole cook of a model, from what its reader gives to its assets.

use lodestone_engine::{Context, Result};

use crate::{
    collision::ModelColliders,
    emit,
    material::ModelMaterials,
    normalize::{levels, lights, merge, properties, reframe, repair},
    rules::{MeshRule, ModelRule},
    source::SourceModel,
};

pub(crate) fn cook(cx: &mut Context<'_>, mut model: SourceModel) -> Result<()> {
    let (mesh_rule, model_rule) = (cx.rule::<MeshRule>()?, cx.rule::<ModelRule>()?);
    if model.nodes.is_empty() && model.meshes.is_empty() && model.materials.is_empty() {
        cx.warn(
            "model-empty",
            "it holds no node, mesh or material; export it again with something selected",
        );
    }

    // Every later stage relies on finite numbers and on indices that are in range.
    repair::attributes(cx, &mut model)?;
    model.check()?;
    repair::lights_and_cameras(cx, &mut model);

    // Distances and errors are in metres, so the model gets its final size before any is worked out.
    lights::scale(&mut model, model_rule.light_scale.unwrap_or(1.0));
    reframe::apply_rule(&mut model, &model_rule);

    // Collision shapes leave first, so that `UCX_Rock_LOD0` is no level and its material is not cooked.
    let mut collision = ModelColliders::take_authored(cx, &mut model, &model_rule, &mesh_rule)?;
    if model_rule.node_names != Some(false) {
        levels::group_by_name(&mut model);
    }
    collision.add_by_rule(cx, &model)?;
    let references = properties::cook(cx, &mut model);

    // Materials decide what each mesh's vertex colours and UV sets mean, which merging would mix up.
    let materials = ModelMaterials::prepare(cx, &mut model, &model_rule, &mesh_rule)?;
    if mesh_rule.merge {
        merge::merge_static_parts(cx, &mut model)?;
    }
    emit::assets(cx, model, materials, collision, &mesh_rule, references)
}
