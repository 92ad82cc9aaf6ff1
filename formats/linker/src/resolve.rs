//! Follows names from declaration to declaration, and loads each module when one first leads to it.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use crate::{
    LinkError, ModulePath, Place, Take,
    module::{Meaning, Module},
    tokens::tokens,
};

/// The positions of a module, and of a declaration in it.
pub(crate) type DeclarationId = (usize, usize);

/// The bytes of each name in a declaration that means a declaration, and which.
pub(crate) type References = Vec<(Range<usize>, DeclarationId)>;

pub(crate) struct Resolver<F> {
    load: F,
    take: Take,
    pub modules: Vec<Module>,
    positions: HashMap<ModulePath, usize>,
    /// Taken, and not looked through yet.
    open: Vec<DeclarationId>,
    taken: HashSet<DeclarationId>,
    pub references: HashMap<DeclarationId, References>,
}

impl<F: FnMut(&ModulePath) -> Result<String, E>, E> Resolver<F> {
    pub fn run(root: &ModulePath, take: Take, load: F) -> Result<Self, LinkError<E>> {
        let mut resolver = Self {
            load,
            take,
            modules: Vec::new(),
            positions: HashMap::new(),
            open: Vec::new(),
            taken: HashSet::new(),
            references: HashMap::new(),
        };
        resolver.module(root, |_| None)?;
        let mut importer = 0;
        while take == Take::All && importer < resolver.modules.len() {
            for nth in 0..resolver.modules[importer].imports.len() {
                let import = &resolver.modules[importer].imports[nth];
                resolver.item(import.path.clone(), (importer, import.offset))?;
            }
            importer += 1;
        }
        while let Some(id @ (module, nth)) = resolver.open.pop() {
            let mut references = References::new();
            for bytes in resolver.modules[module].declarations[nth].uses.clone() {
                if let Some(meant) = resolver.meaning(module, bytes.clone())? {
                    resolver.include(meant);
                    references.push((bytes, meant));
                }
            }
            resolver.references.insert(id, references);
        }
        Ok(resolver)
    }

    fn include(&mut self, id: DeclarationId) {
        if self.taken.insert(id) {
            self.open.push(id);
        }
    }

    /// The declaration that a name or a path means. `None` leaves it to WGSL.
    fn meaning(
        &mut self,
        user: usize,
        bytes: Range<usize>,
    ) -> Result<Option<DeclarationId>, LinkError<E>> {
        let module = &self.modules[user];
        let words = tokens(&module.text[bytes.clone()]);
        let words: Vec<_> = words.iter().step_by(2).map(|word| word.text).collect();
        let (path, offset) = match (module.names.get(words[0]), &words[1..]) {
            (Some(&Meaning::Imported(nth)), rest) => {
                let import = &module.imports[nth];
                let mut path = import.path.clone();
                path.components.extend(rest.iter().map(|&word| word.into()));
                (path, if rest.is_empty() { import.offset } else { bytes.start })
            }
            (Some(&Meaning::Declared(nth)), []) => return Ok(Some((user, nth))),
            (None, []) => return Ok(None),
            _ => {
                let invalid = |(message, at)| LinkError::Invalid(message, Some(module.place(at)));
                (module.follow(&words, bytes.start).map_err(invalid)?, bytes.start)
            }
        };
        self.item(path, (user, offset)).map(Some)
    }

    /// The declaration at `path`, which is written at that `offset` in the module `user`.
    fn item(
        &mut self,
        mut path: ModulePath,
        (user, offset): (usize, usize),
    ) -> Result<DeclarationId, LinkError<E>> {
        let place = |modules: &[Module]| Some(modules[user].place(offset));
        let name = path.components.pop().unwrap_or_default();
        let module = self.module(&path, place)?;
        let Some(&Meaning::Declared(nth)) = self.modules[module].names.get(&name) else {
            let message = format!("the module `{path}` has no declaration `{name}`");
            return Err(LinkError::Invalid(message, place(&self.modules)));
        };
        Ok((module, nth))
    }

    /// The position of a module. `import` gives the place that is at fault if it cannot be loaded.
    fn module(
        &mut self,
        path: &ModulePath,
        import: impl Fn(&[Module]) -> Option<Place>,
    ) -> Result<usize, LinkError<E>> {
        if let Some(&position) = self.positions.get(path) {
            return Ok(position);
        }
        let text =
            (self.load)(path).map_err(|error| LinkError::Load(error, import(&self.modules)))?;
        let module = Module::parse(path.clone(), &text).map_err(|(message, offset)| {
            let line = text[..offset].matches('\n').count();
            LinkError::Invalid(message, Some(Place { module: path.clone(), line }))
        })?;

        // Nothing can name an assertion, so it comes with its module.
        let position = self.modules.len();
        for (nth, declaration) in module.declarations.iter().enumerate() {
            if position == 0 || self.take == Take::All || declaration.name.is_none() {
                self.include((position, nth));
            }
        }
        self.positions.insert(path.clone(), position);
        self.modules.push(module);
        Ok(position)
    }
}
