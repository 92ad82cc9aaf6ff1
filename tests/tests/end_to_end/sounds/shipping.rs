//! Sounds in standard files, in the viewer and in the example game.

use std::fs;

use lodestone_game::{Game, Input};
use serde_json::{Value, json};

use super::*;

#[test]
fn standard_files_and_exports_cook_back_to_the_same_sound() {
    let studio = studio!(&format!("{DESKTOP}[platforms.web]\nlayout = 'files'\n"));
    for name in ["looped.ogg", "looped.mp3", "looped.opus", "looped.flac", "surround.wav"] {
        studio.write(name, case(name));
    }
    studio.write("hum.wav", [wav(44_100, 1, 30_000, rising_tone), sampler_loop(9..99)].concat());
    studio.run(&["cook", "--deny-warnings"]).success();
    studio.run(&["verify"]).success();
    let manifest: Value =
        serde_json::from_slice(&fs::read(studio.built("web").join("manifest.json")).unwrap())
            .unwrap();
    assert_eq!(
        manifest["assets"]["looped.mp3"]["details"]["loop"],
        json!({"start": 100, "end": 1600})
    );
    // Another engine would not mend the seam of Vorbis.
    assert_eq!(manifest["assets"]["hum.wav"]["file"], "hum.wav.wav");

    let again = project("");
    let files = [
        ("looped.ogg", "ogg"),
        ("looped.mp3", "mp3"),
        ("looped.opus", "opus"),
        ("looped.flac", "wav"),
        ("surround.wav", "wav"),
    ];
    for (name, extension) in files {
        let file = format!("{name}.{extension}");
        assert_eq!(manifest["assets"][name]["file"], file);
        again.copy(&studio.built("web").join(&file), &file);
    }
    again.write("export.wav", studio.export("looped.ogg", "wav", &[]));
    again.configure(&format!("{DESKTOP}[[rules]]\nmatch = 'export.wav'\nsound.codec = 'pcm'\n"));
    again.run(&["cook", "--deny-warnings"]).success();
    for (name, extension) in files {
        let (first, second) =
            (Heard::whole(&studio, name), Heard::whole(&again, &format!("{name}.{extension}")));
        assert!(first.samples == second.samples, "{name}");
        assert!(first.loop_frames == second.loop_frames || extension == "mp3", "{name}");
    }
    let export = Heard::whole(&again, "export.wav");
    assert_eq!((export.frames(), &export.loop_frames), (40_003, &Some(100..1600)));
    assert!(export.snr(0..40_003, rising_tone) > 23.8);
}

#[test]
fn the_viewer_draws_each_channel_as_high_as_it_is_loud() {
    let studio = project("codec = 'pcm'");
    // The left side sounds in the first half, and the right in the second.
    let is_on = |side, seconds| (side == 0) == (seconds < 0.5);
    studio.write(
        "sides.wav",
        wav(
            48_000,
            2,
            48_000,
            |side, t| if is_on(side, t) { 0.5 * (TAU * 4000.0 * t).sin() } else { 0.0 },
        ),
    );
    studio.cook();
    let picture = studio.screenshot("sides.wav", &["--size=200x90"]);
    let is_wave = |x, y| picture.pixel(x, y)[2] > 150;
    // The lanes' middles are at 22 and at 67, and half of full scale is 11 pixels.
    assert!(is_wave(50, 14) && is_wave(50, 30) && is_wave(150, 59) && is_wave(150, 75));
    assert!(!is_wave(50, 8) && !is_wave(150, 14) && !is_wave(50, 59) && !is_wave(150, 82));
}

#[test]
fn the_example_game_plays_its_music_and_a_footstep_for_each_step() {
    let studio = studio!(DESKTOP);
    let sample = fs::read_to_string(repository("pipeline.toml")).unwrap();
    let rules = &sample[sample.find("[[rules]]\nmatch = \"miner.glb\"").unwrap()..];
    studio.configure(&format!(
        "[platforms.desktop]\ntextures = 'rgba'\nmax_texture_size = 8\n{rules}"
    ));
    for name in ["miner.glb", "props/pickaxe.fbx", "sounds"] {
        studio.copy(&repository("assets-src").join(name), name);
    }
    let floor = "{ box = { min = [-2, -1, -8], max = [2, 0, 2], material = 'rock' } }";
    studio.write(
        "yard.world.toml",
        format!("voxel_size = 1\nmaterials.rock.color = [1, 1, 1]\nlayers = [{floor}]"),
    );
    studio.write(
        "yard.scene.toml",
        "world = 'yard.world.toml'\nobjects = [{ name = 'start', position = [0, 0.01, 0] }]",
    );
    studio.cook();

    let assets = Assets::open(studio.built("desktop")).unwrap();
    let mut game = Game::new(&assets, "yard.scene.toml");
    let mut mixer = game.start_sound();
    while !game.is_settled() {
        game.update(Input::default(), 0.0).unwrap();
        assets.settle();
    }
    // The walk's cycle lasts 0.7 s, with a step after each quarter and three quarters.
    let music = Heard::streamed(&studio, "sounds/music.flac", true, 0, 84 * 800).samples;
    let (mut mixed, mut steps, mut was_quiet) = ([0.0; 2 * 800], 0, true);
    for music in music.chunks(mixed.len()) {
        game.update(Input { walk: 1.0, ..Input::default() }, 1.0 / 60.0).unwrap();
        assets.settle();
        mixer.mix(&mut mixed);
        let is_quiet = mixed == music;
        steps += usize::from(was_quiet && !is_quiet);
        was_quiet = is_quiet;
    }
    assert!(steps == 4 && music.iter().any(|&sample| sample > 0.05), "{steps}");
}
