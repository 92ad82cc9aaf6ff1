//! `*.material.toml`: a material that is a source file of its own.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use lodestone_engine::{Context, Error, Importer, Located, Result, text};
use lodestone_formats::{
    AssetId,
    material::{Alpha, CustomShader, Filter, Material, Sampler, Slot, UvTransform},
    texture::Role,
};
use lodestone_texture as texture;
use lodestone_texture::{RoleSetting, TextureUse, WrapSetting};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, value::MapAccessDeserializer},
};
use toml::Spanned;

use super::{
    ImageData, Map, Pictures, SourceImage, SourceMaterial, alpha, on_meshes::Surface, slots,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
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
    textures: Textures,
    shader: Option<ShaderTable>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum AlphaKey {
    Opaque,
    Mask,
    Blend,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Textures {
    color: Option<Entry>,
    metallic_roughness: Option<Entry>,
    normal: Option<Entry>,
    occlusion: Option<Entry>,
    emissive: Option<Entry>,
    metallic: Option<Entry>,
    roughness: Option<Entry>,
    glossiness: Option<Entry>,
    opacity: Option<Entry>,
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
    pub textures: BTreeMap<String, Entry>,
}

type Entry = Spanned<PathOrTable>;

#[derive(Deserialize)]
#[serde(from = "PathOr<TextureTable>")]
pub(super) struct PathOrTable(TextureTable);

impl From<PathOr<TextureTable>> for PathOrTable {
    fn from(entry: PathOr<TextureTable>) -> Self {
        Self(match entry {
            PathOr::Path(file) => TextureTable {
                file,
                ..TextureTable::default()
            },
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

/// A value that is either a string or a table.
#[derive(Debug)]
pub(crate) enum PathOr<T> {
    Path(String),
    Table(T),
}

// An untagged enum would hide which key of the table is wrong.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for PathOr<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = PathOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a path, or a table")
            }

            fn visit_str<E: de::Error>(self, path: &str) -> Result<PathOr<T>, E> {
                Ok(PathOr::Path(path.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PathOr<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(PathOr::Table)
            }
        }
        from.deserialize_any(Visitor(PhantomData))
    }
}

/// What a model needs to know of a material file that replaces one of its materials.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub has_color_map: bool,
    pub has_shader: bool,
}

/// A file that is missing or wrong has neither; its own import reports it.
pub(super) fn outline(cx: &Context<'_>, name: &str) -> Outline {
    let text = cx
        .read(name)
        .and_then(|bytes| text::decode(&bytes).map(String::from));
    let file: File = (text.and_then(|text| text::parse_toml(&text))).unwrap_or_default();
    Outline {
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
        4
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".material.toml"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let file: File = cx.toml()?;
        let mut images = Vec::new();
        let mut source = source_material(cx, &file, &mut images)?;
        let mut pictures = Pictures::new(images, std::slice::from_ref(&source));
        let alone = std::iter::once((&mut source, Surface::default()));
        alpha::settle(cx, &mut pictures, alone)?;
        let (mut material, mut textures) = slots::cook(cx, &mut pictures, &source, "maps")?;
        let mut shader_name = None;
        if let Some(table) = &file.shader {
            let name = (cx.resolve(table.file.get_ref()))
                .and_then(|name| existing(cx, name))
                .map_err(|error| cx.error_at(table.file.span(), error))?;
            material.shader = Some(custom_shader(cx, table, &name, &mut textures)?);
            super::shader_inputs::check(cx, table, &name)?;
            shader_name = Some(name);
        }
        let name = cx.name().to_owned();
        super::write(cx, &name, &material, &textures, shader_name.as_deref())
    }
}

fn source_material(
    cx: &Context<'_>,
    file: &File,
    images: &mut Vec<SourceImage>,
) -> Result<SourceMaterial> {
    let textures = &file.textures;
    let separate = [
        &textures.metallic,
        &textures.roughness,
        &textures.glossiness,
    ];
    if let Some(entry) = textures
        .roughness
        .as_ref()
        .and(textures.glossiness.as_ref())
    {
        return Err(invalid(
            cx,
            entry,
            "give `roughness` or `glossiness`, not both",
        ));
    }
    if let Some(entry) = textures
        .metallic_roughness
        .as_ref()
        .and(separate.into_iter().flatten().next())
    {
        return Err(invalid(
            cx,
            entry,
            "give this map or `metallic_roughness`, not both",
        ));
    }
    let factors = factors(cx, file)?;
    let mut map = |entry: &Option<Entry>| -> Result<Option<Map>> {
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
        images.push(SourceImage {
            name: String::new(),
            data: ImageData::Source(name),
        });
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

pub(super) const COLOR: &str = "linear [r, g, b] or [r, g, b, a], each from 0 to 1";
pub(super) const LIGHT: &str = "linear [r, g, b], none negative";

pub(super) fn is_color(values: &[f32]) -> bool {
    (3..=4).contains(&values.len()) && values.iter().all(|value| (0.0..=1.0).contains(value))
}

pub(super) fn is_light(values: &[f32; 3]) -> bool {
    values.iter().all(|value| (0.0..1e9).contains(value))
}

/// A factor that is absent leaves its texture as it is.
fn factors(cx: &Context<'_>, file: &File) -> Result<Material> {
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
            return Err(invalid(
                cx,
                cutoff,
                "`alpha_cutoff` needs `alpha = \"mask\"`",
            ));
        }
        (Some(AlphaKey::Blend), _) => Alpha::Blend,
        (None, _) if material.base_color[3] < 1.0 => Alpha::Blend,
        (Some(AlphaKey::Opaque) | None, _) => Alpha::Opaque,
    };
    Ok(material)
}

/// The source file that `entry` names, and how it is read.
fn read_entry(cx: &Context<'_>, entry: &Entry, image: usize) -> Result<(String, Map)> {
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

fn custom_shader(
    cx: &mut Context<'_>,
    table: &ShaderTable,
    name: &str,
    textures: &mut Vec<String>,
) -> Result<CustomShader> {
    let mut shader = CustomShader::new(AssetId::of(name));
    for (key, value) in &table.defines {
        let literal = match value.get_ref() {
            toml::Value::Boolean(value) => value.to_string(),
            toml::Value::Integer(value) => value.to_string(),
            toml::Value::Float(value) if value.is_finite() => format!("{value:?}"),
            _ => return Err(invalid(cx, value, "a define is true, false or a number")),
        };
        shader.defines.push((identifier(cx, key, value)?, literal));
    }
    for (key, value) in &table.parameters {
        let numbers = match value.get_ref() {
            toml::Value::Array(_) => value.get_ref().clone().try_into::<Vec<f32>>(),
            single => single.clone().try_into::<f32>().map(|number| vec![number]),
        };
        let numbers = (numbers.ok())
            .filter(|numbers| {
                (1..=4).contains(&numbers.len()) && numbers.iter().all(|number| number.is_finite())
            })
            .ok_or_else(|| {
                invalid(
                    cx,
                    value,
                    "a parameter is a number, or a list of up to four",
                )
            })?;
        shader
            .parameters
            .push((identifier(cx, key, value)?, numbers));
    }
    for (key, entry) in &table.textures {
        let (file, map) = read_entry(cx, entry, 0)?;
        let role = entry.get_ref().0.role.map_or(Role::Color, |role| role.0);
        let usage = TextureUse::new(role).wrap(map.sampler.wrap);
        let usage = usage.nearest(map.sampler.magnify == Filter::Nearest);
        let texture = texture::from_file(cx, &file, usage)?;
        shader.textures.push((
            identifier(cx, key, entry)?,
            slots::reference(cx, &texture, &map, map.uv_set)?,
        ));
        textures.push(texture);
    }
    Ok(shader)
}

/// `key`, if it can stand in a shader's source.
fn identifier<T>(cx: &Context<'_>, key: &str, at: &Spanned<T>) -> Result<String> {
    let starts_well = key.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(key.into());
    }
    let message =
        format!("{key:?} is not a WGSL name: use letters, digits and `_`, a letter first");
    Err(invalid(cx, at, &message))
}

pub(super) fn invalid<T>(cx: &Context<'_>, at: &Spanned<T>, message: &str) -> Error {
    cx.error_at(at.span(), Error::new("material-invalid", message))
}
