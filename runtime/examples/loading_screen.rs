//! Loads assets with a progress figure and no GPU, as a server would, then checks for leaks:
//! `cargo run --example loading_screen --no-default-features -- props/cart.gltf`.

use std::{thread, time::Duration};

use lodestone_runtime::{Assets, Change};

fn main() -> lodestone_runtime::Result<()> {
    let assets = Assets::open("assets-built/desktop")?;
    let before = assets.snapshot();
    let names = std::env::args().skip(1);
    let level: Vec<_> = names.map(|name| assets.load_untyped(&name)).collect();

    let mut is_done = false;
    while !is_done {
        is_done = assets.is_settled();
        for event in assets.update() {
            if let Change::Failed(error) = event.change {
                eprintln!("{error}");
            }
        }
        let progress = assets.progress();
        let (percent, done, total) = (progress.fraction() * 100.0, progress.done, progress.total);
        println!("{percent:3.0} %, {done} of {total} assets");
        thread::sleep(Duration::from_millis(16));
    }
    println!("{}", assets.snapshot());

    drop(level);
    assets.unload_unused();
    println!(
        "leaked: {}",
        assets.snapshot().since(&before).assets().len()
    );
    Ok(())
}
