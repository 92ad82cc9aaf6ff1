//! What `pipeline.toml` can say of sounds, and the recipe that this makes for one source.

use std::ops::Range;

use lodestone_engine::{Error, PlatformSettings, Result, RuleSettings};
use lodestone_formats::sound::{MAX_RESIDENT_SAMPLES, Sound, SoundCodec};
use serde::{Deserialize, Serialize};

use crate::read::Source;

/// About 160 kbit/s for stereo music at 44.1 kHz.
const DEFAULT_QUALITY: f32 = 5.0;

/// What `trim = true` takes for silence, in dBFS.
const DEFAULT_SILENCE: f32 = -60.0;

/// A longer sound is streamed.
const RESIDENT_SECONDS: f64 = 10.0;

/// Vorbis's headers take about 4 KiB, so it would save little on a sound of this size.
const SMALL_PCM_BYTES: u64 = 16 << 10;

/// The sample rates that libvorbis is tuned for, and so those that can be set.
const LOWEST_RATE: i32 = 8_000;
const HIGHEST_RATE: i32 = 192_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SoundPlatform {
    pub sound: SoundSettings,
}

impl PlatformSettings for SoundPlatform {
    const KEYS: &'static [&'static str] = &["sound"];
}

/// The `sound` table of a platform or a rule.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SoundSettings {
    codec: Option<CodecSetting>,
    quality: Option<Between<-1, 10>>,
    reencode: Option<bool>,
    sample_rate: Option<Whole<LOWEST_RATE, HIGHEST_RATE>>,
    max_sample_rate: Option<Whole<LOWEST_RATE, HIGHEST_RATE>>,
    channels: Option<Whole<1, 2>>,
    loudness: Option<Loudness>,
    trim: Option<Trim>,
    #[serde(rename = "loop")]
    looping: Option<LoopSetting>,
    stream: Option<bool>,
}

impl RuleSettings for SoundSettings {
    const SECTION: &'static str = "sound";
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CodecSetting {
    Auto,
    Vorbis,
    Pcm,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected LUFS from -60 to -5, or false")]
enum Loudness {
    Lufs(Between<-60, -5>),
    Off(False),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false, or the level of silence from -120 to -10 dBFS"
)]
enum Trim {
    Switch(bool),
    Below(Between<-120, -10>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected true, false, or [start, end] in samples of the source")]
enum LoopSetting {
    Whole(bool),
    Between([u32; 2]),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "bool")]
struct False;

impl TryFrom<bool> for False {
    type Error = &'static str;

    fn try_from(value: bool) -> Result<Self, Self::Error> {
        if value { Err("expected false") } else { Ok(Self) }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f32")]
struct Between<const LEAST: i32, const MOST: i32>(f32);

impl<const LEAST: i32, const MOST: i32> TryFrom<f32> for Between<LEAST, MOST> {
    type Error = String;

    fn try_from(number: f32) -> Result<Self, String> {
        let is_inside = (LEAST as f32..=MOST as f32).contains(&number);
        is_inside
            .then_some(Self(number))
            .ok_or_else(|| format!("it must be from {LEAST} to {MOST}"))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
struct Whole<const LEAST: i32, const MOST: i32>(u32);

impl<const LEAST: i32, const MOST: i32> TryFrom<u32> for Whole<LEAST, MOST> {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        Between::<LEAST, MOST>::try_from(number as f32).map(|_| Self(number))
    }
}

/// All that decides what a source cooks to. Platforms with equal recipes share the work.
#[derive(Serialize)]
pub(crate) struct Recipe {
    /// `None` stores PCM.
    pub vorbis_quality: Option<f32>,
    /// Whether the source's own codec is as good as the one above.
    accepts_source: bool,
    pub sample_rate: u32,
    pub channels: u32,
    /// In LUFS.
    pub loudness: Option<f32>,
    /// The level up to which the two ends are cut off, in dBFS.
    pub silence: Option<f32>,
    /// In frames of the source.
    pub loop_frames: Option<Range<u32>>,
    /// Whether all that is left after trimming is the loop.
    pub loops_whole: bool,
    stream: Option<bool>,
}

impl SoundSettings {
    /// These settings, with `other`'s for the keys that are not set.
    pub fn or(self, other: Self) -> Self {
        macro_rules! merge {
            ($($key:ident)*) => { Self { $($key: self.$key.or(other.$key)),* } };
        }
        merge!(codec quality reencode sample_rate max_sample_rate channels loudness trim looping stream)
    }

    /// `is_for_files` says that other engines will play it.
    pub fn recipe(self, source: &Source<'_>, is_for_files: bool) -> Result<Recipe> {
        let sound = &source.sound;
        let sample_rate = self.sample_rate.map_or(sound.sample_rate, |rate| rate.0);
        let sample_rate = self.max_sample_rate.map_or(sample_rate, |most| most.0.min(sample_rate));
        let channels = self.channels.map_or(sound.channels, |channels| channels.0);
        let loops_whole = matches!(self.looping, Some(LoopSetting::Whole(true)));
        let loop_frames = self.loop_frames(sound)?;

        let (codec, reencodes) =
            (self.codec.unwrap_or(CodecSetting::Auto), self.reencode == Some(true));
        let pcm_bytes = sound.seconds() * f64::from(2 * sample_rate * channels);
        // Other engines do not mend a loop's seam, and a short loop comes to it often.
        let is_short_loop =
            (loops_whole || loop_frames.is_some()) && sound.seconds() <= RESIDENT_SECONDS;
        let is_pcm = match codec {
            CodecSetting::Auto => {
                pcm_bytes <= SMALL_PCM_BYTES as f64
                    || (source.is_lossy_wav() && !reencodes)
                    || (is_short_loop && is_for_files)
                    || !(LOWEST_RATE..=HIGHEST_RATE).contains(&(sample_rate as i32))
            }
            _ => codec == CodecSetting::Pcm,
        };
        let accepts_source = match sound.codec {
            SoundCodec::Pcm => is_pcm,
            SoundCodec::Vorbis => codec != CodecSetting::Pcm && !reencodes,
            _ => codec == CodecSetting::Auto && !reencodes,
        };

        Ok(Recipe {
            vorbis_quality: (!is_pcm).then(|| self.quality.map_or(DEFAULT_QUALITY, |set| set.0)),
            accepts_source,
            sample_rate,
            channels,
            loudness: match self.loudness {
                Some(Loudness::Lufs(lufs)) => Some(lufs.0),
                _ => None,
            },
            silence: match self.trim {
                Some(Trim::Switch(true)) => Some(DEFAULT_SILENCE),
                Some(Trim::Below(level)) => Some(level.0),
                _ => None,
            },
            loop_frames,
            loops_whole,
            stream: self.stream,
        })
    }

    fn loop_frames(self, sound: &Sound) -> Result<Option<Range<u32>>> {
        match self.looping {
            None => Ok(sound.loop_frames.clone()),
            Some(LoopSetting::Whole(_)) => Ok(None),
            Some(LoopSetting::Between([start, end])) if start < end && end <= sound.frames => {
                Ok(Some(start..end))
            }
            Some(LoopSetting::Between([start, end])) => {
                let frames = sound.frames;
                let message =
                    format!("`loop = [{start}, {end}]` is no part of its {frames} samples");
                Err(Error::new("sound-loop", message).help("correct the rule in pipeline.toml"))
            }
        }
    }
}

impl Recipe {
    pub fn is_pcm(&self) -> bool {
        self.vorbis_quality.is_none()
    }

    /// Whether the packets of `source` can be stored as they are.
    pub fn keeps(&self, source: &Sound) -> bool {
        self.accepts_source
            && (self.sample_rate, self.channels) == (source.sample_rate, source.channels)
            && self.loudness.is_none()
            && self.silence.is_none()
    }

    /// The loop of a sound that has `frames`, and whose rate has not been changed.
    pub fn loop_of(&self, frames: u32) -> Option<Range<u32>> {
        if self.loops_whole && frames > 0 { Some(0..frames) } else { self.loop_frames.clone() }
    }

    /// Whether a sound that cooks to this length is streamed.
    pub fn streams(&self, seconds: f64, samples: u64) -> Result<bool> {
        let is_streamed = self.stream.unwrap_or(seconds > RESIDENT_SECONDS);
        if !is_streamed && samples > MAX_RESIDENT_SAMPLES {
            let message = format!(
                "it has {samples} samples, and a sound that is not streamed may have \
                 {MAX_RESIDENT_SAMPLES}"
            );
            return Err(Error::new("too-large", message).help("remove `stream = false` for it"));
        }
        Ok(is_streamed)
    }
}
