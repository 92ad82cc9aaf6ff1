//! Cameras and lights.

use std::f64::consts::FRAC_PI_2;

use lodestone_formats::model::{Camera, Light, LightShape};
use serde_json::{Value, json};

use super::json::{number, numbers, present};

/// `None` for a projection that glTF lacks.
pub(super) fn camera(camera: Camera) -> Option<Value> {
    let (kind, lens) = match camera {
        Camera::Perspective { fov_y, aspect, near, far } => {
            let (aspect, far) = (aspect.map(number), far.map(number));
            let (fov, near) = (number(fov_y), number(near));
            ("perspective", json!({"yfov": fov, "aspectRatio": aspect, "znear": near, "zfar": far}))
        }
        Camera::Orthographic { half_size: [x, y], near, far } => {
            let [x, y, near, far] = [x, y, near, far].map(number);
            ("orthographic", json!({"xmag": x, "ymag": y, "znear": near, "zfar": far}))
        }
        _ => return None,
    };
    Some(json!({"type": kind, kind: present(lens)}))
}

pub(super) fn light(light: Light) -> Value {
    let (kind, spot) = match light.shape {
        LightShape::Directional => ("directional", Value::Null),
        LightShape::Spot { inner, outer } => {
            // The nearest f32 to a right angle is a little more than one.
            let outer = f64::from(outer).clamp(1e-6, FRAC_PI_2);
            let inner = f64::from(inner).min(outer * 0.9999);
            ("spot", json!({"innerConeAngle": inner, "outerConeAngle": outer}))
        }
        _ => ("point", Value::Null),
    };
    // glTF's colours end at 1.
    let excess = light.color.into_iter().fold(1.0, f32::max);
    let range = light.range.filter(|&range| range > 0.0 && kind != "directional");
    present(json!({
        "type": kind,
        "spot": spot,
        "color": numbers(&light.color.map(|value| (value / excess).max(0.0))),
        "intensity": number((light.intensity * excess).clamp(0.0, f32::MAX)),
        "range": range.map(number),
    }))
}
