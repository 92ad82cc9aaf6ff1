//! What goes into a navmesh, what an edit recooks, and what comes out for other engines.

use std::{collections::HashMap, fs};

use lodestone_runtime::glam::{Vec3, vec3};
use lodestone_tests::DESKTOP;

use super::yard::{AGENT, NAVMESH, SCENE, Yard, area, assert_near, is_walkable, open};

/// Ground of 6 by 6 tiles, with a post in each and a crate in the middle of one.
fn field(crate_x: f32) -> Yard {
    let mut yard = Yard::new(AGENT);
    yard.floor(36.0).add("cube", [crate_x, 0.0, 6.0], [crate_x + 0.7, 1.0, 6.7]);
    for tile in 0..36 {
        let [x, z] = [tile % 6, tile / 6].map(|count| (count - 3) as f32 * 12.8 + 9.0);
        yard.add("cube", [x, 0.0, z], [x + 0.3, 2.0, z + 0.3]);
    }
    yard
}

#[test]
fn moving_a_crate_recooks_one_tile_and_equals_a_clean_cook() {
    let studio = field(4.0).write();
    studio.cook();
    studio.write(SCENE, field(5.0).text);
    assert_eq!(studio.cook()["cooked"], 2, "the scene's import, and one job");

    let clean = field(5.0).write();
    clean.run(&["cook", "--jobs", "1"]).success();
    assert_eq!(studio.list(), clean.list());
}

#[test]
fn only_what_is_static_and_solid_counts() {
    let mut yard = Yard::new(AGENT);
    yard.floor(10.0);
    yard.add("cube", [-6.0, 0.0, 0.0], [-5.0, 1.0, 1.0]).key("static = false");
    yard.add("cube", [-3.0, 0.0, 0.0], [-2.0, 1.0, 1.0]).key("active = false");
    yard.place("ghost.obj", [0.0; 3]).place("fence.obj", [3.0, 0.0, 0.0]);
    yard.key("[[objects]]\nscene = 'shed.scene.toml'\nposition = [0, 0, 6]");
    let studio = yard.write();
    studio.write("shed.scene.toml", "[[objects]]\nmodel = 'cube.obj'");
    for name in ["ghost.obj", "fence.obj"] {
        // Two posts, 4 m apart.
        studio.write(
            name,
            "v 0 0 0\nv 0.1 0 0\nv 0 2 0\nv 0 0 -4\nv 0.1 0 -4\nv 0 2 -4\nf 1 2 3\nf 4 5 6\n",
        );
    }
    let rules = "[[rules]]\nmatch = 'ghost.obj'\nmesh = { collision = false }
        [[rules]]\nmatch = 'fence.obj'\nmesh = { collision = 'box' }";
    studio.configure(&format!("{DESKTOP}{rules}"));
    studio.cook();
    let (_assets, navigation) = open(&studio);
    let places = [(-5.5, 0.5), (-2.5, 0.5), (0.0, 0.0), (3.0, -2.0), (0.5, 6.5)];
    let found = places.map(|(x, z)| is_walkable(&navigation, vec3(x, 0.0, z)));
    assert_eq!(found, [true, true, true, false, false]);
}

#[test]
fn bad_geometry_and_bad_settings_are_refused_with_their_cause() {
    let studio = Yard::new(AGENT).write();
    let cook = |yard: &Yard| {
        studio.write(SCENE, &yard.text);
        studio.run(&["cook"])
    };
    let plane = |side: f32| {
        let mut yard = Yard::new(AGENT);
        yard.add("sheet", [0.0; 3], [side, 0.0, side]);
        yard
    };
    cook(&plane(100_000.0)).exits_with(1).says(&[
        "navmesh-too-large",
        "`sheet.obj`",
        "100000 m across",
    ]);
    cook(&plane(0.7)).success().says(&["navmesh-empty"]);

    let stray = |far: &str| {
        studio.write(
            "stray.obj",
            format!("v 0 0 0\nv 0 0 9\nv 9 0 9\nv 9 0 0\nv 9 2 0\nv {far}\nf 1 2 3 4\nf 4 5 6\n"),
        );
        cook(Yard::new(AGENT).place("stray.obj", [0.0; 3]))
    };
    stray("900000 0 0").exits_with(1).says(&["`stray.obj` reaches to 900000 m", "stray vertex"]);
    stray("2500 0 -2000").success().says(&["navmesh-huge-model", "`stray.obj`"]);
    assert_near(area(&studio), 8.2 * 8.2, 0.02);

    for (keys, cause) in [
        ("radius = 0", "`radius` is 0"),
        ("cell = 0.3", "half of the radius"),
        ("step = nan", "`step`"),
        ("radus = 1", "radius"),
    ] {
        cook(&Yard::new(&format!("\nnavmesh = {{ {keys} }}")))
            .exits_with(1)
            .says(&["yard.scene.toml:2", cause]);
    }
}

#[test]
fn other_engines_get_one_welded_mesh() {
    let studio =
        Yard::new(AGENT).floor(15.0).add("cube", [12.6, 0.0, -0.2], [13.0, 2.0, 0.2]).write();
    studio.configure(&format!("{DESKTOP}[platforms.web]\nlayout = 'files'\ntextures = 'rgba'"));
    studio.cook();
    let manifest = fs::read(studio.built("web").join("manifest.json")).unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let file = studio.built("web").join(manifest["assets"][NAVMESH]["file"].as_str().unwrap());

    for bytes in [studio.export(NAVMESH, "glb", &[]), fs::read(file).unwrap()] {
        let file = gltf::Gltf::from_slice(&bytes).unwrap();
        let primitive = file.meshes().next().unwrap().primitives().next().unwrap();
        let reader = primitive.reader(|_| file.blob.as_deref());
        let points: Vec<Vec3> = reader.read_positions().unwrap().map(Vec3::from).collect();
        let indices: Vec<usize> =
            reader.read_indices().unwrap().into_u32().map(|index| index as usize).collect();
        let (mut upward_area, mut uses) = (0.0, HashMap::<_, u32>::new());
        for &[a, b, c] in indices.as_chunks().0 {
            upward_area += (points[b] - points[a]).cross(points[c] - points[a]).y / 2.0;
            [(a, b), (b, c), (c, a)]
                .into_iter()
                .for_each(|(from, to)| *uses.entry((from.min(to), from.max(to))).or_default() += 1);
        }
        assert_near(upward_area, area(&studio), 0.01);
        // The only edges with one triangle are those round the floor and round the post.
        let walls = uses
            .iter()
            .filter(|(_, count)| **count == 1)
            .map(|(&(a, b), _)| points[a].distance(points[b]));
        assert_near(walls.sum(), 4.0 * 29.2 + 1.6 + 0.8 * std::f32::consts::PI, 0.06);
    }
}
