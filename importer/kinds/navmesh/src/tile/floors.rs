//! Where in each cell an agent can stand, and to which floors of the next cells it can step.

use glam::{DVec2, IVec2};

use super::heightfield::{Fragment, Heightfield};
use crate::settings::Settings;

/// The metres by which a step may be too high or a ceiling too low, since meshes are stored rounded.
pub(super) const SLACK: f32 = 0.002;

/// The ways out of a cell, counter-clockwise. The opposite of a way is two further on.
pub(super) const WAYS: [IVec2; 4] = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];
pub(super) const POS_X: usize = 0;
pub(super) const POS_Z: usize = 1;
pub(super) const NEG_X: usize = 2;
pub(super) const NEG_Z: usize = 3;

/// Two places in a cell where no authored edge is likely to lie.
const PROBES: [DVec2; 2] = [DVec2::new(0.291_37, 0.414_21), DVec2::new(0.732_05, 0.577_22)];

pub(super) struct Floor {
    pub cell: IVec2,
    /// The height of its highest point.
    pub top: f32,
    ceiling: f32,
    /// By how much its slope rises across the cell.
    pub rise: f32,
    /// The index of the floor that each of the [`WAYS`] leads to.
    pub links: [Option<u32>; 4],
}

impl Floor {
    /// How much higher or lower the next floor may be. A slope is no step, however low the agent's are.
    pub fn reach(&self, settings: &Settings) -> f32 {
        settings.step.max(self.rise) + SLACK
    }
}

/// The floor that is reached by going one way and then another.
pub(super) fn two_steps(
    floors: &[Floor],
    from: &Floor,
    first: usize,
    second: usize,
) -> Option<u32> {
    floors[from.links[first]? as usize].links[second]
}

/// All floors, row by row.
pub(super) fn find(field: &Heightfield, settings: &Settings) -> Vec<Floor> {
    let (mut floors, mut columns) = (Vec::new(), Vec::with_capacity(field.grid.len()));
    for cell in field.grid.cells() {
        let start = floors.len();
        add_floors(field, cell, settings, &mut floors);
        columns.push(start..floors.len());
    }
    for from in 0..floors.len() {
        for way in [POS_X, POS_Z] {
            let Some(column) = field.grid.index(floors[from].cell + WAYS[way]) else {
                continue;
            };
            let is_next = |&to: &usize| {
                floors[to].links[way + 2].is_none()
                    && can_step(&floors[from], &floors[to], settings)
            };
            if let Some(to) = columns[column].clone().find(is_next) {
                floors[from].links[way] = Some(to as u32);
                floors[to].links[way + 2] = Some(from as u32);
            }
        }
    }
    floors
}

fn can_step(a: &Floor, b: &Floor, settings: &Settings) -> bool {
    (a.top - b.top).abs() <= a.reach(settings).max(b.reach(settings))
        && a.ceiling.min(b.ceiling) - a.top.max(b.top) >= settings.height - SLACK
}

fn add_floors(field: &Heightfield, cell: IVec2, settings: &Settings, floors: &mut Vec<Floor>) {
    let column = field.column(cell);
    let (mut top, mut is_lowest) = (f32::NEG_INFINITY, true);
    // The height and the rise of the highest walkable fragment since the last gap.
    let mut ground = (f32::NEG_INFINITY, 0.0);
    for (index, fragment) in column.iter().enumerate() {
        let triangle = field.triangle(fragment);
        top = top.max(fragment.high);
        if triangle.is_walkable
            && (is_lowest || !triangle.is_upside_down)
            && (fragment.high, triangle.rise) > ground
        {
            ground = (fragment.high, triangle.rise);
        }
        let above = &column[index + 1..];
        let ceiling = above.first().map_or(f32::INFINITY, |next| next.low);
        if ceiling - top < settings.height - SLACK {
            continue;
        }
        // Whatever lies within a step above walkable ground is stepped on, however steep it is.
        let floor = Floor { cell, top, ceiling, rise: ground.1, links: [None; 4] };
        let is_enclosed = |probe: &DVec2| {
            is_in_solid(field, above, cell.as_dvec2() + *probe, top + settings.step)
        };
        // A crack in a ceiling can fool one probe, but hardly both.
        if top - ground.0 <= floor.reach(settings) && !PROBES.iter().all(is_enclosed) {
            floors.push(floor);
        }
        (ground, is_lowest) = ((f32::NEG_INFINITY, 0.0), false);
    }
}

/// Whether a line that rises from `point` at `height` leaves some shape more often than it enters it.
fn is_in_solid(field: &Heightfield, above: &[Fragment], point: DVec2, height: f32) -> bool {
    let triangles = above.iter().map(|fragment| field.triangle(fragment));
    let crossings = triangles
        .filter(|triangle| triangle.solid_from <= height)
        .map(|triangle| (triangle.body, triangle.facing_at(point)));
    let mut crossings: Vec<_> = crossings.filter(|&(_, facing)| facing != 0).collect();
    crossings.sort_unstable();
    let mut bodies = crossings.chunk_by(|a, b| a.0 == b.0);
    bodies.any(|body| body.iter().map(|&(_, facing)| facing).sum::<i32>() > 0)
}
