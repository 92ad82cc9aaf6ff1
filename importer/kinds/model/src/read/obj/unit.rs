//! Warns of an OBJ that is not in metres. The format has no unit, but exporters name theirs in a comment.

use lodestone_engine::{Context, Result};

use super::text;
use crate::rules::ModelRule;

/// Each unit's length in metres, and its spellings without a plural `s`.
const UNITS: [(&str, f32, &[&str]); 8] = [
    ("micrometres", 1e-6, &["micrometer", "micrometre", "micron"]),
    ("millimetres", 0.001, &["millimeter", "millimetre", "mm"]),
    ("centimetres", 0.01, &["centimeter", "centimetre", "cm"]),
    ("decimetres", 0.1, &["decimeter", "decimetre", "dm"]),
    ("kilometres", 1000.0, &["kilometer", "kilometre", "km"]),
    ("inches", 0.0254, &["inch", "inche"]),
    ("feet", 0.3048, &["feet", "foot", "ft"]),
    ("yards", 0.9144, &["yard", "yd"]),
];

pub(super) fn report(cx: &Context<'_>, obj: &[u8]) -> Result<()> {
    let before_geometry = text::statements(obj).take_while(|line| !line.is("v"));
    let mut comments = before_geometry.filter(|line| line.keyword.starts_with(b"#"));
    let named = comments.find_map(|line| named_in(&[line.keyword, line.rest].join(&b' ')));
    if let Some((unit, scale)) = named
        && cx.rule::<ModelRule>()?.scale.is_none()
    {
        let message = format!(
            "a comment in it says that it is in {unit}, and an OBJ is read as metres; \
             set `model.scale` to {scale}, or to 1 if the size is right"
        );
        cx.warn("obj-unit", message);
    }
    Ok(())
}

/// The unit in a comment that has the word "unit" or "units".
fn named_in(comment: &[u8]) -> Option<(&'static str, f32)> {
    let comment = String::from_utf8_lossy(comment).to_ascii_lowercase();
    let words = comment.split(|c: char| c.is_whitespace() || "=:".contains(c));
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphabetic()));
    let mut words: Vec<&str> = words.map(|word| word.trim_end_matches('s')).collect();
    // Only at the end of a comment is "in" a unit.
    if let Some(last @ &mut "in") = words.last_mut() {
        *last = "inch";
    }
    let mut units = UNITS.into_iter().filter(|_| words.contains(&"unit"));
    let (name, metres, _) =
        units.find(|(.., spellings)| words.iter().any(|word| spellings.contains(word)))?;
    Some((name, metres))
}
