//! Shapes a paragraph in any script: cuts it into runs of one direction, script and font, and has
//! HarfRust turn each into glyphs.

use std::ops::Range;

use glam::Vec2;
use harfrust::{
    Buffer, BufferFlags, Direction, Feature, Language, Script, ShapeOptions, ShaperFont, Tag,
    unicode,
};
use unicode_bidi::{BidiInfo, Level, ParagraphBidiInfo};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    Face, Style,
    face::{ShapedGlyph, is_invisible},
};

/// Asks for a character to be drawn as an emoji.
const EMOJI_SELECTOR: char = '\u{FE0F}';

pub(super) struct Shaper<'a> {
    pub is_right_to_left: bool,
    text: &'a str,
    faces: &'a [Face],
    style: &'a Style,
    runs: Vec<Run>,
}

struct Run {
    range: Range<usize>,
    face: usize,
    level: Level,
    /// Digits, spaces and punctuation have none, and go with any.
    script: Option<Script>,
}

impl<'a> Shaper<'a> {
    pub fn new(text: &'a str, faces: &'a [Face], style: &'a Style) -> Self {
        let bidi = ParagraphBidiInfo::new(text, None);
        let mut runs = Vec::<Run>::new();
        for (start, grapheme) in text.grapheme_indices(true) {
            let mut scripts = grapheme.chars().map(|character| unicode::script(character.into()));
            let is_shared =
                |script| [Script::COMMON, Script::INHERITED, Script::UNKNOWN].contains(&script);
            let script = scripts.find(|&script| !is_shared(script));
            let (face, level) = (face_for(grapheme, faces), bidi.levels[start]);
            let end = start + grapheme.len();
            match runs.last_mut() {
                Some(run)
                    if (run.face, run.level) == (face, level)
                        && run.script.or(script) == script.or(run.script) =>
                {
                    (run.range.end, run.script) = (end, run.script.or(script));
                }
                _ => runs.push(Run { range: start..end, face, level, script }),
            }
        }
        Self { is_right_to_left: bidi.paragraph_level.is_rtl(), text, faces, style, runs }
    }

    /// The glyphs of a line that holds this part of the paragraph.
    pub fn shape(&self, line: Range<usize>) -> Vec<ShapedGlyph> {
        let runs = &self.runs[self.runs.partition_point(|run| run.range.end <= line.start)..];
        let runs = &runs[..runs.partition_point(|run| run.range.start < line.end)];
        let levels: Vec<_> = runs.iter().map(|run| run.level).collect();
        let features = self.style.features.iter();
        let features: Vec<_> = features
            .map(|(tag, is_on)| Feature::new(Tag::new(tag), u32::from(*is_on), ..))
            .collect();

        let (mut glyphs, mut buffer) = (Vec::new(), Buffer::new());
        for run in BidiInfo::reorder_visual(&levels).into_iter().map(|index| &runs[index]) {
            let face = &self.faces[run.face];
            self.fill(&mut buffer, run, &line);
            let options = ShapeOptions::new().features(&features);
            if harfrust::shape(&ShaperFont::new(&face.font), &mut buffer, options).is_err() {
                continue;
            }
            let shaped = buffer.glyph_infos().iter().zip(buffer.glyph_positions());
            glyphs.extend(shaped.map(|(info, place)| ShapedGlyph {
                face: run.face,
                glyph: info.glyph_id.into(),
                cluster: info.cluster as usize,
                advance: place.x_advance as f32 * face.scale(),
                offset: Vec2::new(place.x_offset as f32, -(place.y_offset as f32)) * face.scale(),
            }));
        }
        glyphs
    }

    fn fill(&self, buffer: &mut Buffer, run: &Run, line: &Range<usize>) {
        let (start, end) = (run.range.start.max(line.start), run.range.end.min(line.end));
        buffer.reset();
        for (at, character) in self.text[start..end].char_indices() {
            buffer.push(character.into(), (start + at) as u32);
        }
        // Letters join across a change of font, but not across the end of a line.
        buffer.set_pre_context(&self.text[line.start..start]);
        buffer.set_post_context(&self.text[end..line.end]);
        buffer.set_flags(BufferFlags::REMOVE_DEFAULT_IGNORABLES);
        let direction =
            if run.level.is_rtl() { Direction::RightToLeft } else { Direction::LeftToRight };
        buffer.set_direction(direction);
        buffer.set_script(run.script);
        buffer.set_language(Language::new(&self.style.language));
    }
}

/// The first face that has all of a letter with its accents, or else the first that has the letter.
fn face_for(grapheme: &str, faces: &[Face]) -> usize {
    if faces.len() == 1 {
        return 0;
    }
    let codes = || grapheme.chars().filter(|&one| !is_invisible(one)).map(u32::from);
    let mut rest = codes();
    let composed = rest.next().and_then(|first| rest.try_fold(first, unicode::compose));
    let has = |face: &Face, code: Option<u32>| code.and_then(|code| face.glyph_of(code)).is_some();
    let has_all = |face: &Face| codes().all(|code| has(face, Some(code))) || has(face, composed);
    let has_emoji = |face: &Face| {
        let is_colored =
            || !(face.font.color_glyphs().is_empty() && face.font.bitmap_strikes().is_empty());
        grapheme.contains(EMOJI_SELECTOR) && has_all(face) && is_colored()
    };
    let faces = || faces.iter();
    let found = faces().position(has_emoji).or_else(|| faces().position(has_all));
    found.or_else(|| faces().position(|face| has(face, codes().next()))).unwrap_or(0)
}
