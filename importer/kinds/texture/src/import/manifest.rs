//! `*.texture.toml`: one texture made from several files.

use std::{collections::BTreeMap, ops::Range};

use lodestone_engine::{Content, Context, Error, Result, names, text};
use lodestone_formats::texture::Texture;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::is_image_name;
use crate::{
    compose::{Channel, Source},
    decode,
    guess::name::says_directx,
    settings::rule::{Number, TextureRule},
};

const MAX_SPRITES: usize = 65_536;
const MAX_PADDING: u32 = 64;

type Reference = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    image: Option<Reference>,
    layers: Option<Spanned<Vec<Reference>>>,
    cube: Option<Faces>,
    channels: Option<ChannelFills>,
    atlas: Option<Atlas>,
    #[serde(default)]
    texture: TextureRule,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Faces {
    px: Reference,
    nx: Reference,
    py: Reference,
    ny: Reference,
    pz: Reference,
    nz: Reference,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChannelFills {
    r: Option<Spanned<Fill>>,
    g: Option<Spanned<Fill>>,
    b: Option<Spanned<Fill>>,
    a: Option<Spanned<Fill>>,
}

enum Fill {
    Constant(Number<1>),
    File(FileChannel),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileChannel {
    file: String,
    #[serde(default)]
    channel: ChannelName,
    #[serde(default)]
    invert: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChannelName {
    #[default]
    R,
    G,
    B,
    A,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Atlas {
    folder: Option<Reference>,
    #[serde(default)]
    sprites: Vec<Reference>,
    padding: Option<Spanned<u32>>,
}

/// What a manifest asks for.
pub(super) struct Composite {
    pub source: Source,
    pub settings: TextureRule,
    /// Whether it is made of whole files whose names all say that they are DirectX normal maps.
    pub says_directx: bool,
}

/// A manifest's name and text. It need not be the current source.
struct ManifestFile<'a> {
    cx: &'a Context<'a>,
    name: &'a str,
    text: &'a str,
}

impl ManifestFile<'_> {
    fn resolve(&self, reference: &str) -> Result<String> {
        self.cx.resolve_from(self.name, reference)
    }

    fn error_at(&self, span: Range<usize>, error: Error) -> Error {
        self.blame(error.at(self.text, span.start))
    }

    fn blame(&self, error: Error) -> Error {
        if self.name == self.cx.name() { error } else { error.in_file(self.name) }
    }
}

/// Reads the manifest called `name`.
pub(super) fn read(cx: &Context<'_>, name: &str, content: &Content) -> Result<Composite> {
    text::check_toml_len(content)?;
    cx.reserve(content.len() as u64 * text::TOML_EXPANSION)?;
    let manifest = &ManifestFile { cx, name, text: &text::decode(content)? };
    let parsed = text::parse_toml(manifest.text).map_err(|error| manifest.blame(error));
    let Manifest { image, layers, cube, channels, atlas, texture } = parsed?;
    let mut files = image.iter().chain(layers.iter().flat_map(Spanned::get_ref));
    let says_directx =
        (image.is_some() || layers.is_some()) && files.all(|file| says_directx(file.get_ref()));
    let source = match (image, layers, cube, channels, atlas) {
        (Some(file), None, None, None, None) => Source::File(picture(manifest, &file)?.0),
        (None, Some(layers), None, None, None) => {
            if !(1..=Texture::MAX_LAYERS as usize).contains(&layers.get_ref().len()) {
                let message = format!("an array has 1 to {} layers", Texture::MAX_LAYERS);
                return Err(manifest.error_at(layers.span(), invalid(message)));
            }
            Source::Array(of_one_size(manifest, layers.get_ref(), false)?)
        }
        (None, None, Some(cube), None, None) => {
            let faces = [cube.px, cube.nx, cube.py, cube.ny, cube.pz, cube.nz];
            Source::Cube(of_one_size(manifest, &faces, true)?)
        }
        (None, None, None, Some(ChannelFills { r, g, b, a }), None) => {
            Source::Channels(Box::new([
                channel(manifest, r, 0.0)?,
                channel(manifest, g, 0.0)?,
                channel(manifest, b, 0.0)?,
                channel(manifest, a, 1.0)?,
            ]))
        }
        (None, None, None, None, Some(atlas)) => sprites(manifest, atlas)?,
        _ => {
            let help =
                "give exactly one of `image`, `layers`, `[cube]`, `[channels]` and `[atlas]`";
            return Err(invalid("it does not name one source of pixels").help(help));
        }
    };
    Ok(Composite { source, settings: texture, says_directx })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("texture-manifest", message.into())
}

/// A referenced file and its size, with errors placed at the reference.
fn picture(manifest: &ManifestFile<'_>, reference: &Reference) -> Result<(Content, [u32; 2])> {
    let load = || {
        let name = manifest.resolve(reference.get_ref())?;
        let file = manifest.cx.read(&name)?;
        let size = decode::header(&file).map_err(|error| error.within(&name))?.size;
        Ok((file, size))
    };
    load().map_err(|error| manifest.error_at(reference.span(), error))
}

fn of_one_size(
    manifest: &ManifestFile<'_>,
    references: &[Reference],
    square: bool,
) -> Result<Vec<Content>> {
    let mut files = Vec::new();
    let mut expected = None;
    for reference in references {
        let (file, size) = picture(manifest, reference)?;
        let wanted = *expected.get_or_insert(if square { [size[0]; 2] } else { size });
        if size != wanted {
            let message = format!(
                "{} is {}×{}, where {}×{} is needed",
                reference.get_ref(),
                size[0],
                size[1],
                wanted[0],
                wanted[1]
            );
            let error = invalid(message).help("give all layers one size, and a cube square faces");
            return Err(manifest.error_at(reference.span(), error));
        }
        files.push(file);
    }
    Ok(files)
}

fn channel(
    manifest: &ManifestFile<'_>,
    fill: Option<Spanned<Fill>>,
    default: f32,
) -> Result<Channel> {
    let Some(fill) = fill else {
        return Ok(Channel::Constant(default));
    };
    let span = fill.span();
    Ok(match fill.into_inner() {
        Fill::Constant(value) => Channel::Constant(value.0),
        Fill::File(pick) => Channel::File {
            file: picture(manifest, &Spanned::new(span, pick.file))?.0,
            channel: pick.channel as usize,
            invert: pick.invert,
        },
    })
}

fn sprites(manifest: &ManifestFile<'_>, atlas: Atlas) -> Result<Source> {
    let mut references = atlas.sprites;
    if let Some(folder) = atlas.folder {
        let name = manifest
            .resolve(folder.get_ref())
            .map_err(|error| manifest.error_at(folder.span(), error))?;
        let files = manifest.cx.list(&name).into_iter();
        let images = files.filter(|file| is_image_name(file) && !file.ends_with(".toml"));
        references.extend(images.map(|file| Spanned::new(folder.span(), format!("/{file}"))));
    }
    if !(1..=MAX_SPRITES).contains(&references.len()) {
        let message = format!("the atlas has {} sprites", references.len());
        let help = format!("name 1 to {MAX_SPRITES} pictures with `sprites` or `folder`");
        return Err(invalid(message).help(help));
    }
    let padding = match atlas.padding {
        Some(padding) if *padding.get_ref() > MAX_PADDING => {
            let error = invalid(format!("`padding` is at most {MAX_PADDING}"));
            return Err(manifest.error_at(padding.span(), error));
        }
        padding => padding.map_or(4, Spanned::into_inner),
    };
    let mut sprites = BTreeMap::new();
    for reference in references {
        let name = names::stem(reference.get_ref());
        if sprites.insert(name.to_owned(), picture(manifest, &reference)?.0).is_some() {
            let error = invalid(format!("two sprites are called `{name}`"))
                .help("a sprite is named after its file, without the extension: rename one");
            return Err(manifest.error_at(reference.span(), error));
        }
    }
    let sprites = sprites.into_iter().collect();
    Ok(Source::Atlas { sprites, padding })
}

// An untagged enum would hide a misspelt key behind "did not match any variant".
impl<'de> Deserialize<'de> for Fill {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(FillVisitor)
    }
}

struct FillVisitor;

impl<'de> de::Visitor<'de> for FillVisitor {
    type Value = Fill;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a file's name, a number from 0 to 1, or `{ file, channel, invert }`")
    }

    fn visit_str<E: de::Error>(self, file: &str) -> std::result::Result<Fill, E> {
        Ok(Fill::File(FileChannel {
            file: file.to_owned(),
            channel: ChannelName::R,
            invert: false,
        }))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> std::result::Result<Fill, E> {
        Number::deserialize(de::value::F64Deserializer::new(value)).map(Fill::Constant)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> std::result::Result<Fill, E> {
        self.visit_f64(value as f64)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> std::result::Result<Fill, A::Error> {
        FileChannel::deserialize(de::value::MapAccessDeserializer::new(map)).map(Fill::File)
    }
}
