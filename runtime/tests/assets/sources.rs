use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use lodestone_runtime::{
    Archive, Assets, Bytes, Kind, Model, Raw, Texture,
    formats::{Descriptor, MemoryBuild, codec::Codec, texture},
    source::{Access, Embedded, FileKind, Folder, MemorySource, Source, SourceFile},
};

use crate::{fixture::*, samples};

fn sample(codec: Codec) -> MemoryBuild {
    let mut build = MemoryBuild::new();
    samples::add_prop(build.codec(codec), "cart", samples::rgba(16, 1));
    build.add("large", Kind::RAW, large(), &[]);
    build.add("empty", Kind::RAW, "", &[]);
    build
}

/// Several zstd frames of bytes that compress.
fn large() -> Vec<u8> {
    samples::noise(1000, 2).repeat(1500)
}

fn assert_loads(source: impl Source) {
    let assets = serial().verify_hashes(true).build();
    assets.mount(source).unwrap();
    assert_eq!(assets.load::<Model>("cart").wait().unwrap().parts().count(), 2);
    assert!(assets.load::<Raw>("large").wait().unwrap()[..] == large());
    assert!(assets.load::<Raw>("empty").wait().unwrap().is_empty());
}

/// Writes a build as a cook does, and returns the path of its index.
pub fn write_build(build: &MemoryBuild, folder: &Path) -> PathBuf {
    let files = build.files().unwrap();
    fs::create_dir_all(folder.join("packs")).unwrap();
    // Windows would refuse to replace a file that is mapped.
    let is_new = |(path, bytes): &&(String, Bytes)| {
        fs::read(folder.join(path)).ok().is_none_or(|old| old != bytes[..])
    };
    for (path, bytes) in files.iter().filter(is_new) {
        fs::write(folder.join("new"), bytes).unwrap();
        fs::rename(folder.join("new"), folder.join(path)).unwrap();
    }
    folder.join(&files[1].0)
}

/// A zip whose members' contents start `offset` bytes past a multiple of 16.
fn zip(files: &[(String, Bytes)], offset: usize, method: u16, zip64: bool) -> Vec<u8> {
    let halves = |values: &[u16]| -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    };
    let narrow = |value: usize| if zip64 { u32::MAX } else { value as u32 }.to_le_bytes();
    let wide = |value: usize| (value as u64).to_le_bytes();
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for (path, bytes) in files {
        let (name, start) = (format!("assets/game/{path}"), body.len());
        let padding = (offset + 16 - (start + 30 + name.len()) % 16) % 16;
        // Version, flags, method, time, date, checksum, both sizes and the name's length.
        let mut shared = halves(&[45, 0, method, 0, 0x21, 0, 0]);
        shared.extend(narrow(bytes.len()).repeat(2));
        shared.extend(halves(&[name.len() as u16]));
        let padded = halves(&[padding as u16]);
        body.extend(
            [b"PK\x03\x04", &*shared, &padded, name.as_bytes(), &vec![0; padding], bytes].concat(),
        );

        let mut extra = halves(&[0xcafe, 0]);
        if zip64 {
            extra.extend([&*halves(&[1, 24]), &wide(bytes.len()).repeat(2), &wide(start)].concat());
        }
        let rest = halves(&[extra.len() as u16, 0, 0, 0, 0, 0]);
        directory.extend(
            [b"PK\x01\x02\x2d\0", &*shared, &rest, &narrow(start), name.as_bytes(), &extra]
                .concat(),
        );
    }
    let (start, len, count) = (body.len(), directory.len(), files.len());
    body.extend(directory);
    if zip64 {
        let record = [wide(count), wide(count), wide(len), wide(start)].concat();
        body.extend(
            [b"PK\x06\x06", &wide(44)[..], &halves(&[45, 45, 0, 0, 0, 0]), &record].concat(),
        );
        body.extend([b"PK\x06\x07\0\0\0\0", &wide(start + len)[..], b"\x01\0\0\0"].concat());
    }
    let counts = halves(&[0, 0, count as u16, count as u16]);
    body.extend([b"PK\x05\x06", &*counts, &narrow(len), &narrow(start), b"\x02\0hi"].concat());
    body
}

#[test]
fn a_folder_is_read_by_mapping_or_by_plain_reads_compressed_or_not() {
    for codec in [Codec::None, Codec::Zstd] {
        let folder = tempfile::tempdir().unwrap();
        write_build(&sample(codec), folder.path());
        assert_loads(Folder::new(&folder));
        assert_loads(Folder::new(&folder).access(Access::Read));
        let archive = Archive::open(Folder::new(&folder)).unwrap();
        assert!(archive.read("large").unwrap() == large());
        assert!(archive.read("lareg").unwrap_err().to_string().contains("`large`"));
    }
}

#[test]
fn a_build_is_read_from_a_stored_zip_at_any_alignment() {
    let folder = tempfile::tempdir().unwrap();
    let (apk, files) = (folder.path().join("game.apk"), sample(Codec::None).files().unwrap());
    for (offset, zip64) in [(4, false), (12, true), (1, false)] {
        fs::write(&apk, zip(&files, offset, 0, zip64)).unwrap();
        let open = || Embedded::zip(&apk, "assets/game").unwrap();
        assert_loads(open());
        assert_loads(open().access(Access::Read));
        let archive = Archive::open(open()).unwrap();
        let in_place = archive.read("large").unwrap().as_ptr() as usize;
        assert_eq!(in_place % 16, offset, "it is the zip's own bytes");
    }
}

#[test]
fn a_deflated_or_damaged_zip_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (apk, files) = (folder.path().join("game.apk"), notes(&[("a", &[])]).files().unwrap());
    let open = |bytes: &[u8]| {
        fs::write(&apk, bytes).unwrap();
        Archive::open(Embedded::zip(&apk, "assets/game")?)?.read("a")
    };
    let error = open(&zip(&files, 4, 8, false)).unwrap_err().to_string();
    assert!(error.contains("game.apk!/assets/game/current") && error.contains("noCompress"));
    let sound = zip(&files, 4, 0, true);
    for position in 0..sound.len() {
        let mut damaged = sound.clone();
        damaged[position] ^= 0xff;
        for bytes in [&damaged, &sound[..position]] {
            if let Err(error) = open(bytes) {
                let text = error.to_string();
                assert!(text.contains("game.apk") || text.contains("no mounted build"), "{text}");
            }
        }
    }
}

#[test]
fn a_folder_with_no_build_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let error = Assets::open(&folder).unwrap_err().to_string();
    assert!(error.contains(folder.path().to_str().unwrap()) && error.contains("importer cook"));
}

#[test]
fn an_index_is_locked_for_as_long_as_its_build_may_be_read() {
    let is_locked = |index: &Path| File::open(index).unwrap().try_lock().is_err();
    let folder = tempfile::tempdir().unwrap();
    let mut build = sample(Codec::None);
    let first = write_build(&build, folder.path());
    let assets = serial().open(&folder).unwrap();
    let (cart, large) = (assets.load::<Model>("cart"), assets.load::<Raw>("large"));
    let texture = assets.load::<Texture>("cart#texture");
    assets.settle();
    assert!(is_locked(&first));

    // Unchanged assets move to the new build, so the old one is free to go.
    let second = write_build(build.add("new", Kind::RAW, "new", &[]), folder.path());
    assets.refresh().unwrap();
    assert!(!is_locked(&first) && is_locked(&second));

    // An old value that the game still has can read its own mips.
    let old = texture.get().unwrap();
    build.add("cart#texture", texture::Texture::KIND, samples::rgba(16, 9), &[]);
    let third = write_build(&build, folder.path());
    assets.refresh().unwrap();
    assets.settle();
    assert!(is_locked(&second));
    assert_eq!(old.read_mip(0).unwrap(), samples::noise(1024, 1));
    drop(old);
    assets.update();
    assert!(!is_locked(&second));
    drop(assets);
    assert!(!is_locked(&third));
    drop((cart, large));
}

#[test]
fn current_is_read_again_if_its_index_has_vanished() {
    /// Publishes a build and deletes the old one just before the index is opened.
    struct Overtaken(MemorySource, AtomicBool);

    impl Source for Overtaken {
        fn open(&self, path: &str, kind: FileKind) -> io::Result<Box<dyn SourceFile>> {
            if kind == FileKind::Index && !self.1.swap(true, Relaxed) {
                self.0.publish(&notes(&[("new", &[])])).unwrap();
                return Err(io::ErrorKind::NotFound.into());
            }
            self.0.open(path, kind)
        }

        fn describe(&self, path: &str) -> String {
            path.into()
        }
    }
    let files = Gated::new(&notes(&[("old", &[])])).files;
    let archive = Archive::open(Overtaken(files, false.into())).unwrap();
    assert_eq!(archive.read("new").unwrap(), "new");
}

#[cfg(unix)]
#[test]
fn an_index_that_is_deleted_while_we_wait_for_its_lock_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    let old = write_build(&notes(&[("old", &[])]), folder.path());
    let collector = File::open(&old).unwrap();
    collector.lock().unwrap();
    let source = Folder::new(&folder);
    let game = std::thread::spawn(move || Archive::open(source));
    std::thread::sleep(std::time::Duration::from_millis(50));
    write_build(&notes(&[("new", &[])]), folder.path());
    fs::remove_file(&old).unwrap();
    drop(collector);
    assert_eq!(game.join().unwrap().unwrap().read("new").unwrap(), "new");
}
