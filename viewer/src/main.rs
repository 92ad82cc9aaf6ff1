//! The `viewer` program.

fn main() -> std::process::ExitCode {
    lodestone_viewer::main()
}
