//! The memory that messages ask for beyond their size, counted before any of it is taken.

use crate::attr_value::Value;
use crate::{AttrValue, GraphDef, NameAttrList, NodeDef, OpDef, TensorProto, dtype};
use opsmith_model::input::Implied;
use opsmith_model::{DType, Result, Shape, Tensor};
use std::collections::BTreeMap;

/// A message that may hold tensors whose last element stands for the rest.
pub trait Implies {
    /// Adds the elements that it does not spell out.
    fn count_implied(&self, implied: &mut Implied) -> Result<()>;
}

impl Implies for TensorProto {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        let layout = || {
            let shape = Shape::try_from(self.tensor_shape.as_ref()?).ok()?.sizes()?;
            let dtype = dtype(self.dtype).ok()?;
            Some((dtype, Tensor::checked_len(dtype, &shape).ok()?))
        };
        // A tensor that is at fault is refused where it is read.
        match self.tensor_content.is_empty().then(layout).flatten() {
            Some((DType::String, len)) => {
                let size = Implied::string_bytes(self.string_val.last().map_or(0, Vec::len));
                implied.add(len.saturating_sub(self.string_val.len()), size)
            }
            Some((dtype, len)) => implied.add(len.saturating_sub(listed(self)), dtype.size()),
            None => Ok(()),
        }
    }
}

/// How many numbers a tensor lists, all in the one field for its dtype.
fn listed(tensor: &TensorProto) -> usize {
    let reals = tensor.float_val.len() + tensor.double_val.len() + tensor.half_val.len();
    let signed = tensor.int_val.len() + tensor.int64_val.len();
    let unsigned = tensor.uint32_val.len() + tensor.uint64_val.len();
    let complex = (tensor.scomplex_val.len() + tensor.dcomplex_val.len()) / 2;
    reals + signed + unsigned + complex + tensor.bool_val.len() + tensor.float8_val.len()
}

impl<T: Implies> Implies for [T] {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        self.iter().try_for_each(|item| item.count_implied(implied))
    }
}

impl Implies for AttrValue {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        match &self.value {
            Some(Value::Tensor(tensor)) => tensor.count_implied(implied),
            Some(Value::Func(func)) => func.count_implied(implied),
            Some(Value::List(list)) => {
                list.tensor.count_implied(implied).and_then(|()| list.func.count_implied(implied))
            }
            _ => Ok(()),
        }
    }
}

impl Implies for BTreeMap<String, AttrValue> {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        self.iter().try_for_each(|(name, value)| {
            value.count_implied(implied).map_err(|it| it.within(format_args!("attr `{name}`")))
        })
    }
}

impl Implies for NameAttrList {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        self.attr.count_implied(implied)
    }
}

impl Implies for NodeDef {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        let counted = self.attr.count_implied(implied);
        counted.map_err(|error| error.within(format_args!("node `{}`", self.name)))
    }
}

impl Implies for OpDef {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        let values = self.attr.iter().flat_map(|it| [&it.default_value, &it.allowed_values]);
        values.flatten().try_for_each(|value| value.count_implied(implied))
    }
}

impl Implies for GraphDef {
    fn count_implied(&self, implied: &mut Implied) -> Result<()> {
        self.node.count_implied(implied)?;
        for function in self.library.iter().flat_map(|library| &library.function) {
            function.node_def.count_implied(implied)?;
            function.attr.count_implied(implied)?;
            function.arg_attr.values().try_for_each(|arg| arg.attr.count_implied(implied))?;
        }
        Ok(())
    }
}
