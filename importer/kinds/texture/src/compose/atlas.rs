//! Packs sprites into one picture, on shelves.

use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Shape, Wrap};

use super::{
    Layers, SourceTexel,
    sheet::{CutSheet, Pieces},
};
use crate::{
    fidelity::Probes,
    picture::{
        Picture,
        resample::{Kernel, Resampler},
    },
    settings::{recipe::Recipe, rule::Alpha},
};

/// One picture with its padding. In every mip it is whole texels, and whole blocks.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

/// The mips in which `padding` texels still keep sprites apart under bilinear filtering.
fn mip_count(padding: u32) -> u32 {
    padding.max(1).ilog2() + 1
}

/// One picture with every frame in it, each ringed by at least `padding` copies of its edge.
///
/// Frames that do not fit under the size cap are all shrunk alike.
pub(super) fn pack<T: SourceTexel>(
    sources: Vec<Picture<T>>,
    sheet: &CutSheet,
    recipe: &Recipe,
) -> Result<Layers<T>> {
    let Pieces { pictures, mut sprites, picture_of_frame } =
        sheet.pieces(sources, recipe.alpha == Alpha::Coverage);
    let padding = sheet.padding;
    // No block of any mip may hold two pictures.
    let coarsest = if recipe.mips { 1 << (mip_count(padding) - 1) } else { 1 };
    let grid = recipe.format.block_size().map(|block| block * coarsest);
    // A file's own frames start at the texture's corner, whose padding the sampler supplies. A platform's
    // cap is for one of them, and the sheet is spared as an exact picture is.
    let (lead, cropped, mut scale, max_side) = match sheet.own_size {
        Some([width, height]) => {
            let lead = grid.map(|step| padding.next_multiple_of(step));
            let scale = f64::from(recipe.max_size) / f64::from(width.max(height));
            (lead, lead, scale.min(1.0), recipe.exact_max_size)
        }
        None => ([padding; 2], [0; 2], 1.0, recipe.max_size),
    };

    // Lay the pictures out, a little smaller each time, until they fit under the cap.
    let (sizes, cell_sizes, (size, corners)) = loop {
        let shrunk = |side: u32| ((f64::from(side) * scale).round() as u32).max(1);
        let sizes: Vec<[u32; 2]> =
            pictures.iter().map(|picture| picture.size.map(shrunk)).collect();
        let cell = |size: &[u32; 2]| {
            [0, 1].map(|axis| (lead[axis] + size[axis] + padding).next_multiple_of(grid[axis]))
        };
        let cell_sizes: Vec<[u32; 2]> = sizes.iter().map(cell).collect();
        if let Some(layout) = smallest_layout(&cell_sizes, max_side + cropped[0].min(cropped[1])) {
            break (sizes, cell_sizes, layout);
        }
        if sizes.iter().all(|&size| size == [1, 1]) {
            let message =
                format!("its {} sprites do not fit in {max_side}×{max_side} texels", sizes.len());
            let help = "lower `padding`, raise `max_size`, or split the atlas";
            return Err(Error::new("atlas-too-large", message).help(help));
        }
        scale *= 0.95;
    };

    let shrink = Resampler { kernel: Kernel::Tent, wrap: [Wrap::Clamp; 2], space: recipe.space() };
    // Spare room takes a sprite's colour: clear texels would give an opaque atlas an alpha channel.
    let spare = pictures[0].texels[0];
    let mut atlas = Picture::from_fn([0, 1].map(|axis| size[axis] - cropped[axis]), |_, _| spare);
    let source_texels = pictures.iter().map(|picture| picture.texels.len()).sum();
    let (mut probes, mut cells, mut origins) = (Probes::default(), Vec::new(), Vec::new());
    for (index, mut picture) in pictures.into_iter().enumerate() {
        let (size, corner) = (sizes[index], corners[index]);
        let origin = [0, 1].map(|axis| corner[axis] + lead[axis] - cropped[axis]);
        if scale < 1.0 {
            probes.add_placed(T::probes(&picture, source_texels), origin, size, atlas.size);
        }
        if picture.size != size {
            picture = shrink.resample(&picture, size);
        }
        // Fill the whole cell: beyond the picture, its nearest edge texel is repeated.
        let start = [0, 1].map(|axis| corner[axis].saturating_sub(cropped[axis]));
        let end = [0, 1].map(|axis| corner[axis] + cell_sizes[index][axis] - cropped[axis]);
        let cell = Cell { origin: start, size: [0, 1].map(|axis| end[axis] - start[axis]) };
        let inside = |at: u32, axis: usize| {
            (start[axis] + at).saturating_sub(origin[axis]).min(size[axis] - 1)
        };
        let padded = Picture::from_fn(cell.size, |x, y| picture.at(inside(x, 0), inside(y, 1)));
        atlas.paste(&padded, start.map(|at| at as i32));
        cells.push(cell);
        origins.push(origin);
    }

    for (frame, index) in
        sprites.iter_mut().flat_map(|sprite| &mut sprite.frames).zip(picture_of_frame)
    {
        (frame.origin, frame.size) = (origins[index], sizes[index]);
    }
    for sprite in &mut sprites {
        (sprite.origin, sprite.size) = (sprite.frames[0].origin, sprite.frames[0].size);
    }
    sprites.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Layers {
        pictures: vec![atlas],
        shape: Shape::Flat,
        sprites,
        cells,
        most_mips: mip_count(padding),
        source_size: sheet.own_size,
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
