//! Light groups, and arrays that are kept apart by group.

use std::ops::Index;

use rkyv::{Archive, Deserialize, Serialize};

/// A share of the baked light whose brightness can change without a bake.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct LightGroup(u8);

impl LightGroup {
    /// How many groups there are.
    pub const COUNT: usize = 35;
    /// Light from the sky, direct and bounced.
    pub const SKY: Self = Self(0);
    /// Sunlight that has bounced. Direct sunlight is stored as visibility instead.
    pub const SUN: Self = Self(1);

    /// The group of a world's `nth` emissive material. The first 32 have one each, and the rest
    /// share the last.
    pub fn of_emitter(nth: usize) -> Self {
        Self(nth.min(Self::COUNT - 3) as u8 + 2)
    }

    /// Every group, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// The group's number, below [`LightGroup::COUNT`].
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// Whether a group that was read from a blob is one of those that there are.
    pub(crate) fn is_valid(self) -> bool {
        self.index() < Self::COUNT
    }
}

/// An array for each [`LightGroup`]. All start empty, which stands for black and costs nothing.
#[derive(Clone, Debug)]
pub struct ByGroup<T>(Vec<Vec<T>>);

impl<T> ByGroup<T> {
    /// One group's array, for changing it.
    #[inline]
    pub fn get_mut(&mut self, group: LightGroup) -> &mut Vec<T> {
        if self.0.len() <= group.index() {
            self.0.resize_with(group.index() + 1, Vec::new);
        }
        &mut self.0[group.index()]
    }

    /// The arrays that are not empty, in the order of their groups.
    pub fn iter(&self) -> impl Iterator<Item = (LightGroup, &[T])> {
        let arrays = LightGroup::all().zip(&self.0);
        arrays.map(|(group, array)| (group, &array[..])).filter(|(_, array)| !array.is_empty())
    }

    /// Like [`ByGroup::iter`], for changing the arrays.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (LightGroup, &mut Vec<T>)> {
        LightGroup::all().zip(&mut self.0).filter(|(_, array)| !array.is_empty())
    }
}

impl<T> Default for ByGroup<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Index<LightGroup> for ByGroup<T> {
    type Output = [T];

    #[inline]
    fn index(&self, group: LightGroup) -> &[T] {
        self.0.get(group.index()).map_or(&[], Vec::as_slice)
    }
}

impl<T> FromIterator<(LightGroup, Vec<T>)> for ByGroup<T> {
    fn from_iter<I: IntoIterator<Item = (LightGroup, Vec<T>)>>(arrays: I) -> Self {
        let mut all = Self::default();
        for (group, array) in arrays.into_iter().filter(|(_, array)| !array.is_empty()) {
            *all.get_mut(group) = array;
        }
        all
    }
}
