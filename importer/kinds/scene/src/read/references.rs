//! The assets that a scene names.

use std::{collections::BTreeSet, ops::Range};

use foldhash::HashMap;
use lodestone_engine::{Context, Emitted, Error, Located, Result};
use lodestone_formats::{AssetId, EdgeKind, Kind};
use toml::Spanned;

use super::pieces::Piece;

/// A name, with the kind that it must have and when it is loaded.
pub(crate) type Dependency = (String, Option<Kind>, EdgeKind);
pub(crate) type Dependencies = BTreeSet<Dependency>;

pub(crate) fn add_edges(asset: &mut Emitted, dependencies: Dependencies) {
    for (name, kind, edge) in dependencies {
        match kind {
            _ if edge == EdgeKind::Streamed => asset.streams(name),
            Some(kind) => asset.needs_kind(name, kind),
            None => asset.needs(name),
        };
    }
}

/// Resolves references and remembers them as the scene's dependencies.
pub(super) struct References<'a> {
    cx: &'a Context<'a>,
    needs: Dependencies,
    /// What [`References::optional`] has given for each text, which a large scene repeats many times.
    known: HashMap<String, (Kind, AssetId)>,
    /// The same for [`References::name`].
    names: HashMap<String, String>,
}

impl<'a> References<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, needs: BTreeSet::new(), known: HashMap::default(), names: HashMap::default() }
    }

    /// The id that an optional key refers to. The link checks the kind.
    pub fn optional(
        &mut self,
        piece: &Piece<'_>,
        key: Option<&Spanned<String>>,
        kind: Kind,
    ) -> Result<Option<AssetId>> {
        let Some(key) = key else {
            return Ok(None);
        };
        if let Some(&(_, id)) = self.known.get(key.as_ref()).filter(|known| known.0 == kind) {
            return Ok(Some(id));
        }
        let name = self.add(piece, key.as_ref(), key.span(), Some(kind), EdgeKind::Needed)?;
        let id = AssetId::of(&name);
        self.known.insert(key.as_ref().clone(), (kind, id));
        Ok(Some(id))
    }

    /// The name of an asset that the scene is made from, and does not need once it is cooked.
    pub fn name(&mut self, piece: &Piece<'_>, key: &Spanned<String>) -> Result<String> {
        if !self.names.contains_key(key.as_ref()) {
            let name =
                self.resolve(key.as_ref()).map_err(|error| piece.error_at(key.span(), error))?;
            self.names.insert(key.as_ref().clone(), name);
        }
        Ok(self.names[key.as_ref()].clone())
    }

    /// The asset's name. A missing file is reported here, where its line is known.
    pub fn add(
        &mut self,
        piece: &Piece<'_>,
        reference: &str,
        span: Range<usize>,
        kind: Option<Kind>,
        edge: EdgeKind,
    ) -> Result<String> {
        let name = self.resolve(reference).map_err(|error| piece.error_at(span, error))?;
        self.needs.insert((name.clone(), kind, edge));
        Ok(name)
    }

    pub fn finish(self) -> Dependencies {
        self.needs
    }

    pub fn resolve(&self, reference: &str) -> Result<String> {
        if reference.is_empty() {
            let error = Error::new("scene-value", "a reference is empty");
            return Err(error.help("name a file, or remove the key"));
        }
        // A `#` starts a part, unless it belongs to the name of a file or a folder.
        let cuts = reference.rmatch_indices('#').map(|(cut, _)| cut);
        let mut file = String::new();
        for cut in std::iter::once(reference.len()).chain(cuts) {
            let (path, part) = reference.split_at(cut);
            file = self.cx.resolve(path)?;
            if matches!(self.cx.locate(&file), Located::Found) {
                return Ok(file + part);
            }
        }
        // Reading it gives the engine's error, with the nearest name.
        self.cx.read(&file).map(|_| file)
    }
}
