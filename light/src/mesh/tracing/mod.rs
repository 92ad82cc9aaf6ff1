//! The rays of a block of receivers, and what they find.

pub(crate) mod direct;
mod enclosure;
mod hemisphere;
mod hits;
pub(crate) mod point;
mod regions;
mod settle;
mod stored;
pub(crate) mod traced;
mod update;

pub use self::traced::{Block, Traced};
pub(crate) use self::{
    hemisphere::{Fan, glow},
    point::Point,
    regions::parts_of_square,
};
