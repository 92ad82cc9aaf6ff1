//! The light of the dungeon's middle rooms, from nothing and after a prop has moved.

use std::fs;

use lodestone_testkit::{
    DESKTOP,
    bench::{Figure, median},
    copy_tree, corpus,
};

use crate::{Dungeon, SCENE, layout, objects};

/// From where to where the rooms reach along X and Z, in metres: five by five of them.
const EXTENT: [f32; 2] = [128.0, 208.0];

const LIGHT: &str = "bake = { texel = 0.25 }\nsky.color = [0.4, 0.6, 1]\n\
                     sun = { direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }\n";

impl Dungeon {
    pub fn time_bakes(&self) {
        let nudges = [0.3, 0.6, 0.9];
        let (first, megabytes) = self.bake_clean(0.0);
        let moves = nudges.map(|nudge| self.bake(nudge).0);
        let moved = self.list();
        let clean = first.min(self.bake_clean(nudges[2]).0);
        assert!(moved == self.list(), "a bake after a move differs from a clean one");

        Figure::new("A clean bake", clean, "s").record();
        if let Some(megabytes) = megabytes {
            Figure::new("Its peak memory", megabytes, "MB").record();
        }
        Figure::new("A bake after moving one prop", median(moves), "s")
            .over("a clean bake", clean)
            .at_most(0.25);
    }

    /// The kit is cooked first, so that only the bake is timed.
    fn bake_clean(&self, nudge: f32) -> (f64, Option<f64>) {
        let _ = fs::remove_dir_all(&self.root);
        copy_tree(&corpus("game/kit"), &self.root.join("assets-src"));
        fs::write(self.root.join("pipeline.toml"), DESKTOP).unwrap();
        self.cook();
        self.bake(nudge)
    }

    fn bake(&self, nudge: f32) -> (f64, Option<f64>) {
        let mut pieces = layout::pieces(nudge);
        pieces.retain(|piece| {
            [piece.position.x, piece.position.z]
                .iter()
                .all(|at| (EXTENT[0]..EXTENT[1]).contains(at))
        });
        let lamps = pieces.iter().filter(|piece| piece.model == "pillar").map(|pillar| {
            let place = (pillar.position + 2.5).to_array();
            format!("[[objects]]\nposition = {place:?}\nlight = {{ intensity = 20, range = 12 }}\n")
        });
        let text = [LIGHT.into(), objects(&pieces), lamps.collect()].concat();
        fs::write(self.root.join("assets-src").join(SCENE), text).unwrap();
        self.cook()
    }
}
