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
