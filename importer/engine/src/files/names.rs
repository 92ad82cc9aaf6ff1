//! Names: paths under the source folder, with forward slashes, in Unicode NFC.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// `text` in NFC. macOS stores `é` as two code points and other systems as one; a name must be the same on both.
pub fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// The name that `reference` has when it is written in the file called `base`.
pub(crate) fn join(base: &str, reference: &str) -> String {
    let reference = normalize(reference).replace('\\', "/");
    let start = if reference.starts_with('/') { "" } else { prefix(base) };
    let mut segments = Vec::new();
    for segment in start.split('/').chain(reference.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|&last| last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// The shortest reference to the file or folder `target` from the file called `base`.
pub(crate) fn relative(base: &str, target: &str) -> String {
    let [here, there] =
        [prefix(base), target].map(|name| Vec::from_iter(name.split_terminator('/')));
    let shared = here.iter().zip(&there).take_while(|(a, b)| a == b).count();
    let way = [&vec![".."; here.len() - shared][..], &there[shared..]].concat();
    if way.is_empty() { ".".into() } else { way.join("/") }
}

pub(crate) fn is_outside(name: &str) -> bool {
    name == ".." || name.starts_with("../")
}

/// The sources that an asset may be a part of. There are several if a file's name holds a `#`.
pub(crate) fn possible_sources(asset: &str) -> impl Iterator<Item = &str> {
    let ends = asset.match_indices('#').map(|(at, _)| at);
    ends.chain([asset.len()]).map(|end| &asset[..end])
}

/// The folder part of a name, with its last slash.
pub(crate) fn prefix(name: &str) -> &str {
    &name[..name.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The last component of a path, with either kind of slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The file's own name, less its extension.
pub fn stem(path: &str) -> &str {
    let own = file_name(path);
    own.rsplit_once('.').map_or(own, |(stem, _)| stem)
}

/// Whether a file or folder is left by an operating system, an editor or version control.
pub fn is_junk(own_name: &str) -> bool {
    const NAMES: [&str; 5] = ["Thumbs.db", "ehthumbs.db", "desktop.ini", "__MACOSX", "Icon\r"];
    const ENDINGS: [&str; 12] = [
        "~",
        ".tmp",
        ".temp",
        ".swp",
        ".swo",
        ".swx",
        ".bak",
        ".orig",
        ".crdownload",
        ".blend@",
        "___jb_tmp___",
        "___jb_old___",
    ];
    let bytes = own_name.as_bytes();
    // A leading dot covers `.DS_Store`, `._*`, `.git` and the lock files of most editors.
    matches!(bytes, [b'.', ..] | [b'~', b'$', ..] | [b'#', .., b'#'])
        || NAMES.iter().any(|name| name.eq_ignore_ascii_case(own_name))
        || ENDINGS.iter().any(|ending| has_ending(own_name, ending))
}

/// Whether Windows takes a file's own name for a device's, or drops its last character.
pub(crate) fn is_reserved_on_windows(own_name: &str) -> bool {
    let stem = own_name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul"].contains(&stem.as_str())
        || port.is_some_and(|number| matches!(number.as_bytes(), [b'1'..=b'9']))
        || own_name.ends_with(['.', ' '])
}

/// Whether `name` ends with `ending`, in any ASCII case.
pub fn has_ending(name: &str, ending: &str) -> bool {
    let start = name.len().checked_sub(ending.len());
    start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_against_their_file_or_the_root() {
        assert_eq!(join("props/cart.gltf", "cart.bin"), "props/cart.bin");
        assert_eq!(join("props/cart.gltf", "..\\maps\\.\\a.png"), "maps/a.png");
        assert_eq!(join("props/cart.gltf", "/maps//a.png"), "maps/a.png");
        assert_eq!(join("cart.gltf", "a/../../../b.png"), "../../b.png");
        assert_eq!(join("a.gltf", "cafe\u{301}.png"), "caf\u{e9}.png");
    }
}
