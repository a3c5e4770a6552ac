//! The `opsmith` command, with these ops and their kernels.

use custom_model::ops::{audio, kernels};

fn main() -> std::process::ExitCode {
    opsmith_cli::Toolkit::default().dialect(&audio::DIALECT).kernels(kernels::register).main()
}
