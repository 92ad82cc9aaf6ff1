//! Writes a cooked model back out as a GLB that any program can open.

mod animations;
mod document;
mod materials;
mod meshes;

use glam::Mat4;
use lodestone_engine::{Build, Error, Result};
use lodestone_formats::{
    AssetId, Trs,
    model::{Camera, Light, LightShape, Model, Skin},
};
use serde_json::{Value, json};

use self::{
    document::{Document, extras, present},
    meshes::MeshWriter,
};
use crate::source::transform::matrix;

/// The model at level of detail `lod`. A mesh or a group with fewer levels gives its coarsest.
pub(super) fn glb(build: &Build, id: AssetId, lod: u32) -> Result<Vec<u8>> {
    let model = Model::from_blob(&build.blob(id)?)?;
    let mut document = Document::default();
    let materials = materials::write(&mut document, build, &model)?;
    let mut meshes = MeshWriter::new(build, &model, materials, lod)?;
    let mut last_levels = vec![0; model.nodes.len()];
    for level in model.nodes.iter().filter_map(|node| node.lod) {
        let last = &mut last_levels[level.group as usize];
        *last = level.level.max(*last);
    }
    let coarsest = last_levels.iter().copied().fold(meshes.coarsest(), u32::max);
    if lod > coarsest {
        let message = format!("there is no level of detail {lod}");
        return Err(
            Error::new("export-level", message).help(format!("its coarsest is --lod {coarsest}"))
        );
    }

    // The model's nodes come first and keep their indices, which skins and clips refer to.
    let mut tree = NodeTree::default();
    let mut lights = Vec::new();
    for node in &model.nodes {
        let mut object = transform(&node.transform);
        object["name"] = node.name.as_str().into();
        object["extras"] = extras(&node.extras);
        object["camera"] = node.camera.map(|lens| document.push("cameras", camera(lens))).into();
        if let Some(source) = node.light {
            document.extend(&mut object, "KHR_lights_punctual", json!({"light": lights.len()}));
            lights.push(light(source));
        }
        if node.hidden {
            document.extend(&mut object, "KHR_node_visibility", json!({"visible": false}));
        }
        tree.add(object, node.parent.map(|parent| parent as usize));
    }

    // For each node, the nodes that show its mesh: itself, or one child for each instance.
    let mut holders = vec![Vec::new(); model.nodes.len()];
    let mirrored = mirrored_nodes(&model);
    let mut skins = vec![None; model.skins.len()];
    for (index, node) in model.nodes.iter().enumerate() {
        let is_shown =
            node.lod.is_none_or(|own| own.level == lod.min(last_levels[own.group as usize]));
        let Some(shown) = node.mesh.as_ref().filter(|_| is_shown) else {
            continue;
        };
        let mesh = meshes.write(&mut document, shown)?;
        holders[index] = match shown.instances.as_slice() {
            // glTF takes the winding from the node even for a skinned mesh, which the node does not move.
            [] if shown.skin.is_some_and(|skin| {
                is_mirrored(&model.skins[skin as usize], &mirrored) != mirrored[index]
            }) =>
            {
                vec![tree.add(json!({"scale": [-1, 1, 1]}), Some(index))]
            }
            [] => vec![index],
            instances => instances.iter().map(|at| tree.add(transform(at), Some(index))).collect(),
        };
        let skin = shown.skin.map(|skin| {
            let write = || write_skin(&mut document, &mut tree, &model.skins[skin as usize]);
            *skins[skin as usize].get_or_insert_with(write)
        });
        for &holder in &holders[index] {
            let object = &mut tree.nodes[holder];
            (object["mesh"], object["skin"], object["weights"]) =
                (mesh.into(), skin.into(), json!(shown.weights));
        }
    }
    animations::write(&mut document, build, &model, &holders)?;

    // Some readers fail on a scene without nodes, so only the default one may be such.
    let scenes = model.scenes.iter().enumerate();
    for (index, scene) in scenes.filter(|(index, scene)| *index == 0 || !scene.roots.is_empty()) {
        let mut roots: Vec<usize> = scene.roots.iter().map(|&root| root as usize).collect();
        // glTF wants a skin's joints under one node, and FBX does not.
        if index == 0
            && model.scenes.len() == 1
            && model.skins.iter().any(|skin| tree.is_split(skin))
        {
            roots = vec![tree.add(json!({"name": "root", "children": roots}), None)];
        }
        document.push(
            "scenes",
            json!({"name": scene.name, "nodes": roots, "extras": extras(&scene.extras)}),
        );
    }
    for node in tree.nodes {
        document.push("nodes", node);
    }
    document.root.insert("scene".into(), 0.into());
    document.root.insert("extras".into(), extras(&model.extras));
    if !lights.is_empty() {
        document
            .root
            .insert("extensions".into(), json!({"KHR_lights_punctual": {"lights": lights}}));
    }
    document.into_glb()
}

/// For each node, whether its matrix in the model is a mirror.
fn mirrored_nodes(model: &Model) -> Vec<bool> {
    let mut mirrored: Vec<bool> = Vec::with_capacity(model.nodes.len());
    for node in &model.nodes {
        let above = node.parent.is_some_and(|parent| mirrored[parent as usize]);
        mirrored.push(above != (matrix(&node.transform).determinant() < 0.0));
    }
    mirrored
}

/// Whether a skin mirrors its mesh at rest.
fn is_mirrored(skin: &Skin, mirrored_nodes: &[bool]) -> bool {
    let first = skin.joints.first().zip(skin.inverse_binds.first());
    first.is_some_and(|(&joint, bind)| {
        mirrored_nodes[joint as usize] != (Mat4::from_cols_array_2d(bind).determinant() < 0.0)
    })
}

#[derive(Default)]
struct NodeTree {
    nodes: Vec<Value>,
    /// For each node, the root above it.
    roots: Vec<usize>,
}

impl NodeTree {
    fn add(&mut self, node: Value, parent: Option<usize>) -> usize {
        let index = self.nodes.len();
        self.nodes.push(node);
        self.roots.push(parent.map_or(index, |parent| self.roots[parent]));
        match parent.map(|parent| &mut self.nodes[parent]["children"]) {
            Some(Value::Array(children)) => children.push(index.into()),
            Some(children) => *children = json!([index]),
            None => {}
        }
        index
    }

    fn is_split(&self, skin: &Skin) -> bool {
        let root = |joint: u32| self.roots[joint as usize];
        skin.joints.windows(2).any(|pair| root(pair[0]) != root(pair[1]))
    }
}

fn write_skin(document: &mut Document, tree: &mut NodeTree, skin: &Skin) -> usize {
    let mut seen = std::collections::HashSet::new();
    // glTF allows a node once, so a second use gets a child in the same place.
    let joints: Vec<usize> = skin
        .joints
        .iter()
        .map(|&joint| joint as usize)
        .map(|joint| if seen.insert(joint) { joint } else { tree.add(json!({}), Some(joint)) })
        .collect();
    let mut matrices: Vec<[f32; 16]> = bytemuck::cast_slice(&skin.inverse_binds).to_vec();
    for matrix in &mut matrices {
        [matrix[3], matrix[7], matrix[11], matrix[15]] = [0.0, 0.0, 0.0, 1.0];
    }
    let matrices = document.accessor(&matrices, None);
    document.push("skins", json!({"joints": joints, "inverseBindMatrices": matrices}))
}

fn transform(trs: &Trs) -> Value {
    let rest = Trs::IDENTITY;
    json!({
        "translation": Some(trs.translation).filter(|&value| value != rest.translation),
        "rotation": Some(trs.rotation.map(|value| value.clamp(-1.0, 1.0))).filter(|&value| value != rest.rotation),
        "scale": Some(trs.scale).filter(|&value| value != rest.scale),
    })
}

fn camera(camera: Camera) -> Value {
    match camera {
        Camera::Perspective { fov_y, aspect, near, far } => {
            let lens =
                present(json!({"yfov": fov_y, "aspectRatio": aspect, "znear": near, "zfar": far}));
            json!({"type": "perspective", "perspective": lens})
        }
        Camera::Orthographic { half_size: [x, y], near, far } => {
            json!({"type": "orthographic", "orthographic": {"xmag": x, "ymag": y, "znear": near, "zfar": far}})
        }
        _ => Value::Null,
    }
}

fn light(light: Light) -> Value {
    let (kind, spot) = match light.shape {
        LightShape::Directional => ("directional", Value::Null),
        LightShape::Spot { inner, outer } => {
            // The nearest f32 to a right angle is a little more than one.
            let outer = f64::from(outer).min(std::f64::consts::FRAC_PI_2);
            (
                "spot",
                json!({"innerConeAngle": f64::from(inner).min(outer * 0.9999), "outerConeAngle": outer}),
            )
        }
        _ => ("point", Value::Null),
    };
    present(
        json!({"type": kind, "spot": spot, "color": light.color, "intensity": light.intensity, "range": light.range}),
    )
}
