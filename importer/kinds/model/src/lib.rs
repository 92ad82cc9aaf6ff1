//! Models: glTF, FBX and OBJ files become a node tree, meshes, materials, textures and clips.
//!
//! Each reader produces one [`SourceModel`]. Everything after that is shared: it is checked, changed
//! as rules ask, and taken apart into assets. Meshes, textures and collision meshes are jobs that see
//! no name, so an edit cooks again only the parts whose own bytes changed.

mod check;
mod clip;
mod collision;
mod disjoint_sets;
mod export;
mod fbx;
mod geometry;
mod gltf;
mod inspect;
mod lights;
mod material;
mod merge;
mod mesh;
mod names;
mod nodes;
mod parts;
mod precision;
mod reframe;
mod repair;
mod rules;
mod source;
mod transform;
mod vox;

use lodestone_engine::{Context, Importer, Registry, Result};

// For the fuzzers.
#[doc(hidden)]
pub use self::gltf::read_accessors;
use self::{
    collision::{Authored, CollisionJob},
    material::Materials,
    rules::{AnimationRule, MeshRule, ModelRule},
    source::SourceModel,
};

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    let formats: [(_, &[_], Reader); 4] = [
        ("gltf", &[".gltf", ".glb"], gltf::read),
        ("fbx", &[".fbx"], fbx::read_fbx),
        ("obj", &[".obj"], fbx::read_obj),
        // A `.vox` is a world unless a rule names this.
        ("vox-model", &[], vox::read),
    ];
    for (name, suffixes, read) in formats {
        registry.importer(ModelImporter {
            name,
            suffixes,
            read,
        });
    }
    registry
        .importer(material::MaterialImporter)
        .rule::<MeshRule>()
        .rule::<ModelRule>()
        .rule::<AnimationRule>();
    inspect::register(registry);
}

type Reader = fn(&Context<'_>) -> Result<SourceModel>;

struct ModelImporter {
    name: &'static str,
    suffixes: &'static [&'static str],
    read: Reader,
}

impl Importer for ModelImporter {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        3
    }

    fn suffixes(&self) -> &'static [&'static str] {
        self.suffixes
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let (mesh_rule, model_rule) = (cx.rule::<MeshRule>()?, cx.rule::<ModelRule>()?);
        let mut model = (self.read)(cx)?;
        if model.nodes.is_empty() && model.meshes.is_empty() && model.materials.is_empty() {
            cx.warn(
                "model-empty",
                "it holds no node, mesh or material; export it again with something selected",
            );
        }
        repair::attributes(cx, &mut model)?;
        model.check()?;
        model.repair_lights_and_cameras(cx);
        lights::scale(&mut model, model_rule.light_scale.unwrap_or(1.0));
        reframe::apply_rule(&mut model, &model_rule);
        let authored = Authored::take(cx, &mut model, &model_rule)?;
        if model_rule.node_names != Some(false) {
            nodes::levels::group_by_name(&mut model);
        }
        let collision = CollisionJob::new(cx, &model, authored, &mesh_rule)?;
        // Collision shapes are gone by now, so their materials are neither cooked nor warned of.
        let materials = Materials::prepare(cx, &mut model, &model_rule, &mesh_rule)?;
        if mesh_rule.merge {
            merge::merge_static_parts(cx, &mut model)?;
        }
        parts::emit(cx, model, materials, collision, &mesh_rule)
    }
}
