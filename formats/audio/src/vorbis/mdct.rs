//! The inverse MDCT, as a DCT-IV that is done by an FFT of a quarter of the block's length.

use std::f64::consts::{FRAC_PI_2, PI};

/// Complex numbers, with their parts apart so that loops over them are vectorized.
#[derive(Default)]
struct Complexes {
    real: Vec<f32>,
    imaginary: Vec<f32>,
}

impl Complexes {
    /// Adds the factor that turns clockwise by `angle`.
    fn push_turn(&mut self, angle: f64) {
        self.real.push(libm::sin(FRAC_PI_2 - angle) as f32);
        self.imaginary.push(-libm::sin(angle) as f32);
    }

    fn times(&self, place: usize, real: f32, imaginary: f32) -> (f32, f32) {
        let (cos, sin) = (self.real[place], self.imaginary[place]);
        (real * cos - imaginary * sin, real * sin + imaginary * cos)
    }
}

/// The transform and the window for one length of block.
pub(super) struct Mdct {
    /// The rising half of the window.
    pub slope: Vec<f32>,
    /// The factors before and after the FFT.
    turns: Complexes,
    /// The factors of the FFT's stages in turn: 1, 2, 4 and so on.
    twiddles: Complexes,
    work: Complexes,
}

impl Mdct {
    /// `block_len` is a power of two, and at least 64.
    pub fn new(block_len: usize) -> Self {
        let (half, quarter) = (block_len / 2, block_len / 4);
        let slope = (0..half).map(|place| {
            let sine = libm::sin((place as f64 + 0.5) / half as f64 * FRAC_PI_2);
            libm::sin(FRAC_PI_2 * sine * sine) as f32
        });
        let (mut turns, mut twiddles) = (Complexes::default(), Complexes::default());
        (0..quarter).for_each(|place| turns.push_turn(PI * (place as f64 + 0.125) / half as f64));
        for span in (0..quarter.ilog2()).map(|stage| 1 << stage) {
            (0..span).for_each(|place| twiddles.push_turn(PI * f64::from(place) / f64::from(span)));
        }
        let work = Complexes { real: vec![0.0; quarter], imaginary: vec![0.0; quarter] };
        Self { slope: slope.collect(), turns, twiddles, work }
    }

    /// Fills `block` from a spectrum of half its length, which is overwritten. No window is applied.
    pub fn inverse(&mut self, spectrum: &mut [f32], block: &mut [f32]) {
        let (half, quarter) = (spectrum.len(), spectrum.len() / 2);
        let Complexes { real, imaginary } = &mut self.work;

        // The values from both ends are paired and turned, into the order in which the FFT takes them.
        for place in 0..quarter {
            let to = place.reverse_bits() >> (usize::BITS - quarter.ilog2());
            (real[to], imaginary[to]) =
                self.turns.times(place, spectrum[2 * place], spectrum[half - 1 - 2 * place]);
        }
        for span in (0..quarter.ilog2()).map(|stage| 1 << stage) {
            let cos = &self.twiddles.real[span - 1..][..span];
            let sin = &self.twiddles.imaginary[span - 1..][..span];
            for (real, imaginary) in real.chunks_mut(2 * span).zip(imaginary.chunks_mut(2 * span)) {
                let ((even_x, odd_x), (even_y, odd_y)) =
                    (real.split_at_mut(span), imaginary.split_at_mut(span));
                let (odd_x, odd_y) = (&mut odd_x[..span], &mut odd_y[..span]);
                for at in 0..span {
                    let x = odd_x[at] * cos[at] - odd_y[at] * sin[at];
                    let y = odd_x[at] * sin[at] + odd_y[at] * cos[at];
                    (odd_x[at], odd_y[at]) = (even_x[at] - x, even_y[at] - y);
                    (even_x[at], even_y[at]) = (even_x[at] + x, even_y[at] + y);
                }
            }
        }
        for place in 0..quarter {
            let (x, y) = self.turns.times(place, real[place], imaginary[place]);
            (spectrum[2 * place], spectrum[half - 1 - 2 * place]) = (x, -y);
        }

        // The block's first half is odd about its middle, and its second half even.
        let (low, high) = spectrum.split_at(quarter);
        for (place, (&low, &high)) in low.iter().zip(high).enumerate() {
            (block[place], block[half - 1 - place]) = (high, -high);
            (block[3 * quarter - 1 - place], block[3 * quarter + place]) = (-low, -low);
        }
    }
}
