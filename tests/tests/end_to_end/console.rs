//! Console commands in a path file, and the file of `--stats`.

use lodestone_tests::{DESKTOP, Studio, repository, studio};

/// In front of the lodestone, which is textured and has a clip.
const CAMERA: &str = "0,2,4,0,0";
const MODEL: &str = "lodestone.glb";

fn lodestone() -> Studio {
    let studio = studio!(&format!("quality = 'draft'\n{DESKTOP}"));
    studio.copy(&repository("assets-src/props/lodestone.glb"), MODEL);
    studio.cook();
    studio
}

fn path<const N: usize>(commands: [&str; N]) -> [String; N] {
    commands.map(|command| format!("{CAMERA}; {command}"))
}

#[test]
fn a_reload_and_a_lost_device_leave_the_picture_as_it_was() {
    let path = path(["", "reload lodestone.glb; settle", "lose device", "dump resources"]);
    let flight = lodestone().fly(MODEL, &path, &[]);
    assert!(flight.frames.iter().all(|frame| *frame == flight.frames[0]));
    assert!(flight.output.contains("lodestone.glb#mesh/plinth"), "{}", flight.output);

    assert!(!flight.stats["adapter"].as_str().unwrap().is_empty());
    let frames = flight.stats["frames"].as_array().unwrap();
    assert_eq!(frames.len(), 4);
    for frame in frames {
        assert!(frame["cpu_ms"].as_f64().unwrap() > 0.0);
        assert!(frame["triangles"].as_u64().unwrap() > 1000);
        // Some adapters have no timers.
        assert_eq!(frame["gpu_ms"].is_number(), frames[0]["gpu_ms"].is_number());
    }
}

#[test]
fn a_model_rests_until_it_is_played_and_holds_when_paused() {
    let studio = lodestone();
    let flight = studio.fly(MODEL, &path(["", "", "play turn", "", "pause"]), &[]);
    let frames = &flight.frames;
    assert_eq!(frames[0], studio.screenshot(MODEL, &["--camera", CAMERA]));
    assert!(frames[0] == frames[1] && frames[1] != frames[2] && frames[2] != frames[3]);
    assert_eq!(frames[3], frames[4]);
}

#[test]
fn a_materials_shader_stands_still_until_it_is_played() {
    let studio = studio!(&format!(
        "{DESKTOP}[[rules]]
        match = 'wind/banner.obj'
        model.materials = {{ cloth = 'wind/cloth.material.toml' }}"
    ));
    studio.copy(&repository("assets-src/wind"), "wind");
    studio.cook();
    let path = path(["", "", "seek 1", "rest; play; speed 60", "rest"]);
    let frames = studio.fly("wind/banner.obj", &path, &[]).frames;
    assert!(frames[0] == frames[1] && frames[0] == frames[4]);
    assert_ne!(frames[0], frames[2]);
    // One frame at sixty times the pace is a second.
    assert!(frames[2].difference(&frames[3]) < frames[2].difference(&frames[0]) / 20.0);
}
