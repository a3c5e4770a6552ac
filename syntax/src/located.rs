//! Definitions that remember where they were written.

use crate::{Diagnostic, Diagnostics, Span};
use opsmith_model::{Fault, OpDef, Place};

/// A definition, with the span of each of its parts. Every reader returns these.
#[derive(Clone, Debug)]
pub struct Located {
    /// The definition.
    pub def: OpDef,
    /// The op's name, which also stands in for any part with no span.
    pub span: Span,
    /// The parts.
    pub parts: Vec<(Place, Span)>,
}

impl Located {
    /// Points a fault at the text that caused it.
    pub fn diagnose(&self, fault: Fault) -> Diagnostic {
        let part = self.parts.iter().find(|(place, _)| *place == fault.place);
        let span = part.map_or(&self.span, |(_, span)| span);
        let word = fault.word.and_then(|word| span.words(&word).nth(fault.skipped));
        Diagnostic::new(word.unwrap_or_else(|| span.clone()), fault.message).help(fault.help)
    }

    /// Makes the attr at position `moved` the first.
    pub fn move_attr_to_front(&mut self, moved: usize) {
        move_attr_to_front(&mut self.def, &mut self.parts, moved);
    }

    /// Every rule that the definition breaks.
    pub fn check(&self) -> Diagnostics {
        Diagnostics(self.def.check().into_iter().map(|fault| self.diagnose(fault)).collect())
    }
}

pub(crate) fn move_attr_to_front<T>(def: &mut OpDef, parts: &mut [(Place, T)], moved: usize) {
    def.attrs[..=moved].rotate_right(1);
    for (place, _) in parts {
        if let Place::Attr(index) = place
            && *index <= moved
        {
            *index = (*index + 1) % (moved + 1);
        }
    }
}
