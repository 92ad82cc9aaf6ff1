//! The node tree, its names and its lights.

mod lights;
mod node_names;
mod scenes;
