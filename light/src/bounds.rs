//! Boxes of whole cells.

/// A value for each of three axes or channels. Unlike `array::map`, this is always inlined.
#[inline(always)]
pub fn three<T>(mut value: impl FnMut(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}

/// A box of cells, from `min` up to but not including `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// The lowest cell.
    pub min: [i32; 3],
    /// One past the highest cell.
    pub max: [i32; 3],
}

impl Bounds {
    /// The box from `min` to `max`. It is empty unless `max` is the greater on every axis.
    pub const fn new(min: [i32; 3], max: [i32; 3]) -> Self {
        Self { min, max }
    }

    /// The box of one cell.
    #[inline]
    pub fn of_cell(cell: [i32; 3]) -> Self {
        Self::new(cell, cell.map(|c| c + 1))
    }

    /// Whether it holds no cell.
    #[inline]
    pub fn is_empty(self) -> bool {
        (0..3).any(|axis| self.max[axis] <= self.min[axis])
    }

    /// Cells along each axis.
    #[inline]
    pub fn size(self) -> [u32; 3] {
        if self.is_empty() { [0; 3] } else { three(|axis| self.max[axis].abs_diff(self.min[axis])) }
    }

    /// How many cells it holds.
    pub fn volume(self) -> u64 {
        self.size().iter().fold(1, |volume, &len| volume.saturating_mul(len.into()))
    }

    /// Whether it holds `cell`.
    #[inline]
    pub fn contains(self, cell: [i32; 3]) -> bool {
        (0..3).all(|axis| self.min[axis] <= cell[axis] && cell[axis] < self.max[axis])
    }

    /// The box with `margin` more cells on every side.
    #[inline]
    pub fn grow(self, margin: i32) -> Self {
        Self::new(self.min.map(|c| c - margin), self.max.map(|c| c + margin))
    }

    /// The box moved by `offset`.
    pub fn shift(self, offset: [i32; 3]) -> Self {
        let shift = |corner: [i32; 3]| three(|axis| corner[axis] + offset[axis]);
        Self::new(shift(self.min), shift(self.max))
    }

    /// The cells that both boxes hold.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self::new(
            three(|axis| self.min[axis].max(other.min[axis])),
            three(|axis| self.max[axis].min(other.max[axis])),
        )
    }

    /// The least box that holds both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(
                three(|axis| self.min[axis].min(other.min[axis])),
                three(|axis| self.max[axis].max(other.max[axis])),
            ),
        }
    }

    /// The cubes of `size` cells that it touches, counted in cubes.
    pub fn blocks(self, size: i32) -> Self {
        if self.is_empty() {
            Self::default()
        } else {
            Self::new(
                self.min.map(|c| c.div_euclid(size)),
                self.max.map(|c| (c - 1).div_euclid(size) + 1),
            )
        }
    }

    /// The box with each cell split into `size`³.
    pub fn scale(self, size: i32) -> Self {
        Self::new(self.min.map(|c| c * size), self.max.map(|c| c * size))
    }

    /// Its cells: x runs fastest, then y, then z.
    #[inline]
    pub fn cells(self) -> impl Iterator<Item = [i32; 3]> {
        let Self { min, max } = self;
        (min[2]..max[2]).flat_map(move |z| {
            (min[1]..max[1]).flat_map(move |y| (min[0]..max[0]).map(move |x| [x, y, z]))
        })
    }

    /// Where `cell` comes in [`Bounds::cells`], if it is inside.
    #[inline]
    pub fn index_of(self, cell: [i32; 3]) -> Option<usize> {
        self.contains(cell).then(|| {
            let [x, y, z] = three(|axis| (cell[axis] - self.min[axis]) as usize);
            let [width, height, _] = three(|axis| (self.max[axis] - self.min[axis]) as usize);
            (z * height + y) * width + x
        })
    }
}
