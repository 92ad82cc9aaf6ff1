//! Axes, angles, the field of view and framing.

use lodestone_tests::{DESKTOP, Picture, Studio, studio};

const WORLD: &str = "compass.world.toml";
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const YELLOW: [u8; 3] = [255, 255, 0];
const CYAN: [u8; 3] = [0, 255, 255];
const MAGENTA: [u8; 3] = [255, 0, 255];

/// Six glowing panels, 2 m wide and each 4 m from the origin.
fn compass() -> Studio {
    let panels = [
        (RED, [8, -2, -2], [9, 2, 2]),
        (CYAN, [-9, -2, -2], [-8, 2, 2]),
        (GREEN, [-2, 8, -2], [2, 9, 2]),
        (MAGENTA, [-2, -9, -2], [2, -8, 2]),
        (BLUE, [-2, -2, 8], [2, 2, 9]),
        (YELLOW, [-2, -2, -9], [2, 2, -8]),
    ];
    let mut world = String::from("voxel_size = 0.5\n");
    for (index, (color, min, max)) in panels.into_iter().enumerate() {
        let emit = color.map(|level| level / 255);
        world += &format!(
            "[materials.m{index}]
            color = [0, 0, 0]
            emit = {emit:?}
            [[layers]]
            box = {{ min = {min:?}, max = {max:?}, material = 'm{index}' }}\n"
        );
    }
    let studio = studio!(DESKTOP);
    studio.write(WORLD, world);
    studio.cook();
    studio
}

#[test]
fn yaw_0_looks_along_minus_z_and_90_along_minus_x_and_pitch_looks_up() {
    let angles = ["0,0", "90,0", "180,0", "-90,0", "0,90", "0,-90"];
    let path = angles.map(|angles| format!("0,0,0,{angles}"));
    let flight = compass().fly(WORLD, &path, &["--tonemap=none"]);
    let seen: Vec<_> = flight.frames.iter().map(Picture::centre).collect();
    assert_eq!(seen, [YELLOW, CYAN, BLUE, RED, GREEN, MAGENTA]);
}

#[test]
fn the_view_is_60_degrees_high_with_x_to_the_right_and_y_up() {
    let args = ["--tonemap=none", "--size=300x200", "--camera", "-1,-1,0,0,0"];
    let picture = compass().screenshot(WORLD, &args);
    assert_eq!(picture.size(), [300, 200]);
    // The panel's near corner is dead ahead, and its far one 2 m right and up at 4 m.
    let side = 100.0 * (2.0 / 4.0) / 30f32.to_radians().tan();
    let expected = [150.0, 100.0 - side, 150.0 + side, 100.0];
    let found = picture.extent(|pixel| pixel == YELLOW).unwrap();
    assert!(
        (0..4).all(|edge| (found[edge] as f32 - expected[edge]).abs() <= 1.0),
        "{found:?} is not {expected:?}"
    );
}

#[test]
fn with_no_camera_a_world_of_any_scale_is_framed() {
    let studio = studio!(DESKTOP);
    let scales = [("tiny.world.toml", 0.001), ("huge.world.toml", 500.0)];
    for (name, voxel_size) in scales {
        let world = format!(
            "voxel_size = {voxel_size:?}
            materials.glow = {{ color = [0, 0, 0], emit = [1, 1, 1] }}
            [[layers]]
            box = {{ min = [100, -50, 7], max = [108, -44, 12], material = 'glow' }}"
        );
        studio.write(name, world);
    }
    studio.cook();
    for (name, _) in scales {
        let picture = studio.screenshot(name, &[]);
        let [left, top, right, bottom] = picture.extent(|pixel| pixel[0] > 0).unwrap();
        assert!(left > 0 && top > 0 && right < 160 && bottom < 120, "{name}");
        assert!(bottom - top > 70, "{name} is {} high", bottom - top);
    }
}
