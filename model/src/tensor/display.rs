//! Printing tensors.

use super::Tensor;
use crate::{Element, with_element};
use std::fmt::{self, Debug, Formatter};

/// A tensor of more elements than this shows only the ends of each dimension.
const SHOWN_WHOLE: usize = 1000;
const SHOWN_AT_EACH_END: usize = 3;
/// Where the ends still come to more elements than this, outer dimensions show only their start.
const MOST_SHOWN: usize = 10_000;

/// Nested lists: `[[1.0, 2.0], [3.0, 4.0]]`. The alternate form puts each row on a line.
impl<T: Element> fmt::Display for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        if let Some(object) = self.any_object() {
            return fmt::Display::fmt(object, f);
        }
        let abridged = self.len() > SHOWN_WHOLE;
        with_element!(self.dtype(), native U => {
            nested(f, self.elements::<U>().unwrap_or_default(), self.shape(), 1, abridged)
        }, _ => write!(f, "{:02x?}", self.bytes()))
    }
}

impl<T: Element> Debug for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} {self}", self.dtype(), self.shape())
    }
}

fn nested<T: Debug>(
    f: &mut Formatter<'_>,
    elements: &[T],
    shape: &[usize],
    depth: usize,
    abridged: bool,
) -> fmt::Result {
    let Some((&size, inner)) = shape.split_first() else { return elements[0].fmt(f) };
    let separator = match f.alternate() && !inner.is_empty() {
        true => format!(",\n{:depth$}", ""),
        false => ", ".into(),
    };
    let at_ends: usize = shape.iter().map(|&size| size.min(2 * SHOWN_AT_EACH_END)).product();
    let skipped = match at_ends > MOST_SHOWN {
        true => 1..size,
        false => SHOWN_AT_EACH_END..size.saturating_sub(SHOWN_AT_EACH_END),
    };
    f.write_str("[")?;
    for (index, part) in elements.chunks(elements.len() / size).enumerate() {
        if !(abridged && skipped.contains(&index)) {
            f.write_str(if index == 0 { "" } else { &separator })?;
            nested(f, part, inner, depth + 1, abridged)?;
        } else if index == skipped.start {
            write!(f, "{separator}...")?;
        }
    }
    f.write_str("]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_short_dimensions_are_abridged_too() {
        let text = Tensor::zeros(crate::DType::U8, &[2; 20]).unwrap().to_string();
        assert!(text.ends_with(", ...]") && text.matches('0').count() <= MOST_SHOWN);
    }
}
