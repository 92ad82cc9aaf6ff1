//! What a file says beside its pixels: which way up they are, and which colours they mean.

use std::io::Cursor;

use glam::{DMat3, Vec3};
use image::{DynamicImage, metadata::Orientation};
use lodestone_engine::Result;
use moxcms::{
    Chromaticity, CicpProfile, CmsError, ColorPrimaries, ColorProfile, DataColorSpace, Layout,
    MatrixCoefficients, RenderingIntent, ToneReprCurve, TransferCharacteristics, TransformExecutor,
    TransformOptions, curve_from_gamma,
};
use rayon::prelude::*;

use super::errors::unsupported;
use crate::picture::{is_float, srgb_to_linear};

#[derive(Clone)]
pub(super) struct Tags {
    pub orientation: Orientation,
    pub colors: Colors,
}

impl Default for Tags {
    fn default() -> Self {
        Self { orientation: Orientation::NoTransforms, colors: Colors::Srgb }
    }
}

impl Tags {
    /// Whether following them changes any pixel.
    pub fn have_effect(&self) -> bool {
        self.orientation != Orientation::NoTransforms || matches!(self.colors, Colors::Other(_))
    }

    pub fn swap_axes(&self) -> bool {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        matches!(self.orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
    }
}

/// The colour space of a file's pixels.
#[derive(Clone, Default)]
pub(crate) enum Colors {
    /// Or none is given.
    #[default]
    Srgb,
    Other(Box<ColorProfile>),
    /// One that cannot be converted, described for a message.
    Unusable(&'static str),
}

impl Colors {
    pub(super) fn from_icc(icc: Option<&[u8]>) -> Self {
        let Some(icc) = icc else {
            return Self::Srgb;
        };
        let Ok(profile) = ColorProfile::new_from_slice(icc) else {
            return Self::Unusable("its ICC profile cannot be read");
        };
        match (profile.color_space, &profile.gray_trc) {
            (DataColorSpace::Rgb, _) => Self::from_profile(profile),
            (DataColorSpace::Gray, Some(curve)) => Self::from_parts(None, Some(curve.clone())),
            _ => Self::Unusable("its ICC profile is for print, or otherwise not for RGB"),
        }
    }

    /// From the `xy` of red, green, blue and white, and a transfer curve. What is absent is sRGB's.
    pub(super) fn from_parts(xy: Option<[[f32; 2]; 4]>, curve: Option<ToneReprCurve>) -> Self {
        if xy.is_none() && curve.is_none() {
            return Self::Srgb;
        }
        let mut profile = ColorProfile::new_srgb();
        profile.cicp = None;
        if let Some(xy) = xy {
            let [red, green, blue, white] = xy.map(|[x, y]| Chromaticity::new(x, y));
            profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        }
        if curve.is_some() {
            (profile.red_trc, profile.green_trc) = (curve.clone(), curve.clone());
            profile.blue_trc = curve;
        }
        Self::from_profile(profile)
    }

    /// A PNG's colour chunks, in the order of precedence that its specification gives.
    fn from_png(info: &png::Info<'_>) -> Self {
        if let Some(points) = info.coding_independent_code_points {
            return Self::from_cicp(points);
        }
        if info.icc_profile.is_some() || info.srgb.is_some() {
            return Self::from_icc(info.icc_profile.as_deref());
        }
        let xy = info.chrm_chunk.map(|chunk| {
            let points = [chunk.red, chunk.green, chunk.blue, chunk.white];
            points.map(|(x, y)| [x.into_value(), y.into_value()])
        });
        // Programs write a gamma of 1/2.2 to mean sRGB, whose darkest shades differ from that curve's.
        let gamma = info.gama_chunk.map(|gamma| gamma.into_value());
        let gamma = gamma.filter(|&gamma| gamma > 0.0 && !(0.44..0.47).contains(&gamma));
        Self::from_parts(xy, gamma.map(|gamma| curve_from_gamma(1.0 / gamma)))
    }

    fn from_cicp(points: png::CodingIndependentCodePoints) -> Self {
        use TransferCharacteristics::{Hlg, Smpte2084};
        let primaries = points.color_primaries.try_into();
        match (primaries, points.transfer_function.try_into()) {
            (_, Ok(Smpte2084 | Hlg)) => Self::Unusable("it is HDR video, in PQ or HLG"),
            _ if !points.is_video_full_range_image => Self::Unusable("it has video's narrow range"),
            (Ok(color_primaries), Ok(transfer_characteristics)) => {
                Self::from_profile(ColorProfile::new_from_cicp(CicpProfile {
                    color_primaries,
                    transfer_characteristics,
                    matrix_coefficients: MatrixCoefficients::Identity,
                    full_range: true,
                }))
            }
            _ => Self::Unusable("its cICP chunk names an unknown colour space"),
        }
    }

    fn from_profile(profile: ColorProfile) -> Self {
        let srgb = ColorProfile::new_srgb();
        // Most files carry one of many variants of sRGB, and must come through bit for bit.
        let has_srgb_primaries = to_srgb_matrix(&profile).abs_diff_eq(DMat3::IDENTITY, 0.005);
        let curves = [&profile.red_trc, &profile.green_trc, &profile.blue_trc];
        if has_srgb_primaries && curves.into_iter().all(is_srgb_curve) {
            return Self::Srgb;
        }
        let is_sound = !profile.is_matrix_shaper() || to_srgb_matrix(&profile).is_finite();
        let transform = profile.create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgba, options());
        if is_sound && transform.is_ok() {
            Self::Other(Box::new(profile))
        } else {
            Self::Unusable("its colour profile is incomplete")
        }
    }

    /// `image` in sRGB. Floats are linear whatever their curve is said to be, and stay so.
    pub(super) fn to_srgb(&self, image: DynamicImage) -> Result<DynamicImage> {
        let Self::Other(profile) = self else {
            return Ok(image);
        };
        let (srgb, rgba) = (ColorProfile::new_srgb(), Layout::Rgba);
        let row_len = 4 * image.width() as usize;
        let converted = if is_float(&image) {
            Ok(with_srgb_primaries(image, profile))
        } else if image.color().bytes_per_pixel() == image.color().channel_count() {
            let mut image = image.into_rgba8();
            let transform = profile.create_transform_8bit(rgba, &srgb, rgba, options());
            let done = transform.and_then(|transform| apply(&*transform, &mut image, row_len));
            done.map(|()| image.into())
        } else {
            let mut image = image.into_rgba16();
            let transform = profile.create_transform_16bit(rgba, &srgb, rgba, options());
            let done = transform.and_then(|transform| apply(&*transform, &mut image, row_len));
            done.map(|()| image.into())
        };
        converted.map_err(|error| unsupported(format!("its colour profile ({error})")))
    }
}

/// A PNG's tags, and whether it is animated. The `image` crate gives only some of them.
pub(super) fn of_png(file: &[u8]) -> (Tags, bool) {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    let Ok(reader) = decoder.read_info() else {
        return (Tags::default(), false);
    };
    let info = reader.info();
    let orientation = info.exif_metadata.as_deref().and_then(Orientation::from_exif_chunk);
    let tags = Tags {
        orientation: orientation.unwrap_or(Orientation::NoTransforms),
        colors: Colors::from_png(info),
    };
    let frames = info.animation_control.map_or(1, |control| control.num_frames);
    (tags, frames > 1)
}

fn options() -> TransformOptions {
    TransformOptions {
        rendering_intent: RenderingIntent::RelativeColorimetric,
        ..TransformOptions::default()
    }
}

fn to_srgb_matrix(profile: &ColorProfile) -> DMat3 {
    let rows = profile.transform_matrix(&ColorProfile::new_srgb()).v;
    DMat3::from_cols_array_2d(&rows).transpose()
}

fn is_srgb_curve(curve: &Option<ToneReprCurve>) -> bool {
    let Some(Ok(curve)) = curve.as_ref().map(ToneReprCurve::make_linear_evaluator) else {
        return false;
    };
    [8.0, 24.0, 64.0, 128.0, 224.0].into_iter().all(|level: f32| {
        let [darker, lighter] = [level - 1.0, level + 1.0].map(|near| srgb_to_linear(near / 255.0));
        (darker..lighter).contains(&curve.evaluate_value(level / 255.0))
    })
}

fn with_srgb_primaries(image: DynamicImage, profile: &ColorProfile) -> DynamicImage {
    if !profile.is_matrix_shaper() {
        return image;
    }
    let matrix = to_srgb_matrix(profile).as_mat3();
    let mut image = image.into_rgba32f();
    image.par_chunks_mut(4).for_each(|texel| {
        let light = matrix * Vec3::from_slice(texel);
        light.max(Vec3::ZERO).write_to_slice(texel);
    });
    image.into()
}

fn apply<S: Copy + Default + Send>(
    transform: &(dyn TransformExecutor<S> + Send + Sync),
    samples: &mut [S],
    row_len: usize,
) -> std::result::Result<(), CmsError> {
    let rows = samples.par_chunks_mut(row_len);
    rows.try_for_each(|row| {
        let source = row.to_vec();
        transform.transform(&source, row)
    })
}
