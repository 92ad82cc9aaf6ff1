//! The five forms that a shape can have, as triangles and under a transform.

use std::borrow::Cow;

use glam::{Mat3, Mat4, Quat, Vec3};

use super::TriangleMesh;
use crate::{Aabb, BlobHash};

/// Scales and shears that differ by less than this share are taken for equal.
const SCALE_TOLERANCE: f32 = 1e-4;

/// The form of a shape. A box, a sphere and a capsule are centred on the origin.
#[derive(Clone, Debug, PartialEq)]
pub enum Geometry {
    /// A box along the axes.
    Box {
        /// Half its size along each.
        half_size: [f32; 3],
    },
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f32,
    },
    /// All points within `radius` of a stretch of the Y axis.
    Capsule {
        /// The radius of its shaft and its ends.
        radius: f32,
        /// From the origin to the centre of either end.
        half_height: f32,
    },
    /// A closed, convex surface with a volume. A physics engine needs only its points.
    Hull(TriangleMesh),
    /// Any triangles. It has no inside.
    Mesh(TriangleMesh),
}

/// A geometry at a place, with no scale, as physics engines want it; see [`Geometry::placed`].
#[derive(Clone, Debug, PartialEq)]
pub struct RigidShape {
    /// The form, with the scale in it.
    pub geometry: Geometry,
    /// Where its origin is.
    pub position: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
}

/// Points, and counter-clockwise triangles over them.
pub type Surface<'a> = (Cow<'a, [[f32; 3]]>, Cow<'a, [[u32; 3]]>);

impl Geometry {
    /// `box`, `sphere`, `capsule`, `hull` or `mesh`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Box { .. } => "box",
            Self::Sphere { .. } => "sphere",
            Self::Capsule { .. } => "capsule",
            Self::Hull(_) => "hull",
            Self::Mesh(_) => "mesh",
        }
    }

    /// The box around it.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        let max = match *self {
            Self::Box { half_size } => half_size,
            Self::Sphere { radius } => [radius; 3],
            Self::Capsule { radius, half_height } => [radius, radius + half_height, radius],
            Self::Hull(ref mesh) | Self::Mesh(ref mesh) => return mesh.bvh().bounds(),
        };
        Aabb { min: max.map(|half| -half), max }
    }

    /// Its surface as triangles. Those of a sphere or a capsule lie up to 2 % of the radius inside it.
    pub fn surface(&self) -> Surface<'_> {
        match self {
            Self::Box { half_size } => {
                let sign = |corner: usize, axis: usize| [-1.0, 1.0][corner >> axis & 1];
                let point = |corner| [0, 1, 2].map(|axis| half_size[axis] * sign(corner, axis));
                ((0..8).map(point).collect(), Cow::Borrowed(&BOX_TRIANGLES))
            }
            Self::Sphere { radius } => capsule_surface(*radius, 0.0),
            Self::Capsule { radius, half_height } => capsule_surface(*radius, *half_height),
            Self::Hull(mesh) | Self::Mesh(mesh) => {
                (mesh.vertices().into(), mesh.triangles().into())
            }
        }
    }

    /// The numbers of points and of triangles in its [`surface`](Self::surface).
    pub fn surface_len(&self) -> (usize, usize) {
        let rings = match self {
            Self::Box { .. } => return (8, BOX_TRIANGLES.len()),
            Self::Hull(mesh) | Self::Mesh(mesh) => {
                return (mesh.vertices().len(), mesh.triangles().len());
            }
            Self::Capsule { half_height, .. } if *half_height > 0.0 => 2 * QUARTER,
            _ => 2 * QUARTER - 1,
        };
        (rings * 4 * QUARTER + 2, rings * 8 * QUARTER)
    }

    /// The geometry under a column-major matrix, whose scale, shear and mirror go into the form.
    ///
    /// A sheared box, and a sphere or a capsule that is scaled unevenly, become hulls. `None` if the
    /// matrix leaves no surface, as a scale of zero does.
    pub fn placed(&self, columns: &[[f32; 4]; 4]) -> Option<RigidShape> {
        // The matrix is a rotation times what is left, which for a plain scale is diagonal.
        let matrix = Mat4::from_cols_array_2d(&invertible(columns)?);
        let linear = Mat3::from_mat4(matrix);
        let x = linear.x_axis.try_normalize()?;
        let z = x.cross(linear.y_axis).try_normalize()?;
        let rotation = Mat3::from_cols(x, z.cross(x), z);
        let rest = rotation.transpose() * linear;
        let scale = Vec3::new(rest.x_axis.x, rest.y_axis.y, rest.z_axis.z).abs();
        let is_square = rest.y_axis.x.abs() <= scale.y * SCALE_TOLERANCE
            && rest.z_axis.truncate().length() <= scale.z * SCALE_TOLERANCE;
        let is_even =
            is_square && scale.abs_diff_eq(Vec3::splat(scale.x), scale.x * SCALE_TOLERANCE);
        let reshape = |mesh: &TriangleMesh| {
            if rest.abs_diff_eq(Mat3::IDENTITY, 8.0 * f32::EPSILON) {
                return Some(mesh.clone());
            }
            mesh.transformed(Mat4::from_mat3(rest))
        };
        let geometry = match self {
            Self::Box { half_size } if is_square => {
                Self::Box { half_size: (Vec3::from(*half_size) * scale).into() }
            }
            Self::Sphere { radius } if is_even => Self::Sphere { radius: radius * scale.x },
            Self::Capsule { radius, half_height } if is_even => {
                Self::Capsule { radius: radius * scale.x, half_height: half_height * scale.y }
            }
            Self::Mesh(mesh) => Self::Mesh(reshape(mesh)?),
            Self::Hull(mesh) => Self::Hull(reshape(mesh)?),
            _ => {
                let (points, triangles) = self.surface();
                Self::Hull(reshape(&TriangleMesh::of_valid(points.into_owned(), &triangles))?)
            }
        };
        geometry.is_valid().then(|| RigidShape {
            geometry,
            position: matrix.w_axis.truncate().into(),
            rotation: Quat::from_mat3(&rotation).normalize().into(),
        })
    }

    /// Equal for equal geometries, on every machine.
    pub fn hash(&self) -> BlobHash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.name().as_bytes());
        match self {
            Self::Hull(mesh) | Self::Mesh(mesh) => hasher.update(mesh.hash().as_bytes()),
            Self::Capsule { radius, half_height } => {
                hasher.update(bytemuck::bytes_of(&[*radius, *half_height]))
            }
            _ => hasher.update(bytemuck::bytes_of(&self.bounds().max)),
        };
        hasher.finalize().into()
    }

    /// Whether its sizes are finite and above zero, and a hull or a mesh has triangles.
    pub fn is_valid(&self) -> bool {
        let is_size = |size: &f32| *size > 0.0 && size.is_finite();
        match self {
            Self::Hull(mesh) | Self::Mesh(mesh) => !mesh.triangles().is_empty(),
            Self::Capsule { half_height, .. } if *half_height < 0.0 => false,
            _ => self.bounds().max.iter().all(is_size),
        }
    }
}

/// A shape's matrix in a form that has an inverse. A scale of zero along one axis leaves a floor a
/// floor, so that axis gets a tiny length. `None` if less than a surface is left, or it is not finite.
pub fn invertible(columns: &[[f32; 4]; 4]) -> Option<[[f32; 4]; 4]> {
    let mut matrix = Mat4::from_cols_array_2d(columns);
    let has_inverse = |matrix: Mat4| Mat3::from_mat4(matrix).determinant().is_normal();
    if !has_inverse(matrix) {
        let axes = [0, 1, 2].map(|axis| matrix.col(axis).truncate());
        let normals = [0, 1, 2].map(|axis| axes[(axis + 1) % 3].cross(axes[(axis + 2) % 3]));
        let flat = Vec3::from(normals.map(Vec3::length)).max_position();
        let normal = normals[flat].try_normalize()? * normals[flat].length().sqrt();
        *matrix.col_mut(flat) += (normal * 1e-5).extend(0.0);
    }
    (matrix.is_finite() && has_inverse(matrix)).then(|| matrix.to_cols_array_2d())
}

/// Bits 0, 1 and 2 of a corner's number say whether it is on the high side along X, Y and Z.
#[rustfmt::skip]
const BOX_TRIANGLES: [[u32; 3]; 12] = [
    [0, 4, 6], [0, 6, 2], [1, 3, 7], [1, 7, 5], [0, 1, 5], [0, 5, 4],
    [2, 6, 7], [2, 7, 3], [0, 2, 3], [0, 3, 1], [4, 5, 7], [4, 7, 6],
];

/// The steps in a quarter of a circle, and the sine of each. A table gives the same bits everywhere.
const QUARTER: usize = 6;
const SINES: [f32; QUARTER + 1] =
    [0.0, 0.258_819_04, 0.5, std::f32::consts::FRAC_1_SQRT_2, 0.866_025_4, 0.965_925_8, 1.0];

/// Rings of points from the bottom to the top, and then the two poles.
fn capsule_surface(radius: f32, half_height: f32) -> Surface<'static> {
    let sine = |step: usize| {
        let within = step % (2 * QUARTER);
        SINES[within.min(2 * QUARTER - within)] * [1.0, -1.0][step / (2 * QUARTER) % 2]
    };
    let lower = (1..=QUARTER).map(|step| (step, -half_height));
    let upper =
        (QUARTER + usize::from(half_height == 0.0)..2 * QUARTER).map(|at| (at, half_height));
    let mut points = Vec::new();
    for (step, centre) in lower.chain(upper) {
        let (width, y) = (radius * sine(step), centre - radius * sine(step + QUARTER));
        points.extend((0..4 * QUARTER).map(|at| [width * sine(at), y, width * sine(at + QUARTER)]));
    }
    let (around, bottom) = (4 * QUARTER as u32, points.len() as u32);
    points.extend([-1.0, 1.0].map(|side| [0.0, side * (half_height + radius), 0.0]));

    let mut triangles = Vec::new();
    for at in 0..bottom {
        let next = at - at % around + (at + 1) % around;
        if at < around {
            triangles.push([bottom, next, at]);
        }
        if at + around < bottom {
            triangles.extend([[at, next, next + around], [at, next + around, at + around]]);
        } else {
            triangles.push([at, next, bottom + 1]);
        }
    }
    (points.into(), triangles.into())
}
