//! Plays a sound in pieces: the game's side, and the audio thread's.

use std::{
    fmt,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::*},
    },
};

use lodestone_formats::sound::MAX_CHANNELS;

use super::{
    Sound,
    feeder::{Feeder, TASK_FRAMES},
    ring::Ring,
};
use crate::{
    Error, ErrorKind, Handle, Priority, Result,
    assets::{Core, catching_panics},
    sync::Mutex,
};

/// A stream decodes at least this far ahead, which is how long it outlasts a frame that hangs.
const SECONDS_AHEAD: f64 = 1.3;

/// A gap in the music is worse than a late texture.
const PRIORITY: Priority = Priority(i32::MAX);

/// Keeps a [`SoundOutput`] supplied, in constant memory. Dropping it ends that output.
pub struct SoundStream {
    handle: Handle<Sound>,
    /// The version that is being played.
    sound: Arc<Sound>,
    is_outdated: bool,
    output: Arc<Shared>,
    work: Arc<Work>,
}

/// All that the audio thread can reach.
struct Shared {
    ring: Ring,
    is_stopped: AtomicBool,
}

/// What the game's thread shares with the workers.
struct Work {
    /// Locked by the one task that runs.
    feeder: Mutex<Feeder>,
    is_queued: AtomicBool,
    reloaded: Mutex<Option<Arc<Sound>>>,
    /// Why the last task failed.
    error: Mutex<Option<Error>>,
}

impl SoundStream {
    /// Plays a sound to its end, whatever its loop. It fails unless the sound is ready.
    pub fn once(sound: &Handle<Sound>) -> Result<(Self, SoundOutput)> {
        Self::new(sound, false)
    }

    /// Plays a sound to the end of its loop, and then that loop for ever. A sound with no loop is
    /// repeated whole. It fails unless the sound is ready.
    pub fn looping(sound: &Handle<Sound>) -> Result<(Self, SoundOutput)> {
        Self::new(sound, true)
    }

    fn new(handle: &Handle<Sound>, loops: bool) -> Result<(Self, SoundOutput)> {
        let sound = handle.try_get()?;
        let sample_rate = sound.sample_rate();
        let ahead = ((f64::from(sample_rate) * SECONDS_AHEAD) as u32).max(4 * TASK_FRAMES);
        let ring = Ring::new(sound.channels().into(), ahead);
        let shared = Arc::new(Shared { ring, is_stopped: false.into() });
        let work = Arc::new(Work {
            feeder: Mutex::new(Feeder::new(sound.clone(), loops)),
            is_queued: false.into(),
            reloaded: Mutex::default(),
            error: Mutex::default(),
        });
        let stream = Self {
            handle: handle.clone(),
            sound,
            is_outdated: false,
            output: shared.clone(),
            work,
        };
        stream.refill();
        Ok((stream, SoundOutput { shared, sample_rate, frame: Default::default(), next_sample: 0 }))
    }

    /// Has the workers replace what was played. Call it each frame, or from any thread at least twice a
    /// second. It reads and decodes nothing itself.
    ///
    /// It fails while the next piece cannot be read. The output is silent then, and goes on if that mends.
    pub fn update(&mut self) -> Result<()> {
        let newest = self.handle.try_get()?;
        let format = |sound: &Sound| (sound.sample_rate(), sound.channels());
        self.is_outdated = format(&newest) != format(&self.sound);
        if !self.is_outdated && !Arc::ptr_eq(&newest, &self.sound) {
            self.sound = newest.clone();
            *self.work.reloaded.lock() = Some(newest);
        }
        self.refill();
        let error = self.work.error.lock().clone();
        error.map_or(Ok(()), |error| Err(error.of_asset(self.handle.name())))
    }

    /// Goes on from the frame that is nearest to `seconds`. The output is silent until a worker has
    /// decoded it.
    pub fn seek(&mut self, seconds: f64) {
        let frame = (seconds * f64::from(self.sound.sample_rate())).round() as u32;
        self.output.ring.seek(frame.min(self.sound.frames()));
        self.refill();
    }

    /// How far into the sound the output has read, in seconds.
    pub fn position(&self) -> f64 {
        f64::from(self.output.ring.position()) / f64::from(self.sound.sample_rate())
    }

    /// Whether the output has read the last frame.
    pub fn is_finished(&self) -> bool {
        self.output.ring.is_finished()
    }

    /// Whether a hot reload has changed the sound's rate or channels, which an output cannot follow. It
    /// then plays the old version; make a new stream for the new one.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    fn refill(&self) {
        queue_task(&self.handle.slot.core, &self.work, &self.output);
    }
}

/// Queues a task if there is room for its frames, unless one is queued or running.
fn queue_task(core: &Arc<Core>, work: &Arc<Work>, output: &Arc<Shared>) {
    let has_room = output.ring.room(output.ring.wanted().run) >= TASK_FRAMES;
    if has_room && !output.is_stopped.load(Relaxed) && !work.is_queued.swap(true, AcqRel) {
        let (weak, work, output) = (Arc::downgrade(core), work.clone(), output.clone());
        core.lock().spawn(PRIORITY, Box::new(move || run_task(&weak, &work, &output)));
    }
}

fn run_task(core: &Weak<Core>, work: &Arc<Work>, output: &Arc<Shared>) {
    let reloaded = work.reloaded.lock().take();
    let result = catching_panics(|| {
        let mut feeder = work.feeder.lock();
        reloaded.into_iter().for_each(|sound| feeder.replace_sound(sound));
        feeder.feed(&output.ring)
    });
    let goes_on = result.is_ok();
    *work.error.lock() = result.err().filter(|error| error.kind() != ErrorKind::NotYet);
    work.is_queued.swap(false, AcqRel);
    // After a failure or a "not yet", it is the next update that tries again.
    if let Some(core) = core.upgrade().filter(|_| goes_on) {
        queue_task(&core, work, output);
    }
}

impl Drop for SoundStream {
    fn drop(&mut self) {
        self.output.is_stopped.store(true, Relaxed);
    }
}

impl fmt::Debug for SoundStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SoundStream({} at {:.2} s)", self.handle.name(), self.position())
    }
}

/// The samples of a [`SoundStream`], for the audio thread. No method waits, locks, allocates or frees.
///
/// Use either [`SoundOutput::read`] or the iterator, which gives single samples until it is finished.
/// Whichever of it and its stream is dropped last frees their buffer.
pub struct SoundOutput {
    shared: Arc<Shared>,
    sample_rate: u32,
    /// The frame that the iterator is in, and its next sample there.
    frame: [f32; MAX_CHANNELS as usize],
    next_sample: usize,
}

impl SoundOutput {
    /// Fills `buffer` with whole frames, and with silence where none are ready. Returns how many frames
    /// were ready. Silence is added to the sound, and replaces none of it.
    pub fn read(&mut self, buffer: &mut [f32]) -> usize {
        let Shared { ring, is_stopped } = &*self.shared;
        let frames = if is_stopped.load(Relaxed) { 0 } else { ring.read(buffer) };
        buffer[frames * ring.channels..].fill(0.0);
        frames
    }

    /// Whether the last frame has been read, or the stream has been dropped.
    pub fn is_finished(&self) -> bool {
        self.shared.is_stopped.load(Relaxed) || self.shared.ring.is_finished()
    }

    /// Frames in a second. It never changes.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// Samples in a frame. It never changes.
    pub fn channels(&self) -> u16 {
        self.shared.ring.channels as u16
    }
}

impl Iterator for SoundOutput {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        let channels = self.shared.ring.channels;
        if self.next_sample == 0 {
            let mut frame = self.frame;
            if self.read(&mut frame[..channels]) == 0 && self.is_finished() {
                return None;
            }
            self.frame = frame;
        }
        let sample = self.frame[self.next_sample];
        self.next_sample = (self.next_sample + 1) % channels;
        Some(sample)
    }
}

impl fmt::Debug for SoundOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SoundOutput({} channels at {} Hz)", self.channels(), self.sample_rate)
    }
}
