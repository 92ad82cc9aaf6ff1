//! Parses modules as `wesl` asks for them, and finds the line that each of its errors is about.

use std::{borrow::Cow, cell::RefCell, ops::Range};

use wesl::{
    Diagnostic, ImportError, ModulePath, ResolveError, Resolver,
    syntax::{ImportContent, Span, Spanned, TranslationUnit},
};
use wgsl_parse::SyntaxNode;

use crate::{LinkError, Place, tokens};

pub(crate) struct Module {
    pub path: ModulePath,
    pub text: String,
    /// The length of the modules before it. Its spans are moved by this, so that they identify it.
    start: usize,
    /// Where in `text` the first declaration begins.
    imports_end: usize,
}

impl Module {
    pub fn place(&self, offset: usize) -> Place {
        let before = self.text.bytes().take(offset);
        Place { module: self.path.clone(), line: before.filter(|&byte| byte == b'\n').count() }
    }
}

/// The module that a linked declaration came from, and its bytes there.
pub(crate) fn origin(modules: &[Module], span: Span) -> (&Module, Range<usize>) {
    let module = &modules[modules.partition_point(|module| module.start <= span.start) - 1];
    (module, span.start - module.start..span.end - module.start)
}

pub(crate) struct Loader<F, E> {
    load: RefCell<F>,
    modules: RefCell<Vec<Module>>,
    /// `wesl` cannot carry the caller's type of error, so it waits here.
    failure: RefCell<Option<LinkError<E>>>,
}

impl<F: FnMut(&ModulePath) -> Result<String, E>, E> Loader<F, E> {
    pub fn new(load: F) -> Self {
        Self { load: load.into(), modules: RefCell::default(), failure: RefCell::default() }
    }

    /// Adds the modules to what `wesl` made of them, or a place to its error.
    pub fn finish<T>(
        self,
        result: Result<T, wesl::Error>,
    ) -> Result<(Vec<Module>, T), LinkError<E>> {
        let error = match result {
            Ok(linked) => return Ok((self.modules.take(), linked)),
            Err(error) => Diagnostic::from(error).error,
        };
        let place = match &*error {
            wesl::Error::ImportError(
                ImportError::MissingDecl(_, name) | ImportError::Private(name, _),
            ) => self.import_of(name),
            _ => None,
        };
        let invalid = || LinkError::Invalid(error.to_string(), place);
        Err(self.failure.take().unwrap_or_else(invalid))
    }

    /// The line that imports the item or module `name`, in the latest module that does.
    fn import_of(&self, name: &str) -> Option<Place> {
        self.modules.borrow().iter().rev().find_map(|module| {
            let (text, imports_end) = (&module.text, module.imports_end);
            let is_path = |path: &Range<usize>| {
                let mut parts = text[path.clone()].split("::").map(str::trim);
                (path.start < imports_end || text[path.clone()].contains("::"))
                    && parts.any(|part| part == name)
            };
            let path = tokens::paths(text).into_iter().find(is_path)?;
            Some(module.place(path.start))
        })
    }

    fn parse(&self, path: &ModulePath) -> Result<TranslationUnit, LinkError<E>> {
        let loaded = self.load.borrow_mut()(path);
        let importer = || self.import_of(path.last()?);
        let text = loaded.map_err(|error| LinkError::Load(error, importer()))?;
        let mut modules = self.modules.borrow_mut();
        let module = Module {
            path: path.clone(),
            start: modules.last().map_or(0, |last| last.start + last.text.len()),
            imports_end: text.len(),
            text,
        };
        let module = modules.push_mut(module);

        let parsed = wgsl_parse::parse_str(&tokens::without_hex_digits(&module.text));
        let mut syntax = parsed.map_err(|error| {
            LinkError::Invalid(error.error.to_string(), Some(module.place(error.span.start)))
        })?;
        syntax.remove_voids();
        if let Some(first) = syntax.global_declarations.first() {
            module.imports_end = first.span().start;
        }
        check_imports(module, &syntax)?;

        let declarations = syntax.global_declarations.into_iter().map(|declaration| {
            let Span { start, end } = declaration.span();
            let moved = Span::new(module.start + start..module.start + end);
            Spanned::new(declaration.into_inner(), moved)
        });
        syntax.global_declarations = declarations.collect();
        Ok(syntax)
    }
}

/// Refuses two things that `wesl` mishandles. It would follow `@publish` round a circle for ever,
/// and would ignore a declaration that has the name of an import.
fn check_imports<E>(module: &Module, syntax: &TranslationUnit) -> Result<(), LinkError<E>> {
    let invalid = |message, offset| Err(LinkError::Invalid(message, Some(module.place(offset))));
    let mut attributes = syntax.imports.iter().flat_map(|import| &import.attributes);
    if let Some(attribute) = attributes.next() {
        let message = format!("an import cannot have the attribute `{attribute}`");
        return invalid(message, attribute.span().start);
    }
    let mut imported = Vec::new();
    let mut contents: Vec<_> = syntax.imports.iter().map(|line| &line.content).collect();
    while let Some(content) = contents.pop() {
        match content {
            ImportContent::Item(item) => {
                imported.push(item.rename.as_ref().unwrap_or(&item.ident).to_string());
            }
            ImportContent::Collection(list) => {
                contents.extend(list.iter().map(|import| &import.content));
            }
        }
    }
    for declaration in &syntax.global_declarations {
        let name = declaration.ident().map(|ident| ident.to_string());
        if let Some(name) = name.filter(|name| imported.contains(name)) {
            let message = format!("`{name}` is both imported and declared here");
            return invalid(message, declaration.span().start);
        }
    }
    Ok(())
}

impl<F: FnMut(&ModulePath) -> Result<String, E>, E> Resolver for Loader<F, E> {
    fn resolve_source<'a>(&'a self, path: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        Ok(self.resolve_module(path)?.to_string().into())
    }

    fn resolve_module(&self, path: &ModulePath) -> Result<TranslationUnit, ResolveError> {
        self.parse(path).map_err(|failure| {
            self.failure.replace(Some(failure));
            ResolveError::ModuleNotFound(path.clone(), String::new())
        })
    }
}
