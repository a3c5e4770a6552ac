//! Element-wise nodes, read as the steps of an [`Adjustment`].

use super::{BATCH_NORMS, Net, Node, Source, constant};
use crate::Sizes;
use crate::task::{elementwise_shapes, own_formula};
use opsmith_cpu::Adjustment;
use opsmith_model::body::{Binary, Reg, Scalar, Term};
use opsmith_model::{BStr, DType, Real, Tensor};

/// What has been done to a matrix so far.
#[derive(Clone)]
pub(super) struct Steps {
    dtype: DType,
    columns: usize,
    /// Whether the matrix is a product. That is rounded already, so its steps may be regrouped.
    is_product: bool,
    scale: Option<Operand>,
    bias: Option<Operand>,
    residual: Option<Source>,
    ceiling: Option<f64>,
}

/// What a step combines the matrix with.
#[derive(Clone)]
enum Operand {
    /// A constant for each column.
    Known(Vec<f64>),
    /// A tensor, and the shape in which it is broadcast.
    Read(Source, Sizes),
}

impl Steps {
    /// None yet, on a left operand.
    pub fn before(dtype: DType, columns: usize) -> Self {
        let (scale, bias, residual, ceiling) = Default::default();
        Self { dtype, columns, is_product: false, scale, bias, residual, ceiling }
    }

    /// None yet, on a product.
    pub fn after(dtype: DType, columns: usize) -> Self {
        Self { is_product: true, ..Self::before(dtype, columns) }
    }

    /// These and then those of a node, which has the matrix as this operand.
    pub fn then(self, net: &Net<'_, '_>, node: &Node<'_>, operand: usize) -> Option<Self> {
        let result = &net.program.facts[node.outputs.start].ty;
        let shape = result.shape().sizes()?;
        let fits = Adjustment::applies_to(self.dtype)
            && *result == net.program.fact(&node.inputs[operand]).ty
            && self.columns > 0;
        let steps = match fits.then(|| net.is_one_of(node, &BATCH_NORMS))? {
            true => self.of_batch_norm(node).filter(|_| operand == 0)?,
            false => self.of_body(net, node, operand, &shape)?,
        };
        steps.into_iter().try_fold(self, |steps, (op, other)| steps.step(op, other, &shape))
    }

    /// The adjustment, and its operands.
    pub fn finish(self) -> (Adjustment, Vec<Source>) {
        let Self { dtype, scale, bias, residual, ceiling, .. } = self;
        let adjustment = Adjustment {
            scale: scale.is_some(),
            bias: bias.is_some(),
            residual: residual.is_some(),
            ceiling,
        };
        let source = |operand| match operand {
            Operand::Read(source, _) => source,
            Operand::Known(values) if dtype == DType::F64 => {
                Source::Constant(Tensor::vector(values).into_dyn())
            }
            Operand::Known(values) => {
                let values: Vec<_> = values.into_iter().map(|value| value as f32).collect();
                Source::Constant(Tensor::vector(values).into_dyn())
            }
        };
        (adjustment, scale.into_iter().chain(bias).map(source).chain(residual).collect())
    }

    fn step(mut self, op: Binary, other: Operand, shape: &[usize]) -> Option<Self> {
        match (op, other, self.ceiling) {
            (Binary::Max, Operand::Known(floors), None) if uniform(&floors)?.to_bits() == 0 => {
                self.ceiling = Some(f64::INFINITY);
            }
            (Binary::Min, Operand::Known(ceilings), Some(old)) => {
                self.ceiling = Some(uniform(&ceilings).filter(|&new| new > 0.0)?.min(old));
            }
            (Binary::Sub, Operand::Known(terms), None) => {
                let negated = Operand::Known(terms.iter().map(|term| -term).collect());
                return self.step(Binary::Add, negated, shape);
            }
            (Binary::Mul, factor, None) if self.residual.is_none() => {
                if let Operand::Read(_, own) = &factor {
                    let is_by_image = !self.is_product && is_by_leading_rows(own, shape);
                    (self.is_by_column(own, shape) || is_by_image).then_some(())?;
                }
                if self.bias.is_some() {
                    self.bias = Some(self.combined(&self.bias, factor.clone(), |a, b| a * b)?);
                }
                self.scale = Some(self.combined(&self.scale, factor, |a, b| a * b)?);
            }
            (Binary::Add, Operand::Read(term, own), None)
                if self.bias.is_some() || !self.is_by_column(&own, shape) =>
            {
                let fits = self.is_product && self.residual.is_none() && len(&own) == len(shape);
                self.residual = Some(fits.then_some(term)?);
            }
            (Binary::Add, term, None) => {
                self.bias = Some(self.combined(&self.bias, term, |a, b| a + b)?);
            }
            _ => return None,
        }
        Some(self)
    }

    /// One operand that does the work of two, or the `new` one alone.
    fn combined(
        &self,
        old: &Option<Operand>,
        new: Operand,
        combine: fn(f64, f64) -> f64,
    ) -> Option<Operand> {
        match (old, new) {
            (None, new) => Some(new),
            (Some(Operand::Known(old)), Operand::Known(new)) if self.is_product => {
                let values: Vec<_> = old.iter().zip(new).map(|(&a, b)| combine(a, b)).collect();
                values.iter().all(|&it| (it as f32).is_finite()).then_some(Operand::Known(values))
            }
            _ => None,
        }
    }

    fn is_by_column(&self, own: &[usize], shape: &[usize]) -> bool {
        len(own) == self.columns && repeats_in(own, shape)
    }

    /// Constants that repeat along the matrix, if they do so in each row alike.
    fn known(&self, values: &[f64]) -> Option<Operand> {
        let times = self.columns.checked_div(values.len())?;
        self.columns.is_multiple_of(values.len()).then(|| Operand::Known(values.repeat(times)))
    }

    /// The steps of a body that combines one operand with a constant or another operand in turn.
    fn of_body(
        &self,
        net: &Net<'_, '_>,
        node: &Node<'_>,
        operand: usize,
        shape: &[usize],
    ) -> Option<Vec<(Binary, Operand)>> {
        let bound =
            node.bound.as_ref().filter(|_| node.def.body().is_some() && !net.has_kernel(node))?;
        let formula = own_formula(node.def, &bound.attrs).ok()?;
        let operands = net.program.operands(&node.inputs);
        let (shapes, _) = elementwise_shapes(node.def, bound, &operands).ok()?;
        let other = |reg: Reg| match formula.instrs[reg].term {
            Term::Const(Scalar::Float(Real(value))) => self.known(&[value]),
            Term::Input(at) if at != operand => {
                let (source, own) = (&node.inputs[at], &shapes[at]);
                let known = constant(source)
                    .filter(|it| it.len() <= self.columns && repeats_in(own, shape));
                let known = known.and_then(|tensor| self.known(&floats(tensor)?));
                known.or_else(|| Some(Operand::Read(source.clone(), own.clone())))
            }
            _ => None,
        };
        let (mut steps, mut reg) = (Vec::new(), *formula.outputs.first()?);
        while formula.instrs[reg].term != Term::Input(operand) {
            let Term::Binary(op, x, y) = formula.instrs[reg].term else { return None };
            let mirrored = || Some((y, other(x).filter(|_| op != Binary::Sub)?));
            let (next, other) = other(y).map(|it| (x, it)).or_else(mirrored)?;
            steps.insert(0, (op, other));
            reg = next;
        }
        Some(steps)
    }

    /// The steps of a batch norm whose moments are constant, and whose channels come last.
    fn of_batch_norm(&self, node: &Node<'_>) -> Option<Vec<(Binary, Operand)>> {
        let (bound, def) = (node.bound.as_ref()?, node.def);
        let format: &BStr = bound.attr(def, "data_format").ok()?;
        if bound.attr(def, "is_training").ok()? || !format.ends_with(b"C") {
            return None;
        }
        let epsilon = f64::from(bound.attr::<f32>(def, "epsilon").ok()?);
        let vectors = node.inputs[1..].iter().map(|input| floats(constant(input)?));
        let [scale, offset, mean, variance] = &vectors.collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        let gains = scale.iter().zip(variance).map(|(scale, it)| scale / (it + epsilon).sqrt());
        let gains: Vec<_> = gains.collect();
        let shifts = offset.iter().zip(mean).zip(&gains).map(|((it, mean), gain)| it - mean * gain);
        let shifts: Vec<_> = shifts.collect();
        let is_sound =
            shifts.len() == scale.len() && shifts.iter().all(|&it| (it as f32).is_finite());
        let steps = vec![(Binary::Mul, self.known(&gains)?), (Binary::Add, self.known(&shifts)?)];
        is_sound.then_some(steps)
    }
}

fn len(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// Whether broadcasting `own` to `shape` repeats all its elements, end to end.
fn repeats_in(own: &[usize], shape: &[usize]) -> bool {
    shape.ends_with(&own[own.iter().take_while(|&&size| size == 1).count()..])
}

/// Whether broadcasting `own` to `shape` repeats each of its rows, one after another.
fn is_by_leading_rows(own: &[usize], shape: &[usize]) -> bool {
    let Some((last, rows)) = own.split_last().filter(|_| own.len() == shape.len()) else {
        return false;
    };
    let ones = rows.iter().rev().take_while(|&&size| size == 1).count();
    shape.last() == Some(last) && shape.starts_with(&rows[..rows.len() - ones])
}

/// The value that all have.
fn uniform(values: &[f64]) -> Option<f64> {
    let first = *values.first()?;
    values.iter().all(|value| value.to_bits() == first.to_bits()).then_some(first)
}

fn floats(tensor: &Tensor) -> Option<Vec<f64>> {
    let singles = || Some(tensor.elements::<f32>().ok()?.iter().map(|&it| it.into()).collect());
    tensor.elements().ok().map(<[f64]>::to_vec).or_else(singles)
}
