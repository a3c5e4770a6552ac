//! The operators on strings, which count in bytes.

use super::fold::{Application, Folded, known};
use super::{Evaluator, Outcome};
use crate::tablegen::operator::Operator;
use crate::tablegen::value::{Place, Type, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn regex(&mut self, pattern: &str, at: Place) -> Outcome<regex_lite::Regex> {
        self.spend(20 * pattern.len())?;
        regex_lite::Regex::new(pattern).or_else(|error| {
            let help = "write a POSIX extended regular expression".to_owned();
            self.fail(at, format!("`{pattern}` is not a regular expression: {error}"), help)
        })
    }

    pub(super) fn fold_text(
        &mut self,
        Application { operator, operands, at, .. }: Application<'_, 'a>,
    ) -> Folded<'a> {
        let is_code = operands[0].is_code();
        let folded = match (operator, operands) {
            (Operator::StrConcat, &[a, b]) => {
                self.join([known!(a.text()), known!(b.text())].into_iter(), is_code || b.is_code())?
            }
            (Operator::Interleave, &[list, separator]) => {
                let (items, separator) = (known!(list.list()), known!(separator.text()));
                let mut pieces = Vec::with_capacity(2 * items.len());
                for &item in items {
                    let text = known!(self.fold_cast(item, Type::String, at, false)?);
                    pieces.extend([separator, known!(text.text())]);
                }
                self.join(pieces.into_iter().skip(1), items.iter().skip(1).any(|it| it.is_code()))?
            }
            (Operator::Subst, &[Value::Def(old), new @ Value::Def(_), Value::Def(def)]) => {
                if def == old { new } else { Value::Def(def) }
            }
            (Operator::Subst, &[old, new, text]) => {
                let (old, new, text) =
                    (known!(old.text()), known!(new.text()), known!(text.text()));
                if old.is_empty() {
                    let help = "give the text to replace first".to_owned();
                    return self.fail(at, "`!subst` cannot replace the empty string".into(), help);
                }
                self.spend(text.len() / 32)?;
                let (mut pieces, mut from) = (Vec::new(), 0);
                for found in memchr::memmem::find_iter(text.as_bytes(), old) {
                    pieces.extend([&text[from..found], new]);
                    from = found + old.len();
                }
                if from == 0 {
                    self.string(text)
                } else {
                    self.join(pieces.into_iter().chain([&text[from..]]), false)?
                }
            }
            (Operator::Substr, &[text, start, length]) => {
                let (text, start, length) =
                    (known!(text.text()), known!(start.int()), known!(length.int()));
                let rest = self.bytes_from(text, start, at)?;
                let Ok(length) = usize::try_from(length) else {
                    let help = "leave the length out to take the rest".to_owned();
                    return self.fail(at, format!("the length {length} is negative"), help);
                };
                self.copied(&String::from_utf8_lossy(&rest[..length.min(rest.len())]), is_code)?
            }
            (Operator::Find, &[text, wanted, start]) => {
                let (text, wanted, start) =
                    (known!(text.text()), known!(wanted.text()), known!(start.int()));
                self.spend(text.len() / 32)?;
                let found =
                    memchr::memmem::find(self.bytes_from(text, start, at)?, wanted.as_bytes());
                Value::Int(found.map_or(-1, |offset| start + offset as i64))
            }
            (Operator::Match, &[text, pattern]) => {
                let (text, pattern) = (known!(text.text()), known!(pattern.text()));
                self.spend(text.len().saturating_mul(pattern.len()) / 4)?;
                Value::Bit(self.regex(pattern, at)?.is_match(text))
            }
            (Operator::ToLower, &[text]) => {
                self.copied(&known!(text.text()).to_ascii_lowercase(), false)?
            }
            (Operator::ToUpper, &[text]) => {
                self.copied(&known!(text.text()).to_ascii_uppercase(), false)?
            }
            (_, &[Value::Def(def)]) => {
                self.copied(&self.out.show(&self.out.records[def]).to_string(), false)?
            }
            _ if operands[0].is_concrete() => {
                self.copied(&self.out.show(operands[0]).to_string(), false)?
            }
            _ => return Ok(None),
        };
        Ok(Some(folded))
    }

    fn bytes_from(&mut self, text: &'a str, start: i64, at: Place) -> Outcome<&'a [u8]> {
        match usize::try_from(start).ok().and_then(|start| text.as_bytes().get(start..)) {
            Some(rest) => Ok(rest),
            None => {
                let help = format!("start from 0 to {}", text.len());
                self.fail(at, format!("position {start} is outside the string"), help)
            }
        }
    }
}
