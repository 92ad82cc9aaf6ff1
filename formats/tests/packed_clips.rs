//! Packed clips: whole numbers come back exactly, arcs match their closed form, and damage is refused.

use lodestone_formats::{
    Blob, BlobWriter,
    animation::{
        Clip, ClipReader, DecodedClip, Interpolation, Keys, PackedTrack, Precision, Property,
        Track, mix, write_packed,
    },
};

/// A track whose unit is one step, so that its keys are its values.
fn track(
    node: u32,
    property: Property,
    times: &[f32],
    keys: Vec<[i32; 3]>,
) -> PackedTrack<'static> {
    PackedTrack {
        target: "bone",
        node,
        property,
        interpolation: Interpolation::Linear,
        times: times.into(),
        precision: Precision::from_step(1.0).next().unwrap(),
        keys,
    }
}

fn frames(count: usize) -> Vec<f32> {
    (1..=count).map(|frame| frame as f32 / 24.0).collect()
}

fn blob(tracks: Vec<PackedTrack<'_>>) -> Blob<Clip> {
    Blob::parse(write_packed(BlobWriter::new(), Clip::default(), tracks).unwrap()).unwrap()
}

#[test]
fn keys_of_any_count_and_size_come_back_exactly() {
    let mut random = fastrand::Rng::with_seed(1);
    for (count, bits) in (1..=120).flat_map(|count| [0, 1, 3, 13, 15, 23].map(|bits| (count, bits)))
    {
        let most = (1 << bits) - 1;
        // Noise, leaps from end to end, and a hold with rare spikes.
        let mut key = || {
            let spike = if random.u8(..9) == 0 { most } else { -most / 2 };
            [random.i32(-most..=most), if random.bool() { most } else { -most }, spike]
        };
        let keys: Vec<Vec<_>> = (0..2).map(|_| (0..count).map(|_| key()).collect()).collect();
        let times = frames(count);
        let tracks = (0..2)
            .map(|at| track(at * 700, Property::Translation, &times, keys[at as usize].clone()));
        let decoded = DecodedClip::from_blob(&blob(tracks.collect())).unwrap();
        assert_eq!(Vec::from_iter(decoded.tracks.iter().map(|track| track.node)), [0, 700]);
        for (track, keys) in decoded.tracks.iter().zip(&keys) {
            let expected: Vec<f32> = keys.as_flattened().iter().map(|&key| key as f32).collect();
            assert_eq!((&track.keys.times, &track.keys.values), (&times, &expected), "{bits} bits");
        }
    }
}

#[test]
fn a_step_changes_exactly_at_its_key_however_late() {
    let uneven = (0..200).map(|key| (key * key) as f32 / 7.0).collect();
    for times in [frames(100_000), uneven] {
        let keys = (0..times.len() as i32).map(|key| [key, 0, 0]).collect();
        let mut stairs = track(0, Property::Weight(9), &times, keys);
        stairs.interpolation = Interpolation::Step;
        let reader = ClipReader::new(blob(vec![stairs])).unwrap();
        let at = |time: f32| {
            let mut found = None;
            reader.sample(time, |_, property, value| found = Some((property, value[0] as usize)));
            found.unwrap()
        };
        for (key, &time) in times.iter().enumerate().rev().step_by(7) {
            assert_eq!(at(time), (Property::Weight(9), key));
            assert_eq!(at(time.next_down()).1, key.saturating_sub(1));
        }
        assert_eq!([at(f32::MIN).1, at(f32::NAN).1, at(f32::MAX).1], [0, 0, times.len() - 1]);
    }
}

#[test]
fn a_rotation_turns_evenly_along_the_short_arc() {
    let turn = |degrees: f64| {
        let (sine, cosine) = (degrees.to_radians() / 2.0).sin_cos();
        [sine * 0.6, 0.0, sine * 0.8, cosine].map(|part| part as f32)
    };
    for (degrees, tenths) in (0..180).flat_map(|degrees| (0..=10).map(move |at| (degrees, at))) {
        let (degrees, share) = (f64::from(degrees), f64::from(tenths) / 10.0);
        for end in [degrees, degrees - 360.0] {
            let found = mix(Property::Rotation, turn(20.0), turn(20.0 + end), share as f32);
            let expected = turn(20.0 + degrees * share);
            let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 3e-7);
            assert!(is_near, "{found:?} is not {expected:?}");
        }
    }
}

/// A track of floats, and packed ones on three timelines.
fn mixed() -> Vec<u8> {
    let (mut writer, mut clip) = (BlobWriter::new(), Clip::default());
    let keys = Keys::new(writer.push(&[0f32]), writer.push(&[1f32; 3]), Interpolation::Linear);
    clip.tracks.push(Track::new("floats", 2, Property::Scale, keys));
    let packed = vec![
        track(
            1,
            Property::Rotation,
            &frames(62),
            (0..62).map(|key| [key % 7, 3, key * key]).collect(),
        ),
        track(400, Property::Weight(5), &[0.0, 0.1, 0.7], vec![[1, 0, 0], [9, 0, 0], [2, 0, 0]]),
        track(1, Property::Translation, &[0.0], vec![[0, -5, 0]]),
    ];
    write_packed(writer, clip, packed).unwrap()
}

#[test]
fn the_descriptor_lists_packed_tracks_and_a_reader_without_their_section_refuses_the_clip() {
    let mut bytes = mixed();
    let clip = Clip::from_blob(&Blob::parse(bytes.clone()).unwrap()).unwrap();
    let tracks =
        clip.tracks.iter().map(|track| (track.target.as_str(), track.node, track.property));
    let expected = [
        ("bone", 1, Property::Translation),
        ("bone", 1, Property::Rotation),
        ("floats", 2, Property::Scale),
        ("bone", 400, Property::Weight(5)),
    ];
    assert_eq!(Vec::from_iter(tracks), expected);

    let tag = bytes.windows(4).position(|tag| tag == b"pack").unwrap();
    bytes[tag] = b'x';
    assert!(Clip::from_blob(&Blob::parse(bytes).unwrap()).is_err());
}

#[test]
fn any_flipped_bit_is_refused_or_leaves_a_clip_that_keeps_its_promises() {
    let (sound, mut refused) = (mixed(), 0);
    for bit in 0..sound.len() * 8 {
        let mut bytes = sound.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let Ok(reader) = Blob::parse(bytes).and_then(ClipReader::new) else {
            refused += 1;
            continue;
        };
        for track in reader.decode().tracks {
            let (times, values) = (track.keys.times, track.keys.values);
            assert!(times.is_sorted() && values.iter().all(|value| value.is_finite()));
            assert_eq!(values.len(), times.len() * track.property.width());
        }
        let targets = reader.targets().len();
        for time in [-1.0, 0.05, 2.4, 9.0] {
            reader.sample(time, |target, _, _| assert!(target < targets));
        }
    }
    assert!(refused > sound.len());
}
