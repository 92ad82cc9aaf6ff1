//! The errors for a model that is invalid or too large, and the small checks that give them.

use lodestone_engine::{Error, Result};
use lodestone_formats::{
    mesh::{MAX_INDICES, MAX_VERTICES},
    model::MAX_MORPH_WEIGHTS,
};

/// The most nodes, and the most GPU instances, in one file.
pub(crate) const MAX_NODES: usize = 1 << 22;
/// The most bytes of geometry and keys that one file may decode to.
pub(crate) const MAX_DECODED_BYTES: u64 = 8 << 30;

/// The error for a file that contradicts its format.
pub(crate) fn damaged(what: impl Into<String>) -> Error {
    Error::new("model-invalid", what.into()).help("export the model again from its original")
}

/// The error for a file that is over one of the importer's limits.
pub(crate) fn too_large(what: impl Into<String>) -> Error {
    Error::new("model-too-large", what.into()).help("split the model, or reduce its detail")
}

pub(crate) fn check_node_count(count: usize) -> Result<()> {
    if count > MAX_NODES {
        return Err(too_large(format!("it has {count} nodes; the limit is {MAX_NODES}")));
    }
    Ok(())
}

/// `targets` gives the number of morph targets of each node.
pub(crate) fn check_weight_count(targets: impl Iterator<Item = usize>) -> Result<()> {
    let count: usize = targets.sum();
    if count > MAX_MORPH_WEIGHTS {
        return Err(too_large(format!(
            "its nodes have {count} morph weights between them; the limit is {MAX_MORPH_WEIGHTS}"
        )));
    }
    Ok(())
}

pub(crate) fn check_decoded_size(bytes: u64) -> Result<()> {
    if bytes > MAX_DECODED_BYTES {
        return Err(too_large(format!("it decodes to over {} GiB", MAX_DECODED_BYTES >> 30)));
    }
    Ok(())
}

/// Refuses a mesh that is over the format's limits.
pub(crate) fn check_size(vertices: usize, indices: usize) -> Result<()> {
    if vertices > MAX_VERTICES as usize || indices > MAX_INDICES as usize {
        return Err(too_large(format!(
            "a mesh has {vertices} vertices and {} triangles; the limit is {MAX_VERTICES} of each",
            indices / 3
        )));
    }
    Ok(())
}

/// Refuses an index that names no vertex.
pub(crate) fn check_indices(indices: &[u32], count: usize) -> Result<()> {
    match indices.iter().copied().max() {
        Some(index) if index as usize >= count => {
            Err(damaged(format!("index {index} is out of range: there are {count} vertices")))
        }
        _ => Ok(()),
    }
}

/// Not NaN, and not a magnitude whose squares and sums would overflow further on.
pub(crate) fn is_usable(value: &f32) -> bool {
    value.abs() < 1e15
}

/// Refuses a value that is not [usable](is_usable).
pub(crate) fn check_numbers(values: &[f32], what: impl std::fmt::Display) -> Result<()> {
    // Without an early exit the common case is vectorized.
    if values.iter().fold(true, |all, value| all & is_usable(value)) {
        return Ok(());
    }
    let value = values.iter().find(|value| !is_usable(value)).unwrap_or(&f32::NAN);
    Err(damaged(format!("{what} is {value:e}, not a usable number")))
}

/// Says which part of the file `error` concerns.
pub(crate) fn within(error: Error, kind: &str, index: usize, name: &str) -> Error {
    error.within(&describe(kind, index, name))
}

/// A part of the file, for messages: `mesh "Body"`, or `mesh 3` if it has no name.
pub(crate) fn describe(kind: &str, index: usize, name: &str) -> String {
    match name {
        "" => format!("{kind} {index}"),
        _ => format!("{kind} {name:?}"),
    }
}
