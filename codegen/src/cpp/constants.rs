//! The strings and integers that a registration may be built from.

use super::budget::Budget;
use super::scopes::Scopes;
use super::text::Text;
use super::token::{Cursor, Kind, Token};
use super::{condition, shim};
use opsmith_syntax::{Diagnostic, spec};

/// How deeply an expression may nest.
const MAX_NESTING: usize = 64;

#[derive(Clone)]
pub enum Value<'a> {
    Text(Text<'a>),
    Int(i64),
}

enum Declared<'a> {
    /// A constant, or a function with no parameters that returns one.
    Constant(Value<'a>),
    /// The same, for a vector.
    List(Vec<Value<'a>>),
    /// A type that takes its members from the type of this name.
    Alias(Vec<&'a str>),
    Other,
}

/// Why an expression has no value.
pub enum Failure {
    /// It is more than literals, constants and their concatenation.
    Unknown,
    /// It holds a faulty literal, or nests too deeply.
    Invalid(Diagnostic),
    /// It is past a limit, so reading should stop.
    TooLarge(Diagnostic),
}

/// The constants that are declared so far.
pub struct Constants<'a> {
    scopes: Scopes<'a, Declared<'a>>,
    budget: Budget,
    /// Where the current statement starts.
    statement: usize,
}

impl<'a> Constants<'a> {
    pub fn new() -> Self {
        Self { scopes: Scopes::new(), budget: Budget::new(), statement: 0 }
    }

    /// Takes note of the token at `at`. Call it for each token in turn.
    pub fn visit(&mut self, tokens: &[Token<'a>], at: usize) -> Result<(), Diagnostic> {
        let (token, head) = (&tokens[at], &tokens[self.statement..at]);
        self.budget.earn(token);
        match token.text {
            "{" => self.scopes.open(head),
            "}" => self.scopes.close(),
            ";" => {}
            _ if token.is_name() && !self.scopes.in_block() => {
                return self.declaration(head, token, Cursor(&tokens[at + 1..]));
            }
            _ => return Ok(()),
        }
        self.statement = at + 1;
        Ok(())
    }

    /// Declares `name` if it stands between a type and a value or parameters.
    fn declaration(
        &mut self,
        head: &[Token<'a>],
        name: &Token<'a>,
        mut cursor: Cursor<'_, 'a>,
    ) -> Result<(), Diagnostic> {
        if let Some(keyword @ ("using" | "class" | "struct" | "namespace")) =
            head.last().map(|it| it.text)
        {
            if let Some(target) = shim::alias(keyword, cursor) {
                self.scopes.declare(name.text, Declared::Alias(target));
            }
            return Ok(());
        }
        if cursor.eat("[") {
            cursor.take_if(|size| size.text != "]");
            cursor.eat("]");
        }
        if !cursor.peek().is_some_and(|next| matches!(next.text, "=" | "(" | "{")) {
            return Ok(());
        }
        let Some((ty, owners)) = type_and_owners(head) else { return Ok(()) };
        self.scopes.enter(Some(owners));
        let declared = match self.initialiser(ty, &mut cursor) {
            Ok(declared) if cursor.eat(";") => declared,
            Err(Failure::TooLarge(error)) => return Err(error),
            _ => Declared::Other,
        };
        self.scopes.declare(name.text, declared);
        self.scopes.close();
        Ok(())
    }

    /// `= value`, `(value)`, `{value}` or `() { return value`, for a type that ends in `ty`.
    fn initialiser(
        &mut self,
        ty: &str,
        cursor: &mut Cursor<'_, 'a>,
    ) -> Result<Declared<'a>, Failure> {
        let mut body = *cursor;
        if ["(", ")", "{", "return"].iter().all(|text| body.eat(text)) {
            *cursor = body;
        } else {
            cursor.eat("=");
        }
        if ty == ">" && cursor.peek().is_some_and(|next| next.text == "{") {
            return self.arguments(cursor, 0).map(Declared::List);
        }
        Ok(match self.sum(cursor, 0)? {
            // These types would turn the integer into something that prints differently.
            Value::Int(_) if matches!(ty, "float" | "double" | "char") => Declared::Other,
            value => Declared::Constant(value),
        })
    }

    /// The strings in a static member of `class`, or that it returns if it is a function.
    pub fn strings(
        &mut self,
        class: &[&'a str],
        member: &'a str,
        used: &Token<'a>,
    ) -> Result<Vec<Text<'a>>, Failure> {
        let aliased = |class: &&[&'a str]| match self.scopes.resolve(class, false) {
            Some((_, Declared::Alias(target))) => Some(&target[..]),
            _ => None,
        };
        let class = std::iter::successors(Some(class), aliased).take(MAX_NESTING).last();
        let values =
            match self.scopes.resolve(&[class.unwrap_or_default(), &[member]].concat(), false) {
                Some((_, Declared::Constant(value))) => std::slice::from_ref(value),
                Some((_, Declared::List(values))) => values,
                _ => return Err(Failure::Unknown),
            };
        let text = |value| match copy(value, &mut self.budget, used)? {
            Value::Text(text) => Ok(text),
            Value::Int(_) => Err(Failure::Unknown),
        };
        values.iter().map(text).collect()
    }

    /// Whether `tokens` name a function of this file or its headers that is not TensorFlow's.
    pub fn is_own_function(&self, tokens: &[Token<'a>]) -> bool {
        let mut cursor = Cursor(tokens);
        cursor.eat("&");
        let (global, name) = (cursor.eat("::"), cursor.qualified_name());
        let found = self.scopes.resolve(&name, global).filter(|_| cursor.0.is_empty());
        found.is_some_and(|(full, _)| !full.contains(&"shape_inference"))
    }

    pub fn evaluate(&mut self, tokens: &[Token<'a>]) -> Result<Value<'a>, Failure> {
        let mut cursor = Cursor(tokens);
        let value = self.sum(&mut cursor, 0)?;
        if cursor.0.is_empty() { Ok(value) } else { Err(Failure::Unknown) }
    }

    fn sum(&mut self, cursor: &mut Cursor<'_, 'a>, depth: usize) -> Result<Value<'a>, Failure> {
        let mut sum = self.term(cursor, depth)?;
        while cursor.eat("+") {
            match (&mut sum, self.term(cursor, depth)?) {
                (Value::Text(text), Value::Text(more)) => text.append(more),
                _ => return Err(Failure::Unknown),
            }
        }
        Ok(sum)
    }

    fn term(&mut self, cursor: &mut Cursor<'_, 'a>, depth: usize) -> Result<Value<'a>, Failure> {
        let first = cursor.peek().ok_or(Failure::Unknown)?;
        if depth == MAX_NESTING {
            let error = first.error(format!("this nests past the limit of {MAX_NESTING} levels"));
            return Err(Failure::Invalid(
                error.help("make a constant of an inner part".to_owned()),
            ));
        }
        let value = match (first.kind, first.text) {
            (Kind::String, _) => Value::Text(Text::literals(cursor).map_err(Failure::Invalid)?),
            (Kind::Number, _) | (_, "-") => {
                let sign = if cursor.eat("-") { -1 } else { 1 };
                let size =
                    cursor.take().and_then(|it| condition::integer(it.text)?.try_into().ok());
                Value::Int(size.map(|size: i64| sign * size).ok_or(Failure::Unknown)?)
            }
            (_, "(" | "{") => only(self.arguments(cursor, depth)?)?,
            _ => self.named(cursor, first, depth)?,
        };
        if cursor.eat(".") {
            let view = cursor.take_if(|method| matches!(method.text, "c_str" | "data"));
            view.and(cursor.expect("(")).and(cursor.expect(")")).ok_or(Failure::Unknown)?;
        }
        Ok(value)
    }

    /// A constant or a call.
    fn named(
        &mut self,
        cursor: &mut Cursor<'_, 'a>,
        first: &Token<'a>,
        depth: usize,
    ) -> Result<Value<'a>, Failure> {
        let (global, name) = (cursor.eat("::"), cursor.qualified_name());
        let word = *name.last().ok_or(Failure::Unknown)?;
        let is_call = cursor.peek().is_some_and(|next| matches!(next.text, "(" | "{"));
        let args = if is_call { self.arguments(cursor, depth)? } else { Vec::new() };
        if let Some((_, Declared::Constant(value))) = self.scopes.resolve(&name, global)
            && args.is_empty()
        {
            return copy(value, &mut self.budget, first);
        }
        match (word, &args[..]) {
            ("string" | "string_view" | "StringPiece", [Value::Text(_)]) => only(args),
            ("StrCat", [_, ..]) | ("to_string", [Value::Int(_)]) => {
                let mut all = Text::computed(first, "");
                for arg in args {
                    all.append(match arg {
                        Value::Text(text) => text,
                        Value::Int(int) => Text::computed(first, &int.to_string()),
                    });
                }
                Ok(Value::Text(all))
            }
            (_, []) if is_call => {
                let spec = spec::attr_helper(word).ok_or(Failure::Unknown)?;
                Ok(Value::Text(Text::computed(first, spec)))
            }
            _ => Err(Failure::Unknown),
        }
    }

    /// Values between commas, in parentheses or braces.
    fn arguments(
        &mut self,
        cursor: &mut Cursor<'_, 'a>,
        depth: usize,
    ) -> Result<Vec<Value<'a>>, Failure> {
        let close = if cursor.take().is_some_and(|open| open.text == "(") { ")" } else { "}" };
        let mut values = Vec::new();
        while !cursor.eat(close) {
            values.push(self.sum(cursor, depth + 1)?);
            if !cursor.eat(",") {
                cursor.expect(close).ok_or(Failure::Unknown)?;
                break;
            }
        }
        Ok(values)
    }
}

fn only(mut values: Vec<Value<'_>>) -> Result<Value<'_>, Failure> {
    values.pop().filter(|_| values.is_empty()).ok_or(Failure::Unknown)
}

fn copy<'a>(
    value: &Value<'a>,
    budget: &mut Budget,
    used: &Token<'a>,
) -> Result<Value<'a>, Failure> {
    if let Value::Text(text) = value {
        budget.spend(text.cost(), used).map_err(Failure::TooLarge)?;
    }
    Ok(value.clone())
}

/// Splits `const char* Outer<T>::Inner::` into the type's last token and the names after it.
fn type_and_owners<'a>(mut head: &[Token<'a>]) -> Option<(&'a str, Vec<&'a str>)> {
    let mut owners = Vec::new();
    while let [before @ .., Token { text: "::", .. }] = head {
        head = before;
        if head.last()?.text == ">" {
            let parameters = head.iter().rev().take(MAX_NESTING).position(|it| it.text == "<")?;
            head = &head[..head.len() - parameters - 1];
        }
        owners.push(head.split_off_last()?.text);
    }
    owners.reverse();
    let ty = head.last().filter(|it| it.is_name() || matches!(it.text, "*" | "&" | ">"))?;
    Some((ty.text, owners))
}
