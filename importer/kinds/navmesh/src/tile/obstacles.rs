//! The outlines of walls and ledges, and the room that they leave for the middle of an agent.
//!
//! Where a floor does not lead on, the next cell holds something in the way or lacks ground. An obstacle
//! is the convex hull of that, taken from the triangles, and keeps the agent one radius away. The hull
//! fills a little of an inner corner, which the agent could not reach anyway.

use std::ops::Range;

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};

use super::{
    floors::{Floor, POS_X, POS_Z, SLACK, WAYS, two_steps},
    heightfield::{Grid, Heightfield, side},
    polygon::{
        NO_EXTENT, X, Y, Z, clip, clip_into, convex_hull, edges, nearest_share, turn, widened,
    },
};
use crate::settings::Settings;

/// An outline's corners lie on a grid with this many steps to a cell.
const FINE: i32 = 1 << 12;

/// The corners of a cell, counter-clockwise.
const SQUARE: [IVec2; 4] =
    [IVec2::ZERO, IVec2::new(FINE, 0), IVec2::splat(FINE), IVec2::new(0, FINE)];

/// The cells by which the radius is lessened, so that a line at exactly that distance is free.
const GRAZE: f64 = 1e-4;

struct Obstacle {
    cell: IVec2,
    /// Counter-clockwise, each with the outward normal of the edge that starts there.
    corners: Vec<(DVec2, DVec2)>,
}

/// The buffers for finding outlines.
#[derive(Default)]
struct Outliner {
    strip: Vec<DVec3>,
    part: Vec<DVec3>,
    ground: Vec<IVec2>,
    blocked: Vec<IVec2>,
}

pub(super) struct Obstacles<'a> {
    floors: &'a [Floor],
    grid: Grid,
    /// In cells.
    radius: f64,
    /// The radius, rounded up.
    reach: i32,
    all: Vec<Obstacle>,
    /// For each floor, its part of `met`, which indexes `all`.
    of_floor: Vec<Range<usize>>,
    met: Vec<u32>,
    /// For each cell, whether some floor within a radius has an obstacle.
    is_near: Vec<bool>,
}

impl<'a> Obstacles<'a> {
    pub fn new(field: &Heightfield, floors: &'a [Floor], settings: &Settings) -> Self {
        let (grid, radius) = (field.grid, settings.radius_in_cells());
        let (mut all, mut of_floor, mut met) = (Vec::new(), Vec::new(), Vec::new());
        let (mut outliner, reach) = (Outliner::default(), radius.ceil() as i32);
        let mut is_near = vec![false; grid.len()];
        // On level ground, several floors meet the same obstacle.
        let mut latest = vec![None; grid.len()];
        let inner = Grid { origin: grid.origin + 1, width: grid.width - 2 };
        for floor in floors {
            let start = met.len();
            let cells = inner.index(floor.cell).map(|_| cells_to_examine(floors, floor));
            for (cell, is_dead_end) in cells.into_iter().flatten() {
                let view = (floor.top, floor.rise, is_dead_end);
                let known = &mut latest[grid.index(cell).expect("it is next to an inner cell")];
                if known.is_none_or(|(seen, _)| seen != view) {
                    let mut outline = outliner.outline(field, cell, floor, settings);
                    // A steep slope or the inside of a solid has no outline, and yet does not lead on.
                    if outline.is_empty() && is_dead_end {
                        outline = SQUARE.into();
                    }
                    *known = Some((view, (!outline.is_empty()).then_some(all.len() as u32)));
                    all.extend((!outline.is_empty()).then(|| Obstacle::new(cell, &outline)));
                }
                met.extend(known.and_then(|(_, obstacle)| obstacle));
            }
            if met.len() > start {
                let around = Grid { origin: floor.cell - reach, width: 2 * reach + 1 };
                around
                    .cells()
                    .filter_map(|cell| grid.index(cell))
                    .for_each(|index| is_near[index] = true);
            }
            of_floor.push(start..met.len());
        }
        Self { floors, grid, radius, reach, all, of_floor, met, is_near }
    }

    /// The obstacles that come within a radius of a floor. They are found by walking, so that those of
    /// other storeys do not count.
    pub fn around(&self, floor: u32) -> Surroundings<'_> {
        let cell = self.floors[floor as usize].cell;
        let mut found: Vec<u32> = Vec::new();
        if self.grid.index(cell).is_some_and(|index| self.is_near[index]) {
            found.reserve(64);
            for [first, second] in [[POS_X, POS_Z], [POS_Z, POS_X]] {
                self.walk_line(floor, first, |turn| {
                    self.walk_line(turn, second, |reached| {
                        let met = &self.met[self.of_floor[reached as usize].clone()];
                        for obstacle in met {
                            if !found.contains(obstacle) {
                                found.push(*obstacle);
                            }
                        }
                    });
                });
            }
        }
        let is_close = |obstacle: &&Obstacle| {
            let gap = ((obstacle.cell - cell).abs() - 1).max(IVec2::ZERO);
            f64::from(gap.length_squared()) < self.radius * self.radius
        };
        let obstacles = found.iter().map(|&index| &self.all[index as usize]).filter(is_close);
        Surroundings { obstacles: obstacles.collect(), radius: self.radius - GRAZE }
    }

    /// Visits a floor, and those within a radius of it along a way and its opposite.
    fn walk_line(&self, from: u32, way: usize, mut visit: impl FnMut(u32)) {
        visit(from);
        for way in [way, way + 2] {
            let next = |&floor: &u32| self.floors[floor as usize].links[way];
            std::iter::successors(next(&from), next).take(self.reach as usize).for_each(&mut visit);
        }
    }
}

/// The cells in which a floor may meet an obstacle, each with whether it must.
fn cells_to_examine(floors: &[Floor], floor: &Floor) -> Vec<(IVec2, bool)> {
    let (mut cells, mut is_at_edge) = (Vec::new(), false);
    for (way, &step) in WAYS.iter().enumerate() {
        let next = (way + 1) % 4;
        if floor.links[way].is_none() {
            cells.push((floor.cell + step, true));
            // If either way led on, the floor there would look at the cell between them.
            if floor.links[next].is_none() {
                cells.push((floor.cell + step + WAYS[next], false));
            }
        }
        is_at_edge |= two_steps(floors, floor, way, next).is_none();
    }
    // A ledge lies in the last cell that has ground.
    cells.extend(is_at_edge.then_some((floor.cell, false)));
    cells
}

impl Outliner {
    /// The outline of what stops an agent in `cell` who stands as high as `floor`. It may be empty.
    fn outline(
        &mut self,
        field: &Heightfield,
        cell: IVec2,
        floor: &Floor,
        settings: &Settings,
    ) -> Vec<IVec2> {
        let knee = floor.top + floor.reach(settings);
        let (sole, head) =
            (floor.top - floor.reach(settings) - floor.rise, floor.top + settings.height - SLACK);
        let in_cell =
            |corner: DVec3| ((corner.xz() - cell.as_dvec2()) * f64::from(FINE) + 0.5).as_ivec2();
        self.ground.clear();
        self.blocked.clear();
        let mut has_ground = [false; 4];
        for fragment in field.column(cell).iter().take_while(|fragment| fragment.low <= head) {
            let adds_ground =
                fragment.high >= sole && fragment.low <= knee && has_ground != [true; 4];
            if adds_ground || fragment.high >= knee {
                clip_into::<Z>(&field.triangle(fragment).corners, side(cell.y), &mut self.strip);
                clip_into::<X>(&self.strip, side(cell.x), &mut self.part);
            }
            if adds_ground {
                clip::<Y>(&self.part, [sole.into(), knee.into()], |corner| {
                    let point = *self.ground.push_mut(in_cell(corner));
                    (0..4).for_each(|index| has_ground[index] |= point == SQUARE[index]);
                });
            }
            if fragment.high >= knee {
                clip::<Y>(&self.part, [knee.into(), head.into()], |corner| {
                    self.blocked.push(in_cell(corner))
                });
            }
        }

        // The hull of the ground closes its cracks. Where it ends within the cell, all beyond is a drop.
        if has_ground != [true; 4] {
            let ground = convex_hull(&mut self.ground);
            if ground.len() < 3 {
                return SQUARE.into();
            }
            for (from, to) in edges(&ground) {
                let beyond = SQUARE.into_iter().filter(|&corner| turn(from, to, corner) < 0);
                self.blocked.extend(beyond.flat_map(|corner| [corner, from, to]));
            }
        }
        convex_hull(&mut self.blocked)
    }
}

impl Obstacle {
    fn new(cell: IVec2, outline: &[IVec2]) -> Self {
        let corners = edges(outline).map(|(from, to)| {
            let place = cell.as_dvec2() + from.as_dvec2() / f64::from(FINE);
            (place, (from - to).as_dvec2().perp().normalize_or_zero())
        });
        Self { cell, corners: corners.collect() }
    }

    /// The distances along a line between which it is nearer than `radius`. They cross if it never is.
    fn shadow(&self, start: DVec2, direction: DVec2, radius: f64) -> [f64; 2] {
        let on_line =
            |point: DVec2| (direction.dot(point - start), direction.perp_dot(point - start));
        let mut shadow = NO_EXTENT;
        // The grown outline is an arc round each corner, and each edge moved outwards.
        for ((from, normal), (to, _)) in edges(&self.corners) {
            let (along, across) = on_line(from);
            if across.abs() < radius {
                let half = (radius * radius - across * across).sqrt();
                shadow = widened(widened(shadow, along - half), along + half);
            }
            let (a, b) = (on_line(from + normal * radius), on_line(to + normal * radius));
            if a.1 * b.1 < 0.0 {
                shadow = widened(shadow, a.0 + (b.0 - a.0) * a.1 / (a.1 - b.1));
            }
        }
        shadow
    }
}

/// The obstacles near one floor.
pub(super) struct Surroundings<'a> {
    obstacles: Vec<&'a Obstacle>,
    pub radius: f64,
}

/// The part of a line across a cell from its first free point to its last.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    pub from: f64,
    pub to: f64,
    /// Whether some obstacle bulges over it in between.
    pub is_grazed: bool,
}

impl Surroundings<'_> {
    /// The opening in a line that is one cell long.
    pub fn opening(&self, start: DVec2, direction: DVec2) -> Option<Opening> {
        let mut shadows = Vec::with_capacity(self.obstacles.len());
        for obstacle in &self.obstacles {
            let shadow @ [low, high] = obstacle.shadow(start, direction, self.radius);
            if low < 0.0 && high > 1.0 {
                return None;
            }
            if low < 1.0 && high > 0.0 {
                shadows.push(shadow);
            }
        }
        let hiding = |at: f64| shadows.iter().find(|[low, high]| *low < at && at < *high);
        let (mut from, mut to) = (0.0, 1.0);
        while let Some(&[_, high]) = hiding(from) {
            from = high;
        }
        while let Some(&[low, _]) = hiding(to) {
            to = low;
        }
        let is_grazed = shadows.iter().any(|&[low, high]| from <= low && high <= to);
        (from < to).then_some(Opening { from, to, is_grazed })
    }

    /// The point of an obstacle that is nearest to `point`.
    pub fn nearest(&self, point: DVec2) -> Option<DVec2> {
        let edges = self.obstacles.iter().flat_map(|obstacle| edges(&obstacle.corners));
        let nearest = edges.map(|((a, _), (b, _))| a + (b - a) * nearest_share(a, b, point));
        nearest.min_by(|a, b| a.distance_squared(point).total_cmp(&b.distance_squared(point)))
    }
}
