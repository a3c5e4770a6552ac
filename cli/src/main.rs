//! The `opsmith` command, with the built-in ops.

fn main() -> std::process::ExitCode {
    opsmith_cli::Toolkit::default().main()
}
