//! Named moments of a clip, such as a footfall.

use rkyv::{Archive, Deserialize, Serialize};

use super::Clip;
use crate::{Blob, BlobWriter, FormatError, Section, error::ensure};

/// A moment that a player reports when it passes it.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClipEvent {
    /// Seconds into the clip, from 0 to its duration.
    pub time: f32,
    /// What the author called it. It may repeat.
    pub name: String,
}

impl ClipEvent {
    /// The event called `name`, at `time` seconds.
    pub fn new(time: f32, name: impl Into<String>) -> Self {
        Self { time, name: name.into() }
    }
}

/// Holds [`Clip::events`].
#[derive(Archive, Serialize, Deserialize)]
struct StoredEvents(Vec<ClipEvent>);

impl Section for StoredEvents {
    const TAG: [u8; 4] = *b"evnt";
}

pub(super) fn add_section(clip: &Clip, writer: &mut BlobWriter) -> Result<(), FormatError> {
    if clip.events.is_empty() {
        return Ok(());
    }
    writer.add_section(&StoredEvents(clip.events.clone()))
}

pub(super) fn read(blob: &Blob<Clip>, duration: f32) -> Result<Vec<ClipEvent>, FormatError> {
    let events = blob.section()?.map_or_else(Vec::new, |StoredEvents(events)| events);
    ensure(
        events.iter().all(|event| (0.0..=duration).contains(&event.time))
            && events.is_sorted_by(|earlier, later| earlier.time <= later.time),
        "a clip's events are out of range or out of order",
    )?;
    Ok(events)
}
