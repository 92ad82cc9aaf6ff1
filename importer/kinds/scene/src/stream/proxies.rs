//! Runs a job for each node's proxy, and emits the results as models.
//!
//! A cell's job sees only that cell's models, and a group's only its children's proxies. So an edit
//! reaches one job on each level.

use std::collections::BTreeMap;

use glam::{Affine3A, DVec3, Vec3};
use lodestone_engine::{Content, Context, Pending, Result};
use lodestone_formats::{
    Aabb, AssetId, BlobWriter, Descriptor, Trs,
    material::Material,
    mesh::Mesh,
    model::{self, Model, ModelScene, Node, NodeMesh},
    scene::{NodeKey, ProxyInfo, TreeNode},
    texture::Texture,
};
use lodestone_lightmap::{Baked, ProxyMesh};
use lodestone_proxy::{Paint, Palette, Part, PlacedModel, ProxyJob, Summary, SwatchJob};

use super::{
    appearance::Appearances,
    flatten::ShownModel,
    octree::{self, Contents, Octree},
};
use crate::{
    bake,
    inputs::Inputs,
    placed::{Models, affine, transformed},
    read::{self, StreamSettings},
};

/// A proxy's voxel is this share of the distance at which it is first shown: under three pixels at 1080p.
const VOXELS_IN_DISTANCE: f32 = 384.0;

/// The fewest and the most voxels across a node's cube.
const VOXELS_ACROSS: [f32; 2] = [16.0, 96.0];

/// The parts of the scene that all its proxies share.
const RAMP: &str = "proxy/finish";
const EMISSION: &str = "proxy/emission";

/// A job that has been spawned.
struct Proxy {
    /// Where the job's origin lies in the scene.
    origin: Vec3,
    pending: Pending,
}

/// One whose job has left something to see.
pub(super) struct FinishedProxy {
    /// That of its model.
    name: String,
    proxy: Proxy,
    summary: Summary,
}

/// The box that a job scans.
struct Frame {
    origin: Vec3,
    size: Vec3,
    voxel: f32,
}

/// Makes the proxies, and gives them to `nodes`.
pub(super) fn make(
    cx: &Context<'_>,
    octree: &Octree,
    models: &Models,
    inputs: Inputs,
    settings: StreamSettings,
    nodes: &mut [TreeNode],
) -> Result<Vec<FinishedProxy>> {
    let cells = octree.nodes.iter().filter_map(|node| node.contents.as_ref());
    let used = cells.flat_map(shown).map(|shown| shown.model).collect();
    let mut appearances = Appearances::load(cx, models, inputs, used)?;
    let paint = shared_paint(cx)?;

    // Every cell's job starts before any is waited for, and then the groups go level by level.
    let mut order: Vec<usize> = (0..nodes.len()).collect();
    order.sort_by_key(|&index| (!nodes[index].children.is_empty(), nodes[index].key.level));
    let mut proxies: Vec<Option<Proxy>> = nodes.iter().map(|_| None).collect();
    for &index in &order {
        let node = &octree.nodes[index];
        let planned = match &node.contents {
            Some(contents) => cell_job(cx, node.key, contents, models, &mut appearances, settings)?,
            None => {
                let children = &proxies[node.children.start as usize..node.children.end as usize];
                group_job(node.key, children, &paint, settings)?
            }
        };
        proxies[index] = planned.map(|(origin, job)| {
            let label = node.key.proxy_name("", node.contents.is_some());
            Proxy { origin, pending: cx.spawn(&label, job) }
        });
    }

    let mut finished = Vec::new();
    for index in order {
        let Some(proxy) = proxies[index].take() else {
            continue;
        };
        let Some(summary) = Summary::read(&proxy.pending.wait()?)? else {
            continue;
        };
        let node = &nodes[index];
        let name = node.key.proxy_name(cx.name(), node.children.is_empty());
        let children = node.children.clone().filter_map(|child| nodes[child as usize].proxy);
        nodes[index].proxy = Some(ProxyInfo {
            model: AssetId::of(&name),
            error: children.map(|child| child.error).fold(summary.error, f32::max),
            triangles: summary.triangles,
            gpu_bytes: summary.gpu_bytes,
        });
        finished.push(FinishedProxy { name, proxy, summary });
    }
    Ok(finished)
}

/// The proxies as a bake takes them.
pub(super) fn meshes(proxies: &[FinishedProxy]) -> Result<Vec<ProxyMesh>> {
    let mesh = |FinishedProxy { name, proxy, summary }: &FinishedProxy| {
        let (owner, mesh) = (name.as_str().into(), proxy.pending.wait()?);
        Ok(ProxyMesh {
            owner,
            name: mesh_name(name),
            mesh,
            origin: proxy.origin,
            error: summary.error,
        })
    };
    proxies.iter().map(mesh).collect()
}

pub(super) fn emit(
    cx: &mut Context<'_>,
    proxies: Vec<FinishedProxy>,
    baked: Option<&Baked>,
) -> Result<()> {
    let mut materials = [false; 2];
    for proxy in proxies {
        materials[usize::from(proxy.summary.glows)] = true;
        emit_model(cx, proxy, baked)?;
    }
    emit_materials(cx, materials)
}

/// The static models of a cell.
fn shown(contents: &Contents) -> impl Iterator<Item = ShownModel> {
    let props = contents.props.iter().map(|prop| ShownModel {
        model: prop.model,
        world: affine(prop.transform),
        tint: None,
    });
    props.chain(contents.hierarchies.iter().flat_map(|hierarchy| hierarchy.shown.iter().copied()))
}

fn cell_job(
    cx: &Context<'_>,
    key: NodeKey,
    contents: &Contents,
    models: &Models,
    appearances: &mut Appearances,
    settings: StreamSettings,
) -> Result<Option<(Vec3, ProxyJob)>> {
    let (mut by_model, mut bounds) = (BTreeMap::<_, Vec<_>>::new(), Aabb::EMPTY);
    for ShownModel { model, world, tint } in shown(contents) {
        bounds = bounds.union(transformed(models.get(model).descriptor.bounds, world));
        by_model.entry((model, tint.map(|tint| tint.map(f32::to_bits)))).or_default().push(world);
    }
    let Some(frame) = Frame::around(bounds, key, settings) else {
        return Ok(None);
    };
    let placed = by_model.into_iter().map(|((model, tint), transforms)| {
        let tint = tint.map_or([1.0; 4], |bits| bits.map(f32::from_bits));
        Ok(frame.place(appearances.parts(cx, models.get(model), tint)?, transforms))
    });
    Ok(Some(frame.job(placed.collect::<Result<_>>()?)))
}

fn group_job(
    key: NodeKey,
    children: &[Option<Proxy>],
    paint: &Paint,
    settings: StreamSettings,
) -> Result<Option<(Vec3, ProxyJob)>> {
    let (mut meshes, mut bounds) = (Vec::new(), Aabb::EMPTY);
    for child in children.iter().flatten() {
        let (mesh, transform) = (child.pending.wait()?, Affine3A::from_translation(child.origin));
        if let Some(summary) = Summary::read(&mesh)? {
            bounds = bounds.union(transformed(summary.bounds, transform));
            meshes.push((mesh, transform));
        }
    }
    Ok(Frame::around(bounds, key, settings).map(|frame| {
        let placed = meshes.into_iter().map(|(mesh, transform)| {
            let placements = vec![Affine3A::IDENTITY.to_cols_array()];
            frame.place(
                vec![Part { mesh, paints: vec![paint.clone()], placements }],
                vec![transform],
            )
        });
        frame.job(placed.collect())
    }))
}

impl Frame {
    fn around(bounds: Aabb, key: NodeKey, settings: StreamSettings) -> Option<Self> {
        let across = VOXELS_IN_DISTANCE * settings.cell / settings.distance;
        let voxel =
            octree::side(key, settings.cell) / across.clamp(VOXELS_ACROSS[0], VOXELS_ACROSS[1]);
        // Neighbours cast their rays on one lattice, so each ray meets the ground of one or the other.
        let steps = (Vec3::from(bounds.min).as_dvec3() / f64::from(voxel)).floor();
        let origin = (steps * DVec3::splat(voxel.into())).as_vec3();
        let size = (Vec3::from(bounds.max) - origin).max(Vec3::ZERO);
        // Far from the origin, rounding can make a small node's bounds many times its cube.
        let voxel = voxel.max(size.max_element() / (3.0 * VOXELS_ACROSS[1]));
        (!bounds.is_empty()).then_some(Self { origin, size, voxel })
    }

    fn place(&self, parts: Vec<Part>, transforms: Vec<Affine3A>) -> PlacedModel {
        let to_frame = Affine3A::from_translation(-self.origin);
        let placements = transforms.into_iter().map(|placed| (to_frame * placed).to_cols_array());
        PlacedModel { parts, placements: placements.collect() }
    }

    fn job(&self, models: Vec<PlacedModel>) -> (Vec3, ProxyJob) {
        (self.origin, ProxyJob { size: self.size.into(), voxel: self.voxel, models })
    }
}

/// How a group's job reads its children: as it would any model with the shared material.
fn shared_paint(cx: &Context<'_>) -> Result<Paint> {
    let [ramp, emission] = [RAMP, EMISSION].map(AssetId::of);
    Paint::new(&Palette::material(ramp, Some(emission)), |id| {
        let blob = if id == ramp { Palette::ramp() } else { Palette::emission() };
        cx.spawn("proxies", SwatchJob(Content::from(blob?))).wait()
    })
}

fn material_name(cx: &Context<'_>, glows: bool) -> String {
    cx.part(if glows { "proxy/glowing" } else { "proxy/material" })
}

fn mesh_name(model: &str) -> String {
    format!("{model}/mesh")
}

fn emit_model(cx: &mut Context<'_>, finished: FinishedProxy, baked: Option<&Baked>) -> Result<()> {
    let FinishedProxy { name, proxy, summary } = finished;
    let (mesh, material) = (mesh_name(&name), material_name(cx, summary.glows));
    let mut node = Node::new("", None, Trs { translation: proxy.origin.into(), ..Trs::IDENTITY });
    node.mesh = Some(NodeMesh::new(0, vec![0]));
    let mut model = Model::default();
    model.bounds = transformed(summary.bounds, affine(node.transform));
    (model.nodes, model.scenes) = (vec![node], vec![ModelScene::new(vec![0])]);
    model.meshes = vec![model::Part::new("", AssetId::of(&mesh))];
    model.materials = vec![model::Part::new("", AssetId::of(&material))];
    cx.emit(&mesh, Mesh::KIND, proxy.pending);
    let emitted = cx.emit(&name, Model::KIND, BlobWriter::new().finish(&model)?);
    read::add_edges(
        emitted.needs(mesh).needs(material),
        bake::edge(baked, &name).into_iter().collect(),
    );
    Ok(())
}

/// `is_used` is for the plain material and for the glowing one.
fn emit_materials(cx: &mut Context<'_>, is_used: [bool; 2]) -> Result<()> {
    let (ramp, emission) = (cx.part(RAMP), cx.part(EMISSION));
    if is_used.contains(&true) {
        cx.emit(&ramp, Texture::KIND, Palette::ramp()?);
    }
    for glows in [false, true].into_iter().filter(|&glows| is_used[usize::from(glows)]) {
        let material = Palette::material(AssetId::of(&ramp), glows.then(|| AssetId::of(&emission)));
        let (name, blob) = (material_name(cx, glows), BlobWriter::new().finish(&material)?);
        let material = cx.emit(name, Material::KIND, blob).needs(&ramp);
        if glows {
            material.needs(&emission);
            cx.emit(&emission, Texture::KIND, Palette::emission()?);
        }
    }
    Ok(())
}
