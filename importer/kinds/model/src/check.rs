//! What a model must satisfy whatever its format, and the errors that say it does not.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use glam::Mat4;
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    mesh::{MAX_INDICES, MAX_VERTICES},
    model::{Camera, Light, LightShape, MAX_MORPH_WEIGHTS, Node},
};

use super::{
    geometry::Primitive,
    source::{MAX_DECODED_BYTES, MAX_NODES, SourceMesh, SourceModel},
    transform::matrix,
};

impl SourceModel {
    /// The checks that do not depend on the file's format.
    pub fn check(&self) -> Result<()> {
        check_node_count(self.nodes.len())?;
        check_weight_count(self.shown().map(|(_, shown)| self.weights(shown).len()))?;
        for (index, mesh) in self.meshes.iter().enumerate() {
            let place = |error| within(error, "mesh", index, &mesh.name);
            check_numbers(&mesh.weights, "a morph weight").map_err(place)?;
            let mut primitives = mesh.primitives.iter();
            primitives.try_for_each(Primitive::check).map_err(place)?;
        }
        let joints_used: Vec<_> = self.meshes.iter().map(SourceMesh::joints_used).collect();
        for ((index, node), world) in self.nodes.iter().enumerate().zip(self.world_matrices()) {
            self.check_node(node, world, &joints_used)
                .map_err(|error| within(error, "node", index, &node.name))?;
        }
        for (index, clip) in self.clips.iter().enumerate() {
            let place = |error| within(error, "animation", index, &clip.name);
            check_numbers(&[clip.duration, clip.start], "its length").map_err(place)?;
            for track in &clip.tracks {
                check_numbers(&track.times, "a key's time").map_err(place)?;
                check_numbers(bytemuck::cast_slice(&track.values), "a key").map_err(place)?;
            }
        }
        Ok(())
    }

    fn check_node(&self, node: &Node, world: Mat4, joints_used: &[usize]) -> Result<()> {
        check_numbers(&world.to_cols_array(), "a part of its transform")?;
        let Some(shown) = &node.mesh else {
            return Ok(());
        };
        check_numbers(&shown.weights, "a morph weight")?;
        for instance in &shown.instances {
            check_numbers(&matrix(instance).to_cols_array(), "an instance's transform")?;
        }
        if let Some(skin) = shown.skin {
            let skin = &self.skins[skin as usize];
            let matrices = skin.inverse_binds.as_flattened().as_flattened();
            check_numbers(matrices, "a part of its skin's bind pose")?;
            let (used, count) = (joints_used[shown.mesh as usize], skin.joints.len());
            if used > count {
                return Err(damaged(format!(
                    "joint index {} is out of range: its skin has {count} joints",
                    used - 1
                )));
            }
        }
        Ok(())
    }

    /// Exporters write lights and cameras that cannot work. That is no reason to refuse the geometry.
    pub fn repair_lights_and_cameras(&mut self, cx: &Context<'_>) {
        for (index, node) in self.nodes.iter_mut().enumerate() {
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
        Camera::Perspective {
            fov_y,
            aspect,
            near,
            far,
        } => {
            *fov_y = positive_or(*fov_y, FRAC_PI_3).min(179.9_f32.to_radians());
            *aspect = aspect.filter(is_positive);
            *near = positive_or(*near, 0.05);
            *far = far.filter(|far| is_positive(&(far - *near)));
        }
        Camera::Orthographic {
            half_size,
            near,
            far,
        } => {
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

/// The error for a file that contradicts its format.
pub(super) fn damaged(what: impl Into<String>) -> Error {
    Error::new("model-invalid", what.into()).help("export the model again from its original")
}

/// The error for a file that is over one of the importer's limits.
pub(super) fn too_large(what: impl Into<String>) -> Error {
    Error::new("model-too-large", what.into()).help("split the model, or reduce its detail")
}

pub(super) fn check_node_count(count: usize) -> Result<()> {
    if count > MAX_NODES {
        return Err(too_large(format!(
            "it has {count} nodes; the limit is {MAX_NODES}"
        )));
    }
    Ok(())
}

/// `targets` gives the number of morph targets of each node.
pub(super) fn check_weight_count(targets: impl Iterator<Item = usize>) -> Result<()> {
    let count: usize = targets.sum();
    if count > MAX_MORPH_WEIGHTS {
        return Err(too_large(format!(
            "its nodes have {count} morph weights between them; the limit is {MAX_MORPH_WEIGHTS}"
        )));
    }
    Ok(())
}

pub(super) fn check_decoded_size(bytes: u64) -> Result<()> {
    if bytes > MAX_DECODED_BYTES {
        return Err(too_large(format!(
            "it decodes to over {} GiB",
            MAX_DECODED_BYTES >> 30
        )));
    }
    Ok(())
}

/// Refuses a mesh that is over the format's limits.
pub(super) fn check_size(vertices: usize, indices: usize) -> Result<()> {
    if vertices > MAX_VERTICES as usize || indices > MAX_INDICES as usize {
        return Err(too_large(format!(
            "a mesh has {vertices} vertices and {} triangles; the limit is {MAX_VERTICES} of each",
            indices / 3
        )));
    }
    Ok(())
}

/// Refuses an index that names no vertex.
pub(super) fn check_indices(indices: &[u32], count: usize) -> Result<()> {
    match indices.iter().copied().max() {
        Some(index) if index as usize >= count => Err(damaged(format!(
            "index {index} is out of range: there are {count} vertices"
        ))),
        _ => Ok(()),
    }
}

/// Not NaN, and not a magnitude whose squares and sums would overflow further on.
pub(super) fn is_usable(value: &f32) -> bool {
    value.abs() < 1e15
}

/// Refuses a value that is not [usable](is_usable).
pub(super) fn check_numbers(values: &[f32], what: impl std::fmt::Display) -> Result<()> {
    // Without an early exit the common case is vectorized.
    if values
        .iter()
        .fold(true, |all, value| all & is_usable(value))
    {
        return Ok(());
    }
    let value = values.iter().find(|value| !is_usable(value));
    let value = value.unwrap_or(&f32::NAN);
    Err(damaged(format!("{what} is {value:e}, not a usable number")))
}

/// Says which part of the file `error` concerns.
pub(super) fn within(error: Error, kind: &str, index: usize, name: &str) -> Error {
    error.within(&describe(kind, index, name))
}

/// A part of the file, for messages: `mesh "Body"`, or `mesh 3` if it has no name.
pub(super) fn describe(kind: &str, index: usize, name: &str) -> String {
    match name {
        "" => format!("{kind} {index}"),
        _ => format!("{kind} {name:?}"),
    }
}
