//! Where a frame is seen from.

use glam::{EulerRot, Mat4, Quat, Vec2, Vec3};
use lodestone_formats::model;

/// A perspective or an [orthographic](Camera::orthographic) camera. It looks along its own −Z.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// The eye, in metres.
    pub position: Vec3,
    /// Turns the camera's axes into the world's.
    pub rotation: Quat,
    /// The vertical field of view, in radians. Default 60°.
    pub fov_y: f32,
    /// The distance to the near plane, in metres. Default 0.02.
    pub near: f32,
    /// If set, the camera is orthographic, and its picture is this many metres high.
    pub view_height: Option<f32>,
    /// The distance to an orthographic camera's far plane, in metres. Default 2,000. In perspective
    /// there is no far plane.
    pub far: f32,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            fov_y: 60f32.to_radians(),
            near: 0.02,
            view_height: None,
            far: 2000.0,
        }
    }
}

impl Camera {
    /// Angles are in degrees. Yaw 0 looks along −Z and yaw 90 along −X; positive pitch looks up.
    pub fn from_yaw_pitch(position: Vec3, yaw: f32, pitch: f32) -> Self {
        Self {
            position,
            rotation: Quat::from_euler(EulerRot::YXZ, yaw.to_radians(), pitch.to_radians(), 0.0),
            ..Self::default()
        }
    }

    /// An upright camera at `position` that has `target` in the middle of its picture.
    pub fn looking_at(position: Vec3, target: Vec3) -> Self {
        let (yaw, pitch) = angles(target - position);
        Self::from_yaw_pitch(position, yaw, pitch)
    }

    /// This camera with parallel rays, and a picture that is `view_height` metres high. Its `near` may
    /// then be zero or negative, and `fov_y` serves only for the sky and for an artist's LOD distances.
    #[must_use]
    pub fn orthographic(self, view_height: f32) -> Self {
        Self { view_height: Some(view_height), ..self }
    }

    /// The camera of a scene or a model, at the place that `transform` gives it. The picture's width
    /// follows from its height, and a perspective camera's far plane is not used.
    pub fn placed(lens: model::Camera, transform: Mat4) -> Self {
        let mut camera = Self::default();
        (_, camera.rotation, camera.position) = transform.to_scale_rotation_translation();
        match lens {
            model::Camera::Perspective { fov_y, near, .. } => Self { fov_y, near, ..camera },
            model::Camera::Orthographic { half_size, near, far } => {
                Self { near, far, ..camera }.orthographic(2.0 * half_size[1].abs())
            }
            _ => camera,
        }
    }

    /// A three-quarter view that a box nearly fills, in a picture `aspect` times as wide as high.
    pub fn framing(min: Vec3, max: Vec3, aspect: f32) -> Self {
        let mut camera = Self::from_yaw_pitch(Vec3::ZERO, 30.0, -20.0);
        let (centre, half) = ((min + max) / 2.0, (max - min) / 2.0);
        if !(centre.is_finite() && half.is_finite()) {
            return camera;
        }
        let tan_y = (camera.fov_y / 2.0).tan() * 0.9;
        let needed = |corner: u32| {
            let sign = Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
            let seen = camera.rotation.inverse() * (half * sign);
            seen.z + (seen.x.abs() / aspect).max(seen.y.abs()) / tan_y
        };
        let distance = (0..8).map(needed).fold(1e-4, f32::max);
        camera.position = centre - camera.forward() * distance;
        camera.near = camera.near.min(distance / 100.0);
        camera
    }

    /// The unit vector that the camera looks along.
    pub fn forward(&self) -> Vec3 {
        self.rotation * Vec3::NEG_Z
    }

    /// The angles of [`Camera::from_yaw_pitch`], in degrees.
    pub fn yaw_pitch(&self) -> (f32, f32) {
        angles(self.forward())
    }

    /// The origin and the unit direction of the ray through `pixel` of a picture of `size`. Pixels
    /// count from its top left corner.
    pub fn ray(&self, pixel: Vec2, size: Vec2) -> (Vec3, Vec3) {
        let across = (pixel - size / 2.0) * Vec2::new(1.0, -1.0) * self.height_at(1.0) / size.y;
        if self.view_height.is_some() {
            (self.position + self.rotation * across.extend(-self.near), self.forward())
        } else {
            (self.position, self.rotation * across.extend(-1.0).normalize())
        }
    }

    /// Where a point shows in a picture of `size`, or `None` if it is behind the near plane.
    pub fn project(&self, point: Vec3, size: Vec2) -> Option<Vec2> {
        let seen = self.rotation.inverse() * (point - self.position);
        let pixel = size / 2.0 + Vec2::new(seen.x, -seen.y) * size.y / self.height_at(-seen.z);
        (-seen.z >= self.near).then_some(pixel)
    }

    /// The metres from the bottom of the picture to its top, `depth` metres ahead.
    pub fn height_at(&self, depth: f32) -> f32 {
        self.view_height.unwrap_or_else(|| 2.0 * depth * (self.fov_y / 2.0).tan())
    }

    /// If it is orthographic, the distance at which perspective would show things as large. That
    /// stands in for every distance by which a level of detail is chosen.
    pub(crate) fn orthographic_distance(&self) -> Option<f32> {
        Some(self.view_height? / (2.0 * (self.fov_y / 2.0).tan()))
    }
}

fn angles(direction: Vec3) -> (f32, f32) {
    let level = direction.x.hypot(direction.z);
    // Straight up or down, any yaw would do; `atan2` of two negative zeros would pick 180°.
    let yaw = if level > 0.0 { (-direction.x).atan2(-direction.z) } else { 0.0 };
    (yaw.to_degrees(), direction.y.atan2(level).to_degrees())
}

#[cfg(feature = "voxel")]
impl From<Camera> for crate::voxel::Viewpoint {
    fn from(camera: Camera) -> Self {
        let viewpoint = Self::new(camera.position, camera.forward());
        camera.view_height.map_or(viewpoint, |height| viewpoint.orthographic(height))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaw_turns_left_and_pitch_looks_up() {
        let forward = |yaw, pitch| Camera::from_yaw_pitch(Vec3::ZERO, yaw, pitch).forward();
        assert!(forward(0.0, 0.0).abs_diff_eq(Vec3::NEG_Z, 1e-6));
        assert!(forward(90.0, 0.0).abs_diff_eq(Vec3::NEG_X, 1e-6));
        assert!(forward(40.0, 90.0).abs_diff_eq(Vec3::Y, 1e-6));
    }

    #[test]
    fn a_ray_passes_through_the_points_that_show_in_its_pixel() {
        let (size, pixel) = (Vec2::new(200.0, 100.0), Vec2::new(150.0, 25.0));
        let mut camera = Camera::from_yaw_pitch(Vec3::Y, 0.0, 0.0);
        camera.fov_y = 90f32.to_radians();
        for (camera, point) in [
            (camera, Vec3::new(8.0, 5.0, -8.0)),
            (camera.orthographic(4.0), Vec3::new(2.0, 2.0, -8.0)),
        ] {
            let (origin, direction) = camera.ray(pixel, size);
            assert!((point - origin).normalize().abs_diff_eq(direction, 1e-6));
            assert!(camera.project(point, size).unwrap().abs_diff_eq(pixel, 1e-3));
            assert_eq!(camera.project(-point, size), None);
        }
    }

    #[test]
    fn a_framed_box_is_wholly_in_view_at_any_scale() {
        for (size, aspect) in [(1e-3, 0.5), (1.0, 1.0), (5e3, 2.4)] {
            let max = Vec3::new(3.0, 1.0, 2.0) * size;
            let camera = Camera::framing(Vec3::ZERO, max, aspect);
            let mut widest = 0f32;
            for corner in 0..8 {
                let at = max * Vec3::from([0, 1, 2].map(|bit| ((corner >> bit) & 1) as f32));
                let seen = camera.rotation.inverse() * (at - camera.position);
                assert!(-seen.z > camera.near);
                let reach = (seen.x.abs() / aspect).max(seen.y.abs()) / -seen.z;
                widest = widest.max(reach / 30f32.to_radians().tan());
            }
            assert!((0.85..1.0).contains(&widest), "{widest}");
        }
    }
}
