//! `dense<...>` attributes.

use super::lexer::hex_byte;
use super::{Container, Lexer, MlirType, Scalar, ShapedType};
use opsmith_model::input::Implied;
use opsmith_model::{BString, DType, Result, Shape, Tensor};
use std::fmt;

/// Past this many elements, numbers print as hexadecimal bytes.
const MAX_LITERALS: usize = 100;

/// The elements of a tensor or vector: `dense<[1, 2]> : tensor<2xi32>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dense {
    /// The type, whose shape is known.
    pub ty: ShapedType,
    elements: Elements,
}

/// Every element in row-major order, or one that stands for all.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Elements {
    /// A complex element takes two.
    Scalars(Vec<Scalar>),
    Bytes(Vec<u8>),
}

/// The type of each scalar of an element, and their number.
fn parts(element: &MlirType) -> (&MlirType, usize) {
    if let MlirType::Complex(part) = element { (part, 2) } else { (element, 1) }
}

/// Takes one element or a nest of lists, and gives its shape, innermost dimension first.
fn read_nest(lexer: &mut Lexer, scalars: &mut Vec<Scalar>) -> Result<Vec<Option<i64>>> {
    let start = lexer.offset();
    if lexer.sees("(") {
        scalars.extend(lexer.list("(", ")", Scalar::read)?);
    } else if !lexer.sees("[") {
        scalars.push(Scalar::read(lexer)?);
    } else {
        let rows = lexer.nested(|lexer| lexer.list("[", "]", |it| read_nest(it, scalars)))?;
        if rows.iter().any(|row| *row != rows[0]) {
            return Err(lexer.error_at(start, "the items of this list differ in shape"));
        }
        let len = Some(rows.len() as i64);
        return Ok(rows.into_iter().take(1).flatten().chain([len]).collect());
    }
    Ok(Vec::new())
}

impl Dense {
    /// Takes what follows `dense`.
    pub(super) fn read(lexer: &mut Lexer) -> Result<Self> {
        let (start, mut scalars) = (lexer.offset(), Vec::new());
        lexer.expect("<")?;
        let nest = if lexer.sees(">") { Vec::new() } else { read_nest(lexer, &mut scalars)? };
        lexer.expect(">").and_then(|()| lexer.expect(":"))?;
        let ty = MlirType::read(lexer)?;
        Self::new(ty, nest.into_iter().rev().collect(), scalars)
            .map_err(|it| lexer.error_at(start, it))
    }

    fn new(ty: MlirType, written: Shape, scalars: Vec<Scalar>) -> Result<Self, String> {
        let MlirType::Shaped(ty) = ty else { return Err(format!("{ty} has no shape")) };
        let len = ty.shape.element_count().ok_or_else(|| format!("the size of {ty} is unknown"))?;
        let (part, per_element) = parts(&ty.element);
        let is_splat = written == Shape::scalar();
        let fills = |found: usize, each: usize| {
            found == each || (len as usize).checked_mul(each) == Some(found)
        };
        let elements = match (&scalars[..], part) {
            (_, MlirType::Dialect(_)) | ([], _) => Elements::Scalars(scalars),
            ([Scalar::String(hex)], _) if is_splat => {
                let digits = hex.strip_prefix(b"0x").map(|it| it.chunks(2).map(hex_byte));
                let bytes: Vec<u8> =
                    digits.and_then(Iterator::collect).ok_or("expected \"0x\" and hex digits")?;
                let size = part.width().unwrap_or(64).div_ceil(8) as usize * per_element;
                if *part == MlirType::BOOL && bytes.len() == (len as usize).div_ceil(8) {
                    let bit = |at: usize| Scalar::Int((bytes[at / 8] >> (at % 8) & 1).into());
                    Elements::Scalars((0..len as usize).map(bit).collect())
                } else if fills(bytes.len(), size) {
                    Elements::Bytes(bytes)
                } else {
                    return Err(format!("{} bytes do not fill {ty}", bytes.len()));
                }
            }
            _ => Elements::Scalars(
                scalars.into_iter().map(|it| it.in_type(part)).collect::<Result<_, _>>()?,
            ),
        };
        match &elements {
            _ if !is_splat && written != ty.shape => {
                Err(format!("elements of shape {written} do not fill {ty}"))
            }
            Elements::Scalars(scalars) if !fills(scalars.len(), per_element) => {
                Err(format!("these elements do not fill {ty}"))
            }
            _ => Ok(Self { ty: *ty, elements }),
        }
    }

    /// Whether one element stands for all.
    pub(crate) fn is_splat(&self) -> bool {
        let (part, per_element) = parts(&self.ty.element);
        match &self.elements {
            Elements::Scalars(scalars) => scalars.len() == per_element,
            Elements::Bytes(bytes) => {
                bytes.len() == part.width().unwrap_or(64).div_ceil(8) as usize * per_element
            }
        }
    }

    /// The same as a tensor, if its type is one's and its elements can be computed.
    pub(super) fn to_tensor(&self) -> Option<Tensor> {
        let dtype = self.ty.dtype()?;
        let shape = self.ty.shape.sizes()?;
        let len = Tensor::checked_len(dtype, &shape).ok()?;
        let copies = if self.is_splat() { len } else { 1 };
        let (part, per_element) = parts(&self.ty.element);
        let bytes = match &self.elements {
            Elements::Scalars(scalars) if dtype == DType::String => {
                let text =
                    |it: &Scalar| if let Scalar::String(it) = it { Some(it.clone()) } else { None };
                let texts: Vec<BString> = scalars.iter().map(text).collect::<Option<_>>()?;
                let texts: Vec<_> = texts.iter().cycle().take(len).cloned().collect();
                return Tensor::new(shape, texts).ok().map(Tensor::into_dyn);
            }
            Elements::Scalars(scalars) => {
                let mut bytes = Vec::new();
                for scalar in scalars {
                    bytes
                        .extend(&scalar.to_bits(part)?.to_le_bytes()[..dtype.size() / per_element]);
                }
                bytes.repeat(copies)
            }
            Elements::Bytes(bytes) => bytes.repeat(copies),
        };
        Tensor::from_bytes(dtype, &shape, &bytes).ok()
    }

    /// Adds the memory that repeating its one element takes.
    pub(super) fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        let each = match &self.elements {
            _ if !self.is_splat() => 0,
            Elements::Scalars(scalars) => match &scalars[0] {
                Scalar::String(text) => Implied::string_bytes(text.len()),
                _ => self.ty.dtype().map_or(0, DType::size),
            },
            Elements::Bytes(bytes) => bytes.len(),
        };
        implied.add(self.ty.shape.element_count().unwrap_or(0) as usize, each)
    }

    pub(super) fn from_tensor(tensor: &Tensor) -> Self {
        let element = MlirType::from(tensor.dtype());
        let (part, per_element) = parts(&element);
        let elements = if let Ok(texts) = tensor.elements::<BString>() {
            Elements::Scalars(texts.iter().cloned().map(Scalar::String).collect())
        } else {
            let (all, size) = (tensor.bytes(), tensor.dtype().size().max(1));
            let is_splat = !all.is_empty() && all.chunks(size).all(|it| it == &all[..size]);
            let bytes = if is_splat { &all[..size] } else { all };
            let scalar = |bytes: &[u8]| {
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
                Scalar::Bits(bits & ((1 << part.width()?) - 1)).in_type(part).ok()
            };
            let is_short = bytes.len() / size <= MAX_LITERALS || element == MlirType::BOOL;
            let scalars = is_short.then(|| bytes.chunks(size / per_element).map(scalar).collect());
            scalars.flatten().map_or_else(|| Elements::Bytes(bytes.into()), Elements::Scalars)
        };
        let ty = ShapedType::plain(Container::Tensor, Shape::of(tensor.shape()), element);
        Self { ty, elements }
    }
}

impl fmt::Display for Dense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("dense<")?;
        match &self.elements {
            Elements::Bytes(bytes) => {
                f.write_str("\"0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}"))?;
                f.write_str("\"")?;
            }
            Elements::Scalars(scalars) => {
                let (part, per_element) = parts(&self.ty.element);
                let sizes = self.ty.shape.sizes().filter(|_| !self.is_splat()).unwrap_or_default();
                // How many lists end, and so begin, before the element at `position`.
                let lists = |position: usize| {
                    let mut span = 1;
                    let ends = |size: &&usize| {
                        span *= **size;
                        position.is_multiple_of(span)
                    };
                    sizes.iter().rev().take_while(ends).count()
                };
                for (position, element) in scalars.chunks(per_element).enumerate() {
                    f.write_str(if position > 0 { ", " } else { "" })?;
                    f.write_str(&"[".repeat(lists(position)))?;
                    match element {
                        [re, im] => write!(f, "({}, {})", re.display(part), im.display(part))?,
                        _ => element[0].display(part).fmt(f)?,
                    }
                    f.write_str(&"]".repeat(lists(position + 1)))?;
                }
            }
        }
        write!(f, "> : {}", self.ty)
    }
}
