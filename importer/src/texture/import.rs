//! The importer of image files, and the ways in for importers that refer to or embed pictures.

use lodestone_formats::{
    Descriptor,
    texture::{Role, Texture, Wrap},
};

use super::{
    TextureUse,
    compose::{Source, manifest},
    cook::TextureJob,
    naming::role_from_name,
    recipe::Recipe,
    settings::{TexturePlatform, TextureRule},
};
use crate::{Content, Context, Error, Importer, Pending, Result};

const MANIFEST: &str = ".texture.toml";

const SUFFIXES: &[&str] = &[
    ".png", ".jpg", ".jpeg", ".tga", ".bmp", ".tif", ".tiff", ".webp", ".hdr", ".exr", ".dds",
    ".ktx2", MANIFEST,
];

pub(super) struct TextureImporter;

impl Importer for TextureImporter {
    fn name(&self) -> &'static str {
        "texture"
    }

    fn version(&self) -> u32 {
        2
    }

    fn suffixes(&self) -> &'static [&'static str] {
        SUFFIXES
    }

    fn serves_uses(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let mut rule = cx.rule::<TextureRule>()?;
        let source = if cx.name().to_lowercase().ends_with(MANIFEST) {
            let (source, own_settings) = manifest::read(cx)?;
            rule = rule.or(own_settings);
            source
        } else {
            Source::File(cx.content())
        };
        let uses = cx.uses::<TextureUse>()?;
        let bare = match uses.as_slice() {
            [(_, only)] => *only,
            [(_, first), rest @ ..] if rest.iter().all(|(_, other)| other.role == first.role) => {
                unused(first.role)
            }
            _ => unused(guess_role(cx.name(), &source)?),
        };
        let mut names: Vec<(String, TextureUse)> = vec![(cx.name().to_owned(), bare)];
        names.extend(uses.iter().map(|(part, usage)| (cx.part(part), *usage)));
        for (name, usage) in names {
            // Equal jobs run once, so names whose recipes agree share one encoding.
            let pending = spawn(cx, "", source.clone(), &rule, usage)?;
            cx.emit(name, Texture::KIND, pending);
        }
        Ok(())
    }
}

/// A picture that no material speaks for is not known to tile, so it is never resampled.
fn unused(role: Role) -> TextureUse {
    TextureUse::new(role).wrap([Wrap::Clamp; 2])
}

fn guess_role(name: &str, source: &Source) -> Result<Role> {
    let header = source.header()?;
    Ok(match (role_from_name(name, header.grey), header.role) {
        // A name must not clip light: "sky_diffuse.hdr" is still HDR.
        (Some(Role::Color), Some(Role::Hdr)) => Role::Hdr,
        (named, implied) => named.or(implied).unwrap_or(Role::Color),
    })
}

fn spawn(
    cx: &Context<'_>,
    label: &str,
    source: Source,
    rule: &TextureRule,
    usage: TextureUse,
) -> Result<Pending> {
    let platform = cx.platform::<TexturePlatform>()?;
    let header = source.header()?;
    let side = header.size[0].max(header.size[1]);
    let recipe = Recipe::new(&platform, cx.quality(), rule, usage, side);
    Ok(cx.spawn(label, TextureJob::new(source, recipe, &header)))
}

fn embed(cx: &mut Context<'_>, part: &str, source: Source, usage: TextureUse) -> Result<String> {
    let rule = cx.rule::<TextureRule>()?;
    let pending = spawn(cx, part, source, &rule, usage)?;
    let name = cx.part(&format!("{part}/{usage}"));
    cx.emit(name.clone(), Texture::KIND, pending);
    Ok(name)
}

/// Whether `name` ends as the files do that are cooked as textures.
pub(crate) fn is_image_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// How to sample the texture that [`from_file`] or [`from_bytes`] has named: as `used`, unless a rule
/// has cooked it for another wrap.
pub(crate) fn ruled_wraps(cx: &Context<'_>, name: &str, used: [Wrap; 2]) -> Result<[Wrap; 2]> {
    let rule: TextureRule = match name.rsplit_once('#') {
        Some((source, _)) if !name.starts_with(&cx.part("")) => {
            cx.rule_of(source, &["wrap", "wrap_u", "wrap_v"])?
        }
        _ => cx.rule()?,
    };
    Ok(rule.wraps(used))
}

/// Reads a source whose pixels an importer needs for itself.
pub(crate) fn read_plain(cx: &Context<'_>, source: &str) -> Result<Content> {
    if source.to_lowercase().ends_with(MANIFEST) {
        let message = format!("`{source}` describes a texture, and an image file is needed here");
        return Err(Error::new("texture-unsupported", message).help("name the image itself"));
    }
    cx.read(source)
}

/// Asks for the source file `source` to be cooked for a use, and returns the asset's name, such as
/// `wood.png#normal`. A file that no importer serves becomes a part of the current source instead.
pub fn from_file(cx: &mut Context<'_>, source: &str, usage: TextureUse) -> Result<String> {
    let part = usage.to_string();
    if cx.request(source, &part, &usage) {
        return Ok(format!("{source}#{part}"));
    }
    let bytes = cx.read(source)?;
    from_bytes(cx, &format!("texture/{source}"), bytes, usage)
}

/// Cooks an embedded image file as the part `part/use` of the current source, and returns its name.
pub fn from_bytes(
    cx: &mut Context<'_>,
    part: &str,
    bytes: Content,
    usage: TextureUse,
) -> Result<String> {
    embed(cx, part, Source::File(bytes), usage)
}

/// [`from_bytes`] for pixels that an importer has computed: four bytes each, in rows from the top.
pub fn from_pixels(
    cx: &mut Context<'_>,
    part: &str,
    size: [u32; 2],
    rgba: Vec<u8>,
    usage: TextureUse,
) -> Result<String> {
    if rgba.len() as u128 != 4 * u128::from(size[0]) * u128::from(size[1]) {
        let message = format!(
            "{} bytes are not {}×{} pixels",
            rgba.len(),
            size[0],
            size[1]
        );
        return Err(Error::new("importer-bug", message));
    }
    let rgba = rgba.into();
    embed(cx, part, Source::Pixels { size, rgba }, usage)
}
