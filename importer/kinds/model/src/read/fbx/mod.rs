//! Reads FBX through ufbx. The OBJ reader shares the conversion of the scene that ufbx gives.

mod animations;
mod blender;
mod curves;
mod losses;
mod materials;
mod meshes;
mod nodes;
mod origin;
mod polygon;
mod textures;

use std::borrow::Cow;

use glam::{Mat4, Vec3};
use lodestone_engine::{Context, Error, Result};
use serde_json::{Map, Value, json};
use ufbx::{ErrorType, LoadOpts, PropFlags, PropType, Scene, SceneRoot};

use crate::{
    normalize::{armature, repair},
    source::{
        SourceModel,
        errors::{MAX_DECODED_BYTES, check_node_count, check_weight_count, damaged, too_large},
        transform::{self, largest_scale},
    },
};

/// The deepest nesting of nodes.
const MAX_DEPTH: u32 = 4096;

pub(crate) fn read(cx: &Context<'_>) -> Result<SourceModel> {
    let content = cx.content();
    let file = with_line_feeds(&content);
    let scene = load(cx, &file, options(ufbx::FileFormat::Fbx))?;
    // ufbx notices a text file that ends inside a section, but not one that ends between two.
    let is_linked = || file.windows(11).rev().any(|word| word == b"Connections");
    if scene.metadata.ascii && scene.metadata.version >= 6000 && !is_linked() {
        return Err(damaged("it was cut short before its `Connections` section"));
    }
    let mut model = SourceModel::default();
    materials::read(&scene, cx.name(), &mut model);
    let mut model = convert(cx, &scene, model)?;
    let mut authored = 1.0;
    if matches!(
        scene.metadata.exporter,
        ufbx::Exporter::BlenderBinary | ufbx::Exporter::BlenderAscii
    ) {
        // Blender's own scale may be hard to tell from its exporter's, and decides for a skeleton.
        let scale = |model: &SourceModel| {
            model
                .nodes
                .first()
                .map_or(1.0, |node| largest_scale(&transform::matrix(&node.transform)))
        };
        let in_blender = scale(&model) * scene.metadata.geometry_scale as f32;
        blender::undo_export_transform(&scene, &mut model);
        blender::convert_lights(&scene, &mut model);
        authored =
            Some(in_blender / scale(&model)).filter(|ratio| ratio.is_normal()).unwrap_or(1.0);
    }
    armature::normalize(&mut model, authored);
    Ok(model)
}

/// An FBX with no CR that ends a line by itself. ufbx ends a comment only at a line feed.
fn with_line_feeds(file: &[u8]) -> Cow<'_, [u8]> {
    let mut fixed = Cow::Borrowed(file);
    if !file.starts_with(b"Kaydara FBX Binary") && file.contains(&b'\r') {
        for (at, &[byte, next]) in file.array_windows().enumerate() {
            if byte == b'\r' && next != b'\n' {
                fixed.to_mut()[at] = b'\n';
            }
        }
    }
    fixed
}

fn memory_limit() -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts {
        memory_limit: usize::try_from(MAX_DECODED_BYTES).unwrap_or(usize::MAX),
        ..Default::default()
    }
}

pub(super) fn options(file_format: ufbx::FileFormat) -> LoadOpts<'static> {
    let y_up = ufbx::CoordinateAxes::right_handed_y_up();
    LoadOpts {
        file_format,
        target_axes: y_up,
        target_camera_axes: y_up,
        target_light_axes: y_up,
        target_unit_meters: 1.0,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        geometry_transform_handling: ufbx::GeometryTransformHandling::ModifyGeometry,
        inherit_mode_handling: ufbx::InheritModeHandling::Compensate,
        // Faces without UVs or normals have no index for them. Positions are checked in `meshes`.
        index_error_handling: ufbx::IndexErrorHandling::NoIndex,
        generate_missing_normals: true,
        use_blender_pbr_material: true,
        clean_skin_weights: true,
        node_depth_limit: MAX_DEPTH,
        temp_allocator: memory_limit(),
        result_allocator: memory_limit(),
        ..Default::default()
    }
}

pub(super) fn load(cx: &Context<'_>, bytes: &[u8], options: LoadOpts<'_>) -> Result<SceneRoot> {
    /// About what ufbx takes for each byte of a file.
    const EXPANSION: u64 = 8;
    // That is a guess, and ufbx fails cleanly without memory, so it is no reason to refuse the file.
    let guess = bytes.len() as u64 * EXPANSION;
    cx.reserve(guess).ok();
    let scene = ufbx::load_memory(bytes, options).map_err(|error| failure(&error))?;
    check_node_count(scene.nodes.len() - 1)?;
    let targets = |mesh: &ufbx::Mesh| {
        meshes::channels(mesh).map(|channel| channel.keyframes.len()).sum::<usize>()
    };
    check_weight_count(
        scene.meshes.iter().map(|mesh| targets(mesh) * mesh.element.instances.len()),
    )?;
    cx.reserve((scene.metadata.result_memory_used as u64).saturating_sub(guess)).ok();
    cx.reserve(meshes::converted_size(&scene))?;
    Ok(scene)
}

fn failure(error: &ufbx::Error) -> Error {
    match error.type_ {
        ErrorType::OutOfMemory => {
            too_large("reading it takes more memory than the importer can get")
        }
        ErrorType::MemoryLimit | ErrorType::AllocationLimit => {
            too_large(format!("reading it takes over {} GiB", MAX_DECODED_BYTES >> 30))
        }
        ErrorType::NodeDepthLimit => too_large(format!("its nodes nest over {MAX_DEPTH} deep")),
        ErrorType::TruncatedFile => damaged("it was cut short"),

        _ => damaged(format!("it is not valid FBX or OBJ: {}", error.description)),
    }
}

/// Adds the scene to a model that has a material for each of the scene's.
pub(super) fn convert(
    cx: &Context<'_>,
    scene: &Scene,
    mut model: SourceModel,
) -> Result<SourceModel> {
    losses::report(cx, scene);
    let meshes = meshes::read(cx, scene, &mut model)?;
    let numbers = nodes::read(scene, &meshes, &mut model);
    animations::read(cx, scene, &numbers, &mut model)?;
    repair::attributes(cx, &mut model)?;
    // Distances are computed from geometry, which must be sound first.
    model.check()?;
    nodes::read_lod_groups(scene, &numbers, &mut model);
    Ok(model)
}

fn vector(value: ufbx::Vec3) -> Vec3 {
    Vec3::new(value.x as f32, value.y as f32, value.z as f32)
}

fn quaternion(value: ufbx::Quat) -> [f32; 4] {
    [value.x, value.y, value.z, value.w].map(|value| value as f32)
}

fn matrix(m: &ufbx::Matrix) -> Mat4 {
    let columns = [
        [m.m00, m.m10, m.m20, 0.0],
        [m.m01, m.m11, m.m21, 0.0],
        [m.m02, m.m12, m.m22, 0.0],
        [m.m03, m.m13, m.m23, 1.0],
    ];
    glam::DMat4::from_cols_array_2d(&columns).as_mat4()
}

/// The properties that the author added, as JSON; nothing if there are none.
fn extras(element: &ufbx::Element) -> String {
    let mut all = Map::new();
    let props = element.props.props.iter();
    for prop in props.filter(|prop| prop.flags.has_any(PropFlags::USER_DEFINED)) {
        let ufbx::Vec4 { x, y, z, w } = prop.value_vec4;
        let value = match prop.type_ {
            PropType::Boolean => json!(prop.value_int != 0),
            PropType::Integer => json!(prop.value_int),
            PropType::Number | PropType::Distance => json!(x),
            PropType::String | PropType::DateTime => json!(&*prop.value_str),
            PropType::ColorWithAlpha => json!([x, y, z, w]),
            PropType::Vector
            | PropType::Color
            | PropType::Translation
            | PropType::Rotation
            | PropType::Scaling => json!([x, y, z]),
            _ => continue,
        };
        // Maya and 3ds Max mark these bookkeeping values as the author's.
        if !["currentUVSet", "MaxHandle", "lockInfluenceWeights"].contains(&&*prop.name) {
            all.insert(prop.name.to_string(), value);
        }
    }
    if all.is_empty() { String::new() } else { Value::Object(all).to_string() }
}
