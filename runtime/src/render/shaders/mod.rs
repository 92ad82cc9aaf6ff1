//! The renderer's shaders, as WESL modules that are linked on first use.
//!
//! A module is named by its file, so `light/direct` is imported as `package::light::direct`. Two
//! have no file, and are given by whoever links: `options` holds the constants and types that differ
//! between the users of a module, and `custom` is the shader of a material.

#[cfg(test)]
mod translation;
mod variants;

use lodestone_formats::mesh::FRAME_WGSL;
use lodestone_linker::{LinkError, ModulePath, Take};

use super::device::Gpu;

/// The name of the module that a material's shader becomes.
pub(crate) const CUSTOM: &str = "custom";

macro_rules! modules {
    ($($name:literal),+ $(,)?) => {
        &[
            ("model/tangent_frame", FRAME_WGSL),
            $(($name, include_str!(concat!($name, ".wesl")))),+
        ]
    };
}

const MODULES: &[(&str, &str)] = modules![
    "baked/lamps",
    "baked/mixing",
    "baked/objects",
    "baked/probes",
    "baked/store",
    "chunk/culling",
    "chunk/shading",
    "chunk/world",
    "color",
    "copy",
    "culling",
    "debug",
    "frame",
    "fullscreen",
    "light/ambient_occlusion",
    "light/direct",
    "light/shadows",
    "light/surroundings",
    "model/culling",
    "model/material",
    "model/mesh",
    "model/shading",
    "model/surface_hook",
    "model/types",
    "model/vertex_hook",
    "overlay/canvas",
    "overlay/quads",
    "passes/ambient_occlusion",
    "passes/bloom",
    "passes/depth_pyramid",
    "passes/sky",
    "passes/texture_preview",
    "passes/tone_map",
];

/// The modules that replace the model shader's hooks, to call the functions of a material's shader.
pub(crate) const CUSTOM_VERTEX: (&str, &str) =
    ("model/vertex_hook", include_str!("model/custom_vertex.wesl"));
pub(crate) const CUSTOM_SURFACE: (&str, &str) =
    ("model/surface_hook", include_str!("model/custom_surface.wesl"));

/// Compiles one of the renderer's own shaders. `options` is the text of the module of that name.
pub(crate) fn compile(gpu: &Gpu, root: &str, options: &str) -> wgpu::ShaderModule {
    debug_assert!(
        variants::is_listed(root, options),
        "list `{root}` with `{options}` in variants.rs"
    );
    let wgsl = link(root, &[("options", options)]).expect("the renderer's own shaders link");
    gpu.shader(root, &wgsl)
}

/// Links `root` with all that it imports. `given` adds modules or replaces them, by name.
///
/// The renderer's entry points and overrides keep their names. No name of a material's does, so that
/// it can hide nothing that the renderer uses.
pub(crate) fn link(root: &str, given: &[(&str, &str)]) -> Result<String, String> {
    let load = |path: &ModulePath| {
        let name = path.components.join("/");
        let found = given.iter().chain(MODULES).find(|(known, _)| *known == name);
        let (_, text) = found.ok_or_else(|| format!("there is no module `{path}`"))?;
        Ok(text.to_string())
    };
    let custom = ModulePath::of_file(CUSTOM);
    match lodestone_linker::link(&ModulePath::of_file(root), Take::All, load) {
        Ok(linked) => {
            Ok(linked.write(|item| item.is_named_by_pipelines && *item.module != custom).text)
        }
        Err(LinkError::Load(message, _) | LinkError::Invalid(message, _)) => Err(message),
    }
}

/// What an item of a material's shader is called once it is linked.
pub(crate) fn custom_name(item: &str) -> String {
    lodestone_linker::linked_name(&ModulePath::of_file(CUSTOM), item)
}
