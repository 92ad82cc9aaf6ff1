//! How much of the sun each receiver sees.

use lodestone_formats::chunk::SunShare;

use super::{
    caster::{RayCaster, clip_to_bounds},
    receiver::Receiver,
};
use crate::{Surroundings, rgb};

/// The share of light that travels along `direction` which each receiver gets. A probe's share is
/// that of its first side; the other five have none.
pub fn sun_shares(
    caster: &mut RayCaster<'_>,
    surroundings: &mut impl Surroundings,
    receivers: &[Receiver],
    direction: [f32; 3],
) -> Vec<SunShare> {
    let (grid, bounds) = (&caster.grids.filled, caster.bounds);
    let mut shares = Vec::with_capacity(receivers.len());
    caster.cast(
        receivers,
        |receiver, rays, payloads| {
            let first = rays.len();
            receiver.aim_at_sun(direction.map(|c| -c), grid.index(receiver.cell), rays);
            clip_to_bounds(bounds, receiver.cell, rays, first);
            payloads.resize(rays.len(), ());
        },
        |number, ends, _| {
            let (mut sum, weight) = (rgb::BLACK, 1.0 / ends.hits.len() as f32);
            for (ray, hit) in ends.hits.iter().enumerate() {
                if let Some(cell) = hit.cell() {
                    surroundings.note_shadow(grid.cell(cell));
                } else if let (None, mut tint) =
                    surroundings.follow(receivers[number].cell, ends.ray(ray), ends.tint(ray))
                {
                    if let Some(meshes) = surroundings.meshes() {
                        tint = rgb::mul(tint, meshes.transmittance(number, ends.ray(ray), None));
                    }
                    rgb::add_scaled(&mut sum, tint, weight);
                }
            }
            shares.push(SunShare::new(sum));
        },
    );
    shares
}
