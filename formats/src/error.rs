//! Why bytes could not be read.

/// What is wrong with a file or a blob. The caller knows its name and adds it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The bytes do not start with the expected magic.
    #[error("it is not a Lodestone {expected} file")]
    Magic {
        /// The kind of file that was expected.
        expected: &'static str,
    },
    /// The bytes were written in a version that this library does not read.
    #[error(
        "it has format version {found} and this program reads version {supported}; \
         use the release that wrote it, or a later one"
    )]
    Version {
        /// The version in the bytes.
        found: u32,
        /// The version that this library reads.
        supported: u32,
    },
    /// There are more or fewer bytes than the header says.
    #[error(
        "it is {found} bytes long where {expected} were expected; it was cut short or overwritten"
    )]
    Length {
        /// The length that was recorded.
        expected: u64,
        /// The real length.
        found: u64,
    },
    /// The content contradicts itself.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// The content does not fit the format's offsets.
    #[error("it is too large to store: {0}")]
    TooLarge(String),
}

impl FormatError {
    /// A [`FormatError::Damaged`] that says what was found.
    pub fn damaged(what: impl Into<String>) -> Self {
        Self::Damaged(what.into())
    }
}

/// Fails with [`FormatError::Damaged`] unless `holds`.
pub(crate) fn ensure(holds: bool, otherwise: &str) -> Result<(), FormatError> {
    if holds { Ok(()) } else { Err(FormatError::damaged(otherwise)) }
}

/// [`ensure`] for the parts of one thing, such as "a chunk".
pub(crate) fn ensure_of(whole: &str) -> impl Fn(bool, &str) -> Result<(), FormatError> {
    move |holds, otherwise| {
        if holds { Ok(()) } else { Err(FormatError::damaged(format!("{whole}'s {otherwise}"))) }
    }
}
