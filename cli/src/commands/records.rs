//! `opsmith records`

use crate::message::tell;
use crate::output::Output;
use crate::progress;
use anyhow::Result;
use opsmith_codegen::tablegen::Loader;
use std::{io::Write, path::PathBuf};

/// Evaluates TableGen, and writes the records in the layout of `llvm-tblgen --dump-json`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsmith records dialect.td -I include -o dialect.json")]
pub struct Args {
    /// The file to evaluate
    #[arg(value_name = "FILE.td")]
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, alias = "out", value_name = "FILE.json")]
    output: Option<PathBuf>,
    /// Adds a folder for includes
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (output, mut loader) = (Output(self.output), Loader::new(&self.include_dirs));
        let records = progress::during("evaluating", || loader.evaluate(&self.file))?;
        output.spare(loader.paths().chain([&self.file]))?;
        records.dumps().for_each(|(span, text)| tell(format_args!("note: {span:?}: {text}")));
        output.write((records.to_json() + "\n").as_bytes(), out)
    }
}
