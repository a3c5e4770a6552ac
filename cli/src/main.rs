//! The `opsmith` command. Each subcommand is a thin call into the library.

mod commands;
mod output;
mod program;

use clap::Parser;
use opsmith_syntax::{Diagnostic, Diagnostics};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let done = commands::Command::parse().run(&mut out);
    let Err(error) = done.and(out.flush().map_err(Into::into)) else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if error.is::<Diagnostics>() || error.is::<Diagnostic>() {
        eprintln!("{error}");
    } else {
        format!("{error:#}").lines().for_each(|line| eprintln!("error: {line}"));
    }
    ExitCode::FAILURE
}
