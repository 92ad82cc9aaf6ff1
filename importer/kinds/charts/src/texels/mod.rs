//! A charted mesh: its sheets, its texels, and how pictures are made of their light.
//!
//! | Module | Holds |
//! |---|---|
//! | `strips` | what lies around the strips under walls |
//! | `assemble` | numbering the texels of all charts, and linking them across seams |
//! | `stored` | the bytes of a job's result |
//! | `buried` | light for texels that lie inside something |
//! | `pictures` | dilation, stitching, and the copies for coarser levels of detail |

mod assemble;
mod buried;
mod pictures;
mod stored;
mod strips;

use bytemuck::{Pod, Zeroable};
use lodestone_engine::Content;

pub(crate) use self::assemble::Assembly;

/// A mesh that is laid out in lightmaps. [`ChartedMesh::read`] makes one of a job's result.
#[derive(Clone)]
pub struct ChartedMesh {
    /// There is one, unless the mesh outgrows a page. Together they draw what it did.
    pub sheets: Vec<Sheet>,
    /// The texels that full detail covers. Any run of them lies close together.
    pub texels: Vec<Texel>,
    /// Pixels just outside a chart, which take the mean of the texels beside them.
    rims: Vec<PixelCopy>,
    stitches: Vec<Stitch>,
    /// The pixels of the strips under walls, which take the least of their copies.
    strips: Vec<PixelCopy>,
    /// The pixels of the charts that only coarser levels of detail read.
    copies: Vec<PixelCopy>,
}

/// A mesh with lightmap UVs, each of whose placements takes one rectangle of a page.
#[derive(Clone)]
pub struct Sheet {
    /// The mesh's blob, which [`Geometry::decode`](crate::Geometry::decode) reads. It has the source's space
    /// and submeshes.
    pub mesh: Content,
    /// The rectangle's size in pixels, which are multiples of [`BLOCK`](crate::BLOCK).
    pub size: [u32; 2],
    /// For each pixel, row by row, the number of its own texel or of the nearest in its chart. It is
    /// [`NONE`](crate::NONE) only under walls, and where no triangle of full detail reads.
    pub numbers: Vec<u32>,
}

/// A point of a mesh at which light is kept. Its vectors are in the mesh's space.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Texel {
    /// A point inside a triangle, at or near the texel's centre.
    pub position: [f32; 3],
    /// The shading normal there.
    pub normal: [f32; 3],
    /// The normal of the triangle's front.
    pub face_normal: [f32; 3],
    /// The square metres of surface in it, at the job's scale.
    pub area: f32,
    /// An index into [`ChartedMesh::sheets`].
    pub sheet: u32,
    /// Its column and row in that sheet.
    pub pixel: [u16; 2],
    /// A number that the texels of one chart share.
    pub chart: u32,
    /// Which triangle of the sheet's full detail it is in.
    pub triangle: u32,
    /// How much that triangle's second and third corners count in `position`.
    pub barycentrics: [f32; 2],
    /// Its neighbours, in its chart or across a seam. A place with none holds [`NONE`](crate::NONE).
    pub links: [u32; 4],
}

/// What the values in a picture are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Amounts of light. None is carried into a far darker place, so what is black stays black.
    Light,
    /// Anything else, such as a direction.
    Other,
}

/// A weighted sum of pixels, which are numbered through all sheets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Blend {
    pixels: [u32; 4],
    weights: [f32; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PixelCopy {
    to: u32,
    from: Blend,
}

/// What a filter reads on the two sides of one point of a seam.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stitch {
    sides: [Blend; 2],
    /// The texels of the seam that it stands for.
    length: f32,
}
