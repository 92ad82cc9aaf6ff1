//! Textures, through the `importer` binary.

mod compose;
mod containers;
mod exact;
mod formats;
mod inputs;
mod mips;
mod pngsuite;
mod rare_files;
mod roles;
mod standard_files;
mod studio;
mod tags;
