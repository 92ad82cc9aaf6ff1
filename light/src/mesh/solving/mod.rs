//! Bounces and smooths the light of traced blocks.

mod finish;
pub(crate) mod network;
pub(crate) mod part;
pub(crate) mod solution;
pub(crate) mod threads;

pub use self::{
    finish::Lit,
    solution::{Given, Solution},
    threads::{ForEach, in_turn},
};
