//! Baked scenes. Most are built by hand from the stored types so that every number in them is known.

mod cooked;
mod cubes;
mod highlights;
mod lightmaps;
mod placing;

use std::f32::consts::PI;

use lodestone_formats::{
    AssetId, Trs,
    bake::{
        AmbientCubes, Bake, Cube, Layer, LightGroup, Lightmap, NamedLight, Page, Rectangle,
        SceneBake,
    },
    chunk::{ByGroup, Rgb9e5},
    material::Material,
    scene::{self, LastingId, Object},
    texture::{Shape, Texture, TextureFormat},
};
use lodestone_runtime::{
    Handle, Mesh, Model, Scene,
    glam::{Affine3A, Vec3},
    render::DrawList,
    scene::{ObjectId, Objects},
};
use lodestone_tests::Picture;

use crate::{
    rig::{Rig, facing, levels},
    sheets::Sheet,
};

/// The width and height of a page.
const SIDE: u32 = 8;

/// The levels of a white, wholly rough surface.
fn white_under(irradiance: impl Into<Vec3>) -> [u8; 3] {
    levels(irradiance.into() / PI)
}

fn lamps() -> LightGroup {
    LightGroup::of_emitter(0)
}

/// The light at a texel.
type Painter<'a> = dyn Fn(u32, u32) -> Vec3 + 'a;

/// A scene that is being put together. It has the groups `sky`, `sun` and `lamps`.
struct Workbench {
    rig: Rig,
    scene: scene::Scene,
    bake: Bake,
    /// What keeps the parts loaded.
    held: Vec<lodestone_runtime::UntypedHandle>,
    /// The mesh that is drawn in place of every sheet's.
    lightmapped: AssetId,
}

/// A scene that has been spawned.
struct Spawned {
    rig: Rig,
    scene: Handle<Scene>,
    objects: Objects,
    root: ObjectId,
}

impl Workbench {
    fn new() -> Self {
        Self::on(Rig::new())
    }

    fn on(rig: Rig) -> Self {
        let mesh = rig.add::<Mesh>(Sheet { lightmap_uvs: true, ..Sheet::default() }.mesh(), &[]);
        let (mut scene, mut named) = (scene::Scene::default(), SceneBake::default());
        named.lights.push(NamedLight {
            name: "lamps".into(),
            group: lamps(),
            materials: Vec::new(),
        });
        scene.bake = Some(named);
        Self { rig, scene, bake: Bake::default(), lightmapped: mesh.id(), held: vec![mesh.into()] }
    }

    fn texture(&mut self, format: TextureFormat, size: [u32; 2], texels: &[[u8; 4]]) -> AssetId {
        let mut texture = Texture::new(format, size);
        (texture.shape, texture.layers) = (Shape::Array, texels.len() as u32 / (size[0] * size[1]));
        self.held.push_mut(self.rig.texture(texture, texels).into()).id()
    }

    /// Adds a page with the light that each group has at a texel, and returns its number.
    fn page(&mut self, size: [u32; 2], groups: &[(LightGroup, &Painter<'_>)]) -> u32 {
        let (mut page, mut texels) = (Page::new(size), Vec::new());
        for &(group, light) in groups {
            page.layers.push(Layer { group, scale: 1.0, stops: 0.0, lit: Vec::new() });
            texels.extend(texels_of(size, |x, y| bytemuck::cast(Rgb9e5::new(light(x, y).into()))));
        }
        page.light =
            (!groups.is_empty()).then(|| self.texture(TextureFormat::Rgb9e5, size, &texels));
        self.bake.pages.push(page);
        self.bake.pages.len() as u32 - 1
    }

    /// A page that the sky lights evenly.
    fn even_page(&mut self, irradiance: impl Into<Vec3>) -> u32 {
        let irradiance = irradiance.into();
        self.page([SIDE; 2], &[(LightGroup::SKY, &|_, _| irradiance)])
    }

    /// Gives a page the direction of its light, the sun's share at each texel, and the tint of glass.
    fn shade(&mut self, page: u32, towards: Vec3, share: impl Fn(u32, u32) -> f32, tint: [u8; 4]) {
        let size = self.bake.pages[page as usize].size;
        let byte = |value: f32| (value * 255.0).round() as u8;
        let first =
            |x, y| (towards.normalize() / 2.0 + 0.5).extend(share(x, y)).to_array().map(byte);
        let texels = [texels_of(size, first), texels_of(size, |_, _| tint)].concat();
        self.bake.pages[page as usize].shading =
            Some(self.texture(TextureFormat::Rgba8, size, &texels));
    }

    fn model(&mut self, material: Material) -> Handle<Model> {
        let model = self.rig.sheet(material);
        self.held.push(model.clone().into());
        model
    }

    /// Places a sheet, whose lightmap is the whole of a page.
    fn place(&mut self, model: &Handle<Model>, transform: Trs, page: u32) -> &mut Lightmap {
        let name = format!("sheet {}", self.scene.objects.len());
        self.scene.objects.push_mut(Object::new(&name, transform)).model = Some(model.id());
        let whole = Rectangle { origin: [0.0; 2], size: [SIDE as f32; 2] };
        self.bake.lightmaps.push_mut(Lightmap {
            mesh: model.get().unwrap().descriptor().meshes[0].asset,
            lightmapped: self.lightmapped,
            object: LastingId::named(&name),
            node: 0,
            instance: 0,
            transform: transform.matrix().map(|[x, y, z, _]| [x, y, z]),
            page,
            front: whole,
            back: whole,
        })
    }

    /// A sheet that fills a [`facing`] frame.
    fn wall(&mut self, material: Material, page: u32) -> &mut Lightmap {
        let model = self.model(material);
        self.place(&model, Trs { scale: [2.0; 3], ..Trs::IDENTITY }, page)
    }

    /// Puts cubes a metre apart from −3.5 to 3.5, with the sky's `light` from every side. `walls` are triangles.
    fn cubes(&mut self, walls: &[[Vec3; 3]], light: impl Fn(Vec3) -> Vec3) {
        let places = (0..512)
            .map(|at| Vec3::new((at % 8) as f32, (at / 8 % 8) as f32, (at / 64) as f32) - 3.5);
        let (mut cubes, mut around, mut sides) = (Vec::new(), Vec::new(), Vec::new());
        for position in places.filter(|position| position.y.abs() < 2.0 && position.z.abs() < 2.0) {
            cubes.push(Cube {
                position: position.into(),
                reach: 2.0,
                sun: [0; 4],
                walls: cubes.len() as u32,
            });
            around.push(Cube::measure_walls(2.0, |direction| cast(walls, position, direction)));
            sides.push([Rgb9e5::new(light(position).into()); 6]);
        }
        let light = ByGroup::from_iter([(LightGroup::SKY, sides)]);
        self.bake.cubes = AmbientCubes::new(&cubes, &around, &light).unwrap();
    }

    /// Makes the scene an asset, or reloads the one of this name.
    fn publish(&self, name: &str) -> Handle<Scene> {
        let (assets, parts) =
            (&self.rig.assets, Vec::from_iter(self.bake.parts().map(|(id, _)| id)));
        let bake =
            self.rig.add::<lodestone_runtime::Bake>(self.bake.clone().to_blob().unwrap(), &parts);
        let models = self.scene.objects.iter().filter_map(|object| object.model);
        let scene = assets.add_blob(
            name,
            self.scene.to_blob().unwrap(),
            &Vec::from_iter(models.chain([bake.id()])),
        );
        assets.settle();
        scene
    }

    fn spawn(self) -> Spawned {
        let (scene, mut objects) = (self.publish("baked"), Objects::new());
        let root = objects.spawn_scene(&scene).unwrap();
        Spawned { rig: self.rig, scene, objects, root }
    }
}

impl Spawned {
    fn draw(&mut self) -> Picture {
        self.draw_with(facing())
    }

    fn draw_with(&mut self, mut list: DrawList<'_>) -> Picture {
        self.objects.update(0.0);
        self.objects.draw(&mut list);
        self.rig.draw(&list)
    }
}

fn texels_of(size: [u32; 2], texel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<[u8; 4]> {
    (0..size[0] * size[1]).map(|at| texel(at % size[0], at / size[0])).collect()
}

fn cast(walls: &[[Vec3; 3]], origin: Vec3, direction: [f32; 3]) -> Option<f32> {
    let ray = lodestone_formats::bvh::Ray::new(origin.into(), direction);
    let hits = walls.iter().filter_map(|corners| ray.hit_triangle(corners.map(Into::into), 1e3));
    hits.map(|hit| hit.distance).reduce(f32::min)
}

/// The two triangles of the square from −1 to 1 in x and y, under `transform`.
fn square(transform: Affine3A) -> [[Vec3; 3]; 2] {
    let corner = |x, y| transform.transform_point3(Vec3::new(x, y, 0.0));
    [-1.0, 1.0].map(|side| [corner(-1.0, -1.0), corner(1.0, 1.0), corner(side, -side)])
}

/// A wall of no thickness in the plane x = 0, from z = `from` to `to`.
fn partition(from: f32, to: f32) -> [[Vec3; 3]; 2] {
    let axes = [Vec3::Z * (to - from) / 2.0, Vec3::Y * 50.0, Vec3::X, Vec3::Z * (from + to) / 2.0];
    square(Affine3A::from_cols_array_2d(&axes.map(Into::into)))
}
