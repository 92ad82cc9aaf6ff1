//! The resource manager, on builds that are made in memory.

mod fixture;

mod damage;
#[cfg(feature = "editing")]
mod editing;
mod failures;
#[cfg(feature = "gpu")]
mod gpu;
mod handles;
mod heap;
#[cfg(feature = "scene")]
mod objects;
mod order;
mod reload;
mod reports;
mod samples;
#[cfg(feature = "sound")]
mod sounds;
mod sources;
mod stress;
mod threadless;
mod unloading;
