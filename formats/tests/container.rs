//! The index, packs and blobs: what is written reads back, and damage is an error.

use std::ops::Range;

use lodestone_formats::{
    AssetId, Blob, BlobHash, BlobHead, BlobWriter, Bytes, Descriptor, EdgeKind, FormatError, Index,
    Kind, MemoryBuild, Section, Span,
    codec::{Codec, FRAME_LEN},
    file,
    shader::Shader,
};

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Table<const VERSION: u32> {
    title: String,
    rows: Span,
}

impl<const VERSION: u32> Descriptor for Table<VERSION> {
    const KIND: Kind = Kind::new("table");
    const VERSION: u32 = VERSION;
}

fn table() -> Vec<u8> {
    let mut blob = BlobWriter::new();
    blob.push(b"odd");
    let rows = blob.push(&[2u32, 3, 5]);
    let title = "the first primes".into();
    blob.finish(&Table::<1> { title, rows }).unwrap()
}

fn build(codec: Codec) -> MemoryBuild {
    let mut build = MemoryBuild::new();
    let edges = [("maps/b", EdgeKind::Streamed), ("maps/a", EdgeKind::Needed)];
    build.codec(codec).add_with_edges("level", Table::<1>::KIND, table(), edges);
    for name in ["maps/a", "maps/b", "mapsheet"] {
        build.add(name, Kind::RAW, vec![7; 1000], &[]);
    }
    build
}

fn index_file(build: &MemoryBuild) -> Bytes {
    build.files().unwrap().remove(1).1
}

fn read(stored: &Bytes, range: Range<u64>) -> Result<Bytes, FormatError> {
    let part = stored.get(range.start as usize..range.end as usize);
    part.map(|part| stored.slice_ref(part)).ok_or(FormatError::damaged("out of bounds"))
}

#[test]
fn an_id_is_the_start_of_the_names_blake3_hash() {
    // The published test vector for "abc".
    assert_eq!(AssetId::of("abc").to_string(), "6437b3ac38465133ffb63b75273a8db5");
}

#[test]
fn a_blob_reads_back_at_any_alignment() {
    for shift in 0..8 {
        let bytes = Bytes::from([vec![0; shift], table()].concat()).slice(shift..);
        let blob = Blob::<Table<1>>::parse(bytes.clone()).unwrap();
        assert_eq!(blob.descriptor().title, "the first primes");
        assert_eq!(blob.slice::<u32>(blob.descriptor().rows).unwrap(), [2, 3, 5]);
        let is_in_place = blob.bytes().as_ptr() == bytes.as_ptr();
        assert_eq!(is_in_place, bytes.as_ptr().cast::<u32>().is_aligned());
    }
}

#[test]
fn a_blobs_head_locates_its_payload() {
    let bytes = Bytes::from(table());
    let len = BlobHead::<Table<1>>::len_from_header(&bytes[..16]).unwrap();
    let head = BlobHead::<Table<1>>::parse(&bytes.slice(..len as usize)).unwrap();
    assert_eq!(head.range(head.descriptor().rows).unwrap(), len + 4..len + 16);
    assert!(head.range(Span { offset: 4, len: 13 }).is_err());
}

#[test]
fn a_blob_of_another_kind_version_or_length_is_refused() {
    assert!(Blob::<Shader>::parse(table()).unwrap_err().to_string().contains("not a shader"));
    let versions = FormatError::Version { found: 1, supported: 2 };
    assert_eq!(Blob::<Table<2>>::parse(table()).unwrap_err(), versions);
    assert!(Blob::<Table<1>>::parse([table(), vec![0; 16]].concat()).is_err());
    for len in 0..table().len() {
        assert!(Blob::<Table<1>>::parse(table()[..len].to_vec()).is_err());
    }
}

#[test]
fn an_index_finds_assets_by_id_and_by_folder() {
    let index = Index::parse(index_file(&build(Codec::None))).unwrap();
    let level = index.find(AssetId::of("level")).unwrap().unwrap();
    assert_eq!((level.kind.name(), level.hash), ("table", BlobHash::of(&table())));
    let edges = level.edges().map(|edge| (index.get(edge.target).unwrap().name, edge.kind));
    assert!(edges.eq([("maps/a", EdgeKind::Needed), ("maps/b", EdgeKind::Streamed)]));
    assert!(index.find(AssetId::of("Level")).unwrap().is_none());

    let maps: Vec<_> = index.with_prefix("maps/").map(Result::unwrap).collect();
    assert!(maps.iter().map(|map| map.name).eq(["maps/a", "maps/b"]));
    assert_eq!(maps[0].location, maps[1].location);
    assert!(Index::parse(index_file(&MemoryBuild::new())).unwrap().is_empty());
}

#[test]
fn identity_follows_content_and_not_layout() {
    let identity = |build: &MemoryBuild| Index::parse(index_file(build)).unwrap().identity();
    let plain = identity(&build(Codec::None));
    assert_eq!(identity(&build(Codec::Zstd)), plain);
    assert_ne!(identity(build(Codec::None).add("mapsheet", Kind::RAW, vec![8; 1000], &[])), plain);
    assert_ne!(
        identity(build(Codec::None).add("mapsheet", Kind::RAW, vec![7; 1000], &["level"])),
        plain
    );
    assert_ne!(identity(build(Codec::None).remove("mapsheet")), plain);
}

#[test]
fn an_amended_index_has_the_bytes_of_one_that_is_written_whole() {
    use lodestone_formats::{
        FileHash,
        index::{self, KeptAssets, NewAsset},
        pack::{Location, PackInfo},
    };
    let names: Vec<_> = (0..40).map(|number| format!("{}", number * 37)).collect();
    let packs = [PackInfo { hash: FileHash::of(&[]), len: 1 << 20 }; 2];
    let relocate = &|_: &BlobHash, old: Location| Location { pack: 1 - old.pack, ..old };
    let rng = &mut fastrand::Rng::with_seed(1);
    let (mut assets, mut refused) = (Vec::<NewAsset<'_>>::new(), 0);
    for _ in 0..400 {
        let old = Index::parse(index::write(&assets, &packs, Codec::None).unwrap()).unwrap();
        let touched = rng.choose_multiple(&names, 3);
        let (gone, mut whole): (Vec<_>, Vec<_>) =
            assets.iter().cloned().partition(|old| touched.iter().any(|name| *name == old.name));
        whole.iter_mut().for_each(|kept| kept.location = relocate(&kept.hash, kept.location));
        let kept_len = whole.len();
        for name in &touched[..rng.usize(1..=3)] {
            let targets = rng.choose_multiple(&whole, 1).into_iter().filter(|_| rng.u8(..3) == 0);
            let targets: Vec<_> = targets.map(|target| target.id).collect();
            let how = [EdgeKind::Needed, EdgeKind::Streamed][rng.usize(..2)];
            whole.push(NewAsset {
                id: AssetId::of(name),
                name,
                kind: [Kind::RAW, Kind::MESH, Kind::SCENE][rng.usize(..3)],
                hash: BlobHash::of(&[rng.u8(..)]),
                len: 5,
                location: Location {
                    pack: 0,
                    offset: rng.u64(..99),
                    stored_len: 5,
                    codec: Codec::None,
                },
                edges: targets.into_iter().map(|target| (target, how)).collect(),
            });
        }
        let dropped: Vec<_> = gone.iter().map(|gone| old.position(gone.id).unwrap()).collect();
        let kept = KeptAssets { index: &old, dropped: &dropped, relocate };
        let amended = index::amend(Some(kept), &whole[kept_len..], &packs, Codec::None).ok();
        assert!(amended == index::write(&whole, &packs, Codec::None).ok());
        // Both refuse an edge to an asset that has gone.
        if amended.is_some() {
            assets = whole;
        } else {
            refused += 1;
        }
    }
    assert!((10..200).contains(&refused), "{refused}");
}

#[test]
fn no_damage_to_an_index_causes_a_panic() {
    let good = index_file(&build(Codec::Zstd));
    for len in 0..good.len() {
        assert!(Index::parse(good.slice(..len)).is_err());
    }
    let mut refused = 0;
    for (at, mask) in (0..good.len()).flat_map(|at| [1, 0x80, 0xff].map(|mask| (at, mask))) {
        let mut bytes = good.to_vec();
        bytes[at] ^= mask;
        let walk = Index::parse(bytes).and_then(|index| {
            index.find(AssetId::of("level"))?;
            index.entries().chain(index.with_prefix("maps/")).try_for_each(|entry| {
                let entry = entry?;
                assert!(entry.location.range().end <= index.pack(entry.location.pack).unwrap().len);
                entry.edges().try_for_each(|edge| index.get(edge.target).map(drop))
            })
        });
        refused += usize::from(walk.is_err());
    }
    assert!(refused > good.len() / 2);
}

#[test]
fn a_newer_format_is_refused_by_its_version() {
    let mut current = build(Codec::None).files().unwrap().remove(2).1.to_vec();
    current[8] += 1;
    let supported = file::FORMAT_VERSION;
    let error = FormatError::Version { found: supported + 1, supported };
    assert_eq!(file::read_current(&current), Err(error));
}

#[test]
fn a_range_of_a_zstd_blob_reads_only_its_frames() {
    let len = 3 * FRAME_LEN + 5;
    let blob: Bytes = (0..len).map(|at| (at * at / 1000) as u8).collect();
    let (codec, stored) = Codec::Zstd.encode(blob.clone());
    assert_eq!(codec, Codec::Zstd);
    // The table holds the end of each of the four frames, counted from its own end.
    let end = |frame: usize| u64::from_le_bytes(stored[8 * frame..][..8].try_into().unwrap());
    let start = |frame: usize| 32 + frame.checked_sub(1).map_or(0, end);
    let cases =
        [(0..len, 0..4), (9..99, 0..1), (FRAME_LEN - 1..FRAME_LEN + 1, 0..2), (len - 2..len, 3..4)];
    for (range, frames) in cases {
        let mut reads = Vec::new();
        let found = codec.decode(len, range.clone(), |range| {
            reads.push(range.clone());
            read(&stored, range)
        });
        assert!(found == read(&blob, range));
        assert_eq!(reads, [0..32, start(frames.start)..start(frames.end)]);
    }
}

#[test]
fn a_blob_that_does_not_shrink_is_stored_as_it_is() {
    let blob = Bytes::from_static(b"tiny");
    assert_eq!(Codec::Zstd.encode(blob.clone()), (Codec::None, blob));
}

#[test]
fn a_false_length_or_frame_table_is_an_error() {
    let (codec, stored) = Codec::Zstd.encode(vec![7; 1000].into());
    for len in [999, 1001, 1 << 40, u64::MAX] {
        assert!(codec.decode(len, 0..len, |range| read(&stored, range)).is_err());
    }
    for at in 0..8 {
        let mut damaged = stored.to_vec();
        damaged[at] ^= 0xff;
        let damaged = damaged.into();
        assert!(codec.decode(1000, 0..1000, |range| read(&damaged, range)).is_err());
    }
}

#[derive(Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Remark<const NUMBER: u8>(String);

impl<const NUMBER: u8> Section for Remark<NUMBER> {
    const TAG: [u8; 4] = [b'R', b'E', b'M', NUMBER];
}

fn table_with_remarks() -> Vec<u8> {
    let mut blob = BlobWriter::new();
    blob.add_section(&Remark::<1>("replaced".into())).unwrap();
    blob.add_section(&Remark::<2>("of an odd length.".into())).unwrap();
    blob.add_section(&Remark::<1>("kept".into())).unwrap();
    let rows = blob.push(&[2u32, 3, 5]);
    let title = "the first primes".into();
    blob.finish(&Table::<1> { title, rows }).unwrap()
}

#[test]
fn sections_come_with_the_head_and_leave_the_rest_alone() {
    let bytes = Bytes::from(table_with_remarks());
    let len = BlobHead::<Table<1>>::len_from_header(&bytes).unwrap();
    let head = BlobHead::<Table<1>>::parse(&bytes.slice(..len as usize)).unwrap();
    assert_eq!(head.section(), Ok(Some(Remark::<1>("kept".into()))));
    assert_eq!(head.section::<Remark<3>>(), Ok(None));

    let blob = Blob::<Table<1>>::parse(bytes).unwrap();
    assert_eq!(blob.descriptor().title, "the first primes");
    assert_eq!(blob.slice(blob.descriptor().rows), Ok(&[2u32, 3, 5][..]));
    let without = Blob::<Table<1>>::parse(table()).unwrap();
    assert_eq!(without.section::<Remark<1>>(), Ok(None));
}

#[test]
fn a_section_that_runs_past_the_descriptor_is_damage() {
    let mut bytes = table_with_remarks();
    // The blob's header, the magic, the count and the first tag come before the first length.
    bytes[16 + 8 + 4 + 4..][..4].fill(0xFF);
    let blob = Blob::<Table<1>>::parse(bytes).unwrap();
    assert!(blob.section::<Remark<1>>().is_err());
}
