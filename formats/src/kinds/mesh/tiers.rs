//! Stores a mesh coarsest level first, so that a prefix of its payload is a usable mesh.
//!
//! Each level of detail needs a prefix of each submesh's vertices. A level's *tier* is the vertices
//! that it adds to the coarser levels': one piece for each stream, with the submeshes in order. The
//! payload holds the coarsest tier, that level's indices, the next tier, and so on. A mesh without
//! tiers has all its vertices where the coarsest tier would be.

use std::ops::Range;

use bytes::Bytes;
use rkyv::{Archive, Deserialize, Serialize};

use super::{Encoding, LightmapSize, Mesh, Stream, UvDensities, renumbering};
use crate::{BlobWriter, FormatError, Section, Span, blob::share, error::ensure};

/// [`Mesh::write`] gives a mesh with fewer vertices no tiers. They would save less than a page.
pub const MIN_TIERED_VERTICES: u32 = 256;

/// The vertices that one level of detail adds to those of the coarser levels.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub(super) struct Tier {
    /// For each submesh, how many vertices this tier and the coarser ones hold.
    vertex_counts: Vec<u32>,
    /// Where its piece of each stream but [`Stream::Morphs`] is stored.
    pieces: [Span; 4],
}

/// One tier for each level of detail, full detail first.
#[derive(Archive, Serialize, Deserialize)]
pub(super) struct Tiers(pub Vec<Tier>);

impl Section for Tiers {
    const TAG: [u8; 4] = *b"tier";
}

/// The buffers that draw one level of detail and all coarser ones, as the GPU takes them.
///
/// To draw submesh `s` at level `l`, bind `indices[l - finest_lod]` and draw `lods[l].ranges[s]` with
/// `base_vertices[s]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decoded {
    /// The finest level that it can draw.
    pub finest_lod: usize,
    /// The streams in the order of [`Stream::ALL`]; one that the mesh lacks is empty. They hold only the
    /// vertices that these levels need, or all of them if the mesh is small or has morph targets.
    pub streams: [Bytes; 5],
    /// For each submesh, what is added to its indices. At level 0 it is
    /// [`Submesh::base_vertex`](super::Submesh::base_vertex).
    pub base_vertices: Vec<u32>,
    /// The indices of each level from `finest_lod` on.
    pub indices: Vec<Bytes>,
}

impl Mesh {
    /// The start of the payload, with all that level `lod` and the coarser ones need. Here and in
    /// the other methods that take one, a level past the last stands for the last.
    pub fn level_span(&self, lod: usize) -> Span {
        let lod = self.existing_lod(lod);
        let streams = self.streams.iter().filter(|_| self.tiers.is_empty());
        let pieces = self.tiers.iter().skip(lod).flat_map(|tier| &tier.pieces);
        let indices = self.lods[lod..].iter().map(|lod| &lod.indices);
        let ends = streams.chain(pieces).chain(indices).map(|span| end(*span));
        Span { offset: 0, len: ends.max().unwrap_or(0) }
    }

    /// The bytes of all the buffers that [`Mesh::decode_level`] gives for `lod`.
    pub fn level_bytes(&self, lod: usize) -> u64 {
        let lod = self.existing_lod(lod);
        let streams = Stream::ALL.map(|stream| self.level_stream_len(lod, stream));
        streams.into_iter().chain(self.lods[lod..].iter().map(|lod| self.indices_len(lod))).sum()
    }

    /// The length of `stream` in what [`Mesh::decode_level`] gives for `lod`.
    pub fn level_stream_len(&self, lod: usize, stream: Stream) -> u64 {
        match self.tiers.get(self.existing_lod(lod)) {
            Some(tier) => self.vertex_len(stream) * total(&tier.vertex_counts),
            None => self.stream_len(stream),
        }
    }

    /// Decodes level `lod` and the coarser ones from the bytes at [`Mesh::level_span`], or from a
    /// longer prefix of the payload.
    pub fn decode_level(&self, lod: usize, stored: Bytes) -> Result<Decoded, FormatError> {
        let finest_lod = self.existing_lod(lod);
        let mut streams = <[Bytes; 5]>::default();
        for (bytes, stream) in streams.iter_mut().zip(Stream::ALL) {
            *bytes = self.gather(finest_lod, stream, &stored, 0)?;
        }
        let lods = self.lods[finest_lod..].iter();
        let indices = lods.map(|lod| self.decode_indices(lod, cut(&stored, 0, lod.indices)?));
        Ok(Decoded {
            finest_lod,
            streams,
            base_vertices: match self.tiers.get(finest_lod) {
                Some(tier) => starts(&tier.vertex_counts).collect(),
                None => self.submeshes.iter().map(|submesh| submesh.base_vertex).collect(),
            },
            indices: indices.collect::<Result<_, _>>()?,
        })
    }

    /// The GPU's bytes for the whole of `stream`, from the bytes stored at [`Mesh::span`].
    pub fn decode_stream(&self, stream: Stream, stored: Bytes) -> Result<Bytes, FormatError> {
        self.gather(0, stream, &stored, self.span(stream).offset)
    }

    /// Joins the pieces of `stream` that level `lod` needs. `stored` starts at `origin` in the payload.
    fn gather(
        &self,
        lod: usize,
        stream: Stream,
        stored: &Bytes,
        origin: u32,
    ) -> Result<Bytes, FormatError> {
        let len = self.level_stream_len(lod, stream);
        if len == 0 {
            return Ok(Bytes::new());
        }
        let Some(finest) = self.tiers.get(lod) else {
            return self.decode_piece(stream, cut(stored, origin, self.span(stream))?, len);
        };
        let stride = self.stride(stream);
        let mut words = vec![0u32; len as usize / 4];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for (number, tier) in self.tiers.iter().enumerate().skip(lod) {
            let piece = cut(stored, origin, tier.pieces[stream as usize])?;
            let piece = self.decode_piece(stream, piece, self.piece_len(number, stream))?;
            let mut rest = &piece[..];
            for (added, base) in self.added(number).zip(starts(&finest.vertex_counts)) {
                let run;
                (run, rest) = rest.split_at(added.len() * stride);
                bytes[(base + added.start) as usize * stride..][..run.len()].copy_from_slice(run);
            }
        }
        Ok(share(words))
    }

    /// The whole blob, from the words of each stream and the indices of each level, as the GPU is to
    /// get them. Every field but the spans must be set.
    ///
    /// A level is stored with each submesh's vertices up to the last that it uses, so number those
    /// of the coarsest level first.
    pub fn write(
        self,
        streams: [Vec<u32>; 5],
        indices: Vec<Vec<u32>>,
    ) -> Result<Vec<u8>, FormatError> {
        self.write_with_tiers_from(1, streams, indices)
    }

    /// [`Mesh::write`], where the levels that are finer than `first_tiered` are stored with all the
    /// vertices. Fewer tiers compress better.
    pub fn write_with_tiers_from(
        mut self,
        first_tiered: usize,
        mut streams: [Vec<u32>; 5],
        indices: Vec<Vec<u32>>,
    ) -> Result<Vec<u8>, FormatError> {
        self.check_vertices()?;
        for (stream, words) in Stream::ALL.into_iter().zip(&streams) {
            ensure(words.len() as u64 * 4 == self.stream_len(stream), "a stream is incomplete")?;
        }
        self.tiers = self.find_tiers(first_tiered, &indices)?;

        let mut writer = BlobWriter::new();
        if self.tiers.is_empty() {
            for stream in Stream::ALL {
                let words = std::mem::take(&mut streams[stream as usize]);
                self.streams[stream as usize] = writer.push(&self.encode_stream(stream, words)?);
            }
        }
        for (lod, indices) in indices.into_iter().enumerate().rev() {
            if !self.tiers.is_empty() {
                self.write_tier(lod, &streams, &mut writer)?;
            }
            let stored = if self.encoding == Encoding::Meshopt && !self.tiers.is_empty() {
                let tier_of = |submesh: usize, index: u32| {
                    self.tiers.partition_point(|tier| index < tier.vertex_counts[submesh])
                };
                renumbering::encode(indices, &self.lods[lod].ranges, tier_of)?
            } else {
                self.encode_indices(indices)?
            };
            self.lods[lod].indices = writer.push(&stored);
        }

        if !self.tiers.is_empty() {
            writer.add_section(&Tiers(self.tiers.clone()))?;
        }
        if !self.uv_densities.is_empty() {
            writer.add_section(&UvDensities(self.uv_densities.clone()))?;
        }
        if let Some(size) = self.lightmap_size {
            writer.add_section(&LightmapSize(size))?;
        }
        writer.finish(&self)
    }

    /// Checks the indices, and counts the vertices that each level needs.
    fn find_tiers(
        &self,
        first_tiered: usize,
        indices: &[Vec<u32>],
    ) -> Result<Vec<Tier>, FormatError> {
        const PROBLEM: &str = "a mesh's indices disagree with its levels of detail";
        ensure(!indices.is_empty() && indices.len() == self.lods.len(), PROBLEM)?;
        let whole: Vec<u32> = self.submeshes.iter().map(|submesh| submesh.vertex_count).collect();
        let (mut tiers, mut counts) = (Vec::new(), vec![0; whole.len()]);
        for (lod, indices) in self.lods.iter().zip(indices).rev() {
            ensure(indices.len() == lod.index_count as usize, PROBLEM)?;
            self.check_lod(lod)?;
            for ((range, count), whole) in lod.ranges.iter().zip(&mut counts).zip(&whole) {
                if let Some(last) = indices[range.places()].iter().max() {
                    ensure(last < whole, PROBLEM)?;
                    *count = (last + 1).max(*count);
                }
            }
            tiers.push(Tier { vertex_counts: counts.clone(), ..Tier::default() });
        }
        tiers.reverse();
        for tier in tiers.iter_mut().take(first_tiered.max(1)) {
            tier.vertex_counts.clone_from(&whole);
        }
        let saves = tiers[tiers.len() - 1].vertex_counts != tiers[0].vertex_counts;
        let is_worthwhile = saves && self.vertex_count >= MIN_TIERED_VERTICES;
        Ok(if is_worthwhile && self.can_have_tiers() { tiers } else { Vec::new() })
    }

    fn write_tier(
        &mut self,
        lod: usize,
        streams: &[Vec<u32>; 5],
        writer: &mut BlobWriter,
    ) -> Result<(), FormatError> {
        for (stream, words) in Stream::ALL.into_iter().zip(streams) {
            if words.is_empty() {
                continue;
            }
            let stride = self.stride(stream) / 4;
            let mut piece = Vec::with_capacity(self.piece_len(lod, stream) as usize / 4);
            for (added, submesh) in self.added(lod).zip(&self.submeshes) {
                let first = (submesh.base_vertex + added.start) as usize;
                piece.extend_from_slice(&words[first * stride..][..added.len() * stride]);
            }
            let span = writer.push(&self.encode_piece(stream, piece)?);
            self.tiers[lod].pieces[stream as usize] = span;
            // The stream's own span reaches from its first piece to its last.
            let whole = &mut self.streams[stream as usize];
            if lod + 1 == self.tiers.len() {
                whole.offset = span.offset;
            }
            whole.len = end(span).saturating_sub(whole.offset);
        }
        Ok(())
    }

    /// Checks that the stored streams can hold the vertices, and that any tiers divide them up.
    pub(super) fn check_streams(&self) -> Result<(), FormatError> {
        if self.tiers.is_empty() {
            let fits = |stream| self.encoding.can_hold(self.span(stream), self.stream_len(stream));
            return ensure(
                Stream::ALL.into_iter().all(fits),
                "a vertex stream has the wrong length",
            );
        }
        let whole = self.submeshes.iter().map(|submesh| &submesh.vertex_count);
        ensure(
            self.can_have_tiers()
                && self.tiers.len() == self.lods.len()
                && self.tiers.iter().all(|tier| tier.vertex_counts.len() == self.submeshes.len())
                && self.tiers[0].vertex_counts.iter().eq(whole)
                && (0..self.tiers.len()).all(|lod| self.added(lod).all(|run| run.start <= run.end)),
            "a mesh's tiers do not divide up its vertices",
        )?;
        for (lod, tier) in self.tiers.iter().enumerate() {
            for (stream, piece) in Stream::ALL.into_iter().zip(tier.pieces) {
                let whole = self.span(stream);
                ensure(
                    self.encoding.can_hold(piece, self.piece_len(lod, stream))
                        && piece.offset >= whole.offset
                        && u64::from(piece.offset) + u64::from(piece.len) <= end(whole).into(),
                    "a piece of a vertex stream is misplaced",
                )?;
            }
        }
        Ok(())
    }

    /// A morph target is a run of vertex numbers, which leaving vertices out would change. And the
    /// submeshes must follow one another, as [`Mesh::gather`] puts them.
    fn can_have_tiers(&self) -> bool {
        let end = self.submeshes.iter().try_fold(0, |next, submesh| {
            (submesh.base_vertex == next).then(|| next + submesh.vertex_count)
        });
        self.morph_targets.is_empty() && end == Some(self.vertex_count)
    }

    /// For each submesh, the vertices in the tier of `lod`.
    fn added(&self, lod: usize) -> impl Iterator<Item = Range<u32>> {
        let coarser = self.tiers.get(lod + 1);
        let counts = self.tiers[lod].vertex_counts.iter().enumerate();
        counts
            .map(move |(submesh, &end)| coarser.map_or(0, |tier| tier.vertex_counts[submesh])..end)
    }

    fn piece_len(&self, lod: usize, stream: Stream) -> u64 {
        self.vertex_len(stream) * self.added(lod).map(|added| added.len() as u64).sum::<u64>()
    }

    /// The bytes of one vertex in `stream`; 0 if it is absent.
    fn vertex_len(&self, stream: Stream) -> u64 {
        if self.has(stream) { self.stride(stream) as u64 } else { 0 }
    }

    fn existing_lod(&self, lod: usize) -> usize {
        lod.min(self.lods.len().saturating_sub(1))
    }
}

fn total(counts: &[u32]) -> u64 {
    counts.iter().copied().map(u64::from).sum()
}

/// Where each run starts, if runs of these lengths follow one another.
fn starts(counts: &[u32]) -> impl Iterator<Item = u32> {
    counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count)))
}

fn end(span: Span) -> u32 {
    span.offset.saturating_add(span.len)
}

/// The bytes at `span`, out of `stored`, which starts at `origin` in the payload.
fn cut(stored: &Bytes, origin: u32, span: Span) -> Result<Bytes, FormatError> {
    let is_inside = span.offset >= origin && (end(span) - origin) as usize <= stored.len();
    ensure(is_inside, "a buffer has the wrong length")?;
    Ok(stored.slice((span.offset - origin) as usize..(end(span) - origin) as usize))
}
