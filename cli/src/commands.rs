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

use crate::Toolkit;
use std::io::Write;

/// Define a tensor op once; generate its Rust, and verify and run programs that use it.
#[derive(clap::Parser)]
#[command(
    name = "opsmith",
    version,
    after_help = "Examples:\n  opsmith new my_ops --git URL\n  \
    opsmith gen my_ops.cc dialect.td --out src/ops\n  \
    opsmith run model.pb --feed x=x.npy -o out.npz\n  opsmith help run"
)]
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
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::New(args) => args.run(),
            Self::Gen(args) => args.run(),
            Self::Convert(args) => args.run(out),
            Self::Records(args) => args.run(out),
            Self::Verify(args) => args.run(toolkit, out),
            Self::Shapes(args) => args.run(toolkit, out),
            Self::Opt(args) => args.run(toolkit, out),
            Self::Grad(args) => args.run(toolkit, out),
            Self::Run(args) => args.run(toolkit, out),
            Self::Ops(args) => args.run(toolkit, out),
            Self::Doc(args) => args.run(toolkit, out),
            Self::Draw(args) => args.run(toolkit, out),
            Self::Completions(args) => args.run(out),
        }
    }
}
