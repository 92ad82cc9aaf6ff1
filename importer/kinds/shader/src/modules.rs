//! Makes one WGSL text of a shader and the modules that it imports, and leads errors back to files.

use lodestone_engine::{Context, Error, Result};
use lodestone_linker::{Item, LinkError, ModulePath, PathOrigin, Place, Take, Wgsl};

use super::{
    include::{Module, read_text},
    material,
    skim::Skimmer,
};

/// A whole shader.
pub(super) struct Program {
    /// The shader's own module comes first.
    modules: Vec<(ModulePath, Module)>,
    /// `None` for a shader that imports nothing, which is WGSL as it stands.
    linked: Option<Wgsl>,
}

/// Why an imported module could not be loaded.
enum LoadError {
    /// Its file cannot be read, so the import is at fault.
    Import(Error),
    /// The error has its own line, in the module.
    Inside(Error),
}

impl Program {
    /// `text` is that of the source `name`.
    pub fn of(cx: &Context<'_>, name: &str, text: String) -> Result<Self> {
        let root = ModulePath::of_file(name.strip_suffix(".wgsl").unwrap_or(name));
        let mut skimmer = Skimmer::default();
        let module = Module::new(cx, name, text, &mut skimmer)?;
        let has_imports = module.includes_interface || skimmer.has_paths;
        let mut program = Self { modules: vec![(root.clone(), module)], linked: None };
        if !has_imports {
            return Ok(program);
        }

        let load = |path: &ModulePath| {
            if *path == root {
                return Ok(program.modules[0].1.with_interface());
            }
            let (name, text) = read(cx, path).map_err(LoadError::Import)?;
            let module = Module::new(cx, &name, text, &mut skimmer).map_err(LoadError::Inside)?;
            let text = module.with_interface();
            program.modules.push((path.clone(), module));
            Ok(text)
        };
        let linked = lodestone_linker::link(&root, Take::Used, load);
        let linked = linked.map_err(|error| match error {
            LinkError::Load(LoadError::Inside(error), _) => error,
            LinkError::Load(LoadError::Import(error), place) => program.locate(place, error),
            LinkError::Invalid(message, place) => {
                program.locate(place, Error::new("shader-invalid", message))
            }
        })?;

        // Only the names that are looked up in the cooked text stay as they are.
        let (is_for_materials, interface) = (program.is_for_materials(), material::interface());
        let keeps_name = |item: Item<'_>| {
            if is_for_materials {
                *item.module == interface || (*item.module == root && material::is_hook(item.name))
            } else {
                item.is_named_by_pipelines
            }
        };
        program.linked = Some(linked.write(keeps_name));
        Ok(program)
    }

    pub fn text(&self) -> &str {
        let unlinked = &self.modules[0].1.text;
        self.linked.as_ref().map_or(unlinked, |wgsl| &wgsl.text)
    }

    pub fn is_for_materials(&self) -> bool {
        let (interface, mut modules) = (material::interface(), self.modules.iter());
        modules.any(|(path, module)| module.includes_interface || *path == interface)
    }

    /// Points `error` at the line of the file that the start of `span` came from.
    pub fn locate_span(&self, span: naga::Span, error: Error) -> Error {
        let place = span.to_range().and_then(|bytes| match &self.linked {
            Some(wgsl) => wgsl.place(bytes.start),
            None => Some(Place {
                module: self.modules[0].0.clone(),
                line: self.text().get(..bytes.start)?.matches('\n').count(),
            }),
        });
        self.locate(place, error)
    }

    fn locate(&self, place: Option<Place>, error: Error) -> Error {
        let Some(place) = place else { return error };
        match self.modules.iter().find(|(path, _)| *path == place.module) {
            Some((_, module)) => module.at_line(place.line, error),
            None => error,
        }
    }
}

/// The name and the text of the file that holds a module.
fn read(cx: &Context<'_>, path: &ModulePath) -> Result<(String, String)> {
    if *path == material::interface() {
        return Ok((material::INCLUDE.into(), material::INTERFACE.into()));
    }
    if path.origin != PathOrigin::Absolute {
        let error = Error::new("shader-invalid", format!("there is no module `{path}`"));
        return Err(error.help("start with `package::`, `super::` or `lodestone::material::`"));
    }
    let name = cx.resolve(&format!("/{}.wgsl", path.components.join("/")))?;
    let text = read_text(cx, &name)?;
    Ok((name, text))
}
