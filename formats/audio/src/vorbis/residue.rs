//! Residues: a spectrum's fine structure, as sums of codebook vectors. Section 8 of the specification.

use super::{bits::Bits, codebook::Codebook};

const PASSES: usize = 8;

pub(super) struct Residue {
    /// Type 0 spreads each vector over its partition, type 1 does not, and type 2 is type 1 on the
    /// interleaved channels.
    kind: usize,
    begin: usize,
    end: usize,
    partition_len: usize,
    class_book: usize,
    /// The book of each pass, for each class of partition.
    classes: Vec<[Option<usize>; PASSES]>,
}

/// Memory that is used again for each packet.
#[derive(Default)]
pub(super) struct Scratch {
    rows: Vec<f32>,
    classes: Vec<u8>,
}

impl Residue {
    pub fn read(bits: &mut Bits<'_>, books: &[Codebook]) -> Option<Self> {
        let kind = bits.index(16, 3)?;
        let (begin, end, partition_len) = (bits.read(24)?, bits.read(24)?, bits.read(24)? + 1);
        let class_count = bits.read(6)? + 1;
        let class_book = bits.index(8, books.len()).filter(|&book| books[book].dimensions > 0)?;
        let mut cascades = Vec::new();
        for _ in 0..class_count {
            cascades.push(bits.read(3)? | if bits.flag()? { bits.read(5)? << 3 } else { 0 });
        }
        let mut classes = vec![[None; PASSES]; class_count];
        for (class, cascade) in classes.iter_mut().zip(cascades) {
            for pass in (0..PASSES).filter(|pass| cascade >> pass & 1 == 1) {
                class[pass] =
                    Some(bits.index(8, books.len()).filter(|&at| books[at].has_vectors())?);
            }
        }
        Some(Self { kind, begin, end, partition_len, class_book, classes })
    }

    /// Fills the `spectra` of these `channels`, each given with whether the packet codes it.
    pub fn decode(
        &self,
        bits: &mut Bits<'_>,
        books: &[Codebook],
        channels: impl Iterator<Item = (usize, bool)> + Clone,
        spectra: &mut [Vec<f32>],
        scratch: &mut Scratch,
    ) {
        if !channels.clone().any(|(_, is_coded)| is_coded) {
            return;
        }
        let is_interleaved = self.kind == 2;
        let channels = channels.filter(|&(_, is_coded)| is_coded || is_interleaved);
        let (count, len) = (channels.clone().count(), spectra[0].len());
        scratch.rows.clear();
        scratch.rows.resize(count * len, 0.0);
        // A packet may end early, and then what has been read counts.
        self.read_rows(bits, books, if is_interleaved { 1 } else { count }, scratch);

        for (row, (channel, _)) in channels.enumerate() {
            let (start, step) = if is_interleaved { (row, count) } else { (row * len, 1) };
            let values = scratch.rows[start..].iter().step_by(step);
            spectra[channel].iter_mut().zip(values).for_each(|(to, from)| *to = *from);
        }
    }

    fn read_rows(
        &self,
        bits: &mut Bits<'_>,
        books: &[Codebook],
        row_count: usize,
        Scratch { rows, classes }: &mut Scratch,
    ) -> Option<()> {
        let row_len = rows.len() / row_count;
        let partitions = self.end.min(row_len).saturating_sub(self.begin) / self.partition_len;
        let class_book = &books[self.class_book];
        let group = class_book.dimensions;
        let stride = partitions + group;
        classes.resize(row_count * stride, 0);

        for pass in 0..PASSES {
            for partition in 0..partitions {
                // In the first pass, one number's digits give the classes of a group of partitions.
                if pass == 0 && partition % group == 0 {
                    for classes in classes.chunks_mut(stride) {
                        let mut digits = class_book.number(bits)?;
                        for class in classes[partition..][..group].iter_mut().rev() {
                            *class = (digits % self.classes.len()) as u8;
                            digits /= self.classes.len();
                        }
                    }
                }
                for row in 0..row_count {
                    let class = usize::from(classes[row * stride + partition]);
                    if let Some(book) = self.classes[class][pass] {
                        let start = row * row_len + self.begin + partition * self.partition_len;
                        self.add(bits, &books[book], &mut rows[start..][..self.partition_len])?;
                    }
                }
            }
        }
        Some(())
    }

    fn add(&self, bits: &mut Bits<'_>, book: &Codebook, partition: &mut [f32]) -> Option<()> {
        if self.kind == 0 {
            let step = partition.len() / book.dimensions;
            for start in 0..step {
                let places = partition[start..].iter_mut().step_by(step);
                places.zip(book.vector(bits)?).for_each(|(sum, value)| *sum += value);
            }
        } else {
            for places in partition.chunks_mut(book.dimensions) {
                places.iter_mut().zip(book.vector(bits)?).for_each(|(sum, value)| *sum += value);
            }
        }
        Some(())
    }
}
