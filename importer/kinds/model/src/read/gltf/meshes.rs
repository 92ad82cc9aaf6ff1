//! Meshes: attributes, topologies, skin weights and morph targets.

use gltf::json::{
    self, Accessor, Index,
    mesh::{Mode, Semantic},
    validation::Checked,
};
use lodestone_engine::{Context, Result};
use lodestone_formats::model::NodeMesh;
use serde_json::Value;

use super::{accessors::GltfData, allowed, draco::Draco, extras, follow, name};
use crate::{
    read::losses::MeshLosses,
    source::{
        SourceMesh, SourceModel,
        errors::{check_indices, check_numbers, damaged, describe},
        geometry::{Delta, Influences, Primitive, Vertices, compact},
        material::SourceMaterial,
    },
};

/// Adds the meshes to `model`. Returns how a node shows each one by default, unless it is empty.
pub(super) fn read(
    cx: &Context<'_>,
    data: &GltfData<'_>,
    model: &mut SourceModel,
) -> Result<Vec<Option<NodeMesh>>> {
    let default_material = model.materials.len() as u32;
    let (mut uses, mut shared) = (Vec::new(), None);
    for (index, mesh) in data.root.meshes.iter().enumerate() {
        let label = describe("mesh", index, name(&mesh.name));
        let targets = mesh.primitives.iter().filter_map(|primitive| primitive.targets.as_ref());
        let mut source = SourceMesh {
            name: name(&mesh.name).into(),
            extras: extras(&mesh.extras),
            ..SourceMesh::default()
        };
        let target_count = targets.map(Vec::len).max().unwrap_or(0);
        let (mut materials, mut losses) = (Vec::new(), MeshLosses::default());
        for primitive in &mesh.primitives {
            let read = read_primitive(data, primitive, &mut shared, &mut losses);
            if let Some(read) = read.map_err(|error| error.within(&label))? {
                source.primitives.push(read);
                materials.push(
                    primitive.material.map_or(default_material, |index| index.value() as u32),
                );
            }
        }
        losses.report(cx, &label);

        source.weights = mesh.weights.clone().unwrap_or_default();
        source.weights.resize(target_count, 0.0);
        let named: Value = serde_json::from_str(&source.extras).unwrap_or_default();
        let target_name =
            |target: usize| named["targetNames"][target].as_str().unwrap_or_default().into();
        source.target_names = (0..target_count).map(target_name).collect();
        uses.push((!materials.is_empty()).then(|| NodeMesh::new(index as u32, materials)));
        model.meshes.push(source);
    }
    if uses.iter().flatten().any(|shown| shown.materials.contains(&default_material)) {
        let mut material = SourceMaterial { name: "default".into(), ..SourceMaterial::default() };
        material.factors.metallic = 1.0;
        model.materials.push(material);
    }
    Ok(uses)
}

/// The vertices of the last primitive that used only some of them. Exporters often write one set of
/// vertices for a whole mesh or scene, and decoding it for each primitive would take quadratic time.
type SharedVertices<'a> = Option<(&'a json::mesh::Primitive, Primitive)>;

/// `None` if it has no triangles.
fn read_primitive<'a>(
    data: &GltfData<'a>,
    primitive: &'a json::mesh::Primitive,
    shared: &mut SharedVertices<'a>,
    losses: &mut MeshLosses,
) -> Result<Option<Primitive>> {
    let mode = allowed(&primitive.mode, "primitive mode")?;
    if matches!(mode, Mode::Points | Mode::Lines | Mode::LineLoop | Mode::LineStrip) {
        losses.points_or_lines = true;
        return Ok(None);
    }
    if let Some(material) = primitive.material {
        follow(&data.root.materials, material, "material")?;
    }
    let draco = Draco::decode(data, primitive)?;
    let is_plain =
        |primitive: &json::mesh::Primitive| primitive.targets.is_none() && draco.is_none();
    let mut whole = match shared.take() {
        Some((last, whole)) if is_plain(primitive) && last.attributes == primitive.attributes => {
            whole
        }
        _ => {
            let attributes = Attributes { data, primitive, draco: draco.as_ref() };
            match attributes.read(losses)? {
                Some(whole) => whole,
                None => return Ok(None),
            }
        }
    };
    let count = whole.vertices.len();
    let mut indices = match (&draco, primitive.indices) {
        (Some(draco), _) => draco.indices(),
        (None, Some(accessor)) => triangles(mode, data.indices(accessor)?),
        (None, None) => triangles(mode, (0..count as u32).collect()),
    };
    check_indices(&indices, count)?;

    // A primitive keeps only the vertices that it uses, and leaves the whole set for the next.
    let mut is_used = vec![false; count];
    indices.iter().for_each(|&index| is_used[index as usize] = true);
    let result = if !is_used.contains(&false) {
        whole.indices = indices;
        whole
    } else {
        let order = compact(&mut indices, count);
        let part = Primitive {
            indices,
            vertices: whole.vertices.gather(&order),
            morphs: std::mem::take(&mut whole.morphs),
            derive_morph_normals: false,
        };
        *shared = is_plain(primitive).then_some((primitive, whole));
        part
    };
    data.keep(result.bytes())?;
    Ok(Some(result).filter(|result| !result.indices.is_empty()))
}

/// Strips and fans as a list.
fn triangles(mode: Mode, mut indices: Vec<u32>) -> Vec<u32> {
    let windows = indices.windows(3);
    match mode {
        Mode::TriangleStrip => windows
            .enumerate()
            .flat_map(|(at, three)| [three[0], three[1 + at % 2], three[2 - at % 2]])
            .collect(),
        Mode::TriangleFan => windows.flat_map(|three| [three[1], three[2], indices[0]]).collect(),
        _ => {
            indices.truncate(indices.len() / 3 * 3);
            indices
        }
    }
}

struct Attributes<'a> {
    data: &'a GltfData<'a>,
    primitive: &'a json::mesh::Primitive,
    draco: Option<&'a Draco>,
}

impl Attributes<'_> {
    /// The vertices and morph targets, with no indices; `None` if there are no positions.
    fn read(&self, losses: &mut MeshLosses) -> Result<Option<Primitive>> {
        let positions = self.floats(Semantic::Positions, None)?;
        if positions.is_empty() {
            return Ok(None);
        }
        let count = Some(positions.len());
        let mut vertices = Vertices {
            positions,
            normals: self.floats(Semantic::Normals, count)?,
            colors: self.colors(count)?,
            influences: self.influences(count, losses)?,
            ..Vertices::default()
        };
        // Tangents mean nothing without the normals that they were made for.
        if !vertices.normals.is_empty() {
            vertices.tangents = self.floats(Semantic::Tangents, count)?;
        }
        for set in (0..).map(Semantic::TexCoords).take_while(|set| self.accessor(set).is_some()) {
            vertices.uvs.push(self.floats(set, count)?);
        }
        let morphs = self.morphs(vertices.len())?;
        vertices.morph_rows = (0..morphs.len() as u32).collect();
        Ok(Some(Primitive { vertices, morphs, ..Primitive::default() }))
    }

    fn accessor(&self, semantic: &Semantic) -> Option<Index<Accessor>> {
        self.primitive.attributes.get(&Checked::Valid(semantic.clone())).copied()
    }

    /// An attribute, which must have `count` items; nothing if the primitive lacks it.
    fn floats<const N: usize>(
        &self,
        semantic: Semantic,
        count: Option<usize>,
    ) -> Result<Vec<[f32; N]>> {
        let Some(index) = self.accessor(&semantic) else {
            return Ok(Vec::new());
        };
        let name = semantic.to_string();
        let compressed = match self.draco {
            Some(draco) => draco.floats(&name, self.data.accessor(index)?)?,
            None => None,
        };
        let values = compressed.map_or_else(|| self.data.floats(index), Ok)?;
        expect_count(&name, values, count)
    }

    fn colors(&self, count: Option<usize>) -> Result<Vec<[f32; 4]>> {
        let semantic = Semantic::Colors(0);
        match self.accessor(&semantic) {
            Some(index) if self.data.width(index)? == 3 => {
                let colors = self.floats(semantic, count)?.into_iter();
                Ok(colors.map(|[r, g, b]| [r, g, b, 1.0]).collect())
            }
            _ => self.floats(semantic, count),
        }
    }

    fn influences(&self, count: Option<usize>, losses: &mut MeshLosses) -> Result<Vec<Influences>> {
        let mut sets = Vec::new();
        for set in 0.. {
            let joints = self.floats::<4>(Semantic::Joints(set), count)?;
            let weights = self.floats::<4>(Semantic::Weights(set), count)?;
            if joints.is_empty() || weights.is_empty() {
                break;
            }
            check_numbers(joints.as_flattened(), "a joint index")?;
            check_numbers(weights.as_flattened(), "a skin weight")?;
            sets.push((joints, weights));
        }
        let mut all = Vec::new();
        let influences = (0..sets.first().map_or(0, |set| set.0.len())).map(|vertex| {
            all.clear();
            for (joints, weights) in &sets {
                all.extend(
                    joints[vertex].map(|joint| joint as u16).into_iter().zip(weights[vertex]),
                );
            }
            losses.influences(&mut all).unwrap_or(Influences::rigid(0))
        });
        Ok(influences.collect())
    }

    /// One row for each vertex, or none if there are no targets.
    fn morphs(&self, count: usize) -> Result<Vec<Vec<Delta>>> {
        let targets = self.primitive.targets.as_deref().unwrap_or_default();
        let mut rows = vec![Vec::new(); if targets.is_empty() { 0 } else { count }];
        for (target, attributes) in (0..).zip(targets) {
            let [positions, normals] =
                [attributes.positions, attributes.normals].map(|index| match index {
                    Some(index) => {
                        expect_count("a morph target", self.data.floats(index)?, Some(count))
                    }
                    None => Ok(vec![[0.0; 3]; count]),
                });
            let mut added = 0;
            for ((row, position), normal) in rows.iter_mut().zip(positions?).zip(normals?) {
                if position != [0.0; 3] || normal != [0.0; 3] {
                    added += size_of::<Delta>() as u64;
                    row.push(Delta { target, position, normal });
                }
            }
            self.data.keep(added)?;
        }
        Ok(rows)
    }
}

fn expect_count<T>(what: &str, values: Vec<T>, count: Option<usize>) -> Result<Vec<T>> {
    match count {
        Some(count) if values.len() != count => {
            Err(damaged(format!("{what} has {} items for {count} vertices", values.len())))
        }
        _ => Ok(values),
    }
}
