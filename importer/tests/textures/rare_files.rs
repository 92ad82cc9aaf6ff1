//! Sound files of rarer kinds cook, or are refused without being called damaged.

use exr::prelude::{
    AnyChannel, AnyChannels, FlatSamples, Image, IntegerBounds, WritableImage,
    attribute::Chromaticities,
};
use image::{DynamicImage, ImageFormat};
use serde_json::json;

use crate::studio::*;

type Exr = Image<exr::prelude::Layer<AnyChannels<FlatSamples>>>;

/// An OpenEXR file of one pixel.
fn exr_with(channels: &[(&str, f32)], change: impl FnOnce(&mut Exr)) -> Vec<u8> {
    let channel =
        |&(name, value): &(&str, f32)| AnyChannel::new(name, FlatSamples::F32(vec![value]));
    let channels = AnyChannels::sort(channels.iter().map(channel).collect());
    let mut image = Image::from_channels((1, 1), channels);
    change(&mut image);
    let mut file = std::io::Cursor::new(Vec::new());
    image.write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

#[test]
fn openexr_passes_grey_with_alpha_and_radiance_from_any_program_cook() {
    let exr = case(RGBA, "exr-called-damaged");
    assert_eq!(exr.list().len(), 2);
    let [r, g, b, _] = floats(&levels(&exr, "ya.exr")[0])[0];
    assert!(r > 0.0 && r == g && g == b);
    // A mantissa of 128 with an exponent of 129 is 1.
    let radiance = case(RGBA, "radiance-rgbe");
    assert_eq!(floats(&levels(&radiance, "rgbe.hdr")[0]), [[1.0; 4]]);
}

#[test]
fn an_openexr_file_gives_its_main_pass_in_its_display_window_and_in_srgb_primaries() {
    let passes = [
        ("View.AO.R", 9.0),
        ("View.AO.G", 9.0),
        ("View.AO.B", 9.0),
        ("View.Combined.R", 1.0),
        ("View.Combined.G", 2.0),
        ("View.Combined.B", 3.0),
        ("Z", 9.0),
    ];
    let rec2020 = Chromaticities {
        red: (0.708, 0.292).into(),
        green: (0.170, 0.797).into(),
        blue: (0.131, 0.046).into(),
        white: (0.3127, 0.3290).into(),
    };
    // ITU-R BT.2087 gives these for Rec. 709's red.
    let red = [("R", 0.6274), ("G", 0.0691), ("B", 0.0164)];
    let project = project(RGBA, &[]);
    project.write("passes.exr", exr_with(&passes, |_| {}));
    project
        .write("wide.exr", exr_with(&red, |image| image.attributes.chromaticities = Some(rec2020)));
    project.write(
        "cropped.exr",
        exr_with(&[("Y", 4.0)], |image| {
            image.attributes.display_window = IntegerBounds::new((-1, 0), (2, 1));
        }),
    );
    project.cook();
    let texels = |name: &str| floats(&levels(&project, name)[0]);
    assert_eq!(texels("passes.exr"), [[1.0, 2.0, 3.0, 1.0]]);
    assert_eq!(texels("cropped.exr"), [[0.0, 0.0, 0.0, 1.0], [4.0, 4.0, 4.0, 1.0]]);
    let wide = glam::Vec4::from(texels("wide.exr")[0]);
    assert!(wide.abs_diff_eq(glam::vec4(1.0, 0.0, 0.0, 1.0), 0.005), "{wide}");
}

#[test]
fn a_second_page_of_a_tiff_is_a_warning_and_a_thumbnail_is_not() {
    use tiff::{encoder::colortype::Gray8, tags::Tag};
    // TIFF 6.0 marks a reduced copy with bit 0 of this tag, and a page with bit 1.
    for (subfile_type, warns) in [(0u32, true), (2, true), (1, false)] {
        let mut file = std::io::Cursor::new(Vec::new());
        let mut encoder = tiff::encoder::TiffEncoder::new(&mut file).unwrap();
        encoder.write_image::<Gray8>(2, 1, &[10, 20]).unwrap();
        let mut second = encoder.new_image::<Gray8>(1, 1).unwrap();
        let tags = second.encoder();
        tags.write_tag(Tag::NewSubfileType, subfile_type).unwrap();
        second.write_data(&[99]).unwrap();
        let project = project(RGBA, &[]);
        project.write("a.tif", file.into_inner());
        let code = &project.cook()["diagnostics"][0]["code"];
        assert_eq!(*code, json!(warns.then_some("texture-frames-dropped")));
        assert_eq!(stored(&project, "a.tif")[(1, 0)].0, [20, 20, 20, 255]);
    }
}

/// The resource which says that a file was saved with no merged picture.
const UNMERGED: &[u8] = b"8BIM\x04\x21\0\0\0\0\0\x05\0\0\0\x01\0\0";

/// A Photoshop file of 2×1 pixels. `merged` starts with the number of its compression.
fn psd(
    channels: u8,
    bits: u8,
    mode: u8,
    resources: &[u8],
    layers: Option<i16>,
    merged: &[u8],
) -> Vec<u8> {
    let block = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let layers = layers.map_or(Vec::new(), |count| block(&count.to_be_bytes()));
    let shape = [0, channels, 0, 0, 0, 1, 0, 0, 0, 2, 0, bits, 0, mode];
    let head = b"8BPS\0\x01\0\0\0\0\0\0";
    [&head[..], &shape, &block(&[]), &block(resources), &block(&layers), merged].concat()
}

#[test]
fn a_photoshop_file_gives_its_merged_picture() {
    // Red at an alpha of 0.2 lies over white as 255, 204, 204.
    let planes = [0, 0, 255, 1, 204, 2, 204, 3, 51, 255];
    let runs = [0, 1, 0, 2, 0, 3, 0, 2, 255, 10, 1, 20, 21, 255, 30];
    let cases = [
        ("layers.psd", psd(4, 8, 3, &[], Some(-1), &planes), [[255, 0, 0, 51], [1, 2, 3, 255]]),
        (
            "unmatted.psd",
            psd(4, 8, 3, &[], Some(-1), &[0, 0, 255, 1, 0, 2, 0, 3, 51, 255]),
            [[255, 0, 0, 51], [1, 2, 3, 255]],
        ),
        (
            "selection.psd",
            psd(4, 8, 3, &[], Some(1), &planes),
            [[255, 204, 204, 255], [1, 2, 3, 255]],
        ),
        ("flat.psd", psd(4, 8, 3, &[], None, &planes), [[255, 204, 204, 51], [1, 2, 3, 255]]),
        ("runs.psd", psd(3, 8, 3, &[], None, &runs), [[10, 20, 30, 255], [10, 21, 30, 255]]),
        ("deep.psd", psd(1, 16, 1, &[], None, &[0, 0, 7, 7, 255, 255]), [[7, 7, 7, 255], [255; 4]]),
    ];
    let project = project(RGBA, &[]);
    for (name, file, _) in &cases {
        project.write(name, file);
    }
    project.cook();
    for (name, _, pixels) in cases {
        assert_eq!(*stored(&project, name), *pixels.as_flattened(), "{name}");
    }
}

#[test]
fn a_photoshop_file_with_no_merged_picture_fails_a_cook_only_if_it_is_used() {
    let project = project(RGBA, &[]);
    project.write("concept.psd", psd(1, 8, 1, UNMERGED, None, &[0; 4]));
    project.run(&["cook"]).success().says(&["concept.psd", "Maximize Compatibility"]);
    project.write("wall.material.toml", "textures.color = 'concept.psd'");
    project.run(&["cook"]).exits_with(1).says(&["concept.psd", "Maximize Compatibility"]);
}

#[test]
fn a_large_photoshop_document_has_wider_lengths() {
    let shape = [0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 8, 0, 1];
    let runs = [0, 1, 0, 0, 0, 3, 1, 10, 20];
    let project = project(RGBA, &[]);
    project.write("wide.psb", [&b"8BPS\0\x02\0\0\0\0\0\0"[..], &shape, &[0; 16], &runs].concat());
    project.cook();
    assert_eq!(*stored(&project, "wide.psb"), [10, 10, 10, 255, 20, 20, 20, 255]);
}

#[test]
fn a_sound_file_that_cannot_be_read_is_not_called_damaged() {
    let rgb = || DynamicImage::from(waves(8, 8)).into_rgb8();
    let jpeg = |marker: u8, bits: u8| {
        let mut jpeg = file(rgb(), ImageFormat::Jpeg);
        let frame = jpeg.windows(2).position(|bytes| bytes == [0xFF, 0xC0]).unwrap();
        (jpeg[frame + 1], jpeg[frame + 4]) = (marker, bits);
        jpeg
    };
    let mut thirds = jpeg(0xC0, 8);
    let frame = thirds.windows(2).position(|bytes| bytes == [0xFF, 0xC0]);
    thirds[frame.unwrap() + 11] = 0x31;
    let mut xcode = png(&waves(8, 8));
    xcode.splice(8..8, *b"\0\0\0\x04CgBI\x50\0\x20\x06\x2C\xB8\x77\x66");
    let cases = [
        ("arithmetic.jpg", jpeg(0xC9, 8), "arithmetic"),
        ("lossless.jpg", jpeg(0xC3, 8), "lossless"),
        ("deep.jpg", jpeg(0xC1, 12), "12-bit"),
        ("thirds.jpg", thirds, "third"),
        ("xcode.png", xcode, "Xcode"),
        ("drawing.png", b"<svg xmlns='http://www.w3.org/2000/svg'/>".to_vec(), "<svg"),
        ("first.ktx2", b"\xABKTX 11\xBB\r\n\x1A\n and so on".to_vec(), "KTX 11"),
        ("print.png", psd(4, 8, 4, &[], None, &[0; 10]), "RGB"),
        ("unmerged.png", psd(1, 8, 1, UNMERGED, None, &[0; 4]), "Maximize Compatibility"),
    ];
    for (name, file, cause) in cases {
        let project = project(RGBA, &[]);
        project.write(name, file);
        let report = project.run(&["cook", "--json"]).exits_with(1).json();
        let error = &report["diagnostics"][0];
        assert_eq!(error["code"], "texture-unsupported", "{name}");
        let text = error.to_string();
        assert!(text.contains(cause) && !text.contains("damaged"), "{text}");
    }
}
