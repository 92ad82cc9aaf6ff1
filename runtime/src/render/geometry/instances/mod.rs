//! Instances: meshes in places, whether the draw list or a static batch put them there.
//!
//! The [`Catalog`] knows what each model is made of, and lasts from frame to frame. Placing a model
//! gives [`Records`], which are uploaded to the [`InstanceHeap`]. Each frame, instances that can
//! share a call form [`Groups`], a [`Sight`] says which views see one, and [`Needs`] asks for levels.

mod catalog;
mod groups;
mod heap;
mod model;
mod needs;
mod object;
mod part;
mod records;
mod sight;

pub(crate) use self::{
    catalog::Catalog,
    groups::{Group, Groups, Piece, Shading},
    heap::{BLOCK, InstanceHeap},
    model::{KnownModel, PlacedMesh},
    needs::Needs,
    object::{Lattice, Object},
    part::Part,
    records::{Cullable, InstanceRun, Records},
    sight::{BANDS, Sight, VisibleInstance},
};
