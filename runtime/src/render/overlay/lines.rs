//! The quads of lines in the world.

use glam::{Mat4, UVec2, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::quads::{DEPTH_TESTED, LINE, Quad, Quads, premultiplied};
use crate::{overlay::LineDraw, render::frame::Viewport};

/// A line is brought this share of its distance nearer, so that it shows on a surface that it lies in.
const LIFT: f32 = 1e-3;
/// Lines are cut off at this many times the picture's size, so that wide ones do not end in view.
const MARGIN: f32 = 1.5;

pub(super) struct Projector {
    clip_from_camera_relative: Mat4,
    eye: Vec3,
    size: Vec2,
    /// What [`LIFT`] adds to an orthographic depth.
    orthographic_lift: Option<f32>,
}

impl Projector {
    pub fn new(viewport: &Viewport, size: [u32; 2]) -> Self {
        let (camera, distance) = (&viewport.camera, viewport.orthographic_distance);
        Self {
            clip_from_camera_relative: viewport.view().clip_from_world,
            eye: camera.position,
            size: UVec2::from(size).as_vec2(),
            orthographic_lift: distance.map(|at| LIFT * at / (camera.far - camera.near) + 2e-7),
        }
    }

    pub fn add(&self, quads: &mut Quads, line: &LineDraw) {
        let ends =
            line.ends.map(|end| self.clip_from_camera_relative * (end - self.eye).extend(1.0));
        let Some(ends) = clipped(ends) else { return };
        let ends = ends.map(|end| end.xyz() / end.w);
        let [from, to] = ends.map(|end| (end.truncate() * Vec2::new(0.5, -0.5) + 0.5) * self.size);
        let Some(along) = (to - from).try_normalize() else { return };

        // Half a pixel more on each side, for its soft edges.
        let down = along.perp() * (line.width + 1.0);
        let mut quad = Quad::upright(from - down / 2.0, Vec2::ZERO, premultiplied(line.color));
        (quad.across, quad.down, quad.detail) = (to - from, down, line.width);
        quad.uvs =
            ends.map(|end| Vec2::splat(end.z + self.orthographic_lift.unwrap_or(LIFT * end.z)));
        quad.flags = LINE | if line.is_on_top { 0 } else { DEPTH_TESTED };
        quads.push(quad, None);
    }
}

/// The part of a line in clip space that is in view, after Liang and Barsky.
fn clipped([from, to]: [Vec4; 2]) -> Option<[Vec4; 2]> {
    let inside = |at: Vec4| {
        let side = MARGIN * at.w;
        [side - at.x, side + at.x, side - at.y, side + at.y, at.w - at.z, at.z]
    };
    let (mut start, mut end) = (0f32, 1f32);
    for (a, b) in inside(from).into_iter().zip(inside(to)) {
        match (a < 0.0, b < 0.0) {
            (true, true) => return None,
            (true, false) => start = start.max(a / (a - b)),
            (false, true) => end = end.min(a / (a - b)),
            (false, false) => {}
        }
    }
    (start < end).then(|| [start, end].map(|share| from.lerp(to, share)))
}
