//! Textures on a platform with `layout = "files"`, read back without the importer.

use std::fs;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use image::RgbaImage;
use ktx2::{ColorModel, ColorPrimaries, Reader, SupercompressionScheme, TransferFunction};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::studio::*;

fn files(family: &str) -> String {
    format!("layout = \"files\"\ntextures = \"{family}\"")
}

fn listed(project: &Project, asset: &str) -> Value {
    let manifest = fs::read(project.built("only").join("manifest.json")).unwrap();
    serde_json::from_slice::<Value>(&manifest).unwrap()["assets"][asset].take()
}

fn file_of(project: &Project, asset: &str) -> Vec<u8> {
    let listed = listed(project, asset);
    fs::read(project.built("only").join(listed["file"].as_str().unwrap())).unwrap()
}

/// The top mip, as a loader gets it.
fn top_mip(project: &Project, asset: &str) -> RgbaImage {
    let file = file_of(project, asset);
    let Ok(reader) = Reader::new(&file) else {
        return image::load_from_memory(&file).unwrap().into_rgba8();
    };
    let header = reader.header();
    let (format, bytes) = if header.format.is_none() {
        let texels =
            Transcoder::new(&file).unwrap().transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE);
        (json!("rgba8"), texels.unwrap())
    } else {
        let stored = reader.levels().next().unwrap().data;
        let inflated = header.supercompression_scheme.map(|_| zstd::decode_all(stored).unwrap());
        (project.inspect(asset)["format"].take(), inflated.unwrap_or_else(|| stored.to_vec()))
    };
    decode(format.as_str().unwrap(), &bytes, header.pixel_width, header.pixel_height)
}

/// A project in which a material uses `image` as its base colour or its normal map.
fn used_as(slot: &str, platform: &str, keys: &str, image: &RgbaImage) -> Project {
    let project = project(platform, &[("*.png", keys)]);
    project.write("t.png", png(image));
    let material = match slot {
        "normal" => json!({"normalTexture": {"index": 0}}),
        _ => json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}),
    };
    write_model(&project, "m.gltf", "t.png", json!({}), material);
    project.cook();
    project
}

#[test]
fn a_picture_fills_its_file_in_every_family() {
    // Padding would move each colour to the left and up by up to a tenth of the picture.
    let ramp = |width: u32, height: u32| {
        let along = |at: u32, side: u32| ((at as f32 + 0.5) / side as f32 * 120.0) as u8;
        paint(width, height, |x, y| [60 + along(x, width), 60 + along(y, height), 90, 255])
    };
    for (family, size) in [
        ("bc", (32, 20)),
        ("astc", (32, 20)),
        ("basis", (32, 20)),
        ("rgba", (29, 17)),
        ("png", (29, 17)),
    ] {
        let project = cooked(&files(family), "exact = false", &ramp(29, 17));
        let found = top_mip(&project, "t.png");
        assert_eq!(found.dimensions(), size, "{family}");
        assert!(psnr(&ramp(size.0, size.1), &found, 3) > 38.0, "{family}");
        let source_size = (size.0 != 29).then_some([29, 17]);
        assert_eq!(listed(&project, "t.png")["details"]["source_size"], json!(source_size));
    }
}

#[test]
fn normals_are_xyz_unless_the_format_has_two_channels() {
    let normals = paint(64, 64, |x, y| {
        let [x, y] = [x, y].map(|at| (at as f32 / 9.0).sin() * 0.6);
        let [x, y, z] =
            [x, y, (1.0 - x * x - y * y).sqrt()].map(|part| (part * 127.5 + 128.0) as u8);
        [x, y, z, 255]
    });
    for (family, channels) in [("bc", 2), ("astc", 4), ("basis", 4), ("rgba", 4), ("png", 4)] {
        let project = used_as("normal", &files(family), "exact = false", &normals);
        assert!(psnr(&normals, &top_mip(&project, "t.png#normal"), channels) > 38.0, "{family}");
    }
}

/// The rules are those of `KHR_texture_basisu`.
#[test]
fn basis_files_are_what_gltf_allows() {
    let srgb = (Some(ColorPrimaries::BT709), Some(TransferFunction::SRGB));
    for (slot, keys, space) in [
        ("color", "", srgb),
        ("color", "format = \"rgba16f\", premultiply = true", srgb),
        ("normal", "", (None, Some(TransferFunction::Linear))),
    ] {
        let keys = format!("exact = false, {keys}");
        let project = used_as(slot, &files("basis"), keys.trim_end_matches(", "), &waves(70, 33));
        let reader = Reader::new(file_of(&project, &format!("t.png#{slot}"))).unwrap();
        let header = reader.header();
        assert_eq!((header.pixel_width, header.pixel_height, header.level_count), (72, 36, 7));
        assert_eq!((header.format, reader.color_model()), (None, Some(ColorModel::UASTC)));
        assert_eq!(header.supercompression_scheme, Some(SupercompressionScheme::Zstandard));
        assert_eq!((reader.color_primaries(), reader.transfer_function()), space);
        assert_eq!(reader.is_alpha_premultiplied(), Some(false));
        assert!(reader.key_value_data().all(|(key, _)| key == "KTXwriter"));
    }
}

#[test]
fn basis_transcodes_to_each_target_with_its_alpha() {
    let mut image = waves(64, 64);
    image.enumerate_pixels_mut().for_each(|(x, _, texel)| texel[3] = 60 + 3 * x as u8);
    let project = cooked(&files("basis"), "exact = false", &image);
    let file = file_of(&project, "t.png");
    let transcoder = Transcoder::new(&file).unwrap();
    assert!(transcoder.has_alpha());
    for (target, format) in
        [(TargetFormat::Bc7Rgba, "bc7"), (TargetFormat::Astc4x4Rgba, "astc-4x4")]
    {
        let blocks = transcoder.transcode(0, target, DecodeFlags::NONE).unwrap();
        assert!(psnr(&image, &decode(format, &blocks, 64, 64), 4) > 40.0, "{format}");
    }
}

#[test]
fn exact_pictures_stay_exact_as_basis() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let art = paint(13, 6, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
    // A sprite keeps its size. For a material each texel becomes a block.
    assert_eq!(top_mip(&cooked(&files("basis"), "exact = true", &art), "t.png"), art);
    let project = used_as("color", &files("basis"), "exact = true", &art);
    assert_eq!(listed(&project, "t.png#color")["file"], "t.png@color.ktx2");
    assert_eq!(top_mip(&project, "t.png#color"), paint(52, 24, |x, y| art[(x / 4, y / 4)].0));

    // glTF has only PNG for one that is too large for that.
    let wide = paint(1025, 3, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
    let project = used_as("color", &files("basis"), "exact = true", &wide);
    assert_eq!(listed(&project, "t.png#color")["file"], "t.png@color.png");
    assert_eq!(top_mip(&project, "t.png#color"), wide);
}

#[test]
fn hdr_cubes_arrays_and_atlases_keep_what_they_are() {
    for family in ["basis", "png"] {
        let project = project(&files(family), &[("sky.exr", "environment = true")]);
        project.write("sky.exr", exr(32, 16, |_, _| [4.0, 2.0, 0.5]));
        project.write("s/a.png", png(&waves(8, 8)));
        project.write("s/b.png", png(&waves(8, 8)));
        project.write("array.texture.toml", "layers = ['s/a.png', 's/b.png']");
        project.write("atlas.texture.toml", "[atlas]\nfolder = 's'");
        project.cook();

        let sky = Reader::new(file_of(&project, "sky.exr")).unwrap();
        assert_eq!(sky.header().format, Some(ktx2::Format::R16G16B16A16_SFLOAT));
        assert_eq!(sky.header().face_count, 6);
        assert_eq!(
            listed(&project, "sky.exr")["details"]["irradiance"].as_array().unwrap().len(),
            9
        );
        let array = Reader::new(file_of(&project, "array.texture.toml")).unwrap();
        assert_eq!(array.header().layer_count, 2);

        let sprites = listed(&project, "atlas.texture.toml")["details"]["sprites"].take();
        let atlas = top_mip(&project, "atlas.texture.toml");
        assert_eq!(sprites.as_object().unwrap().len(), 2);
        for sprite in sprites.as_object().unwrap().values() {
            let [x, y] = ["x", "y"].map(|key| sprite[key].as_u64().unwrap() as u32);
            assert_near(atlas[(x + 7, y + 7)].0, waves(8, 8)[(7, 7)].0, 4);
        }
    }
}
