//! Jobs that make the textures of a metal-rough material from maps of other kinds.

use glam::Vec3;
use image::{
    ImageEncoder, Rgba, RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
    imageops,
};
use serde::Serialize;

use super::{opacity::opacity_channel, specular::from_specular};
use crate::{
    Content, Context, Error, Job, Notes, Result, Sharing,
    texture::{decode_rgba8, rgba8_len},
};

/// A way to make one image from others. Its result is a PNG, or nothing.
#[derive(Serialize)]
pub(super) enum Recipe {
    MetalRough {
        metallic: Option<Content>,
        roughness: Option<Content>,
        is_gloss: bool,
    },
    WithOpacity {
        color: Option<Content>,
        opacity: Content,
    },
    /// The base colour or the metal-rough texture of a specular-glossiness material.
    FromSpecular {
        diffuse: Option<Content>,
        specular: Content,
        factors: [[f32; 4]; 2],
        wants_color: bool,
    },
    /// Normals from a height map; nothing if the image is not grey, and so holds normals already.
    NormalsIfGrey(Content),
}

pub(super) fn run(cx: &Context<'_>, recipe: Recipe) -> Result<Option<Content>> {
    let image = cx.spawn("converting a material's maps", recipe).wait()?;
    Ok(Some(image).filter(|image| !image.is_empty()))
}

impl Job for Recipe {
    const NAME: &'static str = "material-maps";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        let inputs = match self {
            Self::MetalRough {
                metallic,
                roughness,
                ..
            } => [metallic.as_ref(), roughness.as_ref()],
            Self::WithOpacity {
                color: first,
                opacity: second,
            }
            | Self::FromSpecular {
                diffuse: first,
                specular: second,
                ..
            } => [first.as_ref(), Some(second)],
            Self::NormalsIfGrey(image) => [Some(image), None],
        };
        inputs
            .into_iter()
            .flatten()
            .map(|image| rgba8_len(image))
            .max()
            .unwrap_or(0)
            * 5
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let decode = |image: Option<Content>| match image {
            Some(image) => decode_rgba8(&image),
            None => Ok(RgbaImage::from_pixel(1, 1, Rgba([255; 4]))),
        };
        let image = match self {
            Self::MetalRough {
                metallic,
                roughness,
                is_gloss,
            } => {
                let flip = if is_gloss && roughness.is_some() {
                    255
                } else {
                    0
                };
                // One image in both places is already packed, as glTF packs it.
                let is_packed =
                    metallic.as_ref().map(Content::hash) == roughness.as_ref().map(Content::hash);
                let metal_channel = if is_packed { 2 } else { 0 };
                let rough_channel = usize::from(is_packed);
                combine(decode(metallic)?, decode(roughness)?, |metal, rough| {
                    [255, rough[rough_channel] ^ flip, metal[metal_channel], 255]
                })
            }
            Self::WithOpacity { color, opacity } => {
                let opacity = decode_rgba8(&opacity)?;
                let channel = opacity_channel(&opacity);
                combine(decode(color)?, opacity, |[r, g, b, _], mask| {
                    [r, g, b, mask[channel]]
                })
            }
            Self::FromSpecular {
                diffuse,
                specular,
                factors,
                wants_color,
            } => from_specular(
                decode(diffuse)?,
                decode_rgba8(&specular)?,
                factors,
                wants_color,
            ),
            Self::NormalsIfGrey(image) => match normals_if_grey(&decode_rgba8(&image)?) {
                Some(normals) => normals,
                None => return Ok(Vec::new()),
            },
        };
        let mut png = Vec::new();
        PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up)
            .write_image(
                &image,
                image.width(),
                image.height(),
                image::ExtendedColorType::Rgba8,
            )
            .map_err(|error| Error::new("texture-encoder", error.to_string()))?;
        Ok(png)
    }
}

/// Mixes two images texel by texel, at the size of the larger.
pub(super) fn combine(
    first: RgbaImage,
    second: RgbaImage,
    mix: impl Fn([u8; 4], [u8; 4]) -> [u8; 4],
) -> RgbaImage {
    let area = |image: &&RgbaImage| image.len();
    let (width, height) = std::cmp::max_by_key(&first, &second, area).dimensions();
    let [mut first, second] = [first, second].map(|image| match image.dimensions() {
        size if size == (width, height) => image,
        (1, 1) => RgbaImage::from_pixel(width, height, image[(0, 0)]),
        _ => imageops::resize(&image, width, height, imageops::FilterType::Triangle),
    });
    for (first, second) in first.pixels_mut().zip(second.pixels()) {
        first.0 = mix(first.0, second.0);
    }
    first
}

fn normals_if_grey(image: &RgbaImage) -> Option<RgbaImage> {
    /// The height of white over black, as a share of the image's width.
    const DEPTH: f32 = 1.0 / 128.0;
    let is_grey =
        |pixel: &&Rgba<u8>| pixel[0].abs_diff(pixel[2]) < 16 && pixel[1].abs_diff(pixel[2]) < 16;
    let (width, height) = image.dimensions();
    if image.pixels().filter(is_grey).count() * 2 < image.pixels().len() {
        return None;
    }
    let at = |x: u32, y: u32| f32::from(image[(x % width, y % height)][1]) / 255.0;
    Some(RgbaImage::from_fn(width, height, |x, y| {
        let right = (at(x + 1, y) - at(x + width - 1, y)) * width as f32;
        let up = (at(x, y + height - 1) - at(x, y + 1)) * height as f32;
        let normal = Vec3::new(-right * DEPTH / 2.0, -up * DEPTH / 2.0, 1.0).normalize();
        Rgba(
            (normal * 127.5 + 128.0)
                .extend(255.0)
                .to_array()
                .map(|value| value as u8),
        )
    }))
}
