//! Solves one light group on a region, with the bounces and the smoothing of a bake.

use std::f32::consts::PI;

use lodestone_formats::{chunk::Rgb9e5, world::LightGroup};

use super::{
    RelightJob,
    region::{NONE, Region},
};
use crate::{
    bake::passes::finish::smooth,
    bounds::three,
    rgb::{self, Rgb},
};

/// The irradiance on each member, blended with its old light at the region's rim.
pub(super) fn solve(job: &RelightJob, region: &Region, group: LightGroup) -> Vec<Rgb9e5> {
    let (members, nodes, index) = (&region.members, &region.nodes, group.index());
    let (settings, is_sun) = (&job.lighting.settings, group == LightGroup::SUN);
    let sky = match group {
        LightGroup::SKY => rgb::scale(job.lighting.sky, PI),
        _ => rgb::BLACK,
    };
    let from_sky: Vec<_> = members.iter().map(|member| rgb::mul(member.sky, sky)).collect();
    let direct = |member: usize| members[member].direct.groups[index].rgb();

    // Start each node with what it reflects of the light that has not bounced yet. A node outside
    // the region is not solved, so what it reflects of its old light is noted too.
    let sunlight = three(|axis| if is_sun { job.sunlight(axis) } else { rgb::BLACK });
    let (mut table, mut outside) = (Vec::with_capacity(nodes.len()), Vec::new());
    for (number, node) in nodes.iter().enumerate() {
        let member = members.get(node.member as usize);
        let share = member.map_or(node.old.sun, |member| member.direct.sun);
        let mut first = rgb::BLACK;
        if is_sun {
            first = rgb::mul(sunlight[node.side.1.axes()[0]], share.rgb());
        }
        if member.is_some() {
            rgb::add_scaled(&mut first, direct(node.member as usize), 1.0);
            rgb::add_scaled(&mut first, from_sky[node.member as usize], 1.0);
        } else if node.old.groups[index] != Rgb9e5::BLACK {
            outside.push((number, rgb::mul(node.old.groups[index].rgb(), node.albedo)));
        }
        let [r, g, b] = rgb::mul(first, node.albedo);
        table.push([r, g, b, 0.0]);
    }

    // In each bounce, members reflect what they gathered in the last one, and nodes outside reflect
    // a growing share of their old light.
    let (first, mut bounced) = (table.clone(), vec![rgb::BLACK; members.len()]);
    for bounce in 0..settings.bounces {
        let mut reflect = |node: usize, light: Rgb| {
            (0..3).for_each(|c| table[node][c] = first[node][c] + light[c]);
        };
        // The sun's stored light has bounced at least once.
        let orders = [bounce, settings.bounces].map(|bounces| bounces + u32::from(!is_sun));
        let share = region.reflectance().map(|albedo| early_share(albedo, orders));
        for &(node, old) in &outside {
            reflect(node, rgb::mul(old, share));
        }
        for (member, &light) in members.iter().zip(&bounced) {
            if let Some(node) = nodes.get(member.node as usize) {
                reflect(member.node as usize, rgb::mul(light, node.albedo));
            }
        }
        gather(region, &table, bounce + 1 == settings.bounces, &mut bounced);
    }

    // Smooth the indirect light, add the direct light, and blend into the old light at the rim.
    let indirect = from_sky.iter().zip(&bounced).map(|(a, b)| three(|c| a[c] + b[c]));
    let smoothed = smooth(indirect, &region.links, settings.smoothing);
    let total = |(member, light): (usize, [f32; 4])| {
        let (mut light, weight) = (three(|c| light[c] + direct(member)[c]), region.weights[member]);
        if weight < 1.0 {
            let old = nodes[members[member].node as usize].old.groups[index];
            light = rgb::mix(old.rgb(), light, weight);
        }
        Rgb9e5::new(light)
    };
    smoothed.into_iter().enumerate().map(total).collect()
}

/// The share of a face's light that comes from the first `some` of `all` bounces, if each bounce
/// keeps `reflectance` of the one before.
///
/// A face outside the region holds all its bounces in one sum. If it passed all of that on from the
/// start, the region would get more bounces than the bake gave, and show as a brighter patch.
fn early_share(reflectance: f32, [some, all]: [u32; 2]) -> f32 {
    let left = |orders| (0..orders).fold(1.0, |left, _| left * reflectance);
    (1.0 - left(some)) / (1.0 - left(all))
}

/// Sums what each member's rays hit. Probes reflect nothing, so they wait for the last bounce.
fn gather(region: &Region, table: &[[f32; 4]], is_last: bool, light: &mut [Rgb]) {
    for (member, light) in region.members.iter().zip(light.iter_mut()) {
        if member.node == NONE && !is_last {
            continue;
        }
        let hits = &region.hits[member.hits.start as usize..member.hits.end as usize];
        *light = rgb::scale(rgb::sum_of(table, hits), member.per_ray);
    }
    for &(member, node, tint) in &region.tinted {
        let seen = three(|c| table[node as usize][c] * tint[c]);
        let per_ray = region.members[member as usize].per_ray;
        rgb::add_scaled(&mut light[member as usize], seen, per_ray);
    }
}
