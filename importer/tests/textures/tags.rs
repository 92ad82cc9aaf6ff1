//! Orientations, colour spaces, swizzles and premultiplied alpha.

use image::{ImageEncoder, codecs::png::PngEncoder};
use serde_json::json;

use crate::studio::*;

/// A PNG of one pixel with the chunks that `tag` sets.
fn tagged_png(color: [u8; 3], tag: impl FnOnce(&mut png::Info<'_>)) -> Vec<u8> {
    let mut info = png::Info::with_size(1, 1);
    info.color_type = png::ColorType::Rgb;
    tag(&mut info);
    let mut file = Vec::new();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_image_data(&color).unwrap();
    writer.finish().unwrap();
    file
}

#[test]
fn a_colours_tags_are_followed() {
    let project = case(RGBA, "image-tags-ignored");
    let stored_jpeg = image::open(project.source("phone.jpg")).unwrap();
    assert_eq!(stored(&project, "phone.jpg"), stored_jpeg.rotate90().into_rgba8());
    assert_eq!(project.inspect("phone.jpg")["source_height"], 16);
    assert_near(stored(&project, "linear.png")[(0, 0)].0, [128, 128, 128, 255], 0);
    assert_near(stored(&project, "p3.png")[(0, 0)].0, [255, 0, 0, 255], 4);
}

#[test]
fn an_icc_profile_is_converted_and_srgb_in_any_spelling_is_left_alone() {
    let icc = |profile: moxcms::ColorProfile, color| {
        tagged_png(color, |info| info.icc_profile = Some(profile.encode().unwrap().into()))
    };
    let mut grey = Vec::new();
    let mut encoder = PngEncoder::new(&mut grey);
    let linear = moxcms::ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    encoder.set_icc_profile(linear).unwrap();
    let level = (55u16 * 257).to_ne_bytes();
    encoder.write_image(&level, 1, 1, image::ExtendedColorType::L16).unwrap();
    let gamma = Some(png::ScaledFloat::from_scaled(45_455));
    let cases = [
        // Adobe RGB (1998) holds sRGB's red as 219, 0, 0.
        ("adobe.png", icc(moxcms::ColorProfile::new_adobe_rgb(), [219, 0, 0]), [255, 0, 0, 255], 1),
        ("grey.png", grey, [128, 128, 128, 255], 0),
        ("srgb.png", icc(moxcms::ColorProfile::new_srgb(), [9, 255, 3]), [9, 255, 3, 255], 0),
        ("gamma.png", tagged_png([9, 20, 3], |info| info.source_gamma = gamma), [9, 20, 3, 255], 0),
    ];
    let project = project(RGBA, &[]);
    for (name, file, ..) in &cases {
        project.write(name, file);
    }
    assert_eq!(project.cook()["diagnostics"], json!([]));
    for (name, _, expected, tolerance) in cases {
        assert_near(stored(&project, name)[(0, 0)].0, expected, tolerance);
    }
}

#[test]
fn what_cannot_be_kept_is_a_warning() {
    let mut animated = Vec::new();
    let mut encoder = png::Encoder::new(&mut animated, 1, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for frame in [[0], [255]] {
        writer.write_image_data(&frame).unwrap();
    }
    writer.finish().unwrap();
    let garbled = tagged_png([1; 3], |info| info.icc_profile = Some(vec![7; 200].into()));
    let cases = [
        ("a.png", animated, "", "texture-frames-dropped"),
        ("a.png", garbled, "", "texture-profile-ignored"),
        ("sun.exr", exr(4, 4, |_, _| [1e5; 3]), "", "texture-clipped"),
        ("a_height.exr", exr(4, 4, |_, _| [30.0; 3]), "", "texture-clipped"),
        ("a.png", png(&paint(4, 4, |_, _| [99; 4])), "format = \"bc5\"", "texture-alpha-reduced"),
    ];
    for (name, file, keys, code) in cases {
        let project = project(BC, &[("*", keys)]);
        project.write(name, file);
        assert_eq!(project.cook()["diagnostics"][0]["code"], code);
    }
}

#[test]
fn a_ktx2_files_orientation_and_swizzle_are_followed() {
    for platform in [BC, RGBA] {
        let project = case(platform, "ktx2-metadata");
        assert_near(mip(&project, "up.ktx2", 0)[(0, 0)].0, [255, 0, 0, 255], 1);
        assert_near(mip(&project, "la.ktx2", 0)[(0, 0)].0, [200, 200, 200, 100], 1);
    }
}

#[test]
fn blocks_that_are_upside_down_are_not_kept() {
    let picture = waves(32, 32);
    let mut file = cooked(BC, "", &picture).export("t.png", "ktx2", &[]);
    let (writer, orientation) = (b"KTXwriter\0Lodestone\0", b"KTXorientation\0ru\0\0\0");
    let place = file.windows(writer.len()).position(|bytes| bytes == writer).unwrap();
    file[place..][..writer.len()].copy_from_slice(orientation);
    let project = project(BC, &[]);
    project.write("t.ktx2", file);
    project.cook();
    let flipped = image::imageops::flip_vertical(&picture);
    assert!(psnr(&flipped, &mip(&project, "t.ktx2", 0), 3) > 38.0);
}

#[test]
fn an_openexr_file_is_divided_by_its_alpha_and_keeps_it() {
    for platform in [BC, RGBA] {
        let project = case(platform, "exr-alpha");
        assert_eq!(project.inspect("alpha.exr")["format"], "rgba16f");
        assert_eq!(floats(&levels(&project, "alpha.exr")[0])[0], [0.5; 4]);
    }
}
