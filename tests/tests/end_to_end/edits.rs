//! Digging and placing: from a path file, with the mouse, and from a file of edits.

use std::fs;

use lodestone_tests::{DESKTOP, Screen, Studio, assert_near, srgb, studio};
use lodestone_viewer::egui::{Key, PointerButton, pos2};

const WORLD: &str = "slab.world.toml";
const DOWN: &str = "8.5,6,8.5,0,-90";
const BLUE: [u8; 3] = [0, 0, 255];

/// A blue slab, one voxel thick, under a white sky that shows through any hole.
fn slab() -> Studio {
    let studio = studio!(DESKTOP);
    let world = "
        voxel_size = 0.5
        sky = { color = [1, 1, 1] }
        materials.rock = { color = [0, 0, 1] }
        materials.'red clay' = { color = [0.5, 0, 0] }
        [[layers]]
        box = { min = [0, 0, 0], max = [32, 1, 32], material = 'rock' }";
    studio.write(WORLD, world);
    studio.write("other.world.toml", world);
    studio.cook();
    studio
}

fn path<const N: usize>(commands: [&str; N]) -> [String; N] {
    commands.map(|command| format!("{DOWN}; {command}"))
}

#[test]
fn a_dig_is_in_metres_and_what_is_placed_is_lit_like_the_rest() {
    let path = path([
        "",
        "dig 8.5 0.25 8.5 2; settle",
        "place 8.5 0.25 8.5 1 red clay; settle",
        "undo; undo; settle",
    ]);
    let frames = slab().fly(WORLD, &path, &["--tonemap=none"]).frames;
    assert_eq!(frames[0].centre(), BLUE);
    assert_eq!(frames[1].centre(), [255; 3]);
    // The sky is seen through the slab's underside, 6 m from the camera.
    let [left, _, right, _] = frames[1].extent(|pixel| pixel[0] > 128).unwrap();
    let metres = (right - left) as f32 / 120.0 * 2.0 * 6.0 * 30f32.to_radians().tan();
    assert!((metres - 4.0).abs() < 0.2, "{metres}");
    assert_near(frames[2].centre(), [srgb(0.5), 0, 0], 3);
    assert_eq!(frames[3], frames[0]);
}

#[test]
fn settle_waits_until_light_has_come_into_a_room_that_was_opened() {
    let studio = studio!(DESKTOP);
    let room = "
        sky = { color = [1, 1, 1] }
        materials.rock = { color = [0.7, 0.7, 0.7] }
        [[layers]]
        box = { min = [0, 0, 0], max = [12, 6, 12], material = 'rock' }
        [[layers]]
        box = { min = [1, 1, 1], max = [11, 5, 11], material = 'air' }";
    studio.write("room.world.toml", room);
    studio.cook();
    let path = ["", "dig 6 5.5 6 3; settle", "", "", "settle"];
    let path = path.map(|commands| format!("6,4,6,0,-90; {commands}"));
    let frames = studio.fly("room.world.toml", &path, &[]).frames;
    assert_eq!(frames[0].mean(), [0.0; 3]);
    assert!(frames[1].centre()[0] > 100, "{:?}", frames[1]);
    assert!(frames[2..].iter().all(|frame| *frame == frames[1]));
}

#[test]
fn edits_outlive_another_asset_a_lost_device_and_the_process() {
    let studio = slab();
    let path = path([
        "dig 8.5 0.25 8.5 2; save edits saves/my hole.edits",
        "open other.world.toml",
        "open slab.world.toml",
        "lose device",
        "clear edits; settle",
        "load edits saves/my hole.edits; settle",
    ]);
    let frames = studio.fly(WORLD, &path, &["--tonemap=none"]).frames;
    let has_hole = frames.iter().map(|frame| frame.centre() != BLUE);
    assert_eq!(Vec::from_iter(has_hole), [true, false, true, true, false, true]);
    let args = ["--tonemap=none", "--camera", DOWN, "--edits=saves/my hole.edits"];
    assert_eq!(studio.screenshot(WORLD, &args), frames[0]);
}

#[test]
fn a_bad_edit_is_named_and_harms_no_file() {
    let studio = slab();
    let fly = |commands: &str| {
        fs::write(studio.path("p.txt"), format!("{DOWN}; {commands}")).unwrap();
        studio.view(&[WORLD, "--path=p.txt"]).exits_with(2)
    };
    fly("dig 1 2 3 -1").says(&["p.txt:1", "negative"]);
    fly("dig 1e30 2 3 1").says(&["p.txt:1", "origin"]);
    fly("dig 1 2 3 5000").says(&["p.txt:1", "in parts"]);
    fly("place 1 2 3 1 gold").says(&["gold", "rock", "red clay"]);
    fly("load edits pipeline.toml").says(&["pipeline.toml", "save edits"]);
    let before = fs::read(studio.path("pipeline.toml")).unwrap();
    fly("save edits pipeline.toml").says(&["pipeline.toml", "another name"]);
    assert_eq!(fs::read(studio.path("pipeline.toml")).unwrap(), before);
    let run = studio.view(&["--screenshot=s.png", "--edits=none.edits"]);
    run.exits_with(1).says(&["none.edits"]);
}

#[test]
fn a_click_digs_under_the_pointer_and_quitting_offers_to_save() {
    let studio = slab();
    studio.fly(WORLD, &path(["save edits mine.edits"]), &[]);
    let edits = format!("--edits={}", studio.path("mine.edits").display());
    let args = [WORLD, "--tonemap=none", "--camera", DOWN, &edits];
    let mut screen = Screen::open(&studio, &args);
    let (here, there) = (pos2(360.0, 150.0), pos2(540.0, 400.0));
    screen.drag(PointerButton::Primary, there, there);
    screen.click("Dig");
    screen.drag(PointerButton::Primary, here, here);
    let picture = screen.picture();
    assert_eq!([picture.pixel(360, 150), picture.pixel(540, 400)], [[255; 3], BLUE]);

    screen.click("red clay");
    screen.drag(PointerButton::Secondary, there, there);
    assert_near(screen.picture().pixel(540, 400), [srgb(0.5), 0, 0], 12);

    screen.press(Key::Escape);
    screen.click("Cancel");
    assert!(!screen.0.has_quit());
    screen.press(Key::Escape);
    screen.click("Save and quit");
    assert!(screen.0.has_quit());
    let saved = studio.screenshot(WORLD, &args[1..]);
    assert!(saved.share(|pixel| pixel == [255; 3]) > 0.0);
}
