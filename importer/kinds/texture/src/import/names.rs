//! The endings of the files that are cooked as textures.

use lodestone_engine::names::has_ending;

pub(super) const MANIFEST: &str = ".texture.toml";

/// The drawings' come last.
pub(super) const SUFFIXES: &[&str] = &[
    MANIFEST,
    ".png",
    ".jpg",
    ".jpeg",
    ".tga",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".hdr",
    ".exr",
    ".dds",
    ".ktx2",
    ".aseprite",
    ".ase",
    ".svg",
    ".svgz",
    ".psd",
    ".psb",
    ".gif",
];

/// The files of drawing programs. Where two have one stem, the earlier is likelier to be the original.
pub(super) const DRAWING_SUFFIXES: &[&str] = SUFFIXES.split_at(13).1;

pub(super) fn is_manifest(name: &str) -> bool {
    has_ending(name, MANIFEST)
}

/// Whether `name` ends as a drawing program's files do, which often lie beside their exports.
pub fn is_drawing_name(name: &str) -> bool {
    DRAWING_SUFFIXES.iter().any(|suffix| has_ending(name, suffix))
}

/// Whether `name` ends as the other files do that are cooked as textures.
pub fn is_image_name(name: &str) -> bool {
    SUFFIXES.iter().any(|suffix| has_ending(name, suffix)) && !is_drawing_name(name)
}
