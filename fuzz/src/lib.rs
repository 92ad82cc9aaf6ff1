//! Feeds bytes to each parser, and uses what it accepts as a game would.
//!
//! A target says whether the bytes were accepted, and must never panic. `scripts/fuzz` runs them
//! under libFuzzer, and this package's test on seeded damage.

#[path = "../../importer/tests/textures/made_up_aseprite.rs"]
#[allow(dead_code)]
mod aseprite_file;
mod bake;
#[path = "../../importer/tests/models/blend/made_up.rs"]
mod blend_file;
mod blobs;
mod font;
mod navmesh;
mod seeds;
mod sound;
mod streamed;

use std::sync::Arc;

use lodestone_runtime::{
    Archive, Bytes,
    editing::{Alterations, Editable, EditableMesh, EditableTexture},
    formats::{
        Blob, FileHash, FormatError, Index, changes::Changes, edits::Edits, file, patch::Patch,
        read::BuildReader, texture::Texture,
    },
    source::MemorySource,
};

pub use crate::{
    blobs::blob,
    font::font,
    seeds::{seeds, sow},
    sound::sound,
};

/// An index, over the packs of the stored builds.
pub fn index(bytes: &[u8]) -> bool {
    let source = MemorySource::new();
    for (path, pack) in &seeds::STORED.packs {
        source.insert(path, pack.clone());
    }
    set_index(&source, with_true_length(bytes));
    let Ok(archive) = Archive::open(source) else {
        return false;
    };
    let index = archive.index();
    index.with_prefix("flag").for_each(drop);
    for entry in index.entries().flatten() {
        let _ = archive.read(entry.name).map_err(|error| error.to_string());
        entry.edges().for_each(|edge| drop(index.get(edge.target)));
    }
    true
}

/// An index followed by its one pack. Each blob is read whole, and in parts.
pub fn pack(bytes: &[u8]) -> bool {
    let index_len = bytes.get(16..24).and_then(|word| word.try_into().ok()).map(u64::from_le_bytes);
    let Some((index, pack)) = index_len.and_then(|len| bytes.split_at_checked(len as usize)) else {
        return false;
    };
    let source = MemorySource::new();
    set_index(&source, index.to_vec());
    let Ok(reader) = BuildReader::open(Arc::new(source.clone())) else {
        return false;
    };
    source.insert(reader.pack_path(0), with_true_length(pack));
    let blobs = reader.index().entries().flatten().map(|entry| entry.blob());
    let reads = blobs.flat_map(|blob| {
        [blob.cheap_prefix(), blob.len / 2..blob.len, 0..blob.len]
            .map(|range| reader.read(blob, range))
    });
    reads.filter(Result::is_err).count() == 0
}

/// A patch, with the hash of its head put right, on the stored builds.
pub fn patch(bytes: &[u8]) -> bool {
    let mut bytes = with_true_length(bytes);
    if let Some(start) = bytes.get(32..40).and_then(|word| word.try_into().ok())
        && let Some(head) = bytes.get((u64::from_le_bytes(start) as usize).max(80)..)
    {
        let mut hasher = blake3::Hasher::new();
        let hash = hasher.update(&bytes[..48]).update(head).finalize();
        bytes[48..80].copy_from_slice(hash.as_bytes());
    }
    let bytes = Bytes::from(bytes);
    let patch = Patch::read::<FormatError>(bytes.len() as u64, |range| {
        Ok(bytes.slice(range.start as usize..range.end as usize))
    });
    let applies = |patch: &Patch, base: &Index| patch.apply(base).is_ok();
    patch.is_ok_and(|patch| seeds::STORED.indexes.iter().any(|index| applies(&patch, index)))
}

/// Saved edits, with their hash put right. What is accepted must survive another save.
pub fn edits(bytes: &[u8]) -> bool {
    let Ok(edits) = Edits::from_bytes(&with_true_hash(bytes)) else {
        return false;
    };
    let saved = edits.to_bytes();
    assert_eq!(Edits::from_bytes(&saved).unwrap().to_bytes(), saved);
    true
}

/// The same for the saved changes of a scene.
pub fn changes(bytes: &[u8]) -> bool {
    let Ok(changes) = Changes::from_bytes(&with_true_hash(bytes)) else {
        return false;
    };
    assert_eq!(Changes::from_bytes(&changes.to_bytes()), Ok(changes));
    true
}

/// The same for saved alterations. Whatever can be opened for editing must not panic when it is stored.
pub fn alterations(bytes: &[u8]) -> bool {
    let Ok(alterations) = Alterations::from_bytes(&with_true_hash(bytes)) else {
        return false;
    };
    assert_eq!(Alterations::from_bytes(&alterations.to_bytes()).as_ref(), Ok(&alterations));
    alterations.iter().all(|(_, _, blob)| {
        // The runtime catches the panics of its ASTC decoder, which libFuzzer would take for faults.
        let cooked = Blob::parse(blob.clone()).and_then(|blob| Texture::from_blob(&blob));
        if cooked.is_ok_and(|texture| texture.format.family() == "astc") {
            return false;
        }
        let texture = EditableTexture::from_blob(blob.clone()).and_then(|one| one.to_blob());
        texture.or_else(|_| EditableMesh::from_blob(blob.clone())?.to_blob()).is_ok()
    })
}

/// A MagicaVoxel file.
pub fn vox(bytes: &[u8]) -> bool {
    lodestone_importer::fuzzing::vox(bytes).is_ok()
}

/// A GIF, an Aseprite file or a Photoshop file.
pub fn drawing(bytes: &[u8]) -> bool {
    lodestone_importer::fuzzing::drawing(bytes).is_ok()
}

/// The paths in a `.blend`.
pub fn blend(bytes: &[u8]) -> bool {
    lodestone_importer::fuzzing::blend(bytes).is_ok()
}

/// The accessors of a glTF or GLB file.
pub fn accessors(bytes: &[u8]) -> bool {
    lodestone_importer::fuzzing::accessors(bytes).is_ok_and(|valid| valid > 0)
}

fn set_index(source: &MemorySource, index: Vec<u8>) {
    let name = FileHash::from_bytes([0; 16]);
    source.insert(file::CURRENT, file::write_current(name));
    source.insert(file::index_path(name), index);
}

/// A saved file that has its length and ends in its hash.
fn with_true_hash(file: &[u8]) -> Vec<u8> {
    let mut bytes = with_true_length(file);
    if let Some((body, hash)) = bytes.split_last_chunk_mut::<16>() {
        hash.copy_from_slice(&blake3::hash(body).as_bytes()[..16]);
    }
    bytes
}

/// A file whose header has its length, so that a fuzzer gets past that check.
fn with_true_length(file: &[u8]) -> Vec<u8> {
    let mut bytes = file.to_vec();
    if let Some(length) = bytes.get_mut(16..24) {
        length.copy_from_slice(&(file.len() as u64).to_le_bytes());
    }
    bytes
}
