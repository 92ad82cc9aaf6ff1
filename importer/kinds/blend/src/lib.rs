//! `.blend` files, cooked as models through the user's own Blender.
//!
//! Blender never sees the project. The paths in a file are read here, each is looked up through the
//! import's context, and Blender gets copies that name only each other. So the result is a function of
//! the recorded inputs and of the version that the project names, whatever else is on the machine.
//!
//! | Module | Holds |
//! |---|---|
//! | `settings` | the keys of `pipeline.toml` |
//! | `file` | the paths and the version in a `.blend` |
//! | `inputs` | finding the files that those paths mean |
//! | `process`, `program` | finding a Blender, and running it under a time limit |
//! | `export` | the job that has Blender run the scripts in `python/` |
//! | `glb` | turning what they wrote into a GLB with the project's names |

mod export;
mod file;
mod glb;
mod inputs;
mod process;
mod program;
mod settings;

use lodestone_engine::{Context, Importer, Referrer, Registry, Result};

// For the fuzzers.
#[doc(hidden)]
pub use self::file::count_paths;
use self::{export::ExportJob, file::BlendFile, inputs::Inputs, settings::BlendRule};

const SUFFIXES: &[&str] = &[".blend"];

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.importer(BlendImporter).rule::<BlendRule>().references(SUFFIXES, list_references);
}

struct BlendImporter;

impl Importer for BlendImporter {
    fn name(&self) -> &'static str {
        "blend"
    }

    fn version(&self) -> u32 {
        2
    }

    fn suffixes(&self) -> &'static [&'static str] {
        SUFFIXES
    }

    fn is_on_demand(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let rule = cx.rule::<BlendRule>()?;
        let (inputs, copies) = Inputs::gather(cx)?;
        let saved_by = inputs.saved_by;
        if let Some(named) = rule.version.filter(|named| named.is_older_than(saved_by)) {
            let message = format!(
                "Blender {saved_by} saved it, and the older {named} may lose some of it; raise \
                 `blend.version`"
            );
            cx.warn("blend-newer", message);
        }
        let exported = cx.spawn("", ExportJob::new(copies, &rule, saved_by)).wait()?;
        let glb = glb::assemble(cx, &exported, &inputs)?;
        lodestone_model::import_gltf(cx, glb)
    }
}

/// Only Blender can write such a file, so its references are listed and left as they are.
fn list_references(referrer: &mut Referrer<'_>) -> Result<()> {
    let file = BlendFile::read(&referrer.content(), |_| Ok(()))?;
    let mut has_listed = false;
    for stored in &file.paths {
        let path = stored.relative().unwrap_or(&stored.text);
        if let Some(new) = referrer.new_search_path(path) {
            referrer.cannot_rewrite(&stored.text, &format!("//{new}"));
            has_listed = true;
        }
    }
    if !has_listed {
        referrer.look_for_name_in(&file.bytes);
    }
    Ok(())
}
