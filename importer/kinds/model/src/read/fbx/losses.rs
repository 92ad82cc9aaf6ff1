//! Warns about what an FBX or an OBJ holds and a cooked model cannot.

use std::collections::HashSet;

use lodestone_engine::Context;
use ufbx::{
    AnimProp, ElementType, PropFlags, Scene, SkinningMethod, SubdivisionDisplayMode, WarningType,
};

use super::{meshes::name_of, nodes};
use crate::source::errors::describe;

pub(super) fn report(cx: &Context<'_>, scene: &Scene) {
    for warning in &scene.metadata.warnings {
        if matches!(
            warning.type_,
            WarningType::TruncatedArray
                | WarningType::MissingGeometryData
                | WarningType::UnsupportedVersion
        ) {
            let message = format!(
                "{}; check the result, or export it again as FBX 2013 or later",
                warning.description
            );
            cx.warn("fbx-irregular", message);
        }
    }
    if !scene.line_curves.is_empty() || !scene.nurbs_curves.is_empty() {
        cx.warn(
            "points-or-lines-skipped",
            "its curves are skipped, since only triangles are cooked",
        );
    }
    if !scene.nurbs_surfaces.is_empty() {
        cx.warn(
            "nurbs-skipped",
            "its NURBS surfaces are skipped; convert them to polygons before exporting",
        );
    }
    report_meshes(cx, scene);
    report_takes(cx, scene);
    report_far_nodes(cx, scene);
}

fn report_meshes(cx: &Context<'_>, scene: &Scene) {
    for (index, mesh) in scene.meshes.iter().enumerate() {
        let warn = |code: &str, what: &str| {
            cx.warn(code, format!("{}: {what}", describe("mesh", index, name_of(mesh))));
        };
        let is_smoothed = matches!(
            mesh.subdivision_display_mode,
            SubdivisionDisplayMode::Smooth | SubdivisionDisplayMode::HullAndSmooth
        );
        if is_smoothed && mesh.subdivision_preview_levels + mesh.subdivision_render_levels > 0 {
            warn(
                "subdivision-skipped",
                "its subdivision surface is cooked as the coarse cage; apply the subdivision before exporting",
            );
        }
        let skins = || mesh.skin_deformers.iter().filter(|skin| !skin.clusters.is_empty());
        let has_dual_quaternions = skins().any(|skin| match skin.skinning_method {
            SkinningMethod::DualQuaternion => true,
            SkinningMethod::BlendedDqLinear => skin.dq_weights.iter().any(|&weight| weight > 0.0),
            SkinningMethod::Linear | SkinningMethod::Rigid => false,
        });
        if has_dual_quaternions {
            warn(
                "skinning-approximated",
                "its dual-quaternion skinning is cooked as linear, so twisting joints lose volume; \
                 check the weights with linear skinning",
            );
        }
        if skins().count() > 1 {
            warn(
                "deformer-skipped",
                "only the first of its skins is used; combine them before exporting",
            );
        }
        if !mesh.cache_deformers.is_empty() {
            warn(
                "deformer-skipped",
                "its vertex cache is skipped; bake it to bones or blend shapes before exporting",
            );
        }
    }
}

fn report_takes(cx: &Context<'_>, scene: &Scene) {
    let mut keyed = HashSet::new();
    for (index, take) in scene.anim_stacks.iter().enumerate() {
        let mut reported = HashSet::new();
        for prop in take.layers.iter().flat_map(|layer| &layer.anim_props) {
            keyed.insert(prop.element.element_id);
            if let Some(what) = lost_by(prop).filter(|&what| reported.insert(what)) {
                let take = describe("take", index, &take.element.name);
                let message = format!(
                    "{take}: its keyed {what}, as of {:?}, is skipped, since only nodes' transforms and morph weights are animated",
                    &*prop.element.name
                );
                cx.warn("animation-channel-skipped", message);
            }
        }
    }
    // Exporters that bake a take leave the constraints in, and those do no harm.
    let mut constrained = scene
        .constraints
        .iter()
        .filter(|constraint| constraint.active && !keyed.is_empty())
        .filter_map(|constraint| constraint.node.as_ref());
    if let Some(node) = constrained.find(|node| !keyed.contains(&node.element.element_id)) {
        let message = format!(
            "its constraints, as on {:?}, are skipped; bake the animation when exporting",
            &*node.element.name
        );
        cx.warn("animation-channel-skipped", message);
    }
}

/// What a keyed property changes, if that would show and no clip can hold it.
fn lost_by(prop: &AnimProp) -> Option<&'static str> {
    let rest = prop.element.props.find_prop(&prop.prop_name);
    if rest.is_some_and(|rest| rest.flags.has_any(PropFlags::USER_DEFINED)) {
        return None;
    }
    let what = match prop.element.type_ {
        ElementType::Node if prop.prop_name == "Visibility" => "visibility",
        ElementType::Material | ElementType::Texture => "material",
        ElementType::Light => "light",
        ElementType::Camera => "camera lens",
        _ => return None,
    };
    // Exporters key every property of what they bake, also those that never change.
    let mut curves = prop.anim_value.curves.iter().flatten();
    let changes = curves.any(|curve| {
        let mut values = curve.keyframes.iter().map(|key| key.value);
        if what == "visibility" {
            let is_visible = nodes::is_visible(&prop.element);
            return values.any(|value| (value != 0.0) != is_visible);
        }
        let first = values.next().unwrap_or_default();
        values.any(|value| (value - first).abs() > first.abs().max(1.0) * 1e-5)
    });
    changes.then_some(what)
}

fn report_far_nodes(cx: &Context<'_>, scene: &Scene) {
    /// The rounding that shows as a gap, in metres.
    const VISIBLE: f64 = 0.005;
    let is_rounded = |node: &&ufbx::Node| {
        let place = &node.node_to_world;
        let rounding =
            [place.m03, place.m13, place.m23].map(|at| (at - f64::from(at as f32)).abs());
        node.mesh.is_some() && rounding.iter().any(|&metres| metres > VISIBLE)
    };
    if let Some(node) = (&scene.nodes).into_iter().find(is_rounded) {
        let message = format!(
            "node {:?} lies so far from the origin that its place is rounded by centimetres; \
             move the model nearer before exporting it",
            &*node.element.name
        );
        cx.warn("far-from-origin", message);
    }
}
