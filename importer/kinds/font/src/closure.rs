//! The characters that a shaper may look up in place of those that were written. Without them a subset
//! would draw the same text otherwise than its source.

use std::{collections::BTreeSet, ops::RangeInclusive};

use read_fonts::{TableProvider, types::Tag};
use unicode_normalization::{
    UnicodeNormalization,
    char::{canonical_combining_class, compose, is_combining_mark},
};

use crate::validate::Face;

const HANGUL_SYLLABLES: RangeInclusive<char> = '\u{AC00}'..='\u{D7A3}';
const HEBREW_FORMS: RangeInclusive<char> = '\u{FB1D}'..='\u{FB4E}';
const ARABIC_FORMS: [RangeInclusive<char>; 2] = ['\u{FB50}'..='\u{FDFF}', '\u{FE70}'..='\u{FEFC}'];
const THAI_LETTERS: RangeInclusive<char> = '\u{E01}'..='\u{E4E}';
/// Where old Thai fonts keep their shifted marks, for Windows and for the Mac.
const THAI_FORMS: [RangeInclusive<char>; 2] = ['\u{F700}'..='\u{F71A}', '\u{F884}'..='\u{F89E}'];
/// Stands under a mark that has no letter.
const DOTTED_CIRCLE: char = '\u{25CC}';

/// What shapers take apart or put together beyond Unicode's rules: any of the first brings all of
/// the second.
const STAND_INS: [(&str, &str); 5] = [
    ("\u{2011}", "\u{2010}"),
    ("\u{9BC}", "\u{9DF}"),
    ("\u{E33}", "\u{E4D}\u{E32}"),
    ("\u{EB3}", "\u{ECD}\u{EB2}"),
    ("\u{17BE}\u{17BF}\u{17C0}\u{17C4}\u{17C5}", "\u{17C1}"),
];

/// Adds the characters of `text`, their parts, and each step of putting those together again.
pub(crate) fn add_spellings(text: &str, wanted: &mut BTreeSet<char>) {
    wanted.extend(text.chars());
    // A font that has a syllable is never asked for its letters, which are many glyphs.
    let divisible =
        text.chars().map(|one| if HANGUL_SYLLABLES.contains(&one) { '\n' } else { one });
    let mut base = '\n';
    for part in divisible.nfd() {
        match compose(base, part) {
            Some(joined) => base = joined,
            None if canonical_combining_class(part) == 0 => base = part,
            None => {}
        }
        wanted.extend([part, base]);
    }
}

/// Adds what the shapers of particular scripts may ask this font for.
pub(crate) fn with_stand_ins(face: &Face, wanted: &BTreeSet<char>) -> BTreeSet<char> {
    let mut all = wanted.clone();
    for (written, stand_ins) in STAND_INS {
        if written.chars().any(|one| wanted.contains(&one)) {
            all.extend(stand_ins.chars());
        }
    }
    for &one in wanted {
        if !face.has_character(one) {
            all.extend([one].into_iter().nfd());
        }
        // Right-to-left text turns its brackets round.
        all.extend(unicode_bidi_mirroring::get_mirrored(one));
        if is_combining_mark(one) {
            all.insert(DOTTED_CIRCLE);
        }
        // A missing space of another width, and what is not drawn, take the space's glyph.
        if !one.is_control() && (one.is_whitespace() || is_invisible(one)) {
            all.insert(' ');
        }
    }

    // Fonts with no rules for these scripts have ready-made forms at code points of their own.
    let is_spelled = |form: &char| [*form].into_iter().nfkd().all(|part| wanted.contains(&part));
    all.extend(HEBREW_FORMS.filter(is_spelled));
    if !has_substitution(face, b"init") {
        all.extend(ARABIC_FORMS.into_iter().flatten().filter(is_spelled));
    }
    if wanted.range(THAI_LETTERS).next().is_some() {
        all.extend(THAI_FORMS.into_iter().flatten());
    }
    all
}

fn has_substitution(face: &Face, feature: &[u8; 4]) -> bool {
    face.font.tables().gsub().and_then(|gsub| gsub.feature_list()).is_ok_and(|features| {
        features.feature_records().iter().any(|record| record.feature_tag() == Tag::new(feature))
    })
}

/// Whether it is a control, a line end or one of Unicode's default-ignorable characters, which need no glyph.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(
            u32::from(character),
            0xAD | 0x34F
                | 0x61C
                | 0x17B4..=0x17B5
                | 0x180B..=0x180F
                | 0x200B..=0x200F
                | 0x2028..=0x202E
                | 0x2060..=0x206F
                | 0xFE00..=0xFE0F
                | 0xFEFF
                | 0x1D173..=0x1D17A
                | 0xE0000..=0xE0FFF
        )
}
