//! The mesh job: complete and weld the vertices, simplify, order, quantize.

pub(super) mod disjoint_sets;
pub(super) mod distance;
mod hubs;
mod lod;
mod morph;
mod order;
mod pack;
mod prepare;
mod tangents;
mod uv_density;

use std::time::Duration;

use lodestone_engine::{Job, Notes, Result};
use meshopt::VertexDataAdapter;
use rayon::prelude::*;
use serde::Serialize;

pub(super) use self::{
    lod::LodTargets,
    pack::{MAX_STEPS, power_of_two_above, power_of_two_below},
    prepare::weld,
};
use crate::{
    rules::MeshRule,
    source::{errors::check_size, geometry::Primitive, material::MaterialDemands},
};

/// What the simplifier holds for each triangle.
const SIMPLIFIER_BYTES: usize = 160;

#[derive(Serialize)]
pub(super) struct MeshJob {
    pub submeshes: Vec<Submesh>,
    pub target_count: usize,
    /// Whether a material file is drawn on it, whose shader may open triangles that have no area.
    pub may_have_shader: bool,
    pub levels: LodTargets,
    pub lock_borders: bool,
    /// Metres in one of the mesh's units.
    pub unit: f32,
    /// What positions are rounded to; 0 leaves them alone.
    pub position_step: f32,
    pub compress: bool,
}

/// A primitive, and what its materials ask of it.
#[derive(Serialize)]
pub(super) struct Submesh {
    primitive: Primitive,
    /// The UV set that missing tangents are generated from.
    tangent_set: Option<usize>,
    /// The coarsest step that each UV set may be rounded to.
    uv_steps: [f32; 2],
    /// Whether its material is of the kind that leaves and grass have.
    may_be_cards: bool,
}

impl Submesh {
    pub fn new(mut primitive: Primitive, demands: &MaterialDemands, rule: &MeshRule) -> Self {
        let mut sets = std::mem::take(&mut primitive.vertices.uvs);
        let count = primitive.vertices.len();
        let wanted = demands.uv_sets.unwrap_or([0, 1]);
        let mut kept = wanted.map(|set| sets.get_mut(set).map(std::mem::take).unwrap_or_default());
        if kept[0].is_empty() && !kept[1].is_empty() {
            kept[0] = vec![[0.0; 2]; count];
        }
        primitive.vertices.uvs = kept.into_iter().filter(|set| !set.is_empty()).collect();
        let tangent_set = match rule.tangents {
            Some(wanted) => wanted.then_some(demands.tangent_set.unwrap_or(0)),
            None => demands.tangent_set,
        };
        Self {
            tangent_set: tangent_set.filter(|&set| set < primitive.vertices.uvs.len()),
            uv_steps: demands.tiling.map(|tiling| {
                let tiling = if tiling > 0.0 { tiling } else { 1.0 };
                power_of_two_below(2.0 * rule.uv_error / tiling)
            }),
            may_be_cards: demands.is_cut_out,
            primitive,
        }
    }
}

/// All submeshes in one set of vertices.
struct JoinedMesh {
    /// Its indices are full detail, a submesh at a time.
    mesh: Primitive,
    /// Each vertex's submesh. The corners of a triangle agree.
    owners: Vec<u32>,
    submesh_count: usize,
}

impl JoinedMesh {
    /// Appends a copy of `vertex` and returns its index.
    fn duplicate(&mut self, vertex: u32) -> u32 {
        self.owners.push(self.owners[vertex as usize]);
        self.mesh.vertices.duplicate(vertex)
    }

    /// Sorts triangles by submesh.
    fn level(&self, all: &[u32], error: f32) -> LodIndices {
        if self.submesh_count == 1 {
            let indices = vec![all.to_vec()];
            return LodIndices { indices, error };
        }
        let mut indices = vec![Vec::new(); self.submesh_count];
        for triangle in all.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|index| self.owners[index as usize]);
            if a == b && a == c {
                indices[a as usize].extend(triangle);
            }
        }
        LodIndices { indices, error }
    }
}

/// A level of detail, before its vertices get their final numbers.
struct LodIndices {
    /// The triangles of each submesh.
    indices: Vec<Vec<u32>>,
    error: f32,
}

impl Job for MeshJob {
    const NAME: &'static str = "mesh";
    const VERSION: u32 = 5;

    fn memory(&self) -> u64 {
        let primitives = self.submeshes.iter().map(|submesh| &submesh.primitive);
        let bytes = |primitive: &Primitive| {
            let morphs = primitive.vertices.len() * self.target_count * 24;
            primitive.bytes() * 6 + (primitive.indices.len() / 3 * SIMPLIFIER_BYTES + morphs) as u64
        };
        primitives.map(bytes).sum()
    }

    fn cost(&self) -> Duration {
        let nanos = self.submeshes.iter().map(|Submesh { primitive, tangent_set, .. }| {
            let (vertices, triangles) = (&primitive.vertices, primitive.indices.len() / 3);
            // Without seams, a mesh has half as many vertices as triangles.
            let is_hard_edged = vertices.len() * 5 > triangles * 4 || vertices.normals.is_empty();
            let simplifying = match &self.levels {
                LodTargets::Asked(shares) if shares.is_empty() => 0,
                _ if is_hard_edged => 8000,
                _ => 2500,
            };
            let lacks_tangents = tangent_set.is_some() && vertices.tangents.is_empty();
            triangles as u64 * (700 + simplifying + 500 * u64::from(lacks_tangents))
        });
        Duration::from_nanos(nanos.sum())
    }

    fn run(mut self, notes: &mut Notes) -> Result<Vec<u8>> {
        // The simplifier finds edges by index, so equal vertices must be one.
        self.submeshes.par_iter_mut().for_each(|submesh| {
            prepare::complete(&mut submesh.primitive, submesh.tangent_set, self.may_have_shader);
        });

        // Submeshes are simplified as one surface, so that no gap opens between materials.
        let mut joined = JoinedMesh {
            mesh: Primitive::default(),
            owners: Vec::new(),
            submesh_count: self.submeshes.len(),
        };
        for (number, submesh) in (0..).zip(&mut self.submeshes) {
            joined.mesh.append(std::mem::take(&mut submesh.primitive));
            joined.owners.resize(joined.mesh.vertices.len(), number);
            check_size(joined.mesh.vertices.len(), joined.mesh.indices.len())?;
        }

        // Ordering full detail does not depend on the coarser levels, so the two run side by side.
        let positions = &joined.mesh.vertices.positions;
        let (full, chain) = rayon::join(
            || {
                let mut full = joined.level(&joined.mesh.indices, 0.0);
                order::triangles(&mut full, positions, self.compress, true);
                full
            },
            || lod::LodChain::new(&joined, &self, notes),
        );
        let mut levels = chain.into_levels(&mut joined);
        let positions = &joined.mesh.vertices.positions;
        levels
            .par_iter_mut()
            .for_each(|level| order::triangles(level, positions, self.compress, false));
        levels.insert(0, full);
        pack::blob(joined, levels, &self)
    }
}

/// `positions` as meshoptimizer takes them.
pub(super) fn adapter(positions: &[[f32; 3]]) -> VertexDataAdapter<'_> {
    VertexDataAdapter {
        reader: std::io::Cursor::new(bytemuck::cast_slice(positions)),
        vertex_count: positions.len(),
        vertex_stride: size_of::<[f32; 3]>(),
        position_offset: 0,
    }
}

/// Twice the area of a triangle, along its normal.
fn area_vector(positions: &[[f32; 3]], triangle: &[u32; 3]) -> glam::Vec3 {
    let [a, b, c] = triangle.map(|index| glam::Vec3::from(positions[index as usize]));
    (b - a).cross(c - a)
}
