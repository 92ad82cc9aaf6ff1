//! Jobs that make the textures of a metal-rough material from maps of other kinds.

use glam::{Vec3, Vec4};
use image::{
    ImageEncoder, Rgba, RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
    imageops,
};
use serde::Serialize;

use crate::{Content, Context, Error, Job, Notes, Result, Sharing, texture::decode_rgba8};

/// What a non-metal reflects head on.
const DIELECTRIC: f32 = 0.04;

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
            .map(decoded_bytes)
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
            .map_err(|error| Error::new("texture-invalid", error.to_string()))?;
        Ok(png)
    }
}

/// What an opacity map does to a surface.
pub(super) enum Transparency {
    None,
    /// Nearly every texel is opaque or clear.
    Holes,
    Partial,
}

/// Looks at `image`'s alpha or, unless `alpha_only`, at its grey if it has no alpha.
pub(super) fn transparency(
    cx: &Context<'_>,
    image: Content,
    alpha_only: bool,
) -> Result<Transparency> {
    let answer = cx
        .spawn("reading an opacity map", Probe { image, alpha_only })
        .wait()?;
    Ok(match answer[..] {
        [0] => Transparency::None,
        [1] => Transparency::Holes,
        _ => Transparency::Partial,
    })
}

#[derive(Serialize)]
struct Probe {
    image: Content,
    alpha_only: bool,
}

impl Job for Probe {
    const NAME: &'static str = "opacity-probe";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        decoded_bytes(&self.image) * 2
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let image = decode_rgba8(&self.image)?;
        let channel = if self.alpha_only {
            3
        } else {
            opacity_channel(&image)
        };
        let count = |range: std::ops::Range<u8>| {
            image
                .pixels()
                .filter(|pixel| range.contains(&pixel[channel]))
                .count()
        };
        let (see_through, partial) = (count(0..250), count(16..240));
        Ok(vec![match see_through {
            0 => Transparency::None,
            // Soft edges are a thin line around each hole.
            _ if partial * 3 < see_through => Transparency::Holes,
            _ => Transparency::Partial,
        } as u8])
    }
}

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
    (
        color.clamp(Vec3::ZERO, Vec3::ONE).extend(alpha).into(),
        metallic,
    )
}

fn from_specular(
    diffuse: RgbaImage,
    specular: RgbaImage,
    factors: [[f32; 4]; 2],
    wants_color: bool,
) -> RgbaImage {
    let table: [f32; 256] = std::array::from_fn(|value| linear(value as f64 / 255.0));
    let edges: [f32; 255] = std::array::from_fn(|value| linear((value as f64 + 0.5) / 255.0));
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

fn linear(srgb: f64) -> f32 {
    match srgb {
        ..=0.04045 => (srgb / 12.92) as f32,
        _ => ((srgb + 0.055) / 1.055).powf(2.4) as f32,
    }
}

/// Mixes two images texel by texel, at the size of the larger.
fn combine(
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

fn opacity_channel(image: &RgbaImage) -> usize {
    if image.pixels().any(|pixel| pixel[3] < 255) {
        3
    } else {
        1
    }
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

/// The size of an image as RGBA8, from its header where that is understood.
fn decoded_bytes(image: &Content) -> u64 {
    let reader = image::ImageReader::new(std::io::Cursor::new(&image[..])).with_guessed_format();
    match reader.ok().and_then(|reader| reader.into_dimensions().ok()) {
        Some((width, height)) => u64::from(width.min(1 << 16)) * u64::from(height.min(1 << 16)) * 4,
        None => image.len() as u64 * 8,
    }
}
