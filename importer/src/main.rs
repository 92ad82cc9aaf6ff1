//! The `importer` command.

fn main() -> std::process::ExitCode {
    lodestone_importer::cli::main()
}
