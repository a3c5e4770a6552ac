//! `opsmith gen`

use crate::message::tell;
use crate::program::Reading;
use crate::progress;
use anyhow::{Result, bail};
use opsmith::ir::unchecked;
use opsmith::model::words::count;
use opsmith_codegen::generate::{Change, Config};
use opsmith_codegen::load::Sources;
use std::path::{Path, PathBuf};

/// Generates Rust from op definitions
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsmith gen\n  opsmith gen my_ops.cc dialect.td --out src/ops"
)]
pub struct Args {
    /// Definitions: .op, .cc, .td, .yaml, .pb, .pbtxt or a folder of them. With none, opsmith.yaml is followed
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder of the generated module [default: src/ops]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// Writes no kernel stubs
    #[arg(long)]
    no_stubs: bool,
    /// Changes nothing, and fails if a file is out of date
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut config = match self.files.is_empty() {
            true if !Path::new(Config::FILE).exists() => bail!(
                "there is no {} here; name the definitions, as in `opsmith gen my_ops.op`",
                Config::FILE
            ),
            true => Config::read(Config::FILE.as_ref())?,
            false => Config::new(Sources::listed(self.files)?, "src/ops"),
        };
        config.sources.include_dirs.extend(self.reading.include_dirs);
        config.sources.dialect = self.reading.dialect.or(config.sources.dialect);
        config.output = self.out.unwrap_or(config.output);
        config.kernels.take_if(|_| self.no_stubs);

        let definitions = progress::during("reading definitions", || config.sources.load_all())?;
        let changes = progress::during("generating", || config.changes_for(&definitions))?;
        Change::settle(&changes, self.check)?;

        let ops = definitions.ops;
        let open = ops.iter().map(|op| unchecked(&op.def).len()).filter(|&len| len > 0);
        if let open @ [_, ..] = &open.collect::<Vec<_>>()[..] {
            let (constraints, all) =
                (count(open.iter().sum(), "constraint"), count(ops.len(), "op"));
            tell(format_args!(
                "unchecked without a hook: {constraints}, in {} of {all}",
                open.len()
            ));
        }
        Ok(())
    }
}
