//! Replaces vertex attributes that are not numbers. Exporters write such normals, tangents and UVs for
//! triangles that have no area, and the rest of the mesh is sound.

use lodestone_engine::{Context, Result};

use super::{
    check::{describe, is_usable},
    geometry::Primitive,
    material::Demands,
    rules::{MeshRule, ModelRule},
    source::SourceModel,
};

/// Repairs every mesh, and warns only about what is drawn with the attribute.
pub(super) fn attributes(cx: &Context<'_>, model: &mut SourceModel) -> Result<()> {
    let mut repaired = Vec::new();
    for (index, mesh) in model.meshes.iter_mut().enumerate() {
        for (place, primitive) in mesh.primitives.iter_mut().enumerate() {
            let found = repair(primitive).into_iter();
            repaired.extend(found.map(|(attribute, count)| (index, place, attribute, count)));
        }
    }
    if repaired.is_empty() {
        return Ok(());
    }

    let rule = cx.rule::<MeshRule>()?;
    let may_be_replaced = !cx.rule::<ModelRule>()?.materials.is_empty();
    let demands = model.materials.iter();
    let demands: Vec<Demands> = demands.map(|material| material.demands(false)).collect();
    let uses = model.demands_on_primitives(&demands);
    for (mesh, place, attribute, count) in repaired {
        let demands = &uses[mesh][place];
        let (is_read, what, outcome) = match attribute {
            Attribute::Normal => (true, "normals", "made again"),
            Attribute::Color => (rule.colors != Some(false), "colours", "white"),
            Attribute::Tangent => (rule.tangents != Some(false), "tangents", "made again"),
            Attribute::Uv(set) => {
                let sets = demands.uv_sets.unwrap_or([0, 1]).into_iter();
                let is_read = (sets.zip(demands.tiling))
                    .any(|(kept, tiling)| kept == set && (tiling > 0.0 || may_be_replaced));
                (is_read, "UVs", "set to zero")
            }
        };
        if is_read {
            let mesh = describe("mesh", mesh, &model.meshes[mesh].name);
            let message = format!(
                "{mesh}: {count} of its {what} are not numbers, and are {outcome}; \
                 look for faces without area, and export it again"
            );
            cx.warn("attribute-repaired", message);
        }
    }
    Ok(())
}

enum Attribute {
    Normal,
    Tangent,
    Color,
    Uv(usize),
}

/// Returns how many values of each attribute were replaced. The mesh job takes a zero normal or tangent
/// for a missing one.
fn repair(primitive: &mut Primitive) -> Vec<(Attribute, usize)> {
    let vertices = &mut primitive.vertices;
    let mut normals = replace(&mut vertices.normals, [0.0; 3]);
    for delta in primitive.morphs.iter_mut().flatten() {
        normals += replace(std::slice::from_mut(&mut delta.normal), [0.0; 3]);
    }
    let tangents = replace(&mut vertices.tangents, [0.0; 4]);
    let mut counts = vec![
        (Attribute::Normal, normals),
        (Attribute::Tangent, tangents),
        (Attribute::Color, replace(&mut vertices.colors, [1.0; 4])),
    ];
    for (set, uvs) in vertices.uvs.iter_mut().enumerate() {
        counts.push((Attribute::Uv(set), replace(uvs, [0.0; 2])));
    }
    counts.retain(|&(_, count)| count > 0);
    counts
}

fn replace<const N: usize>(values: &mut [[f32; N]], neutral: [f32; N]) -> usize {
    let unusable = values
        .iter_mut()
        .filter(|value| !value.iter().all(is_usable));
    unusable.map(|value| *value = neutral).count()
}
