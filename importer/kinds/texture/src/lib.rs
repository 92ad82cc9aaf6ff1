//! Textures: pictures in, GPU blocks with mips out.
//!
//! | Step | Module |
//! |---|---|
//! | how a file is used, and what rules say | `usage`, `settings` |
//! | what its name and its texels suggest | `guess` |
//! | those resolved into what decides the bytes | `recipe` |
//! | files to pixels | `decode` |
//! | cubes, arrays, atlases, packed channels | `compose` |
//! | filtering | `mips` |
//! | block compression | `encode` |
//! | what that lost | `fidelity` |
//! | the steps from filtering on, in order | `cook`, `cooked` |
//! | a format that keeps sprites and palettes as they are | `exact` |
//! | the job that runs it all, and its warnings | `job`, `warnings` |
//! | back to files | `export` |
//!
//! Other importers get textures through [`from_file`], [`from_bytes`] and [`from_pixels`].

mod compose;
mod cook;
mod cooked;
mod cost;
mod decode;
mod encode;
mod exact;
mod export;
mod fidelity;
mod guess;
mod import;
mod job;
mod mips;
mod picture;
mod recipe;
mod reuse;
mod settings;
mod usage;
mod warnings;

pub use lodestone_formats::texture::{Role, Wrap};

// For the benchmarks.
#[doc(hidden)]
use lodestone_engine::Registry;

pub use self::encode::encode_rgba8;
pub use self::{
    decode::{
        check_readable, decode_data, decode_grey16, decode_rgba8, decode_untagged, may_have_alpha,
        rgba8_len,
    },
    export::{thumbnail, to_png},
    import::{is_image_name, read_plain, ruled_wraps},
    picture::srgb_to_linear,
    settings::{RoleSetting, WrapSetting},
};
pub use self::{
    import::{from_bytes, from_file, from_pixels},
    usage::TextureUse,
};

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry
        .importer(import::TextureImporter)
        .inspector(export::TextureInspector)
        .rule::<settings::TextureRule>()
        .platform::<settings::TexturePlatform>();
}
