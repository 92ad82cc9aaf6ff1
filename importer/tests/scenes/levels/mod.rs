//! Pieces of models, and model files as levels.

mod keys;
mod pieces;
mod properties;

use glam::{Mat4, Quat};
use lodestone_formats::{
    AssetId, EdgeKind, Trs,
    model::Model,
    scene::{Cell, Object, Scene},
};
use lodestone_importer::Build;
use lodestone_testkit::{DESKTOP, Project};
use serde_json::{Value, json};

use crate::author::{Gltf, Shape};

const SCENE: &str = "game.scene.toml";
const LEVEL: &str = "[[objects]]\nname = \"keep\"\nscene = \"levels/keep.glb\"\n";

fn project() -> Project {
    let pipeline = format!("{DESKTOP}[[rules]]\nmatch = \"**/*.ogg\"\nimporter = \"raw\"\n");
    Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline)
}

/// A project whose scene nests `level`.
fn with_level(level: &Gltf) -> Project {
    let project = project();
    project.write("levels/keep.glb", level.glb());
    project.write(SCENE, LEVEL);
    project
}

/// A file with the meshes `Wall`, a unit quad, and `Ball`, and no nodes.
fn kit() -> Gltf {
    let mut gltf = Gltf::new();
    for (name, shape) in [("Wall", Shape::quad()), ("Ball", Shape::sphere(4))] {
        let primitive = gltf.primitive(&shape, None);
        gltf.push("meshes", json!({"name": name, "primitives": [primitive]}));
    }
    gltf
}

fn add_child(gltf: &mut Gltf, parent: usize, node: Value) -> usize {
    let child = gltf.push("nodes", node);
    let children = &mut gltf.json["nodes"][parent]["children"];
    *children = children.as_array().into_iter().flatten().cloned().chain([child.into()]).collect();
    child
}

fn matrix(trs: Trs) -> Mat4 {
    let rotation = Quat::from_array(trs.rotation);
    Mat4::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

fn world_matrices(locals: impl Iterator<Item = (Option<u32>, Trs)>) -> Vec<Mat4> {
    let mut all: Vec<Mat4> = Vec::new();
    for (parent, local) in locals {
        all.push(parent.map_or(Mat4::IDENTITY, |parent| all[parent as usize]) * matrix(local));
    }
    all
}

/// The name of a mesh or of a joint, and where it is drawn.
type Drawn = (String, Mat4);

fn drawn_by(model: &Model, place: Mat4) -> Vec<Drawn> {
    let world = world_matrices(model.nodes.iter().map(|node| (node.parent, node.transform)));
    let mut drawn = Vec::new();
    let joints = model.nodes.iter().filter_map(|node| node.mesh.as_ref()?.skin);
    let joints = joints.flat_map(|skin| &model.skins[skin as usize].joints).map(|&at| at as usize);
    drawn.extend(joints.map(|joint| (model.nodes[joint].name.clone(), place * world[joint])));
    for (node, world) in model.nodes.iter().zip(world) {
        let Some(shown) = &node.mesh else { continue };
        let once = shown.instances.is_empty().then_some(&Trs::IDENTITY);
        let copies = shown.instances.iter().chain(once).map(|&copy| place * world * matrix(copy));
        drawn.extend(copies.map(|at| (model.meshes[shown.mesh as usize].name.clone(), at)));
    }
    drawn
}

#[track_caller]
fn assert_same_picture(mut found: Vec<Drawn>, expected: Vec<Drawn>) {
    assert_eq!(found.len(), expected.len());
    // Equal meshes take the name of the first copy.
    let stem = |name: &str| name.trim_end_matches(|c: char| !c.is_alphabetic()).to_owned();
    for (mesh, place) in expected {
        let error = 2e-3 + 1e-5 * place.to_cols_array().into_iter().map(f32::abs).sum::<f32>();
        let at = found
            .iter()
            .position(|one| one.1.abs_diff_eq(place, error) && stem(&one.0) == stem(&mesh));
        found.swap_remove(at.unwrap_or_else(|| panic!("no {mesh} at {place} among {found:?}")));
    }
}

struct Cooked(Build);

impl Cooked {
    fn new(project: &Project) -> Self {
        project.cook();
        Self(Build::open(project.built("desktop")).unwrap())
    }

    fn scene(&self, id: AssetId) -> Scene {
        Scene::from_blob(&self.0.blob(id).unwrap()).unwrap()
    }

    fn model(&self, id: AssetId) -> Model {
        Model::from_blob(&self.0.blob(id).unwrap()).unwrap()
    }

    fn name(&self, id: AssetId) -> String {
        self.0.entry(id).unwrap().name.into()
    }

    fn objects(&self) -> Vec<Object> {
        self.scene(AssetId::of(SCENE)).objects
    }

    fn level_id(&self) -> AssetId {
        self.objects()[0].scene.unwrap()
    }

    fn level(&self) -> Vec<Object> {
        self.scene(self.level_id()).objects
    }

    fn named(&self, name: &str) -> Object {
        self.level().into_iter().find(|object| object.name == name).unwrap()
    }

    fn cells(&self) -> Vec<Cell> {
        let nodes = self.scene(AssetId::of(SCENE)).cells.unwrap().nodes;
        let cells = nodes.iter().filter_map(|node| node.cell);
        cells.map(|cell| Cell::from_blob(&self.0.blob(cell.asset).unwrap()).unwrap()).collect()
    }

    fn drawn(&self, objects: &[Object]) -> Vec<Drawn> {
        let world = world_matrices(objects.iter().map(|object| (object.parent, object.transform)));
        let shown = objects.iter().zip(world).filter_map(|(object, at)| Some((object.model?, at)));
        shown.flat_map(|(model, at)| drawn_by(&self.model(model), at)).collect()
    }

    fn edge(&self, from: AssetId, to: &str) -> Option<EdgeKind> {
        let mut edges = self.0.entry(from).unwrap().edges();
        let position = self.0.index().position(AssetId::of(to))?;
        edges.find(|edge| edge.target == position).map(|edge| edge.kind)
    }
}

/// A tree of named nodes with any turn, mirror and uneven scale.
fn random_tree(random: &mut fastrand::Rng) -> Gltf {
    let mut gltf = kit();
    for index in 0..24 {
        let mut signed = || random.f32() * 2.0 - 1.0;
        let rotation = Quat::from_array([(); 4].map(|()| signed())).normalize().to_array();
        let translation = [(); 3].map(|()| signed() * 9.0);
        let size = 1.0 + signed() / 4.0;
        let scale = [[size; 3], [-size, size, size], [size, 1.2, 0.8]][random.usize(..3)];
        let mut node = json!({
            "name": format!("n{index}"), "translation": translation, "rotation": rotation, "scale": scale,
        });
        if random.usize(..4) > 0 {
            node["mesh"] = random.usize(..2).into();
        }
        if index == 0 || random.usize(..4) == 0 {
            gltf.root(node);
        } else {
            add_child(&mut gltf, random.usize(..index), node);
        }
    }
    gltf
}
