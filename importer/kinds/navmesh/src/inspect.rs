//! What `inspect`, `export` and the report say of navmeshes and their tiles.

use lodestone_engine::{Build, Export, Fact, Inspector, Registry, ReportView, Result};
use lodestone_formats::{
    AssetId, Kind,
    index::Entry,
    navmesh::{Navmesh, NavmeshTile},
};
use serde_json::{Value, json};

/// Adds the inspectors of navmeshes to a registry. It is the scene's importer that cooks them.
pub fn register(registry: &mut Registry) {
    registry.inspector(NavmeshInspector).inspector(TileInspector);
}

struct NavmeshInspector;

impl Inspector for NavmeshInspector {
    fn kind(&self) -> Kind {
        Kind::NAVMESH
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let navmesh = Navmesh::from_blob(&build.blob(id)?)?;
        let bounds = Some(navmesh.bounds).filter(|bounds| !bounds.is_empty());
        Ok(json!({
            "area": short(navmesh.area),
            "tiles": navmesh.tiles.len(),
            "triangles": triangle_count(&navmesh),
            "bounds": bounds.map(|all| json!({"min": all.min.map(short), "max": all.max.map(short)})),
            "radius": short(navmesh.agent.radius),
            "height": short(navmesh.agent.height),
            "step": short(navmesh.agent.step),
            "slope": short(navmesh.agent.slope),
            "cell": short(navmesh.cell_size),
            "distance": navmesh.distance.map(short),
        }))
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        lodestone_gltf::export(build, id, export)
    }

    fn report(&self) -> Option<ReportView> {
        Some(ReportView::new("Navmeshes", facts).note("Each tile is an asset of its own."))
    }
}

fn facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let navmesh = Navmesh::from_blob(&build.blob(entry.id)?)?;
    let (area, agent) = (navmesh.area, navmesh.agent);
    Ok(vec![
        Fact::measure("Area", area, format!("{area:.1} m²"), navmesh.tiles.is_empty()),
        Fact::text("Agent", format!("radius {} m, height {} m", agent.radius, agent.height)),
        Fact::count("Tiles", navmesh.tiles.len() as u64),
        Fact::count("Triangles", triangle_count(&navmesh)),
    ])
}

fn triangle_count(navmesh: &Navmesh) -> u64 {
    navmesh.tiles.iter().map(|tile| u64::from(tile.triangles)).sum()
}

/// To four decimals, so that 0.1 is not shown as 0.10000000149.
fn short(value: f32) -> f64 {
    (f64::from(value) * 1e4).round() / 1e4
}

struct TileInspector;

impl Inspector for TileInspector {
    fn kind(&self) -> Kind {
        Kind::NAVMESH_TILE
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let tile = NavmeshTile::from_blob(&build.blob(id)?)?;
        Ok(json!({"vertices": tile.vertices.len(), "triangles": tile.triangles.len()}))
    }
}
