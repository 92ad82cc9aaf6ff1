//! What a file's name says of its picture.

use lodestone_formats::texture::Role;

/// The role that the end of a file's name suggests, as in `wall_normal.png` or `Rock_NormalGL_2K.jpg`.
///
/// A map of one quantity is a mask only if the file is `grey`: exporters also give such names to
/// files with several packed channels.
pub(super) fn role_from_name(name: &str, grey: bool) -> Option<Role> {
    let file = name.rsplit('/').next()?.to_lowercase();
    let (stem, _) = file.rsplit_once('.')?;
    let is_qualifier = |word: &str| {
        let number = word.strip_suffix('k').unwrap_or(word);
        number.bytes().all(|byte| byte.is_ascii_digit())
            || matches!(
                word,
                "gl" | "ogl" | "opengl" | "dx" | "directx" | "map" | "texture"
            )
    };
    // Only `_` and `-` set off a suffix: "back to normal.png" has none.
    let mut suffixes: Vec<&str> = stem.split(['_', '-']).collect();
    let first = suffixes.remove(0);
    let mut words = suffixes.iter().rev().flat_map(|word| word.rsplit('.'));
    let word = match words.find(|word| !is_qualifier(word)) {
        Some(word) => word,
        // A whole name may be a role too, but "n.png" is a letter and "metal.png" a material.
        None if matches!(first, "normal" | "normalmap" | "roughness" | "orm" | "ao") => first,
        None => return None,
    };
    match word {
        "n" | "nm" | "nor" | "nrm" | "norm" | "normal" | "normals" | "normalmap" | "normalgl"
        | "normaldx" => Some(Role::Normal),
        "orm" | "metallicroughness" | "roughnessmetallic" | "occlusionroughnessmetallic" => {
            Some(Role::Data)
        }
        // "rock_arm_2k" is occlusion, roughness and metalness; "robot_arm" is an arm.
        "arm" if stem.ends_with('k') => Some(Role::Data),
        "rough" | "roughness" | "glossiness" | "metalness" | "ao" | "occlusion"
        | "displacement" => Some(if grey { Role::Mask } else { Role::Data }),
        // These also describe things that have a colour.
        "gloss" | "metallic" | "height" | "disp" | "bump" | "mask" | "opacity" => {
            grey.then_some(Role::Mask)
        }
        "albedo" | "basecolor" | "color" | "diff" | "diffuse" => Some(Role::Color),
        _ => None,
    }
}
