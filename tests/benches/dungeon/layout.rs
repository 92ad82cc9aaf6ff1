//! Where the pieces stand: 20 by 20 rooms, each of 16 floor tiles, 6 walls, a pillar and 2 props.

use lodestone_runtime::glam::{Vec3, vec3};

/// Along each side.
pub const ROOMS: u32 = 20;

/// The side of a room, in metres.
const ROOM: f32 = 16.0;

const PROPS: [&str; 5] = ["barrel_large", "chest", "stairs", "table_long", "wall_corner"];

pub struct Piece {
    pub model: &'static str,
    pub position: Vec3,
    pub degrees: u32,
}

/// A place in a room that no prop covers.
pub fn entrance([x, z]: [u32; 2]) -> Vec3 {
    vec3(x as f32 * ROOM + 1.8, 0.05, z as f32 * ROOM + 1.8)
}

/// One prop in the middle of the dungeon stands `nudge` metres to the side.
pub fn pieces(nudge: f32) -> Vec<Piece> {
    let (mut pieces, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for room in 0..ROOMS * ROOMS {
        let corner = vec3((room % ROOMS) as f32, 0.0, (room / ROOMS) as f32) * ROOM;
        let mut place = |model, [x, z]: [f32; 2], degrees| {
            pieces.push(Piece { model, position: corner + vec3(x, 0.0, z), degrees });
        };
        for tile in 0..16 {
            place(
                "floor_tile_large",
                [tile % 4, tile / 4].map(|count| 2.0 + 4.0 * count as f32),
                0,
            );
        }
        // Two sides have three walls and a gap. The other two are those of the next rooms.
        for degrees in [0, 90] {
            let gap = random.u32(..4);
            for along in (0..4).filter(|&slot| slot != gap).map(|slot| 2.0 + 4.0 * slot as f32) {
                let model = if random.u32(..5) == 0 { "wall_doorway" } else { "wall" };
                place(model, if degrees == 0 { [along, 0.0] } else { [0.0, along] }, degrees);
            }
        }
        place("pillar", [0.0, 0.0], 0);
        let is_middle = room == ROOMS * (ROOMS + 1) / 2;
        for (x, nudge) in [(7.0, if is_middle { nudge } else { 0.0 }), (9.0, 0.0)] {
            let spot = [x + nudge, 7.0 + 2.0 * random.f32()];
            place(PROPS[random.usize(..PROPS.len())], spot, random.u32(..360));
        }
    }
    pieces
}
