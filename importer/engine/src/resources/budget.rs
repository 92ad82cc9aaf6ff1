//! Admits work against a memory budget.
//!
//! Sources and what their importers build get half of it, and one job may always run. So memory stays
//! within one and a half budgets, unless a single import or job needs more than that.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

/// How many imports, and how many jobs, are looked up in the shared cache at once.
pub(crate) const LOOK_UPS: usize = 16;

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
    /// The part of `bytes` that sources and their importers hold.
    importing: u64,
    holders: [usize; 5],
    /// The importers that wait for a [`Reservation`] to grow.
    growing: usize,
    /// Whether a reservation has been let past the budget.
    is_overdrawn: bool,
}

/// The memory that one running importer has asked for. It is given back when this is dropped.
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
    is_overdrawn: bool,
}

/// Gives its share back when dropped.
pub(crate) struct Permit {
    budget: Arc<Budget>,
    class: Class,
    bytes: u64,
}

impl Budget {
    pub fn new(bytes: u64, threads: usize) -> Arc<Self> {
        Arc::new(Self { bytes, threads, usage: Mutex::default(), released: Condvar::new() })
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
            Class::LookUp => LOOK_UPS,
        };
        let must_wait = |usage: &mut Usage| {
            let holders = usage.holders[class as usize];
            let fits = match class {
                // An import that has begun goes before one that has not.
                Class::Source => usage.growing == 0 && self.fits_import(usage, bytes),
                _ => self.counted(usage) + bytes <= self.bytes,
            };
            holders > 0 && (holders >= most_holders || !fits)
        };
        let mut usage = self.usage.lock();
        self.released.wait_while(&mut usage, must_wait);
        usage.bytes += bytes;
        if matches!(class, Class::Source) {
            usage.importing += bytes;
        }
        usage.holders[class as usize] += 1;
        Permit { budget: Arc::clone(self), class, bytes }
    }

    /// An empty reservation, for an importer whose source has been admitted.
    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { budget: Arc::clone(self), bytes: 0, is_overdrawn: false }
    }

    fn fits_import(&self, usage: &Usage, bytes: u64) -> bool {
        usage.importing + bytes <= self.bytes / 2 && usage.bytes + bytes <= self.bytes
    }

    /// What jobs see as taken. A large import hands its memory on to its jobs, and must not hold them
    /// to one at a time.
    fn counted(&self, usage: &Usage) -> u64 {
        usage.bytes - usage.importing.saturating_sub(self.bytes / 2)
    }
}

impl Reservation {
    /// Waits until `bytes` more fit. When every running importer waits so, one of them is let past the
    /// budget, and the others go on waiting until it is done.
    pub fn grow(&mut self, bytes: u64, may_wait: bool) {
        let budget = &*self.budget;
        let bytes = bytes.min(budget.bytes);
        let mut usage = budget.usage.lock();
        if may_wait && !self.is_overdrawn && !budget.fits_import(&usage, bytes) {
            usage.growing += 1;
            let must_wait = |usage: &mut Usage| {
                let others_run = usage.growing < usage.holders[Class::Source as usize];
                (others_run || usage.is_overdrawn) && !budget.fits_import(usage, bytes)
            };
            budget.released.wait_while(&mut usage, must_wait);
            usage.growing -= 1;
            self.is_overdrawn = !budget.fits_import(&usage, bytes);
            usage.is_overdrawn |= self.is_overdrawn;
            // Sources that were held back for this one may fit beside it.
            budget.released.notify_all();
        }
        usage.bytes += bytes;
        usage.importing += bytes;
        self.bytes += bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes == 0 && !self.is_overdrawn {
            return;
        }
        let mut usage = self.budget.usage.lock();
        usage.bytes -= self.bytes;
        usage.importing -= self.bytes;
        usage.is_overdrawn &= !self.is_overdrawn;
        self.budget.released.notify_all();
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut usage = self.budget.usage.lock();
        usage.bytes -= self.bytes;
        if matches!(self.class, Class::Source) {
            usage.importing -= self.bytes;
        }
        usage.holders[self.class as usize] -= 1;
        self.budget.released.notify_all();
    }
}
