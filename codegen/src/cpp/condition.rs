//! The integer arithmetic of `#if`.

use super::token::{Cursor, Kind, Token};
use opsmith_syntax::Diagnostic;

/// How deeply a condition may nest.
const MAX_NESTING: usize = 100;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A number; `None` if it depends on something that is not known, such as a missing macro.
type Value = Option<Number>;

#[derive(Clone, Copy)]
struct Number {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Number {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

/// Whether a condition holds, once its macros are expanded; `None` if that cannot be told.
pub fn holds(tokens: &[Token<'_>]) -> Result<Option<bool>, Diagnostic> {
    let mut cursor = Cursor(tokens);
    match (conditional(&mut cursor, 0), cursor.peek()) {
        (Ok(value), None) => Ok(truth(value)),
        (Err(Unread::TooDeep), Some(token)) => {
            Err(token.error(format!("this nests past the limit of {MAX_NESTING} levels")))
        }
        _ => Ok(None),
    }
}

/// The value of an integer literal.
pub fn integer(literal: &str) -> Option<u64> {
    let digits = literal.to_lowercase().replace('\'', "");
    let digits = digits.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

fn truth(value: Value) -> Option<bool> {
    value.map(|number| number.bits != 0)
}

/// Why the tokens at the cursor cannot be read.
enum Unread {
    Malformed,
    TooDeep,
}

fn conditional(cursor: &mut Cursor<'_, '_>, depth: usize) -> Result<Value, Unread> {
    let condition = binary(cursor, 0, depth)?;
    if !cursor.eat("?") {
        return Ok(condition);
    }
    let yes = conditional(cursor, depth + 1)?;
    cursor.expect(":").ok_or(Unread::Malformed)?;
    let no = conditional(cursor, depth + 1)?;
    Ok(truth(condition).and_then(|holds| if holds { yes } else { no }))
}

fn binary(cursor: &mut Cursor<'_, '_>, loosest: usize, depth: usize) -> Result<Value, Unread> {
    let mut left = unary(cursor, depth)?;
    while let Some(operator) = cursor.peek().map(|token| token.text)
        && let Some(level) = (loosest..LEVELS.len()).find(|&at| LEVELS[at].contains(&operator))
    {
        cursor.take();
        let right = binary(cursor, level + 1, depth + 1)?;
        let decisive = |it: bool| [truth(left), truth(right)].contains(&Some(it));
        left = match operator {
            "||" if decisive(true) => Some(true.into()),
            "&&" if decisive(false) => Some(false.into()),
            _ => left.zip(right).and_then(|(left, right)| apply(operator, left, right)),
        };
    }
    Ok(left)
}

fn unary(cursor: &mut Cursor<'_, '_>, depth: usize) -> Result<Value, Unread> {
    if depth >= MAX_NESTING {
        return Err(Unread::TooDeep);
    }
    let token = cursor.take().ok_or(Unread::Malformed)?;
    let mut map = |change: fn(i64) -> i64| {
        Ok(unary(cursor, depth + 1)?.map(|it| Number { bits: change(it.bits), ..it }))
    };
    match token.text {
        "+" => map(|bits| bits),
        "-" => map(i64::wrapping_neg),
        "~" => map(|bits| !bits),
        "!" => Ok(truth(unary(cursor, depth + 1)?).map(|holds| (!holds).into())),
        "(" => {
            let value = conditional(cursor, depth + 1)?;
            cursor.expect(")").map(|()| value).ok_or(Unread::Malformed)
        }
        text if token.kind == Kind::Number => Ok(integer(text).map(|value| Number {
            bits: value as i64,
            unsigned: text.contains(['u', 'U']) || value > i64::MAX as u64,
        })),
        name if token.is_name() && cursor.eat("(") => {
            let mut open = 1;
            while open > 0 {
                let text = cursor.take().ok_or(Unread::Malformed)?.text;
                open += i32::from(text == "(") - i32::from(text == ")");
            }
            // `__has_feature` and its like ask about the compiler, and there is none.
            Ok(name.starts_with("__has_").then(|| false.into()))
        }
        name if token.is_name() => Ok(Some((name == "true").into())),
        text => match text.as_bytes() {
            &[b'\'', byte, b'\''] => Ok(Some(Number { bits: byte.into(), unsigned: false })),
            _ => Err(Unread::Malformed),
        },
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Value {
    let is_shift = matches!(operator, "<<" | ">>");
    let unsigned = left.unsigned || (right.unsigned && !is_shift);
    let widen = |it: Number| if unsigned { i128::from(it.bits as u64) } else { it.bits.into() };
    let (a, b) = (widen(left), widen(right));
    let number = |value: i128| Number { bits: value as i64, unsigned };
    Some(match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        "<=" => (a <= b).into(),
        ">" => (a > b).into(),
        ">=" => (a >= b).into(),
        "|" => number(a | b),
        "^" => number(a ^ b),
        "&" => number(a & b),
        "<<" => number(a.checked_shl(b.try_into().ok()?)?),
        ">>" => number(a.checked_shr(b.try_into().ok()?)?),
        "+" => number(a + b),
        "-" => number(a - b),
        "*" => number(a.wrapping_mul(b)),
        "/" => number(a.checked_div(b)?),
        _ => number(a.checked_rem(b)?),
    })
}
