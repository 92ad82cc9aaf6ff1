//! Each mesh's chain of LODs.

use lodestone_engine::{Build, Result};
use lodestone_formats::{Descriptor, index::Entry, mesh::Mesh};
use rayon::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Row {
    asset: usize,
    vertices: u32,
    /// Triangles and error in metres, full detail first.
    lods: Vec<(u32, f64)>,
}

pub(super) fn rows(build: &Build, entries: &[Entry<'_>]) -> Result<Vec<Row>> {
    let meshes = entries.par_iter().enumerate();
    let meshes = meshes.filter(|(_, entry)| entry.kind == Mesh::KIND);
    let rows = meshes.map(|(asset, entry)| {
        let mesh = Mesh::read(&build.head(entry)?)?;
        let lods = mesh.lods.iter();
        let lods = lods.map(|lod| (lod.index_count / 3, super::rounded(lod.error * mesh.unit)));
        Ok(Row {
            asset,
            vertices: mesh.vertex_count,
            lods: lods.collect(),
        })
    });
    rows.collect()
}
