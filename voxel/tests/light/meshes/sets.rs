//! Levels of rectangles, and reading their light back as a renderer would.

use std::sync::Arc;

use glam::{Mat4, Vec2, Vec3};
use lodestone_formats::world::{LightGroup, Sun};
use lodestone_light::mesh::{
    Block, Effort, Geometry, Instance, Level, Lights, Lit, Material, Mesh, Sky, Solution, Texel,
    Traced, in_turn,
};

pub const TEXEL: f32 = 0.25;

/// A corner and two edges. It faces along their cross product.
pub type Rectangle = [Vec3; 3];

pub fn at(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3::new(x, y, z)
}

pub fn flipped([corner, u, v]: Rectangle) -> Rectangle {
    [corner, v, u]
}

/// A square around the Y axis that faces up.
pub fn ground(half: f32, height: f32) -> Rectangle {
    [at(-half, height, -half), Vec3::Z * 2.0 * half, Vec3::X * 2.0 * half]
}

/// The sides of a box as seen from outside: +X, −X, +Y, −Y, +Z and −Z.
pub fn solid(min: Vec3, max: Vec3) -> Vec<Rectangle> {
    let edges = Vec3::AXES.map(|axis| axis * (max - min));
    let sides = (0..3).flat_map(|axis| {
        let [n, u, v] = [0, 1, 2].map(|step| edges[(axis + step) % 3]);
        [[min + n, u, v], [min, v, u]]
    });
    sides.collect()
}

/// The same as seen from inside. The floor has the number 3.
pub fn room(min: Vec3, max: Vec3) -> Vec<Rectangle> {
    solid(min, max).into_iter().map(flipped).collect()
}

pub fn grey(albedo: f32) -> Material {
    Material::matte([albedo; 3])
}

pub fn glowing(albedo: f32, radiance: f32) -> Material {
    Material { emit: [radiance; 3], ..grey(albedo) }
}

pub fn overcast() -> Lights {
    Lights { sky: Sky::uniform([1.0; 3]), ..Lights::default() }
}

pub fn sunny() -> Lights {
    let direction = at(-0.4, -1.0, -0.3).normalize().into();
    Lights { sun: Some(Sun { direction, color: [3.0; 3] }), ..overcast() }
}

/// The steps between the texels along each edge.
fn steps([_, u, v]: Rectangle) -> [u32; 2] {
    [u, v].map(|edge| (edge.length() / TEXEL - 0.01).ceil().max(1.0) as u32)
}

/// Each rectangle is a chart whose border lies on the centres of texels. UVs span each from 0 to 1.
pub fn mesh(rectangles: &[Rectangle]) -> Arc<Mesh> {
    let width = rectangles.iter().map(|&one| steps(one)[0] + 1).max().unwrap();
    let height = rectangles.iter().map(|&one| steps(one)[1] + 1).sum();
    let (mut geometry, mut top) = (Geometry::default(), 0);
    let lightmap = &mut geometry.lightmap;
    lightmap.size = [width, height];
    lightmap.numbers = vec![u32::MAX; (width * height) as usize];
    for (nth, &rectangle) in (0..).zip(rectangles) {
        let ([corner, u, v], [across, down]) = (rectangle, steps(rectangle));
        let size = Vec2::new(across as f32, down as f32);
        for uv in [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y] {
            geometry.positions.push(corner + u * uv.x + v * uv.y);
            geometry.uvs[0].push(uv);
            let pixel = uv * size + Vec2::new(0.5, top as f32 + 0.5);
            lightmap.uvs.push(pixel / Vec2::new(width as f32, height as f32));
        }
        geometry.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|own| own.map(|at| 4 * nth + at)));
        for (y, x) in (0..=down).flat_map(|y| (0..=across).map(move |x| (y, x))) {
            let inside = Vec2::new(x as f32, y as f32).clamp(Vec2::splat(0.0625), size - 0.0625);
            let Vec2 { x: s, y: t } = inside / size;
            let (half, weights) = if s >= t { (0, [s - t, t]) } else { (1, [s, t - s]) };
            let pixel = [x as u16, (top + y) as u16];
            lightmap.numbers[((top + y) * width + x) as usize] = lightmap.texels.len() as u32;
            lightmap.texels.push(Texel { pixel, triangle: 2 * nth + half, weights });
        }
        top += down + 1;
    }
    Arc::new(Mesh::new(geometry))
}

/// Objects, whose ids are their numbers.
#[derive(Clone, Default)]
pub struct Set {
    pub instances: Vec<Instance>,
    rectangles: Vec<Vec<Rectangle>>,
}

impl Set {
    pub fn with(self, rectangles: &[Rectangle], material: Material) -> Self {
        self.with_moved(rectangles, material, Mat4::IDENTITY)
    }

    pub fn with_moved(mut self, rectangles: &[Rectangle], material: Material, to: Mat4) -> Self {
        let (id, has_backs) = (self.instances.len() as u64, material.is_double_sided);
        let instance = Instance::new(id, mesh(rectangles), Arc::new([material]), to);
        self.instances.push(Instance { has_backs, ..instance });
        self.rectangles.push(rectangles.to_vec());
        self
    }

    pub fn solve(&self, lights: Lights) -> Solved {
        self.solve_with(lights, &Effort::normal())
    }

    pub fn solve_with(&self, lights: Lights, effort: &Effort) -> Solved {
        let level = Level::new(self.instances.clone(), lights);
        let solution = Solution::new(&level, &trace(&level, effort), &|_| None, effort, &in_turn);
        Solved { set: self.clone(), level, solution }
    }
}

pub fn trace(level: &Level, effort: &Effort) -> Vec<Traced> {
    Block::all(level).iter().map(|block| Traced::new(level, block, effort)).collect()
}

pub struct Solved {
    pub set: Set,
    pub level: Level,
    pub solution: Solution,
}

impl Solved {
    pub fn lit(&self, object: usize) -> &Lit {
        self.solution.texels(object as u64).unwrap()
    }

    /// The four texels that filtering mixes at a point in an object's own space, and their weights. It
    /// lies on the rectangle that has this number.
    pub fn taps(&self, (object, number): (usize, usize), point: Vec3) -> [(usize, f32); 4] {
        let rectangles = &self.set.rectangles[object];
        let count = |&one: &Rectangle| steps(one).map(|steps| steps + 1).iter().product::<u32>();
        let first = rectangles[..number].iter().map(count).sum::<u32>() as usize;
        let ([corner, u, v], [across, down]) = (rectangles[number], steps(rectangles[number]));
        let [(x, s), (y, t)] = [(u, across), (v, down)].map(|(edge, steps)| {
            let along = (point - corner).dot(edge) / edge.length_squared() * steps as f32;
            let before = (along as u32).min(steps - 1);
            (before as usize, along - before as f32)
        });
        let texel =
            |right: usize, lower: usize| first + (y + lower) * (across as usize + 1) + x + right;
        let weights = [(1.0 - s) * (1.0 - t), s * (1.0 - t), (1.0 - s) * t, s * t];
        std::array::from_fn(|tap| (texel(tap % 2, tap / 2), weights[tap]))
    }

    /// The irradiance of some groups that is shown at such a point.
    pub fn light_of(
        &self,
        on: (usize, usize),
        point: Vec3,
        counts: impl Fn(LightGroup) -> bool,
    ) -> Vec3 {
        let groups = self.lit(on.0).light.groups.iter().filter(|(group, _)| counts(*group));
        let taps = self.taps(on, point);
        groups
            .flat_map(|(_, light)| {
                taps.map(|(texel, weight)| Vec3::from(light[texel].rgb()) * weight)
            })
            .sum()
    }

    /// The green irradiance of all groups.
    pub fn light(&self, on: (usize, usize), point: Vec3) -> f32 {
        self.light_of(on, point, |_| true).y
    }

    /// The share of the sun, and its mask.
    pub fn sun(&self, on: (usize, usize), point: Vec3) -> [Vec3; 2] {
        [&self.lit(on.0).light.sun, &self.lit(on.0).sun_mask].map(|shares| {
            self.taps(on, point)
                .map(|(texel, weight)| Vec3::from(shares[texel].rgb()) * weight)
                .iter()
                .sum()
        })
    }
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, share: f32) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}
