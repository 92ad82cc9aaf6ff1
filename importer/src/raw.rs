//! Files that are stored as they are, such as a game's own data.

use lodestone_engine::{
    Build, Content, Context, Export, FileContext, FileWriter, Importer, Inspector, Registry,
    Result, RuleSettings,
};
use lodestone_formats::{AssetId, Kind};
use serde::Deserialize;

pub(crate) fn register(registry: &mut Registry) {
    registry.importer(Raw).rule::<RawRule>().inspector(Raw).file_writer(Raw);
}

struct Raw;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawRule {
    kind: Option<OwnKind>,
}

impl RuleSettings for RawRule {
    const SECTION: &'static str = "raw";
}

/// The kind under which a game registers its loader.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct OwnKind(Kind);

impl TryFrom<String> for OwnKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=size_of::<Kind>()).contains(&name.len()) || !name.bytes().all(is_plain) {
            let most = size_of::<Kind>();
            return Err(format!(
                "{name:?} cannot name a kind; use 1 to {most} ASCII letters, digits, `-`, `_` and `.`"
            ));
        }
        let kind = Kind::new(&name);
        if kind != Kind::RAW && Kind::BUILT_IN.contains(&kind) {
            return Err(format!(
                "`{name}` is a built-in kind, whose loader would not read the file; choose another name"
            ));
        }
        Ok(Self(kind))
    }
}

impl Importer for Raw {
    fn name(&self) -> &'static str {
        "raw"
    }

    fn version(&self) -> u32 {
        2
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
        let RawRule { kind } = cx.rule()?;
        cx.emit(cx.name(), kind.map_or(Kind::RAW, |OwnKind(kind)| kind), cx.content());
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

    fn importer(&self) -> Option<&'static str> {
        Some(self.name())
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
