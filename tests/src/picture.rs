//! A frame's pixels, and what tests ask about them.

use std::{
    fmt, fs,
    path::Path,
    sync::atomic::{AtomicU32, Ordering},
};

use image::RgbImage;

/// Linear light as the 8-bit sRGB level that a screenshot should hold.
pub fn srgb(linear: f32) -> u8 {
    let encoded = match linear.clamp(0.0, 1.0) {
        dark if dark <= 0.003_130_8 => 12.92 * dark,
        light => 1.055 * light.powf(1.0 / 2.4) - 0.055,
    };
    (encoded * 255.0).round() as u8
}

/// Asserts that no channel is more than `levels` from what is expected.
#[track_caller]
pub fn assert_near(found: [u8; 3], expected: [u8; 3], levels: u8) {
    assert!(
        (0..3).all(|channel| found[channel].abs_diff(expected[channel]) <= levels),
        "found {found:?}, expected {expected:?} within {levels}"
    );
}

/// An 8-bit sRGB picture. The origin is its top left corner.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture(RgbImage);

impl Picture {
    /// Reads a picture file.
    #[track_caller]
    pub fn open(file: &Path) -> Self {
        let image = image::open(file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
        Self::kept(image.into_rgb8())
    }

    /// Takes what `Offscreen::read` gives.
    pub fn from_rgba(width: u32, height: u32, rgba: &[u8]) -> Self {
        let rgb = rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied();
        Self::kept(RgbImage::from_raw(width, height, rgb.collect()).unwrap())
    }

    fn kept(image: RgbImage) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        if let Some(folder) = std::env::var_os("LODESTONE_PICTURES") {
            let thread = std::thread::current();
            let test = thread.name().unwrap_or("picture").replace("::", "-");
            let name = format!("{test}-{:04}.png", COUNT.fetch_add(1, Ordering::Relaxed));
            fs::create_dir_all(&folder).unwrap();
            image.save(Path::new(&folder).join(name)).unwrap();
        }
        Self(image)
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.0.dimensions().into()
    }

    /// One pixel.
    #[track_caller]
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 3] {
        self.0.get_pixel(x, y).0
    }

    /// The pixel in the middle.
    pub fn centre(&self) -> [u8; 3] {
        self.pixel(self.0.width() / 2, self.0.height() / 2)
    }

    /// Every pixel, row by row.
    pub fn pixels(&self) -> impl Iterator<Item = [u8; 3]> {
        self.0.pixels().map(|pixel| pixel.0)
    }

    /// A rectangle of the picture.
    pub fn crop(&self, x: u32, y: u32, width: u32, height: u32) -> Self {
        Self(image::imageops::crop_imm(&self.0, x, y, width, height).to_image())
    }

    /// The mean level of each channel.
    pub fn mean(&self) -> [f32; 3] {
        let sum = |channel: usize| self.pixels().map(|p| u64::from(p[channel])).sum::<u64>();
        [0, 1, 2].map(|channel| sum(channel) as f32 / self.area())
    }

    /// The share of the pixels, from 0 to 1, that pass `test`.
    pub fn share(&self, test: impl Fn([u8; 3]) -> bool) -> f32 {
        self.pixels().filter(|&pixel| test(pixel)).count() as f32 / self.area()
    }

    /// The left, top, right and bottom of the pixels that pass `test`; the last two are exclusive.
    pub fn extent(&self, test: impl Fn([u8; 3]) -> bool) -> Option<[u32; 4]> {
        self.0
            .enumerate_pixels()
            .filter(|(_, _, pixel)| test(pixel.0))
            .map(|(x, y, _)| [x, y, x + 1, y + 1])
            .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }

    /// The mean absolute difference from another picture of the same size, in levels.
    #[track_caller]
    pub fn difference(&self, other: &Self) -> f32 {
        assert_eq!(self.size(), other.size());
        let pairs = self.0.iter().zip(other.0.iter());
        pairs.map(|(a, b)| u64::from(a.abs_diff(*b))).sum::<u64>() as f32 / (3.0 * self.area())
    }

    fn area(&self) -> f32 {
        (self.0.width() * self.0.height()) as f32
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture {:?} of mean {:?}", self.size(), self.mean())
    }
}
