//! Geometry that no solid can be made of.

use super::*;
use crate::{cases::model, codes, cooked, project, with_rule};

#[test]
fn a_flat_solid_is_thickened_behind_its_face() {
    for fit in ["box", "hull"] {
        let project =
            cooked(&Gltf::of(&Shape::quad()), &with_rule(&format!("mesh.collision = '{fit}'")));
        assert_eq!(codes(&project.cook()), ["collision-repaired"]);
        assert_spans(&colliders(&project, "a.glb").shapes()[0], [0.0, 0.0, -0.01], [1.0, 1.0, 0.0]);
    }
}

#[test]
fn a_line_or_a_point_is_left_out_with_a_warning() {
    for far in [1.0, 0.0] {
        let mut gltf = with_cubes([serde_json::json!({"name": "Rock", "mesh": 0})]);
        let line = soup(vec![[0.0; 3], [far; 3], [far * 2.0; 3]], vec![0, 1, 2]);
        for name in ["UCX_Rock", "UBX_Rock", "Rock-colonly"] {
            gltf.show(name, &line, None);
        }
        let project = cooked(&gltf, crate::PIPELINE);
        project.run(&["cook"]).success().says(&["UCX_Rock", "left out"]);
        let rock = model(&project, "a.glb");
        assert!(rock.collision.is_none() && !rock.never_collides);
    }
}

#[test]
fn a_position_that_is_no_number_is_an_error() {
    let (mut shape, project) = (cube(), project(&with_rule("mesh.collision = 'hull'")));
    shape.positions[3][1] = f32::NAN;
    project.write("a.glb", Gltf::of(&shape).glb());
    project.run(&["cook"]).exits_with(1).says(&["a.glb", "not a usable number"]);
}

/// Triangles on a coarse grid are full of repeated, collinear and coplanar points, and of slivers.
#[test]
fn seeded_scraps_of_any_size_give_valid_shapes() {
    let fits = ["box", "sphere", "capsule", "hull", "decomposition", "mesh"];
    let table = fits.map(|fit| format!("'{fit}*' = '{fit}'")).join(", ");
    for seed in 0..lodestone_testkit::seeds(2) {
        let (mut random, mut gltf) = (fastrand::Rng::with_seed(seed), Gltf::new());
        for size in [1e-12, 1e-5, 1e-2, 1.0, 1e12] {
            let squash =
                Vec3::from([(); 3].map(|()| [1.0, 1.0, 1.0, 1e-4, 0.0][random.usize(..5)]));
            let offset = [0.0, 1000.0][random.usize(..2)] * f32::min(size, 1.0);
            let mut point =
                || Vec3::from([(); 3].map(|()| random.u8(..3).into())) * squash * size + offset;
            let scraps = soup((0..12).map(|_| point().into()).collect(), (0..12).collect());
            fits.iter().for_each(|fit| _ = gltf.show(fit, &scraps, None));
        }
        let all = colliders(
            &cooked(&gltf, &with_rule(&format!("mesh.collision = {{ {table} }}"))),
            "a.glb",
        );
        for shape in all.shapes().iter().filter(|shape| shape.geometry.name() == "hull") {
            // Euler's formula holds for a closed surface without holes.
            let (points, triangles) = shape.geometry.surface_len();
            assert!(points >= 4 && triangles == 2 * points - 4, "seed {seed}");
        }
    }
}
