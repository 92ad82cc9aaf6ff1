//! `*.texture.toml`: one texture that is made from several files, or generated.

mod atlas;
mod file;
mod pattern;

use std::collections::BTreeMap;

use lodestone_engine::{Content, Context, Error, Result, text};
use lodestone_formats::texture::{Texture, Wrap};
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use self::{
    atlas::Atlas,
    file::{ManifestFile, Reference, invalid},
    pattern::{Operand, PatternForms},
};
use super::{
    drawing::{self, Upcoming},
    names::is_manifest,
};
use crate::{
    compose::{Channel, Source},
    generate::{
        noise::Noise,
        pattern::{Gradient, Mask},
    },
    guess::name::says_directx,
    settings::{
        drawing::DrawingRule,
        numbers::Extent,
        rule::{ChannelName, Number, TextureRule, WrapSetting},
        sprite::SpriteRule,
    },
};

/// How many generated textures may lie between a manifest and a file.
const MAX_DEPTH: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    image: Option<Reference>,
    layers: Option<Spanned<Vec<Reference>>>,
    cube: Option<Faces>,
    channels: Option<ChannelFills>,
    atlas: Option<Atlas>,
    noise: Option<Spanned<Noise>>,
    gradient: Option<Spanned<Gradient>>,
    mask: Option<Box<Mask<Spanned<Operand>>>>,
    size: Option<Extent>,
    #[serde(default)]
    texture: TextureRule,
    #[serde(default)]
    drawing: DrawingRule,
    #[serde(default)]
    sprite: SpriteRule,
    /// By the name of an atlas's member.
    #[serde(default)]
    sprites: BTreeMap<String, Spanned<SpriteRule>>,
}

impl Manifest {
    fn take_pattern(&mut self) -> PatternForms {
        PatternForms {
            noise: self.noise.take(),
            gradient: self.gradient.take(),
            mask: self.mask.take(),
        }
    }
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

/// What a manifest asks for.
pub(super) struct Composite {
    pub source: Source,
    pub settings: TextureRule,
    pub sprite: SpriteRule,
    pub is_generated: bool,
    /// Whether it is made of whole files whose names all say that they are DirectX normal maps.
    pub says_directx: bool,
}

/// Parses the manifest called `name`, for `work`. `depth` counts the manifests that led to it.
fn open<T>(
    cx: &Context<'_>,
    name: &str,
    content: &Content,
    depth: usize,
    work: impl FnOnce(&ManifestFile<'_>, Manifest) -> Result<T>,
) -> Result<T> {
    text::check_toml_len(content)?;
    cx.reserve(content.len() as u64 * text::TOML_EXPANSION)?;
    let load = &|name: &str, settings: &DrawingRule| picture(cx, name, settings, depth + 1);
    let text = &text::decode(content)?;
    let mut file = ManifestFile { cx, name, text, drawing: DrawingRule::default(), load };
    let mut manifest: Manifest = text::parse_toml(text).map_err(|error| file.blame(error))?;
    let ruled: DrawingRule =
        cx.rule_of(name, &[DrawingRule::ASEPRITE_KEYS, DrawingRule::SVG_KEYS].concat())?;
    // Its own paths start at its folder, and a rule's at the source folder.
    for font in manifest.drawing.fonts.iter_mut().flatten() {
        *font = cx.resolve_from(name, font)?;
    }
    file.drawing = ruled.or(std::mem::take(&mut manifest.drawing));
    work(&file, manifest)
}

/// Starts on the one picture in the file called `name`: an image, a drawing or a generated texture.
pub(super) fn picture(
    cx: &Context<'_>,
    name: &str,
    settings: &DrawingRule,
    depth: usize,
) -> Result<Upcoming> {
    if !is_manifest(name) {
        let upcoming = drawing::picture(cx, name, cx.read(name)?, settings);
        return upcoming.map_err(|error| error.within(name));
    }
    if depth > MAX_DEPTH {
        let message =
            format!("`{name}` is made from itself, or through over {MAX_DEPTH} other textures");
        return Err(invalid(message).help("write some of them inline"));
    }
    open(cx, name, &cx.read_text(name)?, depth, |file, mut manifest| {
        let pattern = manifest.take_pattern();
        if pattern.count() != 1 {
            let message = format!("`{name}` describes a texture, and an image file is needed here");
            return Err(Error::new("texture-unsupported", message).help("name the image itself"));
        }
        Ok(Upcoming::Job(cx.spawn(name, pattern.job(file, manifest.size)?)))
    })
}

/// Reads the manifest called `name`.
pub(super) fn read(cx: &Context<'_>, name: &str, content: &Content) -> Result<Composite> {
    open(cx, name, content, 0, composite)
}

fn composite(manifest: &ManifestFile<'_>, mut keys: Manifest) -> Result<Composite> {
    let pattern = keys.take_pattern();
    let Manifest {
        image,
        layers,
        cube,
        channels,
        atlas,
        size,
        mut texture,
        mut sprite,
        sprites,
        ..
    } = keys;
    let forms =
        [image.is_some(), layers.is_some(), cube.is_some(), channels.is_some(), atlas.is_some()];
    if forms.into_iter().filter(|&is_set| is_set).count() + pattern.count() != 1 {
        return Err(invalid("it does not name one source of pixels").help(
            "give exactly one of `image`, `layers`, `[cube]`, `[channels]`, `[atlas]`, `[noise]`, \
             `[gradient]` and `[mask]`",
        ));
    }
    if size.is_some() && pattern.count() == 0 {
        return Err(invalid("`size` is for a generated texture")
            .help("give an SVG's `size` under `[drawing]`, or `max_size` under `[texture]`"));
    }
    if !sprites.is_empty() && atlas.is_none() {
        return Err(invalid("`[sprites]` is for the members of an atlas").help("use `[sprite]`"));
    }
    let mut files = image.iter().chain(layers.iter().flat_map(Spanned::get_ref));
    let says_directx =
        (image.is_some() || layers.is_some()) && files.all(|file| says_directx(file.get_ref()));
    let mut is_generated = false;
    let mut generate = |file: &ManifestFile<'_>, pattern: PatternForms, size| {
        let job = pattern.job(file, size)?;
        is_generated = true;
        texture.wrap = texture.wrap.or(job.tiles.then_some(WrapSetting(Wrap::Repeat)));
        manifest.cx.spawn("", job).wait().map(Source::File)
    };
    let source = match (image, layers, cube, channels, atlas) {
        (Some(file), ..) => {
            let name = manifest.resolve(&file)?;
            let picture = manifest.picture(&file)?.0;
            sprite = sprite.or(manifest.cx.rule_of(&name, SpriteRule::MEMBER_KEYS)?);
            if is_manifest(&name) {
                // It tiles and is dithered as the texture that it names is.
                let content = manifest.cx.read_text(&name)?;
                open(manifest.cx, &name, &content, 1, |file, mut keys| {
                    generate(file, keys.take_pattern(), keys.size)
                })?
            } else {
                Source::File(picture)
            }
        }
        (_, Some(layers), ..) => {
            if !(1..=Texture::MAX_LAYERS as usize).contains(&layers.get_ref().len()) {
                let message = format!("an array has 1 to {} layers", Texture::MAX_LAYERS);
                return Err(manifest.error_at(layers.span(), invalid(message)));
            }
            Source::Array(of_one_size(manifest, layers.get_ref(), false)?)
        }
        (_, _, Some(cube), ..) => {
            let faces = [cube.px, cube.nx, cube.py, cube.ny, cube.pz, cube.nz];
            Source::Cube(of_one_size(manifest, &faces, true)?)
        }
        (.., Some(ChannelFills { r, g, b, a }), _) => Source::Channels(Box::new([
            channel(manifest, r, 0.0)?,
            channel(manifest, g, 0.0)?,
            channel(manifest, b, 0.0)?,
            channel(manifest, a, 1.0)?,
        ])),
        (.., Some(atlas)) => {
            let for_all = manifest.cx.rule::<SpriteRule>()?.or(sprite.clone());
            Source::Sheet(atlas.sheet(manifest, sprites, for_all)?)
        }
        _ => generate(manifest, pattern, size)?,
    };
    Ok(Composite { source, settings: texture, sprite, is_generated, says_directx })
}

fn of_one_size(
    manifest: &ManifestFile<'_>,
    references: &[Reference],
    square: bool,
) -> Result<Vec<Content>> {
    let mut files = Vec::new();
    let mut expected = None;
    for (reference, (file, size)) in references.iter().zip(manifest.pictures(references)?) {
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
            file: manifest.picture(&Spanned::new(span, pick.file))?.0,
            channel: pick.channel as usize,
            invert: pick.invert,
        },
    })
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
