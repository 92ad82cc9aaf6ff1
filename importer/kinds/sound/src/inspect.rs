//! Reads sounds back: for `inspect`, `export`, the report and the `files` layout.

use std::sync::Arc;

use lodestone_audio::{Decoder, file_extension, standard_file, wav_file, waveform};
use lodestone_engine::{
    Build, Content, Error, Export, Fact, FileContext, FileWriter, Inspector, ReportView, Result,
};
use lodestone_formats::{AssetId, BlobHead, Kind, index::Entry, sound::Sound};
use serde_json::{Value, json};

pub(crate) struct SoundInspector;

impl Inspector for SoundInspector {
    fn kind(&self) -> Kind {
        Kind::SOUND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let sound = Arc::new(Sound::from_head(&build.head(&build.entry(id)?)?)?);
        // `verify` relies on this to find a setup that no game could play.
        Decoder::new(sound.clone())?;
        Ok(details(&sound).into_iter().collect())
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        let blob = build.blob(id)?;
        if export.extension == "wav" {
            return Ok(wav_file(&blob)?);
        }
        let file = standard_file(&blob)?;
        if file.extension == export.extension {
            return Ok(file.bytes);
        }
        let help = format!("export it as `.wav`, or in its own codec as `.{}`", file.extension);
        Err(export.unsupported(Kind::SOUND).help(help))
    }

    fn report(&self) -> Option<ReportView> {
        let view = ReportView::new("Sounds", facts).search_in("Codec").pictures(thumbnail);
        Some(view.note("A sound that is not streamed takes 4 bytes a sample while it is loaded."))
    }
}

fn details(sound: &Sound) -> [(&'static str, Value); 7] {
    let looped = sound.loop_frames.as_ref();
    [
        ("seconds", sound.seconds().into()),
        ("frames", sound.frames.into()),
        ("channels", sound.channels.into()),
        ("sample_rate", sound.sample_rate.into()),
        ("codec", sound.codec.name().into()),
        ("loop", looped.map(|frames| json!({"start": frames.start, "end": frames.end})).into()),
        ("streamed", sound.is_streamed.into()),
    ]
}

fn facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let sound = Sound::from_head(&build.head(entry)?)?;
    let seconds = sound.seconds();
    let looped = sound.loop_frames.as_ref().map(|of| format!("{} to {}", of.start, of.end));
    Ok(vec![
        Fact::measure("Length", seconds as f32, format!("{seconds:.2} s"), sound.frames == 0),
        Fact::text("Codec", sound.codec.name()),
        Fact::count("Channels", sound.channels.into()),
        Fact::count("Sample rate", sound.sample_rate.into()),
        Fact::text("Loop", looped.unwrap_or("none".into())),
        Fact::text("Streamed", if sound.is_streamed { "yes" } else { "no" }),
    ])
}

/// A PNG of the waveform.
fn thumbnail(build: &Build, entry: &Entry<'_>, side: u32) -> Result<Vec<u8>> {
    let head = build.head(entry)?;
    let (sound, size) = (Arc::new(Sound::from_head(&head)?), [side, side.div_ceil(2)]);
    let pixels = waveform(&sound, size, |span| build.read_range(entry, head.range(span)?))?;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0], size[1]);
    encoder.set_color(png::ColorType::Rgba);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels));
    written.map_err(|error| Error::new("io", format!("no waveform could be drawn: {error}")))?;
    Ok(file)
}

pub(crate) struct SoundWriter;

fn descriptor(cx: &FileContext<'_>) -> Result<Sound> {
    Ok(Sound::from_head(&BlobHead::parse(&cx.bytes(cx.id())?)?)?)
}

impl FileWriter for SoundWriter {
    fn kind(&self) -> Kind {
        Kind::SOUND
    }

    fn version(&self) -> u32 {
        1
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["ogg", "wav", "mp3", "opus"]
    }

    fn extension(&self, cx: &FileContext<'_>) -> Result<Option<&'static str>> {
        Ok(Some(file_extension(descriptor(cx)?.codec)))
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        for (key, value) in details(&descriptor(cx)?) {
            cx.detail(key, value);
        }
        Ok(standard_file(&cx.blob(cx.id())?)?.bytes.into())
    }
}
