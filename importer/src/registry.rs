//! The kinds of source that Lodestone knows.

use std::ops::{Deref, DerefMut};

use lodestone_engine::{
    FileWriter, Importer, Inspector, PlatformSettings, ReferenceFinder, RuleSettings,
};

/// The kinds of source that a pipeline can cook: the built-in ones, and those that a game adds.
///
/// It dereferences to the engine's registry, which is what a [`Pipeline`](crate::Pipeline) takes.
pub struct Registry(lodestone_engine::Registry);

impl Registry {
    /// A registry with every importer that comes with Lodestone.
    pub fn builtin() -> Self {
        let kinds = [
            crate::raw::register,
            lodestone_shader::register,
            lodestone_world::register,
            lodestone_texture::register,
            lodestone_model::register,
            lodestone_blend::register,
            lodestone_scene::register,
            lodestone_sound::register,
            lodestone_font::register,
            lodestone_gltf::register,
        ];
        let mut registry = lodestone_engine::Registry::default();
        for register in kinds {
            register(&mut registry);
        }
        Self(registry)
    }

    /// See [`lodestone_engine::Registry::importer`].
    pub fn importer(&mut self, importer: impl Importer) -> &mut Self {
        self.0.importer(importer);
        self
    }

    /// See [`lodestone_engine::Registry::inspector`].
    pub fn inspector(&mut self, inspector: impl Inspector) -> &mut Self {
        self.0.inspector(inspector);
        self
    }

    /// See [`lodestone_engine::Registry::file_writer`].
    pub fn file_writer(&mut self, writer: impl FileWriter) -> &mut Self {
        self.0.file_writer(writer);
        self
    }

    /// See [`lodestone_engine::Registry::references`].
    pub fn references(&mut self, suffixes: &[&'static str], finder: ReferenceFinder) -> &mut Self {
        self.0.references(suffixes, finder);
        self
    }

    /// See [`lodestone_engine::Registry::rule`].
    pub fn rule<T: RuleSettings>(&mut self) -> &mut Self {
        self.0.rule::<T>();
        self
    }

    /// See [`lodestone_engine::Registry::platform`].
    pub fn platform<T: PlatformSettings>(&mut self) -> &mut Self {
        self.0.platform::<T>();
        self
    }
}

impl Deref for Registry {
    type Target = lodestone_engine::Registry;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Registry {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
