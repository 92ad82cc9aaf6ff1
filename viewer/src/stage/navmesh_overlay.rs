//! A scene's navmesh, drawn over it as a sheet of blue triangles.

use lodestone_runtime::{
    AssetId, Assets, Error, Handle, Material, Mesh, Model, Result,
    formats::{
        Aabb, BlobWriter, Trs,
        material::{self, Alpha},
        mesh::{self, Frame, Grid, IndexRange, IndexWidth, Lod, Submesh},
        model::{self, ModelScene, Node, NodeMesh, Part},
    },
    glam::{Mat4, Vec3},
    navigation::Navigation,
    render::DrawList,
};

const COLOR: [f32; 4] = [0.0, 0.45, 1.0, 0.6];

/// The gap along each edge of a triangle, in cells.
const INSET: f32 = 0.04;

pub struct NavmeshOverlay {
    pub asset: AssetId,
    /// Why the last update could not load it all.
    pub error: Option<Error>,
    assets: Assets,
    name: String,
    navigation: Navigation,
    /// The revision of `navigation` that the latest model was made of.
    revision: u64,
    shown: Option<Sheet>,
    uploading: Option<Sheet>,
}

struct Sheet {
    model: Handle<Model>,
    /// The model finds these by name only while they are live.
    _parts: (Handle<Mesh>, Handle<Material>),
}

impl NavmeshOverlay {
    /// `name` is the navmesh's.
    pub fn new(assets: &Assets, name: &str) -> Self {
        Self {
            asset: AssetId::of(name),
            error: None,
            assets: assets.clone(),
            name: name.into(),
            navigation: Navigation::new(assets, name),
            revision: 0,
            shown: None,
            uploading: None,
        }
    }

    /// Follows the camera and any recook, for one frame or until it has settled.
    pub fn update(&mut self, camera: Vec3, settles: bool) {
        self.error = self.load(camera, settles).err();
    }

    fn load(&mut self, camera: Vec3, settles: bool) -> Result<()> {
        let navigation = &mut self.navigation;
        let loaded =
            if settles { navigation.settle(&[camera]) } else { navigation.update(&[camera]) };
        if self.revision != navigation.revision() && (settles || self.uploading.is_none()) {
            self.revision = navigation.revision();
            self.uploading = self.add_model()?;
            self.shown = self.shown.take().filter(|_| self.uploading.is_some());
        }
        if let Some(sheet) = self.uploading.as_ref().filter(|_| settles) {
            sheet.model.wait()?;
        }
        self.shown = self.uploading.take_if(|sheet| sheet.model.is_ready()).or(self.shown.take());
        loaded
    }

    pub fn is_settled(&self) -> bool {
        (self.navigation.is_settled() || self.error.is_some())
            && self.revision == self.navigation.revision()
            && self.uploading.is_none()
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        if let Some(sheet) = &self.shown {
            list.model(&sheet.model, Mat4::IDENTITY).casts_shadow(false);
        }
    }

    /// A model of the loaded triangles, if there are any.
    fn add_model(&self) -> Result<Option<Sheet>> {
        // Half a cell is as far as the navmesh may lie below a floor.
        let cell = self.navigation.descriptor().map_or(0.0, |navmesh| navmesh.cell_size);
        let triangles =
            self.navigation.triangles().flat_map(|corners| inset(corners, INSET * cell));
        let points: Vec<_> =
            triangles.map(|corner| (corner + Vec3::Y * cell / 2.0).to_array()).collect();
        if points.is_empty() {
            return Ok(None);
        }
        let name = |part: &str| format!("{}/overlay/{}/{part}", self.name, self.revision);
        let mesh: Handle<Mesh> = self.assets.add_blob(&name("mesh"), mesh_blob(&points)?, &[]);
        let mut paint = material::Material::default();
        (paint.base_color, paint.alpha, paint.unlit) = (COLOR, Alpha::Blend, true);
        let material: Handle<Material> =
            self.assets.add_blob(&name("material"), BlobWriter::new().finish(&paint)?, &[]);

        let (mut model, mut node) = (model::Model::default(), Node::new("", None, Trs::IDENTITY));
        node.mesh = Some(NodeMesh::new(0, vec![0]));
        (model.nodes, model.scenes) = (vec![node], vec![ModelScene::new(vec![0])]);
        (model.meshes, model.materials) =
            (vec![Part::new("", mesh.id())], vec![Part::new("", material.id())]);
        model.bounds = Aabb::around(points);
        let blob = BlobWriter::new().finish(&model)?;
        let model = self.assets.add_blob(&name("model"), blob, &[mesh.id(), material.id()]);
        Ok(Some(Sheet { model, _parts: (mesh, material) }))
    }
}

/// A triangle whose edges have moved in by `gap`, or by less if it is thin.
fn inset([a, b, c]: [Vec3; 3], gap: f32) -> [Vec3; 3] {
    let sides = Vec3::new(b.distance(c), c.distance(a), a.distance(b));
    let centre = (a * sides.x + b * sides.y + c * sides.z) / sides.element_sum();
    let inradius = (b - a).cross(c - a).length() / sides.element_sum();
    [a, b, c].map(|corner| corner.lerp(centre, (gap / inradius).min(0.25)))
}

/// Each three points are a triangle.
fn mesh_blob(points: &[[f32; 3]]) -> Result<Vec<u8>> {
    let (mut mesh, mut lod, count) = (mesh::Mesh::default(), Lod::default(), points.len() as u32);
    (lod.index_count, lod.ranges) = (count, vec![IndexRange { first: 0, count }]);
    (mesh.vertex_count, mesh.submeshes, mesh.lods) =
        (count, vec![Submesh::new(0, count)], vec![lod]);
    (mesh.position_grid, mesh.index_width) = (Grid::WIDE, IndexWidth::U32);
    (mesh.bounds, mesh.unit) = (Aabb::around(points.iter().copied()), 1.0);
    let positions = points.as_flattened().iter().map(|value| value.to_bits()).collect();
    let surface =
        [Frame { normal: Vec3::Y.into(), tangent: [0.0; 4] }.pack(), 0].repeat(points.len());
    let streams = [positions, surface, Vec::new(), Vec::new(), Vec::new()];
    Ok(mesh.write(streams, vec![(0..count).collect()])?)
}
