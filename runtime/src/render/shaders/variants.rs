//! Every shader that the renderer compiles, so that tests can translate each for DX12 and Metal.
//!
//! A debug build refuses to compile one that is not listed, so the list cannot fall behind.

/// Root modules with their options. A variant stands for all that differ from it only in numbers.
pub(super) const VARIANTS: &[(&str, &str)] = &[
    ("baked/mixing", ""),
    (
        "chunk/culling",
        "const LANES = 64u;const ROW = 32768u;const PIECE_QUADS = 8u;const MAX_LISTS = 34u;\
         const EARLY_LIST = 0u;const LATE_LIST = 1u;const SHADED_LIST = 2u;",
    ),
    ("chunk/shading", "const GLOSSY = false;"),
    ("copy", ""),
    ("fullscreen", ""),
    ("model/culling", ""),
    ("model/shading", "const GLOSSY = true;"),
    ("overlay/canvas", ""),
    ("overlay/quads", "alias SceneDepth = texture_2d<f32>;"),
    ("overlay/quads", "alias SceneDepth = texture_multisampled_2d<f32>;"),
    ("passes/ambient_occlusion", "alias DepthBuffer = texture_depth_2d;"),
    ("passes/ambient_occlusion", "alias DepthBuffer = texture_depth_multisampled_2d;"),
    ("passes/bloom", ""),
    (
        "passes/depth_pyramid",
        "alias Source = texture_2d<f32>; const FOOTPRINT = 2u; const SAMPLES = 1;",
    ),
    (
        "passes/depth_pyramid",
        "alias Source = texture_multisampled_2d<f32>; const FOOTPRINT = 4u; const SAMPLES = 4;",
    ),
    ("passes/sky", ""),
    ("passes/texture_preview", ""),
    ("passes/tone_map", ""),
];

pub(super) fn is_listed(root: &str, options: &str) -> bool {
    let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let mut of_root = VARIANTS.iter().filter(|(listed, _)| *listed == root);
    of_root.any(|(_, listed)| without_numbers(listed) == without_numbers(options))
}
