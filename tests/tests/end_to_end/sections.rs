//! A reader skips a section that it does not know, in every kind of blob.
//!
//! The sections are written here from the tables of docs/format.md, as a later release would write them.

use std::{fs, path::Path};

use lodestone_formats::{
    BlobHash, Bytes, FormatError, Index, Kind, MemoryBuild, file::HEADER_LEN, patch::Patch,
};
use lodestone_runtime::{Archive, Assets, source::Folder};
use lodestone_tests::{DESKTOP, repository, studio};

fn stored(platform: &str) -> Archive {
    let folder = repository("tests/format-1/assets-built").join(platform);
    Archive::open(Folder::new(folder)).unwrap()
}

/// `blob`, which has no sections, with one that no release knows. It is longer than the prefix that
/// a streaming reader fetches first, and its length is no multiple of four.
fn with_unknown_section(blob: &[u8]) -> Vec<u8> {
    const LEN: u32 = 5001;
    let descriptor_len = u32::from_le_bytes(blob[8..12].try_into().unwrap()) as usize;
    let mut descriptor = b"\xFF\xFF\xFF\xFFSECT\x01\0\0\0soon".to_vec();
    descriptor.extend(LEN.to_le_bytes());
    descriptor.extend([0xAB; LEN as usize]);
    descriptor.extend([0; 3]);
    descriptor.extend(&blob[16..][..descriptor_len]);

    let mut grown = blob[..16].to_vec();
    grown[8..12].copy_from_slice(&(descriptor.len() as u32).to_le_bytes());
    grown.extend(descriptor);
    grown.resize(grown.len().next_multiple_of(16), 0);
    grown.extend(&blob[16 + descriptor_len.next_multiple_of(16)..]);
    grown
}

/// Replaces the blob that ends a file and starts at `start`, and corrects the length in its header.
fn with_unknown_section_at(file: &[u8], start: usize) -> Vec<u8> {
    let mut grown = [&file[..start], &with_unknown_section(&file[start..])].concat();
    let len = grown.len() as u64;
    grown[16..24].copy_from_slice(&len.to_le_bytes());
    grown
}

/// Writes the stored build of a platform to `folder`, with a section in every blob that can have one.
fn write_grown_build(platform: &str, folder: &Path) {
    let archive = stored(platform);
    let (index, mut build) = (archive.index(), MemoryBuild::new());
    build.codec(index.codec());
    for entry in index.entries().map(Result::unwrap) {
        let mut blob = archive.read(entry.id).unwrap();
        if entry.kind != Kind::RAW {
            blob = with_unknown_section(&blob).into();
        }
        let edges = entry.edges();
        let edges = edges.map(|edge| (index.get(edge.target).unwrap().name, edge.kind));
        build.add_with_edges(entry.name, entry.kind, blob, edges);
    }
    fs::create_dir_all(folder.join("packs")).unwrap();
    for (path, bytes) in build.files().unwrap() {
        fs::write(folder.join(path), bytes).unwrap();
    }
}

#[test]
fn every_kind_loads_and_verifies() {
    let studio = studio!(DESKTOP);
    for platform in ["desktop", "mobile"] {
        write_grown_build(platform, &studio.path(platform));
        studio.run(&["verify", platform]).success();
        let assets = Assets::open(studio.path(platform)).unwrap();
        let all = assets.list("", None).unwrap();
        assert_eq!(all.len(), stored(platform).index().len() as usize);
        for asset in all {
            assets.load_untyped(asset.id).wait().unwrap();
        }
    }
}

#[test]
fn a_scene_of_every_kind_draws_the_same() {
    let studio = studio!(DESKTOP);
    write_grown_build("desktop", &studio.path("grown"));
    let draw =
        |built: &Path| studio.screenshot("level.scene.toml", &["--built", built.to_str().unwrap()]);
    let before = draw(&repository("tests/format-1/assets-built/desktop"));
    assert!(before.share(|pixel| pixel != before.pixel(0, 0)) > 0.1);
    assert!(draw(&studio.path("grown")) == before);
}

#[test]
fn an_index_and_a_patch_keep_their_meaning() {
    let base = stored("desktop");
    let folder = repository("tests/format-1/assets-built/desktop");
    let live = lodestone_formats::file::read_current(&fs::read(folder.join("current")).unwrap());
    let index = fs::read(folder.join(format!("{}.index", live.unwrap()))).unwrap();
    let index = Index::parse(with_unknown_section_at(&index, HEADER_LEN)).unwrap();
    assert_eq!(index.identity(), base.index().identity());

    let patch = fs::read(repository("tests/format-1/desktop.patch")).unwrap();
    let head = u64::from_le_bytes(patch[32..40].try_into().unwrap()) as usize;
    let mut patch = with_unknown_section_at(&patch, head);
    let hash = BlobHash::of(&[&patch[..48], &patch[head..]].concat());
    patch[48..80].copy_from_slice(hash.as_bytes());
    let patch = Bytes::from(patch);
    let patch = Patch::read::<FormatError>(patch.len() as u64, |range| {
        Ok(patch.slice(range.start as usize..range.end as usize))
    });
    // `apply` follows every table of the index, and proves the result by its identity.
    let patched = Index::parse(patch.unwrap().apply(&index).unwrap().index).unwrap();
    let has = |name| patched.entries().any(|entry| entry.unwrap().name == name);
    assert!(has("long.txt") && !has("old.txt"));
}
