//! Text in the fonts of scripts/sample/make_test_fonts.py. Their glyphs are boxes of known widths, so at
//! 100 pixels an em a row of pixels tells which glyphs were drawn, and where.

use lodestone_runtime::{
    Font, Handle,
    glam::vec2,
    overlay::{Align, Overlay, Text},
};
use lodestone_tests::{DESKTOP, Picture, Studio, assert_near, repository, studio};

use super::{WHITE, is_lit};
use crate::rig::{Rig, levels};

/// What `cut/` keeps.
const CHARACTERS: &str = "AVBfi e\u{301}بकष्िאב";

/// Has each font whole, and under `cut/` as a subset.
fn open() -> (Studio, Rig) {
    let rule = format!("[[rules]]\nmatch = 'cut/*'\nfont.characters = '{CHARACTERS}'");
    let studio = studio!(&format!("{DESKTOP}{rule}"));
    studio.copy(&repository("tests/fonts"), "");
    studio.copy(&repository("tests/fonts"), "cut");
    studio.cook();
    let mut rig = Rig::open(&studio.built("desktop"));
    rig.size = [400, 300];
    (studio, rig)
}

fn load(rig: &Rig, name: &str) -> Handle<Font> {
    let font = rig.assets.load::<Font>(name);
    font.wait().unwrap();
    font
}

fn draw(rig: &Rig, text: Text<'_>) -> Picture {
    rig.draw_overlay(Overlay::new().text(text, [0.0; 2])).0
}

/// Where the ink starts and ends along a row.
fn edges(picture: &Picture, y: u32) -> Vec<u32> {
    let is_ink = |x: u32| picture.pixel(x, y)[1] > 128;
    (0..picture.size()[0]).filter(|&x| is_ink(x) != (x > 0 && is_ink(x - 1))).collect()
}

fn large<'a>(font: &'a Handle<Font>, text: &'a str) -> Text<'a> {
    Text::new(font, text).size(100.0)
}

#[test]
fn kerning_ligatures_and_joining_scripts_are_the_same_in_a_subset() {
    let (_studio, rig) = open();
    for (name, text, expected) in [
        ("boxes.ttf", "BVe", &[0, 56, 61, 148][..]),
        ("boxes.otf", "AVB", &[0, 107, 112, 168]),
        ("boxes.woff2", "fif", &[0, 38, 43, 68]),
        ("boxes.ttf", "e\u{301}", &[0, 46]),
        ("old.ttf", "BVA", &[0, 113, 118, 173]),
        // From the left: the final, medial and initial forms.
        ("scripts.ttf", "ببب", &[0, 78, 83, 110, 115, 141]),
        // The vowel comes before the ligature of the three signs that it follows.
        ("scripts.ttf", "क्षि", &[0, 10, 15, 105]),
    ] {
        for folder in ["", "cut/"] {
            let font = load(&rig, &format!("{folder}{name}"));
            assert_eq!(
                edges(&draw(&rig, large(&font, text)), 50),
                expected,
                "{text} in {folder}{name}"
            );
            let descriptor = font.get().unwrap().descriptor().clone();
            let is_cut = descriptor.glyphs < descriptor.source_glyphs;
            assert_eq!(is_cut, folder == "cut/" && name != "scripts.ttf");
        }
    }
}

#[test]
fn a_fallback_font_fills_in_and_hebrew_runs_from_the_right() {
    let (_studio, rig) = open();
    let [latin, scripts] = ["boxes.ttf", "scripts.ttf"].map(|name| load(&rig, name));
    let mixed = draw(&rig, large(&latin, "AאבB").fallback(&scripts));
    assert_eq!(edges(&mixed, 50), [0, 55, 60, 130, 135, 165, 170, 226]);
    let from_the_right = draw(&rig, large(&latin, "אבB").fallback(&scripts).wrap(300.0));
    assert_eq!(edges(&from_the_right, 50), [129, 185, 190, 260, 265, 295]);

    // A character that no font has shows as a box, unless a font that may have it is absent.
    let absent = rig.assets.load::<Font>("absent.ttf");
    assert_eq!(edges(&draw(&rig, large(&latin, "कA")), 50), [0, 45, 50, 105]);
    assert_eq!(edges(&draw(&rig, large(&latin, "कA").fallback(&absent)), 50), [50, 105]);
    assert_eq!(draw(&rig, large(&absent, "A").fallback(&latin)).extent(is_lit), None);
}

#[test]
fn lines_break_align_and_measure() {
    let (_studio, rig) = open();
    let font = load(&rig, "boxes.ttf");
    let text = |string| large(&font, string);
    assert!(text("A A\r\n\nB").measure().abs_diff_eq(vec2(145.0, 300.0), 1e-3));
    assert_eq!(text("").measure(), vec2(0.0, 100.0));
    for (string, width, lines) in [
        ("A A", text("A A").measure().x, 1.0),
        ("A A   A", 150.0, 2.0),
        ("AAAAA", 130.0, 3.0),
        ("漢漢漢", 250.0, 2.0),
        ("A A", 0.0, 2.0),
    ] {
        assert_eq!(text(string).wrap(width).measure().y, 100.0 * lines, "{string}");
    }
    for (align, indents) in
        [(Align::Left, [0, 0]), (Align::Center, [28, 70]), (Align::Right, [56, 140])]
    {
        let picture = draw(&rig, text("A A B").wrap(201.0).align(align).line_spacing(1.5));
        assert_eq!([50, 200].map(|y| edges(&picture, y)[0]), indents);
    }
    let mut overlay = Overlay::new();
    overlay.text(text("A").anchor([0.5, 1.0]), [200.0, 200.0]);
    assert_eq!(rig.draw_overlay(&mut overlay).0.extent(is_lit), Some([170, 110, 225, 180]));
}

#[test]
fn an_edge_is_as_bright_as_the_share_of_its_pixel_that_it_covers() {
    let (_studio, rig) = open();
    let font = load(&rig, "boxes.ttf");
    // Each box is 8.25 pixels wide and 10.5 high, and the second starts at 9.
    let picture = draw(&rig, Text::new(&font, "AA").size(15.0));
    for (x, y, share) in [(3, 5, 1.0), (8, 5, 0.25), (3, 1, 0.5), (8, 1, 0.125), (17, 5, 0.25)] {
        assert_near(picture.pixel(x, y), levels([share; 3]), 1);
    }
}

#[test]
fn axes_features_pixels_and_colours_all_show() {
    let (_studio, rig) = open();
    for folder in ["", "cut/"] {
        let [variable, boxes, pixels, colored] = ["variable", "boxes", "pixels", "colored"]
            .map(|name| load(&rig, &format!("{folder}{name}.ttf")));
        let bold = draw(&rig, large(&variable, "AB").variation(b"wght", 650.0));
        assert_eq!(edges(&bold, 50), [0, 75, 80, 136]);
        assert_eq!(edges(&draw(&rig, large(&boxes, "A").feature(b"ss01", true)), 50), [0, 56]);

        // 15 becomes 16, so a pixel of the font is two of the picture.
        let sharp = draw(&rig, Text::new(&pixels, "AB").size(15.0));
        assert_eq!(edges(&sharp, 8), [0, 6, 8, 16]);
        assert_eq!(sharp.share(|pixel| is_lit(pixel) && pixel != [255; 3]), 0.0);

        let picture = draw(&rig, large(&colored, "ABV").color([0.0, 1.0, 0.0, 1.0]));
        assert_eq!([5, 30].map(|x| picture.pixel(x, 50)), [[0, 255, 0], [255, 0, 0]]);
        assert_near(picture.pixel(60 + 14, 50), levels([1.0 - 14.5 / 56.0, 0.0, 14.5 / 56.0]), 1);
        assert_eq!(picture.crop(120, 0, 80, 100).extent(is_lit), Some([1, 30, 51, 80]));
        assert_near(picture.pixel(140, 50), [0, 128, 0], 1);
    }
}

#[test]
fn the_glyph_cache_grows_for_a_frame_and_gives_its_memory_back() {
    let (_studio, rig) = open();
    let font = load(&rig, "boxes.ttf");
    let small = Text::new(&font, "BVe fi").size(20.0);
    let expected = draw(&rig, small.clone());

    // Each of these takes most of a page, and the last is larger than one.
    let mut crowded = Overlay::new();
    crowded.text(small.clone(), [0.0; 2]);
    for size in (0..20).map(|step| 1400.0 + step as f32).chain([9000.0]) {
        crowded.glyph(&font, 2, [200.0, 250.0], size, WHITE);
    }
    let (picture, most) = rig.draw_overlay(&mut crowded);
    assert_eq!(picture.crop(0, 0, 200, 300), expected.crop(0, 0, 200, 300));
    assert_eq!(
        picture.crop(200, 0, 200, 300).extent(|pixel| pixel[0] > 128),
        Some([0, 0, 200, 250])
    );
    let (picture, after) = rig.draw_overlay(Overlay::new().text(small, [0.0; 2]));
    assert!(picture == expected && after.glyph_memory < most.glyph_memory / 4);
}

#[test]
fn text_follows_a_recooked_font_and_the_viewer_shows_its_glyphs() {
    let (studio, rig) = open();
    let font = load(&rig, "boxes.ttf");
    assert_eq!(edges(&draw(&rig, large(&font, "A")), 50), [0, 55]);
    studio.copy(&repository("tests/fonts/pixels.ttf"), "boxes.ttf");
    studio.cook();
    rig.assets.refresh().unwrap();
    assert_eq!(edges(&draw(&rig, large(&font, "A")), 50), [0, 36]);

    // Of its three glyphs, the last is 0.55 of 36 pixels wide.
    let sheet = studio.screenshot("variable.ttf", &["--size=400x300"]);
    assert_eq!(edges(&sheet, 185), [31, 48, 95, 116, 159, 180]);
}
