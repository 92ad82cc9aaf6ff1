//! `manifest.json`: tells other engines where each asset is, and the next cook which files are its own.

use std::{collections::BTreeMap, io, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::paths;
use crate::{
    Error, Result,
    files::{disk, text},
};

/// One asset of a manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedFile {
    /// Its path from the manifest's folder, with forward slashes.
    pub file: String,
    /// What it is.
    pub kind: String,
    /// The file's blake3 hash, in hexadecimal.
    pub hash: String,
    /// The file's length.
    pub bytes: u64,
    /// The assets whose files it refers to, sorted.
    pub dependencies: Vec<String>,
    /// What its writer says of it that the file cannot hold.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
}

pub(super) type Listing = BTreeMap<String, ListedFile>;

/// What a folder has under the manifest's name.
pub(super) enum Found {
    Nothing,
    Manifest(Listing),
    /// It cannot be read, and may have been a manifest.
    Damaged(String),
    /// Another program's file, such as a web app's manifest.
    Foreign,
}

#[derive(Deserialize)]
struct Document {
    generator: String,
    assets: Listing,
}

/// What is at the manifest's path, and its bytes.
pub(super) fn read(folder: &Path) -> Result<(Found, Vec<u8>)> {
    let path = folder.join(disk::MANIFEST);
    let bytes = match disk::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok((Found::Nothing, Vec::new()));
        }
        bytes => bytes.map_err(|error| Error::io("read", &path, &error))?,
    };
    Ok((parse(&bytes), bytes))
}

fn parse(bytes: &[u8]) -> Found {
    let text = match text::decode(bytes) {
        Ok(text) => text,
        Err(error) => return Found::Damaged(error.message().into()),
    };
    let error = match serde_json::from_str::<Document>(&text) {
        Ok(document) if document.generator != disk::GENERATOR => return Found::Foreign,
        Ok(Document { assets, .. }) => {
            return match assets.values().find(|listed| !paths::is_inside(&listed.file)) {
                Some(listed) => Found::Damaged(format!("`{}` is no path in it", listed.file)),
                None => Found::Manifest(assets),
            };
        }
        Err(error) => error,
    };
    match serde_json::from_str::<Value>(&text) {
        Ok(other) if other["generator"] != disk::GENERATOR => Found::Foreign,
        _ => Found::Damaged(error.to_string()),
    }
}

/// The manifest of `assets`, which are sorted. Each has a line, so that versions compare well.
pub(super) fn write<'a>(assets: impl Iterator<Item = (&'a str, ListedFile)>) -> Vec<u8> {
    let mut bytes = format!("{{\"generator\":\"{}\",\"assets\":{{", disk::GENERATOR).into_bytes();
    for (number, (name, listed)) in assets.enumerate() {
        bytes.extend(if number == 0 { &b"\n"[..] } else { b",\n" });
        serde_json::to_writer(&mut bytes, name).expect("a string serializes");
        bytes.push(b':');
        serde_json::to_writer(&mut bytes, &listed).expect("the engine's types serialize");
    }
    bytes.extend(b"\n}}\n");
    bytes
}
