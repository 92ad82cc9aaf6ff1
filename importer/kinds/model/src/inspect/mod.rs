//! Reads models and their parts back, for `inspect`, `export` and the report.

mod report;

use std::collections::BTreeSet;

use lodestone_engine::{Build, Export, Inspector, Registry, ReportView, Result};
use lodestone_formats::{
    Aabb, AssetId, Descriptor, Kind,
    animation::{Clip, ClipEvent, DecodedClip},
    collision::{Colliders, Collision},
    material::{Layers, Material, TextureRef},
    mesh::{Mesh, Stream},
    model::{Model, Part},
};
use serde_json::{Map, Value, json};

type Describe = fn(&Build, AssetId) -> Result<Value>;

pub(crate) fn register(registry: &mut Registry) {
    let parts: [(Kind, Describe); 4] = [
        (Mesh::KIND, mesh),
        (Material::KIND, material),
        (Clip::KIND, clip),
        (Collision::KIND, collision),
    ];
    registry.inspector(ModelInspector);
    for (kind, describe) in parts {
        registry.inspector(PartInspector { kind, describe });
    }
}

struct PartInspector {
    kind: Kind,
    describe: Describe,
}

impl Inspector for PartInspector {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        (self.describe)(build, id)
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        if self.kind != Clip::KIND {
            return Err(export.unsupported(self.kind));
        }
        lodestone_gltf::export(build, id, export)
    }

    fn report(&self) -> Option<ReportView> {
        (self.kind == Mesh::KIND).then(report::view)
    }
}

struct ModelInspector;

impl Inspector for ModelInspector {
    fn kind(&self) -> Kind {
        Model::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let model = Model::from_blob(&build.blob(id)?)?;
        let meshes = model.meshes.iter().map(|part| Ok(Mesh::from_blob(&build.blob(part.asset)?)?));
        let meshes: Vec<Mesh> = meshes.collect::<Result<_>>()?;
        let triangles: u64 = model
            .scene_nodes(0)
            .filter(|(_, node)| node.lod.is_none_or(|lod| lod.level == 0))
            .filter_map(|(_, node)| node.mesh.as_ref())
            .map(|shown| {
                u64::from(meshes[shown.mesh as usize].lods[0].index_count / 3)
                    * shown.instances.len().max(1) as u64
            })
            .sum();
        let names = |parts: &[Part]| -> Vec<String> {
            parts.iter().map(|part| part.name.clone()).collect()
        };
        let nodes = || model.nodes.iter();
        let components = nodes().flat_map(|node| &node.components).map(|one| &one.name);
        Ok(json!({
            "triangles": triangles,
            "animations": model.clips.len(),
            "skinned": nodes().filter_map(|node| node.mesh.as_ref()).any(|shown| shown.skin.is_some()),
            "morphed": meshes.iter().any(|mesh| !mesh.morph_targets.is_empty()),
            "bounds": bounds(&model.bounds),
            "nodes": model.nodes.len(),
            "scenes": model.scenes.len(),
            "lights": nodes().filter(|node| node.light.is_some()).count(),
            "cameras": nodes().filter(|node| node.camera.is_some()).count(),
            "components": components.collect::<BTreeSet<_>>(),
            "materials": names(&model.materials),
            "clips": names(&model.clips),
        }))
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        lodestone_gltf::export(build, id, export)
    }
}

fn bounds(bounds: &Aabb) -> Value {
    if bounds.is_empty() {
        Value::Null
    } else {
        json!({"min": numbers(&bounds.min), "max": numbers(&bounds.max)})
    }
}

/// `value` with the digits of an `f32`: 0.8 rather than 0.800000011920929.
fn number(value: f32) -> Value {
    value.to_string().parse::<f64>().map_or(Value::Null, Value::from)
}

fn numbers(values: &[f32]) -> Value {
    values.iter().copied().map(number).collect()
}

fn mesh(build: &Build, id: AssetId) -> Result<Value> {
    let mesh = Mesh::from_blob(&build.blob(id)?)?;
    let lods = mesh.lods.iter().map(
        |lod| json!({"triangles": lod.index_count / 3, "error": number(lod.error * mesh.unit)}),
    );
    let levels = || 0..mesh.lods.len();
    let uv_densities = mesh.uv_densities.iter().map(|sets| {
        let sets = &sets[..mesh.attributes.uv_sets.into()];
        sets.iter().map(|set| numbers(&set.map(|density| density * mesh.unit))).collect::<Value>()
    });
    let streams = [Stream::Positions, Stream::Surface, Stream::Extra, Stream::Skin];
    let strides =
        streams.into_iter().filter(|&stream| mesh.has(stream)).map(|stream| mesh.stride(stream));
    let width = |wide: bool| if wide { "f32" } else { "u16" };
    Ok(json!({
        "lods": lods.collect::<Value>(),
        "lod_read_bytes": levels().map(|lod| mesh.level_span(lod).len).collect::<Value>(),
        "lod_gpu_bytes": levels().map(|lod| mesh.level_bytes(lod)).collect::<Value>(),
        "vertices": mesh.vertex_count,
        "vertex_bytes": strides.sum::<usize>(),
        "index_bytes": mesh.index_width.bytes(),
        "submeshes": mesh.submeshes.len(),
        "positions": width(mesh.position_grid.wide),
        "uvs": width(mesh.uv_grids[0].wide),
        "uv_sets": mesh.attributes.uv_sets,
        "uv_density": uv_densities.collect::<Value>(),
        "tangents": mesh.attributes.tangents,
        "colors": mesh.attributes.colors,
        "joints": mesh.joint_bounds.len(),
        "morph_targets": mesh.morph_targets.len(),
    }))
}

fn material(build: &Build, id: AssetId) -> Result<Value> {
    let blob = build.blob(id)?;
    let (material, layers) = (Material::from_blob(&blob)?, Layers::from_blob(&blob)?);
    let name = |id: AssetId| -> Result<Value> { Ok(build.entry(id)?.name.into()) };
    let slots = ["color", "metallic_roughness", "normal", "occlusion", "emissive"].into_iter();
    let mut used: Vec<(&str, &TextureRef)> = slots
        .zip(&material.textures)
        .filter_map(|(slot, texture)| Some((slot, texture.as_ref()?)))
        .collect();
    let custom = material.shader.iter().flat_map(|shader| &shader.textures);
    used.extend(custom.map(|(slot, texture)| (slot.as_str(), texture)));
    let textures =
        used.into_iter().map(|(slot, texture)| Ok((slot.into(), name(texture.texture)?)));
    let mut layered = Map::new();
    for (_, key, values) in layers.changed_factors() {
        let value = if let [one] = values[..] { number(one) } else { numbers(&values) };
        layered.insert(key.into(), value);
    }
    for (purpose, texture) in &layers.maps {
        layered.insert(purpose.gltf_name().1.into(), name(texture.texture)?);
    }
    let (alpha, cutoff) = (material.alpha.name(), material.alpha.cutoff().map(number));
    Ok(json!({
        "color": numbers(&material.base_color),
        "metallic": number(material.metallic),
        "roughness": number(material.roughness),
        "emissive": numbers(&material.emissive),
        "alpha": alpha,
        "alpha_cutoff": cutoff,
        "double_sided": material.double_sided,
        "unlit": material.unlit,
        "textures": textures.collect::<Result<Map<_, _>>>()?,
        "layers": layered,
        "shader": material.shader.as_ref().map(|shader| name(shader.shader)).transpose()?,
    }))
}

fn clip(build: &Build, id: AssetId) -> Result<Value> {
    let blob = build.blob(id)?;
    let event = |event: &ClipEvent| json!({"time": number(event.time), "name": event.name});
    let (clip, decoded) = (Clip::from_blob(&blob)?, DecodedClip::from_blob(&blob)?);
    Ok(json!({
        "duration": number(clip.duration),
        "loop": clip.looping,
        "root_motion": clip.root_motion.is_some(),
        "tracks": clip.tracks.len(),
        "keys": decoded.tracks.iter().map(|track| track.keys.times.len()).sum::<usize>(),
        "error": number(clip.error),
        "events": clip.events.iter().map(event).collect::<Value>(),
    }))
}

fn collision(build: &Build, id: AssetId) -> Result<Value> {
    let colliders = Colliders::from_blob(&build.blob(id)?)?;
    let shapes = colliders.shapes().iter().map(|shape| {
        let mut described = json!({"type": shape.geometry.name(), "node": shape.node_name});
        if shape.is_trigger {
            described["trigger"] = true.into();
        }
        described
    });
    let (vertices, triangles) = colliders.surface_len();
    Ok(json!({
        "triangles": triangles,
        "vertices": vertices,
        "bounds": bounds(&colliders.bounds()),
        "error": number(colliders.error()),
        "shapes": shapes.collect::<Value>(),
    }))
}
