//! The node tree, with its scenes, skins, instances, lights and cameras.

use std::collections::BTreeMap;

use glam::Mat4;
use gltf::json::{self, Accessor, Index, Root, extensions::scene::khr_lights_punctual as punctual};
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Trs,
    model::{Camera, Light, LightShape, ModelScene, Node, NodeMesh, Skin},
};
use serde::Deserialize;

use super::{accessors::GltfData, allowed, extension, extras, follow, get, name};
use crate::source::{
    SourceModel,
    errors::{MAX_NODES, check_weight_count, damaged, describe, too_large, within},
    transform::{decompose, matrix, unit_rotation},
};

/// Adds the nodes to `model`, parents first. Returns the new index of each of the file's nodes.
pub(super) fn read(
    cx: &Context<'_>,
    data: &GltfData<'_>,
    mesh_uses: &[Option<NodeMesh>],
    model: &mut SourceModel,
) -> Result<Vec<u32>> {
    let root = data.root;
    let meshes = root.nodes.iter().filter_map(|node| model.meshes.get(node.mesh?.value()));
    check_weight_count(meshes.map(|mesh| mesh.weights.len()))?;
    let parents = parents(root)?;
    let order = parents_first(root, &parents)?;
    let mut numbers = vec![0; order.len()];
    for (number, &index) in (0..).zip(&order) {
        numbers[index] = number;
    }
    for (index, skin) in root.skins.iter().enumerate() {
        let read = read_skin(data, skin, &numbers);
        model.skins.push(read.map_err(|error| within(error, "skin", index, name(&skin.name)))?);
    }
    let is_skinned: Vec<bool> = model.meshes.iter().map(|mesh| mesh.joints_used() > 0).collect();
    for index in order {
        let node = &root.nodes[index];
        let mut read = read_node(data, node, mesh_uses)
            .map_err(|error| within(error, "node", index, name(&node.name)))?;
        read.parent = parents[index].map(|parent| numbers[parent]);
        read.hidden |= read.parent.is_some_and(|parent| model.nodes[parent as usize].hidden);
        if let Some(shown) = &mut read.mesh {
            shown.skin.take_if(|_| !is_skinned[shown.mesh as usize]);
            if let Some(own) = &node.weights {
                let of_mesh = &model.meshes[shown.mesh as usize].weights;
                let weights = own.iter().chain(of_mesh.iter().skip(own.len()));
                shown.weights = weights.take(of_mesh.len()).copied().collect();
            }
        }
        if is_sheared(node, &read.transform) {
            let message = format!(
                "{}: its matrix has a shear, which a node cannot hold; apply its transform before exporting",
                label(root, index)
            );
            cx.warn("shear-dropped", message);
        }
        model.nodes.push(read);
    }
    model.scenes = read_scenes(root, &numbers, &model.nodes)?;
    Ok(numbers)
}

/// Whether a node's matrix differs visibly from the transform that was made of it.
fn is_sheared(node: &json::Node, transform: &Trs) -> bool {
    let given = node.matrix.map(|columns| Mat4::from_cols_array(&columns));
    given.filter(|&given| given != Mat4::IDENTITY).is_some_and(|given| {
        let made = matrix(transform);
        (0..3)
            .any(|axis| given.col(axis).distance(made.col(axis)) > given.col(axis).length() * 0.01)
    })
}

fn label(root: &Root, node: usize) -> String {
    describe("node", node, name(&root.nodes[node].name))
}

fn parents(root: &Root) -> Result<Vec<Option<usize>>> {
    let mut parents = vec![None; root.nodes.len()];
    for (index, node) in root.nodes.iter().enumerate() {
        for child in node.children.iter().flatten().map(Index::value) {
            get(&parents, child, "child node")
                .map_err(|error| error.within(&label(root, index)))?;
            if let Some(other) = parents[child].replace(index).filter(|&other| other != index) {
                let [child, first, second] = [child, other, index].map(|node| label(root, node));
                return Err(damaged(format!(
                    "{child} is a child of both {first} and {second}: nodes must form a tree, with no cycle or sharing"
                )));
            }
        }
    }
    Ok(parents)
}

/// The file's own order, except that a parent is moved before its first descendant.
fn parents_first(root: &Root, parents: &[Option<usize>]) -> Result<Vec<usize>> {
    let mut order = Vec::with_capacity(parents.len());
    let mut seen_from = vec![None; parents.len()];
    for start in 0..parents.len() {
        let (mut chain, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next.filter(|&node| seen_from[node].is_none()) {
            seen_from[node] = Some(start);
            chain.push(node);
            next = parents[node];
        }
        if let Some(again) = next.filter(|&node| seen_from[node] == Some(start)) {
            let cycle = chain.iter().skip_while(|&&node| node != again).chain([&again]);
            let mut names: Vec<String> = cycle.map(|&node| label(root, node)).collect();
            names.reverse();
            return Err(damaged(format!("its nodes form a cycle: {}", names.join(" -> "))));
        }
        order.extend(chain.into_iter().rev());
    }
    Ok(order)
}

fn read_scenes(root: &Root, numbers: &[u32], nodes: &[Node]) -> Result<Vec<ModelScene>> {
    let mut scenes = Vec::new();
    for scene in &root.scenes {
        let mut roots = Vec::new();
        for node in &scene.nodes {
            // Some exporters list children too.
            let first = *get(numbers, node.value(), "a scene's node")?;
            roots.extend(
                std::iter::successors(Some(first), |&node| nodes[node as usize].parent).last(),
            );
        }
        roots.sort_unstable();
        roots.dedup();
        let mut read = ModelScene::new(roots);
        read.name = name(&scene.name).into();
        read.extras = extras(&scene.extras);
        scenes.push(read);
    }
    if scenes.is_empty() {
        let roots = (0..).zip(nodes).filter(|(_, node)| node.parent.is_none());
        scenes.push(ModelScene::new(roots.map(|(index, _)| index).collect()));
    }
    let default = root.scene.map_or(0, |scene| scene.value());
    get(&scenes, default, "scene")?;
    scenes[..=default].rotate_right(1);
    Ok(scenes)
}

fn read_skin(data: &GltfData<'_>, skin: &json::Skin, numbers: &[u32]) -> Result<Skin> {
    let joints = skin.joints.iter().map(|joint| get(numbers, joint.value(), "joint node").copied());
    let joints: Vec<u32> = joints.collect::<Result<_>>()?;
    let mut matrices = match skin.inverse_bind_matrices {
        Some(accessor) => data.floats::<16>(accessor)?,
        None => vec![Mat4::IDENTITY.to_cols_array(); joints.len()],
    };
    if matrices.len() < joints.len() {
        let (matrices, joints) = (matrices.len(), joints.len());
        return Err(damaged(format!(
            "it has {matrices} inverse bind matrices for {joints} joints"
        )));
    }
    matrices.truncate(joints.len());
    Ok(Skin { joints, inverse_binds: matrices.into_iter().map(bytemuck::cast).collect() })
}

fn read_node(
    data: &GltfData<'_>,
    node: &json::Node,
    mesh_uses: &[Option<NodeMesh>],
) -> Result<Node> {
    #[derive(Deserialize)]
    struct Visibility {
        visible: Option<bool>,
    }
    let (root, extensions) = (data.root, node.extensions.as_ref());
    let others = extensions.map(|all| &all.others);
    let visibility = extension::<Visibility>(others, "KHR_node_visibility")?;
    let mut read = Node::default();
    read.name = name(&node.name).into();
    // Some exporters write an identity matrix beside the real transform.
    read.transform = match node.matrix.map(|matrix| Mat4::from_cols_array(&matrix)) {
        Some(matrix) if matrix != Mat4::IDENTITY => decompose(matrix),
        _ => Trs {
            translation: node.translation.unwrap_or_default(),
            rotation: unit_rotation(node.rotation.unwrap_or_default().0),
            scale: node.scale.unwrap_or([1.0; 3]),
        },
    };
    read.hidden = visibility.is_some_and(|visibility| visibility.visible == Some(false));
    read.extras = extras(&node.extras);
    if let Some(mesh) = node.mesh {
        read.mesh = get(mesh_uses, mesh.value(), "mesh")?.clone();
    }
    if let Some(shown) = &mut read.mesh {
        if let Some(skin) = node.skin {
            follow(&root.skins, skin, "skin")?;
            shown.skin = Some(skin.value() as u32);
        } else if let Some(instancing) = extension(others, "EXT_mesh_gpu_instancing")? {
            shown.instances = read_instances(data, &instancing)?;
        }
    }
    if let Some(camera) = node.camera {
        read.camera = Some(read_camera(follow(&root.cameras, camera, "camera")?)?);
    }
    if let Some(light) = extensions.and_then(|all| all.khr_lights_punctual.as_ref()) {
        read.light = Some(read_light(follow(root.as_ref(), light.light, "light")?)?);
    }
    Ok(read)
}

#[derive(Deserialize)]
struct Instancing {
    attributes: BTreeMap<String, Index<Accessor>>,
}

fn read_instances(data: &GltfData<'_>, instancing: &Instancing) -> Result<Vec<Trs>> {
    let counts = instancing.attributes.values().map(|&index| Ok(data.accessor(index)?.count.0));
    let counts: Vec<u64> = counts.collect::<Result<_>>()?;
    let count = counts.first().copied().unwrap_or(0);
    if counts.iter().any(|&other| other != count) {
        return Err(damaged("its instance attributes differ in length"));
    }
    if count > MAX_NODES as u64 {
        return Err(too_large(format!("it has {count} instances; the limit is {MAX_NODES}")));
    }
    data.keep(count * size_of::<Trs>() as u64)?;
    let mut instances = vec![Trs::IDENTITY; count as usize];
    for (semantic, &index) in &instancing.attributes {
        let each = instances.iter_mut();
        match semantic.as_str() {
            "TRANSLATION" => {
                each.zip(data.floats(index)?).for_each(|(trs, value)| trs.translation = value)
            }
            "ROTATION" => each
                .zip(data.floats(index)?)
                .for_each(|(trs, value)| trs.rotation = unit_rotation(value)),
            "SCALE" => each.zip(data.floats(index)?).for_each(|(trs, value)| trs.scale = value),
            _ => {}
        }
    }
    Ok(instances)
}

fn read_camera(camera: &json::Camera) -> Result<Camera> {
    match (allowed(&camera.type_, "camera type")?, &camera.perspective, &camera.orthographic) {
        (json::camera::Type::Perspective, Some(lens), _) => Ok(Camera::Perspective {
            fov_y: lens.yfov,
            aspect: lens.aspect_ratio.filter(|&aspect| aspect > 0.0),
            near: lens.znear,
            far: lens.zfar,
        }),
        (json::camera::Type::Orthographic, _, Some(lens)) => Ok(Camera::Orthographic {
            half_size: [lens.xmag, lens.ymag],
            near: lens.znear,
            far: lens.zfar,
        }),
        _ => Err(damaged("its camera lacks the projection that its type names")),
    }
}

fn read_light(light: &punctual::Light) -> Result<Light> {
    let spot = light.spot.as_ref();
    let shape = match allowed(&light.type_, "light type")? {
        punctual::Type::Directional => LightShape::Directional,
        punctual::Type::Point => LightShape::Point,
        punctual::Type::Spot => LightShape::Spot {
            inner: spot.map_or(0.0, |spot| spot.inner_cone_angle),
            outer: spot.map_or(std::f32::consts::FRAC_PI_4, |spot| spot.outer_cone_angle),
        },
    };
    let mut read = Light::new(shape, light.color, light.intensity);
    read.range = light.range.filter(|&range| range > 0.0);
    Ok(read)
}
