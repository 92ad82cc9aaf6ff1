//! Flies and orbits the camera with the keyboard and the mouse.

use std::collections::HashSet;

use lodestone_runtime::{
    glam::{Vec2, Vec3},
    render::Camera,
};
use winit::keyboard::KeyCode;

const DEGREES_PER_PIXEL: f32 = 0.2;
const SPRINT: f32 = 4.0;
/// What one notch of the wheel does to the speed or to the orbit's radius.
const NOTCH: f32 = 1.2;

#[derive(Debug)]
pub struct Controls {
    /// Whether a drag circles the point ahead, or turns on the spot.
    pub orbiting: bool,
    /// Metres to the point that an orbit circles.
    radius: f32,
    /// Metres a second.
    speed: f32,
    held: HashSet<KeyCode>,
    /// Keys pressed since the last step, so that a tap within one slow frame still counts.
    tapped: HashSet<KeyCode>,
    dragging: bool,
    cursor: Option<Vec2>,
    drag: Vec2,
    notches: f32,
}

impl Controls {
    /// Controls for looking at something that is `distance` metres ahead.
    pub fn new(distance: f32, orbiting: bool) -> Self {
        Self {
            orbiting,
            radius: distance,
            speed: distance * 0.6,
            held: HashSet::new(),
            tapped: HashSet::new(),
            dragging: false,
            cursor: None,
            drag: Vec2::ZERO,
            notches: 0.0,
        }
    }

    pub fn key(&mut self, key: KeyCode, pressed: bool) {
        if pressed {
            self.held.insert(key);
            self.tapped.insert(key);
        } else {
            self.held.remove(&key);
        }
    }

    pub fn button(&mut self, pressed: bool) {
        self.dragging = pressed;
    }

    pub fn cursor(&mut self, position: Vec2) {
        if let Some(last) = self.cursor.replace(position)
            && self.dragging
        {
            self.drag += position - last;
        }
    }

    pub fn wheel(&mut self, notches: f32) {
        self.notches += notches;
    }

    /// Lets go of everything: a window without focus is not told of releases.
    pub fn release(&mut self) {
        self.held.clear();
        self.dragging = false;
    }

    /// Applies the input of the last `seconds`.
    pub fn steer(&mut self, camera: &mut Camera, seconds: f32) {
        let drag = std::mem::take(&mut self.drag) * DEGREES_PER_PIXEL;
        let zoom = NOTCH.powf(std::mem::take(&mut self.notches));
        let pivot = camera.position + camera.forward() * self.radius;
        if drag != Vec2::ZERO {
            let (yaw, pitch) = camera.yaw_pitch();
            let pitch = (pitch - drag.y).clamp(-89.0, 89.0);
            camera.rotation = Camera::from_yaw_pitch(Vec3::ZERO, yaw - drag.x, pitch).rotation;
        }
        if !self.orbiting {
            self.speed = (self.speed * zoom).clamp(1e-4, 1e5);
        } else if drag != Vec2::ZERO || zoom != 1.0 {
            self.radius = (self.radius / zoom).clamp(camera.near * 2.0, 1e6);
            camera.position = pivot - camera.forward() * self.radius;
        }

        let tapped = std::mem::take(&mut self.tapped);
        let down = |keys: [KeyCode; 2]| {
            f32::from((keys.iter()).any(|key| self.held.contains(key) || tapped.contains(key)))
        };
        use KeyCode::*;
        let ahead = down([KeyW, ArrowUp]) - down([KeyS, ArrowDown]);
        let right = down([KeyD, ArrowRight]) - down([KeyA, ArrowLeft]);
        let up = down([KeyE, PageUp]) - down([KeyQ, PageDown]);
        let direction = camera.rotation * Vec3::new(right, 0.0, -ahead) + Vec3::Y * up;
        let speed = self.speed * SPRINT.powf(down([ShiftLeft, ShiftRight]));
        camera.position += direction.normalize_or_zero() * speed * seconds;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drag(controls: &mut Controls, by: Vec2) {
        controls.cursor(Vec2::ZERO);
        controls.button(true);
        controls.cursor(by);
        controls.button(false);
    }

    #[test]
    fn dragging_right_turns_right_and_w_flies_that_way() {
        let (mut controls, mut camera) = (Controls::new(10.0, false), Camera::default());
        drag(&mut controls, Vec2::new(90.0 / DEGREES_PER_PIXEL, 0.0));
        controls.key(KeyCode::KeyW, true);
        controls.steer(&mut camera, 0.5);
        assert!(camera.position.abs_diff_eq(Vec3::X * 3.0, 1e-4));

        controls.release();
        let stopped = camera;
        controls.steer(&mut camera, 0.5);
        assert_eq!(camera, stopped);
    }

    #[test]
    fn an_orbit_keeps_its_pivot_in_the_middle_and_stops_short_of_the_pole() {
        let (mut controls, mut camera) = (Controls::new(12.0, true), Camera::default());
        drag(&mut controls, Vec2::new(300.0, 5000.0));
        controls.wheel(1.0);
        controls.steer(&mut camera, 0.0);
        let pivot = camera.position + camera.forward() * 10.0;
        assert!(pivot.abs_diff_eq(Vec3::NEG_Z * 12.0, 1e-3), "{pivot}");
        assert!((camera.yaw_pitch().1 + 89.0).abs() < 0.01);
    }
}
