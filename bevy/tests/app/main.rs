//! Cooks small projects and loads them in a real Bevy app. `scripts/test-bevy` runs these.

mod baked;
mod beside_gltf;
mod builds;
mod corpus;
mod game;
mod levels;
mod look;
mod media;
mod models;
mod pictures;
mod scenes;
mod sources;
