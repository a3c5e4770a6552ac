//! The strings and integers that a registration may be built from.

use super::budget::Budget;
use super::scopes::Scopes;
use super::token::{Cursor, Kind, Token};
use super::{condition, lex};
use opsmith_syntax::{Diagnostic, Span, spec};
use std::ops::Range;

/// How deeply an expression may nest.
const MAX_NESTING: usize = 64;

/// A string, as the pieces that it is joined from.
#[derive(Clone)]
pub struct Text<'a>(Vec<Piece<'a>>);

#[derive(Clone)]
struct Piece<'a> {
    /// A literal, or else the expression that gave these bytes.
    token: Token<'a>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub enum Value<'a> {
    Text(Text<'a>),
    Int(i64),
}

enum Declared<'a> {
    /// A constant, or a function with no parameters that returns one.
    Constant(Value<'a>),
    Other,
}

/// Why an expression has no value.
pub enum Failure {
    /// It is more than literals, constants and their concatenation.
    Unknown,
    /// It holds a faulty literal.
    Invalid(Diagnostic),
    /// It is past a limit, so reading should stop.
    TooLarge(Diagnostic),
}

/// Gives `emit` each byte of a string literal, with its offset in the token.
fn decode(literal: &Token<'_>, mut emit: impl FnMut(usize, u8)) -> Result<(), Diagnostic> {
    let text = literal.text;
    let quote = text.find('"').unwrap_or(0) + 1;
    if lex::is_raw(text) {
        let start = text.find('(').unwrap_or(0) + 1;
        let end = text.len() - (start - quote) - 1;
        (start..end).for_each(|at| emit(at, text.as_bytes()[at]));
        return Ok(());
    }
    spec::unescape(&text[quote..text.len() - 1], |at, byte| emit(quote + at, byte)).map_err(
        |flaw| {
            let span = literal.span_of(quote + flaw.bytes.start..quote + flaw.bytes.end);
            literal.trace(Diagnostic::new(span, flaw.message).help(flaw.help))
        },
    )
}

impl<'a> Text<'a> {
    fn of(token: &Token<'a>, text: &str) -> Self {
        Self(vec![Piece { token: *token, bytes: text.into() }])
    }

    /// The string up to its first NUL, where a `const char*` ends; `None` if it is not UTF-8.
    pub fn value(&self) -> Option<String> {
        let bytes = self.0.iter().flat_map(|piece| &piece.bytes).take_while(|&&byte| byte != 0);
        String::from_utf8(bytes.copied().collect()).ok()
    }

    /// The token that holds the first of these bytes, and their span in it.
    pub fn locate(&self, bytes: Range<usize>) -> (Token<'a>, Span) {
        let (mut index, mut before) = (0, 0);
        while index + 1 < self.0.len() && before + self.0[index].bytes.len() <= bytes.start {
            before += self.0[index].bytes.len();
            index += 1;
        }
        let token = self.0[index].token;
        let mut offsets = Vec::new();
        if token.kind != Kind::String || decode(&token, |at, _| offsets.push(at)).is_err() {
            return (token, token.span());
        }
        let end = token.text.rfind(if lex::is_raw(token.text) { ')' } else { '"' }).unwrap_or(0);
        let offset = |byte: usize| offsets.get(byte - before).copied().unwrap_or(end);
        (token, token.span_of(offset(bytes.start)..offset(bytes.end)))
    }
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
        mut head: &[Token<'a>],
        name: &Token<'a>,
        mut cursor: Cursor<'_, 'a>,
    ) -> Result<(), Diagnostic> {
        if cursor.eat("[") {
            cursor.take_if(|size| size.text != "]");
            cursor.eat("]");
        }
        if !cursor.peek().is_some_and(|next| matches!(next.text, "=" | "(" | "{")) {
            return Ok(());
        }
        let mut path = vec![name.text];
        while let [before @ .., scope, Token { text: "::", .. }] = head {
            path.push(scope.text);
            head = before;
        }
        path.reverse();
        let Some(ty) = head.last().filter(|it| it.is_name() || matches!(it.text, "*" | "&")) else {
            return Ok(());
        };
        if matches!(ty.text, "namespace" | "class" | "struct") {
            return Ok(());
        }
        let declared = match self.initialiser(&mut cursor) {
            // These types would turn the integer into something that prints differently.
            Ok(Value::Int(_)) if matches!(ty.text, "float" | "double" | "char") => Declared::Other,
            Ok(value) => Declared::Constant(value),
            Err(Failure::Unknown | Failure::Invalid(_)) => Declared::Other,
            Err(Failure::TooLarge(error)) => return Err(error),
        };
        self.scopes.declare(&path, declared);
        Ok(())
    }

    /// `= value;`, `(value);`, `{value};` or `() { return value; }`.
    fn initialiser(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<Value<'a>, Failure> {
        let mut body = *cursor;
        if ["(", ")", "{", "return"].iter().all(|text| body.eat(text)) {
            *cursor = body;
        } else {
            cursor.eat("=");
        }
        let value = self.sum(cursor, 0)?;
        if cursor.eat(";") { Ok(value) } else { Err(Failure::Unknown) }
    }

    /// Whether `tokens` name a function of this file or its headers that is not TensorFlow's.
    pub fn is_own_function(&self, tokens: &[Token<'a>]) -> bool {
        let mut cursor = Cursor(tokens);
        cursor.eat("&");
        let (global, name) = (cursor.eat("::"), qualified_name(&mut cursor));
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
                (Value::Text(text), Value::Text(more)) => text.0.extend(more.0),
                _ => return Err(Failure::Unknown),
            }
        }
        Ok(sum)
    }

    fn term(&mut self, cursor: &mut Cursor<'_, 'a>, depth: usize) -> Result<Value<'a>, Failure> {
        let first = cursor.peek().filter(|_| depth < MAX_NESTING).ok_or(Failure::Unknown)?;
        let value = match (first.kind, first.text) {
            (Kind::String, _) => literals(cursor).map_err(Failure::Invalid)?,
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
        let (global, name) = (cursor.eat("::"), qualified_name(cursor));
        let word = *name.last().ok_or(Failure::Unknown)?;
        let is_call = cursor.peek().is_some_and(|next| matches!(next.text, "(" | "{"));
        let args = if is_call { self.arguments(cursor, depth)? } else { Vec::new() };
        if let Some((_, Declared::Constant(value))) = self.scopes.resolve(&name, global)
            && args.is_empty()
        {
            if let Value::Text(text) = value {
                let cost = text.0.iter().map(|piece| 1 + piece.bytes.len() / 16).sum();
                self.budget.spend(cost, first).map_err(Failure::TooLarge)?;
            }
            return Ok(value.clone());
        }
        match (word, &args[..]) {
            ("string" | "string_view" | "StringPiece", [Value::Text(_)]) => only(args),
            ("StrCat", [_, ..]) | ("to_string", [Value::Int(_)]) => {
                let pieces = args.into_iter().flat_map(|arg| match arg {
                    Value::Text(text) => text.0,
                    Value::Int(int) => Text::of(first, &int.to_string()).0,
                });
                Ok(Value::Text(Text(pieces.collect())))
            }
            (_, []) if is_call => {
                let spec = spec::attr_helper(word).ok_or(Failure::Unknown)?;
                Ok(Value::Text(Text::of(first, spec)))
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
            if !values.is_empty() {
                cursor.expect(",").ok_or(Failure::Unknown)?;
            }
            values.push(self.sum(cursor, depth + 1)?);
        }
        Ok(values)
    }
}

fn only(mut values: Vec<Value<'_>>) -> Result<Value<'_>, Failure> {
    values.pop().filter(|_| values.is_empty()).ok_or(Failure::Unknown)
}

fn literals<'a>(cursor: &mut Cursor<'_, 'a>) -> Result<Value<'a>, Diagnostic> {
    let mut pieces = Vec::new();
    while let Some(&token) = cursor.take_if(|token| token.kind == Kind::String) {
        let mut bytes = Vec::with_capacity(token.text.len());
        decode(&token, |_, byte| bytes.push(byte))?;
        pieces.push(Piece { token, bytes });
        cursor.take_if(|suffix| !suffix.spaced && matches!(suffix.text, "s" | "sv"));
    }
    Ok(Value::Text(Text(pieces)))
}

fn qualified_name<'a>(cursor: &mut Cursor<'_, 'a>) -> Vec<&'a str> {
    let mut name = Vec::new();
    while let Some(word) = cursor.take_if(Token::is_name) {
        name.push(word.text);
        if !cursor.eat("::") {
            break;
        }
    }
    name
}
