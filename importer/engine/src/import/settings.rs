//! The settings that an importer reads through its context.

use lodestone_formats::codec::Codec;
use serde::de::DeserializeOwned;

use super::Context;
use crate::{
    Error, Result,
    config::{Layout, PlatformSettings, Quality, RuleSettings},
    store::{
        Input, Observed,
        record::{Effect, KeyNote},
    },
};

impl Context<'_> {
    /// The settings that the rules give this source.
    pub fn rule<T: RuleSettings>(&self) -> Result<T> {
        self.observe(Input::Rule(T::SECTION.into()));
        settings(self.view.rule_table(self.name(), T::SECTION)).map_err(|e| e.within(T::SECTION))
    }

    /// Says that a key of `T` has no effect on any part of this source, and why: "it has no collision mesh".
    ///
    /// The user is warned of a rule that sets the key if that holds for all that it matches, on all
    /// of its platforms. Call it whether or not the key is set.
    pub fn no_effect<T: RuleSettings>(&self, key: &str, reason: &str) {
        self.note_key::<T>(key, || Effect::None(reason.into()));
    }

    /// Gives the names that entries of the table `key` of `T` can match in this source, such as
    /// those of its materials.
    ///
    /// The user is warned of an entry whose name none of the rule's sources has.
    pub fn rule_names<T: RuleSettings>(
        &self,
        key: &str,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) {
        self.note_key::<T>(key, || Effect::OfNames(names.into_iter().map(Into::into).collect()));
    }

    fn note_key<T: RuleSettings>(&self, key: &str, effect: impl FnOnce() -> Effect) {
        self.observe(Input::Rule(T::SECTION.into()));
        let is_set = matches!(
            self.log.lock().inputs.get(&Input::Rule(T::SECTION.into())),
            Some(Observed::Settings(keys)) if keys.iter().any(|(name, _)| name == key)
        );
        if is_set {
            let note = KeyNote { section: T::SECTION.into(), key: key.into(), effect: effect() };
            self.log.lock().key_notes.push(note);
        }
    }

    /// Those of `keys` that the rules give another source.
    pub fn rule_of<T: RuleSettings>(&self, source: &str, keys: &[&str]) -> Result<T> {
        let keys: Vec<String> = keys.iter().map(|&key| key.into()).collect();
        let table = self.view.rule_keys(source, T::SECTION, &keys);
        let (source, section) = (source.into(), T::SECTION.into());
        self.observe(Input::RuleOf { source, section, keys });
        settings(table).map_err(|error| error.within(T::SECTION))
    }

    /// Settings of the platform that is being cooked.
    pub fn platform<T: PlatformSettings>(&self) -> Result<T> {
        self.observe(Input::Platform(T::KEYS.iter().map(|&key| key.into()).collect()));
        settings(self.view.platform.table(T::KEYS))
    }

    /// Whether the platform publishes packs or standard files.
    pub fn layout(&self) -> Layout {
        self.observe(Input::Platform(vec!["layout".into()]));
        self.view.platform.layout
    }

    /// How much time the user wants spent.
    pub fn quality(&self) -> Quality {
        self.observe(Input::Quality);
        self.view.quality
    }

    /// Whether the user has asked for the GPU. Its results may differ from the CPU's, so asking
    /// keeps this import's apart in the caches.
    pub fn uses_gpu(&self) -> bool {
        self.observe(Input::Gpu);
        self.view.gpu.is_some()
    }

    /// How the platform's packs are compressed.
    pub fn compression(&self) -> Codec {
        self.observe(Input::Compression);
        self.view.platform.codec
    }
}

pub(super) fn settings<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    table.try_into().map_err(|error| {
        Error::new("toml-invalid", error.message().trim_end())
            .help("correct the settings in pipeline.toml")
    })
}
