//! Voxel grids, meshing and light baking for Lodestone.

mod ambient;
mod bounds;
mod corners;
mod gains;
mod rgb;

pub use ambient::{Ambient, ambient_at};
pub use bounds::Bounds;
pub use corners::corner_light;
pub use gains::Gains;
