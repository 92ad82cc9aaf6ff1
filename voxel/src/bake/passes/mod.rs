//! The work of each pass after meshing, for one chunk: `trace`, `bounce`, `finish`, `coarsen`.

pub(super) mod bounce;
pub(super) mod coarsen;
pub(super) mod finish;
pub(super) mod trace;
