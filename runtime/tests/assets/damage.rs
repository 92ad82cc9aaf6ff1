use std::fs;

use lodestone_runtime::{
    Assets, Bytes, ErrorKind, Kind, Mesh, Raw, Result, Texture,
    formats::{BlobHash, Descriptor, MemoryBuild, codec::Codec, mesh, pack::PackWriter, texture},
    source::MemorySource,
};

use crate::{fixture::*, samples, sources::write_build};

fn sample(codec: Codec) -> MemoryBuild {
    let mut build = MemoryBuild::new();
    samples::add_prop(build.codec(codec), "cart", samples::rgba(4, 1));
    let (fan, _) = samples::mesh(20, mesh::Encoding::Meshopt);
    build.add("fan", mesh::Mesh::KIND, fan, &[]);
    build
}

/// Reads everything that a game could, and returns the first error.
fn use_everything(assets: &Assets) -> Result<()> {
    let _cart = assets.load_untyped("cart");
    _cart.wait()?;
    assets.list("", None)?;
    assets.load::<Texture>("cart#texture").wait()?.read_mip(0)?;
    assets.load::<Mesh>("fan").wait()?.read()?;
    Ok(())
}

fn try_files(assets: &Assets, files: &[(String, Bytes)], path: &str, bytes: Vec<u8>) -> Result<()> {
    let source = MemorySource::new();
    for (path, bytes) in files {
        source.insert(path, bytes.clone());
    }
    source.insert(path, bytes);
    let mount = assets.mount(source)?;
    let result = use_everything(assets);
    assets.settle();
    assets.update();
    assert!(live_names(assets).is_empty());
    assets.unmount(mount);
    result
}

#[test]
fn a_truncated_file_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let build = sample(Codec::None);
    for (path, bytes) in build.files().unwrap() {
        for len in [0, 5, 31, 32, bytes.len() / 2, bytes.len() - 1] {
            write_build(&build, folder.path());
            fs::write(folder.path().join(&path), &bytes[..len]).unwrap();
            let error =
                serial().open(&folder).and_then(|assets| use_everything(&assets)).unwrap_err();
            assert!(error.to_string().contains(&path), "{len} bytes: {error}");
        }
    }
}

#[test]
fn a_missing_file_is_named_and_a_retry_finds_it_restored() {
    let folder = tempfile::tempdir().unwrap();
    let build = sample(Codec::None);
    let pack = &build.files().unwrap()[0].0;
    write_build(&build, folder.path());
    fs::remove_file(folder.path().join(pack)).unwrap();
    let assets = serial().open(&folder).unwrap();
    let cart = assets.load_untyped("cart");
    assert!(cart.wait().unwrap_err().to_string().contains(pack));
    assets.settle();
    write_build(&build, folder.path());
    cart.retry();
    cart.wait().unwrap();

    // Windows may keep a deleted file for as long as it is open, so this is another copy.
    let folder = tempfile::tempdir().unwrap();
    let index = write_build(&build, folder.path());
    fs::remove_file(&index).unwrap();
    let error = Assets::open(&folder).unwrap_err();
    assert!(error.to_string().contains(index.to_str().unwrap()));
}

#[test]
fn a_newer_file_or_blob_is_an_error_that_names_it() {
    let (assets, files) = (serial().build(), sample(Codec::None).files().unwrap());
    for (path, bytes) in &files {
        let mut newer = bytes.to_vec();
        newer[8] += 1;
        let error = try_files(&assets, &files, path, newer).unwrap_err();
        assert_eq!(error.root_cause().kind(), ErrorKind::Version);
        assert!(error.to_string().contains(path), "{error}");
    }
    let mut blob = samples::rgba(4, 1);
    blob[4] += 1;
    let (assets, _) =
        open(serial(), MemoryBuild::new().add("a.png", texture::Texture::KIND, blob, &[]));
    let error = assets.load::<Texture>("a.png").wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Version);
    assert!(error.to_string().starts_with("a.png: memory:packs/"));
}

#[test]
fn no_damaged_byte_causes_a_panic_a_hang_or_a_leak() {
    let assets = serial().build();
    let mut errors = 0;
    for codec in [Codec::None, Codec::Zstd] {
        let files = sample(codec).files().unwrap();
        for (path, bytes) in &files {
            for (position, flip) in
                (0..bytes.len()).flat_map(|position| [(position, 0x01), (position, 0xff)])
            {
                let mut damaged = bytes.to_vec();
                damaged[position] ^= flip;
                if let Err(error) = try_files(&assets, &files, path, damaged) {
                    assert!(
                        !error.to_string().contains("panicked"),
                        "{path} at {position}: {error}"
                    );
                    errors += 1;
                }
            }
        }
    }
    assert!(errors > 1000, "only {errors} were noticed");
}

#[test]
fn a_damaged_mip_is_an_error_with_its_pack_and_a_remedy_and_leaves_the_coarser_ones() {
    let descriptor = texture::Texture::new(texture::TextureFormat::Rgba8, [256; 2]);
    let (blob, mips) = samples::texture_of(descriptor, 1);
    let mut build = MemoryBuild::new();
    let (path, pack) = build.add("a.png", Kind::TEXTURE, blob, &[]).files().unwrap().remove(0);
    for back in [1, mips[0].len()] {
        let (assets, source) = open(serial(), &build);
        let mut damaged = pack.to_vec();
        damaged[pack.len() - back] ^= 1;
        source.files.insert(&path, damaged);
        let texture = assets.load::<Texture>("a.png").wait().unwrap();
        let error = texture.read_mip(0).unwrap_err().to_string();
        assert!(error.contains(&path) && error.contains("install it again"), "{error}");
        for (level, mip) in (0..).zip(&mips).skip(1) {
            assert!(texture.read_mip(level).unwrap() == *mip);
        }
    }
}

#[test]
fn checking_hashes_catches_a_blob_that_was_changed_with_its_checksums() {
    let mut build = MemoryBuild::new();
    let path = build.add("theme.ogg", Kind::RAW, "la la la", &[]).files().unwrap().remove(0).0;
    let mut pack = PackWriter::default();
    pack.push(BlobHash::of(b"la la la"), 8, Codec::None, b"la la l!");
    let pack = pack.finish().1;
    for verify in [false, true] {
        let (assets, source) = open(serial().verify_hashes(verify), &build);
        source.files.insert(&path, pack.clone());
        match assets.load::<Raw>("theme.ogg").wait() {
            Ok(theme) => assert!(!verify && theme[..] == *b"la la l!"),
            Err(error) => assert!(verify && error.to_string().contains(&path)),
        }
    }
}
