//! Each fuzz target on seeded damage. `LODESTONE_SEEDS` sets how many inputs each gets.

use lodestone_fuzz::{
    accessors, alterations, blend, blob, changes, drawing, edits, font, index, pack, patch, seeds,
    sound, vox,
};
use lodestone_testkit::damaged;

fn survives_damage(name: &str, target: fn(&[u8]) -> bool) {
    let valid = seeds(name);
    assert!(valid.iter().all(|bytes| target(bytes)));
    let is_refused = |&seed: &u64| {
        let random = &mut fastrand::Rng::with_seed(seed);
        !target(&damaged(&valid[random.usize(..valid.len())], random))
    };
    let count = lodestone_testkit::seeds(3000);
    assert!((0..count).filter(is_refused).count() as u64 > count / 20);
}

macro_rules! tests {
    ($($target:ident),*) => {
        mod survives_damage {
            $(#[test]
            fn $target() {
                super::survives_damage(stringify!($target), super::$target);
            })*
        }
    };
}

tests!(
    accessors,
    alterations,
    blend,
    blob,
    changes,
    drawing,
    edits,
    font,
    index,
    pack,
    patch,
    sound,
    vox
);
