//! Keeps a cook from waiting for the shared cache much longer than cooking would take.
//!
//! The time spent waiting is set against the work that the cook has done or been spared. While the
//! wait is within that, every request is sent. Beyond it, a request is sent only for a result that
//! takes longer to cook than to transfer. More work then makes room for more requests, so a cache
//! that recovers is noticed.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::resources::LOOK_UPS;

/// The wait that even a cook with no work puts up with.
const GRACE: Duration = Duration::from_secs(2);

/// A cache that answers within this time is healthy.
const PROMPT: Duration = Duration::from_millis(100);

/// Only a share of a quick answer's time counts as waiting: this much at least, and all of it from
/// twice [`PROMPT`] on. Else a project of small files would get little from the best of caches.
const LEAST_SHARE: f32 = 1.0 / 16.0;

/// Why a request would be sent.
#[derive(Clone, Copy)]
pub(super) struct Stake {
    pub purpose: Purpose,
    /// About how long the result takes to cook on one core; zero if that is not known.
    pub cost: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Fetch,
    Store,
    /// To see whether the cache still has what it was given.
    Check,
}

impl Purpose {
    pub fn at(self, cost: Duration) -> Stake {
        Stake { purpose: self, cost }
    }
}

pub(super) struct Pace {
    threads: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waited: Duration,
    allowed: Duration,
    /// A moving average of the time that a request takes.
    typical: Duration,
    started: usize,
    finished: usize,
    /// The typical time when a slow cache was first passed over.
    too_slow: Option<Duration>,
}

/// Counts a request's time when it is dropped.
pub(super) struct Timer<'a> {
    pace: &'a Pace,
    start: Instant,
    finished_before: usize,
}

impl Pace {
    /// For a cook on this many threads.
    pub fn new(threads: usize) -> Self {
        Self::allowing(GRACE, threads as u32)
    }

    /// Sends every request.
    pub fn unlimited() -> Self {
        Self::allowing(Duration::MAX, 1)
    }

    fn allowing(allowed: Duration, threads: u32) -> Self {
        let state = State { allowed, ..State::default() };
        Self { threads, state: Mutex::new(state) }
    }

    /// Takes note of work that one core does in `cost`. The cook may wait twice as long as all its
    /// threads take for it.
    pub fn add_work(&self, cost: Duration) {
        let mut state = self.state.lock();
        state.allowed = state.allowed.saturating_add(2 * cost / self.threads);
    }

    /// The longest that one transfer may hold the cook up. It shares the line with the others.
    pub fn longest_wait(&self, stake: Stake) -> Duration {
        let allowed = self.state.lock().allowed;
        allowed.saturating_add(stake.cost * LOOK_UPS as u32)
    }

    /// Starts to time a request, if it is worth its wait and `is_admitted` then agrees.
    pub fn start(&self, stake: Stake, is_admitted: impl FnOnce() -> bool) -> Option<Timer<'_>> {
        let mut state = self.state.lock();
        let (has_time, is_prompt) = (state.waited <= state.allowed, state.typical <= PROMPT);
        let is_affordable = match stake.purpose {
            Purpose::Fetch => has_time,
            // Filling a healthy cache serves a whole team.
            Purpose::Store => has_time || is_prompt,
            Purpose::Check => is_prompt,
        };
        // A result takes two requests: one for its record and one for its blob.
        if !is_affordable && stake.cost <= 2 * state.typical {
            if !is_prompt && stake.purpose != Purpose::Check {
                state.too_slow = state.too_slow.or(Some(state.typical));
            }
            return None;
        }
        if !is_admitted() {
            return None;
        }
        state.started += 1;
        Some(Timer { pace: self, start: Instant::now(), finished_before: state.finished })
    }

    /// The time of an answer, if the cache was passed over for being slow.
    pub fn too_slow(&self) -> Option<Duration> {
        self.state.lock().too_slow
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let time = self.start.elapsed();
        let mut state = self.pace.state.lock();
        // Requests that overlap share their wait, so one straggler among many counts for little.
        let overlapping = (state.started - self.finished_before).min(LOOK_UPS) as u32;
        let share = time.div_duration_f32(2 * PROMPT).powi(2);
        state.waited += time.mul_f32(share.clamp(LEAST_SHARE, 1.0)) / overlapping;
        state.typical = match state.finished {
            0 => time,
            _ => (7 * state.typical + time) / 8,
        };
        state.finished += 1;
    }
}
