//! What materials and the meshes under them decide together: vertex colours, UV sets and sides.

use std::{collections::BTreeSet, hash::BuildHasher};

use lodestone_engine::Context;
use lodestone_formats::material::Slot;
use lodestone_texture::srgb_to_linear;

use super::file;
use crate::{
    rules::MeshRule,
    source::{
        SourceMesh, SourceModel,
        errors::describe,
        material::{Origin, SourceMaterial},
    },
};

/// A primitive that is drawn with a material.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DrawnPrimitive {
    mesh: usize,
    primitive: usize,
    material: usize,
}

/// Each pairing once, sorted by primitive.
fn drawn(model: &SourceModel) -> Vec<DrawnPrimitive> {
    let pairings = model.shown().flat_map(|(_, shown)| {
        let materials = shown.materials.iter().enumerate();
        materials.map(|(primitive, &material)| DrawnPrimitive {
            mesh: shown.mesh as usize,
            primitive,
            material: material as usize,
        })
    });
    pairings.collect::<BTreeSet<_>>().into_iter().collect()
}

/// What a primitive's vertex colours are for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ColorPurpose {
    None,
    /// Weights for blending or for wind, which no standard material reads.
    Masks,
    /// The same, under a material whose own shader may read them.
    MasksForShader,
    SrgbTint,
    LinearTint,
}

/// Leaves only the vertex colours that tint or that a shader reads.
pub(super) fn interpret_colors(
    cx: &Context<'_>,
    model: &mut SourceModel,
    replacements: &[Option<String>],
    rule: &MeshRule,
) {
    let tint = rule.colors;
    if tint == Some(false) {
        let primitives = model.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives);
        primitives.for_each(|primitive| primitive.vertices.colors.clear());
        return;
    }
    let is_unpainted = tint.is_none() && is_unpainted(model);
    // For each material, whether all of its primitives are tinted, and whether any is.
    let mut tinted = vec![(true, false); model.materials.len()];
    let mut masked = BTreeSet::new();
    for uses in drawn(model).chunk_by(|a, b| (a.mesh, a.primitive) == (b.mesh, b.primitive)) {
        let primitive = &mut model.meshes[uses[0].mesh].primitives[uses[0].primitive];
        let colors = &mut primitive.vertices.colors;
        let purposes = uses.iter().filter(|_| !colors.is_empty()).map(|drawn| {
            let replacement = replacements[drawn.material].as_deref();
            purpose(cx, &model.materials[drawn.material], replacement, tint)
        });
        let purpose = match purposes.max() {
            Some(ColorPurpose::Masks | ColorPurpose::SrgbTint) if is_unpainted => {
                Some(ColorPurpose::None)
            }
            purpose => purpose,
        };
        match purpose {
            Some(ColorPurpose::None) => colors.clear(),
            Some(ColorPurpose::Masks) => {
                colors.clear();
                masked.insert(uses[0].mesh);
            }
            Some(ColorPurpose::SrgbTint) if !rule.linear_colors => {
                for value in colors.iter_mut().flat_map(|color| &mut color[..3]) {
                    *value = srgb_to_linear(f64::from(*value));
                }
            }
            _ => {}
        }
        for drawn in uses {
            let (all, any) = &mut tinted[drawn.material];
            *all &= purpose == Some(ColorPurpose::SrgbTint);
            *any |= purpose == Some(ColorPurpose::SrgbTint);
        }
    }
    for mesh in masked {
        let message = format!(
            "{}: its vertex colours lie beside a colour map, so they are taken as masks and dropped; \
             set `mesh.colors` to true if they tint it, or to false if they do not",
            describe("mesh", mesh, &model.meshes[mesh].name)
        );
        cx.warn("vertex-colors-ambiguous", message);
    }
    for ((material, (all, any)), replacement) in
        model.materials.iter_mut().zip(tinted).zip(replacements)
    {
        let color = &mut material.factors.base_color[..3];
        if material.color_is_default && all && any {
            color.fill(1.0);
        } else if material.origin == Origin::BlenderFbxOrObj
            && any
            && *color != [1.0; 3]
            && tint.is_none()
            && replacement.is_none()
        {
            let message = format!(
                "material {:?} has a colour of its own and vertex colours, and Blender does not \
                 write which is used, so they are multiplied; set `mesh.colors` to false, or the \
                 material's `color` to [1, 1, 1] in `model.materials`",
                material.name
            );
            cx.warn("vertex-colors-ambiguous", message);
        }
    }
}

/// Whether all colour sets are black, as those are that were added and never painted.
fn is_unpainted(model: &SourceModel) -> bool {
    let primitives = model.meshes.iter().flat_map(|mesh| &mesh.primitives);
    let mut colors = primitives.flat_map(|primitive| &primitive.vertices.colors);
    colors.all(|color| color[..3] == [0.0; 3] && color[3].fract() == 0.0)
}

fn purpose(
    cx: &Context<'_>,
    material: &SourceMaterial,
    replacement: Option<&str>,
    tint: Option<bool>,
) -> ColorPurpose {
    if !material.origin.is_fbx_or_obj() {
        return ColorPurpose::LinearTint;
    }
    if tint == Some(true) {
        return ColorPurpose::SrgbTint;
    }
    let summary = replacement.map(|name| file::summary(cx, name));
    match summary {
        Some(summary) if summary.has_shader => ColorPurpose::MasksForShader,
        Some(summary) if summary.has_color_map => ColorPurpose::Masks,
        _ if material.map(Slot::BaseColor).is_some() => ColorPurpose::Masks,
        _ => ColorPurpose::SrgbTint,
    }
}

/// Warns of each UV set that a material reads and its mesh lacks, and puts set 0 in its place.
pub(super) fn supply_uv_sets(
    cx: &Context<'_>,
    model: &mut SourceModel,
    replacements: &[Option<String>],
) {
    /// No program writes more, so a larger number is not worth the memory.
    const MAX_SETS: usize = 64;
    for drawn in drawn(model) {
        if replacements[drawn.material].is_some() {
            continue;
        }
        let (material, mesh) = (&model.materials[drawn.material], &mut model.meshes[drawn.mesh]);
        let uvs = &mut mesh.primitives[drawn.primitive].vertices.uvs;
        let wanted: BTreeSet<usize> = material.all_maps().map(|map| map.uv_set).collect();
        for set in wanted {
            let has = |set: usize| uvs.get(set).is_some_and(|set| !set.is_empty());
            if has(set) {
                continue;
            }
            let mut outcome = "its textures show one texel; unwrap the mesh";
            if has(0) && set < MAX_SETS {
                uvs.resize(uvs.len().max(set + 1), Vec::new());
                uvs[set] = uvs[0].clone();
                outcome = "its first set stands in; export the mesh with all of its UV sets";
            }
            let mut name = format!("UV set {set}");
            if material.origin.is_gltf() {
                name += &format!(" (TEXCOORD_{set})");
            }
            let message = format!(
                "{} lacks {name}, which {} reads, so {outcome}",
                describe("mesh", drawn.mesh, &mesh.name),
                describe("material", drawn.material, &material.name),
            );
            cx.warn("uv-set-missing", message);
        }
    }
}

/// What is true of any of the meshes that a material is drawn on.
#[derive(Clone, Copy, Default)]
pub(super) struct SurfaceTraits {
    /// Whether a mesh has an open edge, past which its back can be seen.
    pub is_open: bool,
    pub has_vertex_alpha: bool,
}

/// The surface of each material.
pub(super) fn surfaces(model: &SourceModel) -> Vec<SurfaceTraits> {
    let mut surfaces = vec![SurfaceTraits::default(); model.materials.len()];
    let mut open_meshes = vec![None; model.meshes.len()];
    for drawn in drawn(model) {
        let (surface, mesh) = (&mut surfaces[drawn.material], &model.meshes[drawn.mesh]);
        let colors = &mesh.primitives[drawn.primitive].vertices.colors;
        surface.has_vertex_alpha |= colors.iter().any(|color| color[3] < 0.999);
        if model.materials[drawn.material].origin == Origin::BlenderFbxOrObj && !surface.is_open {
            surface.is_open = *open_meshes[drawn.mesh].get_or_insert_with(|| is_open(mesh));
        }
    }
    surfaces
}

/// In a closed mesh each edge is walked once in each direction. So a hash that changes its sign with
/// the direction sums to zero, and no table of edges is needed.
fn is_open(mesh: &SourceMesh) -> bool {
    let hasher = foldhash::quality::FixedState::default();
    let mut sum = 0u64;
    for primitive in &mesh.primitives {
        let positions = &primitive.vertices.positions;
        for triangle in primitive.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|index| {
                hasher.hash_one(positions[index as usize].map(|value| (value + 0.0).to_bits()))
            });
            for (from, to) in [(a, b), (b, c), (c, a)] {
                let forward = from.wrapping_mul(to.rotate_left(32));
                let backward = to.wrapping_mul(from.rotate_left(32));
                sum = sum.wrapping_add(forward).wrapping_sub(backward);
            }
        }
    }
    sum != 0
}
