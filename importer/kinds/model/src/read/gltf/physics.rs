//! Colliders and triggers: `KHR_physics_rigid_bodies` with `KHR_implicit_shapes`, and `OMI_physics_body`
//! with `OMI_physics_shape`. All are drafts, so the earlier forms that exporters still write are read too.

use glam::{Mat4, Vec3};
use gltf::json::Root;
use lodestone_engine::{Context, Result};
use lodestone_formats::collision::Geometry;
use serde_json::{Map, Value};

use super::get;
use crate::source::{
    SourceModel,
    errors::{MAX_NODES, check_numbers, damaged, describe, too_large},
    physics::{SourceForm, SourceShape},
    transform::matrix,
};

/// The size in metres that a plane without end is given.
const ENDLESS: f32 = 1000.0;

/// `numbers` has the index in `model` of each of the file's nodes.
pub(super) fn read(
    cx: &Context<'_>,
    root: &Root,
    numbers: &[u32],
    model: &mut SourceModel,
) -> Result<()> {
    model.physics.is_cooked = root.asset.generator.as_deref() == Some("Lodestone");
    let mut extensions = vec![None; numbers.len()];
    for (node, &number) in root.nodes.iter().zip(numbers) {
        extensions[number as usize] = node.extensions.as_ref().map(|all| &all.others);
    }
    let mut children = vec![Vec::new(); numbers.len()];
    for (index, node) in model.nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            children[parent as usize].push(index);
        }
    }
    let mut is_animated = vec![false; numbers.len()];
    model
        .clips
        .iter()
        .flat_map(|clip| &clip.tracks)
        .for_each(|track| is_animated[track.node] = true);
    let is_borrowed = vec![false; numbers.len()];
    let mut reader = ShapeReader { cx, root, numbers, model, children, is_borrowed, visits: 0 };

    let mut shapes = Vec::new();
    for (index, node) in reader.model.nodes.iter().enumerate() {
        let of_parent = node.parent.and_then(|parent| extensions[parent as usize]);
        let found = reader.shapes_of(index, extensions[index], of_parent);
        let found = found.map_err(|error| error.within(&describe("node", index, &node.name)))?;
        // A shape has no offset of its own, so exporters add an unnamed node for one.
        let is_offset = node.name.is_empty()
            && node.mesh.is_none()
            && reader.children[index].is_empty()
            && !is_animated[index];
        let (node, transform) = match node.parent.filter(|_| is_offset) {
            Some(parent) => (parent as usize, matrix(&node.transform)),
            None => (index, Mat4::IDENTITY),
        };
        let shape = |(form, is_trigger)| SourceShape { node, form, transform, is_trigger };
        shapes.extend(found.into_iter().map(shape));
    }

    // A node outside every scene that lends its mesh to a collider is not there to be drawn.
    let mut is_only_lent = reader.is_borrowed;
    let mut is_placed = vec![false; numbers.len()];
    model
        .scenes
        .iter()
        .flat_map(|scene| &scene.roots)
        .for_each(|&at| is_placed[at as usize] = true);
    for (index, node) in model.nodes.iter_mut().enumerate() {
        is_placed[index] |= node.parent.is_some_and(|parent| is_placed[parent as usize]);
        is_only_lent[index] &= !is_placed[index];
        node.mesh.take_if(|_| is_only_lent[index]);
    }
    model.physics.shapes = shapes;
    Ok(())
}

type Extensions<'a> = Option<&'a Map<String, Value>>;

fn extension<'a>(extensions: Extensions<'a>, name: &str) -> &'a Value {
    extensions.and_then(|all| all.get(name)).unwrap_or(&Value::Null)
}

/// The index at `key`. OMI writes -1 for none.
fn index(object: &Value, key: &str) -> Result<Option<usize>> {
    match &object[key] {
        value if value.is_null() || *value == -1 => Ok(None),
        value => match value.as_u64() {
            Some(index) => Ok(Some(index as usize)),
            None => Err(damaged(format!("the `{key}` of its collider is {value}, not an index"))),
        },
    }
}

/// A length in metres, or `default` if it is absent. A negative one mirrors the shape onto itself.
fn length(value: &Value, default: f32) -> Result<f32> {
    let number = if value.is_null() { Some(default) } else { value.as_f64().map(|x| x as f32) };
    let number = number.ok_or_else(|| damaged(format!("its collider has the size {value}")))?;
    check_numbers(&[number], "a size of its collider")?;
    Ok(number.abs())
}

struct ShapeReader<'a, 'cx> {
    cx: &'a Context<'cx>,
    root: &'a Root,
    numbers: &'a [u32],
    model: &'a SourceModel,
    children: Vec<Vec<usize>>,
    /// For each node, whether a collider has taken its mesh.
    is_borrowed: Vec<bool>,
    /// Any number of colliders may refer to one large tree of nodes, so the work is counted.
    visits: usize,
}

impl ShapeReader<'_, '_> {
    /// The forms on one node, each with whether it is a trigger.
    fn shapes_of(
        &mut self,
        node: usize,
        own: Extensions<'_>,
        of_parent: Extensions<'_>,
    ) -> Result<Vec<(SourceForm, bool)>> {
        let mut found = Vec::new();
        let khronos = extension(own, "KHR_physics_rigid_bodies");
        let omi = extension(own, "OMI_physics_body");
        for (role, is_trigger) in [("collider", false), ("trigger", true)] {
            let geometry = khronos[role].get("geometry").unwrap_or(&khronos[role]);
            let is_convex = geometry["convexHull"] == true;
            let form = if let Some(shape) = index(geometry, "shape")? {
                self.listed(
                    node,
                    &["KHR_implicit_shapes", "KHR_collision_shapes"],
                    shape,
                    is_convex,
                )?
            } else if let Some(lender) = index(geometry, "node")? {
                Some(self.below(*get(self.numbers, lender, "its collider's node")?, is_convex)?)
            } else if let Some(mesh) = index(geometry, "mesh")? {
                Some(self.mesh(mesh, is_convex)?)
            } else if let Some(shape) = index(&omi[role], "shape")? {
                self.listed(node, &["OMI_physics_shape"], shape, false)?
            } else {
                None
            };
            found.extend(form.map(|form| (form, is_trigger)));
        }

        // Godot before 4.3 puts a shape on a node of its own, below the body.
        let mut bodies = [omi, extension(of_parent, "OMI_physics_body")].into_iter();
        let is_in_trigger = bodies.any(|body| body["type"] == "trigger");
        for (name, key) in [("OMI_physics_shape", "shape"), ("OMI_collider", "collider")] {
            if let Some(shape) = index(extension(own, name), key)?.filter(|_| found.is_empty()) {
                let is_trigger = is_in_trigger || self.list(&[name])[shape]["isTrigger"] == true;
                found.extend(
                    self.listed(node, &[name], shape, false)?.map(|form| (form, is_trigger)),
                );
            }
        }
        Ok(found)
    }

    /// The shapes of the first of these extensions that the file has.
    fn list(&self, names: &[&str]) -> &Value {
        let extensions = self.root.extensions.as_ref().map(|all| &all.others);
        let mut owners = names.iter().map(|name| extension(extensions, name));
        let list = owners.find_map(|owner| owner.get("shapes").or(owner.get("colliders")));
        list.unwrap_or(&Value::Null)
    }

    /// A shape of the file's list; `None` if its type is unknown.
    fn listed(
        &self,
        node: usize,
        names: &[&str],
        number: usize,
        is_convex: bool,
    ) -> Result<Option<SourceForm>> {
        let list = self.list(names).as_array().map_or(&[][..], Vec::as_slice);
        let shape = get(list, number, "its collider's shape")?;
        let kind = shape["type"].as_str().unwrap_or_default();
        let sizes = shape.get(kind).unwrap_or(shape);
        let is_omi = names[0].starts_with("OMI");
        let warn = |what: &str| {
            let node = describe("node", node, &self.model.nodes[node].name);
            self.cx.warn("collision-repaired", format!("{node}: {what}"));
        };
        // A form that has no volume goes on as points, which are thickened or left out with a warning.
        let ready = |geometry: Geometry| {
            if geometry.is_valid() {
                return SourceForm::Ready(geometry);
            }
            SourceForm::Points(geometry.surface().0.into_owned())
        };
        Ok(Some(match kind {
            "box" => {
                let [x, y, z] = [0, 1, 2].map(|axis| length(&sizes["size"][axis], 1.0));
                ready(Geometry::Box { half_size: [x? / 2.0, y? / 2.0, z? / 2.0] })
            }
            "sphere" => ready(Geometry::Sphere { radius: length(&sizes["radius"], 0.5)? }),
            "capsule" | "cylinder" => {
                let radius = length(&sizes["radius"], if is_omi { 0.5 } else { 0.25 })?;
                let [bottom, top] =
                    ["radiusBottom", "radiusTop"].map(|key| length(&sizes[key], radius));
                let (bottom, top, is_capsule) = (bottom?, top?, kind == "capsule");
                // Where OMI's capsule has one `radius`, its height includes its ends.
                let has_ends = is_capsule && is_omi && sizes.get("radius").is_some();
                let of_omi = if is_capsule && !has_ends { 1.0 } else { 2.0 };
                let height = length(&sizes["height"], if is_omi { of_omi } else { 0.5 })?;
                let half_height = (height / 2.0 - if has_ends { radius } else { 0.0 }).max(0.0);
                if is_capsule && bottom == top {
                    ready(Geometry::Capsule { radius: top, half_height })
                } else {
                    SourceForm::Points(ends(
                        [(bottom, -half_height), (top, half_height)],
                        is_capsule,
                    ))
                }
            }
            "plane" => {
                if sizes["sizeX"].is_null() || sizes["sizeZ"].is_null() {
                    warn("its collider is a plane without end, and is cut to 1 km; give it a size");
                }
                let [x, z] = ["sizeX", "sizeZ"].map(|key| length(&sizes[key], ENDLESS));
                let (x, z) = (x? / 2.0, z? / 2.0);
                let layer = |y: f32| [[-x, y, -z], [x, y, -z], [x, y, z], [-x, y, z]];
                SourceForm::Points([layer(0.0), layer(-0.1)].concat())
            }
            "convex" | "hull" | "trimesh" | "mesh" => {
                let mesh = index(if sizes.is_object() { sizes } else { shape }, "mesh")?;
                let mesh = mesh.ok_or_else(|| damaged("its collider names no mesh"))?;
                let is_hull = matches!(kind, "convex" | "hull") || sizes["convexHull"] == true;
                self.mesh(mesh, is_convex || is_hull)?
            }
            _ => {
                warn(&format!(
                    "its collider has the unknown type {kind:?}, and is left out; use a hull"
                ));
                return Ok(None);
            }
        }))
    }

    fn mesh(&self, mesh: usize, is_convex: bool) -> Result<SourceForm> {
        get(&self.model.meshes, mesh, "its collider's mesh")?;
        Ok(SourceForm::Meshes { parts: vec![(mesh as u32, Mat4::IDENTITY)], is_convex })
    }

    /// The meshes at and below a node, in its space.
    fn below(&mut self, top: u32, is_convex: bool) -> Result<SourceForm> {
        let (mut parts, mut open) = (Vec::new(), vec![(top as usize, Mat4::IDENTITY)]);
        while let Some((index, place)) = open.pop() {
            self.is_borrowed[index] = true;
            let nodes = &self.model.nodes;
            if let Some(shown) = &nodes[index].mesh {
                parts.extend(shown.instances.iter().map(|at| (shown.mesh, place * matrix(at))));
                parts.extend(shown.instances.is_empty().then_some((shown.mesh, place)));
                self.visits += shown.instances.len();
            }
            let children = self.children[index].iter();
            open.extend(children.map(|&child| (child, place * matrix(&nodes[child].transform))));
            self.visits += 1;
            if self.visits > MAX_NODES {
                return Err(too_large(format!("its colliders refer to over {MAX_NODES} nodes")));
            }
        }
        Ok(SourceForm::Meshes { parts, is_convex })
    }
}

/// The points of two balls or discs on the Y axis, each given by its radius and its height.
fn ends(ends: [(f32, f32); 2], are_balls: bool) -> Vec<[f32; 3]> {
    let ball = Geometry::Sphere { radius: 1.0 };
    let unit = ball.surface().0;
    let unit = unit.iter().filter(|point| are_balls || point[1] == 0.0).map(|&at| Vec3::from(at));
    let end = |(radius, y): (f32, f32)| unit.clone().map(move |at| at * radius + Vec3::Y * y);
    ends.into_iter().flat_map(end).map(Into::into).collect()
}
