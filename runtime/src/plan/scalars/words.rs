//! A word holds the bits of a float, an integer with its sign extended, or a `bool` as 0 or 1.

use opsmith_model::body::Scalar;
use opsmith_model::{DType, Result, Tensor};

/// The number of a word. Its width makes every access safe with no check.
pub(super) type Word = u8;
pub(super) type Words = [u64; 256];

/// The float of each width that was computed last, and its word. An instruction that reads it need
/// not wait for it to pass through memory. Only one instruction writes a word, so it is never stale.
#[derive(Default)]
pub(super) struct Latest {
    single: Option<(Word, f32)>,
    double: Option<(Word, f64)>,
}

pub(super) trait Held: Copy {
    fn of(word: u64) -> Self;
    fn word(self) -> u64;

    #[inline(always)]
    fn latest(_: &mut Latest) -> Option<&mut Option<(Word, Self)>> {
        None
    }

    #[inline(always)]
    fn read(from: Word, words: &Words, latest: &mut Latest) -> Self {
        match Self::latest(latest) {
            Some(&mut Some((word, value))) if word == from => value,
            _ => Self::of(words[usize::from(from)]),
        }
    }

    #[inline(always)]
    fn write(self, to: Word, words: &mut Words, latest: &mut Latest) {
        words[usize::from(to)] = self.word();
        if let Some(latest) = Self::latest(latest) {
            *latest = Some((to, self));
        }
    }
}

macro_rules! held {
    ($($T:ty: |$word:ident| $of:expr, |$value:ident| $into:expr $(, $field:ident)?;)*) => {$(
        impl Held for $T {
            #[inline(always)]
            fn of($word: u64) -> Self {
                $of
            }

            #[inline(always)]
            fn word(self) -> u64 {
                let $value = self;
                $into
            }

            $(#[inline(always)]
            fn latest(latest: &mut Latest) -> Option<&mut Option<(Word, Self)>> {
                Some(&mut latest.$field)
            })?
        }
    )*};
}

held! {
    f32: |word| f32::from_bits(word as u32), |it| it.to_bits().into(), single;
    f64: |word| f64::from_bits(word), |it| it.to_bits(), double;
    i32: |word| word as i32, |it| it as u64;
    i64: |word| word as i64, |it| it as u64;
    bool: |word| word != 0, |it| it.into();
}

/// The word for a tensor's only element.
#[inline]
pub(super) fn bits(tensor: &Tensor) -> u64 {
    match (tensor.dtype(), tensor.bytes()) {
        (DType::I32, &[a, b, c, d]) => i32::from_le_bytes([a, b, c, d]).word(),
        (_, bytes) => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline]
pub(super) fn store(word: u64, tensor: &mut Tensor) -> Result<()> {
    match tensor.dtype() {
        DType::Bool => tensor.elements_mut()?.fill(word != 0),
        dtype => tensor.bytes_mut()?.copy_from_slice(&word.to_le_bytes()[..dtype.size()]),
    }
    Ok(())
}

pub(super) fn literal(dtype: DType, scalar: Scalar) -> Option<u64> {
    Some(match (dtype, scalar) {
        (DType::F32, Scalar::Float(real)) => (real.0 as f32).word(),
        (DType::F64, Scalar::Float(real)) => real.0.word(),
        (DType::I32, Scalar::Int(int)) => (int as i32).word(),
        (DType::I64, Scalar::Int(int)) => int.word(),
        (DType::Bool, Scalar::Bool(flag)) => flag.word(),
        _ => return None,
    })
}
