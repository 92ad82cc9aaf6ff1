//! The whole path, through the two programs: sources in, pixels out.

mod camera;
mod command_line;
mod console;
mod corpus;
mod edits;
mod format_1;
mod formula;
mod game;
mod live_blender;
mod overwriting;
mod panels;
mod sample;
mod sections;
mod sounds;
mod streaming;
mod texture_view;
mod textures;
