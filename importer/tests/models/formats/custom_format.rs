//! Model formats that a game adds.

use lodestone_formats::{Trs, material::Slot};
use lodestone_importer::{
    Build, Context, CookOptions, Export, Importer, Pipeline, Registry, Report, Result,
    model::{MaterialBuilder, MeshBuilder, ModelBuilder, import_gltf},
};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape, png},
    project,
};

type Import = fn(&mut Context<'_>) -> Result<()>;

/// Cooks `*.stl` with a function.
struct Format(Import);

impl Importer for Format {
    fn name(&self) -> &'static str {
        "stl"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".stl"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        self.0(cx)
    }
}

/// Reads an ASCII STL, with a mesh for each solid.
fn import_stl(cx: &mut Context<'_>) -> Result<()> {
    let mut model = ModelBuilder::new();
    let steel = model.add_material(MaterialBuilder::new("steel").metallic(1.0));
    let mut positions = Vec::new();
    for line in cx.text()?.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["vertex", x, y, z] => positions.push([x, y, z].map(|word| word.parse().unwrap())),
            ["endsolid", name] => {
                let mesh = MeshBuilder::new(name, std::mem::take(&mut positions));
                model.add_mesh(mesh.material(steel));
            }
            _ => {}
        }
    }
    model.import(cx)
}

fn stl(name: &str, shape: &Shape) -> String {
    let facets = shape.indices.as_chunks::<3>().0.iter().map(|triangle| {
        let corners = triangle.map(|index| shape.positions[index as usize]);
        let corners = corners.map(|[x, y, z]| format!("vertex {x} {y} {z}\n"));
        let corners = corners.concat();
        format!("facet normal 0 0 0\nouter loop\n{corners}endloop\nendfacet\n")
    });
    let facets: String = facets.collect();
    format!("solid {name}\n{facets}endsolid {name}\n")
}

fn cook(project: &Project, import: Import) -> Report {
    let mut registry = Registry::builtin();
    registry.importer(Format(import));
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    pipeline.cook(&CookOptions::default())
}

/// What the built-in inspector says of an asset, without the cook that the command would start.
fn describe(project: &Project, name: &str) -> Value {
    let build = Build::open(project.built("desktop")).unwrap();
    let entry = build.find(name).unwrap();
    Registry::builtin().describe(&build, &entry).unwrap()
}

fn export(project: &Project, name: &str) -> gltf::Gltf {
    let build = Build::open(project.built("desktop")).unwrap();
    let (entry, glb) = (build.find(name).unwrap(), Export::to("glb"));
    let file = Registry::builtin().export(&build, &entry, &glb).unwrap();
    gltf::Gltf::from_slice(&file).unwrap()
}

#[test]
fn an_stl_gets_rules_levels_materials_and_collision() {
    let rule = "[[rules]]\nmatch = \"*.stl\"\nmesh = { lods = [0.5] }\n\
        model = { scale = 2, materials = { steel = { roughness = 0.25 } } }\n";
    let project = project(&format!("{PIPELINE}{rule}"));
    let solids = [stl("Ball", &Shape::sphere(16)), stl("Ball-colonly", &Shape::quad())];
    project.write("a.stl", solids.concat());
    let report = cook(&project, import_stl);
    assert!(report.diagnostics.is_empty(), "{report:#?}");

    let model = describe(&project, "a.stl");
    assert_eq!(model["triangles"], 32 * 16 * 2);
    let corner: [f32; 3] = serde_json::from_value(model["bounds"]["max"].clone()).unwrap();
    assert_near(corner, [2.0; 3], 0.01);
    let coarse = &describe(&project, "a.stl#mesh/Ball")["lods"][1]["triangles"];
    assert!((400..=590).contains(&coarse.as_u64().unwrap()), "{coarse}");
    let steel = describe(&project, "a.stl#material/steel");
    assert!(steel["metallic"] == 1.0 && steel["roughness"] == 0.25);
    assert_eq!(describe(&project, "a.stl#collision")["triangles"], 2);
    assert_eq!(export(&project, "a.stl").meshes().count(), 1);
}

#[test]
fn a_built_mesh_keeps_its_attributes_its_place_and_its_texture() {
    let project = project(PIPELINE);
    project.write("props/a.stl", "solid");
    project.write("props/wood.png", png([200, 100, 50, 255]));
    let report = cook(&project, |cx| {
        let (quad, mut model) = (Shape::quad(), ModelBuilder::new());
        let wood = MaterialBuilder::new("wood").color([1.0, 1.0, 1.0, 0.5]);
        let wood = model.add_material(wood.texture(Slot::BaseColor, "wood.png"));
        let mesh = MeshBuilder::new("plank", quad.positions)
            .indices(quad.indices)
            .normals(quad.normals)
            .uvs(quad.uvs)
            .colors(vec![[1.0, 0.0, 0.0, 1.0]; 4])
            .transform(Trs { translation: [5.0, 0.0, 0.0], ..Trs::IDENTITY });
        model.add_mesh(mesh.material(wood));
        model.add_mesh(MeshBuilder::new("marker", Vec::new()));
        model.import(cx)
    });
    assert!(report.diagnostics.is_empty(), "{report:#?}");

    let model = describe(&project, "props/a.stl");
    assert_eq!(model["bounds"]["max"], json!([6.0, 1.0, 0.0]));
    assert!(model["nodes"] == 2 && model["triangles"] == 2);
    let mesh = describe(&project, "props/a.stl#mesh/plank");
    assert!(mesh["uv_sets"] == 1 && mesh["colors"] == true);
    let wood = describe(&project, "props/a.stl#material/wood");
    assert_eq!(wood["alpha"], "blend");
    let texture = wood["textures"]["color"].as_str().unwrap();
    assert!(texture.starts_with("props/wood.png"), "{texture}");
}

#[test]
fn a_gltf_that_an_importer_makes_cooks_to_the_same_bytes_as_a_file() {
    let project = project(PIPELINE);
    project.write("a.glb", Gltf::of(&Shape::sphere(8)).glb());
    project.write("b.stl", "solid");
    let report = cook(&project, |cx| import_gltf(cx, Gltf::of(&Shape::sphere(8)).glb()));
    assert!(report.diagnostics.is_empty(), "{report:#?}");
    let build = Build::open(project.built("desktop")).unwrap();
    let hash = |name: &str| build.find(name).unwrap().hash;
    assert_eq!(hash("a.glb#mesh/shape"), hash("b.stl#mesh/shape"));
    assert_eq!(describe(&project, "a.glb"), describe(&project, "b.stl"));
}

#[test]
fn a_mesh_that_does_not_add_up_is_refused_by_name() {
    let project = project(PIPELINE);
    for (fault, words) in [
        ("normals", "2 normals for 3 positions"),
        ("corners", "2 corners"),
        ("index", "index 3 is out of range"),
        ("material", "another model"),
    ] {
        project.write("a.stl", fault);
        let report = cook(&project, |cx| {
            let mesh = MeshBuilder::new("part", vec![[0.0; 3]; 3]);
            let mut model = ModelBuilder::new();
            model.add_mesh(match &*cx.text()? {
                "normals" => mesh.normals(vec![[0.0; 3]; 2]),
                "corners" => mesh.indices(vec![0, 1]),
                "index" => mesh.indices(vec![0, 1, 3]),
                _ => mesh.material(ModelBuilder::new().add_material(MaterialBuilder::new("m"))),
            });
            model.import(cx)
        });
        let message = report.diagnostics[0].message();
        assert!(!report.is_success());
        assert!(message.contains("mesh \"part\"") && message.contains(words), "{message}");
    }
}
