//! A MagicaVoxel file as a prop: a rigid mesh for each of its models, in its scene graph.

use std::collections::{BTreeMap, HashMap};

use lodestone_engine::{Context, Result};
use lodestone_formats::{
    chunk::{Facing, Quad},
    material::{Alpha, Material},
    model::{ModelScene, Node, NodeMesh},
    world::{MaterialId, VoxelMaterial},
};
use lodestone_voxel::{Grid, mesh::Padded};
use lodestone_world::Vox;

use crate::source::{
    SourceMesh, SourceModel, geometry::Primitive, material::SourceMaterial, transform::decompose,
};

/// How much of what lies behind it a model's glass hides.
const GLASS_OPACITY: f32 = 0.4;

pub(crate) fn read(cx: &Context<'_>) -> Result<SourceModel> {
    let vox = Vox::parse(&cx.content())?;
    vox.report_frames(cx, cx.name());
    let mut model = SourceModel { scenes: vec![ModelScene::default()], ..SourceModel::default() };
    let palette = Palette::new(&vox, &mut model.materials);
    let mut shown = HashMap::new();
    for (index, part) in vox.parts.iter().enumerate() {
        let mesh = part.model.and_then(|number| {
            let add = || add_mesh(&mut model.meshes, &part.name, palette.mesh(&vox, number));
            shown.entry(number).or_insert_with(add).clone()
        });
        if part.parent.is_none() {
            model.scenes[0].roots.push(index as u32);
        }
        let parent = part.parent.map(|parent| parent as u32);
        let mut node = Node::new(part.name.to_string(), parent, decompose(part.matrix()));
        node.mesh = mesh;
        model.nodes.push(node);
    }
    Ok(model)
}

fn add_mesh(
    meshes: &mut Vec<SourceMesh>,
    name: &str,
    by_material: BTreeMap<u32, Primitive>,
) -> Option<NodeMesh> {
    let (materials, primitives): (Vec<_>, _) = by_material.into_iter().unzip();
    (!materials.is_empty()).then(|| {
        meshes.push(SourceMesh { name: name.into(), primitives, ..SourceMesh::default() });
        NodeMesh::new(meshes.len() as u32 - 1, materials)
    })
}

/// Each colour in use, and the index of its material in the model. Colours are on the vertices, so
/// all matte ones share a material and all glass shares another.
struct Palette(HashMap<MaterialId, (VoxelMaterial, u32)>);

impl Palette {
    fn new(vox: &Vox, materials: &mut Vec<SourceMaterial>) -> Self {
        let colors = vox.colors_used().map(|index| {
            let color = vox.material(index, MaterialId(index.into()), String::new());
            let (name, alpha, opacity) = if color.glass {
                ("glass".to_owned(), Alpha::Blend, GLASS_OPACITY)
            } else if color.emit == [0.0; 3] {
                ("matte".to_owned(), Alpha::Opaque, 1.0)
            } else {
                (format!("glow{index}"), Alpha::Opaque, 1.0)
            };
            let known = materials.iter().position(|material| material.name == name);
            let place = known.unwrap_or_else(|| {
                let mut factors = Material::default();
                factors.base_color = [1.0, 1.0, 1.0, opacity];
                factors.roughness = if color.glass { 0.1 } else { 1.0 };
                factors.emissive = color.emit;
                factors.alpha = alpha;
                materials.push(SourceMaterial { name, factors, ..SourceMaterial::default() });
                materials.len() - 1
            });
            (color.id, (color, place as u32))
        });
        Self(colors.collect())
    }

    /// The greedy quads of one model, by material.
    fn mesh(&self, vox: &Vox, model: usize) -> BTreeMap<u32, Primitive> {
        let mut grid = Grid::new();
        for (cell, index) in vox.voxels_of(model) {
            grid.set(cell, MaterialId(index.into()));
        }
        let mut primitives = BTreeMap::new();
        for (position, cells) in grid.chunks() {
            let origin = position.map(|c| 32 * c);
            let beyond = |cell: [u32; 3], facing: Facing| {
                grid.get([0, 1, 2].map(|a| origin[a] + cell[a] as i32 + facing.normal()[a]))
            };
            let padded = Padded::new(cells, beyond, |id| self.0[&id].0.glass);
            for quad in [padded.opaque_quads(), padded.glass_quads()].concat() {
                let (VoxelMaterial { color, .. }, material) = &self.0[&quad.material()];
                add_quad(primitives.entry(*material).or_default(), origin, quad, *color);
            }
        }
        primitives
    }
}

fn add_quad(primitive: &mut Primitive, origin: [i32; 3], quad: Quad, [r, g, b]: [f32; 3]) {
    let (facing, [width, height]) = (quad.facing(), quad.size());
    let vertices = &mut primitive.vertices;
    let first = vertices.positions.len() as u32;
    for [s, t] in [[0, 0], [width, 0], [width, height], [0, height]] {
        let mut corner = quad.cell();
        for (axis, step) in facing.axes().into_iter().zip([facing.is_positive().into(), s, t]) {
            corner[axis] += step;
        }
        vertices.positions.push([0, 1, 2].map(|a| (origin[a] + corner[a] as i32) as f32));
        vertices.normals.push(facing.normal().map(|c| c as f32));
        vertices.colors.push([r, g, b, 1.0]);
    }
    let order = if facing.is_positive() { [0, 1, 2, 0, 2, 3] } else { [0, 2, 1, 0, 3, 2] };
    primitive.indices.extend(order.map(|corner| first + corner));
}
