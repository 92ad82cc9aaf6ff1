//! Materials: whatever the source says becomes metal-rough factors and five textures.

mod convert;
mod file;
mod opacity;
mod pictures;
mod search;
mod shader_inputs;
mod specular;

use std::collections::BTreeMap;

use lodestone_formats::{
    AssetId, Blob, BlobWriter, Descriptor,
    material::{Alpha, Material, Sampler, Slot, TextureRef, UvTransform},
    shader::Shader,
    texture::{Role, Texture},
};

use self::{convert::Recipe, opacity::Transparency, pictures::Picture};
pub(super) use self::{
    file::MaterialImporter,
    pictures::{ImageData, Pictures, SourceImage},
};
use super::check::damaged;
use crate::{
    Context, Result,
    texture::{TextureUse, ruled_wraps},
};

/// A material as a reader found it.
#[derive(Clone, Default)]
pub(super) struct SourceMaterial {
    pub name: String,
    /// Everything but the textures.
    pub factors: Material,
    /// The textures that are already as their [`Slot`] wants them.
    pub maps: [Option<Map>; 5],
    /// Grey maps, to be packed into the metal-rough texture.
    pub metallic: Option<Map>,
    pub roughness: Option<Map>,
    /// Whether `roughness` is white where the surface is smooth.
    pub roughness_is_gloss: bool,
    /// A grey or alpha map, to be packed into the base colour.
    pub opacity: Option<Map>,
    /// Whether `opacity`, rather than the file, decides between opaque, cut out and blended.
    pub infer_alpha: bool,
    /// Whether the normal map may be a height map, as a "bump" map is about half of the time.
    pub normal_may_be_height: bool,
    /// If there is one, the base colour is a diffuse colour to be converted along with it.
    pub specular: Option<Specular>,
}

/// The specular half of a specular-glossiness material.
#[derive(Clone)]
pub(super) struct Specular {
    /// Linear colour, and glossiness.
    pub factor: [f32; 4],
    pub map: Option<Map>,
}

/// An image, and how a material reads it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Map {
    /// An index into the model's images.
    pub image: usize,
    /// One of the source's UV sets, of which there may be any number.
    pub uv_set: usize,
    pub transform: UvTransform,
    pub sampler: Sampler,
}

/// What materials need of the vertices that they are drawn on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demands {
    /// The source's UV sets that become sets 0 and 1, if not its first two.
    pub uv_sets: Option<[usize; 2]>,
    /// The cooked UV set that a normal map reads.
    pub tangent_set: Option<usize>,
    /// For each cooked UV set, the most that a texture transform magnifies it; 0 if nothing reads it.
    pub tiling: [f32; 2],
    /// Whether it is double-sided or has holes.
    pub is_cut_out: bool,
}

impl Demands {
    /// Adds the demands of another material that is drawn on the same vertices.
    pub fn add(&mut self, other: &Self) {
        self.uv_sets = self.uv_sets.or(other.uv_sets);
        self.tangent_set = self.tangent_set.or(other.tangent_set);
        self.tiling = [0, 1].map(|set| self.tiling[set].max(other.tiling[set]));
        self.is_cut_out |= other.is_cut_out;
    }
}

impl SourceMaterial {
    pub fn map(&self, slot: Slot) -> Option<&Map> {
        self.maps[slot as usize].as_ref()
    }

    /// What it needs of a mesh. If a rule replaces it, the mesh is made ready for any material, so that
    /// editing the replacement never cooks the mesh again.
    pub fn demands(&self, is_replaced: bool) -> Demands {
        let mut demands = Demands {
            is_cut_out: self.factors.double_sided
                || self.factors.alpha != Alpha::Opaque
                || self.opacity.is_some(),
            ..Demands::default()
        };
        if is_replaced {
            demands.tangent_set = Some(0);
            return demands;
        }
        demands.uv_sets = self.moved_uv_sets();
        demands.tangent_set = self.map(Slot::Normal).map(|map| self.cooked_uv_set(map));
        for map in self.all_maps() {
            let tiling = &mut demands.tiling[self.cooked_uv_set(map)];
            *tiling = map
                .transform
                .scale
                .into_iter()
                .map(f32::abs)
                .fold(*tiling, f32::max);
        }
        demands
    }

    fn all_maps(&self) -> impl Iterator<Item = &Map> {
        let specular = self.specular.iter().map(|specular| &specular.map);
        let separate = [&self.metallic, &self.roughness, &self.opacity];
        self.maps.iter().chain(separate).chain(specular).flatten()
    }

    /// The first two UV sets that it reads, if it reads any beyond the second.
    fn moved_uv_sets(&self) -> Option<[usize; 2]> {
        let sets = || self.all_maps().map(|map| map.uv_set);
        let first = sets().next()?;
        let second = sets().find(|&set| set != first);
        let sets_kept = [first, second.unwrap_or(usize::from(first == 0))];
        sets().any(|set| set > 1).then_some(sets_kept)
    }

    fn cooked_uv_set(&self, map: &Map) -> usize {
        usize::from(map.uv_set == self.moved_uv_sets().map_or(1, |sets| sets[1]))
    }
}

/// For each material, the `*.material.toml` that a rule puts in its place.
pub(super) fn replacements(
    cx: &Context<'_>,
    materials: &[SourceMaterial],
    rule: &BTreeMap<String, String>,
) -> Result<Vec<Option<String>>> {
    let is_named = |name: &String| materials.iter().any(|material| material.name == *name);
    // One table can serve a whole pack, so a name that this model lacks is a mistake only if it is
    // nearly the name of a material that the table leaves alone.
    for key in rule.keys().filter(|key| !is_named(key)) {
        let letters = |name: &str| {
            name.replace(|c: char| !c.is_alphanumeric(), "")
                .to_lowercase()
        };
        let digits = |name: &str| name.replace(|c: char| !c.is_ascii_digit(), "");
        let is_near = |name: &&String| {
            key != "*"
                && !rule.contains_key(*name)
                && digits(key) == digits(name)
                && strsim::normalized_damerau_levenshtein(&letters(key), &letters(name)) >= 0.75
        };
        if let Some(near) = materials
            .iter()
            .map(|material| &material.name)
            .find(is_near)
        {
            let message =
                format!("`model.materials` names {key:?}, which it lacks; did you mean {near:?}?");
            cx.warn("material-not-found", message);
        }
    }
    (materials.iter())
        .map(|material| rule.get(&material.name).or(rule.get("*")))
        .map(|file| file.map(|file| cx.resolve_from("", file)).transpose())
        .collect()
}

/// Emits `source` as the asset called `asset`, with its textures. `part` names textures made for it.
pub(super) fn emit(
    cx: &mut Context<'_>,
    pictures: &mut Pictures<'_>,
    source: &SourceMaterial,
    asset: &str,
    part: &str,
) -> Result<()> {
    let (material, textures) = cook(cx, pictures, source, part)?;
    write(cx, asset, &material, &textures, None)
}

/// The descriptor, and the names of its textures.
fn cook(
    cx: &mut Context<'_>,
    pictures: &mut Pictures<'_>,
    source: &SourceMaterial,
    part: &str,
) -> Result<(Material, Vec<String>)> {
    if let Some(kept) = source.moved_uv_sets()
        && source.all_maps().any(|map| !kept.contains(&map.uv_set))
    {
        let message = format!(
            "material {part:?} reads more than two UV sets; the further ones are replaced by set {}",
            kept[0]
        );
        cx.warn("too-many-uv-sets", message);
    }
    let mut cooking = Cooking {
        factors: source.factors.clone(),
        slots: Default::default(),
    };
    for (slot, map) in cooking.slots.iter_mut().zip(&source.maps) {
        *slot = pictures.find_map(cx, map)?;
    }
    cooking.convert_specular(cx, pictures, source)?;
    cooking.pack_metal_rough(cx, pictures, source)?;
    cooking.pack_opacity(cx, pictures, source)?;
    if source.normal_may_be_height
        && let Some((_, picture)) = &mut cooking.slots[Slot::Normal as usize]
        && let Some(image) = picture.content(cx)?
        && let Some(normals) = convert::run(cx, Recipe::NormalsIfGrey(image))?
    {
        *picture = Picture::Made(normals);
    }

    let (mut material, mut names) = (cooking.factors, Vec::new());
    for (slot, found) in Slot::ALL.into_iter().zip(cooking.slots) {
        let Some((map, picture)) = found else {
            continue;
        };
        let usage = usage(&material, slot).wrap(map.sampler.wrap);
        let name = picture.emit(cx, slot, usage, part)?;
        material.textures[slot as usize] =
            Some(reference(cx, &name, &map, source.cooked_uv_set(&map))?);
        names.push(name);
    }
    Ok((material, names))
}

/// Checks the descriptor as the runtime will, and emits it.
fn write(
    cx: &mut Context<'_>,
    asset: &str,
    material: &Material,
    textures: &[String],
    shader: Option<&str>,
) -> Result<()> {
    let blob = BlobWriter::new().finish(material)?;
    Material::from_blob(&Blob::parse(blob.clone())?)
        .map_err(|_| damaged("one of its numbers is NaN or infinite"))?;
    let output = cx.emit(asset, Material::KIND, blob);
    for texture in textures {
        output.needs_kind(texture, Texture::KIND);
    }
    if let Some(shader) = shader {
        output.needs_kind(shader, Shader::KIND);
    }
    Ok(())
}

fn reference(cx: &Context<'_>, texture: &str, map: &Map, uv_set: usize) -> Result<TextureRef> {
    let wrap = ruled_wraps(cx, texture, map.sampler.wrap)?;
    Ok(TextureRef {
        texture: AssetId::of(texture),
        uv_set: uv_set as u8,
        transform: map.transform,
        sampler: Sampler {
            wrap,
            ..map.sampler
        },
    })
}

fn usage(material: &Material, slot: Slot) -> TextureUse {
    let color = TextureUse::new(Role::Color);
    match (slot, material.alpha) {
        (Slot::BaseColor, Alpha::Blend) => color,
        (Slot::BaseColor, Alpha::Mask(cutoff)) => match cutoff / material.base_color[3] {
            cutoff if cutoff > 0.0 && cutoff < 1.0 => color.cutoff(cutoff),
            _ => color,
        },
        (Slot::BaseColor | Slot::Emissive, _) => color.coverage(false),
        (Slot::MetallicRoughness | Slot::Occlusion, _) => TextureUse::new(Role::Data),
        (Slot::Normal, _) => TextureUse::new(Role::Normal),
    }
}

/// A material on its way to five slots.
struct Cooking {
    factors: Material,
    slots: [Option<(Map, Picture)>; 5],
}

impl Cooking {
    fn convert_specular(
        &mut self,
        cx: &Context<'_>,
        pictures: &mut Pictures<'_>,
        source: &SourceMaterial,
    ) -> Result<()> {
        let Some(specular) = &source.specular else {
            return Ok(());
        };
        let factors = [self.factors.base_color, specular.factor];
        let Some((map, image)) = pictures.read_map(cx, &specular.map)? else {
            (self.factors.base_color, self.factors.metallic) = specular::metal_rough(factors);
            self.factors.roughness = 1.0 - specular.factor[3];
            return Ok(());
        };
        let diffuse = pictures.read_map(cx, &source.maps[Slot::BaseColor as usize])?;
        for slot in [Slot::BaseColor, Slot::MetallicRoughness] {
            let recipe = Recipe::FromSpecular {
                diffuse: diffuse.as_ref().map(|(_, image)| image.clone()),
                specular: image.clone(),
                factors,
                wants_color: slot == Slot::BaseColor,
            };
            let map = diffuse.as_ref().map_or(map, |(map, _)| *map);
            self.set(cx, slot, map, recipe)?;
        }
        self.factors.base_color = [1.0; 4];
        (self.factors.metallic, self.factors.roughness) = (1.0, 1.0);
        Ok(())
    }

    fn pack_metal_rough(
        &mut self,
        cx: &Context<'_>,
        pictures: &mut Pictures<'_>,
        source: &SourceMaterial,
    ) -> Result<()> {
        let (metal_map, metallic) = pictures.read_map(cx, &source.metallic)?.unzip();
        let (rough_map, roughness) = pictures.read_map(cx, &source.roughness)?.unzip();
        if source.metallic.is_some() && metallic.is_none() {
            // The factor was meant to scale a map that is mostly black.
            self.factors.metallic = 0.0;
        }
        let Some(map) = rough_map.or(metal_map) else {
            return Ok(());
        };
        let recipe = Recipe::MetalRough {
            metallic,
            roughness,
            is_gloss: source.roughness_is_gloss,
        };
        self.set(cx, Slot::MetallicRoughness, map, recipe)
    }

    fn pack_opacity(
        &mut self,
        cx: &Context<'_>,
        pictures: &mut Pictures<'_>,
        source: &SourceMaterial,
    ) -> Result<()> {
        let Some((map, opacity)) = pictures.read_map(cx, &source.opacity)? else {
            return Ok(());
        };
        let color = pictures.read_map(cx, &source.maps[Slot::BaseColor as usize])?;
        let is_own_alpha = color
            .as_ref()
            .is_some_and(|(_, color)| color.hash() == opacity.hash());
        if source.infer_alpha {
            // Exporters link a colour map to opacity whether or not it has any alpha.
            match opacity::transparency(cx, opacity.clone(), is_own_alpha)? {
                Transparency::None => return Ok(()),
                Transparency::Holes if self.factors.alpha == Alpha::Opaque => {
                    self.factors.alpha = Alpha::Mask(0.5);
                }
                _ => self.factors.alpha = Alpha::Blend,
            }
        }
        if is_own_alpha {
            return Ok(());
        }
        let (color_map, color) = color.unzip();
        let recipe = Recipe::WithOpacity { color, opacity };
        self.set(cx, Slot::BaseColor, color_map.unwrap_or(map), recipe)
    }

    fn set(&mut self, cx: &Context<'_>, slot: Slot, map: Map, recipe: Recipe) -> Result<()> {
        let made = convert::run(cx, recipe)?;
        self.slots[slot as usize] = made.map(|image| (map, Picture::Made(image)));
        Ok(())
    }
}
