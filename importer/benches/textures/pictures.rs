//! The pictures that are cooked, and how much of them a cooked file keeps.

use std::{
    fs,
    path::{Path, PathBuf},
};

use image::{RgbaImage, imageops};
use lodestone_testkit::Project;
use rayon::prelude::*;

/// A PNG, with the role that the importer guesses for it.
pub struct Picture {
    pub name: String,
    pub path: PathBuf,
    pub role: String,
    pub is_opaque: bool,
    pixels: RgbaImage,
}

pub fn project(pipeline: &str) -> Project {
    Project::new(env!("CARGO_BIN_EXE_importer"), pipeline)
}

fn exported(project: &Project, name: &str) -> RgbaImage {
    image::load_from_memory(&project.export(name, "png", &[])).unwrap().into_rgba8()
}

/// The PNGs in `folder`, copied to `scratch`.
///
/// The importer brings normals to unit length and fills clear texels. Where that changes a picture,
/// the changed one is used, so that a peer has the same texels to encode.
pub fn load(folder: &Path, scratch: &Path) -> Vec<Picture> {
    let plain = project(
        "[platforms.only]\ntextures = \"rgba\"\n\
         [[rules]]\nmatch = \"*\"\ntexture = { mips = false, bleed = true }\n",
    );
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".png"));
    names.sort();
    assert!(!names.is_empty(), "{} has no PNG", folder.display());
    names.iter().for_each(|name| plain.copy(&folder.join(name), name));
    plain.cook();
    let picture = |name: String| {
        let (path, pixels) = (scratch.join(&name), exported(&plain, &name));
        fs::copy(plain.source(&name), &path).unwrap();
        if image::open(&path).unwrap().into_rgba8() != pixels {
            pixels.save(&path).unwrap();
        }
        let role = plain.inspect(&name)["role"].as_str().unwrap().to_owned();
        let is_opaque = pixels.pixels().all(|texel| texel[3] == 255);
        Picture { name, path, role, is_opaque, pixels }
    };
    names.into_iter().map(picture).collect()
}

/// The PSNR of the top mip of each picture's KTX2 file. The importer decodes them all, with bcdec and
/// astcenc.
pub fn psnrs(pictures: &[&Picture], files: &[Vec<u8>]) -> Vec<f64> {
    let name = |number: usize| format!("{number}.ktx2");
    let mut pipeline = String::from("[platforms.only]\ntextures = \"rgba\"\n");
    for (number, Picture { role, .. }) in pictures.iter().enumerate() {
        pipeline += &format!(
            "[[rules]]\nmatch = \"{}\"\ntexture = {{ role = \"{role}\", mips = false }}\n",
            name(number)
        );
    }
    let plain = project(&pipeline);
    files.iter().enumerate().for_each(|(number, file)| plain.write(&name(number), file));
    plain.cook();
    let psnr =
        |(number, picture): (usize, &&Picture)| picture.psnr(&exported(&plain, &name(number)));
    pictures.iter().enumerate().map(psnr).collect()
}

impl Picture {
    /// Over the channels that its role uses. The colour of a clear texel does not count.
    fn psnr(&self, decoded: &RgbaImage) -> f64 {
        let (mut squares, mut count) = (0, 0);
        for (x, y, texel) in self.pixels.enumerate_pixels() {
            let channels = match self.role.as_str() {
                "mask" => 0..1,
                "normal" => 0..2,
                _ if self.is_opaque => 0..3,
                "color" if texel[3] == 0 => 3..4,
                _ => 0..4,
            };
            count += channels.len();
            let misses = channels.map(|channel| texel[channel].abs_diff(decoded[(x, y)][channel]));
            squares += misses.map(|miss| u64::from(miss).pow(2)).sum::<u64>();
        }
        10.0 * (255.0 * 255.0 * count as f64 / squares.max(1) as f64).log10()
    }

    /// A copy whose texels have moved down and across, so that it shares no work with this one.
    fn shifted(&self, by: u32) -> RgbaImage {
        let (width, height) = self.pixels.dimensions();
        RgbaImage::from_fn(width, height, |x, y| self.pixels[((x + by) % width, (y + by) % height)])
    }
}

/// Fills a project with `count` shifted copies of the pictures.
pub fn write_copies(pictures: &[Picture], count: usize, project: &Project) {
    (0..count).into_par_iter().for_each(|number| {
        let picture = &pictures[number % pictures.len()];
        let path = project.source(&format!("{number}_{}", picture.name));
        picture.shifted((number / pictures.len()) as u32).save(path).unwrap();
    });
}

/// An opaque picture of `side` × `side` texels, tiled from shifted copies of the colour maps.
pub fn mosaic(pictures: &[Picture], side: u32) -> Option<RgbaImage> {
    let is_opaque_color = |picture: &&Picture| picture.role == "color" && picture.is_opaque;
    let mut tiles = pictures.iter().filter(is_opaque_color).cycle().zip(0..);
    let mut mosaic = RgbaImage::new(side, side);
    let mut top = 0;
    while top < side {
        let (mut left, mut height) = (0, side);
        while left < side {
            let (picture, number) = tiles.next()?;
            imageops::replace(&mut mosaic, &picture.shifted(number), left.into(), top.into());
            left += picture.pixels.width();
            height = height.min(picture.pixels.height());
        }
        top += height;
    }
    Some(mosaic)
}
