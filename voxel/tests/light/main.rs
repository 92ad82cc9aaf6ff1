//! Meshing, tracing and baked light, against closed forms and plain slow implementations.

mod ambient;
mod closed_forms;
mod edited;
mod incremental;
mod levels;
mod meshes;
mod meshing;
#[cfg(feature = "gpu")]
mod on_gpu;
mod path_traced;
mod relit;
mod repeatable;
mod scenes;
mod sealed;
mod storage;
mod tracing;
