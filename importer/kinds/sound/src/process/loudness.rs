//! Integrated loudness, as ITU-R BS.1770 and EBU R 128 define it.

use std::f64::consts::PI;

use super::{Audio, amplitude};

/// No sample is raised above this level, in dBFS, which leaves room for a lossy codec's error.
const CEILING: f64 = -1.0;

/// Blocks that are quieter than this, in LUFS, are not counted.
const ABSOLUTE_GATE: f64 = -70.0;

impl Audio {
    /// Brings it to `target` LUFS. If its peaks do not allow that, returns the loudness that it got.
    /// Silence is left alone.
    pub fn normalize(&mut self, target: f32) -> Option<f64> {
        let loudness = self.loudness()?;
        let peak = self.channels.iter().flatten().fold(0.0, |peak, sample| sample.abs().max(peak));
        let wanted = f64::from(target) - loudness;
        let decibels = wanted.min(CEILING - 20.0 * libm::log10(peak.into()));
        let gain = amplitude(decibels);
        self.channels.iter_mut().flatten().for_each(|sample| *sample *= gain);
        (decibels < wanted - 0.5).then_some(loudness + decibels)
    }

    fn loudness(&self) -> Option<f64> {
        // The energy of each tenth of a second, as the ear weights it.
        let step = (self.sample_rate as usize).div_ceil(10);
        let mut energies = vec![0.0; self.frames().div_ceil(step)];
        for (channel, speaker) in self.channels.iter().zip(self.speaker_numbers()) {
            let weight = match speaker {
                3 => 0.0,
                4 | 5 | 9 | 10 => 1.41,
                _ => 1.0,
            };
            let [mut shelf, mut high_pass] = k_weighting(self.sample_rate.into());
            for (energy, samples) in energies.iter_mut().zip(channel.chunks(step)) {
                // The offset keeps the filters out of the slow subnormal numbers during silence.
                let heard = samples.iter().map(|&x| high_pass.run(shelf.run(f64::from(x) + 1e-12)));
                *energy += weight * heard.map(|sample| sample * sample).sum::<f64>();
            }
        }

        // Blocks of 400 ms overlap by three quarters. The standard gives a shorter sound no loudness,
        // so here it is one block.
        let mut powers: Vec<f64> = if self.frames() < 4 * step {
            vec![energies.iter().sum::<f64>() / self.frames() as f64]
        } else {
            let blocks = energies[..self.frames() / step].windows(4);
            blocks.map(|block| block.iter().sum::<f64>() / (4 * step) as f64).collect()
        };

        // Silence is left out, and then what is 10 LU below the rest.
        let lufs = |power: f64| 10.0 * libm::log10(power) - 0.691;
        let mean = |powers: &[f64]| powers.iter().sum::<f64>() / powers.len() as f64;
        powers.retain(|&power| lufs(power) > ABSOLUTE_GATE);
        let relative_gate = mean(&powers) / 10.0;
        powers.retain(|&power| power > relative_gate);
        (!powers.is_empty()).then(|| lufs(mean(&powers)))
    }
}

struct Biquad {
    forward: [f64; 3],
    back: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    fn run(&mut self, input: f64) -> f64 {
        let output = self.forward[0] * input + self.state[0];
        self.state = [
            self.forward[1] * input + self.state[1] - self.back[0] * output,
            self.forward[2] * input - self.back[1] * output,
        ];
        output
    }
}

/// The standard's two filters. It gives them for 48 kHz; these corners and Qs give the same there.
fn k_weighting(rate: f64) -> [Biquad; 2] {
    let poles = |hertz: f64, q: f64| {
        let k = libm::tan(PI * (hertz / rate).min(0.45));
        let scale = 1.0 + k / q + k * k;
        (k, scale, [2.0 * (k * k - 1.0) / scale, (1.0 - k / q + k * k) / scale])
    };
    let (q, high, band) = (0.707_175_237, 1.584_864_701, 1.258_720_930);
    let (k, scale, back) = poles(1_681.974_451, q);
    let forward = [high + band * k / q + k * k, 2.0 * (k * k - high), high - band * k / q + k * k];
    let shelf = Biquad { forward: forward.map(|gain| gain / scale), back, state: [0.0; 2] };
    let (_, _, back) = poles(38.135_470_88, 0.500_327_037);
    [shelf, Biquad { forward: [1.0, -2.0, 1.0], back, state: [0.0; 2] }]
}
