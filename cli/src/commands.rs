//! The subcommands.

mod convert;
mod generate;
mod grad;
mod ops;
mod opt;
mod records;
mod run;
mod shapes;
mod verify;

use std::io::Write;

/// Define a tensor op once; generate its Rust, and verify and run programs that use it.
#[derive(clap::Parser)]
#[command(name = "opsmith", version)]
pub enum Command {
    Gen(generate::Args),
    Convert(convert::Args),
    Records(records::Args),
    Verify(verify::Args),
    Shapes(shapes::Args),
    Opt(opt::Args),
    Grad(grad::Args),
    Run(run::Args),
    Ops(ops::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Gen(args) => args.run(),
            Self::Convert(args) => args.run(out),
            Self::Records(args) => args.run(out),
            Self::Verify(args) => args.run(out),
            Self::Shapes(args) => args.run(out),
            Self::Opt(args) => args.run(out),
            Self::Grad(args) => args.run(out),
            Self::Run(args) => args.run(out),
            Self::Ops(args) => args.run(out),
        }
    }
}
