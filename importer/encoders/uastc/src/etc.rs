//! The hints for ETC1 and ETC2. A transcoder searches nothing for these, so each choice is made here,
//! by the error of the block that it will then build.

use crate::{
    Effort, Texels,
    block::{Etc1Hint, SolidHint},
    lanes::{Lanes, Planes, lesser},
};

/// Each of ETC1's tables adds or subtracts one of two amounts.
const MODIFIERS: [[i32; 2]; 8] =
    [[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]];

/// Each of EAC's tables subtracts one of these amounts, or adds one less.
#[rustfmt::skip]
const ALPHA_MODIFIERS: [[u8; 4]; 16] = [
    [3, 6, 9, 15], [3, 7, 10, 13], [2, 5, 8, 13], [2, 4, 6, 13],
    [3, 6, 8, 12], [3, 7, 9, 11], [4, 7, 8, 11], [3, 5, 8, 11],
    [2, 6, 8, 10], [2, 5, 8, 10], [2, 4, 8, 10], [2, 5, 7, 10],
    [3, 4, 7, 10], [1, 2, 3, 10], [4, 6, 8, 9], [3, 5, 7, 9],
];

/// The bias that moves no base colour, except away from the ends of its range.
const NEUTRAL: usize = 13;

/// Those that move all channels of a half alike come first.
const BIASES: [usize; 31] = [
    0, 26, 27, 28, 29, 30, 31, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 14, 15, 16, 17, 18, 19, 20,
    21, 22, 23, 24, 25,
];

/// What a bias adds to the base colour of each half.
fn bias_steps(bias: usize) -> [[i32; 3]; 2] {
    let one = |half: usize, channel: usize, step| {
        let mut steps = [[0; 3]; 2];
        steps[half][channel] = step;
        steps
    };
    match bias {
        2 => one(0, 0, -1),
        5 | 6 => one(0, bias - 4, -1),
        7 | 11 | 15 => one(0, (bias - 7) / 4, 1),
        18..=20 => one(1, bias - 18, -1),
        21 | 24 => one(1, (bias - 21) / 3, 1),
        8 => one(1, 2, 1),
        10 => [[-2; 3]; 2],
        27.. => [[-1, 0], [1, -1], [0, 1], [0, -1], [1, 0]][bias - 27].map(|step| [step; 3]),
        _ => [[1, 3, 9].map(|place| (bias / place % 3) as i32 - 1); 2],
    }
}

/// A base colour's channel after a bias's step, which never leaves `0..=largest`.
fn biased(value: i32, step: i32, largest: i32) -> i32 {
    match value + step {
        _ if value == 0 && step == -2 => 3,
        moved if value == 0 => moved + 1,
        moved if value == largest => moved - 1,
        moved if moved < 0 => value - step,
        moved => moved,
    }
}

/// The largest channel of a base colour.
fn largest_base(differential: bool) -> i32 {
    if differential { 31 } else { 15 }
}

fn expanded(base: i32, differential: bool) -> i32 {
    if differential { base << 3 | base >> 2 } else { base * 17 }
}

/// The weights by which a transcoder compares a texel with its half's four colours.
const LUMA: [i32; 3] = [54, 183, 19];

/// By channel and half.
type Bases = [[i32; 2]; 3];

/// A block whose texels are reordered so that each half has eight lanes.
struct Halves {
    source: [Lanes; 3],
    /// Doubled, like the sum of two colours that it is compared with.
    decoded_luma: Lanes,
    /// Of the decoded texels, by half and channel.
    sums: [[i32; 3]; 2],
}

impl Halves {
    fn new(decoded: &Texels, source: &Planes, flip: bool) -> Self {
        let order: [usize; 16] =
            std::array::from_fn(|lane| if flip { lane } else { lane % 4 * 4 + lane / 4 });
        let channels = [0, 1, 2];
        let decoded = channels.map(|at| Lanes(order.map(|texel| decoded[texel][at].into())));
        let sums = decoded.map(half_sums);
        Self {
            source: channels.map(|at| Lanes(order.map(|texel| source[at].0[texel]))),
            decoded_luma: {
                let [red, green, blue] = channels.map(|at| decoded[at] * (2 * LUMA[at]) as f32);
                red + green + blue
            },
            sums: [0, 1].map(|half| sums.map(|sums| sums[half] as i32)),
        }
    }

    /// The base colours that a transcoder derives from the halves' means.
    fn bases(&self, differential: bool, bias: Option<usize>) -> Bases {
        let (largest, steps) = (largest_base(differential), bias.map(bias_steps));
        [0, 1, 2].map(|channel| {
            let [first, mut second] = [0, 1].map(|half| {
                let mean = (self.sums[half][channel] * largest + 1020) / 2040;
                steps.map_or(mean, |steps| biased(mean, steps[half][channel], largest))
            });
            if differential {
                second = second.clamp(first - 4, first + 3);
            }
            [first, second].map(|base| expanded(base, differential))
        })
    }

    /// The error of each half.
    fn errors(&self, bases: &Bases, tables: [usize; 2]) -> [f32; 2] {
        let modifiers = tables.map(|table| MODIFIERS[table]);
        let modifiers = modifiers.map(|[small, large]| [-large, -small, small, large]);
        let mut lumas = [[0; 4]; 2];
        for (half, lumas) in lumas.iter_mut().enumerate() {
            for (base, weight) in bases.iter().zip(LUMA) {
                for (luma, modifier) in lumas.iter_mut().zip(modifiers[half]) {
                    *luma += (base[half] + modifier).clamp(0, 255) * weight;
                }
            }
        }
        // A texel takes the next colour wherever it lies beyond the middle between two.
        let mut modifier = by_half([modifiers[0][0], modifiers[1][0]]);
        for step in 0..3 {
            let middle = by_half([0, 1].map(|half| lumas[half][step] + lumas[half][step + 1]));
            let rise =
                by_half([0, 1].map(|half| modifiers[half][step + 1] - modifiers[half][step]));
            let beyond = self.decoded_luma - middle;
            modifier = modifier + rise.zip(beyond, |rise, by| if by >= 0.0 { rise } else { 0.0 });
        }
        let mut squares = Lanes::default();
        for (&base, &source) in bases.iter().zip(&self.source) {
            squares = squares + ((by_half(base) + modifier).clamp(0.0, 255.0) - source).squared();
        }
        half_sums(squares)
    }

    /// The best table for each half, and their error.
    fn best_tables(&self, bases: &Bases) -> ([usize; 2], f32) {
        let (mut tables, mut least) = ([0; 2], [f32::MAX; 2]);
        for table in 0..MODIFIERS.len() {
            let errors = self.errors(bases, [table; 2]);
            for half in [0, 1] {
                if errors[half] < least[half] {
                    (tables[half], least[half]) = (table, errors[half]);
                }
            }
            // Once the error has doubled it does not fall again.
            if errors[0] > 2.0 * least[0] && errors[1] > 2.0 * least[1] {
                break;
            }
        }
        (tables, least[0] + least[1])
    }
}

#[inline(always)]
fn by_half([first, second]: [i32; 2]) -> Lanes {
    let mut lanes = Lanes([first as f32; 16]);
    lanes.0[8..].fill(second as f32);
    lanes
}

#[inline(always)]
fn half_sums(Lanes(all): Lanes) -> [f32; 2] {
    [0, 8].map(|start| {
        let four = [0, 1, 2, 3].map(|lane| all[start + lane] + all[start + lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    })
}

pub(crate) fn color_hint(
    decoded: &Texels,
    source: &Planes,
    has_bias: bool,
    effort: Effort,
) -> Etc1Hint {
    // Choose the halves and the precision of their colours.
    let halves = [false, true].map(|flip| Halves::new(decoded, source, flip));
    let choices = [(false, true), (true, true), (false, false), (true, false)];
    let choices = choices.map(|(flip, differential)| {
        let halves = &halves[usize::from(flip)];
        let bases = halves.bases(differential, has_bias.then_some(NEUTRAL));
        let (tables, error) = halves.best_tables(&bases);
        (Etc1Hint { flip, differential, tables, bias: NEUTRAL }, error)
    });
    let better = |a: (Etc1Hint, f32), b: (Etc1Hint, f32)| if b.1 < a.1 { b } else { a };
    let best = choices.into_iter().fold(choices[0], better);

    // Then move those colours. Only a bias lets one reach black or white.
    let (tried, biases) = match effort {
        _ if !has_bias => return best.0,
        Effort::Draft => (&[best][..], &BIASES[..2]),
        Effort::Normal => (&[best][..], &BIASES[..]),
        Effort::Best => (&choices[..], &BIASES[..]),
    };
    let mut result = best;
    for &(hint, error) in tried {
        let halves = &halves[usize::from(hint.flip)];
        let bases = |bias| halves.bases(hint.differential, Some(bias));
        let moved = biases.iter().map(|&bias| {
            let [first, second] = halves.errors(&bases(bias), hint.tables);
            (Etc1Hint { bias, ..hint }, first + second)
        });
        let (moved, _) = moved.fold((hint, error), better);
        let (tables, error) = halves.best_tables(&bases(moved.bias));
        result = better(result, (Etc1Hint { tables, ..moved }, error));
    }
    result.0
}

pub(crate) fn solid_hint(color: [u8; 4]) -> SolidHint {
    let mut best = (SolidHint::default(), i32::MAX);
    for differential in [true, false] {
        let largest = largest_base(differential);
        for (table, [small, large]) in (0..).zip(MODIFIERS) {
            for (selector, modifier) in (0..).zip([-large, -small, small, large]) {
                let nearest = [0, 1, 2].map(|channel| {
                    let wanted = i32::from(color[channel]);
                    let base = (((wanted - modifier) * largest + 127) / 255).clamp(0, largest);
                    let found = (expanded(base, differential) + modifier).clamp(0, 255);
                    (base as u32, (found - wanted).pow(2))
                });
                let error = nearest.iter().map(|&(_, error)| error).sum();
                if error < best.1 {
                    let base = nearest.map(|(base, _)| base);
                    best = (SolidHint { differential, table, selector, base }, error);
                }
            }
        }
    }
    best.0
}

/// EAC's multiplier and table. A transcoder places the base so that the table spans the block's alphas.
pub(crate) fn alpha_hint(decoded: &Texels) -> u8 {
    let alphas = Lanes(decoded.map(|texel| texel[3].into()));
    let (lowest, highest) = (alphas.fold(f32::min), alphas.fold(f32::max));
    // A multiplier of zero is invalid, even where no transcoder reads it.
    let mut best = (1 << 4, f32::MAX);
    if lowest == highest {
        return best.0;
    }
    for (table, amounts) in (0..).zip(ALPHA_MODIFIERS) {
        let (down, span) = (f32::from(amounts[3]), f32::from(2 * amounts[3] - 1));
        let base = (lowest + (highest - lowest) * (down / span)).round();
        let fitting = ((highest - lowest) / span) as u8;
        for multiplier in fitting.clamp(1, 15)..=(fitting + 2).min(15) {
            let mut misses = Lanes([f32::MAX; 16]);
            for step in amounts.map(f32::from).into_iter().flat_map(|step| [-step, step - 1.0]) {
                let value = (base + step * f32::from(multiplier)).clamp(0.0, 255.0);
                misses = misses.zip((alphas - value).squared(), lesser);
            }
            if misses.sum() < best.1 {
                best = (multiplier << 4 | table, misses.sum());
            }
        }
    }
    best.0
}
