//! Diagnostics under GitHub Actions.

use lodestone_testkit::{DESKTOP, Project, Run};

use crate::fixtures::*;

/// Runs as in a repository whose root is above the project.
fn on_github(project: &Project, args: &[&str]) -> (Run, String) {
    let root = project.path("");
    let mut command = project.command(args);
    command.env("GITHUB_ACTIONS", "true");
    command.env("GITHUB_WORKSPACE", root.parent().unwrap());
    let folder = root.file_name().unwrap().to_str().unwrap();
    (command.output().unwrap().into(), folder.into())
}

/// The lines that the runner would act on.
fn commands(run: &Run) -> Vec<&str> {
    let lines = run.stdout.lines().chain(run.stderr.split(['\r', '\n']));
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    lines.filter(is_command).collect()
}

#[test]
fn diagnostics_point_at_their_file_and_line_in_the_repository() {
    let project = project(&format!("{DESKTOP}[[rules]]\nmatch = \"nothing\"\n"));
    project.write("levels/a.scene.toml", "\n\nwrold = 1\n");
    let (run, folder) = on_github(&project, &["cook", "--json"]);
    assert_eq!(codes(&run.json()), ["rule-unmatched", "toml-key"]);
    let found = commands(&run);
    assert_eq!(found.len(), 2);
    let warning = format!("::warning file={folder}/pipeline.toml,title=rule-unmatched::");
    assert!(found[0].starts_with(&warning), "{found:?}");
    let error =
        format!("::error file={folder}/assets-src/levels/a.scene.toml,line=3,title=toml-key::");
    assert!(found[1].starts_with(&error), "{found:?}");
    assert!(found[1].contains("%0A  help: "), "{found:?}");

    project.configure("\nsuorce = 1\n");
    let (run, _) = on_github(&project, &["cook"]);
    let error = format!("::error file={folder}/pipeline.toml,line=2,");
    assert!(commands(&run)[0].starts_with(&error), "{run:?}");
    assert!(commands(&project.run(&["cook"])).is_empty());
}

#[cfg(unix)]
#[test]
fn no_name_can_issue_a_command() {
    let project = raw_project();
    let name = "a,b::100%\n::error::x ##[error]y.png";
    project.write(name, "not a picture");
    let (run, folder) = on_github(&project, &["cook", "--json"]);
    assert_eq!(run.json()["diagnostics"][0]["source"], name);
    let found = commands(&run);
    assert_eq!(found.len(), 1, "{found:?}");
    let file = format!("{folder}/assets-src/a%2Cb%3A%3A100%25%0A%3A%3Aerror%3A%3Ax ##[error]y.png");
    assert!(found[0].starts_with(&format!("::error file={file},title=")), "{found:?}");

    std::fs::remove_file(project.source(name)).unwrap();
    let name = "::error::##[error].png";
    project.write(name, png(1));
    for args in [&["cook"][..], &["list"], &["explain", name], &["inspect", name]] {
        let run = on_github(&project, args).0.success();
        assert!(commands(&run).is_empty(), "{run:?}");
    }
}

#[cfg(unix)]
#[test]
fn control_characters_in_a_file_name_are_spelt_out() {
    let project = raw_project();
    project.write("a\u{1b}[2J\u{7}\u{9b}.png", "not a picture");
    let (run, _) = on_github(&project, &["cook"]);
    let file = r"/assets-src/a\u{1b}[2J\u{7}\u{9b}.png,";
    assert!(commands(&run)[0].contains(file), "{run:?}");
    assert!(!run.stderr.contains(|letter: char| letter.is_control() && letter != '\n'));
}
