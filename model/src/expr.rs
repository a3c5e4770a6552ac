//! The expression language of shape rules, conditions, bodies, gradients and rewrites.

use crate::Real;
use crate::compose::OpCall;
use crate::words::commas;
use serde::{Deserialize, Serialize};
use std::fmt;

/// An expression. It prints as `op!` reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    /// `3`
    Int(i64),
    /// `0.5`
    Float(Real),
    /// `true`
    Bool(bool),
    /// `"NHWC"`
    String(String),
    /// `_`: a dimension, or after `..` several, of which nothing is said.
    Unknown,
    /// An argument, attr, dimension or `let` variable.
    Name(String),
    /// `-x`
    Prefix(Prefix, Box<Expr>),
    /// `x + y`
    Infix(Infix, Box<Expr>, Box<Expr>),
    /// `max(x, y)`
    Call(String, Vec<Expr>),
    /// `Mean(x, -1; keep_dims = true)`
    Op(Box<OpCall>),
    /// `s[0]`
    Index(Box<Expr>, Box<Expr>),
    /// `x as T`, where `T` is a dtype or a type attr.
    Cast(Box<Expr>, String),
    /// `if c { x } else { y }`
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `let name = value; rest`
    Let(String, Box<Expr>, Box<Expr>),
    /// `let (a, b) = value; rest`
    Unpack(Vec<String>, Box<Expr>, Box<Expr>),
    /// `[m, ..s]`
    List(Vec<Expr>),
    /// `..s`, inside a list.
    Spread(Box<Expr>),
    /// `(x, y)`: the results of a body with several outputs.
    Tuple(Vec<Expr>),
}

/// An operator in front of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prefix {
    /// `-`
    #[serde(rename = "-")]
    Neg,
    /// `!`
    #[serde(rename = "!")]
    Not,
}

macro_rules! infix {
    ($($variant:ident = $symbol:literal, $precedence:literal;)*) => {
        /// An operator between its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Infix {
            $(#[doc = concat!("`", $symbol, "`")] #[serde(rename = $symbol)] $variant,)*
        }

        impl Infix {
            /// Every operator, each before those whose symbol starts its own.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How it is written.
            pub fn symbol(self) -> &'static str {
                match self { $(Self::$variant => $symbol,)* }
            }

            /// How tightly it binds, as in Rust.
            pub fn precedence(self) -> u8 {
                match self { $(Self::$variant => $precedence,)* }
            }
        }
    };
}

infix! {
    Or = "||", 1;
    And = "&&", 2;
    Eq = "==", 3;
    Ne = "!=", 3;
    Le = "<=", 3;
    Lt = "<", 3;
    Ge = ">=", 3;
    Gt = ">", 3;
    Add = "+", 4;
    Sub = "-", 4;
    Mul = "*", 5;
    Div = "/", 5;
    Rem = "%", 5;
}

impl Infix {
    /// Whether it compares its operands.
    pub fn is_comparison(self) -> bool {
        self.precedence() == Self::Eq.precedence()
    }
}

impl Expr {
    /// A name.
    pub fn name(name: impl Into<String>) -> Self {
        Self::Name(name.into())
    }

    /// The shape `[..dims]`.
    pub fn spread_of(dims: Self) -> Self {
        Self::List(vec![Self::Spread(Box::new(dims))])
    }

    /// The expressions directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (boxed, listed): ([Option<&Self>; 3], &[Self]) = match self {
            Self::Prefix(_, a) | Self::Cast(a, _) | Self::Spread(a) => ([Some(a), None, None], &[]),
            Self::Infix(_, a, b)
            | Self::Index(a, b)
            | Self::Let(_, a, b)
            | Self::Unpack(_, a, b) => ([Some(a), Some(b), None], &[]),
            Self::If(a, b, c) => ([Some(a), Some(b), Some(c)], &[]),
            Self::Call(_, items) | Self::List(items) | Self::Tuple(items) => ([None; 3], items),
            Self::Op(call) => ([None; 3], &call.operands),
            _ => ([None; 3], &[]),
        };
        let attrs = if let Self::Op(call) = self { &call.attrs[..] } else { &[] };
        boxed.into_iter().flatten().chain(listed).chain(attrs.iter().flat_map(|attr| &attr.1))
    }

    /// This expression and all inside it, each before its own parts and those to its right.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let (next, rest) = (pending.pop()?, pending.len());
            pending.extend(next.children());
            pending[rest..].reverse();
            Some(next)
        })
    }

    /// The calls of ops in this expression.
    pub fn calls(&self) -> impl Iterator<Item = &OpCall> {
        self.parts().filter_map(|part| if let Self::Op(call) = part { Some(&**call) } else { None })
    }

    /// An item of a list without its `..`.
    pub fn unspread(&self) -> &Self {
        if let Self::Spread(inner) = self { inner } else { self }
    }

    /// Adds the names that it reads, calls or defines, in the order in which they are written.
    pub(crate) fn words<'a>(&'a self, found: &mut Vec<&'a str>) {
        match self {
            Self::Name(word) | Self::Call(word, _) | Self::Let(word, ..) => found.push(word),
            Self::Unpack(names, ..) => found.extend(names.iter().map(String::as_str)),
            Self::Op(call) => {
                found.extend(call.dialect.iter().chain([&call.name]).map(String::as_str));
                call.operands.iter().for_each(|operand| operand.words(found));
                return call.attrs.iter().for_each(|(name, value)| {
                    found.push(name);
                    value.iter().for_each(|value| value.words(found));
                });
            }
            _ => {}
        }
        self.children().for_each(|child| child.words(found));
        if let Self::Cast(_, to) = self {
            found.push(to);
        }
    }

    /// Whether `test` holds for this expression or for one inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The length of the longest path from this expression to one with no children.
    pub fn depth(&self) -> usize {
        1 + self.children().map(Self::depth).max().unwrap_or(0)
    }

    fn precedence(&self) -> u8 {
        match self {
            Self::If(..) | Self::Let(..) | Self::Unpack(..) => 0,
            Self::Infix(operator, ..) => operator.precedence(),
            Self::Cast(..) => 6,
            Self::Prefix(..) => 7,
            _ => 8,
        }
    }

    /// This expression as an operand that must bind at least as tightly as `precedence`.
    pub fn operand(&self, precedence: u8) -> String {
        match self {
            Self::Let(..) | Self::Unpack(..) => format!("{{ {self} }}"),
            _ if self.precedence() < precedence => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |items: &[Self]| commas(items.iter().map(|item| item.operand(0)));
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Float(real) => real.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Unknown => f.write_str("_"),
            Self::Name(name) => f.write_str(name),
            Self::Prefix(Prefix::Neg, a) => write!(f, "-{}", a.operand(7)),
            Self::Prefix(Prefix::Not, a) => write!(f, "!{}", a.operand(7)),
            Self::Infix(operator, a, b) => {
                let tight = operator.precedence() + 1;
                let left = a.operand(tight - u8::from(!operator.is_comparison()));
                write!(f, "{left} {} {}", operator.symbol(), b.operand(tight))
            }
            Self::Call(name, args) => write!(f, "{name}({})", all(args)),
            Self::Op(call) => call.fmt(f),
            Self::Index(list, index) => write!(f, "{}[{}]", list.operand(8), index.operand(0)),
            Self::Cast(a, to) => write!(f, "{} as {to}", a.operand(6)),
            Self::If(condition, yes, no) => {
                write!(f, "if {} {{ {yes} }} else ", condition.operand(1))?;
                if matches!(**no, Self::If(..)) { no.fmt(f) } else { write!(f, "{{ {no} }}") }
            }
            Self::Let(name, value, rest) => write!(f, "let {name} = {}; {rest}", value.operand(0)),
            Self::Unpack(names, value, rest) => {
                write!(f, "let ({}) = {}; {rest}", commas(names), value.operand(0))
            }
            Self::List(items) => write!(f, "[{}]", all(items)),
            Self::Spread(dims) if **dims == Self::Unknown => f.write_str(".."),
            Self::Spread(dims) => write!(f, "..{}", dims.operand(0)),
            Self::Tuple(items) => write!(f, "({})", all(items)),
        }
    }
}
