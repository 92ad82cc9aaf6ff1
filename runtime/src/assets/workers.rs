//! The threads: workers that run loaders, and one that watches for new builds.

use std::{
    collections::VecDeque,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use lodestone_formats::{AssetId, BlobHash, Bytes, FormatError, Kind};

use super::{
    Change, Core, Event, LoadContext, WeakId,
    graph::{Job, Loaded, Work},
};
use crate::{Error, Result};

/// Reading `current` costs microseconds, and needs no file-watching library in the game.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

const MAX_BATCH_LEN: usize = 64;
const BATCH_TIME: Duration = Duration::from_micros(200);

/// Owns the threads. Dropping it stops them and unloads everything.
pub(super) struct Threads {
    core: Arc<Core>,
    threads: Vec<JoinHandle<()>>,
    /// Dropped to stop the watcher.
    watching: Option<mpsc::Sender<()>>,
}

impl Threads {
    pub fn start(core: &Arc<Core>, workers: usize, watch: bool) -> io::Result<Self> {
        let mut threads = Self {
            core: core.clone(),
            threads: Vec::new(),
            watching: None,
        };
        for number in 0..workers {
            threads.spawn(format!("lodestone-{number}"), work)?;
        }
        if watch {
            let (sender, stop) = mpsc::channel();
            threads.watching = Some(sender);
            threads.spawn("lodestone-watch".into(), move |core| {
                watch_builds(core, &stop)
            })?;
        }
        Ok(threads)
    }

    fn spawn(
        &mut self,
        name: String,
        run: impl FnOnce(&Arc<Core>) + Send + 'static,
    ) -> io::Result<()> {
        let core = self.core.clone();
        let thread = thread::Builder::new()
            .name(name)
            .spawn(move || run(&core))?;
        self.threads.push(thread);
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.core.lock().closed = true;
        self.core.wake_all();
        self.watching = None;
        for thread in self.threads.drain(..) {
            // A task may have held the last `Assets`.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }

        let mut locked = self.core.lock();
        let graph = std::mem::take(&mut *locked);
        (locked.closed, locked.waiters) = (true, graph.waiters);
        let slots = graph.slots_in_unloading_order();
        let closed = Error::closed();
        slots
            .iter()
            .for_each(|slot| slot.set_failed(closed.clone()));
        drop(locked);
        self.core.wake_all();
        for slot in &slots {
            let mut content = slot.content.write();
            let values = (content.staged.take(), content.value.take());
            drop(content);
            drop(values);
        }
        #[cfg(feature = "gpu")]
        self.core.gpu.close();
    }
}

/// One hold of the lock both reports the last work and takes the next.
///
/// Small assets load in less time than it takes to hand the lock from one core to another. So while
/// loads are quick and many are queued a worker takes several, and gives back those that it has not
/// begun within [`BATCH_TIME`].
fn work(core: &Arc<Core>) {
    let (mut jobs, mut results) = (VecDeque::<Job>::new(), Vec::new());
    let (mut batch_len, mut ran_task) = (1, false);
    loop {
        let mut graph = core.lock();
        for (id, result) in results.drain(..) {
            graph.finish_job(id, result);
        }
        for job in &jobs {
            graph.put_back(job.slot.weak);
        }
        if std::mem::take(&mut ran_task) {
            graph.finish_task();
        }
        if graph.closed {
            return;
        }
        if !jobs.is_empty() {
            // They may hold the last reference to a build or a loader.
            drop(graph);
            jobs.clear();
            continue;
        }
        match graph.next_work(core) {
            None => graph.wait_for_work(),
            Some(Work::Task(task)) => {
                drop(graph);
                // The panic hook has reported it, and the pool must go on.
                let _ = catch_unwind(AssertUnwindSafe(task));
                ran_task = true;
            }
            Some(Work::Load(job)) => {
                jobs.push_back(job);
                jobs.extend((1..batch_len).map_while(|_| graph.next_small_job()));
                drop(graph);
                let (start, mut is_quick) = (Instant::now(), true);
                while is_quick && let Some(job) = jobs.pop_front() {
                    results.push((job.slot.weak, load(job)));
                    is_quick = start.elapsed() < BATCH_TIME;
                }
                batch_len = if is_quick {
                    MAX_BATCH_LEN.min(batch_len * 2)
                } else {
                    results.len().div_ceil(2)
                };
            }
        }
    }
}

fn load(mut job: Job) -> Result<Loaded> {
    job.needs.sort_unstable_by_key(|slot| slot.id);
    job.needs.dedup_by_key(|slot| slot.id);
    let mut cx = LoadContext {
        slot: &job.slot,
        stored: &job.stored,
        kind: job.kind,
        hash: job.hash,
        len: job.len,
        needs: &job.needs,
        prefix: Bytes::new(),
        attachments: Default::default(),
    };
    let value = catching_panics(|| {
        if job.slot.core.verify_hashes {
            cx.prefix = job.stored.read(None)?;
            if BlobHash::of(&cx.prefix) != job.hash {
                return Err(FormatError::damaged("the blob does not match its hash").into());
            }
        }
        (job.loader.load)(&mut cx)
    });
    Ok(Loaded {
        value: value.map_err(|error| job.stored.blame(error))?,
        attachments: cx.attachments,
    })
}

/// Runs a game's code, so that a panic in it fails one asset and leaves nothing waiting.
pub(crate) fn catching_panics<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        let text = text.unwrap_or("no message");
        Err(Error::invalid(format!("its loader panicked: {text}")))
    })
}

fn watch_builds(core: &Arc<Core>, stop: &mpsc::Receiver<()>) {
    let mut reported = None;
    while stop.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let failure = core.refresh().err();
        let text = failure.as_ref().map(Error::to_string);
        if let Some(error) = failure
            && text != reported
        {
            core.lock().events.push(Event {
                asset: WeakId::NONE,
                id: AssetId::from_bytes([0; 16]),
                kind: Kind::new(""),
                change: Change::ReloadFailed(error),
            });
        }
        reported = text;
    }
}
