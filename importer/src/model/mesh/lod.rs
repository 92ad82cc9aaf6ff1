//! Builds the chain of levels of detail, each from the one before.

use foldhash::{HashMap, HashMapExt};
use glam::Vec3;
use serde::Serialize;

use super::{
    Joined, Level, MeshJob, adapter,
    cards::Cards,
    prepare::face_normal,
    simplify::{Effort, Simplifier},
};
use crate::Notes;

const DEFAULT_SHARES: [f32; 3] = [0.5, 0.25, 0.1];
/// Below this many triangles, drawing costs the same whatever the count.
const DEFAULT_MIN_TRIANGLES: f32 = 32.0;
/// A level may have this many times the triangles that were asked for.
const TOLERANCE: f32 = 1.15;
/// A level that missed its target is still kept if it has at most this share of the one before.
const MIN_SHRINK: f32 = 0.85;

/// Which levels a mesh gets beyond full detail.
#[derive(Serialize)]
pub(in crate::model) enum Levels {
    /// Those of a default chain that are worth having.
    Default,
    /// These shares of the full triangle count, falling. One that cannot be met is reported.
    Asked(Vec<f32>),
}

/// Full detail, then the coarser levels. Vertices that only those need are appended to the mesh.
pub(super) fn chain(joined: &mut Joined, job: &MeshJob, notes: &mut Notes) -> Vec<Level> {
    let triangles = joined.mesh.indices.len() / 3;
    let is_worthwhile = |share: &f32| triangles as f32 * share >= DEFAULT_MIN_TRIANGLES;
    let shares = match &job.levels {
        Levels::Default => DEFAULT_SHARES.into_iter().filter(is_worthwhile).collect(),
        Levels::Asked(shares) => shares.clone(),
    };
    let mut levels = vec![joined.level(&joined.mesh.indices, 0.0)];
    if shares.is_empty() {
        return levels;
    }

    let places = meshopt::generate_position_remap(&adapter(&joined.mesh.vertices.positions));
    let allowed: Vec<bool> = (job.submeshes.iter())
        .map(|submesh| submesh.may_be_cards && !job.lock_borders)
        .collect();
    let (cards, surface) = match Cards::split(joined, &places, &allowed) {
        Some((cards, surface)) => (cards, Some(surface)),
        None => (Cards::default(), None),
    };
    let surface = surface.as_deref().unwrap_or(&joined.mesh.indices);
    let simplifier = Simplifier::new(joined, &places, job.lock_borders);
    let mut steps: Vec<(f32, Vec<u32>, f32)> = Vec::new();
    let mut last_count = triangles;
    for share in shares {
        let (finer, finer_error) = steps
            .last()
            .map_or((surface, 0.0), |step| (&step.1, step.2));
        let target = ((surface.len() / 3) as f32 * share) as usize * 3;
        let (indices, error) = step(&simplifier, finer, target);
        let count = (indices.len() + cards.index_count(share)) / 3;
        let is_met = count as f32 <= triangles as f32 * share * TOLERANCE && count < last_count;
        let is_kept = is_met || count as f32 <= last_count as f32 * MIN_SHRINK;
        // A default level that fails is no fault of the source, so only `inspect` shows it.
        if !is_met && matches!(job.levels, Levels::Asked(_)) {
            report(notes, job, share, [count, triangles], is_kept);
        }
        if is_kept {
            last_count = count;
            steps.push((share, indices, finer_error + error));
        }
    }

    let faceted = faceted_submeshes(joined);
    for (share, mut indices, error) in steps {
        refacet(joined, &mut indices, &faceted);
        let (card_indices, card_error) = cards.thin(joined, share);
        indices.extend(card_indices);
        let level = joined.level(&indices, error.max(card_error));
        if level.indices.iter().any(|indices| !indices.is_empty()) {
            levels.push(level);
        }
    }
    levels
}

/// The next level, giving up no more than it takes to come near `target`. It is never empty.
fn step(simplifier: &Simplifier<'_>, finer: &[u32], target: usize) -> (Vec<u32>, f32) {
    let mut best = None;
    if finer.len() > target {
        for effort in [Effort::KeepSeams, Effort::BreakSeams] {
            let (indices, error) = simplifier.simplify(finer, target.max(3), effort);
            let best_len = best
                .as_ref()
                .map_or(finer.len(), |(best, _): &(Vec<u32>, _)| best.len());
            let is_near = indices.len() as f32 <= target as f32 * TOLERANCE;
            if !indices.is_empty() && indices.len() < best_len {
                best = Some((indices, error));
                if is_near {
                    break;
                }
            }
        }
    }
    best.unwrap_or_else(|| (finer.to_vec(), 0.0))
}

fn report(notes: &mut Notes, job: &MeshJob, share: f32, [count, of]: [usize; 2], is_kept: bool) {
    let cause = if job.lock_borders {
        "`mesh.lock_borders` holds its open edges in place"
    } else if job.submeshes.len() > 1 {
        "what is left holds its shape and the borders between its materials"
    } else {
        "what is left holds its shape"
    };
    let (code, outcome) = match is_kept {
        true => ("lod-target-missed", "is kept"),
        false => ("lod-dropped", "is dropped"),
    };
    let percent = (share * 1000.0).round() / 10.0;
    notes.warn(
        code,
        format!(
            "the {percent} % level of detail stops at {count} of {of} triangles and {outcome}: \
             {cause}; ask for fewer levels in `mesh.lods`"
        ),
    );
}

/// For each submesh, whether nearly all of its triangles are shaded flat.
fn faceted_submeshes(joined: &Joined) -> Vec<bool> {
    let normals = &joined.mesh.vertices.normals;
    let mut balance = vec![0i64; joined.submesh_count];
    for triangle in joined.mesh.indices.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| normals[index as usize]);
        let is_flat = a == b && a == c;
        balance[joined.owners[triangle[0] as usize] as usize] += if is_flat { 1 } else { -19 };
    }
    balance.into_iter().map(|balance| balance > 0).collect()
}

/// Gives the triangles of flat-shaded submeshes their own normal. After a collapse their corners hold
/// the normals of faces that are gone, which would light them in blotches.
fn refacet(joined: &mut Joined, indices: &mut [u32], faceted: &[bool]) {
    let mut copies = HashMap::new();
    for triangle in indices.as_chunks_mut::<3>().0 {
        if !faceted[joined.owners[triangle[0] as usize] as usize] {
            continue;
        }
        let vertices = &joined.mesh.vertices;
        let corners = triangle.map(|index| vertices.normals[index as usize]);
        // Also true of grass whose normals all point up, which must stay so.
        if corners[0] == corners[1] && corners[0] == corners[2] {
            continue;
        }
        let normal = face_normal(&vertices.positions, triangle);
        for (index, corner) in triangle.iter_mut().zip(corners) {
            if Vec3::from(corner).dot(normal.into()) < 0.9995 {
                let key = (*index, normal.map(f32::to_bits));
                *index = *copies.entry(key).or_insert_with(|| {
                    let copy = joined.duplicate(*index);
                    joined.mesh.vertices.normals[copy as usize] = normal;
                    copy
                });
            }
        }
    }
}
