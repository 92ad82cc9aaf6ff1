//! One submesh of a cooked mesh, read from the GPU's streams.

use std::{f32::consts::TAU, ops::Range};

use bytemuck::pod_read_unaligned;
use glam::Vec3;
use lodestone_formats::{
    FormatError,
    mesh::{Decoded, Frame, IndexWidth, Mesh, MorphTarget, Stream},
};

/// The bits of a packed frame that hold the normal. The ten above them are the tangent's angle.
const NORMAL_BITS: u32 = (1 << 20) - 1;

pub(super) struct DecodedSubmesh<'a> {
    pub mesh: &'a Mesh,
    decoded: &'a Decoded,
    number: usize,
    vertices: Range<usize>,
}

impl<'a> DecodedSubmesh<'a> {
    /// `decoded` has every level.
    pub fn new(mesh: &'a Mesh, decoded: &'a Decoded, number: usize) -> Self {
        let submesh = mesh.submeshes[number];
        let first = submesh.base_vertex as usize;
        Self { mesh, decoded, number, vertices: first..first + submesh.vertex_count as usize }
    }

    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// The triangles of a level, which are none if the submesh has vanished there.
    pub fn indices(&self, level: usize) -> Result<Vec<u32>, FormatError> {
        let (range, width) = (self.mesh.lods[level].ranges[self.number], self.mesh.index_width);
        let items = self.decoded.indices[level].chunks_exact(width.bytes());
        let items = items.skip(range.first as usize).take(range.count as usize);
        let indices: Vec<u32> = match width {
            IndexWidth::U16 => items.map(|bytes| pod_read_unaligned::<u16>(bytes).into()).collect(),
            IndexWidth::U32 => items.map(pod_read_unaligned).collect(),
        };
        if indices.iter().any(|&index| index as usize >= self.len()) {
            return Err(FormatError::damaged("an index is out of range"));
        }
        Ok(indices)
    }

    pub fn positions(&self) -> Vec<[f32; 3]> {
        self.read(Stream::Positions, |bytes| self.mesh.position_grid.decode(bytes))
    }

    pub fn normals(&self) -> Vec<[f32; 3]> {
        self.read(Stream::Surface, |bytes| {
            Frame::unpack(pod_read_unaligned::<u32>(&bytes[..4]) & NORMAL_BITS).normal
        })
    }

    pub fn tangents(&self) -> Vec<[f32; 4]> {
        self.read(Stream::Surface, |bytes| {
            // `Frame::unpack` turns the tangent with the system's sine, whose last bit is not the same
            // everywhere. So it unpacks the angle of zero, and the turn is made here.
            let bits: u32 = pod_read_unaligned(&bytes[..4]);
            let Frame { normal, tangent } = Frame::unpack(bits & !(1023 << 20));
            let (sin, cos) = libm::sincosf((bits >> 20 & 1023) as f32 * (TAU / 1024.0));
            let first = Vec3::from_slice(&tangent);
            (first * cos + Vec3::from(normal).cross(first) * sin).extend(tangent[3]).into()
        })
    }

    /// A set that the mesh lacks reads as zeros.
    pub fn uvs(&self, set: usize) -> Vec<[f32; 2]> {
        let (stream, offset) = [(Stream::Surface, 4), (Stream::Extra, 8)][set];
        if !self.mesh.has(stream) {
            return vec![[0.0; 2]; self.len()];
        }
        self.read(stream, |bytes| self.mesh.uv_grids[set].decode(&bytes[offset..]))
    }

    /// In 65,535ths, for a mesh that has them.
    pub fn lightmap_uvs(&self) -> Vec<[u16; 2]> {
        self.read(Stream::Surface, |bytes| pod_read_unaligned(&bytes[bytes.len() - 4..]))
    }

    pub fn colors(&self) -> Vec<[u16; 4]> {
        self.read(Stream::Extra, |bytes| pod_read_unaligned(&bytes[..8]))
    }

    /// Each vertex's joints, and their weights in 65,535ths.
    pub fn influences(&self) -> Vec<[[u16; 4]; 2]> {
        self.read(Stream::Skin, pod_read_unaligned)
    }

    /// How `target` moves the position and the normal of the vertex with this index.
    pub fn morph_delta(&self, target: &MorphTarget, vertex: u32) -> [[f32; 3]; 2] {
        let (deltas, _) = self.decoded.streams[Stream::Morphs as usize].as_chunks::<12>();
        let deltas = &deltas[target.first_delta as usize..][..target.vertex_count as usize];
        let place =
            (self.vertices.start + vertex as usize).checked_sub(target.first_vertex as usize);
        let delta = place.and_then(|place| deltas.get(place));
        let [position, normal]: [[i16; 3]; 2] =
            delta.map_or([[0; 3]; 2], |bytes| pod_read_unaligned(bytes));
        [(position, target.position_scale), (normal, MorphTarget::NORMAL_SCALE)]
            .map(|(stored, scale)| stored.map(|value| f32::from(value) / 32767.0 * scale))
    }

    fn read<T>(&self, stream: Stream, decode: impl Fn(&[u8]) -> T) -> Vec<T> {
        let items = self.decoded.streams[stream as usize].chunks_exact(self.mesh.stride(stream));
        items.skip(self.vertices.start).take(self.len()).map(decode).collect()
    }
}
