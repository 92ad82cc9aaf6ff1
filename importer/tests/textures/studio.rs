//! Makes pictures, cooks them, and reads the result back with other people's decoders.

use std::{io::Cursor, path::Path};

use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use lodestone_testkit::Project;
use serde_json::{Value, json};

pub const BC: &str = "textures = \"bc\"";
pub const ASTC: &str = "textures = \"astc\"";
pub const ASTC_HDR: &str = "textures = \"astc\"\nastc_hdr = true";
pub const RGBA: &str = "textures = \"rgba\"";

/// A `pipeline.toml` with one platform, and a `texture` table for each pattern.
pub fn pipeline(platform: &str, rules: &[(&str, &str)]) -> String {
    let mut pipeline = format!("[platforms.only]\n{platform}\n");
    for (pattern, keys) in rules {
        pipeline += &format!("[[rules]]\nmatch = \"{pattern}\"\ntexture = {{ {keys} }}\n");
    }
    pipeline
}

pub fn project(platform: &str, rules: &[(&str, &str)]) -> Project {
    Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline(platform, rules))
}

/// A project whose `pipeline.toml` ends with `rules`.
pub fn project_with(platform: &str, rules: &str) -> Project {
    Project::new(env!("CARGO_BIN_EXE_importer"), &(pipeline(platform, &[]) + rules))
}

/// A project in which a folder of `tests/cases` is cooked with no rules.
pub fn case(platform: &str, folder: &str) -> Project {
    let project = project(platform, &[]);
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    project.copy(&cases.join(folder), "");
    project.cook();
    project
}

/// Writes a glTF file of one triangle, whose material finds `image` as texture 0.
pub fn write_model(project: &Project, name: &str, image: &str, sampler: Value, material: Value) {
    let corners: [f32; 9] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    project.write("triangle.bin", bytemuck::bytes_of(&corners));
    let gltf = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 36, "byteStride": 12}],
        "buffers": [{"uri": "triangle.bin", "byteLength": 36}],
        "materials": [material],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [sampler],
        "images": [{"uri": image}],
    });
    project.write(name, gltf.to_string());
}

/// A project in which `image` is cooked as `t.png`.
pub fn cooked(platform: &str, keys: &str, image: &RgbaImage) -> Project {
    let project = project(platform, &[("*", keys)]);
    project.write("t.png", png(image));
    project.cook();
    project
}

pub fn paint(width: u32, height: u32, mut texel: impl FnMut(u32, u32) -> [u8; 4]) -> RgbaImage {
    RgbaImage::from_fn(width, height, |x, y| Rgba(texel(x, y)))
}

/// Smooth, opaque and different in every channel and direction.
pub fn waves(width: u32, height: u32) -> RgbaImage {
    paint(width, height, |x, y| {
        let wave = |at: u32| (128.0 + 100.0 * (at as f32 / 24.0).sin()) as u8;
        [wave(x), wave(y + 20), wave((x + y) / 2 + 60), 255]
    })
}

pub fn file(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png(image: &RgbaImage) -> Vec<u8> {
    file(image.clone(), ImageFormat::Png)
}

/// An OpenEXR file.
pub fn exr(width: u32, height: u32, light: impl Fn(u32, u32) -> [f32; 3]) -> Vec<u8> {
    let image = image::Rgb32FImage::from_fn(width, height, |x, y| image::Rgb(light(x, y)));
    file(image, ImageFormat::OpenExr)
}

/// One mip, as `export` decodes it.
pub fn mip(project: &Project, asset: &str, mip: u32) -> RgbaImage {
    let png = project.export(asset, "png", &["--mip", &mip.to_string()]);
    image::load_from_memory(&png).unwrap().into_rgba8()
}

/// A texel with no colour if it is clear.
pub fn seen(texel: [u8; 4]) -> [u8; 4] {
    if texel[3] == 0 { [0; 4] } else { texel }
}

pub fn rectangle(fields: &Value) -> [u32; 4] {
    ["x", "y", "width", "height"].map(|key| fields[key].as_u64().unwrap() as u32)
}

/// The untrimmed frames of a sprite, or of the texture itself, from what `inspect` and `export` give.
pub fn frames(project: &Project, asset: &str, sprite: Option<&str>) -> Vec<RgbaImage> {
    let (facts, sheet) = (project.inspect(asset), mip(project, asset, 0));
    let whole = json!({"x": 0, "y": 0, "width": sheet.width(), "height": sheet.height()});
    let sprite =
        sprite.map_or(facts.get("sprite").unwrap_or(&whole), |name| &facts["sprites"][name]);
    let frame = |frame: &Value| {
        let [x, y, width, height] = rectangle(frame);
        let [left, top, ..] = frame.get("trim").map_or([0; 4], rectangle);
        let side =
            |key, trimmed| frame.get(key).map_or(trimmed, |side| side.as_u64().unwrap() as u32);
        paint(side("source_width", width), side("source_height", height), |across, down| {
            let is_kept =
                (left..left + width).contains(&across) && (top..top + height).contains(&down);
            if is_kept { seen(sheet[(x + across - left, y + down - top)].0) } else { [0; 4] }
        })
    };
    sprite["frames"]
        .as_array()
        .map_or(vec![frame(sprite)], |frames| frames.iter().map(frame).collect())
}

/// Every mip's cooked bytes.
pub fn levels(project: &Project, asset: &str) -> Vec<Vec<u8>> {
    let reader = ktx2::Reader::new(project.export(asset, "ktx2", &[])).unwrap();
    reader.levels().map(|level| level.data.to_vec()).collect()
}

/// The texels of a mip in `rgba16f`.
pub fn floats(level: &[u8]) -> Vec<[f32; 4]> {
    let halves: Vec<[half::f16; 4]> = bytemuck::pod_collect_to_vec(level);
    halves.iter().map(|texel| texel.map(f32::from)).collect()
}

/// Blocks of a format that is named as `inspect` names it, decoded without the importer.
pub fn decode(format: &str, blocks: &[u8], width: u32, height: u32) -> RgbaImage {
    let (w, h) = (width as usize, height as usize);
    let mut texels = vec![0xFF00_0000; w * h];
    match format {
        "rgba8" => return RgbaImage::from_raw(width, height, blocks.to_vec()).unwrap(),
        "bc1" => texture2ddecoder::decode_bc1a(blocks, w, h, &mut texels),
        "bc4" => texture2ddecoder::decode_bc4(blocks, w, h, &mut texels),
        "bc5" => texture2ddecoder::decode_bc5(blocks, w, h, &mut texels),
        "bc7" => texture2ddecoder::decode_bc7(blocks, w, h, &mut texels),
        astc => {
            let [x, y] = [5, 7].map(|at| usize::from(astc.as_bytes()[at] - b'0'));
            texture2ddecoder::decode_astc(blocks, w, h, x, y, &mut texels)
        }
    }
    .unwrap();
    paint(width, height, |x, y| {
        let [b, g, r, a] = texels[(y * width + x) as usize].to_le_bytes();
        [r, g, b, a]
    })
}

/// The top mip at its stored size, decoded without the importer.
pub fn stored(project: &Project, asset: &str) -> RgbaImage {
    let facts = project.inspect(asset);
    let [width, height] =
        ["stored_width", "stored_height"].map(|key| facts[key].as_u64().unwrap() as u32);
    decode(facts["format"].as_str().unwrap(), &levels(project, asset)[0], width, height)
}

/// Over the first `channels` of the area that `expected` covers.
pub fn psnr(expected: &RgbaImage, found: &RgbaImage, channels: usize) -> f64 {
    let mut sum = 0.0;
    for (x, y, texel) in expected.enumerate_pixels() {
        for c in 0..channels {
            sum += f64::from(texel[c].abs_diff(found.get_pixel(x, y)[c])).powi(2);
        }
    }
    10.0 * (255.0 * 255.0 * (expected.pixels().len() * channels) as f64 / sum).log10()
}

#[track_caller]
pub fn assert_near(found: [u8; 4], expected: [u8; 4], tolerance: u8) {
    let is_near = found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= tolerance);
    assert!(is_near, "{found:?} is not {expected:?}");
}
