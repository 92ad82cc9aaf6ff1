//! Small sources for the tests to cook, and a measure of pictures.

use std::{
    io::Cursor,
    path::{Path, PathBuf},
};

use bevy::color::Srgba;
use image::{ImageFormat, RgbaImage};

/// The square from −1 to 1 in X and Y, facing +Z.
pub const SQUARE: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n\
    vn 0 0 1\nf 1/1/1 2/2/1 3/3/1 4/4/1\n";

/// A path in the repository.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A rule that gives the model `NAME.obj` the material `NAME.material.toml`.
pub fn material_rule(name: &str) -> String {
    format!(
        "[[rules]]\nmatch = '{name}.obj'\nmodel = {{ materials = {{ '*' = '{name}.material.toml' }} }}\n"
    )
}

pub fn painted(side: u32, texel: impl Fn(f32, f32) -> [f32; 3]) -> RgbaImage {
    RgbaImage::from_fn(side, side, |x, y| {
        let [r, g, b] = texel(x as f32, y as f32).map(|value| (value * 255.0).round() as u8);
        [r, g, b, 255].into()
    })
}

pub fn png(picture: &RgbaImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

/// A Radiance file of values below 1. `texel` gets the middle of each texel.
pub fn hdr([width, height]: [u32; 2], texel: impl Fn(f32, f32) -> [f32; 3]) -> Vec<u8> {
    let header = format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n");
    let middles = (0..width * height).map(|at| [at % width, at / width].map(|at| at as f32 + 0.5));
    let texels = middles.flat_map(|[x, y]| {
        let [r, g, b] = texel(x, y).map(|value| (value * 256.0) as u8);
        [r, g, b, 128]
    });
    header.bytes().chain(texels).collect()
}

/// The level of 255 at which a picture shows this radiance.
pub fn level(radiance: f32) -> u8 {
    (Srgba::gamma_function_inverse(radiance) * 255.0).round() as u8
}

/// The mean difference in levels of 255, over the pixels that either picture covers.
pub fn difference(a: &RgbaImage, b: &RgbaImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    let covered: Vec<_> =
        a.pixels().zip(b.pixels()).filter(|(a, b)| a[3] > 0 || b[3] > 0).collect();
    assert!(covered.len() * 100 > a.pixels().len(), "the pictures are all but empty");
    let channels = covered.iter().flat_map(|(a, b)| (0..3).map(|at| a[at].abs_diff(b[at])));
    channels.map(f64::from).sum::<f64>() / (3 * covered.len()) as f64
}

/// Saves pictures side by side, if `LODESTONE_PICTURES` names a folder.
pub fn keep(name: &str, pictures: &[&RgbaImage]) {
    let Some(folder) = std::env::var_os("LODESTONE_PICTURES") else { return };
    let side = pictures[0].width();
    let row = RgbaImage::from_fn(side * pictures.len() as u32, side, |x, y| {
        let [r, g, b, _] = pictures[(x / side) as usize].get_pixel(x % side, y).0;
        [r, g, b, 255].into()
    });
    row.save(Path::new(&folder).join(name.replace('/', "-") + ".png")).unwrap();
}

#[track_caller]
pub fn assert_says<T: std::fmt::Debug>(result: Result<T, String>, words: &[&str]) {
    let message = result.unwrap_err();
    assert!(words.iter().all(|word| message.contains(word)), "not all of {words:?} in: {message}");
}
