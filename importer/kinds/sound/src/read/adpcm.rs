//! IMA's and Microsoft's ADPCM: blocks that start from whole samples, and go on in steps of four bits.

use super::fields::Fields;

const IMA_STEPS: [i32; 89] = [
    7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66,
    73, 80, 88, 97, 107, 118, 130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449,
    494, 544, 598, 658, 724, 796, 876, 963, 1060, 1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272,
    2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484, 7132, 7845, 8630, 9493,
    10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
];
const IMA_INDEX_CHANGES: [isize; 8] = [-1, -1, -1, -1, 2, 4, 6, 8];

/// In 256ths, for each size of a step from 0 to 8.
const MICROSOFT_ADAPTATION: [i64; 9] = [230, 230, 230, 230, 307, 409, 512, 614, 768];
const MICROSOFT_PREDICTORS: [[i16; 2]; 7] =
    [[256, 0], [512, -256], [0, 0], [192, 64], [240, 0], [460, -208], [392, -232]];

pub(super) struct Adpcm {
    channels: usize,
    block_len: usize,
    variant: Variant,
}

enum Variant {
    Ima,
    /// With the weights of the last two samples, of which each block chooses a pair.
    Microsoft(Vec<[i16; 2]>),
}

impl Adpcm {
    pub fn ima(channels: u16, block_len: u16) -> Option<Self> {
        Self::new(channels, block_len, Variant::Ima)
    }

    /// `extension` is that of the `fmt ` chunk, which may add predictors to the usual seven.
    pub fn microsoft(channels: u16, block_len: u16, extension: &[u8]) -> Option<Self> {
        let mut predictors = MICROSOFT_PREDICTORS.to_vec();
        let mut added =
            Fields(extension.get(4 + size_of_val(&MICROSOFT_PREDICTORS)..).unwrap_or_default());
        while let Some((last, before)) = added.u16().zip(added.u16()) {
            predictors.push([last as i16, before as i16]);
        }
        Self::new(channels, block_len, Variant::Microsoft(predictors))
    }

    fn new(channels: u16, block_len: u16, variant: Variant) -> Option<Self> {
        let adpcm = Self { channels: channels.into(), block_len: block_len.into(), variant };
        (adpcm.block_frames(adpcm.block_len) > 0).then_some(adpcm)
    }

    /// The frames in `len` bytes. The file's `stated` count can take off the last block's padding.
    pub fn frames(&self, len: usize, stated: Option<u32>) -> u64 {
        let whole_block = self.block_frames(self.block_len) as u64;
        let frames = (len / self.block_len) as u64 * whole_block
            + self.block_frames(len % self.block_len) as u64;
        let is_in_last_block =
            |&stated: &u64| stated > 0 && stated <= frames && frames - stated < whole_block;
        stated.map(u64::from).filter(is_in_last_block).unwrap_or(frames)
    }

    fn block_frames(&self, len: usize) -> usize {
        let channels = self.channels;
        match self.variant {
            Variant::Ima => (len / (4 * channels) * 8).saturating_sub(7),
            Variant::Microsoft(_) => {
                len.checked_sub(7 * channels).map_or(0, |rest| 2 + 2 * rest / channels)
            }
        }
    }

    /// Gives `each` the interleaved samples of each block.
    pub fn decode(&self, bytes: &[u8], mut each: impl FnMut(&[i16])) {
        let mut samples = Vec::new();
        for block in bytes.chunks(self.block_len).filter(|block| self.block_frames(block.len()) > 0)
        {
            samples.resize(self.block_frames(block.len()) * self.channels, 0);
            for channel in 0..self.channels {
                let places = samples[channel..].iter_mut().step_by(self.channels);
                match &self.variant {
                    Variant::Ima => self.decode_ima(block, channel, places),
                    Variant::Microsoft(all) => self.decode_microsoft(block, channel, all, places),
                }
            }
            each(&samples);
        }
    }

    /// The channels take turns with four bytes each, of which the first four are a header.
    fn decode_ima<'a>(
        &self,
        block: &[u8],
        channel: usize,
        places: impl Iterator<Item = &'a mut i16>,
    ) {
        let words = &block.as_chunks::<4>().0[channel..];
        let [low, high, index, _] = words[0];
        let (mut sample, mut index) = (i16::from_le_bytes([low, high]), usize::from(index.min(88)));
        let bytes = words.iter().step_by(self.channels).skip(1).flatten();
        let mut codes = bytes.flat_map(|byte| [byte & 15, byte >> 4]);
        for place in places {
            *place = sample;
            let code = codes.next().unwrap_or(0);
            let size = (i32::from(2 * (code & 7) + 1) * IMA_STEPS[index]) >> 3;
            sample = saturated((i32::from(sample) + if code < 8 { size } else { -size }).into());
            index = index.saturating_add_signed(IMA_INDEX_CHANGES[usize::from(code & 7)]).min(88);
        }
    }

    /// The header has each channel's predictor, then their steps, their second samples and their first.
    fn decode_microsoft<'a>(
        &self,
        block: &[u8],
        channel: usize,
        predictors: &[[i16; 2]],
        places: impl Iterator<Item = &'a mut i16>,
    ) {
        let (header, rest) = block.split_at(7 * self.channels);
        let weights =
            predictors.get(usize::from(header[channel])).unwrap_or(&[0; 2]).map(i64::from);
        let words = header[self.channels..].as_chunks().0;
        let [step, mut last, mut before] =
            [0, 1, 2].map(|field| i16::from_le_bytes(words[field * self.channels + channel]));
        let mut step = i64::from(step);
        let codes = rest.iter().flat_map(|&byte| [byte as i8 >> 4, (byte << 4) as i8 >> 4]);
        let mut codes = codes.skip(channel).step_by(self.channels);
        for place in places {
            *place = before;
            let code = codes.next().unwrap_or(0);
            let predicted = (i64::from(last) * weights[0] + i64::from(before) * weights[1]) / 256;
            (before, last) = (last, saturated(predicted + i64::from(code) * step));
            step = ((step * MICROSOFT_ADAPTATION[usize::from(code.unsigned_abs())]) >> 8)
                .clamp(16, 1 << 22);
        }
    }
}

fn saturated(sample: i64) -> i16 {
    sample.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
