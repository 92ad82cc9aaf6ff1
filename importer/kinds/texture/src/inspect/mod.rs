//! What `inspect` and the report say of a texture, and the files that `export` makes of one.

mod dds;
mod ktx;
mod report;
mod sheet_file;
mod sprites;
mod standard_file;

use std::slice::Chunks;

use image::{ExtendedColorType, ImageEncoder, codecs::png::PngEncoder};
use lodestone_engine::{Build, Error, Export, Inspector, ReportView, Result, names};
use lodestone_formats::{
    AssetId, Blob, Descriptor, Kind,
    texture::{Channels, Texture},
};
use serde_json::{Value, json};

pub(crate) use self::{
    sheet_file::{SHEET_KIND, SHEET_PART, SheetWriter},
    standard_file::TextureWriter,
};
use crate::{
    decode,
    guess::Guesses,
    picture::{Bytes4, Picture, frame::Frame, normal},
    settings::usage::word,
};

pub(crate) struct TextureInspector;

impl Inspector for TextureInspector {
    fn kind(&self) -> Kind {
        Texture::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let blob = build.blob(id)?;
        let texture = Texture::from_blob(&blob)?;
        let mut fields = json!({
            "format": texture.format.to_string(),
            "srgb": texture.srgb,
            "width": texture.size[0],
            "height": texture.size[1],
            "source_width": texture.source_size()[0],
            "source_height": texture.source_size()[1],
            "stored_width": texture.stored_size[0],
            "stored_height": texture.stored_size[1],
            "mips": texture.mip_count(),
            "role": word(texture.role),
            "channels": texture.channels.name(),
            "opaque": texture.opaque,
            "premultiplied": texture.premultiplied,
            "uv_scale": texture.uv_scale,
            "wrap": texture.sampling.wrap.map(word),
            "filter": word(texture.sampling.filter),
            "shape": word(texture.shape),
            "layers": texture.layers,
            "frames": texture.as_sprite().frames.len(),
            "psnr": texture.psnr().map(|psnr| (f64::from(psnr) * 100.0).round() / 100.0),
        });
        for (key, reason) in blob.section::<Guesses>()?.unwrap_or_default().reasons() {
            fields["guessed"][key] = json!(reason);
        }
        for (key, value) in beyond_texels(&texture) {
            fields[key] = value;
        }
        Ok(fields)
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        let blob = build.blob(id)?;
        let texture = Texture::from_blob(&blob)?;
        let mips = mips(&blob, &texture)?;
        match &*export.extension {
            "png" => to_png(&blob, export.mip),
            "ktx2" => ktx::write(&texture, &mips, false),
            "dds" => dds::write(&texture, &mips),
            "json" => {
                let image = format!(
                    "{}.png",
                    names::stem(build.entry(id)?.name).trim_end_matches(".texture")
                );
                Ok(sheet_file::write(&texture, &image))
            }
            other => Err(refusal(format!("a texture cannot be written as .{other}"))
                .help("name a .png, .ktx2, .dds or .json file")),
        }
    }

    fn report(&self) -> Option<ReportView> {
        Some(report::view())
    }
}

/// Sprites and an environment's diffuse light, for the textures that have them.
fn beyond_texels(texture: &Texture) -> impl Iterator<Item = (&'static str, Value)> {
    let own = texture.own_sprite.as_ref().map(|sprite| ("sprite", sprites::describe(sprite)));
    let named =
        texture.sprites.iter().map(|sprite| (sprite.name.clone(), sprites::describe(sprite)));
    let named = (!texture.sprites.is_empty()).then(|| ("sprites", named.collect()));
    let irradiance = texture.environment.map(|light| ("irradiance", json!(light.irradiance)));
    [own, named, irradiance].into_iter().flatten()
}

fn mips<'a>(blob: &'a Blob<Texture>, texture: &Texture) -> Result<Vec<&'a [u8]>> {
    texture.mips.iter().map(|&mip| Ok(blob.slice(mip)?)).collect()
}

fn refusal(message: String) -> Error {
    Error::new("export-format", message)
}

/// One mip of a cooked texture as a PNG file, without padding. Layers are stacked from the top.
///
/// A normal's Z is rebuilt, a mask is grey, and HDR is clamped.
pub fn to_png(blob: &Blob<Texture>, mip: u32) -> Result<Vec<u8>> {
    let texture = Texture::from_blob(blob)?;
    let content = Frame::of(&texture).content_of(texture.mip_size(mip));
    let mut texels = Vec::new();
    for layer in layers(blob, &texture, mip)? {
        texels.append(&mut shown(&texture, mip, layer)?.texels);
    }
    let mut bytes = texels.into_flattened();
    let mut color = ExtendedColorType::Rgba8;
    if texture.opaque {
        let rgb = |&[r, g, b, _]: &[u8; 4]| [r, g, b];
        bytes = bytes.as_chunks().0.iter().flat_map(rgb).collect();
        color = ExtendedColorType::Rgb8;
    }
    let mut png = Vec::new();
    PngEncoder::new(&mut png)
        .write_image(&bytes, content[0], content[1] * texture.layers, color)
        .map_err(|error| refusal(format!("the PNG could not be written: {error}")))?;
    Ok(png)
}

/// The size and the texels of the first picture that [`to_png`] would write.
pub fn to_rgba8(blob: &Blob<Texture>, mip: u32) -> Result<([u32; 2], Vec<[u8; 4]>)> {
    let texture = Texture::from_blob(blob)?;
    let picture = shown(&texture, mip, layers(blob, &texture, mip)?.next().unwrap_or_default())?;
    Ok((picture.size, picture.texels))
}

fn layers<'a>(blob: &'a Blob<Texture>, texture: &Texture, mip: u32) -> Result<Chunks<'a, u8>> {
    let Some(&span) = texture.mips.get(mip as usize) else {
        let help = format!("choose a mip from 0 to {}", texture.mip_count() - 1);
        return Err(Error::new("export-level", format!("the texture has no mip {mip}")).help(help));
    };
    Ok(blob.slice::<u8>(span)?.chunks(texture.layer_len(mip) as usize))
}

/// One layer of a mip as people should see it.
fn shown(texture: &Texture, mip: u32, layer: &[u8]) -> Result<Picture<Bytes4>> {
    let size = texture.mip_size(mip);
    let content = Frame::of(texture).content_of(size);
    let mut picture = decode::cooked(texture, size, layer)?.reframed(content);
    match texture.channels {
        Channels::Rgba => {}
        Channels::R => picture.update(|texel| *texel = [texel[0], texel[0], texel[0], 255]),
        normal => normal::rebuild_z(&mut picture, normal),
    }
    Ok(picture)
}
