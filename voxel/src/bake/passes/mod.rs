//! The work of each pass after meshing, for one chunk: `trace`, `sun`, `bounce`, `finish`, `coarsen`.

pub(super) mod bounce;
pub(super) mod coarsen;
pub(super) mod finish;
pub(super) mod sun;
pub(super) mod trace;
