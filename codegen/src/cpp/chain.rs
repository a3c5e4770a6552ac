//! A chain as it stands in a file, and its errors pointed at their source.

use super::text::Text;
use super::token::Token;
use opsmith_model::Fault;
use opsmith_syntax::spec::{self, Argument, Call, ChainError, Site};
use opsmith_syntax::{Diagnostic, Diagnostics, Located, Source, Span};
use std::{ops::Range, sync::Arc};

pub struct Chain<'a> {
    pub start: Link<'a>,
    pub calls: Vec<Link<'a>>,
}

/// `Name(arguments)`: the start of a chain, or one of its calls.
pub struct Link<'a> {
    pub name: Token<'a>,
    pub args: Vec<Arg<'a>>,
}

pub struct Arg<'a> {
    first: Token<'a>,
    span: Span,
    meaning: Argument,
    text: Option<Text<'a>>,
}

impl<'a> Arg<'a> {
    /// An argument that is written as `tokens`, of which there is at least one.
    pub fn new(tokens: &[Token<'a>], meaning: Argument) -> Self {
        let (first, last) = (tokens[0], &tokens[tokens.len() - 1]);
        Self { first, span: first.through(last), meaning, text: None }
    }

    /// The same, for a string.
    pub fn string(tokens: &[Token<'a>], text: Text<'a>) -> Result<Self, Diagnostic> {
        let value = text.value().ok_or_else(|| tokens[0].error("this string is not UTF-8 text"))?;
        Ok(Self { text: Some(text), ..Self::new(tokens, Argument::Text(value)) })
    }

    /// The place of these bytes of the string, or of the whole argument.
    fn locate(&self, bytes: Option<Range<usize>>) -> (Token<'a>, Span) {
        let inside = self.text.as_ref().zip(bytes).map(|(text, bytes)| text.locate(bytes));
        inside.unwrap_or_else(|| (self.first, self.span.clone()))
    }
}

impl Chain<'_> {
    pub fn interpret(&self, dialect: &str) -> Result<Located, Diagnostics> {
        let [name @ Arg { meaning: Argument::Text(text), .. }] = &self.start.args[..] else {
            let help = "write it as a string literal, or as a constant made of literals";
            let error = self.start.name.error("cannot tell the name of this op");
            return Err(error.help(help.to_owned()).into());
        };
        let call = |link: &Link<'_>| Call {
            method: link.name.text.into(),
            args: link.args.iter().map(|arg| arg.meaning.clone()).collect(),
        };
        let calls: Vec<_> = self.calls.iter().map(call).collect();
        let chain = spec::interpret(dialect, text, &calls).map_err(|errors| {
            Diagnostics(errors.into_iter().map(|error| self.diagnose(error)).collect())
        })?;

        let fault = |Fault { place, word, message, help, .. }| {
            let call = chain.parts.iter().find(|(it, _)| *it == place).map(|&(_, call)| call);
            let site = call.map_or(Site::Name, |call| {
                let Argument::Text(spec) = &calls[call].args[0] else { return Site::Method(call) };
                let spec = Source::new("", spec);
                let word = word.and_then(|word| spec.span(0..spec.text.len()).find_word(&word));
                Site::Text(call, word.map_or(0..spec.text.len(), |word| word.range))
            });
            self.diagnose(ChainError { site, message, help })
        };
        Diagnostics(chain.def.check().into_iter().map(fault).collect()).or(())?;

        let parts =
            chain.parts.iter().map(|&(place, call)| (place, self.calls[call].args[0].span.clone()));
        let from_macro = name.first.macro_use().map(|used| used.outermost().span());
        Ok(Located {
            span: from_macro.unwrap_or_else(|| name.span.clone()),
            parts: parts.collect(),
            def: chain.def,
        })
    }

    fn diagnose(&self, ChainError { site, message, help }: ChainError) -> Diagnostic {
        let (link, (token, span)) = match site {
            Site::Name => (&self.start, self.start.args[0].locate(None)),
            Site::Method(call) => {
                let link = &self.calls[call];
                (link, (link.name, link.name.span()))
            }
            Site::Argument(call, at) => (&self.calls[call], self.calls[call].args[at].locate(None)),
            Site::Text(call, bytes) => {
                (&self.calls[call], self.calls[call].args[0].locate(Some(bytes)))
            }
        };
        let error = token.trace(Diagnostic::new(span, message).help(help));
        // The string may be a constant, far from the call that is refused.
        let (used, written) = (link.name.outermost(), token.outermost());
        let is_apart = !Arc::ptr_eq(used.source, written.source) || written.start < used.start;
        if is_apart { error.note(used.span(), "used here") } else { error }
    }
}
