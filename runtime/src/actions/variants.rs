//! Optionals, and what all variants have in common.

use super::list::List;
use super::slices::{Change, update_all};
use super::{Action, Family, Use};
use crate::Sizes;
use crate::task::Outputs;
use opsmith_model::words::count;
use opsmith_model::{DType, Error, Object, Result, Shape, Tensor, Type, bail, ensure};
use std::fmt;

/// How many variants may enclose one another. Adding and dropping them recurses.
const MAX_DEPTH: u8 = 16;

pub(super) const OPS: Family = Family {
    only: None,
    ops: &[
        ("tf.OptionalNone", |_| Ok(Action::constant(Optional::default().into_handle()))),
        ("tf.OptionalFromValue", from_value),
        ("tf.OptionalHasValue", has_value),
        ("tf.OptionalGetValue", get_value),
        ("tf.FakeParam", fake_param),
    ],
};

pub(super) const ARITHMETIC: Family = Family {
    only: Some(("T", &[DType::Variant])),
    ops: &[
        ("tf.ZerosLike", |_| Ok(Action::of(|[x], _| Ok([zeros_like(x)?])).foldable())),
        ("tf.AddN", add_n),
    ],
};

/// What a variant holds or has held, at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    depth: u8,
    has_resource: bool,
}

impl Nesting {
    #[inline]
    fn of(tensor: &Tensor) -> Self {
        let inner = match tensor.dtype() {
            DType::Variant => tensor.object::<List>().map(|list| list.nesting),
            dtype => return Self { depth: 0, has_resource: dtype == DType::Resource },
        };
        let inner = inner.or(tensor.object::<Optional>().map(|it| it.nesting)).unwrap_or_default();
        Self { depth: inner.depth + 1, ..inner }
    }

    /// This, with `item` too.
    #[inline]
    pub fn around(self, item: &Tensor) -> Result<Self> {
        let Self { depth, has_resource } = Self::of(item);
        ensure!(depth < MAX_DEPTH, "lists and optionals nest past the limit of {MAX_DEPTH}");
        Ok(Self { depth: self.depth.max(depth), has_resource: self.has_resource || has_resource })
    }
}

/// Checks a value that a resource is to hold. One that held its own handle would never be freed.
pub(super) fn expect_storable(value: &Tensor) -> Result<()> {
    ensure!(!Nesting::of(value).has_resource, "a variable or queue cannot hold a resource");
    Ok(())
}

#[derive(Default)]
struct Optional {
    /// Empty if there is no value.
    values: Vec<Tensor>,
    nesting: Nesting,
}

impl Object for Optional {}

impl fmt::Display for Optional {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<an optional of {}>", count(self.values.len(), "tensor"))
    }
}

impl Optional {
    fn holding(values: impl IntoIterator<Item = Result<Tensor>>) -> Result<Tensor> {
        let values = values.into_iter().collect::<Result<Vec<_>>>()?;
        let nesting = values.iter().try_fold(Nesting::default(), Nesting::around)?;
        Ok(Self { values, nesting }.into_handle())
    }

    fn values(handle: &Tensor) -> Result<&[Tensor]> {
        let other = || Error::invalid(format_args!("{handle} is not an optional"));
        handle.object::<Self>().map(|it| &it.values[..]).ok_or_else(other)
    }

    fn into_handle(self) -> Tensor {
        Tensor::variant(self).into_dyn()
    }
}

fn from_value(_: &Use<'_>) -> Result<Action> {
    let action = Action::of_any(|values, _| {
        Optional::holding(values.iter().cloned().map(Ok)).map(|it| [it].into())
    });
    Ok(action.foldable())
}

fn has_value(_: &Use<'_>) -> Result<Action> {
    let action = Action::of(|[it], scope| Ok([scope.flag(!Optional::values(it)?.is_empty())?]));
    Ok(action.foldable())
}

fn get_value(op: &Use<'_>) -> Result<Action> {
    let types: Vec<Type> = op.bound.results.iter().map(|result| result.ty.clone()).collect();
    let action = Action::of_any(move |operands, _| {
        let values = Optional::values(&operands[0])?;
        let (found, wanted) = (count(values.len(), "tensor"), types.len());
        ensure!(values.len() == wanted, "the optional holds {found}, not {wanted}");
        for (value, ty) in values.iter().zip(&types) {
            let (dtype, shape) = (value.dtype(), value.shape());
            ensure!(ty.admits(dtype, shape), "the optional holds {dtype}{shape:?}, not {ty}");
        }
        Ok(values.iter().cloned().collect::<Outputs>())
    });
    Ok(action.foldable())
}

fn fake_param(op: &Use<'_>) -> Result<Action> {
    let dims = op.attr::<&Shape>("shape")?.dims().unwrap_or_default();
    let sizes: Sizes = dims.iter().map(|size| size.unwrap_or(0) as usize).collect();
    zeros(op.attr("dtype")?, &sizes).map(Action::constant)
}

fn add_n(_: &Use<'_>) -> Result<Action> {
    let action = Action::of_any(|terms, _| {
        terms[1..].iter().try_fold(terms[0].clone(), add).map(|sum| [sum].into())
    });
    Ok(action.foldable())
}

/// Zeros, or a handle to nothing.
pub(super) fn zeros(dtype: DType, shape: &[usize]) -> Result<Tensor> {
    match dtype {
        DType::Variant => Optional::default().into_handle().reshaped(shape),
        DType::Resource => Tensor::resource(Optional::default()).into_dyn().reshaped(shape),
        _ => Tensor::zeros(dtype, shape),
    }
}

pub(super) fn zeros_like(tensor: &Tensor) -> Result<Tensor> {
    match (tensor.dtype(), tensor.object::<List>()) {
        (_, Some(list)) => list.zeros_like().map(List::into_handle),
        (DType::Variant, _) => Optional::holding(Optional::values(tensor)?.iter().map(zeros_like)),
        (dtype, _) => zeros(dtype, tensor.shape()),
    }
}

pub(super) fn add(mut sum: Tensor, term: &Tensor) -> Result<Tensor> {
    if sum.dtype() != DType::Variant {
        return update_all(&mut sum, Change::Add, term).map(|()| sum);
    }
    if let Some(list) = sum.object::<List>() {
        return list.plus(List::held(term)?).map(List::into_handle);
    }
    let (a, b) = (Optional::values(&sum)?, Optional::values(term)?);
    if a.len() != b.len() {
        bail!("{sum} and {term} cannot be added");
    }
    Optional::holding(a.iter().zip(b).map(|(a, b)| add(a.clone(), b)))
}
