//! A circuit breaker: leaves a failing cache alone for a while, and then tries it again.

use std::time::{Duration, Instant};

use reqwest::StatusCode;

use parking_lot::Mutex;

use super::problem::Fault;

/// This many refusals in a row start a pause.
const MOST_FAILURES: u32 = 8;
/// A transient fault has outlasted several tries, so it counts as this many refusals.
const RETRIED_WEIGHT: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(64);

/// How requests of one kind have fared.
pub(super) struct Breaker {
    /// `None` gives the cache up for good.
    first_pause: Option<Duration>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    failures: u32,
    pause: Option<Pause>,
}

struct Pause {
    start: Instant,
    len: Duration,
    /// When the failures that led to the first of these pauses were enough.
    tripped_at: Instant,
}

impl Breaker {
    pub fn new(first_pause: Option<Duration>) -> Self {
        Self { first_pause, state: Mutex::default() }
    }

    pub fn is_paused(&self) -> bool {
        let state = self.state.lock();
        state.pause.as_ref().is_some_and(Pause::is_running)
    }

    /// Whether a request may be sent. After a pause one may, and a longer pause starts behind it.
    pub fn admit(&self) -> bool {
        match &mut self.state.lock().pause {
            None => true,
            Some(pause) if pause.is_running() => false,
            Some(pause) => {
                pause.start = Instant::now();
                pause.len = (2 * pause.len).min(LONGEST_PAUSE);
                true
            }
        }
    }

    /// Whether a request that was sent at `start` has seen enough others fail to be given up.
    pub fn has_tripped_since(&self, start: Instant) -> bool {
        let state = self.state.lock();
        state.pause.as_ref().is_some_and(|pause| pause.tripped_at > start)
    }

    pub fn succeed(&self) {
        let mut state = self.state.lock();
        if self.first_pause.is_some() || state.pause.is_none() {
            *state = State::default();
        }
    }

    pub fn fail(&self, fault: &Fault) {
        let mut state = self.state.lock();
        state.failures += match fault {
            // A server's limit on size says nothing of the next object.
            Fault::Status(StatusCode::PAYLOAD_TOO_LARGE) => 0,
            // Writers of one key are told to wait for each other.
            Fault::Status(StatusCode::TOO_MANY_REQUESTS) => 1,
            _ if fault.is_transient() => RETRIED_WEIGHT,
            _ => 1,
        };
        if state.failures >= MOST_FAILURES {
            let now = Instant::now();
            let pause = state.pause.get_or_insert(Pause {
                start: now,
                len: self.first_pause.unwrap_or(Duration::MAX),
                tripped_at: now,
            });
            pause.start = now;
        }
    }
}

impl Pause {
    fn is_running(&self) -> bool {
        self.start.elapsed() < self.len
    }
}
