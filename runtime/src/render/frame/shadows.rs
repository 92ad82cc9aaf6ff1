//! Shadow maps: where they look, and their texture.
//!
//! Each of the sun's cascades covers a sphere around the camera, and moves in whole texels. So
//! turning changes no shadow at all, and walking does not make their edges crawl. Only the
//! part of a map that the camera can see into is cleared and drawn.
//!
//! An orthographic camera may stand at any distance from what it shows, so its spheres lie there.

use glam::{DVec3, Mat4, Vec2, Vec3, Vec4};

use super::view::{Eye, View, Viewport, planes_of};
use crate::render::{
    device::{Gpu, texture_2d},
    inputs::{Camera, Settings},
};

pub(crate) const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
pub(crate) const MAX_CASCADES: usize = 4;
/// Each cascade is this many times as wide as the one before.
const GROWTH: f32 = 3.2;
/// How far towards the sun, beyond a cascade, an object still casts into it. In metres.
const CASTER_REACH: f32 = 2000.0;
/// The share of its radius within which light/shadows.wesl has not begun to fade a cascade.
pub(super) const UNFADED: f32 = 0.85;

/// The cascades' centre, from the camera, and the radius of each, smallest first.
pub(crate) fn cascade_spheres(viewport: &Viewport, settings: &Settings) -> (Vec3, Vec<f32>) {
    let count = settings.shadow_cascades.clamp(1, MAX_CASCADES as u32) as i32;
    let distance = settings.shadow_distance.max(1e-3);
    let Some(corner) = viewport.half_size().map(Vec2::length) else {
        return (Vec3::ZERO, (0..count).rev().map(|i| distance / GROWTH.powi(i)).collect());
    };
    // The smallest holds the whole picture of the nearest things, and the largest all within reach.
    let [start, end] = viewport.occupied;
    let lead = ((end - start) / 2.0).min(1.5 * corner);
    let [smallest, largest] = [lead, (end - start - lead).min(distance).max(lead)].map(|depth| {
        // Radii go in steps, so that texels keep their size as things move.
        (((depth.hypot(corner) / UNFADED).log2() * 4.0).ceil() / 4.0).exp2()
    });
    let steps = ((largest / smallest).log(GROWTH).round() as i32).clamp(0, count - 1);
    let growth = (largest / smallest).powf(1.0 / steps.max(1) as f32);
    let radii = (0..=steps).rev().map(|i| largest / growth.powi(i));
    (viewport.camera.forward() * (start + lead), radii.collect())
}

/// The view of one cascade. It leaves out casters whose shadows the camera cannot see.
pub(crate) fn cascade(
    viewport: &Viewport,
    to_sun: Vec3,
    centre: Vec3,
    radius: f32,
    size: u32,
) -> View {
    let (middle, seen) = (viewport.camera.position.as_dvec3() + centre.as_dvec3(), viewport.view());
    // `right × up` is `to_sun`, so front faces wind as they do for the camera.
    let (right, up) = to_sun.any_orthonormal_pair();
    let texel = f64::from(radius) * 2.0 / f64::from(size);
    let off_grid = |axis: Vec3| DVec3::from(axis).dot(middle).rem_euclid(texel) as f32;
    let depth = 2.0 * radius + CASTER_REACH;
    let clip_from_world = Mat4::from_cols(
        right.extend(off_grid(right)) / radius,
        up.extend(off_grid(up)) / radius,
        to_sun.extend(radius) / depth,
        Vec4::W,
    );
    let clip_from_world = clip_from_world.transpose() * Mat4::from_translation(-centre);

    // Filtering and the normal offset read a few texels beside what is seen.
    let margin = 8.0 * texel as f32;
    let reach = |axis: Vec3| viewport.reach_along(axis, radius) + margin;
    let side = |axis: Vec3| (-axis).extend(reach(axis) + axis.dot(centre));
    let mut planes = [-right, right, -up, up, -to_sun].map(side).to_vec();
    // A shadow never comes back across a plane that the light travels away from.
    let behind = planes_of(seen.clip_from_world).into_iter().take(5);
    let behind = behind.filter(|plane| plane.truncate().dot(to_sun) >= 0.0);
    planes.extend(behind.map(|plane| plane + Vec4::W * margin * plane.truncate().length()));

    // The same reach, on the map, is the part that has to be cleared and drawn.
    let corner = |sign: f32| {
        let along = |axis: Vec3| (sign * reach(sign * axis) + off_grid(axis)) / radius;
        Vec2::new(along(right), along(up)).clamp(Vec2::NEG_ONE, Vec2::ONE)
    };
    let mut view = View::within(clip_from_world, Eye::Towards(to_sun), &planes);
    view.used = [corner(-1.0), corner(1.0)];
    view.shell = [0.0, radius];
    view.texel = Some(texel as f32);
    view
}

/// Where the headlamp is, from the eye. At the eye itself, no shadow of it could be seen.
pub(crate) fn headlamp_position(camera: &Camera) -> Vec3 {
    camera.rotation * Vec3::new(0.06, 0.1, 0.0)
}

/// The view of the headlamp, whose cone is 45° from its axis.
pub(crate) fn headlamp(camera: &Camera) -> View {
    let position = headlamp_position(camera);
    let near = if camera.view_height.is_some() { Camera::default().near } else { camera.near };
    View::perspective(position, camera.rotation, Vec2::ONE, near)
}

/// The depth of each shadow view. Maps lie side by side in a layer, as many as fit, since each
/// layer takes a pass and passes are what costs the game's thread most.
pub(crate) struct ShadowMaps {
    pub array: wgpu::TextureView,
    pub layers: Vec<wgpu::TextureView>,
    /// The side of a map, in texels.
    pub size: u32,
    pub columns: u32,
    count: u32,
}

impl ShadowMaps {
    pub fn new(gpu: &Gpu, size: u32, count: u32) -> Self {
        let layers = count.div_ceil(gpu.limits.max_texture_dimension_2d / size);
        let columns = count.div_ceil(layers);
        let mut descriptor = texture_2d("shadow maps", [size * columns, size], FORMAT);
        descriptor.size.depth_or_array_layers = layers;
        let texture = gpu.device.create_texture(&descriptor);
        let layer = |index| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                base_array_layer: index,
                array_layer_count: Some(1),
                ..Default::default()
            })
        };
        Self {
            array: texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2Array),
                ..Default::default()
            }),
            layers: (0..layers).map(layer).collect(),
            size,
            columns,
            count,
        }
    }

    /// Whether these are exactly `count` maps of `size`. In a wider layer, taps would round differently.
    pub fn are(&self, size: u32, count: u32) -> bool {
        (self.size, self.count) == (size, count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_used_part_of_a_cascade_fits_closely_round_what_is_in_view() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut signed = move || random.f32() * 2.0 - 1.0;
        for _ in 0..50 {
            let mut camera = Camera::from_yaw_pitch(Vec3::ONE, signed() * 180.0, signed() * 90.0);
            camera.fov_y = 1.2 + signed();
            let viewport = Viewport::new(camera, [21, 9]);
            let view = cascade(
                &viewport,
                Vec3::new(signed(), 1.0, signed()).normalize(),
                Vec3::ZERO,
                12.0,
                2048,
            );
            let (mut low, mut high) = (Vec2::ZERO, Vec2::ZERO);
            for step in 0..101 * 101 {
                let across = Vec2::new((step % 101) as f32, (step / 101) as f32) / 50.0 - 1.0;
                let point = camera.rotation * (across * viewport.tan_half).extend(-1.0).normalize();
                let on_map = view.clip_from_world.transform_point3(point * 11.9).truncate();
                (low, high) = (low.min(on_map), high.max(on_map));
            }
            assert!(view.used[0].cmple(low).all() && view.used[1].cmpge(high).all());
            assert!(view.used[0].abs_diff_eq(low, 0.03) && view.used[1].abs_diff_eq(high, 0.03));
        }
    }

    #[test]
    fn a_point_keeps_its_place_in_its_texel_as_the_camera_moves() {
        let to_sun = Vec3::new(0.4, 1.0, 0.3).normalize();
        let point = Vec3::new(803.0, 41.0, 517.0);
        let texel = |eye: Vec3| {
            let viewport = Viewport::new(Camera::from_yaw_pitch(eye, 0.0, 0.0), [16, 9]);
            let view = cascade(&viewport, to_sun, Vec3::ZERO, 12.0, 2048);
            (view.clip_from_world * (point - eye).extend(1.0)).truncate() * 1024.0
        };
        let first = texel(point + Vec3::ONE);
        for step in 1..50 {
            let moved = texel(point + Vec3::new(0.137, -0.05, 0.071) * step as f32) - first;
            assert!((moved - moved.round()).truncate().abs().max_element() < 0.01);
        }
    }
}
