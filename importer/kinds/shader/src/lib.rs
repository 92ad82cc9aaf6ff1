//! WGSL shaders. Includes are pasted in, imports are linked, and naga checks the whole.

mod include;
mod material;
mod modules;
mod references;
mod skim;

use lodestone_engine::{Build, Context, Error, Export, Importer, Inspector, Registry, Result};
use lodestone_formats::{AssetId, Descriptor, Kind, shader::Shader};
use lodestone_linker::with_declared_names;
use naga::valid::{Capabilities, ValidationError, ValidationFlags, Validator};

pub use material::Inputs;
use modules::Program;
pub use naga::ScalarKind;

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.importer(Wgsl).inspector(Wgsl).references(&[".wgsl"], references::find);
}

struct Wgsl;

impl Importer for Wgsl {
    fn name(&self) -> &'static str {
        "shader"
    }

    fn version(&self) -> u32 {
        6
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".wgsl"]
    }

    fn is_text(&self, _: &str) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let program = on_deep_stack(|| {
            let program = Program::of(cx, cx.name(), cx.text()?)?;
            let mut module = parse(&program, "")?;
            if program.is_for_materials() {
                Inputs::of(&program, &module)?;
                module = parse(&program, &material::entry_points(&program, &module)?)?;
                material::bind_for_validation(&mut module);
            }
            validate(&program, &module).map(|()| program)
        })?;
        cx.emit(cx.name(), Shader::KIND, Shader::to_blob(program.text())?);
        Ok(())
    }
}

/// What the shader in the source `name` wants from a material. `None` if it is not for materials.
pub fn material_inputs(cx: &Context<'_>, name: &str) -> Result<Option<Inputs>> {
    on_deep_stack(|| {
        let program = Program::of(cx, name, include::read_text(cx, name)?)?;
        let module = parse(&program, "")?;
        if !program.is_for_materials() || material::entry_points(&program, &module)?.is_empty() {
            return Ok(None);
        }
        Inputs::of(&program, &module).map(Some)
    })
}

/// Runs `work` on a stack that holds the longest chains that `skim` admits, even where naga is not
/// optimized, as in a debug build of a game's own importer.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::new("io", format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The shader, with `more` after it.
fn parse(program: &Program, more: &str) -> Result<naga::Module> {
    naga::front::wgsl::parse_str(&[program.text(), more].concat()).map_err(|error| {
        let span = error.labels().next().map(|(span, _)| span);
        let error = Error::new("shader-invalid", with_declared_names(&parse_message(&error)));
        program.locate_span(span.unwrap_or_default(), error)
    })
}

fn validate(program: &Program, module: &naga::Module) -> Result<()> {
    // Which capabilities a device has is known only when the game runs.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map(drop).map_err(|error| {
        if let ValidationError::EntryPoint { name, .. } = error.as_inner()
            && program.is_for_materials()
            && name == material::VERTEX_CHECK
        {
            return Error::new("shader-invalid", "`vertex` does what only a fragment can").help(
                "use `textureSampleLevel` there, and leave derivatives and `discard` to `surface`",
            );
        }
        let first: &dyn std::error::Error = error.as_inner();
        let causes = std::iter::successors(Some(first), |cause| cause.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        let message = with_declared_names(&causes.join(": "));
        // The spans run from the whole function down to the expression at fault.
        let span = error.spans().last().map(|&(span, _)| span);
        program.locate_span(span.unwrap_or_default(), Error::new("shader-invalid", message))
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
        let module =
            on_deep_stack(|| Ok(naga::front::wgsl::parse_str(source).unwrap_or_default()))?;
        let names: Vec<_> = module.entry_points.iter().map(|entry| &entry.name).collect();
        Ok(serde_json::json!({ "lines": source.lines().count(), "entry_points": names }))
    }

    fn export(&self, build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
        match export.extension.as_str() {
            "wgsl" => Ok(Shader::source(&build.blob(id)?)?.into()),
            _ => Err(export.unsupported(Shader::KIND).help("shaders export as .wgsl")),
        }
    }
}
