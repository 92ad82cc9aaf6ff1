//! The node tree, with its skins, lights, cameras and LOD groups.

use std::f32::consts::FRAC_PI_2;

use glam::{DVec3, Mat4, Vec3};
use lodestone_formats::{
    Trs,
    model::{Camera, GroupLevel, Light, LightShape, ModelScene, Node, NodeMesh, Skin},
};
use ufbx::Scene;

use super::{
    extras, materials, matrix,
    meshes::{ConvertedMesh, skin},
    quaternion, vector,
};
use crate::{
    normalize::levels,
    source::{SourceModel, transform::unit_rotation},
};

/// For each of ufbx's nodes, its index in the model; the implicit root has none.
pub(super) type NodeIndices = Vec<Option<u32>>;

/// The nodes that become the model's, in order. ufbx lists parents first.
pub(super) fn kept(scene: &Scene) -> impl Iterator<Item = &ufbx::Node> {
    (&scene.nodes).into_iter().filter(|node| !node.is_root || node.mesh.is_some())
}

pub(super) fn read(
    scene: &Scene,
    meshes: &[ConvertedMesh],
    model: &mut SourceModel,
) -> NodeIndices {
    let mut numbers = vec![None; scene.nodes.len()];
    for (number, node) in (0..).zip(kept(scene)) {
        numbers[node.element.typed_id as usize] = Some(number);
    }
    let mut roots = Vec::new();
    for (number, node) in (0..).zip(kept(scene)) {
        let parent =
            node.parent.as_ref().and_then(|parent| numbers[parent.element.typed_id as usize]);
        let parent = parent.filter(|&parent| parent < number);
        roots.extend(parent.is_none().then_some(number));
        let mesh = read_mesh(node, number, meshes, &numbers, model);
        // Riggers hide bones, and an LOD group hides levels, without meaning what hangs below them.
        let is_level = node
            .parent
            .as_ref()
            .is_some_and(|parent| parent.attrib_type == ufbx::ElementType::LodGroup);
        let is_hidden = !is_visible(&node.element) && node.bone.is_none() && !is_level;
        let transform = Trs {
            translation: vector(node.local_transform.translation).into(),
            rotation: unit_rotation(quaternion(node.local_transform.rotation)),
            scale: vector(node.local_transform.scale).into(),
        };
        let mut read = Node::new(node.element.name.to_string(), parent, transform);
        read.hidden = is_hidden || parent.is_some_and(|parent| model.nodes[parent as usize].hidden);
        read.mesh = mesh;
        read.light = node.light.as_deref().filter(|light| light.cast_light).map(read_light);
        read.camera = node.camera.as_deref().map(read_camera);
        read.extras = extras(&node.element);
        model.nodes.push(read);
    }
    model.scenes.push(ModelScene::new(roots));
    numbers
}

fn read_mesh(
    node: &ufbx::Node,
    number: u32,
    meshes: &[ConvertedMesh],
    numbers: &NodeIndices,
    model: &mut SourceModel,
) -> Option<NodeMesh> {
    let mesh = node.mesh.as_deref()?;
    let converted = &meshes[mesh.element.typed_id as usize];
    let mut shown = NodeMesh::new(mesh.element.typed_id, Vec::new());
    // Instances of one mesh can have different materials.
    for &slot in &converted.material_slots {
        shown.materials.push(match node.materials.get(slot).or(mesh.materials.get(slot)) {
            Some(material) => material.element.typed_id,
            None => materials::default_index(&node.element.scene, model),
        });
    }
    if converted.origin != DVec3::ZERO {
        shown
            .instances
            .push(Trs { translation: converted.origin.as_vec3().into(), ..Trs::IDENTITY });
    }
    if let Some(deformer) = skin(mesh) {
        let mut skin = Skin::default();
        let mut add = |joint: Option<(u32, Mat4)>| {
            let (joint, bind) = joint.unwrap_or((number, matrix(&node.geometry_to_node)));
            skin.joints.push(joint);
            skin.inverse_binds.push(bind.to_cols_array_2d());
        };
        for cluster in &deformer.clusters {
            let bone =
                cluster.bone_node.as_ref().and_then(|bone| numbers[bone.element.typed_id as usize]);
            add(bone.map(|bone| (bone, matrix(&cluster.geometry_to_bone))));
        }
        if converted.has_unweighted {
            add(None);
        }
        if model.skins.last() != Some(&skin) {
            model.skins.push(skin);
        }
        shown.skin = Some(model.skins.len() as u32 - 1);
    }
    Some(shown).filter(|shown| !shown.materials.is_empty())
}

fn read_light(light: &ufbx::Light) -> Light {
    let half_angle = |degrees: f64| (degrees.to_radians() as f32 / 2.0).min(FRAC_PI_2);
    let color = vector(light.color).max(Vec3::ZERO);
    let brightest = color.max_element().max(1.0);
    let shape = match light.type_ {
        ufbx::LightType::Directional => LightShape::Directional,
        ufbx::LightType::Spot => {
            let outer = half_angle(light.outer_angle).max(0.001);
            let inner = half_angle(light.inner_angle).min(outer * 0.999).max(0.0);
            LightShape::Spot { inner, outer }
        }
        _ => LightShape::Point,
    };
    let intensity = (light.intensity as f32 * brightest).max(0.0);
    Light::new(shape, (color / brightest).into(), intensity)
}

fn read_camera(camera: &ufbx::Camera) -> Camera {
    let positive = |value: f64| Some(value as f32).filter(|value| (1e-9..1e15).contains(value));
    let near = positive(camera.near_plane).unwrap_or(0.1);
    let far = positive(camera.far_plane).filter(|&far| far > near);
    match camera.projection_mode {
        ufbx::ProjectionMode::Perspective => Camera::Perspective {
            fov_y: positive(camera.field_of_view_deg.y).unwrap_or(60.0).min(179.0).to_radians(),
            aspect: positive(camera.aspect_ratio),
            near,
            far,
        },
        ufbx::ProjectionMode::Orthographic => Camera::Orthographic {
            half_size: [camera.orthographic_size.x, camera.orthographic_size.y]
                .map(|size| positive(size / 2.0).unwrap_or(1.0)),
            near,
            far: far.unwrap_or(near + 1000.0),
        },
    }
}

/// Marks each child of an LOD group, and all below it, with the distances at which it shows.
pub(super) fn read_lod_groups(scene: &Scene, numbers: &NodeIndices, model: &mut SourceModel) {
    if scene.lod_groups.is_empty() {
        return;
    }
    let number = |node: &ufbx::Node| numbers[node.element.typed_id as usize];
    let boxes = levels::boxes(model);
    for group in &scene.lod_groups {
        for node in &group.element.instances {
            let Some(group_node) = number(node) else {
                continue;
            };
            let bounds = &boxes[group_node as usize];
            let mut near = 0.0f32;
            for (level, child) in node.children.iter().enumerate() {
                let threshold = group.lod_levels.get(level + 1).map_or(0.0, |next| next.distance);
                let stated = if group.relative_distances {
                    // A percentage of the screen's height, here at a field of view of 60°.
                    levels::radius(bounds) * 3f32.sqrt() * 100.0 / threshold as f32
                } else {
                    (threshold * scene.metadata.geometry_scale) as f32
                };
                let far = match stated {
                    _ if level + 1 == node.children.len() => f32::INFINITY,
                    stated if stated > near && stated.is_finite() => stated,
                    // Groups that are made for game engines often have no thresholds.
                    _ => levels::default_far(near, bounds),
                };
                if let Some(child) = number(child).filter(|&child| child > group_node) {
                    model.nodes[child as usize].lod =
                        Some(GroupLevel { group: group_node, level: level as u32, near, far });
                }
                near = far;
            }
        }
    }
    for index in 0..model.nodes.len() {
        let outer = model.nodes[index].parent.and_then(|parent| model.nodes[parent as usize].lod);
        let own = &mut model.nodes[index].lod;
        // A node has one range, so under a coarse level the outer group decides.
        *own = outer.filter(|outer| outer.level > 0).or(*own).or(outer);
    }
}

/// Whether a node shows at rest. For a visibility that is only keyed, ufbx makes up a value of zero.
pub(super) fn is_visible(node: &ufbx::Element) -> bool {
    let written = node.props.find_prop("Visibility");
    let written = written.filter(|prop| !prop.flags.has_any(ufbx::PropFlags::SYNTHETIC));
    written.is_none_or(|prop| prop.value_int != 0)
}
