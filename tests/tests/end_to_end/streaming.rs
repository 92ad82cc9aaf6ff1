//! Chunks come and go while the camera flies.

use lodestone_tests::{DESKTOP, Studio, studio};

const WORLD: &str = "road.world.toml";

/// A road 32 chunks long, green but for its red far end.
fn road() -> Studio {
    let studio = studio!(DESKTOP);
    let world = "
        sky = { color = [1, 1, 1] }
        [materials]
        green = { color = [0, 1, 0] }
        red = { color = [1, 0, 0] }
        [[layers]]
        box = { min = [0, 8, 8], max = [1000, 9, 16], material = 'green' }
        [[layers]]
        box = { min = [1000, 8, 8], max = [1024, 9, 16], material = 'red' }";
    studio.write(WORLD, world);
    studio.cook();
    studio
}

fn above(x: u32) -> String {
    format!("{x},20,12,-90,-90")
}

#[test]
fn a_teleport_drops_the_chunks_behind_and_loads_those_ahead() {
    let path = [above(10), above(1012), above(1012) + "; settle", above(10) + "; settle"];
    let flight = road().fly(WORLD, &path, &["--tonemap=none", "--view-distance=50"]);
    let seen: Vec<_> = flight.frames.iter().map(|frame| frame.centre()).collect();
    assert_eq!([seen[0], seen[2]], [[0, 255, 0], [255, 0, 0]]);
    assert_eq!(flight.frames[3], flight.frames[0]);

    // How much arrives on the teleport's own frame is up to the workers.
    let uploaded = flight.counts("uploaded_bytes");
    assert!(uploaded[1] + uploaded[2] > 0, "the far end was loaded early");
    assert!(uploaded[3] > 0, "the near end was never dropped");
    let resident = flight.counts("chunks_resident");
    assert_eq!(resident[3], resident[0]);
}

#[test]
fn a_still_camera_uploads_nothing_and_a_turn_is_final_at_once() {
    let (ahead, behind) = ("500,12,12,-90,-20", "500,12,12,90,-20");
    let path = [ahead, ahead, behind, &format!("{behind}; settle")];
    let flight = road().fly(WORLD, &path, &[]);
    assert_eq!(flight.frames[0], flight.frames[1]);
    assert_eq!(flight.frames[2], flight.frames[3]);
    assert!(flight.frames[2].share(|[r, g, _]| g > 200 && r < 100) > 0.2);
    assert_eq!(flight.counts("uploaded_bytes")[1..], [0; 3]);
}

#[test]
fn a_coarse_level_shows_the_road_on_the_first_frame_after_a_teleport() {
    let path = [above(10), above(700), above(700) + "; settle"];
    let flight = road().fly(WORLD, &path, &["--tonemap=none", "--detail-distance=32"]);
    let uploaded = flight.counts("uploaded_bytes");
    assert!(uploaded[1] + uploaded[2] > 0, "detail was loaded early");
    for frame in &flight.frames {
        let [red, green, _] = frame.centre();
        assert!(red == 0 && green > 240, "{red} {green}");
    }
}
