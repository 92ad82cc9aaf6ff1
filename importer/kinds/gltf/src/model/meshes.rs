//! Puts a model's meshes on its nodes, with their skins, instances and levels of detail.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use glam::{Mat4, Vec3};
use lodestone_engine::Result;
use lodestone_formats::{
    Trs,
    model::{Model, NodeMesh},
};
use serde_json::{Value, json};

use super::{
    coverage,
    prefab::{Prefab, PrefabSkin},
    space::{decompose, matrix, world_matrices},
};
use crate::{
    document::{Column, Document, Node, Target, check_item_count, json::takes_keys},
    mesh::{MeshWriter, level_name},
    settings::Levels,
};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// The nodes that show meshes at each level of an artist's group, and the distance at which it starts.
type GroupLevels = BTreeMap<u32, (f32, Vec<usize>)>;

pub(super) struct MeshPlacer<'a> {
    model: &'a Model,
    document: &'a mut Document,
    prefab: &'a mut Prefab,
    meshes: MeshWriter<'a>,
    world: Vec<Mat4>,
    /// The nodes that clips move or that skins refer to.
    posed: HashSet<usize>,
    skins: HashMap<u32, usize>,
    holders: Vec<Vec<usize>>,
}

impl<'a> MeshPlacer<'a> {
    /// `animated` are the nodes whose transforms the model's clips set.
    pub fn new(
        model: &'a Model,
        document: &'a mut Document,
        prefab: &'a mut Prefab,
        meshes: MeshWriter<'a>,
        animated: impl Iterator<Item = u32>,
    ) -> Self {
        let joints = model.skins.iter().flat_map(|skin| &skin.joints).copied();
        let posed = animated.chain(joints).map(|node| node as usize).collect();
        let (world, holders) = (world_matrices(model), vec![Vec::new(); model.nodes.len()]);
        Self { model, document, prefab, meshes, world, posed, skins: HashMap::default(), holders }
    }

    /// Places the meshes of the nodes that are `drawn`. Returns, for each of the model's nodes, the
    /// prefab's nodes that show its mesh.
    pub fn place(mut self, drawn: &[bool]) -> Result<Vec<Vec<usize>>> {
        let levels = self.document.settings.levels;
        let mut groups = BTreeMap::<u32, GroupLevels>::new();
        for (index, node) in self.model.nodes.iter().enumerate() {
            let shown = node.mesh.as_ref().filter(|_| drawn[index]);
            if let Some(lod) = node.lod {
                let group = groups.entry(lod.group).or_default();
                let (_, members) = group.entry(lod.level).or_insert((lod.near, Vec::new()));
                members.extend(shown.map(|_| index));
            } else if let Some(shown) = shown {
                self.place_generated(index, shown, levels)?;
            }
        }

        let last_levels = groups.values().filter_map(|group| group.keys().last().copied());
        self.prefab.coarsest = last_levels.fold(self.meshes.coarsest(), u32::max);
        for group in groups.values() {
            match levels {
                Levels::All if group.len() > 1 => self.place_group(group)?,
                Levels::All => self.place_level(group, 0)?,
                Levels::Only(level) => self.place_level(group, level)?,
            }
        }
        Ok(self.holders)
    }

    fn shown(&self, index: usize) -> &'a NodeMesh {
        self.model.nodes[index].mesh.as_ref().expect("groups list only nodes with meshes")
    }

    /// Places one mesh with its generated levels.
    fn place_generated(&mut self, index: usize, shown: &'a NodeMesh, levels: Levels) -> Result<()> {
        // One node's place on the screen says nothing of its many instances.
        let is_finest_only = levels == Levels::All && self.is_instanced(shown);
        let levels = if is_finest_only { Levels::Only(0) } else { levels };
        let meshes = self.meshes.write(self.document, shown, levels)?;
        let draws = self.draws(index, shown, meshes[0]);
        check_item_count(self.prefab.nodes.len() + draws.len() * meshes.len())?;
        let mesh = self.meshes.mesh(shown);
        let errors = mesh.lods[1..].iter().map(|lod| lod.error);
        let coverage = coverage::of_errors(Vec3::from(mesh.bounds.size()).length(), errors);

        // A coarse level replaces a whole node, so that must be nothing but the mesh at a fixed place.
        let own = &self.prefab.nodes[index];
        let is_only_a_mesh = own.children.is_empty()
            && own.camera.is_none()
            && own.extensions.is_empty()
            && takes_keys(&own.extras)
            && !self.posed.contains(&index);
        let needs_child = !shown.instances.is_empty() && !self.is_instanced(shown)
            || draws[0].transform != Trs::IDENTITY
            || meshes.len() > 1 && !is_only_a_mesh;
        for mut draw in draws {
            let finest = if needs_child {
                self.prefab.add(draw.clone(), Some(index))
            } else {
                let own = &mut self.prefab.nodes[index];
                (own.mesh, own.skin, own.weights) = (draw.mesh, draw.skin, draw.weights.clone());
                own.extensions.append(&mut draw.extensions);
                draw.transform = own.transform;
                index
            };
            self.holders[index].push(finest);
            let coarser = meshes.iter().enumerate().skip(1).map(|(level, &mesh)| {
                let name = level_name(&self.model.nodes[index].name, level);
                self.prefab.add(Node { name, mesh: Some(mesh), ..draw.clone() }, None)
            });
            let coarser: Vec<usize> = coarser.collect();
            self.holders[index].extend(&coarser);
            self.set_coarser(finest, coarser, &coverage);
        }
        Ok(())
    }

    /// Places the last level of an artist's group that is not past `level`.
    fn place_level(&mut self, group: &GroupLevels, level: u32) -> Result<()> {
        let found = group.range(..=level).next_back().or(group.first_key_value());
        for &index in found.iter().flat_map(|(_, (_, members))| members) {
            self.place_generated(index, self.shown(index), Levels::Only(level))?;
        }
        Ok(())
    }

    /// Places all levels of an artist's group. `MSFT_lod` swaps one node for another, so the meshes of
    /// each level are paired in order with those of the finest, and any further ones go with the last.
    fn place_group(&mut self, group: &GroupLevels) -> Result<()> {
        let mut levels = group.values();
        let finest = levels.next().map_or(&[][..], |(_, members)| members);
        for (turn, &anchor) in finest.iter().enumerate() {
            let node = self.gather(anchor, &[anchor], Some(anchor))?;
            let mut coarser = Vec::new();
            for (_, members) in levels.clone() {
                let rest = members.get(turn..).unwrap_or_default();
                let paired =
                    if turn + 1 < finest.len() { &rest[..rest.len().min(1)] } else { rest };
                coarser.push(self.gather(anchor, paired, None)?);
            }
            let bounds = self.meshes.mesh(self.shown(anchor)).bounds;
            let size = bounds.transformed(&self.world[anchor].to_cols_array_2d()).size();
            let distances = levels.clone().map(|&(near, _)| near);
            let coverage = coverage::of_distances(Vec3::from(size).length(), distances);
            self.set_coarser(node, coarser, &coverage);
        }
        Ok(())
    }

    /// Adds one node that shows the meshes of `members` where they rest, if it is a child of `anchor`.
    fn gather(&mut self, anchor: usize, members: &[usize], parent: Option<usize>) -> Result<usize> {
        let mut draws = Vec::new();
        for &index in members {
            let shown = self.shown(index);
            let mesh = self.meshes.write(self.document, shown, Levels::Only(0))?[0];
            for mut draw in self.draws(index, shown, mesh) {
                if self.world[index] != self.world[anchor] {
                    let place = self.world[anchor].inverse() * self.world[index];
                    draw.transform =
                        decompose(place * matrix(&draw.transform)).unwrap_or(draw.transform);
                }
                draws.push((index, draw));
            }
        }
        check_item_count(self.prefab.nodes.len() + draws.len())?;
        let first = self.prefab.nodes.len();
        let parent =
            if draws.len() == 1 { parent } else { Some(self.prefab.add(Node::default(), parent)) };
        for (index, draw) in draws {
            self.holders[index].push(self.prefab.add(draw, parent));
        }
        Ok(first)
    }

    fn set_coarser(&mut self, finest: usize, coarser: Vec<usize>, coverage: &Value) {
        if !coarser.is_empty() {
            let node = &mut self.prefab.nodes[finest];
            node.coarser = coarser;
            node.extras["MSFT_screencoverage"] = coverage.clone();
        }
    }

    fn is_instanced(&self, shown: &NodeMesh) -> bool {
        let is_rigid = self.meshes.skin(shown).is_none() && shown.weights.is_empty();
        self.document.settings.uses_instancing && shown.instances.len() > 1 && is_rigid
    }

    /// The children with which the node at `index` would show `mesh`. There is at least one.
    fn draws(&mut self, index: usize, shown: &NodeMesh, mesh: usize) -> Vec<Node> {
        let mut draw = Node { mesh: Some(mesh), weights: shown.weights.clone(), ..Node::default() };
        if let Some(skin) = self.meshes.skin(shown) {
            draw.skin = Some(self.skin(skin, shown));
            // glTF takes the winding from the node even for a skinned mesh, which the node does not move.
            if self.is_mirrored(skin) != (self.world[index].determinant() < 0.0) {
                draw.transform.scale[0] = -1.0;
            }
            return vec![draw];
        }
        let grid = self.meshes.grid(shown);
        let places =
            if shown.instances.is_empty() { &[Trs::IDENTITY] } else { &shown.instances[..] };
        let places = places.iter().map(|place| grid.map_or(*place, |grid| grid.placed(place)));
        if !self.is_instanced(shown) {
            return places.map(|transform| Node { transform, ..draw.clone() }).collect();
        }
        let [translations, rotations, scales] = [
            Column::new("places", Target::Data, places.clone().map(|place| place.translation)),
            Column::new("places", Target::Data, places.clone().map(|place| place.rotation)),
            Column::new("places", Target::Data, places.map(|place| place.scale)),
        ]
        .map(|column| self.document.column(&column));
        let attributes =
            json!({"TRANSLATION": translations, "ROTATION": rotations, "SCALE": scales});
        self.document.require(INSTANCING);
        draw.extensions.push((INSTANCING, json!({"attributes": attributes})));
        vec![draw]
    }

    /// Whether a skin mirrors its mesh at rest.
    fn is_mirrored(&self, skin: u32) -> bool {
        let skin = &self.model.skins[skin as usize];
        skin.joints.first().zip(skin.inverse_binds.first()).is_some_and(|(&joint, bind)| {
            (self.world[joint as usize] * Mat4::from_cols_array_2d(bind)).determinant() < 0.0
        })
    }

    /// The prefab's skin for the model's, which `shown` uses.
    fn skin(&mut self, number: u32, shown: &NodeMesh) -> usize {
        if let Some(&index) = self.skins.get(&number) {
            return index;
        }
        let skin = &self.model.skins[number as usize];
        // glTF allows a node once, so a second use gets a child in the same place.
        let mut seen = HashSet::default();
        let joints = skin.joints.iter().map(|&joint| joint as usize).map(|joint| {
            if seen.insert(joint) { joint } else { self.prefab.add(Node::default(), Some(joint)) }
        });
        let joints = joints.collect();
        let grid = self.meshes.grid(shown);
        let matrices = skin.inverse_binds.iter().map(|bind| {
            let mut columns = *bind;
            [columns[0][3], columns[1][3], columns[2][3], columns[3][3]] = [0.0, 0.0, 0.0, 1.0];
            let bind = Mat4::from_cols_array_2d(&columns);
            grid.map_or(bind, |grid| bind * grid.matrix()).to_cols_array()
        });
        let inverse_binds = self.document.column(&Column::new("binds", Target::Data, matrices));
        self.prefab.skins.push(PrefabSkin { joints, inverse_binds });
        *self.skins.entry(number).or_insert(self.prefab.skins.len() - 1)
    }
}
