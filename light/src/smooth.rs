//! Blurs indirect light along a surface. Direct light is left alone, so that shadows stay sharp.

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
        for ((mean, own), &[a, b]) in next.iter_mut().zip(&values).zip(links) {
            let (a, b) = (values[a as usize], values[b as usize]);
            (0..4).for_each(|i| mean[i] = (own[i] + a[i] + b[i]) * (1.0 / 3.0));
        }
        std::mem::swap(&mut values, &mut next);
    }
    values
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
