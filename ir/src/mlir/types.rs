//! MLIR's types.

use super::{Attribute, Lexer, Scalar};
use opsmith_model::words::{commas, hint};
use opsmith_model::{Dims, Error, Result, Shape};
use std::{fmt, str::FromStr};

/// Each float format's name and width.
const FLOATS: [(&str, u32); 18] = [
    ("f32", 32),
    ("f64", 64),
    ("f16", 16),
    ("bf16", 16),
    ("tf32", 19),
    ("f80", 80),
    ("f128", 128),
    ("f4E2M1FN", 4),
    ("f6E2M3FN", 6),
    ("f6E3M2FN", 6),
    ("f8E3M4", 8),
    ("f8E4M3", 8),
    ("f8E4M3FN", 8),
    ("f8E4M3FNUZ", 8),
    ("f8E4M3B11FNUZ", 8),
    ("f8E5M2", 8),
    ("f8E5M2FNUZ", 8),
    ("f8E8M0FNU", 8),
];

const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// A type as MLIR has it. It prints in one spelling, so equal types are equal text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MlirType {
    /// An integer of this many bits: `i32`, `ui8`.
    Integer(Signedness, u32),
    /// `index`
    Index,
    /// A float, by its name and width: `f32`.
    Float(&'static str, u32),
    /// `none`
    None,
    /// `complex<f32>`
    Complex(Box<MlirType>),
    /// `tuple<i32, f32>`
    Tuple(Vec<MlirType>),
    /// The inputs and results of a function.
    Function(Vec<MlirType>, Vec<MlirType>),
    /// A tensor, memref or vector.
    Shaped(Box<ShapedType>),
    /// A dialect's own type, as text: `!llvm.ptr<1>`.
    Dialect(String),
}

/// How an integer's highest bit is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    /// Each op decides: `i8`.
    Signless,
    /// `si8`
    Signed,
    /// `ui8`
    Unsigned,
}

/// What holds the elements of a [`ShapedType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// `tensor`
    Tensor,
    /// `memref`
    MemRef,
    /// `vector`
    Vector,
}

/// A tensor, memref or vector type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapedType {
    /// Which of the three it is.
    pub container: Container,
    /// The shape.
    pub shape: Shape,
    /// The positions of a vector's scalable dimensions, in order.
    pub scalable: Vec<usize>,
    /// The type of the elements.
    pub element: MlirType,
    /// A tensor's encoding, or a memref's layout unless that is the identity.
    pub layout: Option<Attribute>,
    /// A memref's memory space, unless that is the default.
    pub memory_space: Option<Attribute>,
}

impl MlirType {
    pub(crate) const I64: Self = Self::signless(64);
    pub(crate) const BOOL: Self = Self::signless(1);
    pub(crate) const F32: Self = Self::Float("f32", 32);
    pub(crate) const F64: Self = Self::Float("f64", 64);

    pub(crate) const fn signless(width: u32) -> Self {
        Self::Integer(Signedness::Signless, width)
    }

    /// The parts of a tensor, memref or vector.
    pub fn as_shaped(&self) -> Option<&ShapedType> {
        if let Self::Shaped(shaped) = self { Some(shaped) } else { None }
    }

    /// The element type of a shaped type; any other type itself.
    pub fn element_or_self(&self) -> &Self {
        self.as_shaped().map_or(self, |shaped| &shaped.element)
    }

    /// This type with other elements; `element` itself if this has no shape.
    pub fn with_element(&self, element: Self) -> Self {
        match self.as_shaped() {
            Some(shaped) => ShapedType { element, ..shaped.clone() }.into(),
            None => element,
        }
    }

    /// The width of an integer or float.
    pub fn width(&self) -> Option<u32> {
        if let Self::Integer(_, width) | Self::Float(_, width) = self { Some(*width) } else { None }
    }

    /// The type that one word spells.
    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let (signedness, width) = match word.split_once('i') {
            _ if word == "index" => return Some(Self::Index),
            _ if word == "none" => return Some(Self::None),
            Some(("", width)) => (Signedness::Signless, width),
            Some(("s", width)) => (Signedness::Signed, width),
            Some(("u", width)) => (Signedness::Unsigned, width),
            _ => return FLOATS.iter().find(|it| it.0 == word).map(|it| Self::Float(it.0, it.1)),
        };
        Some(Self::Integer(signedness, width.parse().ok().filter(|&it| it <= MAX_INTEGER_WIDTH)?))
    }

    /// Takes a type.
    pub fn read(lexer: &mut Lexer) -> Result<Self> {
        lexer.nested(|lexer| {
            if lexer.sees("(") {
                let inputs = lexer.list("(", ")", Self::read)?;
                lexer.expect("->")?;
                return Ok(Self::Function(inputs, Self::read_results(lexer)?));
            }
            if let Some(name) = lexer.sigiled('!') {
                return Ok(match Attribute::read_after(name, lexer)? {
                    Attribute::Type(aliased) => aliased,
                    text => Self::Dialect(text.to_string()),
                });
            }
            let start = lexer.offset();
            match lexer.word().ok_or_else(|| lexer.expected("a type"))? {
                "tensor" => ShapedType::read(Container::Tensor, lexer),
                "memref" => ShapedType::read(Container::MemRef, lexer),
                "vector" => ShapedType::read(Container::Vector, lexer),
                "tuple" => lexer.list("<", ">", Self::read).map(Self::Tuple),
                "complex" => match &lexer.list("<", ">", Self::read)?[..] {
                    [part] if part.width().is_some() => Ok(Self::Complex(part.clone().into())),
                    _ => Err(lexer.error_at(start, "`complex` takes one integer or float type")),
                },
                word => Self::from_word(word).ok_or_else(|| {
                    let known = ["tensor", "memref", "vector", "tuple", "complex", "index", "i32"];
                    let hint = hint(word, known.into_iter().chain(FLOATS.map(|it| it.0)));
                    lexer.error_at(start, format_args!("unknown type `{word}`{hint}"))
                }),
            }
        })
    }

    /// Takes what follows a `->`: one type, or a list in parentheses.
    pub(super) fn read_results(lexer: &mut Lexer) -> Result<Vec<Self>> {
        if lexer.sees("(") {
            lexer.list("(", ")", Self::read)
        } else {
            Ok(vec![Self::read(lexer)?])
        }
    }
}

impl ShapedType {
    /// The type with no layout, memory space or scalable dimension.
    pub fn plain(container: Container, shape: Shape, element: MlirType) -> Self {
        Self { container, shape, scalable: Vec::new(), element, layout: None, memory_space: None }
    }

    fn read(container: Container, lexer: &mut Lexer) -> Result<MlirType> {
        lexer.expect("<")?;
        let (mut dims, mut scalable) = (Dims::new(), Vec::new());
        let is_vector = container == Container::Vector;
        let is_unranked = !is_vector && lexer.eat("*");
        if is_unranked {
            lexer.expect("x")?;
        }
        while !is_unranked && lexer.rest().starts_with(|it| matches!(it, '0'..='9' | '?' | '[')) {
            let start = lexer.offset();
            let is_scalable = is_vector && lexer.eat("[");
            let dim = if lexer.eat("?") { None } else { Some(lexer.natural()?) };
            if is_vector && dim.unwrap_or(0) == 0 {
                return Err(lexer.error_at(start, "a vector's sizes must be known and positive"));
            }
            if is_scalable {
                scalable.push(dims.len());
                lexer.expect("]")?;
            }
            dims.push(dim);
            lexer.expect("x")?;
        }
        let start = lexer.offset();
        let element = MlirType::read(lexer)?;
        if !container.holds(&element) {
            return Err(lexer.error_at(start, format_args!("a {container} cannot hold {element}")));
        }
        let shape = Shape((!is_unranked).then_some(dims));
        let mut shaped = Self { scalable, ..Self::plain(container, shape, element) };
        while !is_vector && lexer.eat(",") {
            let start = lexer.offset();
            shaped.add(Attribute::read(lexer)?).map_err(|why| lexer.error_at(start, why))?;
        }
        lexer.expect(">").map(|()| shaped.into())
    }

    /// Takes an attribute after the element type as the encoding, layout or memory space.
    fn add(&mut self, attribute: Attribute) -> Result<(), &'static str> {
        let rank = match &attribute {
            _ if self.container == Container::Tensor => self.shape.rank().or(Some(0)),
            Attribute::AffineMap(map) => Some(map.dims),
            Attribute::Strided(strides, _) => Some(strides.len()),
            _ => None,
        };
        match (attribute, rank) {
            _ if self.memory_space.is_some() || (rank.is_some() && self.layout.is_some()) => {
                return Err("this attribute is one too many");
            }
            (_, Some(_)) if rank != self.shape.rank() => return Err("this does not fit the rank"),
            (Attribute::AffineMap(map), _)
                if map.is_identity() && self.container == Container::MemRef => {}
            (Attribute::Scalar(Scalar::Int(0), _), None) => {}
            (layout, Some(_)) => self.layout = Some(layout),
            (space, None) => self.memory_space = Some(space),
        }
        Ok(())
    }
}

impl Container {
    fn holds(self, element: &MlirType) -> bool {
        match element {
            MlirType::None | MlirType::Tuple(_) | MlirType::Function(..) => false,
            MlirType::Complex(_) => self != Self::Vector,
            MlirType::Shaped(inner) => matches!(
                (self, inner.container),
                (Self::Tensor, Self::Vector) | (Self::MemRef, Self::Vector | Self::MemRef)
            ),
            _ => true,
        }
    }
}

impl From<ShapedType> for MlirType {
    fn from(shaped: ShapedType) -> Self {
        Self::Shaped(shaped.into())
    }
}

impl FromStr for MlirType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Lexer::whole(text, Self::read)
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tensor => "tensor",
            Self::MemRef => "memref",
            Self::Vector => "vector",
        })
    }
}

impl fmt::Display for MlirType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(Signedness::Signless, width) => write!(f, "i{width}"),
            Self::Integer(Signedness::Signed, width) => write!(f, "si{width}"),
            Self::Integer(Signedness::Unsigned, width) => write!(f, "ui{width}"),
            Self::Index => f.write_str("index"),
            Self::Float(name, _) => f.write_str(name),
            Self::None => f.write_str("none"),
            Self::Complex(part) => write!(f, "complex<{part}>"),
            Self::Tuple(items) => write!(f, "tuple<{}>", commas(items)),
            Self::Function(inputs, results) => match &results[..] {
                [one] if !matches!(one, Self::Function(..)) => {
                    write!(f, "({}) -> {one}", commas(inputs))
                }
                _ => write!(f, "({}) -> ({})", commas(inputs), commas(results)),
            },
            Self::Shaped(shaped) => shaped.fmt(f),
            Self::Dialect(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for ShapedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}<{}", self.container, if self.shape.rank().is_none() { "*x" } else { "" })?;
        for (position, dim) in self.shape.dims().unwrap_or_default().iter().enumerate() {
            match dim {
                Some(size) if self.scalable.binary_search(&position).is_ok() => {
                    write!(f, "[{size}]x")?;
                }
                Some(size) => write!(f, "{size}x")?,
                None => f.write_str("?x")?,
            }
        }
        self.element.fmt(f)?;
        self.layout.iter().chain(&self.memory_space).try_for_each(|it| write!(f, ", {it:#}"))?;
        f.write_str(">")
    }
}
