//! The `opsmith` command, with this crate's ops and kernels.

use my_ops::{DIALECT, ops::kernels};

fn main() -> std::process::ExitCode {
    opsmith_cli::Toolkit::default().dialect(&DIALECT).kernels(kernels::register).main()
}
