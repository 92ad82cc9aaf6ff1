//! The times of keys, and finding a moment among them.

use rkyv::{Archive, Deserialize, Serialize};

use super::Interpolation;

/// Times that follow from a frame rate.
#[derive(Clone, Copy, Debug, Archive, Serialize, Deserialize)]
pub(super) struct UniformTimes {
    first_frame: f32,
    /// Frames a second.
    rate: f32,
    /// The last key's time, which may come before its frame.
    end: f32,
    count: u32,
}

impl UniformTimes {
    /// The frames that give exactly these times, if there are any.
    pub fn of(times: &[f32]) -> Option<Self> {
        let &[first, .., last_whole, end] = times else {
            return None;
        };
        // Rates and first frames are whole numbers, or were before the importer skipped frames.
        let snap = |value: f32| (value * 64.0).round() / 64.0;
        let rate = snap((times.len() - 2) as f32 / (last_whole - first));
        let uniform =
            Self { first_frame: snap(first * rate), rate, end, count: times.len() as u32 };
        let is_exact = times.iter().enumerate().all(|(key, &time)| uniform.get(key) == time);
        is_exact.then_some(uniform)
    }

    #[inline]
    fn get(&self, key: usize) -> f32 {
        ((self.first_frame + key as f32) / self.rate).min(self.end)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Times<'a> {
    Uniform(UniformTimes),
    Listed(&'a [f32]),
}

/// A key, and how much of the way to the next one has passed.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub key: usize,
    pub share: f32,
}

impl Times<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Uniform(uniform) => uniform.count as usize,
            Self::Listed(times) => times.len(),
        }
    }

    #[inline]
    pub fn get(&self, key: usize) -> f32 {
        match self {
            Self::Uniform(uniform) => uniform.get(key),
            Self::Listed(times) => times[key],
        }
    }

    pub fn iter(self) -> impl Iterator<Item = f32> {
        (0..self.len()).map(move |key| self.get(key))
    }

    /// Whether there is a time, and all are finite and rise.
    pub fn are_valid(self) -> bool {
        self.len() > 0
            && self.iter().is_sorted_by(|earlier, later| earlier < later)
            && self.get(0).is_finite()
            && self.get(self.len() - 1).is_finite()
    }

    /// Where `time` lies among valid times.
    #[inline(always)]
    pub fn find(&self, time: f32, interpolation: Interpolation) -> Moment {
        let next = match self {
            Self::Listed(times) => times.partition_point(|&key| key <= time),
            Self::Uniform(uniform) => {
                // Rounding can put the guess beside the key.
                let guess = (time * uniform.rate - uniform.first_frame) as usize;
                let mut next = guess.saturating_sub(1).min(self.len());
                while next < self.len() && uniform.get(next) <= time {
                    next += 1;
                }
                next
            }
        };
        let key = next.saturating_sub(1);
        if next == 0 || next == self.len() || interpolation == Interpolation::Step {
            return Moment { key, share: 0.0 };
        }
        let start = self.get(key);
        Moment { key, share: (time - start) / (self.get(next) - start) }
    }
}
