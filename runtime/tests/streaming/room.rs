//! A baked room to edit, and measures of how it looks.

use std::collections::BTreeMap;

use lodestone_formats::{
    chunk::Corner,
    world::{ChunkKey, MaterialId},
};
use lodestone_runtime::{
    glam::{IVec3, Vec3},
    voxel::{ResidentChunk, Viewpoint},
};
use lodestone_voxel::Bounds;

use crate::worlds::{Cave, Game, LAMP, ROCK};

pub const AIR: MaterialId = MaterialId::AIR;

/// A room across the corner of four chunks.
pub const ROOM: Bounds = Bounds::new([20, 4, 20], [44, 14, 44]);
pub const LAMP_CELL: IVec3 = IVec3::new(30, 4, 30);

pub fn eye() -> Viewpoint {
    Viewpoint::new(Vec3::new(32.0, 8.0, 32.0), Vec3::X)
}

pub fn dark_room() -> Cave {
    let mut cave = Cave::new();
    cave.grid.fill(ROOM.grow(4), ROCK);
    cave.grid.fill(ROOM, AIR);
    cave
}

pub fn lit_room() -> Cave {
    let mut cave = dark_room();
    cave.grid.set(LAMP_CELL.into(), LAMP);
    cave
}

/// A slab that is long enough for coarse levels.
pub fn road() -> Cave {
    let mut cave = Cave::new();
    cave.sky = [1.0; 3];
    cave.grid.fill(Bounds::new([0; 3], [640, 8, 8]), ROCK);
    cave
}

pub fn settled(cave: &Cave) -> Game {
    let mut game = Game::new(cave);
    game.world.settle(eye());
    game
}

pub fn drawn(game: &Game) -> impl Iterator<Item = &ResidentChunk> {
    game.world.resident().filter(|chunk| chunk.is_drawn())
}

/// The sum of the red light at every corner, as it is on screen.
pub fn glow(game: &Game) -> f32 {
    let sum = |corners: &[Corner]| -> f32 { corners.iter().map(|c| c.irradiance.rgb()[0]).sum() };
    let shown = |chunk: &ResidentChunk| {
        let (old, weight) = chunk.fading().unwrap_or((&[], 0.0));
        sum(chunk.corners()) * (1.0 - weight) + sum(old) * weight
    };
    drawn(game).map(shown).sum()
}

/// The count of faces that each drawn chunk has, if it has any.
pub fn faces(game: &Game) -> BTreeMap<ChunkKey, usize> {
    let counts = drawn(game).map(|chunk| (chunk.key(), chunk.chunk().face_count()));
    counts.filter(|(_, count)| *count > 0).collect()
}

/// Whether the chunk that is drawn over `cell`, at whatever level, is solid there.
pub fn looks_solid(game: &Game, cell: [i32; 3]) -> bool {
    drawn(game).any(|chunk| {
        let (key, local) = ChunkKey::containing(cell.map(|c| c >> chunk.key().level));
        key.position == chunk.key().position && chunk.chunk().voxel(local) != AIR
    })
}

#[track_caller]
pub fn assert_looks_like(game: &Game, cave: &Cave) {
    let baked = settled(cave);
    assert_eq!(faces(game), faces(&baked));
    let (found, wanted) = (glow(game), glow(&baked));
    assert!((found - wanted).abs() <= 0.02 * wanted, "{found} for {wanted}");
}
