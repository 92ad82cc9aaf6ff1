//! Admits work against a memory budget.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// What holds memory. A source that is being imported waits for its jobs, so each class must be
/// able to go on however much the other holds.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Source,
    Job,
}

pub(super) struct Budget {
    bytes: u64,
    /// Jobs that wait for a thread hold their inputs, so only a few may.
    most_jobs: usize,
    usage: Mutex<Usage>,
    released: Condvar,
}

#[derive(Default)]
struct Usage {
    bytes: u64,
    holders: [usize; 2],
    waiting: usize,
}

/// Gives its share back when dropped.
pub(super) struct Permit {
    budget: Arc<Budget>,
    class: Class,
    bytes: u64,
}

impl Budget {
    pub fn new(bytes: u64, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            bytes,
            most_jobs: 2 * threads,
            usage: Mutex::default(),
            released: Condvar::new(),
        })
    }

    /// Waits until `bytes` fit. Work that is larger than the whole budget runs alone in its class.
    ///
    /// Never call this on the rayon pool: a blocked thread may have a permit's holder on its stack.
    pub fn admit(self: &Arc<Self>, class: Class, bytes: u64) -> Permit {
        let bytes = bytes.min(self.bytes);
        let must_wait = |usage: &mut Usage| {
            let holders = usage.holders[class as usize];
            let is_crowded = matches!(class, Class::Job) && holders >= self.most_jobs;
            holders > 0 && (is_crowded || usage.bytes + bytes > self.bytes)
        };
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        usage.waiting += 1;
        let waited = self.released.wait_while(usage, must_wait);
        let mut usage = waited.unwrap_or_else(PoisonError::into_inner);
        usage.waiting -= 1;
        usage.bytes += bytes;
        usage.holders[class as usize] += 1;
        Permit {
            budget: Arc::clone(self),
            class,
            bytes,
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut usage = self
            .budget
            .usage
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        usage.bytes -= self.bytes;
        usage.holders[self.class as usize] -= 1;
        // Notifying is a system call even when nobody waits.
        if usage.waiting > 0 {
            self.budget.released.notify_all();
        }
    }
}
