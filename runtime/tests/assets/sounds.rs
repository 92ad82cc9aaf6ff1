//! Sounds and their streams, on PCM in which each frame tells its own number.

use std::{ops::Range, thread, time::Duration};

use lodestone_runtime::{
    Assets, Handle, Kind,
    formats::{
        MemoryBuild,
        codec::Codec,
        sound::{self, Packet, SoundCodec},
    },
    sound::{Sound, SoundOutput, SoundStream},
};

use crate::{
    fixture::*,
    heap::{allocated_by, freed_by, live_bytes},
    threadless::Remote,
};

const RATE: u32 = 8000;

/// A build whose `music` is stereo, and is streamed if it lasts over ten seconds.
fn build_of(rate: u32, frames: &[u32], loop_frames: Option<Range<u32>>) -> MemoryBuild {
    let mut sound = sound::Sound::new(SoundCodec::Pcm, rate, 2);
    (sound.frames, sound.loop_frames) = (frames.len() as u32, loop_frames);
    sound.is_streamed = sound.seconds() > 10.0;
    let packet = |frames| Packet {
        bytes: bytemuck::cast_slice(frames),
        frames: <[u32]>::len(frames) as u16,
    };
    let mut build = MemoryBuild::new();
    build.add("music", Kind::SOUND, sound.to_blob(frames.chunks(1000).map(packet)).unwrap(), &[]);
    build
}

fn counting(frames: Range<u32>, loop_frames: Option<Range<u32>>) -> MemoryBuild {
    build_of(RATE, &Vec::from_iter(frames), loop_frames)
}

fn loaded(assets: &Assets) -> Handle<Sound> {
    let music = assets.load::<Sound>("music");
    music.wait().unwrap();
    music
}

fn numbers(samples: &[f32]) -> impl Iterator<Item = u32> {
    let bits = |sample: f32| u32::from((sample * 32768.0) as i16 as u16);
    samples.chunks(2).map(move |frame| bits(frame[0]) | bits(frame[1]) << 16)
}

/// The numbers of the next `count` frames, or of those up to the end.
fn play(
    assets: &Assets,
    (stream, output): &mut (SoundStream, SoundOutput),
    count: usize,
) -> Vec<u32> {
    let (mut heard, mut buffer) = (Vec::new(), [0.0; 2 * 777]);
    eventually(|| {
        assets.update();
        stream.update().unwrap();
        while let frames @ 1.. = output.read(&mut buffer[..2 * (count - heard.len()).min(777)]) {
            heard.extend(numbers(&buffer).take(frames));
        }
        heard.len() == count || output.is_finished()
    });
    heard
}

#[test]
fn a_short_sound_has_its_samples_and_a_long_one_streams_to_its_last_frame() {
    for (frames, is_streamed) in [(0, false), (1, false), (5001, false), (200_003, true)] {
        let (assets, source) = open(serial(), &counting(0..frames, None));
        let music = loaded(&assets);
        let held = music.get().unwrap().samples().map(|samples| numbers(samples).eq(0..frames));
        assert_eq!(held, (!is_streamed).then_some(true));

        let mut playing = SoundStream::once(&music).unwrap();
        assert!(play(&assets, &mut playing, usize::MAX).into_iter().eq(0..frames));
        assert!(playing.0.is_finished() && playing.1.next().is_none());
        assert!(!source.was_read_on_this_thread());
        assets.settle();
        playing.0.update().unwrap();
        assert!(assets.is_settled());
    }
}

#[test]
fn a_loop_follows_its_intro_with_no_frame_lost_or_added() {
    for (frames, looped) in [(200_003, Some(70_001..150_000)), (200_003, None), (90, Some(7..8))] {
        let (assets, _) = open(serial(), &counting(0..frames, looped.clone()));
        let mut playing = SoundStream::looping(&loaded(&assets)).unwrap();
        let looped = looped.unwrap_or(0..frames);
        let expected = (0..looped.start).chain(looped.cycle()).take(450_000);
        assert!(play(&assets, &mut playing, 450_000).into_iter().eq(expected));
    }
}

#[test]
fn a_seek_is_exact_and_needs_no_reader_to_make_room() {
    let (assets, _) = open(serial(), &counting(0..200_000, Some(1000..100_000)));
    let (mut stream, mut output) = SoundStream::looping(&loaded(&assets)).unwrap();
    let mut buffer = [0.0; 8];
    let seeks = [
        (123_456, [123_456, 123_457, 123_458, 123_459]),
        (3, [3, 4, 5, 6]),
        (99_998, [99_998, 99_999, 1000, 1001]),
        (199_999, [199_999, 1000, 1001, 1002]),
    ];
    for (frame, expected) in seeks {
        assets.settle();
        stream.seek(f64::from(frame) / f64::from(RATE));
        assert_eq!(stream.position(), f64::from(frame) / f64::from(RATE));
        assets.settle();
        assert_eq!(output.read(&mut buffer), 4);
        assert!(numbers(&buffer).eq(expected));
        assert_eq!(stream.position(), f64::from(expected[3] + 1) / f64::from(RATE));
    }
    drop(stream);
    assert_eq!((output.read(&mut buffer), buffer, output.next()), (0, [0.0; 8], None));
}

#[test]
fn a_reader_on_another_thread_never_gets_frames_from_both_sides_of_a_seek() {
    let (assets, _) = open(Assets::builder(), &counting(0..400_000, None));
    let (mut stream, mut output) = SoundStream::once(&loaded(&assets)).unwrap();
    let reader = thread::spawn(move || {
        let (mut buffer, mut heard) = (vec![0.0; 2 * 4096], 0);
        while heard < 500_000 {
            let frames = output.read(&mut buffer);
            let first = numbers(&buffer).next().unwrap();
            assert!(numbers(&buffer).take(frames).eq(first..first + frames as u32));
            heard += frames;
            thread::yield_now();
        }
    });
    let mut random = fastrand::Rng::with_seed(0);
    while !reader.is_finished() {
        stream.seek(random.f64() * 40.0);
        thread::sleep(Duration::from_micros(random.u64(..5000)));
    }
    reader.join().unwrap();
}

#[test]
fn music_streams_in_constant_memory_with_no_threads_from_a_source_that_says_not_yet() {
    const FRAMES: u32 = 3_000_000;
    for codec in [Codec::None, Codec::Zstd] {
        let source = Remote::default();
        source.files.publish(counting(0..FRAMES, None).codec(codec)).unwrap();
        let assets = Assets::builder().without_workers(Duration::from_secs(1)).build();
        assets.mount(source).unwrap();
        let before = live_bytes();
        let mut playing = SoundStream::once(&loaded(&assets)).unwrap();
        for start in (0..FRAMES).step_by(100_000) {
            assert!(play(&assets, &mut playing, 100_000).into_iter().eq(start..start + 100_000));
            // The sound has 12 MB. The stream holds its ring, and at most two frames of zstd.
            assert!(live_bytes() - before < 2 << 20, "{}", live_bytes() - before);
        }
    }
}

#[test]
fn the_audio_threads_calls_neither_allocate_nor_free_nor_wait_for_a_worker() {
    let letters = |letter| vec![u32::from_le_bytes([letter; 4]); 200_000];
    let (assets, source) =
        open(serial(), &build_of(RATE, &[letters(b'a'), letters(b'b')].concat(), None));
    let (mut stream, mut output) = SoundStream::once(&loaded(&assets)).unwrap();
    let mut buffer = vec![0.0; 2 * 256];
    let mut listen = |output: &mut SoundOutput| {
        let (mut frames, mut allocated) = (0, 0);
        let freed = freed_by(|| {
            allocated = allocated_by(|| {
                frames = (0..200).map(|_| output.read(&mut buffer)).sum();
                output.by_ref().take(100).for_each(drop);
                output.is_finished();
            });
        });
        assert_eq!((allocated, freed), (0, 0));
        frames
    };

    // From a full ring into an empty one.
    assets.settle();
    assert_eq!(listen(&mut output), 32_768);
    // While the worker is stuck in a read, with its own lock held.
    let stuck = "b".repeat(32);
    source.hold(&stuck);
    stream.seek(40.0);
    source.await_read(&stuck);
    assert_eq!(listen(&mut output), 0);
    source.release(&stuck);
    // Through the end, and after the game has let go of everything.
    stream.seek(49.0);
    assets.settle();
    assert_eq!(listen(&mut output), 8000);
    drop((stream, assets));
    assert_eq!(listen(&mut output), 0);
}

#[test]
fn a_read_that_fails_is_reported_and_loses_nothing() {
    let frames = [vec![0; 100_000], vec![u32::from_le_bytes(*b"bbbb"); 100_000]].concat();
    let (assets, source) = open(serial(), &build_of(RATE, &frames, None));
    let mut playing = SoundStream::once(&loaded(&assets)).unwrap();
    assets.settle();
    source.break_reads_of(&"b".repeat(32));
    playing.0.seek(20.0);
    assets.settle();
    let error = playing.0.update().unwrap_err().to_string();
    assert!(error.starts_with("music: ") && error.contains("scratched"), "{error}");

    source.mend();
    eventually(|| playing.0.update().is_ok());
    assert_eq!(play(&assets, &mut playing, usize::MAX), frames[160_000..]);
}

#[test]
fn a_hot_reload_goes_on_from_the_same_place_unless_the_format_has_changed() {
    const NEW: u32 = 1_000_000;
    let (assets, source) = open(serial(), &counting(0..400_000, None));
    let mut playing = SoundStream::once(&loaded(&assets)).unwrap();
    let recook = |build: &MemoryBuild| {
        source.files.publish(build).unwrap();
        assets.refresh().unwrap();
        assets.settle();
    };
    play(&assets, &mut playing, 50_000);
    recook(&counting(NEW..NEW + 300_000, None));
    let heard = play(&assets, &mut playing, 100_000);
    assert!(heard.iter().map(|number| number % NEW).eq(50_000..150_000));
    assert!(heard[40_000..].iter().all(|&number| number > NEW) && !playing.0.is_outdated());

    recook(&build_of(2 * RATE, &[0; 10], None));
    assert!(play(&assets, &mut playing, usize::MAX).into_iter().eq(NEW + 150_000..NEW + 300_000));
    assert!(playing.0.is_outdated());
}
