//! Settings that are one number or several.

use serde::{Deserialize, Serialize};

/// A whole number, or a list of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "NumbersAsWritten")]
pub(crate) struct Numbers(pub Vec<u32>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a whole number from 0 on, or a list of those")]
enum NumbersAsWritten {
    One(u32),
    List(Vec<u32>),
}

impl From<NumbersAsWritten> for Numbers {
    fn from(written: NumbersAsWritten) -> Self {
        Self(match written {
            NumbersAsWritten::One(number) => vec![number],
            NumbersAsWritten::List(numbers) => numbers,
        })
    }
}

/// One number or `N`, each from `LEAST` to 16,384.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Numbers")]
pub(crate) struct OneOr<const N: usize, const LEAST: u32>(Vec<u32>);

/// A width and a height, or a number of columns and of rows.
pub(crate) type Extent = OneOr<2, 1>;

impl<const N: usize, const LEAST: u32> OneOr<N, LEAST> {
    /// The number, if just one was written.
    pub fn one(&self) -> Option<u32> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    /// One number stands for all.
    pub fn all(&self) -> [u32; N] {
        std::array::from_fn(|index| self.one().unwrap_or_else(|| self.0[index]))
    }
}

impl<const N: usize, const LEAST: u32> TryFrom<Numbers> for OneOr<N, LEAST> {
    type Error = String;

    fn try_from(Numbers(numbers): Numbers) -> Result<Self, String> {
        let range = LEAST..=lodestone_formats::texture::Texture::MAX_SIZE;
        if [1, N].contains(&numbers.len()) && numbers.iter().all(|number| range.contains(number)) {
            return Ok(Self(numbers));
        }
        Err(format!("give one number or a list of {N}, from {LEAST} to {}", range.end()))
    }
}
