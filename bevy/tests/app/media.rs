//! Sounds, fonts and sprites.

use std::f32::consts::TAU;

use bevy::{
    audio::{Decodable, Source},
    image::TextureAtlasLayout,
    prelude::*,
};
use image::RgbaImage;
use lodestone_bevy::{BevyFrame, Music, SpriteSheet};
use lodestone_testkit::DESKTOP;

use crate::{
    builds::{File, FileLoader},
    game::{Game, Options, project},
    sources::{assert_says, checkout, png},
};

const RATE: u32 = 48_000;
const FRAMES: u32 = 30_011;

/// The sample at a frame of a tone that has a whole number of periods in any 100 frames.
fn tone(frame: u32) -> f32 {
    0.5 * (TAU * (frame % 100) as f32 / 100.0).sin()
}

/// A mono WAV file of the tone.
fn wav(frames: u32) -> Vec<u8> {
    let header = [16, 1 | 1 << 16, RATE, 2 * RATE, 2 | 16 << 16].map(u32::to_le_bytes);
    let (riff, data) = ((36 + 2 * frames).to_le_bytes(), (2 * frames).to_le_bytes());
    let start = [b"RIFF", &riff[..], b"WAVEfmt ", header.as_flattened(), b"data", &data].concat();
    let samples = (0..frames).flat_map(|frame| ((tone(frame) * 32768.0) as i16).to_le_bytes());
    start.into_iter().chain(samples).collect()
}

fn worst_error(samples: &[f32]) -> f32 {
    let errors = (0..).zip(samples).map(|(at, sample)| (sample - tone(at)).abs());
    errors.fold(0.0, f32::max)
}

#[test]
fn bevy_plays_every_codec_at_its_exact_length_and_music_repeats_its_loop() {
    let codecs = ["pcm", "vorbis"];
    let rule = |codec| {
        format!(
            "[[rules]]\nmatch = '{codec}.wav'\nsound = {{ codec = '{codec}', loop = [1025, 21025] }}\n"
        )
    };
    let project = project(&(DESKTOP.to_owned() + &codecs.map(rule).concat()));
    codecs.iter().for_each(|codec| project.write(&format!("{codec}.wav"), wav(FRAMES)));
    let mut game = Game::of(&project, Options { watch: true, ..default() });
    for name in codecs.map(|codec| format!("{codec}.wav")) {
        let source = game.load::<AudioSource>(&name).unwrap();
        let decoder = game.get(&source).decoder();
        assert_eq!((decoder.channels().get(), decoder.sample_rate().get()), (1, RATE));
        let samples: Vec<f32> = decoder.collect();
        assert_eq!(samples.len(), FRAMES as usize, "{name}");
        assert!(worst_error(&samples) < 0.05, "{name}");

        // Past the loop's end the tone goes on in phase, which it would not from the file's start.
        let music = game.load::<Music>(&name).unwrap();
        let samples: Vec<f32> = game.get(&music).decoder().take(70_000).collect();
        assert_eq!(samples.len(), 70_000, "{name}");
        assert!(worst_error(&samples) < 0.05, "{name}");
    }

    let source = game.load::<AudioSource>("pcm.wav").unwrap();
    project.write("pcm.wav", wav(25_000));
    project.cook();
    game.until(|game| game.get(&source).decoder().count() == 25_000);
    assert_says(game.load::<Music>("pcm.ogg"), &["pcm.ogg: no mounted build has this asset"]);
}

#[test]
fn a_subset_font_is_the_file_that_export_writes() {
    let rule = "[[rules]]\nmatch = '*.ttf'\nfont = { characters = 'ABC' }";
    let project = project(&format!("{DESKTOP}{rule}"));
    project.copy(&checkout("assets-src/ui/lantern.ttf"), "title.ttf");
    let mut game = Game::of(&project, Options::default());
    // Bevy's loader of fonts only keeps the bytes, as this one does.
    game.init_asset::<File>().register_asset_loader(FileLoader);
    let font = game.load::<File>("title.ttf").unwrap();
    assert_eq!(game.get(&font).0, project.export("title.ttf", "ttf", &[]));
}

#[test]
fn a_trimmed_sprite_is_anchored_where_its_whole_picture_would_be() {
    let rule = "[[rules]]\nmatch = 'walk.png'\nsprite = { grid = [8, 6] }";
    let project = project(&format!("{DESKTOP}{rule}"));
    project.write("walk.png", png(&RgbaImage::from_pixel(24, 6, [9, 9, 9, 255].into())));
    // A block of 4×2 pixels whose top left corner is at (2, 12), in a picture of 16×16.
    let block =
        |x, y| [255, 0, 0, 255 * u8::from((2..6).contains(&x) && (12..14).contains(&y))].into();
    project.write("icons/gem.png", png(&RgbaImage::from_fn(16, 16, block)));
    project.write("icons.texture.toml", "atlas.folder = 'icons'");
    let mut game = Game::of(&project, Options::default());
    // In a game, the plug-ins for sprites and for the user interface do this.
    game.init_asset::<TextureAtlasLayout>();

    let layout = game.load::<TextureAtlasLayout>("walk.png#layout").unwrap();
    let picture = game.load::<Image>("walk.png").unwrap();
    let layout = game.get(&layout);
    assert_eq!(layout.size, game.get(&picture).size());
    assert_eq!(layout.textures.iter().map(URect::size).collect::<Vec<_>>(), [UVec2::new(8, 6); 3]);

    let sheet = game.load::<SpriteSheet>("icons.texture.toml#sheet").unwrap();
    let frame = game.get(&sheet).sprite("gem").unwrap().frame(0);
    // Bevy draws a sprite's middle at −anchor × size, and the block's is 4 left of and 5 below (8, 8).
    assert!(frame.rect().size().cmplt(Vec2::splat(8.0)).all());
    assert!((-frame.anchor() * frame.custom_size()).abs_diff_eq(Vec2::new(-4.0, -5.0), 1e-4));
}
