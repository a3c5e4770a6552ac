//! The kernel of `tf.Einsum`.

use super::{Cpu, Runtime, ir, ops};
use crate::Sizes;
use crate::routines::{Product, Window, around, multiply, numbers};
use ir::shapes::{Equation, Label};
use opsmith_cpu::Reduce;
use opsmith_cpu::Reduction;
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_product(ops::EinsumView::DEF, Product::of_equation);
    runtime.add(ops::EinsumArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::EinsumArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let ranks: Sizes = args.inputs.iter().map(|input| input.shape().len()).collect();
    let Equation { inputs, output } = Equation::parse(args.equation, &ranks)?;
    let mut operands = args
        .inputs
        .iter()
        .zip(inputs)
        .map(|(&tensor, labels)| Labelled { tensor: tensor.clone(), labels });
    let result = match (operands.next(), operands.next()) {
        (Some(a), Some(b)) => contract(cpu, a, b, &output)?,
        (Some(only), None) => only.summed(cpu, &output)?,
        _ => bail!("there is no operand"),
    };
    let shape = Sizes::from_slice(args.output.shape());
    let mut tensor = result.window(&output).into_tensor(cpu, &shape)?;
    if once_each(&output).len() < output.len() {
        keep_diagonal(&mut tensor, &output)?;
    }
    args.output.set(tensor);
    Ok(())
}

/// A tensor with a label for each axis.
struct Labelled {
    tensor: ir::Tensor,
    labels: Vec<Label>,
}

impl Labelled {
    /// The size of each label's axis; 1 where there is none.
    fn sizes(&self, labels: &[Label]) -> Sizes {
        let axis = |label| self.labels.iter().position(|own| own == label);
        labels.iter().map(|label| axis(label).map_or(1, |axis| self.tensor.shape()[axis])).collect()
    }

    /// Has an axis for each of `labels`. Axes that share a label are walked along their diagonal.
    fn window(&self, labels: &[Label]) -> Window<'_> {
        let strides = |axes: &[(usize, isize)], label| -> isize {
            axes.iter().zip(&self.labels).filter(|axis| axis.1 == label).map(|axis| axis.0.1).sum()
        };
        Window::of(&self.tensor).map(|axes| {
            let sizes = self.sizes(labels).into_iter().zip(labels).enumerate();
            let axis = |(at, (size, label))| {
                (size, if labels[..at].contains(label) { 0 } else { strides(axes, label) })
            };
            sizes.map(axis).collect::<Vec<_>>()
        })
    }

    /// Sums over the labels that are not `needed`.
    fn summed(self, cpu: &Cpu, needed: &[Label]) -> ir::Result<Self> {
        let (labels, dropped): (Vec<_>, Vec<_>) =
            once_each(&self.labels).into_iter().partition(|it| needed.contains(it));
        if dropped.is_empty() {
            return Ok(self);
        }
        let (shape, dtype) = (self.sizes(&labels), self.tensor.dtype());
        let matrix = [shape.iter().product(), self.sizes(&dropped).iter().product()];
        let rows = self.window(&[&labels[..], &dropped].concat()).into_tensor(cpu, &matrix)?;
        let mut tensor = ir::Tensor::zeros(dtype, &shape)?;
        Reduce::new(Reduction::Sum, dtype, &matrix, &[1])?.run(cpu, &rows, &mut tensor)?;
        Ok(Self { tensor, labels })
    }

    /// The axes of `batch`, and then one for all `rows` and one for all `columns`.
    fn matrices(&self, cpu: &Cpu, [batch, rows, columns]: [&[Label]; 3]) -> ir::Result<ir::Tensor> {
        let mut shape = self.sizes(batch);
        shape.extend([rows, columns].map(|labels| self.sizes(labels).iter().product()));
        self.window(&[batch, rows, columns].concat()).into_tensor(cpu, &shape)
    }
}

/// Multiplies the operands, and sums over the labels that `output` lacks.
fn contract(cpu: &Cpu, a: Labelled, b: Labelled, output: &[Label]) -> ir::Result<Labelled> {
    let a = a.summed(cpu, &[output, &b.labels].concat())?;
    let b = b.summed(cpu, &[output, &a.labels].concat())?;
    let (shared, rows): (Vec<_>, Vec<_>) =
        once_each(&a.labels).into_iter().partition(|it| b.labels.contains(it));
    let (batch, inner): (Vec<_>, Vec<_>) = shared.into_iter().partition(|it| output.contains(it));
    let mut columns = once_each(&b.labels);
    columns.retain(|it| !a.labels.contains(it));

    let (left, right) =
        (a.matrices(cpu, [&batch, &rows, &inner])?, b.matrices(cpu, [&batch, &inner, &columns])?);
    let batch_sizes =
        a.sizes(&batch).into_iter().zip(b.sizes(&batch)).map(|(a, b)| if a == 1 { b } else { a });
    let shape: Sizes = batch_sizes.chain(a.sizes(&rows)).chain(b.sizes(&columns)).collect();
    let mut tensor = ir::Tensor::zeros(left.dtype(), &shape)?;
    multiply(cpu, [&left, &right], [false; 2], &mut tensor)?;
    Ok(Labelled { tensor, labels: [batch, rows, columns].concat() })
}

fn once_each(labels: &[Label]) -> Vec<Label> {
    (0..labels.len())
        .filter(|&at| !labels[..at].contains(&labels[at]))
        .map(|at| labels[at])
        .collect()
}

/// Zeroes the elements whose coordinates differ along axes of one label.
fn keep_diagonal(tensor: &mut ir::Tensor, labels: &[Label]) -> ir::Result<()> {
    let (shape, size) = (Sizes::from_slice(tensor.shape()), tensor.dtype().size());
    for (position, element) in tensor.bytes_mut()?.chunks_exact_mut(size).enumerate() {
        let coordinate = |axis| position / around(&shape, axis)[2] % shape[axis];
        let differs = |axis| {
            (0..axis).any(|it| labels[it] == labels[axis] && coordinate(it) != coordinate(axis))
        };
        if (0..shape.len()).any(differs) {
            element.fill(0);
        }
    }
    Ok(())
}
