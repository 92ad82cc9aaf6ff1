//! A scene's look: its sun as a light, and all of it as custom data.

use glam::{DQuat, DVec3};
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    AssetId, Trs,
    model::{Light, LightShape},
    scene::{Look, Sky},
    world::Sun,
};
use serde_json::{Value, json};

use crate::document::{
    Document, Node,
    json::{number, numbers, present},
};

/// A look under the keys of a scene's file, as `inspect` shows it too. `name` gives an asset's name.
pub fn describe_look<'a>(look: &Look, name: impl Fn(AssetId) -> Result<&'a str>) -> Result<Value> {
    let sky = match look.sky {
        Some(Sky::Color(color)) => json!({"color": numbers(&color)}),
        Some(Sky::Environment { map, intensity, rotation }) => json!({
            "environment": name(map)?,
            "intensity": number(intensity),
            // By way of radians, 30 would come back as 30.000002.
            "rotation": (f64::from(rotation).to_degrees() * 1e3).round() / 1e3,
        }),
        _ => Value::Null,
    };
    let sun =
        |sun: Sun| json!({"direction": numbers(&sun.direction), "color": numbers(&sun.color)});
    let fog = look.fog.map(|fog| {
        present(json!({"density": number(fog.density), "color": fog.color.map(|color| numbers(&color))}))
    });
    Ok(
        json!({"sky": sky, "sun": look.sun.map(sun), "fog": fog, "exposure": look.exposure.map(number)}),
    )
}

/// Adds the sun to `roots`, and the look to the custom data of the file's scene.
pub(crate) fn write(
    cx: &FileContext<'_>,
    document: &mut Document,
    look: &Look,
    roots: &mut Vec<usize>,
    custom: &mut Value,
) -> Result<()> {
    if let Some(Sun { direction, color }) = look.sun {
        let direction = DVec3::from(direction.map(f64::from)).normalize();
        let rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, direction).as_quat().into();
        let mut node = Node::new("sun", Trs { rotation, ..Trs::IDENTITY });
        document.add_light(&mut node, Some(Light::new(LightShape::Directional, color, 1.0)));
        roots.push(document.nodes.len());
        document.nodes.push(node);
    }
    let mut described = present(describe_look(look, |id| cx.name(id))?);
    if let Some(uri) = look.environment().and_then(|map| cx.uri(map)) {
        described["sky"]["uri"] = uri.into();
    }
    for (key, value) in described.as_object().into_iter().flatten() {
        custom[key] = value.clone();
    }
    Ok(())
}
