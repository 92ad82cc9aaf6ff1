//! Raw files that a rule gives a kind.

use std::fs;

use lodestone_testkit::{DESKTOP, Project};

use crate::fixtures::*;

fn settings(platform: &str, kind: &str) -> String {
    let rule =
        format!("[[rules]]\nmatch = \"*.yarn\"\nimporter = \"raw\"\nraw = {{ kind = {kind:?} }}");
    format!("{DESKTOP}\n{platform}\n{rule}\n")
}

fn with_dialogue(platform: &str, kind: &str) -> Project {
    let project = project(&settings(platform, kind));
    project.write("intro.yarn", "Hello\r\n");
    project
}

#[test]
fn the_bytes_stay_as_they_are_and_the_kind_follows_the_rule() {
    let project = with_dialogue("", "dialogue");
    project.cook();
    assert_eq!(project.inspect("intro.yarn")["kind"], "dialogue");
    assert_eq!(project.export("intro.yarn", "txt", &[]), b"Hello\r\n");
    project.run(&["verify"]).success();

    project.configure(&settings("", "script"));
    project.cook();
    assert_eq!(project.inspect("intro.yarn")["kind"], "script");
}

#[test]
fn a_folder_of_files_has_it_under_its_own_name() {
    let project = with_dialogue("layout = \"files\"", "dialogue");
    assert_eq!(codes(&project.cook()), [""; 0]);
    assert_eq!(fs::read(project.built("desktop").join("intro.yarn")).unwrap(), b"Hello\r\n");
    assert_eq!(project.list()[0]["kind"], "dialogue");
}

#[test]
fn a_name_that_no_game_could_register_is_refused_at_its_line() {
    let too_long = "seventeen-letters";
    for (kind, cause) in
        [("texture", "built-in"), (too_long, "1 to 16"), ("", "1 to 16"), ("é", "ASCII")]
    {
        with_dialogue("", kind).run(&["cook"]).exits_with(2).says(&["pipeline.toml", cause]);
    }
}
