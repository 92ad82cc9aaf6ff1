//! Scenes with `bake`, from their keys through the importer to their pixels.

mod closed_forms;
mod joins;
mod without_lightmaps;

use lodestone_runtime::{
    Scene,
    glam::Vec3,
    mesh_world::MeshWorld,
    render::{Camera, DrawList},
    scene::Objects,
};
use lodestone_tests::{DESKTOP, Picture, Studio, studio};

use crate::rig::Rig;

const SCENE: &str = "a.scene.toml";
const BAKE: &str = "bake = { texel = 0.25 }\n";

/// A square of 1 m around the origin that faces +Y.
const SQUARE: &str = "v -.5 0 -.5\nv -.5 0 .5\nv .5 0 .5\nv .5 0 -.5\nvt 0 0\nvt 0 1\nvt 1 1\nvt 1 0\nf 1/1 2/2 3/3 4/4\n";

const MATERIALS: [(&str, &str); 7] = [
    ("white", "color = [1, 1, 1]"),
    ("grey", "color = [0.5, 0.5, 0.5]"),
    ("black", "color = [0, 0, 0]"),
    ("glow", "color = [0, 0, 0]\nemissive = [40, 40, 40]"),
    ("ember", "color = [0, 0, 0]\nemissive = [0.5, 0.1, 0]"),
    ("mirror", "color = [1, 1, 1]\nmetallic = 1\nroughness = 0"),
    ("red_glass", "color = [1, 0, 0, 0.5]\nalpha = 'blend'"),
];

/// A cube of 1 m around the origin, whose faces look outwards or inwards.
fn cube(is_room: bool) -> String {
    let corners = (0..8).map(|corner| [0, 1, 2].map(|axis| (corner >> axis & 1) as f32 - 0.5));
    let sides =
        [[1, 5, 7, 3], [2, 4, 8, 6], [1, 2, 6, 5], [3, 7, 8, 4], [1, 3, 4, 2], [5, 6, 8, 7]];
    let faces = sides.map(|[a, b, c, d]| {
        if is_room { format!("f {d} {c} {b} {a}\n") } else { format!("f {a} {b} {c} {d}\n") }
    });
    corners.map(|[x, y, z]| format!("v {x} {y} {z}\n")).chain(faces).collect()
}

/// An object that shows `square`, `box` or `room`. More keys may follow.
fn object(model: &str, material: &str, position: [f32; 3], scale: [f32; 3]) -> String {
    format!(
        "[[objects]]\nmodel = '{model}.obj'\nmaterial = '{material}.material.toml'\nposition = {position:?}\nscale = {scale:?}\n"
    )
}

fn floor(material: &str, side: f32) -> String {
    object("square", material, [0.0; 3], [side, 1.0, side])
}

fn lamp(position: [f32; 3], candela: f32) -> String {
    format!("[[objects]]\nposition = {position:?}\nlight = {{ intensity = {candela} }}\n")
}

/// A project that has the models, the materials and this scene.
fn project(pipeline: &str, scene: &str) -> Studio {
    let studio = studio!(pipeline);
    studio.write("square.obj", SQUARE);
    studio.write("box.obj", cube(false));
    studio.write("room.obj", cube(true));
    for (name, keys) in MATERIALS {
        studio.write(&format!("{name}.material.toml"), keys);
    }
    studio.write(SCENE, scene);
    studio
}

/// A cooked scene in a game.
struct Stage {
    rig: Rig,
    objects: Objects,
    /// For a streamed scene.
    world: Option<MeshWorld>,
    exposure: f32,
    _studio: Studio,
}

impl Stage {
    fn new(scene: &str) -> Self {
        Self::of(project(DESKTOP, scene))
    }

    fn of(studio: Studio) -> Self {
        studio.cook();
        let (rig, mut objects) = (Rig::open(&studio.built("desktop")), Objects::new());
        let scene = rig.assets.load::<Scene>(SCENE);
        let is_streamed = scene.wait().unwrap().descriptor().cells.is_some();
        if !is_streamed {
            objects.spawn_scene(&scene).unwrap();
        }
        let world = is_streamed.then(|| MeshWorld::new(&rig.assets, scene));
        Self { rig, objects, world, exposure: 1.0, _studio: studio }
    }

    fn draw(&mut self, eye: impl Into<Vec3>, target: impl Into<Vec3>) -> Picture {
        let eye = eye.into();
        self.draw_as_from(eye, Camera::looking_at(eye, target.into()))
    }

    /// With the cells and proxies that a viewpoint at `streamed_for` would have.
    fn draw_as_from(&mut self, streamed_for: Vec3, camera: Camera) -> Picture {
        let mut list = DrawList::new(camera);
        if let Some(world) = &mut self.world {
            world.settle(&[streamed_for], &mut self.objects);
            list.statics(world.statics());
        }
        self.objects.update(0.0);
        self.objects.draw(&mut list);
        list.exposure(self.exposure);
        self.rig.draw(&list)
    }

    /// The pixel of a point of the floor, from close above it.
    fn on_floor(&mut self, x: f32, z: f32) -> [u8; 3] {
        self.draw([x, 0.3, z + 0.05], [x, 0.0, z]).centre()
    }
}

/// The greatest difference between two pictures, in levels.
fn largest_difference(a: &Picture, b: &Picture) -> u8 {
    let pairs = a.pixels().flatten().zip(b.pixels().flatten());
    pairs.map(|(a, b)| a.abs_diff(b)).max().unwrap()
}
