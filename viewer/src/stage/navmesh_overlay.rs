//! A scene's navmesh, drawn over it as a sheet of blue triangles.

use lodestone_runtime::{
    AssetId, Assets, Error, Handle, Model, Result,
    editing::EditableMesh,
    formats::material::{Alpha, Material},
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
    shown: Option<Handle<Model>>,
    uploading: Option<Handle<Model>>,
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
            sheet.wait()?;
        }
        self.shown = self.uploading.take_if(|sheet| sheet.is_ready()).or(self.shown.take());
        loaded
    }

    pub fn is_settled(&self) -> bool {
        (self.navigation.is_settled() || self.error.is_some())
            && self.revision == self.navigation.revision()
            && self.uploading.is_none()
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        if let Some(sheet) = &self.shown {
            list.model(sheet, Mat4::IDENTITY).casts_shadow(false);
        }
    }

    /// A model of the loaded triangles, if there are any.
    fn add_model(&self) -> Result<Option<Handle<Model>>> {
        // Half a cell is as far as the navmesh may lie below a floor.
        let cell = self.navigation.descriptor().map_or(0.0, |navmesh| navmesh.cell_size);
        let triangles =
            self.navigation.triangles().flat_map(|corners| inset(corners, INSET * cell));
        let points: Vec<_> = triangles.map(|corner| corner + Vec3::Y * cell / 2.0).collect();
        if points.is_empty() {
            return Ok(None);
        }
        let name = |part: &str| format!("{}/overlay/{}/{part}", self.name, self.revision);
        let triangles =
            (0..points.len() as u32).step_by(3).map(|at| [at, at + 1, at + 2]).collect();
        let mesh = self.assets.make(&name("mesh"), &EditableMesh::new(points, triangles))?;
        let mut paint = Material::default();
        (paint.base_color, paint.alpha, paint.unlit) = (COLOR, Alpha::Blend, true);
        Ok(Some(mesh.with_material(&self.assets.make_material(&name("material"), &paint)?)))
    }
}

/// A triangle whose edges have moved in by `gap`, or by less if it is thin.
fn inset([a, b, c]: [Vec3; 3], gap: f32) -> [Vec3; 3] {
    let sides = Vec3::new(b.distance(c), c.distance(a), a.distance(b));
    let centre = (a * sides.x + b * sides.y + c * sides.z) / sides.element_sum();
    let inradius = (b - a).cross(c - a).length() / sides.element_sum();
    [a, b, c].map(|corner| corner.lerp(centre, (gap / inradius).min(0.25)))
}
