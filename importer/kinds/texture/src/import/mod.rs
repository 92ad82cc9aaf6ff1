//! The importer of image files, and the ways in for importers that refer to or embed pictures.

mod manifest;

use lodestone_engine::{Content, Context, Error, Importer, Pending, Result};
use lodestone_formats::{
    Descriptor,
    material::Sampler,
    texture::{Filter, Role, Texture, Wrap},
};

use crate::{
    compose::Source,
    cook::{RoleFrom, TextureJob},
    decode::ImageHeader,
    guess::{
        name::{self, Hint},
        role,
    },
    settings::{
        recipe::{Recipe, SourceClues, has_rdo},
        rule::{Alpha, FilterSetting, TexturePlatform, TextureRule},
        usage::TextureUse,
    },
};

const MANIFEST: &str = ".texture.toml";

/// `.psd` is not among them: a working file is read when something asks for it, and never ships by itself.
const SUFFIXES: &[&str] = &[
    ".png", ".jpg", ".jpeg", ".tga", ".bmp", ".tif", ".tiff", ".webp", ".hdr", ".exr", ".dds",
    ".ktx2", MANIFEST,
];

pub(crate) struct TextureImporter;

impl Importer for TextureImporter {
    fn name(&self) -> &'static str {
        "texture"
    }

    fn version(&self) -> u32 {
        6
    }

    fn suffixes(&self) -> &'static [&'static str] {
        SUFFIXES
    }

    fn serves_uses(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let rule = cx.rule::<TextureRule>()?;
        let mut spawner = if cx.name().to_lowercase().ends_with(MANIFEST) {
            JobSpawner::of_manifest(cx, cx.name(), &cx.content(), rule)?
        } else {
            JobSpawner::new(Source::File(cx.content()), cx.name(), rule)?
        };
        let uses = distinct_uses(cx, &spawner)?;
        // The bare name shares its only use's blob, takes the role that all uses agree on, or guesses.
        let bare = match uses.as_slice() {
            [(_, only)] => spawner.spawn(cx, "", *only)?,
            [(_, first), rest @ ..] if rest.iter().all(|(_, other)| other.role == first.role) => {
                let in_gltf = uses.iter().all(|(_, usage)| usage.in_gltf);
                let nearest = uses.iter().any(|(_, usage)| usage.nearest);
                let usage = clamped(first.role).in_gltf(in_gltf).nearest(nearest);
                spawner.spawn(cx, "", usage)?
            }
            _ => spawner.spawn_guessing(cx, uses.is_empty())?,
        };
        cx.emit(cx.name(), Texture::KIND, bare);
        // A material's sampler knows nothing of a manifest's wrap, and the texture must suit the sampler.
        let own = &mut spawner.own_settings;
        (own.wrap, own.wrap_u, own.wrap_v) = (None, None, None);
        for (part, usage) in uses {
            // Equal jobs run once, so names whose recipes agree share one encoding.
            let pending = spawner.spawn(cx, "", usage)?;
            cx.emit(cx.part(&part), Texture::KIND, pending);
        }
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

/// A picture that no material uses is not known to tile, so it is never stretched.
fn clamped(role: Role) -> TextureUse {
    TextureUse::new(role).wrap([Wrap::Clamp; 2])
}

/// Makes the jobs of one source of pixels, from what all of its uses have in common.
struct JobSpawner {
    source: Source,
    header: ImageHeader,
    rule: TextureRule,
    /// A manifest's `[texture]` table.
    own_settings: TextureRule,
    says_directx: bool,
    /// Every recipe that it may be cooked by.
    recipes: Vec<Recipe>,
}

impl JobSpawner {
    fn new(source: Source, name: &str, rule: TextureRule) -> Result<Self> {
        Ok(Self {
            header: source.header()?,
            source,
            rule,
            own_settings: TextureRule::default(),
            says_directx: name::says_directx(name),
            recipes: Vec::new(),
        })
    }

    fn of_manifest(
        cx: &Context<'_>,
        name: &str,
        file: &Content,
        rule: TextureRule,
    ) -> Result<Self> {
        let composite = manifest::read(cx, name, file)?;
        let mut spawner = Self::new(composite.source, name, rule)?;
        spawner.own_settings = composite.settings;
        spawner.says_directx |= composite.says_directx;
        Ok(spawner)
    }

    fn settings(&self) -> TextureRule {
        self.rule.or(self.own_settings)
    }

    fn recipe(&mut self, cx: &Context<'_>, usage: TextureUse, is_unused: bool) -> Result<Recipe> {
        let platform = cx.platform::<TexturePlatform>()?;
        let clues = SourceClues { is_unused, says_directx: self.says_directx };
        let (rule, quality) = (self.settings(), cx.quality());
        let recipe = Recipe::new(&platform, quality, &rule, usage, &self.header, clues);
        self.recipes.push(recipe);
        Ok(recipe)
    }

    fn spawn(&mut self, cx: &Context<'_>, label: &str, usage: TextureUse) -> Result<Pending> {
        let recipe = self.recipe(cx, usage, false)?;
        let has_layers = self.header.layers > 1 || matches!(self.source, Source::Array(_));
        if usage.flat && (has_layers || recipe.cube) {
            let message = "a material has it as one of its maps, and it is a cube or an array";
            return Err(Error::new("texture-not-flat", message).help(
                "give the material a flat picture; to use a panorama in both ways, make the cube \
                 from a `*.texture.toml` with `image`",
            ));
        }
        let job = TextureJob::new(self.source.clone(), self.header, recipe, RoleFrom::Use);
        Ok(cx.spawn(label, job))
    }

    /// Cooks the current source in the role that its name, its texels and its format suggest.
    fn spawn_guessing(&mut self, cx: &Context<'_>, is_unused: bool) -> Result<Pending> {
        let hint = name::hint(cx.name());
        let implied = match (hint, self.header.role) {
            // A name must not clip light: "sky_diffuse.hdr" is still HDR.
            (Some(Hint::Color), Some(role)) if role != Role::Hdr => None,
            (_, implied) => implied,
        };
        let is_ruled = self.settings().decides_role();
        let mut recipe = |role: Role| self.recipe(cx, clamped(role), is_unused);
        let role_from = match hint {
            _ if is_ruled => RoleFrom::Use,
            Some(hint) if hint != Hint::Color => {
                let recipes = role::candidates(hint).iter().map(|&role| recipe(role));
                RoleFrom::Name(hint, recipes.collect::<Result<_>>()?)
            }
            _ if implied.is_some() => RoleFrom::Format,
            _ => RoleFrom::Use,
        };
        let fallback = recipe(implied.unwrap_or(Role::Color))?;
        let job = TextureJob::new(self.source.clone(), self.header, fallback, role_from);
        Ok(cx.spawn("", job))
    }
}

fn embed(cx: &mut Context<'_>, part: &str, source: Source, usage: TextureUse) -> Result<String> {
    let mut spawner = JobSpawner::new(source, part, cx.rule()?)?;
    let pending = spawner.spawn(cx, part, usage)?;
    let name = cx.part(&format!("{part}/{usage}"));
    cx.emit(name.clone(), Texture::KIND, pending);
    Ok(name)
}

/// Whether `name` ends as the files do that are cooked as textures.
pub fn is_image_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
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

/// Reads a source whose pixels an importer needs for itself.
pub fn read_plain(cx: &Context<'_>, source: &str) -> Result<Content> {
    if source.to_lowercase().ends_with(MANIFEST) {
        let message = format!("`{source}` describes a texture, and an image file is needed here");
        return Err(Error::new("texture-unsupported", message).help("name the image itself"));
    }
    cx.read(source)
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
    let bytes = cx.read(source)?;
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
    let rule = cx.rule_of(source, TextureRule::ENVIRONMENT_KEYS)?;
    let spawner = if source.to_lowercase().ends_with(MANIFEST) {
        JobSpawner::of_manifest(cx, source, &cx.read_text(source)?, rule)
    } else {
        JobSpawner::new(Source::File(cx.read(source)?), source, rule)
    };
    let pending = spawner.map_err(|error| error.within(source))?.spawn(cx, source, usage)?;
    let name = cx.part(&usage.to_string());
    cx.emit(name.clone(), Texture::KIND, pending);
    Ok(name)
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
