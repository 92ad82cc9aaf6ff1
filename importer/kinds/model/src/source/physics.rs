//! The collision shapes that a file states as such, rather than by the names of its nodes.

use glam::Mat4;
use lodestone_formats::collision::Geometry;

#[derive(Default)]
pub(crate) struct SourcePhysics {
    pub shapes: Vec<SourceShape>,
    /// Whether Lodestone wrote the file. Its empties that are named as shapes have lost their meshes,
    /// and stand for nothing.
    pub is_cooked: bool,
}

pub(crate) struct SourceShape {
    pub node: usize,
    pub form: SourceForm,
    /// From the form's space to the node's.
    pub transform: Mat4,
    pub is_trigger: bool,
}

#[derive(Clone)]
pub(crate) enum SourceForm {
    Ready(Geometry),
    /// The hull of these points.
    Points(Vec<[f32; 3]>),
    /// Meshes, each with its matrix, as one surface or as its hull.
    Meshes {
        parts: Vec<(u32, Mat4)>,
        is_convex: bool,
    },
}
