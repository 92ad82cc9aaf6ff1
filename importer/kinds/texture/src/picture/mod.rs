//! Pictures in memory, and the space in which their texels are averaged.
//!
//! The modules here are arithmetic on pictures. None of them knows of files or settings.

pub(crate) mod cube;
pub(crate) mod dither;
pub(crate) mod frame;
pub(crate) mod normal;
pub(crate) mod resample;

use std::sync::LazyLock;

use bytemuck::Pod;
use glam::{Vec3, Vec4};
use half::{f16, slice::HalfFloatSliceExt};
use image::{DynamicImage, Rgba32FImage, RgbaImage};
use rayon::prelude::*;

pub(crate) type Bytes4 = [u8; 4];
pub(crate) type Halves4 = [f16; 4];

/// Rows of texels from the top.
#[derive(Clone, Debug)]
pub(crate) struct Picture<T> {
    pub size: [u32; 2],
    pub texels: Vec<T>,
}

impl<T: Pod + Send + Sync> Picture<T> {
    pub fn zeroed(size: [u32; 2]) -> Self {
        let texels = bytemuck::zeroed_vec(size[0] as usize * size[1] as usize);
        Self { size, texels }
    }

    /// Computes each texel from its column and row, in parallel.
    pub fn from_fn(size: [u32; 2], texel: impl Fn(u32, u32) -> T + Sync) -> Self {
        let mut picture = Self::zeroed(size);
        picture.par_rows_mut().enumerate().for_each(|(y, row)| {
            for (x, out) in row.iter_mut().enumerate() {
                *out = texel(x as u32, y as u32);
            }
        });
        picture
    }

    pub fn width(&self) -> usize {
        self.size[0] as usize
    }

    pub fn at(&self, x: u32, y: u32) -> T {
        self.texels[y as usize * self.width() + x as usize]
    }

    pub fn row(&self, y: usize) -> &[T] {
        &self.texels[y * self.width()..][..self.width()]
    }

    pub fn par_rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [T]> {
        let width = self.width();
        // Enough texels a task that small pictures stay on one thread.
        let rows = (16_384 / width).max(1);
        self.texels.par_chunks_mut(width).with_min_len(rows)
    }

    /// Changes every texel, in parallel.
    pub fn update(&mut self, change: impl Fn(&mut T) + Sync) {
        self.par_rows_mut().for_each(|row| row.iter_mut().for_each(&change));
    }

    /// The rectangle of `size` at `origin`. What lies outside the picture is zero.
    pub fn crop(&self, origin: [i32; 2], size: [u32; 2]) -> Self {
        let mut part = Self::zeroed(size);
        part.paste(self, origin.map(i32::saturating_neg));
        part
    }

    /// Copies as much of `other` as fits, with its top left corner at `origin`.
    pub fn paste(&mut self, other: &Self, origin: [i32; 2]) {
        let [columns, rows] = [0, 1].map(|axis| {
            let ends = [0, other.size[axis]].map(|at| i64::from(origin[axis]) + i64::from(at));
            let [start, end] = ends.map(|at| at.clamp(0, self.size[axis].into()) as usize);
            start..end
        });
        let inside = |at: usize, axis: usize| (at as i64 - i64::from(origin[axis])) as usize;
        let width = self.width();
        for y in rows.filter(|_| !columns.is_empty()) {
            let row = &other.row(inside(y, 1))[inside(columns.start, 0)..][..columns.len()];
            self.texels[y * width..][columns.clone()].copy_from_slice(row);
        }
    }

    /// The same top left corner in a picture of `size`: cropped, or grown by repeating the edges.
    pub fn reframed(self, size: [u32; 2]) -> Self {
        if size == self.size {
            return self;
        }
        let mut framed = Self::zeroed(size);
        framed.par_rows_mut().enumerate().for_each(|(y, out)| {
            let row = self.row(y.min(self.size[1] as usize - 1));
            let (inside, padding) = out.split_at_mut(row.len().min(out.len()));
            inside.copy_from_slice(&row[..inside.len()]);
            padding.fill(row[row.len() - 1]);
        });
        framed
    }
}

impl Picture<Bytes4> {
    pub fn is_opaque(&self) -> bool {
        // With no early exit inside a chunk, the loop is vectorized.
        let common_bits = |chunk: &[Bytes4]| {
            let words = chunk.iter().map(|&texel| u32::from_le_bytes(texel));
            words.fold(!0, |common, word| common & word)
        };
        let chunks = self.texels.par_chunks(1 << 16);
        chunks.all(|chunk| common_bits(chunk) >> 24 == 255)
    }
}

impl<T: Texel> Picture<T> {
    /// The same picture in another type of texel.
    pub fn convert<U: Texel>(&self, space: Space) -> Picture<U> {
        let mut converted = Picture::zeroed(self.size);
        converted.par_rows_mut().enumerate().for_each_init(
            || vec![Vec4::ZERO; self.width()],
            |values, (y, out)| {
                T::load(self.row(y), space, values);
                U::store(values, space, out);
            },
        );
        converted
    }

    /// Multiplies colour by alpha, in linear light.
    pub fn premultiply(&mut self, srgb: bool) {
        self.reweight(srgb, true);
    }

    /// Divides colour by alpha, in linear light.
    pub fn unpremultiply(&mut self, srgb: bool) {
        self.reweight(srgb, false);
    }

    /// Loading into a weighted space multiplies by alpha, and storing from one divides.
    fn reweight(&mut self, srgb: bool, multiplies: bool) {
        let [from, to] =
            [multiplies, !multiplies].map(|weighted| Space { srgb, weighted, normal: false });
        let width = self.width();
        self.par_rows_mut().for_each_init(
            || vec![Vec4::ZERO; width],
            |values, row| {
                T::load(row, from, values);
                T::store(values, to, row);
            },
        );
    }
}

impl From<RgbaImage> for Picture<Bytes4> {
    fn from(image: RgbaImage) -> Self {
        let size = image.dimensions().into();
        let texels = bytemuck::try_cast_vec(image.into_raw())
            .unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes));
        Self { size, texels }
    }
}

impl From<Picture<Bytes4>> for DynamicImage {
    fn from(Picture { size, texels }: Picture<Bytes4>) -> Self {
        let image = RgbaImage::from_raw(size[0], size[1], texels.into_flattened());
        image.expect("a picture has a texel for each place").into()
    }
}

impl From<Picture<[f32; 4]>> for DynamicImage {
    fn from(Picture { size, texels }: Picture<[f32; 4]>) -> Self {
        let image = Rgba32FImage::from_raw(size[0], size[1], texels.into_flattened());
        image.expect("a picture has a texel for each place").into()
    }
}

/// How stored texels relate to the values that are averaged.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Space {
    /// Bytes hold sRGB, and linear light is averaged.
    pub srgb: bool,
    /// Colours are multiplied by alpha while they are averaged.
    pub weighted: bool,
    /// RGB is a direction, which is stored at unit length.
    pub normal: bool,
}

impl Space {
    fn enter(self, values: &mut [Vec4]) {
        if self.weighted {
            for value in values {
                *value *= Vec4::new(value.w, value.w, value.w, 1.0);
            }
        }
    }

    #[inline]
    fn leave(self, value: Vec4) -> Vec4 {
        if self.normal {
            let direction = (value.truncate() * 2.0 - 1.0).normalize_or(Vec3::Z);
            (direction * 0.5 + 0.5).extend(value.w)
        } else if self.weighted && value.w > 0.0 {
            value / Vec4::new(value.w, value.w, value.w, 1.0)
        } else {
            value
        }
    }
}

/// A texel that can be filtered.
pub(crate) trait Texel: Pod + Send + Sync {
    fn load(texels: &[Self], space: Space, values: &mut [Vec4]);
    fn store(values: &[Vec4], space: Space, texels: &mut [Self]);
}

/// Values that stay in the averaging space from one mip to the next.
impl Texel for Vec4 {
    fn load(texels: &[Self], _: Space, values: &mut [Vec4]) {
        values.copy_from_slice(texels);
    }

    fn store(values: &[Vec4], _: Space, texels: &mut [Self]) {
        texels.copy_from_slice(values);
    }
}

impl Texel for Bytes4 {
    fn load(texels: &[Self], space: Space, values: &mut [Vec4]) {
        let [unit, light] = &*FROM_BYTE;
        let color = if space.srgb { light } else { unit };
        for (value, &[r, g, b, a]) in values.iter_mut().zip(texels) {
            let [r, g, b] = [color[r as usize], color[g as usize], color[b as usize]];
            *value = Vec4::new(r, g, b, unit[a as usize]);
        }
        space.enter(values);
    }

    fn store(values: &[Vec4], space: Space, texels: &mut [Self]) {
        let to_srgb = &**TO_SRGB;
        let color_steps = if space.srgb { 65_535.0 } else { 255.0 };
        let steps = Vec4::new(color_steps, color_steps, color_steps, 255.0);
        for (texel, &value) in texels.iter_mut().zip(values) {
            let scaled = space.leave(value).clamp(Vec4::ZERO, Vec4::ONE) * steps + 0.5;
            let [r, g, b, a] = scaled.as_ivec4().to_array();
            *texel = if space.srgb {
                let encode = |step: i32| to_srgb[usize::from(step as u16)];
                [encode(r), encode(g), encode(b), a as u8]
            } else {
                [r as u8, g as u8, b as u8, a as u8]
            };
        }
    }
}

impl Texel for Halves4 {
    fn load(texels: &[Self], space: Space, values: &mut [Vec4]) {
        let floats = bytemuck::cast_slice_mut(values);
        texels.as_flattened().convert_to_f32_slice(floats);
        space.enter(values);
    }

    fn store(values: &[Vec4], space: Space, texels: &mut [Self]) {
        let limit = Vec4::splat(f16::MAX.to_f32());
        let finite = |&value| {
            let value = space.leave(value);
            Vec4::select(value.is_nan_mask(), Vec4::ZERO, value).clamp(-limit, limit)
        };
        let values: Vec<Vec4> = values.iter().map(finite).collect();
        let halves = texels.as_flattened_mut();
        halves.convert_from_f32_slice(bytemuck::cast_slice(&values));
    }
}

/// Each byte's value: as it is, and as sRGB-encoded light.
static FROM_BYTE: LazyLock<[[f32; 256]; 2]> = LazyLock::new(|| {
    let unit = std::array::from_fn(|byte| byte as f32 / 255.0);
    [unit, unit.map(srgb_to_linear)]
});

/// The nearest sRGB byte to each of 65,536 steps of light.
static TO_SRGB: LazyLock<Box<[u8]>> = LazyLock::new(|| {
    let mut table = Vec::with_capacity(65_536);
    for byte in 0..255 {
        let boundary = srgb_to_linear((f32::from(byte) + 0.5) / 255.0);
        table.resize((boundary * 65_535.0).ceil() as usize, byte);
    }
    table.resize(65_536, 255);
    table.into()
});

/// The linear light of an sRGB-encoded value from 0 to 1.
pub fn srgb_to_linear(encoded: impl Into<f64>) -> f32 {
    match encoded.into() {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        value => libm::pow((value + 0.055) / 1.055, 2.4) as f32,
    }
}

/// Whether an image's samples are floats, which are always linear.
pub(crate) fn is_float(image: &DynamicImage) -> bool {
    matches!(image, DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_))
}

/// `image` through floats, a few rows at a time. Integer samples are sRGB-encoded if they are `light`.
pub(crate) fn from_image<T: Texel>(image: &DynamicImage, light: bool, space: Space) -> Picture<T> {
    let decode = light && !is_float(image);
    let mut picture = Picture::zeroed([image.width(), image.height()]);
    picture.par_rows_mut().enumerate().for_each(|(y, out)| {
        let row = image.crop_imm(0, y as u32, image.width(), 1).into_rgba32f();
        let value = |&[r, g, b, a]: &[f32; 4]| {
            if decode {
                Vec3::new(r, g, b).map(srgb_to_linear).extend(a)
            } else {
                Vec4::new(r, g, b, a)
            }
        };
        let values: Vec<Vec4> = row.as_raw().as_chunks().0.iter().map(value).collect();
        T::store(&values, space, out);
    });
    picture
}

/// `image` in bytes. Integer samples are only rounded; floats are sRGB-encoded if `srgb`.
pub(crate) fn to_bytes(image: DynamicImage, srgb: bool) -> Picture<Bytes4> {
    match image {
        DynamicImage::ImageRgb8(rgb) => {
            let mut picture = Picture::zeroed(rgb.dimensions().into());
            let rows = rgb.as_raw().par_chunks(picture.width() * 3);
            picture.par_rows_mut().zip(rows).for_each(|(out, row)| {
                for (texel, &[r, g, b]) in out.iter_mut().zip(row.as_chunks().0) {
                    *texel = [r, g, b, 255];
                }
            });
            picture
        }
        DynamicImage::ImageLuma8(grey) => {
            let texels = grey.iter().map(|&value| [value, value, value, 255]).collect();
            Picture { size: grey.dimensions().into(), texels }
        }
        image if is_float(&image) => {
            let space = Space { srgb, ..Space::default() };
            from_image(&image, false, space)
        }
        image => image.into_rgba8().into(),
    }
}

/// One number from each of `count` equal runs of `0..all`, scattered within its run: a fixed place
/// would see only one column of a tiled picture.
pub(crate) fn scattered(count: usize, all: usize) -> impl Iterator<Item = usize> {
    let count = count.min(all);
    (0..count).map(move |run| {
        let (start, end) = (run * all / count, (run + 1) * all / count);
        let draw = (run as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        start + ((draw * (end - start) as u64) >> 32) as usize
    })
}
