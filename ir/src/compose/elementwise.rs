//! An element-wise body as TensorFlow's ops.

use super::number::tensor_of;
use super::{Composer, Term};
use crate::ValueId;
use opsmith_model::body::{self, Formula};
use opsmith_model::{Expr, Result, Side, bail};

impl<'a> Composer<'a> {
    /// The operands in shapes that broadcast as the signature lines their dimensions up.
    pub(super) fn aligned_operands(&mut self) -> Result<Vec<ValueId>> {
        let facts = self.graph.facts(self.operands)?;
        let rule = self.bound.shape_context(self.def, &facts);
        let mut aligned = self.operands.to_vec();
        for (input, operand) in self.def.inputs.iter().zip(&mut aligned) {
            let mut items = rule.lined_up(input)?.unwrap_or_default();
            items.drain(..items.iter().take_while(|(_, is_own)| !is_own).count());
            let own = rule.items(input)?.map_or(0, <[_]>::len);
            if items.is_empty() || (items.len() == own && items.iter().all(|it| it.1)) {
                continue;
            }
            let mut parts = Vec::new();
            for (item, is_own) in items {
                let is_spread = matches!(item, Expr::Spread(_));
                let size = match (is_own, is_spread) {
                    (true, _) => self.stated(item.unspread())?,
                    (false, false) => 1.into(),
                    (false, true) => self.stated(item.unspread()).and_then(|it| self.ones(it))?,
                };
                parts.push((size, is_spread));
            }
            let dims = self.joined(parts)?;
            *operand = self.stock("Reshape", [(*operand).into(), dims])?;
        }
        Ok(aligned)
    }

    /// Evaluates a part of an output's shape.
    fn stated(&mut self, expr: &Expr) -> Result<Term> {
        let mut composer = Composer::new(self.graph, self.def, self.bound, self.operands);
        composer.declare(Side::Input, self.operands);
        composer.eval(expr).map_err(|error| error.within(format_args!("the shape `{expr}`")))
    }

    fn ones(&mut self, dims: Term) -> Result<Term> {
        match self.dims(&dims)? {
            Term::List(dims) => Ok(dims.iter().map(|_| 1).collect()),
            dims => self.stock("OnesLike", [dims]).map(Term::Dims),
        }
    }

    /// The results of the body, in the shape of the op's.
    pub(super) fn elements(&mut self, aligned: &[ValueId]) -> Result<Vec<ValueId>> {
        let first = self.graph.value_count();
        let mut results = self.formula(aligned)?;
        for result in &mut results {
            let ops = self.graph.needed_for([*result], |value| value.index() < first);
            let read: Vec<_> = ops.iter().flat_map(|op| op.operands()).chain([&*result]).collect();
            let reads_all = aligned.iter().all(|operand| read.contains(&operand));
            if let Some(dims) = self.lacking_shape(*result, aligned, reads_all)? {
                *result = self.stock("BroadcastTo", [(*result).into(), dims])?;
            }
        }
        Ok(results)
    }

    /// One op for each step of the body.
    pub(super) fn formula(&mut self, aligned: &[ValueId]) -> Result<Vec<ValueId>> {
        let Some(body) = self.def.body() else { bail!("{} has no body", self.def.full_name()) };
        let mut formula = Formula::default();
        let mut inputs = Vec::new();
        for (position, &operand) in aligned.iter().enumerate() {
            inputs.push(formula.push(self.dtype(operand)?, body::Term::Input(position)));
        }
        let outputs = body.inline(&mut formula, self.def, &self.bound.attrs, &inputs)?;
        let mut values = Vec::with_capacity(formula.instrs.len());
        for instr in formula.instrs {
            values.push(match instr.term {
                body::Term::Input(position) => aligned[position],
                body::Term::Const(scalar) => {
                    self.constant(tensor_of(instr.dtype, &[], &[scalar])?)?
                }
                body::Term::Unary(function, a) => self.unary(function, values[a])?,
                body::Term::Binary(function, a, b) => {
                    self.binary(function, values[a], values[b])?
                }
                body::Term::Select(a, b, c) => self.select(values[a], values[b], values[c])?,
                body::Term::Cast(a) => self.cast(values[a], instr.dtype)?,
            });
        }
        Ok(outputs.into_iter().map(|output| values[output]).collect())
    }

    /// The shape of the op's results, unless `result` is sure to have it.
    fn lacking_shape(
        &mut self,
        result: ValueId,
        aligned: &[ValueId],
        reads_all: bool,
    ) -> Result<Option<Term>> {
        if let Some(sizes) = self.bound.results[0].ty.shape().known() {
            let has_it = self.graph.ty(result)?.shape().known().is_some_and(|it| it == sizes);
            return Ok((!has_it).then(|| sizes.into_iter().collect()));
        }
        match self.shape_beyond_operands() {
            Some(shape) => self.stated(shape).map(Some),
            None if reads_all => Ok(None),
            None => {
                let scalar = Term::List([].into());
                aligned
                    .iter()
                    .try_fold(scalar, |all, &it| self.broadcast(all, &it.into()))
                    .map(Some)
            }
        }
    }

    /// The stated shape of the results, if it may be more than what the operands broadcast to.
    pub(super) fn shape_beyond_operands(&self) -> Option<&'a Expr> {
        let stated = self.def.outputs.first()?.shape.as_ref()?;
        let is_new = |item: &Expr| match item.unspread() {
            Expr::Name(name) => self.def.attr(name).is_some(),
            Expr::Call(name, _) => name != "broadcast",
            _ => true,
        };
        let is_copied = self.def.inputs.iter().any(|input| input.shape.as_ref() == Some(stated));
        let adds = |part: &Expr| matches!(part, Expr::List(items) if items.iter().any(is_new));
        (!is_copied && stated.any(&adds)).then_some(stated)
    }
}
