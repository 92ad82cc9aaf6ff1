//! A build whose files are stretches of one larger file.

use std::{collections::HashMap, fs::File, io, ops::Range, path::Path, sync::Arc};

use super::{
    Access, FileKind, Source, SourceFile, check_range,
    disk::{Mapped, Unmapped},
    zip,
};
use crate::{Error, Result};

/// A build inside another file: a zip or an Android APK, or a container of the game's own.
///
/// Files that start at a multiple of four bytes, as `zipalign` puts them, are used in place. Others
/// work too, at the cost of a copy.
#[derive(Debug)]
pub struct Embedded {
    file: Arc<File>,
    name: String,
    access: Access,
    places: HashMap<String, Place>,
}

#[derive(Debug)]
enum Place {
    Range(Range<u64>),
    Zipped(zip::Member),
}

impl Embedded {
    /// The build in `folder` of a zip file, such as `assets/mobile`; `""` is the zip's root.
    ///
    /// Its files must be stored, not deflated: use `zip -0`, or Gradle's `noCompress`.
    pub fn zip(path: impl AsRef<Path>, folder: &str) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        let prefix = match folder.trim_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        };
        let members = zip::members(&file, &prefix).map_err(|error| Error::io(&name, &error))?;
        let mut embedded = Self::new(file, format!("{name}!/{prefix}"), []);
        let members = members.into_iter();
        let places = members.map(|(path, member)| (path, Place::Zipped(member)));
        embedded.places.extend(places);
        Ok(embedded)
    }

    /// A build whose files lie at the given byte ranges of `file`. Errors put `name` before a path.
    pub fn new(
        file: File,
        name: impl Into<String>,
        files: impl IntoIterator<Item = (String, Range<u64>)>,
    ) -> Self {
        let files = files.into_iter();
        Self {
            file: Arc::new(file),
            name: name.into(),
            access: Access::default(),
            places: files
                .map(|(path, range)| (path, Place::Range(range)))
                .collect(),
        }
    }

    /// Chooses between mapping and plain reads.
    pub fn access(mut self, access: Access) -> Self {
        self.access = access;
        self
    }
}

impl Source for Embedded {
    fn open(&self, path: &str, kind: FileKind) -> io::Result<Box<dyn SourceFile>> {
        let range = match self.places.get(path).ok_or(io::ErrorKind::NotFound)? {
            Place::Range(range) => range.clone(),
            Place::Zipped(member) => member.range(&self.file)?,
        };
        check_range(&range, self.file.metadata()?.len())?;
        if self.access == Access::Map && kind != FileKind::Current {
            return Ok(Box::new(Mapped::new(&self.file, range)?));
        }
        let file = self.file.clone();
        Ok(Box::new(Unmapped { file, range }))
    }

    fn describe(&self, path: &str) -> String {
        format!("{}{path}", self.name)
    }
}
