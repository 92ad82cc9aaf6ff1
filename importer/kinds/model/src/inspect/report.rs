//! The report's view of meshes: each one's chain of LODs.

use lodestone_engine::{Build, Fact, ReportView, Result};
use lodestone_formats::{index::Entry, mesh::Mesh};

pub(super) fn view() -> ReportView {
    ReportView::new("Meshes", facts)
        .note("Each LOD gives its triangles and its error.")
        .sort_by("LODs")
}

fn facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let mesh = Mesh::read(&build.head(entry)?)?;
    let lods = mesh.lods.iter().map(|lod| {
        let triangles = u64::from(lod.index_count / 3);
        (triangles, error_text(lod.error * mesh.unit))
    });
    Ok(vec![Fact::count("Vertices", mesh.vertex_count.into()), Fact::bars("LODs", lods)])
}

/// A distance with three significant digits.
fn error_text(metres: f32) -> String {
    let rounded = |value: f32| format!("{value:.2e}").parse().unwrap_or(value);
    match metres {
        0.0 => "exact".into(),
        1.0.. => format!("{} m", rounded(metres)),
        _ => format!("{} mm", rounded(metres * 1000.0)),
    }
}
