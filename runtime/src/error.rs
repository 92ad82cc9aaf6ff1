//! Why an asset or a build could not be loaded.

use std::{
    fmt, io,
    sync::{Arc, OnceLock},
};

use lodestone_formats::{
    FormatError, Index,
    messages::nearest_name,
    read::{ReadCause, ReadError, Source},
};

/// The result of anything in the runtime that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`], for code that reacts to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No mounted build has the asset.
    NotFound,
    /// A file could not be opened or read.
    Io,
    /// A file or a blob is cut short, damaged or not what its loader expects.
    Invalid,
    /// A file or a blob has a format version that this library does not read.
    Version,
    /// A patch was made for another build than the one that it is laid over.
    WrongBase,
    /// The asset is not of the type that was asked for.
    WrongType,
    /// No loader is registered for the asset's kind.
    NoLoader,
    /// An asset that this one needs has failed; see [`Error::root_cause`].
    Dependency,
    /// Assets or objects would depend on each other in a circle.
    Cycle,
    /// The GPU device lacks a format, a limit or the memory.
    Device,
    /// The asset has not finished loading.
    NotReady,
    /// The source does not have the bytes yet. A load that meets this is tried again later.
    NotYet,
    /// The [`Assets`](crate::Assets) has been dropped.
    Closed,
}

/// A failure, with the asset and the file concerned. Cloning is cheap.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    asset: Option<Box<str>>,
    detail: Detail,
}

#[derive(Clone)]
enum Detail {
    Message(String),
    /// Finding the nearest name reads every name, so it waits until the error is printed.
    Unknown {
        indexes: Vec<Index>,
        nearest: OnceLock<Option<String>>,
    },
    Needs(Error),
}

impl Error {
    /// An error of any kind. A loader need not name its asset: that is added for it.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::with_detail(kind, None, Detail::Message(message.into()))
    }

    fn with_detail(kind: ErrorKind, asset: Option<&str>, detail: Detail) -> Self {
        Self(Arc::new(Inner { kind, asset: asset.map(Into::into), detail }))
    }

    /// An [`ErrorKind::Invalid`] error, for a loader that finds bad content.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The asset that failed, unless the failure is a whole build's.
    pub fn asset(&self) -> Option<&str> {
        self.0.asset.as_deref()
    }

    /// This error, then that of each failed dependency down to the first cause.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |error| match &error.0.detail {
            Detail::Needs(cause) => Some(cause),
            _ => None,
        })
    }

    /// The last error of [`Error::chain`].
    pub fn root_cause(&self) -> &Self {
        self.chain().last().unwrap_or(self)
    }

    pub(crate) fn unknown(name: &str, indexes: Vec<Index>) -> Self {
        let detail = Detail::Unknown { indexes, nearest: OnceLock::new() };
        Self::with_detail(ErrorKind::NotFound, Some(name), detail)
    }

    pub(crate) fn needs(name: &str, cause: Self) -> Self {
        Self::with_detail(ErrorKind::Dependency, Some(name), Detail::Needs(cause))
    }

    pub(crate) fn io(file: &str, error: &io::Error) -> Self {
        Self::new(io_kind(error), format!("cannot read {file}: {error}"))
    }

    /// The error for a file of the build in `source`.
    pub(crate) fn reading(source: &dyn Source, error: ReadError) -> Self {
        let file = source.describe(&error.path);
        match error.cause {
            ReadCause::NoBuild => Self::new(
                ErrorKind::Io,
                format!(
                    "{file} does not exist; run `importer cook`, and open one platform's folder, \
                     such as assets-built/desktop"
                ),
            ),
            ReadCause::Io(error) => Self::io(&file, &error),
            ReadCause::Format(error @ (FormatError::Damaged(_) | FormatError::Length { .. })) => {
                Self::invalid(format!(
                    "{file}: {error}; install it again, or mend a build of your own with \
                     `importer verify` and then `importer cook`"
                ))
            }
            ReadCause::Format(error) => Self::from(error).in_file(&file),
        }
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "its `Assets` has been dropped")
    }

    /// Names the asset, unless one is named already.
    pub(crate) fn of_asset(mut self, name: &str) -> Self {
        if self.0.asset.is_none() {
            Arc::make_mut(&mut self.0).asset = Some(name.into());
        }
        self
    }

    /// Names the file whose bytes are at fault.
    pub(crate) fn in_file(mut self, file: &str) -> Self {
        if matches!(self.0.kind, ErrorKind::Invalid | ErrorKind::Version)
            && let Detail::Message(message) = &mut Arc::make_mut(&mut self.0).detail
            && !message.contains(file)
        {
            *message = format!("{file}: {message}");
        }
        self
    }
}

fn io_kind(error: &io::Error) -> ErrorKind {
    if error.kind() == io::ErrorKind::WouldBlock { ErrorKind::NotYet } else { ErrorKind::Io }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(io_kind(&error), error.to_string())
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::Version { .. } => Self::new(ErrorKind::Version, error.to_string()),
            _ => Self::invalid(error.to_string()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Names kept at each end of a long chain.
        const SHOWN: usize = 8;
        let names: Vec<&str> = self.chain().filter_map(Self::asset).collect();
        let hidden = SHOWN..names.len().saturating_sub(SHOWN);
        for (depth, name) in names.iter().enumerate() {
            if depth == 0 {
                f.write_str(name)?;
            } else if depth == 1 {
                write!(f, " needs {name}")?;
            } else if !hidden.contains(&depth) {
                write!(f, ", which needs {name}")?;
            } else if depth == hidden.start {
                write!(f, ", … {} more …", hidden.len())?;
            }
        }
        if !names.is_empty() {
            f.write_str(": ")?;
        }
        let root = self.root_cause();
        match &root.0.detail {
            Detail::Message(message) => f.write_str(message),
            Detail::Unknown { indexes, nearest } => {
                f.write_str("no mounted build has this asset; ")?;
                let name = root.asset().unwrap_or_default();
                let entries = indexes.iter().flat_map(Index::entries).flatten();
                let names = entries.map(|entry| entry.name);
                match nearest.get_or_init(|| nearest_name(name, names).map(String::from)) {
                    Some(nearest) => write!(f, "did you mean `{nearest}`?"),
                    None => f.write_str("`importer list` shows what was cooked"),
                }
            }
            Detail::Needs(_) => Ok(()),
        }
    }
}

/// The same as `Display`, which is what a `main` that returns an error should print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// A chain is as long as the graph is deep, so it must not be dropped by recursion.
impl Drop for Inner {
    fn drop(&mut self) {
        let take =
            |inner: &mut Self| std::mem::replace(&mut inner.detail, Detail::Message(String::new()));
        let mut detail = take(self);
        while let Detail::Needs(cause) = detail
            && let Some(mut inner) = Arc::into_inner(cause.0)
        {
            detail = take(&mut inner);
        }
    }
}

/// The answer depends on a part of the world that is not loaded. Ask again after later updates, or
/// treat the place as solid so that nothing falls through it.
#[cfg(any(feature = "collision", feature = "voxel"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("that part of the world is not loaded")]
pub struct NotLoaded;
