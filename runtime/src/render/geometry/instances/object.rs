//! What the meshes of one placement share: a tint, and baked light as a cube, a lattice of cubes or a lightmap.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat3A, UVec3, Vec3, Vec3A, Vec4};
use lodestone_formats::bake::Lightmap;

use crate::render::{frame::Bounds, inputs::Ambient};

// The kinds of light, as in baked/objects.wesl.
const CUBE: u32 = 1;
const LATTICE: u32 = 2;
const LIGHTMAP: u32 = 3;

/// A side of a model takes one cube up to this many metres. So the limbs of a person who stands at a wall
/// fetch no light from behind it.
const ONE_CUBE: f32 = 2.0;
const MAX_ALONG_AXIS: u32 = 8;
const MAX_CUBES: u32 = 32;

/// `Object` in baked/objects.wesl, which says what `data` holds for each kind.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Object {
    pub tint: [f32; 4],
    sun: [f32; 3],
    kind: u32,
    data: [[f32; 4]; 6],
}

impl Object {
    pub fn new(tint: Vec4, light: Option<Ambient>) -> Self {
        let mut object = Self { tint: tint.into(), sun: [1.0; 3], ..Self::zeroed() };
        if let Some(light) = light {
            (object.sun, object.kind) = (light.sun.into(), CUBE);
            let spare = light.unshadowed_sun.to_array();
            for (side, data) in object.data.iter_mut().enumerate() {
                *data = light.cube[side].extend(spare[side % 3]).into();
            }
        }
        object
    }

    /// `page` is where the page's texels are, and `size` its width, its height and the texels in a row there.
    pub fn lightmapped(
        tint: Vec4,
        lightmap: &Lightmap,
        page: u32,
        size: [u32; 3],
        scene_to_world: Mat3A,
    ) -> Self {
        let [front, back] = [lightmap.front, lightmap.back].map(bytemuck::cast);
        let axis =
            |at: usize| scene_to_world.col(at).normalize_or_zero().extend(size[at] as f32).into();
        let data = [front, back, axis(0), axis(1), axis(2), [0.0; 4]];
        Self { tint: tint.into(), sun: [1.0; 3], kind: page << 2 | LIGHTMAP, data }
    }
}

/// The points at which a model takes its ambient cubes: the centres of the cells that its box is cut into.
#[derive(Clone, Copy)]
pub(crate) struct Lattice {
    centre: Vec3A,
    /// From one point to the next along each of the model's axes, in the world.
    steps: Mat3A,
    counts: UVec3,
}

impl Lattice {
    /// Cuts a box that stands at `transform` into cells of about `step` metres, or into just one without that.
    #[inline]
    pub fn new(bounds: &Bounds, transform: &Affine3A, step: Option<f32>) -> Self {
        let centre = transform.transform_point3a(bounds.centre);
        let single = Self { centre, steps: Mat3A::ZERO, counts: UVec3::ONE };
        step.and_then(|step| single.cut(bounds, transform, step)).unwrap_or(single)
    }

    fn cut(self, bounds: &Bounds, transform: &Affine3A, step: f32) -> Option<Self> {
        let count = |metres: f32| if metres > ONE_CUBE { (metres / step).ceil() as u32 } else { 1 };
        let mut counts = UVec3::from(sides(bounds, transform).to_array().map(count));
        counts = counts.min(UVec3::splat(MAX_ALONG_AXIS));
        while counts.element_product() > MAX_CUBES {
            let most = counts.max_position();
            counts[most] -= 1;
        }
        // An axis with one point may be flat, and must still have a length to be inverted.
        let cell = Vec3::from(bounds.half) * 2.0 / counts.as_vec3();
        let steps = transform.matrix3
            * Mat3A::from_diagonal(Vec3::select(counts.cmpgt(UVec3::ONE), cell, Vec3::ONE));
        (counts != UVec3::ONE && steps.determinant().is_normal()).then_some(Self {
            steps,
            counts,
            ..self
        })
    }

    /// Whether a box is too large for one lattice to follow the light in it.
    pub fn is_too_coarse_for(bounds: &Bounds, transform: &Affine3A, step: f32) -> bool {
        sides(bounds, transform).max_element() > step * MAX_ALONG_AXIS as f32
    }

    /// The box around its points.
    pub fn bounds(&self) -> Bounds {
        Bounds { centre: self.centre, half: self.steps.abs() * self.middle() }
    }

    /// How many objects it takes: one for each cube and, before several, one that says where they are.
    pub fn object_count(&self) -> usize {
        let cubes = self.counts.element_product() as usize;
        cubes + usize::from(cubes > 1)
    }

    /// Writes its objects, of which the first has the tint already. `open_sky` is for the points that find no
    /// light while others do.
    pub fn fill(
        &self,
        objects: &mut [Object],
        open_sky: &Ambient,
        light_at: &mut dyn FnMut(Vec3) -> Option<Ambient>,
    ) {
        let (head, cubes) = objects[..self.object_count()].split_at_mut(1);
        let tint = head[0].tint.into();
        if cubes.is_empty() {
            head[0] = Object::new(tint, light_at(self.centre.into()));
            return;
        }
        head[0] = Object::new(tint, None);
        for (number, cube) in (0..).zip(cubes) {
            let [x, y, _] = self.counts.to_array();
            let point = UVec3::new(number % x, number / x % y, number / x / y).as_vec3a();
            let light = light_at((self.centre + self.steps * (point - self.middle())).into());
            *cube = Object::new(tint, light.or(Some(*open_sky)));
            if light.is_some() {
                head[0].kind = LATTICE;
            }
        }
        if head[0].kind == LATTICE {
            let (inverse, counts) = (self.steps.inverse(), self.counts.as_vec3());
            for axis in 0..3 {
                head[0].data[axis] = inverse.col(axis).extend(counts[axis]).into();
            }
            head[0].data[3] = self.centre.extend(0.0).into();
        }
    }

    fn middle(&self) -> Vec3A {
        (self.counts - 1).as_vec3a() / 2.0
    }
}

/// The lengths of a box's sides in the world.
fn sides(bounds: &Bounds, transform: &Affine3A) -> Vec3 {
    let scales = [0, 1, 2].map(|axis| transform.matrix3.col(axis).length());
    Vec3::from(bounds.half) * 2.0 * Vec3::from(scales)
}
