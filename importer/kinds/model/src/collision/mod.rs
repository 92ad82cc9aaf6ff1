//! One welded triangle mesh of a whole model, for a physics engine: the shapes that its author made for
//! that, or else what it shows, simplified.

mod simplify;

use std::collections::HashSet;

use glam::Vec3;
use lodestone_engine::{Context, Job, Notes, Result};
use lodestone_formats::{Aabb, BlobWriter, collision::Collision};
use serde::Serialize;

use crate::{
    mesh::weld,
    normalize::markers::{self, Collider},
    rules::{MeshRule, ModelRule},
    source::{
        SourceModel, copies,
        errors::check_size,
        geometry::{Primitive, compact, gather},
        names::stem,
        rest_positions,
    },
};

/// Without a rule, the error is this share of the model's size, up to [`DEFAULT_MAX_ERROR`].
const DEFAULT_ERROR_SHARE: f32 = 0.01;
const DEFAULT_MAX_ERROR: f32 = 0.02;
/// Beyond this many metres from the origin, floats are over a centimetre apart.
const PRECISE_WITHIN: f32 = 131_072.0;

#[derive(Serialize)]
pub(super) struct CollisionJob {
    triangles: Primitive,
    max_error: f32,
}

/// The collision shapes that a model's author made.
#[derive(Default)]
pub(super) struct CollisionShapes {
    triangles: Primitive,
    /// Whether any node was taken out of what is drawn.
    has_hidden_any: bool,
    /// A node that was taken out, though its name may mean something else.
    doubtful_name: Option<String>,
}

impl CollisionShapes {
    /// Collects the nodes that are named as collision shapes, and takes their meshes out of the model.
    pub fn take(cx: &Context<'_>, model: &mut SourceModel, rule: &ModelRule) -> Result<Self> {
        if rule.node_names == Some(false) {
            return Ok(Self::default());
        }
        let colliders = colliders(model);
        let triangles = triangles(cx, model, |node| colliders[node].is_some())?;
        let doubtful_name = doubtful_name(stem(cx.name()), model, &colliders)
            .filter(|_| rule.node_names.is_none())
            .map(String::from);
        let has_hidden_any = model.remove_meshes(|node| colliders[node] == Some(Collider::Only));
        Ok(Self { triangles, has_hidden_any, doubtful_name })
    }

    /// Warns where the names may not have been meant as they were read.
    fn report(&self, cx: &Context<'_>, model: &SourceModel, rule: &MeshRule) {
        if self.has_hidden_any && rule.collision.is_none() && model.shown().next().is_none() {
            cx.warn(
                "collision-only",
                "every mesh in it is named as a collision shape, so nothing is drawn; set \
                 `mesh.collision = true` if that is meant, or else `model.node_names = false`",
            );
        } else if let Some(name) = &self.doubtful_name
            && rule.collision.is_none()
        {
            let message = format!(
                "node {name:?} is named as a collision shape and is not drawn, but nothing has the \
                 rest of its name; set `model.node_names` to false to draw it, or to true if it is one"
            );
            cx.warn("collision-ambiguous", message);
        }
        let diagonal = |bounds: Aabb| Vec3::from(bounds.size()).length();
        if rule.collision == Some(true)
            && !self.triangles.indices.is_empty()
            && diagonal(model.bounds()) > 3.0 * diagonal(bounds(&self.triangles))
        {
            cx.warn(
                "collision-incomplete",
                "its collision mesh is made of its collision nodes alone, and they span little of \
                 the model; end the names of other nodes that should collide in `-col`",
            );
        }
    }
}

/// For each node, the part that its name, its mesh's or its group's gives it.
fn colliders(model: &SourceModel) -> Vec<Option<Collider>> {
    let mut colliders: Vec<Option<Collider>> = Vec::with_capacity(model.nodes.len());
    for node in &model.nodes {
        // What hangs below a shape is a thing of its own, unless an exporter split it off unnamed.
        let group = node.parent.map(|parent| parent as usize);
        let group =
            group.filter(|&group| model.nodes[group].mesh.is_none() || node.name.is_empty());
        let of_mesh = || markers::collider(&model.meshes[node.mesh.as_ref()?.mesh as usize].name);
        let own = markers::collider(&node.name);
        colliders.push(own.or_else(|| colliders[group?]).or_else(of_mesh));
    }
    colliders
}

/// The first shape's name, if every shape could be an ordinary part such as a pistol's `USP_Slide`.
///
/// One shape that is surely meant shows that the author knows the convention. That is one with a
/// suffix or with `UCX_`, which abbreviates nothing else, or one that names another node or the file.
fn doubtful_name<'a>(
    file: &str,
    model: &'a SourceModel,
    colliders: &[Option<Collider>],
) -> Option<&'a str> {
    let (mut shapes, mut others) = (Vec::new(), Vec::new());
    for (node, collider) in model.nodes.iter().zip(colliders) {
        let mesh = node.mesh.iter().map(|shown| model.meshes[shown.mesh as usize].name.as_str());
        let mut names = std::iter::once(node.name.as_str()).chain(mesh);
        match collider {
            Some(_) => shapes.extend(names.find(|name| markers::collider(name).is_some())),
            None => others.extend(names),
        }
    }
    let first = *shapes.first()?;
    let others = others.into_iter().chain([file, ""]);
    let subjects: HashSet<String> = others.map(markers::subject).collect();
    let is_doubtful = |name: &&str| {
        markers::shape_prefix(name).is_some_and(|(prefix, rest)| {
            let mut stems = markers::splits(rest).map(|(stem, _)| markers::subject(stem));
            prefix != "UCX_" && !stems.any(|stem| subjects.contains(&stem))
        })
    };
    shapes.iter().all(is_doubtful).then_some(first)
}

/// The triangles of the chosen nodes of the default scene, in the model's space and at rest.
fn triangles(
    cx: &Context<'_>,
    model: &SourceModel,
    is_chosen: impl Fn(usize) -> bool,
) -> Result<Primitive> {
    let inside = model.in_scene(&model.scenes[0]);
    let chosen = || model.shown().filter(|&(node, _)| inside[node] && is_chosen(node));
    let mut all = Primitive::default();
    let (vertices, indices) = model.size_of_copies(chosen().map(|(_, shown)| shown));
    if indices == 0 {
        return Ok(all);
    }
    check_size(vertices, indices).map_err(|error| error.within("its collision mesh"))?;
    cx.reserve(vertices as u64 * 12 + indices as u64 * 4)?;
    all.vertices.positions.reserve_exact(vertices);
    all.indices.reserve_exact(indices);

    let world = model.world_matrices();
    for (node, shown) in chosen() {
        for copy in copies(shown, &model.placements(node, shown, &world)) {
            for primitive in &model.meshes[shown.mesh as usize].primitives {
                let (first_vertex, first_index) = (all.vertices.len() as u32, all.indices.len());
                let positions = rest_positions(primitive, shown, model.weights(shown), copy);
                all.vertices.positions.extend(positions.map(|position| position.to_array()));
                all.indices.extend(primitive.indices.iter().map(|index| first_vertex + index));
                if copy[0].determinant() < 0.0 {
                    all.indices[first_index..].reverse();
                }
            }
        }
    }
    all.check()?;
    Ok(all)
}

fn bounds(triangles: &Primitive) -> Aabb {
    Aabb::around(triangles.vertices.positions.iter().copied())
}

impl CollisionJob {
    /// The job for the authored shapes, or else for what the default scene shows from close by if the
    /// rule asks. `None` if that is nothing.
    pub fn new(
        cx: &Context<'_>,
        model: &SourceModel,
        shapes: CollisionShapes,
        rule: &MeshRule,
    ) -> Result<Option<Self>> {
        shapes.report(cx, model, rule);
        let is_authored = !shapes.triangles.indices.is_empty();
        if !rule.collision.unwrap_or(is_authored) {
            cx.no_effect::<MeshRule>("collision_error", "it has no collision mesh");
            return Ok(None);
        }
        let is_drawn = |index: usize| {
            let node = &model.nodes[index];
            !node.hidden && node.lod.is_none_or(|lod| lod.level == 0)
        };
        let triangles =
            if is_authored { shapes.triangles } else { triangles(cx, model, is_drawn)? };
        if triangles.indices.is_empty() {
            return Ok(None);
        }
        let bounds = bounds(&triangles);
        let reach = Vec3::from(bounds.max).max(-Vec3::from(bounds.min));
        if reach.max_element() > PRECISE_WITHIN {
            let message = format!(
                "its collision mesh lies {:.0} km from the origin, where floats are centimetres \
                 apart; move the model nearer before exporting it",
                reach.max_element() / 1000.0
            );
            cx.warn("far-from-origin", message);
        }
        let size = Vec3::from(bounds.size()).max_element();
        let default_error =
            if is_authored { 0.0 } else { (size * DEFAULT_ERROR_SHARE).min(DEFAULT_MAX_ERROR) };
        Ok(Some(Self { triangles, max_error: rule.collision_error.unwrap_or(default_error) }))
    }
}

impl Job for CollisionJob {
    const NAME: &'static str = "collision";
    const VERSION: u32 = 3;

    fn memory(&self) -> u64 {
        self.triangles.bytes() * 8
    }

    fn run(mut self, _: &mut Notes) -> Result<Vec<u8>> {
        weld(&mut self.triangles);
        let positions = &self.triangles.vertices.positions;
        let distinct = meshopt::filter_index_buffer(&self.triangles.indices, positions);
        let (mut triangles, error) = simplify::within(&distinct, positions, self.max_error);
        // Physics engines divide by a triangle's area.
        triangles.retain(|triangle| {
            let [a, b, c] = triangle.map(|index| Vec3::from(positions[index as usize]));
            (b - a).cross(c - a) != Vec3::ZERO
        });
        let mut indices = triangles.into_flattened();
        let vertices = gather(positions, &compact(&mut indices, positions.len()));

        let mut writer = BlobWriter::new();
        let mut collision = Collision::default();
        collision.vertices = writer.push(&vertices);
        collision.triangles = writer.push(&indices);
        collision.bounds = Aabb::around(vertices);
        collision.error = error;
        Ok(writer.finish(&collision)?)
    }
}
