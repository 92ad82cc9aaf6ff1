//! An importer that does what its source says, line by line, to reach every corner of the engine.

use std::{
    fs,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use lodestone_importer::{
    Content, Context, CookOptions, Error, Importer, Job, Notes, Pipeline, Registry, Report, Result,
    formats::{AssetId, Kind},
    texture::{self, Role, TextureUse},
};
use lodestone_testkit::Project;
use serde::Serialize;

/// Cooks in this process, with `*.recipe` known, and `*.spare` for recipes that are cooked on demand.
pub fn cook(project: &Project, options: &CookOptions) -> Report {
    cook_with_version(project, options, 1)
}

pub fn cook_with_version(project: &Project, options: &CookOptions, version: u32) -> Report {
    Pipeline::open(project.path("pipeline.toml"), &registry(version)).unwrap().cook(options)
}

pub fn registry(version: u32) -> Registry {
    let mut registry = Registry::builtin();
    for is_on_demand in [false, true] {
        registry.importer(Recipe { version, is_on_demand });
    }
    registry.nesting(BOX, refuse_heavy_boxes);
    registry
}

/// The kind of a recipe with the line `box`.
const BOX: Kind = Kind::new("box");

/// A box that says `heavy` may neither need another, nor be needed by one.
fn refuse_heavy_boxes(nested: &[(AssetId, Content)]) -> Vec<(AssetId, Error)> {
    let heavy = nested.iter().filter(|(_, blob)| blob.starts_with(b"heavy"));
    heavy.map(|&(id, _)| (id, Error::new("box-heavy", "it is too heavy to nest"))).collect()
}

struct Recipe {
    version: u32,
    is_on_demand: bool,
}

impl Importer for Recipe {
    fn name(&self) -> &'static str {
        if self.is_on_demand { "spare" } else { "recipe" }
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn suffixes(&self) -> &'static [&'static str] {
        if self.is_on_demand { &[".spare"] } else { &[".recipe"] }
    }

    fn is_on_demand(&self) -> bool {
        self.is_on_demand
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let (mut output, mut needs) = (Vec::new(), Vec::new());
        let (mut kind, mut streams, mut needs_raw) = (Kind::RAW, Vec::new(), Vec::new());
        for line in cx.text()?.lines() {
            let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
            match verb {
                "say" => output.extend(rest.as_bytes()),
                "read" => output.extend(&*cx.read(&cx.resolve(rest)?)?),
                "try" => output.extend(cx.read(&cx.resolve(rest)?).as_deref().unwrap_or(b"none")),
                "locate" => output.extend(format!("{:?}", cx.locate(rest)).as_bytes()),
                "is-source" => output.push(cx.is_source(rest).into()),
                "normal-map" => {
                    let (image, usage) = (cx.resolve(rest)?, TextureUse::new(Role::Normal));
                    needs.push(texture::from_file(cx, &image, usage)?);
                }
                "list" => output.extend(cx.list(rest).concat().as_bytes()),
                "glob" => output.extend(cx.glob(rest)?.concat().as_bytes()),
                "stem" => output.extend(cx.find_stem(rest).concat().as_bytes()),
                "quality" => output.push(cx.quality() as u8),
                "needs" => needs.push(cx.resolve(rest)?),
                "needs-raw" => needs_raw.push(cx.resolve(rest)?),
                "streams" => streams.push(cx.resolve(rest)?),
                "box" => kind = BOX,
                "cooked" => {
                    cx.wait_for_assets()?;
                    let asset = cx.asset(&cx.resolve(rest)?);
                    output.extend(asset.map_or([0; 32], |asset| *asset.content.hash().as_bytes()));
                }
                "warn" => cx.warn(rest, "as the recipe asks"),
                "fail" => return Err(Error::new("recipe-failed", "as the recipe asks")),
                "panic" => panic!("as the recipe asks"),
                "job" => {
                    cx.emit(cx.part(rest), Kind::RAW, cx.spawn(rest, Shout(rest.into())));
                }
                "wait" => output.extend(&*cx.spawn(rest, Shout(rest.into())).wait()?),
                "hog" => drop(cx.spawn(rest, Hog(rest.into()))),
                // Asks in two steps, so that importers wait while they hold a part.
                "build" => {
                    cx.reserve(1 << 20)?;
                    cx.reserve(rest.parse::<u64>().unwrap() << 20)?;
                    MOST_BUILDERS.fetch_max(BUILDERS.fetch_add(1, SeqCst) + 1, SeqCst);
                    std::thread::sleep(Duration::from_millis(5));
                    BUILDERS.fetch_sub(1, SeqCst);
                }
                // Stands in for a user who saves while the cook runs.
                "overwrite" => {
                    let (path, text) = rest.rsplit_once(' ').unwrap();
                    fs::write(path, text).unwrap();
                }
                _ => panic!("no verb {verb}"),
            }
        }
        let asset = cx.emit(cx.name(), kind, output);
        for name in needs {
            asset.needs(name);
        }
        for name in needs_raw {
            asset.needs_kind(name, Kind::RAW);
        }
        for name in streams {
            asset.streams(name);
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Shout(String);

impl Job for Shout {
    const NAME: &'static str = "shout";
    const VERSION: u32 = 1;

    fn memory(&self) -> u64 {
        0
    }

    fn run(self, notes: &mut Notes) -> Result<Vec<u8>> {
        match self.0.as_str() {
            "panic" => panic!("as the job asks"),
            "hoarse" => notes.warn("hoarse", "it is hoarse"),
            _ => {}
        }
        Ok(self.0.to_uppercase().into())
    }
}

static BUILDERS: AtomicU64 = AtomicU64::new(0);
pub static MOST_BUILDERS: AtomicU64 = AtomicU64::new(0);

pub const HOG_MIB: u64 = 40;
static HOGS: AtomicU64 = AtomicU64::new(0);
pub static MOST_HOGS: AtomicU64 = AtomicU64::new(0);

/// Claims memory, and counts how many of its kind run at once.
#[derive(Serialize)]
struct Hog(String);

impl Job for Hog {
    const NAME: &'static str = "hog";
    const VERSION: u32 = 1;

    fn memory(&self) -> u64 {
        HOG_MIB << 20
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        MOST_HOGS.fetch_max(HOGS.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(5));
        HOGS.fetch_sub(1, SeqCst);
        Ok(Vec::new())
    }
}
