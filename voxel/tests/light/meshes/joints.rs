//! Where surfaces meet: no light leaks, and no rim or seam shows.

use glam::{Mat4, Vec3};
use lodestone_formats::world::LightGroup;
use lodestone_light::mesh::{Effort, Lamp, Lights, Material};

use super::sets::*;

/// Points of a floor that come within a centimetre of the sides of a box.
fn all_over(min: Vec3, max: Vec3) -> impl Iterator<Item = Vec3> {
    let (min, max) = (min + 0.01, max - 0.01);
    (0..41 * 41).map(move |nth| {
        (min + (max - min) * at((nth % 41) as f32, 0.0, (nth / 41) as f32) / 40.0).with_y(0.0)
    })
}

fn assert_black(solved: &Solved, object: usize) {
    let lit = solved.lit(object);
    assert!(
        lit.light.groups.iter().all(|(_, light)| light.iter().all(|one| one.rgb() == [0.0; 3]))
    );
    assert!(lit.light.sun.iter().chain(&lit.sun_mask).all(|share| share.rgb() == [0.0; 3]));
}

fn bright(lamp: Vec3) -> Lights {
    Lights { lamps: vec![Lamp::point(lamp, [500.0; 3], LightGroup::of_emitter(1))], ..sunny() }
}

#[test]
fn a_sealed_room_beside_a_bright_one_is_black() {
    // Each wall is an instance of its own, and rounding opens cracks between them.
    let turned = Mat4::from_translation(at(300.3, 7.1, -120.7)) * Mat4::from_rotation_y(0.61);
    for to in [Mat4::IDENTITY, turned] {
        let mut set = Set::default();
        for [corner, u, v] in room(Vec3::ZERO, at(3.0, 2.0, 2.0)) {
            set = set.with_moved(
                &[[Vec3::ZERO, u, v]],
                grey(0.9),
                to * Mat4::from_translation(corner),
            );
        }
        let set =
            set.with_moved(&room(at(3.0, 0.0, 0.0), at(5.0, 2.0, 2.0)), glowing(0.5, 100.0), to);
        let solved = set.solve(bright(to.transform_point3(at(3.1, 1.0, 1.0))));
        (0..6).for_each(|wall| assert_black(&solved, wall));
        assert!(solved.light((6, 3), at(4.0, 0.0, 1.0)) > 300.0);
    }
}

#[test]
fn no_light_passes_under_a_wall_that_stands_on_a_shared_floor() {
    // The wall stands on the centres of texels, between them, and anywhere. It faces either room.
    for (x, faces_the_dark) in [(2.0, true), (2.125, false), (2.06, false), (2.004, true)] {
        let wall = [at(x, 0.0, 0.0), Vec3::Y * 2.0, Vec3::Z * 2.0];
        let set = Set::default().with(&room(Vec3::ZERO, at(4.0, 2.0, 2.0)), grey(0.8));
        let set = set.with(&[if faces_the_dark { flipped(wall) } else { wall }], grey(0.8));
        let solved = set.solve_with(bright(at(3.0, 1.0, 1.0)), &Effort::draft());
        for point in all_over(Vec3::ZERO, at(x, 0.0, 2.0)) {
            for side in 2..6 {
                assert_eq!(solved.light((0, side), point.with_y(point.z)), 0.0, "{x} {point}");
            }
        }
        assert!(solved.light((0, 3), at(2.5, 0.0, 1.0)) > 100.0);
    }
}

#[test]
fn a_sealed_hut_on_sunlit_ground_is_black_into_its_corners() {
    let (min, max) = (at(-1.0, 0.0, -1.0), at(1.0, 2.0, 1.0));
    let mut walls = room(min, max);
    walls.remove(3);
    for angle in [0.0, 0.3, 0.785] {
        let to = Mat4::from_translation(at(0.07, 0.0, 0.02)) * Mat4::from_rotation_y(angle);
        let set = Set::default().with(&[ground(3.0, 0.0)], grey(0.8));
        let solved = set.with_moved(&walls, grey(0.8), to).solve_with(sunny(), &Effort::draft());
        assert_black(&solved, 1);
        for point in all_over(min, max).map(|point| to.transform_point3(point)) {
            assert_eq!(solved.light((0, 0), point), 0.0, "{angle} {point}");
            assert_eq!(solved.sun((0, 0), point), [Vec3::ZERO; 2], "{angle} {point}");
        }
    }
}

#[test]
fn no_light_gets_into_a_double_sided_house_whose_fronts_are_outside() {
    let mut walls = solid(at(-2.0, 0.0, -2.0), at(2.0, 2.5, 2.0));
    walls.remove(3);
    let set = Set::default().with(&[ground(3.0, 0.0)], grey(0.8));
    let material = Material { is_double_sided: true, ..grey(0.8) };
    let solved = set
        .with_moved(&walls, material, Mat4::from_rotation_y(0.3))
        .solve_with(sunny(), &Effort::draft());
    assert_eq!(solved.light((0, 0), Vec3::ZERO), 0.0);
    let (fronts, backs) =
        solved.lit(1).light.groups[LightGroup::SKY].split_at(solved.lit(1).direction.len() / 2);
    assert!(
        fronts.iter().all(|light| light.rgb()[0] > 1.0)
            && backs.iter().all(|light| light.rgb()[0] == 0.0)
    );
}

#[test]
fn a_prop_leaves_no_dark_rim() {
    // White surfaces under an even sky all get the sky's light, whatever they see. The props are
    // sunk, resting or hovering, small or as large as a house, and single- or double-sided.
    let effort = Effort { bounces: 16, ..Effort::draft() };
    for (half, bottom, is_double_sided) in [
        (0.45, 0.0, false),
        (0.45, -0.3, true),
        (0.55, 0.01, false),
        (0.9, 0.0, true),
        (1.6, 0.0, false),
        (0.06, -0.1, false),
    ] {
        let (min, max) = (at(-half, bottom, -half), at(half, 2.0 * half, half));
        let to = Mat4::from_rotation_y(0.4);
        let set = Set::default().with(&[ground(2.5, 0.0)], grey(1.0));
        let set = set.with_moved(&solid(min, max), Material { is_double_sided, ..grey(1.0) }, to);
        let solved = set.solve_with(overcast(), &effort);
        for step in -10..=10 {
            let along = half * step as f32 / 10.0;
            let floor = solved.light((0, 0), to.transform_point3(at(half + 0.005, 0.0, along)));
            let side = solved.light((1, 0), at(half, 0.015, along));
            assert!(floor > 2.5 && side > 2.5, "{half} {bottom} {step}: {floor} {side}");
        }
    }
}

#[test]
fn a_dark_crevice_in_a_wall_leaves_the_floor_beside_it_bright() {
    let parts = [(0.0, 0.05, 0.0, 1.0), (0.08, 0.8, 0.0, 1.0), (0.0, 0.8, 1.0, 1.1)];
    let stones =
        parts.map(|(left, right, bottom, top)| solid(at(left, bottom, -2.0), at(right, top, 2.0)));
    let set = Set::default().with(&[ground(2.6, 0.0)], grey(0.0));
    let solved = set.with(&stones.concat(), grey(0.0)).solve_with(overcast(), &Effort::draft());
    for step in -10..=10 {
        // The foot of a wall sees half of the sky.
        let light = solved.light((0, 0), at(-0.01, 0.0, step as f32 * 0.15));
        assert!(light > 1.4, "{step}: {light}");
    }
}

#[test]
fn tiles_that_abut_or_overlap_show_no_seam() {
    // Only a small window lights them, so their light is noisy until it is smoothed.
    let mut walls = room(at(-2.0, -0.5, -2.0), at(2.0, 2.0, 2.0));
    walls[2] = [at(-2.0, 2.0, -2.0), Vec3::X * 3.4, Vec3::Z * 4.0];
    // Tiles that overlap have their texels in different places. 6 % is three levels of 255.
    for (overlap, tolerance) in [(0.0, 0.015), (0.3, 0.06)] {
        let left = [at(-2.0, 0.0, -2.0), Vec3::Z * 4.0, Vec3::X * (2.0 + overlap)];
        let right = [at(0.0, 0.0, 2.0), Vec3::X * 2.0, Vec3::Z * -4.0];
        let set = Set::default().with(&[left], grey(0.5)).with(&[right], grey(0.5));
        let solved = set.with(&walls, grey(0.5)).solve(overcast());
        for step in -7..=7 {
            let point = at(0.5 * overlap, 0.0, step as f32 * 0.25);
            assert_near(solved.light((0, 0), point), solved.light((1, 0), point), tolerance);
        }
    }
}
