//! Chooses a block's mode: fits each that suits its channels, and polishes the best few.

use crate::{
    Effort, Texels,
    block::Block,
    lanes::{Lanes, Planes},
    line::{Line, LineTask},
    modes::{Channels, MODES, Mode, ModeLayout},
    patterns::subset_of,
    rank,
};

struct SearchBudget {
    /// Below this error, no mode with several lines is tried.
    good_enough: f32,
    /// For each mode with subsets.
    patterns: usize,
    /// Of least squares.
    rounds: usize,
    /// How many candidates are polished, and for how many sweeps.
    polished: usize,
    sweeps: usize,
}

struct Candidate {
    block: Block,
    lines: [Line; 3],
    error: f32,
}

pub(crate) fn best_block(texels: &Texels, source: &Planes, effort: Effort) -> Block {
    let (good_enough, patterns, rounds, polished, sweeps) = match effort {
        Effort::Draft => (400.0, 1, 1, 0, 0),
        Effort::Normal => (24.0, 1, 2, 2, 1),
        Effort::Best => (0.0, 4, 3, 6, 4),
    };
    let budget = SearchBudget { good_enough, patterns, rounds, polished, sweeps };
    let is_opaque = texels.iter().all(|texel| texel[3] == 255);
    let is_grey = texels.iter().all(|&[red, green, blue, _]| red == green && green == blue);
    let suits = |mode: &&Mode| match mode.channels {
        Channels::Rgb => is_opaque,
        Channels::Rgba => !is_opaque,
        Channels::GreyAlpha => is_grey,
    };
    let modes = || MODES.iter().filter(suits);

    // One line comes first. It is enough for a smooth block, and bounds the work on the others.
    let mut candidates: Vec<Candidate> = Vec::with_capacity(32);
    let mut shared = None;
    for mode in modes().filter(|mode| mode.layout == ModeLayout::OneLine) {
        let block = Block::new(mode, 0);
        let task = task_of(&block, source, 0);
        let known = shared.filter(|&(channels, _)| channels == mode.channels);
        let (_, extent) = *shared.insert(known.unwrap_or_else(|| (mode.channels, task.extent())));
        let line = task.fit(&extent, budget.rounds);
        candidates.push(Candidate { block, lines: [line; 3], error: line.error });
    }
    let mut least = candidates.iter().map(|one| one.error).fold(f32::MAX, f32::min);

    let mut rankings: Vec<(usize, Vec<usize>)> = Vec::new();
    for mode in modes().filter(|mode| mode.layout != ModeLayout::OneLine) {
        if least <= budget.good_enough {
            break;
        }
        let variants = match mode.layout {
            ModeLayout::Subsets(patterns) => {
                let known = rankings.iter().position(|&(len, _)| len == patterns.len());
                let known = known.unwrap_or_else(|| {
                    let rank =
                        if is_opaque { rank::best_first::<3> } else { rank::best_first::<4> };
                    rankings.push((patterns.len(), rank(source, patterns)));
                    rankings.len() - 1
                });
                &rankings[known].1[..budget.patterns]
            }
            _ if mode.channels == Channels::GreyAlpha => &[3],
            _ => mode.channels.stored(),
        };
        for &variant in variants {
            // Polishing seldom takes off more than a third.
            let fitted = fit(Block::new(mode, variant), source, budget.rounds, 1.5 * least);
            least = fitted.iter().fold(least, |least, one| least.min(one.error));
            candidates.extend(fitted);
        }
    }

    candidates.sort_by(|a, b| a.error.total_cmp(&b.error));
    let contenders = candidates.iter_mut().take(budget.polished);
    for candidate in contenders.filter(|one| least > 0.0 && one.error <= 1.5 * least) {
        candidate.polish(source, budget.sweeps);
    }
    let best = candidates.iter().min_by(|a, b| a.error.total_cmp(&b.error));
    best.expect("some mode suits every block").to_block(source)
}

fn line_count(mode: &Mode) -> usize {
    mode.subsets() * mode.planes()
}

/// What one of a block's lines has to match: a subset, or a plane.
fn task_of<'a>(block: &Block, source: &'a Planes, line: usize) -> LineTask<'a> {
    let (mode, pattern) = (block.mode, block.pattern());
    let (mut members, mut importance) = (Lanes::ONE, mode.channels.importance());
    if mode.planes() == 2 {
        for (channel, importance) in importance.iter_mut().enumerate() {
            *importance *= f32::from(block.plane_of(channel) == line);
        }
    } else if pattern != 0 {
        members.0 = std::array::from_fn(|texel| f32::from(subset_of(pattern, texel) == line));
    }
    let (ladders, weight_bits) = ([mode.ladder; 4], mode.weight_bits);
    LineTask { source, members, importance, ladders, weight_bits }
}

/// Fits all lines of `block`, unless their error passes `limit`.
fn fit(block: Block, source: &Planes, rounds: usize, limit: f32) -> Option<Candidate> {
    let (mut lines, mut error) = ([Line::default(); 3], 0.0);
    for (number, line) in lines[..line_count(block.mode)].iter_mut().enumerate() {
        let task = task_of(&block, source, number);
        *line = task.fit(&task.extent(), rounds);
        error += line.error;
        if error > limit {
            return None;
        }
    }
    Some(Candidate { block, lines, error })
}

impl Candidate {
    fn polish(&mut self, source: &Planes, sweeps: usize) {
        self.error = 0.0;
        for (number, line) in self.lines[..line_count(self.block.mode)].iter_mut().enumerate() {
            *line = task_of(&self.block, source, number).polish(*line, sweeps);
            self.error += line.error;
        }
    }

    fn to_block(&self, source: &Planes) -> Block {
        let mut block = self.block.clone();
        for (number, line) in self.lines[..line_count(block.mode)].iter().enumerate() {
            let task = task_of(&self.block, source, number);
            let (subset, plane) = if block.mode.planes() == 2 { (0, number) } else { (number, 0) };
            for channel in task.channels() {
                for (end, fitted) in block.endpoints[subset].iter_mut().zip(line.endpoints) {
                    end[channel] = fitted[channel];
                }
            }
            for texel in (0..16).filter(|&texel| task.members.0[texel] > 0.0) {
                block.indices[plane][texel] = line.indices.0[texel] as u8;
            }
        }
        block
    }
}
