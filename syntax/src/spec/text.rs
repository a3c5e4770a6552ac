//! The restricted protobuf text of defaults, with no knowledge of what it describes.

use super::escape::{unquote, unquote_text};
use super::flaw::{Flaw, Result};
use opsmith_model::words::{did_you_mean, either};
use pest::{Parser, iterators::Pair};
use std::str::FromStr;

#[derive(pest_derive::Parser)]
#[grammar = "spec/tokens.pest"]
#[grammar = "spec/text.pest"]
struct Grammar;

/// How deeply the messages of a default may nest.
const MAX_NESTING: i32 = 32;

/// A word, a string, a message or a list of those.
#[derive(Clone)]
pub(super) struct Value<'a>(Pair<'a, Rule>);

/// The fields of a message, in the order written.
pub(super) struct Message<'a>(Vec<(&'a str, Value<'a>)>);

fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::EOI => "the end",
        Rule::name | Rule::field => "the name of a field",
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::close_brace => "`}`",
        Rule::close_bracket => "`]`",
        Rule::close_angle => "`>`",
        _ => "a value",
    }
}

impl<'a> Value<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let parse = |rule| Grammar::parse(rule, text).map_err(|e| Flaw::syntax(text, &e, describe));
        let mut depth = 0;
        for brace in parse(Rule::braces)?.filter(|pair| pair.as_rule() != Rule::quoted) {
            depth += if brace.as_rule() == Rule::open { 1 } else { -1 };
            if depth > MAX_NESTING {
                let message = format!("this default nests past the limit of {MAX_NESTING} levels");
                return Err(Flaw::at(&brace, message));
            }
        }
        Ok(Self(parse(Rule::default)?.next().expect("a default holds a value")))
    }

    /// The value as written.
    pub fn text(&self) -> &'a str {
        self.0.as_str()
    }

    /// All that is written after the value.
    pub fn rest(&self) -> &'a str {
        &self.0.get_input()[self.0.as_span().end()..]
    }

    pub fn flaw(&self, message: impl Into<String>) -> Flaw {
        Flaw::at(&self.0, message)
    }

    pub fn expected(&self, what: &str) -> Flaw {
        self.flaw(format!("expected {what}, found `{}`", self.text()))
    }

    /// The items, if this is a list.
    pub fn items(&self) -> Option<Vec<Self>> {
        let is_item =
            |it: &Pair<'_, Rule>| !matches!(it.as_rule(), Rule::comma | Rule::close_bracket);
        (self.0.as_rule() == Rule::list)
            .then(|| self.0.clone().into_inner().filter(is_item).map(Self).collect())
    }

    /// Whether this is an item of a list with something between it and the `,` or `]`.
    pub fn is_padded(&self) -> bool {
        let rest = self.rest();
        !rest.starts_with([',', ']']) && rest.trim_start().starts_with([',', ']'])
    }

    pub fn integer<T: FromStr>(&self) -> Result<T> {
        self.number(self.text().parse().ok(), "an integer").map_err(|flaw| {
            flaw.help(format!("write decimal digits that fit `{}`", std::any::type_name::<T>()))
        })
    }

    pub fn float<T: FromStr>(&self) -> Result<T> {
        self.number(self.text().parse().ok(), "a number")
            .map_err(|flaw| flaw.help("write it as in `0.5`, `1e-7` or `-inf`, with no suffix"))
    }

    fn number<T>(&self, parsed: Option<T>, what: &str) -> Result<T> {
        if self.text().trim_start_matches('-').starts_with("00") {
            return Err(self.expected(what).help("remove the leading zeros"));
        }
        parsed.ok_or_else(|| self.expected(what))
    }

    pub fn bool(&self) -> Result<bool> {
        match self.text() {
            "true" | "True" | "1" => Ok(true),
            "false" | "False" | "0" => Ok(false),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        unquote(self.quoted()?)
    }

    pub fn string(&self) -> Result<String> {
        unquote_text(self.quoted()?)
    }

    fn quoted(&self) -> Result<&Pair<'a, Rule>> {
        match self.0.as_rule() {
            Rule::quoted => Ok(&self.0),
            _ => Err(self.expected("a string").help(format!("write `'{}'`", self.text()))),
        }
    }

    /// Reads a message with fields that occur at most `once`, and others that are `repeated`.
    pub fn message(&self, once: &[&str], repeated: &[&str]) -> Result<Message<'a>> {
        if self.0.as_rule() != Rule::message {
            return Err(self.expected("fields in braces"));
        }
        let mut fields = Vec::new();
        let mut seen = Vec::new();
        for field in self.0.clone().into_inner().filter(|it| it.as_rule() == Rule::field) {
            let mut parts = field.into_inner();
            let key = parts.next().expect("a field has a name");
            let value = Self(parts.next_back().expect("a field has a value"));
            let (name, bare) = (key.as_str(), parts.next().is_none());
            if repeated.contains(&name) {
                let items = value.items().unwrap_or_else(|| vec![value.clone()]);
                match items.first() {
                    None => return Err(value.expected("a value").help("leave the field out")),
                    Some(item) if bare && item.0.as_rule() != Rule::message => {
                        return Err(Flaw::at(&key, format!("`{name}` lacks its `:`")));
                    }
                    Some(_) => fields.extend(items.into_iter().map(|item| (name, item))),
                }
            } else if seen.contains(&name) {
                return Err(Flaw::at(&key, format!("`{name}` is given twice")).help("remove one"));
            } else if once.contains(&name) {
                seen.push(name);
                fields.push((name, value));
            } else {
                let known = [once, repeated].concat();
                return Err(Flaw::at(&key, format!("unknown field `{name}`"))
                    .maybe_help(did_you_mean(name, &known))
                    .help(format!("use {}", either(&known))));
            }
        }
        Ok(Message(fields))
    }
}

impl<'a> Message<'a> {
    pub fn fields(&self) -> &[(&'a str, Value<'a>)] {
        &self.0
    }

    /// Each value of the field called `name`.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Value<'a>> {
        self.0.iter().filter(move |(key, _)| *key == name).map(|(_, value)| value)
    }

    /// The field called `name`, as `read` sees it, if it is there.
    pub fn get<T>(&self, name: &str, read: fn(&Value<'a>) -> Result<T>) -> Result<Option<T>> {
        self.all(name).next().map(read).transpose()
    }
}
