//! The identification and setup headers. Section 4.2 of the specification.

use super::{
    bits::{Bits, width},
    codebook::Codebook,
    floor::Floor,
    residue::Residue,
};

/// The most entries and floats in all codebooks together. libvorbis needs under a tenth of this.
const CODEBOOK_BUDGET: usize = 1 << 21;

/// What the headers of a Vorbis stream say.
pub struct VorbisSetup {
    /// Samples in a frame.
    pub channels: usize,
    /// Frames in a second.
    pub sample_rate: u32,
    /// The lengths of short and of long blocks.
    pub(super) block_lens: [usize; 2],
    pub(super) books: Vec<Codebook>,
    pub(super) floors: Vec<Floor>,
    pub(super) residues: Vec<Residue>,
    pub(super) mappings: Vec<Mapping>,
    modes: Vec<Mode>,
}

pub(super) struct Mapping {
    /// Pairs of channels that are stored as a magnitude and an angle.
    pub couplings: Vec<[usize; 2]>,
    /// The submap of each channel.
    pub channels: Vec<usize>,
    pub submaps: Vec<Submap>,
}

pub(super) struct Submap {
    pub floor: usize,
    pub residue: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub is_long: bool,
    pub mapping: usize,
}

impl VorbisSetup {
    /// Reads an identification header that is followed by a setup header.
    ///
    /// `None` if they are damaged, or have a floor of type 0, as only encoders before Vorbis 1.0 wrote.
    pub fn parse(headers: &[u8]) -> Option<Self> {
        let (identification, setup) = headers.split_at_checked(30)?;
        let bits = &mut Bits::new(identification.strip_prefix(b"\x01vorbis\0\0\0\0")?);
        let (channels, sample_rate) = (bits.read(8)?, bits.read(32)? as u32);
        bits.skip(3 * 32)?;
        let block_lens @ [short, long] = [1 << bits.read(4)?, 1 << bits.read(4)?];
        if channels == 0 || short < 64 || short > long || long > 8192 {
            return None;
        }

        let bits = &mut Bits::new(setup.strip_prefix(b"\x05vorbis")?);
        let mut budget = CODEBOOK_BUDGET;
        let books = bits.list(8, |bits| Codebook::read(bits, &mut budget))?;
        let _time_transforms = bits.list(6, |bits| bits.index(16, 1))?;
        let floors = bits.list(6, |bits| {
            bits.read(16).filter(|&kind| kind == 1)?;
            Floor::read(bits, books.len())
        })?;
        let residues = bits.list(6, |bits| Residue::read(bits, &books))?;
        let mappings = bits.list(6, |bits| Mapping::read(bits, channels, &floors, &residues))?;
        let modes = bits.list(6, |bits| {
            let (is_long, _window_and_transform) = (bits.flag()?, bits.index(32, 1)?);
            Some(Mode { is_long, mapping: bits.index(8, mappings.len())? })
        })?;
        Some(Self { channels, sample_rate, block_lens, books, floors, residues, mappings, modes })
    }

    /// The length of a packet's block, unless the packet holds no sound. A packet adds a quarter of its
    /// own block and a quarter of the one before, and the first adds nothing.
    pub fn block_len(&self, packet: &[u8]) -> Option<usize> {
        Some(self.block_lens[usize::from(self.mode(&mut Bits::new(packet))?.is_long)])
    }

    /// Reads the start of a packet.
    pub(super) fn mode(&self, bits: &mut Bits<'_>) -> Option<Mode> {
        let _is_sound = bits.index(1, 1)?;
        let mode = *self.modes.get(bits.read(width(self.modes.len() - 1))?)?;
        // A long block names its neighbours' lengths, which the decoder sees for itself.
        bits.skip(if mode.is_long { 2 } else { 0 }).map(|()| mode)
    }
}

impl Mapping {
    fn read(
        bits: &mut Bits<'_>,
        channel_count: usize,
        floors: &[Floor],
        residues: &[Residue],
    ) -> Option<Self> {
        let _kind = bits.index(16, 1)?;
        let submap_count = if bits.flag()? { bits.read(4)? + 1 } else { 1 };
        let coupling = |bits: &mut Bits<'_>| {
            let mut channel = || bits.index(width(channel_count - 1), channel_count);
            Some([channel()?, channel()?]).filter(|[magnitude, angle]| magnitude != angle)
        };
        let couplings = if bits.flag()? { bits.list(8, coupling)? } else { Vec::new() };
        let _reserved = bits.index(2, 1)?;
        let (mut channels, mut submaps) = (Vec::new(), Vec::new());
        for _ in 0..channel_count {
            channels.push(if submap_count > 1 { bits.index(4, submap_count)? } else { 0 });
        }
        for _ in 0..submap_count {
            bits.skip(8)?;
            let (floor, residue) = (bits.index(8, floors.len())?, bits.index(8, residues.len())?);
            submaps.push(Submap { floor, residue });
        }
        Some(Self { couplings, channels, submaps })
    }
}
