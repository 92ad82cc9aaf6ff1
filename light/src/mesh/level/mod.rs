//! A whole level as rays see it.

pub(crate) mod caster;
mod changes;

use glam::Vec3;
use lodestone_formats::world::{LightGroup, Sun};

pub(crate) use self::caster::{Crossing, RETRY_ANGLE};
pub use self::{
    caster::{Caster, Sight, Surface},
    changes::{Changes, Snapshot},
};
use super::{
    bvh::{Aabb, Item, Node, build},
    input::{Instance, Placed},
    sources::{Cluster, EmitterTree, Lamp, LampPicker, SKY_CELLS, ShadowRay, Sky, Viewpoint},
};
use crate::{
    PackedLight,
    rgb::{self, Rgb},
    trace::Instructions,
};

/// The target that is always black. The cells of the sky follow it, and then the receivers of each
/// instance.
pub(crate) const NO_TARGET: u32 = 0;

/// The target of the first cell of the sky.
pub(crate) const SKY_TARGET: u32 = 1;

/// The light of a level, besides what its materials emit.
#[derive(Clone, Debug, Default)]
pub struct Lights {
    /// What rays see that leave the level.
    pub sky: Sky,
    /// The sun, whose direct light is kept as a share and not as irradiance.
    pub sun: Option<Sun>,
    /// The static lamps, in any order.
    pub lamps: Vec<Lamp>,
}

/// Instances and lights.
#[derive(Debug)]
pub struct Level {
    /// Sorted by id.
    pub(crate) instances: Vec<Placed>,
    /// Their leaves name instances.
    pub(crate) nodes: Vec<Node>,
    pub(crate) lights: Lights,
    pub(crate) emitters: EmitterTree,
    /// That of each instance, for searching.
    pub(crate) first_targets: Vec<u32>,
    pub(crate) target_count: u32,
    pub(crate) instructions: Instructions,
}

impl Level {
    /// How many targets come before those of the instances.
    pub(crate) const FIXED_TARGETS: u32 = SKY_TARGET + SKY_CELLS as u32;

    /// Builds the hierarchies over the instances and their emissive triangles. The order of the
    /// instances and of the lamps makes no difference.
    ///
    /// # Panics
    ///
    /// If two instances have one id, or there are more than 2³² receivers.
    pub fn new(mut instances: Vec<Instance>, mut lights: Lights) -> Self {
        instances.sort_by_key(|instance| instance.id);
        assert!(instances.is_sorted_by(|a, b| a.id < b.id), "two instances have one id");
        lights.lamps.sort_by_cached_key(|lamp| {
            (lamp.position.to_array().map(|along| along as i64), lamp.hash())
        });
        let mut target_count = Self::FIXED_TARGETS;
        let place = |instance: Instance| {
            let first = target_count;
            target_count = first.strict_add(instance.receiver_count());
            Placed::new(instance, first)
        };
        let instances: Vec<_> = instances.into_iter().map(place).collect();
        let casters = (0..)
            .zip(&instances)
            .filter(|(_, one)| one.instance.casts_shadow && !one.bounds.is_empty());
        let mut items: Vec<_> =
            casters.map(|(number, one)| Item { bounds: one.bounds, number }).collect();
        Self {
            nodes: build(&mut items, 1, |items| items[0].number),
            emitters: EmitterTree::new(&instances),
            first_targets: instances.iter().map(|placed| placed.first_target).collect(),
            instances,
            lights,
            target_count,
            instructions: Instructions::default(),
        }
    }

    /// Sets what rays are traced with. That changes only the speed.
    pub fn with_instructions(self, instructions: Instructions) -> Self {
        Self { instructions, ..self }
    }

    /// Its instances in the order of their ids, each with the box around it.
    pub fn instances(&self) -> impl Iterator<Item = (&Instance, Aabb)> {
        self.instances.iter().map(|placed| (&placed.instance, placed.bounds))
    }

    /// Its lights.
    pub fn lights(&self) -> &Lights {
        &self.lights
    }

    /// The index of the instance that has this id.
    pub(crate) fn find(&self, id: u64) -> Option<usize> {
        self.instances.binary_search_by_key(&id, |placed| placed.instance.id).ok()
    }

    /// The instance of a block.
    pub(crate) fn placed(&self, id: u64) -> &Placed {
        &self.instances[self.find(id).expect("a block's instance is in the level")]
    }

    /// Adds the shadow rays to lamps, and to the emissive triangles of `wanted` clusters.
    pub(crate) fn aim_shadow_rays(
        &self,
        lamps: &mut LampPicker,
        from: &Viewpoint,
        budget: u32,
        wanted: impl Fn(&Cluster) -> bool,
        rays: &mut Vec<ShadowRay>,
    ) {
        lamps.aim(from, 2 * budget, rays);
        self.emitters.aim(&self.instances, from, budget, wanted, rays);
    }

    /// The irradiance of direct sunlight on a surface that sees this share of it.
    #[inline]
    pub(crate) fn sunlight(&self, normal: Vec3, share: Rgb) -> Rgb {
        self.lights.sun.map_or(rgb::BLACK, |sun| {
            rgb::scale(rgb::mul(sun.color, share), (-normal.dot(sun.direction.into())).max(0.0))
        })
    }

    /// What a receiver reflects of one group of its `light`, with the direct sunlight.
    pub(crate) fn reflected(
        &self,
        placed: &Placed,
        receiver: u32,
        light: &PackedLight,
        group: LightGroup,
    ) -> Rgb {
        let stored = light.groups[group].get(receiver as usize);
        let (mut sum, share) =
            (stored.map_or(rgb::BLACK, |light| light.rgb()), light.sun[receiver as usize].rgb());
        if group == LightGroup::SUN && share != rgb::BLACK {
            rgb::add_scaled(&mut sum, self.sunlight(placed.frame(receiver).normal, share), 1.0);
        }
        if sum == rgb::BLACK { sum } else { rgb::mul(sum, placed.albedo(receiver)) }
    }

    /// The direction in which the sun stands.
    pub(crate) fn towards_sun(&self) -> Option<Vec3> {
        self.lights.sun.map(|sun| -Vec3::from(sun.direction))
    }
}
