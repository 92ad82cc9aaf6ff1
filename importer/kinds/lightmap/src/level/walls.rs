//! Gives the placements that thin walls stand on layouts of their own, which are parted at those walls.

use std::collections::BTreeMap;

use lodestone_charts::{WallFoot, find_walls};
use lodestone_engine::Result;
use lodestone_formats::BlobHash;
use rayon::prelude::*;

use super::{Placement, shapes::ShapePlan};

/// Returns the plans that the placements then name. Those with one shape and the same walls still share one.
pub(super) fn part(
    plans: Vec<ShapePlan>,
    placements: &mut [Placement],
    texel: f32,
) -> Result<Vec<ShapePlan>> {
    let geometries = plans.par_iter().map(|plan| plan.job.geometry());
    let geometries: Vec<_> = geometries.collect::<Result<_>>()?;
    let is_solid =
        |placement: &Placement| placement.mesh.casts_shadows && !placement.mesh.is_coarse;
    let solid = placements.iter().filter(|placement| is_solid(placement));
    let solid: Vec<_> = solid.map(|one| (&geometries[one.shape], one.mesh.transform)).collect();
    let mut found = find_walls(&solid, texel).into_iter();

    let (mut numbers, mut parted) = (BTreeMap::new(), Vec::new());
    for placement in placements {
        let walls = is_solid(placement).then(|| found.next()).flatten().unwrap_or_default();
        let key = (placement.shape, name_suffix(&walls));
        placement.shape = *numbers.entry(key).or_insert_with_key(|(shape, suffix)| {
            let mut plan = plans[*shape].clone();
            plan.name.push_str(suffix);
            parted.push(ShapePlan { job: plan.job.with_walls(walls), ..plan });
            parted.len() - 1
        });
    }
    Ok(parted)
}

fn name_suffix(walls: &[WallFoot]) -> String {
    if walls.is_empty() {
        return String::new();
    }
    let numbers: Vec<_> =
        walls.iter().map(|wall| [wall.ends[0], wall.ends[1], wall.normal]).collect();
    format!("_{}", &BlobHash::of(bytemuck::cast_slice(&numbers)).to_string()[..16])
}
