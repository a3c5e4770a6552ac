//! Locations, of which opsmith keeps the name of the node.

use crate::mlir::{Attribute, Lexer};
use opsmith_model::Result;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Default)]
pub enum Location<'a> {
    #[default]
    Nameless,
    Named(Rc<str>),
    /// An alias that is defined further down.
    Alias(&'a str),
}

/// The aliases of locations.
#[derive(Default)]
pub struct Locations<'a>(FxHashMap<&'a str, Location<'a>>);

impl<'a> Locations<'a> {
    /// Takes `#name = loc(...)` if that is next.
    pub fn definition(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        let mut ahead = Lexer::new(lexer.rest());
        let Some(name) = ahead.sigiled('#') else { return Ok(false) };
        if !(ahead.eat("=") && ahead.peek_word() == "loc") {
            return Ok(false);
        }
        lexer.expect(name).and_then(|()| lexer.expect("="))?;
        let location = self.trailing(lexer)?;
        self.0.insert(name, location);
        Ok(true)
    }

    /// Takes `loc(...)` if that is next.
    pub fn trailing(&self, lexer: &mut Lexer<'a>) -> Result<Location<'a>> {
        if lexer.eat_word("loc") { self.parenthesized(lexer) } else { Ok(Location::Nameless) }
    }

    /// The name of the node at a location, without the `@function` that TensorFlow adds.
    pub fn node_name<'s>(&'s self, location: &'s Location<'a>) -> Option<&'s str> {
        let location =
            if let Location::Alias(name) = location { self.0.get(name)? } else { location };
        if let Location::Named(name) = location { name.split('@').next() } else { None }
    }

    fn parenthesized(&self, lexer: &mut Lexer<'a>) -> Result<Location<'a>> {
        lexer.expect("(")?;
        let location = lexer.nested(|lexer| self.read(lexer))?;
        lexer.expect(")").map(|()| location)
    }

    fn read(&self, lexer: &mut Lexer<'a>) -> Result<Location<'a>> {
        let inner = |lexer: &mut Lexer<'a>| lexer.nested(|lexer| self.read(lexer));
        if let Some(alias) = lexer.sigiled('#') {
            Ok(self.0.get(alias).cloned().unwrap_or(Location::Alias(alias)))
        } else if lexer.sees("\"") {
            self.name_or_position(lexer)
        } else if lexer.eat_word("callsite") {
            lexer.expect("(")?;
            let callee = inner(lexer)?;
            lexer.expect("at").and_then(|()| inner(lexer))?;
            lexer.expect(")").map(|()| callee)
        } else if lexer.eat_word("fused") {
            if lexer.sees("<") {
                lexer.list("<", ">", Attribute::read)?;
            }
            let mut parts = lexer.list("[", "]", inner)?.into_iter();
            Ok(parts.find(|part| matches!(part, Location::Named(_))).unwrap_or_default())
        } else if lexer.eat_word("unknown") {
            Ok(Location::Nameless)
        } else {
            Err(lexer.expected("a location"))
        }
    }

    fn name_or_position(&self, lexer: &mut Lexer<'a>) -> Result<Location<'a>> {
        let text = lexer.string()?;
        if lexer.sees(":") {
            // `"file":1:2`, or a range: `to :5` or `to 3:4` follows.
            while lexer.eat(":") || (lexer.eat_word("to") && (lexer.eat(":") || !lexer.sees(")"))) {
                lexer.natural()?;
            }
            return Ok(Location::Nameless);
        }
        if lexer.sees("(") {
            self.parenthesized(lexer)?;
        }
        // TensorFlow puts the op, as `"Neg:"`, before the node's name.
        let name = str::from_utf8(&text).ok().filter(|name| !name.ends_with(':'));
        Ok(name.map_or(Location::Nameless, |name| Location::Named(name.into())))
    }
}
