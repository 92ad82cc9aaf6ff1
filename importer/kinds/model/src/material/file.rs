//! `*.material.toml`: a material that is a source file of its own.

use std::collections::BTreeMap;

use lodestone_engine::{Context, Error, Importer, Located, Result, text};
use lodestone_formats::material::{Alpha, Filter, Material, Sampler, Slot, UvTransform};
use lodestone_texture::{Role, RoleSetting, WrapSetting};
use serde::Deserialize;
use toml::Spanned;

use super::{
    alpha, images::ImageResolver, layers::CookedLayers, on_meshes::SurfaceTraits, shader, slots,
};
use crate::{
    rules::materials::{AlphaKey, COLOR, LIGHT, PathOr, is_color, is_light},
    source::material::{ImageData, Map, SourceImage, SourceMaterial},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MaterialFile {
    color: Option<Spanned<Vec<f32>>>,
    metallic: Option<Spanned<f32>>,
    roughness: Option<Spanned<f32>>,
    emissive: Option<Spanned<Vec<f32>>>,
    normal_scale: Option<f32>,
    occlusion_strength: Option<Spanned<f32>>,
    alpha: Option<AlphaKey>,
    alpha_cutoff: Option<Spanned<f32>>,
    double_sided: bool,
    unlit: bool,
    textures: TextureKeys,
    shader: Option<ShaderTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TextureKeys {
    color: Option<TextureEntry>,
    metallic_roughness: Option<TextureEntry>,
    normal: Option<TextureEntry>,
    occlusion: Option<TextureEntry>,
    emissive: Option<TextureEntry>,
    metallic: Option<TextureEntry>,
    roughness: Option<TextureEntry>,
    glossiness: Option<TextureEntry>,
    opacity: Option<TextureEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShaderTable {
    pub file: Spanned<String>,
    #[serde(default)]
    pub defines: BTreeMap<String, Spanned<toml::Value>>,
    #[serde(default)]
    pub parameters: BTreeMap<String, Spanned<toml::Value>>,
    #[serde(default)]
    pub textures: BTreeMap<String, TextureEntry>,
}

pub(super) type TextureEntry = Spanned<PathOrTable>;

#[derive(Deserialize)]
#[serde(from = "PathOr<TextureTable>")]
pub(super) struct PathOrTable(TextureTable);

impl PathOrTable {
    /// What a shader's texture is used as.
    pub fn role(&self) -> Role {
        self.0.role.map_or(Role::Color, |role| role.0)
    }
}

impl From<PathOr<TextureTable>> for PathOrTable {
    fn from(entry: PathOr<TextureTable>) -> Self {
        Self(match entry {
            PathOr::Path(file) => TextureTable { file, ..TextureTable::default() },
            PathOr::Table(table) => table,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TextureTable {
    file: String,
    #[serde(default)]
    uv_set: usize,
    #[serde(default)]
    offset: [f32; 2],
    /// In degrees.
    #[serde(default)]
    rotation: f32,
    scale: Option<[f32; 2]>,
    wrap: Option<WrapSetting>,
    filter: Option<FilterKey>,
    role: Option<RoleSetting>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FilterKey {
    Linear,
    Nearest,
}

/// What a model needs to know of a material file that replaces one of its materials.
#[derive(Clone, Copy)]
pub(super) struct MaterialSummary {
    pub has_color_map: bool,
    pub has_shader: bool,
}

/// A file that is missing or wrong has neither; its own import reports it.
pub(super) fn summary(cx: &Context<'_>, name: &str) -> MaterialSummary {
    let text = cx.read_text(name).and_then(|bytes| text::decode(&bytes).map(String::from));
    let file: MaterialFile = text.and_then(|text| text::parse_toml(&text)).unwrap_or_default();
    MaterialSummary {
        has_color_map: file.textures.color.is_some(),
        has_shader: file.shader.is_some(),
    }
}

pub(crate) struct MaterialImporter;

impl Importer for MaterialImporter {
    fn name(&self) -> &'static str {
        "material"
    }

    fn version(&self) -> u32 {
        5
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".material.toml"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let file: MaterialFile = cx.toml()?;
        let mut images = Vec::new();
        let mut source = source_material(cx, &file, &mut images)?;
        let mut resolver = ImageResolver::new(images, std::slice::from_ref(&source));
        let alone = std::iter::once((&mut source, SurfaceTraits::default()));
        alpha::infer(cx, &mut resolver, alone)?;
        let (mut material, mut textures) = slots::cook(cx, &mut resolver, &source, "maps")?;
        let mut shader_name = None;
        if let Some(table) = &file.shader {
            let name = cx
                .resolve(table.file.get_ref())
                .and_then(|name| existing(cx, name))
                .map_err(|error| cx.error_at(table.file.span(), error))?;
            material.shader = Some(shader::cook(cx, table, &name, &mut textures)?);
            shader_name = Some(name);
        }
        let name = cx.name().to_owned();
        super::write(
            cx,
            &name,
            &material,
            &CookedLayers::default(),
            &textures,
            shader_name.as_deref(),
        )
    }
}

fn source_material(
    cx: &Context<'_>,
    file: &MaterialFile,
    images: &mut Vec<SourceImage>,
) -> Result<SourceMaterial> {
    let textures = &file.textures;
    let separate = [&textures.metallic, &textures.roughness, &textures.glossiness];
    if let Some(entry) = textures.roughness.as_ref().and(textures.glossiness.as_ref()) {
        return Err(invalid(cx, entry, "give `roughness` or `glossiness`, not both"));
    }
    if let Some(entry) =
        textures.metallic_roughness.as_ref().and(separate.into_iter().flatten().next())
    {
        return Err(invalid(cx, entry, "give this map or `metallic_roughness`, not both"));
    }
    let factors = factors(cx, file)?;
    let mut map = |entry: &Option<TextureEntry>| -> Result<Option<Map>> {
        let Some(entry) = entry else {
            return Ok(None);
        };
        if entry.get_ref().0.role.is_some() {
            return Err(invalid(
                cx,
                entry,
                "`role` is for a shader's textures; this one's key gives its role",
            ));
        }
        let (name, map) = read_entry(cx, entry, images.len())?;
        images.push(SourceImage { name: String::new(), data: ImageData::Source(name) });
        Ok(Some(map))
    };
    let mut source = SourceMaterial {
        factors,
        metallic: map(&textures.metallic)?,
        roughness: map(&textures.roughness)?.or(map(&textures.glossiness)?),
        roughness_is_gloss: textures.glossiness.is_some(),
        opacity: map(&textures.opacity)?,
        alpha_is_chosen: file.alpha.is_some() || file.alpha_cutoff.is_some(),
        ..SourceMaterial::default()
    };
    for (slot, entry) in [
        (Slot::BaseColor, &textures.color),
        (Slot::MetallicRoughness, &textures.metallic_roughness),
        (Slot::Normal, &textures.normal),
        (Slot::Occlusion, &textures.occlusion),
        (Slot::Emissive, &textures.emissive),
    ] {
        source.maps[slot as usize] = map(entry)?;
    }
    Ok(source)
}

/// A factor that is absent leaves its texture as it is.
fn factors(cx: &Context<'_>, file: &MaterialFile) -> Result<Material> {
    let textures = &file.textures;
    let share = |value: &Option<Spanned<f32>>, default: f32| match value {
        Some(value) if (0.0..=1.0).contains(value.get_ref()) => Ok(*value.get_ref()),
        Some(value) => Err(invalid(cx, value, "expected a number from 0 to 1")),
        None => Ok(default),
    };
    let has_metal = textures.metallic.is_some() || textures.metallic_roughness.is_some();
    let cutoff = share(&file.alpha_cutoff, 0.5)?;
    let mut material = Material::default();
    material.metallic = share(&file.metallic, f32::from(has_metal))?;
    material.roughness = share(&file.roughness, 1.0)?;
    material.occlusion_strength = share(&file.occlusion_strength, 1.0)?;
    material.emissive = [f32::from(textures.emissive.is_some()); 3];
    material.normal_scale = file.normal_scale.unwrap_or(1.0);
    material.double_sided = file.double_sided;
    material.unlit = file.unlit;
    if let Some(color) = &file.color {
        let values = color.get_ref();
        if !is_color(values) {
            return Err(invalid(cx, color, &format!("expected {COLOR}")));
        }
        material.base_color[..values.len()].copy_from_slice(values);
    }
    if let Some(emissive) = &file.emissive {
        let values = <[f32; 3]>::try_from(emissive.get_ref().as_slice()).ok();
        material.emissive = values
            .filter(is_light)
            .ok_or_else(|| invalid(cx, emissive, &format!("expected {LIGHT}")))?;
    }
    material.alpha = match (file.alpha, &file.alpha_cutoff) {
        (Some(AlphaKey::Mask), _) | (None, Some(_)) => Alpha::Mask(cutoff),
        (Some(_), Some(cutoff)) => {
            return Err(invalid(cx, cutoff, "`alpha_cutoff` needs `alpha = \"mask\"`"));
        }
        (Some(AlphaKey::Blend), _) => Alpha::Blend,
        (None, _) if material.base_color[3] < 1.0 => Alpha::Blend,
        (Some(AlphaKey::Opaque) | None, _) => Alpha::Opaque,
    };
    Ok(material)
}

/// The source file that `entry` names, and how it is read.
pub(super) fn read_entry(
    cx: &Context<'_>,
    entry: &TextureEntry,
    image: usize,
) -> Result<(String, Map)> {
    let table = &entry.get_ref().0;
    if table.uv_set > 1 {
        return Err(invalid(cx, entry, "`uv_set` is 0 or 1"));
    }
    let name = cx.resolve(&table.file).and_then(|name| existing(cx, name));
    let name = name.map_err(|error| cx.error_at(entry.span(), error))?;
    let mut sampler = Sampler::default();
    if let Some(WrapSetting(wrap)) = table.wrap {
        sampler.wrap = [wrap; 2];
    }
    if let Some(FilterKey::Nearest) = table.filter {
        (sampler.magnify, sampler.minify) = (Filter::Nearest, Filter::Nearest);
    }
    let map = Map {
        image,
        uv_set: table.uv_set,
        transform: UvTransform {
            offset: table.offset,
            rotation: table.rotation.to_radians(),
            scale: table.scale.unwrap_or([1.0; 2]),
        },
        sampler,
        levels: None,
    };
    Ok((name, map))
}

/// `name`, if there is such a source.
pub(super) fn existing(cx: &Context<'_>, name: String) -> Result<String> {
    // Reading a file that exists would import this material again whenever that file changed.
    if !matches!(cx.locate(&name), Located::Found) {
        cx.read(&name)?;
    }
    Ok(name)
}

pub(super) fn invalid<T>(cx: &Context<'_>, at: &Spanned<T>, message: &str) -> Error {
    cx.error_at(at.span(), Error::new("material-invalid", message))
}
