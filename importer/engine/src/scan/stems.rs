//! Files by their stem: their own name less its extension, in any case.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use super::File;
use crate::files::{
    Digest,
    names::{self, normalize},
};

/// Names by their stem in lower case, each list in the order of its names in lower case.
pub(super) struct Stems(HashMap<String, Vec<String>>);

impl Stems {
    pub fn of<'f>(files: impl Iterator<Item = &'f File>) -> Self {
        let mut stems = HashMap::<_, Vec<_>>::new();
        for file in files {
            let stem = names::stem(&file.name).to_lowercase();
            stems.entry(stem).or_default().push(file.name.clone());
        }
        for names in stems.values_mut().filter(|names| names.len() > 1) {
            names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
        }
        Self(stems)
    }

    /// The first name that is `lower` in lower case.
    pub fn in_any_case(&self, lower: &str) -> Option<&String> {
        let names = self.get(names::stem(lower));
        let first = names.partition_point(|name| name.to_lowercase().as_str() < lower);
        names.get(first).filter(|name| name.to_lowercase() == lower)
    }

    pub fn get(&self, stem: &str) -> &[String] {
        self.0.get(&key(stem)).map_or(&[], Vec::as_slice)
    }
}

/// The same for stems that differ only by case.
pub(crate) fn key(stem: &str) -> String {
    normalize(stem).to_lowercase()
}

/// All files with one stem. Thousands of imports may ask for the same thousands, so what follows
/// from the list is worked out once.
pub(crate) struct StemGroup {
    /// Sorted.
    pub names: Vec<String>,
    pub digest: Digest,
    index: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl StemGroup {
    pub(super) fn new(mut names: Vec<String>) -> Self {
        names.sort();
        Self { digest: Digest::of_value(&names), names, index: OnceLock::new() }
    }

    /// What `make` gives for the names. The first such index is kept for later callers.
    pub fn index<T: Any + Send + Sync>(&self, make: fn(&[String]) -> T) -> Arc<T> {
        let kept = Arc::clone(self.index.get_or_init(|| Arc::new(make(&self.names))));
        kept.downcast().unwrap_or_else(|_| Arc::new(make(&self.names)))
    }
}
