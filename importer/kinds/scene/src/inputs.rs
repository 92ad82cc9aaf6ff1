//! Reads the cooked assets that a scene is made from: those of other sources, and those that it derives.

use foldhash::HashMap;
use lodestone_engine::{Context, CookedAsset, Error, Result};
use lodestone_formats::{AssetId, Blob, Descriptor, EdgeKind, Kind, scene::Component};
use serde_json::Value;

use crate::read::{Dependencies, Dependency};

/// The assets that can be reached from a scene, by their ids.
#[derive(Default)]
pub(crate) struct Inputs {
    names: HashMap<AssetId, String>,
    derived: HashMap<AssetId, CookedAsset>,
}

/// The names that component data may refer to, and when each is loaded.
pub(crate) struct Edges(HashMap<String, EdgeKind>);

impl Inputs {
    pub fn new(dependencies: &Dependencies) -> Self {
        let mut inputs = Self::default();
        for (name, ..) in dependencies {
            inputs.add_name(name);
        }
        inputs
    }

    pub fn add_name(&mut self, name: &str) -> AssetId {
        let id = AssetId::of(name);
        self.names.entry(id).or_insert_with(|| name.into());
        id
    }

    /// Lets later steps read an asset that this import has made.
    pub fn add_derived(&mut self, name: &str, kind: Kind, blob: Vec<u8>, edges: &Dependencies) {
        let edges = edges.iter().map(|(name, _, edge)| (name.clone(), *edge));
        let (id, asset) = (self.add_name(name), CookedAsset::new(kind, blob.into(), edges));
        for name in &asset.dependencies {
            self.add_name(name);
        }
        self.derived.insert(id, asset);
    }

    pub fn is_derived(&self, id: AssetId) -> bool {
        self.derived.contains_key(&id)
    }

    pub fn name(&self, id: AssetId) -> Result<&str> {
        let name = self.names.get(&id).map(String::as_str);
        name.ok_or_else(|| {
            Error::new("importer-bug", format!("an asset uses {id}, and does not depend on it"))
        })
    }

    /// An edge that loads the asset first, and checks its kind.
    pub fn need(&self, id: AssetId, kind: Kind) -> Result<Dependency> {
        Ok((self.name(id)?.into(), Some(kind), EdgeKind::Needed))
    }

    pub fn asset(&self, cx: &Context<'_>, id: AssetId) -> Result<CookedAsset> {
        match self.derived.get(&id) {
            Some(asset) => Ok(asset.clone()),
            None => cx.asset(self.name(id)?),
        }
    }

    /// Reads an asset, and learns the names of those that it depends on.
    pub fn read<D: Descriptor>(
        &mut self,
        cx: &Context<'_>,
        id: AssetId,
    ) -> Result<(Blob<D>, CookedAsset)> {
        let (name, asset) = (self.name(id)?, self.asset(cx, id)?);
        let blob = asset.blob().map_err(|error| error.within(&format!("`{name}`")))?;
        for name in &asset.dependencies {
            self.add_name(name);
        }
        Ok((blob, asset))
    }
}

impl Edges {
    pub fn of_asset(asset: &CookedAsset) -> Self {
        let needed = asset.dependencies.iter().map(|name| (name.clone(), EdgeKind::Needed));
        let streamed = asset.streamed.iter().map(|name| (name.clone(), EdgeKind::Streamed));
        Self(needed.chain(streamed).collect())
    }

    /// Those of a scene's file. A name that is both needed and streamed is needed.
    pub fn of_file(dependencies: &Dependencies) -> Self {
        let with = |wanted: EdgeKind| {
            let all = dependencies.iter();
            all.filter(move |(_, kind, edge)| kind.is_none() && *edge == wanted)
        };
        let edges = with(EdgeKind::Streamed).chain(with(EdgeKind::Needed));
        Self(edges.map(|(name, _, edge)| (name.clone(), *edge)).collect())
    }

    /// What some components refer to. In cooked data, a reference is the asset's name.
    pub fn named_in(&self, components: &[Component]) -> Vec<Dependency> {
        let mut found = Vec::new();
        for component in components.iter().filter(|_| !self.0.is_empty()) {
            self.find(&serde_json::from_str(&component.json).unwrap_or_default(), &mut found);
        }
        found
    }

    fn find(&self, value: &Value, found: &mut Vec<Dependency>) {
        match value {
            Value::String(text) => {
                found.extend(self.0.get(text).map(|&edge| (text.clone(), None, edge)));
            }
            Value::Array(items) => items.iter().for_each(|item| self.find(item, found)),
            Value::Object(fields) => fields.values().for_each(|item| self.find(item, found)),
            _ => {}
        }
    }
}

/// Calls `read` for all of `ids` before it fails for any. An import that has to wait for assets has so
/// asked for as many as it can, and starts again less often.
pub(crate) fn read_all<T>(
    ids: impl IntoIterator<Item = AssetId>,
    read: impl FnMut(AssetId) -> Result<T>,
) -> Result<Vec<T>> {
    ids.into_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
