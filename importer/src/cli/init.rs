//! `importer init`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use lodestone_engine::{Error, IoContext, Result, SETTINGS_FILE};

use super::{Failure, print, shown};

const TEMPLATE: &str = include_str!("pipeline.template.toml");

pub(super) fn init(dir: Option<&Path>, config: Option<&Path>) -> Result<(), Failure> {
    let path: PathBuf =
        dir.unwrap_or(Path::new("")).join(config.unwrap_or(Path::new(SETTINGS_FILE)));
    if path.exists() {
        let error = Error::new("project-exists", format!("{} is already there", path.display()));
        return Err(error.help("edit it, or start the project in another folder").into());
    }
    let root = path.parent().unwrap_or(Path::new(""));
    for folder in ["assets-src", "assets-built"].map(|name| root.join(name)) {
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
    }
    fs::write(&path, TEMPLATE).or_cannot("write", &path)?;
    ignore_in_git(&root.join(".gitignore"))?;
    let sources = shown(&root.join("assets-src"));
    print(format_args!("wrote {}; put sources in {sources} and run `importer cook`", shown(&path)))
}

/// Adds the output and the cache to `.gitignore`, keeping what is there.
fn ignore_in_git(path: &Path) -> Result<()> {
    let known = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let mut more = String::new();
    for name in ["assets-built", ".lodestone"] {
        if !known.lines().any(|line| line.trim().trim_matches('/') == name) {
            more += &format!("/{name}/\n");
        }
    }
    if !more.is_empty() && !known.is_empty() && !known.ends_with('\n') {
        more.insert(0, '\n');
    }
    let file = fs::File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(more.as_bytes())).or_cannot("write", path)
}
