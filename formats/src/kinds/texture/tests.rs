use super::*;

/// 12×6 texels at ASTC 6x6: two blocks, then one block for each of 6×3, 3×1 and 1×1.
fn astc() -> Blob<Texture> {
    let texture = Texture::new(TextureFormat::Astc(AstcBlock::B6x6), [12, 6]);
    let mips = [vec![0; 32], vec![1; 16], vec![2; 16], vec![3; 16]];
    Blob::parse(texture.to_blob(&mips).unwrap()).unwrap()
}

#[test]
fn the_coarsest_mip_starts_the_payload() {
    let blob = astc();
    let texture = Texture::from_blob(&blob).unwrap();
    assert_eq!(texture.mips[3].offset, 0);
    assert_eq!(blob.slice::<u8>(texture.mips[3]).unwrap(), [3; 16]);
    assert_eq!(texture.mip_size(2), [3, 1]);
    assert_eq!(texture.mip_extent(2), [6, 6]);
    assert_eq!(texture.row_pitch(0), 32);
    assert!(texture.can_start_at(0) && !texture.can_start_at(1));
}

#[test]
fn a_descriptor_that_a_gpu_would_reject_is_damage() {
    let faults: [fn(&mut Texture); 10] = [
        |texture| texture.stored_size = [11, 6],
        |texture| texture.stored_size = [u32::MAX; 2],
        |texture| texture.size = [0, 6],
        |texture| texture.layers = 0,
        |texture| texture.shape = Shape::Cube,
        |texture| texture.uv_scale[0] = f32::NAN,
        |texture| texture.mips.clear(),
        |texture| texture.mips.push(Span::default()),
        |texture| texture.mips[0].len = 16,
        |texture| texture.environment = Some(Environment::default()),
    ];
    let read = |texture: &Texture, payload: usize| {
        let mut writer = BlobWriter::new();
        writer.push(&vec![0u8; payload]);
        Texture::from_blob(&Blob::parse(writer.finish(texture).unwrap()).unwrap())
    };
    let sound = Texture::from_blob(&astc()).unwrap();
    assert!(read(&sound, 80).is_ok());
    assert!(read(&sound, 79).is_err());
    for (index, fault) in faults.iter().enumerate() {
        let mut texture = sound.clone();
        fault(&mut texture);
        assert!(read(&texture, 80).is_err(), "fault {index}");
    }
}

#[test]
fn the_sources_size_is_the_pictures_unless_a_section_says_otherwise() {
    let mut texture = Texture::from_blob(&astc()).unwrap();
    assert_eq!(texture.source_size(), [12, 6]);
    texture.resized_from = Some([48, 24]);
    let blob = Blob::parse(texture.to_blob(&[[0; 32]]).unwrap()).unwrap();
    assert_eq!(Texture::from_blob(&blob).unwrap().source_size(), [48, 24]);
}

/// Four frames of 10, 20, 30 and 40 ms, of which the last three are a tag.
fn runner(direction: Direction, repeats: u32) -> Sprite {
    let frame = |index: u32| SpriteFrame {
        milliseconds: 10 * (index + 1),
        ..SpriteFrame::new([3 * index, 0], [3, 6])
    };
    let mut sprite = Sprite::from_frames("runner", (0..4).map(frame).collect());
    sprite.tags.push(Tag::new("run", 1, 3, direction, repeats));
    sprite
}

#[test]
fn a_tag_plays_in_its_direction_and_stops_after_its_repeats() {
    // The frame in each hundredth of a second.
    for (direction, repeats, expected) in [
        (Direction::Forward, 0, "11222333311222333311222"),
        (Direction::Reverse, 1, "33332221111111111111111"),
        (Direction::PingPong, 0, "11222333322211222333322"),
        (Direction::PingPong, 2, "11222333322211111111111"),
        (Direction::PingPongReverse, 3, "33332221122233332221111"),
    ] {
        let sprite = runner(direction, repeats);
        let run = sprite.tag("run").unwrap();
        let shown = (0..23u8).map(|step| run.index_at(f32::from(step) / 100.0).to_string());
        assert_eq!(shown.collect::<String>(), expected, "{direction:?}");
        assert_eq!(run.has_ended(0.22), repeats > 0);
        assert!(!run.has_ended(0.089));
        for seconds in [-1.0, f64::NAN, f64::INFINITY] {
            assert!((1..=3).contains(&run.index_at(seconds)));
        }
    }
}

#[test]
fn sprites_come_back_whole_and_invalid_ones_are_refused() {
    let mut texture = Texture::from_blob(&astc()).unwrap();
    let mut sprite = runner(Direction::PingPong, 2);
    let shown = SliceKey { frame: 1, size: [2, 2], ..SliceKey::default() };
    sprite
        .slices
        .push(Slice::new("hit", vec![shown, SliceKey { frame: 3, ..SliceKey::default() }]));
    sprite.columns = 2;
    texture.sprites = vec![Sprite::new("plain", [1, 1], [2, 2]), sprite.clone()];
    let write = |texture: &Texture| texture.clone().to_blob(&[[0; 32]]);
    let read = Texture::from_blob(&Blob::parse(write(&texture).unwrap()).unwrap()).unwrap();
    assert_eq!(read.sprites, texture.sprites);
    assert_eq!(
        [0, 1, 2, 3].map(|at| sprite.slice("hit", at)),
        [None, Some(shown), Some(shown), None]
    );
    assert_eq!([sprite.cell(1, 1), sprite.cell(2, 0)], [Some(sprite.frames[3]), None]);
    assert_eq!(read.uv_rect(&sprite.frames[1]), [[0.25, 0.0], [0.5, 1.0]]);
    assert_eq!(read.as_sprite().frames, [SpriteFrame::new([0, 0], [12, 6])]);

    let faults: [fn(&mut Sprite); 5] = [
        |sprite| sprite.frames[1].origin[0] = 10,
        |sprite| sprite.frames[1].trim_origin[1] = 1,
        |sprite| sprite.frames[1].borders = Some([2, 0, 2, 0]),
        |sprite| sprite.frames[1].milliseconds = 0,
        |sprite| sprite.tags[0].to = 4,
    ];
    for fault in faults {
        let mut texture = texture.clone();
        fault(&mut texture.sprites[1]);
        assert!(write(&texture).is_err());
    }
}
