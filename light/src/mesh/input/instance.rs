//! A mesh at a place in the level, and what lies at each point of it.

use std::{
    ops::{Add, Mul, Sub},
    sync::Arc,
};

use glam::{Mat3, Mat4, Vec2, Vec3, Vec4};
use lodestone_formats::BlobHash;

use super::{Material, Mesh, Opacity, Passage, Texel, TextureMap};
use crate::{
    mesh::bvh::Aabb,
    rgb::{self, Rgb},
};

/// One placement of a mesh.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Names it in stored results, so it must be unique, and last while others come and go.
    pub id: u64,
    /// Its shape.
    pub mesh: Arc<Mesh>,
    /// One for each of the mesh's slots.
    pub materials: Arc<[Material]>,
    /// From the mesh's space to the level's. A mirror leaves the fronts of triangles outside.
    pub transform: Mat4,
    /// Whether the backs of double-sided triangles get light. Its receivers are then its texels, and
    /// the same texels again as seen from behind.
    pub has_backs: bool,
    /// Whether rays meet it. If not, it gets light and emits, but neither blocks nor reflects any.
    pub casts_shadow: bool,
    /// Whether its light is [given](crate::mesh::Given), and not solved.
    pub is_given: bool,
}

impl Instance {
    /// An instance whose fronts are to be lit.
    pub fn new(id: u64, mesh: Arc<Mesh>, materials: Arc<[Material]>, transform: Mat4) -> Self {
        Self {
            id,
            mesh,
            materials,
            transform,
            has_backs: false,
            casts_shadow: true,
            is_given: false,
        }
    }

    /// How many receivers it has.
    pub fn receiver_count(&self) -> u32 {
        (self.mesh.geometry.lightmap.texels.len() as u32) << u32::from(self.has_backs)
    }
}

/// A point of a mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) triangle: u32,
    /// Of the second and the third vertex.
    pub(crate) weights: [f32; 2],
}

impl Place {
    #[inline]
    pub(crate) fn mix<T>(self, [a, b, c]: [T; 3]) -> T
    where
        T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
    {
        a + (b - a) * self.weights[0] + (c - a) * self.weights[1]
    }
}

/// A texel in the level's space.
pub(crate) struct TexelFrame {
    pub(crate) texel: Texel,
    pub(crate) is_back: bool,
    pub(crate) position: Vec3,
    /// The normal for shading, and that of the triangle, both on the side that is lit.
    pub(crate) normal: Vec3,
    pub(crate) face: Vec3,
    /// The steps to the next pixel in its row and in its column.
    pub(crate) steps: [Vec3; 2],
}

/// An instance in a level.
#[derive(Debug)]
pub(crate) struct Placed {
    pub(crate) instance: Instance,
    pub(crate) linear: Mat3,
    pub(crate) inverse: Mat3,
    pub(crate) translation: Vec3,
    pub(crate) bounds: Aabb,
    /// The number that its first receiver has among the level's targets.
    pub(crate) first_target: u32,
    /// Whether all of its materials are opaque, and whether any emits.
    pub(crate) is_opaque: bool,
    pub(crate) emits: bool,
    /// The mean width of its texels.
    pub(crate) texel_width: f32,
    /// A distance that is safely greater than the rounding of its surfaces.
    pub(crate) gap: f32,
}

impl Placed {
    pub(crate) fn new(instance: Instance, first_target: u32) -> Self {
        let (linear, tree) = (Mat3::from_mat4(instance.transform), &instance.mesh.tree);
        let translation = instance.transform.w_axis.truncate();
        // An instance that is scaled to a plane still has a surface, so it is given some thickness.
        let thicken = |axis: Vec3, a: Vec3, b: Vec3| {
            if axis == Vec3::ZERO { a.cross(b).normalize_or_zero() * 1e-6 } else { axis }
        };
        let Mat3 { x_axis: x, y_axis: y, z_axis: z } = linear;
        let linear = Mat3::from_cols(thicken(x, y, z), thicken(y, z, x), thicken(z, x, y));
        let [x, y, z] = [linear.x_axis, linear.y_axis, linear.z_axis];
        let inverse = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)).transpose()
            * (1.0 / x.dot(y.cross(z)));
        let mut scales = [x, y, z].map(Vec3::length);
        scales.sort_by(f32::total_cmp);
        let bounds = tree.bounds.transformed(linear, translation);
        let is_sound = inverse.is_finite() && bounds.min.is_finite() && bounds.max.is_finite();
        let rounding = if is_sound { 1e-6 * bounds.magnitude() } else { 0.0 };
        Self {
            linear,
            inverse,
            translation,
            bounds: if is_sound { bounds.grow(rounding) } else { Aabb::EMPTY },
            first_target,
            is_opaque: instance.materials.iter().all(|one| one.opacity == Opacity::Opaque),
            emits: is_sound && instance.materials.iter().any(Material::emits),
            texel_width: instance.mesh.texel_width * scales[1],
            gap: 2.0 * tree.overlap * scales[1] + rounding,
            instance,
        }
    }

    /// A hash of all that a ray can learn of it.
    pub(crate) fn hash(&self) -> BlobHash {
        let Instance { id, mesh, materials, transform, has_backs, casts_shadow, .. } =
            &self.instance;
        let mut bytes = [mesh.hash.as_bytes(), bytemuck::bytes_of(transform)].concat();
        bytes.extend(id.to_le_bytes());
        bytes.extend([*has_backs, *casts_shadow].map(u8::from));
        materials.iter().for_each(|material| material.digest(&mut bytes));
        BlobHash::of(&bytes)
    }

    #[inline]
    pub(crate) fn material(&self, triangle: u32) -> &Material {
        let slot = self.instance.mesh.geometry.slots.get(triangle as usize);
        &self.instance.materials[slot.map_or(0, |&slot| slot as usize)]
    }

    /// A triangle's corners in the level's space.
    pub(crate) fn corners(&self, triangle: u32) -> [Vec3; 3] {
        self.own_corners(triangle).map(|corner| self.linear * corner + self.translation)
    }

    fn own_corners(&self, triangle: u32) -> [Vec3; 3] {
        let geometry = &self.instance.mesh.geometry;
        geometry.corners(&geometry.positions, triangle).unwrap_or_default()
    }

    /// The normal of a triangle's front, or zero if it has no area.
    pub(crate) fn face(&self, triangle: u32) -> Vec3 {
        let [a, b, c] = self.own_corners(triangle);
        (self.inverse.transpose() * (b - a).cross(c - a).normalize_or_zero()).normalize_or_zero()
    }

    /// The normal for shading, on the side of the triangle's front, which has the normal `face`.
    pub(crate) fn normal(&self, place: Place, face: Vec3) -> Vec3 {
        let geometry = &self.instance.mesh.geometry;
        let Some(normals) = geometry.corners(&geometry.normals, place.triangle) else {
            return face;
        };
        let normal = (self.inverse.transpose() * place.mix(normals)).normalize_or(face);
        if normal.dot(face) < 0.0 { -normal } else { normal }
    }

    pub(crate) fn uvs(&self, map: &TextureMap, triangle: u32) -> [Vec2; 3] {
        let geometry = &self.instance.mesh.geometry;
        geometry.corners(&geometry.uvs[map.uv_set.min(1)], triangle).unwrap_or_default()
    }

    fn sample(&self, map: Option<&TextureMap>, place: Place) -> Vec4 {
        map.map_or(Vec4::ONE, |map| map.sample(place.mix(self.uvs(map, place.triangle))))
    }

    /// The albedo and alpha at a point.
    pub(crate) fn color(&self, place: Place) -> Vec4 {
        let (material, geometry) = (self.material(place.triangle), &self.instance.mesh.geometry);
        let vertices = geometry.corners(&geometry.colors, place.triangle);
        let color = vertices.map_or(Vec4::ONE, |colors| place.mix(colors.map(Vec4::from)))
            * Vec4::from(material.color)
            * self.sample(material.color_map.as_ref(), place);
        Vec4::from(color.to_array().map(|value| if value > 0.0 { value.min(1.0) } else { 0.0 }))
    }

    #[inline]
    pub(crate) fn passage(&self, place: Place) -> Passage {
        if self.is_opaque {
            return Passage::Stopped;
        }
        match self.material(place.triangle).opacity {
            Opacity::Opaque => Passage::Stopped,
            opacity => opacity.passage(self.color(place)),
        }
    }

    /// Whether rays may pass through a triangle where it shows.
    pub(crate) fn is_clear(&self, triangle: u32) -> bool {
        !self.instance.casts_shadow
            || matches!(self.material(triangle).opacity, Opacity::Blend | Opacity::Glass)
    }

    /// The radiance that a point emits.
    pub(crate) fn emission(&self, place: Place) -> Rgb {
        let material = self.material(place.triangle);
        let cover = match material.opacity {
            Opacity::Opaque | Opacity::Glass => 1.0,
            Opacity::Cutout(cutoff) => f32::from(self.color(place).w >= cutoff),
            Opacity::Blend => self.color(place).w,
        };
        let texel = self.sample(material.emit_map.as_ref(), place).truncate();
        rgb::mul(material.emit, (texel * cover).to_array())
    }

    /// Where a point lies in the lightmap, counted in pixels.
    #[inline]
    pub(crate) fn pixel(&self, place: Place) -> Vec2 {
        place.mix(self.instance.mesh.geometry.pixels(place.triangle))
    }

    /// The receiver that holds the light of one side of a point.
    #[inline]
    pub(crate) fn receiver(&self, place: Place, is_back: bool) -> Option<u32> {
        let lightmap = &self.instance.mesh.geometry.lightmap;
        let ([width, height], count) = (lightmap.size, lightmap.texels.len() as u32);
        if count == 0 || is_back && !self.lights_back(place.triangle) {
            return None;
        }
        let pixel = self.pixel(place);
        let (x, y) = ((pixel.x as u32).min(width - 1), (pixel.y as u32).min(height - 1));
        let number = lightmap.numbers[y as usize * width as usize + x as usize];
        (number < count).then(|| number + count * u32::from(is_back))
    }

    /// Whether the back of a triangle gets light.
    pub(crate) fn lights_back(&self, triangle: u32) -> bool {
        self.instance.has_backs && self.material(triangle).is_double_sided
    }

    /// A receiver's texel, and whether it is that one's back.
    pub(crate) fn texel(&self, receiver: u32) -> (Texel, bool) {
        let texels = &self.instance.mesh.geometry.lightmap.texels;
        (texels[receiver as usize % texels.len()], receiver as usize >= texels.len())
    }

    /// How a triangle's weights change with a step along a row of pixels, and along a column.
    fn weights_per_pixel(&self, triangle: u32) -> [Vec2; 2] {
        let [a, b, c] = self.instance.mesh.geometry.pixels(triangle);
        let (b, c) = (b - a, c - a);
        [Vec2::new(c.y, -b.y), Vec2::new(-c.x, b.x)].map(|step| step / b.perp_dot(c))
    }

    pub(crate) fn frame(&self, receiver: u32) -> TexelFrame {
        let (texel, is_back) = self.texel(receiver);
        let place = Place { triangle: texel.triangle, weights: texel.weights };
        let ([a, b, c], face) = (self.own_corners(texel.triangle), self.face(texel.triangle));
        let mut steps = self
            .weights_per_pixel(texel.triangle)
            .map(|step| self.linear * ((b - a) * step.x + (c - a) * step.y));
        // A triangle that is squeezed in the lightmap says nothing about the size of its texels.
        if !steps.iter().all(|step| step.length() < 8.0 * self.texel_width) {
            let (u, v) = face.normalize_or(Vec3::Y).any_orthonormal_pair();
            steps = [u * self.texel_width, v * self.texel_width];
        }
        let side = if is_back { -1.0 } else { 1.0 };
        TexelFrame {
            texel,
            is_back,
            position: self.linear * place.mix([a, b, c]) + self.translation,
            normal: self.normal(place, face) * side,
            face: face * side,
            steps,
        }
    }

    /// The mean albedo over a receiver's texel, without the holes in it.
    pub(crate) fn albedo(&self, receiver: u32) -> Rgb {
        let Texel { triangle, weights, .. } = self.texel(receiver).0;
        let (material, steps) = (self.material(triangle), self.weights_per_pixel(triangle));
        let centre = self.color(Place { triangle, weights }).truncate();
        if material.color_map.is_none() || !(steps[0] + steps[1]).is_finite() {
            return centre.to_array();
        }
        // No two of these sixteen points share a row or a column, so stripes do not alias.
        let (mut sum, mut count) = (Vec3::ZERO, 0.0);
        for nth in 0..16u8 {
            let [x, y] = [nth, nth * 7 % 16].map(|step| (f32::from(step) - 7.5) / 16.0);
            let inside = (Vec2::from(weights) + steps[0] * x + steps[1] * y).max(Vec2::ZERO);
            let weights = (inside / (inside.x + inside.y).max(1.0)).to_array();
            let color = self.color(Place { triangle, weights });
            if matches!(material.opacity.passage(color), Passage::Stopped) {
                (sum, count) = (sum + color.truncate(), count + 1.0);
            }
        }
        if count > 0.0 { sum / count } else { centre }.to_array()
    }
}
