//! Serde's types from a [`Node`], with errors that point at the key or value at fault.

use super::parse::parse;
use super::tree::{Entry, Node, Value, check_unique};
use opsmith_model::words::{commas, did_you_mean};
use opsmith_syntax::{Diagnostic, Source, Span};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use std::{fmt, iter, sync::Arc};

/// Reads a file of one document.
pub fn decode<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T, Diagnostic> {
    match &parse(source)?[..] {
        [] => Node { span: source.span(0..0), value: Value::Null }.decode(),
        [only] => only.decode(),
        [_, second, ..] => Err(Diagnostic::new(second.span.clone(), "expected one document")),
    }
}

impl Node {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        T::deserialize(self).map_err(|Error(diagnostic)| diagnostic)
    }

    /// Gives an error this node's place, unless it has a closer one.
    fn placed<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|Error(it)| {
            Error(Diagnostic { span: it.span.or(Some(self.span.clone())), ..it })
        })
    }
}

/// Says that `name` is none of the `known` ones.
pub(super) fn unknown(what: &str, name: &str, known: &[&str], span: Option<&Span>) -> Diagnostic {
    let listed = (!known.is_empty()).then(|| format!("the choices are {}", commas(known)));
    Diagnostic { span: span.cloned(), ..Diagnostic::general(format!("unknown {what} `{name}`")) }
        .help(did_you_mean(name, known))
        .help(listed)
}

#[derive(Debug)]
pub(super) struct Error(Diagnostic);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Diagnostic::general(message.to_string()))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("value", name, known, None))
    }
}

fn pairs(entries: &[Entry]) -> impl de::MapAccess<'_, Error = Error> {
    MapDeserializer::new(entries.iter().map(|entry| (entry.key.as_str(), &entry.node)))
}

impl<'de> IntoDeserializer<'de, Error> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.placed(match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Text(text) => match (text.to_lowercase().parse(), text.parse()) {
                (Ok(flag), _) => visitor.visit_bool(flag),
                (_, Ok(int)) => visitor.visit_i64(int),
                _ => visitor.visit_str(text),
            },
            Value::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Value::Map(entries) => visitor.visit_map(pairs(entries)),
        })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let missing = || {
            let help = match self.value {
                Value::Null => "write it after the colon",
                _ => "quote text that starts with `{`, or that holds `: `",
            };
            Error(Diagnostic::general("expected text").help(help.to_owned()))
        };
        self.placed(self.text().ok_or_else(missing).and_then(|text| visitor.visit_string(text)))
    }

    /// A lone item needs no brackets, nor does an empty list.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Text(_) => SeqDeserializer::new([self].into_iter()).deserialize_any(visitor),
            Value::Null => SeqDeserializer::new(iter::empty::<Self>()).deserialize_any(visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => self.placed(visitor.visit_some(self)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let entries = self.entries().map_err(Error)?;
        check_unique(entries).map_err(Error)?;
        match entries.iter().find(|entry| !keys.contains(&entry.key.as_str())) {
            Some(entry) => Err(Error(unknown("key", &entry.key, keys, Some(&entry.span)))),
            None => self.placed(visitor.visit_map(pairs(entries))),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.placed(match &self.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(pairs(entries)))
            }
            _ => Err(de::Error::custom("expected a name, or a mapping with one key")),
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct map identifier
    }
}
