//! What can go wrong with a shared cache, and what the user is told of it.
//!
//! A message holds nothing that the URL or the server said, for either may hold credentials.

use std::{error::Error as _, fmt, io, iter, time::Duration};

use object_store::client::{HttpError, HttpErrorKind};
use reqwest::StatusCode;

use super::RemoteCache;
use crate::Error;

/// What the cook was doing with the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Use,
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub(super) enum Fault {
    Status(StatusCode),
    NoBucket,
    /// With the bucket's region, if the server names it.
    WrongRegion(Option<String>),
    WrongClock,
    Redirected,
    WebPage,
    NotKept,
    Silent,
    /// With the time of a typical answer.
    Slow(Duration),
    /// The system's error, or why no client could be made.
    Other(String),
}

impl Fault {
    pub fn of(error: &object_store::Error) -> Self {
        let causes = || iter::successors(error.source(), |&cause| cause.source());
        if let Some(fault) = causes().find_map(|cause| cause.downcast_ref::<Self>()) {
            return fault.clone();
        }
        let mut http = causes().filter_map(|cause| cause.downcast_ref::<HttpError>());
        if http.any(|error| error.kind() == HttpErrorKind::Timeout) {
            return Self::Silent;
        }
        match (system_error(error), error) {
            (Some(cause), _) => Self::Other(cause.to_string()),
            (_, object_store::Error::NotFound { .. }) => Self::Status(StatusCode::NOT_FOUND),
            (_, object_store::Error::AlreadyExists { .. }) => Self::Status(StatusCode::CONFLICT),
            _ => Self::Other("it breaks off, or its answer is not that of an object store".into()),
        }
    }

    /// Whether the same request may well succeed a moment later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status(status) => {
                matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..)
            }
            Self::Silent | Self::Other(_) => true,
            _ => false,
        }
    }

    pub fn to_error(&self, action: Action, address: &RemoteCache) -> Error {
        let help = self.help(action, address.location.0.scheme());
        let action = match action {
            Action::Use => "use",
            Action::Read => "read from",
            Action::Write => "write to",
        };
        let message = match self {
            Self::Slow(_) => format!("the shared cache {address} is slow: {self}"),
            _ => format!("cannot {action} the shared cache {address}: {self}"),
        };
        Error::new(RemoteCache::DIAGNOSTIC_CODE, message).help(help)
    }

    fn help(&self, action: Action, scheme: &str) -> &'static str {
        let is_write = action == Action::Write;
        match (self, scheme) {
            (Self::Slow(_), _) => "use a cache that is nearer, or none",
            (_, "file") => "check the folder and its permissions",
            (Self::NoBucket, _) => "correct the bucket's name, or create it",
            (Self::WrongRegion(_), _) => "set AWS_REGION to the bucket's region",
            (Self::WrongClock, _) => "set the clock",
            (Self::Redirected | Self::WebPage | Self::NotKept, _) => {
                "if a login stands before the cache, give it credentials that need no browser; \
                 otherwise write the cache's own address, with https:// if it has moved there"
            }
            (Self::Status(status), _) => match status.as_u16() {
                413 => "raise the server's limit on the size of a request",
                401 | 403 | 405 | 501 if is_write => {
                    "check the credentials, or pass `--remote-read-only`"
                }
                404 | 409 => "check the path in the address, and that the server makes folders",
                400 | 401 | 403 if scheme == "s3" => {
                    "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the \
                     bucket; a cloud machine's own role needs `--remote-instance-credentials`"
                }
                401 | 403 => "check the password in the URL, or LODESTONE_CACHE_TOKEN",
                _ => "check the address and the server",
            },
            _ => "check the address and the server",
        }
    }
}

/// The operating system's error behind `error`.
pub(super) fn system_error(error: &object_store::Error) -> Option<&io::Error> {
    let causes = iter::successors(error.source(), |&cause| cause.source());
    causes.filter_map(|cause| cause.downcast_ref()).last()
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "it answers {status}"),
            Self::NoBucket => f.write_str("there is no such bucket"),
            Self::WrongRegion(Some(region)) => write!(f, "the bucket is in the region {region}"),
            Self::WrongRegion(None) => f.write_str("the bucket is in another region"),
            Self::WrongClock => f.write_str("this machine's clock is too far from the server's"),
            Self::Redirected => f.write_str("it redirects to another page, such as a login"),
            Self::WebPage => f.write_str("it answers with a web page, such as a login"),
            Self::NotKept => f.write_str("it answers with a web page, and stores nothing"),
            Self::Silent => f.write_str("it does not answer"),
            Self::Slow(time) => write!(
                f,
                "an answer takes {:.1} s, so what is quicker to cook was neither fetched nor stored",
                time.as_secs_f32()
            ),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Fault {}
