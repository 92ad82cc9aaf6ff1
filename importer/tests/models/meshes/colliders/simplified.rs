//! How far a collision mesh strays from what is drawn.

use glam::{Vec3, Vec3Swizzles};
use lodestone_formats::{AssetId, collision::Colliders};
use lodestone_importer::Build;
use serde_json::json;

use crate::{
    author::{Gltf, Shape},
    cooked, with_rule,
};

/// The triangles of the default collision mesh, and the error that it states.
fn collide(gltf: &Gltf) -> (Vec<[Vec3; 3]>, f32) {
    let project = cooked(gltf, &with_rule("mesh = { collision = true, lods = [] }"));
    let build = Build::open(project.built("desktop")).unwrap();
    let blob = build.blob(AssetId::of("a.glb#collision")).unwrap();
    let colliders = Colliders::from_blob(&blob).unwrap();
    let (points, triangles) = colliders.surface().unwrap();
    let corners = |triangle: &[u32; 3]| triangle.map(|index| Vec3::from(points[index as usize]));
    (triangles.iter().map(corners).collect(), colliders.error())
}

/// The height of the highest surface over a point.
fn height(triangles: &[[Vec3; 3]], at: Vec3) -> f32 {
    let hits = triangles.iter().filter_map(|&[a, b, c]| {
        let area =
            |from: Vec3, to: Vec3| (from - at).xz().as_dvec2().perp_dot((to - at).xz().as_dvec2());
        let areas = [area(b, c), area(c, a), area(a, b)];
        let shares = areas.map(|area| (area / areas.iter().sum::<f64>()) as f32);
        let is_inside = shares.iter().all(|&share| share >= -1e-6);
        is_inside.then(|| Vec3::from(shares).dot(Vec3::new(a.y, b.y, c.y)))
    });
    hits.fold(f32::MIN, f32::max)
}

#[test]
fn a_town_on_two_kilometres_of_ground_keeps_its_domes_within_centimetres() {
    let ground = |u: f32, v: f32| (Vec3::new(u - 0.5, 0.0, v - 0.5) * 2000.0, Vec3::Y);
    let mut gltf = Gltf::of(&Shape::surface([20, 20], ground));
    let dome = gltf.show("dome", &Shape::sphere(48), None);
    let centres: Vec<Vec3> = (0..6).map(|at| Vec3::new(at as f32 * 170.0, 0.0, 300.0)).collect();
    gltf.json["nodes"][dome]["translation"] = json!([-900, 0, 0]);
    for centre in &centres {
        gltf.root(json!({"mesh": 1, "translation": centre.to_array()}));
    }
    let (triangles, error) = collide(&gltf);
    assert!(error <= 0.02 && triangles.len() < 7 * 9216 / 4, "{error}, {}", triangles.len());
    for centre in centres {
        for offset in [0.2f32, 0.4, 0.6] {
            let found = height(&triangles, centre + Vec3::X * offset);
            assert!((found - (1.0 - offset * offset).sqrt()).abs() < 0.027, "{found}");
        }
    }
    assert_eq!(height(&triangles, Vec3::new(777.0, 0.0, -777.0)), 0.0);
}

#[test]
fn small_bumps_in_one_huge_surface_are_kept() {
    let bumps = |u: f32, v: f32| {
        let is_bump = [u, v].iter().all(|share| (share * 100.0).round() % 10.0 == 5.0);
        (Vec3::new(u * 2000.0, if is_bump { 0.1 } else { 0.0 }, v * 2000.0), Vec3::Y)
    };
    let shape = Shape::surface([100, 100], bumps);
    let (triangles, _) = collide(&Gltf::of(&shape));
    for &point in shape.positions.iter().step_by(3) {
        assert!((height(&triangles, point.into()) - point[1]).abs() <= 0.021, "{point:?}");
    }
    assert!(triangles.len() < 20_000 / 2, "{}", triangles.len());
}
