//! What `tf.print` traces to. Tensors are spelled as TensorFlow spells them.

use super::{Action, Family, Use};
use opsmith_model::{BStr, BString, DType, Error, Result, Tensor, bf16, f16};
use opsmith_model::{bail, ensure, with_element};
use std::io::{Write, stderr};

pub(super) const OPS: Family =
    Family { only: None, ops: &[("tf.StringFormat", format), ("tf.PrintV2", print)] };

/// Standard output holds a command's results, and a model writes no file, so the stream is fixed.
fn print(op: &Use<'_>) -> Result<Action> {
    let end: BString = op.attr::<&BStr>("end")?.into();
    Ok(Action::of(move |[text], _| {
        let [text] = text.elements::<BString>()? else { bail!("`input` must be a scalar") };
        stderr().write_all(&[&text[..], &end].concat()).map_err(Error::invalid)?;
        Ok([])
    }))
}

fn format(op: &Use<'_>) -> Result<Action> {
    let [template, mark] = [op.attr::<&BStr>("template")?, op.attr("placeholder")?];
    let parts: Vec<_> = template.to_string().split(&mark.to_string()).map(BString::from).collect();
    let ends = usize::try_from(op.attr::<i64>("summarize")?).unwrap_or(usize::MAX);
    Ok(Action::of_any(move |tensors, _| {
        ensure!(parts.len() == tensors.len() + 1, "`template` needs a placeholder for each input");
        let mut text = parts[0].clone();
        for (tensor, part) in tensors.iter().zip(&parts[1..]) {
            Summary { tensor, ends: ends.min(tensor.len()) }.write(&mut text, 0, 0)?;
            text.extend_from_slice(part);
        }
        Ok([Tensor::scalar(text).into_dyn()].into_iter().collect())
    }))
}

/// A tensor, with only this many slices from either end of each axis.
struct Summary<'a> {
    tensor: &'a Tensor,
    ends: usize,
}

impl Summary<'_> {
    /// Writes the slice at `position` among all that have the axes from `axis` on.
    fn write(&self, text: &mut Vec<u8>, axis: usize, position: usize) -> Result<()> {
        let (ends, shape) = (self.ends, self.tensor.shape());
        let Some(&len) = shape.get(axis) else {
            if ends == 0 {
                text.extend(b"...");
                return Ok(());
            }
            return self.write_element(text, position);
        };
        let gap = match shape.len() - axis - 1 {
            0 => " ".into(),
            inner => "\n".repeat(inner) + &" ".repeat(axis + 1),
        };
        let cut = (len > 2 * ends).then_some(None);
        let last = (ends.max(len.saturating_sub(ends))..len).map(Some);
        text.push(b'[');
        for index in (0..ends.min(len)).map(Some).chain(cut).chain(last) {
            text.extend(if index == Some(0) { "" } else { &gap }.bytes());
            match index {
                Some(index) => self.write(text, axis + 1, position * len + index)?,
                None => text.extend(b"..."),
            }
        }
        text.push(b']');
        Ok(())
    }

    fn write_element(&self, text: &mut Vec<u8>, at: usize) -> Result<()> {
        let (tensor, dtype) = (self.tensor, self.tensor.dtype());
        if let Ok(strings) = tensor.elements::<BString>() {
            text.push(b'"');
            for &byte in strings[at].iter() {
                match byte {
                    b'\n' | b'\r' | b'\t' | b' '..=b'~' => text.extend(byte.escape_ascii()),
                    ..0x80 => text.extend(format!("\\{byte:03o}").bytes()),
                    _ => text.push(byte),
                }
            }
            text.push(b'"');
            return Ok(());
        }
        let single = |value: f32| real(value, [6, 9]);
        let word = match dtype {
            DType::Bool => u8::from(tensor.elements::<bool>()?[at]).to_string(),
            DType::F64 => real(tensor.elements::<f64>()?[at], [15, 17]),
            DType::F32 => single(tensor.elements()?[at]),
            DType::F16 => single(tensor.elements::<f16>()?[at].into()),
            DType::BF16 => single(tensor.elements::<bf16>()?[at].into()),
            _ => with_element!(dtype, int T => tensor.elements::<T>()?[at].to_string(),
                _ => return Err(Error::not_implemented(format_args!("printing {dtype}")))),
        };
        text.extend(word.bytes());
        Ok(())
    }
}

/// C's `%g` with the first number of digits, or with the second if that loses some of the value.
fn real<T: Copy + Into<f64> + PartialEq + std::str::FromStr>(value: T, digits: [i32; 2]) -> String {
    let wide: f64 = value.into();
    let general = |digits: i32| {
        let scientific = format!("{wide:.*e}", digits as usize - 1);
        let Some((mantissa, exponent)) = scientific.split_once('e') else {
            return scientific.to_lowercase();
        };
        let trimmed = |text: &str| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text.to_owned(),
        };
        match exponent.parse().unwrap_or(0) {
            exponent @ -4.. if exponent < digits => {
                trimmed(&format!("{wide:.*}", (digits - 1 - exponent) as usize))
            }
            exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
        }
    };
    let short = general(digits[0]);
    if short.parse().is_ok_and(|it: T| it == value) { short } else { general(digits[1]) }
}

#[test]
fn numbers_are_spelled_as_in_tensorflow() {
    let values = [0.1, 1. / 3., 1e-7, 1e10, 1234567., 1e5, f32::NAN, f32::NEG_INFINITY, -0.];
    let words = "0.1 0.333333343 1e-07 1e+10 1234567 100000 nan -inf -0";
    assert_eq!(values.map(|it| real(it, [6, 9])).join(" "), words);
}
