//! Gathers the meshes, materials and textures that proxies are made from.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lodestone_engine::{Content, Context, Pending, Result};
use lodestone_formats::{AssetId, material::Material, texture::Texture};
use lodestone_proxy::{Paint, Part, SwatchJob};

use crate::{
    inputs::{Inputs, read_all},
    placed::{ModelFacts, Models},
};

/// The most bytes of meshes and swatches that are kept between jobs. Past it they are read again.
const MAX_KEPT_LEN: usize = 256 << 20;

pub(super) struct Appearances {
    inputs: Inputs,
    materials: HashMap<AssetId, Material>,
    swatches: HashMap<AssetId, Pending>,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    contents: HashMap<AssetId, Content>,
    len: usize,
}

impl Appearances {
    /// Gets ready for the models with these numbers.
    pub fn load(
        cx: &Context<'_>,
        models: &Models,
        mut inputs: Inputs,
        numbers: BTreeSet<u32>,
    ) -> Result<Self> {
        let parts = numbers.into_iter().flat_map(|number| &models.get(number).parts);
        let ids: BTreeSet<_> = parts.flat_map(|part| &part.materials).copied().collect();
        let materials =
            read_all(ids, |id| Ok((id, Material::from_blob(&inputs.read(cx, id)?.0)?)))?;

        let textures = materials.iter().flat_map(|(_, material)| {
            Paint::SLOTS.into_iter().filter_map(|slot| Some(material.texture(slot)?.texture))
        });
        let swatches = read_all(textures.collect::<BTreeSet<_>>(), |id| {
            let (_, texture) = inputs.read::<Texture>(cx, id)?;
            Ok((id, cx.spawn(inputs.name(id)?, SwatchJob(texture.content))))
        })?;
        let (materials, swatches) = (HashMap::from_iter(materials), HashMap::from_iter(swatches));
        Ok(Self { inputs, materials, swatches, kept: Kept::default() })
    }

    pub fn parts(
        &mut self,
        cx: &Context<'_>,
        model: &ModelFacts,
        tint: [f32; 4],
    ) -> Result<Vec<Part>> {
        let Self { inputs, materials, swatches, kept } = self;
        let parts = model.parts.iter().map(|part| {
            let mesh = kept.get(part.mesh, || Ok(inputs.asset(cx, part.mesh)?.content))?;
            let paints = part.materials.iter().map(|material| {
                Paint::new(&materials[material], |id| kept.get(id, || swatches[&id].wait()))
                    .map(|paint| paint.tinted(tint))
            });
            Ok(Part {
                mesh,
                paints: paints.collect::<Result<_>>()?,
                placements: part.placements.clone(),
            })
        });
        parts.collect()
    }
}

impl Kept {
    fn get(&mut self, id: AssetId, read: impl FnOnce() -> Result<Content>) -> Result<Content> {
        if let Some(content) = self.contents.get(&id) {
            return Ok(content.clone());
        }
        // Jobs come in the order of their places, so what was used long ago may never be used again.
        if self.len > MAX_KEPT_LEN {
            *self = Self::default();
        }
        let content = read()?;
        self.len += content.len();
        self.contents.insert(id, content.clone());
        Ok(content)
    }
}
