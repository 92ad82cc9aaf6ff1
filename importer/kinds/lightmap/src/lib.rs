//! Bakes the light of a scene's static meshes: lightmaps, ambient cubes and reflection probes.
//!
//! This crate neither traces nor unwraps. It hands a scene to `lodestone-charts` and `lodestone-light`, runs
//! their work as cached jobs, and stores what they give as a platform needs it.
//!
//! Each module imports only from those before it:
//!
//! | Module | Holds |
//! |---|---|
//! | `settings` | the keys of `bake` and `reflection_probe` |
//! | `scene` | what a scene hands over |
//! | `level` | that as the solver takes it, and the limits |
//! | `cubes` | where ambient cubes stand |
//! | `solve` | the jobs that trace, and how an edit reuses them |
//! | `pages` | packing and encoding pictures of light |
//! | `probes` | where reflection probes stand, and their pictures |
//! | `carry` | the light of proxies and of artists' LODs |
//! | `part` | the bake of one scene, cell or proxy |
//! | `bake` | the order of those stages |
//! | `inspect` | `inspect` and the report |

mod bake;
mod carry;
mod cubes;
mod gpu;
mod inspect;
mod level;
mod pages;
mod part;
mod probes;
mod scene;
mod settings;
mod solve;

use lodestone_engine::{Job, Registry};

pub use self::{
    bake::{Baked, PendingBake},
    inspect::describe_bakes,
    part::EmittedPart,
    scene::{Assets, Owner, PlacedLamp, PlacedMesh, PlacedProbe, ProxyMesh, StaticScene},
    settings::{ProbeSettings, Settings},
};

/// Belongs in the version of an importer that bakes. Raise the last number whenever this crate or the solver
/// would make other bytes of the same rays.
pub const VERSION: u32 =
    lodestone_charts::ChartJob::VERSION + lodestone_light::mesh::Traced::VERSION + 3;

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.inspector(inspect::BakeInspector);
}
