//! The solver for levels of instanced triangles.
//!
//! 1. A [`Level`] holds the instances, in a hierarchy of boxes, and all that emits.
//! 2. [`Traced::new`] sends the rays of one [`Block`] of lightmap texels or ambient cubes. Its
//!    result can be stored, and [`Traced::update`] mends it once the level has [changed](Changes).
//! 3. [`Solution::new`] bounces and smooths the light of all blocks, and traces nothing.
//!
//! ```
//! use std::sync::Arc;
//!
//! use glam::Vec3;
//! use lodestone_formats::world::LightGroup;
//! use lodestone_light::mesh::{Block, Effort, Level, Lights, Sky, Solution, Traced, in_turn};
//!
//! let level = Level::new(Vec::new(), Lights { sky: Sky::uniform([1.0; 3]), ..Lights::default() });
//! let (effort, block) = (Effort::draft(), Block::Cubes(Arc::new([Vec3::ZERO])));
//! let traced = [Traced::new(&level, &block, &effort)];
//! let solution = Solution::new(&level, &traced, &|_| None, &effort, &in_turn);
//! let [irradiance, ..] = solution.cubes()[0].light.groups[LightGroup::SKY][0].rgb();
//! assert!((irradiance - std::f32::consts::PI).abs() < 0.01);
//! ```

pub(crate) mod bvh;
pub(crate) mod input;
pub(crate) mod level;
mod scenery;
pub(crate) mod solving;
pub(crate) mod sources;
pub(crate) mod tracing;

pub use self::{
    bvh::{Aabb, Line},
    input::{
        Effort, Geometry, Instance, Lightmap, Material, Mesh, Opacity, Texel, Texture, TextureMap,
    },
    level::{Caster, Changes, Level, Lights, Sight, Snapshot, Surface},
    scenery::{Patch, Scenery, SceneryCaster},
    solving::{ForEach, Given, Lit, Solution, in_turn},
    sources::{Lamp, LampShape, Sky},
    tracing::{Block, Traced},
};
