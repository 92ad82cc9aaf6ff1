//! The forms that sources come in, and those that are refused.

use lodestone_tests::corpus;

use super::*;

#[test]
fn each_format_has_its_exact_length_its_loop_and_its_channels_in_order() {
    // The codec that it is stored in, its frames and channels, and an SNR that ffmpeg's decoder reaches.
    let cases = [
        ("u8.wav", "pcm", 503, 2, 34.0),
        ("s24le.wav", "pcm", 503, 2, 85.0),
        ("f32le.wav", "pcm", 503, 2, 85.0),
        ("f64le.wav", "pcm", 503, 2, 85.0),
        ("alaw.wav", "pcm", 503, 2, 34.0),
        ("mulaw.wav", "pcm", 503, 2, 34.0),
        ("rf64.wav", "pcm", 503, 2, 85.0),
        ("surround.wav", "pcm", 503, 6, 85.0),
        ("ima.wav", "pcm", 2003, 2, 27.7),
        ("microsoft.wav", "pcm", 2003, 2, 40.8),
        ("looped.flac", "pcm", 2003, 2, 85.0),
        ("flac.oga", "pcm", 2003, 2, 85.0),
        ("looped.ogg", "vorbis", 40_003, 2, 23.8),
        ("looped.mp3", "mp3", 40_003, 2, 31.3),
        ("looped.opus", "opus", 40_003, 2, 41.1),
    ];
    let studio = project("");
    for (name, ..) in cases {
        studio.write(name, case(name));
    }
    studio.write("really-ogg.wav", case("looped.ogg"));
    studio.write("surround.ogg", case("surround.ogg"));
    studio.write("bare.mp3", case("bare.mp3"));
    studio.run(&["cook", "--deny-warnings"]).success();

    for (name, codec, frames, channels, least) in cases {
        let heard = Heard::whole(&studio, name);
        assert_eq!((heard.frames(), heard.channels), (frames, channels), "{name}");
        assert_eq!(heard.loop_frames, name.starts_with("looped").then_some(100..1600), "{name}");
        let snr = heard.snr(0..frames, rising_tone);
        assert!(snr > least, "{name}: {snr} dB");
        let facts = studio.inspect(name);
        assert_eq!((&facts["codec"], &facts["channels"]), (&codec.into(), &channels.into()));
        assert_eq!(
            (facts["seconds"].as_f64().unwrap() * f64::from(heard.rate)).round(),
            frames as f64
        );
    }
    assert_eq!(Heard::whole(&studio, "really-ogg.wav"), Heard::whole(&studio, "looped.ogg"));

    // The encoder left only the bass of the LFE channel, which is the fourth.
    let surround = Heard::whole(&studio, "surround.ogg");
    let without_lfe =
        |channel, seconds| if channel == 3 { 0.0 } else { rising_tone(channel, seconds) };
    assert!(surround.frames() == 9003 && surround.snr(0..9003, without_lfe) > 20.0);

    // With no header to say so, the delay of LAME and of the decoder stays, and whole packets do.
    let bare = Heard::whole(&studio, "bare.mp3");
    assert_eq!(bare.frames(), 18 * 576);
    assert!(
        bare.snr(1105..10_000, |_, seconds| rising_tone(0, seconds - 1105.0 / 22_050.0)) > 20.0
    );
}

#[test]
fn a_seek_in_a_lossy_stream_gives_the_samples_that_playing_up_to_there_would() {
    let studio = project("stream = true");
    let names =
        [("looped.ogg", 0.0), ("looped.mp3", 0.0), ("looped.opus", 1e-3), ("long.wav", 0.0)];
    names[..3].iter().for_each(|(name, _)| studio.write(name, case(name)));
    // Noise fills several pages.
    studio.write(
        "long.wav",
        wav(44_100, 2, 300_000, |side, seconds| {
            (seconds * seconds * 1e9 + side as f64).sin() / 4.0
        }),
    );
    studio.cook();
    for (name, tolerance) in names {
        let whole = Heard::whole(&studio, name);
        for start in (1..12).map(|step| step * (whole.frames() - 500) / 11) {
            let part = Heard::streamed(&studio, name, false, start as u32, 500).samples;
            let mut pairs = part.iter().zip(&whole.samples[2 * start..]);
            assert!(
                part.len() == 1000 && pairs.all(|(a, b)| (a - b).abs() <= tolerance),
                "{name} at {start}"
            );
        }
    }
}

#[test]
fn a_wav_as_programs_really_write_it_cooks_like_a_clean_one() {
    let clean = wav(22_050, 1, 1001, rising_tone);
    let with_lengths = |len: u32| {
        let mut file = clean.clone();
        for at in [4, 40] {
            file[at..at + 4].copy_from_slice(&len.to_le_bytes());
        }
        file
    };
    let before_data = |bytes: &[u8]| [&clean[..36], bytes, &clean[36..]].concat();
    let id3 = [&b"ID3\x03\0\0\0\0\x04\0"[..], &[0; 512]].concat();
    let files = [
        with_lengths(0),
        with_lengths(u32::MAX),
        with_lengths(0x7FFF_F000),
        with_lengths(clean.len() as u32),
        before_data(&[&chunk(b"LIST", b"odd")[..], &[0]].concat()),
        before_data(&chunk(b"LIST", b"odd")),
        [&clean[..12], &clean[36..], &clean[12..36]].concat(),
        [&id3[..], &clean].concat(),
        [&clean[..], &id3].concat(),
        [&clean[..], &chunk(b"id3 ", &id3)].concat(),
        [&clean[..], b"TAG", &[b' '; 125]].concat(),
        [&clean[..], &sampler_loop(0..1)].concat(),
    ];
    let studio = project("");
    studio.write("clean.wav", &clean);
    (0..).zip(&files).for_each(|(number, file)| studio.write(&format!("{number}.WAV"), file));
    studio.run(&["cook", "--deny-warnings"]).success();
    let expected = Heard::whole(&studio, "clean.wav");
    assert!(expected.frames() == 1001 && expected.snr(0..1001, rising_tone) > 85.0);
    for number in 0..files.len() {
        assert!(Heard::whole(&studio, &format!("{number}.WAV")) == expected, "{number}");
    }
}

#[test]
fn an_empty_or_tiny_sound_survives_every_setting() {
    let all = "sample_rate = 44100, channels = 2, loudness = -30, trim = true, loop = true";
    for settings in
        ["", "codec = 'vorbis'", "sample_rate = 8000", &format!("{all}, codec = 'vorbis'")]
    {
        let studio = project(settings);
        for frames in [0, 1, 2, 40] {
            studio.write(&format!("{frames}.wav"), wav(44_100, 1, frames, |_, _| 0.25));
        }
        studio.cook();
        for frames in [0usize, 1, 2, 40] {
            let heard = Heard::whole(&studio, &format!("{frames}.wav"));
            let scaled = (frames * heard.rate as usize / 44_100).max(frames.min(1));
            assert_eq!(heard.frames(), scaled, "{settings}");
        }
        assert_eq!(studio.export("0.wav", "wav", &[]).len(), 44);
        studio.run(&["report", "-o", "report.html"]).success();
    }
}

#[test]
fn what_cannot_be_cooked_is_named_with_its_cause_and_a_remedy() {
    let changed = |mut file: Vec<u8>, at: usize, bytes: &[u8]| {
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    let (ogg, flac, plain) =
        (case("looped.ogg"), case("looped.flac"), wav(8000, 1, 9, rising_tone));
    let files = [
        ("text.mp3", b"not a sound".to_vec(), "not a WAV, Ogg, FLAC or MP3"),
        ("video.mp3", b"\0\0\0\x20ftypM4A ".to_vec(), "an MP4 file"),
        ("gsm.wav", changed(plain.clone(), 20, &[0x31]), "format 0x0031"),
        ("choir.wav", changed(plain.clone(), 22, &[9]), "9 channels"),
        ("no-data.wav", plain[..36].to_vec(), "no `data` chunk"),
        ("cut.ogg", ogg[..6000].to_vec(), "ends within a page"),
        ("scratched.ogg", changed(ogg.clone(), 6000, b"scratch"), "checksum"),
        ("joined.ogg", ogg.repeat(2), "several Ogg files"),
        ("cut.flac", flac[..1000].to_vec(), "ends within a frame"),
        ("hours.flac", changed(flac.clone(), 22, &[0x40]), "may have 536870912"),
    ];
    let studio = project("");
    files.iter().for_each(|(name, file, _)| studio.write(name, file));
    let report = studio.run(&["cook", "--json"]).exits_with(1).json();
    let diagnostics =
        Vec::from_iter(report["diagnostics"].as_array().unwrap().iter().map(|all| all.to_string()));
    for (name, _, cause) in files {
        assert!(
            diagnostics.iter().any(|text| text.contains(name) && text.contains(cause)),
            "{name}: {report}"
        );
    }

    // A project of release 0.1 that shipped such files as they are goes on doing so.
    studio.configure(&format!("{DESKTOP}[[rules]]\nmatch = '*'\nimporter = 'raw'\n"));
    studio.cook();
    assert_eq!(studio.inspect("cut.ogg")["kind"], "raw");
}

#[test]
fn what_may_have_lost_sound_or_its_loop_cooks_with_a_warning() {
    let plain = wav(8000, 1, 2000, rising_tone);
    let studio = project("");
    studio.write("cut.wav", &plain[..1044]);
    studio.write("cut.mp3", &case("looped.mp3")[..4000]);
    studio.write("beyond.wav", [plain, sampler_loop(500..9000)].concat());
    let words = ["1000 of its 4000 bytes", "MPEG frames, so it may have been cut", "ends at 9000"];
    studio.run(&["cook"]).success().says(&words);
    assert_eq!(Heard::whole(&studio, "cut.wav").frames(), 500);
    assert_eq!(Heard::whole(&studio, "beyond.wav").loop_frames, Some(500..2000));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_sounds_have_the_lengths_that_libvorbis_and_sox_give_them() {
    let studio = project("");
    studio.copy(&corpus("game/sounds"), "");
    studio.run(&["cook", "--deny-warnings"]).success();
    for (name, frames) in
        [("coin.ogg", 12643), ("walking.ogg", 43243), ("engine.wav", 33739), ("jump.wav", 20508)]
    {
        assert_eq!(Heard::whole(&studio, name).frames(), frames, "{name}");
    }
}
