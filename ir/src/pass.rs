//! What the code that is generated for a TableGen `Pass` is made of.

use opsmith_model::words::{commas, either, hint};
use opsmith_model::{Error, Result, bail, ensure};
use std::fmt;

/// What a pass's definition says.
#[derive(Debug, PartialEq, Eq)]
pub struct PassInfo {
    /// The name in a pipeline: `tf-shape-inference`.
    pub name: &'static str,
    /// The class of the ops that it runs on, such as `func::FuncOp`; empty for any.
    pub anchor: &'static str,
    /// One line of prose.
    pub summary: &'static str,
    /// More prose.
    pub description: &'static str,
    /// The dialects whose ops it may add.
    pub dialects: &'static [&'static str],
    /// Its options.
    pub options: &'static [OptionInfo],
}

/// What a pass's definition says of an option.
#[derive(Debug, PartialEq, Eq)]
pub struct OptionInfo {
    /// The name in a pipeline: `default-device`.
    pub name: &'static str,
    /// The kind of its value, in a word or two: `int`, `list of string`.
    pub kind: &'static str,
    /// The value that it has unless it is set; empty if there is none.
    pub default: &'static str,
    /// The words that it may be; any if empty.
    pub choices: &'static [&'static str],
    /// Prose about it.
    pub description: &'static str,
}

/// The struct of a pass's options, which stands for the pass.
pub trait DeclaredPass: Default {
    /// What its definition says.
    const INFO: &'static PassInfo;

    /// The field for the option that a pipeline calls `name`.
    #[doc(hidden)]
    fn option(&mut self, _name: &str) -> Option<&mut dyn PassOption> {
        None
    }

    /// Sets an option from its text. The items of a list have commas between them.
    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let options = Self::INFO.options;
        let info = options.iter().find(|option| option.name == name);
        let (Some(info), Some(field)) = (info, self.option(name)) else {
            bail!("there is no option `{name}`{}", hint(name, options.iter().map(|it| it.name)));
        };
        let is_choice = |word| info.choices.is_empty() || info.choices.contains(&word);
        ensure!(
            text.split(',').all(is_choice),
            "`{name}` must be {}, not `{text}`",
            either(info.choices)
        );
        field.read(text).map_err(|error| error.within(format_args!("`{name}={text}`")))
    }
}

/// A collection that can take the pass `P`. A generated `register` asks this for each pass.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take the pass `{P}`",
    note = "implement `Pass` or `FunctionPass` for `{P}`"
)]
pub trait Registers<P> {
    /// Adds the pass.
    fn register(&mut self) -> Result<()>;
}

/// The type of an option.
#[doc(hidden)]
pub trait PassOption {
    fn read(&mut self, text: &str) -> Result<()>;
}

macro_rules! parsed {
    ($($ty:ty),*) => {$(
        impl PassOption for $ty {
            fn read(&mut self, text: &str) -> Result<()> {
                text.parse().map(|value| *self = value).map_err(Error::invalid)
            }
        }
    )*};
}

parsed!(bool, i32, i64, u32, u64, f32, f64, String);

fn parse<T: PassOption + Default>(text: &str) -> Result<T> {
    let mut value = T::default();
    value.read(text).map(|()| value)
}

impl<T: PassOption + Default> PassOption for Option<T> {
    fn read(&mut self, text: &str) -> Result<()> {
        parse(text).map(|value| *self = Some(value))
    }
}

impl<T: PassOption + Default> PassOption for Vec<T> {
    fn read(&mut self, text: &str) -> Result<()> {
        *self = text.split_terminator(',').map(parse).collect::<Result<_>>()?;
        Ok(())
    }
}

/// The name, the summary and the options; with `{:#}`, all the rest too.
impl fmt::Display for PassInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n    {}", self.name, self.summary)?;
        if f.alternate() {
            for line in self.description.lines() {
                writeln!(f, "{}", format!("    {line}").trim_end())?;
            }
            if !self.anchor.is_empty() {
                writeln!(f, "    Runs on: {}", self.anchor)?;
            }
            if !self.dialects.is_empty() {
                writeln!(f, "    Needs the dialects: {}", commas(self.dialects))?;
            }
        }
        self.options.iter().try_for_each(|option| writeln!(f, "    {option}"))
    }
}

impl fmt::Display for OptionInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.choices.is_empty() { self.kind.into() } else { self.choices.join("|") };
        write!(f, "{}=<{kind}>  {}", self.name, self.description)?;
        if self.default.is_empty() { Ok(()) } else { write!(f, " [default: {}]", self.default) }
    }
}
