//! What decides a texture's bytes: the platform, the rules and the use, resolved into a recipe.

pub(crate) mod drawing;
pub(crate) mod numbers;
pub(crate) mod recipe;
pub(crate) mod rule;
pub(crate) mod sprite;
pub(crate) mod usage;
