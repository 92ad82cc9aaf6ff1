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
        ("deep.PNG", file(DynamicImage::from(rgb()).into_rgb16(), ImageFormat::Png)),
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
    files().iter().for_each(|(name, bytes)| project.write(name, bytes));
    project.cook();
    for (name, _) in files() {
        let quality = psnr(&waves(24, 20), &mip(&project, name, 0), 4);
        assert!(quality > 38.0, "{name}: {quality}");
        let is_hdr = name.ends_with(".hdr") || name.ends_with(".exr");
        assert_eq!(project.inspect(name)["role"], if is_hdr { "hdr" } else { "color" });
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
        assert!(diagnostics.iter().any(|found| found["source"] == name), "{name}: {report}");
    }
}

#[test]
fn a_huge_size_is_refused_from_the_header() {
    let mut tga = file(waves(4, 4), ImageFormat::Tga);
    tga[12..16].fill(0xFF);
    let project = project(BC, &[]);
    project.write("huge.tga", tga);
    project.run(&["cook"]).exits_with(1).says(&["huge.tga", "65535×65535", "16384"]);
}

#[test]
fn no_damage_to_a_file_crashes_the_cook() {
    let mut sources = files();
    for platform in [BC, ASTC] {
        let exported = cooked(platform, "", &waves(24, 20));
        sources.push(("a.ktx2", exported.export("t.png", "ktx2", &[])));
    }
    sources.push(("a.dds", cooked(BC, "", &waves(24, 20)).export("t.png", "dds", &[])));
    let project = project(&format!("{BC}\nmax_texture_size = 32"), &[]);
    let mut random = fastrand::Rng::with_seed(6);
    for (index, (name, bytes)) in sources.iter().cycle().take(800).enumerate() {
        let mut bytes = bytes.clone();
        for _ in 0..random.usize(1..4) {
            let reach = if random.bool() { bytes.len() } else { bytes.len().min(160) };
            bytes[random.usize(..reach)] = random.choice([0, 1, 7, 128, 255]).unwrap();
        }
        project.write(&format!("{index}/{name}"), bytes);
    }
    let report = project.run(&["cook", "--json", "--quality", "draft"]).exits_with(1).json();
    for diagnostic in report["diagnostics"].as_array().unwrap() {
        assert!(diagnostic["code"].as_str().unwrap().starts_with("texture-"), "{diagnostic}");
    }
}

#[test]
fn grey_float_maps_are_read() {
    use exr::prelude::{Image, SpecificChannels, WritableImage};
    let mut tiff = std::io::Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    encoder.write_image::<tiff::encoder::colortype::Gray32Float>(2, 1, &[0.2, 0.6]).unwrap();
    let mut exr = std::io::Cursor::new(Vec::new());
    let grey = SpecificChannels::build().with_channel::<f32>("Y");
    let image = Image::from_channels((2, 1), grey.with_pixel_fn(|at| ([0.2f32, 0.6][at.0],)));
    image.write().to_buffered(&mut exr).unwrap();

    let project = project(RGBA, &[]);
    project.write("a_height.tif", tiff.into_inner());
    project.write("a_height.exr", exr.into_inner());
    project.cook();
    for name in ["a_height.tif", "a_height.exr"] {
        assert_eq!(*stored(&project, name), [51, 51, 51, 255, 153, 153, 153, 255]);
    }
}

/// A little-endian, uncompressed TIFF of 2×1 pixels. `chunks` are its strips, or its 16×16 tiles.
fn tiff(tags: &[(u16, &[u16])], is_tiled: bool, chunks: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"II*\0\0\0\0\0".to_vec();
    let place = |file: &mut Vec<u8>, bytes: &[u8]| {
        file.extend(bytes);
        (file.len() - bytes.len()) as u16
    };
    let offsets: Vec<u16> = chunks.iter().map(|chunk| place(&mut file, chunk)).collect();
    let lens: Vec<u16> = chunks.iter().map(|chunk| chunk.len() as u16).collect();
    let mut all: Vec<(u16, &[u16])> = vec![(256, &[2]), (257, &[1])];
    if is_tiled {
        all.extend([(322, &[16][..]), (323, &[16]), (324, &offsets), (325, &lens)]);
    } else {
        all.extend([(273, &offsets[..]), (279, &lens)]);
    }
    all.extend(tags);
    all.sort();
    let mut directory = vec![all.len() as u16];
    for (tag, values) in all {
        let value = match *values {
            [one] => [one, 0],
            [one, two] => [one, two],
            _ => [place(&mut file, bytemuck::cast_slice(values)), 0],
        };
        directory.extend([tag, 3, values.len() as u16, 0, value[0], value[1]]);
    }
    directory.extend([0, 0]);
    let start = place(&mut file, bytemuck::cast_slice(&directory));
    file[4..6].copy_from_slice(&start.to_le_bytes());
    file
}

#[test]
fn the_rarer_kinds_of_tiff_and_tga_give_their_pixels() {
    // The tags: bits, photometric interpretation, samples, planar, extra samples, format.
    let rgb = [(258, &[8, 8, 8][..]), (262, &[2]), (277, &[3])];
    let planar = [&rgb[..], &[(284, &[2])]].concat();
    let premultiplied = [(258, &[8; 4][..]), (262, &[2]), (277, &[4]), (338, &[1])];
    let ycbcr = [(258, &[8; 3][..]), (262, &[6]), (277, &[3]), (530, &[1, 1])];
    let grey_alpha = [(258, &[8; 2][..]), (262, &[1]), (277, &[2]), (338, &[2])];
    let inks = [(258, &[8; 4][..]), (262, &[5]), (277, &[4])];
    let signed = [(258, &[16][..]), (262, &[1]), (339, &[2])];
    let tga = |alpha: u8| {
        let header = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1, 0, 32, 0];
        [&header[..], &[3, 2, 1, 0, 6, 5, 4, alpha]].concat()
    };
    let cases = [
        (
            "planar.tif",
            tiff(&planar, false, &[vec![10, 11], vec![20, 21], vec![30, 31]]),
            [[10, 20, 30, 255], [11, 21, 31, 255]],
        ),
        (
            "tiled grey with alpha.tif",
            tiff(&grey_alpha, true, &[[vec![10, 20, 30, 40], vec![0; 508]].concat()]),
            [[10, 10, 10, 20], [30, 30, 30, 40]],
        ),
        (
            "inks.tif",
            tiff(&inks, false, &[vec![255, 0, 55, 0, 0, 0, 0, 255]]),
            [[0, 255, 200, 255], [0, 0, 0, 255]],
        ),
        (
            "fax.tif",
            tiff(&[(258, &[1]), (262, &[0])], false, &[vec![0b1000_0000]]),
            [[0, 0, 0, 255], [255; 4]],
        ),
        (
            "two bits.tif",
            tiff(&[(258, &[2]), (262, &[1])], false, &[vec![0b0110_0000]]),
            [[85, 85, 85, 255], [170, 170, 170, 255]],
        ),
        (
            "premultiplied.tif",
            tiff(&premultiplied, false, &[vec![10, 20, 51, 51, 1, 2, 3, 255]]),
            [[50, 100, 255, 51], [1, 2, 3, 255]],
        ),
        (
            "ycbcr.tif",
            tiff(&ycbcr, false, &[vec![76, 85, 255, 90, 128, 128]]),
            [[254, 0, 0, 255], [90, 90, 90, 255]],
        ),
        (
            "signed.tif",
            tiff(&signed, false, &[vec![0, 0x80, 0xFF, 0x7F]]),
            [[0, 0, 0, 255], [255; 4]],
        ),
        (
            "wide.tif",
            tiff(
                &[(258, &[32; 3]), (262, &[2]), (277, &[3])],
                false,
                &[[10, 20, 30, 40, 50, 255].map(|byte| [byte; 4]).concat()],
            ),
            [[10, 20, 30, 255], [40, 50, 255, 255]],
        ),
        ("padded.tga", tga(0), [[1, 2, 3, 255], [4, 5, 6, 255]]),
        ("uncounted.tga", tga(9), [[1, 2, 3, 0], [4, 5, 6, 9]]),
    ];
    let project = project(RGBA, &[("*", "role = \"data\"")]);
    for (name, file, _) in &cases {
        project.write(name, file);
    }
    project.cook();
    for (name, _, pixels) in cases {
        assert_eq!(*stored(&project, name), *pixels.as_flattened(), "{name}");
    }
}

#[test]
fn a_tiff_that_the_decoder_cannot_read_is_refused_by_name() {
    let palette = [(258, &[4][..]), (262, &[3]), (320, &[0; 48])];
    let planar = [(258, &[8; 3][..]), (262, &[2]), (277, &[3]), (284, &[2])];
    let reversed = [(258, &[1][..]), (262, &[1]), (266, &[2])];
    let cases = [
        (tiff(&palette, false, &[vec![0x19]]), "palette"),
        (tiff(&planar, true, &vec![vec![0; 256]; 3]), "tiles for each channel"),
        (tiff(&reversed, false, &[vec![1]]), "reverse order"),
    ];
    for (file, cause) in cases {
        let project = project(RGBA, &[]);
        project.write("a.tif", file);
        let run = project.run(&["cook"]).exits_with(1);
        run.says(&["texture-unsupported", cause]);
    }
}
