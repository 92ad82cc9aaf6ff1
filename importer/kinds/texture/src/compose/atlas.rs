//! Packs sprites into one picture, on shelves.

use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Shape, Sprite, Wrap};

use super::{Layers, SourceTexel};
use crate::{
    fidelity::Probes,
    picture::{
        Picture, Space,
        frame::least_common_multiple,
        resample::{Kernel, Resampler},
    },
    settings::recipe::Recipe,
};

/// The mips in which `padding` texels still keep sprites apart under bilinear filtering.
fn mip_count(padding: u32) -> u32 {
    padding.max(1).ilog2() + 1
}

/// One picture with every sprite in it, each ringed by at least `padding` copies of its edge.
///
/// Sprites that do not fit under the size cap are all shrunk alike.
pub(super) fn pack<T: SourceTexel>(
    sprites: Vec<(String, Picture<T>)>,
    padding: u32,
    recipe: &Recipe,
    space: Space,
) -> Result<Layers<T>> {
    // No block of the top mip, and no texel of any mip, may hold two sprites.
    let coarsest = if recipe.mips { 1 << (mip_count(padding) - 1) } else { 1 };
    let grid = recipe.format.block_size().map(|block| least_common_multiple(block, coarsest));
    // Lay the sprites out, a little smaller each time, until they fit under the cap.
    let mut scale = 1.0f64;
    let (sizes, cells, (size, origins)) = loop {
        let shrunk = |side: u32| ((f64::from(side) * scale).round() as u32).max(1);
        let sizes: Vec<[u32; 2]> =
            sprites.iter().map(|(_, sprite)| sprite.size.map(shrunk)).collect();
        let cell =
            |size: &[u32; 2]| [0, 1].map(|i| (size[i] + 2 * padding).next_multiple_of(grid[i]));
        let cells: Vec<[u32; 2]> = sizes.iter().map(cell).collect();
        if let Some(layout) = smallest_layout(&cells, recipe.max_size) {
            break (sizes, cells, layout);
        }
        if sizes.iter().all(|&size| size == [1, 1]) {
            let (count, side) = (sprites.len(), recipe.max_size);
            let message = format!("its {count} sprites do not fit in {side}×{side} texels");
            let help = "lower `padding`, raise `max_size`, or split the atlas";
            return Err(Error::new("atlas-too-large", message).help(help));
        }
        scale *= 0.95;
    };

    let shrink = Resampler { kernel: Kernel::Tent, wrap: [Wrap::Clamp; 2], space };
    // Spare room takes a sprite's colour: clear texels would give an opaque atlas an alpha channel.
    let mut atlas = Picture::from_fn(size, |_, _| sprites[0].1.texels[0]);
    let width = atlas.width();
    let mut rectangles = Vec::new();
    let source_texels = sprites.iter().map(|(_, sprite)| sprite.texels.len()).sum();
    let mut probes = Probes::default();
    for (index, (name, mut picture)) in sprites.into_iter().enumerate() {
        let (size, cell, corner) = (sizes[index], cells[index], origins[index]);
        let origin = corner.map(|at| at + padding);
        if scale < 1.0 {
            probes.add_placed(T::probes(&picture, source_texels), origin, size, atlas.size);
        }
        if picture.size != size {
            picture = shrink.resample(&picture, size);
        }
        // Fill the whole cell: beyond the sprite, its nearest edge texel is repeated.
        let inside = |at: u32, axis: usize| at.saturating_sub(padding).min(size[axis] - 1);
        for y in 0..cell[1] {
            let row = &mut atlas.texels[(corner[1] + y) as usize * width + corner[0] as usize..];
            for (x, texel) in (0..cell[0]).zip(row) {
                *texel = picture.at(inside(x, 0), inside(y, 1));
            }
        }
        rectangles.push(Sprite::new(name, origin, size));
    }
    rectangles.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Layers {
        pictures: vec![atlas],
        shape: Shape::Flat,
        sprites: rectangles,
        most_mips: mip_count(padding),
        source_size: None,
        shrunk: Some(probes).filter(|probes| !probes.is_empty()),
    })
}

/// The atlas's size and each cell's corner.
type Layout = ([u32; 2], Vec<[u32; 2]>);

/// The best of a range of widths about the square root of the cells' area.
fn smallest_layout(cells: &[[u32; 2]], max_side: u32) -> Option<Layout> {
    let area = |size: &[u32; 2]| f64::from(size[0]) * f64::from(size[1]);
    let square = cells.iter().map(area).sum::<f64>().sqrt();
    let mut order: Vec<usize> = (0..cells.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse([cells[index][1], cells[index][0]]));
    let widths = (16..=32).map(|step| ((square * f64::from(step) / 16.0) as u32).min(max_side));
    widths
        .chain([max_side])
        .map(|width| shelves(cells, &order, width))
        .filter(|(size, _)| size[0].max(size[1]) <= max_side)
        // A long, thin atlas would reach a device's limit first.
        .min_by_key(|(size, _)| (area(size) + f64::from(size[0].max(size[1])).powi(2) / 4.0) as u64)
}

/// Puts each cell, tallest first, on the first shelf with room.
fn shelves(cells: &[[u32; 2]], order: &[usize], width: u32) -> Layout {
    let mut next_corners: Vec<[u32; 2]> = Vec::new();
    let mut size = [0u32; 2];
    let mut origins = vec![[0; 2]; cells.len()];
    for &index in order {
        let cell = cells[index];
        let shelf = next_corners.iter().position(|next| next[0] + cell[0] <= width);
        let shelf = shelf.unwrap_or_else(|| {
            next_corners.push([0, size[1]]);
            size[1] = size[1].saturating_add(cell[1]);
            next_corners.len() - 1
        });
        origins[index] = next_corners[shelf];
        next_corners[shelf][0] += cell[0];
        size[0] = size[0].max(next_corners[shelf][0]);
    }
    (size, origins)
}
