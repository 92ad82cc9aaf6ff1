//! Whole cooks of sounds, beside ffmpeg at the same settings in the same run.
//!
//! `cargo bench -p lodestone-importer --bench sounds [-- MUSIC_FILE]`. Without a file it takes the sample's
//! music over soft noise. Needs ffmpeg, and bash, whose `times` gives the CPU time.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use lodestone_testkit::{
    Project, Run,
    bench::{Figure, cpu_seconds, heading},
};

/// CPU time varies with what shares the core, so each figure is the least of this many.
const ROUNDS: usize = 3;

/// What is cooked: a title, the source, the `sound` table, and ffmpeg's options for the same.
const CASES: [(&str, &str, &str, &str); 8] = [
    ("WAV to Vorbis", "music.wav", "", "-q:a 5 out.ogg"),
    ("FLAC to Vorbis", "music.flac", "", "-q:a 5 out.ogg"),
    (
        "WAV to mono Vorbis at 22,050 Hz and quality 2",
        "music.wav",
        "channels = 1, sample_rate = 22050, quality = 2",
        "-ac 1 -af aresample=22050:filter_size=64 -q:a 2 out.ogg",
    ),
    ("MP3 to Vorbis", "music.mp3", "codec = 'vorbis'", "-q:a 5 out.ogg"),
    ("Ogg, kept", "music.ogg", "", "-c:a copy out.ogg"),
    ("Ogg to PCM", "music.ogg", "codec = 'pcm'", "out.wav"),
    (
        "WAV to PCM at 48 kHz",
        "music.wav",
        "codec = 'pcm', sample_rate = 48000",
        "-af aresample=48000:filter_size=64 out.wav",
    ),
    ("One second of WAV to Vorbis", "effect.wav", "", "-q:a 5 out.ogg"),
];

fn main() {
    let importer = std::env::var_os("LODESTONE_IMPORTER");
    let importer = importer.map_or(env!("CARGO_BIN_EXE_importer").into(), PathBuf::from);
    let project = Project::new(&importer, "");
    make_sources(&project);
    let timed = |program: &Path, args: &str| {
        let _ = [".lodestone", "assets-built"].map(|name| fs::remove_dir_all(project.path(name)));
        let mut timed = Command::new("bash");
        timed.args(["-c", "\"$@\" && LC_ALL=C times >&2", "-"]).arg(program).args(args.split(' '));
        cpu_seconds(
            &Run::from(timed.current_dir(project.path("")).output().unwrap()).success().stderr,
        )
    };

    heading("Three minutes of stereo at 44.1 kHz, in CPU time");
    for (title, source, settings, options) in CASES {
        project.configure(&format!("[platforms.desktop]\nsound = {{ {settings} }}\n"));
        project.copy(&project.path(source), source);
        let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            theirs =
                theirs.min(timed("ffmpeg".as_ref(), &format!("-v error -y -i {source} {options}")));
            ours = ours.min(timed(&importer, "cook"));
        }
        Figure::new(title, ours, "s").faster_than("ffmpeg", theirs).at_least(1.0);
        fs::remove_file(project.source(source)).unwrap();
    }
}

fn make_sources(project: &Project) {
    let given = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets-src/sounds/music.flac");
    let music = std::path::absolute(given.as_deref().unwrap_or(sample)).unwrap();
    let ffmpeg = |input: &Path, before: &str, after: &str| {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error"]).args(before.split_whitespace()).arg("-i").arg(input);
        ffmpeg.args(after.split_whitespace()).current_dir(project.path(""));
        Run::from(ffmpeg.output().unwrap()).success();
    };
    // The sample's music has no treble, which would spare both encoders much of their work.
    let noise = "-af aresample=44100,aeval=val(ch)+(random(0)-0.5)/50:c=same";
    let noise = if given.is_some() { "" } else { noise };
    ffmpeg(
        &music,
        "-stream_loop -1",
        &format!("{noise} -t 180 -ar 44100 -ac 2 -map_metadata -1 music.wav"),
    );
    ffmpeg(
        "music.wav".as_ref(),
        "",
        "music.flac -q:a 5 music.ogg -q:a 2 music.mp3 -t 1 effect.wav",
    );
}
