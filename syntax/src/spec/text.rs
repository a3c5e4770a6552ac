//! The restricted protobuf text of defaults, with no knowledge of what it describes.

use super::escape::{unquote, unquote_text};
use super::flaw::{Flaw, Result};
use opsmith_model::words::{did_you_mean, either};
use pest::Parser;
use pest::iterators::{Pair, Pairs};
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
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::close_brace => "`}`",
        Rule::close_bracket => "`]`",
        Rule::close_angle => "`>`",
        _ => "a value",
    }
}

impl<'a> Value<'a> {
    /// Reads the value of one of `choices`, fields of which only one may be set.
    pub fn parse(text: &'a str, choices: &[&str]) -> Result<Self> {
        let parse = |rule| Grammar::parse(rule, text).map_err(|e| Flaw::syntax(text, &e, describe));
        let mut depth = 0;
        for bracket in parse(Rule::brackets)?.filter(|pair| pair.as_rule() != Rule::quoted) {
            depth += if bracket.as_rule() == Rule::open { 1 } else { -1 };
            if depth > MAX_NESTING {
                let message = format!("this default nests past the limit of {MAX_NESTING} levels");
                return Err(Flaw::at(&bracket, message));
            }
        }
        let mut parts = parse(Rule::default)?;
        let value = Self(parts.next().expect("a default holds a value"));
        let next = parts.peek().map(Self).unwrap_or_else(|| value.clone());
        match Message::read(parts, choices, &[]) {
            Ok(Message(fields)) if fields.is_empty() => Ok(value),
            _ => Err(next.expected("the end")),
        }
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

    /// The word up to any `_`: there a number ends, and the rest is a name that is passed over.
    fn token(&self) -> &'a str {
        let split = self.text().split_once('_').filter(|(_, rest)| rest.chars().all(in_name));
        split
            .filter(|_| !self.rest().trim_start().starts_with([',', ']']))
            .map_or(self.text(), |it| it.0)
    }

    pub fn integer<T: FromStr>(&self) -> Result<T> {
        self.number(self.token().parse().ok(), "an integer").map_err(|flaw| {
            flaw.help(format!("write decimal digits that fit `{}`", std::any::type_name::<T>()))
        })
    }

    pub fn float<T: FromStr>(&self) -> Result<T> {
        let hexadecimal = || hexadecimal(self.token())?.to_string().parse().ok();
        self.number(self.token().parse().ok().or_else(hexadecimal), "a number")
            .map_err(|flaw| flaw.help("write it as in `0.5`, `1e-7` or `-inf`, with no suffix"))
    }

    fn number<T>(&self, parsed: Option<T>, what: &str) -> Result<T> {
        if self.text().trim_start_matches('-').starts_with("00") {
            return Err(self.expected(what).help("remove the leading zeros"));
        }
        parsed.ok_or_else(|| self.expected(what))
    }

    pub fn bool(&self) -> Result<bool> {
        match self.token() {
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
        match self.0.as_rule() {
            Rule::message => Message::read(self.0.clone().into_inner(), once, repeated),
            _ => Err(self.expected("fields in braces")),
        }
    }
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The value of a float such as `-0x1.8p3`.
fn hexadecimal(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let (sign, rest) = text.split_once("0x")?;
    let (digits, exponent) = rest.split_once('p').unwrap_or((rest, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| !digits.starts_with('+'))?;
    let mantissa = u128::from_str_radix(&digits, 16).ok()? as f64;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    let size = if mantissa == 0.0 { 0.0 } else { mantissa * exponent.exp2() };
    ["", "+", "-"].contains(&sign).then_some(if sign == "-" { -size } else { size })
}

impl<'a> Message<'a> {
    /// As TensorFlow does, this passes over a name that it does not know, but not over a value
    /// that cannot be taken for another name.
    fn read(parts: Pairs<'a, Rule>, once: &[&str], repeated: &[&str]) -> Result<Self> {
        let ends = [Rule::close_brace, Rule::close_angle, Rule::EOI];
        let mut parts = parts.filter(|it| !ends.contains(&it.as_rule())).map(Value).peekable();
        let (mut fields, mut seen) = (Vec::new(), Vec::new());
        while let Some(key) = parts.next() {
            let name = key.text();
            if !name.chars().all(in_name) {
                return Err(key.expected("the name of a field"));
            }
            let has_colon = parts.next_if(|next| next.text() == ":").is_some();
            if !once.contains(&name) && !repeated.contains(&name) {
                if parts.peek().is_none_or(|next| next.text().chars().all(in_name)) {
                    continue;
                }
                let known = [once, repeated].concat();
                return Err(key
                    .flaw(format!("unknown field `{name}`"))
                    .maybe_help(did_you_mean(name, &known))
                    .help(format!("use {}", either(&known))));
            }
            let value = parts.next().ok_or_else(|| key.flaw(format!("`{name}` has no value")))?;
            let listed = value.items().filter(|_| repeated.contains(&name));
            let items = listed.unwrap_or_else(|| vec![value.clone()]);
            let first = items
                .first()
                .ok_or_else(|| value.expected("a value").help("leave the field out"))?;
            if !has_colon && first.0.as_rule() != Rule::message {
                return Err(key.flaw(format!("`{name}` lacks its `:`")));
            }
            if seen.contains(&name) {
                return Err(key.flaw(format!("`{name}` is given twice")).help("remove one"));
            }
            seen.extend(once.contains(&name).then_some(name));
            fields.extend(items.into_iter().map(|item| (name, item)));
        }
        Ok(Self(fields))
    }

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
