//! Flies and orbits the camera with the keyboard and the mouse.

use lodestone_runtime::{
    glam::{Vec2, Vec3},
    render::Camera,
};

const DEGREES_PER_POINT: f32 = 0.2;
const SPRINT: f32 = 4.0;
/// What one notch of the wheel does to the speed or to the orbit's radius.
const NOTCH: f32 = 1.2;

/// What the user did to the camera since the last frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Steering {
    /// A drag that turns, in points.
    pub turn: Vec2,
    /// A drag that slides the view, in heights of the picture.
    pub pan: Vec2,
    pub notches: f32,
    /// Right, up and back, each from −1 to 1.
    pub travel: Vec3,
    pub sprint: bool,
}

#[derive(Debug)]
pub struct Controls {
    /// Whether a drag circles the point ahead, or turns on the spot.
    pub orbiting: bool,
    /// Metres to the point that an orbit circles.
    radius: f32,
    /// Metres a second.
    speed: f32,
}

impl Controls {
    /// Controls for looking at something that is `distance` metres ahead.
    pub fn new(distance: f32, orbiting: bool) -> Self {
        Self { orbiting, radius: distance, speed: distance * 0.6 }
    }

    /// Applies the input of the last `seconds`.
    pub fn steer(&mut self, camera: &mut Camera, input: Steering, seconds: f32) {
        let turn = input.turn * DEGREES_PER_POINT;
        let mut zoom = NOTCH.powf(input.notches);
        // Coming nearer would not enlarge an orthographic picture.
        if let Some(height) = &mut camera.view_height {
            *height = (*height / std::mem::replace(&mut zoom, 1.0)).clamp(1e-4, 1e6);
        }
        let pivot = camera.position + camera.forward() * self.radius;
        if turn != Vec2::ZERO {
            let (yaw, pitch) = camera.yaw_pitch();
            let pitch = (pitch - turn.y).clamp(-89.0, 89.0);
            camera.rotation = Camera::from_yaw_pitch(Vec3::ZERO, yaw - turn.x, pitch).rotation;
        }
        if !self.orbiting {
            self.speed = (self.speed * zoom).clamp(1e-4, 1e5);
        } else if turn != Vec2::ZERO || zoom != 1.0 {
            self.radius = (self.radius / zoom).min(1e6).max(camera.near * 2.0);
            camera.position = pivot - camera.forward() * self.radius;
        }

        // What is as far away as the pivot stays under the pointer.
        let pan = input.pan * camera.height_at(self.radius);
        camera.position += camera.rotation * Vec3::new(-pan.x, pan.y, 0.0);

        let direction = camera.rotation * input.travel.with_y(0.0) + Vec3::Y * input.travel.y;
        let speed = self.speed * if input.sprint { SPRINT } else { 1.0 };
        camera.position += direction.normalize_or_zero() * speed * seconds;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dragging_right_turns_right_and_ahead_is_then_that_way() {
        let (mut controls, mut camera) = (Controls::new(10.0, false), Camera::default());
        let input = Steering {
            turn: Vec2::new(90.0 / DEGREES_PER_POINT, 0.0),
            travel: Vec3::NEG_Z,
            ..Steering::default()
        };
        controls.steer(&mut camera, input, 0.5);
        assert!(camera.position.abs_diff_eq(Vec3::X * 3.0, 1e-4));

        let stopped = camera;
        controls.steer(&mut camera, Steering::default(), 0.5);
        assert_eq!(camera, stopped);
    }

    #[test]
    fn an_orbit_keeps_its_pivot_in_the_middle_and_stops_short_of_the_pole() {
        let (mut controls, mut camera) = (Controls::new(12.0, true), Camera::default());
        let input =
            Steering { turn: Vec2::new(300.0, 5000.0), notches: 1.0, ..Steering::default() };
        controls.steer(&mut camera, input, 0.0);
        let pivot = camera.position + camera.forward() * 10.0;
        assert!(pivot.abs_diff_eq(Vec3::NEG_Z * 12.0, 1e-3), "{pivot}");
        assert!((camera.yaw_pitch().1 + 89.0).abs() < 0.01);
    }
}
