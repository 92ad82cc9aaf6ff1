//! Clips and skeletons.

pub mod clips;
mod skeletons;
mod takes;
