//! Finds how much of each texel an outline covers.
//!
//! Curves become short lines. Each line adds the area that it sweeps to the texels that it crosses, and
//! a sum along each row then gives exact areas, as in Raph Levien's font-rs.

use glam::{Affine2, Vec2};
use read_fonts::{
    model::{
        Font,
        glyph::outline::{DrawMemory, DrawOptions, PathSink},
    },
    types::GlyphId,
};

use super::PictureFrame;

/// The pixels by which a line may stray from its curve.
const TOLERANCE: f32 = 0.03;
const MAX_LINES_A_CURVE: f32 = 64.0;

/// Closed runs of lines, in pixels.
pub(super) struct Outline {
    lines: Vec<[Vec2; 2]>,
    transform: Affine2,
    start: Vec2,
    pen: Vec2,
}

impl Outline {
    /// What is drawn into it goes through `transform`.
    pub fn new(transform: Affine2) -> Self {
        Self { lines: Vec::new(), transform, start: Vec2::ZERO, pen: Vec2::ZERO }
    }

    pub fn of_glyph(font: &Font, glyph: GlyphId, transform: Affine2) -> Option<Self> {
        let mut outline = Self::new(transform);
        let glyph = font.outline_glyphs().get(glyph)?;
        glyph.draw(&DrawOptions::new(), DrawMemory::Scratch, &mut outline).ok()?;
        outline.close();
        Some(outline)
    }

    pub fn corners(&self) -> impl Iterator<Item = Vec2> {
        self.lines.as_flattened().iter().copied()
    }

    /// For each texel of `frame`, the share that is inside.
    pub fn coverage(&self, frame: &PictureFrame) -> Vec<f32> {
        let (size, width) = (frame.size.as_vec2(), frame.size.x as usize);
        // Two more, for what a line on the right edge adds beyond it.
        let stride = width + 2;
        let mut changes = vec![0.0; stride * frame.size.y as usize];
        for line in &self.lines {
            let [from, to] = line.map(|end| (end - frame.corner) / frame.zoom);
            let (top, bottom) = (from.y.min(to.y).max(0.0), from.y.max(to.y).min(size.y));
            let slope = (to.x - from.x) / (to.y - from.y);
            if !(top < bottom && slope.is_finite() && from.is_finite()) {
                continue;
            }
            for row in top as usize..bottom.ceil() as usize {
                let ys = [top.max(row as f32), bottom.min(row as f32 + 1.0)];
                let [a, b] = ys.map(|y| (from.x + (y - from.y) * slope).max(0.0).min(size.x));
                let height = (ys[1] - ys[0]).copysign(to.y - from.y);
                sweep(&mut changes[row * stride..][..stride], a.min(b), a.max(b), height);
            }
        }
        let rows = changes.chunks(stride).flat_map(|row| {
            row[..width].iter().scan(0.0, |sum: &mut f32, change| {
                *sum += change;
                Some(sum.abs().min(1.0))
            })
        });
        rows.collect()
    }

    fn place(&self, x: f32, y: f32) -> Vec2 {
        self.transform.transform_point2(Vec2::new(x, y))
    }

    fn add_line(&mut self, to: Vec2) {
        if to != self.pen {
            self.lines.push([std::mem::replace(&mut self.pen, to), to]);
        }
    }

    fn add_cubic(&mut self, [b, c, d]: [Vec2; 3]) {
        // A curve strays from its chords by its second derivative over eight times their number squared.
        let a = self.pen;
        let bend = 6.0 * (a - 2.0 * b + c).length().max((b - 2.0 * c + d).length());
        let count = (bend / (8.0 * TOLERANCE)).sqrt().ceil().min(MAX_LINES_A_CURVE);
        for step in 1..count as u32 {
            let t = step as f32 / count;
            let [ab, bc, cd] = [a.lerp(b, t), b.lerp(c, t), c.lerp(d, t)];
            self.add_line(ab.lerp(bc, t).lerp(bc.lerp(cd, t), t));
        }
        self.add_line(d);
    }
}

/// Adds a line's piece within one row. What lies to the right of it in a texel counts from that texel
/// on, and the rest from the next.
fn sweep(row: &mut [f32], left: f32, right: f32, height: f32) {
    for column in left as usize..=right as usize {
        let (from, to) = (left.max(column as f32), right.min(column as f32 + 1.0));
        let share = if left < right { (to - from) / (right - left) } else { 1.0 };
        let middle = (from + to) / 2.0 - column as f32;
        row[column] += height * share * (1.0 - middle);
        row[column + 1] += height * share * middle;
    }
}

impl PathSink for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.close();
        self.start = self.place(x, y);
        self.pen = self.start;
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.add_line(self.place(x, y));
    }

    fn quad_to(&mut self, control_x: f32, control_y: f32, x: f32, y: f32) {
        let (control, end) = (self.place(control_x, control_y), self.place(x, y));
        self.add_cubic([self.pen.lerp(control, 2.0 / 3.0), end.lerp(control, 2.0 / 3.0), end]);
    }

    fn curve_to(&mut self, x0: f32, y0: f32, x1: f32, y1: f32, x: f32, y: f32) {
        self.add_cubic([self.place(x0, y0), self.place(x1, y1), self.place(x, y)]);
    }

    fn close(&mut self) {
        self.add_line(self.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_under_a_parabola_is_two_thirds_of_its_box() {
        let mut outline = Outline::new(Affine2::from_translation(Vec2::new(0.3, -7.6)));
        outline.move_to(0.0, 0.0);
        outline.quad_to(15.0, 40.0, 30.0, 0.0);
        outline.close();
        let coverage = outline.coverage(&PictureFrame::around(outline.corners()).unwrap());
        assert!((coverage.iter().sum::<f32>() - 400.0).abs() < 1.0);
    }
}
