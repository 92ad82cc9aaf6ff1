//! The job that has Blender export a file.

use std::{fs, time::Duration};

use lodestone_engine::{Content, Error, IoContext, Job, Notes, Result, Sharing};
use serde::Serialize;
use serde_json::json;

use crate::{
    inputs::{ScratchFile, ScratchSource},
    process::Scratch,
    program::{Blender, Needed},
    settings::{BlendRule, Version},
};

macro_rules! scripts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../python/", $name)))),*] };
}

/// Blender runs the first, which imports the others.
const SCRIPTS: [(&str, &str); 8] = scripts![
    "export_blend.py",
    "clip_events.py",
    "contents.py",
    "drivers.py",
    "evaluated.py",
    "gltf_document.py",
    "linked_data.py",
    "node_extensions.py"
];

/// What a Blender counts for in the memory budget, before its files. This limits how many run at once.
const BLENDER_MEMORY: u64 = 1 << 30;

/// Its result is what [`split`] takes apart.
#[derive(Serialize)]
pub(crate) struct ExportJob {
    files: Vec<ScratchFile>,
    version: Version,
    // Neither changes what a successful export gives.
    #[serde(skip)]
    is_version_named: bool,
    #[serde(skip)]
    timeout: Duration,
}

impl ExportJob {
    pub fn new(files: Vec<ScratchFile>, rule: &BlendRule, saved_by: Version) -> Self {
        let version = rule.version.unwrap_or(saved_by);
        Self { files, version, is_version_named: rule.version.is_some(), timeout: rule.timeout() }
    }

    fn write_inputs(&self, scratch: &Scratch) -> Result<()> {
        let mut bundled = serde_json::Map::new();
        for ScratchFile { place, source } in &self.files {
            match source {
                ScratchSource::Bytes(content) => scratch.write(place, content)?,
                ScratchSource::Bundled(own) => drop(bundled.insert(place.clone(), json!(own))),
                ScratchSource::Missing => {}
            }
        }
        let request = json!({"source": self.files[0].place, "bundled": bundled});
        scratch.write("request.json", request.to_string().as_bytes())?;
        SCRIPTS.iter().try_for_each(|(name, text)| scratch.write(name, text.as_bytes()))
    }
}

impl Job for ExportJob {
    const NAME: &'static str = "blender";
    const VERSION: u32 = 1;
    // Its result decides which meshes and textures there are to share out.
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        let lens = self.files.iter().map(|file| match &file.source {
            ScratchSource::Bytes(content) => content.len() as u64,
            _ => 0,
        });
        BLENDER_MEMORY + 4 * lens.sum::<u64>()
    }

    fn cost(&self) -> Duration {
        Duration::from_secs(2)
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let scratch = Scratch::new(self.timeout)?;
        let needed = Needed { version: self.version, is_named: self.is_version_named };
        let blender = Blender::find(needed, &scratch)?;
        self.write_inputs(&scratch)?;
        let finished = scratch.run(blender.running(SCRIPTS[0].0, &scratch))?;

        let [text, binary, error] =
            ["model.json", "model.bin", "error.txt"].map(|name| scratch.path().join(name));
        if !finished.status.success() || !text.is_file() {
            let cause =
                fs::read_to_string(error).unwrap_or_else(|_| format!("it {}", finished.summary()));
            let message = format!("Blender {} could not export it: {cause}", self.version);
            let help = "check that this Blender opens the file and exports it as glTF";
            return Err(Error::new("blender-failed", message).help(help));
        }
        let mut result = fs::read(&text).or_cannot("read", &text)?;
        // A result that cannot be used must not reach a cache.
        serde_json::from_slice::<serde::de::IgnoredAny>(&result).map_err(unusable)?;
        result.push(0);
        result.extend(fs::read(&binary).or_cannot("read", &binary)?);
        Ok(result)
    }
}

/// The JSON and the buffer in an [`ExportJob`]'s result.
pub(crate) fn split(result: &Content) -> (&[u8], &[u8]) {
    let end = result.iter().position(|&byte| byte == 0).unwrap_or(result.len());
    (&result[..end], result.get(end + 1..).unwrap_or_default())
}

pub(crate) fn unusable(error: serde_json::Error) -> Error {
    Error::new("blender-failed", format!("what Blender exported is not valid: {error}"))
        .help("look in Blender for a value that is infinite or not a number")
}
