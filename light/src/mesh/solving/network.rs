//! The links between the points of all parts, and the filters that run along them.

use lodestone_formats::chunk::SunShare;

use super::{
    part::Part,
    threads::{ForEach, each, map},
};
use crate::{
    mesh::{level::Level, tracing::Point},
    smooth::{self, Links},
};

/// The points that one piece of work filters.
const PIECE: usize = 1 << 14;

/// How many texels the sun's mask reaches into a shadow. Filtering carries a texel one texel far, and
/// its rays start up to half of one away.
const MASK_TEXELS: u32 = 2;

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
        let removed: Vec<_> = (0..2 * passes).map(smooth::variance_removed).collect();
        self.filter(light, passes, for_each, |step, own, around| {
            smooth::denoise(own, around, removed[step as usize])
        });
    }

    pub(crate) fn blur(&self, values: &mut Vec<[f32; 4]>, passes: u32, for_each: &ForEach<'_>) {
        self.filter(values, passes, for_each, |_, own, around| smooth::mean(own, around));
    }

    /// Spreads the tints of sunlight into the edges of the shadows.
    pub(crate) fn widen(&self, tints: &mut Vec<SunShare>, for_each: &ForEach<'_>) {
        self.filter(tints, MASK_TEXELS, for_each, |_, own, [a, b]| {
            [own, a].into_iter().find(|&tint| tint != SunShare::NONE).unwrap_or(b)
        });
    }
}
