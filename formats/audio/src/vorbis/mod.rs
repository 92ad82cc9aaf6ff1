//! A decoder of Vorbis I, after Xiph's specification.
//!
//! The crates that exist take their sines from the system, so a sound that is encoded again would not
//! cook to the same bytes everywhere. This one also bounds what a header can make it allocate, and is
//! small enough for the web.

mod bits;
mod codebook;
mod floor;
mod mdct;
mod residue;
mod setup;

use lodestone_formats::sound::{MAX_CHANNELS, Sound};

pub use self::setup::VorbisSetup;
use self::{bits::Bits, mdct::Mdct, setup::Mode};
use crate::codec::{PacketDecoder, vorbis_order};

struct Vorbis {
    setup: VorbisSetup,
    /// For short and for long blocks.
    transforms: [Mdct; 2],
    spectra: Vec<Vec<f32>>,
    /// The second half of each channel's last block. They are empty before the first.
    tails: Vec<Vec<f32>>,
    block: Vec<f32>,
    scratch: residue::Scratch,
}

pub(crate) fn open(sound: &Sound) -> Option<Box<dyn PacketDecoder>> {
    let channels = sound.channels as usize;
    let setup = VorbisSetup::parse(&sound.setup).filter(|setup| setup.channels == channels)?;
    Some(Box::new(Vorbis {
        transforms: setup.block_lens.map(Mdct::new),
        setup,
        spectra: vec![Vec::new(); channels],
        tails: vec![Vec::new(); channels],
        block: Vec::new(),
        scratch: residue::Scratch::default(),
    }))
}

impl PacketDecoder for Vorbis {
    /// One packet, however long.
    fn preroll(&self) -> u32 {
        self.setup.block_lens[1] as u32 / 2
    }

    fn reset(&mut self) {
        self.tails.iter_mut().for_each(Vec::clear);
    }

    fn decode(&mut self, packet: &[u8], samples: &mut [f32]) {
        let bits = &mut Bits::new(packet);
        let Some(mode) = self.setup.mode(bits) else { return };
        let size = usize::from(mode.is_long);
        self.block.resize(self.setup.block_lens[size], 0.0);
        self.read_spectra(bits, mode);

        let channels = self.setup.channels;
        for (place, &channel) in vorbis_order(channels).iter().enumerate() {
            self.transforms[size].inverse(&mut self.spectra[channel], &mut self.block);
            let (head, next_tail) = self.block.split_at(self.block.len() / 2);
            let tail = &mut self.tails[channel];
            if !tail.is_empty() {
                let are_both_long = mode.is_long && tail.len() == head.len();
                let slope = &self.transforms[usize::from(are_both_long)].slope;
                let places = samples.iter_mut().skip(place).step_by(channels);
                places.zip(overlap(tail, head, slope)).for_each(|(to, sample)| *to = sample);
            }
            next_tail.clone_into(tail);
        }
    }
}

impl Vorbis {
    fn read_spectra(&mut self, bits: &mut Bits<'_>, mode: Mode) {
        let VorbisSetup { books, floors, residues, mappings, .. } = &self.setup;
        let mapping = &mappings[mode.mapping];
        let floor_of = |channel: usize| &floors[mapping.submaps[mapping.channels[channel]].floor];
        let mut envelopes = [None; MAX_CHANNELS as usize];
        for (channel, spectrum) in self.spectra.iter_mut().enumerate() {
            spectrum.clear();
            spectrum.resize(self.block.len() / 2, 0.0);
            envelopes[channel] = floor_of(channel).decode(bits, books);
        }

        // A silent channel still has a residue if it is coupled to one that is not.
        let mut is_coded = envelopes.each_ref().map(Option::is_some);
        for &[magnitude, angle] in &mapping.couplings {
            is_coded[magnitude] |= is_coded[angle];
            is_coded[angle] = is_coded[magnitude];
        }
        for (number, submap) in mapping.submaps.iter().enumerate() {
            let channels = (0..self.spectra.len()).filter(|&at| mapping.channels[at] == number);
            let channels = channels.map(|channel| (channel, is_coded[channel]));
            let residue = &residues[submap.residue];
            residue.decode(bits, books, channels, &mut self.spectra, &mut self.scratch);
        }

        for &pair in mapping.couplings.iter().rev() {
            let Ok([magnitudes, angles]) = self.spectra.get_disjoint_mut(pair) else { continue };
            for (magnitude, angle) in magnitudes.iter_mut().zip(angles) {
                let step = if *magnitude > 0.0 { *angle } else { -*angle };
                (*magnitude, *angle) = if *angle > 0.0 {
                    (*magnitude, *magnitude - step)
                } else {
                    (*magnitude + step, *magnitude)
                };
            }
        }
        for (channel, spectrum) in self.spectra.iter_mut().enumerate() {
            match &envelopes[channel] {
                Some(heights) => floor_of(channel).apply(heights, spectrum),
                None => spectrum.fill(0.0),
            }
        }
    }
}

/// The samples from the middle of one block to the middle of the next. The two halves are faded into
/// each other about their own middles, over the length of the shorter.
fn overlap(tail: &[f32], head: &[f32], slope: &[f32]) -> impl Iterator<Item = f32> {
    let (before, falling) = tail.split_at((tail.len() - slope.len()) / 2);
    let (rising, after) = head[(head.len() - slope.len()) / 2..].split_at(slope.len());
    let falling = falling.iter().zip(slope.iter().rev()).map(|(sample, gain)| sample * gain);
    let rising = rising.iter().zip(slope).map(|(sample, gain)| sample * gain);
    let faded = falling.zip(rising).map(|(falling, rising)| falling + rising);
    before.iter().copied().chain(faded).chain(after.iter().copied())
}
