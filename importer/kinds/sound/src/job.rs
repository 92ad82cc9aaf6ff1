//! Decodes a source, changes it as its recipe says, and encodes it.

use std::{ops::Range, time::Duration};

use lodestone_audio::to_i16;
use lodestone_engine::{Content, Job, Notes, Result};
use lodestone_formats::sound::{Seam, Sound, SoundCodec};
use serde::Serialize;

use crate::{
    errors::{MAX_DECODED_SAMPLES, check_samples},
    process::Audio,
    read::{Source, pcm_packets, vorbis_packets},
    settings::Recipe,
    vorbis,
};

#[derive(Serialize)]
pub(crate) struct SoundJob {
    file: Content,
    recipe: Recipe,
    /// How many samples the source and the result have.
    samples: [u64; 2],
}

impl SoundJob {
    /// Refuses a sound that is too long, before any of it is decoded.
    pub fn new(file: Content, source: &Sound, recipe: Recipe) -> Result<Self> {
        let cooked = (source.seconds() * f64::from(recipe.sample_rate * recipe.channels)) as u64;
        check_samples(source.samples().max(cooked), MAX_DECODED_SAMPLES)?;
        recipe.streams(source.seconds(), cooked)?;
        Ok(Self { file, recipe, samples: [source.samples(), cooked] })
    }
}

impl Job for SoundJob {
    const NAME: &'static str = "sound";
    const VERSION: u32 = 2;

    fn memory(&self) -> u64 {
        let [source, cooked] = self.samples;
        self.file.len() as u64 + 4 * (source + source.max(cooked))
    }

    fn cost(&self) -> Duration {
        let [source, cooked] = self.samples;
        Duration::from_nanos(10 * source + if self.recipe.is_pcm() { 0 } else { 130 * cooked })
    }

    fn run(self, notes: &mut Notes) -> Result<Vec<u8>> {
        let recipe = &self.recipe;
        let mut audio = Source::read(&self.file)?.decode()?;
        audio.loop_frames = recipe.loop_frames.clone();
        // Resampling has the least to do if channels are taken away before it, and added after.
        audio.mix_down(recipe.channels as usize);
        if let Some(level) = recipe.silence {
            audio.trim(level);
        }
        if recipe.loops_whole {
            audio.loop_frames = recipe.loop_of(audio.frames() as u32);
        }
        audio.resample(recipe.sample_rate);
        audio.mix_up(recipe.channels as usize);
        if let Some(target) = recipe.loudness
            && let Some(reached) = audio.normalize(target)
        {
            let message = format!(
                "its peaks would clip at {target} LUFS, so it has {reached:.1} LUFS; lower \
                 `loudness`, or compress the source"
            );
            notes.warn("sound-peaks", message);
        }
        let (frames, channels) = (audio.frames() as u64, audio.channels.len() as u64);
        let seconds = frames as f64 / f64::from(audio.sample_rate);
        encode(audio, recipe.vorbis_quality, recipe.streams(seconds, frames * channels)?)
    }
}

/// A blob of Vorbis at this `quality`, or else of PCM.
pub(crate) fn encode(audio: Audio, quality: Option<f32>, is_streamed: bool) -> Result<Vec<u8>> {
    let mut sound = Sound::new(SoundCodec::Pcm, audio.sample_rate, audio.channels.len() as u32);
    (sound.frames, sound.speakers) = (audio.frames() as u32, audio.speakers);
    (sound.loop_frames, sound.is_streamed) = (audio.loop_frames.clone(), is_streamed);

    let Some(quality) = quality.filter(|_| sound.frames > 0) else {
        let (samples, channels) = (interleaved(&audio, 0..sound.frames), sound.channels);
        drop(audio);
        let bytes = lodestone_formats::bytemuck::cast_slice(&samples);
        return Ok(sound.to_blob(pcm_packets(bytes, channels))?);
    };

    // A game may loop a sound that names no loop, so that one has seams at its two ends.
    let Range { start, end } = sound.loop_frames.clone().unwrap_or(0..sound.frames);
    let seam = |frame| Seam { frame, samples: interleaved(&audio, sound.frames_around(frame)) };
    sound.seams = vec![seam(start), seam(end)];

    let encoded = vorbis::encode(&audio, quality)?;
    (sound.codec, sound.setup) = (SoundCodec::Vorbis, encoded[..2].concat());
    let (_, packets) = vorbis_packets(&sound.setup, &encoded[2..])?;
    Ok(sound.to_blob(packets)?)
}

fn interleaved(audio: &Audio, frames: Range<u32>) -> Vec<i16> {
    let count = audio.channels.len();
    let mut samples = vec![0; frames.len() * count];
    for (place, channel) in audio.channels.iter().enumerate() {
        for (frame, &sample) in
            samples.chunks_exact_mut(count).zip(&channel[frames.start as usize..])
        {
            frame[place] = to_i16(sample);
        }
    }
    samples
}
