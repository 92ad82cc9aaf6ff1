//! Scenes of boxes and sheets, for an agent who is 0.8 m wide and 1.8 m tall.

use std::fmt::Write;

use lodestone_runtime::{
    Assets,
    glam::{Quat, Vec3, Vec3Swizzles},
    navigation::{Navigation, Path},
};
use lodestone_tests::{DESKTOP, Studio, studio};

pub const SCENE: &str = "yard.scene.toml";
pub const NAVMESH: &str = "yard.scene.toml#navmesh";
pub const AGENT: &str = "navmesh = { radius = 0.4, height = 1.8 }\n";

/// The corners of the cube from 0 to 1, and all its sides but the lowest.
const LID: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1
f 4 3 2 1\nf 5 6 7 8\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";
const SHEET: &str = "v 0 0 0\nv 0 0 1\nv 1 0 1\nv 1 0 0\nf 1 2 3 4\n";

/// A place in the scene, turned about the vertical.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub origin: Vec3,
    pub degrees: f32,
}

impl Site {
    /// One of a series of places that lie apart, each another way on the grid. The first lies square on it.
    pub fn nth(number: usize, spacing: f32) -> Self {
        let [column, row] = [number % 6, number / 6].map(|count| count as f32);
        let origin = Vec3::new(column * (spacing + 0.037), 0.0, row * (spacing + 0.053));
        Self { origin, degrees: if number.is_multiple_of(4) { 0.0 } else { number as f32 * 15.0 } }
    }

    pub fn at(self, local: [f32; 3]) -> Vec3 {
        self.origin + Quat::from_rotation_y(self.degrees.to_radians()) * Vec3::from(local)
    }
}

pub struct Yard {
    pub text: String,
    pub site: Site,
}

impl Yard {
    pub fn new(keys: &str) -> Self {
        Self { text: keys.into(), site: Site::default() }
    }

    /// Stretches `cube`, `lid` or `sheet` from `min` to `max`.
    pub fn add(&mut self, model: &str, min: [f32; 3], max: [f32; 3]) -> &mut Self {
        let size = Vec3::from(max) - Vec3::from(min);
        let scale = if model == "sheet" { size.with_y(1.0) } else { size };
        self.place(&format!("{model}.obj"), min).key(&format!("scale = {:?}", scale.to_array()))
    }

    pub fn place(&mut self, model: &str, position: [f32; 3]) -> &mut Self {
        let (position, degrees) = (self.site.at(position).to_array(), self.site.degrees);
        self.key(&format!(
            "[[objects]]\nmodel = '{model}'\nposition = {position:?}\nrotation = [0, {degrees}, 0]"
        ))
    }

    /// Adds a line to the last object.
    pub fn key(&mut self, line: &str) -> &mut Self {
        writeln!(self.text, "{line}").unwrap();
        self
    }

    /// A slab whose top is at 0, and reaches so far from the site.
    pub fn floor(&mut self, reach: f32) -> &mut Self {
        self.add("cube", [-reach, -0.5, -reach], [reach, 0.0, reach])
    }

    pub fn write(&self) -> Studio {
        let studio = studio!(DESKTOP);
        studio.write("cube.obj", format!("{LID}f 1 2 6 5\n"));
        studio.write("lid.obj", LID);
        studio.write("sheet.obj", SHEET);
        studio.write(SCENE, &self.text);
        studio
    }

    pub fn cook(&self) -> (Studio, Navigation) {
        let studio = self.write();
        studio.cook();
        let navigation = open(&studio).1;
        (studio, navigation)
    }
}

pub fn open(studio: &Studio) -> (Assets, Navigation) {
    let assets = Assets::open(studio.built("desktop")).unwrap();
    let mut navigation = Navigation::new(&assets, SCENE);
    navigation.settle(&[Vec3::ZERO]).unwrap();
    (assets, navigation)
}

pub fn area(studio: &Studio) -> f32 {
    studio.inspect(NAVMESH)["area"].as_f64().unwrap() as f32
}

/// The path between two places of a site.
#[track_caller]
pub fn path(navigation: &Navigation, site: Site, from: [f32; 3], to: [f32; 3]) -> Path {
    navigation.path(site.at(from), site.at(to)).unwrap()
}

/// Whether the agent can stand just there.
pub fn is_walkable(navigation: &Navigation, point: Vec3) -> bool {
    navigation.nearest(point, 0.01).is_some_and(|nearest| nearest.xz().distance(point.xz()) < 1e-3)
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
