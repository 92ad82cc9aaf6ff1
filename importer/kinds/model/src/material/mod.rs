//! Materials: whatever the source says becomes metal-rough factors and five textures.
//!
//! A reader gives [`SourceMaterial`]s. [`ModelMaterials::prepare`] applies the rules to them and decides
//! what their format leaves unsaid, from the maps and from the meshes. Then each is cooked.

mod alpha;
mod convert;
mod file;
mod images;
mod layers;
mod on_meshes;
mod rule;
mod search;
mod search_index;
mod shader;
mod slots;
mod specular;

use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Blob, BlobWriter, Descriptor,
    material::{Layers, Material},
    shader::Shader,
    texture::Texture,
};

pub(super) use self::file::MaterialImporter;
use self::{images::ImageResolver, layers::CookedLayers};
use crate::{
    rules::{MeshRule, ModelRule},
    source::{
        SourceModel,
        errors::{damaged, describe},
        material::{MaterialDemands, SourceMaterial},
        names::part_names,
    },
};

/// What is known of a model's materials once rules have been applied.
pub(super) struct ModelMaterials {
    resolver: ImageResolver,
    /// For each material, the `*.material.toml` that a rule puts in its place.
    replacements: Vec<Option<String>>,
    /// For each material, the last component of its asset's name.
    names: Vec<String>,
}

impl ModelMaterials {
    /// Applies the rules to the model's materials, infers what is left open,
    /// and fits its vertex colours and UV sets to them.
    pub fn prepare(
        cx: &Context<'_>,
        model: &mut SourceModel,
        model_rule: &ModelRule,
        mesh_rule: &MeshRule,
    ) -> Result<Self> {
        let replacements = rule::apply(cx, model, &model_rule.materials)?;
        let mut resolver = ImageResolver::new(std::mem::take(&mut model.images), &model.materials);
        on_meshes::interpret_colors(cx, model, &replacements, mesh_rule);
        on_meshes::supply_uv_sets(cx, model, &replacements);

        // The images of a material that is not cooked are never looked for.
        let (used, surfaces) = (used(model), on_meshes::surfaces(model));
        let cooked = model
            .materials
            .iter_mut()
            .zip(surfaces)
            .enumerate()
            .filter(|(index, _)| used[*index] && replacements[*index].is_none());
        alpha::infer(cx, &mut resolver, cooked.map(|(_, pair)| pair))?;
        let names = part_names(model.materials.iter().map(|one| one.name.as_str()));
        Ok(Self { resolver, replacements, names })
    }

    /// What each material needs of the meshes that it is drawn on.
    pub fn demands(&self, model: &SourceModel) -> Vec<MaterialDemands> {
        model
            .materials
            .iter()
            .zip(&self.replacements)
            .map(|(material, replacement)| material.demands(replacement.is_some()))
            .collect()
    }

    /// Whether a rule puts a material file, which may have any shader, in the place of this one.
    pub fn is_replaced(&self, index: usize) -> bool {
        self.replacements[index].is_some()
    }

    /// Emits the model's material at `index`, unless a rule replaces it. Returns the asset's name.
    pub fn emit(
        &mut self,
        cx: &mut Context<'_>,
        model: &SourceModel,
        index: usize,
    ) -> Result<String> {
        if let Some(file) = &self.replacements[index] {
            return Ok(file.clone());
        }
        let (source, part) = (&model.materials[index], &self.names[index]);
        let asset = cx.part(&format!("material/{part}"));
        warn_of_losses(cx, source);
        slots::cook(cx, &mut self.resolver, source, part)
            .and_then(|(material, textures)| {
                let layers = layers::cook(cx, &mut self.resolver, source, part)?;
                write(cx, &asset, &material, &layers, &textures, None)
            })
            .map_err(|error| error.within(&describe("material", index, &source.name)))?;
        Ok(asset)
    }
}

/// For each material, whether it is cooked. A file that shows nothing is a library of materials.
pub(super) fn used(model: &SourceModel) -> Vec<bool> {
    let mut used = vec![model.shown().next().is_none(); model.materials.len()];
    for &material in model.shown().flat_map(|(_, shown)| &shown.materials) {
        used[material as usize] = true;
    }
    used
}

fn warn_of_losses(cx: &Context<'_>, source: &SourceMaterial) {
    let name = &source.name;
    if !source.lost.is_empty() {
        let message = format!(
            "material {name:?} is cooked without these, which are not supported: {}; bake what \
             matters into its other maps, or allow this warning",
            source.lost.join(", ")
        );
        cx.warn("material-feature-ignored", message);
    }
    if source.opacity_is_doubtful && !source.alpha_is_chosen {
        let message = format!(
            "material {name:?} has an opacity of 0, which some exporters write for opaque, so it is \
             drawn opaque; correct the file, or set its `color` or `alpha` in `model.materials`"
        );
        cx.warn("opacity-ambiguous", message);
    }
}

/// Checks the descriptor as the runtime will, and emits it.
fn write(
    cx: &mut Context<'_>,
    asset: &str,
    material: &Material,
    layers: &CookedLayers,
    textures: &[String],
    shader: Option<&str>,
) -> Result<()> {
    let mut writer = BlobWriter::new();
    if layers.section != Layers::default() {
        writer.add_section(&layers.section)?;
    }
    let blob = writer.finish(material)?;
    let parsed = Blob::parse(blob.clone())?;
    Material::from_blob(&parsed)
        .and_then(|_| Layers::from_blob(&parsed))
        .map_err(|_| damaged("one of its numbers is NaN or infinite"))?;
    let output = cx.emit(asset, Material::KIND, blob);
    for texture in textures {
        output.needs_kind(texture, Texture::KIND);
    }
    for texture in layers.textures.iter().filter(|texture| !textures.contains(texture)) {
        output.streams(texture);
    }
    if let Some(shader) = shader {
        output.needs_kind(shader, Shader::KIND);
    }
    Ok(())
}
