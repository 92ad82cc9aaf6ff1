//! Files that are stored as they are: audio, fonts, a game's own data.

use lodestone_engine::{
    Build, Content, Context, Export, FileContext, FileWriter, Importer, Inspector, Registry, Result,
};
use lodestone_formats::{AssetId, Kind};

pub(crate) fn register(registry: &mut Registry) {
    registry.importer(Raw).inspector(Raw).file_writer(Raw);
}

struct Raw;

impl Importer for Raw {
    fn name(&self) -> &'static str {
        "raw"
    }

    fn version(&self) -> u32 {
        1
    }

    /// Only a rule makes a file raw, so that working files are never shipped by accident.
    fn suffixes(&self) -> &'static [&'static str] {
        &[]
    }

    fn accepts_empty(&self) -> bool {
        true
    }

    fn has_jobs(&self) -> bool {
        false
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        cx.emit(cx.name(), Kind::RAW, cx.content());
        Ok(())
    }
}

impl Inspector for Raw {
    fn kind(&self) -> Kind {
        Kind::RAW
    }

    fn describe(&self, _: &Build, _: AssetId) -> Result<serde_json::Value> {
        Ok(serde_json::json!({}))
    }

    fn export(&self, build: &Build, id: AssetId, _: &Export) -> Result<Vec<u8>> {
        Ok(build.bytes(id)?.into())
    }
}

impl FileWriter for Raw {
    fn kind(&self) -> Kind {
        Kind::RAW
    }

    fn version(&self) -> u32 {
        1
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[""]
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        Ok(cx.bytes(cx.id())?.into())
    }
}
