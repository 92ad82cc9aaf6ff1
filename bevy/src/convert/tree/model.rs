//! A model as a tree of entities: a root, its nodes, and below a node an entity for each submesh at
//! each level of detail.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{DefaultHasher, Hash},
    sync::Arc,
};

use bevy::{
    animation::AnimatedBy,
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoAutoAabb, VisibilityRange},
    },
    light::NotShadowCaster,
    math::Affine3A,
    mesh::{
        morph::{MAX_MORPH_WEIGHTS, MeshMorphWeights},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};
use lodestone_runtime::{
    AssetInfo, Result,
    formats::{
        Trs,
        collision::Colliders,
        material::Material,
        mesh::Stream,
        model::{Model, NodeMesh, Part},
    },
};

use super::{
    components::{self, Components},
    lights,
};
use crate::{
    convert::{
        clip,
        load::{Load, refusal, transform},
        material,
        mesh::{self, Pieces},
        uvs::UvChannels,
    },
    placed::{Bakeable, CollisionShape, Extras, Lod, Threshold, Winding},
    version::SceneAsset,
};

/// Makes the labels `Scene0`, `Scene1` and so on that the game has asked for, as Bevy's glTF loader
/// names them.
pub(in crate::convert) fn add_wanted_scenes(
    load: &mut Load<'_, '_>,
    info: &AssetInfo,
) -> Result<()> {
    let count = load.read::<Model, _>(info, |blob| Ok(blob.descriptor().scenes.len()))?;
    for scene in 0..count {
        let label = format!("Scene{scene}");
        if load.cx.has_labeled_asset(label.clone()) {
            load.add(&label, |load| convert(load, info, scene))?;
        }
    }
    Ok(())
}

pub(in crate::convert) fn convert(
    load: &mut Load<'_, '_>,
    info: &AssetInfo,
    scene: usize,
) -> Result<SceneAsset> {
    let model = load.read(info, Model::from_blob)?;
    let mut tree = Tree::new(&info.name, &model);
    info.hash.hash(&mut tree.fingerprint);
    tree.spawn_nodes(load, &Components::of(info), scene)?;
    if let Some(collision) = model.collision.filter(|_| scene == 0) {
        tree.spawn_colliders(load, &load.info(collision)?)?;
    }
    if !model.clips.is_empty() || !model.skins.is_empty() || has_morphs(&model) {
        tree.add_player(load)?;
    }

    let read = |part: &Part| load.read(&load.info(part.asset)?, Material::from_blob);
    let materials: Vec<Material> = model.materials.iter().map(read).collect::<Result<_>>()?;
    let (mut meshes, channels) = (HashMap::new(), channels_that_change_meshes(&materials));
    let sides =
        |material: &Material| UvChannels::spares_second(material).then_some(material.double_sided);
    tree.lightmap_sides = materials.iter().map(sides).collect();
    tree.lightmap_sides.hash(&mut tree.fingerprint);
    for (index, node) in model.scene_nodes(scene) {
        let Some(shown) = &node.mesh else { continue };
        let changes_uvs = shown.materials.iter().any(|number| channels.contains_key(number));
        let variant = (shown.mesh, shown.skin.is_some(), changes_uvs.then_some(&shown.materials));
        let pieces = match meshes.entry(variant) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let info = load.info(model.meshes[shown.mesh as usize].asset)?;
                let changes = shown.materials.iter().map(|number| channels.get(number));
                (info.hash, changes.collect::<Vec<_>>()).hash(&mut tree.fingerprint);
                new.insert(mesh::pieces(load, &info, shown, &channels)?)
            }
        };
        tree.spawn_mesh(load, index, shown, pieces)?;
    }
    if model.has_components() {
        components::check_spawnable(load, &info.name, &tree.world)?;
    }
    Ok(super::finish(tree.world, tree.root, &tree.fingerprint))
}

fn channels_that_change_meshes(materials: &[Material]) -> HashMap<u32, UvChannels> {
    let channels = (0..).zip(materials.iter().map(UvChannels::of));
    channels.filter(|(_, channels)| channels.changes_mesh()).collect()
}

fn has_morphs(model: &Model) -> bool {
    model.nodes.iter().flat_map(|node| &node.mesh).any(|shown| !shown.weights.is_empty())
}

struct Tree<'a> {
    name: &'a str,
    model: &'a Model,
    world: World,
    root: Entity,
    /// For each node, its entity, if it is in the scene.
    entities: Vec<Option<Entity>>,
    /// For each node, the matrix from its space to the model's at rest.
    rest: Vec<Affine3A>,
    /// For each material that can be drawn with a lightmap, whether it is double-sided.
    lightmap_sides: Vec<Option<bool>>,
    fingerprint: DefaultHasher,
}

impl<'a> Tree<'a> {
    fn new(name: &'a str, model: &'a Model) -> Self {
        let mut world = World::new();
        let root = (Name::new(name.to_owned()), Transform::IDENTITY, Visibility::Inherited);
        let root = world.spawn(root).id();
        let mut rest: Vec<Affine3A> = Vec::with_capacity(model.nodes.len());
        for node in &model.nodes {
            let above = node.parent.map_or(Affine3A::IDENTITY, |parent| rest[parent as usize]);
            rest.push(above * transform(node.transform).compute_affine());
        }
        Self {
            name,
            model,
            world,
            root,
            entities: vec![None; model.nodes.len()],
            rest,
            lightmap_sides: Vec::new(),
            fingerprint: default(),
        }
    }

    fn spawn_nodes(
        &mut self,
        load: &mut Load<'_, '_>,
        components: &Components<'_>,
        scene: usize,
    ) -> Result<()> {
        for (index, node) in self.model.scene_nodes(scene) {
            let parent = node.parent.map(|parent| parent as usize);
            // Only the top of a hidden branch is hidden, so that showing it shows them all.
            let is_hidden =
                node.hidden && parent.is_none_or(|above| !self.model.nodes[above].hidden);
            let mut entity = self.world.spawn((
                Name::new(node.name.clone()),
                transform(node.transform),
                if is_hidden { Visibility::Hidden } else { Visibility::Inherited },
                ChildOf(parent.and_then(|parent| self.entities[parent]).unwrap_or(self.root)),
            ));
            if !node.extras.is_empty() {
                entity.insert(Extras(node.extras.clone()));
            }
            if let Some(light) = node.light {
                lights::add_light(&mut entity, light);
            }
            // A camera that was left in a prop must not take over the window.
            if let Some(camera) = node.camera {
                lights::add_camera(&mut entity, camera, false);
            }
            components.insert(load, &node.name, &node.components, &mut entity)?;
            self.entities[index] = Some(entity.id());
        }
        Ok(())
    }

    fn spawn_colliders(&mut self, load: &Load<'_, '_>, info: &AssetInfo) -> Result<()> {
        info.hash.hash(&mut self.fingerprint);
        for shape in load.read(info, Colliders::from_blob)?.shapes() {
            let Some(rigid) = shape.geometry.placed(&shape.in_node) else { continue };
            let node = shape.node.and_then(|node| *self.entities.get(node as usize)?);
            self.world.spawn((
                ChildOf(node.unwrap_or(self.root)),
                transform(Trs {
                    translation: rigid.position,
                    rotation: rigid.rotation,
                    ..Trs::IDENTITY
                }),
                CollisionShape { geometry: Arc::new(rigid.geometry), is_trigger: shape.is_trigger },
            ));
        }
        Ok(())
    }

    fn add_player(&mut self, load: &mut Load<'_, '_>) -> Result<()> {
        let ids = clip::target_ids(self.model);
        let graph = clip::graph(load, self.name, self.model, &ids)?;
        for clip in graph.1.iter() {
            (clip.looping, clip.velocity.to_array().map(f32::to_bits)).hash(&mut self.fingerprint);
        }
        self.world.entity_mut(self.root).insert((AnimationPlayer::default(), graph));
        for (entity, id) in self.entities.iter().zip(ids) {
            if let Some(entity) = *entity {
                self.world.entity_mut(entity).insert((id, AnimatedBy(self.root)));
            }
        }
        Ok(())
    }

    fn spawn_mesh(
        &mut self,
        load: &mut Load<'_, '_>,
        index: usize,
        shown: &NodeMesh,
        pieces: &Pieces,
    ) -> Result<()> {
        let (node, cooked) = (self.entities[index].unwrap_or(self.root), &pieces.cooked);
        let skin = shown.skin.filter(|_| cooked.has(Stream::Skin));
        let skinned = skin.map(|skin| self.skinned_mesh(load, skin)).transpose()?;
        let has_mirrored_joints = skin.is_some_and(|skin| self.has_mirrored_joints(index, skin));
        let materials =
            shown.materials.iter().map(|&number| &self.model.materials[number as usize]);
        let materials = materials.map(|part| Ok((&part.name, material::handle(load, part.asset)?)));
        let materials: Vec<_> = materials.collect::<Result<_>>()?;
        if !cooked.morph_targets.is_empty() {
            let mut weights = shown.weights.clone();
            weights.resize(cooked.morph_targets.len(), 0.0);
            let first = pieces.levels[0].iter().flatten().next().cloned();
            let weights =
                MorphWeights::new(weights, first).map_err(|why| refusal(self.name, why))?;
            self.world.entity_mut(node).insert(weights);
        }

        let once = shown.instances.is_empty().then_some(&Trs::IDENTITY);
        for &instance in shown.instances.iter().chain(once) {
            let placing = self.place(index, transform(instance), pieces, skin.is_some());
            for ((level, lod), cooked_lod) in
                pieces.levels.iter().zip(&placing.lods).zip(&cooked.lods)
            {
                for (submesh, (mesh, (name, material))) in level.iter().zip(&materials).enumerate()
                {
                    let Some(mesh) = mesh else { continue };
                    let mut entity = self.world.spawn((
                        Name::new((*name).clone()),
                        (ChildOf(node), placing.transform, Visibility::Inherited),
                        (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone())),
                        (placing.bounds, NoAutoAabb),
                        Winding { cooked: mesh.clone(), has_mirrored_joints },
                    ));
                    if let Some(lod) = lod {
                        let range = lod.range(1.0, f32::INFINITY);
                        entity.insert((
                            VisibilityRange { use_aabb: placing.use_aabb, ..range },
                            lod.clone(),
                        ));
                    }
                    if let Some(is_double_sided) =
                        self.lightmap_sides[shown.materials[submesh] as usize]
                    {
                        let (mesh, error) =
                            (self.model.meshes[shown.mesh as usize].asset, cooked_lod.error);
                        entity.insert(Bakeable { mesh, submesh, error, is_double_sided });
                    }
                    if shown.no_shadows {
                        entity.insert(NotShadowCaster);
                    }
                    if let Some(skinned) = &skinned {
                        entity.insert((skinned.clone(), DynamicSkinnedMeshBounds));
                    }
                    if !cooked.morph_targets.is_empty() {
                        entity.insert(MeshMorphWeights::Reference(node));
                    }
                }
            }
        }
        Ok(())
    }

    /// All levels must measure their distance from one point, or there would be a gap between them.
    fn place(
        &self,
        index: usize,
        mut transform: Transform,
        pieces: &Pieces,
        is_skinned: bool,
    ) -> Placing {
        let cooked = &pieces.cooked;
        let reach = cooked.morphed_bounds(cooked.bounds, &[1.0; MAX_MORPH_WEIGHTS]);
        let mut bounds = Aabb::from_min_max(reach.min.into(), reach.max.into());
        let rest = self.rest[index] * transform.compute_affine();
        let rest_scale = rest.to_scale_rotation_translation().0.abs().max_element().max(1e-6);

        // An artist's level is measured from its group's origin.
        if let Some(level) = self.model.nodes[index].lod {
            let origin =
                rest.inverse().transform_point3a(self.rest[level.group as usize].translation);
            if origin.is_finite() && is_skinned {
                transform = Transform::from_translation(origin.into());
            } else if origin.is_finite() {
                let half_extents = bounds.half_extents + (bounds.center - origin).abs();
                bounds = Aabb { center: origin, half_extents };
            }
            let (near, far) = (Threshold::at(level.near), Threshold::at(level.far));
            let lods = vec![Some(Lod { near, far, rest_scale })];
            return Placing { transform, bounds, use_aabb: !is_skinned, lods };
        }

        // A generated level is measured from the middle of the mesh, and its error at the nearest point.
        let unit = if is_skinned { cooked.unit } else { rest_scale };
        let metres = bounds.half_extents.length() * unit;
        let start = |level: usize| match cooked.lods.get(level) {
            Some(_) if level == 0 => Threshold::at(0.0),
            Some(lod) => Threshold { metres, error: (lod.error * unit).max(f32::MIN_POSITIVE) },
            None => Threshold::at(f32::INFINITY),
        };
        let lod = |level| Lod { near: start(level), far: start(level + 1), rest_scale };
        let levels = cooked.lods.len();
        let lods = (0..levels).map(|level| (levels > 1).then(|| lod(level))).collect();
        Placing { transform, bounds, use_aabb: true, lods }
    }

    fn skinned_mesh(&self, load: &mut Load<'_, '_>, number: u32) -> Result<SkinnedMesh> {
        let (skin, limit) =
            (&self.model.skins[number as usize], load.environment.device.max_joints);
        if skin.joints.len() > limit {
            let count = skin.joints.len();
            let why = format!("a skin has {count} joints, and on this GPU Bevy takes {limit}");
            return Err(refusal(self.name, why + "; remove bones, or split the mesh"));
        }
        let label = load.label(&format!("{}#skin/{number}", self.name));
        let inverse_bindposes = load.need(&label, |_| {
            let matrices: Vec<_> =
                skin.inverse_binds.iter().map(Mat4::from_cols_array_2d).collect();
            Ok(SkinnedMeshInverseBindposes::from(matrices))
        })?;
        let joints = skin.joints.iter().map(|&joint| self.entities[joint as usize]);
        let outside =
            || refusal(self.name, "a skin's joints lie outside its scene; export them too");
        Ok(SkinnedMesh {
            inverse_bindposes,
            joints: joints.collect::<Option<_>>().ok_or_else(outside)?,
        })
    }

    fn has_mirrored_joints(&self, node: usize, skin: u32) -> bool {
        let skin = &self.model.skins[skin as usize];
        skin.joints.first().zip(skin.inverse_binds.first()).is_some_and(|(&joint, bind)| {
            let posed = self.rest[joint as usize] * Mat4::from_cols_array_2d(bind);
            (posed.determinant() < 0.0) != (self.rest[node].matrix3.determinant() < 0.0)
        })
    }
}

/// What the entities of one instance of a mesh have in common.
struct Placing {
    transform: Transform,
    bounds: Aabb,
    /// Whether distances are measured to the middle of the bounds, and not to the entity's origin.
    use_aabb: bool,
    /// For each level that is spawned, when it is shown. `None` is always.
    lods: Vec<Option<Lod>>,
}
