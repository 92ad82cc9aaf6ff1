//! The free part of each floor, as triangles.
//!
//! Each side between two floors is cut down to its opening, once for both, and a floor's piece is the convex
//! outline through the openings in its four sides. So pieces always fit, and a passage far narrower than
//! a cell stays open.

use glam::{DVec2, IVec2};
use lodestone_formats::navmesh::{CELL_UNITS, TILE_CELLS};

use super::{
    floors::{Floor, NEG_X, NEG_Z, POS_X, POS_Z, WAYS, two_steps},
    heightfield::Grid,
    obstacles::{Obstacles, Surroundings},
    polygon::{self, edges},
    surface::{Surface, Vertex},
};

const UNITS: f64 = CELL_UNITS as f64;

/// The opening in a side of a floor.
#[derive(Clone, Copy)]
struct Side {
    /// Vertices, the lower first.
    ends: [u32; 2],
    is_grazed: bool,
}

struct Builder<'a> {
    floors: &'a [Floor],
    origin: IVec2,
    surface: Surface,
    /// For each floor, the vertex at its lowest corner.
    corners: Vec<Option<u32>>,
}

/// The pieces of the tile whose lowest cell is `origin`, and of one ring of cells round it.
pub(super) fn triangulate(floors: &[Floor], obstacles: &Obstacles<'_>, origin: IVec2) -> Surface {
    let corners = vec![None; floors.len()];
    let mut builder = Builder { floors, origin, surface: Surface::default(), corners };
    let is_within =
        |floor: &Floor, width| Grid { origin: origin - 1, width }.index(floor.cell).is_some();

    // A floor owns the sides that start at its lowest corner: one along x, and one along z.
    let mut sides = vec![[None; 2]; floors.len()];
    let mut wanted = Vec::new();
    for (index, floor) in (0..).zip(floors).filter(|(_, floor)| is_within(floor, TILE_CELLS + 3)) {
        let near = obstacles.around(index);
        sides[index as usize] = [POS_X, POS_Z].map(|way| builder.side(index, way, &near));
        if is_within(floor, TILE_CELLS + 2) {
            wanted.push((index, floor, near));
        }
    }

    let (mut openings, mut outline, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
    for (index, floor, near) in wanted {
        let side = |owner: Option<u32>, way: usize| sides[owner? as usize][way];
        let reversed = |side: Side| Side { ends: [side.ends[1], side.ends[0]], ..side };
        let around = [
            side(Some(index), POS_X),
            side(floor.links[POS_X], POS_Z),
            side(floor.links[POS_Z], POS_X).map(reversed),
            side(Some(index), POS_Z).map(reversed),
        ];
        openings.clear();
        openings.extend(around.iter().flatten());
        let walls =
            edges(&openings).filter(|(side, next): &(Side, Side)| side.ends[1] != next.ends[0]);
        let is_narrow = walls.count() > 1 || openings.iter().any(|side| side.is_grazed);
        if is_narrow && builder.is_pinched(floor, &openings, &near) {
            continue;
        }
        outline.clear();
        for (side, next) in edges(&openings) {
            let mut add =
                |surface: &Surface, vertex| outline.push((vertex, surface.vertex(vertex).at));
            add(&builder.surface, side.ends[0]);
            if side.ends[1] != next.ends[0] {
                add(&builder.surface, side.ends[1]);
                if let Some(corner) =
                    builder.inner_corner(floor, [side.ends[1], next.ends[0]], &near)
                {
                    add(&builder.surface, corner);
                }
            }
        }
        polygon::triangulate(&mut outline, &mut triangles);
        triangles.drain(..).for_each(|corners| builder.surface.add_triangle(corners));
    }
    builder.surface
}

impl Builder<'_> {
    fn side(&mut self, owner: u32, way: usize, near: &Surroundings<'_>) -> Option<Side> {
        let floor = &self.floors[owner as usize];
        floor.links[if way == POS_X { NEG_Z } else { NEG_X }]?;
        let opening = near.opening(floor.cell.as_dvec2(), WAYS[way].as_dvec2())?;
        let [from, to] = [opening.from, opening.to].map(|share| (share * UNITS + 0.5) as i32);
        let end = |units| match (units, floor.links[way]) {
            (0, _) => self.corner(owner),
            (CELL_UNITS, Some(next)) => self.corner(next),
            _ => self.add_vertex(floor, WAYS[way] * units),
        };
        (from < to).then(|| Side { ends: [from, to].map(end), is_grazed: opening.is_grazed })
    }

    fn corner(&mut self, owner: u32) -> u32 {
        let known = self.corners[owner as usize];
        let vertex =
            known.unwrap_or_else(|| self.add_vertex(&self.floors[owner as usize], IVec2::ZERO));
        *self.corners[owner as usize].insert(vertex)
    }

    /// A vertex that lies `units` from a floor's lowest corner.
    fn add_vertex(&mut self, floor: &Floor, units: IVec2) -> u32 {
        let mix = |share: i32, height: &dyn Fn(bool) -> f32| {
            let low = height(false);
            if share == 0 { low } else { low + (height(true) - low) * share as f32 / UNITS as f32 }
        };
        let y = mix(units.y, &|is_high_z| {
            mix(units.x, &|is_high_x| self.corner_height(floor, is_high_x, is_high_z))
        });
        self.surface.add_vertex(Vertex { at: (floor.cell - self.origin) * CELL_UNITS + units, y })
    }

    /// On a slope, one of the four floors round a corner has its top there, and that is the lowest top.
    fn corner_height(&self, floor: &Floor, is_high_x: bool, is_high_z: bool) -> f32 {
        let (x, z) = (if is_high_x { POS_X } else { NEG_X }, if is_high_z { POS_Z } else { NEG_Z });
        let across = two_steps(self.floors, floor, x, z).or(two_steps(self.floors, floor, z, x));
        let others = [floor.links[x], floor.links[z], across].into_iter().flatten();
        let tops = others.map(|other| self.floors[other as usize].top);
        tops.fold(floor.top, |lowest, top| if top < lowest { top } else { lowest })
    }

    /// Where a vertex lies, in cells.
    fn place(&self, vertex: u32) -> DVec2 {
        self.origin.as_dvec2() + self.surface.vertex(vertex).at.as_dvec2() / UNITS
    }

    /// Whether two obstacles meet between the openings, as the posts of too narrow a doorway do.
    fn is_pinched(&self, floor: &Floor, openings: &[Side], near: &Surroundings<'_>) -> bool {
        const LINES: u32 = 8;
        let ends = || openings.iter().flat_map(|side| side.ends).map(|end| self.place(end));
        let (low, high) =
            (ends().fold(DVec2::MAX, DVec2::min), ends().fold(DVec2::MIN, DVec2::max));
        let cell = floor.cell.as_dvec2();
        (1..LINES).any(|line| {
            let through = low + (high - low) * f64::from(line) / f64::from(LINES);
            near.opening(cell.with_y(through.y), DVec2::X).is_none()
                || near.opening(cell.with_x(through.x), DVec2::Y).is_none()
        })
    }

    /// The vertex at which two walls meet, if a straight wall between `ends` would cut that corner off.
    fn inner_corner(
        &mut self,
        floor: &Floor,
        ends: [u32; 2],
        near: &Surroundings<'_>,
    ) -> Option<u32> {
        let [from, to] = ends.map(|end| self.place(end));
        let room =
            |point: DVec2| Some((near.nearest(point)?.distance(point) - near.radius) * UNITS);
        if room(from.midpoint(to))? < 1.0 {
            return None;
        }
        let tangent = |point: DVec2| {
            let nearest = near.nearest(point)?;
            let normal = (point - nearest).try_normalize()?;
            Some((nearest + normal * near.radius, normal))
        };
        let ((a, a_normal), (b, b_normal)) = (tangent(from)?, tangent(to)?);
        let corner = a + a_normal.perp() * (b - a).dot(b_normal) / a_normal.perp().dot(b_normal);
        let units = ((corner - floor.cell.as_dvec2()) * UNITS).round();
        let is_in_cell = units.cmpgt(DVec2::ZERO).all() && units.cmplt(DVec2::splat(UNITS)).all();
        let is_beyond = (to - from).normalize_or_zero().perp_dot(corner - from) * UNITS < -1.0;
        (is_in_cell && is_beyond && room(corner)? > -1.0)
            .then(|| self.add_vertex(floor, units.as_ivec2()))
    }
}
