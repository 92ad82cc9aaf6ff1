//! Ranks patterns by how near each subset's texels lie to a line, sixteen patterns at a time.

use std::sync::LazyLock;

use crate::{
    lanes::{Lanes, Planes, greater},
    patterns::{HALVES, MERGED_THIRDS, THIRDS, subset_of, subsets},
};

/// About the share of the spread along a line that rounding to its weights leaves as error.
const LOST_TO_WEIGHTS: f32 = 0.03;

/// For sixteen patterns, by subset and texel: 1 where the texel is in that subset.
type Members = [[Lanes; 16]; 3];

static TABLES: LazyLock<[(&[u32], Vec<Members>); 3]> = LazyLock::new(|| {
    [&HALVES[..], &THIRDS, &MERGED_THIRDS].map(|patterns| {
        let groups = patterns.chunks(16).map(|group| {
            let lane = |subset, texel, lane: usize| {
                f32::from(subset_of(group[lane % group.len()], texel) == subset)
            };
            std::array::from_fn(|subset| {
                std::array::from_fn(|texel| {
                    Lanes(std::array::from_fn(|at| lane(subset, texel, at)))
                })
            })
        });
        (patterns, groups.collect())
    })
});

/// The numbers of `patterns`, from the most promising. The channels are `source`'s first `N`.
pub(crate) fn best_first<const N: usize>(source: &Planes, patterns: &[u32]) -> Vec<usize> {
    let tables = TABLES.iter().filter(|(known, _)| known.len() == patterns.len());
    // Small numbers keep the moments exact enough.
    let centred: [Lanes; N] =
        std::array::from_fn(|at| source[at] - (source[at].sum() / 16.0).floor());
    let whole = Moments::of(&centred, &[Lanes::ONE; 16]);
    let mut scores = Vec::with_capacity(32);
    for members in tables.flat_map(|(_, groups)| groups) {
        let (mut rest, mut score) = (whole, Lanes::default());
        for members in &members[1..subsets(patterns[0])] {
            let moments = Moments::of(&centred, members);
            score = score + moments.error();
            rest.subtract(&moments);
        }
        scores.extend((score + rest.error()).0);
    }
    let mut numbers: Vec<_> = (0..patterns.len()).collect();
    numbers.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    numbers
}

#[derive(Clone, Copy)]
struct Moments<const N: usize> {
    count: Lanes,
    sums: [Lanes; N],
    /// Only those with `column <= row` are filled.
    products: [[Lanes; N]; N],
}

impl<const N: usize> Moments<N> {
    fn of(planes: &[Lanes; N], members: &[Lanes; 16]) -> Self {
        let total = |values: Lanes| {
            let terms = members.iter().zip(values.0);
            terms.fold(Lanes::default(), |total, (&member, value)| total + member * value)
        };
        let mut products = [[Lanes::default(); N]; N];
        for (row, products) in products.iter_mut().enumerate() {
            for (column, product) in products[..=row].iter_mut().enumerate() {
                *product = total(planes[row] * planes[column]);
            }
        }
        Self { count: total(Lanes::ONE), sums: planes.map(total), products }
    }

    fn subtract(&mut self, other: &Self) {
        self.count = self.count - other.count;
        for row in 0..N {
            self.sums[row] = self.sums[row] - other.sums[row];
            for column in 0..=row {
                self.products[row][column] =
                    self.products[row][column] - other.products[row][column];
            }
        }
    }

    /// The scatter that the principal axis leaves. The largest eigenvalue of the scatter matrix `S` is
    /// taken as `√(tr S⁴ / tr S²)`, which needs no starting vector.
    fn error(&self) -> Lanes {
        let share = Lanes::ONE / self.count;
        let mut scatter = self.products;
        let (mut trace, mut second, mut fourth) = Default::default();
        #[expect(clippy::needless_range_loop, reason = "it writes a row and a column at once")]
        for row in 0..N {
            for column in 0..=row {
                let value = self.products[row][column] - self.sums[row] * self.sums[column] * share;
                (scatter[row][column], scatter[column][row]) = (value, value);
            }
        }
        let add = |total: &mut Lanes, more: Lanes| *total = *total + more;
        for row in 0..N {
            for column in 0..=row {
                let mut square = Lanes::default();
                scatter[row]
                    .iter()
                    .zip(&scatter[column])
                    .for_each(|(&a, &b)| add(&mut square, a * b));
                if column == row {
                    add(&mut trace, scatter[row][row]);
                    add(&mut second, square);
                }
                add(&mut fourth, square.squared() * if column == row { 1.0 } else { 2.0 });
            }
        }
        let largest = fourth.zip(second, |fourth, second| (fourth / greater(second, 1e-6)).sqrt());
        trace - largest * (1.0 - LOST_TO_WEIGHTS)
    }
}
