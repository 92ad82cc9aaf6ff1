//! From a file of any font format to a plain OpenType file with one face. Its bytes say which format it
//! has, whatever its name.

use lodestone_engine::{Content, Error, Result};
use read_fonts::{CollectionRef, FontRef, model::name::Names, types::NameId};
use write_fonts::FontBuilder;

use crate::{MAX_LEN, Warn, check_len, invalid, validate::check_directory};

const WOFF_HEADER_LEN: usize = 44;
const WOFF_ENTRY_LEN: usize = 20;

/// About the bytes that `file` unpacks to.
pub(crate) fn expected_len(file: &[u8]) -> u64 {
    let declared = word_at(file, 16).filter(|_| file.starts_with(b"wOF")).unwrap_or(0);
    declared.min(MAX_LEN).max(file.len() as u64)
}

pub(crate) fn unpack(file: Content, face: Option<u32>, warn: Warn<'_>) -> Result<Content> {
    let damaged = |format: &str| invalid(format!("it is a damaged or incomplete {format} file"));
    let file: Content = match file.first_chunk() {
        Some(b"wOFF") => {
            check_len(woff_tables_len(&file))?;
            wuff::decompress_woff1(&file).map_err(|_| damaged("WOFF"))?.into()
        }
        Some(b"wOF2") => {
            check_len(word_at(&file, 16).unwrap_or(0))?;
            wuff::decompress_woff2(&file).map_err(|_| damaged("WOFF2"))?.into()
        }
        _ => file,
    };
    match file.first_chunk() {
        Some(b"ttcf") => face_of_collection(&file, face, warn),
        Some(b"\0\x01\0\0" | b"OTTO" | b"true") => match face {
            None | Some(0) => Ok(file),
            Some(face) => Err(no_such_face(face, "it is no collection")),
        },
        _ => Err(invalid("it is no TrueType, OpenType, WOFF or WOFF2 font")
            .help("convert it to one of those, or ship it as it is with `importer = \"raw\"`")),
    }
}

fn face_of_collection(file: &[u8], face: Option<u32>, warn: Warn<'_>) -> Result<Content> {
    let damaged = |_| invalid("it is a damaged or incomplete collection of fonts");
    let collection = CollectionRef::new(file).map_err(damaged)?;
    let faces = || {
        let named = (0..).zip(collection.iter().take(32)).map(|(index, font)| {
            format!("{index} is {}", font.ok().and_then(full_name).as_deref().unwrap_or("unnamed"))
        });
        named.collect::<Vec<_>>().join(", ")
    };
    match face {
        Some(face) if face >= collection.len() => return Err(no_such_face(face, &faces())),
        None if collection.len() > 1 => {
            let advice = "choose one with `font = { face = 0 }` in a rule";
            let message = format!("only its first font is cooked; {advice}: {}", faces());
            warn("font-collection", message);
        }
        _ => {}
    }
    let font = collection.get(face.unwrap_or(0)).map_err(damaged)?;
    check_directory(&font)?;
    // With their own checksums, which would otherwise be made to fit any damage.
    let mut builder = FontBuilder::new();
    for record in font.table_directory().table_records() {
        if let Some(table) = font.table_data(record.tag()) {
            builder.add_raw_with_checksum(record.tag(), table.as_bytes(), record.checksum());
        }
    }
    Ok(builder.build().into())
}

fn full_name(font: FontRef<'_>) -> Option<String> {
    let name = Names::from_sfnt(&font).get(NameId::FULL_NAME);
    let name = name.or_else(|| Names::from_sfnt(&font).get(NameId::FAMILY_NAME))?;
    Some(name.english_or_first()?.name().to_string())
}

fn no_such_face(face: u32, faces: &str) -> Error {
    Error::new("font-face", format!("it has no face {face}: {faces}"))
        .help("correct `font.face` in the rule; faces count from 0")
}

/// What a WOFF file's tables claim to unpack to, each of which is allocated on trust.
fn woff_tables_len(file: &[u8]) -> u64 {
    let count = word_at(file, 12).unwrap_or(0) as usize >> 16;
    let entries = (0..count).map(|table| WOFF_HEADER_LEN + table * WOFF_ENTRY_LEN);
    let len = |entry: usize| word_at(file, entry + 8).max(word_at(file, entry + 12));
    entries.map_while(len).sum()
}

fn word_at(file: &[u8], offset: usize) -> Option<u64> {
    Some(u32::from_be_bytes(*file.get(offset..)?.first_chunk()?).into())
}
