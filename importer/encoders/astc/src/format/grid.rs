//! A grid of weights that may be coarser than the texels, and the *infill* that spreads it over them.

/// A linear map from a row or a column of at most eight numbers: a row of factors for each result.
pub(crate) type Matrix = Vec<[f32; 8]>;

/// The part that one weight has in one texel's weight.
#[derive(Clone, Copy)]
pub(crate) struct Tap {
    pub texel: u8,
    pub share: f32,
}

pub(crate) struct Grid {
    pub size: [usize; 2],
    /// Whether each texel has a weight of its own.
    pub is_full: bool,
    /// Each weight's number and its taps. Weights that follow each other here share no texel, so a
    /// CPU can work on several at once.
    pub points: Vec<(usize, Vec<Tap>)>,
    /// For each axis, the least-squares inverse of the infill.
    pub inverses: [Matrix; 2],
    /// The share of the weights' rounding error that is left in the texels, once they are blended.
    pub noise_gain: f32,
}

impl Grid {
    pub fn new(block: [usize; 2], size: [usize; 2]) -> Self {
        let mut points: Vec<_> = (0..size[0] * size[1]).map(|point| (point, Vec::new())).collect();
        let mut squares = 0.0;
        for texel in 0..block[0] * block[1] {
            let (x, right) = place(block[0], size[0], texel % block[0]);
            let (y, down) = place(block[1], size[1], texel / block[0]);
            let both = (right * down + 8) >> 4;
            let shares = [16 + both - right - down, right - both, down - both, both];
            for (corner, share) in shares.into_iter().enumerate().filter(|&(_, share)| share > 0) {
                let tap = Tap { texel: texel as u8, share: share as f32 / 16.0 };
                points[(y + corner / 2) * size[0] + x + corner % 2].1.push(tap);
                squares += tap.share * tap.share;
            }
        }
        points.sort_by_key(|(point, _)| (point % size[0] % 2, point / size[0] % 2));
        Self {
            size,
            is_full: size == block,
            points,
            inverses: [0, 1].map(|axis| inverse(block[axis], size[axis])),
            noise_gain: squares / (block[0] * block[1]) as f32,
        }
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }
}

/// Along an axis of `texels` with `weights`: the weight before a texel, and the sixteenths that the
/// next one has in it.
fn place(texels: usize, weights: usize, texel: usize) -> (usize, usize) {
    let position = ((1024 + texels / 2) / (texels - 1) * texel * (weights - 1) + 32) >> 6;
    (position >> 4, position & 15)
}

type Vector = [f32; 8];

fn dot(a: &Vector, b: &Vector) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// For each weight along an axis, its share in each texel.
fn tents(texels: usize, weights: usize) -> Matrix {
    let mut tents = vec![[0.0; 8]; weights + 1];
    for texel in 0..texels {
        let (before, share) = place(texels, weights, texel);
        tents[before][texel] = 1.0 - share as f32 / 16.0;
        tents[before + 1][texel] = share as f32 / 16.0;
    }
    tents.truncate(weights);
    tents
}

/// The part of `vector` that is at right angles to an orthonormal basis.
fn reject(mut vector: Vector, basis: &[Vector]) -> Vector {
    for unit in basis {
        let along = dot(&vector, unit);
        vector = std::array::from_fn(|i| vector[i] - along * unit[i]);
    }
    vector
}

/// An orthonormal basis of `vectors`, by Gram and Schmidt's method.
fn orthonormal(vectors: impl IntoIterator<Item = Vector>) -> Matrix {
    let mut basis = Vec::new();
    for vector in vectors {
        let rest = reject(vector, &basis);
        let length = dot(&rest, &rest).sqrt();
        if length > 0.05 {
            basis.push(rest.map(|value| value / length));
        }
    }
    basis
}

/// Least squares finds a weight from the part of its tent that the other tents cannot make.
fn inverse(texels: usize, weights: usize) -> Matrix {
    let tents = tents(texels, weights);
    let row = |weight: usize| {
        let others = tents[..weight].iter().chain(&tents[weight + 1..]).copied();
        let own = reject(tents[weight], &orthonormal(others));
        own.map(|value| value / dot(&own, &own))
    };
    (0..weights).map(row).collect()
}

/// An orthonormal basis of an axis of `texels`. Its first `weights` rows are what that many weights
/// can hold, and the others are what they lose.
pub(crate) fn axis_basis(texels: usize, weights: usize) -> Matrix {
    orthonormal(tents(texels, weights).into_iter().chain(tents(texels, texels)))
}
