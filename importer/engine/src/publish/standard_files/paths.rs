//! Gives each asset a path that is safe on every system, and depends on no other asset.
//!
//! A path is the asset's name, with `@` for the `#` and the slashes of a part, and then the writer's
//! extension. Where that would be unsafe, or could also be another name's path, the component at
//! fault is tidied and gains a hash of itself.

use lodestone_formats::{FileHash, file};

use crate::{
    files::{
        disk, lock,
        names::{has_ending, is_reserved_on_windows},
    },
    import::Registry,
};

/// Windows programs take 260 UTF-16 units, and the output folder needs some of them.
const LONGEST_PATH: usize = 200;
/// In bytes.
const LONGEST_COMPONENT: usize = 255;
/// Holds the files whose paths would be too long. No plain component has a `~` before a digit.
const FOLDER_OF_LONG_PATHS: &str = "long~0";
const HASH_DIGITS: usize = 12;
/// How many characters of a name stay before its hash.
const KEPT_CHARACTERS: usize = 40;

/// What either layout keeps at the top of a platform's folder.
const RESERVED: [&str; 5] =
    [disk::MANIFEST, lock::LOCK, lock::LEASE, file::CURRENT, disk::PROVENANCE];

/// The endings by which the path of a cooked asset is told from that of a raw file.
pub(super) struct PathRules {
    suffixes: Vec<&'static str>,
    /// With their dots.
    extensions: Vec<String>,
}

impl PathRules {
    pub fn of(registry: &Registry) -> Self {
        let suffixes = registry.schema.importers.iter().flat_map(|(_, suffixes)| *suffixes);
        let extensions = registry.file_writers.iter().flat_map(|writer| writer.extensions());
        let extensions = extensions.filter(|extension| !extension.is_empty());
        Self {
            suffixes: suffixes.copied().collect(),
            extensions: extensions.map(|extension| format!(".{extension}")).collect(),
        }
    }

    /// The path of the asset `source` + `part`, where `part` is empty or starts with `#`.
    pub fn path(&self, source: &str, part: &str, extension: &str) -> String {
        let mut path = String::new();
        let mut components = source.split('/');
        let own = components.next_back().unwrap_or_default();
        for folder in components {
            if self.can_stay(folder, path.is_empty()) {
                path += folder;
            } else {
                path += &hashed(folder, folder, "");
            }
            path.push('/');
        }

        let shown = format!("{own}{}", part.replacen('#', "@", 1).replace('/', "@"));
        let is_top = path.is_empty();
        let natural = match extension {
            "" => shown.clone(),
            _ => format!("{shown}.{extension}"),
        };
        let is_plain = if natural == own {
            self.can_stay(own, is_top) && !(is_top && own.eq_ignore_ascii_case(file::PACKS))
        } else {
            self.is_source_name(own)
                && !self.looks_cooked(own)
                && !part.contains('@')
                && (!extension.is_empty() || self.without_extension(part).is_none())
                && is_portable(&natural)
        };
        // A raw file keeps the extension by which programs know it.
        let (stem, extension) = match shown.rsplit_once('.') {
            Some((stem, its_own)) if extension.is_empty() && is_short_word(its_own) => {
                (stem, its_own)
            }
            _ => (shown.as_str(), extension),
        };
        path += &if is_plain { natural } else { hashed(stem, &format!("{own}/{part}"), extension) };
        if path.encode_utf16().count() <= LONGEST_PATH {
            return path;
        }
        format!("{FOLDER_OF_LONG_PATHS}/{}", hashed(stem, &format!("{source}/{part}"), extension))
    }

    /// Whether a folder or a raw file keeps its own name.
    fn can_stay(&self, own: &str, is_top: bool) -> bool {
        let is_reserved = is_top && RESERVED.iter().any(|name| name.eq_ignore_ascii_case(own));
        is_portable(own) && !self.looks_cooked(own) && !is_reserved && !is_of_packs(own)
    }

    fn is_source_name(&self, own: &str) -> bool {
        self.suffixes.iter().any(|suffix| has_ending(own, suffix))
    }

    /// Whether some source's asset could have a file called `own`.
    fn looks_cooked(&self, own: &str) -> bool {
        let mut stems = own.match_indices('@').map(|(at, _)| &own[..at]);
        stems.any(|stem| self.is_source_name(stem))
            || self.without_extension(own).is_some_and(|stem| self.is_source_name(stem))
    }

    fn without_extension<'a>(&self, name: &'a str) -> Option<&'a str> {
        let extension = self.extensions.iter().find(|extension| has_ending(name, extension))?;
        Some(&name[..name.len() - extension.len()])
    }
}

/// Whether a sweep of packs would take the file for one of its own.
fn is_of_packs(own: &str) -> bool {
    let stem = own.split('.').next().unwrap_or_default();
    let is_named_by_hash = stem.len() == 2 * size_of::<FileHash>()
        && [".index", ".pack"].iter().any(|extension| own[stem.len()..].starts_with(extension));
    is_named_by_hash || (RESERVED.contains(&stem) && own.ends_with(disk::UNFINISHED))
}

fn is_short_word(text: &str) -> bool {
    (1..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether every system takes `own` as it is, and never for another name in other than its case.
fn is_portable(own: &str) -> bool {
    // Windows' short names have a digit after a `~`, and the names made here have a hash.
    let looks_made = own.split('~').skip(1).any(|rest| {
        rest.starts_with(|first: char| first.is_ascii_digit())
            || rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= HASH_DIGITS
    });
    let stem = own.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_device = is_reserved_on_windows(&stem)
        || ["conin$", "conout$"].contains(&stem.as_str())
        || port.is_some_and(|number| ["0", "¹", "²", "³"].contains(&number));
    (1..=LONGEST_COMPONENT).contains(&own.len())
        && !own.starts_with(['.', ' '])
        && !own.ends_with(['.', ' '])
        && own.chars().all(is_portable_character)
        && !is_device
        && !looks_made
}

fn is_portable_character(character: char) -> bool {
    if character.is_ascii() {
        // Windows refuses the first nine, and the rest have a meaning in a URI.
        return !character.is_ascii_control() && !"<>:\"/\\|?*#%".contains(character);
    }
    // macOS passes over these, and takes `ß` for `ss`.
    let is_invisible = matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(character, '\u{206a}'..='\u{206f}' | '\u{feff}');
    let lower = || character.to_lowercase();
    let round_trip = lower().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    !character.is_control() && !is_invisible && round_trip.eq(lower())
}

fn hashed(stem: &str, identity: &str, extension: &str) -> String {
    let tidy = |character: char| {
        let stays = is_portable_character(character) && !". ~".contains(character);
        if stays { character } else { '_' }
    };
    let stem: String = stem.chars().take(KEPT_CHARACTERS).map(tidy).collect();
    let hash = &blake3::hash(identity.as_bytes()).to_hex()[..HASH_DIGITS];
    let dot = if extension.is_empty() { "" } else { "." };
    format!("{stem}~{hash}{dot}{extension}")
}

/// `path` as a file system that ignores case sees it.
pub(super) fn folded(path: &str) -> String {
    path.chars().flat_map(char::to_lowercase).collect()
}

/// The paths of the folders that hold `path`, from the outermost.
pub(super) fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// Whether a path from a manifest, which anyone may have edited, stays inside its folder.
pub(super) fn is_inside(path: &str) -> bool {
    let is_entry =
        |own: &str| !own.is_empty() && !own.starts_with('.') && !own.contains(['\\', ':', '\0']);
    path.split('/').all(is_entry) && !RESERVED.contains(&path)
}

/// The relative URI by which the file at `from` refers to that at `to`.
pub(super) fn uri(from: &str, to: &str) -> String {
    let shared = folders_of(from).zip(folders_of(to)).take_while(|(a, b)| a == b);
    let start = shared.last().map_or(0, |(folder, _)| folder.len() + 1);
    let mut uri = "../".repeat(from[start..].matches('/').count());
    for byte in to[start..].bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~@/".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn rules() -> PathRules {
        let extensions = vec![".glb".into(), ".ktx2".into()];
        PathRules { suffixes: vec![".fbx", ".glb", ".png"], extensions }
    }

    #[test]
    fn ordinary_names_stay_readable() {
        for (source, part, extension, path) in [
            ("props/cart.fbx", "", "glb", "props/cart.fbx.glb"),
            ("props/wood.png", "#color", "ktx2", "props/wood.png@color.ktx2"),
            ("a.glb", "#image/0/normal", "ktx2", "a.glb@image@0@normal.ktx2"),
            ("ui/icon@2x.png", "", "ktx2", "ui/icon@2x.png.ktx2"),
            ("packs/Café 猫/theme.v2.glb", "", "", "packs/Café 猫/theme.v2.glb"),
            ("site/manifest.json", "", "", "site/manifest.json"),
        ] {
            assert_eq!(rules().path(source, part, extension), path);
        }
    }

    #[test]
    fn no_two_names_share_a_path_or_make_a_file_of_a_folder() {
        const PIECES: [&str; 20] = [
            "a",
            "con",
            ".fbx",
            ".glb",
            ".png",
            ".ktx2",
            "@",
            "#",
            "/",
            ".",
            " ",
            "ß",
            "ss",
            "?",
            "_",
            "%",
            "~1",
            "manifest.json",
            "lock",
            "nul",
        ];
        let rng = &mut fastrand::Rng::with_seed(1);
        let (mut files, mut folders) = (HashMap::new(), HashMap::new());
        for _ in 0..50_000 {
            let mut text = |most| -> String {
                (0..rng.usize(1..=most)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
            };
            let source = text(4).repeat(if text(1) == "a" { 70 } else { 1 });
            let part = format!("#{}", text(2));
            let part = if rng.bool() { part } else { String::new() };
            let path = rules().path(&source, &part, ["", "glb", "ktx2"][rng.usize(..3)]);

            assert!(is_inside(&path) && path.chars().count() <= LONGEST_PATH, "{path}");
            assert!(!path.contains(['#', '?', '%', 'ß']), "{path}");
            assert!(!path.split('/').any(is_reserved_on_windows), "{path}");
            let name = format!("{source}{part}");
            for (folder, of_source) in folders_of(&path).zip(folders_of(&source)) {
                folders.insert(folder.to_owned(), of_source.to_owned());
            }
            let earlier = files.insert(path.clone(), name.clone());
            assert!(earlier.is_none_or(|earlier| earlier == name), "{path}");
        }
        // No source folder has a file and a folder of one name, so those may meet.
        for (path, folder) in folders {
            assert!(files.get(&path).is_none_or(|name| *name == folder), "{path}");
        }
    }

    #[test]
    fn uris_are_relative_and_percent_encoded() {
        assert_eq!(uri("a/b/c.glb", "a/b/d.ktx2"), "d.ktx2");
        assert_eq!(uri("a/b/c.glb", "a/bb/é +.ktx2"), "../bb/%C3%A9%20%2B.ktx2");
        assert_eq!(uri("c.glb", "a/d@color.ktx2"), "a/d@color.ktx2");
        assert_eq!(uri("a/b/c.glb", "d.ktx2"), "../../d.ktx2");
    }
}
