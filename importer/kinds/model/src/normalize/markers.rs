//! The parts of a node's name that tell Unreal, Unity and Godot what the node is for.
//!
//! Exporters add to names: Blender appends `.001` to a copy and the mesh's name to an OBJ object, and
//! Maya puts a namespace in front. So a marker is looked for as a word, and in any letter case.

use crate::rules::collision::Fit;

/// What a name such as `UCX_Rock_01` or `Floor-col` says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Collider<'a> {
    pub fit: Fit,
    /// The name without its marker.
    pub subject: &'a str,
    /// Whether the node is drawn as well.
    pub is_drawn: bool,
    /// Whether it is a prefix of Unreal's, and not a suffix of Godot's.
    pub is_unreal: bool,
    /// False for `_col`, which is as often short for "colour" or "column".
    pub is_sure: bool,
}

/// A name such as `Rock_LOD1.001`, in lower case and taken apart.
#[derive(Clone, Debug)]
pub(crate) struct LevelName {
    pub base: String,
    pub number: u32,
    pub tail: String,
}

/// What stands between the words of a name.
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

impl LevelName {
    /// The name of the thing itself: `rock` for `Rock_LOD1.001`.
    pub fn stem(&self) -> &str {
        self.base.trim_end_matches(SEPARATORS)
    }
}

/// The ways to read a name as a stem and what an exporter has appended, the longest stem first.
pub(crate) fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    /// No exporter appends more words than this.
    const MAX_WORDS: usize = 8;
    let cuts = name.rmatch_indices(SEPARATORS).take(MAX_WORDS);
    let cuts = std::iter::once(name.len()).chain(cuts.map(|(at, _)| at));
    cuts.filter(|&at| at > 0).map(|at| name.split_at(at))
}

/// A name in lower case, without its namespace, its level or its number: `rock` for `a:Rock_LOD0_01`.
pub(crate) fn subject(name: &str) -> String {
    let name = name.rsplit([':', '|']).next().unwrap_or(name);
    let name = level(name).map_or_else(|| name.to_ascii_lowercase(), |level| level.base);
    name.trim_end_matches(|c: char| c.is_ascii_digit() || SEPARATORS.contains(&c)).into()
}

/// Unreal's prefix for a collision shape in a name, in upper case, and what follows it.
pub(crate) fn shape_prefix(name: &str) -> Option<(&'static str, &str)> {
    let starts = name.match_indices([' ', ':', '|']).map(|(at, _)| at + 1);
    std::iter::once(0).chain(starts).find_map(|at| {
        let (first, rest) = name[at..].split_at_checked(4)?;
        let mut prefixes = ["UCX_", "UBX_", "USP_", "UCP_"].into_iter();
        let prefix = prefixes.find(|prefix| prefix.eq_ignore_ascii_case(first))?;
        Some((prefix, rest))
    })
}

/// A name without the `.001` that Blender gives a copy.
pub(crate) fn without_copy_number(name: &str) -> &str {
    let is_number = |tail: &str| tail.len() >= 3 && tail.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once('.').filter(|(_, tail)| is_number(tail)).map_or(name, |(stem, _)| stem)
}

pub(crate) fn collider(name: &str) -> Option<Collider<'_>> {
    if let Some((prefix, subject)) = shape_prefix(name) {
        let fit = match prefix {
            "UBX_" => Fit::Box,
            "USP_" => Fit::Sphere,
            "UCP_" => Fit::Capsule,
            _ => Fit::Hull,
        };
        return Some(Collider { fit, subject, is_drawn: false, is_unreal: true, is_sure: true });
    }
    let lower = name.to_ascii_lowercase();
    lower.match_indices(['-', '_', '$']).find_map(|(at, separator)| {
        let rest = &lower[at + 1..];
        let (word, tail) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let (fit, is_drawn) = match word {
            "colonly" => (Fit::Mesh, false),
            "convcolonly" => (Fit::Hull, false),
            "col" => (Fit::Mesh, true),
            "convcol" => (Fit::Hull, true),
            _ => return None,
        };
        // The short words count only at the end, where `Temple_col_02` is still a column.
        let is_sure = (separator, word) != ("_", "col");
        let is_last = if is_sure {
            tail.chars().all(|c| c.is_ascii_digit() || "._ ".contains(c))
        } else {
            without_copy_number(tail).is_empty()
        };
        let collider = Collider { fit, subject: &name[..at], is_drawn, is_unreal: false, is_sure };
        (is_last || !is_drawn).then_some(collider)
    })
}

pub(crate) fn level(name: &str) -> Option<LevelName> {
    let lower = name.to_ascii_lowercase();
    lower.rmatch_indices("lod").find_map(|(at, _)| {
        let (base, rest) = (&lower[..at], &lower[at + 3..]);
        // `RockLOD1` is a level, and `Clod1` is not.
        let starts_word = !base.ends_with(char::is_alphabetic)
            || (name[at..].starts_with("LOD") && name[..at].ends_with(char::is_lowercase));
        let rest = rest.strip_prefix('_').unwrap_or(rest);
        let tail = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = rest[..rest.len() - tail.len()].parse().ok()?;
        (starts_word && !tail.starts_with(char::is_alphabetic)).then(|| LevelName {
            base: base.into(),
            number,
            tail: tail.into(),
        })
    })
}

/// Whether a group of an OBJ has a marker, and so must be a node even where it lies within an object.
pub(crate) fn is_in_obj_group(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n');
    let names = lines.filter_map(|line| line.trim_ascii().strip_prefix(b"g "));
    let mut names = names.map(String::from_utf8_lossy);
    names.any(|name| collider(&name).is_some() || level(&name).is_some())
}
