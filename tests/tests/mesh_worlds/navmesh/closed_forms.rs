//! Areas and paths that geometry gives, wherever things lie on the grid and whichever way they face.

use std::f32::consts::PI;

use lodestone_runtime::glam::{Vec3, Vec3Swizzles, vec3};
use lodestone_testkit::corpus;

use super::yard::{AGENT, Site, Yard, area, assert_near, is_walkable, open, path};

/// Builds the same thing at each of several sites.
fn at_sites(count: usize, spacing: f32, build: impl Fn(&mut Yard, usize)) -> (Yard, Vec<Site>) {
    let (mut yard, sites) =
        (Yard::new(AGENT), Vec::from_iter((0..count).map(|n| Site::nth(n, spacing))));
    for (number, &site) in sites.iter().enumerate() {
        yard.site = site;
        build(&mut yard, number);
    }
    (yard, sites)
}

#[test]
fn a_floor_loses_the_radius_at_its_edges_and_round_a_pillar() {
    let (yard, _) = at_sites(6, 16.0, |yard, _| _ = yard.floor(5.0));
    assert_near(area(&yard.cook().0) / 6.0, 9.2 * 9.2, 0.02);

    // The pillar's top is too narrow to stand on.
    let (yard, _) =
        at_sites(6, 16.0, |yard, _| _ = yard.floor(5.0).add("cube", [0.0; 3], [0.6, 3.0, 2.0]));
    let shadow = 0.6 * 2.0 + 5.2 * 0.4 + PI * 0.4 * 0.4;
    assert_near(area(&yard.cook().0) / 6.0, 9.2 * 9.2 - shadow, 0.06);
}

#[test]
fn a_doorway_lets_the_agent_through_only_if_it_is_wider() {
    let width = |number: usize| if number < 18 { 0.81 } else { 0.79 };
    let (yard, sites) = at_sites(36, 6.0, |yard, number| {
        let (post, thickness) = (width(number) / 2.0, [0.002, 0.1, 0.5][number % 3]);
        yard.floor(2.0);
        yard.add("cube", [-2.0, 0.0, 0.0], [-post, 3.0, thickness]);
        yard.add("cube", [post, 0.0, 0.0], [2.0, 3.0, thickness]);
    });
    let (_studio, navigation) = yard.cook();
    for (number, site) in sites.into_iter().enumerate() {
        let path = path(&navigation, site, [1.0, 0.0, -1.5], [1.0, 0.0, 1.5]);
        assert_eq!(path.is_partial, width(number) < 0.8, "doorway {number}");
    }
}

#[test]
fn a_lintel_a_step_and_a_slope_stop_the_agent_only_beyond_its_limits() {
    let mut yard = Yard::new("navmesh = { radius = 0.4, height = 1.8, step = 0.1, slope = 40 }\n");
    let sites = Vec::from_iter((0..6).map(|number| Site::nth(number, 9.0)));
    let rises = [39f32, 41.0].map(|degrees| 2.0 * degrees.to_radians().tan());
    for (number, &site) in sites.iter().enumerate() {
        yard.site = site;
        yard.floor(3.0);
        match number {
            0 | 1 => yard.add("cube", [-3.0, [1.81, 1.79][number], 0.0], [3.0, 3.0, 0.3]),
            2 | 3 => yard.add("cube", [-3.0, 0.0, 0.0], [3.0, [0.09, 0.11][number - 2], 3.0]),
            _ => yard.place(&format!("ramp{}.obj", number - 4), [0.0; 3]),
        };
    }
    let studio = yard.write();
    for (number, y) in rises.into_iter().enumerate() {
        let points = format!("v -3 0 -1\nv 3 0 -1\nv -3 {y} 1\nv 3 {y} 1\nv -3 {y} 3\nv 3 {y} 3");
        studio.write(&format!("ramp{number}.obj"), points + "\nf 1 3 4 2\nf 3 5 6 4\n");
    }
    studio.cook();
    let (_assets, navigation) = open(&studio);
    for (number, height) in [0.0, 0.0, 0.09, 0.11, rises[0], rises[1]].into_iter().enumerate() {
        let path = path(&navigation, sites[number], [0.0, 0.0, -2.0], [0.0, height, 2.0]);
        assert_eq!(path.is_partial, number % 2 == 1, "site {number}");
    }
    let on_ramp = sites[4].at([0.3, rises[0] / 2.0, 0.0]);
    assert_near(
        navigation.nearest(on_ramp + Vec3::Y * 0.05, 1.0).unwrap().distance(on_ramp),
        0.0,
        0.03,
    );
}

#[test]
fn a_path_up_the_stairs_is_straight_and_follows_the_treads() {
    let (yard, sites) = at_sites(6, 12.0, |yard, _| {
        yard.floor(4.0);
        for step in 0..12 {
            let (y, z) = (0.18 * step as f32, 0.27 * step as f32 - 2.0);
            yard.add("cube", [-0.7, y, z], [0.7, y + 0.18, 4.0]);
        }
    });
    let (_studio, navigation) = yard.cook();
    for site in sites {
        let path = path(&navigation, site, [0.0, 0.0, -3.0], [0.0, 2.16, 3.0]);
        assert!(!path.is_partial);
        for metres in 0..65 {
            let point = path.point_at(metres as f32 / 10.0);
            let along = point.xz().distance(site.at([0.0, 0.0, -3.0]).xz()) - 3.0;
            let tread = 0.18 * ((along + 2.0) / 0.27).ceil().clamp(0.0, 12.0);
            assert_near(point.distance(site.at([0.0, point.y, along])), 0.0, 0.003);
            assert_near(point.y, tread, 0.25);
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_stairs_of_a_kit_can_be_climbed_and_its_pieces_are_solid() {
    let (yard, sites) = at_sites(6, 24.0, |yard, _| {
        yard.floor(8.0)
            .place("stairs.glb", [0.0; 3])
            .place("floor_tile_large.glb", [0.0, 4.0, -2.0]);
        yard.place("barrel_large.glb", [5.0, 0.0, 5.0]).key("scale = 1.5");
        yard.place("pillar.glb", [-5.0, 0.0, 5.0]);
    });
    let studio = yard.write();
    studio.copy(&corpus("game/kit"), "");
    studio.cook();
    let (_assets, navigation) = open(&studio);
    for site in sites {
        let path = path(&navigation, site, [0.0, 0.0, 6.0], [0.0, 4.05, -2.0]);
        assert!(!path.is_partial && path.length() < 8.0 + 4.05, "{path:?}");
        assert!(is_walkable(&navigation, site.at([0.0, 0.0, -2.0])));
        for inside in [[0.0, 0.0, 1.0], [5.0, 0.0, 5.0], [-5.0, 0.0, 5.0]] {
            assert!(!is_walkable(&navigation, site.at(inside)), "{inside:?}");
        }
    }
}

#[test]
fn a_bridge_and_the_floor_below_it_are_both_whole() {
    let (yard, sites) = at_sites(6, 16.0, |yard, number| {
        let model = ["cube", "sheet"][number % 2];
        yard.floor(5.0).add(model, [-5.0, 2.0, -1.0], [5.0, 2.3, 1.0]);
    });
    let (studio, navigation) = yard.cook();
    assert_near(area(&studio) / 6.0, 9.2 * 9.2 + 9.2 * 1.2, 0.04);
    for site in sites {
        assert_near(path(&navigation, site, [0.0, 0.0, -4.0], [0.0, 0.0, 4.0]).length(), 8.0, 1e-3);
        assert_near(path(&navigation, site, [-4.0, 2.2, 0.0], [4.0, 2.2, 0.0]).length(), 8.0, 1e-3);
        let upwards = path(&navigation, site, [3.0, 0.0, 4.0], [0.0, 2.2, 0.0]);
        assert!(upwards.is_partial);
        assert_near(upwards.point_at(f32::INFINITY).distance(site.origin), 0.0, 1e-3);
    }
}

#[test]
fn a_path_round_a_wall_is_two_tangents_and_two_arcs() {
    let (yard, sites) = at_sites(6, 18.0, |yard, _| {
        _ = yard.floor(6.0).add("cube", [-6.0, 0.0, -0.1], [3.0, 3.0, 0.1])
    });
    let (_studio, navigation) = yard.cook();
    // Each end is 5 m from its corner, by a triangle of 3 and 4.
    let (tangent, arc) = ((25f32 - 0.16).sqrt(), 0.4 * (0.75f32.atan() + 0.08f32.asin()));
    for site in sites {
        let path = path(&navigation, site, [0.0, 0.0, -4.1], [0.0, 0.0, 4.1]);
        assert_near(path.length(), 2.0 * (tangent + arc) + 0.2, 0.015);
    }
}

#[test]
fn nothing_is_walkable_inside_a_solid_but_a_house_with_a_door_is() {
    let mut yard = Yard::new(AGENT);
    yard.floor(12.0).add("cube", [-9.0, -0.2, -9.0], [-3.0, 4.0, -3.0]).add(
        "lid",
        [3.0, 0.0, 3.0],
        [9.0, 4.0, 9.0],
    );
    // Mirrored, and then a lid that lies on its side, so that it is open towards −z.
    yard.add("cube", [9.0, 0.0, -9.0], [3.0, 4.0, -3.0]);
    yard.key("[[objects]]\nmodel = 'lid.obj'\nposition = [-9, 3, 3]\nrotation = [90, 0, 0]\nscale = [6, 6, 3]");
    let (_studio, navigation) = yard.cook();
    for [x, z] in [[-6.0, -6.0], [6.0, 6.0], [6.0, -6.0]] {
        assert!(
            !is_walkable(&navigation, vec3(x, 0.0, z)) && is_walkable(&navigation, vec3(x, 4.0, z))
        );
    }
    assert!(!navigation.path(Vec3::ZERO, vec3(-6.0, 0.0, 6.0)).unwrap().is_partial);
}

#[test]
fn a_floor_that_faces_down_is_walkable_and_a_ceiling_is_not() {
    let mut yard = Yard::new(AGENT);
    for y in [0, 3] {
        yard.key(&format!("[[objects]]\nmodel = 'sheet.obj'\nposition = [0, {y}, 0]\nrotation = [180, 0, 0]\nscale = 10"));
    }
    let (studio, navigation) = yard.cook();
    assert_near(area(&studio), 9.2 * 9.2, 0.02);
    assert!(is_walkable(&navigation, vec3(5.0, 0.0, -5.0)));
}

#[test]
fn tiles_and_triangles_do_not_show_in_paths() {
    // Kerbs make vertices all over the ground, and can be stepped on.
    let mut yard = Yard::new(AGENT);
    yard.floor(30.0);
    for number in 0..30 {
        yard.site = Site::nth(number, 9.0);
        yard.add("cube", [0.0; 3], [2.0, 0.3, 1.0]);
    }
    let (_studio, navigation) = yard.cook();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..200 {
        // Every other path runs along the borders of tiles, or through their corners.
        let mut coordinate = || {
            if number % 2 == 0 {
                random.i32(-2..=2) as f32 * 12.8
            } else {
                random.f32() * 50.0 - 25.0
            }
        };
        let [from, to] = [(); 2].map(|()| vec3(coordinate(), 0.0, coordinate()));
        let path = navigation.path(from, to).unwrap();
        let length = path.points.windows(2).map(|leg| leg[0].xz().distance(leg[1].xz())).sum();
        assert!(!path.is_partial);
        assert_near(length, from.distance(to), 1e-3);
    }
    assert_eq!(
        navigation.path(vec3(-28.0, 0.0, -9.0), vec3(27.0, 0.0, -28.0)).unwrap().points.len(),
        2
    );
}

#[test]
fn voxels_and_models_make_one_navmesh() {
    // Two terraces of 8 by 8 m with a gap between, and a plank across.
    let mut yard = Yard::new(&format!("{AGENT}world = 'terraces.world.toml'\n"));
    let studio = yard.write();
    let world = "voxel_size = 0.25\nmaterials.rock = { color = [0.5, 0.5, 0.5] }\nlayers = [
        { box = { min = [-40, -4, -16], max = [-8, 0, 16], material = 'rock' } },
        { box = { min = [8, -4, -16], max = [40, 1, 16], material = 'rock' } }]";
    studio.write("terraces.world.toml", world);
    studio.cook();
    assert_near(area(&studio), 2.0 * 7.2 * 7.2, 0.02);
    let (from, to) = (vec3(-6.0, 0.0, 0.0), vec3(6.0, 0.25, 0.0));
    assert!(open(&studio).1.path(from, to).unwrap().is_partial);

    yard.add("cube", [-2.5, 0.0, -0.5], [2.5, 0.1, 0.5]);
    studio.write(super::yard::SCENE, &yard.text);
    studio.cook();
    let path = open(&studio).1.path(from, to).unwrap();
    assert!(!path.is_partial && path.points.iter().all(|point| point.z.abs() < 1e-3), "{path:?}");
}
