//! Projections and culling.
//!
//! Everything that reaches the GPU is relative to the camera's position, so that `f32` is as precise
//! a kilometre from the origin as beside it. Depth is reversed: 1 is near, and 0 is infinitely
//! far or an orthographic camera's far plane.

use glam::{Affine3A, Mat4, Quat, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4};

use crate::render::inputs::Camera;

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub centre: Vec3A,
    pub half: Vec3A,
}

impl Bounds {
    pub fn new(min: impl Into<Vec3A>, max: impl Into<Vec3A>) -> Self {
        let (min, max) = (min.into(), max.into());
        Self { centre: (min + max) / 2.0, half: (max - min) / 2.0 }
    }

    pub fn transformed(&self, transform: &Affine3A) -> Self {
        Self {
            centre: transform.transform_point3a(self.centre),
            half: transform.matrix3.abs() * self.half,
        }
    }

    pub fn relative_to(&self, eye: Vec3) -> Self {
        Self { centre: self.centre - Vec3A::from(eye), half: self.half }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::new(
            (self.centre - self.half).min(other.centre - other.half),
            (self.centre + self.half).max(other.centre + other.half),
        )
    }

    pub fn touches(&self, other: &Self) -> bool {
        (self.centre - other.centre).abs().cmple(self.half + other.half).all()
    }

    /// From the camera to the nearest point.
    pub fn distance(&self) -> f32 {
        (self.centre.abs() - self.half).max(Vec3A::ZERO).length()
    }
}

/// One point of view that geometry is drawn from: the camera's, or a shadow map's.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub clip_from_world: Mat4,
    pub eye: Eye,
    /// Whatever lies wholly behind one of these planes cannot matter. They are four to a matrix, as
    /// its rows, so that four are tested at once.
    pub(super) planes: Vec<Mat4>,
    /// The distances from the cascades' centre between which it is read.
    pub(super) shell: [f32; 2],
    /// The lowest and highest corner of the part that is ever read, from −1 to 1.
    pub used: [Vec2; 2],
    /// The width of a texel in metres, if it is the same everywhere.
    pub texel: Option<f32>,
}

/// Where a view's rays come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Eye {
    At(Vec3),
    /// Infinitely far away, in this direction.
    Towards(Vec3),
}

impl View {
    pub fn perspective(position: Vec3, rotation: Quat, tan_half: Vec2, near: f32) -> Self {
        let projection = Mat4::from_cols(
            Vec4::X / tan_half.x,
            Vec4::Y / tan_half.y,
            Vec4::NEG_W,
            Vec4::Z * near,
        );
        let clip_from_world =
            projection * Mat4::from_quat(rotation.inverse()) * Mat4::from_translation(-position);
        Self::new(clip_from_world, Eye::At(position))
    }

    /// Takes the planes from the matrix.
    pub fn new(clip_from_world: Mat4, eye: Eye) -> Self {
        Self::within(clip_from_world, eye, &planes_of(clip_from_world))
    }

    /// A view of what is in front of all `planes`. Those that cull most should come first.
    pub fn within(clip_from_world: Mat4, eye: Eye, planes: &[Vec4]) -> Self {
        let four = |some: &[Vec4]| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|at| some.get(at).copied().unwrap_or(Vec4::W));
            Mat4::from_cols(a, b, c, d).transpose()
        };
        Self {
            clip_from_world,
            eye,
            planes: planes.chunks(4).map(four).collect(),
            shell: [0.0, f32::MAX],
            used: [Vec2::NEG_ONE, Vec2::ONE],
            texel: None,
        }
    }

    #[inline]
    pub fn sees(&self, &Bounds { centre, half }: &Bounds) -> bool {
        self.planes.iter().all(|four| {
            let (x, y, z) = (four.x_axis, four.y_axis, four.z_axis);
            let ahead = x * centre.x + y * centre.y + z * centre.z + four.w_axis;
            let reach = x.abs() * half.x + y.abs() * half.y + z.abs() * half.z;
            (ahead + reach).cmpge(Vec4::ZERO).all()
        })
    }
}

/// The four sides, the near plane and the far one, after Gribb and Hartmann.
pub(crate) fn planes_of(clip_from_world: Mat4) -> [Vec4; 6] {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_world.row(row));
    [w + x, w - x, w + y, w - y, w - z, z]
}

/// A camera together with the size of its picture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewport {
    pub camera: Camera,
    pub size: [u32; 2],
    /// Tangents of half the field of view, across and up.
    pub tan_half: Vec2,
    /// See [`Camera::orthographic_distance`].
    pub orthographic_distance: Option<f32>,
    /// The depths between which an orthographic camera may see anything. Its cascades lie there.
    pub occupied: [f32; 2],
}

impl Viewport {
    pub fn new(camera: Camera, size: [u32; 2]) -> Self {
        let tan_y = (camera.fov_y / 2.0).tan();
        Self {
            camera,
            size,
            tan_half: Vec2::new(tan_y * size[0] as f32 / size[1] as f32, tan_y),
            orthographic_distance: camera.orthographic_distance(),
            occupied: [camera.near, camera.far],
        }
    }

    pub fn view(&self) -> View {
        let Camera { rotation, near, far, .. } = self.camera;
        let Some(half) = self.half_size() else {
            return View::perspective(Vec3::ZERO, rotation, self.tan_half, near);
        };
        let projection = Mat4::from_cols(
            Vec4::X / half.x,
            Vec4::Y / half.y,
            Vec4::Z / (far - near),
            Vec4::Z * (far / (far - near)) + Vec4::W,
        );
        let eye = Eye::Towards(-self.camera.forward());
        View::new(projection * Mat4::from_quat(rotation.inverse()), eye)
    }

    /// Half the width and height of an orthographic picture, in metres.
    pub fn half_size(&self) -> Option<Vec2> {
        Some(self.tan_half * self.orthographic_distance?)
    }

    /// Narrows [`Self::occupied`] to where the view meets any of these boxes in the world.
    pub fn occupy(&mut self, boxes: impl Iterator<Item = Bounds>) {
        let Some(half) = self.half_size() else { return };
        let Camera { position, rotation, near, far, .. } = self.camera;
        let [right, up, forward] = [Vec3A::X, Vec3A::Y, Vec3A::NEG_Z].map(|axis| rotation * axis);
        let picture = right.abs() * half.x + up.abs() * half.y;
        // The view meets a box only where its axis passes through that box grown by the picture.
        let depths = boxes.filter_map(|bounds| {
            let Bounds { centre, half } = bounds.relative_to(position);
            let [a, b] = [-1.0, 1.0].map(|side| (centre + (half + picture) * side) / forward);
            let (depth, reach) = (centre.dot(forward), half.dot(forward.abs()));
            let enters = a.min(b).max_element().max(depth - reach).max(near);
            let leaves = a.max(b).min_element().min(depth + reach).min(far);
            (enters <= leaves).then_some([enters, leaves])
        });
        let all = depths.reduce(|all, next| [all[0].min(next[0]), all[1].max(next[1])]);
        self.occupied = all.unwrap_or([near; 2]);
    }

    /// The distance that decides how large a box is in the picture.
    #[inline]
    pub fn detail_distance(&self, bounds: &Bounds) -> f32 {
        self.orthographic_distance.unwrap_or_else(|| bounds.distance())
    }

    /// How far the camera's ray to a point is, for sorting.
    #[inline]
    pub fn ray_length(&self, point: Vec3A) -> f32 {
        match self.orthographic_distance {
            Some(_) => point.dot(self.camera.forward().into()),
            None => point.length(),
        }
    }

    /// How far along the unit vector `axis` anything in view can be, within `radius` of the camera
    /// or, if that is orthographic, of any point on its axis.
    pub fn reach_along(&self, axis: Vec3, radius: f32) -> f32 {
        let axis = self.camera.rotation.inverse() * axis;
        if let Some(half) = self.half_size() {
            return axis.abs().dot(half.extend(radius)).min(radius);
        }
        let corners = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]];
        let corners =
            corners.map(|signs| (self.tan_half * Vec2::from(signs)).extend(-1.0).normalize());
        // The furthest point is on the axis if that is in view, and else at a corner or on a side.
        let (mut reach, mut is_in_view) = (0f32, true);
        for (from, to) in (0..4).map(|side| (corners[side], corners[(side + 1) % 4])) {
            let inwards = from.cross(to).normalize();
            is_in_view &= axis.dot(inwards) >= 0.0;
            reach = reach.max(axis.dot(from));
            let on_side = axis.reject_from_normalized(inwards);
            if from.cross(on_side).dot(inwards) >= 0.0 && on_side.cross(to).dot(inwards) >= 0.0 {
                reach = reach.max(on_side.length());
            }
        }
        if is_in_view { radius } else { reach * radius }
    }

    /// About how many pixels a box covers: on average, a quarter of its surface faces the camera.
    pub fn pixels_of(&self, bounds: &Bounds) -> f32 {
        let area = 2.0 * bounds.half.dot(bounds.half.yzx());
        area / (self.detail_distance(bounds) * self.pixel_angle()).powi(2).max(1e-20)
    }

    /// The width of a pixel one metre ahead.
    pub fn pixel_angle(&self) -> f32 {
        2.0 * self.tan_half.y / self.size[1] as f32
    }
}
