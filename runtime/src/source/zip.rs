//! Finds stored files in a zip, from its central directory (PKWARE's APPNOTE, with zip64).
//!
//! Only offsets are wanted, which is too little to link a zip library into every game for.

use std::{fs::File, io, ops::Range};

use super::{check_range, disk::read_range};

const END: &[u8] = b"PK\x05\x06";
const END_LEN: usize = 22;
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
const ZIP64_LOCATOR_LEN: usize = 20;
const ZIP64_END_LEN: u64 = 56;
const ENTRY: &[u8] = b"PK\x01\x02";
const ENTRY_LEN: usize = 46;
const LOCAL: &[u8] = b"PK\x03\x04";
const LOCAL_LEN: u64 = 30;

/// One file of a zip.
#[derive(Debug)]
pub(super) struct Member {
    local_header: u64,
    len: u64,
    stored: bool,
}

impl Member {
    /// Where the content lies. The local header must be read for that: alignment padding is in it.
    pub fn range(&self, file: &File) -> io::Result<Range<u64>> {
        if !self.stored {
            return Err(io::Error::other(
                "it is compressed or encrypted in the zip; store it (`zip -0`, or `noCompress` in Gradle)",
            ));
        }
        let header = read(file, self.local_header, LOCAL_LEN)?;
        if !header.starts_with(LOCAL) {
            return Err(damaged());
        }
        let start = self.local_header + LOCAL_LEN + field(&header, 26, 2)? + field(&header, 28, 2)?;
        Ok(start..start.saturating_add(self.len))
    }
}

/// The members whose paths start with `prefix`, each under the rest of its path.
pub(super) fn members(file: &File, prefix: &str) -> io::Result<Vec<(String, Member)>> {
    let directory = read_directory(file)?;
    let mut rest = &directory[..];
    let mut members = Vec::new();
    while rest.starts_with(ENTRY) {
        let name_end = ENTRY_LEN + field(rest, 28, 2)? as usize;
        let extra_end = name_end + field(rest, 30, 2)? as usize;
        let end = extra_end + field(rest, 32, 2)? as usize;
        let (entry, after) = rest.split_at_checked(end).ok_or_else(damaged)?;
        rest = after;
        let name = String::from_utf8_lossy(&entry[ENTRY_LEN..name_end]);
        let Some(path) = name.strip_prefix(prefix) else {
            continue;
        };

        // A field that is all ones has its value in the zip64 extra field, in this order.
        let mut wide = zip64_extra(&entry[name_end..extra_end])?.chunks(8);
        let mut value = |offset| match field(entry, offset, 4)? {
            0xffff_ffff => field(wide.next().unwrap_or_default(), 0, 8),
            value => Ok(value),
        };
        let (len, _compressed_len, local_header) = (value(24)?, value(20)?, value(42)?);
        let encrypted = field(entry, 8, 2)? & 1 != 0;
        let stored = field(entry, 10, 2)? == 0 && !encrypted;
        let member = Member {
            local_header,
            len,
            stored,
        };
        members.push((path.to_owned(), member));
    }
    Ok(members)
}

fn read_directory(file: &File) -> io::Result<Vec<u8>> {
    // The end record is followed only by a comment of up to 64 KiB.
    let size = file.metadata()?.len();
    let tail_len = size.min((ZIP64_LOCATOR_LEN + END_LEN + 0xffff) as u64);
    let tail = read(file, size - tail_len, tail_len)?;
    let mut records = tail.windows(END_LEN);
    let end = records.rposition(|record| record.starts_with(END));
    let (before, end) = tail.split_at(end.ok_or_else(damaged)?);

    let locator = &before[before.len().saturating_sub(ZIP64_LOCATOR_LEN)..];
    if locator.starts_with(ZIP64_LOCATOR) {
        let end = read(file, field(locator, 8, 8)?, ZIP64_END_LEN)?;
        return read(file, field(&end, 48, 8)?, field(&end, 40, 8)?);
    }
    read(file, field(end, 16, 4)?, field(end, 12, 4)?)
}

fn zip64_extra(mut extra: &[u8]) -> io::Result<&[u8]> {
    while extra.len() >= 4 {
        let Some((block, rest)) = extra.split_at_checked(4 + field(extra, 2, 2)? as usize) else {
            break;
        };
        if field(block, 0, 2)? == 1 {
            return Ok(&block[4..]);
        }
        extra = rest;
    }
    Ok(&[])
}

fn read(file: &File, start: u64, len: u64) -> io::Result<Vec<u8>> {
    let range = start..start.saturating_add(len);
    check_range(&range, file.metadata()?.len()).map_err(|_| damaged())?;
    read_range(file, range)
}

/// The little-endian integer of `len` bytes at `offset`.
fn field(bytes: &[u8], offset: usize, len: usize) -> io::Result<u64> {
    let mut value = [0; 8];
    value[..len].copy_from_slice(bytes.get(offset..offset + len).ok_or_else(damaged)?);
    Ok(u64::from_le_bytes(value))
}

fn damaged() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "it is not a zip file, or is cut short or damaged",
    )
}
