//! The sample project.

use std::{fs, path::Path};

use lodestone_tests::{DESKTOP, repository, studio};

const SHOWCASE: &str = "showcase.scene.toml";

fn size_of(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size_of(&entry.unwrap().path())).sum(),
        Err(_) => fs::metadata(path).unwrap().len(),
    }
}

#[test]
fn the_sources_are_under_5_mb() {
    assert!(size_of(&repository("assets-src")) < 5_000_000);
}

#[test]
fn the_sample_cooks_without_a_warning_and_shows_a_lit_cave() {
    let studio = studio!(DESKTOP);
    studio.copy_sample();
    let cook = ["cook", "--quality=draft", "--deny-warnings", "--json"];
    studio.run(&cook).success();
    assert_eq!(studio.run(&cook).success().json()["cooked"], 0);
    studio.run(&["verify", "--platform=mobile"]).success();

    let picture = studio.screenshot(SHOWCASE, &["--size=320x180"]);
    let share = |test: fn([i32; 3]) -> bool| picture.share(|pixel| test(pixel.map(i32::from)));
    assert!(share(|[r, g, b]| r + g + b < 15) < 0.05, "much is black");
    assert!(share(|[r, g, b]| r + g + b > 750) < 0.05, "much is white");
    assert!(share(|[r, _, b]| r > b + 40) > 0.03, "little is warm");
    assert!(share(|[r, _, b]| b > r + 40) > 0.03, "little is cool");
}
