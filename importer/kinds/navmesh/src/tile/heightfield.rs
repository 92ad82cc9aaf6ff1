//! For each cell, the triangles that pass through its column and the heights at which they do.

use std::ops::Range;

use glam::{DVec2, DVec3, IVec2, Vec3, Vec3Swizzles};
use lodestone_formats::navmesh::CELL_UNITS;

use super::{
    TooDense,
    polygon::{NO_EXTENT, X, Y, Z, clip, clip_into, extent, widened},
};
use crate::{settings::Settings, shape::Face};

const MAX_FRAGMENTS: usize = 1 << 24;

/// A square of cells.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub origin: IVec2,
    pub width: i32,
}

impl Grid {
    pub fn len(self) -> usize {
        (self.width * self.width) as usize
    }

    /// Cells are numbered row by row.
    pub fn index(self, cell: IVec2) -> Option<usize> {
        let IVec2 { x, y: z } = cell - self.origin;
        let is_inside = (0..self.width).contains(&x) && (0..self.width).contains(&z);
        is_inside.then(|| (z * self.width + x) as usize)
    }

    pub fn cells(self) -> impl Iterator<Item = IVec2> {
        let row = move |z| (0..self.width).map(move |x| self.origin + IVec2::new(x, z));
        (0..self.width).flat_map(row)
    }

    /// The cells along one axis that an extent passes through. What only ends on a cell's side is not in
    /// it, and what lies in that side belongs to the higher cell.
    fn crossed(self, first: i32, [low, high]: [f64; 2]) -> Range<i32> {
        let start = low.floor() as i32;
        let end = (high.ceil() as i32).max(start.saturating_add(1));
        start.max(first)..end.min(first + self.width)
    }
}

pub(super) struct Triangle {
    pub corners: [DVec3; 3],
    pub is_walkable: bool,
    /// Whether it is walkable only for want of a floor below it.
    pub is_upside_down: bool,
    /// By how much its height differs across a cell.
    pub rise: f32,
    /// The number of its shape in the tile.
    pub body: u32,
    /// See [`Face::solid_from`].
    pub solid_from: f32,
}

impl Triangle {
    pub fn all_in(
        grid: Grid,
        settings: &Settings,
        bodies: impl Iterator<Item = Vec<Face>>,
    ) -> Vec<Self> {
        let (units, least_upness) = (f64::from(CELL_UNITS), settings.least_upness());
        // Snapping puts what is meant to lie on a cell's side exactly there.
        let snap =
            |metres: f32| (f64::from(metres) / f64::from(settings.cell) * units).round() / units;
        let place = |corner: Vec3| DVec3::new(snap(corner.x), corner.y.into(), snap(corner.z));
        let (low, high) = (grid.origin.as_dvec2(), (grid.origin + grid.width).as_dvec2());
        let mut triangles = Vec::new();
        for (body, faces) in (0..).zip(bodies) {
            for face in faces {
                let corners @ [a, b, c] = face.corners.map(place);
                if a.max(b).max(c).xz().cmplt(low).any() || a.min(b).min(c).xz().cmpgt(high).any() {
                    continue;
                }
                let normal = face.normal();
                let is_upside_down = face.is_in_downward_sheet && normal.y < 0.0;
                let up = if is_upside_down { -normal.y } else { normal.y };
                let is_walkable = up > least_upness * normal.length();
                let gradient = (normal.x.abs() + normal.z.abs()) / up;
                let rise = if is_walkable { gradient as f32 * settings.cell } else { 0.0 };
                let solid_from = face.solid_from;
                triangles.push(Self {
                    corners,
                    is_walkable,
                    is_upside_down,
                    rise,
                    body,
                    solid_from,
                });
            }
        }
        triangles
    }

    /// Whether it has one height, and covers the whole grid.
    pub fn is_level_across(&self, grid: Grid) -> bool {
        let corners = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE];
        let covers =
            |corner: &IVec2| self.facing_at((grid.origin + *corner * grid.width).as_dvec2()) != 0;
        self.corners.iter().all(|corner| corner.y == self.corners[0].y)
            && corners.iter().all(covers)
    }

    /// 1 if the upright line through `point` meets it and it faces up, −1 if it faces down, or else 0.
    pub fn facing_at(&self, point: DVec2) -> i32 {
        let [a, b, c] = self.corners.map(|corner| corner.xz() - point);
        let turns = [a.perp_dot(b), b.perp_dot(c), c.perp_dot(a)];
        i32::from(turns.iter().all(|&turn| turn < 0.0))
            - i32::from(turns.iter().all(|&turn| turn > 0.0))
    }
}

/// The extent of a row or a column of cells.
pub(super) fn side(cell: i32) -> [f64; 2] {
    [cell.into(), (cell + 1).into()]
}

/// The part of a triangle in one cell.
#[derive(Clone, Copy, Default)]
pub(super) struct Fragment {
    pub low: f32,
    pub high: f32,
    triangle: u32,
}

pub(super) struct Heightfield {
    pub grid: Grid,
    triangles: Vec<Triangle>,
    /// Cell by cell, and in each from the lowest.
    fragments: Vec<Fragment>,
    /// Where each cell's fragments start, and where the last end.
    starts: Vec<u32>,
}

impl Heightfield {
    pub fn new(grid: Grid, triangles: Vec<Triangle>) -> Result<Self, TooDense> {
        // Each cell is cut from the whole triangle, so its heights do not depend on where the grid starts.
        let mut found = Vec::with_capacity(3 * triangles.len() + grid.len());
        let mut strip = Vec::new();
        for (triangle, Triangle { corners, .. }) in (0..).zip(&triangles) {
            let whole = extent::<Y>(corners);
            for z in grid.crossed(grid.origin.y, extent::<Z>(corners)) {
                clip_into::<Z>(corners, side(z), &mut strip);
                for x in grid.crossed(grid.origin.x, extent::<X>(&strip)) {
                    let mut heights = whole;
                    if whole[0] < whole[1] {
                        heights = NO_EXTENT;
                        clip::<X>(&strip, side(x), |corner| heights = widened(heights, corner.y));
                    }
                    let [low, high] = heights.map(|height| height as f32);
                    let cell = grid.index(IVec2::new(x, z)).filter(|_| low <= high);
                    found.extend(cell.map(|cell| (cell as u32, Fragment { low, high, triangle })));
                }
            }
            if found.len() > MAX_FRAGMENTS {
                return Err(TooDense);
            }
        }

        // A counting sort brings each cell's fragments together.
        let mut starts = vec![0; grid.len() + 1];
        found.iter().for_each(|&(cell, _)| starts[cell as usize] += 1);
        (0..grid.len()).for_each(|cell| starts[cell + 1] += starts[cell]);
        let mut fragments = vec![Fragment::default(); found.len()];
        for (cell, fragment) in found {
            starts[cell as usize] -= 1;
            fragments[starts[cell as usize] as usize] = fragment;
        }
        for range in starts.windows(2) {
            let column = &mut fragments[range[0] as usize..range[1] as usize];
            column.sort_unstable_by(|a, b| a.low.total_cmp(&b.low));
        }
        Ok(Self { grid, triangles, fragments, starts })
    }

    pub fn column(&self, cell: IVec2) -> &[Fragment] {
        let range = |index: usize| self.starts[index] as usize..self.starts[index + 1] as usize;
        self.grid.index(cell).map_or(&[], |index| &self.fragments[range(index)])
    }

    pub fn triangle(&self, fragment: &Fragment) -> &Triangle {
        &self.triangles[fragment.triangle as usize]
    }
}
