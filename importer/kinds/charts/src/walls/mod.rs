//! Parts charts where a thin wall stands on them.
//!
//! A floor that runs under a wall has texels that are filtered into the rooms on both sides. They could only
//! be too dark for one room or leak into the other. So a narrow strip under the wall is cut out of the floor,
//! and each side ends there with texels of its own. The strip is not baked and shows the darker side's light, which
//! covers the rounding of the wall's foot by a rasterizer.

mod cut;
mod find;

use serde::Serialize;

pub(crate) use self::cut::cut;
pub use self::find::find_walls;

/// A line along which a wall stands on a mesh, in that mesh's space.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct WallFoot {
    /// Its two ends.
    pub ends: [[f32; 3]; 2],
    /// The normal of the surface there.
    pub normal: [f32; 3],
}
