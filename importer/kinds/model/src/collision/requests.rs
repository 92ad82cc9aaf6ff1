//! Collects the shapes that nodes want, starts one job for each distinct mesh, and places the results.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{Mat4, Vec3};
use lodestone_engine::{Context, Pending, Result};
use lodestone_formats::{
    Blob,
    collision::{Colliders, Geometry, Shape},
};

use super::fit::ShapeJob;
use crate::{
    rules::collision::Fit,
    source::{
        SourceModel,
        errors::{MAX_NODES, check_numbers, check_size, describe, too_large},
        geometry::Primitive,
        physics::{SourceForm, SourceShape},
        rest_positions,
        transform::{largest_scale, matrix},
    },
};

/// Where the shapes of one request go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub node: usize,
    /// From the space of what is fitted to the node's.
    pub place: Mat4,
    pub is_trigger: bool,
}

/// How triangles become shapes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub fit: Fit,
    pub by_piece: bool,
    /// An author's own shape is not simplified unless a rule says so.
    pub is_authored: bool,
}

/// Where a job's triangles come from. Numbers are given by their bits, so that this can be a key.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Input {
    /// Meshes, each with its matrix.
    Meshes(Vec<(u32, [u32; 16])>),
    /// What a node shows at rest, where a skin or morph targets deform that, under a matrix.
    Deformed(usize, [u32; 16]),
    Points(Vec<[u32; 3]>),
}

struct WantedJob {
    input: Input,
    recipe: Recipe,
    /// The node that messages name.
    node: usize,
    /// The largest scale at which it is placed.
    scale: f32,
}

enum Outcome {
    Ready(Arc<Geometry>),
    OfJob(usize),
}

#[derive(Default)]
pub(super) struct Requests {
    targets: Vec<(Target, Outcome)>,
    numbers: HashMap<(Input, Recipe), usize>,
    /// The jobs after those that are `started`.
    wanted: Vec<WantedJob>,
    started: Vec<Pending>,
}

impl Requests {
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().map(|(target, _)| target)
    }

    pub fn add_geometry(&mut self, geometry: Geometry, target: Target) {
        self.targets.push((target, Outcome::Ready(geometry.into())));
    }

    /// Adds a shape that a file states.
    pub fn add_stated(&mut self, shape: SourceShape, world: &[Mat4]) {
        let SourceShape { node, form, transform: place, is_trigger } = shape;
        let target = Target { node, place, is_trigger };
        let (input, fit) = match form {
            SourceForm::Ready(geometry) => return self.add_geometry(geometry, target),
            SourceForm::Points(points) => {
                (Input::Points(points.into_iter().map(bytemuck::cast).collect()), Fit::Hull)
            }
            SourceForm::Meshes { parts, is_convex } => {
                let parts =
                    parts.into_iter().map(|(mesh, at)| (mesh, bytemuck::cast(at))).collect();
                (Input::Meshes(parts), if is_convex { Fit::Hull } else { Fit::Mesh })
            }
        };
        self.add(input, Recipe { fit, by_piece: false, is_authored: true }, node, target, world);
    }

    /// Adds the shapes of the mesh that `node` shows, once for each of its instances. The target's
    /// matrix is that from the node's space.
    pub fn add_shown(
        &mut self,
        model: &SourceModel,
        node: usize,
        recipe: Recipe,
        target: Target,
        world: &[Mat4],
    ) {
        let Some(shown) = &model.nodes[node].mesh else { return };
        let is_deformed = shown.skin.is_some() || model.weights(shown).iter().any(|&at| at != 0.0);
        let mut copies: Vec<Mat4> = shown.instances.iter().map(matrix).collect();
        if shown.skin.is_some() {
            // The joints alone place a skinned mesh, so its rest pose is in the model's space.
            // In floats, glam sums the determinant in one order on x86 and in another on ARM.
            let inverse = world[node].as_dmat4().inverse().as_mat4();
            copies = Vec::from_iter(Some(inverse).filter(Mat4::is_finite));
        } else if copies.is_empty() {
            copies.push(Mat4::IDENTITY);
        }
        for copy in copies {
            // A capsule is often a stretched cylinder or ball. It is fitted as it is seen, so as to stay one.
            let stretch =
                if recipe.fit == Fit::Capsule { stretch(world[node] * copy) } else { Vec3::ONE };
            let bits = bytemuck::cast(Mat4::from_scale(stretch));
            let input = if is_deformed {
                Input::Deformed(node, bits)
            } else {
                Input::Meshes(vec![(shown.mesh, bits)])
            };
            let place = target.place * copy * Mat4::from_scale(stretch.recip());
            self.add(input, recipe, node, Target { place, ..target }, world);
        }
    }

    fn add(&mut self, input: Input, recipe: Recipe, node: usize, target: Target, world: &[Mat4]) {
        let number = *self.numbers.entry((input.clone(), recipe)).or_insert_with(|| {
            self.wanted.push(WantedJob { input, recipe, node, scale: 0.0 });
            self.started.len() + self.wanted.len() - 1
        });
        let job = &mut self.wanted[number - self.started.len()];
        job.scale = job.scale.max(largest_scale(&(world[target.node] * target.place)));
        self.targets.push((target, Outcome::OfJob(number)));
    }

    /// Starts the jobs that were asked for since the last call, while the model still has their meshes.
    pub fn start(
        &mut self,
        cx: &Context<'_>,
        model: &SourceModel,
        world: &[Mat4],
        max_error: Option<f32>,
    ) -> Result<()> {
        self.numbers.clear();
        for WantedJob { input, recipe, node, scale } in self.wanted.drain(..) {
            let label = describe("node", node, &model.nodes[node].name);
            let triangles = triangles(model, world, input).map_err(|error| error.within(&label))?;
            let max_error = max_error.or(recipe.is_authored.then_some(0.0));
            let Recipe { fit, by_piece, .. } = recipe;
            let job = ShapeJob { triangles, fit, by_piece, max_error, unit: rounded_scale(scale) };
            self.started.push(cx.spawn(&label, job));
        }
        Ok(())
    }

    /// Waits for the jobs, and puts their shapes on the nodes.
    pub fn finish(self, model: &SourceModel) -> Result<Vec<Shape>> {
        let read = |job: &Pending| Ok(Colliders::from_blob(&Blob::parse(job.wait()?.to_vec())?)?);
        let results: Vec<Colliders> = self.started.iter().map(read).collect::<Result<_>>()?;
        let (world, mut shapes) = (model.world_matrices(), Vec::new());
        for (Target { node, place, is_trigger }, outcome) in self.targets {
            let fitted = match outcome {
                Outcome::Ready(geometry) => &[Shape::new(geometry)],
                Outcome::OfJob(number) => results[number].shapes(),
            };
            if shapes.len() + fitted.len() > MAX_NODES {
                return Err(too_large(format!("it has over {MAX_NODES} collision shapes")));
            }
            for mut shape in fitted.iter().cloned() {
                let name = &model.nodes[node].name;
                // The sum makes every zero positive, so that equal shapes have equal bytes.
                let in_node = place * Mat4::from_cols_array_2d(&shape.in_node) + Mat4::ZERO;
                (shape.node, shape.node_name) = (Some(node as u32), name.clone());
                (shape.in_node, shape.is_trigger) = (in_node.to_cols_array_2d(), is_trigger);
                shape.in_model = (world[node] * in_node).to_cols_array_2d();
                let (bounds, label) = (shape.bounds(), || describe("node", node, name));
                check_numbers(
                    [bounds.min, bounds.max].as_flattened(),
                    "the extent of its collider",
                )
                .and(check_numbers(shape.in_model.as_flattened(), "its collider's transform"))
                .map_err(|error| error.within(&label()))?;
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }
}

/// The lengths of a matrix's axes as shares of the longest, rounded so that copies agree.
fn stretch(matrix: Mat4) -> Vec3 {
    let lengths = Vec3::from([0, 1, 2].map(|axis| matrix.col(axis).truncate().length()));
    let shares = (lengths / lengths.max_element()).to_array();
    let round = |share: f32| f32::from_bits((share.to_bits() + (1 << 6)) & !((1 << 7) - 1));
    if shares.iter().all(|&share| share > 1e-6) { shares.map(round).into() } else { Vec3::ONE }
}

/// A scale that is rounded up to four bits, so that nudging a piece does not change a job's key.
fn rounded_scale(scale: f32) -> f32 {
    const DROPPED: u32 = (1 << 19) - 1;
    if scale.is_normal() {
        f32::from_bits(((scale * 0.9999).to_bits() + DROPPED) & !DROPPED)
    } else {
        1.0
    }
}

fn triangles(model: &SourceModel, world: &[Mat4], input: Input) -> Result<Primitive> {
    let mut all = Primitive::default();
    let mut append =
        |from: &Primitive, points: &mut dyn Iterator<Item = Vec3>, is_mirrored: bool| {
            let (first_vertex, first_index) = (all.vertices.len() as u32, all.indices.len());
            all.vertices.positions.extend(points.map(|point| point.to_array()));
            all.indices.extend(from.indices.iter().map(|index| first_vertex + index));
            if is_mirrored {
                all.indices[first_index..].reverse();
            }
        };
    match input {
        Input::Points(points) => {
            all.vertices.positions = points.into_iter().map(bytemuck::cast).collect()
        }
        Input::Meshes(parts) => {
            let primitives = |&(mesh, _): &(u32, _)| &model.meshes[mesh as usize].primitives;
            let sizes = parts
                .iter()
                .flat_map(primitives)
                .map(|one| (one.vertices.len(), one.indices.len()));
            let (vertices, indices) = sizes.fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
            check_size(vertices, indices)?;
            for part in &parts {
                let place: Mat4 = bytemuck::cast(part.1);
                for primitive in primitives(part) {
                    let points = primitive.vertices.positions.iter();
                    let mut points = points.map(|&point| place.transform_point3(point.into()));
                    append(primitive, &mut points, place.determinant() < 0.0);
                }
            }
        }
        Input::Deformed(node, bits) => {
            let shown =
                model.nodes[node].mesh.as_ref().expect("only a node with a mesh is deformed");
            let stretch: Mat4 = bytemuck::cast(bits);
            let joints = shown.skin.map(|_| model.placements(node, shown, world));
            let joints = joints.unwrap_or_else(|| vec![Mat4::IDENTITY]);
            for primitive in &model.meshes[shown.mesh as usize].primitives {
                let points = rest_positions(primitive, shown, model.weights(shown), &joints);
                let mut points = points.map(|point| stretch.transform_point3(point));
                append(primitive, &mut points, joints[0].determinant() < 0.0);
            }
        }
    }
    all.check()?;
    Ok(all)
}
