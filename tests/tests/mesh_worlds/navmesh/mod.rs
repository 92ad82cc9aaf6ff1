//! Navmeshes, from a real cook to the paths that a game finds.

mod closed_forms;
mod cooking;
mod loading;
mod yard;
