//! What a renderer shows of the light that the texels were given.

use std::collections::HashMap;

use glam::{Vec3, vec3};

use super::{chart, shade, shapes::*};
use crate::{ChartJob, ChartedMesh, Geometry, Texel};

/// The root of the mean squared difference between fragments at one place, under light with 20 % of noise.
fn seam_error(charted: &ChartedMesh) -> f32 {
    let mut random = fastrand::Rng::with_seed(4);
    let (mut firsts, mut squares) = (HashMap::new(), Vec::new());
    for (fragment, value) in shade(charted, 0, |_| (0.8 + 0.4 * random.f32(), false)) {
        let place = (fragment.position * 4096.0).round().as_ivec3();
        let (uv, first) = *firsts.entry(place).or_insert((fragment.uv, value));
        if uv.distance(fragment.uv) > 0.5 {
            squares.push((first - value).powi(2));
        }
    }
    assert!(!squares.is_empty());
    (squares.iter().sum::<f32>() / squares.len() as f32).sqrt()
}

#[test]
fn filtering_agrees_across_seams_and_t_junctions() {
    // Left alone, the two sides would differ by 0.11 to 0.16.
    let ball = seam_error(&chart(&sphere(4.0, 32), 0.25));
    let tiles =
        [floor([0.0; 2], [4.0; 2]), floor([4.0, 0.0], [6.0, 2.0]), floor([4.0, 2.0], [7.0, 3.0])];
    let junction = seam_error(&chart(&tiles.concat(), 0.25));
    assert!(ball < 0.02 && junction < 0.02, "{ball} {junction}");
}

#[test]
fn pieces_that_abut_show_the_same_light_along_their_edge() {
    let tile = chart(&floor([0.0; 2], [4.0; 2]), 0.25);
    for start in [0.0, 4.0] {
        for (fragment, value) in shade(&tile, 0, |texel| (start + texel.position[0], false)) {
            assert!((value - start - fragment.position.x).abs() < 0.04);
        }
    }
}

/// Lights what lies beyond `wall` in X, and checks that the floor before it is black from `z` on.
fn check_dark(charted: &ChartedMesh, wall: f32, z: f32, is_buried: impl Fn(&Texel) -> bool) {
    let shaded = shade(charted, 0, |texel| (f32::from(texel.position[0] > wall), is_buried(texel)));
    for (fragment, value) in shaded.iter().filter(|(fragment, _)| fragment.position.z >= z) {
        let x = fragment.position.x;
        assert!(x >= wall - 1e-4 || *value == 0.0, "{} has {value}", fragment.position);
        assert!(x < wall + 0.55 || *value > 0.99, "{} has {value}", fragment.position);
    }
}

fn tiled([x, z]: [f32; 2], [width, depth]: [f32; 2]) -> Soup {
    let quads = [depth * 2.0, width * 8.0].map(|count| count.ceil() as u32);
    sheet(quads, |at| [vec3(x + at.y * width, 0.0, z + at.x * depth), Vec3::Y])
}

#[test]
fn no_light_passes_under_a_wall_between_two_floors_that_meet_in_a_doorway() {
    for thickness in [0.0, 0.125] {
        let (left, right) =
            (tiled([0.0; 2], [3.125, 6.0]), tiled([3.125 + thickness, 0.0], [3.0, 6.0]));
        let between = if thickness > 0.0 {
            tiled([3.125, 0.0], [thickness, 1.0])
        } else {
            (2..12)
                .flat_map(|z| quad(vec3(3.125, 0.0, z as f32 / 2.0), Vec3::Y, Vec3::Z / 2.0))
                .collect()
        };
        check_dark(
            &chart(&[left, right, between].concat(), 0.25),
            3.125 + thickness / 2.0,
            2.0,
            |_| false,
        );
    }
}

#[test]
fn no_light_passes_under_a_wall_that_stands_on_the_middle_of_a_chart() {
    let ground = chart(&tiled([0.0; 2], [6.0, 4.0]), 0.25);
    check_dark(&ground, 2.95, 0.0, |texel| (texel.position[0] - 3.0).abs() < 0.1);
}

#[test]
fn a_prop_leaves_no_dark_rim_on_the_floor() {
    let ground = chart(&tiled([0.0; 2], [6.0, 4.0]), 0.25);
    let is_under = |texel: &Texel| vec3(3.0, 0.0, 2.0).distance(texel.position.into()) < 1.2;
    let shaded =
        shade(&ground, 0, |texel| if is_under(texel) { (0.0, true) } else { (2.0, false) });
    assert!(shaded.iter().all(|(_, value)| (value - 2.0).abs() < 1e-4));
}

fn slope(position: Vec3) -> f32 {
    20.0 + position.dot(vec3(0.6, 0.64, 0.48))
}

#[test]
fn levels_of_detail_keep_their_triangles_their_tiers_and_their_light() {
    let levels = [(&sphere(4.0, 48), 0.0), (&sphere(4.0, 24), 0.04), (&sphere(4.0, 12), 0.25)];
    let charted = ChartJob::new(blob(&levels, 1), [1.0; 3], 0.25, 2048).unwrap().chart().unwrap();
    let geometry = Geometry::decode(&charted.sheets[0].mesh).unwrap();
    assert!(geometry.mesh.level_bytes(2) * 4 < geometry.mesh.level_bytes(0));
    for (level, (soup, error)) in levels.into_iter().enumerate() {
        assert_eq!(
            (geometry.levels[level].len(), geometry.mesh.lods[level].error),
            (soup.len(), error)
        );
        let shaded = shade(&charted, level, |texel| (slope(texel.position.into()), false));
        for (fragment, value) in shaded {
            let off = (value - slope(fragment.position)).abs();
            assert!(
                off < 0.25 + 3.0 * error,
                "level {level} is {off} off at {}",
                fragment.position
            );
        }
    }
}

#[test]
fn a_coarse_thin_wall_takes_the_light_of_its_own_side() {
    let sides = |gap: f32| {
        let [front, back] = [Vec3::Z * gap, Vec3::ZERO];
        [quad(front, Vec3::X * 4.0, Vec3::Y * 4.0), quad(back, Vec3::Y * 4.0, Vec3::X * 4.0)]
            .concat()
    };
    let mesh = blob(&[(&sides(0.02), 0.0), (&sides(0.0), 0.02)], 1);
    let charted = ChartJob::new(mesh, [1.0; 3], 0.25, 2048).unwrap().chart().unwrap();
    for (fragment, value) in shade(&charted, 1, |texel| (f32::from(texel.normal[2] > 0.0), false)) {
        assert!((value - f32::from(fragment.normal.z > 0.0)).abs() < 1e-5);
    }
}

#[test]
fn the_sheets_of_a_large_mesh_get_levels_that_keep_their_light() {
    let hills = |quads: u32| {
        sheet([quads; 2], |at| [vec3(at.y * 32.0, (at.x * 6.0).sin(), at.x * 32.0), Vec3::Y])
    };
    let mesh = blob(&[(&hills(48), 0.0), (&hills(4), 0.3)], 1);
    let charted = ChartJob::new(mesh, [1.0; 3], 0.25, 96).unwrap().chart().unwrap();
    assert!(charted.sheets.len() > 1);
    let meshes = charted.sheets.iter().map(|sheet| Geometry::decode(&sheet.mesh).unwrap());
    let coarse: usize = meshes.map(|geometry| geometry.levels[1].len()).sum();
    assert!(coarse < 48 * 48 / 2, "{coarse}");
    for (fragment, value) in shade(&charted, 1, |texel| (slope(texel.position.into()), false)) {
        assert!((value - slope(fragment.position)).abs() < 0.5);
    }
}
