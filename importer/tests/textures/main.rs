//! Textures, through the `importer` binary.

mod compose;
mod containers;
mod formats;
mod inputs;
mod mips;
mod pngsuite;
mod roles;
mod studio;
