//! The meshes of one model.

mod attributes;
mod decoded;
mod grid;
mod morphs;
mod order;
mod primitive;

use std::{collections::hash_map::Entry, rc::Rc};

use foldhash::HashMap;
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    Blob, FormatError,
    mesh::{Mesh, Stream},
    model::{Model, NodeMesh},
};
use serde_json::{Value, json};

pub(crate) use self::grid::PositionGrid;
use self::{decoded::DecodedSubmesh, primitive::PrimitiveForm};
use crate::{
    document::{
        Document,
        json::{add_extra, extras, numbers},
    },
    materials::{MaterialReads, WrittenMaterial},
    settings::{Levels, Settings},
};

/// Which meshes share a grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum GridOwner {
    Mesh(u32),
    /// A skinned mesh is taken off its grid by the skin's matrices.
    Skin(u32),
}

/// Writes each mesh once for each way in which nodes show it.
pub(crate) struct MeshWriter<'a> {
    model: &'a Model,
    meshes: Vec<(Blob<Mesh>, Mesh)>,
    materials: Vec<WrittenMaterial>,
    grids: HashMap<GridOwner, PositionGrid>,
    primitives: HashMap<(MeshUse, usize, MaterialReads), Vec<Option<Value>>>,
    written: HashMap<(MeshUse, &'a [u32]), Rc<[usize]>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MeshUse {
    mesh: u32,
    is_skinned: bool,
    grid: Option<GridOwner>,
    levels: Levels,
}

impl<'a> MeshWriter<'a> {
    /// `materials` are the model's, in order.
    pub fn new(
        cx: &FileContext<'_>,
        model: &'a Model,
        materials: Vec<WrittenMaterial>,
        settings: &Settings,
    ) -> Result<Self> {
        let read = model.meshes.iter().map(|part| {
            let blob = cx.blob(part.asset)?;
            let mesh = Mesh::from_blob(&blob)?;
            Ok((blob, mesh))
        });
        let mut writer = Self {
            model,
            meshes: read.collect::<Result<_>>()?,
            materials,
            grids: HashMap::default(),
            primitives: HashMap::default(),
            written: HashMap::default(),
        };
        if settings.quantizes {
            writer.grids = writer.choose_grids(settings.position_bits);
        }
        Ok(writer)
    }

    fn choose_grids(&self, bits: u32) -> HashMap<GridOwner, PositionGrid> {
        let mut users = HashMap::<GridOwner, (Vec<&Mesh>, bool)>::default();
        for shown in self.model.nodes.iter().filter_map(|node| node.mesh.as_ref()) {
            let (meshes, has_volume) = users.entry(self.grid_owner(shown)).or_default();
            meshes.push(self.mesh(shown));
            *has_volume |= shown.materials.iter().any(|&at| self.materials[at as usize].has_volume);
        }
        // A grid's scale would apply to a material's thickness too, so such meshes keep floats.
        let grids = users.into_iter().filter(|(_, (_, has_volume))| !has_volume);
        let grids = grids.filter_map(|(owner, (meshes, _))| {
            Some((owner, PositionGrid::new(&meshes, &self.model.bounds, bits)?))
        });
        grids.collect()
    }

    fn grid_owner(&self, shown: &NodeMesh) -> GridOwner {
        self.skin(shown).map_or(GridOwner::Mesh(shown.mesh), GridOwner::Skin)
    }

    pub fn mesh(&self, shown: &NodeMesh) -> &Mesh {
        &self.meshes[shown.mesh as usize].1
    }

    /// The node's skin, if its mesh has weights for one.
    pub fn skin(&self, shown: &NodeMesh) -> Option<u32> {
        shown.skin.filter(|_| self.mesh(shown).has(Stream::Skin))
    }

    /// `None` if the positions are floats.
    pub fn grid(&self, shown: &NodeMesh) -> Option<PositionGrid> {
        self.grids.get(&self.grid_owner(shown)).copied()
    }

    /// Lightmap UVs follow the sets that the node's materials read. Most engines look for them in set 1.
    pub fn lightmap_uv_set(&self, shown: &NodeMesh) -> u8 {
        let reads = shown.materials.iter().map(|&material| self.materials[material as usize].reads);
        let all = self.mesh(shown).attributes.uv_sets;
        let count = |reads: MaterialReads| reads.uv_sets.max(if reads.anything { all } else { 0 });
        reads.map(count).fold(1, u8::max)
    }

    /// The last level that any mesh has.
    pub fn coarsest(&self) -> u32 {
        self.meshes.iter().map(|(_, mesh)| mesh.lods.len() as u32 - 1).max().unwrap_or(0)
    }

    /// The glTF mesh for each of `levels`. There is at least one.
    pub fn write(
        &mut self,
        document: &mut Document,
        shown: &'a NodeMesh,
        levels: Levels,
    ) -> Result<Rc<[usize]>> {
        let (grid, is_skinned) = (self.grid(shown), self.skin(shown).is_some());
        let owner = grid.map(|_| self.grid_owner(shown));
        let usage = MeshUse { mesh: shown.mesh, is_skinned, grid: owner, levels };
        if let Some(indices) = self.written.get(&(usage, &shown.materials[..])) {
            return Ok(indices.clone());
        }
        let (blob, mesh) = &self.meshes[shown.mesh as usize];
        let levels = match levels {
            Levels::All => 0..mesh.lods.len(),
            Levels::Only(level) => {
                let level = (level as usize).min(mesh.lods.len() - 1);
                level..level + 1
            }
        };

        let lightmap_uv_set = mesh.lightmap_size.map(|_| self.lightmap_uv_set(shown));
        let mut decoded = None;
        let mut lists = vec![Vec::new(); levels.len()];
        for (number, &material) in (0..mesh.submeshes.len()).zip(&shown.materials) {
            let WrittenMaterial { index, mut reads, .. } = self.materials[material as usize];
            reads.uv_sets = lightmap_uv_set.unwrap_or(reads.uv_sets);
            let primitives = match self.primitives.entry((usage, number, reads)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let decoded = match &mut decoded {
                        Some(decoded) => decoded,
                        none => none.insert(mesh.decode_level(0, blob.share(mesh.level_span(0))?)?),
                    };
                    let form = PrimitiveForm { levels: levels.clone(), reads, grid, is_skinned };
                    let submesh = DecodedSubmesh::new(mesh, decoded, number);
                    entry.insert(primitive::write(document, &submesh, &form)?)
                }
            };
            for (list, primitive) in lists.iter_mut().zip(primitives.iter()) {
                if let Some(primitive) = primitive {
                    list.push_mut(primitive.clone())["material"] = index.into();
                }
            }
        }
        if lists.iter().any(Vec::is_empty) {
            return Err(FormatError::damaged("a node has no materials for its mesh").into());
        }

        let part = &self.model.meshes[shown.mesh as usize];
        let mut custom = extras(&part.extras);
        if shown.target_names.iter().any(|name| !name.is_empty()) {
            if let Some(fields) = custom.as_object_mut() {
                fields.shift_remove("targetNames");
            }
            add_extra(&mut custom, "targetNames", json!(shown.target_names));
        }
        let objects = lists.into_iter().enumerate().map(|(level, primitives)| {
            let (name, weights) = (level_name(&part.name, level), numbers(&shown.weights));
            json!({"name": name, "primitives": primitives, "weights": weights, "extras": custom})
        });
        let indices: Rc<[usize]> = objects.map(|object| document.push("meshes", object)).collect();
        self.written.insert((usage, &shown.materials), indices.clone());
        Ok(indices)
    }
}

/// The name of a mesh or a node at a level of detail.
pub(crate) fn level_name(name: &str, level: usize) -> String {
    if level == 0 || name.is_empty() { name.into() } else { format!("{name}_LOD{level}") }
}
