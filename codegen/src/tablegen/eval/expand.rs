//! Expands loops, conditionals and multiclasses into defs.

use super::resolve::Scope;
use super::{Evaluator, Outcome};
use crate::tablegen::value::{Check, Place, RecordId, Value};

/// Something that a statement asks for, which may have to wait for variables.
pub(super) enum Entry<'a> {
    Def(RecordId),
    Check(Check<'a>),
    Loop(Loop<'a>),
}

/// A `foreach`; or a branch of an `if`, as a loop over one item or none.
pub(super) struct Loop<'a> {
    pub variable: Value<'a>,
    pub list: Value<'a>,
    pub body: Vec<Entry<'a>>,
    pub at: Place,
}

/// One expansion, and where its results go.
pub(super) struct Expansion<'a> {
    pub scope: Scope<'a>,
    /// Whether no later expansion could supply a missing variable.
    pub is_last: bool,
    /// The entries made so far; `None` if each is carried out at once.
    pub kept: Option<Vec<Entry<'a>>>,
    /// The `defm` that asked for it.
    pub made_at: Option<Place>,
}

impl<'a> Evaluator<'a> {
    /// Carries out an entry, or keeps it for the loop or multiclass around it.
    pub(super) fn add_entry(&mut self, entry: Entry<'a>) -> Outcome {
        if let Some(body) = self.context.loops.last_mut() {
            body.push(entry);
            return Ok(());
        }
        let kept = self.context.multiclass.as_mut().map(|it| std::mem::take(&mut it.entries));
        let mut expansion =
            Expansion { scope: Scope::default(), is_last: kept.is_none(), kept, made_at: None };
        let outcome = match entry {
            Entry::Loop(body) => self.expand_loop(&body, &mut expansion),
            _ => self.emit(entry, &mut expansion),
        };
        if let Some((multiclass, kept)) = self.context.multiclass.as_mut().zip(expansion.kept) {
            multiclass.entries = kept;
        }
        outcome
    }

    fn emit(&mut self, entry: Entry<'a>, expansion: &mut Expansion<'a>) -> Outcome {
        match (entry, &mut expansion.kept) {
            (Entry::Def(def), None) => self.add_def(def),
            (Entry::Check(check), None) => self.run_check(check),
            (entry, kept) => {
                kept.get_or_insert_default().push(entry);
                Ok(())
            }
        }
    }

    pub(super) fn expand(
        &mut self,
        entries: &[Entry<'a>],
        expansion: &mut Expansion<'a>,
    ) -> Outcome {
        for entry in entries {
            self.spend(1)?;
            match entry {
                Entry::Loop(body) => {
                    self.recurse(body.at, |this| this.expand_loop(body, expansion))?
                }
                &Entry::Check(check) => {
                    let check = self.resolve_check(check, &mut expansion.scope)?;
                    self.emit(Entry::Check(check), expansion)?;
                }
                &Entry::Def(pattern) => {
                    let mut copy = self.out.records[pattern].clone();
                    copy.made_at = expansion.made_at.or(copy.made_at);
                    let def = self.add_record(copy)?;
                    self.resolve_record(def, &mut expansion.scope)?;
                    self.emit(Entry::Def(def), expansion)?;
                }
            }
        }
        Ok(())
    }

    fn expand_loop(&mut self, source: &Loop<'a>, expansion: &mut Expansion<'a>) -> Outcome {
        let mut list = self.resolve(source.list, &mut expansion.scope)?;
        if expansion.is_last && list.list().is_none() {
            list = self.resolve(list, &mut Scope::last_look())?;
        }
        match list.list() {
            Some(items) => items.iter().try_for_each(|&item| {
                self.spend(1)?;
                expansion.scope.bind(source.variable, item, false);
                let outcome = self.expand(&source.body, expansion);
                expansion.scope.unbind(source.variable);
                outcome
            }),
            None if expansion.is_last => self.unresolved(list, "this", source.at),
            None => {
                let outer = expansion.kept.replace(Vec::new());
                let outcome = self.expand(&source.body, expansion);
                let body = std::mem::replace(&mut expansion.kept, outer).unwrap_or_default();
                outcome.and_then(|()| {
                    self.emit(Entry::Loop(Loop { list, body, ..*source }), expansion)
                })
            }
        }
    }

    /// Does `work` to each def among `entries`, those inside loops included.
    pub(super) fn for_each_def(
        &mut self,
        entries: &[Entry<'a>],
        work: &impl Fn(&mut Self, RecordId) -> Outcome,
    ) -> Outcome {
        entries.iter().try_for_each(|entry| match entry {
            Entry::Def(def) => work(self, *def),
            Entry::Loop(inner) => self.for_each_def(&inner.body, work),
            Entry::Check(_) => Ok(()),
        })
    }
}
