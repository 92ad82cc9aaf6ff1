//! Sources that are cooked only while a rule or another source wants them.

use lodestone_importer::{CookOptions, Report};
use lodestone_testkit::{DESKTOP, Project};

use crate::{fixtures::*, recipe};

fn cook(project: &Project) -> Report {
    let_files_settle();
    recipe::cook(project, &CookOptions::default())
}

#[test]
fn a_file_is_cooked_only_while_an_ordinary_source_leads_to_it() {
    let project = project(DESKTOP);
    project.write("main.recipe", "say nothing");
    project.write("a/level.spare", "streams /b/kit.spare");
    project.write("b/kit.spare", "streams /a/level.spare");
    project.write("broken.spare", "fail");
    assert_eq!(cook(&project).skipped[".spare"], 3);
    assert_eq!(names(&project), ["main.recipe"]);

    project.write("main.recipe", "needs a/level.spare");
    assert_eq!(cook(&project).skipped[".spare"], 1);
    assert_eq!(names(&project), ["a/level.spare", "b/kit.spare", "main.recipe"]);

    // The two still refer to each other.
    project.write("main.recipe", "say nothing more");
    assert_eq!(cook(&project).skipped[".spare"], 3);
    assert_eq!(names(&project), ["main.recipe"]);
}

#[test]
fn a_rule_that_names_the_importer_is_a_demand() {
    let project = project(&format!("{DESKTOP}[[rules]]\nmatch = \"a.*\"\nimporter = \"spare\""));
    project.write("a.spare", "say a");
    project.write("b.spare", "say b");
    assert!(cook(&project).is_success());
    assert_eq!(["a.spare", "b.spare"].map(|name| blob(&project, name)), [Some(b"a".into()), None]);
}

#[test]
fn a_source_that_only_a_reader_wants_still_has_its_requests_served() {
    let project = project(DESKTOP);
    project.write("bumps.png", flat_normals());
    project.write("level.spare", "normal-map bumps.png");
    project.write("main.recipe", "cooked level.spare");
    assert!(cook(&project).is_success());
    assert_eq!(names(&project), ["bumps.png", "bumps.png#normal", "level.spare", "main.recipe"]);

    project.write("main.recipe", "cooked bumps.png");
    assert!(cook(&project).is_success());
    assert_eq!(names(&project), ["bumps.png", "main.recipe"]);
}

#[test]
fn a_source_that_fails_for_its_reader_is_reported_until_the_reader_goes() {
    let project = project(DESKTOP);
    project.write("other.recipe", "say other");
    project.write("a/level.spare", "fail");
    project.write("b/main.recipe", "cooked /a/level.spare\nfail");
    let report = cook(&project);
    let sources: Vec<_> = report.diagnostics.iter().map(|error| error.source()).collect();
    assert_eq!(sources, ["a/level.spare", "b/main.recipe"]);

    project.write("a/level.spare", "say mended");
    assert!(!cook(&project).is_success());
    std::fs::remove_file(project.source("b/main.recipe")).unwrap();
    assert!(cook(&project).is_success());
    assert_eq!(names(&project), ["other.recipe"]);
}
