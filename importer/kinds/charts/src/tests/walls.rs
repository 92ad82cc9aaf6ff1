//! Floors that run under walls.

use std::collections::HashMap;

use glam::{Mat4, Vec3, vec3};

use super::{shade, shapes::*};
use crate::{ChartJob, Geometry, WallFoot, find_walls};

fn geometry(soup: &Soup) -> Geometry {
    Geometry::decode(&blob(&[(soup, 0.0)], 1)).unwrap()
}

/// The walls on a floor of 12 by 12 metres, with something else at `place`.
fn on_floor(other: &Soup, place: Mat4) -> Vec<WallFoot> {
    let (ground, other) = (geometry(&floor([0.0; 2], [12.0; 2])), geometry(other));
    find_walls(&[(&ground, Mat4::IDENTITY), (&other, place)], 0.25).swap_remove(0)
}

#[test]
fn thin_walls_are_found_but_not_thick_ones_or_props_or_those_at_the_edge() {
    let count = |size: Vec3, at: Vec3| {
        on_floor(&cube(1.0), Mat4::from_translation(at) * Mat4::from_scale(size)).len()
    };
    assert_eq!(count(vec3(0.1, 3.0, 4.0), vec3(1.0, 0.0, 5.0)), 2);
    assert_eq!(count(vec3(0.5, 3.0, 4.0), vec3(1.0, 0.0, 5.0)), 2, "only its ends");
    assert_eq!(count(vec3(1.0, 3.0, 1.5), vec3(1.0, 0.0, 5.0)), 0);
    assert_eq!(count(vec3(0.1, 1.0, 1.0), vec3(1.0, 0.0, 5.0)), 2);
    assert_eq!(count(vec3(0.4, 1.5, 1.5), vec3(1.0, 0.0, 5.0)), 0);
    assert_eq!(count(vec3(0.1, 3.0, 4.0), vec3(-0.1, 0.0, 5.0)), 0);
    assert_eq!(count(vec3(0.1, 3.0, 4.0), vec3(1.0, 0.5, 5.0)), 0);
}

#[test]
fn a_floor_has_the_light_of_each_room_right_up_to_its_walls_and_no_crack() {
    for (turn, sunk) in [(0.0, 0.0), (0.4, 0.0), (1.1, -0.7)] {
        let place = Mat4::from_translation(vec3(3.1, sunk, 5.3)) * Mat4::from_rotation_y(turn);
        let ground = blob(&[(&floor([0.0; 2], [12.0; 2]), 0.0)], 1);
        let job = ChartJob::new(ground, [1.0; 3], 0.25, 2048).unwrap();
        let charted = job.with_walls(on_floor(&cube(4.0), place)).chart().unwrap();

        let outside = |point: Vec3| {
            let local = (place.inverse().transform_point3(point) - 2.0).abs();
            local.x.max(local.z) - 2.0
        };
        let Geometry { vertices, levels, .. } = Geometry::decode(&charted.sheets[0].mesh).unwrap();
        let shaded =
            shade(&charted, 0, |texel| (f32::from(outside(texel.position.into()) > 0.0), false));
        for (fragment, value) in shaded {
            let beyond = outside(fragment.position);
            assert!(beyond > 0.002 || value == 0.0, "{value} at {}", fragment.position);
            assert!(beyond < 0.008 || value > 0.999, "{value} at {}", fragment.position);
        }

        // Every edge has a face on both sides, but for those around the floor.
        let mut open = HashMap::new();
        for triangle in &levels[0] {
            let [a, b, c] = triangle.corners.map(|corner| vertices[corner as usize].position);
            for edge in [[a, b], [b, c], [c, a]] {
                let [from, to] = edge.map(|end| end.map(f32::to_bits));
                if open.remove(&[to, from]).is_none() {
                    open.insert([from, to], Vec3::from(edge[0]).distance(edge[1].into()));
                }
            }
        }
        assert!((open.values().sum::<f32>() - 48.0).abs() < 1e-3);
        assert!(vertices.iter().all(|at| at.uvs[0] == [at.position[0], at.position[2]]));
    }
}
