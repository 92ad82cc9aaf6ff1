//! A build whose files are ranges of one larger file.

use std::{collections::HashMap, fs::File, io, ops::Range, path::Path, sync::Arc};

use lodestone_formats::read::{
    check_range,
    disk::{Mapped, Unmapped},
};
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};

use super::{Access, FileKind, Source, SourceFile};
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
    members: HashMap<String, Member>,
}

/// Where one file of the build lies.
#[derive(Debug)]
enum Member {
    Range(Range<u64>),
    /// Its range follows from its local header, which is read only when the file is opened.
    Stored(Arc<ZipArchive<FileReader>>, ZipArchiveEntryWayfinder),
    CompressedOrEncrypted,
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
        let members =
            zip_members(&file, &prefix).map_err(|error| Error::io(&name, &bad_zip(error)))?;
        let mut embedded = Self::new(file, format!("{name}!/{prefix}"), []);
        embedded.members = members;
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
            members: files.map(|(path, range)| (path, Member::Range(range))).collect(),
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
        let range = match self.members.get(path).ok_or(io::ErrorKind::NotFound)? {
            Member::Range(range) => range.clone(),
            Member::Stored(zip, entry) => {
                let (start, end) = zip.get_entry(*entry).map_err(bad_zip)?.compressed_data_range();
                start..end
            }
            Member::CompressedOrEncrypted => {
                return Err(io::Error::other(
                    "it is compressed or encrypted in the zip; \
                     store it (`zip -0`, or `noCompress` in Gradle)",
                ));
            }
        };
        check_range(&range, self.file.metadata()?.len())?;
        if self.access == Access::Map && kind != FileKind::Current {
            return Ok(Box::new(Mapped::new(&self.file, range)?));
        }
        Ok(Box::new(Unmapped { file: self.file.clone(), range }))
    }

    fn describe(&self, path: &str) -> String {
        format!("{}{path}", self.name)
    }
}

/// The files of a zip whose paths start with `prefix`, each under the rest of its path.
fn zip_members(file: &File, prefix: &str) -> Result<HashMap<String, Member>, rawzip::Error> {
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let zip = Arc::new(ZipArchive::from_file(file.try_clone()?, &mut buffer)?);
    let mut entries = zip.entries(&mut buffer);
    let mut members = HashMap::new();
    while let Some(entry) = entries.next_entry()? {
        let name = String::from_utf8_lossy(entry.file_path().as_bytes());
        let Some(path) = name.strip_prefix(prefix) else {
            continue;
        };
        let is_stored = entry.compression_method() == CompressionMethod::STORE;
        let member = if is_stored && !entry.flags().is_encrypted() {
            Member::Stored(zip.clone(), entry.wayfinder())
        } else {
            Member::CompressedOrEncrypted
        };
        members.insert(path.to_owned(), member);
    }
    Ok(members)
}

fn bad_zip(error: rawzip::Error) -> io::Error {
    let message = format!("it is not a zip file, or is cut short or damaged ({error})");
    io::Error::new(io::ErrorKind::InvalidData, message)
}
