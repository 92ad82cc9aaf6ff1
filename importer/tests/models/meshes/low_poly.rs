//! Levels of detail for hard-edged meshes, whose errors are measured.

use glam::{Vec2, Vec3};
use lodestone_testkit::{Project, corpus};
use serde_json::json;

use crate::{
    PIPELINE,
    author::{Gltf, Shape},
    cooked,
    exported::{Corner, Exported, Soup, area_vector},
    project,
};

/// Cells of a palette.
const GREY: [f32; 2] = [0.125, 0.5];
const RED: [f32; 2] = [0.875, 0.5];

/// A flat-shaded box in one cell of a palette, with each face cut into `cuts` by `cuts` squares.
fn block(min: [f32; 3], max: [f32; 3], cuts: u32, cell: [f32; 2]) -> Shape {
    let (mut shape, min, max) = (Shape::default(), Vec3::from(min), Vec3::from(max));
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 0.0), (axis, 1.0)]) {
        shape.append(&Shape::surface([cuts; 2], |u, v| {
            let [across, down] = if side == 0.0 { [1, 2] } else { [2, 1] };
            let [out, across, down] = [0, across, down].map(|step| Vec3::AXES[(axis + step) % 3]);
            (min + (max - min) * (out * side + across * u + down * v), out * (side * 2.0 - 1.0))
        }));
    }
    shape.uvs.fill(cell);
    shape
}

/// A wall of 4 by 4 m, from which 30 red bricks that are 10 cm high stand out by 4 cm.
fn wall() -> Shape {
    let mut wall = block([-2.0, 0.0, -0.25], [2.0, 4.0, 0.25], 1, GREY);
    for brick in 0..30 {
        let (x, y) = ((brick % 5) as f32 * 0.7 - 1.7, (brick / 5) as f32 * 0.6 + 0.4);
        wall.append(&block([x, y, 0.24], [x + 0.4, y + 0.1, 0.29], 1, RED));
    }
    wall
}

/// Each level of the only mesh of a model, with its stated error.
fn levels(project: &Project, model: &str) -> Vec<(Soup, f32)> {
    let rows = project.list();
    let mut names = rows.iter().map(|row| row["name"].as_str().unwrap());
    let mesh = names.find(|name| name.starts_with(&format!("{model}#mesh/"))).unwrap();
    let lods = project.inspect(mesh)["lods"].take();
    let lods = lods.as_array().unwrap().iter().enumerate();
    lods.map(|(lod, stated)| {
        (Exported::at_lod(project, model, lod).rest(), stated["error"].as_f64().unwrap() as f32)
    })
    .collect()
}

fn levels_of(gltf: &Gltf) -> Vec<(Soup, f32)> {
    let levels = levels(&cooked(gltf, PIPELINE), "a.glb");
    assert!(levels.len() > 1, "it has no coarse level");
    levels
}

fn distance(point: Vec3, triangle: &[Corner; 3]) -> f32 {
    let ([a, b, c], normal) = (triangle.map(|corner| corner.position), area_vector(triangle));
    let edges = [(a, b), (b, c), (c, a)];
    if edges.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) > 0.0) {
        return (point - a).dot(normal.normalize()).abs();
    }
    let to_edge = |(from, to): (Vec3, Vec3)| {
        let share = (point - from).dot(to - from) / from.distance_squared(to);
        point.distance(from.lerp(to, share.clamp(0.0, 1.0)))
    };
    edges.map(to_edge).into_iter().fold(f32::MAX, f32::min)
}

/// Whether a grid of points on each triangle of `from` is within `error` of one of `to` that is `alike`.
fn is_within(from: &Soup, to: &Soup, error: f32, alike: fn(&Corner, &Corner) -> bool) -> bool {
    let mut last = 0;
    from.0.iter().all(|[a, b, c]| {
        (0..=5).flat_map(|u| (0..=5 - u).map(move |v| (u as f32 / 5.0, v as f32 / 5.0))).all(
            |(u, v)| {
                let point = a.position * (1.0 - u - v) + b.position * u + c.position * v;
                let is_near =
                    |&at: &usize| alike(a, &to.0[at][0]) && distance(point, &to.0[at]) <= error;
                (last..to.0.len()).chain(0..last).find(is_near).inspect(|&at| last = at).is_some()
            },
        )
    })
}

#[track_caller]
fn assert_errors_hold(levels: &[(Soup, f32)]) {
    let full = &levels[0].0;
    for (lod, (soup, error)) in levels.iter().enumerate().skip(1) {
        assert!(is_within(soup, full, *error, |_, _| true), "level {lod} strays");
        assert!(is_within(full, soup, *error, |_, _| true), "level {lod} has a hole");
    }
}

/// The UVs that are seen at (x, y) from far along +Z.
fn seen_at(soup: &Soup, point: Vec2) -> Option<Vec2> {
    let hits = soup.0.iter().filter_map(|triangle| {
        let [a, b, c] = triangle.map(|corner| corner.position.truncate() - point);
        let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        let depth =
            weights.dot(triangle.map(|corner| corner.position.z).into()) / weights.element_sum();
        (weights.min_element() >= 0.0 && depth.is_finite()).then_some((depth, triangle[0].uvs[0]))
    });
    hits.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, uv)| uv)
}

#[test]
fn a_wall_loses_its_bricks_at_their_own_size_and_stays_a_whole_flat_shaded_wall() {
    // A double-sided material must not make leaves of the bricks.
    let mut gltf = Gltf::new();
    gltf.push("materials", json!({"doubleSided": true}));
    gltf.show("shape", &wall(), Some(0));
    let levels = levels_of(&gltf);
    assert_errors_hold(&levels);
    let (last, error) = levels.last().unwrap();
    assert!(last.0.len() == 12 && (0.05..0.08).contains(error), "{} at {error} m", last.0.len());
    assert_eq!(
        (last.bounds(), last.area()),
        (([-2.0, 0.0, -0.25].into(), [2.0, 4.0, 0.25].into()), 40.0)
    );
    for [a, b, c] in levels.iter().flat_map(|(soup, _)| &soup.0) {
        assert!(a.normal.angle_between(b.normal).max(a.normal.angle_between(c.normal)) < 0.08);
    }
    assert!(last.0.iter().all(|triangle| triangle[0].normal == area_vector(triangle).normalize()));
}

#[test]
fn a_large_hard_edged_mesh_loses_its_bricks_at_their_own_size_too() {
    let mut walls = Shape::default();
    for number in 0..48 {
        let mut wall = wall();
        wall.positions.iter_mut().for_each(|position| position[2] += number as f32 * 2.0);
        walls.append(&wall);
    }
    let rule = crate::with_rule("mesh = { lods = [0.5, 0.04] }");
    let levels = levels(&cooked(&Gltf::of(&walls), &rule), "a.glb");
    assert_eq!(levels[0].0.0.len(), 17_856);
    // The bricks stand out by 4 cm, and are 10 cm high.
    let (last, error) = &levels[2];
    assert!(last.0.len() <= 714 && (0.04..0.15).contains(error), "{} at {error} m", last.0.len());
    let first_wall = |(soup, error): &(Soup, f32)| {
        (
            Soup(soup.0.iter().filter(|corners| corners[0].position.z < 1.0).copied().collect()),
            *error,
        )
    };
    assert_errors_hold(&levels.iter().map(first_wall).collect::<Vec<_>>());
    assert!(last.0.iter().all(|[a, b, c]| a.uvs == b.uvs && a.uvs == c.uvs));
}

#[test]
fn colours_stay_in_their_cells_and_their_borders_within_the_error() {
    // A flat-shaded ball with a red patch, whose outline no crease marks.
    let (sphere, mut ball) = (Shape::sphere(12), Shape::default());
    for triangle in sphere.indices.chunks(3) {
        let corners = triangle.iter().map(|&index| sphere.positions[index as usize]);
        let is_red = corners.clone().all(|[x, y, _]| x + y > 0.4);
        ball.positions.extend(corners);
        ball.uvs.extend([if is_red { RED } else { GREY }; 3]);
    }
    ball.indices = (0..ball.positions.len() as u32).collect();
    let levels = levels_of(&Gltf::of(&ball));
    assert_errors_hold(&levels);
    assert!(levels.last().unwrap().0.0.len() * 10 < levels[0].0.0.len());
    for (soup, error) in &levels[1..] {
        assert!(soup.0.iter().all(|[a, b, c]| a.uvs == b.uvs && a.uvs == c.uvs));
        assert!(is_within(soup, &levels[0].0, *error, |a, b| a.uvs == b.uvs));
    }
}

#[test]
fn a_sign_just_off_a_wall_shows_until_the_error_is_half_its_width() {
    // The wall is hollow by 5 cm, so that flattening it would swallow the sign.
    let mut shape = block([-2.0, -2.0, -1.0], [2.0, 2.0, 0.0], 4, GREY);
    for position in
        shape.positions.iter_mut().filter(|[x, y, z]| x.abs().max(y.abs()) < 1.5 && *z == 0.0)
    {
        position[2] = -0.05;
    }
    let mut sign = Shape::surface([1, 1], |u, v| (Vec3::new(u - 0.5, 0.5 - v, -0.045), Vec3::Z));
    sign.uvs.fill(RED);
    shape.append(&sign);
    shape.normals.clear();
    let levels = levels_of(&Gltf::of(&shape));
    assert!(levels[1].1 < 0.01);
    for (soup, error) in &levels {
        assert!(
            seen_at(soup, Vec2::new(0.1, 0.05)) == Some(RED.into()) || *error >= 0.5,
            "at {error} m"
        );
    }
}

#[test]
fn a_wall_of_separate_blocks_loses_none_of_them() {
    let mut shape = Shape::default();
    for number in 0..64 {
        let (x, y) = ((number % 8) as f32, (number / 8) as f32);
        shape.append(&block([x, y, 0.0], [x + 0.99, y + 0.99, 0.5], 2, GREY));
    }
    for (soup, _) in levels_of(&Gltf::of(&shape)) {
        let middle = |number: u32| Vec2::new((number % 8) as f32 + 0.5, (number / 8) as f32 + 0.4);
        let holes = (0..64).filter(|&number| seen_at(&soup, middle(number)).is_none());
        assert_eq!(holes.count(), 0, "with {} triangles", soup.0.len());
    }
}

#[test]
fn narrow_planks_that_cover_a_wall_keep_it_their_colour() {
    let mut shape = block([0.0, 0.0, -0.5], [4.0, 4.0, 0.0], 1, GREY);
    for x in (0..40).map(|plank| plank as f32 * 0.1) {
        shape.append(&block([x + 0.002, 0.1, 0.0], [x + 0.098, 3.9, 0.02], 2, RED));
    }
    for (soup, error) in levels_of(&Gltf::of(&shape)) {
        let points = (0..400).map(|step| Vec2::new(step as f32 * 0.01, 1.0 + (step % 3) as f32));
        let red = points.filter(|&point| seen_at(&soup, point) == Some(RED.into())).count();
        assert!(red > 160, "{red} of 400 points are red at {error} m");
    }
}

#[test]
fn a_tile_of_ground_keeps_the_outline_that_its_neighbours_continue() {
    let height = |u: f32, v: f32| 0.2 * (u * 7.0 + v * 2.0).sin() * (v * 5.0 + 1.0).cos();
    let tile =
        Shape::surface([12, 12], |u, v| (Vec3::new(u * 8.0, height(u, v), v * 8.0), Vec3::Y));
    let levels = levels_of(&Gltf::of(&Shape { normals: Vec::new(), ..tile }));
    let is_on_rim = |point: &Vec3| point.x % 8.0 == 0.0 || point.z % 8.0 == 0.0;
    let last = &levels.last().unwrap().0;
    assert!(last.0.len() < 72);
    for point in levels[0].0.points().into_iter().filter(is_on_rim) {
        assert!(
            last.0.iter().any(|triangle| distance(point, triangle) < 0.002),
            "a gap at {point}"
        );
    }
}

#[test]
fn a_flat_shaded_beam_keeps_its_joint() {
    let beam = block([0.0; 3], [4.0, 1.0, 1.0], 8, GREY);
    let bend = |x: f32| f32::from(x > 2.25);
    let mut gltf = Gltf::of(&beam);
    let joints = [gltf.root(json!({})), gltf.root(json!({"translation": [0, 0.25, 0]}))];
    gltf.json["skins"] = json!([{"joints": joints}]);
    gltf.json["nodes"][0]["skin"] = 0.into();
    let weights: Vec<[f32; 4]> =
        beam.positions.iter().map(|&[x, ..]| [1.0 - bend(x), bend(x), 0.0, 0.0]).collect();
    gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&vec![[0u8, 1, 0, 0]; weights.len()], 5121));
    gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&weights));
    let levels = levels_of(&gltf);
    assert!(levels[1].0.0.len() < 100 && levels[1].1 < 0.01);
    assert_errors_hold(&levels);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_levels_of_a_real_kit_add_under_half_to_its_download() {
    let bytes = ["", "lods = []"].map(|rule| {
        let rule = format!("[[rules]]\nmatch = \"*.glb\"\nmesh = {{ {rule} }}\n");
        let project =
            project(&format!("{PIPELINE}max_texture_size = 4\ncompression = \"zstd\"\n{rule}"));
        for name in ["wall.glb", "chest.glb", "pillar.glb", "stairs.glb", "torch_mounted.glb"] {
            project.copy(&corpus(&format!("game/kit/{name}")), name);
        }
        project.cook();
        let meshes = project.list().into_iter().filter(|row| row["kind"] == "mesh");
        let described = meshes.map(|row| project.inspect(row["name"].as_str().unwrap()));
        described.map(|mesh| mesh["stored_bytes"].as_u64().unwrap()).sum::<u64>()
    });
    assert!(bytes[0] > bytes[1] && bytes[0] * 2 < bytes[1] * 3, "{bytes:?}");
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_pieces_of_a_real_kit_get_levels_that_start_near_and_keep_their_ends() {
    let project = project(PIPELINE);
    let names = ["wall", "wall_corner", "floor_tile_large", "stairs", "barrel_large", "table_long"];
    for name in names {
        let file = std::fs::read(corpus(&format!("game/kit/{name}.glb"))).unwrap();
        project.write(&format!("{name}.glb"), file);
    }
    project.cook();
    for name in names {
        let levels = levels(&project, &format!("{name}.glb"));
        assert_errors_hold(&levels);
        assert!(levels[1].1 < 0.1, "{name} starts at an error of {} m", levels[1].1);
        if name == "wall" {
            assert!(levels.last().unwrap().0.0.len() * 20 < levels[0].0.0.len());
            // Its middle plane is covered from end to end and from top to bottom at every level.
            for (soup, _) in &levels {
                for (x, y) in [-1.999, 1.999]
                    .into_iter()
                    .flat_map(|x| [0.01, 1.0, 2.0, 3.0, 3.99].map(|y| (x, y)))
                {
                    assert!(seen_at(soup, Vec2::new(x, y)).is_some(), "a gap at {x}, {y}");
                }
            }
        }
    }
}
