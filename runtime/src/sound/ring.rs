//! The frames on their way from a worker to the audio thread. There are no locks, only atomics.
//!
//! Each seek begins a new *run*, whose frames are counted from 0 again. So the writer need not wait for the
//! reader to drop the old run, which a paused reader never would. A reader that was copying those frames
//! meanwhile notices by the run's number afterwards, as with a sequence lock, and drops its copy.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*, fence};

/// In place of a frame's position, this marks the end of a run. The reader never takes it.
const END: u32 = u32::MAX;

/// A number of frames that belongs to one run. Both change at once.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub run: u32,
    pub frames: u32,
}

#[derive(Default)]
struct AtomicMark(AtomicU64);

impl AtomicMark {
    fn load(&self) -> Mark {
        let bits = self.0.load(Acquire);
        Mark { run: (bits >> 32) as u32, frames: bits as u32 }
    }

    fn store(&self, run: u32, frames: u32) {
        self.0.store(u64::from(run) << 32 | u64::from(frames), Release);
    }

    /// Its number, if it belongs to `run`.
    fn of(&self, run: u32) -> Option<u32> {
        Some(self.load()).filter(|mark| mark.run == run).map(|mark| mark.frames)
    }
}

/// One thread at a time may seek, one may write, and one may read. Counts of frames wrap around.
pub(super) struct Ring {
    pub channels: usize,
    /// A power of two, in frames.
    capacity: u32,
    /// For each frame, its position in the sound and then the bits of its samples.
    words: Box<[AtomicU32]>,
    /// The newest run, and the position at which it starts.
    wanted: AtomicMark,
    written: AtomicMark,
    taken: AtomicMark,
    /// The position after the last frame that was taken.
    heard: AtomicMark,
}

impl Ring {
    pub fn new(channels: usize, least_frames: u32) -> Self {
        let capacity = least_frames.next_power_of_two();
        let words = (0..capacity as usize * (1 + channels)).map(|_| AtomicU32::new(0)).collect();
        let [wanted, written, taken, heard] = Default::default();
        Self { channels, capacity, words, wanted, written, taken, heard }
    }

    fn slot(&self, count: u32) -> &[AtomicU32] {
        let len = 1 + self.channels;
        &self.words[(count & (self.capacity - 1)) as usize * len..][..len]
    }

    /// How many frames of `run` have been taken, and how many more are there.
    fn span(&self, run: u32) -> (u32, u32) {
        let taken = self.taken.of(run).unwrap_or(0);
        (taken, self.written.of(run).map_or(0, |written| written.wrapping_sub(taken)))
    }

    pub fn seek(&self, position: u32) {
        self.wanted.store(self.wanted.load().run.wrapping_add(1), position);
    }

    pub fn wanted(&self) -> Mark {
        self.wanted.load()
    }

    /// The position of the next frame that the reader gets, unless that is the loop's first.
    pub fn position(&self) -> u32 {
        let wanted = self.wanted.load();
        self.heard.of(wanted.run).unwrap_or(wanted.frames)
    }

    /// Whether the reader has taken all that the newest run will ever have.
    pub fn is_finished(&self) -> bool {
        let (taken, waiting) = self.span(self.wanted.load().run);
        waiting > 0 && self.slot(taken)[0].load(Relaxed) == END
    }

    /// How many frames of `run` can be written. After its end there is no room.
    pub fn room(&self, run: u32) -> u32 {
        let (taken, waiting) = self.span(run);
        let last = self.slot(taken.wrapping_add(waiting).wrapping_sub(1));
        let has_ended = waiting > 0 && last[0].load(Relaxed) == END;
        if has_ended { 0 } else { self.capacity.saturating_sub(waiting) }
    }

    /// Adds frames that start at `position` in the sound, or with `None` the run's end. There must be room.
    pub fn write(&self, run: u32, frames: Option<(u32, &[f32])>) {
        // A reader that sees any word from here on also sees that this run was wanted.
        fence(Release);
        let mut count = self.written.of(run).unwrap_or(0);
        let mut add = |position, samples: &[f32]| {
            let slot = self.slot(count);
            slot[0].store(position, Relaxed);
            for (word, sample) in slot[1..].iter().zip(samples) {
                word.store(sample.to_bits(), Relaxed);
            }
            count = count.wrapping_add(1);
        };
        match frames {
            Some((first, samples)) => {
                (first..).zip(samples.chunks(self.channels)).for_each(|(at, frame)| add(at, frame));
            }
            None => add(END, &[]),
        }
        self.written.store(run, count);
    }

    /// Copies whole frames to the start of `buffer`, and returns how many. The rest of it is not defined.
    pub fn read(&self, buffer: &mut [f32]) -> usize {
        let run = self.wanted.load().run;
        let (taken, waiting) = self.span(run);
        let (mut count, mut position) = (0, 0);
        for frame in buffer.chunks_exact_mut(self.channels).take(waiting as usize) {
            let slot = self.slot(taken.wrapping_add(count));
            let at = slot[0].load(Relaxed);
            if at == END {
                break;
            }
            for (sample, word) in frame.iter_mut().zip(&slot[1..]) {
                *sample = f32::from_bits(word.load(Relaxed));
            }
            (count, position) = (count + 1, at + 1);
        }
        fence(Acquire);
        if count == 0 || self.wanted.load().run != run {
            return 0;
        }
        self.taken.store(run, taken.wrapping_add(count));
        self.heard.store(run, position);
        count as usize
    }
}
