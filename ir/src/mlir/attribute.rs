//! MLIR's attributes.

use super::{AffineMap, Dense, Lexer, MlirType, Name, Quoted, Scalar};
use opsmith_model::words::commas;
use opsmith_model::{BString, Dim, Error, Result};
use std::{collections::BTreeMap, fmt, str::FromStr};

/// An attribute as MLIR has it. It prints in one spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// `unit`
    Unit,
    /// A number or truth value, or a string that has a type: `1 : i32`, `true`.
    Scalar(Scalar, MlirType),
    /// `"text"`
    String(BString),
    /// A type.
    Type(MlirType),
    /// A symbol, and those inside it: `@outer::@inner`.
    Symbol(Vec<String>),
    /// `[1, "a"]`
    Array(Vec<Attribute>),
    /// `{key = 1}`
    Dictionary(BTreeMap<String, Attribute>),
    /// `array<i32: 1, 2>`
    DenseArray(MlirType, Vec<Scalar>),
    /// `dense<[1, 2]> : tensor<2xi32>`
    Dense(Box<Dense>),
    /// `affine_map<(d0) -> (d0)>`
    AffineMap(AffineMap),
    /// A memref's strides and offset: `strided<[4, 1], offset: ?>`.
    Strided(Vec<Dim>, Dim),
    /// Any other as text, with its type if it has one: a dialect's own, which starts with `#`, or
    /// `affine_set`, `dense_resource`, `distinct`, `loc` or `sparse`.
    Opaque(String, Option<MlirType>),
}

impl Attribute {
    /// Takes an attribute.
    pub fn read(lexer: &mut Lexer) -> Result<Self> {
        lexer.nested(|lexer| match lexer.rest().chars().next() {
            Some('[') => lexer.list("[", "]", Self::read).map(Self::Array),
            Some('{') => Ok(Self::Dictionary(Self::read_entries(lexer)?.into_iter().collect())),
            Some('"' | '-' | '0'..='9') => Self::read_scalar(lexer),
            Some('(' | '!') => MlirType::read(lexer).map(Self::Type),
            Some('@') => {
                let mut path = vec![lexer.symbol()?];
                while lexer.eat("::") {
                    path.push(lexer.symbol()?);
                }
                Ok(Self::Symbol(path))
            }
            _ => match lexer.sigiled('#') {
                Some(name) => match Self::read_after(name, lexer)? {
                    Self::Opaque(text, None) => Ok(Self::Opaque(text, read_suffix(lexer)?)),
                    aliased => Ok(aliased),
                },
                None => Self::read_worded(lexer),
            },
        })
    }

    /// Takes `{key = value, flag}`, and gives the entries as they were written.
    pub fn read_entries(lexer: &mut Lexer) -> Result<Vec<(String, Self)>> {
        let mut keys = rustc_hash::FxHashSet::default();
        lexer.list("{", "}", |lexer| {
            let (start, key) = (lexer.offset(), lexer.name()?);
            if !keys.insert(key.clone()) {
                return Err(lexer.error_at(start, format_args!("`{key}` is given twice")));
            }
            Ok((key, if lexer.eat("=") { Self::read(lexer)? } else { Self::Unit }))
        })
    }

    /// Takes what follows `#name` or `!name`, which is an alias or starts a dialect's own text.
    pub(super) fn read_after(name: &str, lexer: &mut Lexer) -> Result<Self> {
        if !lexer.touches_angle() {
            let is_alias = !name.contains('.');
            return if is_alias { lexer.alias(name) } else { Ok(Self::Opaque(name.into(), None)) };
        }
        let body = lexer.bracketed()?;
        // `#dialect<word<...>>` is the long way to write `#dialect.word<...>`.
        let inside = &body[1..body.len() - 1];
        let is_short = |it: &mut Lexer| {
            Ok(it.word().is_some() && (!it.touches_angle() || it.bracketed().is_ok()))
        };
        let shortens = !name.contains('.') && Lexer::whole(inside, is_short) == Ok(true);
        Ok(Self::Opaque(
            if shortens { format!("{name}.{inside}") } else { format!("{name}{body}") },
            None,
        ))
    }

    fn read_scalar(lexer: &mut Lexer) -> Result<Self> {
        let (start, scalar) = (lexer.offset(), Scalar::read(lexer)?);
        let (scalar, ty) = match (scalar, read_suffix(lexer)?) {
            (Scalar::String(text), None | Some(MlirType::None)) => return Ok(Self::String(text)),
            (text @ Scalar::String(_), Some(ty)) => return Ok(Self::Scalar(text, ty)),
            (number, Some(ty)) => (number, ty),
            (real @ Scalar::Real(_), None) => (real, MlirType::F64),
            (int, None) => (int, MlirType::I64),
        };
        Ok(Self::Scalar(scalar.in_type(&ty).map_err(|why| lexer.error_at(start, why))?, ty))
    }

    fn read_worded(lexer: &mut Lexer) -> Result<Self> {
        match lexer.peek_word() {
            "" => Err(lexer.expected("an attribute")),
            "true" | "false" => Ok(Self::Scalar(Scalar::read(lexer)?, MlirType::BOOL)),
            _ if lexer.eat_word("unit") => Ok(Self::Unit),
            _ if lexer.eat_word("dense") => Ok(Self::Dense(Dense::read(lexer)?.into())),
            _ if lexer.eat_word("affine_map") => AffineMap::read(lexer).map(Self::AffineMap),
            _ if lexer.eat_word("array") => Self::read_dense_array(lexer),
            _ if lexer.eat_word("strided") => Self::read_strided(lexer),
            word @ ("affine_set" | "dense_resource" | "distinct" | "loc" | "sparse") => {
                lexer.word();
                let mut text = format!("{word}{}", lexer.bracketed()?);
                if word == "distinct" {
                    text += &lexer.bracketed()?;
                }
                let is_typed = matches!(word, "dense_resource" | "sparse");
                Ok(Self::Opaque(text, if is_typed { read_suffix(lexer)? } else { None }))
            }
            _ => MlirType::read(lexer).map(Self::Type),
        }
    }

    fn read_dense_array(lexer: &mut Lexer) -> Result<Self> {
        lexer.expect("<")?;
        let (start, ty) = (lexer.offset(), MlirType::read(lexer)?);
        if ty.width().is_none_or(|width| width != 1 && width % 8 != 0) {
            return Err(lexer.error_at(start, format_args!("an array cannot hold {ty}")));
        }
        let item = |lexer: &mut Lexer| {
            let start = lexer.offset();
            Scalar::read(lexer)?.in_type(&ty).map_err(|why| lexer.error_at(start, why))
        };
        let items = if lexer.eat(">") { Vec::new() } else { lexer.list(":", ">", item)? };
        Ok(Self::DenseArray(ty, items))
    }

    fn read_strided(lexer: &mut Lexer) -> Result<Self> {
        fn step(lexer: &mut Lexer) -> Result<Dim> {
            let sign = if lexer.eat("-") { -1 } else { 1 };
            if lexer.eat("?") { Ok(None) } else { Ok(Some(sign * lexer.natural()?)) }
        }
        lexer.expect("<")?;
        let (strides, mut offset) = (lexer.list("[", "]", step)?, Some(0));
        if lexer.eat(",") {
            lexer.expect("offset").and_then(|()| lexer.expect(":"))?;
            offset = step(lexer)?;
        }
        lexer.expect(">").map(|()| Self::Strided(strides, offset))
    }

    /// The type of a number, of elements, or of a dialect's attribute that states one.
    pub fn ty(&self) -> Option<MlirType> {
        match self {
            Self::Scalar(_, ty) | Self::Opaque(_, Some(ty)) => Some(ty.clone()),
            Self::Dense(dense) => Some(dense.ty.clone().into()),
            Self::String(_) => Some(MlirType::None),
            _ => None,
        }
    }
}

/// Takes `: type` if it is next.
fn read_suffix(lexer: &mut Lexer) -> Result<Option<MlirType>> {
    lexer.eat(":").then(|| MlirType::read(lexer)).transpose()
}

impl FromStr for Attribute {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Lexer::whole(text, Self::read)
    }
}

/// With `{:#}`, an `i64` leaves out its type, as it does in an array.
impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |dim: &Dim| dim.map_or("?".into(), |it| it.to_string());
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Scalar(int @ Scalar::Int(_), ty)
                if *ty == MlirType::BOOL || (*ty == MlirType::I64 && f.alternate()) =>
            {
                write!(f, "{}", int.display(ty))
            }
            Self::Scalar(scalar, ty) => write!(f, "{} : {ty}", scalar.display(ty)),
            Self::String(text) => Quoted(text).fmt(f),
            Self::Type(ty) => ty.fmt(f),
            Self::Symbol(path) => {
                let path: Vec<_> = path.iter().map(|name| format!("@{}", Name(name))).collect();
                f.write_str(&path.join("::"))
            }
            Self::Array(items) => {
                write!(f, "[{}]", commas(items.iter().map(|it| format!("{it:#}"))))
            }
            Self::Dictionary(entries) => {
                let entry = |(key, value): (&String, &Self)| match value {
                    Self::Unit => Name(key).to_string(),
                    _ => format!("{} = {value}", Name(key)),
                };
                write!(f, "{{{}}}", commas(entries.iter().map(entry)))
            }
            Self::DenseArray(ty, items) if items.is_empty() => write!(f, "array<{ty}>"),
            Self::DenseArray(ty, items) => {
                write!(f, "array<{ty}: {}>", commas(items.iter().map(|it| it.display(ty))))
            }
            Self::Dense(dense) => dense.fmt(f),
            Self::AffineMap(map) => map.fmt(f),
            Self::Strided(strides, Some(0)) => {
                write!(f, "strided<[{}]>", commas(strides.iter().map(step)))
            }
            Self::Strided(strides, offset) => {
                write!(
                    f,
                    "strided<[{}], offset: {}>",
                    commas(strides.iter().map(step)),
                    step(offset)
                )
            }
            Self::Opaque(text, None) => f.write_str(text),
            Self::Opaque(text, Some(ty)) => write!(f, "{text} : {ty}"),
        }
    }
}
