//! The window's panels, keys and mouse.

use std::fs;

use image::RgbImage;
use lodestone_formats::{Kind, MemoryBuild};
use lodestone_runtime::{Archive, source::Folder};
use lodestone_tests::{DESKTOP, Screen, Studio, assert_near, repository, studio};
use lodestone_viewer::egui::{Event, Key, Modifiers, PointerButton, pos2};

const SLAB: &str = "
    sky = { color = [1, 1, 1] }
    materials.rock = { color = [0, 0, 1] }
    [[layers]]
    box = { min = [0, 0, 0], max = [16, 1, 16], material = 'rock' }";

fn paint(studio: &Studio, name: &str, color: [u8; 3]) {
    let picture = RgbImage::from_pixel(16, 16, color.into());
    picture.save(studio.source(name)).unwrap();
}

fn project() -> Studio {
    let studio = studio!(&format!("quality = 'draft'\n{DESKTOP}"));
    studio.write("slab.world.toml", SLAB);
    studio.write("yard.scene.toml", "world = 'slab.world.toml'");
    studio.copy(&repository("assets-src/props/lodestone.glb"), "stone.glb");
    paint(&studio, "Red.png", [200, 40, 40]);
    studio.cook();
    studio
}

#[test]
fn with_no_panels_the_window_holds_what_a_screenshot_holds() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["slab.world.toml", "--camera=8,9,20,10,-30"]);
    screen.press(Key::H);
    let args = ["--size=900x560", "--camera=8,9,20,10,-30"];
    assert_eq!(screen.picture(), studio.screenshot("slab.world.toml", &args));
}

#[test]
fn a_search_ignores_case_and_a_click_opens_what_it_found() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["--tonemap=none"]);
    screen.wait_for("stone.glb");
    screen.click("Search assets");
    // While a field has the keys, they are not the viewer's.
    screen.press(Key::H);
    screen.type_text("png red");
    assert!(!screen.shows("stone.glb"));
    screen.click("Red.png");
    screen.wait_for("bc7, sRGB");
    assert_near(screen.picture().centre(), [200, 40, 40], 2);
}

#[test]
fn dependencies_lead_both_ways_and_back() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["slab.world.toml"]);
    let list = screen.wait_for("Needed by 1").left_bottom();
    screen.click("Needed by 1");
    let first_row = pos2(list.x, list.y + 20.0);
    screen.drag(PointerButton::Primary, first_row, first_row);
    // That is the scene, which needs the world alone.
    assert!(screen.shows("Needed by 0") && screen.shows("Needs 1") && screen.shows("Open"));
    screen.click("Back");
    assert!(screen.shows("Needed by 1") && !screen.shows("Open"));
}

#[test]
fn a_new_cook_changes_the_picture_and_the_list() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["Red.png"]);
    paint(&studio, "Red.png", [40, 200, 40]);
    studio.cook();
    screen.wait_for("reloaded Red.png");
    assert_near(screen.picture().centre(), [40, 200, 40], 2);

    paint(&studio, "new.png", [0; 3]);
    studio.cook();
    screen.wait_for("new.png");
}

#[test]
fn of_a_hundred_thousand_assets_only_those_in_view_are_laid_out() {
    let studio = project();
    let built = studio.built("desktop");
    let blob = Archive::open(Folder::new(&built)).unwrap().read("Red.png");
    let (mut build, blob) = (MemoryBuild::new(), blob.unwrap().to_vec());
    for number in 0..100_000 {
        build.add(&format!("t/{number:05}.png"), Kind::new("texture"), blob.clone(), &[]);
    }
    for (name, bytes) in build.files().unwrap() {
        fs::write(built.join(name), &bytes[..]).unwrap();
    }
    let mut screen = Screen::open(&studio, &["t/00000.png"]);
    screen.wait_for("t/00001.png");
    assert!(screen.0.texts().len() < 100);
    screen.click("Search assets");
    screen.type_text("9999");
    // 9999x and x9999, of which 99999 is both.
    assert!(screen.shows("19 of 100\u{2009}000"));
    screen.wait_for("t/19999.png");
}

#[test]
fn the_console_runs_commands_recalls_them_and_reports_mistakes() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["--tonemap=none", "--camera=8,5,8,0,-90"]);
    screen.press(Key::Backtick);
    screen.enter("gian sky 0");
    assert!(screen.shows("error: `gian` is not a command"));
    screen.enter("dump resources");
    assert!(screen.shows("assets at frame"));
    screen.type_text("ga");
    screen.press(Key::Tab);
    screen.enter("sky 0");
    assert_eq!(screen.picture().pixel(450, 150), [0; 3]);
    screen.enter("gain sky 1");
    assert_eq!(screen.picture().pixel(450, 150), [0, 0, 255]);
    [Key::ArrowUp, Key::ArrowUp, Key::Enter].into_iter().for_each(|key| screen.press(key));
    assert_eq!(screen.picture().pixel(450, 150), [0; 3]);

    // The first Esc only leaves the field.
    screen.press(Key::Escape);
    assert!(!screen.0.has_quit());
    screen.press(Key::Escape);
    assert!(screen.0.has_quit());
}

#[test]
fn a_debug_view_is_picked_from_its_list() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["--camera=8,5,8,0,-90"]);
    screen.click("Shaded");
    screen.click("Normals");
    assert_near(screen.picture().centre(), [128, 255, 128], 1);
}

#[test]
fn the_graphs_count_what_was_drawn() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["stone.glb"]);
    screen.0.size = [900, 900];
    screen.click("Graphs");
    screen.picture();
    screen.idle(2);
    for title in ["CPU time", "Loads", "Queue", "Memory"] {
        screen.wait_for(title);
    }
    assert!(screen.shows("textures and meshes") && !screen.shows("textures and meshes 0 B"));
}

#[test]
fn a_clip_plays_until_it_is_paused() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["stone.glb"]);
    let mut moves = |button| {
        screen.click(button);
        let before = screen.picture().crop(300, 100, 300, 300);
        screen.idle(20);
        before != screen.picture().crop(300, 100, 300, 300)
    };
    assert!(!moves("Pause"));
    assert!(moves("Play"));
}

#[test]
fn a_drag_turns_the_camera_only_if_it_starts_on_the_picture() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["--camera=8,5,8,0,0"]);
    screen.drag(PointerButton::Primary, pos2(800.0, 450.0), pos2(400.0, 300.0));
    assert!(screen.shows("8.000,5.000,8.000,0.0,0.0"));
    screen.drag(PointerButton::Primary, pos2(400.0, 300.0), pos2(500.0, 350.0));
    assert!(screen.shows("8.000,5.000,8.000,-20.0,-10.0"));
}

#[test]
fn a_lost_device_and_any_size_leave_the_window_as_it_was() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["Red.png", "--panels=on"]);
    screen.wait_for("stone.glb");
    let before = screen.picture().crop(0, 40, 900, 200);
    screen.press(Key::Backtick);
    screen.enter("lose device");
    screen.press(Key::Backtick);
    assert_eq!(screen.picture().crop(0, 40, 900, 200), before);

    for tab in ["Render", "Graphs", "Console"] {
        screen.click(tab);
        for size in [[1, 1], [40, 600], [600, 30], [900, 560]] {
            screen.0.size = size;
            screen.idle(2);
            assert_eq!(screen.picture().size(), size);
        }
    }
    assert_near(screen.picture().pixel(450, 170), [200, 40, 40], 2);
}

#[test]
fn lines_that_pile_up_during_a_slow_frame_all_run() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["Red.png"]);
    let key = |key, pressed| Event::Key {
        key,
        physical_key: Some(key),
        pressed,
        repeat: false,
        modifiers: Modifiers::NONE,
    };
    let mut events = vec![key(Key::Backtick, true), Event::Text("`".into())];
    events.push(key(Key::Backtick, false));
    for line in ["first", "second"] {
        events.push(Event::Text(line.into()));
        events.extend([true, false].map(|pressed| key(Key::Enter, pressed)));
    }
    screen.0.step(events).unwrap();
    screen.wait_for("error: `first` is not");
    screen.wait_for("error: `second` is not");
}

#[test]
fn a_click_on_a_file_of_clips_plays_it_on_the_open_model() {
    let studio = project();
    // The same model without its meshes, as an animation is downloaded.
    let glb = fs::read(studio.source("stone.glb")).unwrap();
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut gltf: serde_json::Value = serde_json::from_slice(&glb[20..20 + length]).unwrap();
    for node in gltf["nodes"].as_array_mut().unwrap() {
        node.as_object_mut().unwrap().remove("mesh");
    }
    for unused in ["meshes", "materials", "textures", "images"] {
        gltf.as_object_mut().unwrap().remove(unused);
    }
    gltf["buffers"][0]["uri"] = "spin.bin".into();
    studio.write("spin.bin", &glb[28 + length..]);
    studio.write("spin.gltf", gltf.to_string());
    studio.cook();

    let path = ["play turn; seek 3", "rest", "play spin.gltf; seek 3"];
    let path = path.map(|commands| format!("0,2,4,0,0; {commands}"));
    let frames = studio.fly("stone.glb", &path, &[]).frames;
    assert!(frames[0].difference(&frames[2]) < frames[0].difference(&frames[1]) / 10.0);

    let mut screen = Screen::open(&studio, &["spin.gltf"]);
    screen.wait_for("clips and no mesh");
    screen.click("stone.glb");
    screen.wait_for("Triangles");
    screen.click("Search assets");
    screen.enter("spin");
    assert!(screen.shows("Triangles"));
    // Once among what the file needs, and once in the timeline.
    let texts = screen.0.texts();
    let named = texts.iter().filter(|(it, _)| it == "spin.gltf#animation/turn");
    assert_eq!(named.count(), 2);
}
