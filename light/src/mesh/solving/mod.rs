//! Bounces and smooths the light of traced blocks.

mod finish;
mod network;
mod part;
mod solution;
mod threads;

pub use self::{
    finish::Lit,
    solution::{Given, Solution},
    threads::{ForEach, in_turn},
};
