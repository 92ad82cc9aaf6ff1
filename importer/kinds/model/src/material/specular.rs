//! From specular and glossiness to metalness and roughness.

use glam::{Vec3, Vec4};
use image::RgbaImage;
use lodestone_texture::srgb_to_linear;

use super::convert::combine;

/// What a non-metal reflects head on.
const DIELECTRIC: f32 = 0.04;

/// The base colour and metalness that look most like a diffuse and a specular colour, by the
/// conversion that the `KHR_materials_pbrSpecularGlossiness` authors published.
pub(super) fn metal_rough([diffuse, specular]: [[f32; 4]; 2]) -> ([f32; 4], f32) {
    let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
    let (alpha, specular) = (diffuse[3], Vec3::from_slice(&specular));
    let diffuse = Vec3::from_slice(&diffuse) * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
    let b = brightness(diffuse) + brightness(specular) - 2.0 * DIELECTRIC;
    let c = DIELECTRIC - brightness(specular);
    let root = ((b * b - 4.0 * DIELECTRIC * c).max(0.0).sqrt() - b) / (2.0 * DIELECTRIC);
    let metallic = if c > 0.0 { 0.0 } else { root.clamp(0.0, 1.0) };
    let from_diffuse = diffuse / (1.0 - metallic).max(1e-6);
    let from_specular = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-6);
    let color = from_diffuse.lerp(from_specular, metallic * metallic);
    (color.clamp(Vec3::ZERO, Vec3::ONE).extend(alpha).into(), metallic)
}

pub(super) fn from_specular(
    diffuse: RgbaImage,
    specular: RgbaImage,
    factors: [[f32; 4]; 2],
    wants_color: bool,
) -> RgbaImage {
    let table: [f32; 256] = std::array::from_fn(|value| srgb_to_linear(value as f64 / 255.0));
    let edges: [f32; 255] =
        std::array::from_fn(|value| srgb_to_linear((value as f64 + 0.5) / 255.0));
    let decode = |[r, g, b, a]: [u8; 4], factor: [f32; 4]| -> [f32; 4] {
        let [r, g, b] = [r, g, b].map(|value| table[usize::from(value)]);
        (Vec4::new(r, g, b, f32::from(a) / 255.0) * Vec4::from(factor)).into()
    };
    let byte = |value: f32| (value * 255.0 + 0.5) as u8;
    combine(diffuse, specular, |diffuse, specular| {
        let specular = decode(specular, factors[1]);
        let ([r, g, b, a], metallic) = metal_rough([decode(diffuse, factors[0]), specular]);
        if wants_color {
            let [r, g, b] =
                [r, g, b].map(|value| edges.partition_point(|&edge| edge < value) as u8);
            [r, g, b, byte(a)]
        } else {
            [255, byte(1.0 - specular[3]), byte(metallic), 255]
        }
    })
}
