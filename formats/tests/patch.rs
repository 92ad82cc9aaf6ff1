//! Patches: what they make, how small they are, and what damage does to them.

use std::collections::HashMap;

use lodestone_formats::{
    BlobHash, Bytes, EdgeKind, FormatError, Index, Kind, MemoryBuild,
    codec::Codec,
    file::pack_path,
    index::Entry,
    patch::{self, PREAMBLE_LEN, Patch},
};

/// An index, and the files by path.
#[derive(Clone)]
struct Build(Index, HashMap<String, Bytes>);

type Asset = (String, Kind, Bytes, Vec<(String, EdgeKind)>);

impl Build {
    fn of(build: &MemoryBuild) -> Self {
        let files = build.files().unwrap();
        Self(Index::parse(files[1].1.clone()).unwrap(), files.into_iter().collect())
    }

    fn stored(&self, entry: &Entry<'_>) -> Bytes {
        let pack = &self.1[&pack_path(self.0.pack(entry.location.pack).unwrap().hash)];
        let place = entry.location.range();
        pack.slice(place.start as usize..place.end as usize)
    }

    /// Everything in it, read without the help of hashes.
    fn assets(&self) -> Vec<Asset> {
        let assets = self.0.entries().map(Result::unwrap).map(|entry| {
            let (codec, stored) = (entry.location.codec, self.stored(&entry));
            let blob = codec.decode_from(entry.len, 0..entry.len, &stored).unwrap();
            assert_eq!(BlobHash::of(&blob), entry.hash);
            let edges = entry.edges();
            let edges = edges.map(|edge| (self.0.get(edge.target).unwrap().name.into(), edge.kind));
            (entry.name.into(), entry.kind, blob, edges.collect())
        });
        assets.collect()
    }

    fn patch_to(&self, new: &Self) -> Bytes {
        let mut file = vec![0; PREAMBLE_LEN];
        let stored = |entry: &Entry<'_>| Ok::<_, FormatError>(new.stored(entry));
        let preamble = patch::make(&self.0, &new.0, stored, |bytes| {
            file.extend(bytes);
            Ok(())
        });
        let preamble = preamble.unwrap();
        file[..PREAMBLE_LEN].copy_from_slice(&preamble);
        file.into()
    }

    fn patched(&self, file: &Bytes) -> Result<Self, FormatError> {
        let slice =
            |range: std::ops::Range<u64>| file.slice(range.start as usize..range.end as usize);
        let patch = Patch::read(file.len() as u64, |range| Ok::<_, FormatError>(slice(range)))?;
        let applied = patch.apply(&self.0)?;
        let packs = patch.packs().iter();
        let packs = packs.map(|(info, range)| (*info, slice(range.clone())));
        let mut files = self.1.clone();
        files.extend(packs.chain(applied.pack).map(|(info, bytes)| (pack_path(info.hash), bytes)));
        Ok(Self(Index::parse(applied.index)?, files))
    }
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Draws from few names and blobs, so that two builds share many in all sorts of ways.
fn random_build(rng: &mut fastrand::Rng) -> MemoryBuild {
    let stems = ["a", "a/b", "a/é", "a/è", "b/é", "c#1", "世界", "世间"];
    let names = stems.iter().flat_map(|stem| ["", ".png", "/x"].map(|end| format!("{stem}{end}")));
    let names: Vec<String> = names.filter(|_| rng.u8(..4) > 0).collect();
    let mut build = MemoryBuild::new();
    build.codec([Codec::None, Codec::Zstd][rng.usize(..2)]);
    for name in &names {
        let len = [0, 7, 1023, 1024, 1500][rng.usize(..5)];
        let blob = noise(rng.u64(..3), len).repeat(rng.usize(1..3));
        let kind = [Kind::RAW, Kind::new("other")][usize::from(rng.u8(..8) == 0)];
        let edges = names.iter().filter_map(|target| match rng.u8(..16) {
            0..3 => Some((target.as_str(), EdgeKind::Needed)),
            3 => Some((target.as_str(), EdgeKind::Streamed)),
            _ => None,
        });
        build.add_with_edges(name, kind, blob, edges.collect::<Vec<_>>());
    }
    build
}

#[test]
fn a_chain_of_patches_gives_each_build_in_turn() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut shipped = Build::of(&MemoryBuild::new());
    let mut installed = shipped.clone();
    for round in 0..300 {
        let next = match round % 50 {
            0 => Build::of(&MemoryBuild::new()),
            _ => Build::of(&random_build(&mut rng)),
        };
        // The patch is made from the clean build, and applied to one that is laid out otherwise.
        installed = installed.patched(&shipped.patch_to(&next)).unwrap();
        assert_eq!(installed.assets(), next.assets(), "round {round}");
        shipped = next;
    }
}

/// 100,000 assets with names that do not compress, and a world that streams half of them.
fn large_build(name_of: impl Fn(u64) -> Option<String>, blob_of: impl Fn(u64) -> Vec<u8>) -> Build {
    let assets: Vec<_> =
        (0..100_000).filter_map(|number| Some((number, name_of(number)?))).collect();
    let mut build = MemoryBuild::new();
    for (number, name) in &assets {
        build.add(name, Kind::RAW, blob_of(*number), &[]);
    }
    let chunks = assets.iter().filter(|(number, _)| number % 2 == 0);
    let chunks = chunks.map(|(_, name)| (name.as_str(), EdgeKind::Streamed));
    Build::of(build.add_with_edges("world", Kind::RAW, "", chunks))
}

#[test]
fn a_patch_to_100_000_assets_is_within_a_tenth_of_its_blobs_and_64_kib() {
    let in_folder = |folder: &str, number: u64| {
        let scrambled = fastrand::Rng::with_seed(number).u64(..);
        format!("{folder}/{:02}/{scrambled:x}.bin", number % 100)
    };
    let name = |number| Some(in_folder("art", number));
    let blob = |number| noise(number, 40);
    let old = large_build(name, blob);
    let check = |what: &str, new: Build, changed_bytes: usize| {
        let file = old.patch_to(&new);
        let most = changed_bytes * 11 / 10 + 64 * 1024;
        assert!(file.len() <= most, "{what}: {} > {most}", file.len());
        assert!(old.patched(&file).unwrap().assets() == new.assets(), "{what}");
    };

    let edited = |every: u64, len: usize| {
        large_build(name, move |number| match number % every {
            0 => noise(number + 1_000_000, len),
            _ => blob(number),
        })
    };
    check("one edit", edited(100_000, 40), 40);
    check("every blob, each tiny", edited(1, 16), 100_000 * 16);
    check("a tenth, each just too large for the head", edited(10, 1025), 10_000 * 1025);
    let thinned = large_build(|number| name(number).filter(|_| number % 7 != 0), blob);
    check("scattered removals", thinned, 0);
    let moved = large_build(|number| Some(in_folder("props/moved", number)), blob);
    check("a moved folder", moved, 0);
}

fn small_case() -> (Build, Build, Bytes) {
    let mut rng = fastrand::Rng::with_seed(7);
    let [old, new] = [(); 2].map(|()| Build::of(&random_build(&mut rng)));
    let file = old.patch_to(&new);
    (old, new, file)
}

#[test]
fn a_patch_refuses_another_base() {
    let (_, new, file) = small_case();
    assert!(new.patched(&file).is_err());
}

#[test]
fn every_truncation_and_every_changed_byte_outside_the_packs_is_refused() {
    let (old, _, file) = small_case();
    let head = u64::from_le_bytes(file[32..40].try_into().unwrap()) as usize;
    assert!(head > PREAMBLE_LEN);
    for at in (0..PREAMBLE_LEN).chain(head..file.len()) {
        assert!(old.patched(&file.slice(..at)).is_err(), "cut at {at}");
        let mut damaged = file.to_vec();
        damaged[at] ^= 0x10;
        assert!(old.patched(&damaged.into()).is_err(), "byte {at}");
    }
}

#[test]
fn a_damaged_head_with_a_right_hash_fails_or_makes_the_named_build() {
    let (old, new, file) = small_case();
    let head = u64::from_le_bytes(file[32..40].try_into().unwrap()) as usize;
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let mut forged = file.to_vec();
        for _ in 0..rng.usize(1..4) {
            forged[rng.usize(head..file.len())] = rng.u8(..);
        }
        let hash = BlobHash::of(&[&forged[..48], &forged[head..]].concat());
        forged[48..80].copy_from_slice(hash.as_bytes());
        if let Ok(made) = old.patched(&forged.into()) {
            assert_eq!(made.0.identity(), new.0.identity());
        }
    }
}
