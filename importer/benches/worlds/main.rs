//! The light of the sample world beside a slow reference bake, and the cook of a large world.
//!
//! `cargo bench -p lodestone-importer --bench worlds -- [reference] [large]` runs the named parts,
//! or both.

mod cooked;
mod large;
mod picture;
mod reference;

use lodestone_testkit::bench::wants;

fn main() {
    let parts: [(&str, fn()); 2] = [("reference", reference::run), ("large", large::run)];
    for (name, run) in parts {
        if wants(name, &parts.map(|(name, _)| name)) {
            run();
        }
    }
}
