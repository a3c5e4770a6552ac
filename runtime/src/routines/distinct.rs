//! Finding the distinct elements of a vector.

use super::{cast, copy_rows};
use crate::Cpu;
use foldhash::{HashMap, HashMapExt};
use opsmith_model::{BString, DType, Native, Result, Tensor};
use std::hash::Hash;

/// The most keys that room is made for in advance, which saves hashing them again as a map grows.
const MAX_RESERVED: usize = 1 << 18;

/// The distinct elements in order of appearance, and the position among them of each element.
pub(crate) fn distinct<T: Native>(cpu: &Cpu, x: &Tensor<T>) -> Result<(Tensor<T>, Vec<i64>)> {
    let (firsts, positions) = match x.dtype() {
        DType::String => number(x.elements::<BString>()?.iter().map(Some)),
        dtype if dtype.is_float() => {
            // Adding zero makes one of the two zeros, and a NaN equals nothing.
            let key = |&float: &f64| (!float.is_nan()).then(|| (float + 0.0).to_bits());
            number(cast(cpu, x.as_dyn(), DType::F64)?.elements()?.iter().map(key))
        }
        dtype => number(x.bytes().chunks_exact(dtype.size()).map(Some)),
    };
    let mut elements = vec![T::default(); firsts.len()];
    copy_rows(cpu, x.data(), 1, &mut elements, |at| Some(firsts[at]));
    Ok((Tensor::vector(elements), positions))
}

/// Where each key first appears, and the number of each. `None` is new each time.
fn number<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = Option<K>>) -> (Vec<usize>, Vec<i64>) {
    let (mut seen, mut firsts) = (HashMap::with_capacity(keys.len().min(MAX_RESERVED)), Vec::new());
    let number = |(at, key): (usize, Option<K>)| {
        let new = firsts.len();
        let number = key.map_or(new, |key| *seen.entry(key).or_insert(new));
        firsts.extend((number == new).then_some(at));
        number as i64
    };
    let numbers = keys.enumerate().map(number).collect();
    (firsts, numbers)
}
