//! Traces all rays of a block.

use std::{ops::Range, sync::Arc};

use glam::Vec3;

use super::{
    direct::{DirectLight, ShadowRays, Sunlight, sunlight},
    hemisphere::{Fan, Glow},
    hits::Hits,
    point::Point,
    settle::{Settled, settle},
};
use crate::{
    mesh::{
        bvh::Aabb,
        input::Effort,
        level::{Caster, Level, NO_TARGET},
    },
    rays::Visibility,
};

/// The most receivers in a block that [`Block::all`] makes.
const BLOCK_RECEIVERS: u32 = 1024;

/// Receivers that are traced together.
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// Some receivers of an instance.
    Texels {
        /// Its id.
        instance: u64,
        /// Their numbers.
        receivers: Range<u32>,
    },
    /// Ambient cubes at these places. Each is six receivers, which face +X, −X, +Y, −Y, +Z and −Z.
    Cubes(Arc<[Vec3]>),
}

impl Block {
    /// Blocks for all receivers of the instances whose light is to be solved. Those of one instance
    /// do not depend on the others.
    pub fn all(level: &Level) -> Vec<Self> {
        let mut blocks = Vec::new();
        for (instance, _) in level.instances().filter(|(instance, _)| !instance.is_given) {
            let count = u64::from(instance.receiver_count());
            let parts = count.div_ceil(BLOCK_RECEIVERS.into());
            let start = |part| (count * part / parts) as u32;
            blocks.extend((0..parts).map(|part| Self::Texels {
                instance: instance.id,
                receivers: start(part)..start(part + 1),
            }));
        }
        blocks
    }

    /// How many receivers it has.
    pub fn receiver_count(&self) -> usize {
        match self {
            Self::Texels { receivers, .. } => receivers.len(),
            Self::Cubes(places) => 6 * places.len(),
        }
    }

    pub(crate) fn settle(&self, caster: &mut Caster<'_>) -> Settled {
        match self {
            Self::Texels { instance, receivers } => {
                let index =
                    caster.level.find(*instance).expect("a block's instance is in the level");
                settle(caster, index as u32, receivers.clone())
            }
            Self::Cubes(places) => {
                let normals = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
                let side =
                    |nth: usize| Point::of_cube(places[nth / 6], normals[nth % 6], nth as u32);
                let points: Vec<_> = (0..self.receiver_count()).map(side).collect();
                Settled { links: vec![NO_TARGET.into(); 4 * points.len()], points, reach: 0.0 }
            }
        }
    }
}

/// All that the rays of a block have found.
#[derive(Debug)]
pub struct Traced {
    /// The id of its instance and the number of its first receiver, unless it is of cubes.
    pub(crate) start: Option<(u64, u32)>,
    /// How many of the points are receivers. Far sides follow them.
    pub(crate) receivers: u32,
    pub(crate) points: Vec<Point>,
    /// See [`Settled::reach`].
    pub(crate) reach: f32,
    pub(crate) links: Hits,
    /// The ends of the rays for bounces, and of the others.
    pub(crate) hits: [Hits; 2],
    /// These two are sorted by point.
    pub(crate) glows: Vec<Glow>,
    pub(crate) direct: Vec<DirectLight>,
    pub(crate) sun: Vec<Sunlight>,
}

impl Traced {
    /// Traces a block, on this thread.
    ///
    /// # Panics
    ///
    /// If the level does not have the block's receivers.
    pub fn new(level: &Level, block: &Block, effort: &Effort) -> Self {
        let caster = &mut Caster::new(level);
        let settled = block.settle(caster);
        Self::of(caster, block, settled, &effort.clamped())
    }

    /// A block with its points and their links, and no rays, which a GPU then sends.
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub(crate) fn settled(level: &Level, block: &Block) -> Self {
        Self::without_rays(level, block, block.settle(&mut Caster::new(level)))
    }

    fn without_rays(level: &Level, block: &Block, settled: Settled) -> Self {
        let Settled { points, links, reach } = settled;
        Self {
            start: match block {
                Block::Texels { instance, receivers } => Some((*instance, receivers.start)),
                Block::Cubes(_) => None,
            },
            receivers: block.receiver_count() as u32,
            reach,
            links: Hits::new(level, vec![4; points.len()], &links),
            hits: [0, 1].map(|_| Hits {
                visibility: Visibility::of_hits(Vec::new(), &[], Vec::new()),
                ids: Vec::new(),
            }),
            glows: Vec::new(),
            direct: Vec::new(),
            sun: Vec::new(),
            points,
        }
    }

    /// About how many bytes the result for this many receivers takes, in memory or stored.
    pub fn bytes_for(receivers: usize, effort: &Effort) -> usize {
        receivers * (150 + 3 * effort.clamped().bounce_rays as usize)
    }

    pub(super) fn of(
        caster: &mut Caster<'_>,
        block: &Block,
        settled: Settled,
        effort: &Effort,
    ) -> Self {
        let (level, points) = (caster.level, &settled.points);
        let mut fan = Fan::new(effort.bounce_rays);
        let mut shadow_rays = ShadowRays::new(level, bounds_of(points), effort.shadow_rays);
        let (mut glows, mut direct) = (Vec::new(), Vec::new());
        let mut keys = [Vec::new(), Vec::new()];
        for (number, point) in points.iter().enumerate().filter(|(_, one)| !one.has(Point::BURIED))
        {
            level.instructions.run(
                #[inline(always)]
                || fan.aim(point),
            );
            let [coarse, fine] = fan.counts(point);
            for ray in 0..coarse + fine {
                let key = fan.trace(caster, (number, point), ray, &mut glows);
                keys[usize::from(ray >= coarse)].push(key);
            }
            shadow_rays.aim(level, point);
            shadow_rays.trace(caster, number, &mut direct);
        }
        let counts =
            |set: usize| points.iter().map(|point| fan.counts(point)[set] as u16).collect();
        Self {
            hits: [0, 1].map(|set| Hits::new(level, counts(set), &keys[set])),
            glows,
            direct,
            sun: points.iter().map(|point| sunlight(caster, point)).collect(),
            ..Self::without_rays(level, block, settled)
        }
    }
}

/// The box around the points that send rays.
pub(crate) fn bounds_of(points: &[Point]) -> Aabb {
    Aabb::around(
        points.iter().filter(|point| !point.has(Point::BURIED)).map(|point| point.position),
    )
}
