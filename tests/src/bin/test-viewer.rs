//! The viewer, built inside this package so that cargo tells its tests where it is.

fn main() -> std::process::ExitCode {
    lodestone_viewer::main()
}
