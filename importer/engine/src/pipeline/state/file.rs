//! The file that holds the state: a magic, the place of the head, and then sections.
//!
//! A cook appends the sections that it has changed and a new head, and only then points the start of
//! the file at that head. So a kill leaves the old state or the new one. Nothing is synced, because each
//! section is checked against its hash when it is read.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use bytemuck::{Pod, Zeroable};
use lodestone_formats::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Result,
    files::{
        Digest,
        disk::{self, Durability},
    },
    messages::IoContext,
    store::record,
};

const MAGIC: [u8; 8] = [b'L', b'O', b'D', b'E', b'-', b'S', 8, record::VERSION as u8];
const PREAMBLE_LEN: usize = MAGIC.len() + size_of::<Section>();

#[derive(Clone, Copy, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(super) struct Section {
    offset: u64,
    pub len: u64,
    hash: Digest,
}

/// A section's bytes and their hash.
pub(super) struct Encoded(Bytes, Digest);

impl Encoded {
    pub fn new(bytes: Vec<u8>) -> Self {
        let hash = Digest::of(&bytes);
        Self(bytes.into(), hash)
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::new(postcard::to_stdvec(value).expect("the engine's types serialize"))
    }
}

pub(super) struct StateFile {
    path: PathBuf,
    /// `None` if there is none yet, or its head cannot be read.
    file: Option<File>,
    /// Where the file ends, and `added` starts.
    end: u64,
    /// The sections that are not written yet, with their offsets.
    added: Vec<(u64, Bytes)>,
}

impl StateFile {
    /// The file at `path` with its head, or else an empty one.
    pub fn open<H: DeserializeOwned>(path: &Path) -> (Self, Option<H>) {
        let open = || {
            let file = disk::open(path).ok()?;
            let preamble = disk::read_at(&file, 0, PREAMBLE_LEN).ok()?;
            let head = bytemuck::pod_read_unaligned(preamble.strip_prefix(&MAGIC)?);
            let end = file.metadata().ok()?.len();
            let opened = Self { file: Some(file), end, ..Self::empty(path) };
            let head = opened.decode(head)?;
            Some((opened, Some(head)))
        };
        open().unwrap_or_else(|| (Self::empty(path), None))
    }

    /// A file that is to take the place of this one.
    pub fn successor(&self) -> Self {
        Self::empty(&self.path)
    }

    pub fn exists(&self) -> bool {
        self.file.is_some()
    }

    /// Its length with the sections that have been added.
    pub fn len(&self) -> u64 {
        self.added.last().map_or(self.end, |(offset, bytes)| offset + bytes.len() as u64)
    }

    /// `None` if the section is damaged.
    pub fn read(&self, section: Section) -> Option<Bytes> {
        self.read_unchecked(section).filter(|bytes| Digest::of(bytes) == section.hash)
    }

    pub fn decode<T: DeserializeOwned>(&self, section: Section) -> Option<T> {
        postcard::from_bytes(&self.read(section)?).ok()
    }

    pub fn add(&mut self, Encoded(bytes, hash): Encoded) -> Section {
        let section = Section { offset: self.len(), len: bytes.len() as u64, hash };
        // Sections are found by their offsets, which an empty one would share with the next.
        self.added.extend((section.len > 0).then_some((section.offset, bytes)));
        section
    }

    /// Adds a section of another file. One that is damaged stays so, to be found when it is read.
    pub fn copy(&mut self, from: &Self, section: &mut Section) {
        *section =
            self.add(Encoded(from.read_unchecked(*section).unwrap_or_default(), section.hash));
    }

    /// Writes what was added, with `head` as the new head.
    pub fn save(mut self, head: &impl Serialize) -> Result<()> {
        let head = self.add(Encoded::of(head));
        let preamble = [&MAGIC, bytemuck::bytes_of(&head)].concat();
        let sections = self.added.iter().map(|(_, bytes)| &bytes[..]);
        if self.file.is_none() {
            let parts: Vec<_> = [&preamble[..]].into_iter().chain(sections).collect();
            return disk::replace(&self.path, &parts, Durability::Disposable);
        }
        let file = disk::open_for_update(&self.path)?;
        let appended = disk::write_at(&file, self.end, &sections.collect::<Vec<_>>().concat());
        // On a full disk this gives the space back.
        let appended = appended.inspect_err(|_| drop(file.set_len(self.end)));
        appended.and_then(|()| disk::write_at(&file, 0, &preamble)).or_cannot("write", &self.path)
    }

    fn empty(path: &Path) -> Self {
        Self { path: path.into(), file: None, end: PREAMBLE_LEN as u64, added: Vec::new() }
    }

    fn read_unchecked(&self, section: Section) -> Option<Bytes> {
        if section.offset.checked_add(section.len)? <= self.end {
            let bytes = disk::read_at(self.file.as_ref()?, section.offset, section.len as usize);
            return bytes.ok().map(Bytes::from);
        }
        let found = self.added.binary_search_by_key(&section.offset, |&(offset, _)| offset);
        Some(self.added[found.ok()?].1.clone())
    }
}
