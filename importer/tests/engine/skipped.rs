//! `importer list --skipped`.

use lodestone_testkit::{DESKTOP, Project};

use crate::fixtures::*;

fn skipped(project: &Project) -> Vec<String> {
    let rows = project.run(&["list", "--skipped", "--json"]).success().json();
    let row = |row: &serde_json::Value| {
        format!("{} {}", row["name"].as_str().unwrap(), row["code"].as_str().unwrap())
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn each_file_that_the_build_has_nothing_of_is_named_with_its_reason() {
    let project = project(&format!("ignore = [\"wip/\", \"*.kra\"]\n{DESKTOP}{RAW}"));
    let files = ["data/a.txt", "notes/design.docx", "wip/x.png", "art/hero.kra", "art/old.blend"];
    for name in files.into_iter().chain(["art/.hidden.png", "art/hero.png.bak"]) {
        project.write(name, "bytes");
    }
    project.write("rock.obj", "mtllib rock.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    project.write("rock.mtl", "newmtl a\nKd 1 0 0\n");
    project.run(&["list", "--skipped"]).exits_with(1).says(&["run `importer cook`"]);

    project.cook();
    project.write("data/new.txt", "since the cook");
    let expected = [
        "art/.hidden.png hidden",
        "art/hero.kra ignored",
        "art/hero.png.bak hidden",
        "art/old.blend not-wanted",
        "data/new.txt not-cooked",
        "notes/design.docx unknown-kind",
        "wip/ ignored",
    ];
    assert_eq!(skipped(&project), expected);
    let text = project.run(&["list", "--skipped"]).success().stdout;
    assert!(text.contains("art/hero.kra: it matches `*.kra` in `ignore`\n"), "{text}");
    assert!(text.contains("notes/design.docx: no importer takes it"), "{text}");
}

#[test]
fn what_no_root_reaches_and_what_failed_are_told_apart_in_both_layouts() {
    for layout in ["packs", "files"] {
        let platform = format!("layout = \"{layout}\"\nroots = [\"data/used.txt\"]\n");
        let project = project(&format!("{DESKTOP}\n{platform}{RAW}"));
        project.write("data/used.txt", "a");
        project.write("data/unused.txt", "b");
        project.write("broken.png", "no picture");
        project.run(&["cook", "--keep-going"]).exits_with(1);
        assert_eq!(skipped(&project), ["broken.png not-cooked", "data/unused.txt unreached"]);
    }
}
