//! Calls of ops.

use super::number::{Wish, tensor_of};
use super::{Composer, Term};
use crate::{Attrs, Context, Definition, ValueId};
use opsmith_model::body::Scalar;
use opsmith_model::compose::{OpCall, STOCK};
use opsmith_model::words::count;
use opsmith_model::{ArgDef, ArgType, DType, Error, FromAttr, Result, Shape, Trait, bail, ensure};

impl<'a> Composer<'a> {
    pub(super) fn call(&mut self, call: &'a OpCall) -> Result<Term> {
        let callee = self.author.callee(call)?;
        let operands = call.operands.iter().map(|it| self.eval(it)).collect::<Result<Vec<_>>>()?;
        let attrs = self.attrs(call, &callee)?;
        self.apply(&callee, &operands, attrs)
    }

    fn attrs(&mut self, call: &'a OpCall, callee: &Definition) -> Result<Attrs> {
        let mut attrs = Attrs::default();
        for (attr, value) in self.def.attrs.iter().zip(&self.bound.attrs) {
            if let Some(value) =
                value.as_ref().filter(|_| call.forwards && self.def.forwards(&attr.name, callee))
            {
                attrs.set(attr.name.clone(), value.clone());
            }
        }
        for (name, value) in &call.attrs {
            let term = match value {
                Some(value) => self.eval(value)?,
                None => self.name(name)?,
            };
            let kind = callee.attr(name).map(|attr| attr.kind).unwrap_or_default();
            match (term.to_attr(kind), term) {
                (Some(value), _) => attrs.set(name.clone(), value),
                (_, Term::Nothing) => {}
                _ => bail!(
                    "`{name}` in `{call}` must be a {} that is known before the run",
                    kind.name()
                ),
            }
        }
        Ok(attrs)
    }

    /// Calls a built-in op that has one result.
    pub(super) fn stock<const N: usize>(
        &mut self,
        name: &str,
        operands: [Term; N],
    ) -> Result<ValueId> {
        self.stock_with(name, operands, Attrs::default())
    }

    pub(super) fn stock_with<const N: usize>(
        &mut self,
        name: &str,
        operands: [Term; N],
        attrs: Attrs,
    ) -> Result<ValueId> {
        let result = self.apply(&self.stock_op(name)?, &operands, attrs)?;
        self.tensor(&result, None)
    }

    pub(super) fn stock_op(&self, name: &str) -> Result<Definition> {
        self.author.find(STOCK, name).ok_or_else(|| {
            let help = "add `tf::DIALECT` to the registry before this op";
            Error::invalid(format_args!("this takes the op {STOCK}.{name}; {help}"))
        })
    }

    pub(super) fn apply(
        &mut self,
        callee: &Definition,
        operands: &[Term],
        attrs: Attrs,
    ) -> Result<Term> {
        let (name, wanted) = (callee.full_name(), callee.inputs.len());
        ensure!(operands.len() == wanted, "{name} takes {}", count(wanted, "input"));
        let mut call = callee.call::<ValueId>();
        for (input, operand) in callee.inputs.iter().zip(operands) {
            let members = match operand {
                one if input.is_single() => std::slice::from_ref(one),
                Term::List(members) => members,
                _ => bail!("`{}` of {name} must be a list of tensors", input.name),
            };
            let dtype = self.dtype_for(callee, input, operands, &attrs);
            for member in members {
                call.operands.push(self.tensor(member, dtype)?);
            }
            call.groups.push(members.len());
        }
        call.attrs = attrs;
        let (results, groups, _) = self.graph.apply(call)?.into_parts();
        let may_fold = !callee.has(Trait::Constant) && !callee.has(Trait::Stateful);
        let results = results.into_iter().map(|it| if may_fold { self.folded(it) } else { Ok(it) });
        let results = results.collect::<Result<Vec<_>>>()?;
        let outputs = callee.outputs.iter().zip(groups.ranges());
        let mut outputs =
            outputs.map(|(arg, it)| Term::group(arg, results[it].iter().map(|&it| it.into())));
        Ok(if outputs.len() == 1 {
            outputs.next().unwrap_or(Term::Nothing)
        } else {
            outputs.collect()
        })
    }

    /// The dtype that numbers take as this input.
    fn dtype_for(
        &self,
        callee: &Definition,
        input: &ArgDef,
        operands: &[Term],
        attrs: &Attrs,
    ) -> Option<DType> {
        let attr = match &input.ty {
            ArgType::Fixed(dtype) => return Some(*dtype),
            ArgType::Attr(name) => callee.attr(name)?,
            _ => return None,
        };
        let alike =
            callee.inputs.iter().zip(operands).filter(|it| it.0.ty == input.ty).map(|it| it.1);
        attrs.get(&attr.name).and_then(DType::from_attr).or(self.forced(alike.clone())).or_else(
            || {
                let wish = alike.map(Term::wish).max()?;
                let suits = |dtype: &DType| {
                    attr.admit(&(*dtype).into()).is_ok() && (wish == Wish::Int || dtype.is_float())
                };
                let default = attr.default.as_ref().and_then(DType::from_attr);
                default
                    .into_iter()
                    .chain([wish.dtype()])
                    .chain(attr.dtypes.iter().copied())
                    .find(suits)
            },
        )
    }

    /// A constant, if inference knows every element. That frees what only lent its shape.
    fn folded(&mut self, value: ValueId) -> Result<ValueId> {
        let fact = self.graph.fact(value)?;
        let Some((ints, shape)) = Shape(fact.ints.clone()).known().zip(fact.ty.shape().sizes())
        else {
            return Ok(value);
        };
        let elements: Vec<_> = ints.into_iter().map(Scalar::Int).collect();
        self.constant(tensor_of(self.dtype(value)?, &shape, &elements)?)
    }
}
