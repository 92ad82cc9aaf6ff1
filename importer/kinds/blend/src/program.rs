//! Finds a Blender of a given version: the program itself, or a Python that has the `bpy` package.

use std::{
    env::{self, consts::EXE_SUFFIX},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use lodestone_engine::{Error, Result};

use crate::{process::Scratch, settings::Version};

/// Lists the only programs to try, as `PATH` lists folders.
const VARIABLE: &str = "LODESTONE_BLENDER";

/// The package's metadata answers at once, where importing it takes a second.
const ASK_PYTHON: &str = "import importlib.metadata as m; print('Blender', m.version('bpy'))";

/// The version that a file needs.
#[derive(Clone, Copy)]
pub(crate) struct Needed {
    pub version: Version,
    /// Whether a rule names it. If not, it is the one that saved the file.
    pub is_named: bool,
}

pub(crate) struct Blender(PathBuf);

impl Blender {
    pub fn find(needed: Needed, scratch: &Scratch) -> Result<Self> {
        let listed = env::var_os(VARIABLE).filter(|list| !list.is_empty());
        let mut candidates: Vec<PathBuf> = match &listed {
            Some(list) => env::split_paths(list).map(program_at).collect(),
            None => installed(),
        };
        // Most installations have their version in their path.
        let series = needed.version.series().to_string();
        candidates.sort_by_key(|path| !path.to_string_lossy().contains(&series));

        let (mut others, mut problem) = (Vec::new(), None);
        for blender in candidates.into_iter().map(Self) {
            match blender.version(scratch) {
                Ok(found) if needed.version.admits(found) => return Ok(blender),
                Ok(found) => others.push((blender.0, found)),
                Err(error) if error.code() == "blender-timeout" => return Err(error),
                // Most Pythons were never meant to be Blender.
                Err(_) if listed.is_none() && blender.is_python() => {}
                Err(error) => problem = problem.or(Some(error)),
            }
        }
        Err(needed.refusal(&others, problem))
    }

    /// The command that runs `script` with no window, no settings of the user's and no scripts of
    /// any file.
    pub fn running(&self, script: &str, scratch: &Scratch) -> Command {
        let mut command = self.command(scratch);
        if !self.is_python() {
            command.args(["--background", "--factory-startup", "--disable-autoexec", "-noaudio"]);
            command.args(["--python-exit-code", "1", "--python"]);
        }
        command.arg(scratch.path().join(script));
        command
    }

    fn is_python(&self) -> bool {
        let own_name = self.0.file_name().unwrap_or_default();
        own_name.to_string_lossy().to_lowercase().starts_with("python")
    }

    fn version(&self, scratch: &Scratch) -> Result<Version> {
        let mut command = self.command(scratch);
        command.args(if self.is_python() { &["-c", ASK_PYTHON][..] } else { &["--version"] });
        let finished = scratch.run(command)?;
        let mut words = finished.output.lines().filter_map(|line| {
            line.strip_prefix("Blender ")?.split(|c: char| !c.is_ascii_digit() && c != '.').next()
        });
        words.find_map(|word| word.parse().ok()).ok_or_else(|| {
            let message =
                format!("{} gave no version: it {}", self.0.display(), finished.summary());
            Error::new("blender-not-found", message)
        })
    }

    fn command(&self, scratch: &Scratch) -> Command {
        let mut command = Command::new(&self.0);
        for name in ["TMPDIR", "TMP", "TEMP"] {
            command.env(name, scratch.path());
        }
        for folder in ["RESOURCES", "CONFIG", "SCRIPTS", "EXTENSIONS", "DATAFILES"] {
            command.env(format!("BLENDER_USER_{folder}"), scratch.path());
        }
        command.env("PYTHONHASHSEED", "0").env_remove("OCIO");
        if !self.is_python() {
            command.env_remove("PYTHONHOME").env_remove("PYTHONPATH");
        }
        // A Linux distribution's Blender takes its modules from the first Python on the path.
        if cfg!(target_os = "linux") && !self.is_python() {
            let first =
                self.0.parent().into_iter().chain([Path::new("/usr/bin")]).map(Path::to_owned);
            command.envs(env::join_paths(first.chain(search_path())).map(|path| ("PATH", path)));
        }
        command
    }
}

impl Needed {
    /// `others` are the Blenders that were found, and `problem` is why one did not answer.
    fn refusal(self, others: &[(PathBuf, Version)], problem: Option<Error>) -> Error {
        let version = self.version;
        let why = if self.is_named { "which `blend.version` names" } else { "which saved it" };
        let need = format!("it needs Blender {version}, {why}");
        let install = format!(
            "install Blender {version}, and set {VARIABLE} to its program if that is not on the PATH"
        );
        let Some((_, first)) = others.first() else {
            let found = problem.as_ref().map_or("no Blender was found", Error::message);
            let error = Error::new("blender-not-found", format!("{need}, and {found}"));
            let help = format!("{install}; or cook with a shared cache that has the result");
            return error.help(help).caused_by(need);
        };
        let found = others.iter().map(|(path, found)| format!("{} is {found}", path.display()));
        let message = format!("{need}, but {}", found.collect::<Vec<_>>().join(" and "));
        let line = format!("`blend = {{ version = \"{}\" }}`", first.series());
        let help = if self.is_named {
            format!("{install}; or change the rule in pipeline.toml to {line}")
        } else {
            format!(
                "to use that one, add the line {line} to the file's rule in pipeline.toml, or to a \
                 new rule with `match = \"**/*.blend\"`; or {install}"
            )
        };
        Error::new("blender-version", message).help(help).caused_by(need)
    }
}

/// The program that a user means by `path`: a file, a name on the `PATH`, or an installation's folder.
fn program_at(path: PathBuf) -> PathBuf {
    let is_bare = path.components().count() == 1;
    let on_path = path.to_str().filter(|_| is_bare).and_then(|name| on_search_path(name).next());
    let path = on_path.or_else(|| program_in(&path)).unwrap_or(path);
    // It is run from another folder. Links stay, since a virtual environment's Python is one.
    std::path::absolute(&path).unwrap_or(path)
}

fn program_in(folder: &Path) -> Option<PathBuf> {
    let places =
        ["blender", "blender.exe", "Contents/MacOS/Blender", "bin/python", "Scripts/python.exe"];
    places.into_iter().map(|place| folder.join(place)).find(|path| path.is_file())
}

fn search_path() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| folder.is_absolute())
}

fn on_search_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let files = search_path().map(move |folder| folder.join(format!("{name}{EXE_SUFFIX}")));
    files.filter(|path| path.is_file())
}

/// Every Blender on the `PATH` and in the folders that installers use, and then the first Python.
fn installed() -> Vec<PathBuf> {
    let under =
        |variable: &str, folder: &str| Some(PathBuf::from(env::var_os(variable)?).join(folder));
    let parents = if cfg!(windows) {
        vec![
            under("ProgramFiles", "Blender Foundation"),
            under("ProgramFiles(x86)", "Steam/steamapps/common"),
        ]
    } else if cfg!(target_os = "macos") {
        vec![Some("/Applications".into()), under("HOME", "Applications")]
    } else {
        vec![Some("/opt".into()), under("HOME", ".steam/steam/steamapps/common")]
    };
    let entries = parents.into_iter().flatten().flat_map(fs::read_dir).flatten().flatten();
    let named = entries
        .filter(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with("blender"));
    let mut in_folders: Vec<_> = named.filter_map(|entry| program_in(&entry.path())).collect();
    in_folders.sort();

    let python = on_search_path("python3").chain(on_search_path("python")).take(1);
    let mut all: Vec<_> = on_search_path("blender").chain(in_folders).chain(python).collect();
    // `/bin` is often a link to `/usr/bin`.
    let mut seen = std::collections::HashSet::new();
    all.retain(|path| seen.insert(path.canonicalize().ok()));
    all
}
