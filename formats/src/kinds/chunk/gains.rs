//! The brightness of each light group.

use super::LightGroup;

/// A factor for each [`LightGroup`]. All are 1 at first, which is the light as it was authored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gains([f32; LightGroup::COUNT]);

impl Default for Gains {
    fn default() -> Self {
        Self([1.0; LightGroup::COUNT])
    }
}

impl Gains {
    /// One group's factor.
    pub fn get(&self, group: LightGroup) -> f32 {
        self.0[group.index()]
    }

    /// Sets one group's factor. Negative numbers and NaN become 0.
    pub fn set(&mut self, group: LightGroup, gain: f32) {
        self.0[group.index()] = if gain > 0.0 { gain.min(1e9) } else { 0.0 };
    }
}
