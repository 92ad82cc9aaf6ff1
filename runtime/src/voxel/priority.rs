//! Where a world's work stands among the game's own loads.

use crate::Priority;

/// The kinds of work that a world gives the workers, most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WorldWork {
    /// Meshing an edit near the camera, which the player is waiting to see.
    NearDraft,
    /// A chunk that is shown without the mesh or the light of an edit.
    EditedChunk,
    /// A coarse chunk that stands in for all below it.
    StandInChunk,
    /// A chunk that has not been shown yet. These are quick to load, so the slow work follows them.
    MissingChunk,
    FarDraft,
    Refine,
    Coarsen,
    /// A chunk that is shown, but is out of date. Those that have waited longest go first, so that
    /// near chunks do not starve far ones while a gain keeps changing.
    StaleChunk {
        since: u64,
    },
}

impl WorldWork {
    /// The most that distance lowers a chunk's priority. The gaps between the kinds are wider.
    const MAX_STEPS: i32 = 400;

    /// The priority of this work at the camera. All lie between [`Priority::LOW`] and
    /// [`Priority::HIGH`], and a missing chunk there equals a game's ordinary load.
    pub fn priority(self) -> Priority {
        Priority(match self {
            Self::NearDraft => 960,
            Self::EditedChunk => 950,
            Self::StandInChunk => 500,
            Self::MissingChunk => Priority::NORMAL.0,
            Self::FarDraft => -410,
            Self::Refine => -420,
            Self::Coarsen => -430,
            Self::StaleChunk { .. } => -500,
        })
    }

    /// The priority of this work on a chunk that is `cells` of its own cells away.
    pub fn priority_at(self, cells: u32) -> Priority {
        // Steps of half a chunk, so that a moving camera seldom reorders the queue.
        let steps = ((cells / 16) as i32).min(Self::MAX_STEPS);
        Priority(self.priority().0 - steps)
    }
}
