//! A build that exists only in memory.

use std::{collections::HashMap, io, sync::Arc};

use lodestone_formats::{Bytes, MemoryBuild};

use super::{FileKind, Source, SourceFile};
use crate::{Result, sync::RwLock};

/// The files of a build in memory: for tests, downloads and `include_bytes!`. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemorySource {
    files: Arc<RwLock<HashMap<String, Bytes>>>,
}

impl MemorySource {
    /// A source with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces one file.
    pub fn insert(&self, path: impl Into<String>, bytes: impl Into<Bytes>) {
        self.files.write().insert(path.into(), bytes.into());
    }

    /// Makes `build` the live one, as a cook does. The files of earlier builds stay.
    pub fn publish(&self, build: &MemoryBuild) -> Result<()> {
        let files = build.files()?;
        self.files.write().extend(files);
        Ok(())
    }
}

impl Source for MemorySource {
    fn open(&self, path: &str, _kind: FileKind) -> io::Result<Box<dyn SourceFile>> {
        match self.files.read().get(path) {
            Some(bytes) => Ok(Box::new(bytes.clone())),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn describe(&self, path: &str) -> String {
        format!("memory:{path}")
    }
}
