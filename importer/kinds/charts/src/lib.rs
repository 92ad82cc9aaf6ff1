//! Lays meshes out in lightmaps, and turns the light of their texels into pictures.
//!
//! A *chart* is a piece of a mesh's surface that lies flat in a lightmap. Its outermost edges run through
//! the centres of texels, so it needs no gutter for bilinear filtering, and pieces that abut are lit at the
//! same points. It has its blocks of 4×4 texels to itself, so compression mixes no two charts.
//!
//! A [`ChartJob`] makes a [`ChartedMesh`], which all placements of a mesh share. A solver lights its
//! [`Texel`]s for each placement, [`ChartedMesh::pictures`] makes pictures of that light, and
//! [`pack_pages`] finds room for them.
//!
//! Each module imports only from those before it:
//!
//! | Module | Holds |
//! |---|---|
//! | `geometry` | a cooked mesh, decoded |
//! | `surface` | its triangles measured in texels, which of them meet, and which is nearest to a point |
//! | `walls` | cutting a floor where thin walls stand on it |
//! | `raster` | the texels that a chart covers |
//! | `unwrap` | cutting a surface into charts |
//! | `lods` | light for the coarser levels of detail |
//! | `pack` | fitting charts into sheets, and sheets into pages |
//! | `write` | a sheet's mesh |
//! | `texels` | texels, seams, and the pictures that are made of them |
//! | `job` | the order of those stages |

mod geometry;
mod job;
mod lods;
mod pack;
mod raster;
mod surface;
mod texels;
mod unwrap;
mod walls;
mod write;

#[cfg(test)]
mod tests;

pub use self::{
    geometry::{Geometry, Triangle, Vertex},
    job::{ChartJob, MAX_TEXELS},
    pack::{PagePlace, Pages, pack_pages},
    texels::{ChartedMesh, Quantity, Sheet, Texel},
    walls::{WallFoot, find_walls},
};

/// Stands where there is no texel.
pub const NONE: u32 = u32::MAX;

/// The texels along one side of a block that is compressed as one.
pub const BLOCK: u32 = 4;
