//! A chunk with its light mixed, and the fade from the light that it replaces.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering},
};

use lodestone_formats::{
    chunk::{Chunk, Corner, Rgb9e5, SunShare},
    world::{ChunkKey, LightGroup},
};
use lodestone_voxel::{Gains, carried_light, corner_light};

use crate::{Assets, Priority};

/// A number that is greater than any given before in this process.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Time in a world's updates. It wraps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub now: u32,
    /// How long a fade that starts now takes.
    pub fade: u8,
}

/// Where a chunk's mesh and light come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkState {
    /// No edit has touched it.
    Cooked,
    /// It shows an edit, with rough light.
    Draft,
    /// It has the final light of an edit, its own or one nearby.
    Relit,
}

type Corners = Arc<Vec<Corner>>;

/// What a worker mixes: the corners, and those to fade from if they differ.
pub(super) type Mixed = (Corners, Option<Corners>);

#[derive(Clone, Debug)]
struct Fade {
    from: Corners,
    end: u32,
    length: u8,
    left: u8,
}

/// A chunk that is ready to draw and to query.
#[derive(Debug)]
pub struct ResidentChunk {
    serial: u64,
    content: ChunkContent,
    /// The chunk that was cooked for this place, if there is one.
    pub(super) cooked: Option<Arc<Chunk>>,
    corners: Corners,
    fade: Option<Fade>,
    pub(super) drawn: bool,
}

/// What a resident chunk shows.
#[derive(Clone, Debug)]
pub(super) struct ChunkContent {
    pub key: ChunkKey,
    pub chunk: Arc<Chunk>,
    pub state: ChunkState,
    pub gains: Gains,
}

impl ResidentChunk {
    /// Names this version of the chunk's data within the process. A new gain, an edit or a recook
    /// gives a new serial.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Its level and place.
    pub fn key(&self) -> ChunkKey {
        self.content.key
    }

    /// False while another level shows this space.
    pub fn is_drawn(&self) -> bool {
        self.drawn
    }

    /// Whether edits have changed it.
    pub fn state(&self) -> ChunkState {
        self.content.state
    }

    /// Its quads and voxels, as they are drawn. Queries may know of newer edits.
    pub fn chunk(&self) -> &Chunk {
        &self.content.chunk
    }

    /// The light at the corners of its opaque quads, with the gains applied.
    pub fn corners(&self) -> &[Corner] {
        &self.corners
    }

    /// For a few updates after an edit: the old light at the same corners, and its weight, which
    /// falls from 1 towards 0. A renderer that ignores this shows the new light at once.
    pub fn fading(&self) -> Option<(&[Corner], f32)> {
        let fade = self.fade.as_ref()?;
        Some((&fade.from, f32::from(fade.left) / f32::from(fade.length)))
    }

    /// The size of its quads and its corners, the old ones included.
    pub fn upload_bytes(&self) -> u64 {
        let old = self.fading().map_or(0, |(old, _)| size_of_val(old));
        (self.chunk().gpu_bytes() + old) as u64
    }

    /// When its fade ends, and how long it is; 0 if there is none.
    #[cfg(feature = "render")]
    pub(crate) fn fade_end(&self) -> (u32, u8) {
        self.fade.as_ref().map_or((0, 0), |fade| (fade.end, fade.length))
    }

    /// Advances its fade. Returns whether the fade goes on.
    pub(super) fn fade(&mut self, clock: Clock) -> bool {
        self.fade = self.fade.take().and_then(|fade| {
            let left = u8::try_from(fade.end.wrapping_sub(clock.now)).ok()?;
            (1..=fade.length).contains(&left).then_some(Fade { left, ..fade })
        });
        self.fade.is_some()
    }

    /// Whether it shows `chunk` as these gains light it.
    pub(super) fn shows(&self, chunk: &Arc<Chunk>, gains: &Gains) -> bool {
        let own = &self.content;
        let agrees = |group| own.gains.get(group) == gains.get(group);
        Arc::ptr_eq(&own.chunk, chunk)
            && (own.gains == *gains
                || LightGroup::all().all(|group| agrees(group) || chunk.light(group).is_empty()))
    }
}

/// The corners of a chunk, mixed by the job that relit it. With them it can be shown in the update
/// that hears of it, and not only in the next.
#[derive(Clone, Debug)]
pub(super) struct Premixed {
    chunk: Arc<Chunk>,
    gains: Gains,
    corners: Corners,
}

impl Premixed {
    pub fn new(chunk: Chunk, gains: Gains) -> Self {
        Self { corners: Arc::new(corner_light(&chunk, &gains)), chunk: Arc::new(chunk), gains }
    }

    pub fn chunk(&self) -> &Arc<Chunk> {
        &self.chunk
    }

    /// The whole mix, unless that needs a worker. An `old` chunk that is still fading is blended here,
    /// if there is `room` for as many corners.
    pub fn mixed(
        self,
        content: &ChunkContent,
        old: Option<&ResidentChunk>,
        room: &mut usize,
    ) -> Option<Mixed> {
        let Self { chunk, gains, corners } = self;
        if !Arc::ptr_eq(&chunk, &content.chunk) || gains != content.gains {
            return None;
        }
        let Some(old) = old else { return Some((corners, None)) };
        if old.chunk().opaque_quads() != chunk.opaque_quads() {
            return None;
        }
        let mut from = old.corners.clone();
        if old.fade.is_some() {
            *room = room.checked_sub(corners.len())?;
            let at = |corner| shown_in(0, &old.corners, old.fade.as_ref(), corner);
            from = Arc::new((0..corners.len()).map(at).collect());
        }
        let from = (from != corners).then_some(from);
        Some((corners, from))
    }
}

/// A chunk whose light a worker is mixing. Dropping it cancels that.
#[derive(Debug)]
pub(super) struct Mixing {
    content: ChunkContent,
    cooked: Option<Arc<Chunk>>,
    mixed: Arc<OnceLock<Mixed>>,
}

impl Mixing {
    /// Starts to mix `content`, which will fade in over `old` if that is given.
    pub fn start(
        assets: &Assets,
        content: ChunkContent,
        cooked: Option<Arc<Chunk>>,
        old: Option<&ResidentChunk>,
        priority: Priority,
    ) -> Self {
        let mixed = Arc::new(OnceLock::new());
        if content.chunk.corner_count() == 0 {
            mixed.get_or_init(Mixed::default);
        } else {
            let (mixed, chunk) = (Arc::downgrade(&mixed), Arc::downgrade(&content.chunk));
            let old =
                old.map(|old| (old.content.chunk.clone(), old.corners.clone(), old.fade.clone()));
            let gains = content.gains;
            assets.spawn(priority, move || {
                let (Some(mixed), Some(chunk)) = (mixed.upgrade(), chunk.upgrade()) else {
                    return;
                };
                let corners = corner_light(&chunk, &gains);
                let from = old.map(|(old, shown, fade)| {
                    // The new light is likely to take over at the next update.
                    let at = |corner| shown_in(1, &shown, fade.as_ref(), corner);
                    carried_light(&old, at, &chunk, &corners)
                });
                let from = from.filter(|from| *from != corners).map(Arc::new);
                mixed.get_or_init(|| (Arc::new(corners), from));
            });
        }
        Self { content, cooked, mixed }
    }

    /// One that is mixed already.
    pub fn done(content: ChunkContent, cooked: Option<Arc<Chunk>>, mixed: Mixed) -> Self {
        Self { content, cooked, mixed: Arc::new(mixed.into()) }
    }

    /// The bytes that the renderer will upload, once it is mixed.
    pub fn ready_bytes(&self) -> Option<u64> {
        let (_, from) = self.mixed.get()?;
        let old = from.as_ref().map_or(0, |from| size_of_val(&from[..]));
        Some((self.content.chunk.gpu_bytes() + old) as u64)
    }

    /// The resident chunk, if it is mixed. Its fade starts now.
    pub fn finish(self, clock: Clock) -> Option<ResidentChunk> {
        let (corners, from) = self.mixed.get()?.clone();
        let fade = from.filter(|_| clock.fade > 0).map(|from| Fade {
            from,
            end: clock.now.wrapping_add(clock.fade.into()),
            length: clock.fade,
            left: clock.fade,
        });
        Some(ResidentChunk {
            serial: next_serial(),
            content: self.content,
            cooked: self.cooked,
            corners,
            fade,
            drawn: false,
        })
    }
}

/// What a corner shows in this update or in the next.
fn shown_in(updates: u8, corners: &[Corner], fade: Option<&Fade>, corner: usize) -> Corner {
    let Some(fade) = fade else {
        return corners[corner];
    };
    let (new, old) = (corners[corner], fade.from[corner]);
    let weight = f32::from(fade.left - updates) / f32::from(fade.length);
    let mix = |new: [f32; 3], old: [f32; 3]| [0, 1, 2].map(|c| new[c] + (old[c] - new[c]) * weight);
    Corner {
        irradiance: Rgb9e5::new(mix(new.irradiance.rgb(), old.irradiance.rgb())),
        sun: SunShare::new(mix(new.sun.rgb(), old.sun.rgb())),
    }
}
