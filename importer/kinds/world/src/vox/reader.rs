//! The numbers, strings, dictionaries and chunks of a `.vox`, with every length checked.

use std::str::FromStr;

use lodestone_engine::Result;

use super::damaged;

pub(super) struct ChunkReader<'a> {
    /// What is being read, for messages.
    what: String,
    rest: &'a [u8],
}

/// Keys and values, all text.
pub(super) struct Dictionary<'a>(Vec<[&'a [u8]; 2]>);

impl<'a> ChunkReader<'a> {
    pub fn new(what: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self { what: what.into(), rest: bytes }
    }

    pub fn len(&self) -> usize {
        self.rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| damaged(format!("{} is cut short", self.what)))
    }

    pub fn int(&mut self) -> Result<i32> {
        Ok(bytemuck::pod_read_unaligned(self.take(4)?))
    }

    pub fn float(&mut self) -> Result<f32> {
        Ok(f32::from_bits(self.int()? as u32))
    }

    /// A count of items that take at least `least` bytes each, and so must fit in what is left.
    pub fn count(&mut self, least: usize) -> Result<usize> {
        let count = self.int()? as u32 as usize;
        if count <= self.rest.len() / least {
            Ok(count)
        } else {
            Err(damaged(format!("{} is cut short", self.what)))
        }
    }

    pub fn dictionary(&mut self) -> Result<Dictionary<'a>> {
        let count = self.count(8)?;
        let mut string = || self.count(1).and_then(|len| self.take(len));
        let pairs = (0..count).map(|_| Ok([string()?, string()?]));
        pairs.collect::<Result<_>>().map(Dictionary)
    }

    /// A chunk's id, its content and its children.
    pub fn chunk(&mut self) -> Result<(String, Self, Self)> {
        let id = self.take(4)?.escape_ascii().to_string();
        let (content, children) = (self.int()? as u32 as usize, self.int()? as u32 as usize);
        let mut part = |len| match self.rest.split_off(..len) {
            Some(bytes) => Ok(Self::new(format!("its {id} chunk"), bytes)),
            None => Err(damaged(format!("its {id} chunk runs past the end"))),
        };
        let (content, children) = (part(content)?, part(children)?);
        Ok((id, content, children))
    }
}

impl Dictionary<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        let [_, value] = self.0.iter().find(|[k, _]| *k == key.as_bytes())?;
        str::from_utf8(value).ok()
    }

    /// The value of `key`, if there is one. It is an error if that is not a `T`.
    pub fn get<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        // Exporters that follow the system's locale write a decimal comma.
        let parse = |text: &str| text.trim().replace(',', ".").parse();
        let invalid = |text: &str| damaged(format!("{key} has the value {text:?}"));
        self.text(key).map(|text| parse(text).map_err(|_| invalid(text))).transpose()
    }

    pub fn is_hidden(&self) -> bool {
        self.text("_hidden") == Some("1")
    }
}
