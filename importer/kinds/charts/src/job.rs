//! The job that charts one mesh.

use std::time::Duration;

use glam::Vec3;
use lodestone_engine::{Content, Error, Job, Notes, Result, Sharing};
use lodestone_formats::mesh::{Mesh, Stream};
use serde::Serialize;

use crate::{
    BLOCK,
    geometry::Geometry,
    lods::{self, MappedLevel},
    pack::Layout,
    surface::Surface,
    texels::{Assembly, ChartedMesh},
    unwrap::Unwrapped,
    walls::{self, WallFoot},
};

/// The most square texels of surface in one mesh.
pub const MAX_TEXELS: u64 = 1 << 24;
/// The most texels along one of its edges.
const MAX_LENGTH: f64 = 65536.0;

/// About what is held for each triangle and for each texel, and the nanoseconds that each takes.
const BYTES: [u64; 2] = [1000, 250];
const NANOSECONDS: [u64; 2] = [8000, 400];

/// Lays a mesh out in lightmaps. [`ChartedMesh::read`] reads its result.
#[derive(Clone, Serialize)]
pub struct ChartJob {
    mesh: Content,
    scale: [f32; 3],
    texel: f32,
    page: u32,
    walls: Vec<WallFoot>,
    /// The triangles and the square texels of full detail.
    size: [u64; 2],
}

impl ChartJob {
    /// Whether a mesh can have a lightmap. One with a skin or with morph targets cannot.
    pub fn suits(mesh: &Mesh) -> bool {
        !mesh.has(Stream::Skin) && mesh.morph_targets.is_empty()
    }

    /// A job for the blob of a mesh that is shown with this scale along its axes, whose signs do not matter.
    /// Its texels are `texel` metres wide, and its sheets at most `page` texels, which is from 16 to 2048.
    ///
    /// It fails at once if the mesh does not [suit](Self::suits) or has over [`MAX_TEXELS`].
    pub fn new(mesh: Content, scale: [f32; 3], texel: f32, page: u32) -> Result<Self> {
        let geometry = Geometry::decode(&mesh)?;
        if !Self::suits(&geometry.mesh) {
            let message = "a mesh with a skin or with morph targets cannot have a lightmap";
            return Err(
                Error::new("lightmap-unsuited", message).help("give its object `static = false`")
            );
        }
        let scale = scale.map(f32::abs);
        let in_texels = Vec3::from(scale) / texel;
        let area = geometry.area(in_texels.into());
        let longest = geometry.longest_edge(&geometry.levels[0], in_texels.as_dvec3());
        if !(area <= MAX_TEXELS as f64 && longest <= MAX_LENGTH) {
            let excess = (area / MAX_TEXELS as f64).sqrt().max(longest / MAX_LENGTH);
            let enough = (f64::from(texel) * excess * 100.0).ceil() / 100.0;
            let message = format!(
                "with texels of {texel} m, a mesh would have {area:.0} of them and {longest:.0} along \
                 one edge; the limits are {MAX_TEXELS} and {MAX_LENGTH}"
            );
            let help = format!(
                "raise `bake.texel` to {enough} or more, or give its object `static = false`"
            );
            return Err(Error::new("lightmap-too-large", message).help(help));
        }
        let (page, size) =
            (page.clamp(16, 2048) / BLOCK * BLOCK, [geometry.levels[0].len() as u64, area as u64]);
        Ok(Self { mesh, scale, texel, page, walls: Vec::new(), size })
    }

    /// Parts the charts at these walls, which [`find_walls`](crate::find_walls) has found on the mesh.
    #[must_use]
    pub fn with_walls(mut self, walls: Vec<WallFoot>) -> Self {
        self.walls = walls;
        self
    }

    /// The mesh as it was cooked.
    pub fn geometry(&self) -> Result<Geometry> {
        Geometry::decode(&self.mesh)
    }

    /// The mesh's area in square texels. The borders of its charts add to that.
    pub fn least_texels(&self) -> u64 {
        self.size[1]
    }

    /// Does the work here and now.
    pub fn chart(&self) -> Result<ChartedMesh> {
        let mut geometry = self.geometry()?;
        let scale = Vec3::from(self.scale).as_dvec3() / f64::from(self.texel);
        let widest = f64::from(self.page - 1);
        if geometry.longest_edge(&geometry.levels[0], scale) > widest {
            geometry.subdivide(scale, widest / 4.0);
        }
        let is_under =
            (!self.walls.is_empty()).then(|| walls::cut(&mut geometry, scale, &self.walls));
        let may_keep = is_under.is_none() || lods::drop_near_levels(&mut geometry, scale);
        let mut surface = Surface::new(&geometry, &geometry.levels[0], scale);
        if let Some(is_under) = &is_under {
            surface.part_at_walls(is_under);
        }
        let full = Unwrapped::new(surface, &geometry, &geometry.levels[0], widest)?;
        let charts: Vec<_> = full.charts.iter().collect();
        let mut levels = vec![MappedLevel::full(&geometry, &full)];

        // The mesh's own levels of detail can be kept only if all fits in one sheet.
        let mut kept = None;
        if may_keep && self.least_texels() <= u64::from(self.page).pow(2) {
            let (coarser, copied) = lods::keep(&geometry, &full, scale, widest)?;
            let copies = copied.iter().map(|chart| &chart.raster);
            let layout =
                Layout::new(&charts.iter().copied().chain(copies).collect::<Vec<_>>(), self.page);
            kept = (layout.sizes.len() == 1 || coarser.is_empty())
                .then_some((coarser, copied, layout));
        }
        let (coarser, copied, layout) = kept.unwrap_or_else(|| {
            (
                lods::remake(&geometry, &full, &levels[0]),
                Vec::new(),
                Layout::new(&charts, self.page),
            )
        });
        levels.extend(coarser);
        let (geometry, full, texel) = (&geometry, &full, self.texel);
        Assembly { geometry, full, levels: &levels, copied: &copied, layout: &layout, texel }
            .finish()
    }
}

impl Job for ChartJob {
    const NAME: &'static str = "charts";
    const VERSION: u32 = 2;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        self.size[0] * BYTES[0] + self.size[1] * BYTES[1]
    }

    fn cost(&self) -> Duration {
        Duration::from_nanos(self.size[0] * NANOSECONDS[0] + self.size[1] * NANOSECONDS[1])
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        Ok(self.chart()?.to_bytes())
    }
}
