//! Solves one light group on a region, with the bounces and the smoothing of a bake.

use std::f32::consts::PI;

use lodestone_formats::{chunk::Rgb9e5, world::LightGroup};

use super::{
    RelightJob,
    region::{NONE, Region},
    step::Pace,
};
use crate::{
    bake::passes::finish::smooth_along,
    bounds::three,
    rgb::{self, Rgb},
};

/// The irradiance on each member, blended with its old light at the region's rim.
pub(super) async fn solve_group(
    job: &RelightJob,
    region: &Region,
    group: LightGroup,
) -> Vec<Rgb9e5> {
    let mut bounces = Bounces::new(job, region, group).await;
    for finished in 0..job.lighting.settings.bounces {
        bounces.reflect(job, region, finished).await;
        bounces.gather(region, finished + 1 == job.lighting.settings.bounces).await;
    }
    bounces.total(job, region).await
}

struct Bounces {
    group: LightGroup,
    pace: Pace,
    from_sky: Vec<Rgb>,
    /// What each node reflects of the light that has not bounced yet.
    first: Vec<[f32; 4]>,
    /// What the nodes outside the region reflect of their old light, since they are not solved.
    outside: Vec<(usize, Rgb)>,
    /// What each node reflects in this bounce.
    table: Vec<[f32; 4]>,
    /// What each member has gathered.
    bounced: Vec<Rgb>,
}

impl Bounces {
    async fn new(job: &RelightJob, region: &Region, group: LightGroup) -> Self {
        let (members, nodes, index) = (&region.members, &region.nodes, group.index());
        let is_sun = group == LightGroup::SUN;
        let sky = match group {
            LightGroup::SKY => rgb::scale(job.lighting.sky, PI),
            _ => rgb::BLACK,
        };
        let from_sky: Vec<_> = members.iter().map(|member| rgb::mul(member.sky, sky)).collect();
        let mut pace = Pace::default();
        pace.spend(10 * members.len()).await;

        let sunlight = three(|axis| if is_sun { job.sunlight(axis) } else { rgb::BLACK });
        let (mut table, mut outside) = (Vec::with_capacity(nodes.len()), Vec::new());
        for (number, node) in nodes.iter().enumerate() {
            let member = members.get(node.member as usize);
            let share = member.map_or(node.old.sun, |member| member.direct.sun);
            let mut first = rgb::BLACK;
            if is_sun {
                first = rgb::mul(sunlight[node.side.1.axes()[0]], share.rgb());
            }
            if let Some(member) = member {
                rgb::add_scaled(&mut first, member.direct.groups[index].rgb(), 1.0);
                rgb::add_scaled(&mut first, from_sky[node.member as usize], 1.0);
            } else if node.old.groups[index] != Rgb9e5::BLACK {
                outside.push((number, rgb::mul(node.old.groups[index].rgb(), node.albedo)));
            }
            let [r, g, b] = rgb::mul(first, node.albedo);
            table.push([r, g, b, 0.0]);
            pace.spend(50).await;
        }
        let bounced = vec![rgb::BLACK; members.len()];
        Self { group, pace, from_sky, first: table.clone(), outside, table, bounced }
    }

    /// In each bounce, members reflect what they gathered in the last one, and nodes outside reflect
    /// a growing share of their old light.
    async fn reflect(&mut self, job: &RelightJob, region: &Region, finished: u32) {
        let mut reflect = |node: usize, light: Rgb| {
            (0..3).for_each(|c| self.table[node][c] = self.first[node][c] + light[c]);
        };
        // The sun's stored light has bounced at least once.
        let orders = [finished, job.lighting.settings.bounces];
        let orders = orders.map(|bounces| bounces + u32::from(self.group != LightGroup::SUN));
        let share = region.reflectance().map(|albedo| early_share(albedo, orders));
        for &(node, old) in &self.outside {
            reflect(node, rgb::mul(old, share));
            self.pace.spend(15).await;
        }
        for (member, &light) in region.members.iter().zip(&self.bounced) {
            if let Some(node) = region.nodes.get(member.node as usize) {
                reflect(member.node as usize, rgb::mul(light, node.albedo));
            }
            self.pace.spend(30).await;
        }
    }

    /// Sums what members' rays hit. Probes reflect nothing, so they wait for the last bounce.
    async fn gather(&mut self, region: &Region, is_last: bool) {
        for (member, bounced) in region.members.iter().zip(&mut self.bounced) {
            if member.node != NONE || is_last {
                let hits = region.hits_of(member);
                *bounced = rgb::scale(rgb::sum_of(&self.table, hits), member.per_ray);
                self.pace.spend(10 + 2 * hits.len()).await;
            }
        }
        for &(member, node, tint) in &region.tinted {
            let tinted = three(|c| self.table[node as usize][c] * tint[c]);
            let per_ray = region.members[member as usize].per_ray;
            rgb::add_scaled(&mut self.bounced[member as usize], tinted, per_ray);
            self.pace.spend(10).await;
        }
    }

    /// Smooths the indirect light, adds the direct light, and blends into the old light at the rim.
    async fn total(mut self, job: &RelightJob, region: &Region) -> Vec<Rgb9e5> {
        let (members, index) = (&region.members, self.group.index());
        let sum = |(a, b): (&Rgb, &Rgb)| [a[0] + b[0], a[1] + b[1], a[2] + b[2], 0.0];
        let mut indirect: Vec<_> = self.from_sky.iter().zip(&self.bounced).map(sum).collect();
        let mut scratch = indirect.clone();
        for _ in 0..job.lighting.settings.smoothing {
            for links in &region.links {
                self.pace.spend(10 * members.len()).await;
                smooth_along(links, &mut indirect, &mut scratch);
            }
        }
        let mut total = Vec::with_capacity(members.len());
        for ((member, indirect), &weight) in members.iter().zip(indirect).zip(&region.weights) {
            let direct = member.direct.groups[index].rgb();
            let mut light = three(|c| indirect[c] + direct[c]);
            if weight < 1.0 {
                let old = region.nodes[member.node as usize].old.groups[index];
                light = rgb::mix(old.rgb(), light, weight);
            }
            total.push(Rgb9e5::new(light));
            self.pace.spend(60).await;
        }
        total
    }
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
