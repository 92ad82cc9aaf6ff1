//! Cooks WAV, Ogg, FLAC and MP3 files into sounds.
//!
//! | Module | Does |
//! |---|---|
//! | `read` | finds a file's format, exact length and loop without decoding it |
//! | `settings` | decides from those and `pipeline.toml` whether its packets are kept |
//! | `job` | otherwise decodes it, has `process` change it, and encodes it |
//!
//! Every step gives the same bits on every machine: sums are in a fixed order, and functions are `libm`'s.

mod errors;
mod inspect;
mod job;
mod process;
mod read;
mod settings;
mod vorbis;

use lodestone_engine::{Context, Importer, Layout, Registry, Result};
use lodestone_formats::Kind;

use self::{
    job::SoundJob,
    read::Source,
    settings::{SoundPlatform, SoundSettings},
};

/// The longest source, in bytes.
const MAX_FILE_LEN: u64 = 2 << 30;

/// Adds the importer of sounds to a registry, with its settings, its inspector and its file writer.
pub fn register(registry: &mut Registry) {
    registry.importer(SoundImporter).rule::<SoundSettings>().platform::<SoundPlatform>();
    registry.inspector(inspect::SoundInspector).file_writer(inspect::SoundWriter);
}

/// Cooks a source of up to `most` samples, with its own packets or else as PCM. This is for the fuzzers.
#[doc(hidden)]
pub fn cook_small(file: &[u8], most: u64) -> Result<Vec<u8>> {
    let source = Source::read(file)?;
    errors::check_samples(source.sound.samples(), most)?;
    match source.packets() {
        Some(packets) => Ok(source.sound.clone().to_blob(packets)?),
        None => job::encode(source.decode()?, None, false),
    }
}

struct SoundImporter;

impl Importer for SoundImporter {
    fn name(&self) -> &'static str {
        "sound"
    }

    fn version(&self) -> u32 {
        2
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".wav", ".ogg", ".oga", ".opus", ".flac", ".mp3"]
    }

    fn check_len(&self, _: &str, len: u64) -> Result<()> {
        if len > MAX_FILE_LEN {
            return Err(errors::too_large(format!("a sound may have {} GiB", MAX_FILE_LEN >> 30)));
        }
        Ok(())
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let file = cx.content();
        let source = Source::read(&file)?;
        for (code, message) in &source.warnings {
            cx.warn(code, message);
        }
        let settings = cx.rule::<SoundSettings>()?.or(cx.platform::<SoundPlatform>()?.sound);
        let recipe = settings.recipe(&source, cx.layout() == Layout::Files)?;

        let kept = source.packets().filter(|_| recipe.keeps(&source.sound));
        if kept.is_some() || recipe.is_pcm() {
            let reason =
                "it is stored as PCM, or is lossy and is encoded again only with `reencode`";
            cx.no_effect::<SoundSettings>("quality", reason);
        }
        if let Some(packets) = kept {
            cx.reserve(file.len() as u64)?;
            let mut sound = source.sound.clone();
            sound.loop_frames = recipe.loop_of(sound.frames);
            sound.is_streamed = recipe.streams(sound.seconds(), sound.samples())?;
            cx.emit(cx.name(), Kind::SOUND, sound.to_blob(packets)?);
        } else {
            let job = cx.spawn("sound", SoundJob::new(file.clone(), &source.sound, recipe)?);
            cx.emit(cx.name(), Kind::SOUND, job);
        }
        Ok(())
    }
}
