//! A scratch project with both programs at hand.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
};

use lodestone_testkit::{Project, Run};
use serde_json::Value;

use crate::Picture;

/// A path under the repository's root.
pub fn repository(path: &str) -> PathBuf {
    // Built for Windows on Linux, the folder has no drive, and a command may run on another.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// A [`Project`] that can also be looked at. Make one with [`studio!`](crate::studio!).
///
/// Pictures are 160×120 unless the arguments hold a `--size`: they are drawn on the CPU in CI.
pub struct Studio {
    project: Project,
    viewer: PathBuf,
}

/// What a run of `viewer --path` wrote.
#[derive(Debug)]
pub struct Flight {
    /// One picture for each line of the path.
    pub frames: Vec<Picture>,
    /// The file of `--stats`.
    pub stats: Value,
    /// What console commands printed.
    pub output: String,
}

impl Flight {
    /// One of the counts of `--stats`, for each frame.
    #[track_caller]
    pub fn counts(&self, key: &str) -> Vec<u64> {
        let frames = self.stats["frames"].as_array().unwrap();
        frames.iter().map(|it| it[key].as_u64().unwrap()).collect()
    }
}

impl Studio {
    /// An empty project with the given programs and `pipeline.toml`.
    pub fn new(importer: &str, viewer: &str, pipeline: &str) -> Self {
        Self { project: Project::new(importer, pipeline), viewer: viewer.into() }
    }

    /// Takes the repository's sample project: its settings and its sources.
    pub fn copy_sample(&self) {
        self.configure(&fs::read_to_string(repository("pipeline.toml")).unwrap());
        self.copy(&repository("assets-src"), "");
    }

    /// The viewer with these arguments and no display, ready to run in the project's root.
    pub fn viewer(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.viewer);
        command.args(args).current_dir(self.path(""));
        for display in ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"] {
            command.env_remove(display);
        }
        if !args.iter().any(|arg| arg.starts_with("--size")) {
            command.args(["--size", "160x120"]);
        }
        command
    }

    /// Runs the viewer, whatever its exit status.
    pub fn view(&self, args: &[&str]) -> Run {
        self.viewer(args).output().unwrap().into()
    }

    /// Runs `viewer ASSET --screenshot`, which must succeed.
    #[track_caller]
    pub fn screenshot(&self, asset: &str, more_args: &[&str]) -> Picture {
        let args = [&[asset, "--screenshot", "screenshot.png"], more_args].concat();
        self.view(&args).success();
        Picture::open(&self.path("screenshot.png"))
    }

    /// Runs `viewer ASSET --path` over these lines, which must succeed.
    #[track_caller]
    pub fn fly(&self, asset: &str, lines: &[impl AsRef<str>], more_args: &[&str]) -> Flight {
        let lines: Vec<_> = lines.iter().map(AsRef::as_ref).collect();
        fs::write(self.path("path.txt"), lines.join("\n")).unwrap();
        let files = ["--path=path.txt", "--frames=frames", "--stats=stats.json"];
        let run = self.view(&[&[asset], &files[..], more_args].concat());
        let output = run.success().stdout;
        let frame = |index| Picture::open(&self.path(&format!("frames/{index:04}.png")));
        let flight = Flight {
            frames: (0..lines.len()).map(frame).collect(),
            stats: serde_json::from_slice(&fs::read(self.path("stats.json")).unwrap()).unwrap(),
            output,
        };
        fs::remove_dir_all(self.path("frames")).unwrap();
        flight
    }
}

impl Deref for Studio {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}
