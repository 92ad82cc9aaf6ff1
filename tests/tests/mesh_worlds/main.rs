//! Streamed scenes, from a real cook to what a game is given.

mod changes;
mod lasting;
mod navmesh;
mod rays;
mod revising;
mod streaming;
mod town;
mod viewer;
