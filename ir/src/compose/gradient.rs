//! The gradient of one op: as it is declared, or from its element-wise body.

use super::{Composer, Term};
use crate::{Op, OpId, Value, ValueId};
use opsmith_model::body::{Binary, Unary};
use opsmith_model::compose::Gradient;
use opsmith_model::{DType, Error, Result, Side, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

/// A part of a gradient. It counts only where its mask holds, and may be NaN elsewhere.
#[derive(Clone, Copy)]
struct Share {
    value: ValueId,
    mask: Option<ValueId>,
}

impl<'a> Composer<'a> {
    /// The gradients of the operands that are `wanted`, from the `seeds` of the op's `results`.
    /// `None` is a gradient that does not flow.
    pub fn gradient(
        &mut self,
        results: &[ValueId],
        seeds: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Result<Vec<Option<ValueId>>> {
        let declared = self.def.gradient.as_ref();
        if self.def.body().is_none() {
            return self.declared(self.rule()?, self.operands, results, seeds, wanted);
        }
        let aligned = self.aligned_operands()?;
        let mut gradients = match declared {
            Some(rule) => self.declared(rule, &aligned, results, seeds, wanted)?,
            None => self.derived(&aligned, seeds, wanted)?,
        };
        for (position, gradient) in gradients.iter_mut().enumerate() {
            *gradient = gradient.map(|it| self.gathered(it, position, &aligned)).transpose()?;
        }
        Ok(gradients)
    }

    fn rule(&self) -> Result<&'a Gradient> {
        let missing =
            || Error::not_implemented(format_args!("a gradient for {}", self.def.full_name()));
        self.def.gradient.as_ref().ok_or_else(missing)
    }

    fn declared(
        &mut self,
        rule: &'a Gradient,
        operands: &[ValueId],
        results: &[ValueId],
        seeds: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Result<Vec<Option<ValueId>>> {
        self.declare(Side::Input, operands);
        self.declare(Side::Output, results);
        let outputs = self.def.outputs.iter().zip(self.bound.result_groups.ranges());
        for ((output, range), name) in outputs.zip(&rule.seeds) {
            let mut seeds = seeds[range.clone()].iter().zip(&results[range]);
            let Some(name) = name else {
                if seeds.all(|(seed, _)| seed.is_none()) {
                    continue;
                }
                let (output, op) = (&output.name, self.def.full_name());
                return Err(Error::not_implemented(format_args!(
                    "a gradient for `{output}` of {op}"
                )));
            };
            let terms = seeds.map(|(seed, &result)| seed.map_or(Term::Zero(result), Term::Tensor));
            self.variables.push((name, Term::group(output, terms)));
        }
        let terms = self.eval_for(Side::Input, &rule.value)?;
        let each = terms.iter().zip(operands).zip(wanted).enumerate();
        each.map(|(position, ((term, &operand), &is_wanted))| match term {
            Term::Nothing | Term::Zero(_) => Ok(None),
            _ if !is_wanted || term.int() == Some(0) => Ok(None),
            _ => self.checked(term, position, operand).map(Some),
        })
        .collect()
    }

    /// A declared gradient, which must suit its operand.
    fn checked(&mut self, term: &Term, position: usize, operand: ValueId) -> Result<ValueId> {
        let dtype = self.dtype(operand)?;
        let gradient = self.tensor(term, Some(dtype))?;
        let (found, wanted) = (self.graph.ty(gradient)?, self.graph.ty(operand)?);
        let has_shape = self.def.body().is_some() || found.shape().merge(wanted.shape()).is_some();
        // The gradient of a variable's handle is that of its contents.
        let fits = dtype == DType::Resource || (found.dtype() == Some(dtype) && has_shape);
        let name = self.def.value_name(Side::Input, &self.bound.operand_groups, position);
        ensure!(fits, "{name} is {wanted}, but its declared gradient is {found}");
        Ok(gradient)
    }

    /// An operand's gradient, from one for each element of the results.
    fn gathered(&mut self, g: ValueId, position: usize, aligned: &[ValueId]) -> Result<ValueId> {
        let (own, stated) = (aligned[position], &self.def.inputs[position].shape);
        if stated.is_some()
            && *stated == self.def.outputs[0].shape
            && own == self.operands[position]
        {
            return Ok(g);
        }
        let others: Vec<_> = aligned.iter().copied().filter(|&other| other != own).collect();
        let others = if self.shape_beyond_operands().is_some() { vec![g] } else { others };
        let summed = self.unbroadcast_from(g, own, &others)?;
        if own == self.operands[position] {
            Ok(summed)
        } else {
            self.reshaped_like(summed, self.operands[position])
        }
    }

    /// Walks back through the ops of an element-wise body, with all gradients in the results' shape.
    ///
    /// An `if` evaluates both arms, but an arm adds nothing where it is not taken, not even a NaN.
    fn derived(
        &mut self,
        aligned: &[ValueId],
        seeds: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Result<Vec<Option<ValueId>>> {
        let first = self.graph.value_count();
        let outputs = self.formula(aligned)?;
        let sources = aligned.iter().zip(wanted).filter(|it| *it.1).map(|it| *it.0);
        let mut varied: FxHashSet<_> = sources.collect();
        let mut steps = Vec::new();
        for op in self.graph.needed_for(outputs.iter().copied(), |value| value.index() < first) {
            let floats =
                op.results().map(Value::id).filter(|&it| self.dtype(it).is_ok_and(DType::is_float));
            for result in floats {
                if op.operands().iter().any(|operand| varied.contains(operand)) {
                    varied.insert(result);
                    steps.push((op.id(), result));
                }
            }
        }
        let mut shares = FxHashMap::<_, Vec<_>>::default();
        for (&output, seed) in outputs.iter().zip(seeds) {
            shares.entry(output).or_default().extend(seed.map(|value| Share { value, mask: None }));
        }
        for (op, result) in steps.into_iter().rev() {
            if let Some(total) = self.total(shares.remove(&result).unwrap_or_default())? {
                for (operand, share) in self.step(op, result, total, &varied)? {
                    shares.entry(operand).or_default().push(share);
                }
            }
        }
        let each = aligned.iter().zip(wanted).map(|(operand, is_wanted)| {
            let own = is_wanted.then(|| shares.remove(operand)).flatten();
            self.total(own.unwrap_or_default())?.map(|it| self.masked(it)).transpose()
        });
        each.collect()
    }

    /// What one op of a body passes on to its operands.
    fn step(
        &mut self,
        op: OpId,
        result: ValueId,
        Share { value, mask }: Share,
        varied: &FxHashSet<ValueId>,
    ) -> Result<Vec<(ValueId, Share)>> {
        let op: Op<'_> = self.graph.op(op)?;
        let (def, bound, operands) = (op.definition()?.clone(), op.bind()?, op.operands().to_vec());
        if let [condition, yes, no] = operands[..] {
            let otherwise = self.unary(Unary::Not, condition)?;
            let arm = |(arm, taken)| {
                let both =
                    mask.map_or(Ok(taken), |outer| self.binary(Binary::And, outer, taken))?;
                Ok((arm, Share { value, mask: Some(both) }))
            };
            return [(yes, condition), (no, otherwise)].into_iter().map(arm).collect();
        }
        let wanted: Vec<_> = operands.iter().map(|operand| varied.contains(operand)).collect();
        let mut inner = Composer::new(self.graph, &def, &bound, &operands);
        let gradients =
            inner.declared(inner.rule()?, &operands, &[result], &[Some(value)], &wanted)?;
        let each = operands.iter().zip(gradients);
        Ok(each.filter_map(|(&operand, it)| Some((operand, Share { value: it?, mask }))).collect())
    }

    fn total(&mut self, shares: Vec<Share>) -> Result<Option<Share>> {
        let mut shares = shares.into_iter();
        let Some(first) = shares.next() else { return Ok(None) };
        let add = |a: Share, b: Share| {
            if a.mask == b.mask {
                return Ok(Share { value: self.binary(Binary::Add, a.value, b.value)?, ..a });
            }
            let mask =
                a.mask.zip(b.mask).map(|(a, b)| self.binary(Binary::Or, a, b)).transpose()?;
            let (a, b) = (self.masked(a)?, self.masked(b)?);
            Ok(Share { value: self.binary(Binary::Add, a, b)?, mask })
        };
        shares.try_fold(first, add).map(Some)
    }

    fn masked(&mut self, Share { value, mask }: Share) -> Result<ValueId> {
        mask.map_or(Ok(value), |mask| self.stock("SelectV2", [mask.into(), value.into(), 0.into()]))
    }
}
