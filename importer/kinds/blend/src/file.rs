//! Reads just enough of a `.blend` to know which Blender saved it and which files it names.
//!
//! After its header, a file is a row of blocks, each a dump of one of Blender's structs. The block
//! `DNA1` describes those structs, so a field is found by its name in any version.

use std::{io::Read, ops::Range};

use lodestone_engine::{Error, Result};

use crate::settings::Version;

const MAX_LEN: u64 = 4 << 30;

/// How much is decompressed before more memory is asked for.
const STEP: u64 = 1 << 20;

pub(crate) struct BlendFile {
    /// Decompressed.
    pub bytes: Vec<u8>,
    pub saved_by: Version,
    /// Those of files that are not packed into it.
    pub paths: Vec<StoredPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PathKind {
    Library,
    Image,
    Font,
    /// An Alembic or USD file behind a modifier.
    Cache,
}

pub(crate) struct StoredPath {
    pub kind: PathKind,
    /// With forward slashes.
    pub text: String,
    /// The bytes of the file that hold it, and the zeros after it.
    pub field: Range<usize>,
}

impl StoredPath {
    /// The path from the file's own folder, unless it is absolute.
    pub fn relative(&self) -> Option<&str> {
        let is_absolute = self.text.starts_with('/') || self.text.as_bytes().get(1) == Some(&b':');
        self.text.strip_prefix("//").or((!is_absolute).then_some(&self.text))
    }
}

/// Counts the paths in a `.blend` that is not compressed.
pub fn count_paths(file: &[u8]) -> Result<usize> {
    Ok(BlendFile::parse(file.to_vec())?.paths.len())
}

impl BlendFile {
    /// `reserve` is told of the memory that is about to be taken.
    pub fn read(file: &[u8], reserve: impl Fn(u64) -> Result<()>) -> Result<Self> {
        let unreadable = |error| damaged(&format!("it cannot be decompressed ({error})"));
        let mut reader: Box<dyn Read> = match file {
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(file).map_err(unreadable)?),
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(file)),
            _ => Box::new(file),
        };
        let mut bytes = Vec::new();
        loop {
            reserve(STEP)?;
            let len = reader.by_ref().take(STEP).read_to_end(&mut bytes).map_err(unreadable)?;
            if (len as u64) < STEP || !bytes.starts_with(b"BLENDER") {
                return Self::parse(bytes);
            }
            if bytes.len() as u64 > MAX_LEN {
                let error = Error::new("too-large", "it holds over 4 GiB");
                return Err(error.help("unpack its images, or move parts into linked libraries"));
            }
        }
    }

    fn parse(bytes: Vec<u8>) -> Result<Self> {
        let (layout, saved_by, start) = header(&bytes)?;
        let cut_short = || damaged("it is cut short");
        let mut rest = Cursor { bytes: &bytes, at: start };
        let (mut blocks, mut dna) = (Vec::new(), None);
        loop {
            let block = rest.block(layout).ok_or_else(cut_short)?;
            match &block.code {
                b"ENDB" => break,
                b"DNA1" => dna = Dna::parse(&bytes[block.data], layout),
                b"LI\0\0" => blocks.push((PathKind::Library, block)),
                b"IM\0\0" => blocks.push((PathKind::Image, block)),
                b"VF\0\0" => blocks.push((PathKind::Font, block)),
                b"CF\0\0" => blocks.push((PathKind::Cache, block)),
                _ => {}
            }
        }
        let dna = dna.ok_or_else(|| damaged("it lacks a valid description of its data"))?;

        let mut paths = Vec::new();
        for (kind, block) in blocks {
            let field = |name: &str| {
                let Range { start, end } = dna.field(block.struct_index, name)?;
                (end <= block.data.len()).then(|| block.data.start + start..block.data.start + end)
            };
            // In files the path has kept its first name, beside a `filepath` of the running program.
            let path = field("name[").or_else(|| field("filepath["));
            let path = path.ok_or_else(|| damaged("a library or an image in it has no path"))?;
            let mut packed = ["*packedfile", "packedfiles"].into_iter().filter_map(field);
            let text = bytes[path.clone()].split(|&byte| byte == 0).next().unwrap_or_default();
            if !matches!(text, b"" | b"<builtin>")
                && !packed.any(|pointer| bytes[pointer].iter().any(|&byte| byte != 0))
            {
                // A path on a Windows share starts with two backslashes, and is not relative.
                let text = String::from_utf8_lossy(text);
                let text =
                    text.strip_prefix(r"\\").map_or(text.to_string(), |rest| format!("/{rest}"));
                let text = text.replace('\\', "/");
                paths.push(StoredPath { kind, text, field: path });
            }
        }
        Ok(Self { bytes, saved_by, paths })
    }
}

fn damaged(cause: &str) -> Error {
    Error::new("blend-invalid", cause).help("save it again in Blender, or restore its `.blend1`")
}

/// How the header of a block is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Pointers32,
    Pointers64,
    /// From Blender 5.0, with lengths of 64 bits.
    Large,
}

/// Also gives where the blocks start.
fn header(bytes: &[u8]) -> Result<(Layout, Version, usize)> {
    let Some(rest) = bytes.strip_prefix(b"BLENDER") else {
        return Err(damaged("it is not a .blend file"));
    };
    let (layout, digits, start) = match rest {
        [b'_', b'v', ..] => (Layout::Pointers32, rest.get(2..5), 12),
        [b'-', b'v', ..] => (Layout::Pointers64, rest.get(2..5), 12),
        [b'1', b'7', b'-', b'0', b'1', b'v', ..] => (Layout::Large, rest.get(6..10), 17),
        [b'_' | b'-', b'V', ..] => return Err(damaged("a big-endian machine saved it")),
        _ => (Layout::Large, None, 0),
    };
    let number = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse::<u32>().ok());
    let number = number.ok_or_else(|| {
        Error::new("blend-invalid", "its header is damaged, or of a later Blender than is known")
            .help("update the importer, or export the file as glTF")
    })?;
    Ok((layout, Version { major: number / 100, minor: number % 100, patch: None }, start))
}

struct Block {
    code: [u8; 4],
    struct_index: usize,
    data: Range<usize>,
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..len)?;
        self.at += len;
        Some(taken)
    }

    /// An unsigned integer of `len` bytes.
    fn number(&mut self, len: usize) -> Option<usize> {
        let bytes = self.take(len)?.iter().rev();
        bytes.fold(0u64, |number, &byte| number << 8 | u64::from(byte)).try_into().ok()
    }

    fn block(&mut self, layout: Layout) -> Option<Block> {
        let code: [u8; 4] = self.take(4)?.try_into().ok()?;
        if &code == b"ENDB" {
            return Some(Block { code, struct_index: 0, data: 0..0 });
        }
        // What is skipped is the block's old address, and its count of structs.
        let (struct_index, len);
        if layout == Layout::Large {
            (struct_index, _, len, _) =
                (self.number(4)?, self.take(8)?, self.number(8)?, self.take(8)?);
        } else {
            let pointer = if layout == Layout::Pointers32 { 4 } else { 8 };
            (len, _, struct_index, _) =
                (self.number(4)?, self.take(pointer)?, self.number(4)?, self.take(4)?);
        }
        self.take(len)?;
        Some(Block { code, struct_index, data: self.at - len..self.at })
    }

    /// Each part of the description starts with a tag, on a multiple of four.
    fn tag(&mut self, tag: &[u8; 4]) -> Option<()> {
        self.at = self.at.next_multiple_of(4);
        (self.take(4)? == tag).then_some(())
    }

    fn strings(&mut self, tag: &[u8; 4]) -> Option<Vec<&'a str>> {
        self.tag(tag)?;
        let count = self.number(4)?;
        let string = |_| {
            let len = self.bytes.get(self.at..)?.iter().position(|&byte| byte == 0)?;
            str::from_utf8(&self.take(len + 1)?[..len]).ok()
        };
        (0..count).map(string).collect()
    }
}

/// For each struct, those of its fields that have to do with a path, and their places in it.
struct Dna<'a>(Vec<Vec<(&'a str, Range<usize>)>>);

impl<'a> Dna<'a> {
    fn parse(bytes: &'a [u8], layout: Layout) -> Option<Self> {
        let mut rest = Cursor { bytes, at: 0 };
        rest.tag(b"SDNA")?;
        let (names, types) = (rest.strings(b"NAME")?, rest.strings(b"TYPE")?);
        rest.tag(b"TLEN")?;
        let sizes: Vec<usize> = types.iter().map(|_| rest.number(2)).collect::<Option<_>>()?;

        // A name is declared as in C: `*next`, `(*callback)()` or `matrix[4][4]`.
        let count_in = |name: &&str| {
            let mut bounds =
                name.split('[').skip(1).map(|bound| bound.trim_end_matches(']').parse());
            bounds.try_fold(1usize, |count, bound| count.checked_mul(bound.ok()?))
        };
        let counts: Vec<Option<usize>> = names.iter().map(count_in).collect();
        let pointer = if layout == Layout::Pointers32 { 4 } else { 8 };
        rest.tag(b"STRC")?;
        let count = rest.number(4)?;
        let one_struct = |_| {
            let (_, field_count) = (rest.take(2)?, rest.number(2)?);
            let (mut fields, mut start) = (Vec::new(), 0usize);
            for _ in 0..field_count {
                let (size, number) = (*sizes.get(rest.number(2)?)?, rest.number(2)?);
                let name = *names.get(number)?;
                let size = if name.starts_with(['*', '(']) { pointer } else { size };
                let end = start.checked_add(size.checked_mul(counts[number]?)?)?;
                let wanted = ["name[", "filepath[", "*packedfile", "packedfiles"];
                if fields.len() < 8 && wanted.iter().any(|start| name.starts_with(start)) {
                    fields.push((name, start..end));
                }
                start = end;
            }
            Some(fields)
        };
        (0..count).map(one_struct).collect::<Option<_>>().map(Self)
    }

    fn field(&self, struct_index: usize, name_start: &str) -> Option<Range<usize>> {
        let mut fields = self.0.get(struct_index)?.iter();
        fields.find(|(name, _)| name.starts_with(name_start)).map(|(_, place)| place.clone())
    }
}
