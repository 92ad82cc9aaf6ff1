//! Scratch projects and corpus access for Lodestone's tests.

pub mod bench;
mod seeded;
mod watcher;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

pub use crate::{
    seeded::{damaged, seeds},
    watcher::Watcher,
};

/// A `pipeline.toml` with one uncompressed BC platform.
pub const DESKTOP: &str = "[platforms.desktop]\ntextures = \"bc\"\n";

/// A file or folder of the public test corpus.
///
/// Mark a test that calls this `#[ignore = "needs LODESTONE_CORPUS"]`, so that without the corpus
/// it is reported as skipped. `scripts/test` includes such tests when the variable is set.
pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var_os("LODESTONE_CORPUS").expect("LODESTONE_CORPUS is not set");
    let path = Path::new(&root).join(path);
    assert!(path.exists(), "{} is not in the corpus", path.display());
    path
}

/// A project in a temporary folder, driven through the `importer` binary.
pub struct Project {
    importer: PathBuf,
    folder: tempfile::TempDir,
}

impl Project {
    /// An empty project with the given `pipeline.toml`.
    pub fn new(importer: impl Into<PathBuf>, pipeline: &str) -> Self {
        let project = Self { importer: importer.into(), folder: tempfile::tempdir().unwrap() };
        fs::create_dir(project.source("")).unwrap();
        project.configure(pipeline);
        project
    }

    /// A path under the project's root.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// A path under the source folder.
    pub fn source(&self, name: &str) -> PathBuf {
        self.path("assets-src").join(name)
    }

    /// A platform's output folder.
    pub fn built(&self, platform: &str) -> PathBuf {
        self.path("assets-built").join(platform)
    }

    /// Replaces `pipeline.toml`.
    pub fn configure(&self, pipeline: &str) {
        fs::write(self.path("pipeline.toml"), pipeline).unwrap();
    }

    /// Writes a source file, making its folders.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.source(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Copies a file or a folder into the source folder as `name`.
    pub fn copy(&self, from: &Path, name: &str) {
        copy_tree(from, &self.source(name));
    }

    /// The importer with these arguments, ready to run in the project's root.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.importer);
        command.args(args).current_dir(self.folder.path());
        // Or the diagnostics that tests provoke would be annotations on this repository.
        command.env_remove("GITHUB_ACTIONS");
        command
    }

    /// Runs the importer, whatever its exit status.
    pub fn run(&self, args: &[&str]) -> Run {
        self.command(args).output().unwrap().into()
    }

    /// Runs `cook --json`, which must succeed, and returns its report.
    #[track_caller]
    pub fn cook(&self) -> Value {
        self.run(&["cook", "--json"]).success().json()
    }

    /// What `inspect --json` says of an asset of the first platform.
    #[track_caller]
    pub fn inspect(&self, asset: &str) -> Value {
        self.run(&["inspect", asset, "--json"]).success().json()
    }

    /// The rows of `list --json` for the first platform.
    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["list", "--json"]).success().json()).unwrap()
    }

    /// Exports an asset in the format of `extension` and returns the file.
    #[track_caller]
    pub fn export(&self, asset: &str, extension: &str, more_args: &[&str]) -> Vec<u8> {
        let file = format!("export.{extension}");
        let args = [&["export", asset, "-o", &file], more_args].concat();
        self.run(&args).success();
        fs::read(self.path(&file)).unwrap()
    }
}

/// Copies a file or a folder. The copies are writable and have new timestamps.
pub fn copy_tree(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap() {
            let entry = entry.unwrap();
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::write(to, fs::read(from).unwrap()).unwrap();
    }
}

/// A finished run of a program.
#[derive(Debug)]
pub struct Run {
    /// The exit status; `None` after a signal.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Run {
    /// Asserts that the status is 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits_with(0)
    }

    /// Asserts the status.
    #[track_caller]
    pub fn exits_with(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds each of `words`.
    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
