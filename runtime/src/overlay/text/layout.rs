//! Breaks text into lines, and places their glyphs.

use std::ops::Range;

use glam::Vec2;
use read_fonts::types::GlyphId;

#[cfg(not(feature = "shaping"))]
use super::kerning::Shaper;
#[cfg(feature = "shaping")]
use super::shaping::Shaper;
use super::{Align, Face, Style, face::ShapedGlyph};

/// A line that was measured fits that width, whatever the rounding.
const SLACK: f64 = 0.01;
/// The width of a space that no font has, in ems.
const SPACE: f32 = 0.25;

pub(crate) struct Layout {
    pub faces: Vec<Face>,
    pub glyphs: Vec<PlacedGlyph>,
    /// The widest line, and the height of all.
    pub extent: Vec2,
    /// What lines are aligned in.
    pub size: Vec2,
}

pub(crate) struct PlacedGlyph {
    pub face: usize,
    pub glyph: GlyphId,
    /// From the box's top left corner.
    pub origin: Vec2,
}

struct Line {
    glyphs: Range<usize>,
    width: f32,
    is_right_to_left: bool,
}

impl Layout {
    /// With `shows_missing`, a character that no face has is drawn as the first face's box.
    pub(super) fn new(text: &str, faces: Vec<Face>, style: &Style, shows_missing: bool) -> Self {
        // Baselines lie on whole pixels, so that the tops and bottoms of letters look alike in all lines.
        let [ascent, height] = faces[0].line();
        let pitch = (height * style.line_spacing).round();
        let (mut glyphs, mut lines) = (Vec::new(), Vec::new());
        for paragraph in printable(text).split('\n') {
            let shaper = Shaper::new(paragraph, &faces, style);
            let shape = |range| with_true_advances(shaper.shape(range), paragraph, &faces);
            let whole = 0..paragraph.len();
            let ranges = match style.wrap {
                Some(width) => break_lines(paragraph, &shape(whole), width),
                None => vec![whole],
            };
            for range in ranges {
                let first = glyphs.len();
                let mut pen = Vec2::new(0.0, ascent.round() + pitch * lines.len() as f32);
                for ShapedGlyph { face, glyph, cluster, advance, offset } in shape(range) {
                    let is_missing = glyph == GlyphId::NOTDEF;
                    if !is_missing || (shows_missing && !is_space(paragraph, cluster)) {
                        glyphs.push(PlacedGlyph { face, glyph, origin: pen + offset });
                    }
                    pen.x += advance;
                }
                let is_right_to_left = shaper.is_right_to_left;
                lines.push(Line { glyphs: first..glyphs.len(), width: pen.x, is_right_to_left });
            }
        }

        let widest = lines.iter().map(|line| line.width).fold(0.0, f32::max);
        let extent = Vec2::new(widest, height.round() + pitch * (lines.len() - 1) as f32);
        let size = extent.with_x(style.wrap.filter(|width| width.is_finite()).unwrap_or(widest));
        for line in lines {
            let share = match style.align {
                Align::Start => f32::from(line.is_right_to_left),
                Align::Left => 0.0,
                Align::Center => 0.5,
                Align::Right => 1.0,
            };
            let indent = ((size.x - line.width) * share).round();
            glyphs[line.glyphs].iter_mut().for_each(|glyph| glyph.origin.x += indent);
        }
        Self { faces, glyphs, extent, size }
    }
}

/// The text with LF for each kind of line end, four spaces for a tab, and no other controls.
fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '\r' if text[at..].starts_with("\r\n") => {}
            '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => printable.push('\n'),
            '\t' => printable.push_str("    "),
            _ if character.is_control() => {}
            _ => printable.push(character),
        }
    }
    printable
}

fn is_space(text: &str, at: usize) -> bool {
    text[at..].starts_with(char::is_whitespace)
}

/// Corrects the advances that a font's table of them does not hold.
fn with_true_advances(
    mut glyphs: Vec<ShapedGlyph>,
    text: &str,
    faces: &[Face],
) -> Vec<ShapedGlyph> {
    for shaped in &mut glyphs {
        let face = &faces[shaped.face];
        if shaped.glyph == GlyphId::NOTDEF && is_space(text, shaped.cluster) {
            shaped.advance = SPACE * face.size;
        } else if shaped.advance != 0.0 {
            shaped.advance = face.bitmap_advance(shaped.glyph).unwrap_or(shaped.advance);
        }
    }
    glyphs
}

/// Fills each line with as many words as fit, where Unicode's rules allow a break. A word that is too
/// long for any line is cut between its clusters. Spaces at a break belong to no line.
fn break_lines(text: &str, glyphs: &[ShapedGlyph], width: f32) -> Vec<Range<usize>> {
    let (mut before, mut starts_cluster) = (vec![0.0; text.len() + 1], vec![false; text.len()]);
    for glyph in glyphs {
        before[glyph.cluster + 1] += f64::from(glyph.advance);
        starts_cluster[glyph.cluster] = true;
    }
    for at in 1..before.len() {
        before[at] += before[at - 1];
    }
    let trimmed = |start: usize, end: usize| start..start + text[start..end].trim_end().len();
    let overflows = |start: usize, end: usize| {
        before[trimmed(start, end).end] - before[start] > f64::from(width) + SLACK
    };

    let (mut lines, mut start, mut last_break) = (Vec::new(), 0, 0);
    // No hyphen would be drawn at a soft one.
    let breaks = unicode_linebreak::linebreaks(text).map(|(end, _)| end);
    for end in breaks.filter(|&end| end == text.len() || !text[..end].ends_with('\u{AD}')) {
        if last_break > start && overflows(start, end) {
            lines.push(trimmed(start, last_break));
            start = last_break;
        }
        while overflows(start, end) {
            let mut cuts = (start + 1..end).filter(|&at| starts_cluster[at] && !is_space(text, at));
            let Some(first) = cuts.next() else { break };
            let cut = cuts.take_while(|&at| !overflows(start, at)).last().unwrap_or(first);
            lines.push(trimmed(start, cut));
            start = cut;
        }
        last_break = end;
    }
    lines.push(trimmed(start, text.len()));
    lines
}
