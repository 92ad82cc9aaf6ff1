//! Tells the pictures that block compression ruins from those that hide it.
//!
//! A block holds a few shades between two or three colours. The grain of a photograph masks the error;
//! flat colours beside hard edges show all of it, and each texel of a palette or a sprite is seen large.
//! The test counts what lies between neighbouring texels on a sample of rows, so it costs a photograph
//! next to nothing.

use foldhash::HashSet;

use super::{Guess, table};
use crate::picture::{Bytes4, Picture, scattered};

/// A step of this many levels between neighbours is an edge.
const EDGE: i32 = 16;
/// About how many texels are looked at, unless that is under a 32nd of the picture.
const SAMPLE_TEXELS: usize = 1 << 14;
/// The most colours of a hand-picked palette.
const FEW_COLORS: usize = 64;
/// The largest of each kind, as the side of a square. Past them, memory matters more.
const LARGEST_PIXEL_ART: u32 = 4096;
const LARGEST_DRAWING: u32 = 2048;
const LARGEST_STENCIL: u32 = 768;
/// Under 512, where the decals and the foliage of 3D scenes begin.
const LARGEST_CUT_OUT_SPRITE: u32 = 480;
/// Up to this, one that is compressed is still judged as strictly as a drawing.
const LARGEST_CLEAN_SPRITE: u32 = 640;
const LARGEST_TILE: u32 = 64;

/// What is known of a picture besides its texels.
#[derive(Clone, Copy)]
pub(crate) struct ArtContext {
    /// It is a colour that no material uses, so it is probably drawn flat on the screen.
    pub is_sprite: bool,
    /// Its alpha is coverage.
    pub covers: bool,
    /// Its file has lost detail already, as a JPEG has.
    pub is_lossy: bool,
}

/// How much of an encoder's error a picture shows, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sensitivity {
    Grainy,
    /// A drawing or a cut-out sprite that is too large to keep exact.
    Clean,
    /// It must stay exact, for this reason.
    Exact(Guess),
}

pub(crate) fn classify(picture: &Picture<Bytes4>, context: ArtContext) -> Sensitivity {
    let fits = |side: u32| picture.texels.len() <= (side * side) as usize;
    let icon_side =
        |is_cut_out: bool| LARGEST_TILE << (u32::from(context.is_sprite) + u32::from(is_cut_out));
    if table::is_color_cube(picture) {
        return Sensitivity::Exact(Guess::Table);
    }
    if !fits(LARGEST_PIXEL_ART) || (context.is_lossy && !fits(icon_side(false))) {
        return Sensitivity::Grainy;
    }
    let counts = StepCounts::of(picture, context.covers);
    let icon_side = icon_side(counts.is_cut_out);
    let is_cut_out_sprite = context.is_sprite && counts.is_cut_out && counts.has_detail;
    let drawing_side = if counts.colors_differ && context.is_sprite {
        LARGEST_DRAWING
    } else if context.is_sprite {
        // One colour whose shape is all in alpha has a single channel, which blocks hold well.
        LARGEST_STENCIL
    } else {
        2 * icon_side
    };
    if counts.is_pixel_art() {
        Sensitivity::Exact(Guess::PixelArt)
    } else if counts.has_detail && fits(icon_side) {
        Sensitivity::Exact(Guess::Icon)
    } else if counts.is_drawing() && fits(drawing_side) {
        Sensitivity::Exact(Guess::Drawing)
    } else if is_cut_out_sprite && fits(LARGEST_CUT_OUT_SPRITE) {
        Sensitivity::Exact(Guess::Icon)
    } else if counts.is_drawing() || (is_cut_out_sprite && fits(LARGEST_CLEAN_SPRITE)) {
        Sensitivity::Clean
    } else {
        Sensitivity::Grainy
    }
}

/// Whether a picture is pixel art at its own scale, as opposed to a few large swatches.
pub(super) fn has_dense_hard_edges(picture: &Picture<Bytes4>) -> bool {
    let counts = StepCounts::of(picture, false);
    counts.is_pixel_art() && counts.edges * 10 > counts.steps
}

/// What lies between visible texels and their neighbours to the right and below.
#[derive(Default)]
struct StepCounts {
    steps: usize,
    /// Steps between equal texels.
    flat: usize,
    edges: usize,
    /// Small steps that do not continue the small step before them, as a gradient's would.
    grain: usize,
    /// Texels at an edge that mix the colours on its sides, as anti-aliasing makes them.
    blends: usize,
    /// Texels that differ sharply from both neighbours in their row, and their distinct colours.
    specks: usize,
    speck_colors: HashSet<Bytes4>,
    /// It is not just a gradient.
    has_detail: bool,
    is_cut_out: bool,
    /// Visible texels differ in more than alpha.
    colors_differ: bool,
    /// Up to one more than [`FEW_COLORS`].
    colors: HashSet<Bytes4>,
}

impl StepCounts {
    fn of(picture: &Picture<Bytes4>, covers: bool) -> Self {
        let (width, height) = (picture.width(), picture.size[1] as usize);
        let rows = SAMPLE_TEXELS.div_ceil(width).max(height / 32);
        let mut counts = Self::default();
        let mut first_color = None;
        for y in scattered(rows, height) {
            let [above, row, below] =
                [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| picture.row(y));
            for (x, &texel) in row.iter().enumerate() {
                let (left, right) = (row[x.saturating_sub(1)], row[(x + 1).min(width - 1)]);
                if counts.add([left, texel, right], covers, 0 < x && x + 1 < width) {
                    counts.specks += 1;
                    counts.speck_colors.insert(texel);
                }
                counts.add([above[x], texel, below[x]], covers, 0 < y && y + 1 < height);
                let [r, g, b, alpha] = texel;
                if covers && alpha == 0 {
                    counts.is_cut_out = true;
                } else if x == 0 || texel != left {
                    counts.colors_differ |= *first_color.get_or_insert([r, g, b]) != [r, g, b];
                    if counts.colors.len() <= FEW_COLORS {
                        counts.colors.insert(texel);
                    }
                }
            }
        }
        counts
    }

    /// Counts the step from the second of three texels in a line to the third, and says whether the
    /// second is a speck. Unless `is_whole`, one of them repeats the picture's border.
    fn add(&mut self, line: [Bytes4; 3], covers: bool, is_whole: bool) -> bool {
        if covers && line[1][3] == 0 && line[2][3] == 0 {
            return false;
        }
        self.steps += 1;
        self.flat += usize::from(line[1] == line[2]);
        if line == [line[0]; 3] {
            return false;
        }
        let [before, texel, after] = line.map(|texel| seen(texel, covers));
        let (rise, step) = (difference(texel, before), difference(after, texel));
        let [rise_size, step_size, bend] = [rise, step, difference(step, rise)].map(largest);
        let (smaller, larger) = (rise_size.min(step_size), rise_size.max(step_size));
        self.edges += usize::from(step_size >= EDGE);
        self.grain += usize::from(smaller > 0 && larger < EDGE && bend > 2);
        self.blends += usize::from(smaller >= 3 && larger >= EDGE && is_in_line(rise, step));
        self.has_detail |= bend >= if is_whole { EDGE / 2 } else { EDGE };
        smaller > 0 && bend >= EDGE / 2
    }

    /// Whether much of it is grain that is coarse enough to pass for edges. Art repeats its colours.
    fn is_noisy(&self) -> bool {
        self.specks * 8 > self.steps && self.speck_colors.len() * 2 > self.specks
    }

    fn is_pixel_art(&self) -> bool {
        let is_crisp = self.blends * 16 < self.edges && self.flat * 4 > self.steps;
        // The shades of one hue look like anti-aliasing, but they are few and they are everywhere.
        let is_shaded =
            self.colors.len() <= FEW_COLORS && self.colors_differ && self.edges * 10 > self.steps;
        (is_crisp || is_shaded) && self.grain <= self.edges && !self.is_noisy()
    }

    fn is_drawing(&self) -> bool {
        let is_clean = self.grain <= self.edges && self.flat * 4 > self.steps;
        let is_mostly_flat = self.is_cut_out && self.flat * 3 > self.steps * 2;
        self.edges > 0 && (is_clean || is_mostly_flat) && !self.is_noisy()
    }
}

type Levels = [i32; 4];

/// A texel as it shows: where alpha is coverage, it fades the colour.
fn seen(texel: Bytes4, covers: bool) -> Levels {
    let [r, g, b, alpha] = texel.map(i32::from);
    if covers && alpha < 255 {
        [r * alpha / 255, g * alpha / 255, b * alpha / 255, alpha]
    } else {
        [r, g, b, alpha]
    }
}

fn difference(a: Levels, b: Levels) -> Levels {
    std::array::from_fn(|channel| a[channel] - b[channel])
}

fn largest(levels: Levels) -> i32 {
    levels.into_iter().fold(0, |most, level| most.max(level.abs()))
}

/// Whether two steps go the same way through the colours, to within three levels.
fn is_in_line(first: Levels, second: Levels) -> bool {
    let dot = |a: Levels, b: Levels| (0..4).map(|channel| a[channel] * b[channel]).sum::<i32>();
    let whole: Levels = std::array::from_fn(|channel| first[channel] + second[channel]);
    let (along, length) = (dot(first, whole), dot(whole, whole));
    let is_near =
        |channel: usize| (first[channel] * length - whole[channel] * along).abs() <= 3 * length;
    0 < along && along < length && (0..4).all(is_near)
}
