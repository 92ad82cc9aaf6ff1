//! SVG drawings: their size, what they may read, their text, and those that would never end.

use std::fs;

use lodestone_testkit::{Project, corpus, damaged, seeds};
use serde_json::json;

use crate::studio::*;

const RED: [u8; 4] = [255, 0, 0, 255];

fn svg(body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' \
         width='40' height='20'>{body}</svg>"
    )
}

fn ink(project: &Project, asset: &str) -> usize {
    mip(project, asset, 0).pixels().filter(|texel| texel[3] > 127).count()
}

#[test]
fn a_drawing_has_its_own_size_unless_a_rule_gives_another() {
    // The left half is red, and the right half translucent.
    let drawing = svg(
        "<rect width='20' height='20' fill='red'/><rect x='20' width='20' height='20' fill='#08f' opacity='.6'/>",
    );
    for (keys, size, red_texels) in [
        ("", [40, 20], 400),
        ("size = 100", [100, 50], 2500),
        ("scale = 0.5", [20, 10], 100),
        ("size = [60, 60]", [60, 60], 900),
    ] {
        let project = project_with(BC, &format!("[[rules]]\nmatch = '*'\ndrawing = {{ {keys} }}"));
        project.write("a.svg", &drawing);
        project.cook();
        let (facts, picture) = (project.inspect("a.svg"), mip(&project, "a.svg", 0));
        assert_eq!(
            [&facts["source_width"], &facts["source_height"], &facts["frames"]],
            [size[0], size[1], 1]
        );
        assert_eq!(picture.pixels().filter(|texel| texel.0 == RED).count(), red_texels, "{keys}");
        assert_near(picture[(size[0] * 3 / 4, size[1] / 2)].0, [0, 136, 255, 153], 1);
    }
}

#[test]
fn a_drawing_as_illustrator_saves_it_cooks() {
    let project = project(RGBA, &[]);
    let text = b"\n<?xml version='1.0' encoding='iso-8859-1'?><!-- <g> \xE9 -->\
        <!DOCTYPE svg PUBLIC '-//W3C//DTD SVG 1.1//EN' 'http://www.w3.org/Graphics/SVG/1.1/DTD/svg11.dtd' [\
        <!ENTITY ns_svg 'http://www.w3.org/2000/svg'>]>\
        <svg xmlns='&ns_svg;' viewBox='0 0 8 6'><style><![CDATA[ g > .a { fill: red } ]]></style>\
        <g><rect class='a' width='8' height='6'/></g></svg>";
    project.write("a.svg", text);
    assert_eq!(project.cook()["diagnostics"], json!([]));
    assert_eq!(*mip(&project, "a.svg", 0), RED.repeat(48));
}

#[test]
fn a_linked_picture_is_an_input_and_follows_a_move() {
    let project = project(RGBA, &[]);
    project
        .write("ui/a.svg", svg("<image width='40' height='20' xlink:href='../art/my%20dot.png'/>"));
    for color in [RED, [0, 0, 255, 255]] {
        project.write("art/my dot.png", png(&paint(2, 1, |_, _| color)));
        assert_eq!(project.cook()["diagnostics"], json!([]));
        assert_eq!(mip(&project, "ui/a.svg", 0)[(20, 10)].0, color);
    }
    project.run(&["mv", "art/my dot.png", "ui/new dot.png"]).success();
    assert!(fs::read_to_string(project.source("ui/a.svg")).unwrap().contains("'new%20dot.png'"));
}

#[test]
fn nothing_outside_the_source_folder_is_read() {
    let project = project(RGBA, &[]);
    let outside = project.path("outside.png");
    fs::write(&outside, png(&paint(2, 1, |_, _| RED))).unwrap();
    let absolute = outside.to_str().unwrap();
    let mut links = vec![
        absolute.into(),
        format!("file://{absolute}"),
        "../outside.png".into(),
        "%2e%2e/outside.png".into(),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, project.source("link.png")).unwrap();
        links.push("link.png".into());
    }
    let image = |link: &str| format!("<image width='40' height='20' href='{link}'/>");
    project.write("inner.svg", svg(&image(absolute)));
    links.push("inner.svg".into());
    for link in links {
        let filtered = format!(
            "<filter id='f'><feImage href='{link}'/></filter><rect width='9' height='9' filter='url(#f)'/>"
        );
        project.write("a.svg", svg(&(image(&link) + &filtered)));
        let warnings = project.cook()["diagnostics"].take();
        let is_reported = |warning: &serde_json::Value| {
            warning["code"] == "svg-link-ignored" && warning.to_string().contains("a.svg")
        };
        assert!(warnings.as_array().unwrap().iter().any(is_reported), "{link}: {warnings}");
        assert_eq!(ink(&project, "a.svg"), 0, "{link}");
    }
    project.write(
        "a.svg",
        format!("<!DOCTYPE svg [<!ENTITY e SYSTEM '{absolute}'>]>{}", svg("<text>&e;</text>")),
    );
    project.run(&["cook"]).exits_with(1).says(&["a.svg", "entity"]);
}

const LABEL: &str = "<text y='16' font-size='16' font-family='Lilita One'>HI</text>";

#[test]
fn text_that_cannot_be_drawn_is_reported() {
    let project = project(RGBA, &[]);
    project.write("a.svg", svg(&format!("{LABEL}<flowRoot><flowPara>Hi</flowPara></flowRoot>")));
    project.run(&["cook"]).success().says(&["needs Lilita One", "left out", "`flowRoot`"]);
    assert_eq!(ink(&project, "a.svg"), 0);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn text_is_drawn_with_the_projects_fonts() {
    let project = project(RGBA, &[]);
    project.write("ui/a.svg", svg(LABEL));
    project.copy(&corpus("game/fonts/montserrat_extra_bold.otf"), "fonts/first.otf");
    project.run(&["cook"]).success().says(&["needs Lilita One", "drawn in Montserrat"]);
    let stand_in = mip(&project, "ui/a.svg", 0);

    project.copy(&corpus("game/fonts/lilita_one_regular.ttf"), "far/away/LilitaOne-Regular.ttf");
    assert_eq!(project.cook()["diagnostics"], json!([]));
    assert!(ink(&project, "ui/a.svg") > 60 && mip(&project, "ui/a.svg", 0) != stand_in);

    project.write("ui/a.svg", svg(&LABEL.replace("HI", "H漢")));
    project.run(&["cook"]).success().says(&["no font has '漢' (U+6F22)"]);
}

#[test]
fn a_drawing_that_would_never_end_is_refused() {
    let tenfold = |link: fn(usize) -> String| String::from_iter((1..12).map(link));
    let entities = tenfold(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)));
    let uses = tenfold(|n| {
        format!("<g id='g{n}'>{}</g>", format!("<use href='#g{}'/>", n - 1).repeat(10))
    });
    let markers = tenfold(|n| {
        format!(
            "<marker id='m{n}'><path d='M0 0{}' marker-mid='url(#m{})'/></marker>",
            " L1 1 L0 2".repeat(5),
            n - 1
        )
    });
    let filtered = |primitive: &str| {
        format!(
            "<filter id='f'>{primitive}</filter><rect width='40' height='20' filter='url(#f)'/>"
        )
    };
    let masks = tenfold(|n| {
        let shapes = format!("<rect class='c{}' width='9' height='9'/>", n - 1).repeat(10);
        format!("<style>.c{n} {{ mask: url(#m{n}) }}</style><mask id='m{n}'>{shapes}</mask>")
    });
    let nested = "<g>".repeat(200) + &"</g>".repeat(200);
    let cases = [
        svg(&format!("{masks}<rect class='c11' width='9' height='9'/>")),
        svg(&format!("<style>a{} {{ fill: red }}</style>{nested}", " g".repeat(12))),
        format!("<!DOCTYPE svg [<!ENTITY e0 'ha'>{entities}]>{}", svg("<text>&e11;</text>")),
        format!(
            "<!DOCTYPE svg [<!ENTITY e '{}'>]>{}",
            "a".repeat(50_000),
            svg(&"&e;".repeat(50_000))
        ),
        svg(&"<g>".repeat(200_000)),
        svg(&format!("<rect id='g0' width='1' height='1'/>{uses}")),
        svg(&format!("{markers}<path d='M0 0 L1 1 L2 2' marker-mid='url(#m11)'/>")),
        svg(&filtered("<feTurbulence baseFrequency='.1' numOctaves='2000000000'/>")),
        svg(
            "<pattern id='p' width='90000' height='90000' patternUnits='userSpaceOnUse'><rect width='1' height='1'/></pattern><rect width='9' height='9' fill='url(#p)'/>",
        ),
    ];
    let project = project(RGBA, &[]);
    for case in cases {
        project.write("a.svg", case);
        project.run(&["cook"]).exits_with(1).says(&["a.svg", "svg-too-complex"]);
    }
    project.write("a.svg", "<svg width='1e6' height='1e6'/>");
    project.run(&["cook"]).exits_with(1).says(&["texture-too-large", "size = "]);
}

#[test]
fn no_damage_to_a_drawing_or_a_pattern_makes_the_importer_panic() {
    let drawing = svg(
        "<style>.a { fill: url(#g) }</style><linearGradient id='g' x2='2'><stop offset='1'/></linearGradient>\
         <pattern id='p' width='0.5' height='0.5'><circle r='3'/></pattern>\
         <filter id='f'><feGaussianBlur stdDeviation='2'/><feMorphology radius='1'/></filter>\
         <g opacity='0.5' transform='rotate(5) scale(2)'><path id='s' class='a' d='M1 1 A4 4 0 1 1 9 9 Z'/></g>\
         <use href='#s' x='9' filter='url(#f)' stroke='url(#p)' stroke-width='2' stroke-dasharray='3 1'/>",
    );
    let pattern = "size = [12, 9]\nsprite = { grid = 3, borders = 1, frames = 5 }\n[mask]\n\
                   image.gradient = { to = [1, 1], stops = [0, 1] }\nby.noise = { cells = 2, octaves = 3 }";
    let project = project_with(RGBA, "[[rules]]\nmatch = '*.svg'\ndrawing = { size = 16 }");
    for seed in 0..seeds(200) {
        let random = &mut fastrand::Rng::with_seed(seed);
        project.write(&format!("{seed}.svg"), damaged(drawing.as_bytes(), random));
        project.write(&format!("{seed}.texture.toml"), damaged(pattern.as_bytes(), random));
    }
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert!(report["cooked"].as_u64() > Some(20));
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    let panics = Vec::from_iter(diagnostics.filter(|one| one["code"] == "importer-panic"));
    assert!(panics.is_empty(), "{panics:?}");
}
