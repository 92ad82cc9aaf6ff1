//! Jobs that make the textures of a metal-rough material from maps of other kinds.

use glam::{Affine2, Vec2, Vec3};
use image::{
    ImageEncoder, Rgba, RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
    imageops,
};
use lodestone_engine::{Content, Context, Error, Job, Notes, Result, Sharing};
use lodestone_texture::{decode_data, decode_rgba8, decode_untagged, rgba8_len};
use serde::Serialize;

use super::{alpha::opacity_channel, specular::from_specular};
use crate::source::material::{Channel, ImageLevels};

/// A way to make one image from others. Its result is a PNG, or nothing.
#[derive(Serialize)]
pub(super) enum MapConversion {
    MetalRough {
        metallic: Option<Content>,
        roughness: Option<Content>,
        is_gloss: bool,
        /// Whether roughness is in green and metalness in blue, rather than each in red.
        has_gltf_channels: bool,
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
    Levelled(Content, ImageLevels),
    /// A repeating image, as it shows in one tile of another.
    Retiled {
        image: Content,
        /// An affine map from that tile's UVs to the image's, by columns.
        placement: [f32; 6],
    },
}

/// The longest side that repeating an image may give it.
const MAX_RETILED_SIDE: u32 = 4096;

/// The converted image, which is empty if the recipe found nothing to convert.
pub(super) fn make(cx: &Context<'_>, recipe: MapConversion) -> Result<Content> {
    cx.spawn("converting a material's maps", recipe).wait()
}

impl Job for MapConversion {
    const NAME: &'static str = "material-maps";
    const VERSION: u32 = 2;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        let inputs = match self {
            Self::MetalRough { metallic, roughness, .. } => [metallic.as_ref(), roughness.as_ref()],
            Self::WithOpacity { color: first, opacity: second }
            | Self::FromSpecular { diffuse: first, specular: second, .. } => {
                [first.as_ref(), Some(second)]
            }
            Self::NormalsIfGrey(image) | Self::Levelled(image, _) => [Some(image), None],
            Self::Retiled { image, .. } => {
                return rgba8_len(image) * 3 + u64::from(MAX_RETILED_SIDE).pow(2) * 8;
            }
        };
        inputs.into_iter().flatten().map(|image| rgba8_len(image)).max().unwrap_or(0) * 5
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let or_white = |image: Option<Content>, decode: fn(&[u8]) -> Result<RgbaImage>| match image
        {
            Some(image) => decode(&image),
            None => Ok(RgbaImage::from_pixel(1, 1, Rgba([255; 4]))),
        };
        let image = match self {
            Self::MetalRough { metallic, roughness, is_gloss, has_gltf_channels } => {
                let flip = if is_gloss && roughness.is_some() { 255 } else { 0 };
                let (metal_channel, rough_channel) =
                    if has_gltf_channels { (2, 1) } else { (0, 0) };
                combine(
                    or_white(metallic, decode_data)?,
                    or_white(roughness, decode_data)?,
                    |metal, rough| [255, rough[rough_channel] ^ flip, metal[metal_channel], 255],
                )
            }
            Self::WithOpacity { color, opacity } => {
                let opacity = decode_data(&opacity)?;
                let channel = opacity_channel(&opacity);
                combine(or_white(color, decode_rgba8)?, opacity, |[r, g, b, _], mask| {
                    [r, g, b, mask[channel]]
                })
            }
            Self::FromSpecular { diffuse, specular, factors, wants_color } => from_specular(
                or_white(diffuse, decode_untagged)?,
                decode_untagged(&specular)?,
                factors,
                wants_color,
            ),
            Self::NormalsIfGrey(image) => match normals_if_grey(&decode_data(&image)?) {
                Some(normals) => normals,
                None => return Ok(Vec::new()),
            },
            Self::Levelled(image, levels) => levelled(decode_data(&image)?, levels),
            Self::Retiled { image, placement } => {
                retiled(decode_data(&image)?, Affine2::from_cols_array(&placement))
            }
        };
        let mut png = Vec::new();
        PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up)
            .write_image(&image, image.width(), image.height(), image::ExtendedColorType::Rgba8)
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

fn levelled(mut image: RgbaImage, levels: ImageLevels) -> RgbaImage {
    for pixel in image.pixels_mut() {
        let [r, g, b, a] = pixel.0.map(f32::from);
        let grey = levels.channel.map(|channel| match channel {
            Channel::Red => r,
            Channel::Green => g,
            Channel::Blue => b,
            Channel::Alpha => a,
            Channel::Luminance => 0.2126 * r + 0.7152 * g + 0.0722 * b,
        });
        let (color, alpha) = grey.map_or(([r, g, b], pixel[3]), |grey| ([grey; 3], 255));
        let [r, g, b] =
            color.map(|value| (levels.base * 255.0 + levels.gain * value).round() as u8);
        pixel.0 = [r, g, b, alpha];
    }
    image
}

fn retiled(mut image: RgbaImage, placement: Affine2) -> RgbaImage {
    let size_of = |image: &RgbaImage| Vec2::new(image.width() as f32, image.height() as f32);
    // Enough texels for every repeat. Past the limit, the image is shrunk before it is repeated.
    let axes = [placement.x_axis, placement.y_axis];
    let wanted = Vec2::from(axes.map(|axis| (axis * size_of(&image)).length()));
    let limit = size_of(&image).max_element().max(MAX_RETILED_SIDE as f32);
    let shrink = (limit / wanted.max_element()).min(1.0);
    if shrink < 1.0 {
        let size = (size_of(&image) * shrink).ceil().max(Vec2::ONE).as_uvec2();
        image = imageops::resize(&image, size.x, size.y, imageops::FilterType::Triangle);
    }
    let (source, size) = (size_of(&image), (wanted * shrink).round().max(Vec2::ONE));
    RgbaImage::from_fn(size.x as u32, size.y as u32, |x, y| {
        let uv = placement.transform_point2((Vec2::new(x as f32, y as f32) + 0.5) / size);
        let texel = (uv.fract_gl() * source).min(source - 1.0).as_uvec2();
        image[(texel.x, texel.y)]
    })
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
        Rgba((normal * 127.5 + 128.0).extend(255.0).to_array().map(|value| value as u8))
    }))
}
