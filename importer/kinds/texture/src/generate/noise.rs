//! Seeded noise that tiles, because its lattice wraps around.
//!
//! It uses only whole numbers and the operations that IEEE 754 rounds exactly, so every system gets the
//! same bits.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::ramp::{Color, Ramp};
use crate::{
    picture::Picture,
    settings::{numbers::Extent, rule::Number},
};

const MAX_OCTAVES: u32 = 16;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Noise {
    kind: NoiseKind,
    seed: i64,
    /// The lattice of the coarsest octave. One number is the columns, and the cells are then square.
    cells: Option<Extent>,
    octaves: Option<u32>,
    /// The strength of each octave, as a share of the one before.
    roughness: Option<Number<1>>,
    ridged: bool,
    feature: Option<Feature>,
    /// How far a cell's point may stray from its middle.
    jitter: Option<Number<1>>,
    colors: Option<Vec<Color>>,
    stops: Option<Vec<f32>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum NoiseKind {
    #[default]
    Fractal,
    Cellular,
    Midpoint,
}

/// What cellular noise gives for a place.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Feature {
    /// The distance to the nearest point.
    #[default]
    Distance,
    /// How much further the second nearest is, which is 0 between two cells.
    Edges,
    /// A random level for each cell.
    Flat,
}

impl Noise {
    /// Its colours, if all of its keys make sense.
    pub fn ramp(&self) -> Result<Ramp, &'static str> {
        if self.octaves.is_some_and(|octaves| !(1..=MAX_OCTAVES).contains(&octaves)) {
            return Err("`octaves` is from 1 to 16");
        }
        if self.kind != NoiseKind::Cellular && (self.feature.is_some() || self.jitter.is_some()) {
            return Err("`feature` and `jitter` need `kind = \"cellular\"`");
        }
        if self.kind != NoiseKind::Fractal && self.ridged {
            return Err("`ridged` needs `kind = \"fractal\"`");
        }
        Ramp::new(self.colors.as_deref(), self.stops.as_deref())
    }

    /// Values whose least is 0 and whose greatest is 1.
    pub fn values(&self, size: [u32; 2]) -> Picture<f32> {
        let cells = match &self.cells {
            Some(cells) if cells.one().is_none() => cells.all(),
            columns => {
                let columns = columns.as_ref().map_or(4, |columns| columns.all()[0]);
                [columns, ((columns * size[1] + size[0] / 2) / size[0]).max(1)]
            }
        };
        let cells = [0, 1].map(|axis| cells[axis].min(size[axis]));
        let mut values = match self.kind {
            NoiseKind::Fractal => {
                self.sum_of_octaves(size, cells, MAX_OCTAVES, Self::gradient_noise)
            }
            NoiseKind::Cellular => self.sum_of_octaves(size, cells, 1, Self::cellular_noise),
            NoiseKind::Midpoint => enlarged(&self.displaced_midpoints(size, cells), size),
        };
        let widen = |(least, most): (f32, f32), &value: &f32| (least.min(value), most.max(value));
        let (least, most) = values.texels.iter().fold((f32::MAX, f32::MIN), widen);
        values.update(|value| {
            *value = if most > least { (*value - least) / (most - least) } else { 0.5 }
        });
        values
    }

    fn roughness(&self) -> f32 {
        self.roughness.map_or(0.5, |roughness| roughness.0)
    }

    /// Three numbers from 0 to 1 for a point of a lattice, by the finalizer of SplitMix64.
    fn random(&self, octave: u32, [x, y]: [u32; 2]) -> [f32; 3] {
        let scramble = |mut bits: u64| {
            bits = bits.wrapping_add(0x9E37_79B9_7F4A_7C15);
            bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            bits ^ bits >> 31
        };
        let point = u64::from(octave) << 56 | u64::from(y) << 28 | u64::from(x);
        let bits = scramble(scramble(self.seed as u64) ^ point);
        [0, 21, 42].map(|shift| (bits >> shift & 0x1F_FFFF) as f32 / 2_097_152.0)
    }

    /// `noise` gives an octave's value from its lattice of random numbers, a cell, and a place in that.
    fn sum_of_octaves(
        &self,
        size: [u32; 2],
        cells: [u32; 2],
        usual_octaves: u32,
        noise: impl Fn(&Self, &Picture<[f32; 3]>, [i32; 2], Vec2) -> f32 + Sync,
    ) -> Picture<f32> {
        let (mut sum, mut strength) = (Picture::<f32>::zeroed(size), 1.0);
        for octave in 0..self.octaves.unwrap_or(usual_octaves) {
            // Cells of under two texels would only alias.
            let cells = cells.map(|count| count << octave);
            if octave > 0 && (2 * cells[0] > size[0] || 2 * cells[1] > size[1]) {
                break;
            }
            let lattice = Picture::from_fn(cells, |x, y| self.random(octave, [x, y]));
            // Each octave is shifted, or all would be zero at the same points, and show their grid.
            let shift = self.random(MAX_OCTAVES + octave, [0; 2]);
            sum = Picture::from_fn(size, |x, y| {
                let [(column, across), (row, down)] = [(x, 0), (y, 1)].map(|(at, axis)| {
                    let place =
                        (f64::from(at) + 0.5) * f64::from(cells[axis]) / f64::from(size[axis]);
                    let place = place + f64::from(shift[axis]);
                    (place as i32, (place - f64::from(place as i32)) as f32)
                });
                sum.at(x, y)
                    + strength * noise(self, &lattice, [column, row], Vec2::new(across, down))
            });
            strength *= self.roughness();
        }
        sum
    }

    /// Perlin, "Improving Noise", with a random direction at each point of the lattice.
    fn gradient_noise(&self, lattice: &Picture<[f32; 3]>, [x, y]: [i32; 2], place: Vec2) -> f32 {
        let corner = |dx: i32, dy: i32| {
            let [u, v, _] = around(lattice, x + dx, y + dy);
            let slope = (Vec2::new(u, v) - 0.5).normalize_or(Vec2::X);
            slope.dot(place - Vec2::new(dx as f32, dy as f32))
        };
        let fade = place * place * place * (place * (place * 6.0 - 15.0) + 10.0);
        let between = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let [top, bottom] = [0, 1].map(|dy| between(corner(0, dy), corner(1, dy), fade.x));
        let value = between(top, bottom, fade.y);
        if self.ridged { -value.abs() } else { value }
    }

    /// Worley, "A Cellular Texture Basis Function", with one point in each cell.
    fn cellular_noise(&self, lattice: &Picture<[f32; 3]>, [x, y]: [i32; 2], place: Vec2) -> f32 {
        let jitter = self.jitter.map_or(1.0, |jitter| jitter.0);
        let (mut nearest, mut second, mut level) = (f32::MAX, f32::MAX, 0.0);
        // The second nearest point can be two cells away.
        for dy in -2..=2 {
            for dx in -2..=2 {
                let [u, v, random] = around(lattice, x + dx, y + dy);
                let point =
                    Vec2::new(dx as f32, dy as f32) + (Vec2::new(u, v) - 0.5) * jitter + 0.5;
                let square = point.distance_squared(place);
                second = second.min(square.max(nearest));
                if square < nearest {
                    (nearest, level) = (square, random);
                }
            }
        }
        match self.feature.unwrap_or_default() {
            Feature::Distance => nearest.sqrt(),
            Feature::Edges => second.sqrt() - nearest.sqrt(),
            Feature::Flat => level,
        }
    }

    /// The diamond-square algorithm of Fournier, Fussell and Carpenter, on a torus. It doubles the
    /// lattice for as long as that fits in `size`.
    fn displaced_midpoints(&self, size: [u32; 2], cells: [u32; 2]) -> Picture<f32> {
        let offset = |octave: u32, x: u32, y: u32| self.random(octave, [x, y])[0] - 0.5;
        let mut heights = Picture::from_fn(cells, |x, y| offset(0, x, y));
        let mut strength = 1.0;
        for octave in 1..self.octaves.unwrap_or(MAX_OCTAVES) {
            let doubled = heights.size.map(|count| 2 * count);
            if doubled[0] > size[0] || doubled[1] > size[1] {
                break;
            }
            strength *= self.roughness();
            // A midpoint lies on two cubics that cross. The plain mean of four would leave a spike at
            // each older point, which a normal map shows.
            let displace = |known: &Picture<f32>, x: u32, y: u32, ways: [[i32; 2]; 2]| {
                let along = |[dx, dy]: [i32; 2]| {
                    let at = |step: i32| around(known, x as i32 + step * dx, y as i32 + step * dy);
                    (9.0 * (at(-1) + at(1)) - at(-3) - at(3)) / 32.0
                };
                along(ways[0]) + along(ways[1]) + strength * offset(octave, x, y)
            };
            let corners = Picture::from_fn(doubled, |x, y| heights.at(x / 2, y / 2));
            let middles = Picture::from_fn(doubled, |x, y| {
                if x & y & 1 == 1 {
                    displace(&corners, x, y, [[1, 1], [1, -1]])
                } else {
                    corners.at(x, y)
                }
            });
            heights = Picture::from_fn(doubled, |x, y| {
                if (x ^ y) & 1 == 1 {
                    displace(&middles, x, y, [[1, 0], [0, 1]])
                } else {
                    middles.at(x, y)
                }
            });
        }
        heights
    }
}

/// A point of a lattice that repeats.
fn around<T: bytemuck::Pod + Send + Sync>(lattice: &Picture<T>, x: i32, y: i32) -> T {
    let [width, height] = lattice.size.map(|count| count as i32);
    lattice.at(x.rem_euclid(width) as u32, y.rem_euclid(height) as u32)
}

/// `heights` at `size`, on Catmull-Rom curves that wrap around.
fn enlarged(heights: &Picture<f32>, size: [u32; 2]) -> Picture<f32> {
    let curve = |[a, b, c, d]: [f32; 4], t: f32| {
        b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)))
    };
    Picture::from_fn(size, |x, y| {
        let [(column, across), (row, down)] = [(x, 0), (y, 1)].map(|(at, axis)| {
            let place = at * heights.size[axis];
            ((place / size[axis]) as i32, (place % size[axis]) as f32 / size[axis] as f32)
        });
        let steps = [-1, 0, 1, 2];
        curve(
            steps.map(|dy| curve(steps.map(|dx| around(heights, column + dx, row + dy)), across)),
            down,
        )
    })
}
