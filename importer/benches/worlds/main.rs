//! The light of the sample world beside a slow reference bake, and the cook of a large world.
//!
//! `cargo bench -p lodestone-importer --bench worlds -- [reference] [large]` runs the named parts,
//! or both.

mod cooked;
mod large;
mod picture;
mod reference;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let parts: [(&str, fn()); 2] = [("reference", reference::run), ("large", large::run)];
    let is_named = |part: &str| arguments.iter().any(|argument| argument == part);
    let all = !parts.iter().any(|(name, _)| is_named(name));
    for (_, run) in parts.iter().filter(|(name, _)| all || is_named(name)) {
        run();
    }
}
