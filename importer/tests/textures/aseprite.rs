//! Aseprite files: their layers, palettes, tilemaps, tags and slices.

use lodestone_testkit::{Project, corpus};
use serde_json::json;

use crate::{
    made_up_aseprite::{file, *},
    studio::*,
};

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];
const CLEAR: [u8; 4] = [0; 4];

fn cook(file: &[u8], rule: &str) -> Project {
    let project = project_with(RGBA, &format!("[[rules]]\nmatch = '*'\n{rule}"));
    project.write("a.aseprite", file);
    project.cook();
    project
}

/// The texels of each frame.
fn texels(file: &[u8], rule: &str) -> Vec<Vec<[u8; 4]>> {
    let frames = frames(&cook(file, rule), "a.aseprite", None);
    frames.iter().map(|frame| frame.pixels().map(|texel| texel.0).collect()).collect()
}

fn dot(layer: i32, x: i32, color: [u8; 4]) -> Vec<u8> {
    cel([layer, x, 0, 255, 0], [1, 1], &color)
}

/// One pixel of each layer, side by side.
fn layered() -> Vec<u8> {
    let mut chunks = vec![
        plain_layer("body"),
        layer("sketch", VISIBLE | 64, [0, 0, 0, 255]),
        layer("shadow", 0, [0, 0, 0, 255]),
        layer("gear", 0, [1, 0, 0, 0]),
        layer("hat", VISIBLE, [0, 1, 0, 255]),
        layer("sword", 0, [0, 1, 0, 255]),
        plain_layer("hat"),
    ];
    chunks.extend([0, 1, 2, 4, 5, 6].into_iter().zip(0..).map(|(layer, x)| dot(layer, x, RED)));
    file([6, 1], 32, 1, &[(100, chunks)])
}

#[test]
fn the_layers_that_the_artist_sees_are_drawn_unless_a_rule_picks_others() {
    for (keys, expected) in [
        ("", "#....#"),
        ("layers = ['shadow']", "..#..."),
        ("layers = ['gear']", "...#.."),
        ("layers = ['body', 'gear/sword']", "#...#."),
        ("layers = ['hat'], hidden_layers = ['gear/hat']", ".....#"),
        ("hidden_layers = ['body']", ".....#"),
    ] {
        let texels = texels(&layered(), &format!("drawing = {{ {keys} }}")).remove(0);
        let shown = texels.iter().map(|&texel| if texel == RED { '#' } else { '.' });
        assert_eq!(String::from_iter(shown), expected, "{keys}");
    }
    let project = cook(&layered(), "");
    project.write("b.texture.toml", "image = 'a.aseprite'\ndrawing.layers = ['shadow', 'cape']");
    project.run(&["cook"]).success().says(&["no layer called `cape`"]);
    assert_eq!(mip(&project, "b.texture.toml", 0)[(2, 0)].0, RED);
    project.write("b.texture.toml", "image = 'a.aseprite'\ndrawing.layers = ['cape']");
    project.run(&["cook"]).exits_with(1).says(&["none of the layers", "`body`, `sketch`"]);
}

#[test]
fn opacity_z_index_and_links_place_each_cel() {
    let layers = [plain_layer("low"), layer("high", VISIBLE, [0, 0, 0, 102])];
    let first =
        [&layers[..], &[dot(0, 0, RED), cel([1, -1, 0, 255, 0], [4, 1], &BLUE.repeat(4))]].concat();
    let raised = vec![linked_cel([0, 0, 0, 255, 1], 0), linked_cel([1, -1, 0, 128, 0], 0)];
    let frames = [(100, first), (100, raised)];
    let expected = [[[153, 0, 102, 255], [0, 0, 255, 102]], [RED, [0, 0, 255, 51]]];
    assert_eq!(texels(&file([2, 1], 32, 1, &frames), ""), expected);
    // In old files a layer's opacity means nothing.
    assert_eq!(texels(&file([2, 1], 32, 0, &frames), "")[0], [BLUE, BLUE]);
}

#[test]
fn a_group_is_blended_as_one_layer_if_the_file_says_so() {
    let members = ["low", "high"].map(|name| layer(name, VISIBLE, [0, 1, 0, 255]));
    let chunks = [
        &[layer("group", VISIBLE, [1, 0, 0, 51])][..],
        &members,
        &[dot(1, 0, RED), dot(2, 0, GREEN)],
    ];
    let frames = [(100, chunks.concat())];
    assert_eq!(texels(&file([1, 1], 32, 3, &frames), ""), [[[0, 255, 0, 51]]]);
    assert_eq!(texels(&file([1, 1], 32, 1, &frames), ""), [[GREEN]]);
}

#[test]
fn each_blend_mode_gives_what_its_formula_does() {
    // Worked out from the formulas of the W3C's Compositing and Blending.
    let expected = [
        [204, 51, 102],
        [41, 20, 82],
        [214, 133, 224],
        [82, 41, 194],
        [51, 51, 102],
        [204, 102, 204],
        [255, 128, 255],
        [0, 0, 128],
        [173, 41, 163],
        [89, 65, 196],
        [153, 51, 102],
        [173, 112, 143],
        [200, 47, 98],
        [51, 102, 204],
        [200, 47, 98],
        [55, 106, 208],
        [255, 153, 255],
        [0, 51, 102],
        [64, 255, 255],
    ];
    let mut chunks = vec![
        plain_layer("below"),
        cel([0, 0, 0, 255, 0], [19, 1], &[51, 102, 204, 255].repeat(19)),
    ];
    for mode in 0..19 {
        chunks.push(layer("above", VISIBLE, [0, 0, mode, 255]));
        chunks.push(cel([mode + 1, mode, 0, 255, 0], [1, 2], &[204, 51, 102, 255].repeat(2)));
    }
    let texels = texels(&file([19, 2], 32, 1, &[(100, chunks)]), "").remove(0);
    for (mode, [r, g, b]) in expected.into_iter().enumerate() {
        assert_near(texels[mode], [r, g, b, 255], 1);
        // Over nothing, every mode is normal.
        assert_eq!(texels[19 + mode], [204, 51, 102, 255]);
    }
}

#[test]
fn grey_and_indexed_pixels_take_their_colours() {
    let grey = vec![plain_layer("a"), raw_cel([0, 0, 0, 255, 0], [1, 1], &[70, 200])];
    assert_eq!(texels(&file([1, 1], 16, 1, &[(100, grey)]), ""), [[[70, 70, 70, 200]]]);

    let indexed = |palettes: [Vec<Vec<u8>>; 2], flags| {
        let [first, second] = palettes;
        let first = [
            first,
            vec![layer("a", flags, [0, 0, 0, 255]), cel([0, 0, 0, 255, 0], [2, 1], &[2, 3])],
        ];
        let second = [second, vec![linked_cel([0, 0, 0, 255, 0], 0)]];
        texels(&file([2, 1], 8, 1, &[(100, first.concat()), (100, second.concat())]), "")
    };
    let old = |kind, top| chunk(kind, &[&[1, 0, 2, 2, 0, 0, top, 0, top, 0]]);
    let changing = [vec![palette(2, &[RED, GREEN]), old(4, 255)], vec![palette(2, &[BLUE])]];
    assert_eq!(indexed(changing, VISIBLE), [[RED, CLEAR], [BLUE, CLEAR]]);
    // The background has no clear index.
    for old in [old(4, 255), old(0x11, 63)] {
        assert_eq!(indexed([vec![old], vec![]], VISIBLE | 8), [[BLUE, GREEN]; 2]);
    }
}

#[test]
fn a_tilemap_draws_its_tiles_with_their_flips() {
    let pixels = [[RED; 4], [RED, GREEN, BLUE, CLEAR]];
    let [x, y, diagonal] = FLIPS;
    let chunks = vec![
        tileset(2, [2, 2], pixels.as_flattened().as_flattened()),
        layer("map", VISIBLE, [2, 0, 0, 255]),
        tilemap_cel(
            [0, 0, 0, 255, 0],
            [1, 6],
            &[0, 1, 1 | x, 1 | y, 1 | diagonal, 1 | diagonal | x],
        ),
    ];
    let expected = [
        [CLEAR; 4],
        [RED, GREEN, BLUE, CLEAR],
        [GREEN, RED, CLEAR, BLUE],
        [BLUE, CLEAR, RED, GREEN],
        [RED, BLUE, GREEN, CLEAR],
        // A quarter turn clockwise.
        [BLUE, RED, CLEAR, GREEN],
    ];
    assert_eq!(texels(&file([2, 12], 32, 1, &[(100, chunks)]), ""), [expected.as_flattened()]);
}

#[test]
fn an_animation_keeps_its_times_tags_and_slices() {
    let facts = cook(&with_everything(), "").inspect("a.aseprite");
    assert_eq!([&facts["frames"], &facts["source_width"], &facts["source_height"]], [3, 4, 4]);
    let sprite = &facts["sprite"];
    // The last has the file's old speed.
    assert_eq!([0, 1, 2].map(|frame| &sprite["frames"][frame]["milliseconds"]), [50, 60, 70]);
    let tag = json!({"name": "walk", "from": 0, "to": 2, "direction": "pingpong", "repeats": 3});
    assert_eq!(sprite["tags"], json!([tag]));
    assert_eq!([&sprite["pivot"], &sprite["borders"]], [&json!([2.0, 4.0]), &json!([1, 1, 1, 1])]);
    assert_eq!(sprite["slices"][0]["keys"][0]["width"], 4);
}

#[test]
fn a_still_drawing_stays_whole_and_its_slices_are_sprites() {
    let chunks = vec![
        plain_layer("a"),
        cel([0, 0, 0, 255, 0], [8, 1], &[RED, GREEN].map(|color| color.repeat(4)).concat()),
        slice("left", 1, &[&[0, 0, 0, 4, 1, 1, 0, 1, 1]]),
        slice("right", 2, &[&[0, 6, 0, 4, 1, 2, 1]]),
    ];
    let project = cook(&file([8, 1], 32, 1, &[(100, chunks)]), "");
    project.write("ui.texture.toml", "atlas.sprites = ['a.aseprite']");
    project.cook();
    assert_eq!(mip(&project, "a.aseprite", 0).dimensions(), (8, 1));
    for (asset, prefix) in [("a.aseprite", ""), ("ui.texture.toml", "a/")] {
        let [left, right] = ["left", "right"].map(|name| format!("{prefix}{name}"));
        let sprites = &project.inspect(asset)["sprites"];
        assert_eq!(sprites[&left]["borders"], json!([1, 0, 2, 0]));
        assert_eq!(sprites[&right]["pivot"], json!([2.0, 1.0]));
        assert_eq!(*frames(&project, asset, Some(&left))[0], RED.repeat(4));
        assert_eq!(
            *frames(&project, asset, Some(&right))[0],
            [GREEN, GREEN, CLEAR, CLEAR].concat()
        );
    }
}

#[test]
fn what_would_take_too_long_is_refused_and_other_programs_files_are_passed_over() {
    let project = project(RGBA, &[]);
    project.write("swatches.ase", "ASEF\0\x01\0\0");
    project.write("scene.ase", "*3DSMAX_ASCIIEXPORT 200");
    project.run(&["cook"]).success().says(&["Adobe swatches", "3ds Max"]);

    let huge_cel = vec![plain_layer("a"), cel([0, 0, 0, 255, 0], [65_535; 2], &RED)];
    let cases = [
        (file([4096; 2], 32, 1, &vec![(100, vec![]); 9]), "texture-too-large"),
        (file([4; 2], 32, 1, &[(100, huge_cel)]), "texture-too-large"),
        (with_everything()[..300].to_vec(), "texture-damaged"),
    ];
    for (file, code) in cases {
        project.write("a.aseprite", file);
        project.run(&["cook"]).exits_with(1).says(&["a.aseprite", code]);
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn real_drawings_cook_and_their_pixel_art_is_exact_on_a_phone() {
    let [plain, phone] = [RGBA, "textures = 'astc'\nastc_block = '8x8'\nmax_texture_size = 16"]
        .map(|platform| {
            let project = project(platform, &[]);
            project.copy(&corpus("game/drawings"), "");
            project.copy(&corpus("game/sprites/fx-1.gif"), "fx-1.gif");
            project.cook();
            project
        });
    assert!(phone.inspect("looking.psd")["source_width"].as_u64() > Some(16));
    for name in ["body-texture.aseprite", "leg-texture.ase", "fx-1.gif"] {
        for (plain, phone) in frames(&plain, name, None).iter().zip(frames(&phone, name, None)) {
            assert!(plain.pixels().any(|texel| texel[3] > 0));
            plain
                .pixels()
                .zip(phone.pixels())
                .for_each(|(plain, phone)| assert_near(phone.0, plain.0, 4));
        }
    }
}
