//! Light on a run of receivers, with one array for each light group.

use lodestone_formats::{
    chunk::{ByGroup, Rgb9e5, SunShare},
    world::LightGroup,
};

use crate::rgb::{self, Rgb};

/// A colour for each receiver and group, for sums. A group takes no room until it is written.
#[derive(Debug)]
pub struct GroupLight {
    len: usize,
    pub(crate) groups: ByGroup<Rgb>,
}

impl GroupLight {
    /// No light on `len` receivers.
    pub fn new(len: usize) -> Self {
        Self { len, groups: ByGroup::default() }
    }

    /// One group's colour on each receiver.
    #[inline]
    pub fn group_mut(&mut self, group: LightGroup) -> &mut [Rgb] {
        let values = self.groups.get_mut(group);
        if values.is_empty() {
            values.resize(self.len, rgb::BLACK);
        }
        values
    }

    /// The groups that have been written.
    pub fn iter(&self) -> impl Iterator<Item = (LightGroup, &[Rgb])> {
        self.groups.iter()
    }

    /// Adds `stored` times `factor` to a group. It may be empty, or longer than the run.
    #[inline(always)]
    pub fn add(&mut self, group: LightGroup, stored: &[Rgb9e5], factor: Rgb) {
        if !stored.is_empty() && factor != rgb::BLACK {
            for (sum, value) in self.group_mut(group).iter_mut().zip(stored) {
                rgb::add_scaled(sum, rgb::mul(value.rgb(), factor), 1.0);
            }
        }
    }

    /// The groups that are not black, as they are stored.
    #[inline(always)]
    pub fn encode(&self) -> ByGroup<Rgb9e5> {
        let mut encoded = ByGroup::default();
        for (group, values) in self.groups.iter() {
            let mut stored = vec![Rgb9e5::BLACK; values.len()];
            for (stored, &value) in stored.iter_mut().zip(values) {
                *stored = Rgb9e5::new(value);
            }
            if stored.iter().any(|&value| value != Rgb9e5::BLACK) {
                *encoded.get_mut(group) = stored;
            }
        }
        encoded
    }
}

/// The light on a run of receivers, as it is stored.
#[derive(Clone, Debug, Default)]
pub struct PackedLight {
    /// Irradiance without direct sunlight. A group is empty, or as long as `sun`.
    pub groups: ByGroup<Rgb9e5>,
    /// The share of direct sunlight that each receiver gets.
    pub sun: Vec<SunShare>,
}

impl PackedLight {
    /// No light on `len` receivers.
    pub fn black(len: usize) -> Self {
        Self { groups: ByGroup::default(), sun: vec![SunShare::NONE; len] }
    }

    /// The light on the receivers with these numbers.
    pub fn select(&self, numbers: &[u32]) -> Self {
        let mut selected = Self::black(numbers.len());
        selected.copy(self, numbers.iter().map(|&number| number as usize).enumerate());
        selected
    }

    /// For each pair, gives the first receiver the light that the second has in `source`.
    pub fn copy(&mut self, source: &Self, pairs: impl Iterator<Item = (usize, usize)> + Clone) {
        self.make_room_for(source);
        for (group, values) in self.groups.iter_mut() {
            let source = &source.groups[group];
            for (to, from) in pairs.clone() {
                values[to] = source.get(from).copied().unwrap_or_default();
            }
        }
        pairs.for_each(|(to, from)| self.sun[to] = source.sun[from]);
    }

    /// Moves the first receivers back towards `old`. A weight of 1 leaves one as it is.
    pub fn blend(&mut self, old: &Self, weights: &[f32]) {
        self.make_room_for(old);
        for (group, values) in self.groups.iter_mut() {
            let blended = weights.iter().enumerate().filter(|(_, weight)| **weight < 1.0);
            for (nth, &weight) in blended {
                let old = old.groups[group].get(nth).copied().unwrap_or_default();
                values[nth] = Rgb9e5::new(rgb::mix(old.rgb(), values[nth].rgb(), weight));
            }
        }
    }

    fn make_room_for(&mut self, other: &Self) {
        for (group, _) in other.groups.iter() {
            self.groups.get_mut(group).resize(self.sun.len(), Rgb9e5::BLACK);
        }
    }
}
