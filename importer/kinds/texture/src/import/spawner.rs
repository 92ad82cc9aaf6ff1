//! Makes the jobs of one source of pixels, from what all of its uses have in common.

use lodestone_engine::{Content, Context, Error, Job, Notes, Pending, Quality, Result, Sharing};
use lodestone_formats::texture::{Role, Sprite, Wrap};
use serde::Serialize;

use super::{drawing, manifest, names::is_manifest};
use crate::{
    compose::{
        Source,
        cut::{self, Grid},
        sheet::{Member, Sheet},
    },
    cook::{RoleFrom, TextureJob},
    decode::{self, ImageHeader},
    guess::{
        name::{self, Hint},
        role,
    },
    settings::{
        drawing::DrawingRule,
        recipe::{Recipe, SourceClues},
        rule::{FormatSetting, Panorama, RoleSetting, Side, TexturePlatform, TextureRule},
        sprite::SpriteRule,
        usage::TextureUse,
    },
};

/// A picture that no material uses is not known to tile, so it is never stretched.
pub(super) fn clamped(role: Role) -> TextureUse {
    TextureUse::new(role).wrap([Wrap::Clamp; 2])
}

/// The most texels along a side of the sky that a bake reads.
const PLAIN_SKY_SIDE: u32 = 256;

/// Cooks the sky for a bake, which cannot spawn its own jobs without it. So every shard runs this.
#[derive(Serialize)]
struct PlainSkyJob(TextureJob);

impl Job for PlainSkyJob {
    const NAME: &'static str = "plain sky";
    const VERSION: u32 = TextureJob::VERSION;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        self.0.memory()
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        // The job that cooks the same file for the build gives its warnings.
        self.0.run(&mut Notes::default())
    }
}

#[derive(Clone)]
pub(super) struct JobSpawner {
    source: Source,
    pub header: ImageHeader,
    rule: TextureRule,
    /// A manifest's `[texture]` table.
    pub own_settings: TextureRule,
    /// How a source of one file is cut into sprites, before the current source's rules.
    sprite: SpriteRule,
    /// Set if the picture stays as it is, and has sprites all the same.
    sprites_in_place: Option<SpriteRule>,
    says_directx: bool,
    is_generated: bool,
    /// Every recipe that it may be cooked by.
    pub recipes: Vec<Recipe>,
}

impl JobSpawner {
    pub fn new(source: Source, name: &str, rule: TextureRule) -> Result<Self> {
        Ok(Self {
            header: source.header()?,
            source,
            rule,
            own_settings: TextureRule::default(),
            sprite: SpriteRule::default(),
            sprites_in_place: None,
            says_directx: name::says_directx(name),
            is_generated: false,
            recipes: Vec::new(),
        })
    }

    /// For a picture, a drawing or a manifest.
    pub fn of_file(cx: &Context<'_>, name: &str, file: Content, rule: TextureRule) -> Result<Self> {
        if !is_manifest(name) {
            let file = drawing::picture(cx, name, file, &DrawingRule::default())?.wait()?;
            return Self::new(Source::File(file), name, rule);
        }
        let composite = manifest::read(cx, name, &file)?;
        let spawner = Self::new(composite.source, name, rule)?;
        Ok(Self {
            own_settings: composite.settings,
            sprite: composite.sprite,
            says_directx: spawner.says_directx || composite.says_directx,
            is_generated: composite.is_generated,
            ..spawner
        })
    }

    /// Follows the current source's `sprite` settings. Gives another spawner for its bare name if its
    /// frames have to be packed, since a material wants the picture itself.
    pub fn cut_sprites(&mut self, cx: &Context<'_>) -> Result<Option<Self>> {
        let Source::File(file) = &self.source else {
            return Ok(None);
        };
        let rule = cx.rule::<SpriteRule>()?.or(self.sprite.clone());
        let size = self.header.size;
        match Grid::of(size, &rule)?.map(|grid| grid.left_over) {
            Some([0, 0]) => {}
            Some([right, bottom]) => {
                let message = format!(
                    "its grid leaves out {right} pixels at the right and {bottom} at the bottom; correct \
                     it, or give both `grid` and `cells`"
                );
                cx.warn("sprite-grid-uneven", message);
            }
            None if is_manifest(cx.name()) => {}
            None => {
                for key in ["margin", "spacing", "names"] {
                    cx.no_effect::<SpriteRule>(key, "it has no `grid` or `cells`");
                }
            }
        }
        let cuts = cut::sprites_of(size, decode::timeline(file)?, &rule)?;
        if cuts[0].regions.len() == 1 && !rule.has_grid() && rule.trim != Some(true) {
            let mut plain = Sprite::new("", [0; 2], size);
            plain.frames[0].milliseconds = cuts[0].sprite.frames[0].milliseconds;
            self.sprites_in_place = Some(rule).filter(|_| cuts[0].sprite != plain);
            return Ok(None);
        }
        let padding = rule.padding.unwrap_or_default().0;
        let members = vec![Member { name: String::new(), file: file.clone(), rule }];
        let source = Source::Sheet(Sheet { members, padding });
        Ok(Some(Self { header: source.header()?, source, ..self.clone() }))
    }

    pub fn has_sprites(&self) -> bool {
        self.sprites_in_place.is_some() || matches!(self.source, Source::Sheet(_))
    }

    pub fn settings(&self) -> TextureRule {
        self.rule.or(self.own_settings)
    }

    fn recipe(&mut self, cx: &Context<'_>, usage: TextureUse, is_unused: bool) -> Result<Recipe> {
        let platform = cx.platform::<TexturePlatform>()?;
        let clues = SourceClues {
            is_unused,
            says_directx: self.says_directx,
            is_generated: self.is_generated,
        };
        let (rule, quality) = (self.settings(), cx.quality());
        let recipe = Recipe::new(&platform, quality, &rule, usage, &self.header, clues);
        self.recipes.push(recipe);
        Ok(recipe)
    }

    fn job(&self, recipe: Recipe, role_from: RoleFrom) -> TextureJob {
        let sprites = self.sprites_in_place.clone();
        TextureJob::new(self.source.clone(), self.header, recipe, role_from, sprites)
    }

    pub fn spawn(&mut self, cx: &Context<'_>, label: &str, usage: TextureUse) -> Result<Pending> {
        let recipe = self.recipe(cx, usage, false)?;
        let has_layers = self.header.layers > 1 || matches!(self.source, Source::Array(_));
        if usage.flat && (has_layers || recipe.cube) {
            let message = "a material has it as one of its maps, and it is a cube or an array";
            return Err(Error::new("texture-not-flat", message).help(
                "give the material a flat picture; to use a panorama in both ways, make the cube \
                 from a `*.texture.toml` with `image`",
            ));
        }
        Ok(cx.spawn(label, self.job(recipe, RoleFrom::Use)))
    }

    /// Cooks it as a small cube of half floats, which is the same on every platform.
    pub fn spawn_plain_sky(&self, cx: &Context<'_>, label: &str) -> Pending {
        let rule = TextureRule {
            role: Some(RoleSetting(Role::Hdr)),
            format: Some(FormatSetting::Rgba16f),
            panorama: Some(Panorama::Cube),
            max_size: Some(Side(PLAIN_SKY_SIDE)),
            mips: Some(false),
            ignore_tags: self.settings().ignore_tags,
            ..TextureRule::default()
        };
        let (platform, clues) = (TexturePlatform::default(), SourceClues::default());
        let recipe =
            Recipe::new(&platform, Quality::Normal, &rule, clamped(Role::Hdr), &self.header, clues);
        cx.spawn(label, PlainSkyJob(self.job(recipe, RoleFrom::Use)))
    }

    /// Cooks the current source in the role that its name, its texels and its format suggest.
    pub fn spawn_guessing(&mut self, cx: &Context<'_>, is_unused: bool) -> Result<Pending> {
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
        Ok(cx.spawn("", self.job(fallback, role_from)))
    }
}
