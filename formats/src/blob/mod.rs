//! One asset's bytes: a validated descriptor, then bulk data that is never parsed.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 0..4 | the first four bytes of the blake3 hash of the kind's name |
//! | 4..8 | the kind's version |
//! | 8..12 | the descriptor's length, with its sections |
//! | 12..16 | the payload's length |
//! | 16.. | any [`Section`]s, the rkyv descriptor, zeros up to a multiple of 16, then the payload |
//!
//! Bulk data stays outside rkyv because validating it would touch every byte.

mod section;

use std::{fmt, marker::PhantomData, ops::Range};

use bytemuck::Pod;
use bytes::Bytes;
use rkyv::{
    Archive, Deserialize, Serialize,
    api::high::{HighDeserializer, HighSerializer, HighValidator},
    bytecheck::CheckBytes,
    rancor,
    ser::allocator::ArenaHandle,
    util::AlignedVec,
};

pub use self::section::Section;
use self::section::SectionWriter;
use crate::{FormatError, Kind};

const HEADER_LEN: usize = 16;

/// The small, structured part of a blob.
///
/// Use no field wider than 32 bits: blobs are only promised 4-byte alignment. Avoid hash maps,
/// whose bytes differ from run to run.
pub trait Descriptor:
    Archive<
        Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
                      + Deserialize<Self, HighDeserializer<rancor::Error>>,
    > + for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Error>>
    + Sized
    + 'static
{
    /// The kind of asset that this describes.
    const KIND: Kind;
    /// Raise this whenever the descriptor or the payload's layout changes.
    const VERSION: u32;
}

/// A run of bytes in a blob's payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[rkyv(derive(Clone, Copy, Debug))]
pub struct Span {
    /// Bytes from the start of the payload.
    pub offset: u32,
    /// Length in bytes.
    pub len: u32,
}

impl From<ArchivedSpan> for Span {
    fn from(span: ArchivedSpan) -> Self {
        Self { offset: span.offset.to_native(), len: span.len.to_native() }
    }
}

/// Builds a blob: push the bulk data, then finish with a descriptor that holds the spans.
#[derive(Debug, Default)]
pub struct BlobWriter {
    payload: Vec<u8>,
    sections: SectionWriter,
}

impl BlobWriter {
    /// A writer with an empty payload.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `items` to the payload, at a multiple of four bytes.
    pub fn push<T: Pod>(&mut self, items: &[T]) -> Span {
        let offset = self.payload.len().next_multiple_of(4);
        self.payload.resize(offset, 0);
        self.payload.extend_from_slice(bytemuck::cast_slice(items));
        // `finish` refuses a payload for which these casts lose bits.
        Span { offset: offset as u32, len: size_of_val(items) as u32 }
    }

    /// Adds a section, in place of any with its tag.
    pub fn add_section<S: Section>(&mut self, section: &S) -> Result<(), FormatError> {
        self.sections.add(section)
    }

    /// The whole blob. Fails if the payload is over 4 GiB.
    pub fn finish<D: Descriptor>(self, descriptor: &D) -> Result<Vec<u8>, FormatError> {
        let head = write_head(descriptor, &self.sections.finish(), self.payload.len())?;
        // Moving the payload up in place costs far less than touching the new pages of a copy.
        let mut blob = self.payload;
        blob.reserve_exact(head.len());
        blob.splice(..0, head);
        Ok(blob)
    }
}

/// What comes before a blob's payload.
pub(crate) fn write_head<D: Descriptor>(
    descriptor: &D,
    sections: &[u8],
    payload_len: usize,
) -> Result<Vec<u8>, FormatError> {
    let too_large = |_| FormatError::TooLarge(format!("a {} is over 4 GiB", D::KIND));
    let descriptor = rkyv::to_bytes::<rancor::Error>(descriptor)
        .map_err(|error| FormatError::TooLarge(error.to_string()))?;
    let descriptor = [sections, &descriptor].concat();
    let header = [
        tag(D::KIND),
        D::VERSION,
        u32::try_from(descriptor.len()).map_err(too_large)?,
        u32::try_from(payload_len).map_err(too_large)?,
    ];
    let mut head = [bytemuck::bytes_of(&header), &descriptor].concat();
    head.resize(head.len().next_multiple_of(16), 0);
    Ok(head)
}

/// The start of a blob, up to its payload: enough to fetch mips or LODs one by one.
pub struct BlobHead<D> {
    descriptor: Bytes,
    payload: Range<u64>,
    kind: PhantomData<fn() -> D>,
}

impl<D: Descriptor> BlobHead<D> {
    /// How many bytes [`BlobHead::len_from_header`] needs.
    pub const HEADER_LEN: usize = HEADER_LEN;

    /// How many bytes [`BlobHead::parse`] needs, from the first bytes of the blob.
    pub fn len_from_header(bytes: &[u8]) -> Result<u64, FormatError> {
        Ok(read_header::<D>(bytes)?.1.start)
    }

    /// Validates the descriptor in a prefix of a blob.
    pub fn parse(prefix: &Bytes) -> Result<Self, FormatError> {
        const {
            assert!(
                align_of::<D::Archived>() <= 4,
                "a descriptor may hold no field wider than 32 bits"
            );
        }
        let (descriptor_len, payload) = read_header::<D>(prefix)?;
        if (prefix.len() as u64) < payload.start {
            return Err(FormatError::Length { expected: payload.end, found: prefix.len() as u64 });
        }
        let descriptor = aligned(prefix.slice(HEADER_LEN..HEADER_LEN + descriptor_len));
        rkyv::access::<D::Archived, rancor::Error>(&descriptor).map_err(|error| {
            FormatError::damaged(format!("its {} descriptor is invalid: {error}", D::KIND))
        })?;
        Ok(Self { descriptor, payload, kind: PhantomData })
    }

    /// [`BlobHead::parse`] for a `prefix` that may be too short. `read` then fetches a longer one.
    pub fn read<E: From<FormatError>>(
        mut prefix: Bytes,
        read: impl FnOnce(Range<u64>) -> Result<Bytes, E>,
    ) -> Result<Self, E> {
        let len = Self::len_from_header(&prefix)?;
        if len > prefix.len() as u64 {
            prefix = read(0..len)?;
        }
        Ok(Self::parse(&prefix)?)
    }

    /// The descriptor, in place.
    #[allow(unsafe_code)]
    pub fn descriptor(&self) -> &D::Archived {
        // SAFETY: `parse` validated exactly these bytes, and `Bytes` neither moves nor changes them.
        unsafe { rkyv::access_unchecked::<D::Archived>(&self.descriptor) }
    }

    /// An owned copy of the descriptor.
    pub fn deserialize(&self) -> Result<D, FormatError> {
        rkyv::deserialize::<D, rancor::Error>(self.descriptor())
            .map_err(|error| FormatError::damaged(error.to_string()))
    }

    /// The section of this type, if the blob has one.
    pub fn section<S: Section>(&self) -> Result<Option<S>, FormatError> {
        section::find(&self.descriptor)
    }

    /// Where `span` lies, counted from the start of the blob.
    pub fn range(&self, span: impl Into<Span>) -> Result<Range<u64>, FormatError> {
        let span = span.into();
        let start = self.payload.start + u64::from(span.offset);
        let end = start + u64::from(span.len);
        if end > self.payload.end {
            return Err(FormatError::damaged("a span runs past the end of its blob"));
        }
        Ok(start..end)
    }

    /// The length of the whole blob.
    pub fn blob_len(&self) -> u64 {
        self.payload.end
    }
}

/// A whole blob whose descriptor is valid. Cloning shares the bytes.
pub struct Blob<D> {
    head: BlobHead<D>,
    bytes: Bytes,
}

impl<D: Descriptor> Blob<D> {
    /// Checks the kind, version, length and descriptor. Copies only if `bytes` is misaligned.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, FormatError> {
        let bytes = aligned(bytes.into());
        let head = BlobHead::parse(&bytes)?;
        if head.blob_len() != bytes.len() as u64 {
            return Err(FormatError::Length {
                expected: head.blob_len(),
                found: bytes.len() as u64,
            });
        }
        Ok(Self { head, bytes })
    }

    /// The descriptor, in place.
    pub fn descriptor(&self) -> &D::Archived {
        self.head.descriptor()
    }

    /// An owned copy of the descriptor.
    pub fn deserialize(&self) -> Result<D, FormatError> {
        self.head.deserialize()
    }

    /// The section of this type, if the blob has one.
    pub fn section<S: Section>(&self) -> Result<Option<S>, FormatError> {
        self.head.section()
    }

    /// The items that [`BlobWriter::push`] stored at `span`.
    pub fn slice<T: Pod>(&self, span: impl Into<Span>) -> Result<&[T], FormatError> {
        let range = self.head.range(span)?;
        bytemuck::try_cast_slice(&self.bytes[range.start as usize..range.end as usize])
            .map_err(|_| FormatError::damaged("a span does not hold whole, aligned items"))
    }

    /// The bytes at `span`, as a handle that can outlive this value.
    pub fn share(&self, span: impl Into<Span>) -> Result<Bytes, FormatError> {
        let range = self.head.range(span)?;
        Ok(self.bytes.slice(range.start as usize..range.end as usize))
    }

    /// The whole blob.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

impl<D> Clone for BlobHead<D> {
    fn clone(&self) -> Self {
        Self {
            descriptor: self.descriptor.clone(),
            payload: self.payload.clone(),
            kind: PhantomData,
        }
    }
}

impl<D> Clone for Blob<D> {
    fn clone(&self) -> Self {
        Self { head: self.head.clone(), bytes: self.bytes.clone() }
    }
}

impl<D: Descriptor> fmt::Debug for BlobHead<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", D::KIND, self.blob_len())
    }
}

impl<D: Descriptor> fmt::Debug for Blob<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.head.fmt(f)
    }
}

/// The four bytes by which a blob names its kind.
fn tag(kind: Kind) -> u32 {
    bytemuck::pod_read_unaligned(&blake3::hash(kind.name().as_bytes()).as_bytes()[..4])
}

/// The descriptor's length and the payload's place in the blob.
fn read_header<D: Descriptor>(bytes: &[u8]) -> Result<(usize, Range<u64>), FormatError> {
    let header = bytes
        .get(..HEADER_LEN)
        .ok_or(FormatError::Length { expected: HEADER_LEN as u64, found: bytes.len() as u64 })?;
    let [found_tag, version, descriptor_len, payload_len]: [u32; 4] =
        bytemuck::pod_read_unaligned(header);
    if found_tag != tag(D::KIND) {
        return Err(FormatError::damaged(format!("it is not a {}", D::KIND)));
    }
    if version != D::VERSION {
        return Err(FormatError::Version { found: version, supported: D::VERSION });
    }
    let start = HEADER_LEN as u64 + u64::from(descriptor_len).next_multiple_of(16);
    Ok((descriptor_len as usize, start..start + u64::from(payload_len)))
}

/// `bytes`, or a copy of them if they do not start at a multiple of four.
pub fn aligned(bytes: Bytes) -> Bytes {
    if bytes.as_ptr().cast::<u32>().is_aligned() {
        return bytes;
    }
    let mut words = vec![0u32; bytes.len().div_ceil(4).max(1)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
    share(words).slice(..bytes.len())
}

/// The bytes of `items`, which are not copied and so keep their alignment.
pub(crate) fn share<T: Pod + Send>(items: Vec<T>) -> Bytes {
    struct Items<T>(Vec<T>);
    impl<T: Pod> AsRef<[u8]> for Items<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Bytes::from_owner(Items(items))
}
