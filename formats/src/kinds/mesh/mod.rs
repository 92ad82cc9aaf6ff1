//! Meshes: quantized vertex streams, and one index buffer for each level of detail.
//!
//! A mesh holds no name and no id, so equal meshes share one blob. The node that shows it says which
//! material each [`Submesh`] gets.
//!
//! | [`Stream`] | Bytes | Holds |
//! |---|---|---|
//! | `Positions` | 8 (12 wide) | `Unorm16x4` with w = 0, or `Float32x3` |
//! | `Surface` | 8 (12 wide) | the tangent frame as `Uint32`; UV set 0 as `Unorm16x2` or `Float32x2` |
//! | `Extra`, optional | 12 (16 wide) | linear colour as `Unorm16x4`; UV set 1, as wide as set 0 |
//! | `Skin`, optional | 16 | joints as `Uint16x4`; weights as `Unorm16x4`, which sum to 1 |
//! | `Morphs`, optional | 12 a delta | for a storage buffer: see [`MorphTarget`] |
//!
//! In a mesh with a [`Mesh::lightmap_size`], each item of `Surface` ends with four more bytes: its lightmap UV
//! as `Unorm16x2`.
//!
//! One shader reads both widths: `value = grid.offset + grid.scale() * attribute`, with the [`Grid`]
//! of the positions or of the UV set. [`FRAME_WGSL`] unpacks the tangent frame.
//!
//! To draw submesh `s` at level `l`, bind the indices of `lods[l]` and draw `lods[l].ranges[s]` with
//! `submeshes[s].base_vertex`.
//!
//! Coarse levels come first in the payload, with the vertices that they use. [`Mesh::level_span`] says
//! how much of it a level needs, and [`Mesh::decode_level`] turns that into buffers.

mod codecs;
mod encoding;
mod frame;
mod renumbering;
mod tiers;

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

pub use encoding::Encoding;
pub use frame::{FRAME_WGSL, Frame};
pub use tiers::{Decoded, MIN_TIERED_VERTICES};

use self::tiers::{Tier, Tiers};
use crate::{
    Aabb, Blob, BlobHead, Descriptor, FormatError, Kind, Section, Span, error::ensure,
    kinds::space::finite,
};

/// The most vertices in one mesh.
pub const MAX_VERTICES: u32 = 1 << 26;
/// The most indices in one level of detail.
pub const MAX_INDICES: u32 = 3 << 26;

/// A mesh's descriptor. Get one with [`Mesh::read`].
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mesh {
    /// Vertices in each stream.
    pub vertex_count: u32,
    /// The box around the vertices, with no skin or morph applied.
    pub bounds: Aabb,
    /// Metres in one of the mesh's units, at the largest scale that its model shows it. It is for
    /// reports: a renderer takes the scale from the matrix that it draws with.
    pub unit: f32,
    /// How positions are stored.
    pub position_grid: Grid<3>,
    /// How each UV set is stored. Both have the same width.
    pub uv_grids: [Grid<2>; 2],
    /// Which attributes are real. The others hold neutral values.
    pub attributes: Attributes,
    /// The width of the indices, at every level.
    pub index_width: IndexWidth,
    /// How the streams and indices lie in the payload.
    pub encoding: Encoding,
    /// Where each [`Stream`] is stored, in the order of [`Stream::ALL`]; empty if it is absent.
    /// A stream that is stored a level at a time has other data between its pieces.
    pub streams: [Span; 5],
    /// The parts that take one material each. There is at least one.
    pub submeshes: Vec<Submesh>,
    /// The levels of detail, full detail first. There is at least one.
    pub lods: Vec<Lod>,
    /// For each joint up to the last that is used, the box around the vertices that it moves, in the
    /// mesh's space. A posed mesh lies within the union of these, each under its joint's matrix.
    /// Empty unless the mesh is skinned.
    pub joint_bounds: Vec<Aabb>,
    /// The morph targets.
    pub morph_targets: Vec<MorphTarget>,
    /// [`Mesh::uv_density`] for each submesh and UV set, or nothing. It is stored in a section, which
    /// [`Mesh::read`] reads and [`Blob::deserialize`] does not.
    #[rkyv(with = rkyv::with::Skip)]
    pub uv_densities: Vec<[[f32; 2]; 2]>,
    /// Set if it has lightmap UVs: the width and height, in texels, of the rectangle that they were laid
    /// out for. From a section too.
    #[rkyv(with = rkyv::with::Skip)]
    pub lightmap_size: Option<[u32; 2]>,
    /// From a section too. Empty if every level needs every vertex.
    #[rkyv(with = rkyv::with::Skip)]
    tiers: Vec<Tier>,
}

/// Holds [`Mesh::uv_densities`].
#[derive(Archive, Serialize, Deserialize)]
struct UvDensities(Vec<[[f32; 2]; 2]>);

impl Section for UvDensities {
    const TAG: [u8; 4] = *b"uvds";
}

/// Holds [`Mesh::lightmap_size`].
#[derive(Archive, Serialize, Deserialize)]
struct LightmapSize([u32; 2]);

impl Section for LightmapSize {
    const TAG: [u8; 4] = *b"lmap";
}

impl Descriptor for Mesh {
    const KIND: Kind = Kind::MESH;
    const VERSION: u32 = 1;
}

/// One buffer of per-vertex data. The module's table gives each layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stream {
    /// Positions alone, for depth passes.
    Positions,
    /// The tangent frame, UV set 0 and any lightmap UV.
    Surface,
    /// Colour and UV set 1.
    Extra,
    /// Joints and weights.
    Skin,
    /// The deltas of all morph targets.
    Morphs,
}

impl Stream {
    /// Every stream, in the order of [`Mesh::streams`].
    pub const ALL: [Self; 5] =
        [Self::Positions, Self::Surface, Self::Extra, Self::Skin, Self::Morphs];
}

/// Which attributes a mesh really has. It always has positions and normals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attributes {
    /// Without them, tangents are arbitrary unit vectors at right angles to the normal.
    pub tangents: bool,
    /// 0, 1 or 2. A missing set reads as zeros.
    pub uv_sets: u8,
    /// Without them, colours read as white.
    pub colors: bool,
}

/// How the numbers of one attribute are stored.
///
/// The importer picks `wide` where 16 bits would break its error bound: for large meshes and heavily
/// tiled UVs.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Grid<const N: usize> {
    /// Whether the components are `f32` rather than `u16`.
    pub wide: bool,
    /// The value of a stored 0.
    pub offset: [f32; N],
    /// The value of one stored unit: a power of two, so that round coordinates stay exact.
    pub step: f32,
}

impl<const N: usize> Grid<N> {
    /// Floats, stored as they are.
    pub const WIDE: Self = Self { wide: true, offset: [0.0; N], step: 1.0 };

    /// What a shader multiplies the attribute by, given that it reads 16 bits as a value in 0..=1.
    pub fn scale(&self) -> f32 {
        if self.wide { self.step } else { self.step * 65535.0 }
    }

    /// The value at the start of `bytes`.
    ///
    /// # Panics
    ///
    /// If `bytes` is too short to hold one.
    pub fn decode(&self, bytes: &[u8]) -> [f32; N] {
        std::array::from_fn(|axis| {
            let stored = if self.wide {
                bytemuck::pod_read_unaligned::<f32>(&bytes[axis * 4..][..4])
            } else {
                bytemuck::pod_read_unaligned::<u16>(&bytes[axis * 2..][..2]).into()
            };
            self.offset[axis] + self.step * stored
        })
    }

    fn is_finite(&self) -> bool {
        finite(&self.offset) && self.scale().is_finite()
    }
}

impl<const N: usize> Default for Grid<N> {
    fn default() -> Self {
        Self { wide: false, offset: [0.0; N], step: 1.0 }
    }
}

/// The size of an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum IndexWidth {
    /// No submesh has more than 65,535 vertices.
    #[default]
    U16,
    /// Some submesh has more than 65,535 vertices.
    U32,
}

impl IndexWidth {
    /// Bytes in one index.
    pub fn bytes(self) -> usize {
        match self {
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

/// The vertices of the triangles that take one material.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submesh {
    /// Added to each of its indices.
    pub base_vertex: u32,
    /// How many vertices it has, for all levels.
    pub vertex_count: u32,
}

impl Submesh {
    /// The `vertex_count` vertices that start at `base_vertex`.
    pub fn new(base_vertex: u32, vertex_count: u32) -> Self {
        Self { base_vertex, vertex_count }
    }
}

/// One level of detail: a list of counter-clockwise triangles.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lod {
    /// How far this level strays from full detail, in metres at a scale of 1. Multiply it by the
    /// largest scale of the node or of the joint matrices. It never falls from one level to the next.
    pub error: f32,
    /// Where the indices are stored.
    pub indices: Span,
    /// How many indices there are.
    pub index_count: u32,
    /// The indices of each submesh. A range may be empty at a coarse level.
    pub ranges: Vec<IndexRange>,
}

/// A run of a level's indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct IndexRange {
    /// The first index.
    pub first: u32,
    /// How many; a multiple of three.
    pub count: u32,
}

impl IndexRange {
    fn places(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }
}

/// Offsets that a weight adds to a run of vertices, before skinning.
///
/// Vertex `v` (base vertex included) is moved if `v - first_vertex < vertex_count`, by delta number
/// `first_delta + v - first_vertex` of [`Stream::Morphs`]. A delta is six `Snorm16` values, or three
/// words for `unpack2x16snorm`: the position's xyz times `position_scale`, then the normal's xyz times
/// [`MorphTarget::NORMAL_SCALE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct MorphTarget {
    /// The first vertex that moves.
    pub first_vertex: u32,
    /// How many vertices have a delta.
    pub vertex_count: u32,
    /// The number of the first vertex's delta: the sum of the earlier targets' `vertex_count`.
    pub first_delta: u32,
    /// The position offset of a stored 1.
    pub position_scale: f32,
    /// The box around zero and the position offsets.
    pub reach: Aabb,
}

impl MorphTarget {
    /// The normal offset of a stored 1.
    pub const NORMAL_SCALE: f32 = 2.0;
}

impl Mesh {
    /// The descriptor at the start of a blob, checked: every count, range and span in it agrees with
    /// the others.
    ///
    /// The values of indices and joints are not checked, since that would touch every byte; GPUs
    /// bound such reads.
    pub fn read(head: &BlobHead<Self>) -> Result<Self, FormatError> {
        let mut mesh = head.deserialize()?;
        mesh.tiers = head.section()?.map_or_else(Vec::new, |Tiers(tiers)| tiers);
        mesh.uv_densities = head.section()?.map_or_else(Vec::new, |UvDensities(all)| all);
        mesh.lightmap_size = head.section()?.map(|LightmapSize(size)| size);
        mesh.check_vertices()?;
        for span in mesh.streams {
            head.range(span)?;
        }
        mesh.check_streams()?;
        ensure(!mesh.lods.is_empty(), "a mesh has no level of detail")?;
        for lod in &mesh.lods {
            head.range(lod.indices)?;
            mesh.check_lod(lod)?;
            let fits = mesh.encoding.can_hold(lod.indices, mesh.indices_len(lod));
            ensure(fits, "a level of detail is invalid")?;
        }
        Ok(mesh)
    }

    /// [`Mesh::read`] for a whole blob.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        Self::read(&BlobHead::parse(blob.bytes())?)
    }

    /// Where `stream` is stored.
    pub fn span(&self, stream: Stream) -> Span {
        self.streams[stream as usize]
    }

    /// Whether the mesh has `stream`.
    pub fn has(&self, stream: Stream) -> bool {
        self.stream_len(stream) > 0
    }

    /// Bytes from one item of `stream` to the next.
    pub fn stride(&self, stream: Stream) -> usize {
        let uv = if self.uv_grids[0].wide { 8 } else { 4 };
        match stream {
            Stream::Positions if self.position_grid.wide => 12,
            Stream::Positions => 8,
            Stream::Surface if self.lightmap_size.is_some() => 4 + uv + 4,
            Stream::Surface => 4 + uv,
            Stream::Extra => 8 + uv,
            Stream::Skin => 16,
            Stream::Morphs => 12,
        }
    }

    /// The length of `stream` once decoded; 0 if it is absent.
    pub fn stream_len(&self, stream: Stream) -> u64 {
        let items = match stream {
            Stream::Extra if !self.attributes.colors && self.attributes.uv_sets < 2 => 0,
            Stream::Skin if self.joint_bounds.is_empty() => 0,
            Stream::Morphs => {
                let targets = self.morph_targets.iter();
                targets.map(|target| u64::from(target.vertex_count)).sum()
            }
            _ => u64::from(self.vertex_count),
        };
        items * self.stride(stream) as u64
    }

    /// The length of a level's indices once decoded. It is padded to a multiple of four bytes, as
    /// buffer copies require.
    pub fn indices_len(&self, lod: &Lod) -> u64 {
        (u64::from(lod.index_count) * self.index_width.bytes() as u64).next_multiple_of(4)
    }

    /// The mesh's units of surface along one unit of U and along one of V, where the submesh's texels
    /// are largest. Divide them by a texture's width and height: the larger result is a texel's size.
    ///
    /// They are infinite where UVs stand still across faces, as on a palette. `None` if the mesh does
    /// not say. Both mean that every mip is needed.
    pub fn uv_density(&self, submesh: usize, uv_set: usize) -> Option<[f32; 2]> {
        self.uv_densities.get(submesh)?.get(uv_set).copied()
    }

    /// The box around the vertices under these morph weights, before skinning.
    pub fn morphed_bounds(&self, bounds: Aabb, weights: &[f32]) -> Aabb {
        let mut grown = bounds;
        if !bounds.is_empty() {
            for (target, weight) in self.morph_targets.iter().zip(weights) {
                for axis in 0..3 {
                    let low = target.reach.min[axis] * weight;
                    let high = target.reach.max[axis] * weight;
                    grown.min[axis] += low.min(high);
                    grown.max[axis] += low.max(high);
                }
            }
        }
        grown
    }

    fn check_vertices(&self) -> Result<(), FormatError> {
        let within = |first: u32, count: u32| {
            u64::from(first) + u64::from(count) <= u64::from(self.vertex_count)
        };
        ensure(
            (1..=MAX_VERTICES).contains(&self.vertex_count),
            "a mesh has no vertices or too many",
        )?;
        ensure(
            self.bounds.is_finite()
                && self.position_grid.is_finite()
                && self.uv_grids.iter().all(Grid::is_finite)
                && self.joint_bounds.iter().all(Aabb::is_finite),
            "a mesh's bounds are not finite",
        )?;
        ensure(
            self.uv_grids[0].wide == self.uv_grids[1].wide && self.attributes.uv_sets <= 2,
            "a mesh's UV sets disagree",
        )?;
        ensure(!self.submeshes.is_empty(), "a mesh has no submesh")?;
        for submesh in &self.submeshes {
            let inside = within(submesh.base_vertex, submesh.vertex_count);
            ensure(inside, "a submesh runs past the last vertex")?;
        }
        ensure(
            [0, self.submeshes.len()].contains(&self.uv_densities.len())
                && self.uv_densities.iter().flatten().flatten().all(|&density| density >= 0.0),
            "a mesh's UV densities are invalid",
        )?;
        let mut deltas = 0;
        for target in &self.morph_targets {
            ensure(
                within(target.first_vertex, target.vertex_count)
                    && u64::from(target.first_delta) == deltas
                    && target.position_scale.is_finite()
                    && target.reach.is_finite(),
                "a morph target is invalid",
            )?;
            deltas += u64::from(target.vertex_count);
        }
        Ok(())
    }

    fn check_lod(&self, lod: &Lod) -> Result<(), FormatError> {
        let is_valid = |range: &IndexRange| {
            range.count.is_multiple_of(3)
                && u64::from(range.first) + u64::from(range.count) <= u64::from(lod.index_count)
        };
        ensure(
            (3..=MAX_INDICES).contains(&lod.index_count)
                && lod.index_count.is_multiple_of(3)
                && (0.0..=f32::MAX).contains(&lod.error)
                && lod.ranges.len() == self.submeshes.len()
                && lod.ranges.iter().all(is_valid),
            "a level of detail is invalid",
        )
    }
}
