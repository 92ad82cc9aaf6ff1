//! Animated GIFs, sheets that a grid cuts, and atlases of them all.

use std::{fs, path::Path};

use image::{RgbaImage, imageops::crop_imm};
use serde_json::{Value, json};

use crate::{made_up_aseprite, studio::*};

fn gif_case(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/gif-frames").join(name))
        .unwrap()
}

/// ImageMagick's frames of a GIF, with the colour of clear pixels zeroed.
fn coalesced(stem: &str, height: u32) -> Vec<RgbaImage> {
    let strip = image::load_from_memory(&gif_case(&format!("{stem}.png"))).unwrap().into_rgba8();
    let frame = |index| paint(strip.width(), height, |x, y| seen(strip[(x, index * height + y)].0));
    (0..strip.height() / height).map(frame).collect()
}

#[test]
fn a_gifs_frames_are_those_that_imagemagick_shows() {
    for platform in [RGBA, BC, ASTC] {
        let project = project(platform, &[]);
        project.write("a.gif", gif_case("disposals.gif"));
        project.write("b.material.toml", "textures.color = 'a.gif'\nalpha = 'blend'");
        project.cook();
        let (facts, expected) = (project.inspect("a.gif"), coalesced("disposals", 11));
        assert_eq!(
            [&facts["frames"], &facts["source_width"], &facts["source_height"]],
            [5, 13, 11]
        );
        assert!(frames(&project, "a.gif", None) == expected);
        // Browsers show a delay of under 20 ms as 100, and count the loops after the first.
        let times = [0, 1, 2, 3, 4].map(|frame| &facts["sprite"]["frames"][frame]["milliseconds"]);
        assert_eq!(times, [100, 100, 20, 70, 1500]);
        assert_eq!(
            [&facts["sprite"]["repeats"], &facts["sprite"]["x"], &facts["sprite"]["y"]],
            [3, 0, 0]
        );
        // A material gets the first frame as a picture of its own.
        assert!(frames(&project, "a.gif#color-blend", None) == expected[..1]);
    }
}

#[test]
fn a_gif_needs_no_trailer_but_one_that_is_cut_short_or_huge_is_refused() {
    let (project, gif) = (project(RGBA, &[]), gif_case("disposals.gif"));
    project.write("a.gif", &gif[..gif.len() - 1]);
    project.cook();
    assert_eq!(project.inspect("a.gif")["frames"], 5);
    project.write("a.gif", &gif[..gif.len() - 4]);
    project.run(&["cook"]).exits_with(1).says(&["a.gif", "cut short"]);
    project.write("a.gif", [&gif[..6], &[0, 32, 0, 32], &gif[10..]].concat());
    project.run(&["cook"]).exits_with(1).says(&["5 frames of 8192×8192", "frames = "]);
}

/// 3×2 cells of 5×4 pixels, with a margin of 1 and 2 between. The last equals the first.
fn sheet() -> RgbaImage {
    paint(21, 12, |x, y| {
        let (x, y) = (x + 6, y + 5);
        let cell = (x / 7 + 3 * (y / 6) + 1) % 5;
        if x % 7 < 5 && y % 6 < 4 {
            [50 * cell as u8, 40 * (x % 7) as u8, 60 * (y % 6) as u8, 255]
        } else {
            [255; 4]
        }
    })
}

#[test]
fn a_grid_cuts_a_sheet_into_cells_with_names_and_tags() {
    for grid in ["grid = [5, 4]", "cells = [3, 2]"] {
        let rule = format!(
            "[[rules]]\nmatch = '*'\n[rules.sprite]\n{grid}\nmargin = 1\nspacing = 2\npivot = 'bottom'\n\
             names = ['', 'key']\nmilliseconds = 80\ntags.spin = {{ from = 1, to = 4, direction = 'reverse' }}"
        );
        let project = project_with(BC, &rule);
        project.write("s.png", png(&sheet()));
        assert_eq!(project.cook()["diagnostics"], json!([]));
        let cell =
            |index: u32| crop_imm(&sheet(), 1 + index % 3 * 7, 1 + index / 3 * 6, 5, 4).to_image();
        assert!(frames(&project, "s.png", None) == Vec::from_iter((0..6).map(cell)));
        assert!(frames(&project, "s.png", Some("key")) == [cell(1)]);
        let sprite = &project.inspect("s.png")["sprite"];
        assert_eq!(sprite["frames"][5], sprite["frames"][0]);
        assert_eq!([&sprite["columns"], &sprite["frames"][3]["milliseconds"]], [3, 80]);
        assert_eq!(
            [&sprite["pivot"], &sprite["tags"][0]["direction"]],
            [&json!([2.5, 4.0]), &json!("reverse")]
        );
    }
}

#[test]
fn settings_that_do_not_fit_the_picture_say_so() {
    let project = project(RGBA, &[]);
    project.write("s.png", png(&sheet()));
    for (keys, status, words) in [
        ("grid = 5", 0, "leaves out 1 pixels at the right and 2"),
        ("grid = 22", 1, "does not fit in 21×12"),
        ("grid = 0", 1, "from 1 to"),
        ("cells = 3\nnames = ['a', 'a']", 1, "two cells are called `a`"),
        ("cells = 3\nmilliseconds = [1, 2]", 1, "each of its 9 frames"),
        ("cells = 3\ntags.a = { from = 2, to = 9 }", 1, "from 0 to 8"),
        ("borders = 7", 1, "`borders` do not fit"),
        ("pivot = 'middle'", 1, "`center`"),
    ] {
        project.write("s.texture.toml", format!("image = 's.png'\n[sprite]\n{keys}"));
        project.run(&["cook"]).exits_with(status).says(&["s.texture.toml", words]);
    }
}

fn blob(x: u32, y: u32) -> [u8; 4] {
    if (3..8).contains(&x) && (5..7).contains(&y) { [20 * x as u8, 9, 200, 255] } else { [0; 4] }
}

const ATLAS: &str = "
    atlas.folder = 'ui'
    sprites.panel.borders = [1, 2, 3, 4]
    sprites.blob.pivot = [4, 6]
    sprites.cells = { grid = [5, 4], margin = 1, spacing = 2, names = ['first'] }";

fn with_members(platform: &str) -> lodestone_testkit::Project {
    let project = project(platform, &[]);
    for name in ["blob", "twin", "panel"] {
        project.write(&format!("ui/{name}.png"), png(&paint(16, 16, blob)));
    }
    project.write("ui/cells.png", png(&sheet()));
    project.write("ui/fire.gif", gif_case("disposals.gif"));
    project.write("ui/hero.aseprite", made_up_aseprite::with_everything());
    // The working file of an export is no second sprite.
    project.write("ui/blob.aseprite", made_up_aseprite::with_everything());
    project.write("ui/dot.svg", "<svg viewBox='0 0 8 8'><rect x='2' width='3' height='4'/></svg>");
    project.write("ui.texture.toml", ATLAS);
    project.cook();
    project
}

#[test]
fn an_atlas_trims_and_shares_its_frames_and_keeps_their_pivots_and_borders() {
    let project = with_members(BC);
    let sprites = &project.inspect("ui.texture.toml")["sprites"];
    let names = Vec::from_iter(sprites.as_object().unwrap().keys());
    assert_eq!(
        names,
        ["blob", "cells", "cells/first", "dot", "fire", "hero", "hero/panel", "panel", "twin"]
    );
    assert_eq!(sprites["blob"]["trim"], json!({"x": 3, "y": 5, "width": 5, "height": 2}));
    assert_eq!(sprites["dot"]["trim"], json!({"x": 2, "y": 0, "width": 3, "height": 4}));
    assert_eq!(sprites["blob"]["pivot"], json!([4.0, 6.0]));
    assert_eq!(
        [&sprites["twin"]["x"], &sprites["twin"]["y"]],
        [&sprites["blob"]["x"], &sprites["blob"]["y"]]
    );
    assert_eq!(
        [&sprites["panel"]["width"], &sprites["panel"]["borders"]],
        [&json!(16), &json!([1, 2, 3, 4])]
    );
    assert_eq!(sprites["hero"]["tags"][0]["name"], "walk");
    let of = |name| frames(&project, "ui.texture.toml", Some(name));
    assert!(of("blob") == [paint(16, 16, blob)] && of("fire") == coalesced("disposals", 11));
    assert!(of("hero") == frames(&project, "ui/hero.aseprite", None));

    project.write("ui.texture.toml", "[atlas]\nfolder = 'ui'\ntrim = false");
    project.cook();
    assert_eq!(project.inspect("ui.texture.toml")["sprites"]["blob"]["width"], 16);
}

#[test]
fn no_sprite_takes_its_neighbours_colour_in_any_mip_even_where_it_is_clear() {
    // Each is one colour with clear holes, so any other colour comes from a neighbour.
    let color = |index: u32| {
        [255 * (index & 1), 255 * (index >> 1 & 1), 255 * (index >> 2 & 1)].map(|level| level as u8)
    };
    for (platform, keys) in
        [(RGBA, "bleed = true"), (BC, "exact = false"), (ASTC, "astc_block = '8x5'")]
    {
        let project = project(platform, &[]);
        for index in 0..8 {
            let [r, g, b] = color(index);
            let holed = |x: u32, y: u32| {
                if (x / 4 + y / 4 + index).is_multiple_of(2) { [r, g, b, 255] } else { [0; 4] }
            };
            project.write(&format!("s/{index}.png"), png(&paint(8 + index % 2 * 4, 12, holed)));
        }
        project.write("a.texture.toml", format!("atlas.folder = 's'\ntexture = {{ {keys} }}"));
        project.cook();
        let facts = project.inspect("a.texture.toml");
        for level in 0..3 {
            let atlas = mip(&project, "a.texture.toml", level);
            for index in 0..8 {
                let [x, y, width, height] = rectangle(&facts["sprites"][index.to_string()]);
                for row in (y >> level) - 1..=(y + height).div_ceil(1 << level) {
                    for column in (x >> level) - 1..=(x + width).div_ceil(1 << level) {
                        let ([r, g, b], found) = (color(index), atlas[(column, row)].0);
                        assert_near(found, [r, g, b, found[3]], 8);
                    }
                }
            }
        }
    }
}

#[test]
fn other_engines_get_a_json_hash_beside_the_picture() {
    let project = with_members("layout = 'files'\ntextures = 'png'");
    let read = |file: &str| fs::read(project.built("only").join(file)).unwrap();
    let parse = |file: &str| serde_json::from_slice::<Value>(&read(file)).unwrap();
    let assets = &parse("manifest.json")["assets"];
    assert_eq!(assets["ui.texture.toml#sprites"]["dependencies"], json!(["ui.texture.toml"]));
    assert_eq!(assets["ui/blob.png#sprites"], Value::Null);
    let sheet = parse(assets["ui.texture.toml#sprites"]["file"].as_str().unwrap());
    let atlas = image::load_from_memory(&read(sheet["meta"]["image"].as_str().unwrap())).unwrap();
    assert_eq!(sheet["meta"]["size"], json!({"w": atlas.width(), "h": atlas.height()}));
    let frame = &sheet["frames"]["blob"];
    assert_eq!(frame["spriteSourceSize"], json!({"x": 3, "y": 5, "w": 5, "h": 2}));
    assert_eq!(
        [&frame["sourceSize"], &frame["pivot"]],
        [&json!({"w": 16, "h": 16}), &json!({"x": 0.25, "y": 0.375})]
    );
    let [x, y] = ["x", "y"].map(|key| frame["frame"][key].as_u64().unwrap() as u32);
    assert_eq!(atlas.into_rgba8()[(x, y)].0, blob(3, 5));
    assert_eq!(
        sheet["frames"]["panel"]["scale9Borders"],
        json!({"x": 1, "y": 2, "w": 12, "h": 10})
    );
    assert_eq!(sheet["animations"]["hero/walk"], json!(["hero#0", "hero#1", "hero#2", "hero#1"]));

    let hero = parse("ui/hero.aseprite@sprites.json");
    assert_eq!(
        [&hero["meta"]["image"], &hero["meta"]["frameTags"][0]["repeat"]],
        ["hero.aseprite.png", "3"]
    );
    assert_eq!(hero["frames"]["1"]["duration"], 60);
}
