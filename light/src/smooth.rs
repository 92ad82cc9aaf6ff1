//! Blurs light along a surface.

use lodestone_formats::chunk::Facing;

/// For each receiver, its two neighbours along `u`, and its two along `v`. One that lacks a
/// neighbour is linked to itself.
pub type Links = [Vec<[u32; 2]>; 2];

/// Each pass averages a receiver with its neighbours along `u`, and then along `v`; repeated, this
/// box filter approaches a Gaussian. The unused fourth channel lets one vector instruction add an
/// entry.
pub fn blur(mut values: Vec<[f32; 4]>, links: &Links, passes: u32) -> Vec<[f32; 4]> {
    let mut next = vec![[0.0; 4]; values.len()];
    for links in (0..passes).flat_map(|_| links) {
        for ((next, &own), &[a, b]) in next.iter_mut().zip(&values).zip(links) {
            *next = mean(own, [values[a as usize], values[b as usize]]);
        }
        std::mem::swap(&mut values, &mut next);
    }
    values
}

/// One step of [`blur`] for one receiver.
#[inline(always)]
pub(crate) fn mean(own: [f32; 4], [a, b]: [[f32; 4]; 2]) -> [f32; 4] {
    std::array::from_fn(|i| (own[i] + a[i] + b[i]) * (1.0 / 3.0))
}

/// Noise of this share of the light is left alone.
pub(crate) const INVISIBLE: f32 = 0.02;

/// One step of a blur that goes only as far as there is noise, for colours that come with the
/// variance of their brightness. Shadows that many rays agree on stay sharp, while light that few
/// rays have found is spread widely. `removed` is [`variance_removed`] for the step.
#[inline(always)]
pub(crate) fn denoise(own: [f32; 4], around: [[f32; 4]; 2], removed: f32) -> [f32; 4] {
    let blurred = mean(own, around);
    let change: [f32; 4] = std::array::from_fn(|i| blurred[i] - own[i]);
    let (variance, level) =
        (blurred[3], (blurred[0] + blurred[1] + blurred[2]) * (INVISIBLE / 3.0));
    // A change that is larger than the noise would take away detail.
    let size = (change[0].abs() + change[1].abs() + change[2].abs()) * (1.0 / 3.0);
    let visible = variance - level * level;
    let weight = if visible > 0.0 { visible / (variance + size * size) } else { 0.0 };
    let [r, g, b, variance] = std::array::from_fn(|i| own[i] + change[i] * weight);
    [r, g, b, variance * (1.0 - weight * removed)]
}

/// The share of the variance that a whole step of the blur removes, after this many steps. Later ones
/// remove less, since neighbours then share most of their noise.
pub(crate) fn variance_removed(steps: u32) -> f32 {
    let passes = (steps / 2) as f32;
    let of_white_noise =
        if passes == 0.0 { 2.0 / 3.0 } else { 1.0 - (passes / (passes + 1.0)).sqrt() };
    // Neighbours' rays fill each other's gaps, so their noise goes sooner than white noise would.
    of_white_noise + 0.14
}

/// A face's neighbour on one side: the face beside it, or the one a step up or down if open cells
/// join the two. So light is never blurred through a wall.
///
/// `is_opaque` is asked about a cell by its steps to that side and up from the face's voxel, and
/// only about cells next to open ones. `face_at` gives the face at a height on that side.
#[inline(always)]
pub fn neighbour<T>(
    is_opaque: impl Fn(i32, i32) -> bool,
    face_at: impl Fn(i32) -> Option<T>,
) -> Option<T> {
    if !is_opaque(1, 1) {
        face_at(0).or_else(|| face_at(-1))
    } else if is_opaque(0, 2) {
        None
    } else {
        face_at(1)
    }
}

/// The four [neighbours](neighbour) of the face of `voxel`, in the order of [`Links`]. `face_of`
/// gives a voxel's face of the same facing, if it has one.
pub fn neighbours<T>(
    voxel: [i32; 3],
    facing: Facing,
    is_opaque: impl Fn([i32; 3]) -> bool,
    face_of: impl Fn([i32; 3]) -> Option<T>,
) -> [Option<T>; 4] {
    let [n, u, v] = facing.axes();
    [(u, -1), (u, 1), (v, -1), (v, 1)].map(|(axis, sign)| {
        let at = |aside: i32, up: i32| {
            let mut cell = voxel;
            cell[axis] += aside * sign;
            cell[n] += up * facing.normal()[n];
            cell
        };
        neighbour(|aside, up| is_opaque(at(aside, up)), |up| face_of(at(1, up)))
    })
}
