//! What a reader had to leave out of a mesh, whatever the format.

use lodestone_engine::Context;

use crate::source::geometry::Influences;

/// What a reader had to leave out of one mesh.
#[derive(Default)]
pub(super) struct MeshLosses {
    pub points_or_lines: bool,
    /// The largest share of a vertex's skin weight that lay beyond its four heaviest joints.
    weight: f32,
}

impl MeshLosses {
    /// [`Influences::heaviest`], noting what is dropped.
    pub fn influences(&mut self, all: &mut Vec<(u16, f32)>) -> Option<Influences> {
        let (influences, dropped) = Influences::heaviest(all)?;
        self.weight = self.weight.max(dropped);
        Some(influences)
    }

    /// Warns about the mesh that messages call `label`.
    pub fn report(&self, cx: &Context<'_>, label: &str) {
        /// Less than this does not show.
        const VISIBLE_WEIGHT: f32 = 0.05;
        if self.points_or_lines {
            let message = format!(
                "{label}: its points and lines are skipped, since only triangles are cooked"
            );
            cx.warn("points-or-lines-skipped", message);
        }
        if self.weight > VISIBLE_WEIGHT {
            let message = format!(
                "{label}: only a vertex's four heaviest joints are kept, which drops up to {:.0} % of its weight; limit influences to four before exporting",
                self.weight * 100.0
            );
            cx.warn("skin-weights-dropped", message);
        }
    }
}
