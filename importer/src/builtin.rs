//! The kinds of source that Lodestone knows.

use crate::Registry;

impl Registry {
    /// A registry with every importer that comes with Lodestone.
    pub fn builtin() -> Self {
        let mut registry = Self::empty();
        crate::raw::register(&mut registry);
        crate::shader::register(&mut registry);
        crate::scene::register(&mut registry);
        crate::world::register(&mut registry);
        crate::texture::register(&mut registry);
        crate::model::register(&mut registry);
        registry
    }
}
