//! Chooses each mesh's position grid, from how its model shows it.
//!
//! Steps are powers of two and grids pass through the origin. So round coordinates stay exact, and two
//! meshes with the same step round a point that they share to the same place.

use foldhash::{HashMap, HashMapExt};
use lodestone_formats::Aabb;

use crate::{
    mesh::{MAX_STEPS, disjoint_sets::DisjointSets, power_of_two_above, power_of_two_below},
    rules::MeshRule,
    source::{SourceMesh, SourceModel, transform::largest_scale},
};

/// Steps across a mesh on a platform that compresses, where every further bit costs space.
const COMPRESSED_STEPS: f32 = 16384.0;

/// How one mesh's positions are stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Precision {
    /// Metres in one of the mesh's units.
    pub unit: f32,
    /// What coordinates are rounded to, in the mesh's units; 0 leaves them alone.
    pub step: f32,
}

pub(super) fn choose(model: &SourceModel, rule: &MeshRule, compress: bool) -> Vec<Precision> {
    // The error bound sets the coarsest step. A small mesh takes a finer one, since it has bits to spare.
    let units = units(model);
    let coarsest: Vec<f32> =
        units.iter().map(|unit| power_of_two_below(2.0 * rule.position_error / unit)).collect();
    let mut steps: Vec<f32> = model
        .meshes
        .iter()
        .zip(&coarsest)
        .map(|(mesh, &coarsest)| {
            let across = if compress { COMPRESSED_STEPS } else { MAX_STEPS };
            let fitted = power_of_two_above(extent(&mesh.bounds()) / across);
            if rule.shared_grid { coarsest } else { fitted.min(coarsest) }
        })
        .collect();

    // Meshes that meet take the coarsest step among them that none of them forbids.
    let groups = adjoining(model, &coarsest);
    let mut shared = vec![(0.0f32, f32::MAX); steps.len()];
    for (mesh, &group) in groups.iter().enumerate() {
        let (step, limit) = shared[group];
        shared[group] = (step.max(steps[mesh]), limit.min(coarsest[mesh]));
    }
    for (step, &group) in steps.iter_mut().zip(&groups) {
        *step = shared[group].0.min(shared[group].1);
    }
    let pairs = units.into_iter().zip(steps);
    pairs.map(|(unit, step)| Precision { unit, step }).collect()
}

fn extent(bounds: &Aabb) -> f32 {
    bounds.size().into_iter().fold(0.0, f32::max)
}

/// The largest scale at which each mesh, or a copy of it, is shown.
fn units(model: &SourceModel) -> Vec<f32> {
    let world = model.world_matrices();
    let mut units = vec![0.0f32; model.meshes.len()];
    for (node, shown) in model.shown() {
        let unit = &mut units[shown.mesh as usize];
        let placements = model.placements(node, shown, &world);
        *unit = placements.iter().map(largest_scale).fold(*unit, f32::max);
    }
    // Copies of a mesh take one unit, or each size of a rock would be cooked and loaded on its own.
    if model.meshes.len() > 1 {
        let hashes: Vec<_> = model.meshes.iter().map(hash_of_points).collect();
        let mut largest = HashMap::<_, f32>::new();
        for (hash, &unit) in hashes.iter().zip(&units) {
            largest.entry(hash).and_modify(|most| *most = most.max(unit)).or_insert(unit);
        }
        units = hashes.iter().map(|hash| largest[hash]).collect();
    }
    // Turning a node changes the last bits of its scale, and that must not cook its mesh again.
    let round = |unit: f32| meshopt::quantize_float(unit, 10);
    units.into_iter().map(|unit| if unit > 1e-12 { round(unit) } else { 1.0 }).collect()
}

fn hash_of_points(mesh: &SourceMesh) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for primitive in &mesh.primitives {
        hasher.update(bytemuck::cast_slice(&primitive.vertices.positions));
    }
    hasher.finalize()
}

/// For each mesh, the first mesh that it is joined to by points that rounding would move.
fn adjoining(model: &SourceModel, coarsest: &[f32]) -> Vec<usize> {
    let mut groups = DisjointSets::new(model.meshes.len());
    // The largest mesh goes last, when nothing more has to be remembered.
    let mut order: Vec<usize> = (0..model.meshes.len()).collect();
    order.sort_by_cached_key(|&mesh| model.meshes[mesh].positions().count());
    let mut owners = HashMap::<[u32; 3], usize>::new();
    for (turn, &mesh) in order.iter().enumerate().filter(|_| order.len() > 1) {
        for position in model.meshes[mesh].positions() {
            let key = position.map(|value| (value + 0.0).to_bits());
            let owner = if turn + 1 < order.len() {
                *owners.entry(key).or_insert(mesh)
            } else {
                owners.get(&key).copied().unwrap_or(mesh)
            };
            if owner != mesh && position.iter().any(|value| value % coarsest[mesh] != 0.0) {
                groups.join(owner as u32, mesh as u32);
            }
        }
    }
    (0..order.len() as u32).map(|mesh| groups.first(mesh) as usize).collect()
}
