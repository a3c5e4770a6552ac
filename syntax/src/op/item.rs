//! The items of a block: `dialect` lines, ops, and the clauses that follow an op.

use super::marks::{self, Marks};
use super::tokens::{at_word, eat, eat_word, error, in_braces, in_parens, name, recorded};
use super::tokens::{separated, with_help};
use super::{Parsed, arg, attr, clause, expr, pasted};
use opsmith_model::{AttrDef, OpDef, Place, Side};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Result, Token, token};

/// Cuts a block after each `;` and each body, so that items fail on their own.
pub(super) fn split(block: TokenStream) -> Vec<TokenStream> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    // Braces before the arguments hold a dtype set, and those of an `if` or `else` an arm.
    let (mut past_arguments, mut in_conditional) = (false, false);
    for token in block {
        let mut ends = false;
        match &token {
            TokenTree::Punct(punct) => ends = punct.as_char() == ';',
            TokenTree::Ident(word) => in_conditional |= word == "if" || word == "else",
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let is_body = past_arguments && !std::mem::take(&mut in_conditional);
                ends = clause::awaits_block(&item).unwrap_or(is_body);
            }
            TokenTree::Group(group) => {
                past_arguments |= group.delimiter() == Delimiter::Parenthesis
            }
            TokenTree::Literal(_) => {}
        }
        item.push(token);
        if ends {
            items.push(item.drain(..).collect());
            (past_arguments, in_conditional) = (false, false);
        }
    }
    items.push(item.into_iter().collect());
    items
}

/// Parses an op, or a line that sets `dialect`.
pub(super) fn parse(input: ParseStream, dialect: &mut Option<String>) -> Result<Option<Parsed>> {
    let marks = Marks::parse(input)?;
    if input.is_empty() || eat(input, ";") {
        return marks.into_doc().map(|_| None);
    }
    if at_word(input, "dialect") && !input.peek2(token::Paren) && eat_word(input, "dialect") {
        *dialect = Some(name(input, "the dialect's name")?.0);
        input.parse::<Token![;]>()?;
        return marks.into_doc().map(|_| None);
    }
    let Some(dialect) = dialect else {
        // Later ops would only repeat this error.
        *dialect = Some("unnamed".into());
        return Err(error(input.span(), "this op has no dialect", "start with `dialect my_ops;`"));
    };
    let is_pasted = at_word(input, "REGISTER_OP") || at_word(input, "REGISTER_SYSTEM_OP");
    let mut parsed = if is_pasted { pasted::parse(input, dialect) } else { op(input, dialect) }?;
    marks.apply(&mut parsed.def, &mut parsed.parts)?;
    Ok(Some(parsed))
}

fn op(input: ParseStream, dialect: &str) -> Result<Parsed> {
    let (name, span) = name(input, "an op's name")?;
    let mut op = Parsed { def: OpDef::new(dialect, name), name: span, parts: Vec::new() };
    if eat(input, "<") {
        op.parse_attrs(input, attr::generic)?;
        input.parse::<Token![>]>()?;
    }
    in_parens(input, |inside| {
        op.parse_args(inside, Side::Input)?;
        if eat(inside, ";") { op.parse_attrs(inside, attr::declared) } else { Ok(()) }
    })?;
    if eat(input, "->") {
        if !input.peek(token::Paren) {
            let help = "name the outputs, in parentheses: `-> (y: T)`".to_owned();
            return Err(input.error(with_help("expected outputs", help)));
        }
        in_parens(input, |inside| op.parse_args(inside, Side::Output))?;
    }
    OpDef::check_size(op.parts.len()).map_err(|fault| op.diagnose(fault))?;
    for arg in op.def.inputs.iter_mut().chain(&mut op.def.outputs) {
        arg::resolve(arg, &op.def.attrs);
    }
    let mut more = eat_word(input, "where");
    while more && !input.peek(Token![;]) && !input.peek(token::Brace) {
        let condition = op.part(Place::Condition(op.def.conditions.len()), input, expr::expr)?;
        op.def.conditions.push(condition);
        more = eat(input, ",");
    }
    if input.peek(token::Brace) {
        let body = in_braces(input, |it| op.part(Place::Body, it, expr::block_contents))?;
        op.def.set_body(body);
    } else if !eat(input, ";") {
        let message = format!("`{}` does not end", op.def.name);
        let span = if input.is_empty() { op.name } else { input.span() };
        return Err(error(span, message, "end an op with `;` or with a body in braces"));
    }
    Ok(op)
}

impl Parsed {
    pub(super) fn part<T>(
        &mut self,
        place: Place,
        input: ParseStream,
        parse: impl FnOnce(ParseStream) -> Result<T>,
    ) -> Result<T> {
        let (part, tokens) = recorded(input, parse)?;
        self.parts.push((place, tokens));
        Ok(part)
    }

    fn parse_attrs(
        &mut self,
        input: ParseStream,
        parse: fn(ParseStream) -> Result<AttrDef>,
    ) -> Result<()> {
        let parse_one = |input: ParseStream| {
            let doc = marks::doc(input)?;
            let attr = self.part(Place::Attr(self.def.attrs.len()), input, parse)?;
            self.def.attrs.push(AttrDef { doc, ..attr });
            Ok(())
        };
        separated(input, parse_one).map(drop)
    }

    fn parse_args(&mut self, input: ParseStream, side: Side) -> Result<()> {
        let mut positions = 0..;
        let args = separated(input, |input| {
            let doc = marks::doc(input)?;
            let place = Place::Arg(side, positions.next().unwrap_or_default());
            let mut arg = self.part(place, input, |input| arg::parse(input, side))?;
            arg.doc = doc;
            Ok(arg)
        })?;
        match side {
            Side::Input => self.def.inputs = args,
            Side::Output => self.def.outputs = args,
        }
        Ok(())
    }
}
