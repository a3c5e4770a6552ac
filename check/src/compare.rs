//! Whether two ways to run an op gave the same, but for rounding.

use crate::array::Array;
use crate::fault::{Checked, Property};
use opsmith_ir::{DType, Result, Tensor};

/// What one way to run gave, and how a message says which it was: "with AVX2".
pub struct Way<'a>(pub &'a str, pub &'a Result<Vec<Tensor>>);

/// The error that the coarsest of these dtypes allows, relative to a tensor's largest element.
pub fn tolerance<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> f64 {
    let of = |tensor: &Tensor| match tensor.dtype() {
        DType::F64 => 1e-9,
        DType::F32 => 1e-4,
        DType::F16 => 1e-2,
        DType::BF16 => 5e-2,
        _ => 0.0,
    };
    tensors.into_iter().map(of).fold(0.0, f64::max)
}

pub fn agree(property: Property, found: Way, expected: Way, tolerance: f64) -> Checked {
    let (Way(one, found), Way(other, expected)) = (found, expected);
    let message = match (found, expected) {
        (Ok(found), Ok(expected)) => {
            found.iter().zip(expected).enumerate().find_map(|(result, (found, expected))| {
                let (part, [found, expected]) = difference(found, expected, tolerance)?;
                Some(format!("{part}result {result} is {found} {one}, but {expected} {other}"))
            })
        }
        (Err(error), Ok(_)) => Some(format!("it runs {other}, but fails {one}: {error}")),
        (Ok(_), Err(error)) => Some(format!("it runs {one}, but fails {other}: {error}")),
        (Err(_), Err(_)) => None,
    };
    message.map_or(Ok(()), |message| Err(property.fault(message)))
}

/// The first part in which tensors differ, and what each has there.
fn difference(a: &Tensor, b: &Tensor, tolerance: f64) -> Option<(String, [String; 2])> {
    if a == b {
        return None;
    }
    if (a.dtype(), a.shape()) != (b.dtype(), b.shape()) {
        return Some((String::new(), [a, b].map(|it| format!("{}{:?}", it.dtype(), it.shape()))));
    }
    let element = |tensor: &Tensor, at| tensor.part(at, &[]).expect("the position is inside");
    let at = if a.dtype().is_float() {
        let [a, b] = [a, b].map(|it| Array::of(it).values);
        let scale = b.iter().filter(|it| it.is_finite()).fold(1.0, |most, it| it.abs().max(most));
        let is_close = |(a, b): (&f64, &f64)| {
            a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * scale
        };
        a.iter().zip(&b).position(|pair| !is_close(pair))
    } else {
        (0..a.len()).find(|&at| element(a, at) != element(b, at))
    }?;
    Some((format!("element {at} of "), [a, b].map(|it| element(it, at).to_string())))
}
