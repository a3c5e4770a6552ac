//! What stands in front of an op or one of its parts: doc comments and `#[...]` marks.

use super::tokens::{
    eat, eat_word, error, expect, in_brackets, in_parens, int, name, separated, word,
};
use opsmith_model::words::{commas, did_you_mean};
use opsmith_model::{Deprecation, OpDef, Place, ShapeFn, Trait};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{LitStr, Result, Token};

const SETTINGS: [&str; 4] = ["deprecated", "order", "rust_name", "shape_fn"];

#[derive(Default)]
pub(super) struct Marks {
    doc: Vec<String>,
    traits: Vec<Trait>,
    deprecation: Option<Deprecation>,
    order: Vec<(String, Span)>,
    rust_name: Option<String>,
    shape_fn: Option<syn::Path>,
    /// The first mark that is not a doc comment.
    first: Option<Span>,
}

/// The doc comment of an argument or attr.
pub(super) fn doc(input: ParseStream) -> Result<String> {
    Marks::parse(input)?.into_doc()
}

impl Marks {
    pub fn parse(input: ParseStream) -> Result<Self> {
        let mut marks = Self::default();
        while input.peek(Token![#]) {
            // An inner doc comment describes the file, not the next op.
            if eat(input, "#!") {
                in_brackets(input, |inside| Self::default().parse_mark(inside))?;
            } else {
                input.parse::<Token![#]>()?;
                in_brackets(input, |inside| separated(inside, |it| marks.parse_mark(it)))?;
            }
        }
        Ok(marks)
    }

    fn parse_mark(&mut self, input: ParseStream) -> Result<()> {
        let (mark, span) = word(input, "the name of a mark")?;
        match mark.as_str() {
            "doc" => {
                let text = assigned_text(input)?;
                let lines = text.split('\n').map(|line| line.strip_prefix(' ').unwrap_or(line));
                self.doc.extend(lines.map(str::to_owned));
                return Ok(());
            }
            "deprecated" => self.deprecation = Some(in_parens(input, deprecation)?),
            "order" => {
                self.order = in_parens(input, |it| separated(it, |it| name(it, "an attr's name")))?;
            }
            "rust_name" => self.rust_name = Some(assigned_text(input)?),
            "shape_fn" => self.shape_fn = Some(in_parens(input, syn::Path::parse_mod_style)?),
            _ => self.traits.push(*Trait::ALL.iter().find(|it| it.name() == mark).ok_or_else(
                || {
                    let known = || Trait::ALL.iter().map(|it| it.name()).chain(SETTINGS);
                    let help = did_you_mean(&mark, known());
                    let help = help.unwrap_or_else(|| format!("the marks are {}", commas(known())));
                    error(span, format!("unknown mark `{mark}`"), help)
                },
            )?),
        }
        self.first.get_or_insert(span);
        Ok(())
    }

    pub fn into_doc(self) -> Result<String> {
        match self.first {
            Some(span) => {
                Err(error(span, "only an op takes this mark", "move it in front of an op"))
            }
            None => Ok(self.doc.join("\n")),
        }
    }

    pub fn apply(self, def: &mut OpDef, parts: &mut Vec<(Place, TokenStream)>) -> Result<()> {
        if !self.doc.is_empty() {
            let gap = (1..self.doc.len()).find(|&at| self.doc[at].trim().is_empty());
            let (summary, rest) = self.doc.split_at(gap.unwrap_or(self.doc.len()));
            def.summary = summary.join(" ").trim().into();
            def.description = rest.get(1..).unwrap_or_default().join("\n").trim_end().into();
        }
        self.traits.into_iter().for_each(|added| def.add_trait(added));
        def.deprecation = self.deprecation.or(def.deprecation.take());
        def.rust_name = self.rust_name;
        if let Some(path) = self.shape_fn {
            def.shape_fn = Some(shape_fn(&path));
            parts.push((Place::ShapeFn, path.into_token_stream()));
        }
        self.order.iter().rev().try_for_each(|(name, span)| move_to_front(def, parts, name, *span))
    }
}

pub(super) fn shape_fn(path: &syn::Path) -> ShapeFn {
    ShapeFn::Rust(path.to_token_stream().to_string().replace(' ', ""))
}

fn move_to_front(
    def: &mut OpDef,
    parts: &mut [(Place, TokenStream)],
    name: &str,
    span: Span,
) -> Result<()> {
    let moved = def.attr_index(name).ok_or_else(|| {
        let help = did_you_mean(name, def.attrs.iter().map(|attr| &attr.name));
        error(span, format!("unknown attr `{name}`"), help.unwrap_or("remove it".into()))
    })?;
    crate::located::move_attr_to_front(def, parts, moved);
    Ok(())
}

fn assigned_text(input: ParseStream) -> Result<String> {
    expect(input, "=", "`name = \"text\"`")?;
    Ok(input.parse::<LitStr>()?.value())
}

fn deprecation(input: ParseStream) -> Result<Deprecation> {
    const FORM: &str = "write `#[deprecated(since = 17, note = \"Use Other\")]`";
    let span = input.span();
    let malformed = || error(span, "expected a GraphDef version and a note", FORM);
    if !(eat_word(input, "since") && eat(input, "=")) {
        return Err(malformed());
    }
    let version = int(input)?.try_into().map_err(|_| malformed())?;
    if !(eat(input, ",") && eat_word(input, "note")) {
        return Err(malformed());
    }
    let explanation = assigned_text(input)?;
    eat(input, ",");
    Ok(Deprecation { version, explanation })
}
