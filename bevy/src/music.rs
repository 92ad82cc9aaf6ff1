//! Sounds that loop between their loop points, which Bevy's own `AudioSource` knows nothing of.

use std::{ops::Range, sync::Arc, time::Duration};

use bevy::{
    asset::{AssetLoader, LoadContext, io::Reader},
    audio::{AddAudioSource, AudioPlugin, ChannelCount, Decodable, SampleRate, Source},
    prelude::*,
};
use lodestone_audio::Decoder;
use lodestone_runtime::{
    Error, Result,
    formats::{Blob, BlobHead, sound::Sound},
};

use crate::{
    Builds,
    convert::{name_of, named},
};

/// A cooked sound that plays to the end of its loop and then repeats the loop for ever, with no gap.
/// With no loop points it repeats whole. It stays compressed in memory.
///
/// ```no_run
/// # use bevy::prelude::*;
/// fn start(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn(AudioPlayer::<lodestone_bevy::Music>(assets.load("theme.flac")));
/// }
/// ```
#[derive(Asset, TypePath, Clone)]
pub struct Music {
    descriptor: Arc<Sound>,
    blob: Blob<Sound>,
}

/// The samples of one playing of a [`Music`].
pub struct MusicSamples {
    music: Music,
    decoder: Option<Decoder>,
    repeated: Range<u32>,
    /// The last piece that was decoded, and how much of it has been played.
    piece: Vec<f32>,
    played: usize,
}

pub(crate) fn register(app: &mut App, builds: &Builds) {
    if app.is_plugin_added::<AudioPlugin>() {
        app.add_audio_source::<Music>().register_asset_loader(MusicLoader(builds.clone()));
    }
}

impl Decodable for Music {
    type Decoder = MusicSamples;

    fn decoder(&self) -> MusicSamples {
        let sound = &self.descriptor;
        MusicSamples {
            music: self.clone(),
            decoder: Decoder::new(sound.clone()).ok(),
            repeated: sound.loop_frames.clone().unwrap_or(0..sound.frames),
            piece: Vec::new(),
            played: 0,
        }
    }
}

impl Iterator for MusicSamples {
    type Item = f32;

    /// It ends only if the sound is empty or damaged.
    fn next(&mut self) -> Option<f32> {
        if self.played == self.piece.len() {
            let decoder = self.decoder.as_mut()?;
            if decoder.position() >= self.repeated.end {
                decoder.seek(self.repeated.start);
            }
            let left = self.repeated.end - decoder.position();
            let piece = decoder.read(left, |span| self.music.blob.share(span)).ok()?;
            piece.clone_into(&mut self.piece);
            self.played = 0;
        }
        let sample = *self.piece.get(self.played)?;
        self.played += 1;
        Some(sample)
    }
}

impl Source for MusicSamples {
    fn current_span_len(&self) -> Option<usize> {
        None
    }

    fn channels(&self) -> ChannelCount {
        ChannelCount::new(self.music.descriptor.channels as u16).unwrap_or(ChannelCount::MIN)
    }

    fn sample_rate(&self) -> SampleRate {
        SampleRate::new(self.music.descriptor.sample_rate).unwrap_or(SampleRate::MIN)
    }

    fn total_duration(&self) -> Option<Duration> {
        None
    }
}

/// Bevy picks it by the type that is asked for, so it claims no extension.
#[derive(TypePath)]
struct MusicLoader(Builds);

impl AssetLoader for MusicLoader {
    type Asset = Music;
    type Settings = ();
    type Error = Error;

    async fn load(&self, _: &mut dyn Reader, _: &(), cx: &mut LoadContext<'_>) -> Result<Music> {
        let name = name_of(cx.path().path());
        let read = || {
            let blob = self.0.runtime.reader(self.0.info(&name, &name)?.id)?.blob::<Sound>()?;
            let descriptor = Arc::new(Sound::from_head(&BlobHead::parse(blob.bytes())?)?);
            // A sound that cannot be decoded fails its load, where Bevy would only play nothing.
            Decoder::new(descriptor.clone())?;
            Ok(Music { descriptor, blob })
        };
        read().map_err(|error| named(&name, &error))
    }
}
