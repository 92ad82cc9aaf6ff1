//! The rays of a solve: who sends them, where they go, and what they find.

mod caster;
mod direct;
pub(crate) mod emitters;
pub(crate) mod interner;
mod receiver;
pub(crate) mod sampling;
mod sun;
pub(crate) mod visibility;

pub use self::{
    caster::RayCaster,
    direct::direct_light,
    emitters::{Emitters, dot, falloff},
    receiver::Receiver,
    sampling::{mix, unit},
    sun::sun_shares,
    visibility::{TargetNumbers, Visibility},
};
