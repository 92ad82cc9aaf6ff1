//! What frames cost on this machine's GPU: `cargo bench --bench frames [-- PART...]`.
//!
//! The parts are `passes`, `flight` and `start`; the default is all. `LODESTONE_SIZE=640x360` draws
//! smaller frames, and `LODESTONE_PICTURES` names a folder that gets a picture of each case.

mod flight;
mod game;
mod passes;
mod project;
mod start;

fn main() {
    let args: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| it != "--bench")
        .collect();
    let size = std::env::var("LODESTONE_SIZE").unwrap_or("1920x1080".into());
    let sides = size.split('x').map(|side| side.parse().ok());
    let sides = sides
        .collect::<Option<Vec<u32>>>()
        .and_then(|it| it.try_into().ok());
    let size = sides.expect("LODESTONE_SIZE is WIDTHxHEIGHT");

    let built = project::cook();
    let wanted = |part: &str| args.is_empty() || args.iter().any(|arg| arg == part);
    if wanted("start") {
        start::run(&built, size);
    }
    if wanted("passes") {
        passes::run(&mut game::Game::new(&built, size));
    }
    if wanted("flight") {
        flight::run(&mut game::Game::new(&built, size));
    }
}

/// The value that `share` of `values` do not exceed.
fn percentile(values: impl IntoIterator<Item = f32>, share: f32) -> f32 {
    let mut sorted: Vec<_> = values.into_iter().collect();
    sorted.sort_by(f32::total_cmp);
    let rank = (share * sorted.len() as f32).ceil() as usize;
    sorted
        .get(rank.saturating_sub(1))
        .copied()
        .unwrap_or(f32::NAN)
}

fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    percentile(values, 0.5)
}
