//! Admits work against a memory budget.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::remote;

/// What holds memory. A source that is being imported waits for its jobs, so each class must be
/// able to go on however much the other holds.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    Source,
    Job,
    /// A running importer, where there are more threads than that for look-ups.
    Importer,
    /// A job that is being looked up in the shared cache.
    LookUp,
    Transfer,
}

pub(crate) struct Budget {
    bytes: u64,
    threads: usize,
    usage: Mutex<Usage>,
    released: Condvar,
}

#[derive(Default)]
struct Usage {
    bytes: u64,
    holders: [usize; 5],
    waiting: usize,
}

/// Gives its share back when dropped.
pub(crate) struct Permit {
    budget: Arc<Budget>,
    class: Class,
    bytes: u64,
}

impl Budget {
    pub fn new(bytes: u64, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            bytes,
            threads,
            usage: Mutex::default(),
            released: Condvar::new(),
        })
    }

    /// Waits until `bytes` fit. Work that is larger than the whole budget runs alone in its class.
    ///
    /// Never call this on the rayon pool: a blocked thread may have a permit's holder on its stack.
    pub fn admit(self: &Arc<Self>, class: Class, bytes: u64) -> Permit {
        let bytes = bytes.min(self.bytes);
        let most_holders = match class {
            Class::Source | Class::Transfer => usize::MAX,
            // Jobs that wait for a thread hold their inputs, so only a few may.
            Class::Job => 2 * self.threads,
            Class::Importer => self.threads,
            Class::LookUp => remote::LOOK_UPS,
        };
        let must_wait = |usage: &mut Usage| {
            let holders = usage.holders[class as usize];
            holders > 0 && (holders >= most_holders || usage.bytes + bytes > self.bytes)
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
