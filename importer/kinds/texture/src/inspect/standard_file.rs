//! A texture's file on a platform with `layout = "files"`: KTX2, or PNG where glTF needs that.

use lodestone_engine::{Content, FileContext, FileWriter, PlatformSettings, Result};
use lodestone_formats::{
    Descriptor, Kind,
    texture::{Filter, Shape, Texture, TextureFormat},
};
use serde::Deserialize;
use serde_json::json;

use super::{beyond_texels, ktx, mips, to_png};
use crate::settings::rule::{Family, TexturePlatform};

pub(crate) struct TextureWriter;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Supercompression {
    compression: Option<String>,
}

impl PlatformSettings for Supercompression {
    const KEYS: &'static [&'static str] = &["compression"];
}

fn is_png(cx: &FileContext<'_>, texture: &Texture) -> Result<bool> {
    let is_plain = texture.format == TextureFormat::Rgba8 && texture.shape == Shape::Flat;
    Ok(is_plain
        && match cx.platform::<TexturePlatform>()?.textures {
            Family::Png => true,
            // Materials refer only to parts, and a glTF may hold no KTX2 but Basis Universal.
            Family::Basis => cx.name(cx.id())?.contains('#'),
            _ => false,
        })
}

impl FileWriter for TextureWriter {
    fn kind(&self) -> Kind {
        Texture::KIND
    }

    fn version(&self) -> u32 {
        2
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["ktx2", "png"]
    }

    fn extension(&self, cx: &FileContext<'_>) -> Result<Option<&'static str>> {
        let texture = Texture::from_blob(&cx.blob(cx.id())?)?;
        Ok(Some(if is_png(cx, &texture)? { "png" } else { "ktx2" }))
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        let blob = cx.blob(cx.id())?;
        let texture = Texture::from_blob(&blob)?;
        for (key, value) in beyond_texels(&texture) {
            cx.detail(key, value);
        }
        if texture.source_size() != texture.stored_size {
            cx.detail("source_size", json!(texture.source_size()));
        }
        if texture.sampling.filter == Filter::Nearest {
            cx.detail("filter", json!("nearest"));
        }
        if texture.premultiplied {
            cx.detail("premultiplied", json!(true));
        }
        if is_png(cx, &texture)? {
            return Ok(to_png(&blob, 0)?.into());
        }
        let has_zstd = match cx.platform::<Supercompression>()?.compression {
            Some(codec) => codec == "zstd",
            None => cx.platform::<TexturePlatform>()?.textures == Family::Basis,
        };
        Ok(ktx::write(&texture, &mips(&blob, &texture)?, has_zstd)?.into())
    }
}
