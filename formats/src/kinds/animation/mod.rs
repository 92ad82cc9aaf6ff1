//! Animation clips: keys for named bones.
//!
//! A clip refers to no model, so one clip can drive every model that has its bones.
//!
//! A track's keys are either floats, which its [`Keys`] locate, or packed into a few bits each. The importer
//! packs all but the smallest clips. [`DecodedClip`] gives the keys of both kinds as floats.

mod bits;
mod curve;
mod decoded;
mod events;
mod mix;
mod precision;
mod reader;
mod targets;
mod timeline;
mod times;
mod write;

use rkyv::{Archive, Deserialize, Serialize};

pub use self::{
    decoded::{DecodedClip, DecodedKeys, DecodedTrack},
    events::ClipEvent,
};
#[doc(hidden)]
pub use self::{
    mix::mix,
    precision::Precision,
    reader::ClipReader,
    targets::MAX_PACKED_NAME,
    write::{PackedTrack, write_packed},
};
use crate::{Blob, BlobWriter, Descriptor, FormatError, Kind, Section, Span};

/// A clip's descriptor. Get one with [`Clip::from_blob`].
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clip {
    /// In seconds.
    pub duration: f32,
    /// Whether time wraps at the end, rather than stopping.
    pub looping: bool,
    /// How far dropping and rounding keys may have moved any point of the model, in metres.
    pub error: f32,
    /// One track for each property that moves.
    pub tracks: Vec<Track>,
    /// The travel that a rule took out of the root bone: positions in the model's space, three floats
    /// a key, starting at zero.
    pub root_motion: Option<Keys>,
    /// Its named moments, in order of time. They are stored in a section, which [`Clip::from_blob`] reads
    /// and [`Blob::deserialize`] does not.
    #[rkyv(with = rkyv::with::Skip)]
    pub events: Vec<ClipEvent>,
    /// Whether its author has said that it does not loop, which a scene then follows. It is in a section too.
    #[rkyv(with = rkyv::with::Skip)]
    pub plays_once: bool,
}

/// Holds [`Clip::plays_once`].
#[derive(Archive, Serialize, Deserialize)]
struct PlaysOnce(bool);

impl Section for PlaysOnce {
    const TAG: [u8; 4] = *b"once";
}

impl Descriptor for Clip {
    const KIND: Kind = Kind::ANIMATION;
    const VERSION: u32 = 1;
}

/// One property of one node over time.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Track {
    /// The node's name, as the author wrote it.
    pub target: String,
    /// The node's index in the clip's own file. It tells apart nodes that have one name, or none.
    pub node: u32,
    /// The property that it sets.
    pub property: Property,
    /// The property's values over time. Both spans are empty if the track is packed.
    pub keys: Keys,
}

impl Track {
    /// A track that sets `property` of the node with this name and index.
    pub fn new(target: impl Into<String>, node: u32, property: Property, keys: Keys) -> Self {
        Self { target: target.into(), node, property, keys }
    }
}

/// What a track sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Property {
    /// Three floats a key.
    Translation,
    /// A unit quaternion a key, in the same hemisphere as the key before. Keys are mixed spherically.
    Rotation,
    /// Three floats a key.
    Scale,
    /// The weight of the morph target with this number: one float a key.
    Weight(u32),
}

impl Property {
    /// Floats in one key.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::Translation | Self::Scale => 3,
            Self::Rotation => 4,
            Self::Weight(_) => 1,
        }
    }
}

/// Values at times. Before the first key and after the last, the value holds.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Keys {
    /// Seconds as `f32`, rising. There is at least one.
    pub times: Span,
    /// The values as `f32`.
    pub values: Span,
    /// What happens between keys.
    pub interpolation: Interpolation,
}

impl Keys {
    /// Keys whose times and values have been pushed to the payload.
    pub fn new(times: Span, values: Span, interpolation: Interpolation) -> Self {
        Self { times, values, interpolation }
    }
}

/// What happens between two keys. Splines are cooked to linear keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Interpolation {
    /// The earlier key holds.
    Step,
    /// The keys are mixed.
    Linear,
}

impl Clip {
    /// The descriptor of a blob, with all of its tracks. Their keys are checked too: times rise, and there
    /// is one finite value for each.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        Ok(ClipReader::new(blob.clone())?.descriptor())
    }

    /// The whole blob, with its events. `writer` holds the keys of its tracks.
    pub fn to_blob(&self, mut writer: BlobWriter) -> Result<Vec<u8>, FormatError> {
        events::add_section(self, &mut writer)?;
        if self.plays_once {
            writer.add_section(&PlaysOnce(true))?;
        }
        writer.finish(self)
    }
}

/// The name that a bone is bound by: `name` without a namespace such as `mixamorig:` or `mixamorig7:`.
///
/// Some exporters drop the colon or turn it into `_`, so that form of Mixamo's prefix goes too.
pub fn bone_name(name: &str) -> &str {
    let name = name.rsplit([':', '|']).next().unwrap_or(name);
    match name.strip_prefix("mixamorig") {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'),
        None => name,
    }
}
