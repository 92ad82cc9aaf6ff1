//! Lays out each distinct mesh in lightmaps, and readies it for rays.

use std::{collections::BTreeMap, sync::Arc};

use glam::{Mat4, Vec2, Vec3};
use lodestone_charts::{ChartJob, ChartedMesh, Geometry};
use lodestone_engine::{Content, Context, Pending, Result};
use lodestone_formats::{
    AssetId,
    mesh::{Mesh, Stream},
};
use lodestone_light::mesh::{self, Lightmap, Texel};
use rayon::prelude::*;

use crate::scene::{Assets, PlacedMesh};

/// The most pixels along a side of a sheet.
pub(crate) const SHEET_SIDE: u32 = 2048;

/// A mesh, and its scale along each axis as a power of √2. Placements whose scales round alike share a layout.
pub(super) type ShapeKey = (AssetId, [i32; 3]);

/// A mesh that is laid out at one scale.
pub(crate) struct Shape {
    /// What the names of its sheets' meshes start with.
    pub name: String,
    pub scale: Vec3,
    pub charted: ChartedMesh,
    pub traced: Arc<mesh::Mesh>,
}

/// A shape before it is laid out.
#[derive(Clone)]
pub(crate) struct ShapePlan {
    pub mesh_name: String,
    pub name: String,
    pub job: ChartJob,
}

/// `None` for a mesh that is scaled to a line, and so has no surface.
pub(super) fn key(mesh: &PlacedMesh) -> Option<ShapeKey> {
    let Mat4 { x_axis, y_axis, z_axis, .. } = mesh.transform;
    let scale = Vec3::from([x_axis, y_axis, z_axis].map(|axis| axis.truncate().length()));
    let has_area = scale.cmpgt(Vec3::ZERO).bitmask().count_ones() >= 2;
    let steps = scale.to_array().map(|scale| (2.0 * libm::log2f(scale.max(1e-9))).round() as i32);
    (has_area && mesh.transform.is_finite()).then_some((mesh.mesh, steps))
}

pub(super) fn scale((_, steps): ShapeKey) -> Vec3 {
    steps.map(|steps| libm::exp2f(steps as f32 / 2.0)).into()
}

/// The plans of the shapes that can have a lightmap. It fails at once for a mesh that is far too large.
pub(super) fn plan(
    cx: &Context<'_>,
    assets: &mut dyn Assets,
    keys: impl Iterator<Item = ShapeKey>,
    texel: f32,
) -> Result<BTreeMap<ShapeKey, ShapePlan>> {
    let mut blobs: BTreeMap<ShapeKey, Option<(String, Content)>> =
        keys.map(|key| (key, None)).collect();
    for (&(id, _), blob) in &mut blobs {
        let (name, asset) = assets.fetch(cx, id)?;
        *blob = ChartJob::suits(&Mesh::from_blob(&asset.blob()?)?).then_some((name, asset.content));
    }
    let blobs: Vec<_> = blobs.into_iter().filter_map(|(key, blob)| Some((key, blob?))).collect();
    let plan = |(key, (mesh_name, blob)): (ShapeKey, (String, Content))| {
        let [x, y, z] = key.1;
        let job = ChartJob::new(blob, scale(key).into(), texel, SHEET_SIDE);
        let job = job.map_err(|error| error.within(&format!("`{mesh_name}`")))?;
        let name = format!("{}#lightmapped/{mesh_name}/{x}_{y}_{z}", cx.name());
        Ok((key, ShapePlan { mesh_name, name, job }))
    };
    cx.parallel(|| blobs.into_par_iter().map(plan).collect::<Vec<_>>()).into_iter().collect()
}

impl ShapePlan {
    pub fn of_proxy(mesh_name: &str, job: ChartJob) -> Self {
        Self { mesh_name: mesh_name.into(), name: format!("{mesh_name}/lightmapped"), job }
    }
}

/// Runs the jobs of some plans. Returns the name and the layout of each.
pub(crate) fn chart(cx: &Context<'_>, plans: Vec<ShapePlan>) -> Result<Vec<(String, ChartedMesh)>> {
    let spawn = |plan: ShapePlan| (plan.name, cx.spawn(&plan.mesh_name, plan.job));
    let jobs: Vec<(String, Pending)> = plans.into_iter().map(spawn).collect();
    jobs.into_iter().map(|(name, job)| Ok((name, ChartedMesh::read(&job.wait()?)?))).collect()
}

impl Shape {
    /// The solver gets all sheets as one mesh, with their rectangles one below the other.
    pub fn new(name: String, scale: Vec3, charted: ChartedMesh) -> Result<Self> {
        let sheets = &charted.sheets;
        let width = sheets.iter().map(|sheet| sheet.size[0]).max().unwrap_or(0);
        let size = [width, sheets.iter().map(|sheet| sheet.size[1]).sum()];
        let mut whole = mesh::Geometry {
            lightmap: Lightmap { size, ..Lightmap::default() },
            ..Default::default()
        };
        // For each sheet, its first row and its first triangle.
        let (mut firsts, mut top) = (Vec::new(), 0);
        for sheet in sheets {
            firsts.push((top, whole.triangles.len() as u32));
            let (sheet_size, origin) =
                (Vec2::from(sheet.size.map(|side| side as f32)), Vec2::Y * top as f32);
            let to_whole =
                |uv: Vec2| (origin + uv * sheet_size) / Vec2::from(size.map(|side| side as f32));
            append(&mut whole, &Geometry::decode(&sheet.mesh)?, to_whole);
            for row in sheet.numbers.chunks(sheet.size[0] as usize) {
                whole.lightmap.numbers.extend(row);
                whole
                    .lightmap
                    .numbers
                    .extend((sheet.size[0]..width).map(|_| lodestone_charts::NONE));
            }
            top += sheet.size[1];
        }
        let texels = charted.texels.iter().map(|texel| {
            let ((top, first), [x, y]) = (firsts[texel.sheet as usize], texel.pixel);
            Texel {
                pixel: [x, top as u16 + y],
                triangle: first + texel.triangle,
                weights: texel.barycentrics,
            }
        });
        whole.lightmap.texels = texels.collect();
        Ok(Self { name, scale, charted, traced: mesh::Mesh::new(whole).into() })
    }
}

/// A mesh with morph targets as it is at rest. It has no texels, so it stops light and reflects none.
/// `None` for a mesh with a skin, which only its joints can place.
pub(super) fn occluder(blob: &Content) -> Result<Option<Arc<mesh::Mesh>>> {
    let (geometry, mut whole) = (Geometry::decode(blob)?, mesh::Geometry::default());
    if geometry.mesh.has(Stream::Skin) {
        return Ok(None);
    }
    append(&mut whole, &geometry, |uv| uv);
    Ok(Some(Arc::new(mesh::Mesh::new(whole))))
}

fn append(whole: &mut mesh::Geometry, sheet: &Geometry, to_whole: impl Fn(Vec2) -> Vec2) {
    let (first, attributes) = (whole.positions.len() as u32, &sheet.mesh.attributes);
    for vertex in &sheet.vertices {
        whole.positions.push(vertex.position.into());
        whole.normals.push(vertex.normal().into());
        for (set, uv) in whole.uvs.iter_mut().zip(vertex.uvs).take(attributes.uv_sets.into()) {
            set.push(uv.into());
        }
        if attributes.colors {
            whole.colors.push(vertex.color.map(|channel| f32::from(channel) / 65535.0));
        }
        whole.lightmap.uvs.push(to_whole(vertex.lightmap_uv.into()));
    }
    for triangle in &sheet.levels[0] {
        whole.triangles.push(triangle.corners.map(|corner| first + corner));
        whole.slots.push(triangle.submesh);
    }
}
