//! Models that a game's own importer describes as plain meshes with simple materials.

use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    Trs,
    material::{Alpha, Slot},
    model::{ModelScene, Node, NodeMesh},
};

use crate::{
    cook::cook,
    source::{
        SourceMesh, SourceModel,
        errors::within,
        geometry::Primitive,
        material::{ImageTable, Map, SourceMaterial},
        transform::unit_rotation,
    },
};

/// Collects meshes and materials, and cooks them as a model.
///
/// The conventions are glTF's: metres, Y up, counter-clockwise triangles, linear colours, and UVs that
/// start at the top left. For a tree of nodes, skins or animation, use [`import_gltf`](crate::import_gltf).
#[derive(Default)]
pub struct ModelBuilder {
    meshes: Vec<MeshBuilder>,
    materials: Vec<MaterialBuilder>,
}

/// A material of the [`ModelBuilder`] that returned it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaterialHandle(u32);

impl ModelBuilder {
    /// A model with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a material, for meshes to use.
    pub fn add_material(&mut self, material: MaterialBuilder) -> MaterialHandle {
        self.materials.push(material);
        MaterialHandle(self.materials.len() as u32 - 1)
    }

    /// Adds a mesh, and a node of the same name that shows it.
    pub fn add_mesh(&mut self, mesh: MeshBuilder) {
        self.meshes.push(mesh);
    }

    /// Checks the model and emits its assets. The model gets the source's name, so call this once.
    pub fn import(mut self, cx: &mut Context<'_>) -> Result<()> {
        cx.reserve(self.meshes.iter().map(|mesh| mesh.primitive.bytes()).sum())?;
        let mut model = SourceModel::default();
        let default_material = self.materials.len() as u32;
        if self.meshes.iter().any(|mesh| mesh.material.is_none()) {
            self.add_material(MaterialBuilder::new("default").color(SourceMaterial::GREY));
        }
        for (index, mut mesh) in self.meshes.into_iter().enumerate() {
            mesh.complete(default_material)
                .map_err(|error| within(error, "mesh", index, &mesh.name))?;
            let mut node = Node::new(mesh.name.as_str(), None, mesh.transform);
            if !mesh.primitive.indices.is_empty() {
                let material = mesh.material.map_or(default_material, |handle| handle.0);
                node.mesh = Some(NodeMesh::new(model.meshes.len() as u32, vec![material]));
                model.meshes.push(SourceMesh {
                    name: mesh.name,
                    primitives: vec![mesh.primitive],
                    ..SourceMesh::default()
                });
            }
            model.nodes.push(node);
        }
        let roots = (0..model.nodes.len() as u32).collect();
        model.scenes.push(ModelScene::new(roots));

        // A path that several materials name is one image, which is looked for and warned of once.
        let mut images = ImageTable::new(&mut model.images);
        for MaterialBuilder { mut source, paths } in self.materials {
            for (slot, path) in paths {
                let image = images.number(cx.name(), &path);
                source.maps[slot as usize] = Some(Map { image, ..Map::default() });
            }
            model.materials.push(source);
        }
        cook(cx, model)
    }
}

/// Triangles that take one material. Each attribute has one value for each position.
pub struct MeshBuilder {
    name: String,
    primitive: Primitive,
    indices: Option<Vec<u32>>,
    material: Option<MaterialHandle>,
    transform: Trs,
}

impl MeshBuilder {
    /// A grey mesh with flat shading, in which every three positions are a triangle.
    ///
    /// The name may mark a level of detail or a collision shape, as `Rock_LOD1` and `UCX_Rock` do.
    pub fn new(name: impl Into<String>, positions: Vec<[f32; 3]>) -> Self {
        let mut primitive = Primitive::default();
        primitive.vertices.positions = positions;
        Self {
            name: name.into(),
            primitive,
            indices: None,
            material: None,
            transform: Trs::IDENTITY,
        }
    }

    /// Makes a triangle of every three indices instead.
    pub fn indices(mut self, indices: Vec<u32>) -> Self {
        self.indices = Some(indices);
        self
    }

    /// Sets the normals. A vertex whose normal is zero gets its face's.
    pub fn normals(mut self, normals: Vec<[f32; 3]>) -> Self {
        self.primitive.vertices.normals = normals;
        self
    }

    /// Sets the UVs that the material's textures read.
    pub fn uvs(mut self, uvs: Vec<[f32; 2]>) -> Self {
        self.primitive.vertices.uvs = vec![uvs];
        self
    }

    /// Sets vertex colours, which multiply the material's colour.
    pub fn colors(mut self, colors: Vec<[f32; 4]>) -> Self {
        self.primitive.vertices.colors = colors;
        self
    }

    /// Sets the material.
    pub fn material(mut self, material: MaterialHandle) -> Self {
        self.material = Some(material);
        self
    }

    /// Places the mesh's node in the model.
    pub fn transform(mut self, transform: Trs) -> Self {
        self.transform = transform;
        self
    }

    /// Fills in the indices, and checks what the readers of files ensure by themselves.
    fn complete(&mut self, material_count: u32) -> Result<()> {
        let invalid = |message: String| Err(Error::new("model-invalid", message));
        let vertices = &mut self.primitive.vertices;
        vertices.uvs.retain(|set| !set.is_empty());
        let count = vertices.len();
        for (what, len) in [
            ("normals", vertices.normals.len()),
            ("UVs", vertices.uvs.first().map_or(0, Vec::len)),
            ("colours", vertices.colors.len()),
        ] {
            if len != 0 && len != count {
                return invalid(format!("it has {len} {what} for {count} positions"));
            }
        }
        let indices = self.indices.take();
        self.primitive.indices = indices.unwrap_or_else(|| (0..count as u32).collect());
        let corners = self.primitive.indices.len();
        if !corners.is_multiple_of(3) {
            return invalid(format!("its {corners} corners do not make whole triangles"));
        }
        if self.material.is_some_and(|handle| handle.0 >= material_count) {
            return invalid("its material belongs to another model".into());
        }
        self.transform.rotation = unit_rotation(self.transform.rotation);
        Ok(())
    }
}

/// A metal-rough material. A rule's `model.materials` can change or replace it by its name.
pub struct MaterialBuilder {
    source: SourceMaterial,
    paths: Vec<(Slot, String)>,
}

impl MaterialBuilder {
    /// A white, matte, opaque and one-sided material.
    pub fn new(name: impl Into<String>) -> Self {
        let source = SourceMaterial { name: name.into(), ..SourceMaterial::default() };
        Self { source, paths: Vec::new() }
    }

    /// Sets the colour and the opacity. An opacity under 1 makes an opaque material blended.
    pub fn color(mut self, color: [f32; 4]) -> Self {
        let factors = &mut self.source.factors;
        factors.base_color = color;
        if color[3] < 1.0 && !self.source.alpha_is_chosen {
            factors.alpha = Alpha::Blend;
        }
        self
    }

    /// Sets the metalness, from 0 to 1.
    pub fn metallic(mut self, metallic: f32) -> Self {
        self.source.factors.metallic = metallic;
        self
    }

    /// Sets the roughness, from 0 to 1.
    pub fn roughness(mut self, roughness: f32) -> Self {
        self.source.factors.roughness = roughness;
        self
    }

    /// Sets the light that it gives.
    pub fn emissive(mut self, emissive: [f32; 3]) -> Self {
        self.source.factors.emissive = emissive;
        self
    }

    /// Chooses between opaque, cut out and blended.
    pub fn alpha(mut self, alpha: Alpha) -> Self {
        self.source.factors.alpha = alpha;
        self.source.alpha_is_chosen = true;
        self
    }

    /// Sets whether back faces are drawn.
    pub fn double_sided(mut self, double_sided: bool) -> Self {
        self.source.factors.double_sided = double_sided;
        self
    }

    /// Sets a texture, which the slot's factor multiplies. The path is relative to the source, and an
    /// image that is not there is searched for.
    pub fn texture(mut self, slot: Slot, path: impl Into<String>) -> Self {
        self.paths.push((slot, path.into()));
        self
    }
}
