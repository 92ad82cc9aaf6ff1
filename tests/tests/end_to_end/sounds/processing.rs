//! What settings do to a sound.

use super::*;

fn sine(hertz: f64, level: f64) -> impl Fn(usize, f64) -> f64 {
    move |_, seconds| level * (TAU * hertz * seconds + 1.0).sin()
}

/// The largest second difference of a mono sound. A sine's is small and known, and a click's is large.
fn sharpest_bend(samples: &[f32]) -> f64 {
    let bends = samples.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs());
    bends.fold(0.0, f32::max).into()
}

#[test]
fn a_lossless_source_becomes_vorbis_of_its_quality_with_each_channel_in_its_place() {
    let studio = project("");
    studio.write("low.wav", wav(44_100, 2, 50_001, rising_tone));
    studio.write("usual.wav", wav(44_100, 2, 50_001, rising_tone));
    studio.write("surround.wav", wav(48_000, 6, 20_001, rising_tone));
    studio.configure(&format!("{DESKTOP}[[rules]]\nmatch = 'low.wav'\nsound.quality = 0\n"));
    studio.run(&["cook", "--deny-warnings"]).success();
    let [low, usual, surround] =
        [("low.wav", 50_001), ("usual.wav", 50_001), ("surround.wav", 20_001)].map(
            |(name, frames)| {
                let heard = Heard::whole(&studio, name);
                assert_eq!(
                    (heard.frames(), &studio.inspect(name)["codec"]),
                    (frames, &"vorbis".into())
                );
                heard.snr(0..frames, rising_tone)
            },
        );
    assert!(low > 15.0 && usual > low + 3.0 && surround > 25.0, "{low} {usual} {surround}");
    assert!(studio.export("usual.wav", "ogg", &[]).len() < 200_000 / 8);
}

#[test]
fn a_lossy_source_is_encoded_again_only_if_a_setting_needs_that() {
    let cooked = |name: &str, settings: &str| {
        let studio = project(settings);
        studio.write(name, case(name));
        studio.cook();
        (
            studio.inspect(name)["codec"].as_str().unwrap().to_owned(),
            Heard::whole(&studio, name).samples,
        )
    };
    let kept = cooked("looped.ogg", "");
    assert!(
        cooked(
            "looped.ogg",
            "codec = 'vorbis', quality = 0, channels = 2, max_sample_rate = 32000, loop = true"
        ) == kept
    );
    let again = cooked("looped.ogg", "reencode = true, quality = 0");
    assert!(again != kept && again.1.len() == kept.1.len());
    for (settings, codec) in [
        ("quality = 0", "mp3"),
        ("codec = 'vorbis'", "vorbis"),
        ("channels = 1", "vorbis"),
        ("codec = 'pcm'", "pcm"),
    ] {
        assert_eq!(cooked("looped.mp3", settings).0, codec);
    }

    let studio = project("");
    studio.write("music.mp3", case("looped.mp3"));
    studio.configure(&format!("{DESKTOP}[[rules]]\nmatch = '*'\nsound.quality = 0\n"));
    studio.run(&["cook"]).success().says(&["`reencode`"]);
    studio.configure(&format!("{DESKTOP}sound.quality = 11\n"));
    assert!(studio.run(&["cook"]).says(&["from -1 to 10"]).status != Some(0));
}

#[test]
fn resampling_keeps_time_and_lets_nothing_fold_back() {
    for (from, to) in [(44_100, 48_000), (48_000, 22_050), (11_025, 44_100), (44_099, 8000)] {
        let studio = project(&format!("codec = 'pcm', sample_rate = {to}"));
        // Where the source can hold it, a second tone lies above what the new rate can.
        let high = sine(0.54 * f64::from(to), if to < from { 0.3 } else { 0.0 });
        studio.write(
            "tone.wav",
            wav(from, 2, 20_001, |side, t| rising_tone(side, t) + high(side, t)),
        );
        studio.cook();
        let heard = Heard::whole(&studio, "tone.wav");
        let frames = (20_001.0 * f64::from(to) / f64::from(from)).round() as usize;
        assert_eq!((heard.rate, heard.frames()), (to, frames));
        let snr = heard.snr(200..frames - 1100, rising_tone);
        assert!(snr > 80.0, "{from} to {to}: {snr} dB");
    }
}

#[test]
fn a_loop_has_no_click_after_resampling_and_encoding() {
    // Whole cycles of a hum, whose length is half a frame off at each of the new rates.
    const LOOP: u32 = 30_001;
    let hertz = 70.0 * 44_100.0 / f64::from(LOOP);
    let hum = sine(hertz, 0.7);
    for (settings, rate) in
        [("quality = 0", 44_100), ("codec = 'pcm'", 22_050), ("quality = 0, stream = true", 22_050)]
    {
        let studio = project(&format!("{settings}, sample_rate = {rate}"));
        // One names no loop. The other has silence after its loop, which must not leak into it.
        studio.write("whole.wav", wav(44_100, 1, LOOP as usize, &hum));
        let is_before_end = |seconds: f64| seconds * 44_100.0 < f64::from(5001 + LOOP) - 0.5;
        let part =
            wav(44_100, 1, 40_000, |side, t| if is_before_end(t) { hum(side, t) } else { 0.0 });
        studio.write("part.wav", [part, sampler_loop(5001..5001 + LOOP)].concat());
        studio.cook();

        let smooth = 0.7 * (TAU * hertz / f64::from(rate)).powi(2);
        for name in ["whole.wav", "part.wav"] {
            let once = Heard::whole(&studio, name);
            let looped = once.loop_frames.clone().unwrap_or(0..once.frames() as u32);
            assert_eq!(looped.len() as u32, (LOOP * (rate / 22_050)).div_ceil(2));
            let around_seam = Heard::streamed(&studio, name, true, looped.end - 2, 4).samples;
            let bend = sharpest_bend(&around_seam);
            assert!(bend < smooth + 1.5e-4, "{name} with {settings}: {bend}, not {smooth}");
        }
    }
}

#[test]
fn channels_are_mixed_by_their_speakers() {
    let half = 0.5f64.sqrt();
    let side = |side: usize, t| {
        (rising_tone(side, t) + half * (rising_tone(2, t) + rising_tone(4 + side, t)))
            / (1.0 + 2.0 * half)
    };
    let [mono, stereo] = [1, 2].map(|channels| {
        let studio = project(&format!("channels = {channels}"));
        studio.write("surround.wav", case("surround.wav"));
        studio.write("mono.wav", wav(22_050, 1, 503, rising_tone));
        studio.cook();
        assert!(Heard::whole(&studio, "mono.wav").snr(0..503, |_, t| rising_tone(0, t)) > 85.0);
        Heard::whole(&studio, "surround.wav")
    });
    assert!(stereo.channels == 2 && stereo.snr(0..503, side) > 75.0);
    assert!(mono.channels == 1 && mono.snr(0..503, |_, t| side(0, t).midpoint(side(1, t))) > 75.0);
}

#[test]
fn loudness_is_that_of_ebu_r_128_and_never_clips() {
    let studio = project("codec = 'pcm', loudness = -23");
    // EBU Tech 3341: a stereo sine of 1 kHz has as many LUFS as its peak has dBFS, and quiet parts are gated.
    let tone = sine(1000.0, 0.5);
    studio.write("tone.wav", wav(48_000, 2, 48_000, &tone));
    studio.write("blip.wav", wav(22_050, 2, 2205, &tone));
    studio.write(
        "pauses.wav",
        wav(16_000, 2, 320_000, |side, t| tone(side, t) * if t < 12.0 { 1.0 } else { 0.02 }),
    );
    studio.write("click.wav", wav(48_000, 1, 19_000, |_, t| if t == 0.0 { 0.5 } else { 0.0 }));
    studio.write("silence.wav", wav(48_000, 1, 100, |_, _| 0.0));
    studio.run(&["cook"]).success().says(&["click.wav", "would clip"]);
    let peak = |name| {
        let samples = Heard::whole(&studio, name).samples;
        20.0 * samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak)).log10()
    };
    for (name, expected) in
        [("tone.wav", -23.0), ("blip.wav", -23.0), ("pauses.wav", -23.0), ("click.wav", -1.0)]
    {
        assert!((peak(name) - expected).abs() < 0.2, "{name}: {}", peak(name));
    }
    assert_eq!(peak("silence.wav"), f32::NEG_INFINITY);
}

#[test]
fn trimming_takes_the_silence_at_both_ends_and_spares_the_loop() {
    let studio = project("trim = true");
    let burst =
        wav(
            1000,
            2,
            1000,
            |side, t| if side == 1 && (0.2995..0.6995).contains(&t) { 0.01 } else { 0.0005 },
        );
    studio.write("burst.wav", &burst);
    studio.write("looped.wav", [burst, sampler_loop(500..900)].concat());
    studio.cook();
    let (burst, looped) = (Heard::whole(&studio, "burst.wav"), Heard::whole(&studio, "looped.wav"));
    assert!(burst.frames() == 400 && burst.samples.chunks(2).all(|frame| frame[1] > 0.009));
    assert_eq!((looped.frames(), looped.loop_frames), (600, Some(200..600)));
}
