//! `*.scene.toml`: places models, lights, cameras and other scenes.
//!
//! A plain scene holds only ids, so editing a model never recooks the scenes that show it. A scene with
//! `stream` reads its cooked models and nested scenes, and is cut into cells with proxies.
//!
//! | Module | Holds |
//! |---|---|
//! | `read` | the file's keys, checked and turned into objects |
//! | `stream` | cutting those objects into cells, and making the proxies |
//! | `nesting` | the checks of nested scenes that no single import can make |
//! | `inspect` | `inspect` and the report |

mod inspect;
mod nesting;
mod read;
mod stream;

use lodestone_engine::{Context, Importer, Layout, Registry, Result};
use lodestone_formats::{Descriptor, scene::Scene};

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.importer(SceneImporter).nesting(Scene::KIND, nesting::check);
    inspect::register(registry);
}

struct SceneImporter;

impl Importer for SceneImporter {
    fn name(&self) -> &'static str {
        "scene"
    }

    fn version(&self) -> u32 {
        6
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".scene.toml"]
    }

    fn check_len(&self, _: &str, len: u64) -> Result<()> {
        read::check_len(len)
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let read::SceneFile { scene, dependencies, stream } = read::scene_file(cx)?;
        // Other engines get the whole scene as one file, and have no use for cells and proxies.
        if let Some(settings) = stream.filter(|_| cx.layout() != Layout::Files) {
            return stream::cook(cx, scene, dependencies, settings);
        }
        let blob = scene.to_blob()?;
        drop(scene);
        read::add_edges(cx.emit(cx.name(), Scene::KIND, blob), dependencies);
        Ok(())
    }
}
