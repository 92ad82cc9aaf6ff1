//! Music and footsteps: [`Audio`] decides what plays, and [`Mixer`] adds it up for a sound device.

use std::sync::{Arc, Mutex};

use lodestone_runtime::{
    Assets, Handle,
    sound::{Sound, SoundOutput, SoundStream},
};

use crate::Result;

/// What the game hands to the mixer. They swap, so that what has ended is dropped by the game.
#[derive(Default)]
struct Handover {
    music: Option<SoundOutput>,
    step: Option<Arc<Sound>>,
    has_new_step: bool,
}

pub(crate) struct Audio {
    music: Handle<Sound>,
    stream: Option<SoundStream>,
    steps: [Handle<Sound>; 3],
    handover: Arc<Mutex<Handover>>,
}

impl Audio {
    pub fn new(assets: &Assets) -> (Self, Mixer) {
        let handover = Arc::new(Mutex::default());
        let mixer = Mixer { handover: handover.clone(), music: None, step: None, step_played: 0 };
        let steps = [1, 2, 3].map(|number| assets.load(&format!("sounds/step-{number}.wav")));
        (Self { music: assets.load("sounds/music.flac"), stream: None, steps, handover }, mixer)
    }

    pub fn update(&mut self, has_stepped: bool) -> Result<()> {
        let mut handover = self.handover.lock().map_err(|_| "the audio thread has panicked")?;
        if let Some(stream) = &mut self.stream {
            stream.update()?;
        } else if playable(&self.music)?.is_some() {
            let (stream, output) = SoundStream::looping(&self.music)?;
            (self.stream, handover.music) = (Some(stream), Some(output));
        }
        if has_stepped {
            self.steps.rotate_left(1);
            (handover.step, handover.has_new_step) = (playable(&self.steps[0])?, true);
        }
        Ok(())
    }
}

/// The sound, once it has loaded. The cook has converted it, so that the mixer need not.
fn playable(handle: &Handle<Sound>) -> Result<Option<Arc<Sound>>> {
    let is_foreign = |sound: &Sound| (sound.sample_rate(), sound.channels()) != (Mixer::RATE, 2);
    match handle.poll()? {
        Some(sound) if is_foreign(&sound) => {
            Err(format!("{} must be cooked as stereo at {} Hz", handle.name(), Mixer::RATE).into())
        }
        sound => Ok(sound),
    }
}

/// The part that lives on the audio thread.
pub struct Mixer {
    handover: Arc<Mutex<Handover>>,
    music: Option<SoundOutput>,
    step: Option<Arc<Sound>>,
    /// In samples.
    step_played: usize,
}

impl Mixer {
    /// Frames in a second.
    pub const RATE: u32 = 48_000;

    /// Fills `buffer` with the next frames, each a left and a right sample. It never waits.
    pub fn mix(&mut self, buffer: &mut [f32]) {
        if let Ok(mut handover) = self.handover.try_lock() {
            self.music = self.music.take().or(handover.music.take());
            if std::mem::take(&mut handover.has_new_step) {
                std::mem::swap(&mut self.step, &mut handover.step);
                self.step_played = 0;
            }
        }
        match &mut self.music {
            Some(music) => _ = music.read(buffer),
            None => buffer.fill(0.0),
        }
        let step = self.step.as_deref().and_then(Sound::samples).unwrap_or_default();
        for (sum, sample) in buffer.iter_mut().zip(&step[self.step_played..]) {
            *sum += sample;
            self.step_played += 1;
        }
    }
}
