//! Passes by name, and the text of a pipeline.

use crate::{Pass, PassManager};
use opsmith_ir::{DeclaredPass, Error, PassInfo, Registers, Result};
use opsmith_model::words::hint;
use opsmith_model::{bail, ensure};
use std::collections::BTreeMap;

/// Makes a pass, given the name and the text of each option that is set.
type Make = fn(&[(&str, &str)]) -> Result<Box<dyn Pass>>;

/// The passes that a pipeline may name.
#[derive(Clone)]
pub struct PassRegistry(BTreeMap<&'static str, (&'static PassInfo, Make)>);

impl Default for PassRegistry {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: DeclaredPass + Pass + 'static> Registers<P> for PassRegistry {
    fn register(&mut self) -> Result<()> {
        let name = P::INFO.name;
        ensure!(!self.0.contains_key(name), "the pass `{name}` is already registered");
        let make: Make = |options| {
            let mut pass = P::default();
            options.iter().try_for_each(|(name, text)| pass.set(name, text))?;
            Ok(Box::new(pass))
        };
        self.0.insert(name, (P::INFO, make));
        Ok(())
    }
}

impl PassRegistry {
    /// The built-in passes. A generated `register` adds more.
    pub fn new() -> Self {
        let mut registry = Self(BTreeMap::new());
        crate::register(&mut registry).expect("no two built-in passes have one name");
        registry
    }

    /// What the definition of each pass says, in the order of their names.
    pub fn passes(&self) -> impl Iterator<Item = &'static PassInfo> {
        self.0.values().map(|(info, _)| *info)
    }

    /// Reads a pipeline as MLIR writes it: `inline,func.func(cse,canonicalize{max-iterations=2})`.
    pub fn pipeline(&self, text: &str) -> Result<PassManager> {
        let (mut manager, mut anchors, mut rest) = (PassManager::new(), Vec::new(), text);
        loop {
            let name = take_until(&mut rest, &['(', ')', '{', ',']).trim();
            if eat(&mut rest, '(') {
                let is_known = ["builtin.module", "func.func", "any"].contains(&name);
                ensure!(
                    is_known,
                    "passes nest in `builtin.module` or `func.func`, not in `{name}`"
                );
                anchors.push(name);
                continue;
            }
            if !name.is_empty() {
                let options = if eat(&mut rest, '{') { options(&mut rest)? } else { Vec::new() };
                manager.passes.push(self.make(name, &options, anchors.last().copied())?);
            }
            while eat(&mut rest, ')') {
                ensure!(anchors.pop().is_some(), "the pipeline has a `)` too many");
            }
            if !eat(&mut rest, ',') {
                ensure!(rest.is_empty(), "the pipeline needs a comma before `{rest}`");
                ensure!(anchors.is_empty(), "the pipeline lacks a `)`");
                return Ok(manager);
            }
        }
    }

    fn make(
        &self,
        name: &str,
        options: &[(&str, &str)],
        anchor: Option<&str>,
    ) -> Result<(&'static PassInfo, Box<dyn Pass>)> {
        let Some(&(info, make)) = self.0.get(name) else {
            bail!("there is no pass `{name}`{}", hint(name, self.0.keys()));
        };
        let is_misplaced = anchor == Some("func.func") && info.anchor == "ModuleOp";
        ensure!(!is_misplaced, "`{name}` runs on a module; move it out of `func.func(...)`");
        Ok((info, make(options).map_err(|error| error.within(format_args!("pass `{name}`")))?))
    }
}

fn eat(rest: &mut &str, wanted: char) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(wanted).map(|after| *rest = after).is_some()
}

fn take_until<'t>(rest: &mut &'t str, ends: &[char]) -> &'t str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
    taken
}

/// Takes `a=1 b="two words" flag}`.
fn options<'t>(rest: &mut &'t str) -> Result<Vec<(&'t str, &'t str)>> {
    let unclosed = |what| Error::invalid(format_args!("the pipeline lacks a closing `{what}`"));
    let mut options = Vec::new();
    while !eat(rest, '}') {
        if rest.is_empty() {
            return Err(unclosed('}'));
        }
        let name = take_until(rest, &['=', ' ', '}']);
        let value = match eat(rest, '=') {
            false => "true",
            true if eat(rest, '"') => {
                let quoted = take_until(rest, &['"']);
                eat(rest, '"').then_some(quoted).ok_or_else(|| unclosed('"'))?
            }
            true => take_until(rest, &[' ', '}']),
        };
        options.push((name, value));
    }
    Ok(options)
}
