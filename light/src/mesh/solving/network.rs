//! The links between the points of all parts, and the filters that run along them.

use lodestone_formats::chunk::{ByGroup, Rgb9e5, SunShare};

use super::{
    part::Part,
    threads::{ForEach, each, map},
};
use crate::{
    mesh::{level::Level, tracing::Point},
    smooth::{self, Links},
    three,
};

/// The points that one piece of work filters.
const PIECE: usize = 1 << 14;

/// How many texels the sun's mask reaches into a shadow. Filtering carries a texel one texel far, and
/// its rays start up to half of one away.
const MASK_TEXELS: u32 = 2;

/// The passes of the blur over the variances.
pub(crate) const VARIANCE_PASSES: u32 = 2;

/// Closing a seam changes light by at most this share, so that a shadow which ends there stays.
const MAX_SEAM: f32 = 0.1;

/// For each point of each part, its neighbours.
pub(crate) struct Network(pub(crate) Links);

impl Network {
    pub(crate) fn new(level: &Level, parts: &[Part<'_>], for_each: &ForEach<'_>) -> Self {
        // A link names only a texel. If that shows on both sides of a wall, its point may be on the
        // other one, so nothing is linked to it.
        let mut points = vec![None; level.target_count as usize];
        for part in parts {
            let Some(first) = part.first_target else { continue };
            let receivers = &part.traced.points[..part.traced.receivers as usize];
            for (nth, point) in receivers.iter().enumerate() {
                points[first + nth] =
                    (!point.has(Point::BURIED)).then_some((part.first_point + nth) as u32);
            }
            part.far_sides().for_each(|(_, side)| points[first + side.owner as usize] = None);
        }
        let linked = map(for_each, parts.len(), |nth| {
            let keys = parts[nth].traced.links.keys(level);
            let links =
                keys.as_chunks::<4>().0.iter().zip(parts[nth].points()).map(|(keys, own)| {
                    keys.map(|key| {
                        points.get(key as usize).copied().flatten().unwrap_or(own as u32)
                    })
                });
            links.collect::<Vec<_>>()
        });
        let along = |first: usize| {
            linked.iter().flatten().map(move |links| [links[first], links[first + 1]])
        };
        Self([along(0).collect(), along(2).collect()])
    }

    /// Gives each point what `filter` makes of the number of the step, its value and its two
    /// neighbours' values. A pass is a step along the rows and one along the columns.
    fn filter<T: Copy + Send + Sync>(
        &self,
        values: &mut Vec<T>,
        passes: u32,
        for_each: &ForEach<'_>,
        filter: impl Fn(u32, T, [T; 2]) -> T + Sync,
    ) {
        let mut next = values.clone();
        for (step, links) in (0..2 * passes).zip(self.0.iter().cycle()) {
            let old = &values[..];
            each(for_each, next.chunks_mut(PIECE), |piece, next| {
                let points = old[piece * PIECE..].iter().zip(&links[piece * PIECE..]);
                for (next, (&own, &[a, b])) in next.iter_mut().zip(points) {
                    *next = filter(step, own, [old[a as usize], old[b as usize]]);
                }
            });
            std::mem::swap(values, &mut next);
        }
    }

    /// Takes the noise out of colours that come with their variance.
    pub(crate) fn denoise(&self, light: &mut Vec<[f32; 4]>, passes: u32, for_each: &ForEach<'_>) {
        // Each variance is from a single error, so it is first averaged with those around it.
        self.filter(light, VARIANCE_PASSES, for_each, |_, own @ [r, g, b, _], around| {
            [r, g, b, smooth::mean(own, around)[3]]
        });
        let removed: Vec<_> = (0..2 * passes).map(smooth::variance_removed).collect();
        self.filter(light, passes, for_each, |step, own, around| {
            smooth::denoise(own, around, removed[step as usize])
        });
    }

    pub(crate) fn blur(&self, values: &mut Vec<[f32; 4]>, passes: u32, for_each: &ForEach<'_>) {
        self.filter(values, passes, for_each, |_, own, around| smooth::mean(own, around));
    }

    /// Closes the seams in the light of each part's points.
    ///
    /// Where two instances meet, each has a texel on the edge, and both are linked to the same two
    /// neighbours. To give both the mean of those makes them equal.
    pub(crate) fn close_seams(
        &self,
        parts: &[Part<'_>],
        groups: &mut [ByGroup<Rgb9e5>],
        for_each: &ForEach<'_>,
    ) {
        let part_of =
            |point: u32| parts.partition_point(|part| part.points().end <= point as usize);
        let instance_of = |part: usize| parts[part].traced.start.map(|(id, _)| id);
        for links in &self.0 {
            let changes = map(for_each, parts.len(), |nth| {
                let mut changes = Vec::new();
                for (point, own) in parts[nth].points().map(|own| own as u32).enumerate() {
                    let around = links[own as usize];
                    let is_pushed = parts[nth].traced.points[point].weight < 1.0;
                    let is_across = |&other: &u32| {
                        !parts[nth].points().contains(&(other as usize))
                            && instance_of(part_of(other)) != instance_of(nth)
                    };
                    if is_pushed || around.contains(&own) || !around.iter().any(is_across) {
                        continue;
                    }
                    for (group, light) in groups[nth].iter() {
                        let [a, b] = around.map(|other| {
                            let part = part_of(other);
                            let light =
                                groups[part][group].get(other as usize - parts[part].first_point);
                            light.copied().unwrap_or_default().rgb()
                        });
                        let [least, most] = [1.0 - MAX_SEAM, 1.0 + MAX_SEAM]
                            .map(|share| light[point].rgb().map(|own| own * share));
                        let mean = three(|i| (0.5 * (a[i] + b[i])).clamp(least[i], most[i]));
                        changes.push((group, point, Rgb9e5::new(mean)));
                    }
                }
                changes
            });
            for (groups, changes) in groups.iter_mut().zip(changes) {
                changes
                    .into_iter()
                    .for_each(|(group, point, light)| groups.get_mut(group)[point] = light);
            }
        }
    }

    /// Spreads the tints of sunlight into the edges of the shadows.
    pub(crate) fn widen(&self, tints: &mut Vec<SunShare>, for_each: &ForEach<'_>) {
        self.filter(tints, MASK_TEXELS, for_each, |_, own, [a, b]| {
            [own, a].into_iter().find(|&tint| tint != SunShare::NONE).unwrap_or(b)
        });
    }
}
