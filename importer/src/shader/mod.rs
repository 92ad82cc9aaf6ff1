//! WGSL shaders: includes are pasted in, and naga checks the whole.

mod include;

use lodestone_formats::{AssetId, Descriptor, Kind, shader::Shader};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{Build, Context, Error, Export, Importer, Inspector, Registry, Result};
use include::Joined;

const MAX_CHAIN: usize = 2000;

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
        check_chains(&joined)?;
        validate(&joined)?;
        cx.emit(cx.name(), Shader::KIND, Shader::to_blob(&joined.text)?);
        Ok(())
    }
}

/// naga limits how deep brackets nest, but recurses without limit along `a + b + …` and `else if`.
fn check_chains(joined: &Joined) -> Result<()> {
    let text = joined.text.as_bytes();
    let is_operator = |byte: u8| b"+-*/%&|^<>.[".contains(&byte);
    let (mut operators, mut branches) = (0, 0);
    for (offset, pair) in text.windows(2).enumerate() {
        match pair[1] {
            b';' | b'{' | b',' => operators = 0,
            byte if is_operator(byte) && !is_operator(pair[0]) => operators += 1,
            b'e' if text[offset + 1..].starts_with(b"else") => branches += 1,
            _ => {}
        }
        if operators.max(branches) > MAX_CHAIN {
            let message = format!(
                "a shader may have {MAX_CHAIN} operators in one expression and {MAX_CHAIN} `else`s"
            );
            let error = Error::new("too-large", message).help("use `let`, a loop or `switch`");
            return Err(joined.locate(offset, error));
        }
    }
    Ok(())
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
            error.message().into(),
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
