//! `opsmith convert`

use crate::message::tell;
use crate::output::Output;
use crate::program::Reading;
use crate::progress;
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use opsmith_codegen::{Form, convert::convert};
use std::{io::Write, path::PathBuf};

/// Writes op definitions in another form, and says what that form cannot hold
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith convert my_ops.cc --to op -o my_ops.op\n  \
    opsmith convert dialect.td -I include --to yaml")]
pub struct Args {
    /// Definitions: .op, .cc, .td, .yaml, .pb or .pbtxt
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The form to write
    #[arg(long, value_name = "FORM", value_parser = form())]
    to: Form,
    /// The file to write [default: standard output]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

fn form() -> impl TypedValueParser<Value = Form> {
    PossibleValuesParser::new(Form::ALL.map(Form::name))
        .try_map(|name| Form::ALL.into_iter().find(|it| it.name() == name).context("unknown form"))
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let Self { files, to, output, reading } = self;
        if let Some(named) = output.as_deref().and_then(|file| Form::of(file).ok()) {
            let suffix = to.suffixes()[0];
            ensure!(
                named == to,
                "that suffix stands for {named}; a file of {to} ends in .{suffix}"
            );
        }
        let output = Output(output);
        let defs = reading.load(files, &output)?;
        let converted = progress::during("converting", || convert(&defs, to))?;
        converted
            .losses
            .iter()
            .for_each(|loss| tell(format_args!("warning: {to} cannot hold {loss}")));
        output.write(&converted.bytes, out)
    }
}
