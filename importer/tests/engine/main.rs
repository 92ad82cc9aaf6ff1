//! The build engine: exact rebuilds, faults, real folders, settings and the command line.

mod annotations;
mod base;
mod commands;
mod config;
mod cooked_assets;
mod custom;
mod damaged_sources;
#[path = "../../examples/custom_importer/dialogue.rs"]
mod dialogue;
mod disks;
mod edits;
mod faults;
mod fixtures;
mod folders;
mod history;
mod ignore;
mod leaks;
mod line_ends;
mod messages;
mod mock_server;
mod networks;
mod overwrites;
mod patches;
mod rebuilds;
mod recipe;
mod servers;
mod shaders;
mod shards;
mod shared_cache;
mod shipping;
mod stale;
mod standard_files;
mod suggestions;
mod unused_settings;
mod watch;
mod windows;
