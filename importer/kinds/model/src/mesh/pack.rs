//! Quantizes vertices into the GPU's streams and writes the blob.

use lodestone_engine::Result;
use lodestone_formats::{
    Aabb,
    mesh::{Encoding, Frame, Grid, IndexRange, IndexWidth, Lod, MIN_TIERED_VERTICES, Mesh, Stream},
};
use rayon::prelude::*;

use super::{JoinedMesh, LodIndices, MeshJob, morph, order, uv_density};
use crate::source::{errors::check_size, geometry::Vertices};

/// The most steps across a narrow grid. Rounding both ends outward can add two.
pub(crate) const MAX_STEPS: f32 = 65533.0;

/// A tier leaves gaps between the vertices of the next, which then compress worse. So on a platform that
/// compresses, a mesh with fewer vertices has no tiers, and nor has a level with over a third of the triangles.
const MIN_COMPRESSED_TIERED_VERTICES: usize = 2048;

/// The largest power of two that is not above `value`; 0 for 0.
pub(crate) fn power_of_two_below(value: f32) -> f32 {
    f32::from_bits(value.min(1e18).to_bits() & 0x7f80_0000)
}

/// The smallest power of two that is not below `value`, and not vanishingly small.
pub(crate) fn power_of_two_above(value: f32) -> f32 {
    2.0 * power_of_two_below(value.max(1e-18).next_down())
}

pub(super) fn blob(
    joined: JoinedMesh,
    mut levels: Vec<LodIndices>,
    job: &MeshJob,
) -> Result<Vec<u8>> {
    let uv_densities = uv_densities(&joined.mesh.vertices, &levels[0]);

    // Vertices get their final order first, because morph targets are stored as runs of them.
    let is_small = job.compress && joined.mesh.vertices.len() < MIN_COMPRESSED_TIERED_VERTICES;
    let first_tiered = if is_small { levels.len() } else { first_tiered(&joined, &levels, job) };
    let (order, submeshes) =
        order::vertices(&mut levels, &joined.mesh.vertices.positions, first_tiered, is_small);
    check_size(order.len(), 0)?;
    let (morph_targets, morph_words) = morph::pack(&joined.mesh, &order, job.target_count)?;
    let vertices = joined.mesh.vertices.reorder(&order);

    let positions = Quantizer::new(&vertices.positions, job.position_step);
    let uvs = uv_quantizers(&vertices, job);
    let (bounds, joint_bounds) = bounds(&vertices, &positions);
    // Index 65,535 restarts a strip on some GPUs, whatever the topology.
    let is_narrow = submeshes.iter().all(|submesh| submesh.vertex_count <= 65535);
    let mut mesh = Mesh::default();
    mesh.vertex_count = order.len() as u32;
    mesh.bounds = bounds;
    mesh.unit = job.unit;
    mesh.position_grid = positions.grid;
    mesh.uv_grids = [uvs[0].grid, uvs[1].grid];
    mesh.index_width = if is_narrow { IndexWidth::U16 } else { IndexWidth::U32 };
    mesh.encoding = if job.compress { Encoding::Meshopt } else { Encoding::Plain };
    mesh.submeshes = submeshes;
    mesh.joint_bounds = joint_bounds;
    mesh.morph_targets = morph_targets;
    mesh.attributes.tangents = !vertices.tangents.is_empty();
    mesh.attributes.uv_sets = vertices.uvs.len() as u8;
    mesh.attributes.colors = !vertices.colors.is_empty();
    mesh.uv_densities = uv_densities;
    mesh.lods = levels.iter().map(describe).collect();

    let mut streams = [Vec::new(), Vec::new(), Vec::new(), Vec::new(), morph_words];
    streams.par_iter_mut().zip(Stream::ALL).for_each(|(words, stream)| {
        if stream != Stream::Morphs && mesh.has(stream) {
            words.reserve_exact(mesh.stream_len(stream) as usize / 4);
            write_stream(stream, job.compress, &vertices, &positions, &uvs, words);
        }
    });
    drop(vertices);
    let indices = levels.into_iter().map(|level| level.indices.concat());
    Ok(mesh.write_with_tiers_from(first_tiered, streams, indices.collect())?)
}

/// The finest level that can be loaded without all of the vertices, or else the number of levels.
fn first_tiered(joined: &JoinedMesh, levels: &[LodIndices], job: &MeshJob) -> usize {
    // Such levels take the lowest numbers, which would scatter the runs of morph targets.
    if job.target_count > 0 || joined.mesh.vertices.len() < MIN_TIERED_VERTICES as usize {
        return levels.len();
    }
    let count = |level: &LodIndices| level.indices.iter().map(Vec::len).sum::<usize>();
    let most = if job.compress { count(&levels[0]) / 3 } else { usize::MAX };
    1 + levels[1..].iter().take_while(|level| count(level) > most).count()
}

/// The density of each UV set on each submesh; nothing if there are no UVs.
fn uv_densities(vertices: &Vertices, full: &LodIndices) -> Vec<[[f32; 2]; 2]> {
    let measure = |indices: &Vec<u32>| {
        // A missing set reads as zeros, which stand still.
        [0, 1].map(|set| match vertices.uvs.get(set) {
            Some(uvs) => uv_density::measure(indices, &vertices.positions, uvs),
            None => [f32::INFINITY; 2],
        })
    };
    if vertices.uvs.is_empty() {
        Vec::new()
    } else {
        full.indices.par_iter().map(measure).collect()
    }
}

fn describe(level: &LodIndices) -> Lod {
    let mut lod = Lod::default();
    lod.error = level.error;
    for indices in &level.indices {
        let (first, count) = (lod.index_count, indices.len() as u32);
        lod.ranges.push(IndexRange { first, count });
        lod.index_count += count;
    }
    lod
}

fn write_stream(
    stream: Stream,
    compress: bool,
    vertices: &Vertices,
    positions: &Quantizer<3>,
    uvs: &[Quantizer<2>; 2],
    words: &mut Vec<u32>,
) {
    let uv = |set: usize, vertex: usize| vertices.uvs.get(set).map_or([0.0; 2], |set| set[vertex]);
    for vertex in 0..vertices.len() {
        match stream {
            Stream::Positions => positions.write(vertices.positions[vertex], words),
            Stream::Surface => {
                let frame = Frame {
                    normal: vertices.normals[vertex],
                    tangent: vertices.tangents.get(vertex).copied().unwrap_or_default(),
                };
                words.push(if compress { frame.pack_coarsely() } else { frame.pack() });
                uvs[0].write(uv(0, vertex), words);
            }
            Stream::Extra => {
                let color = vertices.colors.get(vertex).unwrap_or(&[1.0; 4]);
                let color = color.map(|value| meshopt::quantize_unorm(value, 16) as u16);
                words.extend(bytemuck::cast::<_, [u32; 2]>(color));
                uvs[1].write(uv(1, vertex), words);
            }
            Stream::Skin => {
                words.extend(bytemuck::cast::<_, [u32; 4]>(vertices.influences[vertex]))
            }
            _ => {}
        }
    }
}

/// The box around the positions as they are stored, and the box around those that each joint moves.
fn bounds(vertices: &Vertices, quantizer: &Quantizer<3>) -> (Aabb, Vec<Aabb>) {
    let mut joints = Vec::new();
    for (&position, influences) in vertices.positions.iter().zip(&vertices.influences) {
        for (joint, _) in influences.pairs() {
            joints.resize(joints.len().max(joint + 1), Aabb::EMPTY);
            joints[joint] = joints[joint].with(position);
        }
    }
    let round = |bounds: Aabb| {
        if bounds.is_empty() {
            bounds
        } else {
            Aabb::around([bounds.min, bounds.max].map(|corner| quantizer.round(corner)))
        }
    };
    let (min, max) = range(&vertices.positions);
    (round(Aabb { min, max }), joints.into_iter().map(round).collect())
}

fn uv_quantizers(vertices: &Vertices, job: &MeshJob) -> [Quantizer<2>; 2] {
    let mut quantizers = [0, 1].map(|set| {
        let Some(uvs) = vertices.uvs.get(set) else {
            return Quantizer::new(&[[0.0; 2]], 1.0);
        };
        let steps = job.submeshes.iter().map(|submesh| submesh.uv_steps[set]);
        let coarsest = steps.fold(f32::MAX, f32::min);
        let (min, max) = range(uvs);
        let finest = power_of_two_above((max[0] - min[0]).max(max[1] - min[1]) / MAX_STEPS);
        // Uncompressed, all 16 bits are there to be used.
        Quantizer::new(uvs, if job.compress { coarsest } else { coarsest.min(finest) })
    });
    if quantizers.iter().any(|quantizer| quantizer.grid.wide) {
        for quantizer in &mut quantizers {
            quantizer.grid = Grid::WIDE;
        }
    }
    quantizers
}

fn range<const N: usize>(values: &[[f32; N]]) -> ([f32; N], [f32; N]) {
    let (mut min, mut max) = ([f32::MAX; N], [f32::MIN; N]);
    for value in values {
        for axis in 0..N {
            min[axis] = min[axis].min(value[axis]);
            max[axis] = max[axis].max(value[axis]);
        }
    }
    (min, max)
}

/// Rounds values to multiples of a step, and stores them in 16 bits if they fit.
struct Quantizer<const N: usize> {
    /// Wide values are rounded too: they then meet narrow neighbours exactly, and compress better.
    step: f32,
    grid: Grid<N>,
}

impl<const N: usize> Quantizer<N> {
    fn new(values: &[[f32; N]], step: f32) -> Self {
        let wide = Self { step, grid: Grid::WIDE };
        let (min, max) = range(values);
        let (offset, end) = (wide.round(min), wide.round(max));
        let fits = step > 0.0 && (0..N).all(|axis| (end[axis] - offset[axis]) / step <= 65535.0);
        let grid = Grid { wide: false, offset, step };
        if fits { Self { step, grid } } else { wide }
    }

    fn round(&self, value: [f32; N]) -> [f32; N] {
        // Adding and taking away 1.5 × 2⁵² steps leaves no room for a fraction of one.
        let shift = f64::from(self.step) * 6_755_399_441_055_744.0;
        value.map(|value| (f64::from(value) + shift - shift) as f32)
    }

    fn write(&self, value: [f32; N], words: &mut Vec<u32>) {
        let value = self.round(value);
        if self.grid.wide {
            return words.extend(value.map(f32::to_bits));
        }
        let stored = |axis: usize| match value.get(axis) {
            Some(value) => ((value - self.grid.offset[axis]) / self.step) as u32,
            None => 0,
        };
        words.extend((0..N).step_by(2).map(|axis| stored(axis) | stored(axis + 1) << 16));
    }
}
