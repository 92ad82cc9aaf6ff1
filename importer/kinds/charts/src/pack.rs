//! Fits charts into sheets, and sheets into pages.
//!
//! Shapes are made of whole blocks. Large ones go first, each to the first place from the top where it
//! fits, so small ones fill the gaps that are left.

use std::{cmp::Reverse, ops::Range};

use foldhash::HashMap;
use glam::{DVec2, UVec2};

use crate::{BLOCK, NONE, raster::Raster};

/// With up to this many shapes, several widths are tried for the one that wastes least.
const FEW_SHAPES: usize = 2048;

/// Where some rectangles lie in pages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pages {
    /// The texels across and down each page, which are multiples of [`BLOCK`].
    pub sizes: Vec<[u32; 2]>,
    /// One for each rectangle.
    pub places: Vec<PagePlace>,
}

/// Where one rectangle lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PagePlace {
    /// An index into [`Pages::sizes`].
    pub page: u32,
    /// Its top left texel, which is the first of a block.
    pub corner: [u32; 2],
}

/// Packs rectangles into pages of at most `side` texels each way, or as many as the largest needs.
///
/// The result follows from the sizes and their order alone. So with placements in the order of their ids,
/// moving one leaves every rectangle where it is.
pub fn pack_pages(sizes: &[[u32; 2]], side: u32) -> Pages {
    let rectangle = |size: &[u32; 2]| {
        let [width, height] = size.map(|texels| texels.div_ceil(BLOCK).max(1));
        vec![Shape { width, rows: vec![0..width; height as usize] }]
    };
    let side =
        sizes.iter().flatten().map(|texels| texels.div_ceil(BLOCK)).fold(side / BLOCK, u32::max);
    let (bins, fits) = pack(&sizes.iter().map(rectangle).collect::<Vec<_>>(), side.max(1));
    let place = |fit: &Fit| PagePlace { page: fit.bin, corner: (fit.corner * BLOCK).into() };
    Pages {
        sizes: bins.into_iter().map(|size| (size * BLOCK).into()).collect(),
        places: fits.iter().map(place).collect(),
    }
}

/// Where the charts of a mesh lie in its sheets.
pub(crate) struct Layout {
    /// Each sheet's size in pixels.
    pub sizes: Vec<UVec2>,
    pub places: Vec<ChartPlace>,
}

#[derive(Clone, Copy)]
pub(crate) struct ChartPlace {
    pub sheet: u32,
    corner: UVec2,
    /// The size of the chart as it was.
    size: UVec2,
    /// Bit 0 turns it half way round, and then bit 1 swaps its axes.
    turn: usize,
}

impl ChartPlace {
    /// Where a point of the chart lies in the sheet.
    pub fn point(&self, point: DVec2) -> DVec2 {
        let point = if self.turn & 1 == 0 { point } else { self.size.as_dvec2() - point };
        self.corner.as_dvec2()
            + if self.turn & 2 == 0 { point } else { DVec2::new(point.y, point.x) }
    }

    pub fn pixel(&self, pixel: UVec2) -> UVec2 {
        self.point(pixel.as_dvec2() + 0.5).as_uvec2()
    }
}

impl Layout {
    pub fn new(charts: &[&Raster], side: u32) -> Self {
        let shapes: Vec<Vec<Shape>> = charts
            .iter()
            .map(|chart| (0..4).map(|turn| Shape::of(chart, turn)).collect())
            .collect();
        let (bins, fits) = pack(&shapes, side / BLOCK);
        let places = charts.iter().zip(fits).map(|(chart, Fit { bin, corner, turn })| ChartPlace {
            sheet: bin,
            corner: corner * BLOCK,
            size: chart.size,
            turn,
        });
        Self {
            sizes: bins.into_iter().map(|size| size * BLOCK).collect(),
            places: places.collect(),
        }
    }
}

/// The blocks that something takes in each of its rows.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    width: u32,
    rows: Vec<Range<u32>>,
}

impl Shape {
    fn of(chart: &Raster, turn: usize) -> Self {
        let blocks = chart.size / BLOCK;
        let place = ChartPlace { sheet: 0, corner: UVec2::ZERO, size: blocks, turn };
        let size = if turn & 2 == 0 { blocks } else { UVec2::new(blocks.y, blocks.x) };
        let mut rows = vec![0..0; size.y as usize];
        for block in (0..blocks.y).flat_map(|y| (0..blocks.x).map(move |x| UVec2::new(x, y))) {
            if chart.nearest_at(block * BLOCK) != NONE || chart.spots.is_empty() {
                let UVec2 { x, y } = place.pixel(block);
                let row: &mut Range<u32> = &mut rows[y as usize];
                *row = if row.end == 0 { x..x + 1 } else { row.start.min(x)..row.end.max(x + 1) };
            }
        }
        Self { width: size.x, rows }
    }

    fn area(&self) -> u64 {
        self.rows.iter().map(|row| row.len() as u64).sum()
    }
}

#[derive(Clone, Copy, Default)]
struct Fit {
    bin: u32,
    corner: UVec2,
    /// Which of the item's shapes lies there.
    turn: usize,
}

/// Packs items that each have some shapes to choose from. Returns the bins' sizes too.
fn pack(items: &[Vec<Shape>], side: u32) -> (Vec<UVec2>, Vec<Fit>) {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_cached_key(|&item| {
        let shape = &items[item][0];
        Reverse((shape.width + shape.rows.len() as u32, shape.area()))
    });
    let area: u64 = items.iter().map(|shapes| shapes[0].area()).sum();
    let narrowest = items.iter().map(|shapes| shapes[0].width).max().unwrap_or(1);
    let percents: &[u64] =
        if items.len() <= FEW_SHAPES { &[90, 100, 110, 120, 135] } else { &[110] };
    let width = |percent: &u64| (area.isqrt() * percent / 100).clamp(narrowest.into(), side.into());
    let mut widths: Vec<u64> = percents.iter().map(width).collect();
    widths.dedup();

    let cost = |(bins, _): &(Vec<UVec2>, _)| {
        (bins.len(), bins.iter().map(|size| size.as_u64vec2().element_product()).sum::<u64>())
    };
    let tries =
        widths.iter().map(|&width| pack_into(items, &order, UVec2::new(width as u32, side)));
    let best = tries.min_by_key(cost).unwrap_or_default();
    if best.0.len() > 1 && !widths.contains(&side.into()) {
        return pack_into(items, &order, UVec2::splat(side));
    }
    best
}

fn pack_into(items: &[Vec<Shape>], order: &[usize], size: UVec2) -> (Vec<UVec2>, Vec<Fit>) {
    let (mut bins, mut fits) = (Vec::<Bin>::new(), vec![Fit::default(); items.len()]);
    // Room is never freed, so the search for a shape goes on from the bin and the row where its last ended.
    let mut searched = HashMap::<&Shape, (u32, u32)>::default();
    for &item in order {
        let shapes = items[item].iter().enumerate().filter(|(_, shape)| shape.width <= size.x);
        let found = shapes.map(|(turn, shape)| {
            let (bin, y) = searched.entry(shape).or_default();
            loop {
                let Some(open) = bins.get(*bin as usize) else {
                    break Fit { bin: *bin, turn, ..Fit::default() };
                };
                if *y + shape.rows.len() as u32 > size.y {
                    (*bin, *y) = (*bin + 1, 0);
                } else if let Some(x) = open.first_fit(shape, *y, size.x) {
                    break Fit { bin: *bin, corner: UVec2::new(x, *y), turn };
                } else {
                    *y += 1;
                }
            }
        });
        let bottom = |fit: &Fit| fit.corner.y + items[item][fit.turn].rows.len() as u32;
        let fit = found.min_by_key(|fit| (fit.bin, bottom(fit), fit.corner.x)).unwrap_or_default();
        if fit.bin as usize == bins.len() {
            bins.push(Bin::default());
        }
        bins[fit.bin as usize].take(&items[item][fit.turn], fit.corner, size.x);
        fits[item] = fit;
    }
    (bins.into_iter().map(|bin| UVec2::new(bin.width, bin.free.len() as u32)).collect(), fits)
}

#[derive(Default)]
struct Bin {
    /// The free runs of each row, from left to right. The rows below these are all free.
    free: Vec<Vec<Range<u32>>>,
    /// How much of its width is in use.
    width: u32,
}

impl Bin {
    /// The leftmost place for a shape whose top is at `y`.
    fn first_fit(&self, shape: &Shape, y: u32, width: u32) -> Option<u32> {
        let mut x = 0;
        loop {
            // Each row pushes the shape to the right until it fits there, and it is placed once none does.
            let before = x;
            for (row, free) in shape.rows.iter().zip(self.free.iter().skip(y as usize)) {
                let ahead = &free[free.partition_point(|run| run.end < x + row.end)..];
                let run = ahead.iter().find(|run| run.len() >= row.len())?;
                x = x.max(run.start.saturating_sub(row.start));
            }
            if x + shape.width > width {
                return None;
            }
            if x == before {
                return Some(x);
            }
        }
    }

    fn take(&mut self, shape: &Shape, corner: UVec2, width: u32) {
        self.width = self.width.max(corner.x + shape.width);
        let height = self.free.len().max(corner.y as usize + shape.rows.len());
        self.free.resize_with(height, || std::iter::once(0..width).collect());
        let rows = shape.rows.iter().zip(&mut self.free[corner.y as usize..]);
        for (row, free) in rows.filter(|(row, _)| row.end > 0) {
            let taken = corner.x + row.start..corner.x + row.end;
            let place = free.partition_point(|run| run.end < taken.end);
            let rest = [free[place].start..taken.start, taken.end..free[place].end];
            free.splice(place..=place, rest.into_iter().filter(|run| run.start < run.end));
        }
    }
}
