//! The subcommands.

mod completions;
mod convert;
mod doc;
mod draw;
mod generate;
mod grad;
mod new;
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
    New(new::Args),
    Gen(generate::Args),
    Convert(convert::Args),
    Records(records::Args),
    Verify(verify::Args),
    Shapes(shapes::Args),
    Opt(opt::Args),
    Grad(grad::Args),
    Run(run::Args),
    Ops(ops::Args),
    Doc(doc::Args),
    Draw(draw::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::New(args) => args.run(),
            Self::Gen(args) => args.run(),
            Self::Convert(args) => args.run(out),
            Self::Records(args) => args.run(out),
            Self::Verify(args) => args.run(out),
            Self::Shapes(args) => args.run(out),
            Self::Opt(args) => args.run(out),
            Self::Grad(args) => args.run(out),
            Self::Run(args) => args.run(out),
            Self::Ops(args) => args.run(out),
            Self::Doc(args) => args.run(out),
            Self::Draw(args) => args.run(out),
            Self::Completions(args) => args.run(out),
        }
    }
}
