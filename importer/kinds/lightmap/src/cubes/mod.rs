//! Places ambient cubes.
//!
//! Cubes stand above surfaces and not on a grid, so that none is wasted inside a wall and no room is missed.
//! They come in tiers. Each has twice the spacing of the one before, and stands further from the surfaces.
//!
//! | Module | Holds |
//! |---|---|
//! | `seeds` | the points above which cubes may stand |
//! | `job` | choosing among those of one region |

mod job;
mod seeds;

use std::{collections::BTreeMap, sync::Arc};

use glam::Vec3;
use lodestone_engine::{Context, Result};
use lodestone_light::mesh::Aabb;
use rayon::prelude::*;

use self::{
    job::{CubeJob, Duty, SIGHT},
    seeds::Seed,
};
pub(crate) use self::{
    job::{CubeSite, REACH, hit, is_in_solid},
    seeds::normal_matrix,
};
use crate::{level::SceneLevel, scene::Owner};

/// The most tiers. Beyond the last, models take the light of the open sky.
const TIERS: usize = 5;

/// The side of a job's region, in spacings.
const REGION: f32 = 8.0;

/// The cubes of one owner, tier and region.
pub(crate) struct CubeGroup {
    pub owner: Owner,
    pub tier: usize,
    pub spacing: f32,
    pub sites: Vec<CubeSite>,
}

/// The cube of a grid that has `point`. The origin is in the middle of one, so a small level is not cut up.
pub(crate) fn region_of(point: Vec3, side: f32) -> [i32; 3] {
    (point / side + 0.5).floor().as_ivec3().into()
}

/// A voxel world has cubes of its own, so in one there is only the finest tier.
pub(crate) fn place(cx: &Context<'_>, scene: &SceneLevel, finest: f32) -> Result<Vec<CubeGroup>> {
    let bounds = scene.level.instances().map(|(_, bounds)| bounds).fold(Aabb::EMPTY, Aabb::union);
    let extent = if scene.world.is_some() { 0.0 } else { (bounds.max - bounds.min).max_element() };
    let spacings = (0..TIERS).map(|tier| finest * (1 << tier) as f32);
    let spacings: Vec<f32> =
        spacings.take_while(|&spacing| spacing == finest || spacing < extent / 2.0).collect();

    let jobs = cx.parallel(|| {
        let of_shapes: Vec<_> =
            scene.shapes.par_iter().map(|shape| seeds::of_shape(shape, &spacings)).collect();
        let of_tier = |(tier, &spacing): (usize, &f32)| {
            let duty = match tier {
                0 if spacings.len() == 1 => Duty::Everywhere,
                0 => Duty::NearThings,
                _ => Duty::OpenSpace,
            };
            let regions = by_region(scene, |shape| &of_shapes[shape][tier], REGION * spacing);
            let regions = regions.into_par_iter();
            regions.map(move |((owner, _), seeds)| {
                (owner.clone(), tier, job(scene, &seeds, spacing, duty))
            })
        };
        spacings.par_iter().enumerate().flat_map(of_tier).collect::<Vec<_>>()
    });
    let spawned =
        jobs.into_iter().map(|(owner, tier, job)| (owner, tier, cx.spawn("ambient cubes", job)));
    let mut groups = Vec::new();
    for (owner, tier, job) in spawned.collect::<Vec<_>>() {
        let sites = bytemuck::pod_collect_to_vec(&job.wait()?);
        groups.push(CubeGroup { owner, tier, spacing: spacings[tier], sites });
    }
    groups.retain(|group| !group.sites.is_empty());
    Ok(groups)
}

/// The seeds of all placements, in the scene's space.
fn by_region<'a>(
    scene: &'a SceneLevel,
    of_shape: impl Fn(usize) -> &'a [Seed],
    side: f32,
) -> BTreeMap<(&'a Owner, [i32; 3]), Vec<Seed>> {
    let mut regions = BTreeMap::<_, Vec<Seed>>::new();
    for placement in scene.placements.iter().filter(|placement| !placement.mesh.is_coarse) {
        let (transform, to_normal) =
            (placement.mesh.transform, normal_matrix(placement.mesh.transform));
        let seeds = of_shape(placement.shape).iter().map(|seed| Seed {
            position: transform.transform_point3(seed.position),
            normal: (to_normal * seed.normal).normalize_or(Vec3::Y),
        });
        let seeds: Vec<_> = seeds.map(|seed| (region_of(seed.position, side), seed)).collect();
        for run in seeds.chunk_by(|a, b| a.0 == b.0) {
            let region = regions.entry((&placement.mesh.owner, run[0].0)).or_default();
            for &(_, seed) in run {
                region.push(seed);
                region.extend(placement.has_backs.then_some(Seed { normal: -seed.normal, ..seed }));
            }
        }
    }
    regions
}

fn job(scene: &SceneLevel, seeds: &[Seed], spacing: f32, duty: Duty) -> CubeJob {
    let seen = Aabb::around(seeds.iter().map(|seed| seed.position)).grow(SIGHT * spacing);
    let lamps = scene.level.lights().lamps.iter().map(|lamp| lamp.position);
    let lamps = lamps.filter(|&lamp| duty == Duty::NearThings && seen.meets(Aabb::around([lamp])));
    CubeJob {
        level: Arc::clone(&scene.level),
        surroundings: *scene.snapshot.hash_within(seen).as_bytes(),
        seeds: bytemuck::cast_slice(seeds).to_vec().into(),
        lamps: lamps.map(Vec3::into).collect(),
        spacing,
        duty,
    }
}
