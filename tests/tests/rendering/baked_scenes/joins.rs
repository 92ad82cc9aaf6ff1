//! Where surfaces meet, no light leaks, no seam shows and no rim darkens.

use lodestone_runtime::glam::Vec3;
use lodestone_tests::assert_near;

use super::{BAKE, Stage, floor, lamp, largest_difference, object};
use crate::rig::levels;

#[test]
fn a_sealed_room_of_thin_walls_is_black_beside_a_bright_one() {
    // One floor and one ceiling run through both, and the wall between them stands on no texel's edge.
    let partition = |roll: i32| {
        object("square", "white", [0.07, 1.25, 0.0], [2.5, 1.0, 3.0])
            + &format!("rotation = [0, 0, {roll}]\n")
    };
    let scene = [
        BAKE,
        "sky.color = [5, 5, 5]\nsun = { direction = [0.3, -1, 0.2], color = [9, 9, 9] }\n",
        &object("room", "white", [0.0, 1.25, 0.0], [6.0, 2.5, 3.0]),
        &partition(90),
        &partition(-90),
        &lamp([-0.5, 1.0, 0.0], 100.0),
        &object("box", "glow", [-1.5, 0.3, 1.0], [0.6; 3]),
        &object("box", "mirror", [1.0, 0.4, -0.8], [0.8; 3]),
        &(object("box", "white", [0.4, 0.3, 0.7], [0.5; 3]) + "static = false\n"),
    ];
    let mut stage = Stage::new(&scene.concat());
    stage.exposure = 100.0;
    assert_eq!(stage.draw([-2.8, 1.2, 0.0], Vec3::Y).centre(), [255; 3]);
    for (eye, target) in [([2.9, 1.2, 0.0], [0.0, 1.0, 0.0]), ([0.3, 2.2, 1.3], [2.0, 0.0, -1.0])] {
        assert_eq!(stage.draw(eye, target).share(|pixel| pixel != [0; 3]), 0.0);
    }
}

#[test]
fn a_floor_is_lit_right_up_to_a_thin_wall_that_has_darkness_behind_it() {
    let open = [BAKE, &floor("grey", 6.0), &lamp([-1.5, 2.0, 0.0], 10.0)].concat();
    let wall = object("square", "black", [0.07, 1.5, 0.0], [3.0, 1.0, 6.0]);
    let mut walled = Stage::new(&(open.clone() + &wall + "rotation = [0, 0, 90]\n"));
    let (expected, found) = (Stage::new(&open).on_floor(0.0, 0.0)[0], walled.on_floor(0.0, 0.0)[0]);
    assert!(expected > 80 && found.abs_diff(expected) <= 3, "{found} is not {expected}");
    assert_eq!(walled.on_floor(0.14, 0.0), [0; 3]);
}

#[test]
fn tiles_that_abut_or_overlap_look_like_one_floor() {
    let light = [
        BAKE,
        "sky.color = [0.15, 0.2, 0.3]\n",
        &lamp([-1.0, 2.0, 0.5], 3.0),
        &object("box", "grey", [0.0, 1.5, -3.5], [8.0, 3.0, 1.0]),
    ];
    let picture =
        |floor: String| Stage::new(&(light.concat() + &floor)).draw([0.0, 4.5, 0.1], Vec3::ZERO);
    let whole = picture(floor("grey", 6.0));
    for side in [2.0, 2.3] {
        let tiles = (0..9).map(|nth| {
            let [x, z] = [nth % 3, nth / 3].map(|step| 2.0 * (step - 1) as f32);
            object("box", "grey", [x, -0.1, z], [side, 0.2, side])
                + &format!("rotation = [0, {}, 0]\n", 90 * nth)
        });
        let tiled = picture(tiles.collect());
        let (mean, largest) = (tiled.difference(&whole), largest_difference(&tiled, &whole));
        assert!(
            mean < 1.0 && largest <= 5,
            "tiles of {side} m: {mean} in the mean, and up to {largest}"
        );
    }
}

/// All that is white vanishes under an even sky, so any rim or seam is an error.
#[test]
fn props_on_a_floor_have_no_dark_rims_and_their_charts_no_seams() {
    let props = [
        object("box", "white", [-0.83, 0.4, 0.11], [0.8; 3]) + "rotation = [0, 25, 0]\n",
        object("box", "white", [0.9, 0.2, 0.0], [0.9; 3]) + "rotation = [0, 10, 0]\n",
    ];
    let mut stage = Stage::new(
        &[BAKE, "sky.color = [0.4, 0.4, 0.4]\n", &floor("white", 6.0), &props.concat()].concat(),
    );
    for pixel in stage.draw([0.0, 1.6, 2.6], Vec3::ZERO).pixels() {
        assert_near(pixel, levels([0.4; 3]), 6);
    }
}
