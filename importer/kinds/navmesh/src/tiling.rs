//! Finds the tiles that each shape touches, and refuses a scene that would take too long.

use std::{collections::BTreeMap, ops::RangeInclusive};

use foldhash::{HashMap, HashSet};
use glam::{Mat4, Vec3};
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    Aabb,
    navmesh::{MAX_TILE_POSITION, TILE_CELLS},
};

use crate::{
    job::Body,
    settings::Settings,
    shape::Face,
    tile::{
        self,
        polygon::{X, Z, clip_into, extent},
    },
};

const MAX_TILES: usize = 1 << 16;

/// The most times that all large triangles together may enter a tile. Each time costs all its cells.
const MAX_CROSSINGS: usize = 1 << 20;

/// A shape that touches more tiles than this is cut up, so that each job gets only its own triangles.
const MAX_TILES_OF_WHOLE: usize = 16;

/// A shape that is longer than this many tiles is more likely a mistake than a landscape.
const SUSPECT_TILES: f32 = 160.0;

pub(crate) struct Tiling {
    pub settings: Settings,
    /// In metres.
    side: f64,
    /// The metres around a tile in which a shape counts for it.
    margin: f64,
    tiles: BTreeMap<[i32; 2], Vec<Body>>,
    crossings: usize,
    warned_of: HashSet<String>,
}

impl Tiling {
    pub fn new(settings: Settings) -> Self {
        let cell = f64::from(settings.cell);
        // Half a cell more makes up for any rounding.
        let margin = (f64::from(tile::margin(&settings)) + 0.5) * cell;
        let side = f64::from(TILE_CELLS) * cell;
        Self {
            settings,
            side,
            margin,
            tiles: BTreeMap::new(),
            crossings: 0,
            warned_of: HashSet::default(),
        }
    }

    /// `bounds` are in the body's own space.
    pub fn add(&mut self, cx: &Context<'_>, name: &str, body: Body, bounds: Aabb) -> Result<()> {
        let bounds = bounds.transformed(&Mat4::from(body.world()).to_cols_array_2d());
        let reach = f64::from(MAX_TILE_POSITION - 1) * self.side;
        let mut coordinates = bounds.min.into_iter().chain(bounds.max);
        if let Some(far) = coordinates.find(|&value| !(-reach..reach).contains(&value.into())) {
            let message = format!(
                "`{name}` reaches to {far:.0} m from the origin, and a navmesh to {reach:.0} m at most"
            );
            return Err(too_large(message));
        }
        let length = Vec3::from(bounds.size()).max_element();
        let [columns, rows] =
            [X, Z].map(|axis| self.touched([bounds.min[axis], bounds.max[axis]].map(f64::from)));
        let is_added = if columns.clone().count() * rows.clone().count() > MAX_TILES_OF_WHOLE {
            cx.reserve((2 * body.face_count() * size_of::<Face>()) as u64)?;
            self.add_in_parts(&body)
        } else {
            for position in columns.flat_map(|x| rows.clone().map(move |z| [x, z])) {
                self.tiles.entry(position).or_default().push(body.clone());
            }
            true
        };
        if !is_added || self.tiles.len() > MAX_TILES {
            let side = self.side;
            return Err(too_large(format!(
                "with `{name}`, which is {length:.0} m across, the navmesh is too large: it may have \
                 {MAX_TILES} tiles of {side:.1} m, and large triangles may cover {MAX_CROSSINGS} between them"
            )));
        }
        if length > SUSPECT_TILES * self.side as f32 && self.warned_of.insert(name.into()) {
            let message = format!(
                "`{name}` is {length:.0} m across, which makes the navmesh slow to cook; look for a stray \
                 vertex or a wrong scale, or allow this warning"
            );
            cx.warn("navmesh-huge-model", message);
        }
        Ok(())
    }

    /// In the order of their positions.
    pub fn into_tiles(self) -> impl Iterator<Item = ([i32; 2], Vec<Body>)> {
        self.tiles.into_iter()
    }

    /// The tiles along an axis that an extent counts for.
    fn touched(&self, [low, high]: [f64; 2]) -> RangeInclusive<i32> {
        let tile = |metres: f64| (metres / self.side).floor() as i32;
        tile(low - self.margin)..=tile(high + self.margin)
    }

    /// Returns `false` as soon as a limit is passed.
    fn add_in_parts(&mut self, body: &Body) -> bool {
        let (mut parts, mut strip) = (HashMap::<[i32; 2], Vec<Face>>::default(), Vec::new());
        for face in body.faces(&self.settings) {
            let (corners, mut count) = (face.corners.map(|corner| corner.as_dvec3()), 0usize);
            // Row by row, since a sliver to a stray vertex touches few of the tiles in its box.
            for z in self.touched(extent::<Z>(&corners)) {
                let low = f64::from(z) * self.side;
                clip_into::<Z>(
                    &corners,
                    [low - self.margin, low + self.side + self.margin],
                    &mut strip,
                );
                for x in self.touched(extent::<X>(&strip)) {
                    parts.entry([x, z]).or_default().push(face);
                    count += 1;
                }
                if parts.len() > MAX_TILES {
                    return false;
                }
            }
            // Even a tiny triangle may count for four tiles.
            self.crossings += count.saturating_sub(4);
            if self.crossings > MAX_CROSSINGS {
                return false;
            }
        }
        for (position, faces) in parts {
            self.tiles.entry(position).or_default().push(Body::of_faces(faces));
        }
        true
    }
}

fn too_large(message: String) -> Error {
    Error::new("navmesh-too-large", message).help(
        "look for a stray vertex or a wrong scale, or leave the object out of the navmesh with `static = false`",
    )
}
