//! Links shader modules into one WGSL text, for the importer and for the renderer.
//!
//! Modules are WGSL with the `import` statements of [WESL](https://wesl-lang.dev). WGSL has a single
//! namespace, in which any declaration may even hide a built-in function, so each declaration gets a
//! name that holds its module's.
//!
//! Only names change. The rest of a declaration is copied from its source, which keeps its lines for
//! error messages and its numbers exact. That takes tokens and scopes, and no parser: the renderer
//! links in every game, and a parser of WGSL would be an eighth of one's download.

mod module;
mod path;
mod resolve;
mod tokens;
mod uses;

use std::{collections::HashMap, ops::Range};

pub use self::path::{ModulePath, PathOrigin};
use self::{
    module::Module,
    resolve::{DeclarationId, References, Resolver},
};

/// Stands between a declaration's own name and its module's.
const SEPARATOR: &str = "__in_";

/// What a link takes from the modules that are imported. It always takes all of the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Take {
    /// What the root uses.
    Used,
    /// Everything, entry points included.
    All,
}

/// A line of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The module.
    pub module: ModulePath,
    /// Counted from zero.
    pub line: usize,
}

/// Why modules could not be linked, and where, if that is known.
#[derive(Debug)]
pub enum LinkError<E> {
    /// The caller could not load the module that is imported there.
    Load(E, Option<Place>),
    /// A module has a wrong import, or declares a name twice.
    Invalid(String, Option<Place>),
}

/// Modules whose names are resolved, ready to be [written](Self::write).
pub struct Linked {
    modules: Vec<Module>,
    /// Has each declaration that is taken.
    references: HashMap<DeclarationId, References>,
}

/// A declaration outside any function.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// The module that declares it.
    pub module: &'a ModulePath,
    /// Its name there.
    pub name: &'a str,
    /// Whether it is an entry point or an `override`, which a pipeline asks for by name.
    pub is_named_by_pipelines: bool,
}

/// Linked WGSL, which knows where its lines came from.
pub struct Wgsl {
    /// The text.
    pub text: String,
    /// Each declaration's bytes in `text`, and its first line in its module.
    declarations: Vec<(Range<usize>, Place)>,
}

/// Resolves the imports of `root`. `load` is asked once for the text of each module.
///
/// Syntax, types and undeclared names are not checked: a WGSL compiler does that with the result.
pub fn link<E>(
    root: &ModulePath,
    take: Take,
    load: impl FnMut(&ModulePath) -> Result<String, E>,
) -> Result<Linked, LinkError<E>> {
    let Resolver { modules, references, .. } = Resolver::run(root, take, load)?;
    Ok(Linked { modules, references })
}

impl Linked {
    /// Writes the WGSL. An item gets its [`linked_name`], unless `keeps_name` picks it.
    pub fn write(self, keeps_name: impl Fn(Item<'_>) -> bool) -> Wgsl {
        let name_of = |(module, nth): DeclarationId| {
            let Module { path, declarations, .. } = &self.modules[module];
            let name = declarations[nth].name.as_deref().unwrap_or_default();
            let is_named_by_pipelines = declarations[nth].is_named_by_pipelines;
            if keeps_name(Item { module: path, name, is_named_by_pipelines }) {
                name.into()
            } else {
                linked_name(path, name)
            }
        };
        let names: HashMap<_, String> =
            self.references.keys().map(|&id| (id, name_of(id))).collect();

        // The order in which modules were reached must not show, so that moving a use changes no more.
        let mut modules: Vec<_> = self.modules.iter().enumerate().collect();
        modules.sort_by_cached_key(|(_, module)| module.path.to_string());
        let mut wgsl = Wgsl { text: String::new(), declarations: Vec::new() };
        for (_, Module { text, directives, .. }) in &modules {
            for directive in directives.iter().map(|bytes| format!("{}\n", &text[bytes.clone()])) {
                if !wgsl.text.contains(&directive) {
                    wgsl.text += &directive;
                }
            }
        }
        for (position, module) in modules {
            for (nth, declaration) in module.declarations.iter().enumerate() {
                let Some(references) = self.references.get(&(position, nth)) else { continue };
                let (start, mut copied) = (wgsl.text.len(), declaration.bytes.start);
                for (bytes, meant) in references {
                    wgsl.text += &module.text[copied..bytes.start];
                    wgsl.text += &names[meant];
                    copied = bytes.end;
                }
                wgsl.text += &module.text[copied..declaration.bytes.end];
                wgsl.text.push('\n');
                wgsl.declarations
                    .push((start..wgsl.text.len(), module.place(declaration.bytes.start)));
            }
        }
        wgsl
    }
}

impl Wgsl {
    /// The line that the byte at `offset` came from.
    pub fn place(&self, offset: usize) -> Option<Place> {
        let mut declarations = self.declarations.iter();
        let (bytes, first) = declarations.find(|(bytes, _)| bytes.contains(&offset))?;
        Some(Place {
            module: first.module.clone(),
            line: first.line + self.text.get(bytes.start..offset)?.matches('\n').count(),
        })
    }
}

/// What the item `name` of `module` is called in linked WGSL.
///
/// It ends in a hash of the module's exact path. That keeps `a-b` and `a_b` apart, and tells the
/// added part from anything that an author would write.
pub fn linked_name(module: &ModulePath, name: &str) -> String {
    let path = module.components.join("/");
    let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let hash = crc32fast::hash(module.to_string().as_bytes());
    format!("{name}{SEPARATOR}{}_{hash:08x}", words.collect::<Vec<_>>().join("_"))
}

/// `text` with each [`linked_name`] in it as its author wrote it.
pub fn with_declared_names(text: &str) -> String {
    let ends_name = |letter| !tokens::is_in_word(letter);
    let pieces = text.split_inclusive(ends_name).flat_map(|piece| {
        let (mut name, after) = piece.split_at(piece.trim_end_matches(ends_name).len());
        // A material's shader is linked twice: when it is cooked, and by the renderer.
        while let Some((declared, module)) = name.rsplit_once(SEPARATOR)
            && let Some((_, hash)) = module.rsplit_once('_')
            && hash.len() == 8
            && u32::from_str_radix(hash, 16).is_ok()
        {
            name = declared;
        }
        [name, after]
    });
    pieces.collect()
}
