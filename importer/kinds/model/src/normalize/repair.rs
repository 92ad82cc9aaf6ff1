//! Replaces values that cannot work: vertex attributes that are not numbers, and lights and cameras
//! that are out of range.
//!
//! Exporters write such normals, tangents and UVs for triangles that have no area, and the rest of
//! the mesh is sound.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use lodestone_engine::{Context, Result};
use lodestone_formats::model::{Camera, Light, LightShape};

use crate::{
    rules::{MeshRule, ModelRule},
    source::{
        SourceModel,
        errors::{describe, is_usable},
        geometry::Primitive,
        material::MaterialDemands,
    },
};

/// Repairs every mesh, and warns only about what is drawn with the attribute.
pub(crate) fn attributes(cx: &Context<'_>, model: &mut SourceModel) -> Result<()> {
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
    let demands: Vec<MaterialDemands> = demands.map(|material| material.demands(false)).collect();
    let uses = model.demands_on_primitives(&demands);
    for (mesh, place, attribute, count) in repaired {
        let demands = &uses[mesh][place];
        let (is_read, what, outcome) = match attribute {
            Attribute::Normal => (true, "normals", "made again"),
            Attribute::Color => (rule.colors != Some(false), "colours", "white"),
            Attribute::Tangent => (rule.tangents != Some(false), "tangents", "made again"),
            Attribute::Uv(set) => {
                let sets = demands.uv_sets.unwrap_or([0, 1]).into_iter();
                let is_read = sets
                    .zip(demands.tiling)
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
    let unusable = values.iter_mut().filter(|value| !value.iter().all(is_usable));
    unusable.map(|value| *value = neutral).count()
}

/// Exporters write lights and cameras that cannot work. That is no reason to refuse the geometry.
pub(crate) fn lights_and_cameras(cx: &Context<'_>, model: &mut SourceModel) {
    for (index, node) in model.nodes.iter_mut().enumerate() {
        let usable = (node.light.map(usable_light), node.camera.map(usable_camera));
        if usable != (node.light, node.camera) {
            (node.light, node.camera) = usable;
            let node = describe("node", index, &node.name);
            let message = format!(
                "{node}: its light or camera has values out of range, which are replaced; \
                     check its angles, planes and intensity"
            );
            cx.warn("light-or-camera-repaired", message);
        }
    }
}

fn is_positive(value: &f32) -> bool {
    *value > 0.0 && value.is_finite()
}

fn positive_or(value: f32, default: f32) -> f32 {
    Some(value).filter(is_positive).unwrap_or(default)
}

fn usable_light(mut light: Light) -> Light {
    if let LightShape::Spot { inner, outer } = &mut light.shape {
        // A quarter turn is often written rounded up.
        *outer = positive_or(*outer, FRAC_PI_2 / 2.0).min(FRAC_PI_2 + 1e-3);
        *inner = positive_or(*inner, 0.0).min(*outer);
    }
    light.color = light.color.map(|channel| positive_or(channel, 0.0));
    light.intensity = positive_or(light.intensity, 0.0);
    light.range = light.range.filter(is_positive);
    light
}

fn usable_camera(mut camera: Camera) -> Camera {
    match &mut camera {
        Camera::Perspective { fov_y, aspect, near, far } => {
            *fov_y = positive_or(*fov_y, FRAC_PI_3).min(179.9_f32.to_radians());
            *aspect = aspect.filter(is_positive);
            *near = positive_or(*near, 0.05);
            *far = far.filter(|far| is_positive(&(far - *near)));
        }
        Camera::Orthographic { half_size, near, far } => {
            // A negative size mirrors the view.
            *half_size = half_size.map(|size| positive_or(size.abs(), 1.0).copysign(size));
            *near = positive_or(*near, 0.0);
            if !is_positive(&(*far - *near)) {
                *far = *near + 1000.0;
            }
        }
        _ => {}
    }
    camera
}
