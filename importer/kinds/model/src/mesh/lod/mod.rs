//! Builds the chain of levels of detail.
//!
//! One simplification runs from full detail to the coarsest level, and the levels are taken along the way.
//! Every change is measured against full detail, so a level's error is no estimate.

mod cards;
mod collapse;
mod measure;
mod original;
mod pieces;
mod removal;
mod samples;
mod shading;
mod simplifier;
mod style;
mod surface;

use std::borrow::Cow;

use lodestone_engine::Notes;
use serde::Serialize;

use self::{
    cards::Cards,
    original::Original,
    pieces::Pieces,
    shading::{AddedVertex, LevelWriter},
    simplifier::Simplifier,
    style::Style,
};
use super::{JoinedMesh, LodIndices, MeshJob, adapter, area_vector};

const DEFAULT_SHARES: [f32; 5] = [0.5, 0.25, 0.1, 0.03, 0.01];
/// Fewer cards than this share cannot grow enough to keep their area.
const DEFAULT_MIN_CARD_SHARE: f32 = 0.1;
/// Below this many triangles, drawing costs the same whatever the count.
const DEFAULT_MIN_TRIANGLES: f32 = 32.0;
/// A level may have this many times the triangles that were asked for.
const TOLERANCE: f32 = 1.15;
/// A level that missed its target is still kept if it has at most this share of the one before.
const MIN_SHRINK: f32 = 0.85;
/// A hard-edged mesh is foliage if cards are this share of its area. With less, they are bricks or bolts.
const MIN_FOLIAGE_AREA: f32 = 0.3;

/// The largest error, as a share of the mesh's size: with the rules for the pieces of a kit, and without.
const LAST_KIT_ERROR: f32 = 0.25;
const LAST_ERROR: f32 = 4.0;

/// The most that a low-poly mesh's default level has of the triangles before it: the first, any other,
/// and the last.
const LEVEL_SHARES: [f32; 3] = [0.8, 0.6, 0.8];
/// The same on a platform that compresses. Most corners of such a level are vertices of its own, so it
/// costs as many bytes a triangle as full detail.
const COMPRESSED_LEVEL_SHARES: [f32; 3] = [0.45, 0.3, 0.6];
/// Its chain ends at the triangles of a box, or at this share of full detail.
const MIN_TRIANGLES: usize = 12;
const MIN_SHARE: f32 = 0.02;

/// Which levels a mesh gets beyond full detail.
#[derive(Serialize)]
pub(crate) enum LodTargets {
    /// Those of a default chain that are worth having.
    Default,
    /// These shares of the full triangle count, falling. One that cannot be met is reported.
    Asked(Vec<f32>),
}

/// The levels beyond full detail, before the vertices that only they need are in the mesh.
#[derive(Default)]
pub(super) struct LodChain {
    levels: Vec<Level>,
    added: Vec<AddedVertex>,
    cards: Cards,
}

/// What is left of the surface, which is all but the cards.
struct Level {
    share: f32,
    indices: Vec<u32>,
    error: f32,
}

impl LodChain {
    pub fn new(joined: &JoinedMesh, job: &MeshJob, notes: &mut Notes) -> Self {
        let triangles = joined.mesh.indices.len() / 3;
        let is_worthwhile = |share: &f32| triangles as f32 * share >= DEFAULT_MIN_TRIANGLES;
        let (mut shares, is_asked): (Vec<f32>, _) = match &job.levels {
            LodTargets::Default => {
                (DEFAULT_SHARES.into_iter().filter(is_worthwhile).collect(), false)
            }
            LodTargets::Asked(shares) => (shares.clone(), true),
        };
        if shares.is_empty() {
            return Self::default();
        }

        // Cards have no edge to collapse, so they are set aside to be thinned instead.
        let (all, positions) = (&joined.mesh.indices, &joined.mesh.vertices.positions);
        let firsts = meshopt::generate_position_remap(&adapter(positions));
        let style = Style::of(joined, &firsts, is_asked);
        let allowed: Vec<bool> =
            job.submeshes.iter().map(|submesh| submesh.may_be_cards && !job.lock_borders).collect();
        let foliage = Cards::split(joined, &firsts, &allowed).filter(|(_, surface)| {
            !style.is_hard_edged
                || area(surface, positions) < area(all, positions) * (1.0 - MIN_FOLIAGE_AREA)
        });
        let has_pieces = style.is_hard_edged && foliage.is_none();
        if !is_asked && foliage.is_some() {
            shares.retain(|&share| share >= DEFAULT_MIN_CARD_SHARE);
        }
        let (cards, surface) = match foliage {
            Some((cards, surface)) => (cards, Cow::Owned(surface)),
            None => (Cards::default(), Cow::Borrowed(&all[..])),
        };
        let original = Original::new(joined, &surface, &firsts, style);
        let faceted = style::faceted_submeshes(joined);
        let start = |has_pieces: bool| Taker {
            simplifier: Simplifier::new(
                &original,
                has_pieces.then(|| Pieces::new(&original)),
                &faceted,
                job.lock_borders,
            ),
            writer: LevelWriter::new(&original, &faceted, positions.len()),
            original: &original,
            levels: Vec::new(),
        };

        // The rules for the pieces of a kit give way only if they leave no level, or miss one that was asked for.
        if has_pieces && style.is_low_poly {
            let (mut taker, mut is_met) = (start(true), true);
            if is_asked {
                taker.take_shares(&shares, [triangles; 2], &cards, LAST_KIT_ERROR, |_| {
                    is_met = false
                });
            } else {
                let shares = if job.compress { COMPRESSED_LEVEL_SHARES } else { LEVEL_SHARES };
                taker.take_by_error(triangles, shares);
            }
            if is_met && !taker.levels.is_empty() {
                return Self { levels: taker.levels, added: taker.writer.added, cards };
            }
        }
        let mut taker = start(has_pieces && !style.is_low_poly);
        taker.take_shares(&shares, [surface.len() / 3, triangles], &cards, LAST_ERROR, |miss| {
            // A default level that fails is no fault of the source, so only `inspect` shows it.
            if is_asked {
                report(notes, job, &miss, triangles);
            }
        });
        Self { levels: taker.levels, added: taker.writer.added, cards }
    }

    /// Appends the vertices that only these levels need to the mesh.
    pub fn into_levels(self, joined: &mut JoinedMesh) -> Vec<LodIndices> {
        self.added.iter().for_each(|vertex| vertex.append_to(joined));
        let mut levels = Vec::new();
        for mut level in self.levels {
            let (card_indices, card_error) = self.cards.thin(joined, level.share);
            level.indices.extend(card_indices);
            levels.push(joined.level(&level.indices, level.error.max(card_error)));
        }
        levels
    }
}

/// Takes levels from a simplification as it goes.
struct Taker<'a> {
    simplifier: Simplifier<'a>,
    writer: LevelWriter<'a>,
    original: &'a Original,
    levels: Vec<Level>,
}

/// A level that has too many triangles, or none.
struct Miss {
    share: f32,
    count: usize,
    is_kept: bool,
}

impl Taker<'_> {
    fn take(&mut self, share: f32) {
        let error = self.simplifier.error * self.original.style.unsampled;
        let indices = self.writer.indices(&self.simplifier.faces, error);
        self.levels.push(Level { share, indices, error: error * self.original.extent });
    }

    /// Each level has the least error at which its share is met. The counts are the triangles of full
    /// detail, without and with the cards.
    fn take_shares(
        &mut self,
        shares: &[f32],
        [surface, full]: [usize; 2],
        cards: &Cards,
        last_error: f32,
        mut on_miss: impl FnMut(Miss),
    ) {
        let mut last_count = full;
        for &share in shares {
            let target = ((surface as f32 * share) as usize).min(last_count - 1).max(1);
            while self.simplifier.allowed <= last_error && !self.simplifier.step(target) {}
            let count = self.simplifier.face_count + cards.index_count(share) / 3;
            let is_met = count as f32 <= full as f32 * share * TOLERANCE && count < last_count;
            let is_kept = count > 0 && (is_met || count as f32 <= last_count as f32 * MIN_SHRINK);
            if !(is_met && is_kept) {
                on_miss(Miss { share, count, is_kept });
            }
            if is_kept {
                last_count = count;
                self.take(share);
            }
        }
    }

    /// Each level has the fewest triangles that its error allows.
    fn take_by_error(&mut self, full: usize, [first, other, last]: [f32; 3]) {
        let share_of = |count: usize, share: f32| (count as f32 * share) as usize;
        let target = share_of(full, MIN_SHARE).max(MIN_TRIANGLES);
        let (mut last_count, mut is_over) = (full, false);
        while !is_over {
            is_over = self.simplifier.step(target) || self.simplifier.allowed > LAST_KIT_ERROR;
            let share = if is_over {
                last
            } else if self.levels.is_empty() {
                first
            } else {
                other
            };
            if (1..=share_of(last_count, share)).contains(&self.simplifier.face_count) {
                last_count = self.simplifier.face_count;
                self.take(1.0);
            }
        }
    }
}

fn area(indices: &[u32], positions: &[[f32; 3]]) -> f32 {
    indices.as_chunks().0.iter().map(|triangle| area_vector(positions, triangle).length()).sum()
}

fn report(notes: &mut Notes, job: &MeshJob, &Miss { share, count, is_kept }: &Miss, of: usize) {
    let cause = if job.lock_borders {
        "`mesh.lock_borders` holds its open edges in place"
    } else if job.submeshes.len() > 1 {
        "what is left holds its shape and the borders between its materials"
    } else {
        "what is left holds its shape"
    };
    let (code, outcome) =
        if is_kept { ("lod-target-missed", "is kept") } else { ("lod-dropped", "is dropped") };
    let percent = (share * 1000.0).round() / 10.0;
    notes.warn(
        code,
        format!(
            "the {percent} % level of detail stops at {count} of {of} triangles and {outcome}: \
             {cause}; ask for fewer levels in `mesh.lods`"
        ),
    );
}
