//! The sun pass: finds how much of the sun each receiver of a chunk sees.
//!
//! It is a pass of its own, so that turning the sun keeps the far larger results of the trace pass.

use bytemuck::cast_slice;
use lodestone_formats::{BlobHash, chunk::SunShare};

use crate::{
    bake::{
        arrays::{self, Arrays},
        rays::{
            caster::{RayCaster, clip_to_bounds},
            footprint::{self, Footprint},
            receiver::Receiver,
        },
        scene::{Scene, SceneChunk, grids::Medium},
        settings::Settings,
    },
    rgb,
};

/// What one chunk's rays towards the sun found.
#[derive(Clone, Debug)]
pub(crate) struct Sunlight(pub(crate) Arrays);

impl Sunlight {
    /// `direction` is the way that the light travels.
    pub(crate) fn make(
        scene: &Scene,
        chunk: &SceneChunk,
        settings: &Settings,
        direction: [f32; 3],
    ) -> Vec<u8> {
        let caster = &mut RayCaster::new(scene, settings.instructions);
        let footprint = &mut Footprint::new(scene.chunk_bounds, chunk.position);
        let towards = direction.map(|c| -c);
        let shares = sun_shares(scene, caster, &Receiver::all(chunk), towards, footprint);
        let crossed = footprint.crossed();
        let appearance = scene.appearance(crossed.iter().copied());
        arrays::join(&[appearance.as_bytes(), cast_slice(&crossed), cast_slice(&shares)])
    }

    pub(crate) fn hash(&self) -> BlobHash {
        self.0.hash
    }

    /// The share of the sun's light that each receiver gets.
    pub(crate) fn shares(&self) -> &[SunShare] {
        self.0.get(2)
    }
}

/// A probe's share is that of its first side; the other five have none.
fn sun_shares(
    scene: &Scene,
    caster: &mut RayCaster<'_>,
    receivers: &[Receiver],
    towards: [f32; 3],
    footprint: &mut Footprint,
) -> Vec<SunShare> {
    let grid = &scene.grids().filled;
    let mut shares = Vec::with_capacity(receivers.len());
    caster.cast(
        receivers,
        |receiver, rays, exits| {
            let first = rays.len();
            receiver.aim_at_sun(towards, grid.index(receiver.cell), rays);
            clip_to_bounds(scene.solid, receiver.cell, rays, first);
            footprint::exits(scene.chunk_bounds, receiver.cell, rays, first, exits);
        },
        |_, ends, exits| {
            let (mut sum, weight) = (rgb::BLACK, 1.0 / exits.len() as f32);
            for (ray, (hit, &exit)) in ends.hits.iter().zip(exits).enumerate() {
                match hit.cell() {
                    Some(cell) => footprint.end_in(scene.slot_of(grid.cell(cell)), true),
                    None => {
                        footprint.end_in(exit, true);
                        rgb::add_scaled(&mut sum, ends.tint(ray), weight);
                    }
                }
            }
            shares.push(SunShare::new(sum));
        },
    );
    shares
}
