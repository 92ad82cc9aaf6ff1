//! The URL of a shared cache. It may hold credentials, so only a part of it is ever shown.

use std::{fmt, path::Path, str::FromStr};

use url::Url;

use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Location(pub Url);

impl FromStr for Location {
    type Err = Error;

    /// No error repeats `text`: in a URL that does not parse, any part may be the password.
    fn from_str(text: &str) -> Result<Self> {
        const FORMS: &str = "write file:///folder, http(s)://host/path or s3://bucket/prefix";
        const ESCAPE: &str = "in a user name or password, write / as %2F, # as %23 and ? as %3F; \
                              elsewhere write @ as %40";
        let invalid = |cause: &str, help: &str| {
            let message = format!("the address of the shared cache {cause}");
            Error::new("remote-cache-address", message).help(help)
        };
        let text = text.trim();
        let is_path = Path::new(text).is_absolute() || text.starts_with('.');
        let folder = is_path.then(|| Url::from_file_path(std::path::absolute(text).ok()?).ok());
        let folder = folder.flatten();
        let url = Url::parse(folder.as_ref().map_or(text, Url::as_str)).map_err(|error| {
            let help = if text.contains('@') { ESCAPE } else { FORMS };
            invalid(&format!("is not a URL ({error})"), help)
        })?;

        let tail = [Some(url.path()), url.query(), url.fragment()];
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        let is_bucket = |name: &str| !name.is_empty() && name.chars().all(is_plain);
        match url.scheme() {
            "file" if url.to_file_path().is_err() => Err(invalid(
                "names no folder",
                "a file URL has three slashes and a whole path, as in file:///mnt/cache",
            )),
            "http" | "https" | "s3" if tail.iter().flatten().any(|part| part.contains('@')) => {
                Err(invalid("has an @ after its host", ESCAPE))
            }
            "s3" if !url.host_str().is_some_and(is_bucket) || url.port().is_some() => Err(invalid(
                "names no bucket",
                "write s3://bucket/prefix, and give another server in AWS_ENDPOINT_URL",
            )),
            "file" | "http" | "https" | "s3" => Ok(Self(url)),
            _ => Err(invalid("is of no known kind", FORMS)),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.0;
        write!(f, "{}://{}", url.scheme(), url.host_str().unwrap_or(""))?;
        if let Some(port) = url.port() {
            write!(f, ":{port}")?;
        }
        f.write_str(url.path().trim_end_matches('/'))
    }
}
