//! Reads cooked materials as the solver takes them.

use std::{
    collections::{BTreeSet, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;
use glam::{Affine2, Vec2, Vec4};
use lodestone_engine::{Context, Result, names};
use lodestone_formats::{
    AssetId,
    material::{Alpha, LayerMap, Layers, Material, Slot, TextureRef},
};
use lodestone_light::mesh::{self, Opacity, Texture, TextureMap};
use lodestone_proxy::SwatchJob;

use super::groups::Groups;
use crate::scene::{Assets, PlacedMesh, StaticScene};

/// A surface that lets through at least this share of the light is glass. Any other is opaque.
const LEAST_TRANSMISSION: f32 = 0.25;

/// A dielectric also mirrors a few percent of the light. That raises its albedo by up to this factor, which keeps
/// its hue, and keeps black black.
const MOST_GLOSS: f32 = 1.15;

/// With more albedo than this, light is still strong after the usual number of bounces.
const PALE_ALBEDO: f32 = 0.6;

/// A surface that is smoother than this shows a sharp picture of its surroundings.
const MIRROR_ROUGHNESS: f32 = 0.3;

/// A mesh's materials, and the bits of its tint.
type Finish = (Vec<AssetId>, [u32; 4]);

/// The materials of a scene's static meshes.
pub(super) struct Materials {
    plain: HashMap<AssetId, mesh::Material>,
    pale: BTreeSet<AssetId>,
    lists: HashMap<Finish, Arc<[mesh::Material]>>,
    /// Whether anything in the scene, static or not, can be a mirror.
    pub has_mirrors: bool,
}

/// A texture at a size that suits a bake.
struct Swatch {
    texture: Arc<Texture>,
    mean: Vec4,
}

impl Materials {
    pub fn load(
        cx: &Context<'_>,
        assets: &mut dyn Assets,
        scene: &StaticScene,
        groups: &mut Groups,
    ) -> Result<Self> {
        let parts = scene.meshes.iter().flat_map(|mesh| &*mesh.materials);
        let named: BTreeSet<_> = parts.map(|part| (part.name.as_str(), part.asset)).collect();
        let (mut cooked, mut jobs) = (Vec::new(), HashMap::default());
        for (name, id) in named {
            let (asset_name, asset) = assets.fetch(cx, id)?;
            let blob = asset.blob()?;
            let (material, layers) = (Material::from_blob(&blob)?, Layers::from_blob(&blob)?);
            let maps = [Slot::BaseColor, Slot::Emissive].map(|slot| material.texture(slot));
            for map in maps.into_iter().chain([layers.map(LayerMap::Transmission)]).flatten() {
                if let Entry::Vacant(job) = jobs.entry(map.texture) {
                    let (name, texture) = assets.fetch(cx, map.texture)?;
                    job.insert(cx.spawn(&name, SwatchJob(texture.content)));
                }
            }
            let name = if name.is_empty() { names::file_name(&asset_name) } else { name };
            cooked.push((id, name.to_owned(), material, layers));
        }
        let swatches = jobs.into_iter().map(|(id, job)| Ok((id, Swatch::new(&job.wait()?))));
        let swatches = swatches.collect::<Result<HashMap<_, _>>>()?;

        let (mut plain, mut pale, mut has_mirrors) = (HashMap::default(), BTreeSet::new(), false);
        for (id, name, material, layers) in cooked {
            let mut converted = convert(&material, &layers, &swatches);
            if converted.emit != [0.0; 3] {
                converted.group = plain.get(&id).map_or_else(
                    || groups.of_material(&name, id),
                    |known: &mesh::Material| known.group,
                );
            }
            has_mirrors |= can_mirror(&material);
            pale.extend((albedo(&material, &swatches) > PALE_ALBEDO).then_some(id));
            plain.insert(id, converted);
        }
        for &id in &scene.moving_materials {
            has_mirrors |= can_mirror(&Material::from_blob(&assets.fetch(cx, id)?.1.blob()?)?);
        }
        Ok(Self { plain, pale, lists: HashMap::default(), has_mirrors })
    }

    /// Whether any material of a mesh reflects most of the light.
    pub fn is_pale(&self, mesh: &PlacedMesh) -> bool {
        mesh.materials.iter().any(|part| self.pale.contains(&part.asset))
    }

    /// One for each submesh of a mesh, tinted.
    pub fn of(&mut self, mesh: &PlacedMesh) -> Arc<[mesh::Material]> {
        let ids = mesh.materials.iter().map(|part| part.asset).collect();
        let list = self.lists.entry((ids, mesh.tint.map(f32::to_bits))).or_insert_with(|| {
            let tinted = mesh.materials.iter().map(|part| {
                let plain = self.plain[&part.asset].clone();
                mesh::Material {
                    color: (Vec4::from(plain.color) * Vec4::from(mesh.tint)).into(),
                    ..plain
                }
            });
            tinted.collect()
        });
        Arc::clone(list)
    }
}

impl Swatch {
    fn new(result: &[u8]) -> Self {
        let (size, texels) = SwatchJob::texels(result);
        let mut sum = Vec4::ZERO;
        let texture = Texture::new(size, texels.inspect(|&texel| sum += Vec4::from(texel)));
        Self { texture: texture.into(), mean: sum / (size[0] * size[1]) as f32 }
    }
}

/// Every surface is matte to the solver. Metal so passes on as much light as it mirrors, and of its colour.
fn convert(
    material: &Material,
    layers: &Layers,
    swatches: &HashMap<AssetId, Swatch>,
) -> mesh::Material {
    let map = |slot| material.texture(slot).map(|map| place(map, &swatches[&map.texture]));
    let mut converted = mesh::Material::matte([1.0; 3]);
    (converted.color, converted.color_map) = (material.base_color, map(Slot::BaseColor));
    converted.is_double_sided = material.double_sided;
    if !material.unlit {
        (converted.emit, converted.emit_map) =
            (material.emissive.map(|value| value.max(0.0)), map(Slot::Emissive));
    }

    let mapped =
        layers.map(LayerMap::Transmission).map_or(1.0, |map| swatches[&map.texture].mean.x);
    let metal =
        if material.texture(Slot::MetallicRoughness).is_some() { 0.0 } else { material.metallic };
    let transmission = layers.transmission * mapped * (1.0 - metal);
    converted.opacity = match material.alpha {
        _ if transmission >= LEAST_TRANSMISSION => {
            converted.color[..3].iter_mut().for_each(|channel| *channel *= transmission);
            Opacity::Glass
        }
        Alpha::Mask(cutoff) => Opacity::Cutout(cutoff),
        Alpha::Blend => Opacity::Blend,
        _ => Opacity::Opaque,
    };
    if matches!(converted.opacity, Opacity::Opaque | Opacity::Cutout(_)) {
        let albedo = albedo(material, swatches).clamp(0.01, 1.0);
        let gloss = (0.05 - 0.025 * material.roughness.clamp(0.0, 1.0)) * (1.0 - metal);
        let lift = (1.0 + gloss * (1.0 - albedo) / albedo).min(MOST_GLOSS);
        converted.color[..3].iter_mut().for_each(|channel| *channel *= lift);
    }
    converted
}

/// The mean of the brightest channel.
fn albedo(material: &Material, swatches: &HashMap<AssetId, Swatch>) -> f32 {
    let map = material.texture(Slot::BaseColor);
    let mean = map.map_or(Vec4::ONE, |map| swatches[&map.texture].mean);
    (mean * Vec4::from(material.base_color)).truncate().max_element()
}

fn place(map: &TextureRef, swatch: &Swatch) -> TextureMap {
    // `UvTransform::rows` takes the system's sine, whose last bit varies.
    let (sin, cos) = libm::sincosf(map.transform.rotation);
    let [u, v] = map.transform.scale;
    TextureMap {
        texture: Arc::clone(&swatch.texture),
        uv_set: map.uv_set.into(),
        transform: Affine2::from_cols(
            Vec2::new(cos, -sin) * u,
            Vec2::new(sin, cos) * v,
            map.transform.offset.into(),
        ),
        wrap: map.sampler.wrap,
    }
}

fn can_mirror(material: &Material) -> bool {
    let is_mapped_metal =
        material.metallic > 0.5 && material.texture(Slot::MetallicRoughness).is_some();
    material.roughness < MIRROR_ROUGHNESS || is_mapped_metal
}
