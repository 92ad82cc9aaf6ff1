//! Changes to a model that do not depend on its file format: repairs, units and axes, the names that
//! mark levels of detail and collision shapes, custom properties, and merging.

pub(crate) mod armature;
pub(crate) mod levels;
pub(crate) mod lights;
pub(crate) mod markers;
pub(crate) mod merge;
pub(crate) mod properties;
pub(crate) mod reframe;
pub(crate) mod repair;
