//! Follows single lines through a level.

use glam::Vec3;
use lodestone_formats::world::LightGroup;

use super::{Level, NO_TARGET};
use crate::{
    mesh::{
        bvh::{Line, STOP, Stack, TriangleHit, walk},
        input::{Passage, Place, Placed},
    },
    rgb::{self, Rgb},
    trace::lanes::{LaneSet, with_lanes},
};

/// A ray that ends on an edge is sent again, turned by less than this many radians.
pub(crate) const RETRY_ANGLE: f32 = 0.002;

/// Two surfaces lie back to back if a line crosses them within this distance, rounding aside.
pub(crate) const TWIN_GAP: f32 = 1e-4;

/// Where a line crosses a triangle of an instance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    /// Its index in the level.
    pub(crate) instance: u32,
    pub(crate) hit: TriangleHit,
}

impl Crossing {
    #[inline]
    pub(crate) fn place(&self) -> Place {
        Place { triangle: self.hit.triangle, weights: self.hit.weights }
    }

    /// Crossings at one distance are told apart by what they cross, so that the nearest is the same
    /// in every tree.
    #[inline]
    fn rank(&self) -> (u32, u32, u32) {
        (self.hit.distance.to_bits(), self.instance, self.hit.triangle)
    }
}

/// What a line meets.
#[derive(Clone, Copy, Debug)]
pub struct Sight {
    /// The first opaque surface, if it meets one.
    pub surface: Option<Surface>,
    /// The tint of the glass before that.
    pub tint: Rgb,
}

/// The point where a line has hit a surface.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    /// How far along the line it is.
    pub distance: f32,
    /// The id of its instance.
    pub instance: u64,
    /// The triangle of that one's mesh.
    pub triangle: u32,
    /// The receiver of that instance which holds its light, if there is one.
    pub receiver: Option<u32>,
    /// Whether it is the back of its triangle.
    pub is_back: bool,
    /// Whether its material is double-sided.
    pub is_double_sided: bool,
    /// The normal for shading, on the side that was hit.
    pub normal: Vec3,
    /// The share of light that it reflects.
    pub albedo: Rgb,
    /// The radiance that it emits.
    pub emission: Rgb,
    /// The group of that.
    pub group: LightGroup,
}

/// Traces lines through a level. Each thread needs its own.
pub struct Caster<'a> {
    pub(crate) level: &'a Level,
    stacks: [Stack; 2],
    panes: Vec<(Crossing, Rgb)>,
}

impl<'a> Caster<'a> {
    /// A caster for `level`.
    pub fn new(level: &'a Level) -> Self {
        Self { level, stacks: bytemuck::Zeroable::zeroed(), panes: Vec::new() }
    }

    /// What `line` meets.
    pub fn cast(&mut self, line: Line) -> Sight {
        let (crossing, tint) = self.follow(line);
        let surface = crossing.map(|crossing| {
            let (placed, place, hit) = (self.placed(&crossing), crossing.place(), crossing.hit);
            let material = placed.material(hit.triangle);
            let is_shown = !hit.is_back || material.is_double_sided;
            Surface {
                distance: hit.distance,
                instance: placed.instance.id,
                triangle: hit.triangle,
                receiver: placed.receiver(place, hit.is_back).filter(|_| !hit.is_on_edge),
                is_back: hit.is_back,
                is_double_sided: material.is_double_sided,
                normal: self.normal(&crossing),
                albedo: placed.color(place).truncate().to_array(),
                emission: if is_shown && !hit.is_on_edge {
                    placed.emission(place)
                } else {
                    rgb::BLACK
                },
                group: material.group,
            }
        });
        Sight { surface, tint }
    }

    /// The share of light that gets from one end of `line` to the other.
    pub fn transmittance(&mut self, line: Line) -> Rgb {
        if self.is_blocked(line) { rgb::BLACK } else { self.tint_before(line.length) }
    }

    /// Whether anything opaque lies on `line`.
    pub fn is_blocked(&mut self, line: Line) -> bool {
        self.stops(line, |_, _| STOP) < 0.0
    }

    #[inline]
    pub(crate) fn placed(&self, crossing: &Crossing) -> &'a Placed {
        &self.level.instances[crossing.instance as usize]
    }

    /// The normal for shading, on the side that was crossed first.
    pub(crate) fn normal(&self, crossing: &Crossing) -> Vec3 {
        let placed = self.placed(crossing);
        let normal = placed.normal(crossing.place(), placed.face(crossing.hit.triangle));
        if crossing.hit.is_back { -normal } else { normal }
    }

    /// The target that holds the light of a crossing.
    #[inline]
    pub(crate) fn target(&self, crossing: &Crossing) -> u32 {
        let placed = self.placed(crossing);
        match placed.receiver(crossing.place(), crossing.hit.is_back) {
            Some(receiver) if !crossing.hit.is_on_edge => placed.first_target + receiver,
            _ => NO_TARGET,
        }
    }

    /// The surface whose light comes along `line`, and the tint of the glass before it.
    pub(crate) fn follow(&mut self, mut line: Line) -> (Option<Crossing>, Rgb) {
        let mut end = self.nearest(line);
        // The edge of a floor may belong to the room beyond a wall, so its light cannot be used.
        if end.is_some_and(|end| end.hit.is_on_edge) {
            let turn = Vec3::new(0.53, 0.31, -0.71) * RETRY_ANGLE;
            line.direction = (line.direction + turn).normalize();
            end = self.nearest(line);
        }
        (end, self.tint_before(end.map_or(line.length, |end| end.hit.distance)))
    }

    /// The first opaque crossing. Of two surfaces that lie back to back, it is the one that faces the
    /// line.
    pub(crate) fn nearest(&mut self, line: Line) -> Option<Crossing> {
        let [mut front, mut back] = [None::<Crossing>; 2];
        let thickness = TWIN_GAP + 4e-6 * line.origin.abs().max_element();
        let behind = |back: &Crossing| back.hit.distance * (1.0 + 1e-4) + thickness;
        self.stops(
            line,
            #[inline(always)]
            |crossing, limit| {
                let best = if crossing.hit.is_back { &mut back } else { &mut front };
                if best.is_none_or(|best| crossing.rank() < best.rank()) {
                    *best = Some(crossing);
                }
                limit.min(if crossing.hit.is_back {
                    behind(&crossing)
                } else {
                    crossing.hit.distance
                })
            },
        );
        let (Some(front), Some(back)) = (front, back) else { return front.or(back) };
        let face = |crossing: &Crossing| self.placed(crossing).face(crossing.hit.triangle);
        let is_twin =
            || front.hit.distance <= behind(&back) && face(&front).dot(face(&back)) < -0.9999;
        Some(if front.hit.distance <= back.hit.distance || is_twin() { front } else { back })
    }

    /// The first crossing of one instance, through its holes and its glass.
    pub(crate) fn nearest_of(&mut self, instance: u32, line: Line) -> Option<Crossing> {
        let (placed, mut nearest) = (&self.level.instances[instance as usize], None::<Crossing>);
        let mut visit = |hit: TriangleHit, _| {
            let crossing = Crossing { instance, hit };
            if nearest.is_none_or(|nearest| crossing.rank() < nearest.rank()) {
                nearest = Some(crossing);
            }
            hit.distance
        };
        let (instructions, stack) = (self.level.instructions, &mut self.stacks[1]);
        with_lanes!(instructions, |lanes| cross(
            lanes,
            placed,
            stack,
            &line,
            line.length,
            &mut visit
        ));
        nearest
    }

    /// Calls `visit` with opaque crossings in no order, and with the limit of the line. It returns a
    /// new limit, or [`STOP`]; and so does this. The glass on the way is noted.
    #[inline(always)]
    pub(crate) fn stops(&mut self, line: Line, mut visit: impl FnMut(Crossing, f32) -> f32) -> f32 {
        let instructions = self.level.instructions;
        with_lanes!(instructions, |lanes| self.stops_with(lanes, line, &mut visit))
    }

    #[inline(always)]
    fn stops_with(
        &mut self,
        lanes: impl LaneSet,
        line: Line,
        visit: &mut impl FnMut(Crossing, f32) -> f32,
    ) -> f32 {
        let Self { level, stacks: [outer, inner], panes } = self;
        panes.clear();
        walk(
            lanes,
            &level.nodes,
            outer,
            (line.origin, line.direction),
            line.length,
            #[inline(always)]
            |instance, limit| {
                let placed = &level.instances[instance as usize];
                cross(
                    lanes,
                    placed,
                    inner,
                    &line,
                    limit,
                    #[inline(always)]
                    |hit, limit| {
                        let crossing = Crossing { instance, hit };
                        match placed.passage(crossing.place()) {
                            Passage::Stopped => return visit(crossing, limit),
                            Passage::Tinted(tint) => panes.push((crossing, tint)),
                            Passage::Clear => {}
                        }
                        limit
                    },
                )
            },
        )
    }

    /// The tint of the glass that the last line has passed, up to a distance.
    #[inline]
    fn tint_before(&mut self, distance: f32) -> Rgb {
        if self.panes.is_empty() {
            return rgb::WHITE;
        }
        self.panes.sort_unstable_by_key(|(pane, _)| pane.rank());
        let (mut tint, mut passed) = (rgb::WHITE, 0.0);
        for (pane, color) in self.panes.iter().take_while(|pane| pane.0.hit.distance < distance) {
            // Triangles overlap at their edges, and must tint only once there.
            if pane.hit.distance >= passed {
                tint = rgb::mul(tint, *color);
                passed = pane.hit.distance + self.placed(pane).gap;
            }
        }
        tint
    }
}

/// Crosses the triangles of one instance. Distances stay those of the level, since the direction is
/// scaled with the mesh.
#[inline(always)]
fn cross(
    lanes: impl LaneSet,
    placed: &Placed,
    stack: &mut Stack,
    line: &Line,
    limit: f32,
    visit: impl FnMut(TriangleHit, f32) -> f32,
) -> f32 {
    let own =
        (placed.inverse * (line.origin - placed.translation), placed.inverse * line.direction);
    placed.instance.mesh.tree.cross(lanes, stack, own, limit, visit)
}
