//! The job that places the cubes of one region, and measures the walls around each.

use std::{sync::Arc, time::Duration};

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use lodestone_engine::{Content, Job, Notes, Result, Sharing};
use lodestone_formats::bake::{Cube, CubeWalls};
use lodestone_light::mesh::{Caster, Level, Line, Surface};
use serde::Serialize;

use super::seeds::{Seed, thinned};

/// A cube reaches this many spacings.
pub(crate) const REACH: f32 = 2.0;

/// No ray of a job goes further from its seeds than this many spacings.
pub(super) const SIGHT: f32 = 5.0;

/// Cubes that see each other are at least this many spacings apart.
const LEAST_DISTANCE: f32 = 0.8;

/// A gap of fewer spacings than this gets no cube.
const LEAST_GAP: f32 = 0.1;

/// A cube keeps this many spacings from the walls, where there is room.
const CLEARANCE: f32 = 0.3;

/// Ground is open if nothing stands within this many spacings.
const OPEN_DISTANCE: f32 = 2.5;

/// Between double-sided back faces that are fewer metres apart lies a thick wall, and not a room.
const NARROWEST_ROOM: f32 = 1.2;

/// A cube that has no light yet.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct CubeSite {
    pub position: Vec3,
    pub walls: CubeWalls,
}

/// What the cubes of a region are for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) enum Duty {
    /// They fill every gap that is wide enough.
    Everywhere,
    /// The same, but they leave open ground to coarser ones.
    NearThings,
    /// They stand only where finer ones cannot reach.
    OpenSpace,
}

/// Its result is an array of [`CubeSite`].
#[derive(Serialize)]
pub(super) struct CubeJob {
    #[serde(skip)]
    pub level: Arc<Level>,
    /// A hash of all of the level that its rays can meet.
    pub surroundings: [u8; 32],
    /// An array of [`Seed`].
    pub seeds: Content,
    /// The places of the lamps nearby, around which light changes quickly even in the open.
    pub lamps: Vec<[f32; 3]>,
    pub spacing: f32,
    pub duty: Duty,
}

impl Job for CubeJob {
    const NAME: &'static str = "cubes";
    const VERSION: u32 = 2;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        16 * self.seeds.len() as u64
    }

    fn cost(&self) -> Duration {
        Duration::from_micros(self.seeds.len() as u64 / 2)
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let mut caster = Caster::new(&self.level);
        let seeds = bytemuck::pod_collect_to_vec::<u8, Seed>(&self.seeds).into_iter();
        let seeds = thinned(seeds, Vec3::splat(4.0 / self.spacing)).into_iter();
        let mut candidates: Vec<_> =
            seeds.filter_map(|seed| self.above(seed, &mut caster)).collect();
        // Open floors come first, since that is where things move.
        candidates
            .sort_by_key(|&(seed, height)| (height < self.spacing / 2.0, seed.normal.y < 0.7));

        // Each candidate becomes a cube unless one that it can see is near. So every room gets its own.
        let mut places: Vec<Vec3> = Vec::new();
        let is_served = |places: &[Vec3], point: Vec3, caster: &mut Caster<'_>| {
            let near =
                places.iter().filter(|place| place.distance(point) < LEAST_DISTANCE * self.spacing);
            near.into_iter().any(|&place| !caster.is_blocked(Line::between(point, place)))
        };
        for (seed, height) in candidates {
            let point = seed.position + seed.normal * height;
            if is_served(&places, point, &mut caster)
                || self.is_left_to_coarser(point, seed.normal, &mut caster)
            {
                continue;
            }
            let point = self.away_from_walls(point, &mut caster);
            if !is_served(&places, point, &mut caster)
                && !is_in_solid(point, SIGHT / 2.0 * self.spacing, &mut caster)
            {
                places.push(point);
            }
        }

        let reach = REACH * self.spacing;
        let sites = places.into_iter().map(|position| {
            let cast = |direction: [f32; 3]| {
                Some(hit(&mut caster, position, direction.into(), reach)?.distance)
            };
            CubeSite { position, walls: Cube::measure_walls(reach, cast) }
        });
        Ok(bytemuck::cast_slice(&sites.collect::<Vec<_>>()).to_vec())
    }
}

impl CubeJob {
    /// The seed, with the height above it at which a cube would stand.
    fn above(&self, seed: Seed, caster: &mut Caster<'_>) -> Option<(Seed, f32)> {
        let [wanted, least] = match self.duty {
            Duty::OpenSpace => [1.5; 2],
            Duty::Everywhere | Duty::NearThings => [1.0, LEAST_GAP],
        };
        let start = seed.position + seed.normal * (self.spacing / 256.0);
        let gap = hit(caster, start, seed.normal, wanted * self.spacing);
        let gap = gap.map_or(wanted * self.spacing, |surface| surface.distance);
        (gap >= least * self.spacing).then_some((seed, gap / 2.0))
    }

    fn is_left_to_coarser(&self, point: Vec3, normal: Vec3, caster: &mut Caster<'_>) -> bool {
        let distance = OPEN_DISTANCE * self.spacing;
        let (u, v) = normal.any_orthonormal_pair();
        let around = [u, -u, v, -v, u + v, u - v, v - u, -u - v].into_iter();
        // The lowest rays dip towards the ground, to find what is lower than the cube.
        let rays =
            around.flat_map(|side| [-0.15, 0.2, 1.0].map(|rise| side.normalize() + normal * rise));
        self.duty == Duty::NearThings
            && self.lamps.iter().all(|&lamp| point.distance(lamp.into()) > distance)
            && rays
                .chain([normal])
                .all(|ray| hit(caster, point, ray.normalize(), distance).is_none())
    }

    fn away_from_walls(&self, mut point: Vec3, caster: &mut Caster<'_>) -> Vec3 {
        let clearance = CLEARANCE * self.spacing;
        for axis in Vec3::AXES {
            let [ahead, behind] = [axis, -axis].map(|way| {
                hit(caster, point, way, 2.0 * clearance)
                    .map_or(2.0 * clearance, |wall| wall.distance)
            });
            let kept = clearance.min(ahead.midpoint(behind));
            point += axis * ((kept - behind).max(0.0) - (kept - ahead).max(0.0));
        }
        point
    }
}

/// The first opaque surface within `length` along a unit vector.
pub(crate) fn hit(
    caster: &mut Caster<'_>,
    origin: Vec3,
    direction: Vec3,
    length: f32,
) -> Option<Surface> {
    caster.cast(Line { origin, direction, length }).surface
}

/// Whether most of what is seen from a point, within `sight` metres, is the inside of something.
pub(crate) fn is_in_solid(point: Vec3, sight: f32, caster: &mut Caster<'_>) -> bool {
    let diagonals = [[1.0, 1.0, 1.0], [1.0, 1.0, -1.0], [1.0, -1.0, 1.0], [-1.0, 1.0, 1.0]];
    let lines = Vec3::AXES.into_iter().chain(diagonals.map(|way| Vec3::from(way).normalize()));
    let (mut hidden_backs, mut backs, mut narrowest) = (0, 0, f32::MAX);
    for line in lines {
        let ends =
            [line, -line].map(|way| hit(caster, point, way, sight).filter(|end| end.is_back));
        backs += ends.iter().flatten().count();
        hidden_backs += ends.iter().flatten().filter(|end| !end.is_double_sided).count();
        if let [Some(a), Some(b)] = ends {
            narrowest = narrowest.min(a.distance + b.distance);
        }
    }
    hidden_backs >= 8 || (backs >= 8 && narrowest < NARROWEST_ROOM)
}
