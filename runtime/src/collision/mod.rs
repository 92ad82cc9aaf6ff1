//! Casts rays against a level, and hands its shapes to a physics engine. Nothing is simulated here.
//!
//! A [`CollisionWorld`] mirrors the models that a game has placed. Each is a [`Body`] with the shapes of
//! its nodes; a model that has none collides as it is drawn.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
//! use lodestone_runtime::{
//!     Assets, Model,
//!     collision::{Body, CollisionWorld, Ray},
//!     glam::{Mat4, Vec3},
//! };
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let mut level = CollisionWorld::new(&assets);
//! level.place(7, &assets.load::<Model>("flag.gltf"), Mat4::IDENTITY, None);
//! // In a game with objects, each frame: `level.update(&objects)`.
//! level.settle(());
//! if let Ok(Some(hit)) = level.cast_ray(Ray::new(Vec3::new(0.2, 0.2, 5.0), Vec3::NEG_Z)) {
//!     assert_eq!(hit.body, Body::Own(7));
//!     println!("{} m away, at {}", hit.distance, hit.point);
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```
//!
//! Principles:
//!
//! - The trees over triangles and over a model's shapes are cooked. Only the tree over the bodies is
//!   built here, and an update costs as much as what has changed.
//! - No ray slips through an edge, within a mesh or between pieces that abut.
//! - An answer that depends on what is not loaded is [`NotLoaded`], never a miss.

mod body;
mod forest;
mod model_shapes;
mod primitives;
mod query;
mod sources;
mod world;

pub use lodestone_formats::collision::{Geometry, Shape, TriangleMesh};

pub use self::{
    body::{Body, PlacedShape},
    query::{Hit, Ray},
    sources::BodySource,
    world::CollisionWorld,
};
pub use crate::error::NotLoaded;
