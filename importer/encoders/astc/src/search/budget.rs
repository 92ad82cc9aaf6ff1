//! How much each effort tries. The numbers were tuned on photographic game textures.

use std::ops::Range;

use crate::{fit::refine::FitBudget, format::modes::Layout, settings::Effort};

/// Errors here are squared, and summed over the channels and the texels of a block.
pub(crate) struct SearchBudget {
    pub passes: Vec<Pass>,
    /// The most candidates to fit for a block.
    pub candidates: usize,
    /// The error below which no more candidates are fitted.
    pub good_enough: f32,
    pub fit: FitBudget,
    /// A second fit of each block's best candidate, if its error is above the number.
    pub polish: Option<(f32, FitBudget)>,
    /// The error that each bit of weights counts as.
    pub bit_price: f32,
}

/// One round of estimates, for the blocks that are likely to gain from it.
pub(crate) struct Pass {
    pub layout: Layout,
    /// The partitions to rank, by their places in the footprint's list.
    pub partitions: Range<usize>,
    /// How many of the best partitions to estimate: 1 or 2.
    pub variants: usize,
    /// A block is skipped if its least estimate is below this.
    pub good_enough: f32,
    /// It is also skipped if less than this share of that estimate lies off a single line.
    pub off_line_share: f32,
    /// It is also skipped if its best partition so far is worse than this many times that estimate.
    pub margin: Option<f32>,
}

impl SearchBudget {
    pub fn new(effort: Effort, area: usize) -> Self {
        // Larger blocks have larger errors in every texel, so what is good enough grows fast.
        let growth = area as f32 / 16.0;
        let unit = area as f32 * (growth * growth * growth).min(20.0);
        let pass = |layout, partitions, good_enough: f32, margin| Pass {
            layout,
            partitions,
            variants: 1,
            good_enough: good_enough * unit,
            off_line_share: if layout == Layout::DualPlane { 0.5 } else { 0.0 },
            margin,
        };
        let single = pass(Layout::Single, 0..0, 0.0, None);
        match effort {
            Effort::Draft => Self {
                passes: vec![
                    single,
                    pass(Layout::DualPlane, 0..0, 1.0, None),
                    pass(Layout::TwoSubsets, 0..256, 20.0 / growth, None),
                ],
                candidates: 1,
                good_enough: 0.0,
                fit: FitBudget { starts: 2, rounds: 1 },
                polish: None,
                bit_price: 0.0,
            },
            // The simple partitions say whether the many others are worth ranking.
            Effort::Normal => Self {
                passes: vec![
                    single,
                    pass(Layout::DualPlane, 0..0, 0.5, None),
                    Pass { variants: 2, ..pass(Layout::TwoSubsets, 0..200, 0.7, None) },
                    pass(Layout::TwoSubsets, 200..1024, 1.0, Some(1.4)),
                    pass(Layout::ThreeSubsets, 0..128, 1.0, Some(1.1)),
                    pass(Layout::ThreeSubsets, 128..1024, 10.0, Some(1.1)),
                ],
                candidates: 4,
                good_enough: 0.3 * unit,
                fit: FitBudget { starts: 4, rounds: 1 },
                polish: Some((0.5 * unit, FitBudget { starts: 16, rounds: 2 })),
                bit_price: 0.0,
            },
        }
    }

    /// For blocks of one subset that spend no bit on weights that is not worth `bit_price`.
    pub fn for_heads(effort: Effort, area: usize, bit_price: f32) -> Self {
        let mut budget = Self::new(effort, area);
        budget.passes.retain(|pass| pass.layout.subsets() == 1);
        // The price is a part of every estimate, and none of it lies off the line.
        for pass in &mut budget.passes {
            pass.off_line_share = 0.0;
        }
        Self { bit_price, ..budget }
    }
}
