//! Paints the glyphs of OpenType's `COLR` table: outlines filled with colours and gradients, in layers.

use std::f32::consts::TAU;

use glam::{Affine2, Vec2, Vec3, Vec4};
use read_fonts::{
    model::{
        Font,
        glyph::{
            color::{Brush, Color, ColorStop, CompositeMode, Extend, PaintSink},
            outline::PathSink,
        },
    },
    types::{BoundingBox, GlyphId, Matrix, Point},
};

use super::{GlyphPicture, PictureFrame, outline::Outline, picture::premultiplied};
use crate::overlay::text::Face;

/// The texels that one glyph's clips, fills and layers may touch. What comes after is left out.
const MAX_WORK: usize = 1 << 27;
/// The texels that its open clips and layers may hold.
const MAX_HELD: usize = 1 << 24;

pub(super) fn draw(
    face: &Face,
    glyph: GlyphId,
    pixels_from_units: Affine2,
    text_color: Vec3,
) -> Option<GlyphPicture> {
    let painted = face.font.color_glyphs().get(glyph)?;
    let extents = painted.extents().ok()?;
    let top_left = Vec2::new(extents.x_bearing, extents.y_bearing);
    let corners = [top_left, top_left + Vec2::new(extents.width, -extents.height.abs())];
    let frame =
        PictureFrame::around(corners.map(|at| pixels_from_units.transform_point2(at)).into_iter())?;
    let mut painter = Painter {
        font: &face.font,
        palette: face.font.palettes().get(0).map_or(&[], |palette| palette.colors()),
        text_color: text_color.extend(1.0),
        frame,
        transforms: vec![pixels_from_units],
        clips: vec![vec![1.0; frame.texel_count()]],
        layers: vec![(vec![Vec4::ZERO; frame.texel_count()], CompositeMode::SrcOver)],
        work: 0,
    };
    painted.paint(&mut painter).ok()?;
    Some(GlyphPicture::colored(frame, painter.layers.swap_remove(0).0.into_iter()))
}

/// Its stacks keep their first entries. Colours are linear, and multiplied by their alpha.
struct Painter<'a> {
    font: &'a Font,
    palette: &'a [Color],
    text_color: Vec4,
    frame: PictureFrame,
    /// Each from the units of the paint to pixels.
    transforms: Vec<Affine2>,
    /// How much of each texel may be painted.
    clips: Vec<Vec<f32>>,
    layers: Vec<(Vec<Vec4>, CompositeMode)>,
    work: usize,
}

impl Painter<'_> {
    fn transform(&self) -> Affine2 {
        self.transforms[self.transforms.len() - 1]
    }

    /// Counts one pass over the picture, unless the limits are reached.
    fn may_work(&mut self) -> bool {
        let texels = self.frame.texel_count();
        self.work = self.work.saturating_add(texels);
        self.work <= MAX_WORK && (self.clips.len() + self.layers.len()) * texels <= MAX_HELD
    }

    /// With no outline nothing may be painted, which an empty clip stands for.
    fn push_clip(&mut self, outline: Option<Outline>) {
        let outline = outline.filter(|_| self.may_work());
        let inside = outline.map_or_else(Vec::new, |outline| outline.coverage(&self.frame));
        let both = inside.iter().zip(&self.clips[self.clips.len() - 1]).map(|(a, b)| a * b);
        self.clips.push(both.collect());
    }

    /// An index beyond the palette stands for the text's colour.
    fn color(&self, index: u16, alpha: f32) -> Vec4 {
        let listed = self.palette.get(usize::from(index));
        let listed = listed.map(|one| premultiplied([one.red, one.green, one.blue, one.alpha]));
        listed.unwrap_or(self.text_color) * alpha
    }

    fn stops(&self, stops: &[ColorStop]) -> Vec<(f32, Vec4)> {
        stops.iter().map(|stop| (stop.offset, self.color(stop.palette_index, stop.alpha))).collect()
    }
}

impl PaintSink for Painter<'_> {
    fn push_transform(&mut self, transform: Matrix<f32>) {
        self.transforms.push(self.transform() * Affine2::from_cols_array(&transform.elements()));
    }

    fn pop_transform(&mut self) {
        pop_unless_last(&mut self.transforms);
    }

    fn push_clip_glyph(&mut self, glyph: GlyphId) {
        self.push_clip(Outline::of_glyph(self.font, glyph, self.transform()));
    }

    fn push_clip_box(&mut self, BoundingBox { x_min, y_min, x_max, y_max }: BoundingBox<f32>) {
        let mut outline = Outline::new(self.transform());
        outline.move_to(x_min, y_min);
        for (x, y) in [(x_min, y_max), (x_max, y_max), (x_max, y_min), (x_min, y_min)] {
            outline.line_to(x, y);
        }
        self.push_clip(Some(outline));
    }

    fn pop_clip(&mut self) {
        pop_unless_last(&mut self.clips);
    }

    fn fill(&mut self, brush: Brush<'_>) {
        if !self.may_work() {
            return;
        }
        let (stops, extend) = match brush {
            Brush::Solid { palette_index, alpha } => {
                (vec![(0.0, self.color(palette_index, alpha))], Extend::Pad)
            }
            Brush::LinearGradient { color_stops, extend, .. }
            | Brush::RadialGradient { color_stops, extend, .. }
            | Brush::SweepGradient { color_stops, extend, .. } => (self.stops(color_stops), extend),
        };
        let units_from_pixels = self.transform().inverse();
        let (frame, top) = (self.frame, self.layers.len() - 1);
        let texels = self.layers[top].0.iter_mut().zip(&self.clips[self.clips.len() - 1]);
        for (index, (texel, &inside)) in
            (0u32..).zip(texels).filter(|(_, (_, inside))| **inside > 0.0)
        {
            let centre =
                Vec2::new((index % frame.size.x) as f32, (index / frame.size.x) as f32) + 0.5;
            let point = units_from_pixels.transform_point2(frame.corner + centre * frame.zoom);
            if let Some(offset) = offset_at(&brush, point) {
                let color = color_at(&stops, extend, offset) * inside;
                *texel = color + *texel * (1.0 - color.w);
            }
        }
    }

    fn push_layer(&mut self, mode: CompositeMode) {
        let texels = if self.may_work() { self.frame.texel_count() } else { 0 };
        self.layers.push((vec![Vec4::ZERO; texels], mode));
    }

    fn pop_layer(&mut self) {
        if let Some((layer, mode)) = pop_unless_last(&mut self.layers) {
            let top = self.layers.len() - 1;
            for (below, above) in self.layers[top].0.iter_mut().zip(layer) {
                *below = composite(above, *below, mode);
            }
        }
    }
}

fn pop_unless_last<T>(stack: &mut Vec<T>) -> Option<T> {
    if stack.len() > 1 { stack.pop() } else { None }
}

/// Where a point lies along a gradient's line of colours, unless the gradient leaves it unpainted.
fn offset_at(brush: &Brush<'_>, point: Vec2) -> Option<f32> {
    let vector = |Point { x, y }: Point<f32>| Vec2::new(x, y);
    match *brush {
        Brush::Solid { .. } => Some(0.0),
        Brush::LinearGradient { p0, p1, .. } => {
            let line = vector(p1) - vector(p0);
            Some((point - vector(p0)).dot(line) / line.length_squared())
        }
        Brush::RadialGradient { c0, r0, c1, r1, .. } => {
            // The latest circle through the point whose radius is not negative: a t² − 2 b t + c = 0.
            let (way, growth, from) = (vector(c1) - vector(c0), r1 - r0, point - vector(c0));
            let a = way.length_squared() - growth * growth;
            let (b, c) = (from.dot(way) + r0 * growth, from.length_squared() - r0 * r0);
            let root = (b * b - a * c).sqrt();
            let roots =
                if a == 0.0 { [c / (2.0 * b); 2] } else { [(b + root) / a, (b - root) / a] };
            roots.into_iter().filter(|t| r0 + t * growth >= 0.0).reduce(f32::max)
        }
        Brush::SweepGradient { c0, start_angle, end_angle, .. } => {
            let clockwise = (-(point - vector(c0)).to_angle()).rem_euclid(TAU).to_degrees();
            Some((clockwise - start_angle) / (end_angle - start_angle))
        }
    }
}

fn color_at(stops: &[(f32, Vec4)], extend: Extend, offset: f32) -> Vec4 {
    let offset = match extend {
        Extend::Repeat => offset.rem_euclid(1.0),
        Extend::Reflect => 1.0 - (offset.rem_euclid(2.0) - 1.0).abs(),
        _ => offset,
    };
    let (before, after) = stops.split_at(stops.partition_point(|stop| stop.0 <= offset));
    match (before.last(), after.first()) {
        (Some(from), Some(to)) => from.1.lerp(to.1, (offset - from.0) / (to.0 - from.0)),
        (last, first) => last.or(first).map_or(Vec4::ZERO, |stop| stop.1),
    }
}

/// Porter and Duff's operators and the blend modes of the W3C's "Compositing and Blending", but for
/// those of hue, saturation and luminosity, which are drawn as plain layers.
fn composite(above: Vec4, below: Vec4, mode: CompositeMode) -> Vec4 {
    use CompositeMode as Mode;
    let hard_light =
        |s: f32, d: f32| if s <= 0.5 { 2.0 * s * d } else { 1.0 - 2.0 * (1.0 - s) * (1.0 - d) };
    let blend = |s: f32, d: f32| match mode {
        Mode::Multiply => s * d,
        Mode::Screen => s + d - s * d,
        Mode::Darken => s.min(d),
        Mode::Lighten => s.max(d),
        Mode::Difference => (s - d).abs(),
        Mode::Exclusion => s + d - 2.0 * s * d,
        Mode::ColorDodge => (d / (1.0 - s).max(1e-6)).min(1.0),
        Mode::ColorBurn => 1.0 - ((1.0 - d) / s.max(1e-6)).min(1.0),
        Mode::HardLight => hard_light(s, d),
        Mode::Overlay => hard_light(d, s),
        Mode::SoftLight => d + (2.0 * s - 1.0) * if s <= 0.5 { d - d * d } else { d.sqrt() - d },
        _ => s,
    };
    let (a, b) = (above.w, below.w);
    let [share_above, share_below] = match mode {
        Mode::Clear => [0.0, 0.0],
        Mode::Src => [1.0, 0.0],
        Mode::Dest => [0.0, 1.0],
        Mode::DestOver => [1.0 - b, 1.0],
        Mode::SrcIn => [b, 0.0],
        Mode::DestIn => [0.0, a],
        Mode::SrcOut => [1.0 - b, 0.0],
        Mode::DestOut => [0.0, 1.0 - a],
        Mode::SrcAtop => [b, 1.0 - a],
        Mode::DestAtop => [1.0 - b, a],
        Mode::Xor => [1.0 - b, 1.0 - a],
        Mode::Plus => return (above + below).min(Vec4::ONE),
        _ => {
            let [s, d] = [above, below].map(|color| color / color.w.max(1e-6));
            let both = Vec4::new(blend(s.x, d.x), blend(s.y, d.y), blend(s.z, d.z), 1.0);
            return above * (1.0 - b) + below * (1.0 - a) + both * (a * b);
        }
    };
    above * share_above + below * share_below
}
