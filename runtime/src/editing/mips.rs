//! Mips by a box filter, which is quick enough for a game to run.

use std::{array, sync::LazyLock};

use glam::{Vec3, Vec4, Vec4Swizzles};
use lodestone_formats::texture::{Role, Texture};

/// The linear light of each half step of sRGB. Level n is at 2n, and 2n + 1 is where it rounds up.
static LINEAR: LazyLock<[f32; 511]> = LazyLock::new(|| {
    array::from_fn(|half_steps| {
        let value = half_steps as f32 / 510.0;
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    })
});

/// What a clear texel weighs beside an opaque one, so that a wholly clear area keeps its colour.
const LEAST_WEIGHT: f32 = 1e-5;

/// `finest` and the mips after it, at most `limit` in all.
pub(super) fn chain(texture: &Texture, finest: Vec<[u8; 4]>, limit: u32) -> Vec<Vec<[u8; 4]>> {
    let mut mips = vec![finest];
    for mip in 1..limit.min(Texture::full_mip_count(texture.stored_size)) {
        let (from, to) = (texture.mip_size(mip - 1), texture.mip_size(mip));
        let finer = &mips[mip as usize - 1];
        let [columns, rows] = [0, 1].map(|axis| footprints(from[axis], to[axis]));
        let mut texels = Vec::with_capacity(columns.len() * rows.len());
        for row in &rows {
            texels.extend(columns.iter().map(|column| {
                let under = row.iter().flat_map(|&(y, height)| {
                    let line = &finer[y * from[0] as usize..];
                    column.iter().map(move |&(x, width)| (line[x], width * height))
                });
                mean(texture, under)
            }));
        }
        mips.push(texels);
    }
    if has_straight_alpha(texture) && !texture.opaque {
        for (mip, texels) in (0..).zip(&mut mips) {
            bleed(texels, texture.mip_size(mip)[0] as usize);
        }
    }
    mips
}

fn has_straight_alpha(texture: &Texture) -> bool {
    texture.role == Role::Color && !texture.premultiplied
}

/// Gives each clear texel the colour of its most opaque neighbour, so that filtering leaves no dark
/// fringe around what has been erased.
fn bleed(texels: &mut [[u8; 4]], width: usize) {
    let height = texels.len() / width;
    let around = |at: usize, len: usize| at.saturating_sub(1)..len.min(at + 2);
    for index in 0..texels.len() {
        if texels[index][3] == 0 {
            let rows = around(index / width, height);
            let near = rows.flat_map(|y| &texels[y * width..][around(index % width, width)]);
            if let Some(&[r, g, b, 1..=255]) = near.max_by_key(|texel| texel[3]) {
                texels[index] = [r, g, b, 0];
            }
        }
    }
}

/// For each of `to` texels along an axis, those of `from` under it, with their shares. Where `from`
/// is odd they overlap, so that no texel is left out.
fn footprints(from: u32, to: u32) -> Vec<Vec<(usize, f32)>> {
    let footprint = |texel: u32| {
        // In units of which a finer texel has `to`, and a coarser one `from`.
        let (start, end) = (texel * from, (texel + 1) * from);
        let share = |under: u32| end.min((under + 1) * to) - start.max(under * to);
        let under = start / to..end.div_ceil(to);
        under.map(|under| (under as usize, share(under) as f32 / from as f32)).collect()
    };
    (0..to).map(footprint).collect()
}

/// Colours are averaged in linear light and by their alpha, and normals as directions.
fn mean(texture: &Texture, under: impl Iterator<Item = ([u8; 4], f32)>) -> [u8; 4] {
    let (linear, is_straight) = (&*LINEAR, has_straight_alpha(texture));
    let (mut sum, mut weights) = (Vec4::ZERO, 0.0);
    for ([r, g, b, a], share) in under {
        let color = Vec3::from([r, g, b].map(|value| {
            if texture.srgb { linear[2 * usize::from(value)] } else { f32::from(value) / 255.0 }
        }));
        let alpha = f32::from(a) / 255.0;
        let weight = if is_straight { share * alpha.max(LEAST_WEIGHT) } else { share };
        sum += (color * weight).extend(alpha * share);
        weights += weight;
    }
    let (color, byte) = (sum.xyz() / weights, |value: f32| (value * 255.0).round() as u8);
    let [r, g, b] = if texture.role == Role::Normal {
        (color * 2.0 - 1.0).normalize_or(Vec3::Z).to_array().map(from_signed)
    } else if texture.srgb {
        color.to_array().map(|value| (linear.partition_point(|&step| step <= value) / 2) as u8)
    } else {
        color.to_array().map(byte)
    };
    [r, g, b, byte(sum.w)]
}

/// A normal's component, from −1 to 1.
pub(super) fn signed(value: u8) -> f32 {
    f32::from(value) / 127.5 - 1.0
}

pub(super) fn from_signed(value: f32) -> u8 {
    ((value + 1.0) * 127.5).round() as u8
}
