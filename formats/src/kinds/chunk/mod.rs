//! A 32³ piece of a voxel [world](crate::world): its quads, its baked light and its voxels.
//!
//! A chunk does not know where it is, so equal chunks share one blob.
//!
//! Light is stored for each exposed face, one array for each [`LightGroup`] that reaches the chunk,
//! at a gain of 1. The arrays follow the opaque quads face by face, and then the *border*: the
//! faces of neighbouring chunks that share a corner with those. So a chunk can be lit with no
//! neighbour loaded, and meets each one without a seam.

mod gains;
mod groups;
mod light;
mod quad;

use bytemuck::Pod;
use bytes::Bytes;
use rkyv::{Archive, Deserialize, Serialize};

pub use self::{
    gains::Gains,
    groups::{ByGroup, LightGroup},
    light::{AmbientCube, Corner, Probe, Rgb9e5, SunShare},
    quad::{Face, Facing, MaterialId, Quad},
};
use crate::{Blob, BlobWriter, Descriptor, FormatError, Kind, Section, Span, error::ensure_of};

/// Cells along each edge of a chunk.
pub const CHUNK_SIZE: usize = 32;

/// Cells in a chunk.
pub const CHUNK_VOLUME: usize = CHUNK_SIZE * CHUNK_SIZE * CHUNK_SIZE;

/// A bit for each cell of a chunk: bit `x` of row `y + 32z`.
pub type Rows = [u32; CHUNK_SIZE * CHUNK_SIZE];

/// Where `cell` lies in a chunk's voxels: x runs fastest, then y, then z.
#[inline]
pub const fn voxel_index(cell: [u32; 3]) -> usize {
    (cell[0] & 31 | (cell[1] & 31) << 5 | (cell[2] & 31) << 10) as usize
}

/// The groups that a chunk's descriptor has room for. [`FurtherGroups`] holds the others.
const LAYOUT_GROUPS: usize = 9;

/// Where a chunk's arrays lie in its payload. Read it through [`Chunk`].
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct ChunkLayout {
    /// The opaque quads, then the glass ones.
    quads: Span,
    opaque_quads: u32,
    border: Span,
    /// Empty if no sunlight arrives.
    sun: Span,
    /// Empty for a group that is black.
    light: [Span; LAYOUT_GROUPS],
    probes: Span,
    cubes: [Span; LAYOUT_GROUPS],
    palette: Span,
    /// An index into the palette for each cell, in the fewest of 0, 1, 2, 4, 8 or 16 bits.
    voxels: Span,
}

impl Descriptor for ChunkLayout {
    const KIND: Kind = Kind::CHUNK;
    const VERSION: u32 = 1;
}

/// The light and the cubes of each group after the descriptor's, up to the last that is not black.
#[derive(Clone, Debug, Default, Archive, Serialize, Deserialize)]
struct FurtherGroups(Vec<[Span; 2]>);

impl Section for FurtherGroups {
    const TAG: [u8; 4] = *b"grps";
}

/// The content of a chunk that is to be written.
#[derive(Clone, Debug, Default)]
pub struct NewChunk {
    /// [`CHUNK_VOLUME`] cells in the order of [`voxel_index`], or none for a chunk of air.
    pub voxels: Vec<MaterialId>,
    /// Sorted by facing and layer, with their patches of corners end to end.
    pub opaque: Vec<Quad>,
    /// Quads of glass.
    pub glass: Vec<Quad>,
    /// Faces of neighbouring chunks, sorted.
    pub border: Vec<Face>,
    /// For each face of `opaque` and then of `border`; may be empty.
    pub sun: Vec<SunShare>,
    /// Irradiance by group, for the same faces; each may be empty.
    pub light: ByGroup<Rgb9e5>,
    /// Where the ambient cubes stand.
    pub probes: Vec<Probe>,
    /// By group, a cube for each probe; each may be empty.
    pub cubes: ByGroup<AmbientCube>,
}

impl NewChunk {
    /// The chunk's blob. Arrays of light that are all black are left out.
    pub fn to_blob(&self) -> Result<Vec<u8>, FormatError> {
        let (palette, packed) = pack_voxels(&self.voxels);
        self.write(&palette, &packed)
    }

    /// [`NewChunk::to_blob`] with the voxels of `other`, which need no packing.
    pub fn to_blob_with_voxels_of(&self, other: &Chunk) -> Result<Vec<u8>, FormatError> {
        self.write(other.palette(), other.slice(other.layout.voxels))
    }

    fn write(&self, palette: &[MaterialId], packed: &[u32]) -> Result<Vec<u8>, FormatError> {
        fn push_unless_black<T: Pod>(writer: &mut BlobWriter, items: &[T]) -> Span {
            let words: &[u32] = bytemuck::cast_slice(items);
            if words.iter().any(|&word| word != 0) { writer.push(items) } else { Span::default() }
        }
        fn push_first<T: Pod>(
            writer: &mut BlobWriter,
            arrays: &ByGroup<T>,
        ) -> [Span; LAYOUT_GROUPS] {
            let mut spans = [Span::default(); LAYOUT_GROUPS];
            for (span, group) in spans.iter_mut().zip(LightGroup::all()) {
                *span = push_unless_black(writer, &arrays[group]);
            }
            spans
        }
        let writer = &mut BlobWriter::new();
        let layout = ChunkLayout {
            quads: writer.push(&[&self.opaque[..], &self.glass[..]].concat()),
            opaque_quads: self.opaque.len() as u32,
            border: writer.push(&self.border),
            sun: push_unless_black(writer, &self.sun),
            light: push_first(writer, &self.light),
            probes: writer.push(&self.probes),
            cubes: push_first(writer, &self.cubes),
            palette: writer.push(palette),
            voxels: writer.push(packed),
        };
        let further = LightGroup::all().skip(LAYOUT_GROUPS).map(|group| {
            let light = push_unless_black(writer, &self.light[group]);
            [light, push_unless_black(writer, &self.cubes[group])]
        });
        let mut further: Vec<_> = further.collect();
        if let Some(last) = further.iter().rposition(|&spans| spans != [Span::default(); 2]) {
            further.truncate(last + 1);
            writer.add_section(&FurtherGroups(further))?;
        }
        std::mem::take(writer).finish(&layout)
    }
}

/// The bits in one palette index. It is a power of two, so that no index straddles two words.
fn index_bits(palette_len: usize) -> usize {
    match palette_len {
        0 | 1 => 0,
        len => ((len - 1).ilog2() as usize + 1).next_power_of_two(),
    }
}

/// The sorted palette of `voxels`, and their packed indices into it.
fn pack_voxels(voxels: &[MaterialId]) -> (Vec<MaterialId>, Vec<u32>) {
    let mut palette: Vec<_> = voxels.chunk_by(|a, b| a == b).map(|run| run[0]).collect();
    palette.sort_unstable();
    palette.dedup();
    if palette.is_empty() {
        palette.push(MaterialId::AIR);
    }
    let bits = index_bits(palette.len());
    let mut packed = vec![0; voxels.len() * bits / 32];
    let mut palette_index = 0;
    for (word, voxels) in packed.iter_mut().zip(voxels.chunks(32 / bits.max(1))) {
        for (nth, voxel) in voxels.iter().enumerate() {
            // Neighbours mostly have one material, so the palette is searched only at a change.
            if palette[palette_index] != *voxel {
                palette_index = palette.partition_point(|id| id < voxel);
            }
            *word |= (palette_index as u32) << (nth * bits);
        }
    }
    (palette, packed)
}

/// A checked chunk, read in place. Cloning shares the bytes.
///
/// Quads stay inside the chunk and inside its corner light. Their materials are not checked: draw
/// an id that the world lacks as black.
#[derive(Clone, Debug)]
pub struct Chunk {
    blob: Blob<ChunkLayout>,
    layout: ChunkLayout,
    further: FurtherGroups,
    faces: u32,
    corners: u32,
}

impl Chunk {
    /// Checks a chunk's bytes.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, FormatError> {
        Self::from_blob(Blob::parse(bytes)?)
    }

    /// Checks that a blob's arrays agree with each other.
    pub fn from_blob(blob: Blob<ChunkLayout>) -> Result<Self, FormatError> {
        let check = ensure_of("a chunk");
        let layout = blob.deserialize()?;
        let quads = blob.slice::<Quad>(layout.quads)?;
        let opaque = layout.opaque_quads as usize;
        check(
            opaque <= quads.len()
                && quads.len() <= 6 * CHUNK_VOLUME
                && quads.iter().all(|quad| quad.is_valid()),
            "quads are out of range",
        )?;
        let (mut faces, mut corners) = (0, 0);
        for quad in &quads[..opaque] {
            check(quad.first_corner() == corners, "corners are out of order")?;
            faces += quad.face_count();
            corners += quad.corner_count();
        }
        let border = blob.slice::<Face>(layout.border)?;
        check(
            border.iter().all(|face| face.is_valid()) && border.is_sorted(),
            "border is invalid",
        )?;
        let further = blob.section::<FurtherGroups>()?.unwrap_or_default();
        let further_light = further.0.iter().map(|[light, _]| light);
        for &span in layout.light.iter().chain(further_light).chain([&layout.sun]) {
            let len = blob.slice::<u32>(span)?.len();
            check(
                len == 0 || len == faces as usize + border.len(),
                "light does not match its faces",
            )?;
        }
        let probes = blob.slice::<Probe>(layout.probes)?;
        let is_probe = |probe: &Probe| probe.spacing > 0 && probe.cell.iter().all(|&c| c < 32);
        check(probes.iter().all(is_probe), "probes are out of range")?;
        for &span in layout.cubes.iter().chain(further.0.iter().map(|[_, cubes]| cubes)) {
            let len = blob.slice::<AmbientCube>(span)?.len();
            check(len == 0 || len == probes.len(), "ambient cubes do not match its probes")?;
        }
        let palette = blob.slice::<MaterialId>(layout.palette)?.len();
        let words = blob.slice::<u32>(layout.voxels)?.len();
        check(
            (1..=CHUNK_VOLUME).contains(&palette)
                && words * 32 == CHUNK_VOLUME * index_bits(palette),
            "voxels do not match its palette",
        )?;
        Ok(Self { blob, layout, further, faces, corners })
    }

    fn slice<T: Pod>(&self, span: Span) -> &[T] {
        // `from_blob` has checked every span.
        self.blob.slice(span).unwrap_or_default()
    }

    /// Where a group's light and its cubes lie.
    fn spans(&self, group: LightGroup) -> [Span; 2] {
        match group.index().checked_sub(LAYOUT_GROUPS) {
            None => [self.layout.light[group.index()], self.layout.cubes[group.index()]],
            Some(nth) => self.further.0.get(nth).copied().unwrap_or_default(),
        }
    }

    /// The blob that this reads.
    pub fn blob(&self) -> &Blob<ChunkLayout> {
        &self.blob
    }

    /// The opaque quads, then the glass ones.
    pub fn quads(&self) -> &[Quad] {
        self.slice(self.layout.quads)
    }

    /// The quads that stop light, sorted by facing.
    pub fn opaque_quads(&self) -> &[Quad] {
        &self.quads()[..self.layout.opaque_quads as usize]
    }

    /// The quads that filter light. Their front sides multiply what lies behind by their colour.
    pub fn glass_quads(&self) -> &[Quad] {
        &self.quads()[self.layout.opaque_quads as usize..]
    }

    /// How many faces the opaque quads cover.
    pub fn face_count(&self) -> usize {
        self.faces as usize
    }

    /// How many [`Corner`]s the opaque quads own.
    pub fn corner_count(&self) -> usize {
        self.corners as usize
    }

    /// The size of the quads and the corners together.
    pub fn gpu_bytes(&self) -> usize {
        size_of_val(self.quads()) + self.corner_count() * size_of::<Corner>()
    }

    /// The faces of neighbouring chunks whose light follows this chunk's own.
    pub fn border(&self) -> &[Face] {
        self.slice(self.layout.border)
    }

    /// The groups that light its faces, its border or its probes.
    pub fn groups(&self) -> impl Iterator<Item = LightGroup> {
        let stored = LightGroup::all().take(LAYOUT_GROUPS + self.further.0.len());
        stored.filter(|&group| self.spans(group) != [Span::default(); 2])
    }

    /// One group's irradiance on each face and then on the border; empty if it is all black.
    pub fn light(&self, group: LightGroup) -> &[Rgb9e5] {
        self.slice(self.spans(group)[0])
    }

    /// The sun's visibility from each face and then from the border; empty if it is all shadow.
    pub fn sun(&self) -> &[SunShare] {
        self.slice(self.layout.sun)
    }

    /// Where the ambient cubes stand. Coarse chunks have none.
    pub fn probes(&self) -> &[Probe] {
        self.slice(self.layout.probes)
    }

    /// One group's cube at each probe; empty if they are all black.
    pub fn cubes(&self, group: LightGroup) -> &[AmbientCube] {
        self.slice(self.spans(group)[1])
    }

    /// The materials that occur, air included, sorted.
    pub fn palette(&self) -> &[MaterialId] {
        self.slice(self.layout.palette)
    }

    /// The material of `cell`, whose coordinates are taken modulo 32.
    pub fn voxel(&self, cell: [u32; 3]) -> MaterialId {
        self.voxel_reader()(voxel_index(cell))
    }

    /// Every cell, in the order of [`voxel_index`].
    pub fn voxels(&self) -> Vec<MaterialId> {
        (0..CHUNK_VOLUME).map(self.voxel_reader()).collect()
    }

    /// Bit `x` of row `y + 32z` says whether `is_set` holds for that cell's material.
    pub fn rows(&self, is_set: impl Fn(MaterialId) -> bool) -> Box<Rows> {
        let (palette, words) = (self.palette(), self.slice::<u32>(self.layout.voxels));
        let bits = index_bits(palette.len());
        let at =
            |palette_index: usize| is_set(palette.get(palette_index).copied().unwrap_or_default());
        let mut rows = Box::new([0; CHUNK_SIZE * CHUNK_SIZE]);
        match bits {
            0 => rows.fill(if at(0) { u32::MAX } else { 0 }),
            16 => {
                let palette_indices: &[u16] = bytemuck::cast_slice(words);
                for (row, palette_indices) in
                    rows.iter_mut().zip(palette_indices.chunks_exact(CHUNK_SIZE))
                {
                    *row = palette_indices
                        .iter()
                        .rev()
                        .fold(0, |r, &p| r << 1 | u32::from(at(p.into())));
                }
            }
            _ => {
                // A table turns each byte of indices into the bits of its cells.
                let (cells, mask) = (8 / bits, (1 << bits) - 1);
                let set: Vec<_> =
                    (0..=mask).map(|palette_index| u32::from(at(palette_index))).collect();
                let table: [u32; 256] = std::array::from_fn(|byte| {
                    (0..cells).fold(0, |row, x| row | set[byte >> (x * bits) & mask] << x)
                });
                let bytes: &[u8] = bytemuck::cast_slice(words);
                for (row, bytes) in rows.iter_mut().zip(bytes.chunks_exact(4 * bits)) {
                    let bytes = bytes.iter().rev();
                    *row = bytes.fold(0, |row, &byte| row << cells | table[usize::from(byte)]);
                }
            }
        }
        rows
    }

    fn voxel_reader(&self) -> impl Fn(usize) -> MaterialId {
        let (palette, words) = (self.palette(), self.slice::<u32>(self.layout.voxels));
        let bits = index_bits(palette.len());
        move |index| {
            let word = words.get(index * bits / 32).copied().unwrap_or(0);
            let palette_index = word >> (index * bits % 32) & ((1 << bits) - 1);
            palette.get(palette_index as usize).copied().unwrap_or_default()
        }
    }
}
