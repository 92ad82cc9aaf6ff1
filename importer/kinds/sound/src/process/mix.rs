//! Changes the number of channels to one or two.

use std::f32::consts::FRAC_1_SQRT_2;

use lodestone_formats::sound::{Sound, SoundCodec};

use super::Audio;

/// How much of a speaker goes to the left and to the right, after ITU-R BS.775.
fn stereo_gains(speaker: u32) -> [f32; 2] {
    match speaker {
        // In front, to the left and to the right.
        0 | 6 => [1.0, 0.0],
        1 | 7 => [0.0, 1.0],
        2 => [FRAC_1_SQRT_2; 2],
        // The bass of the LFE channel is in the others too.
        3 => [0.0; 2],
        // Behind, beside and above.
        4 | 9 | 12 | 15 => [FRAC_1_SQRT_2, 0.0],
        5 | 10 | 14 | 17 => [0.0, FRAC_1_SQRT_2],
        _ => [0.5; 2],
    }
}

impl Audio {
    /// Mixes it to `count` channels, if it has more. What was within full scale stays so.
    pub fn mix_down(&mut self, count: usize) {
        if self.channels.len() <= count {
            return;
        }
        let gains_of = |side: usize| -> Vec<f32> {
            let gain = |speaker| {
                let gains = stereo_gains(speaker);
                if count == 1 { gains[0] + gains[1] } else { gains[side] }
            };
            self.speaker_numbers().map(gain).collect()
        };
        let rows: Vec<_> = (0..count).map(gains_of).collect();
        let loudest = rows.iter().map(|gains| gains.iter().sum()).fold(f32::MIN_POSITIVE, f32::max);
        let mixed = |gains: &Vec<f32>| {
            let mut sums = vec![0.0; self.frames()];
            for (channel, gain) in self.channels.iter().zip(gains) {
                let gain = gain / loudest;
                sums.iter_mut().zip(channel).for_each(|(sum, sample)| *sum += sample * gain);
            }
            sums
        };
        self.set_channels(rows.iter().map(mixed).collect());
    }

    /// Copies a single channel to both sides, if `count` is two.
    pub fn mix_up(&mut self, count: usize) {
        if self.channels.len() < count {
            let mono = self.channels.remove(0);
            self.set_channels(vec![mono; count]);
        }
    }

    fn set_channels(&mut self, channels: Vec<Vec<f32>>) {
        self.speakers =
            Sound::new(SoundCodec::Pcm, self.sample_rate, channels.len() as u32).speakers;
        self.channels = channels;
    }
}
