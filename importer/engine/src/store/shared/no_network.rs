//! Takes the place of `location` and `network` without the feature `shared-cache`. No address parses then, so no
//! cook has a shared cache.

use std::{fmt, str::FromStr, sync::Arc};

use super::{Client, RemoteCache, pace::Pace, transport::Transport};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) enum Location {}

impl FromStr for Location {
    type Err = Error;

    fn from_str(_: &str) -> Result<Self> {
        let message = "this importer was built without the feature `shared-cache`";
        Err(Error::new("remote-cache-address", message).help("build it with its default features"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

pub(super) fn connect(cache: &RemoteCache, _: Client, _: Arc<Pace>) -> Box<dyn Transport> {
    match cache.location {}
}
