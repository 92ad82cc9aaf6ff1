//! What a cook may use of the machine, and how far it has come.

mod budget;
mod progress;
pub(crate) mod threads;

pub(crate) use self::budget::{Budget, Class, LOOK_UPS, Permit, Reservation};
pub use self::progress::{Activity, Progress};
