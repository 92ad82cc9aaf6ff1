//! A scene's lightmaps and baked lamps, as custom data of its nodes.
//!
//! No extension fits. `MOZ_lightmap` belongs to a material, so each placement would need a material and a
//! mesh of its own, and its pictures have eight bits.

use glam::{Affine3A, Mat4, Vec2};
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    AssetId, Kind, Trs,
    bake::{Bake, Lightmap, Page, Rectangle},
    model::Model,
};
use serde_json::{Value, json};

use crate::{
    document::{
        Document, Node,
        json::{add_extra, number, numbers},
    },
    model::{MeshSwap, Prefab, matrix, world_matrices},
};

/// The metres by which rounding may have moved a lamp from where it was baked.
const LAMP_SLACK: f32 = 0.01;

/// The bake of one scene.
pub(crate) struct BakedLight {
    /// Each part, with the place of each of its pages in the file's list. A black page has none.
    parts: Vec<(Bake, Vec<Option<usize>>)>,
}

/// What a bake has for one object's copy of a model.
#[derive(Default)]
pub(crate) struct ModelLight {
    pub swaps: Vec<MeshSwap>,
    /// For each of those, the custom data that says where its light is.
    lightmaps: Vec<Value>,
    /// The nodes whose lights were baked.
    lamps: Vec<usize>,
}

impl BakedLight {
    /// Reads the bake of a scene, and adds its pages to `pages`. `None` if it has none, or if its pages have
    /// no files, as in an export.
    pub fn read(
        cx: &FileContext<'_>,
        scene: AssetId,
        pages: &mut Vec<Value>,
    ) -> Result<Option<Self>> {
        let mut parts = Vec::new();
        for id in cx.dependencies(scene, Kind::BAKE)? {
            let bake = Bake::from_blob(&cx.blob(id)?)?;
            let mut places = Vec::new();
            for page in &bake.pages {
                // On a platform with files, the cook sums the groups into one layer.
                let Some((texture, layer)) = page.light.zip(page.layers.first()) else {
                    places.push(None);
                    continue;
                };
                let Some(uri) = cx.uri(texture) else { return Ok(None) };
                places.push(Some(pages.len()));
                pages.push(json!({"uri": uri, "intensity": number(layer.scale)}));
            }
            parts.push((bake, places));
        }
        Ok((!parts.is_empty()).then_some(Self { parts }))
    }

    /// Whether the light of a lamp at this place in the scene is in the lightmaps.
    pub fn has_lamp(&self, place: Mat4) -> bool {
        let mut lamps = self.parts.iter().flat_map(|(bake, _)| &bake.lamps);
        lamps.any(|lamp| place.w_axis.truncate().distance(lamp.position.into()) < LAMP_SLACK)
    }

    /// The light of a model that stands at `place` in the scene.
    pub fn of_model(&self, model: &Model, place: Mat4) -> ModelLight {
        let (mut light, world) = (ModelLight::default(), world_matrices(model));
        for (index, node) in model.scene_nodes(0) {
            let place = place * world[index];
            if node.light.is_some() && self.has_lamp(place) {
                light.lamps.push(index);
            }
            let Some(shown) = &node.mesh else { continue };
            let once = shown.instances.is_empty().then_some(&Trs::IDENTITY);
            for (instance, within) in shown.instances.iter().chain(once).enumerate() {
                let mesh = model.meshes[shown.mesh as usize].asset;
                let place = Affine3A::from_mat4(place * matrix(within)).to_cols_array_2d();
                let found = self.parts.iter().flat_map(|(bake, pages)| {
                    bake.lightmaps_at(mesh, &place).iter().map(move |lightmap| {
                        let page = lightmap.page as usize;
                        (lightmap, &bake.pages[page], pages[page])
                    })
                });
                for (lightmap, page, number) in found {
                    light.swaps.push(MeshSwap {
                        node: index,
                        instance,
                        mesh: lightmap.lightmapped,
                    });
                    light
                        .lightmaps
                        .push(number.map_or(Value::Null, |at| describe(lightmap, page, at)));
                }
            }
        }
        light
    }
}

impl ModelLight {
    /// Marks the copy of a prefab whose nodes start at `first`. The prefab was made with these swaps.
    pub fn mark(&self, document: &mut Document, prefab: &Prefab, first: usize) {
        self.lamps.iter().for_each(|node| mark_lamp(&mut document.nodes[first + node]));
        let lit =
            self.lightmaps.iter().zip(&prefab.swapped).filter(|(lightmap, _)| !lightmap.is_null());
        for (lightmap, swapped) in lit {
            let mut lightmap = lightmap.clone();
            lightmap["texCoord"] = swapped.uv_set.into();
            for holder in &swapped.holders {
                add_extra(&mut document.nodes[first + holder].extras, "lightmap", lightmap.clone());
            }
        }
    }
}

pub(crate) fn mark_lamp(node: &mut Node) {
    add_extra(&mut node.extras, "baked", true.into());
}

fn describe(&Lightmap { front, back, .. }: &Lightmap, page: &Page, number: usize) -> Value {
    let size = Vec2::from(page.size.map(|texels| texels as f32));
    let share = |texels: [f32; 2]| numbers(&(Vec2::from(texels) / size).to_array());
    let place = |Rectangle { origin, size }| json!({"offset": share(origin), "scale": share(size)});
    let mut described = place(front);
    described["page"] = number.into();
    if back != front {
        described["back"] = place(back);
    }
    described
}
