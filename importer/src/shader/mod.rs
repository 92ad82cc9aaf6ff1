//! WGSL shaders: includes are pasted in, and naga checks the whole.

mod include;
mod skim;

use lodestone_formats::{AssetId, Descriptor, Kind, shader::Shader};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{Build, Context, Error, Export, Importer, Inspector, Registry, Result};
use include::Joined;

pub(crate) fn register(registry: &mut Registry) {
    registry.importer(Wgsl).inspector(Wgsl);
}

struct Wgsl;

impl Importer for Wgsl {
    fn name(&self) -> &'static str {
        "shader"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".wgsl"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let joined = Joined::of(cx)?;
        validate(&joined)?;
        cx.emit(cx.name(), Shader::KIND, Shader::to_blob(&joined.text)?);
        Ok(())
    }
}

fn validate(joined: &Joined) -> Result<()> {
    let invalid = |message: String, span: Option<naga::Span>| {
        let error = Error::new("shader-invalid", message);
        match span.and_then(|span| span.to_range()) {
            Some(range) => joined.locate(range.start, error),
            None => error,
        }
    };
    let module = naga::front::wgsl::parse_str(&joined.text).map_err(|error| {
        invalid(
            parse_message(&error),
            error.labels().next().map(|(span, _)| span),
        )
    })?;
    // Which capabilities a device has is known only when the game runs.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&module).map(drop).map_err(|error| {
        let first: &dyn std::error::Error = error.as_inner();
        let causes = std::iter::successors(Some(first), |cause| cause.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        // The spans run from the whole function down to the expression at fault.
        invalid(
            causes.join(": "),
            error.spans().last().map(|&(span, _)| span),
        )
    })
}

/// naga gives its own limit on brackets as an internal error, with the reason in a note.
fn parse_message(error: &naga::front::wgsl::ParseError) -> String {
    let parts: Vec<&str> = [error.message()].into_iter().chain(error.notes()).collect();
    parts.join(": ")
}

impl Inspector for Wgsl {
    fn kind(&self) -> Kind {
        Shader::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<serde_json::Value> {
        let blob = build.blob(id)?;
        let source = Shader::source(&blob)?;
        let module = naga::front::wgsl::parse_str(source).unwrap_or_default();
        let names: Vec<_> = module
            .entry_points
            .iter()
            .map(|entry| &entry.name)
            .collect();
        Ok(serde_json::json!({ "lines": source.lines().count(), "entry_points": names }))
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        match export.extension.as_str() {
            "wgsl" => Ok(Shader::source(&build.blob(id)?)?.into()),
            _ => Err(export
                .unsupported(Shader::KIND)
                .help("shaders export as .wgsl")),
        }
    }
}
