//! Arithmetic on linear colours.

pub(crate) type Rgb = [f32; 3];

pub(crate) const BLACK: Rgb = [0.0; 3];
pub(crate) const WHITE: Rgb = [1.0; 3];

#[inline]
pub(crate) fn scale(a: Rgb, factor: f32) -> Rgb {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

#[inline]
pub(crate) fn mul(a: Rgb, b: Rgb) -> Rgb {
    [a[0] * b[0], a[1] * b[1], a[2] * b[2]]
}

#[inline]
pub(crate) fn add_scaled(sum: &mut Rgb, a: Rgb, factor: f32) {
    for channel in 0..3 {
        sum[channel] += a[channel] * factor;
    }
}

/// `a` at a `weight` of 0, and exactly `b` at 1.
#[inline]
pub(crate) fn mix(a: Rgb, b: Rgb, weight: f32) -> Rgb {
    let mut mixed = scale(a, 1.0 - weight);
    add_scaled(&mut mixed, b, weight);
    mixed
}

/// The sum of the colours that `hits` name in `table`.
#[inline(always)]
pub(crate) fn sum_of<T: Copy + Into<u32>>(table: &[[f32; 4]], hits: &[T]) -> Rgb {
    // Four sums, so that no addition waits for the last.
    let mut sums = [[0.0; 4]; 4];
    let add = |sum: &mut [f32; 4], hit: T| {
        let target = table[hit.into() as usize];
        (0..4).for_each(|channel| sum[channel] += target[channel]);
    };
    let (fours, rest) = hits.as_chunks::<4>();
    for hits in fours {
        (0..4).for_each(|nth| add(&mut sums[nth], hits[nth]));
    }
    rest.iter().for_each(|&hit| add(&mut sums[0], hit));
    // Keeping all four channels alive lets each sum stay in one vector.
    let [a, b, c, d] = std::hint::black_box(sums);
    crate::bounds::three(|i| (a[i] + b[i]) + (c[i] + d[i]))
}
