//! What a generated texture is made of, and the job that paints it.
//!
//! Numbers are mixed as a file stores them, as an image editor mixes them, so a pattern serves as heights
//! or roughness as well as it does as a colour. The result has 16 bits, so that slopes have no steps.

use glam::{Vec2, Vec4};
use image::{DynamicImage, ImageBuffer};
use lodestone_engine::{Content, Error, Job, Notes, Result, Sharing};
use lodestone_formats::texture::Wrap;
use serde::{Deserialize, Serialize};

use super::{
    noise::Noise,
    png_file,
    ramp::{Color, Ramp, mix},
};
use crate::{
    decode::{self, Tagging, area},
    picture::{
        Picture, Space, from_image,
        resample::{Kernel, Resampler},
    },
    settings::rule::ChannelName,
};

#[derive(Serialize)]
pub(crate) enum Pattern {
    Color(Color),
    File(Content),
    Noise(Noise),
    Gradient(Gradient),
    Mask(Box<Mask<Pattern>>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gradient {
    kind: GradientKind,
    /// Where its first and its last colour lie, as shares of the width and the height.
    from: Option<[f32; 2]>,
    to: Option<[f32; 2]>,
    colors: Option<Vec<Color>>,
    stops: Option<Vec<f32>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum GradientKind {
    #[default]
    Linear,
    Radial,
}

/// `image` where `by` is white, and `background` or nothing where it is black.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mask<P> {
    pub image: P,
    pub by: P,
    pub background: Option<P>,
    /// Of `by`. By default it is alpha if that varies, and otherwise red.
    pub channel: Option<ChannelName>,
    #[serde(default)]
    pub invert: bool,
}

impl Gradient {
    /// Its colours, if all of its keys make sense.
    pub fn ramp(&self) -> Result<Ramp, &'static str> {
        let (from, to) = self.ends();
        if !from.distance_squared(to).is_normal() {
            return Err("`from` and `to` must be two different places");
        }
        Ramp::new(self.colors.as_deref(), self.stops.as_deref())
    }

    fn ends(&self) -> (Vec2, Vec2) {
        let usual_start = if self.kind == GradientKind::Radial { [0.5, 0.5] } else { [0.0, 0.5] };
        (self.from.unwrap_or(usual_start).into(), self.to.unwrap_or([1.0, 0.5]).into())
    }

    /// How far along the gradient a texel lies. The outermost texels are at 0 and 1, so that they get
    /// those colours exactly.
    fn place(&self, texel: [u32; 2], size: [u32; 2]) -> f32 {
        let share = |axis: usize| match size[axis] - 1 {
            0 => 0.5,
            last => texel[axis] as f32 / last as f32,
        };
        let (from, to) = self.ends();
        let (offset, way) = (Vec2::new(share(0), share(1)) - from, to - from);
        match self.kind {
            GradientKind::Linear => offset.dot(way) / way.length_squared(),
            GradientKind::Radial => offset.length() / way.length(),
        }
    }
}

impl Pattern {
    /// It and all that it is made of.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        if let Self::Mask(mask) = self {
            parts.extend(
                [&mask.image, &mask.by].into_iter().chain(&mask.background).flat_map(Self::parts),
            );
        }
        parts
    }

    fn paint(&self, size: [u32; 2], wrap: Wrap) -> Result<Picture<Vec4>> {
        let invalid = |message| Error::new("texture-manifest", message);
        Ok(match self {
            Self::Color(color) => Picture::from_fn(size, |_, _| color.0.into()),
            Self::File(file) => stretched(file, size, wrap)?,
            Self::Noise(noise) => {
                let (ramp, values) = (noise.ramp().map_err(invalid)?, noise.values(size));
                Picture::from_fn(size, |x, y| ramp.at(values.at(x, y)))
            }
            Self::Gradient(gradient) => {
                let ramp = gradient.ramp().map_err(invalid)?;
                Picture::from_fn(size, |x, y| ramp.at(gradient.place([x, y], size)))
            }
            Self::Mask(mask) => {
                let (image, by) = (mask.image.paint(size, wrap)?, mask.by.paint(size, wrap)?);
                let background = mask.background.as_ref().map(|below| below.paint(size, wrap));
                let background = background.transpose()?;
                let has_shape = by.texels.iter().any(|texel| texel.w < 0.999);
                let usual = if has_shape { ChannelName::A } else { ChannelName::R };
                let channel = mask.channel.unwrap_or(usual) as usize;
                Picture::from_fn(size, |x, y| {
                    let (above, share) = (image.at(x, y), by.at(x, y)[channel]);
                    let below =
                        background.as_ref().map_or(above.with_w(0.0), |below| below.at(x, y));
                    mix(below, above, if mask.invert { 1.0 - share } else { share })
                })
            }
        })
    }
}

/// A file's numbers at `size`.
fn stretched(file: &Content, size: [u32; 2], wrap: Wrap) -> Result<Picture<Vec4>> {
    let image = decode::first_layer(file, Tagging::Followed)?.pixels;
    let mut values: Picture<Vec4> = from_image(&image, false, Space::default());
    values.update(|value| {
        *value = if value.is_nan() { Vec4::ZERO } else { value.clamp(Vec4::ZERO, Vec4::ONE) }
    });
    if values.size != size {
        // Alpha weights the colours, so that what lies under clear texels makes no fringe.
        values.update(|value| *value = (*value * value.w).with_w(value.w));
        let resampler =
            Resampler { kernel: Kernel::Tent, wrap: [wrap; 2], space: Space::default() };
        values = resampler.resample(&values, size);
        values.update(|value| *value = (*value / value.w.max(f32::MIN_POSITIVE)).with_w(value.w));
    }
    Ok(values)
}

#[derive(Serialize)]
pub(crate) struct PatternJob {
    pub pattern: Pattern,
    pub size: [u32; 2],
    /// Whether files are stretched as tiles.
    pub tiles: bool,
    /// The texels of the largest file in it.
    #[serde(skip)]
    pub file_texels: u64,
}

impl Job for PatternJob {
    const NAME: &'static str = "pattern";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        area(self.size) * 16 * (self.pattern.parts().len() as u64 + 1) + 32 * self.file_texels
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let values =
            self.pattern.paint(self.size, if self.tiles { Wrap::Repeat } else { Wrap::Clamp })?;
        let words = Picture::from_fn(self.size, |x, y| {
            values.at(x, y).to_array().map(|value| (value * 65_535.0 + 0.5) as u16)
        });
        drop(values);
        // The file has only the channels that are needed, so that a grey one can be taken for a mask.
        let is_opaque = words.texels.iter().all(|texel| texel[3] == u16::MAX);
        let is_grey = is_opaque && words.texels.iter().all(|&[r, g, b, _]| r == g && g == b);
        let channels = if is_grey { 1 } else { 4 - usize::from(is_opaque) };
        let samples = words.texels.iter().flat_map(|texel| &texel[..channels]).copied().collect();
        let [width, height] = self.size;
        let image = match channels {
            1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16),
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba16),
        };
        png_file(&image.expect("a picture has a texel for each place"))
    }
}
