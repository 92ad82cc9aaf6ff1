//! The importer of image files, and the ways in for importers that refer to or embed pictures.

mod drawing;
mod manifest;
mod names;
mod spawner;
#[cfg(feature = "extra-image-formats")]
pub(crate) mod svg;

use lodestone_engine::{Content, Context, Error, Importer, Layout, Result};
use lodestone_formats::{
    Descriptor,
    material::Sampler,
    texture::{Filter, Role, Texture},
};

pub use self::names::{is_drawing_name, is_image_name};
use self::{
    names::{SUFFIXES, is_manifest},
    spawner::{JobSpawner, clamped},
};
use crate::{
    compose::Source,
    guess::name,
    inspect::{SHEET_KIND, SHEET_PART},
    settings::{
        drawing::DrawingRule,
        recipe::{Recipe, has_rdo},
        rule::{Alpha, FilterSetting, TextureRule},
        usage::TextureUse,
    },
};

pub(crate) struct TextureImporter;

impl Importer for TextureImporter {
    fn name(&self) -> &'static str {
        "texture"
    }

    fn version(&self) -> u32 {
        7
    }

    fn suffixes(&self) -> &'static [&'static str] {
        SUFFIXES
    }

    fn serves_uses(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let file = cx.content();
        if let Some(reason) = drawing::why_no_picture(cx.name(), &file)
            && cx.uses::<TextureUse>()?.is_empty()
        {
            cx.warn("drawing-skipped", format!("it is not cooked, since {reason}"));
            return Ok(());
        }
        if !is_manifest(cx.name()) {
            drawing::note_unused_keys(cx, &file);
        }
        let mut spawner = JobSpawner::of_file(cx, cx.name(), file, cx.rule()?)?;
        let uses = distinct_uses(cx, &spawner)?;
        let mut sheet = spawner.cut_sprites(cx)?;
        // The bare name shares its only use's blob, takes the role that all uses agree on, or guesses.
        let (bare, bare_uses) = match &mut sheet {
            Some(sheet) => (sheet, &[][..]),
            None => (&mut spawner, &uses[..]),
        };
        let pending = match bare_uses {
            [(_, only)] => bare.spawn(cx, "", *only)?,
            [(_, first), rest @ ..] if rest.iter().all(|(_, other)| other.role == first.role) => {
                let in_gltf = uses.iter().all(|(_, usage)| usage.in_gltf);
                let nearest = uses.iter().any(|(_, usage)| usage.nearest);
                let usage = clamped(first.role).in_gltf(in_gltf).nearest(nearest);
                bare.spawn(cx, "", usage)?
            }
            _ => bare.spawn_guessing(cx, bare_uses.is_empty())?,
        };
        let name = cx.name();
        cx.emit(name, Texture::KIND, pending);
        // An asset has one standard file, so the JSON beside the picture needs an asset of its own.
        if bare.has_sprites() && cx.layout() == Layout::Files {
            cx.emit(cx.part(SHEET_PART), SHEET_KIND, Vec::new()).needs(name);
        }
        // A material's sampler knows nothing of a manifest's wrap, and the texture must suit the sampler.
        let own = &mut spawner.own_settings;
        (own.wrap, own.wrap_u, own.wrap_v) = (None, None, None);
        for (part, usage) in uses {
            // Equal jobs run once, so names whose recipes agree share one encoding.
            let pending = spawner.spawn(cx, "", usage)?;
            cx.emit(cx.part(&part), Texture::KIND, pending);
        }
        spawner.recipes.extend(sheet.into_iter().flat_map(|sheet| sheet.recipes));
        note_unused_keys(cx, &spawner.recipes);
        Ok(())
    }
}

/// Tells the engine which keys of a rule none of a source's textures can follow.
fn note_unused_keys(cx: &Context<'_>, recipes: &[Recipe]) {
    let unless = |applies: fn(&Recipe) -> bool, keys: &[&str], reason: &str| {
        if !recipes.iter().any(applies) {
            for key in keys {
                cx.no_effect::<TextureRule>(key, reason);
            }
        }
    };
    unless(|recipe| recipe.role == Role::Normal, &["flip_green"], "it is not a normal map");
    unless(|recipe| has_rdo(recipe.format), &["rdo"], "its format has no RDO");
    unless(|recipe| recipe.format.family() == "astc", &["astc_block"], "it is not ASTC");
    unless(
        |recipe| !recipe.format_is_foreign,
        &["format"],
        "the platform does not read that format",
    );
    unless(
        |recipe| recipe.alpha == Alpha::Coverage,
        &["alpha_cutoff", "bleed", "premultiply"],
        "its alpha is not coverage",
    );
}

/// The parts that other sources have asked for, with one use for each that suits all who asked.
fn distinct_uses(cx: &Context<'_>, spawner: &JobSpawner) -> Result<Vec<(String, TextureUse)>> {
    let requests = cx.uses::<TextureUse>()?;
    let mut uses = Vec::new();
    for alike in requests.chunk_by(|a, b| a.0 == b.0) {
        let (part, usage) = &alike[0];
        let nearest = alike.iter().any(|(_, usage)| usage.nearest);
        let in_gltf = alike.iter().any(|(_, usage)| usage.in_gltf);
        let is_disputed = in_gltf && alike.iter().any(|(_, usage)| !usage.in_gltf);
        if is_disputed && spawner.header.is_tagged && spawner.settings().ignore_tags.is_none() {
            let message = format!(
                "`#{part}` is cooked without the file's orientation and colour profile, as a glTF \
                 that uses it demands, though another source uses it too; save it upright and in \
                 sRGB, or decide with `texture = {{ ignore_tags = … }}`"
            );
            cx.warn("texture-tags-disputed", message);
        }
        let flat = alike.iter().any(|(_, usage)| usage.flat);
        uses.push((part.clone(), usage.nearest(nearest).in_gltf(in_gltf).flat(flat)));
    }
    Ok(uses)
}

fn embed(cx: &mut Context<'_>, part: &str, source: Source, usage: TextureUse) -> Result<String> {
    let mut spawner = JobSpawner::new(source, part, cx.rule()?)?;
    let pending = spawner.spawn(cx, part, usage)?;
    let name = cx.part(&format!("{part}/{usage}"));
    cx.emit(name.clone(), Texture::KIND, pending);
    Ok(name)
}

/// How to sample the texture that [`from_file`] or [`from_bytes`] has named: as `used`, unless a rule
/// has cooked it for another wrap or for the nearest filter.
pub fn ruled_sampler(cx: &Context<'_>, name: &str, mut used: Sampler) -> Result<Sampler> {
    let rule: TextureRule = match name.rsplit_once('#') {
        Some((source, _)) if !name.starts_with(&cx.part("")) => {
            cx.rule_of(source, &["wrap", "wrap_u", "wrap_v", "filter"])?
        }
        _ => cx.rule()?,
    };
    used.wrap = rule.wraps(used.wrap);
    if matches!(rule.filter, Some(FilterSetting::Nearest)) {
        used.magnify = Filter::Nearest;
    }
    Ok(used)
}

/// Reads a source whose pixels an importer needs for itself. An SVG or a generated texture comes as a
/// PNG file.
pub fn read_plain(cx: &Context<'_>, source: &str) -> Result<Content> {
    manifest::picture(cx, source, &DrawingRule::default(), 0)?.wait()
}

/// Asks for the source file `source` to be cooked for a use, and returns the asset's name, such as
/// `wood.png#normal`. A file that no importer serves becomes a part of the current source instead.
pub fn from_file(cx: &mut Context<'_>, source: &str, usage: TextureUse) -> Result<String> {
    let mut part = usage.to_string();
    if usage.in_gltf && usage.role == Role::Normal && name::says_directx(source) {
        // Any other source gets this file flipped, and a name can have only one blob.
        part += "-gltf";
    }
    if cx.request(source, &part, &usage) {
        return Ok(format!("{source}#{part}"));
    }
    let bytes = read_plain(cx, source)?;
    from_bytes(cx, &format!("texture/{source}"), bytes, usage)
}

/// Has a panorama, a cube or a `*.texture.toml` cooked as an environment map, whatever its rules say of
/// that, and returns the asset's name. As with [`from_file`], that may be a part of the current source.
pub fn environment_from_file(cx: &mut Context<'_>, source: &str) -> Result<String> {
    let usage = TextureUse::environment();
    if cx.request(source, &usage.to_string(), &usage) {
        return Ok(format!("{source}#{usage}"));
    }
    // The same job as the file's own importer would make, so that a streamed scene has the same sky.
    let pending = spawner_of_sky(cx, source)?.spawn(cx, source, usage)?;
    let name = cx.part(&usage.to_string());
    cx.emit(name.clone(), Texture::KIND, pending);
    Ok(name)
}

/// The blob of a small, uncompressed cube with the light of a file that [`environment_from_file`] takes.
pub fn plain_sky_from_file(cx: &Context<'_>, source: &str) -> Result<Content> {
    spawner_of_sky(cx, source)?.spawn_plain_sky(cx, source).wait()
}

fn spawner_of_sky(cx: &Context<'_>, source: &str) -> Result<JobSpawner> {
    let rule = cx.rule_of(source, TextureRule::ENVIRONMENT_KEYS)?;
    let file = if is_manifest(source) { cx.read_text(source)? } else { cx.read(source)? };
    JobSpawner::of_file(cx, source, file, rule).map_err(|error| error.within(source))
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

/// Like [`from_bytes`], for pixels that an importer has computed: four bytes each, in rows from the top.
pub fn from_pixels(
    cx: &mut Context<'_>,
    part: &str,
    size: [u32; 2],
    rgba: Vec<u8>,
    usage: TextureUse,
) -> Result<String> {
    if rgba.len() as u128 != 4 * u128::from(size[0]) * u128::from(size[1]) {
        let message = format!("{} bytes are not {}×{} pixels", rgba.len(), size[0], size[1]);
        return Err(Error::new("importer-bug", message));
    }
    embed(cx, part, Source::Pixels { size, rgba: rgba.into() }, usage)
}
