//! A position in MLIR text, and the tokens that can be taken from it.
//!
//! There is no token stream, since what a token is depends on its place: `0x4xf32` is a shape.

use super::{Attribute, MlirType};
use opsmith_model::input::{Implied, line_and_column};
use opsmith_model::words::hint;
use opsmith_model::{BString, Error, Result};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Write};

/// Levels of types, attributes and regions inside one another.
const MAX_DEPTH: usize = 100;

/// The bytes that aliases may add to any text, what each byte that has been read adds to that, and
/// the most that can be saved up.
const EXPANSION: usize = 4 << 20;
const EXPANSION_PER_BYTE: usize = 32;
const EXPANSION_AT_ONCE: usize = 16 << 20;

/// Reads MLIR text. Every method first skips spaces and comments.
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// An offset and its line, from which later lines are counted.
    counted: (usize, usize),
    depth: usize,
    deepest: usize,
    expanded: usize,
    /// The most that `expanded` may be, and the offset at which that was set.
    allowed: (usize, usize),
    /// The tensors that are made by repeating one element.
    pub(super) implied: Implied,
    /// By name, with its `#` or `!`.
    aliases: FxHashMap<&'a str, Alias>,
}

struct Alias {
    value: Attribute,
    bytes: usize,
    depth: usize,
}

fn is_word_char(next: char) -> bool {
    next.is_ascii_alphanumeric() || matches!(next, '_' | '$' | '.')
}

impl<'a> Lexer<'a> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            counted: (0, 1),
            depth: 0,
            deepest: 0,
            expanded: 0,
            allowed: (EXPANSION, 0),
            implied: Implied::default(),
            aliases: FxHashMap::default(),
        }
    }

    /// Reads all of `text` with `read`.
    pub(crate) fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut lexer = Self::new(text);
        let value = read(&mut lexer)?;
        if lexer.rest().is_empty() { Ok(value) } else { Err(lexer.expected("the end")) }
    }

    /// The text from the next token on.
    pub fn rest(&mut self) -> &'a str {
        let mut rest = self.text[self.at..].trim_ascii_start();
        while rest.starts_with("//") {
            rest = rest.split_once('\n').unwrap_or_default().1.trim_ascii_start();
        }
        self.at = self.text.len() - rest.len();
        rest
    }

    /// The offset of the next token.
    pub(crate) fn offset(&mut self) -> usize {
        self.rest();
        self.at
    }

    /// The line of the next token, from 1.
    pub(crate) fn line(&mut self) -> usize {
        let (offset, (from, line)) = (self.offset(), self.counted);
        self.counted = (offset, line + self.text[from..offset].matches('\n').count());
        self.counted.1
    }

    /// An error at an offset, with its line and column.
    pub(crate) fn error_at(&self, offset: usize, message: impl Display) -> Error {
        let (line, column) = line_and_column(self.text, offset);
        Error::invalid(format_args!("line {line}, column {column}: {message}"))
    }

    /// An error at the next token.
    pub fn error(&mut self, message: impl Display) -> Error {
        let offset = self.offset();
        self.error_at(offset, message)
    }

    /// Says that the next token is not `what`.
    pub(crate) fn expected(&mut self, what: impl Display) -> Error {
        let found = self.rest().chars().take_while(|it| !it.is_ascii_whitespace()).take(24);
        match found.collect::<String>() {
            found if found.is_empty() => self.error(format_args!("expected {what}, found the end")),
            found => self.error(format_args!("expected {what}, found `{found}`")),
        }
    }

    /// Whether this punctuation is next.
    #[inline]
    pub fn sees(&mut self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    /// Takes this punctuation if it is next.
    #[inline]
    pub(crate) fn eat(&mut self, token: &str) -> bool {
        self.sees(token).then(|| self.take(token.len())).is_some()
    }

    /// Takes this punctuation, or fails.
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    pub(super) fn take(&mut self, bytes: usize) -> &'a str {
        self.at += bytes;
        &self.text[self.at - bytes..self.at]
    }

    /// The next bare word, such as `func.func`, without taking it; empty if there is none.
    pub(crate) fn peek_word(&mut self) -> &'a str {
        let rest = self.rest();
        let starts = rest.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
        if starts { rest.split(|it| !is_word_char(it)).next().unwrap_or_default() } else { "" }
    }

    /// Takes a bare word if one is next.
    pub(crate) fn word(&mut self) -> Option<&'a str> {
        let len = self.peek_word().len();
        (len > 0).then(|| self.take(len))
    }

    /// Takes this bare word if it is next.
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    /// Takes a name that starts with `sigil`, such as `%x` or `^bb0`. The sigil is part of it.
    pub(crate) fn sigiled(&mut self, sigil: char) -> Option<&'a str> {
        let name = self.rest().strip_prefix(sigil)?;
        let len = name.find(|it| !is_word_char(it) && it != '-').unwrap_or(name.len());
        let len = len - usize::from(name[..len].ends_with('-') && name[len..].starts_with('>'));
        (len > 0).then(|| self.take(1 + len))
    }

    /// Takes decimal digits.
    pub(crate) fn natural(&mut self) -> Result<i64> {
        let rest = self.rest();
        let len = rest.bytes().take_while(u8::is_ascii_digit).count();
        let number = rest[..len].parse().map_err(|_| self.expected("a number below 2^63"))?;
        self.take(len);
        Ok(number)
    }

    /// Takes a string literal, and gives its bytes.
    pub(crate) fn string(&mut self) -> Result<BString> {
        let start = self.offset();
        self.expect("\"")?;
        let (mut bytes, mut rest) = (Vec::new(), &self.text.as_bytes()[self.at..]);
        loop {
            let (byte, len) = match *rest {
                [b'"', ..] => break,
                [] | [b'\n', ..] => return Err(self.error_at(start, "this string is not closed")),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', plain @ (b'"' | b'\\'), ..] => (plain, 2),
                [b'\\', ..] => match rest.get(1..3).and_then(hex_byte) {
                    Some(byte) => (byte, 3),
                    None => {
                        let message = r#"unknown escape; use \n, \t, \", \\ or two hex digits"#;
                        return Err(self.error_at(self.text.len() - rest.len(), message));
                    }
                },
                [plain, ..] => (plain, 1),
            };
            bytes.push(byte);
            rest = &rest[len..];
        }
        self.at = self.text.len() - rest.len() + 1;
        Ok(bytes.into())
    }

    /// Takes a bare word or a string: the key of an attribute, or the name of an op.
    pub fn name(&mut self) -> Result<String> {
        match (self.offset(), self.word()) {
            (_, Some(word)) => Ok(word.into()),
            _ if !self.sees("\"") => Err(self.expected("a name")),
            (start, None) => {
                self.string()?.try_into().map_err(|_| self.error_at(start, "a name must be UTF-8"))
            }
        }
    }

    /// Takes `@name`, and gives the name.
    pub(crate) fn symbol(&mut self) -> Result<String> {
        self.expect("@").and_then(|()| self.name())
    }

    /// Takes items between `open` and `close`, with commas between them.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(format_args!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `read` one level deeper. Whatever recurses does so through this.
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let value = read(self);
        self.ascend();
        value
    }

    /// Goes one level deeper, until [`Lexer::ascend`].
    pub(super) fn descend(&mut self) -> Result<()> {
        self.reach(1).map(|()| self.depth += 1)
    }

    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Lets the text that follows define its aliases anew.
    pub(super) fn forget_aliases(&mut self) {
        self.aliases.clear();
    }

    fn reach(&mut self, levels: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + levels);
        if self.depth + levels > MAX_DEPTH {
            return Err(self.error(format_args!("this nests past the limit of {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    /// Takes an opening bracket and all up to its partner, with even spacing and aliases expanded.
    pub fn bracketed(&mut self) -> Result<String> {
        let start = self.offset();
        let (mut text, mut closers) = (String::new(), Vec::new());
        loop {
            let (end, from) = (self.at, self.offset());
            let Some(next) = self.rest().chars().next() else {
                return Err(self.error_at(start, "this bracket is not closed"));
            };
            let is_tight = text.ends_with(['<', '(', '[', '{']) || ">)]},".contains(next);
            if text.ends_with(',') || (from > end && !is_tight) {
                text.push(' ');
            }
            if next == '"' {
                self.string()?;
            } else if let Some(name) = ['#', '!'].into_iter().find_map(|it| self.sigiled(it)) {
                if self.aliases.contains_key(name) && !self.touches_angle() {
                    text += &self.alias(name)?.to_string();
                    continue;
                }
            } else if !self.eat("->") {
                match (next, closers.last()) {
                    ('<', _) => closers.push('>'),
                    ('(', _) => closers.push(')'),
                    ('[', _) => closers.push(']'),
                    ('{', _) => closers.push('}'),
                    (_, None) => return Err(self.expected("a bracket")),
                    (_, Some(&closer)) if closer == next => drop(closers.pop()),
                    // The `>=` of an integer set.
                    ('>', _) if self.sees(">=") => text.push(' '),
                    ('>' | ')' | ']' | '}', Some(closer)) => {
                        return Err(self.expected(format_args!("`{closer}`")));
                    }
                    _ => {}
                }
                self.take(next.len_utf8());
            }
            text += &self.text[from..self.at];
            if closers.is_empty() {
                return Ok(text);
            }
        }
    }

    /// Takes `#name = attribute` or `!name = type` if one is next, and remembers it.
    pub(crate) fn alias_definition(&mut self) -> Result<bool> {
        let (start, expanded) = (self.offset(), self.expanded);
        let Some(name) = self.sigiled('#').or_else(|| self.sigiled('!')) else { return Ok(false) };
        if self.aliases.contains_key(name) {
            return Err(self.error_at(start, format_args!("`{name}` is defined twice")));
        }
        self.expect("=")?;
        self.deepest = self.depth;
        let is_type = name.starts_with('!');
        let value =
            if is_type { Attribute::Type(MlirType::read(self)?) } else { Attribute::read(self)? };
        let (bytes, depth) =
            (self.at - start + self.expanded - expanded, self.deepest - self.depth);
        self.aliases.insert(name, Alias { value, bytes, depth: depth - 1 });
        Ok(true)
    }

    /// What the alias stands for whose name was just taken.
    pub(super) fn alias(&mut self, name: &str) -> Result<Attribute> {
        let Some(&Alias { bytes, depth, .. }) = self.aliases.get(name) else {
            let message = format!("`{name}` is not defined{}", hint(name, self.aliases.keys()));
            return Err(self.error_at(self.at - name.len(), message));
        };
        self.reach(depth)?;
        self.expand(bytes)?;
        Ok(self.aliases[name].value.clone())
    }

    /// Counts what the last token stands for, as if it were written out in this many bytes.
    pub(super) fn expand(&mut self, bytes: usize) -> Result<()> {
        let (allowed, since) = self.allowed;
        let allowed = allowed + EXPANSION_PER_BYTE * (self.at - since);
        self.allowed = (allowed.min(self.expanded + EXPANSION_AT_ONCE), self.at);
        self.expanded += bytes;
        if self.expanded > self.allowed.0 {
            let limit = self.allowed.0 >> 20;
            return Err(self.error(format_args!("this expands past the limit of {limit} MiB")));
        }
        Ok(())
    }

    /// Whether the last token is followed by `<` with no space between.
    pub(super) fn touches_angle(&self) -> bool {
        self.text[self.at..].starts_with('<')
    }
}

/// The byte that two hex digits spell.
pub(super) fn hex_byte(digits: &[u8]) -> Option<u8> {
    let &[high, low] = digits else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

/// Prints bytes as a string literal.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b'\\' => f.write_str(r"\\")?,
                b' '..=b'~' if byte != b'"' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// Prints a key or symbol: as a bare word if it is one, or else as a string literal.
pub(crate) struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = !self.0.is_empty() && Lexer::new(self.0).peek_word() == self.0;
        if is_bare { f.write_str(self.0) } else { Quoted(self.0.as_bytes()).fmt(f) }
    }
}
