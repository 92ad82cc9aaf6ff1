//! A scene's `navmesh` table.

use lodestone_formats::navmesh::TILE_CELLS;
use serde::{Deserialize, Serialize};

/// The degrees by which a floor may be too steep, since meshes are stored rounded.
const SLOPE_SLACK: f64 = 0.25;

/// The most cells in an agent's radius. The work for each cell grows with the square of that.
const FINEST: f32 = 16.0;

/// The keys of a scene's `navmesh` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { radius = 0.4, height = 1.8 }")]
struct Keys {
    radius: Option<f32>,
    height: Option<f32>,
    step: Option<f32>,
    slope: Option<f32>,
    cell: Option<f32>,
}

/// What a navmesh is cooked for. It deserializes from a scene's `navmesh` table, checked.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Keys")]
pub struct Settings {
    pub(crate) radius: f32,
    pub(crate) height: f32,
    pub(crate) step: f32,
    pub(crate) slope: f32,
    pub(crate) cell: f32,
}

impl TryFrom<Keys> for Settings {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let within = |key: &str, value: f32, [low, high]: [f32; 2], unit: &str| {
            let message = || {
                format!("the navmesh's `{key}` is {value}, and must be from {low} to {high} {unit}")
            };
            (low..=high).contains(&value).then_some(value).ok_or_else(message)
        };
        let radius = within("radius", keys.radius.unwrap_or(0.4), [0.01, 1000.0], "metres")?;
        let height = within("height", keys.height.unwrap_or(1.8), [0.02, 1000.0], "metres")?;
        let step = keys.step.unwrap_or(0.3 * height);
        let step =
            within("step", step, [0.0, 0.75 * height], "metres, three quarters of the height")?;
        let slope = within("slope", keys.slope.unwrap_or(45.0), [0.0, 80.0], "degrees")?;
        // A cell must be too small to hold both an obstacle and free space, or two risers of a stair.
        let cells @ [finest, coarsest] = [radius / FINEST, radius / 2.0];
        let cell = keys.cell.unwrap_or((height / 8.0).clamp(finest, coarsest));
        let cell = within("cell", cell, cells, "metres, half of the radius")?;
        Ok(Self { radius, height, step, slope, cell })
    }
}

impl Settings {
    /// In metres.
    pub(crate) fn tile_size(&self) -> f32 {
        self.cell * TILE_CELLS as f32
    }

    pub(crate) fn radius_in_cells(&self) -> f64 {
        f64::from(self.radius) / f64::from(self.cell)
    }

    /// The least y of a walkable triangle's unit normal.
    pub(crate) fn least_upness(&self) -> f64 {
        libm::cos((f64::from(self.slope) + SLOPE_SLACK).to_radians())
    }

    /// The metres by which the mesh may lie above or below the floors of its cells.
    pub(crate) fn height_tolerance(&self) -> f32 {
        self.cell / 2.0
    }
}
