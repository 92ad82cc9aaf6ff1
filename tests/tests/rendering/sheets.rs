//! Models of one square, built without the importer so that every number in them is known.

use std::sync::atomic::{AtomicU32, Ordering};

use lodestone_formats::{
    Aabb, AssetId, BlobWriter, Descriptor, Section,
    material::{Material, TextureRef},
    mesh::{self, Frame, Grid, IndexRange, Lod, MorphTarget, Stream, Submesh},
    model::{self, ModelScene, Node, NodeMesh, Part},
    rkyv,
    texture::{self, Filter, Role, TextureFormat},
};
use lodestone_runtime::{Handle, Mesh, Model, Texture};

use crate::rig::Rig;

const CORNERS: [[f32; 3]; 4] =
    [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]];

/// The square from −1 to 1 in x and y, facing +Z, with UV (0, 0) at its top left.
#[derive(Default)]
pub struct Sheet {
    pub material: Material,
    /// A colour for all corners. With one, a second UV set runs from right to left.
    pub color: Option<[f32; 4]>,
    pub without_tangents: bool,
    /// The error of a second level of detail, which is the lower right triangle alone.
    pub coarse_error: Option<f32>,
    /// Binds every corner to a joint with this rest pose.
    pub joint: Option<lodestone_formats::Trs>,
    /// The rest weight of a morph target that moves the two top corners 10 m up.
    pub morph_weight: Option<f32>,
    /// Whether it has lightmap UVs, which are like the others.
    pub lightmap_uvs: bool,
}

impl From<Material> for Sheet {
    fn from(material: Material) -> Self {
        Self { material, ..Self::default() }
    }
}

/// A material that shows `color` as it is.
pub fn unlit(color: [f32; 4]) -> Material {
    let mut material = Material::default();
    material.base_color = color;
    material.unlit = true;
    material
}

/// [`matte`] with another finish.
pub fn metal_rough(metallic: f32, roughness: f32) -> Material {
    let mut material = matte();
    material.metallic = metallic;
    material.roughness = roughness;
    material
}

/// White, wholly rough and not metal.
pub fn matte() -> Material {
    Material::default()
}

/// A texture of one mip, for a test to adjust.
pub fn picture(role: Role, size: [u32; 2]) -> texture::Texture {
    let mut texture = texture::Texture::new(TextureFormat::Rgba8, size);
    texture.role = role;
    texture.srgb = role == Role::Color;
    texture
}

/// Reads `texture` texel by texel.
pub fn reference(texture: &Handle<Texture>) -> Option<TextureRef> {
    let mut map = TextureRef::new(texture.id());
    map.sampler.magnify = Filter::Nearest;
    Some(map)
}

impl Rig {
    pub fn texture(&self, texture: texture::Texture, texels: &[[u8; 4]]) -> Handle<Texture> {
        self.add(texture.to_blob(&[texels.as_flattened()]).unwrap(), &[])
    }

    pub fn sheet(&self, sheet: impl Into<Sheet>) -> Handle<Model> {
        let sheet = sheet.into();
        let textures = sheet.material.all_textures().map(|map| map.texture);
        let shader = sheet.material.shader.iter().map(|custom| custom.shader);
        let needs: Vec<_> = textures.chain(shader).collect();
        let material = self.add::<lodestone_runtime::Material>(blob(&sheet.material), &needs);
        let mesh = self.add::<Mesh>(sheet.mesh(), &[]);
        let model = sheet.model(mesh.id(), material.id());
        self.add(blob(&model), &[mesh.id(), material.id()])
    }

    pub fn add<T: Send + Sync + 'static>(&self, blob: Vec<u8>, needs: &[AssetId]) -> Handle<T> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("made/{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let handle = self.assets.add_blob::<T>(&name, blob, needs);
        handle.wait().unwrap();
        handle
    }
}

fn blob(descriptor: &impl Descriptor) -> Vec<u8> {
    BlobWriter::new().finish(descriptor).unwrap()
}

/// The section that says that a mesh has lightmap UVs, as docs/format.md gives it.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = lodestone_formats::rkyv)]
struct LightmapSize([u32; 2]);

impl Section for LightmapSize {
    const TAG: [u8; 4] = *b"lmap";
}

impl Sheet {
    pub fn mesh(&self) -> Vec<u8> {
        let mut writer = BlobWriter::new();
        let bounds = Aabb::around(CORNERS);
        let mut mesh = mesh::Mesh::default();
        mesh.vertex_count = 4;
        mesh.bounds = bounds;
        mesh.position_grid = Grid::WIDE;
        mesh.uv_grids = [Grid::WIDE; 2];
        mesh.submeshes = vec![Submesh::new(0, 4)];
        mesh.attributes.tangents = !self.without_tangents;
        mesh.attributes.uv_sets = 1;

        let frame = Frame { normal: [0.0, 0.0, 1.0], tangent: [1.0, 0.0, 0.0, 1.0] };
        let uv = |x: f32, y: f32| [(1.0 + x) / 2.0, (1.0 - y) / 2.0].map(f32::to_bits);
        let surface = CORNERS.map(|[x, y, _]| [frame.pack(), uv(x, y)[0], uv(x, y)[1]]);
        mesh.streams[Stream::Positions as usize] = writer.push(&CORNERS);
        mesh.streams[Stream::Surface as usize] = writer.push(&surface);
        if self.lightmap_uvs {
            let unorm = |bits: u32| (f32::from_bits(bits) * 65535.0) as u32;
            let longer = surface.map(|[frame, u, v]| [frame, u, v, unorm(u) | unorm(v) << 16]);
            mesh.streams[Stream::Surface as usize] = writer.push(&longer);
            writer.add_section(&LightmapSize([8; 2])).unwrap();
        }
        if let Some(color) = self.color {
            let [r, g, b, a] = color.map(|channel| (channel * 65535.0) as u32);
            let extra = |[x, y, _]: [f32; 3]| [[r | g << 16, b | a << 16], uv(-x, y)];
            mesh.streams[Stream::Extra as usize] = writer.push(&CORNERS.map(extra));
            mesh.attributes.colors = true;
            mesh.attributes.uv_sets = 2;
        }
        if self.joint.is_some() {
            let first_joint_alone = [0, 0, 0, 0, u16::MAX, 0, 0, 0];
            mesh.streams[Stream::Skin as usize] = writer.push(&[first_joint_alone; 4]);
            mesh.joint_bounds = vec![bounds];
        }
        if self.morph_weight.is_some() {
            mesh.streams[Stream::Morphs as usize] = writer.push(&[[0, i16::MAX, 0, 0, 0, 0]; 2]);
            mesh.morph_targets = vec![MorphTarget {
                first_vertex: 2,
                vertex_count: 2,
                first_delta: 0,
                position_scale: 10.0,
                reach: Aabb::around([[0.0; 3], [0.0, 10.0, 0.0]]),
            }];
        }

        let mut lod = |error, indices: &[u16], count| {
            let mut lod = Lod::default();
            lod.error = error;
            lod.indices = writer.push(indices);
            lod.index_count = count;
            lod.ranges = vec![IndexRange { first: 0, count }];
            lod
        };
        mesh.lods.push(lod(0.0, &[0, 1, 2, 0, 2, 3], 6));
        let coarse = self.coarse_error.map(|error| lod(error, &[0, 1, 2, 0], 3));
        mesh.lods.extend(coarse);
        writer.finish(&mesh).unwrap()
    }

    fn model(&self, mesh: AssetId, material: AssetId) -> model::Model {
        let part = |asset| Part::new("", asset);
        let mut shown = Node::default();
        let sheet = shown.mesh.insert(NodeMesh::new(0, vec![0]));
        sheet.skin = self.joint.map(|_| 0);
        sheet.weights = self.morph_weight.into_iter().collect();
        sheet.target_names = self.morph_weight.iter().map(|_| "up".into()).collect();
        let joint = Node::new("", None, self.joint.unwrap_or_default());
        let mut model = model::Model::default();
        model.nodes = vec![shown, joint];
        model.meshes = vec![part(mesh)];
        model.materials = vec![part(material)];
        model.skins = vec![model::Skin {
            joints: vec![1],
            inverse_binds: vec![lodestone_runtime::glam::Mat4::IDENTITY.to_cols_array_2d()],
        }];
        model.bounds = Aabb::around(CORNERS);
        model.scenes = vec![ModelScene::new(vec![0, 1])];
        model
    }
}
