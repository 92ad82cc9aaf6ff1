//! Small sources, and ways to look at a build.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};

use lodestone_importer::Build;
use lodestone_testkit::{DESKTOP, Project, Run, copy_tree};
use serde_json::{Value, json};

pub const RAW: &str =
    "[[rules]]\nmatch = \"data/**\"\nimporter = \"raw\"\nallow = [\"rule-unmatched\"]\n";

pub fn project(pipeline: &str) -> Project {
    Project::new(env!("CARGO_BIN_EXE_importer"), pipeline)
}

/// A desktop project whose `data/` folder is raw.
pub fn raw_project() -> Project {
    project(&format!("{DESKTOP}{RAW}"))
}

/// The same sources and settings in another folder, with no cache and no output.
pub fn clean_copy(of: &Project) -> Project {
    let copy = project(&fs::read_to_string(of.path("pipeline.toml")).unwrap());
    copy_tree(&of.source(""), &copy.source(""));
    copy
}

/// Every file under `folder`, by its relative path.
pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            let name = file.path().strip_prefix(folder).unwrap().to_str().unwrap();
            (name.replace('\\', "/"), fs::read(file.path()).unwrap())
        })
        .collect()
}

pub fn names(project: &Project) -> Vec<String> {
    let rows = project.list().into_iter();
    rows.map(|row| row["name"].as_str().unwrap().into()).collect()
}

/// An asset's blob in the desktop build, if there is one.
pub fn blob(project: &Project, name: &str) -> Option<Vec<u8>> {
    let build = Build::open(project.built("desktop")).ok()?;
    Some(build.bytes(build.find(name).ok()?.id).unwrap().into())
}

/// The codes of a report's diagnostics.
pub fn codes(report: &Value) -> Vec<&str> {
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics.map(|it| it["code"].as_str().unwrap()).collect()
}

/// The names of the files under `folder` that hold `text`.
pub fn grep(folder: &Path, text: &str) -> Vec<String> {
    let files = files_in(folder).into_iter();
    let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    let found = files.filter(|(_, bytes)| holds(bytes));
    found.map(|(name, _)| name).collect()
}

pub fn set_mtime(path: &Path, time: SystemTime) {
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(time).unwrap();
}

/// Lets the file system's clock tick, so that the next cook trusts the stats that it saves.
pub fn let_files_settle() {
    std::thread::sleep(Duration::from_millis(30));
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn picture(seed: u64, side: u32, format: image::ImageFormat) -> Vec<u8> {
    let pixels = noise(seed, (side * side * 3) as usize);
    let mut file = std::io::Cursor::new(Vec::new());
    let image = image::RgbImage::from_raw(side, side, pixels).unwrap();
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn png(seed: u64) -> Vec<u8> {
    picture(seed, 8, image::ImageFormat::Png)
}

/// A PNG that suits any role. Unlike [`png`], which passes for a palette, it is compressed.
pub fn flat_normals() -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let image = image::RgbImage::from_pixel(8, 8, image::Rgb([128, 128, 255]));
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// Three positions and three UVs; the triangle is `width` wide.
pub fn triangle_bin(width: f32) -> Vec<u8> {
    let floats = [0., 0., 0., width, 0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 1f32];
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

/// A glTF of one triangle from `bin`, drawn once with each image as base colour or normal map.
pub fn gltf(bin: &str, images: &[(&str, Slot)]) -> Vec<u8> {
    let numbers = || 0..images.len();
    let materials = images.iter().zip(numbers()).map(|((_, slot), index)| match slot {
        Slot::Color => json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}}),
        Slot::Normal => json!({"normalTexture": {"index": index}}),
    });
    let attributes = json!({"POSITION": 0, "TEXCOORD_0": 1});
    let mut primitives: Vec<_> =
        numbers().map(|index| json!({"attributes": attributes, "material": index})).collect();
    if images.is_empty() {
        primitives.push(json!({"attributes": attributes}));
    }
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"name": "Plate", "primitives": primitives}],
        "materials": materials.collect::<Vec<_>>(),
        "textures": numbers().map(|index| json!({"source": index})).collect::<Vec<_>>(),
        "images": images.iter().map(|(uri, _)| json!({"uri": uri})).collect::<Vec<_>>(),
        "buffers": [{"uri": bin, "byteLength": 60}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 36},
            {"buffer": 0, "byteOffset": 36, "byteLength": 24},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
             "min": [0, 0, 0], "max": [9, 1, 0]},
            {"bufferView": 1, "componentType": 5126, "count": 3, "type": "VEC2"},
        ],
    });
    document.to_string().into()
}

#[derive(Clone, Copy)]
pub enum Slot {
    Color,
    Normal,
}

pub fn data_uri(media_type: &str, bytes: &[u8]) -> String {
    use base64::Engine;
    format!("data:{media_type};base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes))
}

/// A glTF that holds its triangle and its images, one for each seed.
pub fn embedded_gltf(seeds: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let uris: Vec<_> = seeds.into_iter().map(|seed| data_uri("image/png", &png(seed))).collect();
    let images: Vec<_> = uris.iter().map(|uri| (uri.as_str(), Slot::Color)).collect();
    gltf(&data_uri("application/octet-stream", &triangle_bin(1.0)), &images)
}

/// An ASCII FBX of one triangle whose diffuse map is `texture`.
pub fn fbx(texture: &str) -> String {
    format!(
        r#"; FBX 7.4.0 project file
FBXHeaderExtension:  {{
	FBXVersion: 7400
}}
Objects:  {{
	Geometry: 1, "Geometry::Plate", "Mesh" {{
		Vertices: *9 {{
			a: 0,0,0,100,0,0,0,100,0
		}}
		PolygonVertexIndex: *3 {{
			a: 0,1,-3
		}}
		LayerElementUV: 0 {{
			MappingInformationType: "ByPolygonVertex"
			ReferenceInformationType: "Direct"
			UV: *6 {{
				a: 0,0,1,0,0,1
			}}
		}}
	}}
	Model: 2, "Model::Plate", "Mesh" {{
	}}
	Material: 3, "Material::Wood", "" {{
		ShadingModel: "lambert"
	}}
	Texture: 4, "Texture::Wood", "" {{
		FileName: "{texture}"
		RelativeFilename: "{texture}"
	}}
}}
Connections:  {{
	C: "OO",2,0
	C: "OO",1,2
	C: "OO",3,2
	C: "OP",4,3, "DiffuseColor"
}}
"#
    )
}

/// A world of twelve chunks with a floor, lit from above.
pub const SMALL_WORLD: &str = r#"
sky = { color = [0.4, 0.6, 1.0] }
materials.rock = { color = [0.5, 0.45, 0.4] }
[[layers]]
box = { min = [0, 0, 0], max = [128, 1, 70], material = "rock" }
"#;

/// The distinct textures of [`team_project`], on one platform.
pub const TEAM_TEXTURES: u64 = 18;

/// Some of every kind of source: textures that are loose, embedded, copied and asked for by a model,
/// a mesh that two models have, a world and a raw file.
pub fn team_project() -> Project {
    let project = raw_project();
    for seed in 0..8 {
        project.write(&format!("maps/{seed}.png"), png(seed));
    }
    project.write("maps/copy.png", png(0));
    project.write("props/crate.gltf", embedded_gltf(10..18));
    project.write("props/twin.gltf", embedded_gltf(10..18));
    project.write("props/plate.bin", triangle_bin(2.0));
    let maps = [("../maps/1.png", Slot::Color), ("../maps/1.png", Slot::Normal)];
    project.write("props/plate.gltf", gltf("plate.bin", &maps));
    project.write("yard.world.toml", SMALL_WORLD);
    project.write("data/theme.ogg", noise(1, 200_000));
    project
}

/// `cook --json` through a shared cache, with no cloud setting or proxy of this machine.
pub fn shared_cook(project: &Project, url: &str, more_args: &[&str]) -> Command {
    let mut command = project.command(&["cook", "--json", "--remote-cache", url]);
    command.args(more_args);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("AWS_") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// The report of a [`shared_cook`] that must succeed.
#[track_caller]
pub fn cook_through(project: &Project, url: &str, more_args: &[&str]) -> Value {
    let run = run(&mut shared_cook(project, url, more_args));
    run.success().json()
}

pub fn folder_url(folder: &Path) -> String {
    url::Url::from_file_path(folder).unwrap().into()
}

#[track_caller]
pub fn assert_same_build(a: &Project, b: &Project) {
    let [a, b] = [a, b].map(|project| files_in(&project.path("assets-built")));
    assert!(a.len() >= 4 && a == b, "{:?}\n{:?}", a.keys(), b.keys());
}
