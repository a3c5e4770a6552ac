//! The ops and kernels that the command knows.

use crate::commands::Command;
use crate::message::tell;
use anyhow::Result;
use clap::Parser;
use opsmith::ir::{Definition, Dialect};
use opsmith::{Cpu, Registry, Runtime, tf, tf_executor};
use opsmith_codegen::{Diagnostic, Diagnostics};
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

/// The command, with more ops and kernels than the built-in ones.
///
/// ```no_run
/// # opsmith::op! { dialect my_ops; Twice(x: f32) -> (y: f32) { 2 * x } }
/// # mod kernels { pub fn register(_: &mut opsmith::Runtime) -> opsmith::Result<()> { Ok(()) } }
/// fn main() -> std::process::ExitCode {
///     opsmith_cli::Toolkit::default().dialect(&my_ops::DIALECT).kernels(kernels::register).main()
/// }
/// ```
#[derive(Default)]
#[must_use = "nothing runs until `main` is called"]
pub struct Toolkit {
    dialects: Vec<&'static Dialect>,
    kernels: Vec<fn(&mut Runtime) -> opsmith::Result<()>>,
}

impl Toolkit {
    /// Adds ops. One that TensorFlow has, but that does not run here, takes the place of that.
    pub fn dialect(mut self, dialect: &'static Dialect) -> Self {
        self.dialects.push(dialect);
        self
    }

    /// Adds kernels, by a function such as the generated `kernels::register`.
    pub fn kernels(mut self, register: fn(&mut Runtime) -> opsmith::Result<()>) -> Self {
        self.kernels.push(register);
        self
    }

    /// Does what the process's arguments say, and reports any error.
    pub fn main(self) -> ExitCode {
        let mut out = BufWriter::new(io::stdout().lock());
        let done = Command::parse().run(&self, &mut out);
        let Err(error) = done.and(out.flush().map_err(Into::into)) else {
            return ExitCode::SUCCESS;
        };
        if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        if error.is::<Diagnostics>() || error.is::<Diagnostic>() {
            tell(error);
        } else {
            format!("{error:#}").lines().for_each(|line| tell(format_args!("error: {line}")));
        }
        ExitCode::FAILURE
    }

    pub(crate) fn runtime(&self, cpu: Cpu) -> Result<Runtime> {
        let mut runtime = Runtime::on(cpu);
        self.kernels.iter().try_for_each(|register| register(&mut runtime))?;
        Ok(runtime)
    }

    /// The full names of the ops that were added.
    pub(crate) fn own_ops(&self) -> impl Iterator<Item = &str> {
        self.dialects.iter().flat_map(|dialect| dialect.ops).map(|op| op.full_name())
    }

    /// The built-in ops, those that were added, and `loaded`.
    pub(crate) fn registry(&self, loaded: &[Definition]) -> Result<Registry> {
        let own: HashSet<_> =
            loaded.iter().map(Definition::full_name).chain(self.own_ops()).collect();
        let others = tf::CATALOGUE.ops.iter().copied().filter(|op| !own.contains(op.full_name()));
        // A dialect lasts as long as the process, which makes only one registry.
        let catalogue = Dialect { ops: others.collect::<Vec<_>>().leak(), ..tf::CATALOGUE };
        let built_in = [&tf::DIALECT, &catalogue, &tf_executor::DIALECT];
        let mut registry = Registry::of(&[&built_in[..], &self.dialects].concat())?;
        registry.define_all(loaded.iter().cloned())?;
        Ok(registry)
    }
}
