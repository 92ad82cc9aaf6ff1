//! The viewer's zoom, mips, channels and frames of a texture.

use image::RgbaImage;
use lodestone_tests::{Screen, Studio, assert_near, studio};
use lodestone_viewer::egui::{Key, PointerButton, pos2};

const QUARTERS: [[u8; 4]; 4] =
    [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [90, 90, 90, 255]];

fn color(quarter: usize) -> [u8; 3] {
    [0, 1, 2].map(|channel| QUARTERS[quarter][channel])
}

fn project() -> Studio {
    let studio = studio!("[platforms.desktop]\ntextures = 'rgba'");
    let picture = RgbaImage::from_fn(8, 8, |x, y| QUARTERS[(x / 4 + y / 4 * 2) as usize].into());
    picture.save(studio.source("a.png")).unwrap();
    let corner =
        RgbaImage::from_fn(8, 8, |x, y| if x.min(y) < 4 { [0; 4] } else { QUARTERS[1] }.into());
    corner.save(studio.source("corner.png")).unwrap();
    studio.write(
        "cells.texture.toml",
        "image = 'a.png'\nsprite = { grid = 4, tags.last = { from = 3, to = 3 } }",
    );
    studio.write("atlas.texture.toml", "atlas.sprites = ['a.png', 'corner.png']");
    studio.write("array.texture.toml", "layers = ['corner.png', 'a.png']");
    studio.cook();
    studio
}

#[test]
fn options_pick_the_place_the_mip_the_channel_and_the_frame() {
    let studio = project();
    let shot =
        |asset: &str, args: &[&str]| studio.screenshot(asset, &[&["--size=64x64"], args].concat());
    let zoomed = shot("a.png", &["--zoom=3", "--center=0,0"]);
    assert_eq!(zoomed.extent(|pixel| pixel == color(0)), Some([32, 32, 44, 44]));
    // The mean of the light of the four, where 90 is 0.102.
    assert_near(shot("a.png", &["--mip=3"]).pixel(5, 5), [143; 3], 1);
    let green = shot("a.png", &["--channel=g"]);
    assert_eq!(
        [green.pixel(5, 5), green.pixel(60, 5), green.pixel(60, 60)],
        [[0; 3], [255; 3], [90; 3]]
    );
    assert_eq!(shot("cells.texture.toml", &["--frame=2"]).share(|pixel| pixel == color(2)), 1.0);
    assert_eq!(shot("array.texture.toml", &["--frame=1"]), shot("a.png", &[]));
    // A trimmed sprite is where it was in its file.
    for picture in [shot("atlas.texture.toml", &["--sprite=corner"]), shot("corner.png", &[])] {
        let shown = [picture.pixel(48, 48), picture.pixel(16, 48), picture.pixel(48, 16)];
        assert_eq!(shown.map(|pixel| pixel == color(1)), [true, false, false]);
        assert_eq!(picture.share(|pixel| pixel == color(1)), 0.25);
    }
    for (option, words) in [("--frame=4", "from 0 to 3"), ("--sprite=x", "no sprite `x`")] {
        studio
            .view(&["cells.texture.toml", "--screenshot=a.png", option])
            .exits_with(2)
            .says(&[words]);
    }
}

#[test]
fn the_window_slides_a_texture_and_plays_a_tag() {
    let studio = project();
    let mut screen = Screen::open(&studio, &["cells.texture.toml"]);
    screen.click("No tag");
    screen.click("last");
    screen.press(Key::H);
    let fitted = screen.picture();
    assert_eq!(fitted.centre(), color(3));
    screen.drag(PointerButton::Primary, pos2(400.0, 200.0), pos2(450.0, 200.0));
    let left =
        |picture: lodestone_tests::Picture| picture.extent(|pixel| pixel == color(3)).unwrap()[0];
    let start = left(fitted);
    assert_eq!(left(screen.picture()), start + 50);
    screen.press(Key::F);
    assert_eq!(left(screen.picture()), start);
}
