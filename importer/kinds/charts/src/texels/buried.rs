//! Gives light to the texels that lie inside something.

use glam::UVec2;

use super::{ChartedMesh, Quantity, Texel};
use crate::raster::neighbours;

/// Where one of two neighbours has this many times the light of the other, they are on two sides of a wall.
pub(super) const CONTRAST: f32 = 8.0;

impl ChartedMesh {
    /// Fills buried texels from the outside in, so that no dark rim shows around what stands on them.
    pub(super) fn fill_buried<const N: usize>(
        &self,
        values: &mut [[f32; N]],
        is_buried: &[bool],
        quantity: Quantity,
    ) {
        let mut is_known: Vec<bool> = is_buried.iter().map(|is_buried| !is_buried).collect();
        let mut front: Vec<u32> =
            (0..values.len() as u32).filter(|&at| !is_known[at as usize]).collect();
        front.iter().for_each(|&texel| values[texel as usize] = [0.0; N]);
        let near = |texel: u32| {
            let own = self.texels[texel as usize];
            let across = own.links.into_iter().filter(move |&link| {
                self.texels.get(link as usize).is_some_and(|other| other.chart != own.chart)
            });
            self.around(texel).chain(across)
        };
        while !front.is_empty() {
            let filled = front.iter().filter_map(|&texel| {
                let (mut sum, mut count) = ([0.0; N], 0.0);
                let (mut least, mut most) = ([f32::MAX; N], [0.0f32; N]);
                for other in near(texel).filter(|&other| is_known[other as usize]) {
                    for (channel, value) in values[other as usize].into_iter().enumerate() {
                        sum[channel] += value;
                        (least[channel], most[channel]) =
                            (least[channel].min(value), most[channel].max(value));
                    }
                    count += 1.0;
                }
                // A texel under a thin wall is filtered into the rooms on both sides.
                let value = |channel: usize| {
                    let is_split =
                        quantity == Quantity::Light && least[channel] * CONTRAST < most[channel];
                    if is_split { least[channel] } else { sum[channel] / count }
                };
                (count > 0.0).then(|| (texel, std::array::from_fn(value)))
            });
            let filled: Vec<(u32, [f32; N])> = filled.collect();
            for &(texel, value) in &filled {
                (values[texel as usize], is_known[texel as usize]) = (value, true);
            }
            let next = filled.iter().flat_map(|&(texel, _)| near(texel));
            front = next.filter(|&texel| !is_known[texel as usize]).collect();
            front.sort_unstable();
            front.dedup();
        }
    }

    /// The texels of the same chart in the eight pixels around a texel.
    fn around(&self, texel: u32) -> impl Iterator<Item = u32> {
        let own = &self.texels[texel as usize];
        let sheet = &self.sheets[own.sheet as usize];
        let pixel_of = |texel: &Texel| UVec2::from(texel.pixel.map(u32::from));
        neighbours(pixel_of(own), sheet.size.into()).flatten().filter_map(move |pixel| {
            let number = sheet.numbers[(pixel.y * sheet.size[0] + pixel.x) as usize];
            let other = self.texels.get(number as usize)?;
            (other.chart == own.chart && pixel_of(other) == pixel).then_some(number)
        })
    }
}
