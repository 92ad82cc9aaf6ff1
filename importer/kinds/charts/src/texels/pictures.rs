//! Makes pictures of the light at texels.

use super::{Blend, ChartedMesh, PixelCopy, Quantity, buried::CONTRAST};

/// What it costs to change a pixel, beside leaving the same difference along one texel of a seam.
const STIFFNESS: f32 = 0.01;
const SWEEPS: usize = 12;

impl ChartedMesh {
    /// For each sheet, the pixels of one placement, row by row. Bilinear filtering of them agrees on both
    /// sides of each seam, and reads nothing but light that belongs there, at every level of detail. Texels
    /// that are buried take the light of those around them.
    ///
    /// # Panics
    ///
    /// Unless there is one of `values` and one of `is_buried` for each texel.
    pub fn pictures<const N: usize>(
        &self,
        values: &[[f32; N]],
        is_buried: &[bool],
        quantity: Quantity,
    ) -> Vec<Vec<[f32; N]>> {
        assert!(values.len() == self.texels.len() && is_buried.len() == self.texels.len());
        let mut values = values.to_vec();
        self.fill_buried(&mut values, is_buried, quantity);

        let numbers = self.sheets.iter().flat_map(|sheet| &sheet.numbers);
        let value = |&number: &u32| values.get(number as usize).copied().unwrap_or([0.0; N]);
        let mut pixels: Vec<[f32; N]> = numbers.map(value).collect();
        let copy = |pixels: &mut [[f32; N]], copies: &[PixelCopy]| {
            copies.iter().for_each(|copy| pixels[copy.to as usize] = copy.from.of(pixels));
        };
        copy(&mut pixels, &self.rims);
        self.stitch(&mut pixels, quantity);
        for copies in self.strips.chunk_by(|a, b| a.to == b.to) {
            let least = |a: [f32; N], b: [f32; N]| std::array::from_fn(|at| a[at].min(b[at]));
            let values = copies.iter().map(|copy| copy.from.of(&pixels));
            pixels[copies[0].to as usize] = values.fold([f32::MAX; N], least);
        }
        copy(&mut pixels, &self.copies);

        let mut rest = pixels.into_iter();
        self.sheets.iter().map(|sheet| rest.by_ref().take(sheet.numbers.len()).collect()).collect()
    }

    /// Minimizes the squared differences along the seams, plus the squared changes of pixels times
    /// [`STIFFNESS`], by Kaczmarz's method with regularization: one stitch at a time is pulled tight.
    fn stitch<const N: usize>(&self, pixels: &mut [[f32; N]], quantity: Quantity) {
        let is_light = quantity == Quantity::Light;
        // Another placement's wall may stand on a seam.
        let holds = |[a, b]: [f32; 2]| !is_light || a.max(b) <= CONTRAST * a.min(b);
        let holding = self.stitches.iter().map(|stitch| {
            let [a, b] = stitch.sides.map(|side| side.of(pixels));
            std::array::from_fn(|channel| f32::from(holds([a[channel], b[channel]])))
        });
        let holding: Vec<[f32; N]> = holding.collect();

        let mut pulls = vec![[0.0; N]; self.stitches.len()];
        for _ in 0..SWEEPS {
            for ((stitch, pull), holding) in self.stitches.iter().zip(&mut pulls).zip(&holding) {
                let [a, b] = stitch.sides.map(|side| side.of(pixels));
                let slack = STIFFNESS / stitch.length;
                let weights = stitch.sides.iter().flat_map(|side| side.weights);
                let scale = (slack + weights.map(|weight| weight * weight).sum::<f32>()).recip();
                let step: [f32; N] = std::array::from_fn(|channel| {
                    (a[channel] - b[channel] - slack * pull[channel]) * scale * holding[channel]
                });
                pull.iter_mut().zip(step).for_each(|(pull, step)| *pull += step);
                for (side, sign) in stitch.sides.iter().zip([-1.0, 1.0]) {
                    for (&pixel, weight) in side.pixels.iter().zip(side.weights) {
                        for (value, step) in pixels[pixel as usize].iter_mut().zip(step) {
                            let moved = *value + sign * weight * step;
                            // Light at most halves or doubles, so black stays black and nothing goes below it.
                            *value = if is_light {
                                moved.max(*value / 2.0).min(*value * 2.0)
                            } else {
                                moved
                            };
                        }
                    }
                }
            }
        }
    }
}

impl Blend {
    fn of<const N: usize>(&self, pixels: &[[f32; N]]) -> [f32; N] {
        let mut sum = [0.0; N];
        for (&pixel, weight) in self.pixels.iter().zip(self.weights) {
            sum.iter_mut()
                .zip(pixels[pixel as usize])
                .for_each(|(sum, value)| *sum += value * weight);
        }
        sum
    }
}
