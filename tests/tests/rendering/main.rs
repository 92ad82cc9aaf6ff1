//! The renderer, through its public API, checked on the pixels of small frames.

mod corpus;
mod frames;
mod geometry;
mod lights;
mod materials;
mod rig;
mod sheets;
mod worlds;
