//! Tagged additions to a blob, for what a descriptor cannot gain without a new version.
//!
//! Sections lie before the descriptor and count towards its length. rkyv finds its root at the end and
//! follows relative offsets, so a reader that knows nothing of sections never looks at them. They are
//! part of the blob's head, so an asset that streams its payload has them without another read.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 0..8 | [`MAGIC`] |
//! | 8..12 | the number of sections |
//! | for each | its tag (4), its length (4), its rkyv bytes, and zeros up to a multiple of 4 |

use rkyv::{
    Archive, Deserialize, Serialize,
    api::high::{HighDeserializer, HighSerializer, HighValidator},
    bytecheck::CheckBytes,
    rancor,
    ser::allocator::ArenaHandle,
    util::AlignedVec,
};

use crate::{FormatError, cursor::Cursor};

/// Marks a blob that has sections. No descriptor starts with these bytes: they are not UTF-8, and
/// as numbers they are a NaN and then a huge count.
const MAGIC: &[u8; 8] = b"\xFF\xFF\xFF\xFFSECT";

/// Optional data in a blob of any kind. A reader skips the sections that it does not ask for, and the
/// absence of one must mean what blobs meant before it existed.
///
/// Keep a section small, and put bulk data in the payload behind a [`Span`](crate::Span). As in a
/// descriptor, no field may be wider than 32 bits.
///
/// ```
/// use lodestone_formats::{Blob, BlobWriter, Section, material::Material, rkyv};
///
/// #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
/// #[rkyv(crate = lodestone_formats::rkyv)]
/// struct Footsteps(String);
///
/// impl Section for Footsteps {
///     const TAG: [u8; 4] = *b"STEP";
/// }
///
/// let mut writer = BlobWriter::new();
/// writer.add_section(&Footsteps("gravel".into()))?;
/// let blob = Blob::<Material>::parse(writer.finish(&Material::default())?)?;
/// assert_eq!(blob.section::<Footsteps>()?.unwrap().0, "gravel");
/// # Ok::<(), lodestone_formats::FormatError>(())
/// ```
pub trait Section:
    Archive<
        Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
                      + Deserialize<Self, HighDeserializer<rancor::Error>>,
    > + for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Error>>
    + Sized
{
    /// Tells it from the blob's other sections. A changed layout needs a new tag. Lodestone's own tags
    /// are in lower case, which leaves capitals to games.
    const TAG: [u8; 4];
}

/// The sections of a blob that is being written, in the order in which they were added.
#[derive(Debug, Default)]
pub(crate) struct SectionWriter(Vec<([u8; 4], AlignedVec)>);

impl SectionWriter {
    pub fn add<S: Section>(&mut self, section: &S) -> Result<(), FormatError> {
        let bytes = rkyv::to_bytes::<rancor::Error>(section)
            .map_err(|error| FormatError::TooLarge(error.to_string()))?;
        self.0.retain(|(tag, _)| *tag != S::TAG);
        self.0.push((S::TAG, bytes));
        Ok(())
    }

    /// What goes before the descriptor: nothing, if there are no sections.
    pub fn finish(self) -> Vec<u8> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut bytes = [&MAGIC[..], &(self.0.len() as u32).to_le_bytes()].concat();
        for (tag, section) in self.0 {
            bytes.extend(tag);
            bytes.extend((section.len() as u32).to_le_bytes());
            bytes.extend_from_slice(&section);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
        bytes
    }
}

/// Looks for a section in the bytes that a blob's header counts as its descriptor.
pub(crate) fn find<S: Section>(descriptor: &[u8]) -> Result<Option<S>, FormatError> {
    const {
        assert!(align_of::<S::Archived>() <= 4, "a section may hold no field wider than 32 bits");
    }
    let Some(sections) = descriptor.strip_prefix(MAGIC) else {
        return Ok(None);
    };
    let mut cursor = Cursor(sections);
    for _ in 0..cursor.value::<u32>()? {
        let tag: [u8; 4] = cursor.value()?;
        let len = cursor.value::<u32>()? as usize;
        let bytes = cursor.bytes(len)?;
        if tag == S::TAG {
            let section = rkyv::from_bytes::<S, rancor::Error>(bytes).map_err(|error| {
                let tag = tag.escape_ascii();
                FormatError::damaged(format!("its section `{tag}` is invalid: {error}"))
            });
            return section.map(Some);
        }
        cursor.bytes(len.next_multiple_of(4) - len)?;
    }
    Ok(None)
}
