//! Single parsers, for the fuzzers. This is no part of the public API.

use lodestone_engine::Result;
use lodestone_world::Vox;

/// Reads a `.vox` and counts its first million voxels.
pub fn vox(file: &[u8]) -> Result<usize> {
    let vox = Vox::parse(file)?;
    let extent = vox.extent();
    for index in vox.colors_used() {
        vox.material(index, Default::default(), String::new());
    }
    let checked = vox.voxels().take(1 << 20).inspect(|&(cell, _)| assert!(extent.contains(cell)));
    Ok(checked.count())
}

/// Cooks a sound of up to a million samples to a blob, with its own packets or else as PCM.
pub fn sound(file: &[u8]) -> Result<Vec<u8>> {
    lodestone_sound::cook_small(file, 1 << 20)
}

/// Reads a `.blend` that is not compressed, and counts the paths in it.
pub fn blend(file: &[u8]) -> Result<usize> {
    lodestone_blend::count_paths(file)
}

/// Cooks a font, with all of its characters or with those of `text`, and returns the blob.
pub fn font(file: &[u8], text: Option<&str>) -> Result<Vec<u8>> {
    lodestone_font::cook_alone(file.to_vec().into(), text)
}

/// Reads a glTF or GLB that refers to no other file, and counts its valid accessors.
pub fn accessors(file: &[u8]) -> Result<usize> {
    lodestone_model::read_accessors(file.to_vec().into())
}

/// Decodes a GIF, an Aseprite file or a Photoshop file, and counts its frames.
pub fn drawing(file: &[u8]) -> Result<usize> {
    lodestone_texture::count_frames(file)
}
