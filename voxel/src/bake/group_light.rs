//! Unpacked light on a run of receivers, with one array for each light group.

use lodestone_formats::{chunk::Rgb9e5, world::LightGroup};

use crate::rgb::{self, Rgb};

/// A colour for each receiver and group. A group takes no room until it is written.
pub(super) struct GroupLight {
    len: usize,
    groups: [Vec<Rgb>; LightGroup::COUNT],
}

impl GroupLight {
    pub(super) fn new(len: usize) -> Self {
        Self { len, groups: std::array::from_fn(|_| Vec::new()) }
    }

    #[inline]
    pub(super) fn group_mut(&mut self, group: LightGroup) -> &mut [Rgb] {
        let values = &mut self.groups[group.index()];
        if values.is_empty() {
            values.resize(self.len, rgb::BLACK);
        }
        values
    }

    /// Adds `stored` times `factor` to a group. It may be empty, or longer than the field.
    #[inline(always)]
    pub(super) fn add(&mut self, group: LightGroup, stored: &[Rgb9e5], factor: Rgb) {
        if !stored.is_empty() && factor != rgb::BLACK {
            for (sum, value) in self.group_mut(group).iter_mut().zip(stored) {
                rgb::add_scaled(sum, rgb::mul(value.rgb(), factor), 1.0);
            }
        }
    }

    /// Multiplies each receiver's light in every group.
    pub(super) fn filter(&mut self, color_of: impl Fn(usize) -> Rgb) {
        for (receiver, value) in self.groups.iter_mut().flat_map(|g| g.iter_mut().enumerate()) {
            *value = rgb::mul(*value, color_of(receiver));
        }
    }

    /// Each group as it is stored; empty if it is black.
    #[inline(always)]
    pub(super) fn encode(&self) -> [Vec<Rgb9e5>; LightGroup::COUNT] {
        let mut encoded: [Vec<Rgb9e5>; LightGroup::COUNT] = std::array::from_fn(|_| Vec::new());
        for (stored, values) in encoded.iter_mut().zip(&self.groups) {
            stored.resize(values.len(), Rgb9e5::BLACK);
            for (stored, &value) in stored.iter_mut().zip(values) {
                *stored = Rgb9e5::new(value);
            }
            if stored.iter().all(|&value| value == Rgb9e5::BLACK) {
                stored.clear();
            }
        }
        encoded
    }
}
