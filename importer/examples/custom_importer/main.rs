//! A game's own `importer` command: everything that Lodestone cooks, and dialogue too.
//!
//! In a game this is a small crate that depends on `lodestone-importer`. To try it here:
//!
//! ```sh
//! cargo run --example custom_importer -- cook --config path/to/pipeline.toml
//! ```

mod dialogue;

use lodestone_importer::{Registry, cli};

fn main() -> std::process::ExitCode {
    let mut registry = Registry::builtin();
    dialogue::register(&mut registry);
    cli::run(&registry)
}
