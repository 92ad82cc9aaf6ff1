//! The tables of one block size, each made when it is first needed.

use std::sync::OnceLock;

use super::{
    grid::{Grid, Matrix, axis_basis},
    modes::{self, Layout, MAX_PAIRS, Mode, Selection},
    partitions::{self, Partition},
};

/// The block sizes that are encoded.
pub(crate) const SIZES: [[usize; 2]; 8] =
    [[4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8]];

pub(crate) struct Footprint {
    pub size: [usize; 2],
    /// Every grid, with the width changing fastest.
    pub grids: Vec<Grid>,
    /// For each axis, the patterns of texels that grids lose.
    pub losses: [AxisLosses; 2],
    /// By layout, by pairs of endpoint values, and by selection.
    modes: [[[OnceLock<Vec<Mode>>; 3]; MAX_PAIRS]; Layout::ALL.len()],
    /// Into two subsets, and into three.
    partitions: [OnceLock<Vec<Partition>>; 2],
}

pub(crate) struct AxisLosses {
    /// The two patterns that two weights keep, then those that they lose, then those that three
    /// lose, and so on.
    pub patterns: Matrix,
    /// For each pattern, the number of weights that lose it, or 0 for the first two.
    pub lost_by: Vec<usize>,
}

impl Footprint {
    /// The tables of one of [`SIZES`].
    pub fn of(size: [usize; 2]) -> Option<&'static Self> {
        static ALL: [OnceLock<Footprint>; SIZES.len()] = [const { OnceLock::new() }; SIZES.len()];
        let index = SIZES.iter().position(|&known| known == size)?;
        Some(ALL[index].get_or_init(|| Self::new(size)))
    }

    fn new(size: [usize; 2]) -> Self {
        let row = |height| (2..=size[0]).map(move |width| Grid::new(size, [width, height]));
        Self {
            size,
            grids: (2..=size[1]).flat_map(row).collect(),
            losses: size.map(AxisLosses::new),
            modes: Default::default(),
            partitions: Default::default(),
        }
    }

    #[inline(always)]
    pub fn area(&self) -> usize {
        self.size[0] * self.size[1]
    }

    #[inline(always)]
    pub fn grid(&self, mode: Mode) -> &Grid {
        &self.grids[usize::from(mode.grid)]
    }

    pub fn modes(&self, layout: Layout, pairs: usize, selection: Selection) -> &[Mode] {
        self.modes[layout as usize].get(pairs - 1).map_or(&[], |lists| {
            let list = &lists[selection as usize];
            list.get_or_init(|| modes::list(&self.grids, layout, pairs, selection))
        })
    }

    /// The partitions of a layout that has several subsets.
    pub fn partitions(&self, layout: Layout) -> &[Partition] {
        let subsets = layout.subsets();
        self.partitions[subsets - 2].get_or_init(|| partitions::distinct(self.size, subsets))
    }
}

impl AxisLosses {
    fn new(texels: usize) -> Self {
        let mut losses =
            Self { patterns: axis_basis(texels, 2)[..2].to_vec(), lost_by: vec![0; 2] };
        for weights in 2..texels {
            losses.patterns.extend(&axis_basis(texels, weights)[weights..]);
            losses.lost_by.resize(losses.patterns.len(), weights);
        }
        losses
    }
}
