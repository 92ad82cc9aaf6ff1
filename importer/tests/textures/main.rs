//! Textures, through the `importer` binary.

mod aseprite;
mod compose;
mod containers;
mod exact;
mod formats;
mod generated;
mod inputs;
mod made_up_aseprite;
mod mips;
mod pngsuite;
mod rare_files;
mod roles;
mod sprites;
mod standard_files;
mod studio;
mod svg;
mod tags;
