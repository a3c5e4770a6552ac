//! Literals, and the values that they have in a type.

use super::{Lexer, MlirType, Quoted, Signedness};
use opsmith_model::{BString, Real, Result, bf16, f16};
use std::fmt;

/// A number or string, alone or as an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An integer. That of a signless type is signed, but an `i1` is 0 or 1.
    Int(i128),
    /// A finite float.
    Real(Real),
    /// A float as its bits: one that is not finite, or of a rare format.
    Bits(u128),
    /// An integer past 128 bits, as written.
    Wide(Box<str>),
    /// A string.
    String(BString),
}

impl Scalar {
    /// Takes a number, `true`, `false` or a string.
    pub(super) fn read(lexer: &mut Lexer) -> Result<Self> {
        if lexer.sees("\"") {
            return lexer.string().map(Self::String);
        }
        if let Some(flag) = ["false", "true"].iter().position(|it| lexer.eat_word(it)) {
            return Ok(Self::Int(flag as i128));
        }
        let sign = if lexer.eat("-") { "-" } else { "" };
        let rest = lexer.rest();
        let run = |from: usize, radix| {
            from + rest[from..].chars().take_while(|it| it.is_digit(radix)).count()
        };
        let is_hex = rest.starts_with("0x") && run(2, 16) > 2;
        let (start, radix) = if is_hex { (2, 16) } else { (0, 10) };
        let mut end = run(start, radix);
        if end == 0 {
            return Err(lexer.expected("a number"));
        }
        if !is_hex && rest[end..].starts_with('.') {
            end = run(end + 1, 10);
            if let Some(exponent) = rest[end..].strip_prefix(['e', 'E']) {
                end = run(end + 1 + usize::from(exponent.starts_with(['+', '-'])), 10);
            }
            let real: f64 = rest[..end].parse().map_err(|_| lexer.expected("a number"))?;
            lexer.take(end);
            return Ok(Self::Real(Real(if sign.is_empty() { real } else { -real })));
        }
        let digits = lexer.take(end);
        Ok(match u128::from_str_radix(&digits[start..], radix).map(|it| (it, i128::try_from(it))) {
            Ok((bits, _)) if is_hex && sign.is_empty() => Self::Bits(bits),
            Ok((_, Ok(int))) => Self::Int(if sign.is_empty() { int } else { -int }),
            _ => Self::Wide(format!("{sign}{digits}").into()),
        })
    }

    /// The value that this literal has in `ty`, or why it has none.
    pub(crate) fn in_type(self, ty: &MlirType) -> Result<Self, String> {
        let (signedness, width) = match (ty, &self) {
            (&MlirType::Integer(signedness, width), _) => (signedness, width),
            (MlirType::Index, _) => (Signedness::Signed, 64),
            (MlirType::Float(..), &Self::Real(Real(real))) => return Ok(Self::real(real, ty)),
            (&MlirType::Float(_, width), &Self::Bits(bits)) if bits.unbounded_shr(width) == 0 => {
                let real = decode(bits, ty).filter(|it| it.is_finite());
                return Ok(real.map_or(self, |real| Self::Real(Real(real))));
            }
            (MlirType::Float(..), Self::Int(int)) => {
                return Err(format!("{int} is no {ty}; write {int}.0"));
            }
            (MlirType::Dialect(_), Self::String(_)) => return Ok(self),
            _ => return Err(format!("{} is no {ty}", self.display(&MlirType::F64))),
        };
        let int = match self {
            Self::Int(int) => int,
            Self::Bits(bits) if bits <= i128::MAX as u128 => bits as i128,
            Self::Bits(_) | Self::Wide(_) if width >= 128 => return Ok(self),
            _ => return Err(format!("{} is no {ty}", self.display(&MlirType::F64))),
        };
        let spare = 128 - width.clamp(1, 128);
        let signed = int << spare >> spare;
        let fits_unsigned = int >= 0 && int.unbounded_shr(width) == 0;
        match signedness {
            Signedness::Signless if width == 1 && (-1..=1).contains(&int) => Ok(Self::Int(int & 1)),
            Signedness::Signless if fits_unsigned => Ok(Self::Int(signed)),
            Signedness::Signless | Signedness::Signed if signed == int => Ok(Self::Int(int)),
            Signedness::Unsigned if fits_unsigned => Ok(Self::Int(int)),
            _ => Err(format!("{int} is out of range for {ty}")),
        }
    }

    /// The float of type `ty` that is nearest to `real`.
    pub(crate) fn real(real: f64, ty: &MlirType) -> Self {
        let Some(bits) = encode(real, ty) else { return Self::Real(Real(real)) };
        decode(bits, ty)
            .filter(|it| it.is_finite())
            .map_or(Self::Bits(bits), |it| Self::Real(Real(it)))
    }

    /// The value of a float of type `ty`.
    pub(crate) fn to_f64(&self, ty: &MlirType) -> Option<f64> {
        match *self {
            Self::Real(Real(real)) => Some(real),
            Self::Bits(bits) => decode(bits, ty),
            _ => None,
        }
    }

    /// The bits of a number of type `ty`.
    pub(super) fn to_bits(&self, ty: &MlirType) -> Option<u128> {
        match *self {
            Self::Int(int) => Some(int as u128),
            Self::Real(Real(real)) => encode(real, ty),
            Self::Bits(bits) => Some(bits),
            Self::Wide(_) | Self::String(_) => None,
        }
    }

    /// The literal that gives this value in `ty`.
    pub(super) fn display<'a>(&'a self, ty: &'a MlirType) -> impl fmt::Display + 'a {
        Literal(self, ty)
    }
}

fn encode(real: f64, ty: &MlirType) -> Option<u128> {
    Some(match ty {
        MlirType::Float("f64", _) => real.to_bits().into(),
        MlirType::Float("f32", _) => (real as f32).to_bits().into(),
        MlirType::Float("f16", _) => f16::from_f64(real).to_bits().into(),
        MlirType::Float("bf16", _) => bf16::from_f64(real).to_bits().into(),
        _ => return None,
    })
}

fn decode(bits: u128, ty: &MlirType) -> Option<f64> {
    Some(match ty {
        MlirType::Float("f64", _) => f64::from_bits(bits as u64),
        MlirType::Float("f32", _) => f32::from_bits(bits as u32).into(),
        MlirType::Float("f16", _) => f16::from_bits(bits as u16).into(),
        MlirType::Float("bf16", _) => bf16::from_bits(bits as u16).into(),
        _ => return None,
    })
}

struct Literal<'a>(&'a Scalar, &'a MlirType);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(scalar, ty) = *self;
        match scalar {
            Scalar::Int(int) if *ty == MlirType::BOOL => (*int != 0).fmt(f),
            Scalar::Int(int) => int.fmt(f),
            Scalar::Bits(bits) => write!(f, "0x{bits:X}"),
            Scalar::Wide(digits) => f.write_str(digits),
            Scalar::String(text) => Quoted(text).fmt(f),
            Scalar::Real(Real(real)) => {
                // MLIR reads a literal as an `f64` and then rounds it, so that must give it back.
                let short = format!("{:?}", *real as f32);
                let is_enough = short.parse().is_ok_and(|it| Scalar::real(it, ty) == *scalar);
                let text = if is_enough { short } else { format!("{real:?}") };
                f.write_str(&if text.contains('.') { text } else { text.replace('e', ".0e") })
            }
        }
    }
}
