//! What a scene needs to know of the models that it places.

use std::collections::BTreeSet;

use foldhash::HashMap;
use glam::{Affine3A, Mat4, Quat, Vec3};
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Aabb, AssetId, Trs,
    collision::Collision,
    model::{Light, Model},
};

use crate::inputs::{Inputs, read_all};

pub(crate) struct Models {
    /// Sorted by id.
    pub all: Vec<ModelFacts>,
    numbers: HashMap<AssetId, u32>,
}

pub(crate) struct ModelFacts {
    pub id: AssetId,
    pub name: String,
    pub descriptor: Model,
    /// The box around its meshes and its colliders. Empty if it has neither.
    pub bounds: Aabb,
    /// Whether it is skinned or animated, and so not static unless its object says so.
    pub moves: bool,
    pub has_components: bool,
    /// Each with its place in the model.
    pub lights: Vec<(Light, Vec3)>,
    pub parts: Vec<PartFacts>,
    /// From each node's space to the model's, at rest.
    pub rest: Vec<Affine3A>,
}

/// A mesh with its materials, and each place where a model shows it so.
pub(crate) struct PartFacts {
    pub mesh: AssetId,
    pub materials: Vec<AssetId>,
    pub placements: Vec<[f32; 12]>,
}

impl Models {
    pub fn load(cx: &Context<'_>, ids: BTreeSet<AssetId>, inputs: &mut Inputs) -> Result<Self> {
        let all = read_all(ids, |id| {
            let model = Model::from_blob(&inputs.read(cx, id)?.0)?;
            let collision =
                model.collision.map(|id| inputs.read::<Collision>(cx, id)).transpose()?;
            let solid = collision.map(|(blob, _)| blob.deserialize()).transpose()?;
            let solid = solid.map_or(Aabb::EMPTY, |collision| collision.bounds);
            Ok(ModelFacts::new(id, inputs.name(id)?, model, solid))
        })?;
        let numbers = all.iter().map(|model| model.id).zip(0..).collect();
        Ok(Self { all, numbers })
    }

    /// The index in `all` of a model that was loaded.
    pub fn number(&self, id: AssetId) -> u32 {
        self.numbers[&id]
    }

    pub fn get(&self, number: u32) -> &ModelFacts {
        &self.all[number as usize]
    }
}

impl ModelFacts {
    fn new(id: AssetId, name: &str, descriptor: Model, solid: Aabb) -> Self {
        let model = &descriptor;
        let mut rest: Vec<Affine3A> = Vec::with_capacity(model.nodes.len());
        for node in &model.nodes {
            let parent = node.parent.map_or(Affine3A::IDENTITY, |parent| rest[parent as usize]);
            rest.push(parent * affine(node.transform));
        }
        let (mut lights, mut parts, mut numbers) = (Vec::new(), Vec::new(), HashMap::default());
        let nodes = model.scene_nodes(0).filter(|(_, node)| !node.hidden);
        for (index, node) in nodes.filter(|(_, node)| node.lod.is_none_or(|lod| lod.level == 0)) {
            lights.extend(node.light.map(|light| (light, rest[index].translation.into())));
            let Some(shown) = &node.mesh else {
                continue;
            };
            // At rest all joints move a skin alike, so the first stands for them.
            let skin = shown.skin.map(|skin| &model.skins[skin as usize]);
            let joint = skin.and_then(|skin| skin.joints.first().zip(skin.inverse_binds.first()));
            let own = joint.map_or(rest[index], |(&joint, inverse_bind)| {
                rest[joint as usize] * Affine3A::from_mat4(Mat4::from_cols_array_2d(inverse_bind))
            });
            let number = *numbers.entry((shown.mesh, &shown.materials)).or_insert_with(|| {
                let materials =
                    shown.materials.iter().map(|&at| model.materials[at as usize].asset);
                let mesh = model.meshes[shown.mesh as usize].asset;
                parts.push(PartFacts {
                    mesh,
                    materials: materials.collect(),
                    placements: Vec::new(),
                });
                parts.len() - 1
            });
            let instances = shown.instances.iter().map(|&instance| own * affine(instance));
            let placements = instances.chain(shown.instances.is_empty().then_some(own));
            parts[number].placements.extend(placements.map(|matrix| matrix.to_cols_array()));
        }
        let moves = !model.skins.is_empty() || !model.clips.is_empty();
        let (name, bounds, has_components) =
            (name.into(), model.bounds.union(solid), model.has_components());
        Self { id, name, descriptor, bounds, moves, has_components, lights, parts, rest }
    }

    /// Its box in the world, or its origin if it has none.
    pub fn bounds_at(&self, transform: Affine3A) -> Aabb {
        if self.bounds.is_empty() {
            return Aabb::around([transform.translation.into()]);
        }
        transformed(self.bounds, transform)
    }
}

pub(crate) fn affine(transform: Trs) -> Affine3A {
    let Trs { translation, rotation, scale } = transform;
    let rotation = Quat::from_array(rotation);
    Affine3A::from_scale_rotation_translation(scale.into(), rotation, translation.into())
}

pub(crate) fn transformed(bounds: Aabb, transform: Affine3A) -> Aabb {
    bounds.transformed(&Mat4::from(transform).to_cols_array_2d())
}
