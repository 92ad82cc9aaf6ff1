//! A clip as plain keys, for exporters and for other engines' players.

use super::{Clip, Interpolation, Keys, Property};
use crate::{Blob, FormatError};

/// A clip's keys as floats, however its blob stores them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedClip {
    /// In seconds. A track's last key may come earlier.
    pub duration: f32,
    /// Whether time wraps at the end, rather than stopping.
    pub looping: bool,
    /// The importer sorts them by node and then by property.
    pub tracks: Vec<DecodedTrack>,
    /// See [`Clip::root_motion`].
    pub root_motion: Option<DecodedKeys>,
}

/// One property of one node over time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedTrack {
    /// The node's name, as the author wrote it.
    pub target: String,
    /// The node's index in the model that was cooked from the clip's own file.
    pub node: u32,
    /// The property that it sets.
    pub property: Property,
    /// The property's values over time.
    pub keys: DecodedKeys,
}

/// Values at times, with the meaning of a glTF sampler's. Before the first key and after the last, the
/// value holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedKeys {
    /// Seconds, rising. There is at least one.
    pub times: Vec<f32>,
    /// [`Property::width`] floats for each time.
    pub values: Vec<f32>,
    /// What happens between keys.
    pub interpolation: Interpolation,
}

impl DecodedClip {
    /// Checks a cooked clip and decodes all of its keys.
    pub fn from_blob(blob: &Blob<Clip>) -> Result<Self, FormatError> {
        let clip = Clip::from_blob(blob)?;
        let decode = |keys: Keys| {
            Ok::<_, FormatError>(DecodedKeys {
                times: blob.slice(keys.times)?.to_vec(),
                values: blob.slice(keys.values)?.to_vec(),
                interpolation: keys.interpolation,
            })
        };
        let tracks = clip.tracks.into_iter().map(|track| {
            let (target, node, property) = (track.target, track.node, track.property);
            Ok(DecodedTrack { target, node, property, keys: decode(track.keys)? })
        });
        Ok(Self {
            duration: clip.duration,
            looping: clip.looping,
            tracks: tracks.collect::<Result<_, FormatError>>()?,
            root_motion: clip.root_motion.map(decode).transpose()?,
        })
    }
}
