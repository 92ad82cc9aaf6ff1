//! Sounds: sources, and the blobs that format 1 lacks.

use std::{fs, sync::Arc};

use lodestone_audio::{Decoder, ogg_checksum, standard_file};
use lodestone_importer::fuzzing::sound as cook;
use lodestone_runtime::{
    Bytes,
    formats::{
        Blob, BlobHead, FormatError,
        sound::{Packet, Seam, Sound},
    },
};

use crate::seeds::repository;

/// A sound's source file, with the checksums of any Ogg pages put right. What it cooks to must play.
pub fn sound(bytes: &[u8]) -> bool {
    let mut file = bytes.to_vec();
    let mut rest = &mut file[..];
    while let Some(len) = ogg_page_len(rest) {
        let (page, after) = rest.split_at_mut(len);
        let checksum = ogg_checksum(page);
        page[22..26].copy_from_slice(&checksum.to_le_bytes());
        rest = after;
    }
    cook(&file).map(|blob| read_blob(blob.into()).unwrap()).is_ok()
}

fn ogg_page_len(bytes: &[u8]) -> Option<usize> {
    let segments = bytes.get(27..27 + usize::from(*bytes.strip_prefix(b"OggS")?.get(22)?))?;
    let len = 27 + segments.iter().map(|&len| 1 + usize::from(len)).sum::<usize>();
    (len <= bytes.len()).then_some(len)
}

/// A file of each format.
pub(crate) fn sources() -> Vec<Vec<u8>> {
    let files = fs::read_dir(repository("importer/tests/cases/sounds")).unwrap();
    let mut sources: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    sources.sort();
    sources
}

/// A blob of each codec, with a seam.
pub(crate) fn blobs() -> [Vec<u8>; 4] {
    ["rf64.wav", "looped.ogg", "bare.mp3", "looped.opus"].map(|name| {
        let file = fs::read(repository("importer/tests/cases/sounds").join(name)).unwrap();
        let blob = Blob::<Sound>::parse(cook(&file).unwrap()).unwrap();
        let mut sound = blob.deserialize().unwrap();
        let samples = vec![7; sound.frames_around(0).len() * sound.channels as usize];
        sound.seams = vec![Seam { frame: 0, samples }];
        let mut page = blob.slice(sound.pages[0].span).unwrap();
        let packets = std::iter::from_fn(|| Packet::take(&mut page).ok());
        sound.to_blob(packets).unwrap()
    })
}

/// Plays the start of a sound and a piece from its middle, and writes its file.
pub(crate) fn read_blob(bytes: Bytes) -> Result<(), FormatError> {
    let blob = Blob::<Sound>::parse(bytes)?;
    let sound = Arc::new(Sound::from_head(&BlobHead::parse(blob.bytes())?)?);
    let mut decoder = Decoder::new(sound.clone())?;
    for start in [0, sound.frames / 2] {
        decoder.seek(start);
        for _ in 0..4 {
            let samples = decoder.read(u32::MAX, |span| blob.share(span))?;
            assert!(samples.iter().all(|sample| sample.is_finite()));
        }
    }
    standard_file(&blob).map(drop)
}
