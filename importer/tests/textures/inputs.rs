//! Kinds of image file, sound and damaged.

use image::{DynamicImage, ImageFormat};

use crate::studio::*;

fn files() -> Vec<(&'static str, Vec<u8>)> {
    let rgb = || DynamicImage::from(waves(24, 20)).into_rgb8();
    let light = |x: u32, y: u32| {
        let texel = waves(24, 20).get_pixel(x, y).0;
        [0, 1, 2].map(|c| ((f32::from(texel[c]) / 255.0 + 0.055) / 1.055).powf(2.4))
    };
    let floats = image::Rgb32FImage::from_fn(24, 20, |x, y| image::Rgb(light(x, y)));
    vec![
        ("a.png", file(rgb(), ImageFormat::Png)),
        (
            "deep.PNG",
            file(DynamicImage::from(rgb()).into_rgb16(), ImageFormat::Png),
        ),
        ("a.jpg", file(rgb(), ImageFormat::Jpeg)),
        ("really a jpeg.png", file(rgb(), ImageFormat::Jpeg)),
        ("a.tga", file(rgb(), ImageFormat::Tga)),
        ("a.bmp", file(rgb(), ImageFormat::Bmp)),
        ("a.tif", file(rgb(), ImageFormat::Tiff)),
        ("a.webp", file(rgb(), ImageFormat::WebP)),
        ("a.hdr", file(floats.clone(), ImageFormat::Hdr)),
        ("a.exr", file(floats, ImageFormat::OpenExr)),
    ]
}

#[test]
fn every_kind_of_file_gives_the_same_picture() {
    let project = project(RGBA, &[]);
    files()
        .iter()
        .for_each(|(name, bytes)| project.write(name, bytes));
    project.cook();
    for (name, _) in files() {
        let quality = psnr(&waves(24, 20), &mip(&project, name, 0), 4);
        assert!(quality > 38.0, "{name}: {quality}");
        let is_hdr = name.ends_with(".hdr") || name.ends_with(".exr");
        assert_eq!(
            project.inspect(name)["role"],
            if is_hdr { "hdr" } else { "color" }
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused_by_name() {
    let project = project(RGBA, &[]);
    for (name, bytes) in files() {
        project.write(name, &bytes[..bytes.len() * 9 / 10 - 8]);
    }
    let run = project.run(&["cook", "--json"]).exits_with(1);
    let report = run.json();
    for (name, _) in files() {
        let diagnostics = report["diagnostics"].as_array().unwrap();
        assert!(
            diagnostics.iter().any(|found| found["source"] == name),
            "{name}: {report}"
        );
    }
}

#[test]
fn a_huge_size_is_refused_from_the_header() {
    let mut tga = file(waves(4, 4), ImageFormat::Tga);
    tga[12..16].fill(0xFF);
    let project = project(BC, &[]);
    project.write("huge.tga", tga);
    project
        .run(&["cook"])
        .exits_with(1)
        .says(&["huge.tga", "65535×65535", "16384"]);
}

#[test]
fn no_damage_to_a_file_crashes_the_cook() {
    let mut sources = files();
    for platform in [BC, ASTC] {
        let exported = cooked(platform, "", &waves(24, 20));
        sources.push(("a.ktx2", exported.export("t.png", "ktx2", &[])));
    }
    sources.push((
        "a.dds",
        cooked(BC, "", &waves(24, 20)).export("t.png", "dds", &[]),
    ));
    let project = project(&format!("{BC}\nmax_texture_size = 32"), &[]);
    let mut random = fastrand::Rng::with_seed(6);
    for (index, (name, bytes)) in sources.iter().cycle().take(800).enumerate() {
        let mut bytes = bytes.clone();
        for _ in 0..random.usize(1..4) {
            let reach = if random.bool() {
                bytes.len()
            } else {
                bytes.len().min(160)
            };
            bytes[random.usize(..reach)] = random.choice([0, 1, 7, 128, 255]).unwrap();
        }
        project.write(&format!("{index}/{name}"), bytes);
    }
    let report = project
        .run(&["cook", "--json", "--quality", "draft"])
        .exits_with(1)
        .json();
    for diagnostic in report["diagnostics"].as_array().unwrap() {
        assert!(
            diagnostic["code"].as_str().unwrap().starts_with("texture-"),
            "{diagnostic}"
        );
    }
}

#[test]
fn grey_float_maps_are_read() {
    use exr::prelude::{Image, SpecificChannels, WritableImage};
    let mut tiff = std::io::Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    encoder
        .write_image::<tiff::encoder::colortype::Gray32Float>(2, 1, &[0.2, 0.6])
        .unwrap();
    let mut exr = std::io::Cursor::new(Vec::new());
    let grey = SpecificChannels::build().with_channel::<f32>("Y");
    let image = Image::from_channels((2, 1), grey.with_pixel_fn(|at| ([0.2f32, 0.6][at.0],)));
    image.write().to_buffered(&mut exr).unwrap();

    let project = project(RGBA, &[]);
    project.write("a_height.tif", tiff.into_inner());
    project.write("a_height.exr", exr.into_inner());
    project.cook();
    for name in ["a_height.tif", "a_height.exr"] {
        assert_eq!(
            *stored(&project, name),
            [51, 51, 51, 255, 153, 153, 153, 255]
        );
    }
}
