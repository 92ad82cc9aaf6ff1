//! Baking a world's light.
//!
//! A bake is a few [passes](Pass) over the chunks. Each gives a [`Runner`] one [`Task`] for each
//! chunk, keyed by what that task reads. So a runner with a cache redoes only what an edit can
//! change, and its result equals that of a bake from nothing.
//! To read the algorithm, start at `schedule`, which runs the passes in order. `scene` holds the world
//! as rays see it, and `passes` runs the solver on each chunk.
//!
//! ```
//! use lodestone_formats::world::{MaterialId, VoxelMaterial};
//! use lodestone_voxel::{Bounds, Grid, bake::{Bake, Threads}};
//!
//! let rock = VoxelMaterial::matte(MaterialId(1), "rock", [0.5; 3]);
//! let mut grid = Grid::new();
//! grid.fill(Bounds::new([0, 0, 0], [16, 2, 16]), rock.id);
//! let bake = Bake::new("slab", vec![rock]).sky([0.4, 0.6, 1.0]);
//! let baked = bake.run_grid(&grid, &mut Threads::default())?;
//! assert_eq!(baked.world.voxels(), 512);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrays;
mod builder;
mod in_scene;
mod passes;
pub mod relight;
mod scene;
mod schedule;
mod task;

pub use lodestone_light::Settings;

pub use self::{
    builder::{
        Bake, BakeError, Baked, BakedChunk, MAX_RAYS, MAX_SIZE, MAX_VOLUME, chunk_name, fits,
    },
    in_scene::{Furnished, WorldInScene},
    scene::block::Block,
    task::{Output, Pass, Runner, Task, Threads, VERSION},
};
