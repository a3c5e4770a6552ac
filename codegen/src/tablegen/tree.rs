//! Parses text into a flat syntax tree that can outlive the parser, and words its errors.

use super::limit;
use opsmith_model::words::either;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::{Parser, Token};
use std::ops::Range;

#[derive(pest_derive::Parser)]
#[grammar = "tablegen/grammar.pest"]
struct Grammar;

/// The nodes of one file, each before its descendants.
#[derive(Default)]
pub struct Tree(Vec<Entry>);

#[derive(Clone, Copy)]
struct Entry {
    rule: Rule,
    start: u32,
    end: u32,
    descendants: u32,
}

/// Text that is not TableGen.
pub struct SyntaxError {
    pub range: Range<usize>,
    pub message: String,
    pub help: Option<String>,
    is_stray_brace: bool,
}

impl Tree {
    /// Parses `text`. After an error it goes on at the next unindented declaration.
    pub fn parse(text: &str) -> Result<Self, Vec<SyntaxError>> {
        let mut error = match Grammar::parse(Rule::file, text) {
            Ok(pairs) => return Self::flatten(pairs.tokens(), text).map_err(|error| vec![error]),
            Err(error) => SyntaxError::new(&error, text, 0),
        };
        let mut errors = Vec::new();
        for _ in 0..limit::ERRORS {
            let restart = next_declaration(text, error.range.start);
            // A restart inside a block meets that block's end, which is no fault of the text.
            if errors.is_empty() || !error.is_stray_brace {
                errors.push(error);
            }
            let Some(start) = restart else { break };
            let Err(next) = Grammar::parse(Rule::file, &text[start..]) else { break };
            error = SyntaxError::new(&next, text, start);
        }
        Err(errors)
    }

    fn flatten<'t>(
        tokens: impl Iterator<Item = Token<'t, Rule>>,
        text: &str,
    ) -> Result<Self, SyntaxError> {
        let mut entries = Vec::with_capacity(tokens.size_hint().0 / 2);
        let mut open = Vec::new();
        // pest counts the gap after a node as part of it. This is the latest gap with comments.
        let mut gap = 0..0;
        let trim = |end: usize, gap: &Range<usize>| {
            let end = text[..end].trim_ascii_end().len();
            if gap.contains(&end) { gap.start } else { end }
        };
        for token in tokens {
            match token {
                Token::Start { rule: Rule::EOI, .. } | Token::End { rule: Rule::EOI, .. } => {}
                Token::Start { rule: Rule::comment, pos } => gap.start = trim(pos.pos() - 1, &gap),
                Token::End { rule: Rule::comment, pos } => gap.end = pos.pos() + 1,
                Token::Start { pos, .. } if open.len() == limit::NESTING => {
                    return Err(SyntaxError::too_deep(pos.pos()));
                }
                Token::Start { rule, pos } => {
                    open.push(entries.len());
                    let start = pos.pos() as u32;
                    entries.push(Entry { rule, start, end: start, descendants: 0 });
                }
                Token::End { pos, .. } => {
                    let index = open.pop().expect("pest balances its tokens");
                    let (descendants, entry) =
                        ((entries.len() - index - 1) as u32, &mut entries[index]);
                    let end = entry.start.max(trim(pos.pos(), &gap) as u32);
                    *entry = Entry { end, descendants, ..*entry };
                }
            }
        }
        Ok(Self(entries))
    }

    /// The statements at the top level of `text`, which this tree was parsed from.
    pub fn statements<'a>(&'a self, text: &'a str) -> Children<'a> {
        Children { entries: &self.0, text }
    }
}

/// Where the first unindented `def` or `class` after `from` starts, outside code literals.
fn next_declaration(text: &str, from: usize) -> Option<usize> {
    let mut start = from;
    let mut in_code = false;
    for line in text[from..].split_inclusive('\n') {
        let declares = ["def ", "defm ", "class "].iter().any(|word| line.starts_with(word));
        if declares && start > from && !in_code {
            return Some(start);
        }
        in_code = match (line.rfind("[{"), line.rfind("}]")) {
            (None, None) => in_code,
            (open, close) => open > close,
        };
        start += line.len();
    }
    None
}

impl SyntaxError {
    fn new(error: &Error<Rule>, text: &str, offset: usize) -> Self {
        let (InputLocation::Pos(start) | InputLocation::Span((start, _))) = error.location;
        let start = start + offset;
        let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
            return Self::too_deep(start);
        };
        let mut expected: Vec<_> = positives.iter().filter_map(|rule| rule.in_words()).collect();
        expected.sort_by_key(|words| (words.starts_with('`'), *words));
        expected.dedup();
        let rest = &text[start..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let token = &rest[..word.max(rest.chars().next().map_or(0, char::len_utf8))];
        let found =
            if rest.is_empty() { "the end of the file".into() } else { format!("`{token}`") };
        let help = match token {
            "\"" => Some("a string ends with `\"` on its own line; `[{ ... }]` may span lines"),
            "[" if rest.starts_with("[{") => Some("close the code with `}]`"),
            "/" if rest.starts_with("/*") => Some("close the comment with `*/`"),
            "#" => Some("the directives are `#define`, `#ifdef`, `#ifndef`, `#else` and `#endif`"),
            "=" if positives.contains(&Rule::body) => Some("write `:` before the parent classes"),
            _ if positives.contains(&Rule::no_semicolon) => Some("end what comes before with `;`"),
            _ => None,
        };
        Self {
            range: start..start + token.len(),
            message: format!("expected {}, found {found}", either(expected)),
            help: help.map(Into::into),
            is_stray_brace: token == "}" && positives.contains(&Rule::no_statement),
        }
    }

    fn too_deep(at: usize) -> Self {
        Self {
            range: at..at,
            message: format!("this is nested past the limit of {} levels", limit::NESTING),
            help: Some("name an inner part with `defvar`".into()),
            is_stray_brace: false,
        }
    }
}

impl Rule {
    /// What a message calls it; `None` for what may always be left out.
    fn in_words(self) -> Option<&'static str> {
        use Rule::*;
        Some(match self {
            value | range | dag_argument => "a value",
            identifier | parent | setting => "a name",
            type_name => "a type",
            declaration => "a field",
            label => "a `$name`",
            no_statement => "a statement such as `def` or `class`",
            body => "`:`, `{` or `;`",
            block => "`{`",
            no_in => "`in`",
            no_then => "`then`",
            no_semicolon => "`;`",
            no_equals => "`=`",
            no_comma => "`,`",
            no_angle => "`>`",
            no_bracket => "`]`",
            no_brace => "`}`",
            no_paren => "`(`",
            no_close_paren => "`)`",
            string => "a string",
            _ => return None,
        })
    }
}

/// A node of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Syntax<'a> {
    /// The node and then its descendants.
    entries: &'a [Entry],
    text: &'a str,
}

impl<'a> Syntax<'a> {
    pub fn rule(self) -> Rule {
        self.entries[0].rule
    }

    pub fn range(self) -> Range<u32> {
        self.entries[0].start..self.entries[0].end
    }

    pub fn text(self) -> &'a str {
        &self.text[self.entries[0].start as usize..self.entries[0].end as usize]
    }

    pub fn children(self) -> Children<'a> {
        Children { entries: &self.entries[1..], text: self.text }
    }

    /// This node as a level of its own.
    pub fn alone(self) -> Children<'a> {
        Children { entries: self.entries, text: self.text }
    }

    /// The first child, where the grammar demands one.
    pub fn first(self) -> Self {
        self.children().required()
    }
}

/// The nodes of one level that have not been read yet.
#[derive(Clone, Copy)]
pub struct Children<'a> {
    entries: &'a [Entry],
    text: &'a str,
}

impl<'a> Children<'a> {
    /// The next node, where the grammar demands one.
    pub fn required(&mut self) -> Syntax<'a> {
        self.next().expect("the grammar demands this node")
    }

    /// The next node, if it is a `rule`.
    pub fn optional(&mut self, rule: Rule) -> Option<Syntax<'a>> {
        if self.entries.first()?.rule == rule { self.next() } else { None }
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Syntax<'a>;

    fn next(&mut self) -> Option<Syntax<'a>> {
        let (entries, rest) = self.entries.split_at(1 + self.entries.first()?.descendants as usize);
        self.entries = rest;
        Some(Syntax { entries, text: self.text })
    }
}
