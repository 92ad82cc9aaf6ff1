//! The game's command. Run it in a project that has been cooked:
//!
//! ```sh
//! cargo run --release --bin game              # WASD or the arrows, Space to jump, E to dig
//! cargo run --release --bin game -- game.png  # no window: saves the first frame of play
//! ```
//!
//! With `importer cook --watch` beside it, what you save in assets-src/ shows at once.
//! `scripts/demo --web` builds the same program for a browser.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg(not(target_family = "wasm"))]
mod speakers;
#[cfg(not(target_family = "wasm"))]
mod window;

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    native::main()
}

/// The page starts the game, through `browser::Player`.
#[cfg(target_family = "wasm")]
fn main() {
    browser::show_panics();
}
