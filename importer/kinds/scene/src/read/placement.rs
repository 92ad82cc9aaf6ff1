//! An object's transform, light and camera, and a scene's `stream`, checked.

use std::ops::Range;

use glam::{Quat, Vec3};
use lodestone_engine::{Error, Result};
use lodestone_formats::{
    Trs,
    model::{Camera, Light, LightShape},
};
use toml::Spanned;

use super::{
    manifest::{CameraKeys, LightKeys, ObjectKeys, Scale, Shape, StreamKeys},
    pieces::Piece,
};

/// How far from its origin a streamed scene may reach, in metres. There a float has steps of a metre.
pub(crate) const MAX_REACH: f32 = 1e7;

/// A scene's `stream`, in metres.
#[derive(Clone, Copy)]
pub(crate) struct StreamSettings {
    pub cell: f32,
    pub distance: f32,
}

/// Checks values, and blames one place in the file.
pub(super) struct ValueChecker<'a> {
    piece: &'a Piece<'a>,
    span: Range<usize>,
}

impl<'a> ValueChecker<'a> {
    pub fn at<T>(piece: &'a Piece<'a>, value: &Spanned<T>) -> Self {
        let span = value.span();
        Self { piece, span }
    }

    pub fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds {
            return Ok(());
        }
        let error = Error::new("scene-value", message);
        Err(self.piece.error_at(self.span.clone(), error))
    }

    pub fn triple(&self, key: &str, values: &[f32]) -> Result<Vec3> {
        let holds = values.len() == 3 && values.iter().all(|value| value.is_finite());
        self.require(holds, &format!("`{key}` must be three finite numbers"))?;
        Ok(Vec3::from_slice(values))
    }
}

pub(super) fn stream(piece: &Piece<'_>, keys: &StreamKeys) -> Result<StreamSettings> {
    let length = |key: &str, value: &Option<Spanned<f32>>, default| {
        let Some(value) = value else {
            return Ok(default);
        };
        let message = format!("`stream.{key}` must be from 0.1 to {MAX_REACH} metres");
        let holds = (0.1..=MAX_REACH).contains(value.as_ref());
        ValueChecker::at(piece, value).require(holds, &message).map(|()| *value.as_ref())
    };
    let cell = length("cell", &keys.cell, 64.0)?;
    Ok(StreamSettings { cell, distance: length("distance", &keys.distance, 4.0 * cell)? })
}

pub(super) fn transform(piece: &Piece<'_>, keys: &ObjectKeys) -> Result<Trs> {
    let triple = |key, value: &Option<Spanned<Vec<f32>>>| {
        let checked =
            |value: &Spanned<Vec<f32>>| ValueChecker::at(piece, value).triple(key, value.as_ref());
        value.as_ref().map(checked).transpose()
    };
    let position = triple("position", &keys.position)?.unwrap_or_default();
    let mut radians = triple("rotation", &keys.rotation)?.unwrap_or_default().map(f32::to_radians);
    if let Some((target, place)) = triple("look_at", &keys.look_at)?.zip(keys.look_at.as_ref()) {
        let check = ValueChecker::at(piece, place);
        check.require(
            keys.rotation.is_none(),
            "`look_at` and `rotation` both turn the object; keep one",
        )?;
        let way = target - position;
        check.require(
            way != Vec3::ZERO && way.is_finite(),
            "`look_at` must be a point other than `position`",
        )?;
        let level = libm::hypotf(way.x, way.z);
        radians.x = libm::atan2f(way.y, level);
        radians.y = if level > 0.0 { libm::atan2f(-way.x, -way.z) } else { 0.0 };
    }
    let scale = keys.scale.as_ref().map(|scale| match scale.as_ref() {
        Scale::Uniform(factor) => ValueChecker::at(piece, scale).triple("scale", &[*factor; 3]),
        Scale::Axes(factors) => ValueChecker::at(piece, scale).triple("scale", factors),
    });
    Ok(Trs {
        translation: position.into(),
        // Roll, then pitch, then yaw: the order in which a camera stays level.
        rotation: rotation_of(radians).to_array(),
        scale: scale.transpose()?.unwrap_or(Vec3::ONE).into(),
    })
}

pub(super) fn light(piece: &Piece<'_>, keys: &Spanned<LightKeys>) -> Result<Light> {
    let (check, keys) = (ValueChecker::at(piece, keys), keys.as_ref());
    let color = check.triple("color", keys.color.as_deref().unwrap_or(&[1.0; 3]))?;
    let intensity = keys.intensity.unwrap_or(1.0);
    check.require(
        color.min_element() >= 0.0 && (0.0..=f32::MAX).contains(&intensity),
        "a light's `color` and `intensity` must be finite and not negative",
    )?;
    check.require(
        keys.range.is_none_or(|range| range > 0.0 && range.is_finite()),
        "a light's `range` must be finite and above 0",
    )?;
    check.require(
        keys.range.is_none() || keys.shape != Shape::Directional,
        "a directional light has no `range`",
    )?;
    check.require(
        keys.inner_angle.or(keys.outer_angle).is_none() || keys.shape == Shape::Spot,
        "`inner_angle` and `outer_angle` need `type = \"spot\"`",
    )?;
    let (inner, outer) = (keys.inner_angle.unwrap_or(0.0), keys.outer_angle.unwrap_or(45.0));
    check.require(
        0.0 <= inner && inner <= outer && 0.0 < outer && outer <= 90.0,
        "a spot's angles are degrees from its axis: 0 ≤ `inner_angle` ≤ `outer_angle` ≤ 90",
    )?;
    let shape = match keys.shape {
        Shape::Point => LightShape::Point,
        Shape::Directional => LightShape::Directional,
        Shape::Spot => LightShape::Spot { inner: inner.to_radians(), outer: outer.to_radians() },
    };
    let mut light = Light::new(shape, color.into(), intensity);
    (light.range, light.shadows) = (keys.range, keys.shadows);
    Ok(light)
}

pub(super) fn camera(piece: &Piece<'_>, keys: &Spanned<CameraKeys>) -> Result<Camera> {
    let (check, keys) = (ValueChecker::at(piece, keys), keys.as_ref());
    if let Some(height) = keys.view_height {
        let (near, far) = (keys.near.unwrap_or(0.0), keys.far.unwrap_or(2000.0));
        check
            .require(keys.fov.is_none(), "a camera has a `fov` or a `view_height`, and not both")?;
        check.require(height > 0.0 && height.is_finite(), "`view_height` is in metres, above 0")?;
        check.require(
            0.0 <= near && near < far && far.is_finite(),
            "a camera's planes must be finite, with 0 ≤ `near` < `far`",
        )?;
        // Only other engines take the width, and they fit it to their window.
        let half_size = [height / 2.0 * (16.0 / 9.0), height / 2.0];
        return Ok(Camera::Orthographic { half_size, near, far });
    }
    let (fov, near) = (keys.fov.unwrap_or(60.0), keys.near.unwrap_or(0.05));
    check.require(0.0 < fov && fov < 180.0, "a camera's `fov` is in degrees, between 0 and 180")?;
    check.require(
        near > 0.0 && near.is_finite() && keys.far.is_none_or(|far| far > near && far.is_finite()),
        "a camera's planes must be finite, with 0 < `near` < `far`",
    )?;
    Ok(Camera::Perspective { fov_y: fov.to_radians(), aspect: None, near, far: keys.far })
}

/// Turns about Z, then X, then Y. `Quat::from_euler` takes the system's sine, whose last bit differs
/// between Windows and Linux.
fn rotation_of(radians: Vec3) -> Quat {
    let about = |axis: Vec3, angle: f32| {
        let (sin, cos) = libm::sincosf(angle / 2.0);
        Quat::from_vec4((axis * sin).extend(cos)).as_dquat()
    };
    (about(Vec3::Y, radians.y) * about(Vec3::X, radians.x) * about(Vec3::Z, radians.z)).as_quat()
}
