//! Shares a clip's error among its tracks.
//!
//! Errors add up along a chain of tracks, from a root to the skin, so the shares on any chain come to at
//! most one. The bound then holds at every moment, with no pose evaluated.

use super::keys::spread;
use crate::source::clip::SourceTrack;

/// What the tracks that hold still may take together, for rounding their one value.
const ROUNDING_SHARE: f32 = 0.15;
/// A still track's error never averages out, and its bits are few, so it stays further inside its limit.
const STILL_MARGIN: f32 = 16.0;

/// How far one track may stray: in radians for a rotation, else in the property's own unit.
pub(super) struct Allowance {
    /// The track before it on its chain, which is an earlier one.
    pub above: Option<usize>,
    /// If no other track had any error.
    pub whole: f32,
    /// However large its share is.
    pub most: f32,
}

impl Allowance {
    fn tolerance(&self, share: f32) -> f32 {
        (self.whole * share).min(self.most)
    }

    fn share_of(&self, error: f32) -> f32 {
        if error > 0.0 { error / self.whole } else { 0.0 }
    }
}

/// Calls `store` once for each track, with its tolerance. That returns the error which the track really
/// has, and what is left over goes to the tracks below. A track that barely moves is given as one key.
pub(super) fn spend(
    tracks: &[SourceTrack],
    allowances: &[Allowance],
    mut store: impl FnMut(&SourceTrack, f32) -> f32,
) {
    let all = 0..tracks.len();
    let spreads: Vec<f32> = tracks.iter().map(spread).collect();
    let chains = heaviest_through(allowances, &vec![1.0; tracks.len()]);
    let rounding = |at: usize| {
        let own = &allowances[at];
        own.tolerance(ROUNDING_SHARE / chains[at]).min(own.most / STILL_MARGIN)
    };

    // A track holds still if it stays within an equal share. Those are stored first, and are mostly exact.
    let varies: Vec<f32> =
        all.clone().map(|at| f32::from(spreads[at] > rounding(at) / 2.0)).collect();
    let varying_chains = heaviest_through(allowances, &varies);
    let (mut spent, mut moves) = (vec![0.0; tracks.len()], vec![true; tracks.len()]);
    for (at, track) in tracks.iter().enumerate() {
        let equal_share = (1.0 - ROUNDING_SHARE) / varying_chains[at].max(1.0);
        let is_noise = varies[at] == 0.0;
        if is_noise || spreads[at] <= allowances[at].tolerance(equal_share) {
            let (times, values) = (vec![track.times[0]], vec![track.values[0]]);
            let tolerance = rounding(at) - if is_noise { spreads[at] } else { 0.0 };
            let error = store(&SourceTrack { times, values, ..*track }, tolerance);
            (spent[at], moves[at]) = (allowances[at].share_of(spreads[at] + error), false);
        }
    }

    // Halving a tolerance costs each track as many bits. The total is then least if a track takes one part
    // of what is left for each moving track below it, whose tolerances all shrink by what it takes.
    let mut moving_below: Vec<f32> = moves.iter().map(|&moves| f32::from(moves)).collect();
    for at in all.clone().rev() {
        if let Some(above) = allowances[at].above {
            moving_below[above] += moving_below[at];
        }
    }
    let (spent_below, mut left) = (heaviest_below(allowances, &spent), Vec::<f32>::new());
    for (at, allowance) in allowances.iter().enumerate() {
        let arriving = allowance.above.map_or(1.0, |above| left[above]);
        if moves[at] {
            let share = (arriving - spent_below[at]).max(0.0) / moving_below[at];
            spent[at] = allowance.share_of(store(&tracks[at], allowance.tolerance(share)));
        }
        left.push(arriving - spent[at]);
    }
}

/// For each track, the greatest sum of `loads` on a chain that starts with it.
fn heaviest_below(allowances: &[Allowance], loads: &[f32]) -> Vec<f32> {
    let mut sums = loads.to_vec();
    for (at, allowance) in allowances.iter().enumerate().rev() {
        if let Some(above) = allowance.above {
            sums[above] = sums[above].max(loads[above] + sums[at]);
        }
    }
    sums
}

/// For each track, the greatest sum of `loads` on a chain that passes it.
fn heaviest_through(allowances: &[Allowance], loads: &[f32]) -> Vec<f32> {
    let mut sums_above: Vec<f32> = Vec::with_capacity(loads.len());
    for allowance in allowances {
        sums_above.push(allowance.above.map_or(0.0, |above| sums_above[above] + loads[above]));
    }
    heaviest_below(allowances, loads)
        .iter()
        .zip(sums_above)
        .map(|(below, above)| below + above)
        .collect()
}
