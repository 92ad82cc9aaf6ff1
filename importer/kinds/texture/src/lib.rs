//! Cooks images into GPU textures with mips, in the format that a platform and a role call for.
//!
//! Other importers get textures through [`from_file`], [`from_bytes`] and [`from_pixels`], and say
//! with a [`TextureUse`] what they are for. One that needs the pixels itself reads the file with
//! [`read_plain`], and decodes it with [`decode_rgba8`] or one of its siblings.
//!
//! The feature `extra-image-formats` adds TIFF, OpenEXR, WebP, SVG and Basis Universal.
//!
//! Each module imports only from those before it:
//!
//! | Module | Holds |
//! |---|---|
//! | `picture` | pictures in memory, and resampling |
//! | `mips` | the chain of mips, with alpha coverage, bleeding and prefiltered environments |
//! | `encode` | block compression |
//! | `decode` | files to pixels |
//! | `fidelity` | measuring what resampling and compression lost |
//! | `guess` | what a picture's name and its texels suggest |
//! | `settings` | rules and uses, and the recipe that they resolve to |
//! | `compose` | cubes, arrays, sprites, atlases and packed channels |
//! | `generate` | the jobs that paint noise, gradients, masks and SVG drawings |
//! | `cook` | the job that runs all of these, and its warnings |
//! | `computed` | textures of pictures that a cook has computed, such as lightmaps |
//! | `inspect` | `inspect`, `export`, standard files and the report |
//! | `import` | the importer, which makes a job for each use of a source |

mod compose;
mod computed;
mod cook;
mod decode;
mod encode;
mod fidelity;
mod generate;
mod guess;
mod import;
mod inspect;
mod mips;
mod picture;
mod settings;

use lodestone_engine::Registry;
pub use lodestone_formats::texture::{Role, Wrap};

use self::settings::{
    drawing::DrawingRule,
    rule::{TexturePlatform, TextureRule},
    sprite::SpriteRule,
};
pub use self::{
    computed::{ComputedEncoder, cube_radiance},
    decode::{
        FEATURE_MISSING, check_readable, count_frames, decode_data, decode_grey16, decode_rgba8,
        decode_untagged, may_have_alpha, rgba8_len,
    },
    import::{
        environment_from_file, from_bytes, from_file, from_pixels, is_drawing_name, is_image_name,
        plain_sky_from_file, read_plain, ruled_sampler,
    },
    inspect::{to_png, to_rgba8},
    picture::srgb_to_linear,
    settings::{
        rule::{RoleSetting, WrapSetting},
        usage::TextureUse,
    },
};

/// The keys of a `*.texture.toml` that hold the paths of files.
const PATH_KEYS: &[&str] = &[
    "image",
    "layers.*",
    "cube.*",
    "channels.*.file",
    "atlas.sprites.*",
    "mask.**.image",
    "mask.**.by",
    "mask.**.background",
    "drawing.fonts.*",
];

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry
        .importer(import::TextureImporter)
        .references(&[".texture.toml"], |file| {
            file.toml_paths(PATH_KEYS)?;
            file.toml_folders(&["atlas.folder"])
        })
        .inspector(inspect::TextureInspector)
        .file_writer(inspect::TextureWriter)
        .file_writer(inspect::SheetWriter)
        .rule::<TextureRule>()
        .rule::<DrawingRule>()
        .rule::<SpriteRule>()
        .platform::<TexturePlatform>();
    #[cfg(feature = "extra-image-formats")]
    registry.references(&[".svg"], import::svg::rewrite_links);
}
