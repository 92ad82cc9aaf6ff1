//! Where a shared cache is, and what may be done there.

use std::{fmt, str::FromStr};

use super::Location;
use crate::{Error, Result};

/// A cache that machines share: a folder, an HTTP server or an S3 bucket.
///
/// It prints without the user name, password and query of its URL.
///
/// ```
/// use lodestone_engine::RemoteCache;
///
/// let cache: RemoteCache = "https://ci:secret@cache.example/game".parse()?;
/// assert_eq!(cache.read_only(true).to_string(), "https://cache.example/game");
/// # Ok::<(), lodestone_engine::Error>(())
/// ```
#[derive(Clone)]
pub struct RemoteCache {
    pub(super) location: Location,
    pub(super) is_read_only: bool,
    pub(super) may_ask_cloud: bool,
}

impl RemoteCache {
    /// The code of the one diagnostic that a shared cache can cause.
    pub const DIAGNOSTIC_CODE: &str = "remote-cache";

    /// Whether results are only fetched, and never stored.
    #[must_use]
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.is_read_only = read_only;
        self
    }

    /// Whether S3 credentials may be asked of the cloud's instance or container metadata service,
    /// when the environment has no others.
    #[must_use]
    pub fn instance_credentials(mut self, allowed: bool) -> Self {
        self.may_ask_cloud = allowed;
        self
    }
}

impl FromStr for RemoteCache {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { location: text.parse()?, is_read_only: false, may_ask_cloud: false })
    }
}

impl fmt::Display for RemoteCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}

impl fmt::Debug for RemoteCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RemoteCache({self})")
    }
}
